//! What the user is told, and the file for a report.

use std::{
    collections::BTreeSet,
    env,
    fs::File,
    io::{self, IsTerminal, Write},
    path::PathBuf,
    process::Command,
    time::{Duration, Instant},
};

use clinker_client::Fallible;
use clinker_runtime::process::printable;
use clinker_testkit::Outcome;

use super::suite::Test;
use crate::{output, text};

const TITLE: &str = "Report of clinker verify";
/// Further failures are only in the file.
const FAILURES_SHOWN: usize = 10;
/// The lines of a symptom that are shown, unless an empty one comes first.
const LINES_SHOWN: usize = 3;
/// The starts of the names of the variables that are recorded. They change what Clinker and drivers do.
const SETTINGS: [&str; 11] =
    ["CLINKER_", "VK_", "MESA_", "RADV_", "ACO_", "ANV_", "INTEL_DEBUG", "TU_", "PAN_", "V3D_", "LP_"];

/// The file is written as the run goes, so it is of use even if the machine hangs.
pub struct Report {
    path: PathBuf,
    file: File,
    start: Instant,
    /// The counts of each group, in order.
    groups: Vec<(String, Counts)>,
    causes: BTreeSet<String>,
    /// How many tests were interrupted beside others, and did not fail alone.
    cleared: usize,
}

#[derive(Clone, Copy, Default)]
struct Counts {
    planned: usize,
    passed: usize,
    skipped: usize,
    failed: usize,
}

impl Counts {
    fn ended(self) -> usize {
        self.passed + self.skipped + self.failed
    }

    fn text(self) -> String {
        let parts = [(self.passed, "passed"), (self.failed, "FAILED"), (self.skipped, "skipped")];
        let parts =
            parts.iter().filter(|(count, _)| *count != 0).map(|(count, how)| format!("{count} {how}"));
        parts.collect::<Vec<_>>().join(", ")
    }
}

impl Report {
    pub fn start(path: PathBuf, tests: &[Test]) -> Fallible<Report> {
        let mut file = output::create(&path, "report", TITLE)?;
        writeln!(file, "{TITLE}, version {}, on {}", env!("CARGO_PKG_VERSION"), env::consts::ARCH)?;
        let kernel = std::fs::read_to_string("/proc/sys/kernel/osrelease").unwrap_or_default();
        writeln!(file, "Linux {}", kernel.trim())?;
        let variables = env::vars_os().map(|(name, value)| format!("{}={}", name.display(), value.display()));
        let is_setting = |line: &String| SETTINGS.iter().any(|start| line.starts_with(start));
        for line in variables.filter(is_setting).collect::<BTreeSet<_>>() {
            writeln!(file, "{}", printable(&line))?;
        }
        let group =
            |tests: &[Test]| (tests[0].group().into(), Counts { planned: tests.len(), ..Counts::default() });
        let groups = tests.chunk_by(|one, other| one.group() == other.group()).map(group).collect();
        Ok(Report { path, file, start: Instant::now(), groups, causes: BTreeSet::new(), cleared: 0 })
    }

    /// Records the device, and what `clinker doctor` says. Fails if there is no device to test.
    pub fn add_device(&mut self, description: &Outcome) -> Fallible {
        let (Outcome::Passed(text) | Outcome::Skipped(text) | Outcome::Failed { symptom: text, .. }) =
            description;
        writeln!(self.file, "\nDevice: {}\n", printable(text.trim_end()))?;
        Command::new(env::current_exe()?).arg("doctor").stdout(self.file.try_clone()?).status()?;
        writeln!(self.file)?;
        if !matches!(description, Outcome::Passed(_)) {
            let (why, path) = (text.trim_end(), self.path.display());
            return Err(format!(
                "nothing can be tested: {why}\n`clinker doctor` says more, and so does {path}"
            )
            .into());
        }
        let tests = text::count(self.total().planned, "test", "tests");
        Ok(show(&format!("Running {tests} on {}", text.lines().next().unwrap_or_default()))?)
    }

