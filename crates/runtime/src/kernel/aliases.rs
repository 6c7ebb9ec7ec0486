//! Which of the likely facts a launch's memory breaks.

use std::sync::Arc;

use clinker_translator::{ArgFacts, Facts};
use smallvec::SmallVec;

use super::{
    Owner,
    capture::{Bound, Captured},
};
use crate::memory::{Footprint, Memory};

/// The memory that each argument can reach, in order of address.
pub(super) struct Reach(SmallVec<[(Footprint, u32); 8]>);

/// Comparing every pair of this many arguments is quicker than sorting them.
const FEW: usize = 16;

/// Whether a launch's memory satisfies every variant, whatever that writes.
#[inline]
pub(super) fn is_ideal(captured: &Captured) -> bool {
    // Nearly always, each argument is a different whole buffer.
    fn whole(bound: &Bound) -> Option<&Arc<Memory>> {
        match &bound.owner {
            Owner::Memory(memory) if bound.pointer.is_none() && memory.stands_alone() => Some(memory),
            _ => None,
        }
    }
    let bound = &captured.bound[..];
    let is_alone = |(index, one): (usize, &Bound)| {
        whole(one).is_some_and(|one| {
            let is_same =
                |other: &Bound| matches!(&other.owner, Owner::Memory(other) if Arc::ptr_eq(one, other));
            one.size() as u64 <= Facts::SMALL_BYTES && !bound[..index].iter().any(is_same)
        })
    };
    (bound.len() <= FEW && captured.null.is_empty() && bound.iter().enumerate().all(is_alone))
        || Reach::of(captured).is_ideal()
}

impl Reach {
    pub fn of(captured: &Captured) -> Reach {
        let mut reach = SmallVec::<[_; 8]>::new();
        for bound in &captured.bound {
            let Some(arg) = bound.arg else { break };
            let footprint = match &bound.owner {
                Owner::Memory(memory) => memory.footprint(),
                Owner::Svm(allocation) => Footprint::of_svm(allocation),
                Owner::Unknown => Footprint::ANY_ALLOCATION,
            };
            reach.push((bound.pointer.map_or(footprint, |pointer| footprint.seen_from(pointer)), arg));
        }
        for &arg in &captured.null {
            reach.push((Footprint::NULL, arg));
        }
        reach.sort_unstable_by_key(|(footprint, _)| footprint.start);
        Reach(reach)
    }

    fn is_ideal(&self) -> bool {
        self.0.iter().all(|(footprint, _)| footprint.is_aligned() && footprint.size <= Facts::SMALL_BYTES)
            && self.0.windows(2).all(|pair| pair[0].0.end <= pair[1].0.start)
    }

    /// Withdraws the facts that do not hold, for a variant that writes through some arguments.
    pub fn weaken(&self, args: &mut [ArgFacts], writes: impl Fn(u32) -> bool) {
        // The furthest end so far, of any memory and of memory that is written.
        let mut ends = [Footprint::NULL.start; 2];
        for &(footprint, arg) in &self.0 {
            let facts = &mut args[arg as usize];
            facts.aligned &= footprint.is_aligned();
            facts.small &= footprint.size <= Facts::SMALL_BYTES;
            facts.exclusive &= ends[usize::from(!writes(arg))] <= footprint.start;
            for end in &mut ends[..=usize::from(writes(arg))] {
                *end = footprint.end.max(*end);
            }
        }
        // The nearest start further on, likewise.
        let mut starts = [None; 2];
        for &(footprint, arg) in self.0.iter().rev() {
            let next = starts[usize::from(!writes(arg))];
            args[arg as usize].exclusive &= next.is_none_or(|start| footprint.end <= start);
            starts[..=usize::from(writes(arg))].fill(Some(footprint.start));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memory_that_is_huge_or_unpadded_loses_only_that_fact() {
        let likely = ArgFacts { exclusive: true, aligned: true, small: true, value: None };
        for (footprint, expected) in [
            (Footprint { size: Facts::SMALL_BYTES, ..Footprint::NULL }, likely),
            (
                Footprint { size: Facts::SMALL_BYTES + 1, ..Footprint::NULL },
                ArgFacts { small: false, ..likely },
            ),
            (Footprint { is_padded: false, ..Footprint::NULL }, ArgFacts { aligned: false, ..likely }),
            (Footprint::NULL.seen_from(64), ArgFacts { aligned: false, ..likely }),
        ] {
            let (reach, mut args) = (Reach([(footprint, 0)].into_iter().collect()), [likely]);
            reach.weaken(&mut args, |_| true);
            assert_eq!((args[0], reach.is_ideal()), (expected, expected == likely));
        }
    }

    #[test]
    fn exclusive_is_what_comparing_every_pair_gives() {
        let spans = [(0, 1), (0, 4), (1, 2), (1, 3), (2, 3), (3, 4)];
        for case in 0..12usize.pow(4) {
            // Each of four arguments is a span, and whether it is written.
            let chosen =
                [0, 1, 2, 3].map(|arg| case / 12usize.pow(arg) % 12).map(|n| (spans[n / 2], n % 2 == 1));
            let footprint = |(start, end)| Footprint { start: (0, start), end: (0, end), ..Footprint::NULL };
            let mut reach = Reach((0..).zip(chosen).map(|(arg, (span, _))| (footprint(span), arg)).collect());
            reach.0.sort_unstable_by_key(|(footprint, _)| footprint.start);
            let mut args = [ArgFacts { exclusive: true, ..ArgFacts::default() }; 4];
            reach.weaken(&mut args, |arg| chosen[arg as usize].1);
            for (index, (one, written)) in chosen.into_iter().enumerate() {
                let clashes = |other: usize| {
                    let (span, is_written) = chosen[other];
                    other != index && (written || is_written) && one.0 < span.1 && span.0 < one.1
                };
                assert_eq!(args[index].exclusive, !(0..4).any(clashes), "{index} of {chosen:?}");
                assert!(args[index].exclusive || !reach.is_ideal());
            }
        }
    }
}
