//! How far a stream has come.
//!
//! Batches are numbered from one, and each sets a timeline semaphore to its number.

use std::{
    sync::atomic::{AtomicU64, Ordering::*},
    time::Duration,
};

use ash::vk;
use smallvec::SmallVec;

use crate::{
    adapter::MAX_STREAMS,
    device::{LogicalDevice, Queue},
    error::{Error, Result},
};

/// It is never destroyed.
pub(crate) struct Timeline {
    pub(super) queue: Queue,
    semaphore: vk::Semaphore,
    /// The last batch to have a command, the last submitted or handed to the submitter, and the last retired.
    pub(super) recorded: AtomicU64,
    pub(super) submitted: AtomicU64,
    pub(super) retired: AtomicU64,
    /// The last batch that exit has seen to.
    pub(super) settled: AtomicU64,
}

impl Timeline {
    pub(super) fn new(queue: Queue) -> Result<Timeline> {
        let mut kind = vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
        // SAFETY: timeline semaphores are enabled.
        let semaphore = unsafe { queue.device().raw.create_semaphore(&info, None) }?;
        Ok(Timeline {
            queue,
            semaphore,
            recorded: 0.into(),
            submitted: 0.into(),
            retired: 0.into(),
            settled: 0.into(),
        })
    }

    #[inline]
    pub(super) fn device(&self) -> &'static LogicalDevice {
        self.queue.device()
    }

    #[inline]
    pub(super) fn is_retired(&self, serial: u64) -> bool {
        self.retired.load(Acquire) >= serial
    }

    /// Whether every command so far is known to be complete.
    #[inline]
    pub fn is_idle(&self) -> bool {
        self.is_retired(self.recorded.load(Acquire))
    }

    pub(super) fn has_unsubmitted(&self) -> bool {
        self.recorded.load(Acquire) > self.submitted.load(Acquire)
    }

    /// Gives the device a batch's commands, to run once other timelines have reached some serials.
    ///
    /// # Safety
    /// The command buffer is finished, its batch holds all that it uses, and all earlier batches are submitted, as
    /// are those that it waits for.
    pub(super) unsafe fn submit(
        &self,
        commands: vk::CommandBuffer,
        serial: u64,
        waits: &[(&Timeline, u64)],
    ) -> Result<()> {
        let (others, reached): (SmallVec<[_; MAX_STREAMS]>, SmallVec<[_; MAX_STREAMS]>) =
            waits.iter().map(|&(other, serial)| (other.semaphore, serial)).unzip();
        let stages = [vk::PipelineStageFlags::ALL_COMMANDS; MAX_STREAMS];
        let (commands, serials, timelines) = ([commands], [serial], [self.semaphore]);
        let mut values = vk::TimelineSemaphoreSubmitInfo::default()
            .wait_semaphore_values(&reached)
            .signal_semaphore_values(&serials);
        let info = vk::SubmitInfo::default()
            .wait_semaphores(&others)
            .wait_dst_stage_mask(&stages[..others.len()])
            .command_buffers(&commands)
            .signal_semaphores(&timelines)
            .push_next(&mut values);
        // SAFETY: the caller's contract, by which the serial only grows.
        Ok(unsafe { self.queue.submit(info) }?)
    }

    /// The last batch that the device has run.
    pub(super) fn reached(&self) -> Result<u64> {
        let device = self.device();
        // SAFETY: the semaphore is a timeline, and is never destroyed.
        match device.retry_on_oom(|| unsafe { device.raw.get_semaphore_counter_value(self.semaphore) }) {
            // Some drivers report a lost device by signalling the highest value.
            Ok(u64::MAX) => Err(device.lose(Error::DeviceLost)),
            Ok(serial) => Ok(serial),
            Err(error) => Err(device.lose(error)),
        }
    }

    pub(super) fn sleep_until(&self, serial: u64, timeout: Duration) -> Result<()> {
        let device = self.device();
        let (timelines, serials) = ([self.semaphore], [serial]);
        let info = vk::SemaphoreWaitInfo::default().semaphores(&timelines).values(&serials);
        // SAFETY: the semaphore is a timeline, and is never destroyed.
        match device.retry_on_oom(|| unsafe { device.raw.wait_semaphores(&info, timeout.as_nanos() as u64) })
        {
            Ok(()) | Err(vk::Result::TIMEOUT) => Ok(()),
            Err(error) => Err(device.lose(error)),
        }
    }
}
