//! Runs tests in parallel, each in its own process unless it is told to batch them.

use std::{
    collections::HashMap,
    ffi::OsString,
    fs::{self, File},
    io::{Read, Seek, SeekFrom, Write},
    os::unix::process::ExitStatusExt,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::{Mutex, mpsc},
    time::{Duration, Instant},
};

use indicatif::{ProgressBar, ProgressStyle};
use wait_timeout::ChildExt;

use crate::{
    Result, about,
    expected::{Comparison, Expected},
    journal::{Done, Journal},
    outcome::Outcome,
    source::{CTS_REPORT, Kind, Test, cts_verdicts},
};

const SIGINT: i32 = 2;

/// How to run tests.
pub struct Runner {
    pub kind: Kind,
    pub environment: (&'static str, OsString),
    pub logs: PathBuf,
    pub jobs: usize,
    /// The most sub-tests in one process.
    pub batch: usize,
    pub timeout: Duration,
    /// When the whole run stops. A test that it cuts short gets no result.
    pub deadline: Option<Instant>,
}

impl Runner {
    /// Runs tests and journals their results, naming each that is worse than expected at once.
    pub fn run_all(&self, tests: &[&Test], expected: &Expected, journal: &mut Journal) -> Result<()> {
        let style = ProgressStyle::with_template("{elapsed_precise} {bar:30} {pos}/{len}, {eta} left {msg}")?;
        let bar = ProgressBar::new(tests.len() as u64).with_style(style);
        bar.enable_steady_tick(Duration::from_secs(1));
        let mut worse = 0;
        let mut finish = |test: &Test, done: Done| {
            if expected.compare(&test.id(), done.outcome) == Comparison::Worse {
                worse += 1;
                bar.set_message(format!("({worse} worse than expected)"));
                bar.suspend(|| eprintln!("{:7} {}", done.outcome, test.id()));
            }
            bar.inc(1);
            journal.add(test.id(), done)
        };
        let batches = tests.chunk_by(|a, b| a.can_join(b)).flat_map(|alike| alike.chunks(self.batch));
        let (alone, together): (Vec<_>, Vec<_>) =
            take_turns(batches).into_iter().partition(|batch| batch[0].alone);
        self.run_pool(&together, self.jobs, &mut finish)?;
        self.run_pool(&alone, 1, &mut finish)?;
        bar.finish_and_clear();
        Ok(())
    }

    fn run_pool(
        &self,
        batches: &[&[&Test]],
        jobs: usize,
        finish: &mut impl FnMut(&Test, Done) -> Result<()>,
    ) -> Result<()> {
        let waiting = Mutex::new(batches.iter());
        let next = || waiting.lock().ok()?.next();
        std::thread::scope(|scope| {
            let (sender, results) = mpsc::channel();
            for _ in 0..jobs {
                let sender = sender.clone();
                scope.spawn(move || {
                    while let Some(batch) = next() {
                        let mut shared = self.run_together(batch);
                        for test in *batch {
                            let done =
                                shared.remove(&test.id()).map(Ok).or_else(|| self.run_one(test).transpose());
                            if done.is_none_or(|done| sender.send((test, done)).is_err()) {
                                return;
                            }
                        }
                    }
                });
            }
            drop(sender);
            results.into_iter().try_for_each(|(test, done)| finish(test, done?))
        })
    }

    /// Runs several sub-tests in one process, and gives their results by id. There are none if any failed.
    fn run_together(&self, batch: &[&Test]) -> HashMap<String, Done> {
        let [first @ Test { selector: Some(at), .. }, _, ..] = batch else { return HashMap::new() };
        let mut whole = Test { name: format!("{}-and-more", first.name), ..(*first).clone() };
        whole.args.splice(*at..=*at, batch.iter().filter_map(|test| test.selected().cloned()));
        let mut verdicts = HashMap::new();
        let done = self.run_process(&whole, |report| verdicts = cts_verdicts(report).unwrap_or_default());
        let Ok(Some(Done { outcome: Outcome::Pass | Outcome::Skip, seconds })) = done else {
            return HashMap::new();
        };
        let result = |test: &&Test| {
            let outcome = match verdicts.get(test.selected()?)?.as_str() {
                "pass" => Outcome::Pass,
                _ => Outcome::Skip,
            };
            Some((test.id(), Done { outcome, seconds: seconds / batch.len() as f64 }))
        };
        batch.iter().filter_map(result).collect()
    }

    /// Gives `None` if the whole run is ending.
    fn run_one(&self, test: &Test) -> Result<Option<Done>> {
        self.run_process(test, |_| ())
    }

