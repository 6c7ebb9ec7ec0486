//! Runs programs on one library, in a child process, so that a crash or a hang is only a result.

use std::{env, path::PathBuf, process::Command, time::Duration};

use clinker_examples::Fallible;
use clinker_generator::specialize_environment;
use clinker_testkit::worker::Worker;
use clinker_tests::{Seen, skips, watching_environment};
use tempfile::TempDir;

use crate::worker::{Reply, Request};

/// A library and how to treat it.
pub struct Engine {
    library: PathBuf,
    /// The value of `CLINKER_SPECIALIZE`. With one, invalid SPIR-V and validation messages count as failures.
    specialize: Option<&'static str>,
    limit: Duration,
    process: Option<Process>,
}

struct Process {
    worker: Worker,
    dir: TempDir,
    seen: Seen,
}

impl Engine {
    pub fn new(library: PathBuf, specialize: Option<&'static str>, limit: Duration) -> Engine {
        Engine { library, specialize, limit, process: None }
    }

    /// The inner error says how the library failed.
    pub fn run(&mut self, request: &Request) -> Fallible<Result<Reply, String>> {
        let mut process = self.process.take().map_or_else(|| self.start(), Ok)?;
        let reply = match process.worker.ask(request)? {
            Ok(reply) => reply,
            broke => return Ok(broke),
        };
        let problems =
            self.specialize.map(|_| process.seen.new_problems(process.dir.path())).unwrap_or_default();
        if !problems.is_empty() {
            return Ok(Err(problems));
        }
        self.process = Some(process);
        Ok(Ok(reply))
    }

    fn start(&self) -> Fallible<Process> {
        let dir = tempfile::Builder::new().prefix("clinker-differential-").tempdir()?;
        let mut command = Command::new(env::current_exe()?);
        command.arg("--worker").arg("--library").arg(&self.library);
        if let Some(setting) = self.specialize {
            command.envs(watching_environment(dir.path())).envs(specialize_environment(setting));
        }
        if skips("spirv-val") {
            command.env_remove("CLINKER_DUMP");
        }
        // PoCL's default way to run a group is slow to compile these kernels.
        command.env("POCL_CACHE_DIR", dir.path().join("pocl")).env("POCL_WORK_GROUP_METHOD", "cbs");
        Ok(Process { worker: Worker::start(command, self.limit)?, dir, seen: Seen::new() })
    }
}
