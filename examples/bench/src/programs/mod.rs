//! Rows that are processes of their own: CLBlast's SGEMM, and eight whole programs.
//!
//! A whole program's clock runs from before its first OpenCL call until its last result is on the host.
//! Its inputs are made before that, and its results are checked afterwards.

mod blas;
mod plain;

use std::{process::Stdio, time::Duration};

use clinker_examples::Fallible;

use crate::{
    Options,
    measure::{Bench, NO_GOAL, Row, Work},
    side::Side,
};

const PYTHON_PROGRAMS: &str = include_str!("../../programs/arrays.py");

/// Between them, these move the caches of Clinker, NVIDIA's two drivers, Mesa, PoCL and PyOpenCL.
const CACHE_SETTINGS: [&str; 6] = [
    "XDG_CACHE_HOME",
    "CLINKER_CACHE_DIR",
    "CUDA_CACHE_PATH",
    "__GL_SHADER_DISK_CACHE_PATH",
    "MESA_SHADER_CACHE_DIR",
    "POCL_CACHE_DIR",
];

enum Body {
    /// Checks its results, and says how long it took.
    Rust(fn(&Options) -> Fallible<Duration>),
    /// The same, as a function of `arrays.py`.
    Python(&'static str),
}

#[derive(PartialEq)]
enum Caches {
    Kept,
    /// Every run starts with empty ones.
    Empty,
}

/// Each row's name, goal, caches and body.
const PROGRAMS: [(&str, f64, Caches, Body); 11] = [
    ("CLBlast: first SGEMM call", 1.2, Caches::Empty, Body::Rust(blas::first_gemm)),
    ("CLBlast: SGEMM, default settings", 0.75, Caches::Kept, Body::Rust(blas::default_gemm)),
    ("CLBlast: SGEMM, same tuning", 0.75, Caches::Kept, Body::Rust(blas::tuned_gemm)),
    ("program: Life (launches)", NO_GOAL, Caches::Kept, Body::Rust(plain::life)),
    ("program: CLBlast solver (launches)", NO_GOAL, Caches::Kept, Body::Rust(blas::conjugate_gradients)),
    ("program: byte counts (transfers)", NO_GOAL, Caches::Kept, Body::Rust(plain::byte_counts)),
    ("program: PyOpenCL video (transfers)", NO_GOAL, Caches::Kept, Body::Python("video")),
    ("program: filter tuner (builds)", NO_GOAL, Caches::Empty, Body::Rust(plain::tuner)),
    ("program: PyOpenCL statistics (builds)", NO_GOAL, Caches::Empty, Body::Python("statistics")),
    ("program: option pricing (arithmetic)", NO_GOAL, Caches::Kept, Body::Rust(plain::option_pricing)),
    ("program: CLBlast layers (arithmetic)", NO_GOAL, Caches::Kept, Body::Rust(blas::layers)),
];

pub fn run(bench: &Bench) {
    for (name, goal, caches, body) in &PROGRAMS {
        let row = Row { name, work: Work::Items(1), goal: *goal };
        bench.program_row(row, |side| time(side, name, caches, body, &bench.options));
    }
    bench.mean_row("program: ", 1.6);
}

fn time(side: &Side, name: &str, caches: &Caches, body: &Body, options: &Options) -> Fallible<Duration> {
    let mut command = match body {
        Body::Rust(_) => side.child(name, options)?,
        Body::Python(function) => {
            let mut command = side.command(&options.python);
            command.args([
                "-c",
                PYTHON_PROGRAMS,
                function,
                &side.identity.platform,
                options.size("full", "small"),
            ]);
            command
        }
    };
    let empty = tempfile::tempdir()?;
    if *caches == Caches::Empty {
        command.envs(CACHE_SETTINGS.map(|setting| (setting, empty.path())));
    }
    let output = command.stdin(Stdio::null()).output();
    let output =
        output.map_err(|error| format!("cannot run {}: {error}", command.get_program().display()))?;
    if !output.status.success() {
        let log = String::from_utf8_lossy(&output.stderr);
        return Err(format!("on {}, {}:\n{}", side.identity.platform, output.status, log.trim_end()).into());
    }
    Ok(Duration::try_from_secs_f64(str::from_utf8(&output.stdout)?.trim().parse()?)?)
}

/// The whole life of a row's child process. It prints its time in seconds.
pub fn run_child(row: &str, options: &Options) -> Fallible {
    let Some((.., Body::Rust(body))) = PROGRAMS.iter().find(|(name, ..)| *name == row) else {
        return Err(format!("no row is called {row:?}").into());
    };
    println!("{}", body(options)?.as_secs_f64());
    Ok(())
}
