//! A device's own two threads. The watcher submits and retires what the application leaves behind, and
//! the notifier runs callbacks. Both sleep when there is nothing to do.

use std::{
    collections::BTreeMap,
    panic::{self, AssertUnwindSafe},
    sync::{
        Mutex, OnceLock,
        atomic::{AtomicBool, AtomicU64, Ordering::*},
    },
    thread::{self, Thread},
    time::{Duration, Instant},
};

use crate::{Result, device::Gpu, lock, process};

/// How often the watcher looks in on a busy application. Waking it for each command would cost more
/// than the command.
const TICK: Duration = Duration::from_micros(150);
/// Ticks without a command before it goes to sleep.
const LINGER_TICKS: u32 = 30;
/// Idle time after which released memory goes back to the driver.
const TRIM_AFTER: Duration = Duration::from_secs(5);

type Callback = Box<dyn FnOnce(Result<()>) + Send>;

/// Aligned, because each launch changes it while other threads read its neighbours.
#[derive(Default)]
#[repr(align(128))]
pub(crate) struct Background {
    watcher: OnceLock<Thread>,
    starting: Mutex<()>,
    asleep: AtomicBool,
    /// Steps recorded so far.
    steps: AtomicU64,
    callbacks: Mutex<Callbacks>,
}

#[derive(Default)]
struct Callbacks {
    notifier: Option<Thread>,
    /// By batch, then by order of arrival.
    pending: BTreeMap<(u64, u64), Callback>,
    arrivals: u64,
    /// One has left `pending`, and may yet start more commands.
    is_running: bool,
}

impl Background {
    pub fn start(&self, gpu: &'static Gpu) -> Result<()> {
        if self.watcher.get().is_none() {
            let _starting = lock(&self.starting);
            if self.watcher.get().is_none() {
                let watcher = process::spawn("clinker-watch", move || watch(gpu))?;
                self.watcher.get_or_init(|| watcher);
            }
        }
        Ok(())
    }

    /// Called with the stream locked.
    pub fn note_step(&self) {
        self.steps.store(self.steps.load(Relaxed) + 1, Release);
        self.wake();
    }

    pub fn wake(&self) {
        if self.asleep.load(SeqCst)
            && self.asleep.swap(false, SeqCst)
            && let Some(watcher) = self.watcher.get()
        {
            watcher.unpark();
        }
    }

    pub fn has_callbacks(&self) -> bool {
        let callbacks = lock(&self.callbacks);
        callbacks.is_running || !callbacks.pending.is_empty()
    }

    pub fn notify(&self, gpu: &'static Gpu, serial: u64, callback: Callback) -> Result<()> {
        let mut callbacks = lock(&self.callbacks);
        let notifier = match callbacks.notifier.clone() {
            Some(notifier) => notifier,
            None => {
                callbacks.notifier.insert(process::spawn("clinker-notify", move || call_back(gpu))?).clone()
            }
        };
        callbacks.arrivals += 1;
        let key = (serial, callbacks.arrivals);
        callbacks.pending.insert(key, callback);
        drop(callbacks);
        notifier.unpark();
        Ok(())
    }
}

fn watch(gpu: &'static Gpu) {
    let (background, stream) = (&gpu.background, &gpu.stream);
    let (mut seen, mut quiet_ticks) = (0, 0);
    while stream.check().is_ok() {
        let steps = background.steps.load(SeqCst);
        quiet_ticks = if steps == seen { quiet_ticks + 1 } else { 0 };
        seen = steps;
        let lingering = quiet_ticks < LINGER_TICKS;
        let unsubmitted = stream.recorded.load(Acquire) > stream.submitted.load(Acquire);
        // An application that is recording or waiting makes its own progress, and sooner.
        let attended = quiet_ticks == 0 || lingering && !unsubmitted && stream.waiters.load(Relaxed) != 0;
        if !attended && !stream.is_idle() {
            // A failure ends the loop, and reaches the application through its tickets.
            let _ = process::unless_exiting(|| {
                gpu.submit_batch(&mut lock(&stream.state))?;
                if lingering { gpu.hurry() } else { advance(gpu) }
            });
        }
        if lingering {
            thread::sleep(TICK);
        } else if stream.is_idle() {
            sleep(gpu, seen);
            quiet_ticks = 0;
        }
    }
    process::unless_exiting(|| gpu.abandon_batches());
    loop {
        sleep(gpu, background.steps.load(SeqCst));
    }
}

/// Sleeps until one more batch is retired, if there is one.
fn advance(gpu: &Gpu) -> Result<()> {
    let next = gpu.stream.retired.load(Acquire) + 1;
    gpu.wait_spinning(next.min(gpu.stream.recorded.load(Acquire)), 0)
}

/// Sleeps until there is a new step or newly released memory.
fn sleep(gpu: &Gpu, seen: u64) {
    let background = &gpu.background;
    {
        // A step is now either counted already, or will see that it must wake us.
        let _recording = lock(&gpu.stream.state);
        background.asleep.store(true, SeqCst);
    }
    let undisturbed = || background.asleep.load(SeqCst) && background.steps.load(SeqCst) == seen;
    let deadline = Instant::now() + TRIM_AFTER;
    while let Some(left) = deadline.checked_duration_since(Instant::now()).filter(|_| undisturbed()) {
        thread::park_timeout(left);
    }
    if undisturbed() {
        process::unless_exiting(|| gpu.heap.trim());
    }
    while undisturbed() {
        thread::park();
    }
    background.asleep.store(false, SeqCst);
}

fn call_back(gpu: &'static Gpu) {
    process::become_awaited();
    loop {
        let mut callbacks = lock(&gpu.background.callbacks);
        callbacks.is_running = false;
        let Some(first) = callbacks.pending.first_entry() else {
            drop(callbacks);
            thread::park();
            continue;
        };
        let outcome = match gpu.stream.check() {
            _ if gpu.stream.is_retired(first.key().0) => Ok(()),
            Err(error) => Err(error),
            Ok(()) => {
                // One batch at a time, since a callback for an earlier one may yet arrive. A failure is
                // seen on the next turn.
                drop(callbacks);
                let _ = advance(gpu);
                continue;
            }
        };
        let callback = first.remove();
        callbacks.is_running = true;
        drop(callbacks);
        if outcome.is_err() {
            gpu.finish_deliveries();
        }

        if panic::catch_unwind(AssertUnwindSafe(|| callback(outcome))).is_err() {
            log::error!("a completion callback panicked");
        }
    }
}
