//! Suite lists: which tests make up a subset, and with what arguments.
//!
//! A line is `SUITE[:VARIANT] SOURCE PATTERN... [alone | slow] [-- ARGUMENT...]`. A pattern that starts with
//! `!` leaves tests out.

use std::{fs, path::Path};

use wildmatch::WildMatch;

use crate::{Result, about, source::Kind};

/// One line of a list.
pub struct Entry {
    pub suite: String,
    /// Tells apart runs of the same sub-test with different arguments.
    pub variant: Option<String>,
    /// A CTS program's name, or a directory or program prefix within piglit.
    pub source: String,
    patterns: Vec<String>,
    /// Its tests take so much memory that nothing may run beside them.
    pub alone: bool,
    /// Its sub-tests take long, so no two share a process.
    pub slow: bool,
    pub args: Vec<String>,
}

impl Entry {
    /// The names that it selects. A pattern that selects none is an error, since tests get renamed.
    pub fn select(&self, mut names: Vec<String>) -> Result<Vec<String>> {
        let (excluded, wanted): (Vec<_>, Vec<_>) =
            self.patterns.iter().partition(|text| text.starts_with('!'));
        let matches = |pattern: &str, name: &str| WildMatch::new(pattern).matches(name);
        if let Some(idle) = wanted.iter().find(|pattern| !names.iter().any(|name| matches(pattern, name))) {
            return Err(format!("{} has no test that matches {idle:?}", self.source).into());
        }
        names.retain(|name| {
            wanted.iter().any(|pattern| matches(pattern, name))
                && !excluded.iter().any(|pattern| matches(&pattern[1..], name))
        });
        names.sort();
        Ok(names)
    }
}

/// Reads a built-in list by name, or any other by path.
pub fn load(kind: Kind, subset: &str) -> Result<Vec<Entry>> {
    let text = match (kind, subset) {
        (Kind::Cts, "smoke") => include_str!("../suites/cts-smoke.txt"),
        (Kind::Cts, "quick") => include_str!("../suites/cts-quick.txt"),
        (Kind::Cts, "full") => include_str!("../suites/cts-full.txt"),
        (Kind::Cts, "sharing") => include_str!("../suites/cts-sharing.txt"),
        (Kind::Piglit, "smoke") => include_str!("../suites/piglit-smoke.txt"),
        (Kind::Piglit, "quick") => include_str!("../suites/piglit-quick.txt"),
        (Kind::Piglit, "full") => include_str!("../suites/piglit-full.txt"),
        (_, path) => &fs::read_to_string(path).map_err(about(Path::new(path)))?,
    };
    let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
    lines.filter(|line| !line.is_empty() && !line.starts_with('#')).map(parse_entry).collect()
}

fn parse_entry(line: &str) -> Result<Entry> {
    let mut words = line.split_whitespace().map(str::to_owned);
    let head: Vec<_> = words.by_ref().take_while(|word| word != "--").collect();
    let ends_with = |word: &str| head.last().is_some_and(|last| last == word);
    let (alone, slow) = (ends_with("alone"), ends_with("slow"));
    let head = &head[..head.len() - usize::from(alone || slow)];
    let [name, source, _, ..] = head else {
        return Err(format!("a suite line needs a name, a source and a pattern: {line:?}").into());
    };
    let (suite, variant) =
        name.split_once(':').map_or((&**name, None), |(suite, variant)| (suite, Some(variant)));
    Ok(Entry {
        suite: suite.to_owned(),
        variant: variant.map(str::to_owned),
        source: source.clone(),
        patterns: head[2..].to_vec(),
        alone,
        slow,
        args: words.collect(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_gives_patterns_and_arguments() {
        let entry = parse_entry("maths:wide test_maths s* !sinh alone -- -w -[8]").unwrap();
        assert_eq!((&*entry.suite, entry.variant.as_deref(), entry.alone), ("maths", Some("wide"), true));
        assert_eq!(entry.args, ["-w", "-[8]"]);
        let names = ["sqrt", "sinh", "cos", "sin"].map(String::from).to_vec();
        assert_eq!(entry.select(names).unwrap(), ["sin", "sqrt"]);
        assert!(entry.select(vec!["cos".into()]).is_err());
        assert!(parse_entry("maths test_maths -- -w").is_err());
    }

    #[test]
    fn the_built_in_lists_parse() {
        for kind in [Kind::Cts, Kind::Piglit] {
            for subset in ["smoke", "quick", "full"] {
                assert!(!load(kind, subset).unwrap().is_empty());
            }
        }
    }
}
