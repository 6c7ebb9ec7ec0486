//! Bringing a device's streams to rest when the process exits.

use std::{
    sync::atomic::Ordering::{Acquire, Relaxed},
    time::Instant,
};

use super::lifecycle::{Stream, Streams};
use crate::host::{
    process::{Settle, poll_until},
    try_lock,
};

impl Settle for Streams {
    fn has_callbacks(&self) -> bool {
        self.iter().any(|stream| stream.background.has_callbacks())
    }

    fn finish_work(&self, deadline: Instant) {
        // Another thread may be in the middle of a command. The locks are only tried, since a signal handler may
        // have called `exit` while this thread held one.
        let is_writing = || self.iter().any(|stream| stream.submitter.is_writing());
        let can_submit = || !is_writing() && !self.device().is_any_queue_locked();
        let states = poll_until(deadline, || try_lock(&self.states).filter(|_| can_submit()));
        // A layer shuts down in an exit handler of its own, which comes before ours if the application made a
        // Vulkan device after we did, and before the last of ours in any case. So the driver is called only if there is
        // something new to wait for.
        let is_busy = |Stream { timeline, .. }: &&Stream| {
            !timeline.is_idle() && timeline.recorded.load(Acquire) > timeline.settled.load(Relaxed)
        };
        let busy = || self.iter().filter(is_busy);
        // A static destructor may wait for the open batch, when the driver can no longer compile its kernels.
        if let Some(mut states) = states {
            busy().for_each(|stream| _ = stream.submit_batch(&mut states[stream.index]));
        }
        // Nothing is retired, because the targets of readbacks may be gone. A failure has been logged, and there
        // is nobody left to tell.
        for Stream { timeline, .. } in busy() {
            let patience = deadline.saturating_duration_since(Instant::now());
            timeline.settled.store(timeline.recorded.load(Acquire), Relaxed);
            let _ = timeline.sleep_until(timeline.submitted.load(Acquire), patience);
        }
    }
}
