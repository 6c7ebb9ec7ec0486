//! Runs tests in parallel, each in its own process.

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
    source::{CTS_REPORT, Kind, Test},
};

const SIGINT: i32 = 2;

/// How to run tests.
pub struct Runner {
    pub kind: Kind,
    pub environment: (&'static str, OsString),
    pub logs: PathBuf,
    pub jobs: usize,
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
        let (alone, together): (Vec<_>, Vec<_>) = take_turns(tests).into_iter().partition(|test| test.alone);
        self.run_pool(&together, self.jobs, &mut finish)?;
        self.run_pool(&alone, 1, &mut finish)?;
        bar.finish_and_clear();
        Ok(())
    }

    fn run_pool(
        &self,
        tests: &[&Test],
        jobs: usize,
        finish: &mut impl FnMut(&Test, Done) -> Result<()>,
    ) -> Result<()> {
        let waiting = Mutex::new(tests.iter());
        let next = || waiting.lock().ok()?.next();
        std::thread::scope(|scope| {
            let (sender, results) = mpsc::channel();
            for _ in 0..jobs {
                let sender = sender.clone();
                scope.spawn(move || {
                    while let Some(test) = next() {
                        let Some(done) = self.run_one(test).transpose() else { return };
                        if sender.send((test, done)).is_err() {
                            return;
                        }
                    }
                });
            }
            drop(sender);
            results.into_iter().try_for_each(|(test, done)| finish(test, done?))
        })
    }

    /// Gives `None` if the whole run is ending.
    fn run_one(&self, test: &Test) -> Result<Option<Done>> {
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
        fs::remove_file(report)?;
        // A skip's log stays too: it holds the reason.
        if matches!(outcome, None | Some(Outcome::Pass)) {
            fs::remove_file(log_path)?;
        }
        Ok(outcome.map(|outcome| Done { outcome, seconds: start.elapsed().as_secs_f64() }))
    }
}

/// Deals tests from each suite in turn, so that a run cut short has sampled them all.
fn take_turns<'a>(tests: &[&'a Test]) -> Vec<&'a Test> {
    let mut dealt = HashMap::<&str, usize>::new();
    let mut turns = Vec::new();
    for &test in tests {
        let turn = dealt.entry(&test.suite).or_default();
        *turn += 1;
        turns.push((*turn, test));
    }
    turns.sort_by_key(|&(turn, _)| turn);
    turns.into_iter().map(|(_, test)| test).collect()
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
            };
            (runner.run_one(&test).unwrap().map(|done| done.outcome), test.log(dir.path()).exists())
        };
        assert_eq!(run("echo $VERDICT", 60_000, None), (Some(Outcome::Pass), false));
        assert_eq!(run("true", 60_000, None), (Some(Outcome::Fail), true));
        assert_eq!(run("echo $VERDICT; kill -TERM $$", 60_000, None), (Some(Outcome::Crash), true));
        assert_eq!(run("exec sleep 60", 20, None), (Some(Outcome::Timeout), true));
        assert_eq!(run("exec sleep 60", 60_000, Some(Instant::now() + Duration::from_millis(20))).0, None);
    }
}
