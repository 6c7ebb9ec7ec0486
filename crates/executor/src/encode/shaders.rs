//! The executor's own shaders, from `shaders/*.wgsl`. Each is compiled when it is first needed.

use std::{collections::hash_map::Entry, sync::Mutex};

use ash::vk;
use rustc_hash::FxHashMap;

use crate::{
    device::{LogicalDevice, Pipeline, PipelineDesc},
    error::Result,
    host::lock,
};

/// The work-group sizes for which the shaders that loop over their work are compiled.
const GROUP_SIZES: [u32; 2] = [128, 256];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Shader {
    CopyBox,
    CopyVectors,
    CopyPixels { pixel_bytes: u64, volume: bool },
    Fill,
    LongLoop,
}

/// The pipelines made so far.
#[derive(Default)]
pub(super) struct ShaderCache(Mutex<FxHashMap<Shader, Pipeline>>);

impl Shader {
    fn spirv(self) -> [&'static [u32]; GROUP_SIZES.len()] {
        const COPY_PIXELS: [[&[u32]; 2]; 10] = include!(concat!(env!("OUT_DIR"), "/copy_pixels.rs"));
        match self {
            Shader::CopyBox => include!(concat!(env!("OUT_DIR"), "/copy_box.rs")),
            Shader::CopyVectors => include!(concat!(env!("OUT_DIR"), "/copy_vectors.rs")),
            Shader::CopyPixels { pixel_bytes, volume } => {
                COPY_PIXELS[2 * pixel_bytes.ilog2() as usize + usize::from(volume)]
            }
            Shader::Fill => include!(concat!(env!("OUT_DIR"), "/fill.rs")),
            Shader::LongLoop => include!(concat!(env!("OUT_DIR"), "/long_loop.rs")),
        }
    }
}

impl ShaderCache {
    /// A shader's pipeline, and the size of its work-groups.
    ///
    /// # Safety
    /// The push constants and bindings are those that the shader declares.
    pub unsafe fn get(
        &self,
        device: &'static LogicalDevice,
        shader: Shader,
        push_bytes: u32,
        bindings: &[vk::DescriptorType],
    ) -> Result<(Pipeline, u32)> {
        let variant = usize::from(device.adapter.properties.max_group_size[0] >= GROUP_SIZES[1]);
        let pipeline = match lock(&self.0).entry(shader) {
            Entry::Occupied(entry) => entry.get().clone(),
            Entry::Vacant(entry) => {
                let desc = PipelineDesc { spirv: shader.spirv()[variant], push_bytes, ..Default::default() };
                // SAFETY: naga validated the shader, and the caller vouches for the rest.
                entry
                    .insert(device.retry_on_oom(|| unsafe { Pipeline::new(device, &desc, bindings) })?)
                    .clone()
            }
        };
        Ok((pipeline, GROUP_SIZES[variant]))
    }
}
