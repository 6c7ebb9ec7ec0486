//! Where a traced run's time went.

use std::{cmp::Reverse, collections::BTreeMap, time::Duration};

use clinker_runtime::trace::Kind;

use crate::text;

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
    pub fn add(&mut self, kind: Kind, name: &str, nanoseconds: u64, bytes: u64) {
        let total = self.0.entry(kind).or_default().entry(name.to_owned()).or_default();
        *total = total.plus(Total { count: 1, nanoseconds, bytes });
    }

    /// A table of each kind's total and its costliest names, for a run of this length.
    pub fn text(&self, nanoseconds: u64) -> String {
        if self.0.is_empty() {
            return "  The program made no call to Clinker.".into();
        }
        let head = format!("In {}", time(nanoseconds));
        let mut rows = vec![[head.as_str(), "count", "total", "each", "moved"].map(String::from)];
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
        text::table(&rows, &[1, 2, 3, 4])
    }
}

fn time(nanoseconds: u64) -> String {
    format!("{:.1?}", Duration::from_nanos(nanoseconds))
}