    fn run_process(&self, test: &Test, read_report: impl FnOnce(&Path)) -> Result<Option<Done>> {
        let start = Instant::now();
        let limit =
            self.deadline.map_or(self.timeout, |end| self.timeout.min(end.saturating_duration_since(start)));
        if limit.is_zero() {
            return Ok(None);
        }
        let log_path = test.log(&self.logs);
        let report = log_path.with_extension("json");
        fs::create_dir_all(self.logs.join(&test.suite))?;
        // Emptied, so that an earlier run's report cannot pass for this one's.
        File::create(&report).map_err(about(&report))?;
        let mut log = File::create(&log_path)?;
        writeln!(log, "$ cd {} && {}", test.dir.display(), test.command_line())?;

        let mut child = Command::new(&test.program)
            .args(&test.args)
            .current_dir(&test.dir)
            .env(self.environment.0, &self.environment.1)
            .env(CTS_REPORT, &report)
            .stdin(Stdio::null())
            .stdout(log.try_clone()?)
            .stderr(log.try_clone()?)
            .spawn()
            .map_err(about(&test.program))?;
        let outcome = match child.wait_timeout(limit)? {
            None => {
                child.kill()?;
                child.wait()?;
                writeln!(log, "\nstopped after {limit:.0?}")?;
                (limit == self.timeout).then_some(Outcome::Timeout)
            }
            Some(status) => {
                let output = tail(&log_path)?;
                writeln!(log, "\n{status}")?;
                match status.signal() {
                    Some(SIGINT) => None,
                    Some(_) => Some(Outcome::Crash),
                    None => Some(self.kind.verdict(status.success(), &output, &report)),
                }
            }
        };
        read_report(&report);
        fs::remove_file(report)?;
        // A skip's log stays too: it holds the reason.
        if matches!(outcome, None | Some(Outcome::Pass)) {
            fs::remove_file(log_path)?;
        }
        Ok(outcome.map(|outcome| Done { outcome, seconds: start.elapsed().as_secs_f64() }))
    }
}

/// Deals tests from each suite in turn, so that a run cut short has sampled them all.
fn take_turns<'a>(batches: impl Iterator<Item = &'a [&'a Test]>) -> Vec<&'a [&'a Test]> {
    let mut dealt = HashMap::<&str, usize>::new();
    let mut turns = Vec::new();
    for batch in batches {
        let turn = dealt.entry(&batch[0].suite).or_default();
        *turn += 1;
        turns.push((*turn, batch));
    }
    turns.sort_by_key(|&(turn, _)| turn);
    turns.into_iter().map(|(_, batch)| batch).collect()
}

/// The last few kilobytes of a log.
pub fn tail(log: &Path) -> std::io::Result<String> {
    let mut file = File::open(log)?;
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(4096)))?;
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_the_ways_of_ending_apart() {
        let dir = tempfile::tempdir().unwrap();
        let run = |script: &str, timeout, deadline| {
            let runner = Runner {
                kind: Kind::Piglit,
                environment: ("VERDICT", r#"PIGLIT: {"result": "pass"}"#.into()),
                logs: dir.path().to_owned(),
                jobs: 1,
                batch: 1,
                timeout: Duration::from_millis(timeout),
                deadline,
            };
            let test = Test {
                suite: "suite".into(),
                name: "test".into(),
                program: "sh".into(),
                args: vec!["-c".into(), script.into()],
                dir: dir.path().to_owned(),
                alone: false,
                selector: None,
            };
            (runner.run_one(&test).unwrap().map(|done| done.outcome), test.log(dir.path()).exists())
        };
        assert_eq!(run("echo $VERDICT", 60_000, None), (Some(Outcome::Pass), false));
        assert_eq!(run("true", 60_000, None), (Some(Outcome::Fail), true));
        assert_eq!(run("echo $VERDICT; kill -TERM $$", 60_000, None), (Some(Outcome::Crash), true));
        assert_eq!(run("exec sleep 60", 20, None), (Some(Outcome::Timeout), true));
        assert_eq!(run("exec sleep 60", 60_000, Some(Instant::now() + Duration::from_millis(20))).0, None);
    }

    #[test]
    fn a_batch_counts_only_if_none_of_it_fails() {
        let dir = tempfile::tempdir().unwrap();
        let runner = Runner {
            kind: Kind::Cts,
            environment: ("UNUSED", "".into()),
            logs: dir.path().to_owned(),
            jobs: 1,
            batch: 2,
            timeout: Duration::from_secs(60),
            deadline: None,
        };
        // Each sub-test's verdict is its name.
        let script = format!(r#"echo "{{\"results\": {{\"$1\": \"$1\", \"$2\": \"$2\"}}}}" >${CTS_REPORT}"#);
        let test = |name: &str| Test {
            suite: "suite".into(),
            name: name.into(),
            program: "sh".into(),
            args: ["-c", &script, "sh", name].map(String::from).into(),
            dir: dir.path().to_owned(),
            alone: false,
            selector: Some(3),
        };
        let [pass, skip, fail] = ["pass", "skip", "fail"].map(test);
        assert!(pass.can_join(&skip) && !pass.can_join(&Test { selector: None, ..skip.clone() }));
        let results = runner.run_together(&[&pass, &skip]);
        assert_eq!(
            ["suite/pass", "suite/skip"].map(|id| results[id].outcome),
            [Outcome::Pass, Outcome::Skip]
        );
        assert!(runner.run_together(&[&pass, &fail]).is_empty());
    }
}
