//! What a stream shares with its watcher and its notifier. Both threads sleep when there is nothing to do.

use std::{
    collections::BTreeMap,
    sync::{
        Mutex, OnceLock,
        atomic::{AtomicBool, AtomicU64, Ordering::*},
    },
    thread::Thread,
};

use crate::{error::Result, host::lock};

pub(super) type Callback = Box<dyn FnOnce(Result<()>) + Send>;

/// Aligned, because each launch changes it while other threads read its neighbours.
#[derive(Default)]
#[repr(align(128))]
pub(crate) struct Background {
    pub(super) watcher: OnceLock<Thread>,
    pub(super) starting: Mutex<()>,
    pub(super) asleep: AtomicBool,
    /// Steps recorded so far.
    pub(super) steps: AtomicU64,
    pub(super) callbacks: Mutex<Callbacks>,
}

#[derive(Default)]
pub(super) struct Callbacks {
    pub(super) notifier: Option<Thread>,
    /// By batch, then by order of arrival.
    pub(super) pending: BTreeMap<(u64, u64), Callback>,
    pub(super) arrivals: u64,
    /// One has left `pending`, and may yet start more commands.
    pub(super) is_running: bool,
}

impl Background {
    /// Called with the stream locked.
    #[inline]
    pub(super) fn note_step(&self) {
        self.steps.store(self.steps.load(Relaxed) + 1, Release);
        self.wake();
    }

    /// Wakes the watcher, if it is asleep.
    #[inline]
    pub fn wake(&self) {
        if self.asleep.load(SeqCst)
            && self.asleep.swap(false, SeqCst)
            && let Some(watcher) = self.watcher.get()
        {
            watcher.unpark();
        }
    }

    pub(super) fn has_callbacks(&self) -> bool {
        let callbacks = lock(&self.callbacks);
        callbacks.is_running || !callbacks.pending.is_empty()
    }
}
