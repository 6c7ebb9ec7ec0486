//! The commands of one submission, and what the host does once they have run.

use std::sync::{Arc, Mutex, atomic::Ordering::Relaxed};

use ash::vk;

use super::{
    pacing::BRIEF_NS,
    watchdog::{Watch, Watchdog},
};
use crate::{
    device::{Clock, CommandPool, Edge, Frontier, LogicalDevice, Pipeline, Timing, timestamp_pool},
    encode::{CommandBuffer, Encoder, LiveTracker},
    error::Result,
    host::{HostCopy, lock, now},
};

/// A batch is submitted once it has this many steps.
pub(super) const MAX_STEPS: u32 = 512;
/// A step has at most two timestamps.
const MAX_STAMPS: u32 = 2 * MAX_STEPS;

/// Batches are reused until the device is lost.
pub(super) struct Batch {
    pub commands: CommandBuffer,
    /// The value that it gives the timeline.
    pub serial: u64,
    pub steps: u32,
    /// The batches of other streams that it waits for. They were submitted before it was given them.
    pub waits: Frontier,
    pub submitted_at: u64,
    /// Copies out of staging memory that complete the batch's reads.
    pub readbacks: Vec<HostCopy>,
    pub timestamps: Timestamps,
    /// If it interleaves: each dispatch's pipeline and number of groups, to learn which are brief.
    pub dispatches: Vec<(Pipeline, u64)>,
    /// Present if the device's jobs have a time limit.
    pub watch: Option<Watch>,
}

#[derive(Default)]
pub(super) struct Timestamps {
    stamps: Vec<(Arc<Timing>, Edge)>,
    /// Null until the first is written. It is never destroyed.
    queries: vk::QueryPool,
}

impl Batch {
    pub fn new(pool: &mut CommandPool, watchdog: Option<&'static Watchdog>) -> Result<Batch> {
        let commands = CommandBuffer::new(pool, vk::CommandBufferLevel::PRIMARY)?;
        let watch = watchdog.map(Watch::new).transpose()?;
        Ok(Batch {
            commands,
            serial: 0,
            steps: 0,
            waits: Frontier::default(),
            submitted_at: 0,
            readbacks: Vec::new(),
            timestamps: Timestamps::default(),
            dispatches: Vec::new(),
            watch,
        })
    }

    /// Hands over the results, and lets go of what the batch was holding.
    ///
    /// # Safety
    /// The batch has run on this device, and its tickets are not yet complete.
    pub unsafe fn finish(&mut self, device: &LogicalDevice, clock: &Mutex<Clock>) -> Result<()> {
        if let Some(watch) = &mut self.watch {
            // SAFETY: the caller's contract.
            unsafe { watch.confirm() }?;
        }
        if !self.dispatches.is_empty() {
            self.note_duration(now().saturating_sub(self.submitted_at));
        }
        for readback in self.readbacks.drain(..) {
            // SAFETY: the batch holds the staging memory, and the submitter lends the destination until
            // the ticket completes, which is after this.
            unsafe { readback.run() };
        }
        // SAFETY: the caller's contract.
        unsafe {
            self.timestamps.deliver(device, clock, self.serial)?;
            self.commands.clear();
        }
        (self.steps, self.waits) = (0, Frontier::default());
        Ok(())
    }

    /// Any dispatch of a long batch may be the cause, so each must prove itself again.
    fn note_duration(&mut self, nanoseconds: u64) {
        for (pipeline, groups) in self.dispatches.drain(..) {
            if nanoseconds < BRIEF_NS {
                pipeline.0.brief_groups.fetch_max(groups, Relaxed);
            } else {
                pipeline.0.brief_groups.store(0, Relaxed);
            }
        }
    }
}

impl Timestamps {
    /// Records the time at which all earlier commands are done.
    pub fn write(
        &mut self,
        encoder: &mut Encoder<'_, LiveTracker>,
        timing: &Arc<Timing>,
        edge: Edge,
    ) -> Result<()> {
        let device = encoder.device();
        if device.adapter.timestamp_bits != 0 {
            if self.queries == vk::QueryPool::null() {
                self.queries = timestamp_pool(device, MAX_STAMPS)?;
            }
            let (stage, query) = (vk::PipelineStageFlags::BOTTOM_OF_PIPE, self.stamps.len() as u32);
            // SAFETY: the batch is recording, and the query is in range and has been reset.
            unsafe { device.raw.cmd_write_timestamp(encoder.raw(), stage, self.queries, query) };
        }
        self.stamps.push((timing.clone(), edge));
        Ok(())
    }

    /// # Safety
    /// The batch has run on this device.
    unsafe fn deliver(&mut self, device: &LogicalDevice, clock: &Mutex<Clock>, serial: u64) -> Result<()> {
        if self.stamps.is_empty() {
            return Ok(());
        }
        let mut ticks = vec![0u64; self.stamps.len()];
        if self.queries != vk::QueryPool::null() {
            let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT;
            // SAFETY: the batch wrote these queries and has finished.
            unsafe {
                device
                    .retry_on_oom(|| device.raw.get_query_pool_results(self.queries, 0, &mut ticks, flags))?;
                device.raw.reset_query_pool(self.queries, 0, ticks.len() as u32);
            }
        }
        let mut clock = lock(clock);
        clock.calibrate(ticks[ticks.len() - 1]);
        for ((timing, edge), ticks) in self.stamps.drain(..).zip(ticks) {
            clock.record(&timing, edge, ticks);
        }
        clock.end_batch(serial);
        Ok(())
    }
}
