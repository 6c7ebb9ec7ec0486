//! Samples one row on each library in turn, and prints the table.

use std::{
    cell::RefCell,
    path::PathBuf,
    time::{Duration, Instant},
};

use clinker_examples::{Fallible, Session, sys::CL_DRIVER_VERSION};

/// Short work is repeated until a sample lasts this long.
const SHORTEST_SAMPLE: Duration = Duration::from_millis(2);
const FEWEST_SAMPLES: usize = 5;

/// One of the libraries.
pub struct Side {
    pub path: PathBuf,
    pub cl: Session,
}

impl Side {
    pub fn open(path: PathBuf) -> Fallible<Side> {
        Ok(Side { cl: Session::open(&path)?, path })
    }
}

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
    filters: Vec<String>,
    small: bool,
    goals: bool,
    time: Duration,
    tally: RefCell<Tally>,
}

#[derive(Default)]
struct Tally {
    rows: usize,
    failures: usize,
    ratios: Vec<(String, f64)>,
}

impl Bench {
    pub fn start(
        sides: Vec<Side>,
        filters: Vec<String>,
        small: bool,
        goals: bool,
        time: Duration,
    ) -> Fallible<Bench> {
        let bench = Bench { sides, filters, small, goals, time, tally: RefCell::default() };
        if bench.sides.is_empty() {
            return Ok(bench);
        }
        for (Side { cl, .. }, letter) in bench.sides.iter().zip('A'..) {
            println!(
                "{letter}: {}, driver {}",
                cl.device.describe()?,
                cl.device.info(CL_DRIVER_VERSION)?.text()
            );
        }
        println!(
            "Medians; spread is the interquartile range over the median; a ratio above 1 means A is faster.\n"
        );
        bench.print("row", ["A", "spread", "B", "spread", "ratio", "goal"].map(String::from));
        bench.print("---", ["--:"; 6].map(String::from));
        Ok(bench)
    }

    /// Picks a size for a GPU or, with `--small`, for a CPU.
    pub fn size<T>(&self, full: T, small: T) -> T {
        if self.small { small } else { full }
    }

    /// Whether every library has an extension.
    pub fn all_have(&self, extension: &str) -> bool {
        self.sides.iter().all(|side| side.cl.device.has_extension(extension) == Ok(true))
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
        let selected = self.filters.is_empty() || self.filters.iter().any(|filter| name.contains(filter));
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
        if !self.wants(row.name) {
            return;
        }
        let samples = || {
            let mut states =
                self.sides.iter().map(|side| Ok((prepare(&side.cl)?, 0))).collect::<Fallible<Vec<_>>>()?;
            let mut sample = |index: usize, repeats: u32| -> Fallible<Duration> {
                let (cl, (state, runs)) = (&self.sides[index].cl, &mut states[index]);
                // Untimed: it takes the device and the caches back from the other library.
                run(cl, state)?;
                let start = Instant::now();
                (0..repeats).try_for_each(|_| run(cl, state))?;
                *runs += 1 + repeats as usize;
                Ok(start.elapsed() / repeats)
            };
            let mut quickest = Duration::MAX;
            for index in 0..self.sides.len() {
                quickest = quickest.min(sample(index, 1)?);
            }
            let repeats = SHORTEST_SAMPLE.div_duration_f64(quickest).ceil().min(200.0) as u32;
            let samples = self.alternate(|index| sample(index, repeats))?;
            for ((side, (state, runs)), letter) in self.sides.iter().zip(&mut states).zip('A'..) {
                check(&side.cl, state, *runs).map_err(|error| format!("on {letter}: {error}"))?;
            }
            Ok(samples)
        };
        self.report(&row, samples());
    }

    /// Times work that happens once, such as a build. `run` checks its own result and says how long it took.
    pub fn single_shot_row(&self, row: Row, run: impl Fn(&Side) -> Fallible<Duration>) {
        if self.wants(row.name) {
            let first = self.sides.iter().try_for_each(|side| run(side).map(drop));
            self.report(&row, first.and_then(|()| self.alternate(|index| run(&self.sides[index]))));
        }
    }

    /// Samples in the order A B B A A B..., so that drift and going first favour neither.
    fn alternate(&self, mut sample: impl FnMut(usize) -> Fallible<Duration>) -> Fallible<Vec<Vec<f64>>> {
        let count = self.sides.len();
        let mut samples = vec![Vec::new(); count];
        let start = Instant::now();
        while samples[0].len() < FEWEST_SAMPLES || start.elapsed() < self.time {
            let round = samples[0].len();
            for index in (0..count).map(|turn| (turn + round) % count) {
                samples[index].push(sample(index)?.as_secs_f64());
            }
        }
        Ok(samples)
    }

    fn report(&self, row: &Row, samples: Fallible<Vec<Vec<f64>>>) {
        let mut cells = <[String; 6]>::default();
        match samples {
            Err(error) => {
                self.tally.borrow_mut().failures += 1;
                cells[0] = "FAILED".into();
                eprintln!("{}: {error}", row.name);
            }
            Ok(samples) => {
                let mut medians = Vec::new();
                for (mut times, cells) in samples.into_iter().zip(cells.chunks_mut(2)) {
                    times.sort_by(f64::total_cmp);
                    let [low, median, high] = [1, 2, 3].map(|quarter| times[times.len() * quarter / 4]);
                    cells[0] = row.work.show(median);
                    cells[1] = format!("{:.0}%", (high - low) / median * 100.0);
                    medians.push(median);
                }
                if let [a, b] = medians[..] {
                    self.tally.borrow_mut().ratios.push((row.name.to_owned(), b / a));
                    [cells[4], cells[5]] = ratio_cells(b / a, row.goal);
                }
            }
        }
        self.print(row.name, cells);
    }

    /// Prints the geometric mean of the ratios of the rows whose names start with a prefix.
    pub fn mean_row(&self, prefix: &str, goal: f64) {
        let tally = self.tally.borrow();
        let rows = tally.ratios.iter().filter(|(name, _)| name.starts_with(prefix));
        let logs: Vec<_> = rows.map(|(_, ratio)| ratio.ln()).collect();
        if logs.len() > 1 {
            let mut cells = <[String; 6]>::default();
            [cells[4], cells[5]] = ratio_cells((logs.iter().sum::<f64>() / logs.len() as f64).exp(), goal);
            self.print(&format!("{prefix}geometric mean of {}", logs.len()), cells);
        }
    }

    fn print(&self, name: &str, cells: [String; 6]) {
        let shown = if self.sides.len() == 1 { 2 } else { 5 + usize::from(self.goals) };
        let cells = cells.iter().zip([14, 6, 14, 6, 6, 11]).take(shown);
        println!(
            "| {name:34} |{}",
            cells.map(|(cell, width)| format!(" {cell:>width$} |")).collect::<String>()
        );
    }

    /// Fails if any row did.
    pub fn finish(self) -> Fallible {
        match *self.tally.borrow() {
            Tally { rows: 0, .. } => Err("no row matches; --list shows them".into()),
            Tally { failures: 0, .. } => Ok(()),
            Tally { failures, .. } => Err(format!("{failures} rows failed").into()),
        }
    }
}

fn ratio_cells(ratio: f64, goal: f64) -> [String; 2] {
    [format!("{ratio:.2}"), format!("{goal:.2} {}", if ratio >= goal { "met" } else { "missed" })]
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
