//! `clinker verify`: runs packaged tests with known answers on the user's device, and writes a report.

mod report;
mod suite;
mod worker;

use std::{
    io::{self, Write},
    num::NonZero,
    path::PathBuf,
    process::ExitCode,
    sync::{
        atomic::{AtomicUsize, Ordering},
        mpsc,
    },
    thread,
    time::{Duration, Instant},
};

use clap::ValueHint;
use clinker_client::Fallible;

use self::{
    report::Report,
    suite::Test,
    worker::{Ending, Runner},
};

/// Compiling takes most of the time, so several cores help. Each process takes memory, which a board has little of.
const MOST_JOBS: usize = 4;

#[derive(clap::Args)]
pub struct Options {
    /// Run only the tests whose names contain one of these
    #[arg(value_name = "NAME")]
    filters: Vec<String>,
    /// Where the report goes
    #[arg(short, long, value_name = "FILE", default_value = "clinker-verify.txt", value_hint = ValueHint::FilePath)]
    output: PathBuf,
    /// How many tests run at once [default: one for each core, up to 4]
    #[arg(short, long)]
    jobs: Option<NonZero<usize>>,
    /// How long one test may take
    #[arg(long, value_name = "SECONDS", default_value = "300")]
    timeout: NonZero<u32>,
    /// Name the tests, and run nothing
    #[arg(long)]
    list: bool,
    #[arg(long, hide = true)]
    worker: bool,
}

pub fn run(options: Options) -> Fallible<ExitCode> {
    if options.worker {
        return worker::serve().map(|()| ExitCode::SUCCESS);
    }
    let tests = chosen(&options.filters)?;
    if options.list {
        tests.iter().try_for_each(|test| writeln!(io::stdout(), "{}", test.name))?;
        return Ok(ExitCode::SUCCESS);
    }
    let limit = Duration::from_secs(options.timeout.get().into());
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    let jobs = options.jobs.map_or(cores.min(MOST_JOBS), NonZero::get).min(tests.len());

    let mut report = Report::start(options.output, &tests)?;
    let description = Runner::new(limit).describe()?;
    report.add_device(&description)?;
    let (next, mut interrupted) = (&AtomicUsize::new(0), Vec::new());
    thread::scope(|scope| {
        let (sender, results) = mpsc::channel();
        for sender in vec![sender; jobs] {
            let (tests, mut runner) = (&tests, Runner::new(limit));
            scope.spawn(move || {
                while let Some(test) = tests.get(next.fetch_add(1, Ordering::Relaxed)) {
                    let start = Instant::now();
                    if sender.send((test, runner.run(test), start.elapsed())).is_err() {
                        break;
                    }
                }
            });
        }
        results.into_iter().try_for_each(|(test, ending, time)| match ending? {
            Ending { outcome, was_interrupted: true } if jobs > 1 => {
                interrupted.push(test);
                report.add_interruption(test, &outcome, time)
            }
            Ending { outcome, .. } => report.add(test, &outcome, time),
        })
    })?;
    // Alone, a test can only be stopped by its own fault.
    for test in interrupted {
        let start = Instant::now();
        let Ending { outcome, .. } = Runner::new(limit).run(test)?;
        report.add_second_try(test, &outcome, start.elapsed())?;
    }
    Ok(if report.finish()? { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn chosen(filters: &[String]) -> Fallible<Vec<Test>> {
    let mut tests = suite::all();
    if let Some(idle) = filters.iter().find(|&filter| !tests.iter().any(|test| test.name.contains(filter))) {
        return Err(format!("no test's name contains {idle:?}; --list names them").into());
    }
    tests.retain(|test| filters.is_empty() || filters.iter().any(|filter| test.name.contains(filter)));
    Ok(tests)
}
