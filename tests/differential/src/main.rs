//! Compares Clinker with an interpreter on random kernels: see `docs/testing.md`.

mod engine;
mod tester;
mod worker;

use std::{
    fs,
    num::NonZero,
    ops::Range,
    path::PathBuf,
    process::ExitCode,
    sync::Mutex,
    thread,
    time::{Duration, Instant},
};

use clap::Parser;
use clinker_examples::{Fallible, Library, built_library};
use clinker_generator::{Case, Code, Feature, Features, build_options, specialize, whole};
use clinker_tests::map_in_parallel;

use crate::tester::{Settings, Tally, Tester};

/// The most kernels in one program, and how many seeds are sorted into programs at a time.
const BATCH: usize = 24;
const STRETCH: usize = 720;

/// Runs random, fully defined kernels on an OpenCL library and on an interpreter, and shrinks each
/// disagreement into a file test.
#[derive(Parser)]
struct Options {
    /// The first kernel's seed
    #[arg(short, long, default_value_t = 0)]
    seed: u64,
    /// How many kernels to try
    #[arg(short = 'n', long, default_value_t = 100)]
    count: u64,
    /// Start nothing new after this long
    #[arg(long, value_name = "SECONDS")]
    time: Option<u64>,
    /// The library to test [default: libOpenCL.so beside this program]
    #[arg(short, long)]
    library: Option<PathBuf>,
    /// A library to ask for a second opinion on each wrong output, such as libpocl.so
    #[arg(short, long, env = "CLINKER_REFERENCE_LIBRARY", value_name = "LIBRARY")]
    reference: Option<PathBuf>,
    /// What kernels may use, separated by commas [default: what the device has]
    #[arg(short, long, value_delimiter = ',', num_args = 0..)]
    features: Option<Vec<Feature>>,
    /// The most different launches of a kernel. Each may cost the driver a compilation
    #[arg(long, default_value = "3")]
    launches: NonZero<usize>,
    /// Where the file tests go
    #[arg(short, long, value_name = "DIR", default_value = "target/differential")]
    out: PathBuf,
    /// Programs to work on at once [default: one per core]
    #[arg(short, long)]
    jobs: Option<NonZero<usize>>,
    /// How long to spend shrinking each failure; 0 for not at all
    #[arg(long, value_name = "SECONDS", default_value_t = 120)]
    shrink: u64,
    /// How long one program may take to build and run
    #[arg(short, long, value_name = "SECONDS", default_value = "300")]
    timeout: NonZero<u64>,
    /// Print the kernels, and run nothing
    #[arg(long)]
    print: bool,
    /// Run this file's kernel, perhaps edited, with the first seed's launches
    #[arg(long, value_name = "FILE")]
    replay: Option<PathBuf>,
    #[arg(long, hide = true)]
    worker: bool,
}

fn main() -> ExitCode {
    match run(Options::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}

fn run(options: Options) -> Fallible {
    let (start, library) = (Instant::now(), options.library.map_or_else(built_library, Ok)?);
    if options.worker {
        return worker::serve(&library);
    }
    let device = || Library::open(&library)?.first_device();
    let features = options.features.map_or_else(|| Features::of(device()?), |all| Ok(Features(all)))?;
    let seeds = options.seed..options.seed.saturating_add(options.count);
    if options.print {
        let kernels = seeds.map(|seed| Case::new(seed, &features, 1).map(|case| case.code));
        print!("{}", whole(&Code::Sequence(kernels.collect::<Result<_, _>>()?), &features));
        return Ok(());
    }
    println!("Testing {}\nwith {}", device()?.describe()?, features.option());
    let settings = Settings {
        library,
        reference: options.reference,
        features,
        most_launches: options.launches.get(),
        out: options.out,
        timeout: Duration::from_secs(options.timeout.get()),
        shrink_time: Duration::from_secs(options.shrink),
        deadline: options.time.map(|seconds| start + Duration::from_secs(seconds)),
    };
    if let Some(file) = options.replay {
        return Tester::new(&settings)
            .replay(options.seed, &fs::read_to_string(file)?)
            .map(|()| println!("It agrees"));
    }

    let jobs = options.jobs.map_or_else(thread::available_parallelism, Ok)?;
    let batches = Mutex::new(batches(seeds, &settings.features));
    let tallies = map_in_parallel(&vec![(); jobs.get()], Some(jobs), |()| {
        let mut tester = Tester::new(&settings);
        let next = || batches.lock().ok()?.next();
        while let Some(seeds) = next().filter(|_| !settings.is_past_deadline()) {
            tester.test(&seeds)?;
        }
        Ok(tester.tally)
    });
    report(&tallies.into_iter().collect::<Fallible<Vec<_>>>()?, start.elapsed(), &settings)
}

/// Kernels that share a program share its build options and its process.
fn batches(seeds: Range<u64>, features: &Features) -> impl Iterator<Item = Vec<u64>> {
    seeds.clone().step_by(STRETCH).flat_map(move |first| {
        let key = |&seed: &u64| (specialize(seed), build_options(seed, features));
        let mut stretch: Vec<_> = (first..seeds.end).take(STRETCH).collect();
        stretch.sort_by_cached_key(key);
        let mut batches: Vec<_> = stretch
            .chunk_by(|a, b| key(a) == key(b))
            .flat_map(|alike| alike.chunks(BATCH))
            .map(Vec::from)
            .collect();
        batches.sort();
        batches
    })
}

fn report(tallies: &[Tally], elapsed: Duration, settings: &Settings) -> Fallible {
    let total = |count: fn(&Tally) -> usize| tallies.iter().map(count).sum::<usize>();
    let (agreed, undecided, failed) = (total(|t| t.agreed), total(|t| t.undecided), total(|t| t.failed));
    let completed = agreed + undecided + failed;
    let [evaluating, building, launching] = [0, 1, 2].map(|part| {
        tallies.iter().map(|tally| tally.times[part].as_millis()).sum::<u128>() / completed.max(1) as u128
    });
    println!(
        "A seed took {evaluating} ms to generate and evaluate, {building} to build and {launching} to launch"
    );
    print!("{completed} seeds completed in {elapsed:.1?}, with {} launches: ", total(|t| t.launches));
    println!("{agreed} agreed, {undecided} undecided, {failed} failed");
    match (failed, undecided >= agreed) {
        (0, false) => Ok(()),
        (0, true) => Err("too few were decided".into()),
        _ => Err(format!("the failures are file tests in {}", settings.out.display()).into()),
    }
}
