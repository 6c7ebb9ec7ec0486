//! Copies within host memory, on several cores when that pays: one core cannot fill a PCIe link.

use std::{
    hint, ptr,
    sync::{
        Arc, OnceLock, PoisonError, RwLock,
        atomic::{AtomicU64, Ordering::*},
    },
    thread::{self, Thread},
};

use super::{
    process,
    strided::{Extent, Strided, coalesce, volume},
    units::{KIB, cores, now},
};

const MAX_HELPERS: usize = 11;
/// Smaller copies are done before a helper could join in.
const PARALLEL_BYTES: u64 = 256 * KIB;
/// Helpers stay awake this long, for the next chunk of the same transfer.
const LINGER_NS: u64 = 300_000;

/// The latest parallel copy, and how many there have been.
static LATEST: RwLock<Option<Arc<Shared>>> = RwLock::new(None);
static GENERATION: AtomicU64 = AtomicU64::new(0);

/// A box to copy between host addresses.
#[derive(Clone, Copy)]
pub(crate) struct HostCopy {
    pub from: Strided,
    pub to: Strided,
    pub extent: Extent,
}

/// A copy that threads take shares of. Bytes are counted through the box, row by row.
struct Shared {
    copy: HostCopy,
    share: u64,
    claimed: AtomicU64,
    finished: AtomicU64,
}

impl HostCopy {
    /// # Safety
    /// Both boxes must be valid memory that nothing else is writing.
    pub unsafe fn run(mut self) {
        coalesce(&mut self.from, &mut self.to, &mut self.extent);
        let total = volume(self.extent);
        if total < PARALLEL_BYTES || helpers().is_empty() {
            // SAFETY: the caller vouches for the memory.
            return unsafe { self.run_part(0, total) };
        }
        let share = (total / 32).next_power_of_two().clamp(32 * KIB, 256 * KIB);
        let shared = Arc::new(Shared { copy: self, share, claimed: 0.into(), finished: 0.into() });
        *LATEST.write().unwrap_or_else(PoisonError::into_inner) = Some(shared.clone());
        GENERATION.fetch_add(1, Release);
        // Each helper wakes two more, which spares this thread the system calls.
        helpers()[0].unpark();
        shared.work();
        let deadline = now() + LINGER_NS;
        while shared.finished.load(Acquire) < total {
            if now() < deadline { hint::spin_loop() } else { thread::yield_now() }
        }
    }

    /// # Safety
    /// As for [`HostCopy::run`].
    unsafe fn run_part(&self, mut start: u64, end: u64) {
        let [row_bytes, rows, _] = self.extent;
        while start < end {
            let line = start / row_bytes;
            let at = [start % row_bytes, line % rows, line / rows];
            let count = (row_bytes - at[0]).min(end - start);
            let (from, to) = (self.from.at(at).start as *const u8, self.to.at(at).start as *mut u8);
            // SAFETY: the bytes lie in one row of each box.
            unsafe { ptr::copy(from, to, count as usize) };
            start += count;
        }
    }
}

impl Shared {
    fn work(&self) {
        let total = volume(self.copy.extent);
        loop {
            let start = self.claimed.fetch_add(self.share, Relaxed);
            if start >= total {
                return;
            }
            let end = total.min(start + self.share);
            // SAFETY: `HostCopy::run` does not return while a claimed share is unfinished.
            unsafe { self.copy.run_part(start, end) };
            self.finished.fetch_add(end - start, Release);
        }
    }
}

fn helpers() -> &'static [Thread] {
    static HELPERS: OnceLock<Vec<Thread>> = OnceLock::new();
    HELPERS.get_or_init(|| {
        // With the caller, three quarters of the cores that the process may use.
        let count = (cores() * 3 / 4).saturating_sub(1).min(MAX_HELPERS);
        (0..count).map_while(|index| process::spawn("clinker-copy", move || help(index)).ok()).collect()
    })
}

fn help(index: usize) {
    let mut seen = 0;
    loop {
        let deadline = now() + LINGER_NS;
        while GENERATION.load(Acquire) == seen {
            if now() < deadline { hint::spin_loop() } else { thread::park() }
        }
        seen = GENERATION.load(Acquire);
        helpers().iter().skip(2 * index + 1).take(2).for_each(Thread::unpark);
        let latest = LATEST.read().unwrap_or_else(PoisonError::into_inner).clone();
        if let Some(shared) = latest {
            shared.work();
        }
    }
}
