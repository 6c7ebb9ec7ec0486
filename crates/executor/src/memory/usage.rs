//! What commands have lately done to a resource. The resource only stores it; encoders decide what it means.

use std::{cell::UnsafeCell, ops::Range};

use smallvec::SmallVec;

use crate::adapter::MAX_STREAMS;

/// When some memory was last used at all, and last written, in waves or in batches. Zero is never.
#[derive(Clone, Copy, Default)]
pub(crate) struct LastUse {
    pub any: u64,
    pub write: u64,
}

/// What one stream has lately done to one resource.
#[derive(Default)]
pub(crate) struct Usage {
    /// In batches. A batch that uses the resource holds it.
    pub batches: LastUse,
    pub spans: SmallVec<[Span; 2]>,
}

/// A resource's [`Usage`] by each stream. The lock of its device's streams guards it, which spares each launch a
/// lock for each argument.
#[derive(Default)]
pub(crate) struct UsageCell(UnsafeCell<[Usage; MAX_STREAMS]>);

// SAFETY: the only way in is `with`, whose callers hold one lock.
unsafe impl Sync for UsageCell {}

impl UsageCell {
    /// # Safety
    /// The caller holds the lock of the streams of the resource's device, and is not already within `with`.
    #[inline]
    pub unsafe fn with<T>(&self, work: impl FnOnce(&mut [Usage; MAX_STREAMS]) -> T) -> T {
        // SAFETY: the caller has the only reference.
        work(unsafe { &mut *self.0.get() })
    }
}

/// Bytes that were read, or written, in a wave or before it.
pub(crate) struct Span {
    pub range: Range<u64>,
    pub written: bool,
    pub wave: u64,
}
