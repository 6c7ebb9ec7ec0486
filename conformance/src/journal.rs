//! The results so far, appended to a file as they arrive so that a run can be resumed.

use std::{
    collections::HashMap,
    fs::{self, File},
    io::Write,
    path::Path,
};

use crate::{Result, about, outcome::Outcome};

/// A finished test.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Done {
    pub outcome: Outcome,
    pub seconds: f64,
}

/// A title line, then a line of outcome, seconds and test for each result. The last for a test counts.
pub struct Journal {
    file: File,
    results: HashMap<String, Done>,
}

impl Journal {
    pub fn open(path: &Path, title: &str, resume: bool) -> Result<Journal> {
        let file = File::options().append(true).create(true).open(path).map_err(about(path))?;
        file.try_lock()
            .map_err(|_| format!("another run is writing {}; choose another --out", path.display()))?;
        let header = format!("# {title}\n");
        let mut text = if resume { fs::read_to_string(path)? } else { String::new() };
        // A run that was killed may have left half a line.
        text.truncate(text.rfind('\n').map_or(0, |end| end + 1));
        if !text.is_empty() && !text.starts_with(&header) {
            return Err(format!("cannot resume: {} is from another subset or device", path.display()).into());
        }
        file.set_len(text.len() as u64)?;
        if text.is_empty() {
            (&file).write_all(header.as_bytes())?;
        }
        let parse = |line: &str| match line.split('\t').collect::<Vec<_>>()[..] {
            [outcome, seconds, id] => {
                Ok((id.to_owned(), Done { outcome: outcome.parse()?, seconds: seconds.parse()? }))
            }
            _ => Err(format!("{}: cannot read {line:?}", path.display()).into()),
        };
        Ok(Journal { file, results: text.lines().skip(1).map(parse).collect::<Result<_>>()? })
    }

    pub fn get(&self, id: &str) -> Option<Done> {
        self.results.get(id).copied()
    }

    pub fn add(&mut self, id: String, done: Done) -> Result<()> {
        self.file.write_all(format!("{}\t{:.2}\t{id}\n", done.outcome, done.seconds).as_bytes())?;
        self.results.insert(id, done);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn resuming_keeps_whole_lines_of_the_same_run() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("results.tsv");
        fs::write(&path, "# run\nfail\t1.00\ta/x\npass\t2.00\ta/x\ncrash\t0.5").unwrap();
        assert!(Journal::open(&path, "another run", true).is_err());

        let skipped = Done { outcome: Outcome::Skip, seconds: 0.25 };
        Journal::open(&path, "run", true).unwrap().add("a/y".into(), skipped).unwrap();
        let journal = Journal::open(&path, "run", true).unwrap();
        assert_eq!(journal.get("a/x"), Some(Done { outcome: Outcome::Pass, seconds: 2.0 }));
        assert_eq!(journal.get("a/y"), Some(skipped));
        assert!(Journal::open(&path, "run", true).is_err(), "two runs share a directory");

        drop(journal);
        assert_eq!(Journal::open(&path, "run", false).unwrap().get("a/x"), None);
    }
}
