//! A logical device and its queues, and going on after a lack of memory or the loss of the device.

use std::sync::{
    Mutex, MutexGuard, OnceLock,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use ash::{prelude::VkResult, vk};

use crate::{
    adapter::Adapter,
    error::{Error, Result, is_out_of_memory},
    host::{lock, try_lock},
};

/// It is never destroyed, because applications release objects from static destructors.
pub(crate) struct LogicalDevice {
    pub adapter: &'static Adapter,
    pub raw: ash::Device,
    queues: Vec<QueueLock>,
    pub streams: usize,
    is_lost: AtomicBool,
    reclaim: OnceLock<Box<dyn Fn() + Send + Sync>>,
}

/// Aligned, because each submission changes it while launches read its neighbours.
#[repr(align(128))]
struct QueueLock(Mutex<CountedQueue>);

struct CountedQueue {
    raw: vk::Queue,
    /// How many calls to the driver it has had.
    calls: u64,
}

/// One of a device's queues.
#[derive(Clone, Copy)]
pub(crate) struct Queue {
    device: &'static LogicalDevice,
    counted: &'static Mutex<CountedQueue>,
}

impl LogicalDevice {
    /// A device for so many streams. They share a queue where the adapter has too few.
    pub fn new(adapter: &'static Adapter, streams: usize) -> Result<LogicalDevice> {
        let count = streams.min(adapter.queues);
        let raw = adapter.create_device(count)?;
        let queue = |index| {
            // SAFETY: the device was made with these queues.
            let raw = unsafe { raw.get_device_queue(adapter.queue_family, index) };
            QueueLock(Mutex::new(CountedQueue { raw, calls: 0 }))
        };
        let queues = (0..count as u32).map(queue).collect();
        let (is_lost, reclaim) = Default::default();
        Ok(LogicalDevice { adapter, raw, queues, streams, is_lost, reclaim })
    }

    /// The first stream's queue, which also binds sparse memory.
    pub fn queue(&'static self) -> Queue {
        self.queue_of(0)
    }

    pub fn queue_of(&'static self, stream: usize) -> Queue {
        Queue { device: self, counted: &self.queues[stream % self.queues.len()].0 }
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

    pub fn is_any_queue_locked(&self) -> bool {
        self.queues.iter().any(|queue| try_lock(&queue.0).is_none())
    }

    /// Gives an object during whose making no queue was used. Queues wait only if `make` has to be called a second time,
    /// which should be much quicker than the first.
    pub(super) fn between_submissions<T>(
        &self,
        mut make: impl FnMut() -> Result<T>,
        discard: impl FnOnce(T),
    ) -> Result<T> {
        let lock_all = || -> Vec<_> { self.queues.iter().map(|queue| lock(&queue.0)).collect() };
        let calls = |queues: &[MutexGuard<'_, CountedQueue>]| queues.iter().map(|queue| queue.calls).sum();
        let before: u64 = calls(&lock_all());
        let first = make()?;
        let queues = lock_all();
        if calls(&queues) == before {
            return Ok(first);
        }
        discard(first);
        make()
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

    /// Makes a call to the driver with the queue locked.
    #[inline]
    fn call<T>(self, call: impl FnOnce(vk::Queue) -> T) -> T {
        let mut queue = lock(self.counted);
        queue.calls += 1;
        call(queue.raw)
    }

    /// # Safety
    /// `info` is a valid submission, and all that it names lasts until it has run.
    pub unsafe fn submit(self, info: vk::SubmitInfo<'_>) -> VkResult<()> {
        let device = self.device;
        // SAFETY: the caller's contract, and the queue is locked.
        let submit = |queue| unsafe { device.raw.queue_submit(queue, &[info], vk::Fence::null()) };
        device.retry_on_oom(|| self.call(submit))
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
            let queued = self.call(|queue| device.queue_bind_sparse(queue, &[info], fence));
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
        let wait = |queue| unsafe { self.device.raw.queue_wait_idle(queue) };
        let _ = self.device.retry_on_oom(|| self.call(wait));
    }
}

#[cfg(test)]
mod tests {
    use crate::Mask;

    #[test]
    fn an_object_is_made_again_only_if_a_queue_was_used_meanwhile() {
        let device = crate::devices(Mask::default())[0].streams().unwrap().device();
        for is_disturbed in [false, true] {
            let (mut made, mut discarded) = (0, None);
            let make = || {
                made += 1;
                assert_eq!(device.is_any_queue_locked(), made == 2);
                if is_disturbed && made == 1 {
                    device.queue().wait_until_idle();
                }
                Ok(made)
            };
            let kept = device.between_submissions(make, |first| discarded = Some(first)).unwrap();
            assert_eq!((kept, discarded), if is_disturbed { (2, Some(1)) } else { (1, None) });
        }
    }
}
