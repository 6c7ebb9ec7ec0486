//! Dispatches and barriers that have yet to be written to a command buffer.
//!
//! A driver can take longer to record a launch than all the rest of the enqueue call. So a batch that has
//! nothing but launches keeps them in a script, which another thread can write, and which need not be written
//! at all if it repeats a recent one.

use ash::vk;

use crate::{Result, device::Gpu, pipeline::Compiled};

/// Enough for a loop that waits a few times in each turn, or that swaps its buffers.
const REMEMBERED: usize = 8;
/// Longer scripts are cut wherever the clock says, and so seldom repeat.
const MAX_REPEATED_LINES: usize = 48;

#[derive(Clone, Copy, PartialEq)]
enum Line {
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
}

#[derive(Default, PartialEq)]
pub(crate) struct Script {
    lines: Vec<Line>,
    /// The push constants of each dispatch in turn.
    pushed: Vec<u8>,
}

impl Script {
    pub fn barrier(&mut self, host: bool) {
        self.lines.push(Line::Barrier { host });
    }

    pub fn bind(&mut self, pipeline: &Compiled) {
        self.lines.push(Line::Bind { pipeline: pipeline.raw, id: pipeline.id });
    }

    #[inline]
    pub fn dispatch(&mut self, pipeline: &Compiled, pushed: &[u8], groups: [u32; 3]) {
        self.lines.push(Line::Dispatch { layout: pipeline.layout, push_bytes: pushed.len() as u32, groups });
        self.pushed.extend_from_slice(pushed);
    }

    pub fn clear(&mut self) {
        self.lines.clear();
        self.pushed.clear();
    }

    /// # Safety
    /// The command buffer is recording, the caller has its pool, and the script's pipelines are alive.
    pub unsafe fn write(&self, gpu: &Gpu, commands: vk::CommandBuffer) {
        let (device, mut rest) = (&gpu.raw, &self.pushed[..]);
        for &line in &self.lines {
            match line {
                Line::Barrier { host } => gpu.barrier(commands, host),
                // SAFETY: the caller's contract.
                Line::Bind { pipeline, .. } => unsafe {
                    device.cmd_bind_pipeline(commands, vk::PipelineBindPoint::COMPUTE, pipeline);
                },
                Line::Dispatch { layout, push_bytes, groups: [x, y, z] } => {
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
            }
        }
    }

    /// Makes the script all that a command buffer holds.
    ///
    /// # Safety
    /// The command buffer is not pending, the caller has its pool, and the script's pipelines are alive.
    pub unsafe fn write_whole(
        &self,
        gpu: &Gpu,
        commands: vk::CommandBuffer,
        usage: vk::CommandBufferUsageFlags,
    ) -> Result<()> {
        let info = vk::CommandBufferBeginInfo::default().flags(usage);
        // SAFETY: the caller's contract.
        unsafe {
            gpu.insist(|| gpu.raw.begin_command_buffer(commands, &info))?;
            self.write(gpu, commands);
            Ok(gpu.raw.end_command_buffer(commands)?)
        }
    }
}

/// The latest short scripts. One that comes a second time gets a command buffer, which later times reuse.
#[derive(Default)]
pub(crate) struct Repeats {
    recent: [Repeat; REMEMBERED],
    oldest: usize,
}

#[derive(Default)]
struct Repeat {
    script: Script,
    /// Null until a script in this place repeats.
    commands: vk::CommandBuffer,
    is_written: bool,
    /// The last batch to run the command buffer.
    serial: u64,
}

impl Repeats {
    /// A finished command buffer with this script, for a batch to run, if the script is a repeat.
    ///
    /// # Safety
    /// The caller has the pool, which is the same each time, and the script's pipelines are alive.
    pub unsafe fn find(
        &mut self,
        gpu: &Gpu,
        pool: vk::CommandPool,
        script: &Script,
        serial: u64,
    ) -> Result<Option<vk::CommandBuffer>> {
        if script.lines.len() > MAX_REPEATED_LINES {
            return Ok(None);
        }
        let Some(repeat) = self.recent.iter_mut().find(|repeat| repeat.script == *script) else {
            let repeat = &mut self.recent[self.oldest];
            repeat.script.lines.clone_from(&script.lines);
            repeat.script.pushed.clone_from(&script.pushed);
            repeat.is_written = false;
            self.oldest = (self.oldest + 1) % REMEMBERED;
            return Ok(None);
        };
        if !gpu.stream.is_retired(repeat.serial) {
            return Ok(None);
        }
        if !repeat.is_written {
            if repeat.commands == vk::CommandBuffer::null() {
                // SAFETY: the caller's contract. Without the memory, the batch does as well with its own.
                let Ok(commands) = (unsafe { gpu.allocate_commands(pool) }) else { return Ok(None) };
                repeat.commands = commands;
            }
            // SAFETY: likewise, and the last batch to run the command buffer is retired.
            unsafe { script.write_whole(gpu, repeat.commands, vk::CommandBufferUsageFlags::empty()) }?;
            repeat.is_written = true;
        }
        repeat.serial = serial;
        Ok(Some(repeat.commands))
    }
}
