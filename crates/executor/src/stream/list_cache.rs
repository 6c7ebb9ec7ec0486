//! Reusing the command buffer of a short list that comes again, which spares the driver its recording.

use ash::vk;

use super::timeline::Timeline;
use crate::{device::CommandPool, encode::CommandList, error::Result};

/// Enough for a loop that waits a few times in each turn, or that swaps its buffers.
const REMEMBERED: usize = 8;
/// Longer lists are cut wherever the clock says, and so seldom repeat.
const MAX_COMMANDS: usize = 48;

/// The latest short lists. One that comes a second time gets a command buffer, which later times reuse.
#[derive(Default)]
pub(super) struct ListCache {
    recent: [Entry; REMEMBERED],
    oldest: usize,
}

#[derive(Default)]
struct Entry {
    list: CommandList,
    /// Null until a list in this place repeats.
    commands: vk::CommandBuffer,
    is_written: bool,
    /// The last batch to run the command buffer.
    serial: u64,
}

impl ListCache {
    /// A finished command buffer with this list, for a batch to run, if the list is a repeat.
    ///
    /// # Safety
    /// The timeline and the pool are the same each time, and the list's pipelines are alive.
    pub unsafe fn find(
        &mut self,
        timeline: &Timeline,
        pool: &mut CommandPool,
        list: &CommandList,
        serial: u64,
    ) -> Result<Option<vk::CommandBuffer>> {
        if list.len() > MAX_COMMANDS {
            return Ok(None);
        }
        let Some(repeat) = self.recent.iter_mut().find(|repeat| repeat.list == *list) else {
            let repeat = &mut self.recent[self.oldest];
            repeat.list.copy_from(list);
            repeat.is_written = false;
            self.oldest = (self.oldest + 1) % REMEMBERED;
            return Ok(None);
        };
        if !timeline.is_retired(repeat.serial) {
            return Ok(None);
        }
        if !repeat.is_written {
            if repeat.commands == vk::CommandBuffer::null() {
                // Without the memory, the batch does as well with its own.
                let Ok(commands) = pool.allocate(vk::CommandBufferLevel::PRIMARY) else { return Ok(None) };
                repeat.commands = commands;
            }
            // SAFETY: the caller's contract, and the last batch to run the command buffer is retired.
            unsafe {
                list.write_whole(timeline.device(), repeat.commands, vk::CommandBufferUsageFlags::empty())
            }?;
            repeat.is_written = true;
        }
        repeat.serial = serial;
        Ok(Some(repeat.commands))
    }
}
