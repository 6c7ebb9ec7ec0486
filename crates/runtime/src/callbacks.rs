//! Running the application's callbacks.

use std::{
    cell::Cell,
    sync::{
        LazyLock,
        atomic::{AtomicUsize, Ordering::Relaxed},
        mpsc,
    },
    thread,
    time::{Duration, Instant},
};

use opencl_sys::CL_OUT_OF_RESOURCES;
use parking_lot::Mutex;

use crate::{Result, backlog, ensure};

pub(crate) type Callback = Box<dyn FnOnce() + Send>;

/// With this many callbacks due, setting another waits.
const MAX_DUE: usize = 4096;

/// How many callbacks have been given to the thread, and how many it has finished.
static GIVEN: AtomicUsize = AtomicUsize::new(0);
static FINISHED: AtomicUsize = AtomicUsize::new(0);

thread_local!(static RUNS_CALLBACKS: Cell<bool> = const { Cell::new(false) });

fn run(callback: Callback) {
    callback();
    FINISHED.fetch_add(1, Relaxed);
}

/// Runs a callback on a thread kept for the purpose, in the order of these calls. A callback that blocks
/// there holds up other callbacks, but no command.
pub(crate) fn run_later(callback: impl FnOnce() + Send + 'static) {
    static THREAD: LazyLock<mpsc::Sender<Callback>> = LazyLock::new(|| {
        let (sender, receiver) = mpsc::channel::<Callback>();
        let serve = || {
            RUNS_CALLBACKS.set(true);
            receiver.into_iter().for_each(run);
        };
        if let Err(error) = clinker_executor::spawn("clinker-callback", serve) {
            log::warn!("no thread for callbacks, so they may hold up commands: {error}");
        }
        sender
    });
    GIVEN.fetch_add(1, Relaxed);
    if let Err(mpsc::SendError(callback)) = THREAD.send(Box::new(callback)) {
        run(callback);
    }
}

/// Comes before the application sets a callback, and slows it to the pace at which its callbacks run. One
/// that does not return may be waiting for the caller, so the caller then goes on, up to a limit.
pub fn make_room_for_callback() -> Result<()> {
    /// The value of `FINISHED` at which a caller last gave up.
    static STUCK_AT: AtomicUsize = AtomicUsize::new(usize::MAX);
    let due = || GIVEN.load(Relaxed).saturating_sub(FINISHED.load(Relaxed));

    let mut last_progress = None;
    while due() >= MAX_DUE && !RUNS_CALLBACKS.get() && STUCK_AT.load(Relaxed) != FINISHED.load(Relaxed) {
        let finished = FINISHED.load(Relaxed);
        match last_progress {
            Some((seen, time)) if seen == finished && Instant::now() > time + backlog::PATIENCE => {
                STUCK_AT.store(finished, Relaxed)
            }
            Some((seen, _)) if seen == finished => thread::sleep(Duration::from_micros(200)),
            _ => last_progress = Some((finished, Instant::now())),
        }
    }
    ensure!(due() < backlog::MAX_LENGTH, CL_OUT_OF_RESOURCES, "a callback is holding up too many others");
    Ok(())
}

/// An object's destructor callbacks. They run when this is dropped, the last added first.
#[derive(Default)]
pub struct Destructors(Mutex<Vec<Callback>>);

impl Destructors {
    /// Adds a callback.
    pub fn push(&self, callback: impl FnOnce() + Send + 'static) {
        self.0.lock().push(Box::new(callback));
    }

    pub(crate) fn is_empty(&mut self) -> bool {
        self.0.get_mut().is_empty()
    }
}

impl Drop for Destructors {
    fn drop(&mut self) {
        self.0.get_mut().drain(..).rev().for_each(|callback| callback());
    }
}
