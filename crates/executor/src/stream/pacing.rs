//! Decides when recorded commands are submitted.
//!
//! A submission costs the host as much as tens of commands, so an idle device gets the first command at
//! once and the rest in ever larger batches. The exception is a program that last time waited within
//! microseconds of its first command: its whole burst is held back, to go as one submission. And while several chains of
//! commands are arriving, batches are large from the start, because only commands of one batch can overlap.

use std::{
    mem,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

/// A burst shorter than this is worth holding back.
const SHORT_BURST_NS: u64 = 10_000;
/// The time from one submission to the next starts here and doubles.
const FIRST_GAP_NS: u64 = 8_000;
const LAST_GAP_NS: u64 = 128_000;
/// Submissions this close together take enough of the application's time to be left to the submitter.
const FREQUENT_NS: u64 = 100_000;
/// For this long after a submission, the commands of a [`Crowd`] gather, to share the next.
const GATHER_NS: u64 = 25_000;
/// Threads count as a crowd for this long after two have waited at once. One that has waited longer is no part of it.
const CROWD_NS: u64 = 500_000;
/// A batch is brief if it is retired this soon after its submission, so that other work may as well queue up behind it.
pub(crate) const BRIEF_NS: u64 = 100_000;
const HANDOVER_GROWTH: u32 = 16;
const MAX_HANDOVER_STEPS: u32 = 256;

/// Batches interleave for this many after one in which a second chain of commands was seen.
pub(crate) const INTERLEAVED_BATCHES: u64 = 8;

/// How many launches are worth handing to the submitter, with this many batches unretired. The first batches are
/// small, to start the device soon. They grow slowly, so that each is written while the one before it runs.
pub(crate) fn handover_steps(in_flight: usize, interleaves: bool) -> u32 {
    if interleaves {
        return MAX_HANDOVER_STEPS;
    }
    (HANDOVER_GROWTH * in_flight as u32).clamp(HANDOVER_GROWTH, MAX_HANDOVER_STEPS)
}

/// Reading the clock is a large part of a launch, so a batch that is filling quickly does it less often.
pub(crate) fn looks_at_clock(steps: u32) -> bool {
    steps < 8 || steps.is_multiple_of(4)
}

#[derive(Default)]
pub(crate) struct Pacing {
    /// When the first command since the last wait was recorded, moved on by the time spent submitting.
    burst_start: Option<u64>,
    last_burst_was_short: bool,
    due: u64,
    gap: u64,
    /// When a submission was last due, and whether that was soon after the time before.
    last_due: u64,
    pub is_frequent: bool,
}

impl Pacing {
    /// Notes a new command, and says whether it is time to submit.
    pub fn recorded(&mut self, now: u64) -> bool {
        if self.burst_start.is_none() {
            self.burst_start = Some(now);
            self.gap = FIRST_GAP_NS;
            self.due = if self.last_burst_was_short { now + SHORT_BURST_NS } else { now };
        }
        if now >= self.due {
            self.is_frequent = now - mem::replace(&mut self.last_due, now) < FREQUENT_NS;
        }
        now >= self.due
    }

    /// Notes a submission that took from `start` to `end`, or a decision that the device has work enough.
    pub fn served(&mut self, start: u64, end: u64) {
        if let Some(burst_start) = &mut self.burst_start {
            *burst_start += end - start;
        }
        self.due = end + self.gap;
        self.gap = (2 * self.gap).min(LAST_GAP_NS);
    }

    /// Leaves time for the commands of other chains to arrive, after the next submission.
    pub fn slow_down(&mut self) {
        self.gap = LAST_GAP_NS;
    }

    /// Notes that the program has stopped to wait for everything.
    pub fn waiting(&mut self, now: u64) {
        if let Some(start) = self.burst_start.take() {
            self.last_burst_was_short = now.saturating_sub(start) < SHORT_BURST_NS;
        }
    }
}

/// Several threads that each wait for their own commands. They submit under one lock, so a submission for each would
/// leave them no faster than one thread.
#[derive(Default)]
pub(crate) struct Crowd {
    lasts_until: AtomicU64,
    served_at: AtomicU64,
    /// When the latest wait began, or zero if it is over.
    latest_wait: AtomicU64,
}

impl Crowd {
    /// Notes the start of a wait.
    pub fn join(&self, now: u64) {
        let other = self.latest_wait.swap(now, Relaxed);
        if other != 0 && now < other + CROWD_NS {
            self.lasts_until.store(now + CROWD_NS, Relaxed);
        }
    }

    /// Notes the end of the wait that began at `start`.
    pub fn leave(&self, start: u64) {
        let _ = self.latest_wait.compare_exchange(start, 0, Relaxed, Relaxed);
    }

    /// Notes the end of a submission to any stream.
    pub fn served(&self, now: u64) {
        self.served_at.store(now, Relaxed);
    }

    #[inline]
    pub fn is_present(&self, now: u64) -> bool {
        now < self.lasts_until.load(Relaxed)
    }

    /// The time before which nothing need be submitted.
    #[inline]
    pub fn gathers_until(&self, now: u64) -> u64 {
        if self.is_present(now) { self.served_at.load(Relaxed) + GATHER_NS } else { 0 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_gather_only_while_threads_crowd() {
        let crowd = Crowd::default();
        crowd.served(1_000);
        crowd.join(1_500);
        assert_eq!(crowd.gathers_until(2_000), 0);
        crowd.join(2_000);
        assert_eq!(crowd.gathers_until(3_000), 1_000 + GATHER_NS);
        assert_eq!(crowd.gathers_until(2_000 + CROWD_NS), 0);
    }

    #[test]
    fn one_thread_beside_a_long_wait_is_no_crowd() {
        let crowd = Crowd::default();
        crowd.join(1);
        for now in (1..5).map(|turn| CROWD_NS + 1_000 * turn) {
            crowd.served(now);
            crowd.join(now);
            assert_eq!(crowd.gathers_until(now), 0);
            crowd.leave(now);
        }
    }

    /// Records commands at these times, then waits. Returns how many submissions came before the wait.
    fn burst(pacing: &mut Pacing, times: impl Iterator<Item = u64>, wait_at: u64) -> usize {
        let mut submissions = 0;
        for now in times {
            if pacing.recorded(now) {
                pacing.served(now, now);
                submissions += 1;
            }
        }
        pacing.waiting(wait_at);
        submissions
    }

    #[test]
    fn a_short_burst_is_held_back_only_after_another() {
        let mut pacing = Pacing::default();
        assert_eq!(burst(&mut pacing, [0, 500, 1_000].into_iter(), 1_500), 1);
        assert_eq!(burst(&mut pacing, [20_000, 20_500, 21_000].into_iter(), 500_000), 0);
        assert_eq!(burst(&mut pacing, [600_000].into_iter(), 600_100), 1);
    }

    #[test]
    fn interleaved_commands_gather_behind_the_first() {
        let mut pacing = Pacing::default();
        assert!(pacing.recorded(0));
        pacing.slow_down();
        pacing.served(0, 0);
        assert_eq!(burst(&mut pacing, (1..100).map(|index| index * 1_000), 100_000), 0);
    }

    #[test]
    fn only_close_submissions_are_frequent() {
        for (interval, is_frequent) in [(20_000, true), (200_000, false)] {
            let mut pacing = Pacing::default();
            burst(&mut pacing, (5..8).map(|index| index * interval), 8 * interval);
            assert_eq!(pacing.is_frequent, is_frequent);
        }
    }

    #[test]
    fn fast_commands_are_batched_and_slow_ones_are_not() {
        assert!(burst(&mut Pacing::default(), (0..1_000).map(|index| index * 500), 500_000) < 10);
        assert_eq!(burst(&mut Pacing::default(), (0..20).map(|index| index * 200_000), 4_000_000), 20);
    }
}
