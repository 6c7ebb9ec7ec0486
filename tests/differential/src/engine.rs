//! Runs programs on one library, in a child process, so that a crash or a hang is only a result.

use std::{
    env,
    fs::{self, File},
    io::ErrorKind,
    os::{fd::OwnedFd, unix::net::UnixStream},
    path::PathBuf,
    process::{Child, Command, Stdio},
    time::Duration,
};

use clinker_examples::Fallible;
use clinker_tests::{Seen, skips, watching_environment};
use tempfile::TempDir;
use wait_timeout::ChildExt;

use crate::worker::{Reply, Request, receive, send};

/// A library and how to treat it. The process is kept from one program to the next, since opening a device is slow.
pub struct Engine {
    library: PathBuf,
    /// The value of `CLINKER_SPECIALIZE`. With one, invalid SPIR-V and validation messages count as failures.
    specialize: Option<&'static str>,
    limit: Duration,
    process: Option<Process>,
}

struct Process {
    child: Child,
    stream: UnixStream,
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
        let reply = match send(&process.stream, request).and_then(|()| receive(&process.stream)) {
            Ok(reply) => reply,
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) => {
                return Ok(Err(format!("still running after {:?}", self.limit)));
            }
            Err(_) => {
                let status =
                    process.child.wait_timeout(self.limit)?.map_or("hung".into(), |end| end.to_string());
                let log = fs::read(process.dir.path().join("stderr"))?;
                return Ok(Err(format!("{}{status}", String::from_utf8_lossy(&log))));
            }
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
        let (stream, theirs) = UnixStream::pair()?;
        stream.set_read_timeout(Some(self.limit))?;
        stream.set_write_timeout(Some(self.limit))?;
        let mut command = Command::new(env::current_exe()?);
        command.arg("--worker").arg("--library").arg(&self.library);
        command
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .stderr(File::create(dir.path().join("stderr"))?);
        if let Some(setting) = self.specialize {
            command.envs(watching_environment(dir.path())).env("CLINKER_SPECIALIZE", setting);
        }
        if self.specialize == Some("eager") {
            // Some optimisations wait for a range that fills the device, which would take too long to evaluate.
            command.env("CLINKER_MASK", env::var("CLINKER_MASK").unwrap_or_default() + ",units");
        }
        if skips("spirv-val") {
            command.env_remove("CLINKER_DUMP");
        }
        // None of these kernels will be seen again. PoCL's default way to run a group is slow to compile them.
        command.env("POCL_CACHE_DIR", dir.path().join("pocl")).envs([
            ("CLINKER_CACHE_SIZE", "0"),
            ("MESA_SHADER_CACHE_DISABLE", "true"),
            ("__GL_SHADER_DISK_CACHE", "0"),
            ("CUDA_CACHE_DISABLE", "1"),
            ("POCL_WORK_GROUP_METHOD", "cbs"),
            ("RUST_BACKTRACE", "0"),
        ]);
        Ok(Process { child: command.spawn()?, stream, dir, seen: Seen::new() })
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // It may have ended already.
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
