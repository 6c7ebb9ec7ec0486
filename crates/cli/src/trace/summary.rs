//! A traced run's totals, by kernel, transfer, step of building and call.

use std::{cmp::Reverse, collections::BTreeMap};

use clinker_runtime::trace::{Action, Kind};

use super::process::{Process, classify, length, tier};
use crate::text::{self, time};

/// How many names of each kind are listed.
const LISTED: usize = 5;

/// Totals by kind and name.
#[derive(Default)]
pub struct Summary(BTreeMap<Kind, BTreeMap<String, Total>>);

#[derive(Clone, Copy, Default)]
struct Total {
    count: u64,
    nanoseconds: u64,
    bytes: u64,
}

impl Total {
    fn plus(self, other: Total) -> Total {
        Total {
            count: self.count + other.count,
            nanoseconds: self.nanoseconds + other.nanoseconds,
            bytes: self.bytes + other.bytes,
        }
    }

    fn row(self, label: String) -> [String; 5] {
        let bytes = if self.bytes == 0 { String::new() } else { text::bytes(self.bytes) };
        [label, self.count.to_string(), time(self.nanoseconds), time(self.nanoseconds / self.count), bytes]
    }
}

impl Summary {
    pub fn add(&mut self, process: &Process<'_>) {
        for span in &process.spans {
            self.count(span.kind, span.name, length(span.times).saturating_sub(span.nested), 0);
        }
        process.driver_builds().for_each(|(_, name, times)| self.count(Kind::Build, &name, length(times), 0));
        for step in &process.steps {
            let (Some((kind, name)), time) = (classify(&step.action), length(step.times)) else { continue };
            match &step.action {
                Action::Launch { launch, .. } => {
                    self.count(kind, &format!("{name} ({})", tier(&launch.variant)), time, 0)
                }
                Action::Transfer { bytes, .. } => self.count(kind, name, time, *bytes),
                _ => self.count(kind, name, time, 0),
            }
        }
    }

    fn count(&mut self, kind: Kind, name: &str, nanoseconds: u64, bytes: u64) {
        let total = self.0.entry(kind).or_default().entry(name.to_owned()).or_default();
        *total = total.plus(Total { count: 1, nanoseconds, bytes });
    }

    /// A table of each kind's total and its costliest names, unless nothing happened.
    pub fn text(&self) -> Option<String> {
        if self.0.is_empty() {
            return None;
        }
        let mut rows = vec![["", "count", "total", "each", "moved"].map(String::from)];
        for (kind, names) in &self.0 {
            let title = match kind {
                Kind::Kernel => "Kernels, on the device",
                Kind::Transfer => "Transfers",
                Kind::Build => "Building",
                Kind::Call => "Calls, waiting included",
            };
            rows.push(names.values().copied().fold(Total::default(), Total::plus).row(title.into()));
            let mut costliest: Vec<_> = names.iter().collect();
            costliest.sort_by_key(|(_, total)| Reverse(total.nanoseconds));
            rows.extend(costliest.iter().take(LISTED).map(|(name, total)| total.row(format!("  {name}"))));
        }
        Some(text::table(&rows, &[1, 2, 3, 4]))
    }
}
