//! How long some commands will keep the device busy, and cutting a dispatch that is too long for one submission.
//!
//! Only devices whose jobs have a time limit keep this account. Times are in budgets, as in `device/throughput.rs`.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::work::Dispatch;
use crate::{device::Compiled, host::MIB};

/// Copies and fills are not timed. Even a phone's GPU moves this much in a budget.
const BYTES_PER_BUDGET: u64 = 256 * MIB;
/// A submission may take this much longer than expected, for its overheads.
const SLACK: f64 = 1.0 / 64.0;

/// The work of a batch or a recording.
#[derive(Default)]
pub(crate) struct Load {
    /// By the pipeline's id.
    pipelines: FxHashMap<u64, PipelineLoad>,
    bytes: u64,
}

struct PipelineLoad {
    pipeline: Arc<Compiled>,
    tally: Tally,
}

/// Some dispatches of one pipeline.
#[derive(Clone, Copy, Default)]
struct Tally {
    /// Their work, if each waits for the one before.
    work: u64,
    /// The work of the largest.
    widest: u64,
    items: u64,
    /// The work of some that are in different waves, and the last such wave.
    chained: u64,
    wave: u64,
}

impl Tally {
    fn of_one(items: u64, work: u64) -> Tally {
        Tally { work, widest: work, items, chained: work, wave: 0 }
    }

    fn add(&mut self, other: Tally, wave: u64) {
        self.work = self.work.saturating_add(other.work);
        self.widest = self.widest.max(other.widest);
        self.items = self.items.saturating_add(other.items);
        if wave > self.wave {
            (self.chained, self.wave) = (self.chained.saturating_add(other.chained), wave);
        }
    }

    /// The work that their time is evidence of. Narrow dispatches of one wave may take as long as one of them.
    fn proven(self) -> u64 {
        self.items.max(self.chained)
    }
}

/// The time that a copy or fill is expected to take.
pub(crate) fn transfer_budgets(bytes: u64) -> f64 {
    bytes as f64 / BYTES_PER_BUDGET as f64
}

/// The time that some dispatches are expected to take.
pub(crate) fn dispatch_budgets(dispatches: &[Dispatch<'_>]) -> f64 {
    let budgets = |dispatch: &Dispatch<'_>| {
        let throughput = &dispatch.pipeline.0.throughput;
        throughput.budgets(throughput.work(dispatch.groups))
    };
    dispatches.iter().map(budgets).sum()
}

/// Whether some dispatches should not share a submission as they are, and need not.
pub(crate) fn needs_slicing(dispatches: &[Dispatch<'_>]) -> bool {
    let is_wide = |dispatch: &Dispatch<'_>| {
        let throughput = &dispatch.pipeline.0.throughput;
        throughput.work(dispatch.groups) > throughput.slice_work()
    };
    dispatches.iter().all(|dispatch| dispatch.pipeline.0.is_sliceable)
        && (dispatch_budgets(dispatches) > 1.0 || dispatches.iter().any(is_wide))
}

impl Load {
    pub fn add_transfer(&mut self, bytes: u64) {
        self.bytes = self.bytes.saturating_add(bytes);
    }

    pub fn add_dispatches(&mut self, dispatches: &[Dispatch<'_>], wave: u64) {
        for Dispatch { pipeline, groups, .. } in dispatches {
            let throughput = &pipeline.0.throughput;
            self.add_work(
                &pipeline.0,
                Tally::of_one(throughput.items(*groups), throughput.work(*groups)),
                wave,
            );
        }
    }

    pub fn add(&mut self, other: &Load, wave: u64) {
        self.add_transfer(other.bytes);
        other.pipelines.values().for_each(|load| self.add_work(&load.pipeline, load.tally, wave));
    }

    fn add_work(&mut self, pipeline: &Arc<Compiled>, tally: Tally, wave: u64) {
        let blank = || PipelineLoad { pipeline: pipeline.clone(), tally: Tally::default() };
        self.pipelines.entry(pipeline.id).or_insert_with(blank).tally.add(tally, wave);
    }

    /// The time that it is expected to take.
    pub fn budgets(&self) -> f64 {
        let each = self.pipelines.values().map(|load| load.pipeline.throughput.budgets(load.tally.work));
        transfer_budgets(self.bytes) + each.sum::<f64>()
    }

    /// Whether it is known to be short enough for one submission.
    pub fn fits(&self) -> bool {
        let is_tried = |load: &PipelineLoad| load.tally.widest <= load.pipeline.throughput.slice_work();
        self.budgets() <= 1.0 && self.pipelines.values().all(is_tried)
    }

    /// Learns from the time that it took, and becomes empty.
    ///
    /// Which of several pipelines took the time is not known. If the whole was slower than expected, each is blamed
    /// for all of it. The next batches are then smaller, and clear those that are quick.
    pub fn settle(&mut self, expected: f64, taken: f64) {
        let is_blamed = self.pipelines.len() == 1 && self.bytes == 0 || taken > expected + SLACK;
        for (_, load) in self.pipelines.drain() {
            load.pipeline.throughput.note(load.tally.proven(), load.tally.widest, taken, is_blamed);
        }
        self.bytes = 0;
    }
}

/// A box of a dispatch's work-groups.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Slice {
    pub first: [u32; 3],
    pub groups: [u32; 3],
}

