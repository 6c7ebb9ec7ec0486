//! Living with a kernel driver that kills long jobs: timing each batch, and confirming that it ran to its end.
//!
//! A killed job's semaphore is signalled like any other's, and a driver need not say more. So a batch ends by writing
//! a receipt, which the host looks for.

use std::{
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    time::Duration,
};

use ash::vk;

use crate::{
    device::{CommandPool, LogicalDevice, Queue, elapsed_ns, timestamp_pool},
    encode::{CommandList, Context, Load},
    error::{Error, Result},
    host::now,
    memory::{Lease, Memory},
};

/// A batch is planned to take this many times less than the limit, which leaves room for estimates to be wrong.
const MARGIN: f64 = 8.0;
/// Each batch has a word for its receipt. Back-pressure keeps them to some tens, and a few for each thread.
const MAX_BATCHES: u64 = 16_384;
const RECEIPT: u32 = 1;
/// A fill starts at a multiple of this, for the reason that `encode/fill.rs` gives.
const RECEIPT_STRIDE: u64 = 16;

/// What a stream needs on a device whose jobs have a time limit.
pub(super) struct Watchdog {
    queue: Queue,
    limit_ns: u64,
    receipts: Lease,
    batches: AtomicU64,
    /// A command buffer with next to nothing in it, which may be pending any number of times.
    ping: vk::CommandBuffer,
}

/// The part of a batch that is timed and confirmed.
pub(super) struct Watch {
    watchdog: &'static Watchdog,
    /// Where its receipt is among the watchdog's.
    offset: u64,
    /// The times of its start and end, if the queue has timestamps. It is never destroyed.
    queries: Option<vk::QueryPool>,
    closed_at: u64,
    pub load: Load,
    /// The time that the load was expected to take, in budgets.
    pub expected: f64,
}

impl Watchdog {
    /// # Safety
    /// If this succeeds, the pool is never reset or destroyed.
    pub unsafe fn new(
        context: &'static Context,
        queue: Queue,
        pool: &mut CommandPool,
        limit: Duration,
    ) -> Result<Watchdog> {
        let receipts = Lease::new(&context.heap, RECEIPT_STRIDE * MAX_BATCHES, Memory::Host)?;
        let (ping, mut list) = (pool.allocate(vk::CommandBufferLevel::PRIMARY)?, CommandList::default());
        list.barrier(false);
        // SAFETY: the command buffer is new, and its pool is borrowed exclusively.
        unsafe { list.write_whole(context.device, ping, vk::CommandBufferUsageFlags::SIMULTANEOUS_USE) }?;
        Ok(Watchdog { queue, limit_ns: limit.as_nanos() as u64, receipts, batches: 0.into(), ping })
    }
}

impl Watch {
    /// The caller holds the stream's lock.
    pub fn new(watchdog: &'static Watchdog) -> Result<Watch> {
        let (device, index) = (watchdog.queue.device(), watchdog.batches.load(Relaxed));
        if index == MAX_BATCHES {
            return Err(Error::OutOfHostMemory);
        }
        let queries = (device.adapter.timestamp_bits != 0).then(|| timestamp_pool(device, 2)).transpose()?;
        watchdog.batches.store(index + 1, Relaxed);
        Ok(Watch {
            watchdog,
            offset: RECEIPT_STRIDE * index,
            queries,
            closed_at: 0,
            load: Load::default(),
            expected: 0.0,
        })
    }

    fn receipt(&self) -> *mut u32 {
        (self.watchdog.receipts.host_address() + self.offset) as *mut u32
    }

    /// Comes before the batch's first command.
    pub fn open(&mut self, list: &mut CommandList) {
        // SAFETY: the word is this batch's, which is not pending.
        unsafe { self.receipt().write_volatile(!RECEIPT) };
        self.expected = 0.0;
        self.queries.into_iter().for_each(|queries| list.timestamp(queries, 0));
    }

    /// Comes after its last. A barrier for the host must follow.
    pub fn close(&mut self, list: &mut CommandList) {
        self.queries.into_iter().for_each(|queries| list.timestamp(queries, 1));
        list.barrier(false);
        list.fill(self.watchdog.receipts.block().raw, self.offset, 4, RECEIPT);
        self.closed_at = now();
    }

    /// Fails if the batch was killed, and else learns from its time.
    ///
    /// # Safety
    /// The batch's semaphore has been signalled.
    pub unsafe fn confirm(&mut self) -> Result<()> {
        let Watchdog { queue, limit_ns, ping, .. } = *self.watchdog;
        // SAFETY: the word is this batch's, and the device is done with it.
        if unsafe { self.receipt().read_volatile() } != RECEIPT {
            log::error!("a job was killed: a kernel may have faulted, or passed the driver's time limit");
            return Err(Error::DeviceLost);
        }
        // SAFETY: the batch has run.
        let measured = unsafe { self.device_time(queue.device()) }?;
        // The host's time includes the batch's wait for its turn, so it errs on the safe side.
        let taken_ns = measured.unwrap_or_else(|| now() - self.closed_at);
        // amdgpu's soft recovery kills only the shaders, and the job goes on to write its receipt. But it refuses
        // the next submission.
        if taken_ns >= limit_ns / 2 {
            // SAFETY: the command buffer is finished, lasts for good, and allows simultaneous use.
            unsafe { queue.submit(vk::SubmitInfo::default().command_buffers(&[ping])) }?;
        }
        self.load.settle(self.expected, taken_ns as f64 * MARGIN / limit_ns as f64);
        Ok(())
    }

    /// # Safety
    /// The batch has run.
    unsafe fn device_time(&self, device: &LogicalDevice) -> Result<Option<u64>> {
        let Some(queries) = self.queries else { return Ok(None) };
        let (mut ticks, flags) = ([0u64; 2], vk::QueryResultFlags::TYPE_64);
        // SAFETY: the batch wrote these queries and has finished.
        let outcome = unsafe {
            let outcome =
                device.retry_on_oom(|| device.raw.get_query_pool_results(queries, 0, &mut ticks, flags));
            device.raw.reset_query_pool(queries, 0, 2);
            outcome
        };
        match outcome {
            Ok(()) => Ok(elapsed_ns(device.adapter, ticks[0], ticks[1]).try_into().ok()),
            Err(vk::Result::NOT_READY) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }
}
