//! What commands have lately done to a resource. The resource only stores it; encoders decide what it means.

use std::{cell::UnsafeCell, ops::Range};

use smallvec::SmallVec;

/// What has lately been done to one resource.
#[derive(Default)]
pub(crate) struct Usage {
    /// The last batch to hold the resource; zero before its first use.
    pub batch: u64,
    /// The stretch between two barriers that `spans` describes.
    pub epoch: u64,
    pub spans: SmallVec<[Span; 2]>,
}

/// A resource's [`Usage`]. The lock of its device's stream guards it, which spares each launch a lock for
/// each argument.
#[derive(Default)]
pub(crate) struct UsageCell(UnsafeCell<Usage>);

// SAFETY: the only way in is `with`, whose callers hold one lock.
unsafe impl Sync for UsageCell {}

impl UsageCell {
    /// # Safety
    /// The caller holds the stream lock of the resource's device, and is not already within `with`.
    pub unsafe fn with<T>(&self, work: impl FnOnce(&mut Usage) -> T) -> T {
        // SAFETY: the caller has the only reference.
        work(unsafe { &mut *self.0.get() })
    }
}

pub(crate) struct Span {
    pub range: Range<u64>,
    pub written: bool,
}