    /// Records a try that does not count, since another test may be to blame.
    pub fn add_interruption(&mut self, test: &Test, outcome: &Outcome, time: Duration) -> io::Result<()> {
        let (Outcome::Passed(text) | Outcome::Skipped(text) | Outcome::Failed { symptom: text, .. }) =
            outcome;
        let detail: String = text.trim_end().lines().flat_map(|line| ["\n    ", line]).collect();
        let entry = format!("interrupted {} after {time:.1?}; it runs again alone{detail}\n", test.name);
        self.file.write_all(printable(&entry).as_bytes())
    }

    pub fn add_second_try(&mut self, test: &Test, outcome: &Outcome, time: Duration) -> io::Result<()> {
        self.cleared += usize::from(!matches!(outcome, Outcome::Failed { .. }));
        self.add(test, outcome, time)
    }

    pub fn add(&mut self, test: &Test, outcome: &Outcome, time: Duration) -> io::Result<()> {
        let (_, counts) =
            self.groups.iter_mut().find(|(name, _)| name == test.group()).expect("it was planned");
        let (mark, count, detail) = match outcome {
            Outcome::Passed(remarks) => ("passed", &mut counts.passed, remarks),
            Outcome::Skipped(why) => ("skipped", &mut counts.skipped, why),
            Outcome::Failed { symptom, .. } => ("FAILED", &mut counts.failed, symptom),
        };
        *count += 1;
        let counts = *counts;
        let indented = |most| -> String {
            let lines = detail.trim_end().lines().take(most);
            lines
                .take_while(|line| most == usize::MAX || !line.is_empty())
                .flat_map(|line| ["\n    ", line])
                .collect()
        };
        let entry = format!("{mark} {} in {time:.1?}{}\n", test.name, indented(usize::MAX));
        self.file.write_all(printable(&entry).as_bytes())?;

        if let Outcome::Failed { cause, .. } = outcome {
            self.causes.extend(cause.clone());
            if self.total().failed <= FAILURES_SHOWN {
                show(&format!("FAILED {}{}", test.name, indented(LINES_SHOWN)))?;
            }
        }
        if counts.ended() == counts.planned {
            show(&format!("  {:11}{}", test.group(), counts.text()))?;
        }
        let total = self.total();
        set_status_line(&format!(
            "{} of {} tests, {} s",
            total.ended(),
            total.planned,
            self.start.elapsed().as_secs()
        ))
    }

    /// Gives the verdict, and returns whether it is good.
    pub fn finish(mut self) -> io::Result<bool> {
        let total = self.total();
        let mut verdict = format!("{} in {} s.\n", total.text(), self.start.elapsed().as_secs());
        if self.cleared != 0 {
            let tests = text::count(self.cleared, "test", "tests");
            verdict += &format!("{tests} crashed, hung or lost the device beside others, but not alone.\n");
        }
        verdict.extend(self.causes.iter().map(|cause| format!("Cause: {cause}.\n")));
        write!(self.file, "\n{verdict}")?;
        let path = self.path.display();
        show(&match total.failed {
            0 => format!("{verdict}Wrote {path}."),
            _ => format!(
                "{verdict}Programs may get wrong results on this device. Please report that, and attach {path}."
            ),
        })?;
        Ok(total.failed == 0)
    }

    fn total(&self) -> Counts {
        let sum = |count: fn(&Counts) -> usize| self.groups.iter().map(|(_, counts)| count(counts)).sum();
        Counts {
            planned: sum(|counts| counts.planned),
            passed: sum(|counts| counts.passed),
            skipped: sum(|counts| counts.skipped),
            failed: sum(|counts| counts.failed),
        }
    }
}

/// Replaces the last line of a terminal.
fn set_status_line(text: &str) -> io::Result<()> {
    let mut terminal = io::stderr();
    if terminal.is_terminal() { write!(terminal, "\r\x1b[K{text}") } else { Ok(()) }
}

fn show(text: &str) -> io::Result<()> {
    set_status_line("")?;
    writeln!(io::stdout(), "{}", printable(text))
}
