//! Decides where barriers go.
//!
//! The commands between two barriers form an epoch. Each resource remembers what the current epoch has done
//! to it, so a check costs the same however many resources are in use.

use std::{cell::UnsafeCell, ops::Range};

use smallvec::SmallVec;

use crate::Access;

/// Beyond this many separate ranges of one resource, they are merged into their hull.
const MAX_SPANS: usize = 64;

/// What has lately been done to one resource.
#[derive(Default)]
pub(crate) struct Usage {
    /// The last batch to hold the resource; zero before its first use.
    pub batch: u64,
    epoch: u64,
    spans: SmallVec<[Span; 2]>,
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

struct Span {
    range: Range<u64>,
    written: bool,
}

/// The commands since the last barrier.
#[derive(Default)]
pub(crate) struct Epoch {
    id: u64,
    /// What they did to any memory at all.
    anywhere: Access,
    /// What they did to memory that they did not name.
    unnamed: Access,
}

impl Access {
    fn any(self) -> bool {
        self.read || self.write
    }

    fn clashes_with(self, other: Access) -> bool {
        self.write && other.any() || other.write && self.any()
    }

    pub(crate) fn add(&mut self, other: Access) {
        self.read |= other.read;
        self.write |= other.write;
    }
}

impl Epoch {
    /// Follows a barrier.
    pub fn advance(&mut self) {
        *self = Epoch { id: self.id + 1, ..Epoch::default() };
    }

    pub fn conflicts(&self, usage: &Usage, range: &Range<u64>, access: Access) -> bool {
        let clashes = |span: &Span| {
            (span.written || access.write) && span.range.start < range.end && range.start < span.range.end
        };
        access.clashes_with(self.unnamed)
            || access.any() && usage.epoch == self.id && usage.spans.iter().any(clashes)
    }

    pub fn conflicts_unnamed(&self, access: Access) -> bool {
        access.clashes_with(self.anywhere)
    }

    pub fn note(&mut self, usage: &mut Usage, range: &Range<u64>, access: Access) {
        if !access.any() {
            return;
        }
        self.anywhere.add(access);
        if usage.epoch != self.id {
            usage.epoch = self.id;
            usage.spans.clear();
        }
        let crowded = usage.spans.len() >= MAX_SPANS;
        let joins = |span: &&mut Span| {
            span.written == access.write
                && (crowded || span.range.start <= range.end && range.start <= span.range.end)
        };
        match usage.spans.iter_mut().rev().find(joins) {
            Some(span) => span.range = span.range.start.min(range.start)..span.range.end.max(range.end),
            None => usage.spans.push(Span { range: range.clone(), written: access.write }),
        }
    }

    pub fn note_unnamed(&mut self, access: Access) {
        self.anywhere.add(access);
        self.unnamed.add(access);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_overlaps_with_a_write_conflict() {
        let (mut epoch, mut usage) = (Epoch::default(), Usage::default());
        epoch.note(&mut usage, &(0..10), Access::READ);
        epoch.note(&mut usage, &(20..30), Access::WRITE);
        epoch.note(&mut usage, &(40..50), Access::READ_WRITE);
        for (range, access, expected) in [
            (0..20, Access::READ, false),
            (9..10, Access::WRITE, true),
            (10..20, Access::WRITE, false),
            (29..31, Access::READ, true),
            (30..40, Access::READ_WRITE, false),
            (49..60, Access::WRITE, true),
            (0..60, Access::NONE, false),
        ] {
            assert_eq!(epoch.conflicts(&usage, &range, access), expected, "{range:?} {access:?}");
        }
        epoch.advance();
        assert!(!epoch.conflicts(&usage, &(0..60), Access::WRITE));
    }

    #[test]
    fn unnamed_memory_may_be_any_memory() {
        let (mut epoch, mut usage) = (Epoch::default(), Usage::default());
        epoch.note(&mut usage, &(0..1), Access::READ);
        assert!(!epoch.conflicts_unnamed(Access::READ));
        assert!(epoch.conflicts_unnamed(Access::WRITE));
        epoch.note_unnamed(Access::READ);
        assert!(!epoch.conflicts(&Usage::default(), &(5..6), Access::READ));
        assert!(epoch.conflicts(&Usage::default(), &(5..6), Access::WRITE));
    }

    #[test]
    fn merging_forgets_no_write() {
        let (mut epoch, mut usage) = (Epoch::default(), Usage::default());
        let ranges = || (0..500).map(|index| index * 4..index * 4 + 1);
        ranges().for_each(|range| epoch.note(&mut usage, &range, Access::WRITE));
        assert!(usage.spans.len() <= MAX_SPANS + 1);
        assert!(ranges().all(|range| epoch.conflicts(&usage, &range, Access::READ)));
    }
}
