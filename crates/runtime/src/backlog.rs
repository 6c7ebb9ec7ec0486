//! Slows an application whose commands pile up in a queue, before they reach the device's own back-pressure.
//!
//! They may be waiting for the very thread that enqueues more, through a user event. So that thread is held
//! only for as long as they are seen to drain.

use std::{sync::mpsc, time::Duration};

use clinker_executor::Command;
use opencl_sys::CL_OUT_OF_RESOURCES;

use crate::{Context, Result, ensure};

/// A backlog that does not move for this long is taken to be waiting for the application.
pub(crate) const PATIENCE: Duration = Duration::from_secs(1);
/// A backlog that the application does not let drain is refused at this length.
pub(crate) const MAX_LENGTH: usize = 1 << 20;

/// Held commands are small.
pub(crate) const HELD_COMMANDS: usize = 1024;
/// A command with a step on the host can have megabytes of `printf` output.
pub(crate) const HOST_STEPS: usize = 16;

/// Fails if a queue's backlog of this length can take no more.
pub(crate) fn check_room(length: usize) -> Result<()> {
    ensure!(length < MAX_LENGTH, CL_OUT_OF_RESOURCES, "{length} commands are already waiting for events");
    Ok(())
}

/// Follows each addition to a backlog, with no lock held. If that brought its length to a multiple of
/// `limit`, waits until half the limit is left or nothing moves.
pub(crate) fn keep_up(context: &Context, reached: usize, limit: usize, length: impl Fn() -> usize) {
    if !reached.is_multiple_of(limit) {
        return;
    }
    let mut before = reached;
    while before > limit / 2 {
        let_devices_catch_up(context);
        let now = length();
        if now == before {
            return;
        }
        before = now;
    }
}

/// Waits for what the devices have been given, and for the host's work that follows from it.
fn let_devices_catch_up(context: &Context) {
    for device in context.devices() {
        let (sender, receiver) = mpsc::channel::<()>();
        // SAFETY: a marker touches no memory.
        let marker = unsafe { device.executor().submit(&Command::Marker, false) };
        // A failure reaches the application through its commands.
        let _ = marker.and_then(|ticket| ticket.wait().and(ticket.notify(|_| drop(sender))));
        let _ = receiver.recv_timeout(PATIENCE);
    }
}
