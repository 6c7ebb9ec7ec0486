//! The executor's own shaders, from `shaders/*.wgsl`. Each is compiled when it is first needed.

use std::{
    ops::Range,
    sync::{Arc, OnceLock},
};

use ash::vk;
use smallvec::SmallVec;

use crate::{
    Access, Dispatch, Memory, Pipeline, PipelineDesc, Result,
    buffer::Lease,
    device::Gpu,
    heap::Block,
    launch::Descriptor,
    recorder::{Job, Recorder, Stage, Then, Touch},
};

/// The work-group size of the shaders that loop over their work.
const GROUP_SIZE: u64 = 128;
/// Enough groups to fill any device, and within every device's limit.
const MAX_GROUPS: u64 = 32_768;

#[derive(Clone, Copy)]
pub(crate) enum Shader {
    CopyBox,
    Fill,
    LongLoop,
}

#[derive(Default)]
pub(crate) struct Shaders([OnceLock<Pipeline>; 3]);

impl Shader {
    fn spirv(self) -> &'static [u32] {
        match self {
            Shader::CopyBox => include!(concat!(env!("OUT_DIR"), "/copy_box.rs")),
            Shader::Fill => include!(concat!(env!("OUT_DIR"), "/fill.rs")),
            Shader::LongLoop => include!(concat!(env!("OUT_DIR"), "/long_loop.rs")),
        }
    }
}

/// Part of a block for a shader to bind. Its start is aligned for a storage buffer.
pub(crate) type Window<'a> = (&'a Arc<Block>, Range<u64>, Access);

impl Recorder<'_> {
    /// Runs one of our shaders over `items` pieces of work.
    pub fn run_shader(
        &mut self,
        shader: Shader,
        windows: &[Window<'_>],
        arguments: &[u8],
        items: u64,
    ) -> Result<()> {
        let slot = &self.gpu.shaders.0[shader as usize];
        let pipeline = match slot.get() {
            Some(pipeline) => pipeline,
            None => {
                let desc = PipelineDesc {
                    spirv: shader.spirv(),
                    push_bytes: arguments.len() as u32,
                    ..Default::default()
                };
                let bindings = vec![vk::DescriptorType::STORAGE_BUFFER; windows.len()];
                // SAFETY: naga validated the shader, and its one caller passes what it declares.
                let pipeline = unsafe { Pipeline::new(self.gpu, &desc, &bindings) }?;
                slot.get_or_init(|| pipeline)
            }
        };
        let touches: SmallVec<[_; 3]> = windows
            .iter()
            .map(|(block, range, access)| Touch::Block(block, range.clone(), *access))
            .collect();
        let descriptors: SmallVec<[_; 3]> = windows
            .iter()
            .map(|(block, range, _)| {
                let (buffer, offset) = (block.raw, range.start);
                Descriptor::Buffer(vk::DescriptorBufferInfo { buffer, offset, range: range.end - offset })
            })
            .collect();
        self.prepare(Stage::Compute, &touches, Access::NONE);
        let groups = [items.div_ceil(GROUP_SIZE).min(MAX_GROUPS) as u32, 1, 1];
        self.dispatch(&Dispatch { pipeline, arguments, groups }, &descriptors)
    }
}

/// Whether a loop of 100,000 iterations runs to its end.
pub(crate) fn finishes_long_loops(gpu: &'static Gpu) -> Result<bool> {
    const ITERATIONS: u32 = 100_000;
    let memory = Lease::new(gpu, 4, Memory::Host)?;
    let word = memory.host_address() as *mut u32;
    // SAFETY: the memory is ours, aligned, and unused by the device.
    unsafe { word.write(ITERATIONS) };
    let window = (memory.block(), 0..4, Access::READ_WRITE);
    Job::new(gpu, false)
        .step(Then::DONE, |recorder| recorder.run_shader(Shader::LongLoop, &[window], &[], 1))?;
    gpu.drain()?;
    let expected = (0..ITERATIONS).fold(0u32, |sum, index| sum.wrapping_add(index.wrapping_mul(index)));
    // SAFETY: the device has finished with the memory.
    Ok(unsafe { word.read() } == expected)
}
