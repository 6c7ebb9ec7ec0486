//! Dispatches and barriers that have yet to be written to a command buffer.
//!
//! A driver can take longer to record a launch than all the rest of the enqueue call. So a batch that has
//! nothing but launches keeps them in a list, which another thread can write, and which need not be written
//! at all if it repeats a recent one.

use ash::vk;

use super::load::Slice;
use crate::{
    device::{Compiled, LogicalDevice},
    error::Result,
};

#[derive(Clone, Copy, PartialEq)]
enum Op {
    Barrier {
        host: bool,
    },
    /// The id tells a pipeline from an earlier one that had the same handle.
    Bind {
        pipeline: vk::Pipeline,
        id: u64,
    },
    Dispatch {
        layout: vk::PipelineLayout,
        push_bytes: u32,
        groups: [u32; 3],
    },
    /// With the constants of the dispatch before it.
    DispatchSlice(Slice),
    Timestamp {
        queries: vk::QueryPool,
        query: u32,
    },
    FillWord {
        buffer: vk::Buffer,
        offset: u64,
        word: u32,
    },
}

#[derive(Default, PartialEq)]
pub(crate) struct CommandList {
    ops: Vec<Op>,
    /// The push constants of each dispatch in turn.
    pushed: Vec<u8>,
}

impl CommandList {
    pub fn barrier(&mut self, host: bool) {
        self.ops.push(Op::Barrier { host });
    }

    pub fn bind(&mut self, pipeline: &Compiled) {
        self.ops.push(Op::Bind { pipeline: pipeline.raw, id: pipeline.id });
    }

    #[inline]
    pub fn dispatch(&mut self, pipeline: &Compiled, pushed: &[u8], groups: [u32; 3]) {
        self.ops.push(Op::Dispatch { layout: pipeline.layout, push_bytes: pushed.len() as u32, groups });
        self.pushed.extend_from_slice(pushed);
    }

    pub fn dispatch_slice(&mut self, slice: Slice) {
        self.ops.push(Op::DispatchSlice(slice));
    }

    /// Writes the time at which all earlier commands are done, to a query that has been reset.
    pub fn timestamp(&mut self, queries: vk::QueryPool, query: u32) {
        self.ops.push(Op::Timestamp { queries, query });
    }

    pub fn fill_word(&mut self, buffer: vk::Buffer, offset: u64, word: u32) {
        self.ops.push(Op::FillWord { buffer, offset, word });
    }

    pub fn len(&self) -> usize {
        self.ops.len()
    }

    /// Becomes a copy of another, in the memory that it has.
    pub fn copy_from(&mut self, other: &CommandList) {
        self.ops.clone_from(&other.ops);
        self.pushed.clone_from(&other.pushed);
    }

    pub fn clear(&mut self) {
        self.ops.clear();
        self.pushed.clear();
    }

    /// # Safety
    /// The command buffer is recording, the caller has its pool, and all that the list names is alive.
    pub unsafe fn write(&self, device: &LogicalDevice, commands: vk::CommandBuffer) {
        let (device, mut rest) = (&device.raw, &self.pushed[..]);
        for &op in &self.ops {
            match op {
                // SAFETY: the caller's contract.
                Op::Barrier { host } => unsafe { barrier(device, commands, host) },
                // SAFETY: the caller's contract.
                Op::Bind { pipeline, .. } => unsafe {
                    device.cmd_bind_pipeline(commands, vk::PipelineBindPoint::COMPUTE, pipeline);
                },
                Op::Dispatch { layout, push_bytes, groups: [x, y, z] } => {
                    let pushed;
                    (pushed, rest) = rest.split_at(push_bytes as usize);
                    // SAFETY: the constants fill the layout's range, the group counts are within the limits, and
                    // the submitter vouches for what the shader does.
                    unsafe {
                        if !pushed.is_empty() {
                            device.cmd_push_constants(
                                commands,
                                layout,
                                vk::ShaderStageFlags::COMPUTE,
                                0,
                                pushed,
                            );
                        }
                        device.cmd_dispatch(commands, x, y, z);
                    }
                }
                // SAFETY: the pipeline allows a base, and the slice is part of a grid that is within the limits.
                Op::DispatchSlice(Slice { first, groups: [x, y, z] }) => unsafe {
                    device.cmd_dispatch_base(commands, first[0], first[1], first[2], x, y, z);
                },
                // SAFETY: the caller's contract.
                Op::Timestamp { queries, query } => unsafe {
                    device.cmd_write_timestamp(
                        commands,
                        vk::PipelineStageFlags::BOTTOM_OF_PIPE,
                        queries,
                        query,
                    );
                },
                // SAFETY: the caller's contract.
                Op::FillWord { buffer, offset, word } => unsafe {
                    device.cmd_fill_buffer(commands, buffer, offset, 4, word);
                },
            }
        }
    }

    /// Makes the list all that a command buffer holds.
    ///
    /// # Safety
    /// The command buffer is not pending, the caller has its pool, and all that the list names is alive.
    pub unsafe fn write_whole(
        &self,
        device: &LogicalDevice,
        commands: vk::CommandBuffer,
        usage: vk::CommandBufferUsageFlags,
    ) -> Result<()> {
        let info = vk::CommandBufferBeginInfo::default().flags(usage);
        // SAFETY: the caller's contract.
        unsafe {
            device.retry_on_oom(|| device.raw.begin_command_buffer(commands, &info))?;
            self.write(device, commands);
            Ok(device.raw.end_command_buffer(commands)?)
        }
    }
}

/// Orders later commands after earlier ones, and with `host` shows the host what they wrote.
///
/// # Safety
/// The command buffer is recording, and the caller has its pool.
unsafe fn barrier(device: &ash::Device, commands: vk::CommandBuffer, host: bool) {
    use vk::{AccessFlags as Accesses, PipelineStageFlags as Stages};
    let stages = Stages::COMPUTE_SHADER | Stages::TRANSFER;
    let writes = Accesses::SHADER_WRITE | Accesses::TRANSFER_WRITE;
    let (mut later, mut accesses) = (stages, writes | Accesses::SHADER_READ | Accesses::TRANSFER_READ);
    if host {
        later |= Stages::HOST;
        accesses |= Accesses::HOST_READ | Accesses::HOST_WRITE;
    }
    let memory = [vk::MemoryBarrier::default().src_access_mask(writes).dst_access_mask(accesses)];
    let flags = vk::DependencyFlags::empty();
    // SAFETY: the caller's contract, and each access belongs to one of the stages.
    unsafe { device.cmd_pipeline_barrier(commands, stages, later, flags, &memory, &[], &[]) };
}
