//! Runs kernels on one library, in a child process, so that a crash or a hang is only a result.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use clinker_examples::{Fallible, Session};
use clinker_tests::{Seen, run_with_limit, watching_environment};

use crate::generate::{GROUP, ITEMS, OUTPUTS, SCRATCH_BYTES};

/// A kernel's output, or why there is none.
pub type Answer = Result<Vec<u64>, String>;

/// A library and how to treat it.
#[derive(Clone)]
pub struct Engine {
    pub library: PathBuf,
    /// Invalid SPIR-V and validation messages count as failures.
    pub watched: bool,
    pub limit_per_kernel: Duration,
    /// How PoCL runs a work-group. Its default is slow to compile these kernels.
    pub pocl_method: &'static str,
}

/// Kernels `k<seed>` in one program.
pub struct Batch<'a> {
    pub source: &'a str,
    pub options: &'a str,
    pub seeds: &'a [u64],
}

impl Engine {
    /// The outputs of all the kernels. The inner error means that some of them failed.
    pub fn run(&self, batch: &Batch) -> Fallible<Result<Vec<Vec<u64>>, String>> {
        let dir = tempfile::Builder::new().prefix("clinker-differential-").tempdir()?;
        let dir = dir.path();
        fs::write(dir.join("program.cl"), batch.source)?;
        let mut command = Command::new(std::env::current_exe()?);
        command
            .arg("--library")
            .arg(&self.library)
            .arg("--child")
            .arg(dir)
            .arg(format!("--child-options={}", batch.options));
        command.args(batch.seeds.iter().map(|seed| format!("--child-seed={seed}")));
        // None of these kernels will be seen again.
        command
            .env("POCL_CACHE_DIR", dir.join("pocl"))
            .env("MESA_SHADER_CACHE_DISABLE", "true")
            .env("RUST_BACKTRACE", "0");
        command.env("POCL_WORK_GROUP_METHOD", self.pocl_method);
        if self.watched {
            command.envs(watching_environment(dir));
        }
        if let Err(failure) = run_with_limit(&mut command, self.limit_per_kernel * batch.seeds.len() as u32)?
        {
            return Ok(Err(failure));
        }
        let problems = if self.watched { Seen::new().new_problems(dir) } else { String::new() };
        if !problems.is_empty() {
            return Ok(Err(problems));
        }
        let read = |seed: &u64| Ok(parse_values(&fs::read_to_string(dir.join(seed.to_string()))?)?);
        batch.seeds.iter().map(read).collect::<Fallible<_>>().map(Ok)
    }

    pub fn run_one(&self, source: &str, options: &str, seed: u64) -> Fallible<Answer> {
        Ok(self.run(&Batch { source, options, seeds: &[seed] })?.map(|mut outputs| outputs.remove(0)))
    }
}

/// The child process: leaves each kernel's output in a file named after its seed.
pub fn serve(library: &Path, dir: &Path, options: &str, seeds: &[u64]) -> Fallible {
    let cl = Session::open(library)?;
    let program = cl.context.build(fs::read(dir.join("program.cl"))?, &format!("-w {options}"))?;
    for seed in seeds {
        let (out, scratch) =
            (cl.context.buffer_from(&[0u64; OUTPUTS])?, cl.context.buffer_from(&[0u8; SCRATCH_BYTES])?);
        let kernel = program.kernel(&format!("k{seed}"))?;
        kernel.set_args(&[&out, &scratch])?;
        cl.queue.launch(&kernel, &[ITEMS], &[GROUP])?;
        fs::write(dir.join(seed.to_string()), show_values(&cl.queue.read(&out)?))?;
    }
    Ok(())
}

pub fn show_values(values: &[u64]) -> String {
    values.iter().map(u64::to_string).collect::<Vec<_>>().join(" ")
}

pub fn parse_values(text: &str) -> Result<Vec<u64>, std::num::ParseIntError> {
    text.split_whitespace().map(str::parse).collect()
}
