//! Commands that are encoded once, into a secondary command buffer, and run many times.
//!
//! The barriers between its commands are part of a recording. To a stream a replay is one command, which touches
//! all that they touch.

use std::{
    mem::ManuallyDrop,
    sync::{Arc, Mutex},
};

use ash::vk;

use super::{
    command_buffer::CommandBuffer,
    encoder::Encoder,
    load::Load,
    tracker::{LiveTracker, ReplayTracker, Use},
    work::Access,
};
use crate::{
    device::{CommandPool, LogicalDevice},
    error::Result,
    host::{lock, process},
};

/// Command pools that are kept, for programs that change a recording before each replay.
const MAX_SPARES: usize = 16;

/// Commands that [`Command::Replay`](crate::Command::Replay) runs. Any number of replays may be pending at once.
#[derive(Clone)]
pub struct Recording(Arc<Finished>);

struct Finished {
    raw: vk::CommandBuffer,
    commands: u32,
    tracker: ReplayTracker,
    load: Load,
    _secondary: Secondary,
}

/// The secondary command buffers of recordings that are gone.
#[derive(Default)]
pub(crate) struct SecondaryPool(Mutex<Vec<(CommandPool, CommandBuffer)>>);

/// A secondary command buffer with a command pool of its own, so that it needs no lock.
pub(super) struct Secondary {
    parts: ManuallyDrop<(CommandPool, CommandBuffer)>,
    spares: &'static SecondaryPool,
}

impl Secondary {
    /// One that is recording.
    pub fn begin(device: &'static LogicalDevice, spares: &'static SecondaryPool) -> Result<Secondary> {
        let spare = lock(&spares.0).pop();
        let parts = match spare {
            Some(parts) => parts,
            None => {
                let mut pool = CommandPool::new(device, vk::CommandPoolCreateFlags::empty())?;
                let commands = CommandBuffer::new(&mut pool, vk::CommandBufferLevel::SECONDARY)?;
                (pool, commands)
            }
        };
        let mut secondary = Secondary { parts: ManuallyDrop::new(parts), spares };
        let inherited = vk::CommandBufferInheritanceInfo::default();
        let info = vk::CommandBufferBeginInfo::default()
            .flags(vk::CommandBufferUsageFlags::SIMULTANEOUS_USE)
            .inheritance_info(&inherited);
        // SAFETY: the command buffer is new or reset, and nothing else has its pool.
        unsafe { secondary.commands().begin(&info) }?;
        secondary.commands().is_direct = true;
        Ok(secondary)
    }

    pub fn commands(&mut self) -> &mut CommandBuffer {
        &mut self.parts.1
    }

    /// Ends the recording of so many commands.
    pub fn finish(mut self, tracker: ReplayTracker, load: Load, commands: u32) -> Result<Recording> {
        // SAFETY: the command buffer is recording, and nothing else has its pool.
        let raw = unsafe { self.commands().end() }?;
        Ok(Recording(Arc::new(Finished { raw, commands, tracker, load, _secondary: self })))
    }
}

impl Drop for Secondary {
    fn drop(&mut self) {
        // SAFETY: the field is not used again.
        let (mut pool, mut commands) = unsafe { ManuallyDrop::take(&mut self.parts) };
        // SAFETY: every batch that replayed the recording held it until it was retired.
        if process::must_leak() || unsafe { pool.reset() }.is_err() {
            return;
        }
        commands.is_begun = false;
        // SAFETY: likewise.
        unsafe { commands.clear() };
        let mut spares = lock(&self.spares.0);
        if spares.len() < MAX_SPARES {
            spares.push((pool, commands));
        }
    }
}

/// A replay whose resources have been gathered, which needs no lock.
pub(crate) struct Replay<'a> {
    finished: &'a Arc<Finished>,
    uses: Vec<Use<'a>>,
}

impl Recording {
    /// Whether a replay is known to be well within the device's time limit, if it has one. A replay cannot be cut,
    /// so until then submit the commands one by one, which also times them.
    pub fn fits_time_limit(&self) -> bool {
        self.0.load.fits()
    }

    pub(crate) fn load(&self) -> &Load {
        &self.0.load
    }

    /// How many commands it has.
    pub(crate) fn commands(&self) -> u32 {
        self.0.commands
    }

    pub(crate) fn replay(&self) -> Replay<'_> {
        Replay { finished: &self.0, uses: self.0.tracker.uses() }
    }
}

impl<'a> Replay<'a> {
    pub fn uses(&self) -> &[Use<'a>] {
        &self.uses
    }

    pub fn unnamed(&self) -> Access {
        self.finished.tracker.unnamed
    }

    pub fn encode(&self, encoder: &mut Encoder<'_, LiveTracker>) {
        let commands = encoder.prepare_raw(&self.uses, self.unnamed());
        encoder.hold(self.finished.clone());
        encoder.forget_pipeline();
        // SAFETY: the command buffer is recording and holds the finished one, which allows simultaneous use.
        unsafe { encoder.device().raw.cmd_execute_commands(commands, &[self.finished.raw]) };
    }
}
