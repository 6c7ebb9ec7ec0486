//! What differs between the CTS and piglit: finding their tests, and reading their verdicts.

use std::{
    collections::{HashMap, HashSet},
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use walkdir::WalkDir;

use crate::{Result, about, list::Entry, outcome::Outcome};

/// The variable that names the file to which a CTS program writes its results.
pub const CTS_REPORT: &str = "CL_CONFORMANCE_RESULTS_FILENAME";

/// A test collection.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Kind {
    /// The Khronos OpenCL conformance test suite
    Cts,
    /// piglit's OpenCL tests
    Piglit,
}

/// One process to run.
#[derive(Clone)]
pub struct Test {
    pub suite: String,
    /// The sub-test, then `:VARIANT` if its list gives one.
    pub name: String,
    pub program: PathBuf,
    pub args: Vec<String>,
    /// Its working directory: both collections open files by relative path.
    pub dir: PathBuf,
    pub alone: bool,
    /// Where in `args` the sub-test is named, if others may be named there too.
    pub selector: Option<usize>,
}

impl Test {
    fn new(entry: &Entry, name: &str, program: &Path, name_arg: Option<&str>, dir: &Path) -> Test {
        let mut args = entry.args.clone();
        args.retain(|arg| arg != "{}");
        let position = entry.args.iter().position(|arg| arg == "{}").unwrap_or(args.len());
        args.splice(position..position, name_arg.map(str::to_owned));
        Test {
            suite: entry.suite.clone(),
            name: entry.variant.as_ref().map_or(name.to_owned(), |variant| format!("{name}:{variant}")),
            program: program.to_owned(),
            args,
            dir: dir.to_owned(),
            alone: entry.alone,
            selector: name_arg.map(|_| position).filter(|_| !entry.slow && !entry.alone),
        }
    }

    /// Whether one process can run both.
    pub fn can_join(&self, other: &Test) -> bool {
        let same_around =
            |at: usize| self.args[..at] == other.args[..at] && self.args[at + 1..] == other.args[at + 1..];
        (&self.suite, &self.program, self.selector) == (&other.suite, &other.program, other.selector)
            && self.selector.is_some_and(same_around)
    }

    /// The name by which its program selects and reports it, if it can share a process.
    pub fn selected(&self) -> Option<&String> {
        self.args.get(self.selector?)
    }

    pub fn id(&self) -> String {
        format!("{}/{}", self.suite, self.name)
    }

    pub fn command_line(&self) -> String {
        format!("{} {}", self.program.display(), self.args.join(" "))
    }

    /// Where its output is kept, in a directory of logs.
    pub fn log(&self, logs: &Path) -> PathBuf {
        logs.join(&self.suite).join(self.name.replace(['/', ':'], ".") + ".log")
    }
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Kind::Cts => "cts",
            Kind::Piglit => "piglit",
        }
    }

    /// The tests that a list's entries select in a directory.
    pub fn find_tests(self, dir: &Path, entries: &[Entry]) -> Result<Vec<Test>> {
        let tests = match self {
            Kind::Cts => cts_tests(dir, entries)?,
            Kind::Piglit => {
                let groups =
                    entries.iter().map(|entry| piglit_tests(dir, entry)).collect::<Result<Vec<_>>>()?;
                groups.into_iter().flatten().collect()
            }
        };
        let mut seen = HashSet::new();
        match tests.iter().find(|test| !seen.insert(test.id())) {
            Some(twice) => Err(format!("the list names {} twice; give one a variant", twice.id()).into()),
            None => Ok(tests),
        }
    }

    /// The verdict of a test that exited, from its output or its CTS report. No verdict is a failure.
    pub fn verdict(self, succeeded: bool, output: &str, report: &Path) -> Outcome {
        let words = match self {
            Kind::Cts => cts_verdicts(report).map(|verdicts| verdicts.into_values().collect()),
            Kind::Piglit => output.lines().rev().find_map(piglit_verdict).map(|word| vec![word]),
        }
        .unwrap_or_default();
        // piglit's "warn" is a pass with a remark.
        let passed = |word: &String| word == "pass" || word == "warn";
        if !succeeded || words.is_empty() || words.iter().any(|word| !passed(word) && word != "skip") {
            Outcome::Fail
        } else if words.iter().any(passed) {
            Outcome::Pass
        } else {
            Outcome::Skip
        }
    }
}

/// The word that a report has for each sub-test.
pub fn cts_verdicts(report: &Path) -> Option<HashMap<String, String>> {
    let mut report: serde_json::Value = serde_json::from_slice(&fs::read(report).ok()?).ok()?;
    serde_json::from_value(report.get_mut("results")?.take()).ok()
}

