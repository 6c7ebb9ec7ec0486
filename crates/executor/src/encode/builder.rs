//! Making a recording.

use super::{
    command::Command,
    copy,
    encoder::{Context, Encoder},
    fill,
    hazard::Hazards,
    launch::LaunchResources,
    load::Load,
    recording::{Recording, Secondary, SecondaryPool},
    region::Side,
    tracker::ReplayTracker,
    work::Place,
};
use crate::{
    error::{Error, Result},
    host::volume,
};

/// A [`Recording`] in the making.
pub struct RecordingBuilder {
    context: &'static Context,
    tracker: ReplayTracker,
    secondary: Secondary,
    hazards: Hazards,
    commands: u32,
    /// Empty unless the device has a time limit.
    load: Load,
}

impl RecordingBuilder {
    pub(crate) fn new(context: &'static Context, spares: &'static SecondaryPool) -> Result<Self> {
        let secondary = context.device.retry_on_oom(|| Secondary::begin(context.device, spares))?;
        Ok(RecordingBuilder {
            context,
            tracker: Default::default(),
            secondary,
            hazards: Hazards::default(),
            commands: 0,
            load: Load::default(),
        })
    }

    /// Whether a command can be recorded: whether the device does all of it by itself.
    pub fn accepts(command: &Command<'_>) -> bool {
        let on_device = |place: &Place<'_>| !matches!(place, Place::Host { .. });
        match command {
            Command::Copy { from, to, .. } => on_device(from) && on_device(to),
            Command::Fill { to, .. } => on_device(to),
            other => matches!(other, Command::Launch(_) | Command::Marker),
        }
    }

    /// Appends a command, and keeps all that it names.
    ///
    /// # Safety
    /// As for [`Device::submit`](crate::Device::submit), at each replay.
    pub unsafe fn add(&mut self, command: &Command<'_>) -> Result<()> {
        // SAFETY: the caller's contract.
        unsafe { self.encode(command) }?;
        if self.context.device.adapter.properties.quirks.job_time_limit.is_some() {
            match *command {
                Command::Launch(launch) => {
                    self.load.add_dispatches(launch.dispatches, self.hazards.current())
                }
                Command::Copy { extent, .. } | Command::Fill { extent, .. } => {
                    self.load.add_transfer(volume(extent))
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// # Safety
    /// As for [`RecordingBuilder::add`].
    unsafe fn encode(&mut self, command: &Command<'_>) -> Result<()> {
        let refusal = Error::Invalid("a command that involves the host cannot be recorded");
        self.commands += 1;
        match *command {
            _ if !RecordingBuilder::accepts(command) => Err(refusal),
            Command::Launch(ref launch) if !launch.dispatches.is_empty() => {
                launch.buffers.iter().for_each(|used| self.tracker.hold_buffer(used.buffer));
                let mut resources = LaunchResources::default();
                resources.gather(self.context.device.adapter, launch)?;
                // SAFETY: the caller vouches for the launch.
                unsafe { resources.encode(&mut self.encoder(), launch) }
            }
            Command::Copy { from, to, extent } if !extent.contains(&0) => {
                [from, to].into_iter().for_each(|place| self.tracker.hold_place(place));
                match (Side::new(from, extent)?, Side::new(to, extent)?) {
                    (Side::Device(from), Side::Device(to)) => {
                        copy::copy(&mut self.encoder(), from, to, extent)
                    }
                    _ => Err(refusal),
                }
            }
            Command::Fill { to, extent, pattern } => {
                self.tracker.hold_place(to);
                match fill::target(to, extent, pattern)? {
                    Some(Side::Device(to)) => fill::fill(&mut self.encoder(), to, extent, pattern),
                    Some(Side::Host(_)) => Err(refusal),
                    None => Ok(()),
                }
            }
            _ => Ok(()),
        }
    }

    fn encoder(&mut self) -> Encoder<'_, &mut ReplayTracker> {
        // SAFETY: the command buffer is recording until `finish`, and has a pool of its own.
        unsafe { Encoder::new(self.context, self.secondary.commands(), &mut self.hazards, &mut self.tracker) }
    }

    /// Ends the recording.
    pub fn finish(self) -> Result<Recording> {
        self.secondary.finish(self.tracker, self.load, self.commands)
    }
}
