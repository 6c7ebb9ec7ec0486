//! Times the same work on two OpenCL libraries, in alternation, and checks every result.

mod apart;
mod builds;
mod chart;
mod clblast;
mod features;
mod kernels;
mod launches;
mod measure;
mod pinned;
mod programs;
mod queues;
mod replays;
mod report;
mod sharing;
mod side;
mod svm;
mod transfers;

use std::{path::PathBuf, process::ExitCode};

use clap::Parser;
use clinker_examples::{Fallible, built_library};

use crate::{measure::Bench, side::Side};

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
    /// Time that library first, in a process of its own, because the two cannot share one
    #[arg(long, requires = "against")]
    apart: bool,
    /// Reach the libraries through the system's ICD loader, as CLBlast and PyOpenCL always do
    #[arg(long)]
    loader: bool,
    /// A Python that has PyOpenCL
    #[arg(long, default_value = "python3")]
    python: PathBuf,
    /// Draw the ratios in this SVG file
    #[arg(long, value_name = "FILE", requires = "against")]
    chart: Option<PathBuf>,
    /// Use sizes that suit a CPU
    #[arg(short, long)]
    small: bool,
    /// Show the ratio that Clinker aims for against NVIDIA's OpenCL
    #[arg(short, long, requires = "against")]
    goals: bool,
    /// Sample each row for about this long; 0 takes one sample
    #[arg(short, long, value_name = "MILLISECONDS", default_value_t = 250)]
    time: u64,
    /// Print the rows' names, and run nothing
    #[arg(long)]
    list: bool,
    /// Be the child process of this row
    #[arg(long, hide = true)]
    child: Option<String>,
    /// Be the process of `--apart`, and save the samples in this file
    #[arg(long, hide = true)]
    record: Option<PathBuf>,
}

impl Options {
    fn library(&self) -> Fallible<PathBuf> {
        Ok(self.library.clone().map_or_else(built_library, Ok)?)
    }

    /// Picks a size for a GPU or, with `--small`, for a CPU.
    fn size<T>(&self, full: T, small: T) -> T {
        if self.small { small } else { full }
    }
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
    match options.child.as_deref() {
        Some(builds::START) => return builds::first_result(&options),
        Some(name) => return programs::run_child(name, &options),
        None => {}
    }
    let sides = if options.list { Vec::new() } else { Side::open_all(&options)? };
    let bench = Bench::start(sides, options)?;
    launches::run(&bench);
    replays::run(&bench);
    transfers::run(&bench);
    queues::run(&bench);
    sharing::run(&bench);
    svm::run(&bench);
    builds::run(&bench);
    kernels::run(&bench);
    features::run(&bench);
    programs::run(&bench);
    bench.finish()
}
