//! Decides where barriers go.
//!
//! The commands between two barriers form an epoch. Each resource remembers what the current epoch has done
//! to it, so a check costs the same however many resources are in use.

use std::ops::Range;

use super::work::Access;
use crate::memory::{Span, Usage};

/// Beyond this many separate ranges of one resource, they are merged into their hull.
const MAX_SPANS: usize = 64;

/// The commands since the last barrier.
#[derive(Default)]
pub(crate) struct Epoch {
    id: u64,
    /// What they did to any memory at all.
    anywhere: Access,
    /// What they did to memory that they did not name.
    unnamed: Access,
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
