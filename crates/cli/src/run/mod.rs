//! `clinker run`: runs a program with the environment that leads every way of finding OpenCL to Clinker.

mod checks;
mod child;

use std::{
    env,
    ffi::OsString,
    io,
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Command, ExitCode},
};

use clap::ValueHint;
use clinker_client::Fallible;

use self::checks::Checks;
use crate::{say, trace};

#[derive(clap::Args)]
pub struct Options {
    /// Report faults in kernels, and fail if there are any
    ///
    /// LIST is separated by commas. `default` is bounds, local-races, barriers and host-pointers. `all` adds
    /// global-races and uninitialized.
    #[arg(long, value_name = "LIST", value_parser = checks::list)]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "default")]
    check: Option<String>,
    /// Write a timeline for ui.perfetto.dev to this file, and print where the time went
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    trace: Option<PathBuf>,
    /// Print each kernel's time, registers and spills, with hints on what slows it
    #[arg(long)]
    profile: bool,
    /// The program and its arguments
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true)]
    #[arg(value_hint = ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

pub fn run(options: Options) -> Fallible<ExitCode> {
    let mut command = Command::new(&options.command[0]);
    command.args(&options.command[1..]);
    lead_to(&crate::library()?, &mut command)?;
    let records = options.trace.is_some() || options.profile;
    if options.check.is_none() && !records {
        let error = command.exec();
        return Ok(cannot_start(&command, &error));
    }

    let scratch = tempfile::Builder::new().prefix("clinker-run-").tempdir()?;
    // The program may change its directory.
    let dir = std::path::absolute(scratch.path())?;
    let mut checks =
        options.check.map(|list| Checks::start(&list, &dir.join("check"), &mut command)).transpose()?;
    let recording = records
        .then(|| trace::Recording::start(options.trace, options.profile, dir.join("trace"), &mut command));
    let recording = recording.transpose()?;
    let child = match child::start(&mut command) {
        Ok(child) => child,
        Err(error) => return Ok(cannot_start(&command, &error)),
    };
    let status = child.wait(|| checks.as_mut().map_or(Ok(()), Checks::catch_up))?;

    let traced = recording.map(trace::Recording::finish).transpose().inspect_err(|why| say(&why.to_string()));
    let is_clean = checks.is_none_or(Checks::finish) && traced.is_ok();
    Ok(if status == 0 && !is_clean { ExitCode::FAILURE } else { status.into() })
}

fn lead_to(library: &Path, command: &mut Command) -> Fallible {
    let dir = library.parent().expect("a file is in a directory");
    let inherited = env::var_os("LD_LIBRARY_PATH").filter(|paths| !paths.is_empty());
    let paths = [dir.to_owned()].into_iter().chain(inherited.iter().flat_map(env::split_paths));
    let paths = env::join_paths(paths).map_err(|_| format!("{} has a colon in its path", dir.display()))?;
    // The first serves programs that link to or open `libOpenCL.so`. Those that bring a loader of their own
    // have ocl-icd, which reads the second, or Khronos's, which reads the third and finds no directory in
    // the second.
    command.env("LD_LIBRARY_PATH", paths).env("OCL_ICD_VENDORS", library).env("OCL_ICD_FILENAMES", library);
    Ok(())
}

/// Says why, and gives the status that a shell would.
fn cannot_start(command: &Command, error: &io::Error) -> ExitCode {
    say(&format!("cannot run {}: {error}", command.get_program().display()));
    ExitCode::from(if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 })
}
