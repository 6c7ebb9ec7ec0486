//! Records calls, builds and device commands for `clinker run --trace`.
//!
//! When tracing is off, each hook is one load and a branch.

mod journal;

use std::{cell::Cell, collections::VecDeque, sync::LazyLock};

pub use clinker_executor::now;
use clinker_executor::{Command, Place, Ticket};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use self::journal::Journal;
pub use self::journal::{MAX_BYTES, records};
use crate::{Device, Platform, settings};

/// One entry of a process's trace. Times are nanoseconds on the monotonic clock.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the fields are as their variants say")]
pub enum Record<'a> {
    /// The process that the file is of.
    Process { id: u32, name: &'a str },
    /// A thread starts on something. These nest.
    Begin { thread: u32, time: u64, kind: Kind, name: &'a str },
    /// It ends what it last began, perhaps with an OpenCL error code.
    End { thread: u32, time: u64, error: Option<i32> },
    /// A device, by its index and name, ran a command that moved so many bytes, or a variant of a kernel.
    Command {
        device: (u32, &'a str),
        times: [u64; 2],
        kind: Kind,
        name: &'a str,
        variant: &'a str,
        bytes: u64,
    },
    /// The file has reached [`MAX_BYTES`], or its disk is full.
    Full,
}

/// What time goes on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Kind {
    /// A kernel on a device.
    Kernel,
    /// A copy or fill on a device.
    Transfer,
    /// A step of building a program, within a call.
    Build,
    /// An OpenCL call.
    Call,
}

struct Tracer {
    journal: Journal,
    /// For each device, the commands whose times are not known yet, oldest first.
    running: Vec<VecDeque<Running>>,
}

struct Running {
    ticket: Ticket,
    device: &'static Device,
    kind: Kind,
    name: String,
    variant: String,
    bytes: u64,
}

static TRACER: LazyLock<Option<Mutex<Tracer>>> = LazyLock::new(|| {
    Some(Mutex::new(Tracer { journal: Journal::new(settings::trace_dir()?), running: Vec::new() }))
});

thread_local! {
    // SAFETY: `gettid` has no requirements.
    static THREAD: Cell<u32> = Cell::new(unsafe { libc::gettid() } as u32);
}

/// Whether this process is traced.
#[inline]
pub fn is_on() -> bool {
    TRACER.is_some()
}

/// A stretch of this thread's time, which ends when this is dropped.
#[must_use]
pub struct Span {
    error: Option<i32>,
}

/// Starts a span, if this process is traced.
#[inline]
pub fn span(kind: Kind, name: impl std::fmt::Display) -> Option<Span> {
    #[cold]
    fn begin(tracer: &Mutex<Tracer>, kind: Kind, name: &dyn std::fmt::Display) -> Span {
        let name = &name.to_string();
        tracer.lock().journal.write(&Record::Begin { thread: THREAD.get(), time: now(), kind, name });
        Span { error: None }
    }
    TRACER.as_ref().map(|tracer| begin(tracer, kind, &name))
}

impl Span {
    /// Notes the error that a call returns.
    pub fn fail(&mut self, code: i32) {
        self.error = Some(code);
    }
}

impl Drop for Span {
    /// Finished commands are written now, so that a process which dies after waiting has lost none.
    #[cold]
    fn drop(&mut self) {
        let (Some(tracer), time) = (&*TRACER, now()) else { return };
        let Tracer { journal, running } = &mut *tracer.lock();
        journal.write(&Record::End { thread: THREAD.get(), time, error: self.error });
        for (index, queue) in (0..).zip(running) {
            while let Some(done) = queue.pop_front_if(|command| command.ticket.is_retired()) {
                let Running { ticket, device, kind, ref name, ref variant, bytes } = done;
                if let Some(times) = ticket.times() {
                    let device = (index, device.properties().name.as_str());
                    journal.write(&Record::Command { device, times, kind, name, variant, bytes });
                }
            }
        }
    }
}

/// Wraps a job for another thread, so that its spans count as those of this one, which waits for it.
pub(crate) fn on_behalf<T>(job: impl FnOnce() -> T) -> impl FnOnce() -> T {
    let thread = is_on().then(|| THREAD.get());
    move || {
        thread.into_iter().for_each(|thread| THREAD.set(thread));
        job()
    }
}

/// Notes a command that was submitted as timed. `kernel` has its name and variant if it is a launch.
#[cold]
pub(crate) fn submitted(
    device: &Device,
    command: &Command<'_>,
    kernel: Option<&[String; 2]>,
    ticket: &Ticket,
) {
    let kernel = kernel.filter(|_| matches!(command, Command::Launch(_)));
    let [kernel, variant] = kernel.cloned().unwrap_or_default();
    let (kind, name, extent) = match command {
        Command::Marker | Command::External(_) => return,
        Command::Copy { from: Place::Host { .. }, extent, .. } => (Kind::Transfer, "write", *extent),
        Command::Copy { to: Place::Host { .. }, extent, .. } => (Kind::Transfer, "read", *extent),
        Command::Copy { extent, .. } => (Kind::Transfer, "copy", *extent),
        Command::Fill { extent, .. } => (Kind::Transfer, "fill", *extent),
        Command::Launch(_) => (Kind::Kernel, kernel.as_str(), [0; 3]),
        Command::Replay(_) => (Kind::Kernel, "command buffer", [0; 3]),
    };
    let found = Platform::get().devices().enumerate().find(|&(_, other)| other == device);
    let (Some(tracer), Some((index, device))) = (&*TRACER, found) else { return };
    let running = &mut tracer.lock().running;
    running.resize_with(running.len().max(index + 1), VecDeque::new);
    let (ticket, name, bytes) = (ticket.clone(), name.to_owned(), extent.iter().product());
    running[index].push_back(Running { ticket, device, kind, name, variant, bytes });
}
