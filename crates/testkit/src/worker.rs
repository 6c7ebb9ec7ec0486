//! A child process that answers requests, so that a crash or a hang in a driver is only a result.
//!
//! It is kept from one request to the next, since opening a device is slow.

use std::{
    fs::File,
    io::{self, ErrorKind, Read, Write},
    os::{
        fd::{AsFd, OwnedFd},
        unix::net::UnixStream,
    },
    process::{Child, Command, Stdio},
    time::Duration,
};

use clinker_client::Fallible;
use serde::{Serialize, de::DeserializeOwned};
use wait_timeout::ChildExt;

/// A worker's kernels will not be seen again, and must meet the compilers and not what those once made.
const NO_CACHES: [(&str, &str); 4] = [
    ("CLINKER_CACHE_SIZE", "0"),
    ("MESA_SHADER_CACHE_DISABLE", "true"),
    ("__GL_SHADER_DISK_CACHE", "0"),
    ("CUDA_CACHE_DISABLE", "1"),
];

/// A process that runs [`serve`]. Dropping this kills it.
pub struct Worker {
    child: Child,
    stream: UnixStream,
    /// Its standard error.
    log: File,
    limit: Duration,
}

impl Worker {
    /// Starts a process that may take this long over each request.
    pub fn start(mut command: Command, limit: Duration) -> io::Result<Worker> {
        let (stream, theirs) = UnixStream::pair()?;
        stream.set_read_timeout(Some(limit))?;
        stream.set_write_timeout(Some(limit))?;
        let file = tempfile::NamedTempFile::new()?;
        let log = file.reopen()?;
        command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(file.into_file());
        command.envs(NO_CACHES).env("RUST_BACKTRACE", "0");
        Ok(Worker { child: command.spawn()?, stream, log, limit })
    }

    /// The inner error says how the process crashed or hung. It is then of no more use.
    pub fn ask<T: DeserializeOwned>(&mut self, request: &impl Serialize) -> io::Result<Result<T, String>> {
        Ok(match send(&self.stream, request).and_then(|()| receive(&self.stream)) {
            Ok(reply) => Ok(reply),
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) => {
                Err(format!("still running after {:?}", self.limit))
            }
            Err(_) => {
                let status =
                    self.child.wait_timeout(self.limit)?.map_or("hung".into(), |end| end.to_string());
                Err(self.take_log()? + &status)
            }
        })
    }

    /// What it has written to standard error since this was last called.
    pub fn take_log(&mut self) -> io::Result<String> {
        let mut bytes = Vec::new();
        self.log.read_to_end(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // It may have ended already.
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// Answers requests on the socket that is standard input, until that closes or an answer fails.
pub fn serve<Q: DeserializeOwned, A: Serialize>(mut answer: impl FnMut(Q) -> Fallible<A>) -> Fallible {
    let stream = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    while let Ok(request) = receive(&stream) {
        send(&stream, &answer(request)?)?;
    }
    Ok(())
}

fn send(mut stream: &UnixStream, message: &impl Serialize) -> io::Result<()> {
    let bytes = postcard::to_stdvec(message).map_err(io::Error::other)?;
    stream.write_all(&bytes.len().to_le_bytes())?;
    stream.write_all(&bytes)
}

fn receive<T: DeserializeOwned>(mut stream: &UnixStream) -> io::Result<T> {
    let mut length = [0; size_of::<usize>()];
    stream.read_exact(&mut length)?;
    let mut bytes = vec![0; usize::from_le_bytes(length)];
    stream.read_exact(&mut bytes)?;
    postcard::from_bytes(&bytes).map_err(io::Error::other)
}
