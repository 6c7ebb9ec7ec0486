//! Living inside someone else's process: fork, exit, and threads that the application did not ask for.

use std::{
    mem::MaybeUninit,
    ptr,
    sync::{
        Mutex, OnceLock,
        atomic::{AtomicBool, AtomicUsize, Ordering::*},
    },
    thread::{self, Thread},
    time::{Duration, Instant},
};

use crate::{Error, Result, device::Gpu, lock, try_lock};

/// How long exit waits for running commands.
const EXIT_PATIENCE: Duration = Duration::from_secs(5);

static FORKED: AtomicBool = AtomicBool::new(false);
static EXITING: AtomicBool = AtomicBool::new(false);
/// Watchers that are inside [`unless_exiting`].
static WORKING: AtomicUsize = AtomicUsize::new(0);
static OPEN: Mutex<Vec<&'static Gpu>> = Mutex::new(Vec::new());

pub(crate) fn watch_for_fork() {
    extern "C" fn in_child() {
        FORKED.store(true, Relaxed);
    }
    // SAFETY: the handler is async-signal-safe.
    unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
}

/// A child has neither the driver's threads nor ours, and may have inherited held locks.
fn forked() -> bool {
    FORKED.load(Relaxed)
}

/// Whether Vulkan objects must be left as they are. Applications release theirs from static destructors,
/// which run after NVIDIA's driver has freed its own state.
pub(crate) fn must_leak() -> bool {
    forked() || EXITING.load(Relaxed)
}

pub(crate) fn check_not_forked() -> Result<()> {
    if forked() { Err(Error::Forked) } else { Ok(()) }
}

/// Arranges for the device to be quiet before the driver's own destructors run.
pub(crate) fn settle_at_exit(gpu: &'static Gpu) {
    lock(&OPEN).push(gpu);
    // SAFETY: `settle` does not unwind.
    unsafe { libc::atexit(settle) };
}

/// Lets enqueued work and its callbacks finish, and holds the watchers still. Everything else keeps
/// working, because static destructors may yet call in.
extern "C" fn settle() {
    static DEADLINE: OnceLock<Instant> = OnceLock::new();
    if forked() {
        return;
    }
    EXITING.store(true, SeqCst);
    let deadline = *DEADLINE.get_or_init(|| Instant::now() + EXIT_PATIENCE);
    let open = lock(&OPEN).clone();
    let busy = || WORKING.load(SeqCst) != 0 || open.iter().any(|gpu| gpu.background.has_callbacks());
    poll(deadline, || (!busy()).then_some(()));
    // A layer shuts down in an exit handler of its own, which comes before ours if the application made a
    // Vulkan device after we did. So the driver is called only if there is something to wait for.
    for gpu in open.into_iter().filter(|gpu| !gpu.stream.is_idle()) {
        // A static destructor may wait for the open batch, when the driver can no longer compile its kernels.
        // The locks are only tried, since a signal handler may have called `exit` while this thread held one.
        let unused = || try_lock(&gpu.stream.state).filter(|_| !gpu.scribe.is_writing());
        if let Some(mut state) = poll(deadline, unused) {
            let _ = gpu.submit_batch(&mut state);
        }
        gpu.let_submitted_work_finish(deadline.saturating_duration_since(Instant::now()));
    }
}

fn poll<T>(deadline: Instant, attempt: impl Fn() -> Option<T>) -> Option<T> {
    loop {
        match attempt() {
            None if Instant::now() < deadline => thread::sleep(Duration::from_micros(100)),
            outcome => return outcome,
        }
    }
}

/// Settles as the main thread ends. That comes before every exit handler, including those that lavapipe's
/// compiler registers later than ours and whose objects its queue thread may be using.
struct SettleWithMainThread;

impl Drop for SettleWithMainThread {
    fn drop(&mut self) {
        // SAFETY: these calls have no preconditions.
        if unsafe { libc::gettid() == libc::getpid() } {
            settle();
        }
    }
}

pub(crate) fn note_submission() {
    thread_local!(static GUARD: SettleWithMainThread = const { SettleWithMainThread });
    // It fails only once the guard has done its work.
    let _ = GUARD.try_with(|_| {
        // The main thread can end while the process goes on.
        if EXITING.load(Relaxed) {
            EXITING.store(false, SeqCst);
        }
    });
}

/// Runs a watcher's calls to the driver, or waits if the process is exiting.
pub(crate) fn unless_exiting<T>(work: impl FnOnce() -> T) -> T {
    WORKING.fetch_add(1, SeqCst);
    while EXITING.load(SeqCst) {
        WORKING.fetch_sub(1, SeqCst);
        thread::sleep(Duration::from_millis(50));
        WORKING.fetch_add(1, SeqCst);
    }
    let result = work();
    WORKING.fetch_sub(1, SeqCst);
    result
}

/// Starts a thread that takes none of the signals meant for the application.
pub fn spawn(name: &str, body: impl FnOnce() + Send + 'static) -> Result<Thread> {
    let (mut blocked, mut before) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: `sigfillset` initialises `blocked`, and `pthread_sigmask` initialises `before`.
    unsafe {
        libc::sigfillset(blocked.as_mut_ptr());
        for fault in [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL] {
            libc::sigdelset(blocked.as_mut_ptr(), fault);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, blocked.as_ptr(), before.as_mut_ptr());
    }
    // Callbacks are the application's code, so they get a stack of the usual size.
    let spawned = thread::Builder::new().name(name.to_owned()).stack_size(8 << 20).spawn(body);
    // SAFETY: `before` was initialised above.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), ptr::null_mut()) };
    spawned.map(|handle| handle.thread().clone()).map_err(|_| Error::OutOfHostMemory)
}
