//! A thread that runs callbacks, in the order of their batches.

use std::{
    panic::{self, AssertUnwindSafe},
    thread,
};

use super::{background::Callback, lifecycle::Stream};
use crate::{
    error::Result,
    host::{lock, process},
};

/// Calls back once a batch is retired, or the device is lost.
pub(super) fn notify(stream: &'static Stream, serial: u64, callback: Callback) -> Result<()> {
    let mut callbacks = lock(&stream.background.callbacks);
    let notifier = match callbacks.notifier.clone() {
        Some(notifier) => notifier,
        None => {
            callbacks.notifier.insert(process::spawn("clinker-notify", move || call_back(stream))?).clone()
        }
    };
    callbacks.arrivals += 1;
    let key = (serial, callbacks.arrivals);
    callbacks.pending.insert(key, callback);
    drop(callbacks);
    notifier.unpark();
    Ok(())
}

fn call_back(stream: &'static Stream) {
    process::become_awaited();
    loop {
        let mut callbacks = lock(&stream.background.callbacks);
        callbacks.is_running = false;
        let Some(first) = callbacks.pending.first_entry() else {
            drop(callbacks);
            thread::park();
            continue;
        };
        let outcome = match stream.device().check() {
            _ if stream.timeline.is_retired(first.key().0) => Ok(()),
            Err(error) => Err(error),
            Ok(()) => {
                // One batch at a time, since a callback for an earlier one may yet arrive. A failure is
                // seen on the next turn.
                drop(callbacks);
                let _ = stream.advance();
                continue;
            }
        };
        let callback = first.remove();
        callbacks.is_running = true;
        drop(callbacks);
        if outcome.is_err() {
            stream.finish_deliveries();
        }

        if panic::catch_unwind(AssertUnwindSafe(|| callback(outcome))).is_err() {
            log::error!("a completion callback panicked");
        }
    }
}
