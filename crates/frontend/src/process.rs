//! Child processes that are safe to start from inside someone else's application.
//!
//! `std::process` can neither pass numbered descriptors nor close the application's own without a
//! `fork`, which copies a large process's page tables and runs its fork handlers.

use std::{
    env,
    ffi::{CString, OsStr},
    fmt,
    fs::File,
    io::{self, PipeReader, Read},
    mem::MaybeUninit,
    os::{
        fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd},
        unix::ffi::OsStrExt,
    },
    path::Path,
    ptr,
    time::{Duration, Instant},
};

/// How a child ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    Code(i32),
    Signal(i32),
    /// The application ignores `SIGCHLD`, or collected the status itself.
    Unknown,
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Exit::Code(code) => write!(f, "exited with status {code}"),
            Exit::Signal(signal) => write!(f, "crashed with signal {signal}"),
            Exit::Unknown => f.write_str("ended"),
        }
    }
}

/// A child in a process group of its own. Dropping it kills and reaps it.
#[derive(Debug)]
pub(crate) struct Child {
    pid: libc::pid_t,
    exit: Option<Exit>,
}

impl Child {
    /// Starts a program whose descriptors are `files`, numbered from zero, and no others.
    pub(crate) fn spawn(program: &Path, arguments: &[&str], files: &[BorrowedFd<'_>]) -> io::Result<Child> {
        let words = [program.as_os_str()].into_iter().chain(arguments.iter().map(OsStr::new));
        let words = words.map(|word| CString::new(word.as_bytes())).collect::<Result<Vec<_>, _>>()?;
        let mut environment = vec![c"LLVM_DISABLE_SYMBOLIZATION=1".to_owned()];
        for (name, value) in env::vars_os().filter(|(name, _)| name != "LD_PRELOAD") {
            environment.push(CString::new([name.as_bytes(), b"=", value.as_bytes()].concat())?);
        }
        let pointers = |strings: &[CString]| -> Vec<*mut libc::c_char> {
            strings.iter().map(|string| string.as_ptr().cast_mut()).chain([ptr::null_mut()]).collect()
        };
        // Copies above the target range cannot be overwritten before their turn.
        let count = files.len() as i32;
        let copies = files.iter().map(|file| duplicate(*file, count)).collect::<io::Result<Vec<_>>>()?;

        let mut pid = 0;
        let mut actions = MaybeUninit::uninit();
        let mut attributes = MaybeUninit::uninit();
        let mut signals = MaybeUninit::uninit();
        let (actions, attributes, signals) =
            (actions.as_mut_ptr(), attributes.as_mut_ptr(), signals.as_mut_ptr());
        // SAFETY: each object is initialised before its use and destroyed once. The descriptors, the strings
        // and their null-terminated arrays outlive `posix_spawn`.
        let error = unsafe {
            libc::posix_spawn_file_actions_init(actions);
            libc::posix_spawnattr_init(attributes);
            let mut error = 0;
            for (copy, target) in copies.iter().zip(0..) {
                error = error.max(libc::posix_spawn_file_actions_adddup2(actions, copy.as_raw_fd(), target));
            }
            error = error.max(libc::posix_spawn_file_actions_addclosefrom_np(actions, count));
            libc::sigemptyset(signals);
            libc::posix_spawnattr_setsigmask(attributes, signals);
            libc::sigfillset(signals);
            libc::posix_spawnattr_setsigdefault(attributes, signals);
            let flags =
                libc::POSIX_SPAWN_SETSIGMASK | libc::POSIX_SPAWN_SETSIGDEF | libc::POSIX_SPAWN_SETPGROUP;
            libc::posix_spawnattr_setflags(attributes, flags as libc::c_short);
            if error == 0 {
                let (argv, envp) = (pointers(&words), pointers(&environment));
                error =
                    libc::posix_spawn(&mut pid, argv[0], actions, attributes, argv.as_ptr(), envp.as_ptr());
            }
            libc::posix_spawnattr_destroy(attributes);
            libc::posix_spawn_file_actions_destroy(actions);
            error
        };
        if error == 0 { Ok(Child { pid, exit: None }) } else { Err(io::Error::from_raw_os_error(error)) }
    }

    /// Has the kernel end the child after this much work, even if the application is gone by then.
    pub(crate) fn limit_cpu_time(&self, time: Duration) {
        let seconds = time.as_secs() + 2;
        let limit = libc::rlimit { rlim_cur: seconds, rlim_max: seconds };
        // SAFETY: `limit` is valid for the call. A refusal means that a lower limit is already in force.
        unsafe { libc::prlimit(self.pid, libc::RLIMIT_CPU, &limit, ptr::null_mut()) };
    }

    pub(crate) fn is_running(&mut self) -> bool {
        self.collect(libc::WNOHANG).is_none()
    }

    /// Waits for a child that has closed its output.
    pub(crate) fn wait(&mut self) -> Exit {
        self.collect(0).unwrap_or(Exit::Unknown)
    }

    fn collect(&mut self, flags: i32) -> Option<Exit> {
        while self.exit.is_none() {
            let mut status = 0;
            // SAFETY: `status` is valid for the call.
            self.exit = match unsafe { libc::waitpid(self.pid, &mut status, flags) } {
                0 => break,
                -1 if io::Error::last_os_error().kind() == io::ErrorKind::Interrupted => None,
                -1 => Some(Exit::Unknown),
                _ if libc::WIFSIGNALED(status) => Some(Exit::Signal(libc::WTERMSIG(status))),
                _ => Some(Exit::Code(libc::WEXITSTATUS(status))),
            };
        }
        self.exit
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        if self.is_running() {
            // SAFETY: no memory is passed. The child was just seen alive, so the group is still its own.
            unsafe { libc::kill(-self.pid, libc::SIGKILL) };
            self.wait();
        }
    }
}

/// Blocks every signal during a call, so that a thread that it starts takes none of the application's.
pub(crate) fn without_signals<T>(call: impl FnOnce() -> T) -> T {
    let (mut all, mut before) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: `sigfillset` initialises `all`, and `pthread_sigmask` initialises `before`.
    unsafe {
        libc::sigfillset(all.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_BLOCK, all.as_ptr(), before.as_mut_ptr());
    }
    let result = call();
    // SAFETY: `before` was initialised above.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), ptr::null_mut()) };
    result
}

fn duplicate(file: BorrowedFd<'_>, lowest: i32) -> io::Result<OwnedFd> {
    // SAFETY: `file` is open, and the result is a new descriptor.
    unsafe { adopt(libc::fcntl(file.as_raw_fd(), libc::F_DUPFD_CLOEXEC, lowest)) }
}

/// An empty file that exists only in memory.
pub(crate) fn memory_file() -> io::Result<File> {
    // SAFETY: the name is a C string, and the result is a new descriptor.
    unsafe { adopt(libc::memfd_create(c"clinker".as_ptr(), libc::MFD_CLOEXEC)) }.map(File::from)
}

/// # Safety
/// `result` is negative with `errno` set, or a descriptor that nothing else owns.
unsafe fn adopt(result: i32) -> io::Result<OwnedFd> {
    // SAFETY: the caller's promise.
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(unsafe { OwnedFd::from_raw_fd(result) }) }
}

/// Appends a pipe's bytes to a buffer, keeping at most `keep`, until it is closed.
/// Returns false if the time ran out first.
pub(crate) fn drain(
    mut pipe: &PipeReader,
    buffer: &mut Vec<u8>,
    keep: usize,
    time: Duration,
) -> io::Result<bool> {
    let deadline = Instant::now() + time;
    let mut watched = libc::pollfd { fd: pipe.as_raw_fd(), events: libc::POLLIN, revents: 0 };
    let mut chunk = vec![0; 1 << 14];
    while let Some(left) = deadline.checked_duration_since(Instant::now()) {
        let milliseconds = i32::try_from(left.as_millis() + 1).unwrap_or(i32::MAX);
        // SAFETY: `watched` is the one entry stated.
        match unsafe { libc::poll(&mut watched, 1, milliseconds) } {
            0 => {}
            1.. => match pipe.read(&mut chunk)? {
                0 => return Ok(true),
                count => buffer.extend_from_slice(&chunk[..count.min(keep - buffer.len())]),
            },
            _ => match io::Error::last_os_error() {
                error if error.kind() == io::ErrorKind::Interrupted => {}
                error => return Err(error),
            },
        }
    }
    Ok(false)
}
