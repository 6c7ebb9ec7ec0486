//! Samples one row on each library in turn.

use std::{
    cell::RefCell,
    time::{Duration, Instant},
};

use clinker_examples::{Device, Fallible, Session};

use crate::{
    Options,
    apart::{self, Samples},
    report::{Outcome, Report},
    side::Side,
};

/// Short work is repeated until a sample lasts this long.
const SHORTEST_SAMPLE: Duration = Duration::from_millis(2);
const FEWEST_SAMPLES: usize = 5;
/// Whole programs are long. With three runs, the one that fills the caches is not the median.
const FEWEST_PROGRAM_RUNS: usize = 3;
/// The goal of a row that has none of its own.
pub const NO_GOAL: f64 = 0.0;

/// What one run amounts to, and so how its time is shown.
#[derive(Clone, Copy)]
pub enum Work {
    /// Shown as the time for each.
    Items(usize),
    Bytes(usize),
    /// Arithmetic operations, a multiply-add being two.
    Operations(usize),
}

impl Work {
    pub fn times(self, factor: usize) -> Work {
        match self {
            Work::Items(count) => Work::Items(count * factor),
            Work::Bytes(count) => Work::Bytes(count * factor),
            Work::Operations(count) => Work::Operations(count * factor),
        }
    }

    fn show(self, seconds: f64) -> String {
        match self {
            Work::Items(count) if seconds / count as f64 >= 1e-3 => {
                format!("{:.2} ms", seconds * 1e3 / count as f64)
            }
            Work::Items(count) => format!("{:.2} µs", seconds * 1e6 / count as f64),
            Work::Bytes(count) => format!("{:.1} GB/s", count as f64 / seconds / 1e9),
            Work::Operations(count) => format!("{:.1} Gop/s", count as f64 / seconds / 1e9),
        }
    }
}

/// A line of the table.
pub struct Row<'a> {
    pub name: &'a str,
    pub work: Work,
    /// The ratio that Clinker aims for against NVIDIA's OpenCL.
    pub goal: f64,
}

/// The libraries, the settings and the results so far.
pub struct Bench {
    /// Empty when rows are only being listed.
    sides: Vec<Side>,
    pub options: Options,
    /// The second library's samples, if it was timed apart.
    earlier: Samples,
    tally: RefCell<Tally>,
    report: RefCell<Report>,
}

#[derive(Default)]
struct Tally {
    rows: usize,
    failures: usize,
    /// The first library's.
    samples: Samples,
}

impl Bench {
    pub fn start(sides: Vec<Side>, options: Options) -> Fallible<Bench> {
        let peer = options.against.as_ref().filter(|_| options.apart && !sides.is_empty());
        let (peer, earlier) = peer.map(|library| apart::record(library, &options)).transpose()?.unzip();
        let identities: Vec<_> = sides.iter().map(|side| &side.identity).chain(&peer).collect();
        let report = RefCell::new(Report::start(&identities, options.goals));
        Ok(Bench { sides, options, earlier: earlier.unwrap_or_default(), tally: RefCell::default(), report })
    }

    /// Picks a size for a GPU or, with `--small`, for a CPU.
    pub fn size<T>(&self, full: T, small: T) -> T {
        self.options.size(full, small)
    }

    /// Whether every library has an extension.
    pub fn all_have(&self, extension: &str) -> bool {
        self.all(|device| device.has_extension(extension) == Ok(true))
    }

    /// Whether something is true of every library's device.
    pub fn all(&self, test: impl Fn(Device) -> bool) -> bool {
        self.sides.iter().all(|side| test(side.cl.device))
    }

    /// Whether the second library, if there is one, gets through a row in a process of its own. If not, says so.
    pub fn peer_survives(&self, row: &str) -> bool {
        let Some(peer) = self.sides.get(1).filter(|_| self.wants(row)) else { return true };
        let trial = std::env::current_exe().and_then(|program| {
            std::process::Command::new(program)
                .args(["--small", "--time", "0", row, "--library"])
                .arg(&peer.path)
                .output()
        });
        let survives = trial.is_ok_and(|output| output.status.success());
        if !survives {
            eprintln!("{row}: left out, because {} cannot run it", peer.path.display());
        }
        survives
    }

    /// Whether a row will be timed, so that its inputs are worth making.
    pub fn wants(&self, name: &str) -> bool {
        let filters = &self.options.filters;
        let selected = filters.is_empty() || filters.iter().any(|filter| name.contains(filter));
        self.tally.borrow_mut().rows += usize::from(selected);
        if selected && self.sides.is_empty() {
            println!("{name}");
        }
        selected && !self.sides.is_empty()
    }

    /// Times `run`, which must wait for its work, in a steady state. `check` is told how often it ran.
    pub fn row<S>(
        &self,
        row: Row,
        prepare: impl Fn(&Session) -> Fallible<S>,
        run: impl Fn(&Session, &mut S) -> Fallible,
        check: impl Fn(&Session, &mut S, usize) -> Fallible,
    ) {
        self.row_with(None, row, prepare, run, check);
    }

