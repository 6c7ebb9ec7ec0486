//! The results expected of a driver: a line of `OUTCOME TEST # reason` for each test that does not pass.

use std::{
    collections::BTreeMap,
    fs, io,
    path::{Path, PathBuf},
};

use crate::{Result, about, outcome::Outcome, source::Kind};

const HEADER: &str =
    "# Tests that do not pass on this device, as OUTCOME TEST # reason. All others must pass.\n";

/// A driver's expected results.
pub struct Expected {
    path: PathBuf,
    /// `None` if there is no file.
    exceptions: Option<BTreeMap<String, (Outcome, String)>>,
}

/// How a result compares with the expected one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Same,
    Better,
    Worse,
}

/// The file for a device, named without the versions that drivers add in parentheses.
pub fn default_path(kind: Kind, device: &str) -> PathBuf {
    let name = device.split(" (").next().unwrap_or(device).to_lowercase();
    let words: Vec<_> =
        name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    Path::new("conformance/expected").join(format!("{}-{}.txt", kind.name(), words.join("-")))
}

impl Expected {
    pub fn load(path: &Path) -> Result<Expected> {
        let text = match fs::read_to_string(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                return Ok(Expected { path: path.to_owned(), exceptions: None });
            }
            text => text.map_err(about(path))?,
        };
        let mut exceptions = BTreeMap::new();
        for line in text.trim_start_matches('\u{feff}').lines() {
            let (result, reason) = line.split_once('#').unwrap_or((line, ""));
            match result.split_whitespace().collect::<Vec<_>>()[..] {
                [] => {}
                [outcome, id] => {
                    drop(exceptions.insert(id.to_owned(), (outcome.parse()?, reason.trim().to_owned())))
                }
                _ => return Err(format!("{}: cannot read {line:?}", path.display()).into()),
            }
        }
        Ok(Expected { path: path.to_owned(), exceptions: Some(exceptions) })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn exists(&self) -> bool {
        self.exceptions.is_some()
    }

    /// A new skip is worse, so that advertising less cannot hide a failure. Without a file it is allowed.
    pub fn compare(&self, id: &str, outcome: Outcome) -> Comparison {
        let Some(exceptions) = &self.exceptions else {
            return if outcome.is_bad() { Comparison::Worse } else { Comparison::Same };
        };
        match (exceptions.get(id).map_or(Outcome::Pass, |(expected, _)| *expected), outcome) {
            (expected, _) if expected == outcome => Comparison::Same,
            (_, Outcome::Pass) => Comparison::Better,
            _ => Comparison::Worse,
        }
    }

    /// Rewrites the file. Other tests' lines stay, and so does the reason for an unchanged result.
    pub fn record(&mut self, results: impl Iterator<Item = (String, Outcome)>) -> Result<()> {
        let exceptions = self.exceptions.get_or_insert_default();
        for (id, outcome) in results {
            let unchanged = exceptions.remove(&id).filter(|(old, _)| *old == outcome);
            if outcome != Outcome::Pass {
                exceptions.insert(id, unchanged.unwrap_or((outcome, String::new())));
            }
        }
        let lines = exceptions.iter().map(|(id, (outcome, reason))| match reason.is_empty() {
            true => format!("{outcome} {id}\n"),
            false => format!("{outcome} {id} # {reason}\n"),
        });
        fs::create_dir_all(self.path.parent().unwrap_or(Path::new("")))?;
        Ok(fs::write(&self.path, HEADER.to_owned() + &lines.collect::<String>())
            .map_err(about(&self.path))?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn compares_and_records() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("expected.txt");
        assert_eq!(Expected::load(&path).unwrap().compare("a/new", Outcome::Skip), Comparison::Same);

        fs::write(&path, "fail a/known # the driver's fault\r\nfail a/fixed\nskip b/other\n").unwrap();
        let mut expected = Expected::load(&path).unwrap();
        assert_eq!(expected.compare("a/known", Outcome::Fail), Comparison::Same);
        assert_eq!(expected.compare("a/known", Outcome::Crash), Comparison::Worse);
        assert_eq!(expected.compare("a/fixed", Outcome::Pass), Comparison::Better);
        assert_eq!(expected.compare("a/new", Outcome::Skip), Comparison::Worse);

        let results = [("a/known", Outcome::Fail), ("a/fixed", Outcome::Pass), ("a/new", Outcome::Crash)];
        expected.record(results.into_iter().map(|(id, outcome)| (id.to_owned(), outcome))).unwrap();
        let lines = "fail a/known # the driver's fault\ncrash a/new\nskip b/other\n";
        assert_eq!(fs::read_to_string(&path).unwrap(), HEADER.to_owned() + lines);
    }

    #[test]
    fn a_device_name_loses_its_version() {
        let path = default_path(Kind::Cts, "llvmpipe (LLVM 23.1.3, 256 bits)");
        assert_eq!(path, Path::new("conformance/expected/cts-llvmpipe.txt"));
    }
}
