//! The `clinker` command.

mod cache;
mod compile;
mod doctor;
mod output;
mod run;
mod text;
mod trace;
mod verify;

use std::{
    env,
    io::{self, Write},
    path::PathBuf,
    process::ExitCode,
};

use clap::{CommandFactory, Parser, Subcommand};
use clinker_client::Fallible;
use clinker_runtime::process::printable;

/// OpenCL for any GPU with a Vulkan driver
#[derive(Parser)]
#[command(name = "clinker", version)]
struct Options {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a program on Clinker, and optionally check, profile or trace its kernels
    Run(run::Options),
    /// List the devices, say why any is missing, check the compiler, and run a kernel
    Doctor,
    /// Run tests with known answers on the first device, and write a file to attach to a report
    Verify(verify::Options),
    /// Turn OpenCL C or SPIR-V into a program binary, or show how it is translated
    Compile(compile::Options),
    /// Show or clear the cache of built programs
    Cache(cache::Options),
    /// Print a script that completes this command in a shell
    Completion {
        /// The shell
        shell: clap_complete::Shell,
    },
}

fn main() -> ExitCode {
    let outcome = match Options::parse().command {
        Command::Run(options) => run::run(options),
        Command::Doctor => doctor::run(),
        Command::Verify(options) => verify::run(options),
        Command::Compile(options) => compile::run(options).map(|()| ExitCode::SUCCESS),
        Command::Cache(options) => cache::run(options).map(|()| ExitCode::SUCCESS),
        Command::Completion { shell } => print_completion(shell).map(|()| ExitCode::SUCCESS),
    };
    outcome.unwrap_or_else(|error| {
        // A reader such as `head` may stop early.
        if error.downcast_ref::<io::Error>().is_none_or(|error| error.kind() != io::ErrorKind::BrokenPipe) {
            say(&error.to_string());
        }
        ExitCode::FAILURE
    })
}

fn print_completion(shell: clap_complete::Shell) -> Fallible {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Options::command(), "clinker", &mut script);
    Ok(io::stdout().write_all(&script)?)
}

/// Writes a message to standard error.
fn say(message: &str) {
    // With standard error closed there is nowhere left to complain.
    let _ = writeln!(io::stderr(), "clinker: {}", printable(message.trim_end()));
}

/// The library that belongs to this command: in `PREFIX/lib/clinker`, or beside it in a build.
fn library() -> Fallible<PathBuf> {
    let command = env::current_exe()?;
    let installed = command.ancestors().nth(2).map(|prefix| prefix.join("lib/clinker/libOpenCL.so"));
    installed
        .into_iter()
        .chain([command.with_file_name("libOpenCL.so")])
        .find(|place| place.is_file())
        .ok_or_else(|| {
            format!("libOpenCL.so is neither in ../lib/clinker from {} nor beside it", command.display())
                .into()
        })
}
