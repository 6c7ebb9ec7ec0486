//! Decides where barriers go.
//!
//! The commands between two barriers form a wave, and may all run at once. A command belongs in a wave after that of
//! each command that it conflicts with. Each resource remembers what recent waves have done to it, so a check costs
//! the same however many resources are in use.

use std::ops::Range;

use super::work::Access;
use crate::memory::{LastUse, Span, Usage};

/// Beyond this many separate ranges of one resource, they are merged into their hull.
const MAX_SPANS: usize = 64;

/// Which way a copy crosses the bus. Each way has a link of its own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Direction {
    Upload,
    Download,
}

/// What the waves so far have done, apart from what each resource remembers.
pub(crate) struct Hazards {
    /// The newest wave. They are numbered from one.
    latest: u64,
    /// To any memory at all.
    anywhere: LastUse,
    /// To memory that they did not name.
    unnamed: LastUse,
    /// The last wave with a shader's copy in each direction.
    bus: [u64; 2],
    /// The wave of the last command.
    current: u64,
}

/// The latest of some memory's uses that an access must follow.
#[inline]
pub(crate) fn conflicting(last: LastUse, access: Access) -> u64 {
    match access {
        Access { write: true, .. } => last.any,
        Access { read: true, .. } => last.write,
        _ => 0,
    }
}

#[inline]
pub(crate) fn note_use(last: &mut LastUse, access: Access, at: u64) {
    if access.any() {
        last.any = last.any.max(at);
    }
    if access.write {
        last.write = last.write.max(at);
    }
}

impl Default for Hazards {
    fn default() -> Hazards {
        Hazards {
            latest: 1,
            anywhere: LastUse::default(),
            unnamed: LastUse::default(),
            bus: [0; 2],
            current: 0,
        }
    }
}

impl Hazards {
    #[inline]
    pub fn latest(&self) -> u64 {
        self.latest
    }

    /// Follows a barrier.
    #[inline]
    pub fn start_wave(&mut self) {
        self.latest += 1;
    }

    /// The last wave that conflicts with an access to part of a resource, or zero.
    #[inline]
    pub fn conflict(&self, usage: &Usage, range: &Range<u64>, access: Access) -> u64 {
        let clashes = |span: &&Span| {
            (access.write || access.read && span.written)
                && span.range.start < range.end
                && range.start < span.range.end
        };
        usage
            .spans
            .iter()
            .filter(clashes)
            .map(|span| span.wave)
            .fold(conflicting(self.unnamed, access), u64::max)
    }

    /// Likewise for an access to memory that is not named.
    #[inline]
    pub fn unnamed_conflict(&self, access: Access) -> u64 {
        conflicting(self.anywhere, access)
    }

    /// Likewise for a copy across the bus, since two in one direction would only slow each other.
    pub fn bus_conflict(&self, direction: Direction) -> u64 {
        self.bus[direction as usize]
    }

    /// Notes an access in a wave. No later command goes into a wave before `oldest`.
    #[inline]
    pub fn note(&mut self, usage: &mut Usage, range: &Range<u64>, access: Access, wave: u64, oldest: u64) {
        if !access.any() {
            return;
        }
        note_use(&mut self.anywhere, access, wave);
        let crowded = usage.spans.len() >= MAX_SPANS;
        let joins = |span: &&mut Span| {
            let touches = span.range.start <= range.end && range.start <= span.range.end;
            span.written == access.write
                && (span.range == *range || span.wave >= oldest && (crowded || touches && span.wave == wave))
        };
        if let Some(span) = usage.spans.iter_mut().rev().find(joins) {
            span.range = span.range.start.min(range.start)..span.range.end.max(range.end);
            span.wave = span.wave.max(wave);
        } else {
            usage.spans.retain(|span| span.wave >= oldest);
            usage.spans.push(Span { range: range.clone(), written: access.write, wave });
        }
    }

    /// The wave of the last command.
    pub fn current(&self) -> u64 {
        self.current
    }

    /// Notes a command's wave, and its access to memory that it does not name.
    #[inline]
    pub fn note_unnamed(&mut self, access: Access, wave: u64) {
        self.current = wave;
        note_use(&mut self.anywhere, access, wave);
        note_use(&mut self.unnamed, access, wave);
    }

    pub fn note_bus(&mut self, direction: Direction, wave: u64) {
        self.bus[direction as usize] = wave;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_overlaps_with_a_write_conflict() {
        let (mut hazards, mut usage) = (Hazards::default(), Usage::default());
        hazards.note(&mut usage, &(0..10), Access::READ, 3, 1);
        hazards.note(&mut usage, &(20..30), Access::WRITE, 1, 1);
        hazards.note(&mut usage, &(30..50), Access::READ_WRITE, 2, 1);
        hazards.note(&mut usage, &(0..10), Access::READ, 2, 1);
        for (range, access, expected) in [
            (0..20, Access::READ, 0),
            (9..10, Access::WRITE, 3),
            (10..20, Access::WRITE, 0),
            (0..30, Access::READ, 1),
            (29..31, Access::READ, 2),
            (50..60, Access::READ_WRITE, 0),
            (0..60, Access::WRITE, 3),
            (0..60, Access::NONE, 0),
        ] {
            assert_eq!(hazards.conflict(&usage, &range, access), expected, "{range:?} {access:?}");
        }
    }

    #[test]
    fn unnamed_memory_may_be_any_memory() {
        let (mut hazards, mut usage) = (Hazards::default(), Usage::default());
        hazards.note(&mut usage, &(0..1), Access::READ, 1, 1);
        assert_eq!(hazards.unnamed_conflict(Access::READ), 0);
        assert_eq!(hazards.unnamed_conflict(Access::WRITE), 1);
        hazards.note_unnamed(Access::READ, 2);
        assert_eq!(hazards.conflict(&Usage::default(), &(5..6), Access::READ), 0);
        assert_eq!(hazards.conflict(&Usage::default(), &(5..6), Access::WRITE), 2);
    }

    #[test]
    fn merging_forgets_no_write() {
        let (mut hazards, mut usage) = (Hazards::default(), Usage::default());
        let writes = || (0..500).map(|index| (index * 4..index * 4 + 1, 1 + index % 7));
        writes().for_each(|(range, wave)| hazards.note(&mut usage, &range, Access::WRITE, wave, 1));
        assert!(usage.spans.len() <= MAX_SPANS + 1);
        assert!(writes().all(|(range, wave)| hazards.conflict(&usage, &range, Access::READ) >= wave));
    }

    #[test]
    fn waves_that_take_no_more_commands_are_forgotten() {
        let (mut hazards, mut usage) = (Hazards::default(), Usage::default());
        (1..500).for_each(|wave| hazards.note(&mut usage, &(wave..wave + 1), Access::WRITE, wave, wave));
        assert_eq!(usage.spans.len(), 1);
    }
}
