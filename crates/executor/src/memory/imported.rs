//! Which of the application's addresses the device reaches through imports, which may overlap each other.

use std::{collections::BTreeMap, ops::Range, sync::Mutex};

use crate::host::{lock, process};

/// How many imports cover the addresses from each key to the next. Neighbours differ, and none precede the first.
#[derive(Default)]
pub(crate) struct ImportedRanges(Mutex<BTreeMap<u64, i64>>);

/// An import's entry, which goes when this does.
pub(super) struct ImportedRange {
    ranges: &'static ImportedRanges,
    range: Range<u64>,
}

fn count_before(counts: &BTreeMap<u64, i64>, address: u64) -> i64 {
    counts.range(..address).next_back().map_or(0, |(_, &count)| count)
}

impl ImportedRanges {
    pub(super) fn add(&'static self, range: Range<u64>) -> ImportedRange {
        self.change(&range, 1);
        ImportedRange { ranges: self, range }
    }

    /// For a range that is not empty.
    pub fn overlaps(&self, range: Range<u64>) -> bool {
        let counts = lock(&self.0);
        count_before(&counts, range.start + 1) != 0 || counts.range(range).any(|(_, &count)| count != 0)
    }

    fn change(&self, range: &Range<u64>, by: i64) {
        let mut counts = lock(&self.0);
        for edge in [range.start, range.end] {
            let count = count_before(&counts, edge);
            counts.entry(edge).or_insert(count);
        }
        counts.range_mut(range.clone()).for_each(|(_, count)| *count += by);
        for edge in [range.start, range.end] {
            if counts.get(&edge) == Some(&count_before(&counts, edge)) {
                counts.remove(&edge);
            }
        }
    }
}

impl Drop for ImportedRange {
    fn drop(&mut self) {
        if !process::must_leak() {
            self.ranges.change(&self.range, -1);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlaps_are_those_of_the_imports_that_are_left() {
        let ranges: &'static ImportedRanges = Box::leak(Box::default());
        let spans: Vec<_> = (0..5).flat_map(|start| (start + 1..6).map(move |end| start..end)).collect();
        for case in 0..spans.len().pow(3) {
            let span = |place| spans[case / spans.len().pow(place) % spans.len()].clone();
            let mut imports = Vec::from([0, 1, 2].map(|place| ranges.add(span(place))));
            while !imports.is_empty() {
                for asked in &spans {
                    let meets =
                        |one: &ImportedRange| one.range.start < asked.end && asked.start < one.range.end;
                    assert_eq!(ranges.overlaps(asked.clone()), imports.iter().any(meets));
                }
                imports.remove(imports.len() / 2);
            }
            assert!(lock(&ranges.0).is_empty());
        }
    }
}
