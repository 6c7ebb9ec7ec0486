//! The executor's own shaders, from `shaders/*.wgsl`. Each is compiled when it is first needed.

use std::collections::hash_map::Entry;

use ash::vk;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{
    Access, Dispatch, Memory, Pipeline, PipelineDesc, Result,
    buffer::Lease,
    device::Gpu,
    launch::Descriptor,
    recorder::{Job, Recorder, Then, Touch},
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
pub(crate) type Shaders = FxHashMap<Shader, Pipeline>;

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

/// Binds exactly the bytes that are touched, which must start at an aligned offset, or an image's raw view.
fn describe(touch: &Touch<'_>) -> (vk::DescriptorType, Descriptor) {
    match touch {
        Touch::Block(block, range, _) => {
            let info = vk::DescriptorBufferInfo {
                buffer: block.raw,
                offset: range.start,
                range: range.end - range.start,
            };
            (vk::DescriptorType::STORAGE_BUFFER, Descriptor::Buffer(info))
        }
        Touch::Texture(texture, _) => (vk::DescriptorType::STORAGE_IMAGE, Descriptor::image(texture.bits)),
    }
}

impl Recorder<'_> {
    /// Runs one of our shaders over `items` pieces of work.
    pub fn run_shader(
        &mut self,
        shader: Shader,
        bindings: &[Touch<'_>],
        arguments: &[u8],
        items: u64,
    ) -> Result<()> {
        let (types, descriptors): (SmallVec<[_; 3]>, SmallVec<[_; 3]>) =
            bindings.iter().map(describe).unzip();
        let variant = usize::from(self.gpu.physical.properties.max_group_size[0] >= GROUP_SIZES[1]);
        let pipeline = match self.state.shaders.entry(shader) {
            Entry::Occupied(entry) => entry.get().clone(),
            Entry::Vacant(entry) => {
                let desc = PipelineDesc {
                    spirv: shader.spirv()[variant],
                    push_bytes: arguments.len() as u32,
                    ..Default::default()
                };
                // SAFETY: naga validated the shader, and its one caller passes what it declares.
                let pipeline = self.gpu.insist(|| unsafe { Pipeline::new(self.gpu, &desc, &types) })?;
                entry.insert(pipeline).clone()
            }
        };
        self.prepare(bindings, Access::NONE);
        let max_groups = self.gpu.physical.properties.max_group_count[0];
        let groups = [max_groups.min(items.div_ceil(GROUP_SIZES[variant].into()) as u32), 1, 1];
        self.dispatch(&Dispatch { pipeline: &pipeline, arguments, groups }, &descriptors)
    }
}

/// Whether a loop of 100,000 iterations runs to its end.
pub(crate) fn finishes_long_loops(gpu: &'static Gpu) -> Result<bool> {
    const ITERATIONS: u32 = 100_000;
    let memory = Lease::new(gpu, 4, Memory::Host)?;
    let word = memory.host_address() as *mut u32;
    // SAFETY: the memory is ours, aligned, and unused by the device.
    unsafe { word.write(ITERATIONS) };
    let window = Touch::Block(memory.block(), 0..4, Access::READ_WRITE);
    Job::new(gpu, false)
        .step(Then::DONE, |recorder| recorder.run_shader(Shader::LongLoop, &[window], &[], 1))?;
    gpu.drain()?;
    let expected = (0..ITERATIONS).fold(0u32, |sum, index| sum.wrapping_add(index.wrapping_mul(index)));
    // SAFETY: the device has finished with the memory.
    Ok(unsafe { word.read() } == expected)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_sound_driver_passes_the_loop_test() {
        let device = crate::devices(crate::Mask::MINIMAL)[0];
        assert_eq!(device.gpu().and_then(super::finishes_long_loops), Ok(true));
    }
}
