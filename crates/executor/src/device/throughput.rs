//! What timing has shown of a pipeline, on a device whose jobs have a time limit.
//!
//! Work is counted in work-items, and time in budgets: a budget is the time that one submission should take.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// One measurement raises an estimate by at most this factor, since the groups that were timed may be the easy ones.
const GROWTH: u64 = 4;

pub(crate) struct Throughput {
    group_items: u64,
    /// It takes this many work-items to fill the device, and fewer may take just as long.
    filling_items: u64,
    /// The work that fits in a budget. Until the pipeline is timed, any dispatch takes a whole one.
    per_budget: AtomicU64,
    /// The work of the largest dispatch that has been timed.
    widest: AtomicU64,
}

impl Throughput {
    pub fn untimed(group_items: u32, filling_items: u64) -> Throughput {
        let group_items = group_items.max(1).into();
        Throughput { group_items, filling_items, per_budget: filling_items.into(), widest: 0.into() }
    }

    pub fn items(&self, groups: [u32; 3]) -> u64 {
        groups.into_iter().map(u64::from).fold(self.group_items, u64::saturating_mul)
    }

    /// The work that a dispatch counts as.
    pub fn work(&self, groups: [u32; 3]) -> u64 {
        self.items(groups).max(self.filling_items)
    }

    /// The time that some work is expected to take.
    pub fn budgets(&self, work: u64) -> f64 {
        work as f64 / self.per_budget.load(Relaxed) as f64
    }

    /// The most work for one dispatch that can be cut.
    pub fn slice_work(&self) -> u64 {
        let trusted = self.widest.load(Relaxed).saturating_mul(GROWTH);
        self.per_budget.load(Relaxed).min(trusted).max(self.filling_items)
    }

    /// The same in work-groups.
    pub fn slice_groups(&self) -> u64 {
        (self.slice_work() / self.group_items).max(1)
    }

    /// Notes that some work, with `widest` in one dispatch, took at most this long. Unless it `is_blamed` for all of
    /// that time, the estimate can only rise. One thread at a time calls this.
    pub fn note(&self, work: u64, widest: u64, budgets: f64, is_blamed: bool) {
        let before = self.per_budget.load(Relaxed);
        let least = if is_blamed { 1 } else { before };
        let shown = (work as f64 / budgets) as u64;
        self.per_budget.store(shown.clamp(least, before.saturating_mul(GROWTH)), Relaxed);
        self.widest.fetch_max(widest, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_estimate_rises_in_steps_and_falls_at_once() {
        let throughput = Throughput::untimed(10, 1000);
        assert_eq!((throughput.budgets(throughput.work([1; 3])), throughput.slice_groups()), (1.0, 100));
        throughput.note(1000, 1000, 0.0, true);
        assert_eq!(throughput.budgets(1000), 0.25);
        throughput.note(1000, 1000, 0.001, true);
        assert_eq!((throughput.budgets(16_000), throughput.slice_groups()), (1.0, 400));
        throughput.note(1000, 1000, 2.0, false);
        assert_eq!(throughput.budgets(16_000), 1.0);
        // Slices that left the device half empty would be no shorter.
        throughput.note(1000, 1000, 2.0, true);
        assert_eq!((throughput.budgets(1000), throughput.slice_groups()), (2.0, 100));
    }
}
