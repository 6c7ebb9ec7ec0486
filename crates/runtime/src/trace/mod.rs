//! Records calls, builds and device commands for `clinker run --trace` and `--profile`.
//!
//! When tracing is off, each hook is one load and a branch.

mod commands;
mod journal;
mod record;

use std::{cell::Cell, collections::VecDeque, sync::LazyLock};

use clinker_executor::Ticket;
pub use clinker_executor::now;
use parking_lot::Mutex;

pub(crate) use self::commands::{Pending, Tag, Tagged, enqueued, event_made, queue_made, step};
use self::journal::Journal;
pub use self::{
    commands::user_event_set,
    journal::{MAX_BYTES, records},
    record::{Action, Kind, Launch, Record, Step},
};
use crate::settings;

struct Tracer {
    journal: Journal,
    /// How many have been enqueued.
    commands: u64,
    /// How many steps have been submitted.
    steps: u64,
    /// The steps whose times are not known yet. Those of one chain retire in order, which those of a queue need not.
    running: Vec<VecDeque<Running>>,
}

struct Running {
    ticket: Ticket,
    device: u32,
    number: u64,
}

impl Running {
    /// Whether this cannot retire before another.
    fn follows(&self, other: &Running) -> bool {
        let mut both = self.ticket.frontier();
        both.add(other.ticket.frontier());
        self.device == other.device && both == self.ticket.frontier()
    }
}

static TRACER: LazyLock<Option<Mutex<Tracer>>> = LazyLock::new(|| {
    let journal = Journal::new(settings::trace_dir()?);
    Some(Mutex::new(Tracer { journal, commands: 0, steps: 0, running: Vec::new() }))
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

/// Whether launches are to be recorded with the driver's statistics.
pub(crate) fn wants_statistics() -> bool {
    is_on() && settings::profile()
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
        let Tracer { journal, running, .. } = &mut *tracer.lock();
        journal.write(&Record::End { thread: THREAD.get(), time, error: self.error });
        running.retain_mut(|steps| {
            while let Some(Running { ticket, number, .. }) =
                steps.pop_front_if(|step| step.ticket.is_retired())
            {
                if let Some(times) = ticket.times() {
                    journal.write(&Record::Ran { number, times });
                }
            }
            !steps.is_empty()
        });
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