    /// Like `row`, for work that may need an extension. A second library that lacks it is left out.
    pub fn row_with<S>(
        &self,
        extension: Option<&str>,
        row: Row,
        prepare: impl Fn(&Session) -> Fallible<S>,
        run: impl Fn(&Session, &mut S) -> Fallible,
        check: impl Fn(&Session, &mut S, usize) -> Fallible,
    ) {
        let able = |side: &&Side| extension.is_none_or(|name| side.cl.device.has_extension(name) == Ok(true));
        let sides: Vec<&Side> = self.sides.iter().take_while(able).collect();
        if !self.wants(row.name) || sides.is_empty() {
            return;
        }
        let samples = || {
            let mut states =
                sides.iter().map(|side| Ok((prepare(&side.cl)?, 0))).collect::<Fallible<Vec<_>>>()?;
            let mut sample = |index: usize, repeats: u32| -> Fallible<Duration> {
                let (cl, (state, runs)) = (&sides[index].cl, &mut states[index]);
                // Untimed: it takes the device and the caches back from the other library.
                run(cl, state)?;
                let start = Instant::now();
                (0..repeats).try_for_each(|_| run(cl, state))?;
                *runs += 1 + repeats as usize;
                Ok(start.elapsed() / repeats)
            };
            let mut quickest = Duration::MAX;
            for index in 0..sides.len() {
                quickest = quickest.min(sample(index, 1)?);
            }
            let repeats = SHORTEST_SAMPLE.div_duration_f64(quickest).ceil().min(200.0) as u32;
            let samples = self.alternate(sides.len(), FEWEST_SAMPLES, |index| sample(index, repeats))?;
            for (side, (state, runs)) in sides.iter().zip(&mut states) {
                check(&side.cl, state, *runs)
                    .map_err(|error| format!("on {}: {error}", side.identity.platform))?;
            }
            Ok(samples)
        };
        // With nothing to compare, there is no goal to miss.
        let goal = if sides.len() < self.sides.len() { NO_GOAL } else { row.goal };
        self.report(&Row { goal, ..row }, samples());
    }

    /// Times work that happens once, such as a build. `run` checks its own result and says how long it took.
    pub fn single_shot_row(&self, row: Row, run: impl Fn(&Side) -> Fallible<Duration>) {
        if self.wants(row.name) {
            let first = self.sides.iter().try_for_each(|side| run(side).map(drop));
            self.report(
                &row,
                first.and_then(|()| {
                    self.alternate(self.sides.len(), FEWEST_SAMPLES, |index| run(&self.sides[index]))
                }),
            );
        }
    }

    /// Times a process. `run` checks its result and says how long it took.
    pub fn program_row(&self, row: Row, run: impl Fn(&Side) -> Fallible<Duration>) {
        if self.wants(row.name) {
            self.report(
                &row,
                self.alternate(self.sides.len(), FEWEST_PROGRAM_RUNS, |index| run(&self.sides[index])),
            );
        }
    }

    /// Samples in the order A B B A A B..., so that drift and going first favour neither.
    fn alternate(
        &self,
        count: usize,
        fewest: usize,
        mut sample: impl FnMut(usize) -> Fallible<Duration>,
    ) -> Fallible<Vec<Vec<f64>>> {
        let mut samples = vec![Vec::new(); count];
        let start = Instant::now();
        let time = Duration::from_millis(self.options.time);
        let fewest = if time.is_zero() { 1 } else { fewest };
        while samples[0].len() < fewest || start.elapsed() < time {
            let round = samples[0].len();
            for index in (0..count).map(|turn| (turn + round) % count) {
                samples[index].push(sample(index)?.as_secs_f64());
            }
        }
        Ok(samples)
    }

    fn report(&self, row: &Row, samples: Fallible<Vec<Vec<f64>>>) {
        let mut outcome = Outcome { name: row.name.into(), figures: Vec::new(), ratio: None, goal: row.goal };
        match samples {
            Err(error) => {
                self.tally.borrow_mut().failures += 1;
                outcome.figures.push("**FAILED**".into());
                eprintln!("{}: {error}", row.name);
            }
            Ok(mut samples) => {
                self.tally.borrow_mut().samples.insert(row.name.into(), samples[0].clone());
                samples.extend(self.earlier.get(row.name).cloned());
                let mut medians = Vec::new();
                for mut times in samples {
                    times.sort_by(f64::total_cmp);
                    let [low, median, high] = [1, 2, 3].map(|quarter| times[times.len() * quarter / 4]);
                    let spread = format!("{:.0}%", (high - low) / median * 100.0);
                    outcome.figures.extend([row.work.show(median), spread]);
                    medians.push(median);
                }
                outcome.ratio = medians.get(1).map(|other| other / medians[0]);
            }
        }
        self.report.borrow_mut().add(outcome);
    }

    /// Prints the geometric mean of the ratios of the rows whose names start with a prefix.
    pub fn mean_row(&self, prefix: &str, goal: f64) {
        self.report.borrow_mut().add_mean(prefix, goal);
    }

    /// Ends the report, and fails if any row did.
    pub fn finish(self) -> Fallible {
        self.report.borrow().finish(self.options.chart.as_deref())?;
        if let (Some(path), [side]) = (&self.options.record, &self.sides[..]) {
            apart::save(path, &side.identity, &self.tally.borrow().samples)?;
        }
        match *self.tally.borrow() {
            Tally { rows: 0, .. } => Err("no row matches; --list shows them".into()),
            Tally { failures: 0, .. } => Ok(()),
            Tally { failures, .. } => Err(format!("{failures} rows failed").into()),
        }
    }
}

/// Fails unless two arrays are equal.
pub fn expect_equal<T: PartialEq + std::fmt::Debug>(got: &[T], wanted: &[T]) -> Fallible {
    if got == wanted {
        return Ok(());
    }
    Err(match got.iter().zip(wanted).position(|(got, wanted)| got != wanted) {
        Some(at) => format!("element {at} is {:?}, not {:?}", got[at], wanted[at]).into(),
        None => format!("{} elements, not {}", got.len(), wanted.len()).into(),
    })
}
