//! Waiting for a program, and outliving the signals that are meant to end it.

use std::{
    io,
    mem::MaybeUninit,
    os::unix::process::{CommandExt, ExitStatusExt},
    process::{Child, Command},
    ptr,
};

const PASSED_ON: [i32; 6] =
    [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGUSR1, libc::SIGUSR2];
const POLL_INTERVAL: libc::timespec = libc::timespec { tv_sec: 0, tv_nsec: 50_000_000 };

/// A program that has been started. From then on, this process takes its signals only in [`Running::wait`].
pub struct Running {
    child: Child,
    signals: libc::sigset_t,
}

/// Starts a program, with the signal mask that this process had.
pub fn start(command: &mut Command) -> io::Result<Running> {
    let (mut signals, mut before) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: `sigemptyset` and `pthread_sigmask` initialise the sets, and the latter may follow `fork`.
    let signals = unsafe {
        libc::sigemptyset(signals.as_mut_ptr());
        for signal in PASSED_ON.into_iter().chain([libc::SIGCHLD]) {
            libc::sigaddset(signals.as_mut_ptr(), signal);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, signals.as_ptr(), before.as_mut_ptr());
        command.pre_exec(move || {
            libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), ptr::null_mut());
            Ok(())
        });
        signals.assume_init()
    };
    Ok(Running { child: command.spawn()?, signals })
}

impl Running {
    /// Waits for the program, and gives its status as a shell would. `poll` is called often, and after it ends.
    pub fn wait(self, mut poll: impl FnMut() -> io::Result<()>) -> io::Result<u8> {
        let Running { mut child, signals } = self;
        loop {
            let status = child.try_wait()?;
            poll()?;
            if let Some(status) = status {
                // The shell sees only this process exit, so it will not mention a crash.
                if status.signal().is_some_and(|signal| ![libc::SIGINT, libc::SIGPIPE].contains(&signal)) {
                    crate::say(&format!("the program was killed by {status}"));
                }
                return Ok(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0)) as u8);
            }
            let mut info = MaybeUninit::uninit();
            // SAFETY: `info` is filled in whenever a signal is returned. The child has not been reaped, so its
            // id is still its own.
            unsafe {
                let signal = libc::sigtimedwait(&signals, info.as_mut_ptr(), &POLL_INTERVAL);
                // What the terminal sends has reached the child too.
                if PASSED_ON.contains(&signal) && info.assume_init().si_code != libc::SI_KERNEL {
                    libc::kill(child.id() as libc::pid_t, signal);
                }
            }
        }
    }
}
