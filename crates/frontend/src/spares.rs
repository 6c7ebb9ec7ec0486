//! Keeps compiler processes started and waiting while the application is building programs.
//!
//! Spares are ended when the application exits, forks, or builds nothing for a while. A forked copy of
//! a gate would hold it shut, and a parent that waits for all its children would wait for ours.

use std::{
    cell::RefCell,
    sync::{
        Arc, Condvar, LazyLock, Mutex, MutexGuard, Once, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    thread,
    time::Duration,
};

use crate::{pipeline::Pipeline, process, toolchain::Toolchain};

const IDLE_LIMIT: Duration = Duration::from_secs(10);

struct Pool {
    /// The oldest first.
    spares: Vec<Pipeline>,
    /// The toolchain for which the keeper should start spares.
    wanted: Option<Arc<Toolchain>>,
    has_keeper: bool,
    exiting: bool,
}

/// Held whenever the application has the writing end of a compiler's pipe outside `spares`.
static POOL: Mutex<Pool> =
    Mutex::new(Pool { spares: Vec::new(), wanted: None, has_keeper: false, exiting: false });
static WANTED: Condvar = Condvar::new();

/// Spares can start during a compilation without slowing it.
static HAS_IDLE_CORES: LazyLock<bool> =
    LazyLock::new(|| thread::available_parallelism().is_ok_and(|cores| cores.get() >= 4));

thread_local! {
    static HELD_ACROSS_FORK: RefCell<Option<MutexGuard<'static, Pool>>> = const { RefCell::new(None) };
}

fn lock() -> MutexGuard<'static, Pool> {
    static HANDLERS: Once = Once::new();
    // SAFETY: the handlers are plain functions that stay loaded as long as they are registered.
    HANDLERS.call_once(|| unsafe {
        libc::pthread_atfork(Some(before_fork), Some(after_fork_in_parent), Some(after_fork_in_child));
        libc::atexit(at_exit);
    });
    POOL.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Calls `submit` with a spare if one is `usable` and ready. The application cannot fork meanwhile.
pub(crate) fn with_spare<T>(
    toolchain: &Arc<Toolchain>,
    usable: bool,
    submit: impl FnOnce(Option<Pipeline>) -> T,
) -> T {
    let mut pool = lock();
    pool.spares.retain_mut(|spare| spare.is_fit_for(toolchain));
    let spare = (usable && !pool.spares.is_empty()).then(|| pool.spares.remove(0));
    let result = submit(spare);
    if *HAS_IDLE_CORES {
        pool.request(toolchain);
    }
    result
}

/// Has spares started in the background.
pub(crate) fn replenish(toolchain: &Arc<Toolchain>) {
    lock().request(toolchain);
}

/// Replaces a spare where that would have slowed the compilation. Many programs build only once, so a
/// machine with few cores does this from the second time on.
pub(crate) fn after_compilation(toolchain: &Arc<Toolchain>) {
    static HAS_COMPILED: AtomicBool = AtomicBool::new(false);
    if HAS_COMPILED.swap(true, Ordering::Relaxed) {
        replenish(toolchain);
    }
}

/// Ends the spares.
pub(crate) fn retire() {
    lock().retire();
}

impl Pool {
    fn request(&mut self, toolchain: &Arc<Toolchain>) {
        if self.exiting {
            return;
        }
        self.wanted = Some(toolchain.clone());
        WANTED.notify_one();
        self.has_keeper = self.has_keeper
            || process::without_signals(|| {
                thread::Builder::new().name("clinker-spares".into()).spawn(keep).is_ok()
            });
    }

    fn retire(&mut self) {
        self.wanted = None;
        self.spares.clear();
    }
}

fn keep() {
    // Starting takes longer than a small job, so builds in a row need two.
    let count = if *HAS_IDLE_CORES { 2 } else { 1 };
    let mut pool = lock();
    loop {
        (pool, _) = WANTED
            .wait_timeout_while(pool, IDLE_LIMIT, |pool| pool.wanted.is_none())
            .unwrap_or_else(PoisonError::into_inner);
        let Some(toolchain) = pool.wanted.take() else { break };
        while pool.spares.len() < count {
            // A failure is met again, and reported, by the compilation that finds no spare.
            let Ok(spare) = Pipeline::start(&toolchain, &[], None) else { break };
            pool.spares.push(spare);
        }
    }
    pool.retire();
    pool.has_keeper = false;
}

extern "C" fn before_fork() {
    let mut pool = lock();
    pool.retire();
    // A thread that forks while it is being torn down has no slot, and goes without the lock.
    let _ = HELD_ACROSS_FORK.try_with(|held| held.replace(Some(pool)));
}

extern "C" fn after_fork_in_parent() {
    let _ = HELD_ACROSS_FORK.try_with(RefCell::take);
}

extern "C" fn after_fork_in_child() {
    if let Ok(Some(mut pool)) = HELD_ACROSS_FORK.try_with(RefCell::take) {
        pool.has_keeper = false;
    }
}

extern "C" fn at_exit() {
    let mut pool = lock();
    pool.exiting = true;
    pool.retire();
}
