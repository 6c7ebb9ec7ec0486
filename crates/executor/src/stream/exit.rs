//! Bringing a stream to rest when the process exits.

use std::{sync::atomic::Ordering::Acquire, time::Instant};

use super::lifecycle::Stream;
use crate::host::{
    process::{Settle, poll_until},
    try_lock,
};

impl Settle for Stream {
    fn has_callbacks(&self) -> bool {
        self.background.has_callbacks()
    }

    fn finish_work(&self, deadline: Instant) {
        // Another thread may be in the middle of a command. The locks are only tried, since a signal handler may
        // have called `exit` while this thread held one.
        let state = poll_until(deadline, || try_lock(&self.state).filter(|_| !self.submitter.is_writing()));
        // A layer shuts down in an exit handler of its own, which comes before ours if the application made a
        // Vulkan device after we did. So the driver is called only if there is something to wait for.
        if self.timeline.is_idle() {
            return;
        }
        // A static destructor may wait for the open batch, when the driver can no longer compile its kernels.
        if let Some(mut state) = state {
            let _ = self.submit_batch(&mut state);
        }
        // Nothing is retired, because the targets of readbacks may be gone. A failure has been logged, and there
        // is nobody left to tell.
        let patience = deadline.saturating_duration_since(Instant::now());
        let _ = self.timeline.sleep_until(self.timeline.submitted.load(Acquire), patience);
    }
}