fn piglit_verdict(line: &str) -> Option<String> {
    let report: serde_json::Value = serde_json::from_str(line.strip_prefix("PIGLIT:")?).ok()?;
    report["result"].as_str().map(str::to_owned)
}

/// Programs may be anywhere below the directory, as in the CTS's own build tree.
fn cts_tests(dir: &Path, entries: &[Entry]) -> Result<Vec<Test>> {
    let files = WalkDir::new(dir).into_iter().filter_entry(|file| file.file_name() != "CMakeFiles").flatten();
    let programs: HashMap<_, _> = files
        .filter(|file| file.path().is_file())
        .map(|file| (file.file_name().to_string_lossy().into_owned(), file.into_path()))
        .collect();
    let mut tests = Vec::new();
    for entry in entries {
        let Some(program) = programs.get(&entry.source) else {
            let (source, dir) = (&entry.source, dir.display());
            return Err(format!("{source} is not under {dir}; build it, or name the suites to run").into());
        };
        let listing = Command::new(program).arg("--list").output().map_err(about(program))?;
        if !listing.status.success() {
            let complaint = String::from_utf8_lossy(&listing.stderr);
            return Err(format!("{} --list failed: {complaint}", program.display()).into());
        }
        let listing = String::from_utf8_lossy(&listing.stdout);
        let names: Vec<_> =
            listing.lines().filter_map(|line| line.strip_prefix('\t')).map(str::to_owned).collect();
        // A program with one sub-test needs no name, and `test_conversions` takes none.
        let takes_name = names.len() > 1;
        for name in entry.select(names)? {
            tests.push(Test::new(
                entry,
                &name,
                program,
                takes_name.then_some(&name),
                program.parent().unwrap_or(dir),
            ));
        }
    }
    Ok(tests)
}

/// A source is a directory of files for `cl-program-tester`, or the start of some programs' paths.
fn piglit_tests(dir: &Path, entry: &Entry) -> Result<Vec<Test>> {
    let tester = dir.join("bin/cl-program-tester");
    if !tester.exists() {
        return Err(
            format!("{} is not piglit's directory: it has no bin/cl-program-tester", dir.display()).into()
        );
    }
    let is_files = dir.join(&entry.source).is_dir();
    let prefix = if is_files { format!("{}/", entry.source) } else { entry.source.clone() };
    let mut paths = HashMap::new();
    for file in WalkDir::new(dir.join(if is_files { &entry.source } else { "bin" })) {
        let path = file?.path().strip_prefix(dir)?.to_string_lossy().into_owned();
        let name = path.strip_prefix(&prefix).and_then(|name| match is_files {
            true => name.strip_suffix(".cl").or(name.strip_suffix(".program_test")),
            false => Some(name),
        });
        if let Some(name) = name {
            paths.insert(name.to_owned(), path);
        }
    }
    let names = entry.select(paths.keys().cloned().collect())?;
    let test = |name: &String| match is_files {
        true => Test { selector: None, ..Test::new(entry, name, &tester, Some(&paths[name]), dir) },
        false => Test::new(entry, name, &dir.join(&paths[name]), None, dir),
    };
    Ok(names.iter().map(test).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pass_needs_both_the_verdict_and_the_exit_status() {
        let piglit = |succeeded, output| Kind::Piglit.verdict(succeeded, output, Path::new(""));
        let passed = "PIGLIT: {\"subtest\": {\"a\" : \"skip\"}}\nPIGLIT: {\"result\": \"pass\" }\n";
        assert_eq!(piglit(true, passed), Outcome::Pass);
        assert_eq!(piglit(false, passed), Outcome::Fail);
        assert_eq!(piglit(true, "PIGLIT: {\"result\": \"skip\" }"), Outcome::Skip);
        assert_eq!(piglit(true, "PIGLIT: {\"subtest\": {\"a\" : \"pass\"}}"), Outcome::Fail);

        let dir = tempfile::tempdir().unwrap();
        let report = dir.path().join("report.json");
        assert_eq!(Kind::Cts.verdict(true, "PASSED test.", &report), Outcome::Fail);
        for (word, outcome) in [("pass", Outcome::Pass), ("skip", Outcome::Skip), ("fail", Outcome::Fail)] {
            fs::write(&report, format!(r#"{{"results": {{"a": "{word}"}}}}"#)).unwrap();
            assert_eq!(Kind::Cts.verdict(true, "", &report), outcome);
        }
    }
}
