//! Compares Clinker with a reference implementation on random kernels: see `docs/testing.md`.

mod answers;
mod code;
mod engine;
mod generate;
mod shrink;

use std::{
    fs,
    num::NonZero,
    path::PathBuf,
    process::ExitCode,
    time::{Duration, Instant},
};

use clap::Parser;
use clinker_examples::{Fallible, Library, built_library};
use clinker_tests::map_in_parallel;

use crate::{
    answers::Answers,
    code::{Code, code},
    engine::{Answer, Batch, Engine, show_values},
    generate::{GROUP, ITEMS, OUTPUTS, SCRATCH_BYTES, build_options},
};

/// The kernels in one program.
const BATCH: usize = 8;

/// Runs random, fully defined kernels on two OpenCL libraries, and shrinks each disagreement into a
/// file test.
#[derive(Parser)]
struct Options {
    /// The first kernel's seed
    #[arg(short, long, default_value_t = 0)]
    seed: u64,
    /// How many kernels to try
    #[arg(short = 'n', long, default_value_t = 100)]
    count: u64,
    /// The library to test [default: libOpenCL.so beside this program]
    #[arg(short, long)]
    library: Option<PathBuf>,
    /// The library to trust, such as libpocl.so
    #[arg(short, long, env = "CLINKER_REFERENCE_LIBRARY", value_name = "LIBRARY")]
    reference: Option<PathBuf>,
    /// Take the reference's outputs from this file, and add new ones to it
    #[arg(short, long, value_name = "FILE")]
    answers: Option<PathBuf>,
    /// Where the file tests go
    #[arg(short, long, value_name = "DIR", default_value = "target/differential")]
    out: PathBuf,
    /// Programs to work on at once [default: one per core]
    #[arg(short, long)]
    jobs: Option<NonZero<usize>>,
    /// How long to spend shrinking each failure
    #[arg(long, value_name = "SECONDS", default_value_t = 120)]
    shrink: u64,
    /// How long one kernel may take to build and run
    #[arg(short, long, value_name = "SECONDS", default_value_t = 120)]
    timeout: u64,
    /// Print the kernels, and run nothing
    #[arg(long)]
    print: bool,
    #[arg(long, hide = true)]
    child: Option<PathBuf>,
    #[arg(long, hide = true, default_value = "")]
    child_options: String,
    #[arg(long, hide = true)]
    child_seed: Vec<u64>,
}

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Agreed,
    Failed,
    /// The reference has no answer, or its answer depends on how it compiles.
    Undecided,
}

struct Tester {
    subject: Engine,
    reference: Option<Engine>,
    answers: Answers,
    out: PathBuf,
    shrink_time: Duration,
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
    let library = options.library.map_or_else(built_library, Ok)?;
    if let Some(dir) = options.child {
        return engine::serve(&library, &dir, &options.child_options, &options.child_seed);
    }
    let seeds: Vec<_> = (options.seed..).take(options.count as usize).collect();
    if options.print {
        print!("{}", program(&seeds));
        return Ok(());
    }
    if options.reference.is_none() && options.answers.is_none() {
        return Err("give --reference or --answers".into());
    }
    println!("Testing {}", Library::open(&library)?.first_device()?.describe()?);
    let limit_per_kernel = Duration::from_secs(options.timeout);
    let engine = |library, watched| Engine { library, watched, limit_per_kernel, pocl_method: "cbs" };
    let tester = Tester {
        subject: engine(library, true),
        reference: options.reference.map(|library| engine(library, false)),
        answers: options.answers.as_deref().map_or_else(|| Ok(Answers::default()), Answers::open)?,
        out: options.out,
        shrink_time: Duration::from_secs(options.shrink),
    };

    // Kernels that share a program share its build options.
    let split = |some: &[u64]| {
        <[Vec<u64>; 2]>::from(some.iter().partition(|&&seed| build_options(seed) == build_options(0)))
    };
    let batches: Vec<_> = seeds.chunks(2 * BATCH).flat_map(split).filter(|batch| !batch.is_empty()).collect();
    let verdicts = map_in_parallel(&batches, options.jobs, |seeds| tester.test(seeds));
    let verdicts = verdicts.into_iter().collect::<Fallible<Vec<_>>>()?.concat();
    let [agreed, failed, undecided] = [Verdict::Agreed, Verdict::Failed, Verdict::Undecided]
        .map(|kind| verdicts.iter().filter(|&&verdict| verdict == kind).count());
    println!("{agreed} kernels agreed, {failed} failed, and the reference could not decide {undecided}");
    match (failed, undecided > agreed) {
        (0, false) => Ok(()),
        (0, true) => Err("the reference decided too few".into()),
        _ => Err(format!("the failures are file tests in {}", tester.out.display()).into()),
    }
}

fn program(seeds: &[u64]) -> Code {
    code![generate::prelude(), Code::Sequence(seeds.iter().map(|&seed| generate::kernel(seed)).collect())]
}

/// Runs kernels together or, to find which one spoils that, one by one.
fn run_all(engine: &Engine, seeds: &[u64]) -> Fallible<Vec<Answer>> {
    let Some(&first) = seeds.first() else { return Ok(Vec::new()) };
    match engine.run(&Batch { source: &program(seeds).to_string(), options: build_options(first), seeds })? {
        Ok(outputs) => Ok(outputs.into_iter().map(Ok).collect()),
        Err(failure) if seeds.len() == 1 => Ok(vec![Err(failure)]),
        Err(_) => {
            Ok(seeds.iter().map(|&seed| run_all(engine, &[seed])).collect::<Fallible<Vec<_>>>()?.concat())
        }
    }
}

