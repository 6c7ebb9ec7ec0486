//! A thread that submits and retires what the application leaves behind, and trims memory that stays unused.

use std::{
    sync::atomic::Ordering::*,
    thread,
    time::{Duration, Instant},
};

use super::lifecycle::Stream;
use crate::{
    error::Result,
    host::{lock, process},
};

/// How often the watcher looks in on a busy application. Waking it for each command would cost more
/// than the command.
const TICK: Duration = Duration::from_micros(150);
/// Ticks without a command before it goes to sleep.
const LINGER_TICKS: u32 = 30;
/// Idle time after which released memory goes back to the driver.
const TRIM_AFTER: Duration = Duration::from_secs(5);

/// Starts the thread, unless it is running.
#[inline]
pub(super) fn start(stream: &'static Stream) -> Result<()> {
    if stream.background.watcher.get().is_some() { Ok(()) } else { spawn_once(stream) }
}

#[cold]
fn spawn_once(stream: &'static Stream) -> Result<()> {
    let background = &stream.background;
    let _starting = lock(&background.starting);
    if background.watcher.get().is_none() {
        let watcher = process::spawn("clinker-watch", move || watch(stream))?;
        background.watcher.get_or_init(|| watcher);
    }
    Ok(())
}

fn watch(stream: &'static Stream) {
    let background = &stream.background;
    let (mut seen, mut quiet_ticks) = (0, 0);
    while stream.device().check().is_ok() {
        let steps = background.steps.load(SeqCst);
        quiet_ticks = if steps == seen { quiet_ticks + 1 } else { 0 };
        seen = steps;
        let lingering = quiet_ticks < LINGER_TICKS;
        let unsubmitted = stream.timeline.has_unsubmitted();
        // An application that is recording or waiting makes its own progress, and sooner.
        let attended = quiet_ticks == 0 || lingering && !unsubmitted && stream.waiters.load(Relaxed) != 0;
        if !attended && !stream.timeline.is_idle() {
            // A failure ends the loop, and reaches the application through its tickets.
            let _ = process::unless_exiting(|| {
                stream.submit_batch(&mut stream.lock())?;
                if lingering { stream.poll() } else { stream.advance() }
            });
        }
        if lingering {
            thread::sleep(TICK);
        } else if stream.timeline.is_idle() {
            sleep(stream, seen);
            quiet_ticks = 0;
        }
    }
    process::unless_exiting(|| stream.abandon_batches());
    loop {
        sleep(stream, background.steps.load(SeqCst));
    }
}

/// Sleeps until there is a new step or newly released memory.
fn sleep(stream: &Stream, seen: u64) {
    let background = &stream.background;
    {
        // A step is now either counted already, or will see that it must wake us.
        let _recording = stream.lock();
        background.asleep.store(true, SeqCst);
    }
    let undisturbed = || background.asleep.load(SeqCst) && background.steps.load(SeqCst) == seen;
    let deadline = Instant::now() + TRIM_AFTER;
    while let Some(left) = deadline.checked_duration_since(Instant::now()).filter(|_| undisturbed()) {
        thread::park_timeout(left);
    }
    if undisturbed() {
        process::unless_exiting(|| stream.streams.context.heap.trim());
    }
    while undisturbed() {
        thread::park();
    }
    background.asleep.store(false, SeqCst);
}
