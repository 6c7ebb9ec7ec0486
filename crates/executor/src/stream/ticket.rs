//! Following a submitted command.

use std::sync::Arc;

use super::{lifecycle::Stream, notifier};
use crate::{
    device::{Frontier, Timing},
    error::Result,
    host::process,
};

/// Stands for a submitted command. Cloning it is cheap, and dropping it cancels nothing.
#[derive(Clone)]
pub struct Ticket {
    pub(super) stream: &'static Stream,
    pub(super) serial: u64,
    /// The batch before its own if it is the first there, and else its own.
    pub(super) starts_after: u64,
    pub(super) timing: Option<Arc<Timing>>,
    pub(super) borrows_host_memory: bool,
}

impl Ticket {
    /// The command with all that it follows, for later ones to follow.
    #[inline]
    pub fn frontier(&self) -> Frontier {
        Frontier::at(self.stream.index, self.serial)
    }

    /// Whether the command is complete, with its results visible to the host. Polling makes progress.
    pub fn poll(&self) -> Result<bool> {
        if !self.is_retired() {
            process::check_not_forked()?;
            self.stream.poll().inspect_err(|_| self.stream.finish_deliveries())?;
        }
        Ok(self.is_retired())
    }

    /// Whether the command is already known to be complete. One atomic load: unlike [`Ticket::poll`] it
    /// does not hurry the batch along, so use it to prune lists while enqueueing.
    #[inline]
    pub fn is_retired(&self) -> bool {
        self.stream.timeline.is_retired(self.serial)
    }

    /// Whether all that it follows is known to be complete, so that this one is running or over. Behind
    /// others in its batch, a command is not seen to start until it ends; see
    /// [`Device::separate_commands`](crate::Device::separate_commands).
    pub fn has_started(&self) -> bool {
        self.stream.timeline.is_retired(self.starts_after)
    }

    /// Like [`Ticket::notify`], once the command [has started](Ticket::has_started).
    pub fn notify_start(&self, callback: impl FnOnce(Result<()>) + Send + 'static) -> Result<()> {
        process::check_not_forked()?;
        notifier::notify(self.stream, self.starts_after, Box::new(callback))
    }

    /// Waits until the command is complete: spins briefly, then sleeps.
    pub fn wait(&self) -> Result<()> {
        process::check_not_forked()?;
        self.stream.wait_for_application(self.serial)
    }

    /// Calls back once the command is complete or has failed, never from within this call. A stream's
    /// callbacks run in order on a thread of their own, with no lock held, and may submit and wait.
    pub fn notify(&self, callback: impl FnOnce(Result<()>) + Send + 'static) -> Result<()> {
        process::check_not_forked()?;
        notifier::notify(self.stream, self.serial, Box::new(callback))
    }

    /// When a timed command started and ended, on the clock of [`now`](crate::now); `None` until it is
    /// complete. The start is never before the `submit` call, nor before the end of a timed command that
    /// it follows.
    pub fn times(&self) -> Option<[u64; 2]> {
        self.timing.as_ref().filter(|_| self.is_retired()).map(|timing| timing.times())
    }

    /// Whether the command uses its [`Place::Host`](crate::Place::Host) memory until it is complete. If
    /// not, `submit` was done with that memory on return, and a blocking write need not wait.
    pub fn borrows_host_memory(&self) -> bool {
        self.borrows_host_memory
    }
}
