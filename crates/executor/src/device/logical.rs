//! A logical device and its queues, and going on after a lack of memory or the loss of the device.

use std::sync::{
    Mutex, OnceLock,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use ash::{prelude::VkResult, vk};

use super::quarantine::Quarantine;
use crate::{
    adapter::Adapter,
    error::{Error, Result, is_out_of_memory},
    host::lock,
};

/// It is never destroyed, because applications release objects from static destructors.
pub(crate) struct LogicalDevice {
    pub adapter: &'static Adapter,
    pub raw: ash::Device,
    queues: Vec<QueueLock>,
    pub streams: usize,
    /// See [`Quirks::runs_stale_code`](crate::Quirks).
    discarded_pipelines: Quarantine<vk::Pipeline>,
    is_lost: AtomicBool,
    reclaim: OnceLock<Box<dyn Fn() + Send + Sync>>,
}

/// Aligned, because each submission changes it while launches read its neighbours.
#[repr(align(128))]
struct QueueLock(Mutex<vk::Queue>);

/// One of a device's queues.
#[derive(Clone, Copy)]
pub(crate) struct Queue {
    device: &'static LogicalDevice,
    raw: &'static Mutex<vk::Queue>,
}

impl LogicalDevice {
    /// A device for so many streams. They share a queue where the adapter has too few.
    pub fn new(adapter: &'static Adapter, streams: usize) -> Result<LogicalDevice> {
        let count = streams.min(adapter.queues);
        let raw = adapter.create_device(count)?;
        // SAFETY: the device was made with these queues.
        let queue =
            |index| QueueLock(Mutex::new(unsafe { raw.get_device_queue(adapter.queue_family, index) }));
        let queues = (0..count as u32).map(queue).collect();
        let (discarded_pipelines, is_lost, reclaim) = Default::default();
        Ok(LogicalDevice { adapter, raw, queues, streams, discarded_pipelines, is_lost, reclaim })
    }

    /// The first stream's queue, which also binds sparse memory.
    pub fn queue(&'static self) -> Queue {
        self.queue_of(0)
    }

    pub fn queue_of(&'static self, stream: usize) -> Queue {
        Queue { device: self, raw: &self.queues[stream % self.queues.len()].0 }
    }

    #[inline]
    pub fn check(&self) -> Result<()> {
        if self.is_lost.load(Relaxed) { Err(Error::DeviceLost) } else { Ok(()) }
    }

    /// Commands that were accepted cannot be run or finished, so nothing after them can be trusted.
    pub fn lose(&self, cause: impl Into<Error>) -> Error {
        if !self.is_lost.swap(true, Relaxed) {
            log::error!("the device has stopped: {}", cause.into());
        }
        Error::DeviceLost
    }

    /// The error for a call on a queue that is no part of a batch. Losing the device there stops it too.
    pub fn queue_error(&self, error: vk::Result) -> Error {
        if error == vk::Result::ERROR_DEVICE_LOST { self.lose(error) } else { error.into() }
    }

    /// Destroys a pipeline, now or later. A null one is ignored.
    ///
    /// # Safety
    /// It is this device's, and nothing will use it again.
    pub(super) unsafe fn discard_pipeline(&self, pipeline: vk::Pipeline) {
        if self.adapter.properties.quirks.runs_stale_code && pipeline != vk::Pipeline::null() {
            self.discarded_pipelines.add(pipeline);
        } else {
            self.destroy_pipelines([pipeline]);
        }
    }

    pub(super) fn note_new_pipeline(&self) {
        self.destroy_pipelines(self.discarded_pipelines.age());
    }

    fn destroy_pipelines(&self, discarded: impl IntoIterator<Item = vk::Pipeline>) {
        // SAFETY: each was given to `discard_pipeline`, and comes here once.
        discarded.into_iter().for_each(|pipeline| unsafe { self.raw.destroy_pipeline(pipeline, None) });
    }

    /// Says, once, how to give cached memory back to the driver without waiting for any command.
    pub fn reclaim_with(&self, reclaim: impl Fn() + Send + Sync + 'static) {
        self.reclaim.get_or_init(|| Box::new(reclaim));
    }

    /// If memory runs out, reclaims some and tries again: what the application frees goes to a cache, and would
    /// otherwise not help. It never waits for a stream, so it is safe while recording.
    #[inline]
    pub fn retry_on_oom<T, E: Into<Error> + Copy>(
        &self,
        mut attempt: impl FnMut() -> std::result::Result<T, E>,
    ) -> std::result::Result<T, E> {
        match attempt() {
            Err(error) if is_out_of_memory(error) => {
                self.destroy_pipelines(self.discarded_pipelines.clear());
                self.reclaim.get().into_iter().for_each(|reclaim| reclaim());
                attempt()
            }
            outcome => outcome,
        }
    }
}

impl Queue {
    #[inline]
    pub fn device(self) -> &'static LogicalDevice {
        self.device
    }

    /// # Safety
    /// `info` is a valid submission, and all that it names lasts until it has run.
    pub unsafe fn submit(self, info: vk::SubmitInfo<'_>) -> VkResult<()> {
        let device = self.device;
        // SAFETY: the caller's contract, and the queue is locked.
        device
            .retry_on_oom(|| unsafe { device.raw.queue_submit(*lock(self.raw), &[info], vk::Fence::null()) })
    }

    /// Binds memory, and waits until it is bound.
    ///
    /// # Safety
    /// `info` names sparse resources, and memory that suits and outlasts them.
    pub unsafe fn bind_sparse(self, info: vk::BindSparseInfo<'_>) -> Result<()> {
        let device = &self.device.raw;
        // SAFETY: the queue can bind sparse memory and is locked for the call. The fence is destroyed once it
        // is signalled or never will be.
        unsafe {
            let fence = device.create_fence(&vk::FenceCreateInfo::default(), None)?;
            let queued = device.queue_bind_sparse(*lock(self.raw), &[info], fence);
            let bound = queued.and_then(|()| device.wait_for_fences(&[fence], true, u64::MAX));
            if bound.is_err() {
                self.wait_until_idle();
            }
            device.destroy_fence(fence, None);
            bound.map_err(|error| self.device.queue_error(error))
        }
    }

    /// After a wait has failed, makes it safe to destroy what the queue was given. Whatever the driver
    /// answers, the device has finished, or is lost and will touch nothing more.
    pub fn wait_until_idle(self) {
        // SAFETY: the queue is locked.
        let _ = self.device.retry_on_oom(|| unsafe { self.device.raw.queue_wait_idle(*lock(self.raw)) });
    }
}