/// Cuts a grid into slices, in the order of the groups' linear ids.
pub(crate) struct Slicer {
    grid: [u32; 3],
    next: [u32; 3],
}

impl Slicer {
    pub fn new(grid: [u32; 3]) -> Slicer {
        Slicer { grid, next: [0; 3] }
    }

    pub fn is_done(&self) -> bool {
        self.next[2] == self.grid[2] || self.grid.contains(&0)
    }

    /// Takes from one to `most` groups of a grid that is not done: part of a row, whole rows or whole planes.
    pub fn take(&mut self, most: u64) -> Slice {
        let (mut slice, mut room) = (Slice { first: self.next, groups: [1; 3] }, most.max(1));
        let mut axis = 0;
        while axis < 2 && self.next[axis] == 0 && room >= self.grid[axis].into() {
            slice.groups[axis] = self.grid[axis];
            room /= u64::from(self.grid[axis]);
            axis += 1;
        }
        slice.groups[axis] = room.min((self.grid[axis] - self.next[axis]).into()) as u32;
        self.next[axis] += slice.groups[axis];
        while axis < 2 && self.next[axis] == self.grid[axis] {
            self.next[axis] = 0;
            axis += 1;
            self.next[axis] += 1;
        }
        slice
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ids(Slice { first, groups }: Slice) -> impl Iterator<Item = [u32; 3]> {
        let along = move |axis: usize| first[axis]..first[axis] + groups[axis];
        along(2).flat_map(move |z| along(1).flat_map(move |y| along(0).map(move |x| [x, y, z])))
    }

    #[test]
    fn narrow_dispatches_prove_their_work_only_in_different_waves() {
        let proven = |items, waves: &[u64]| {
            let mut tally = Tally::default();
            waves.iter().for_each(|&wave| tally.add(Tally::of_one(items, 1000), wave));
            assert_eq!(tally.work, 1000 * waves.len() as u64);
            tally.proven()
        };
        assert_eq!(proven(10, &[1, 2, 3, 4]), 4000);
        assert_eq!(proven(10, &[1, 1, 1, 1]), 1000);
        assert_eq!(proven(10, &[1, 2, 1, 2]), 2000);
        assert_eq!(proven(1000, &[1, 1, 1, 1]), 4000);
    }

    #[test]
    fn slices_hold_each_group_once_and_in_order() {
        for grid in [[1, 1, 1], [50, 1, 1], [1, 50, 1], [1, 1, 50], [7, 5, 3], [2, 3, 11], [4, 0, 4]] {
            for sizes in [&[1][..], &[3], &[7], &[36], &[u64::MAX], &[1, 4, 16, 64], &[40, 2]] {
                let (mut slicer, mut seen) = (Slicer::new(grid), Vec::new());
                for &most in sizes.iter().cycle() {
                    if slicer.is_done() {
                        break;
                    }
                    let slice = slicer.take(most);
                    assert!((1..=most).contains(&(ids(slice).count() as u64)));
                    seen.extend(ids(slice));
                }
                assert!(
                    seen.into_iter().eq(ids(Slice { first: [0; 3], groups: grid })),
                    "{grid:?} {sizes:?}"
                );
            }
        }
    }
}