/// Settles a mismatch. The reference has bugs of its own, mostly around barriers, so its first answer
/// stands only if its other ways of compiling repeat it. If one of them gives what the subject gave,
/// that is right: two implementations do not agree on all those hashes by chance.
fn second_opinion(
    reference: &Engine,
    source: &str,
    seed: u64,
    first: Answer,
    got: &Answer,
) -> Fallible<Answer> {
    let mut repeated = true;
    for (pocl_method, option) in [("loops", ""), ("cbs", "-cl-opt-disable")] {
        let engine = Engine { pocl_method, ..reference.clone() };
        let answer = engine.run_one(source, &format!("{} {option}", build_options(seed)), seed)?;
        if answer.is_ok() && answer == *got {
            return Ok(answer);
        }
        repeated &= answer == first;
    }
    Ok(if repeated { first } else { Err("the reference disagrees with itself".into()) })
}

impl Tester {
    fn test(&self, seeds: &[u64]) -> Fallible<Vec<Verdict>> {
        let source = |seed: u64| program(&[seed]).to_string();
        let unknown: Vec<_> =
            seeds.iter().copied().filter(|&seed| self.answers.get(&source(seed)).is_none()).collect();
        let mut fresh =
            self.reference.as_ref().map_or(Ok(Vec::new()), |engine| run_all(engine, &unknown))?.into_iter();
        let judge = |(&seed, got): (&u64, Answer)| {
            let source = source(seed);
            let mut wanted =
                self.answers.get(&source).map(Ok).or_else(|| fresh.next()).unwrap_or(Err("no answer".into()));
            if wanted.is_ok()
                && got.is_ok()
                && got != wanted
                && let Some(reference) = &self.reference
            {
                wanted = second_opinion(reference, &source, seed, wanted, &got)?;
            }
            let wanted = match wanted {
                Ok(wanted) => wanted,
                Err(reason) => {
                    eprintln!("seed {seed}: undecided: {}", headline(&reason));
                    return Ok(Verdict::Undecided);
                }
            };
            self.answers.add(&source, &wanted)?;
            if got.as_ref() == Ok(&wanted) {
                return Ok(Verdict::Agreed);
            }
            self.write_file_test(seed, got, wanted)?;
            Ok(Verdict::Failed)
        };
        seeds.iter().zip(run_all(&self.subject, seeds)?).map(judge).collect()
    }

    fn write_file_test(&self, seed: u64, got: Answer, wanted: Vec<u64>) -> Fallible {
        let symptom = got.as_ref().map_or_else(|failure| headline(failure), |_| "wrong output".into());
        let path = self.out.join(format!("seed-{seed}.cl"));
        eprintln!("seed {seed}: {symptom}");
        fs::create_dir_all(&self.out)?;
        fs::write(&path, file_test(seed, &symptom, &program(&[seed]).to_string(), &wanted))?;
        let Some(reference) = self.reference.as_ref().filter(|_| !self.shrink_time.is_zero()) else {
            return Ok(());
        };

        let options = build_options(seed);
        let shrunk = shrink::shrink(program(&[seed]), Instant::now() + self.shrink_time, |source| {
            Ok(match (self.subject.run_one(source, options, seed)?, &got) {
                (Err(failure), Err(_)) => without_numbers(&headline(&failure)) == without_numbers(&symptom),
                (Ok(output), Ok(_)) => {
                    reference.run_one(source, options, seed)?.is_ok_and(|right| right != output)
                }
                _ => false,
            })
        })?
        .to_string();
        let (first, got) =
            (reference.run_one(&shrunk, options, seed)?, self.subject.run_one(&shrunk, options, seed)?);
        // Shrinking can drift to a fault of the reference's; the whole kernel is then the better test.
        if let Ok(wanted) = second_opinion(reference, &shrunk, seed, first, &got)?
            && got.as_ref() != Ok(&wanted)
        {
            fs::write(&path, file_test(seed, &symptom, &shrunk, &wanted))?;
            eprintln!("seed {seed}: shrunk to {} lines in {}", shrunk.lines().count(), path.display());
        }
        Ok(())
    }
}

/// The start of a failure, on one line.
fn headline(failure: &str) -> String {
    failure
        .lines()
        .filter(|line| !line.is_empty())
        .take(2)
        .collect::<Vec<_>>()
        .join(" ")
        .chars()
        .take(240)
        .collect()
}

/// Drops the words that vary as a program shrinks: ids, line numbers and temporary paths.
fn without_numbers(text: &str) -> Vec<&str> {
    text.split_whitespace().filter(|word| !word.contains(|c: char| c.is_ascii_digit() || c == '/')).collect()
}

fn file_test(seed: u64, symptom: &str, source: &str, wanted: &[u64]) -> String {
    let (options, symptom) = (build_options(seed), symptom.replace("*/", "* /"));
    let values = wanted.chunks(4).map(show_values).collect::<Vec<_>>().join(" \\\n  ");
    format!(
        "/*!
[config]
build_options: -w {options}

[test]
kernel_name: k{seed}
global_size: {ITEMS} 0 0
local_size: {GROUP} 0 0
arg_in: 0 buffer ulong[{OUTPUTS}] repeat 0
arg_in: 1 buffer uchar[{SCRATCH_BYTES}] repeat 0
arg_out: 0 buffer ulong[{OUTPUTS}] \\\n  {values}
!*/

/* Generated. The symptom: {symptom} */
{source}"
    )
}
