//! `clinker run`: runs a program with the environment that leads every way of finding OpenCL to Clinker.

mod child;

use std::{
    env,
    ffi::OsString,
    fs::{self, File},
    io::{self, Read},
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Command, ExitCode},
};

use clap::ValueHint;
use clinker_client::Fallible;
use clinker_runtime::{
    check::{MAX_REPORTS, Notice, Tally},
    settings,
};

use crate::{say, text, trace};

#[derive(clap::Args)]
pub struct Options {
    /// Suppress and report kernels' accesses outside their memory, and fail if there are any
    #[arg(long)]
    check: bool,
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
    if !options.check && !records {
        let error = command.exec();
        return Ok(cannot_start(&command, &error));
    }

    let scratch = tempfile::Builder::new().prefix("clinker-run-").tempdir()?;
    // The program may change its directory.
    let dir = std::path::absolute(scratch.path())?;
    let mut checks = options.check.then(|| Checks::start(&dir.join("check"), &mut command)).transpose()?;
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

/// Follows the notices of all the processes of a checked run.
struct Checks {
    log: File,
    /// The start of a notice that is still being written.
    partial: Vec<u8>,
    tally: Tally,
}

impl Checks {
    fn start(path: &Path, command: &mut Command) -> io::Result<Checks> {
        fs::write(path, "")?;
        command.env(settings::CHECK, "1").env(settings::CHECK_LOG, path);
        Ok(Checks { log: File::open(path)?, partial: Vec::new(), tally: Tally::default() })
    }

    fn catch_up(&mut self) -> io::Result<()> {
        self.log.read_to_end(&mut self.partial)?;
        let mut rest = &self.partial[..];
        while let Some(notice) = Notice::read(&mut rest) {
            if self.tally.add(&notice) {
                self.tally.print(&notice);
            }
        }
        self.partial = rest.to_vec();
        Ok(())
    }

    /// Gives the verdict, and returns whether it is good.
    fn finish(self) -> bool {
        let kernels = text::count(self.tally.kernels.len(), "kernel", "kernels");
        say(&match self.tally.strays.len() {
            0 if self.tally.kernels.is_empty() => "no kernel ran on Clinker, so nothing was checked".into(),
            0 => format!("checked {kernels}: no stray access"),
            found @ ..=MAX_REPORTS => {
                format!("checked {kernels}: {}", text::count(found, "stray access", "stray accesses"))
            }
            _ => format!("checked {kernels}: over {MAX_REPORTS} stray accesses"),
        });
        self.tally.strays.is_empty()
    }
}
