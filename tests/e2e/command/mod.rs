//! The `clinker` command, which is beside the library under test.

mod check;
mod compile;
mod profile;
mod races;
mod run;
mod trace;
mod verify;

use std::{env, process::Command};

use tempfile::TempDir;

use crate::harness::library_path;

/// A working directory with a cache of its own.
struct Scratch(TempDir);

/// How a command ended.
#[derive(Debug)]
struct Ended {
    code: Option<i32>,
    stdout: String,
    stderr: String,
}

impl Scratch {
    fn new() -> Scratch {
        Scratch(tempfile::Builder::new().prefix("clinker test ").tempdir().unwrap())
    }

    fn path(&self, name: &str) -> std::path::PathBuf {
        self.0.path().join(name)
    }

    fn clinker(&self, args: &[&str]) -> Command {
        let mut command = Command::new(library_path().with_file_name("clinker"));
        command.args(args).current_dir(&self.0).env("CLINKER_CACHE_DIR", self.path("cache"));
        command.env("CLINKER_TEST_LIBRARY", library_path());
        // The harness sets these for this process's own use, and cargo the last.
        for name in ["CLINKER_DUMP", "CLINKER_LOG", "VK_INSTANCE_LAYERS", "LD_LIBRARY_PATH"] {
            command.env_remove(name);
        }
        command
    }

    fn run(&self, args: &[&str]) -> Ended {
        ended(&mut self.clinker(args))
    }

    /// Runs the command with one of this program's tests as its last arguments.
    fn with_test(&self, args: &[&str], test: &str) -> Command {
        let mut command = self.clinker(args);
        command.arg(env::current_exe().unwrap()).args(["--exact", "--include-ignored", test]);
        command
    }
}

fn ended(command: &mut Command) -> Ended {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Ended { code: output.status.code(), stdout, stderr }
}

impl Ended {
    /// Expects a status, and some texts among what was printed.
    #[track_caller]
    fn expect(self, code: i32, texts: &[&str]) -> Ended {
        let Ended { stdout, stderr, .. } = &self;
        assert_eq!(self.code, Some(code), "{stdout}{stderr}");
        for text in texts {
            assert!(stdout.contains(text) || stderr.contains(text), "{text:?} is not in:\n{stdout}{stderr}");
        }
        self
    }
}
