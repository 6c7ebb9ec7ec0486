//! Times the same work on two OpenCL libraries, in alternation, and checks every result.

mod builds;
mod kernels;
mod launches;
mod measure;
mod replays;
mod sharing;
mod transfers;

use std::{path::PathBuf, process::ExitCode, time::Duration};

use clap::Parser;
use clinker_examples::{Fallible, built_library};

use crate::measure::{Bench, Side};

/// Times the same work on two OpenCL libraries, in alternation, and checks every result.
///
/// A library is a drop-in libOpenCL.so or a vendor's ICD, such as libnvidia-opencl.so.1.
#[derive(Parser)]
struct Options {
    /// Run only the rows whose names contain one of these
    filters: Vec<String>,
    /// The library to time [default: libOpenCL.so beside this program]
    #[arg(short, long)]
    library: Option<PathBuf>,
    /// The library to compare it with
    #[arg(short, long, value_name = "LIBRARY")]
    against: Option<PathBuf>,
    /// Use sizes that suit a CPU
    #[arg(short, long)]
    small: bool,
    /// Show the ratio that Clinker aims for against NVIDIA's OpenCL
    #[arg(short, long, requires = "against")]
    goals: bool,
    /// Sample each row for about this long
    #[arg(short, long, value_name = "MILLISECONDS", default_value_t = 250)]
    time: u64,
    /// Print the rows' names, and run nothing
    #[arg(long)]
    list: bool,
    /// Be the child process of the start-up row
    #[arg(long, hide = true)]
    first_result: bool,
}

fn main() -> ExitCode {
    match run(Options::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(options: Options) -> Fallible {
    let library = options.library.map_or_else(built_library, Ok)?;
    if options.first_result {
        return builds::first_result(&library);
    }
    let paths = [library].into_iter().chain(options.against).filter(|_| !options.list);
    let sides = paths.map(Side::open).collect::<Fallible<_>>()?;
    let time = Duration::from_millis(options.time);
    let bench = Bench::start(sides, options.filters, options.small, options.goals, time)?;
    launches::run(&bench);
    replays::run(&bench);
    transfers::run(&bench);
    sharing::run(&bench);
    builds::run(&bench);
    kernels::run(&bench);
    bench.finish()
}
