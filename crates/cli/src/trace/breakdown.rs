//! Divides a run's whole length among what was going on, so that each moment counts once.

use clinker_runtime::trace::Kind;

use super::process::{Process, classify};
use crate::text;

/// The first of these that holds takes a moment.
const PARTS: [&str; 7] = [
    "A kernel ran",
    "A transfer ran",
    "Something was built",
    "A call waited for the driver to start a command",
    "A call waited with commands unfinished",
    "Another call ran",
    "The program ran outside OpenCL",
];

/// What may be going on, any number of times at once.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Activity {
    Of(Kind),
    /// A device has been given a step, and has not started it.
    Pending,
    /// A device has been given a step that was never seen to finish.
    Unfinished,
}

/// When each activity starts (1) and ends (-1).
#[derive(Default)]
pub struct Breakdown(Vec<(u64, Activity, i8)>);

impl Breakdown {
    pub fn add(&mut self, process: &Process<'_>) {
        process.spans.iter().for_each(|span| self.note(Activity::Of(span.kind), span.times));
        process.driver_builds().for_each(|(.., times)| self.note(Activity::Of(Kind::Build), times));
        for step in process.unfinished.iter().filter(|_| process.was_stopped) {
            self.note(Activity::Unfinished, step.times);
        }
        for step in &process.steps {
            self.note(Activity::Pending, [step.submitted, step.times[0]]);
            if let Some((kind, _)) = classify(&step.action) {
                self.note(Activity::Of(kind), step.times);
            }
        }
    }

    fn note(&mut self, activity: Activity, [start, end]: [u64; 2]) {
        if start < end {
            self.0.extend([(start, activity, 1), (end, activity, -1)]);
        }
    }

    /// The time of each of [`PARTS`], in a run from `start` to `end`.
    fn parts(mut self, [start, end]: [u64; 2]) -> [u64; 7] {
        self.0.sort_unstable();
        let (mut parts, mut counts, mut pending, mut unfinished, mut reached) = ([0; 7], [0; 4], 0, 0, start);
        for (time, activity, change) in self.0.into_iter().chain([(end, Activity::Pending, 0)]) {
            let [kernel, transfer, build, call] = counts.map(|count| count > 0);
            let holds = [kernel, transfer, build, call && pending > 0, call && unfinished > 0, call];
            let time = time.clamp(reached, end);
            parts[holds.iter().position(|&holds| holds).unwrap_or(holds.len())] += time - reached;
            reached = time;
            *match activity {
                Activity::Of(kind) => &mut counts[kind as usize],
                Activity::Pending => &mut pending,
                Activity::Unfinished => &mut unfinished,
            } += i64::from(change);
        }
        parts
    }

    pub fn text(self, run: [u64; 2]) -> String {
        let parts = self.parts(run);
        let whole = parts.iter().sum();
        let row = |(title, time): (&str, u64)| [title.into(), text::time(time), text::share(time, whole)];
        let rows = PARTS.into_iter().zip(parts).filter(|&(_, time)| time != 0).chain([("In all", whole)]);
        text::table(&rows.map(row).collect::<Vec<_>>(), &[1, 2])
    }
}

#[test]
fn every_moment_counts_once() {
    let mut breakdown = Breakdown::default();
    for (kind, times) in [
        (Kind::Call, [0, 150]),
        (Kind::Call, [200, 900]),
        (Kind::Build, [210, 300]),
        (Kind::Kernel, [400, 600]),
        (Kind::Kernel, [500, 700]),
        (Kind::Transfer, [650, 720]),
        (Kind::Kernel, [990, 2000]),
    ] {
        breakdown.note(Activity::Of(kind), times);
    }
    breakdown.note(Activity::Pending, [160, 400]);
    breakdown.note(Activity::Unfinished, [850, 950]);
    assert_eq!(breakdown.parts([100, 1000]), [310, 20, 90, 110, 50, 180, 140]);
}
