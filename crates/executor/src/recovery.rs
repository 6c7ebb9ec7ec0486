//! Going on after a lack of memory, and letting go of a device that is lost.

use ash::vk;

use crate::{Error, Result, device::Gpu, lock};

pub(crate) fn is_shortage(error: impl Into<Error>) -> bool {
    matches!(error.into(), Error::OutOfDeviceMemory | Error::OutOfHostMemory)
}

impl Gpu {
    /// If memory runs out, empties the cache and tries again: what the application frees goes to the cache,
    /// and would otherwise not help. It never waits for the stream, so it is safe while recording.
    #[inline]
    pub fn insist<T, E: Into<Error> + Copy>(
        &self,
        mut attempt: impl FnMut() -> std::result::Result<T, E>,
    ) -> std::result::Result<T, E> {
        match attempt() {
            Err(error) if is_shortage(error) => {
                self.heap.trim();
                attempt()
            }
            outcome => outcome,
        }
    }

    /// If memory runs out, tries again once commands and the cache have let go of theirs.
    pub fn retry_with_more_memory<T>(&self, attempt: impl Fn() -> Result<T>) -> Result<T> {
        match attempt() {
            Err(error) if is_shortage(error) => {
                self.drain()?;
                self.heap.trim();
                attempt()
            }
            outcome => outcome,
        }
    }

    /// The error for a call on the queue that is no part of a batch. Losing the device there stops it too.
    pub fn queue_error(&self, error: vk::Result) -> Error {
        if error == vk::Result::ERROR_DEVICE_LOST { self.stream.fail(error) } else { error.into() }
    }

    /// Comes before a command is reported as failed, after which the application may free its memory.
    /// Another thread may be copying a read's result there.
    #[cold]
    pub fn finish_deliveries(&self) {
        drop(lock(&self.stream.retiring));
    }

    /// After a wait has failed, makes it safe to destroy what the queue was given. Whatever the driver
    /// answers, the device has finished, or is lost and will touch nothing more.
    pub fn wait_until_idle(&self) {
        // SAFETY: the queue is locked.
        let _ = self.insist(|| unsafe { self.raw.queue_wait_idle(*lock(&self.queue)) });
    }

    /// Lets go of all that the batches of a failed stream hold, since they will never be retired.
    pub fn abandon_batches(&self) {
        self.scribe.abandon();
        self.wait_until_idle();
        let batches = lock(&self.stream.state).take_unfinished();
        drop(batches);
    }
}
