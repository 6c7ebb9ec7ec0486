//! Living inside someone else's process: fork, exit, and threads that the application did not ask for.
//!
//! `exit` destroys a driver's static objects while other threads go on. So a handler of ours runs first. It waits
//! for the threads that are inside the driver and for the device's work, and from then on other threads are kept out.

use std::{
    cell::Cell,
    mem::MaybeUninit,
    ptr,
    sync::{
        Mutex, OnceLock,
        atomic::{AtomicBool, AtomicUsize, Ordering::*},
    },
    thread::{self, Thread},
    time::{Duration, Instant},
};

use super::{float_mode::in_default_float_mode, sync::lock};
use crate::error::{Error, Result};

/// How long exit waits for running commands.
const EXIT_PATIENCE: Duration = Duration::from_secs(5);
/// How long it waits for the driver's compiler, which cannot be stopped and always ends.
const COMPILER_PATIENCE: Duration = Duration::from_secs(60);
/// How long the application's other threads are then held. If the process lasts longer, a static destructor may be
/// waiting for one of them.
const GRACE: Duration = Duration::from_secs(1);
/// Exit handlers cannot be removed, so the ends of threads add no more than this many.
const MAX_HANDLERS: usize = 256;

static FORKED: AtomicBool = AtomicBool::new(false);
static EXITING: AtomicBool = AtomicBool::new(false);
/// Watchers that are inside [`unless_exiting`].
static WORKING: AtomicUsize = AtomicUsize::new(0);
/// Calls of [`in_driver`] that are under way.
static IN_DRIVER: AtomicUsize = AtomicUsize::new(0);
/// When exit first finished waiting.
static SETTLED: OnceLock<Instant> = OnceLock::new();
static OPEN: Mutex<Vec<&'static dyn Settle>> = Mutex::new(Vec::new());

/// What exit waits for.
pub(crate) trait Settle: Sync {
    /// Whether a callback is running or has yet to, and so may start more work.
    fn has_callbacks(&self) -> bool;
    /// Lets the work so far finish. This thread may hold any lock, if a signal handler called `exit`.
    fn finish_work(&self, deadline: Instant);
}

/// What becomes of a thread that needs the driver during exit.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// It is held until the grace is over.
    Application,
    /// Likewise, but it may compile nothing more.
    Background,
    /// It goes on: it is the one that is exiting, or one that exit waits for.
    Awaited,
}

thread_local! {
    static ROLE: Cell<Role> = const { Cell::new(Role::Application) };
    /// This thread's part of [`IN_DRIVER`].
    static OWN_CALLS: Cell<usize> = const { Cell::new(0) };
}

pub(crate) fn watch_for_fork() {
    extern "C" fn in_child() {
        FORKED.store(true, Relaxed);
    }
    // SAFETY: the handler is async-signal-safe.
    unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
}

/// Whether this process was forked after its parent started Vulkan. A child has neither the driver's threads nor
/// ours, and may have inherited held locks.
#[inline]
pub fn is_forked() -> bool {
    FORKED.load(Relaxed)
}

/// Whether Vulkan objects must be left as they are. Applications release theirs from static destructors,
/// which run after NVIDIA's driver has freed its own state.
pub(crate) fn must_leak() -> bool {
    is_forked() || EXITING.load(Relaxed)
}

pub(crate) fn check_not_forked() -> Result<()> {
    if is_forked() { Err(Error::Forked) } else { Ok(()) }
}

/// Puts libm's functions among the process's global symbols.
pub(crate) fn publish_libm() {
    // SAFETY: the name ends in NUL, and with `RTLD_NOLOAD` no code runs.
    unsafe { libc::dlopen(c"libm.so.6".as_ptr(), libc::RTLD_LAZY | libc::RTLD_GLOBAL | libc::RTLD_NOLOAD) };
}

/// Arranges for a stream to be quiet before the driver's own destructors run.
pub(crate) fn settle_at_exit(stream: &'static dyn Settle) {
    lock(&OPEN).push(stream);
    // SAFETY: `settle` does not unwind.
    unsafe { libc::atexit(settle) };
}

/// Lets calls into the driver, enqueued work and its callbacks finish, and holds the watchers still. Everything
/// keeps working for this thread, because static destructors may yet call in.
extern "C" fn settle() {
    static START: OnceLock<Instant> = OnceLock::new();
    static DEADLINE: OnceLock<Instant> = OnceLock::new();
    if is_forked() {
        return;
    }
    ROLE.set(Role::Awaited);
    EXITING.store(true, SeqCst);
    // A signal handler may have called `exit` from within the driver.
    let has_left = || (IN_DRIVER.load(SeqCst) == OWN_CALLS.get()).then_some(());
    poll_until(*START.get_or_init(Instant::now) + COMPILER_PATIENCE, has_left);

    let deadline = *DEADLINE.get_or_init(|| Instant::now() + EXIT_PATIENCE);
    let open = lock(&OPEN).clone();
    let busy = || WORKING.load(SeqCst) != 0 || open.iter().any(|stream| stream.has_callbacks());
    poll_until(deadline, || (!busy()).then_some(()));
    for stream in open {
        stream.finish_work(deadline);
    }
    SETTLED.get_or_init(Instant::now);
}

pub(crate) fn poll_until<T>(deadline: Instant, attempt: impl Fn() -> Option<T>) -> Option<T> {
    loop {
        match attempt() {
            None if Instant::now() < deadline => thread::sleep(Duration::from_micros(100)),
            outcome => return outcome,
        }
    }
}

/// Exit handlers run in reverse order, and lavapipe's compiler adds its own whenever it first needs an object. But
/// `exit` destroys its caller's thread-local values before it runs any, so a handler that is added then comes
/// first. If only the thread is ending, the handler is one more that will find nothing to do.
struct SettleFirst;

impl Drop for SettleFirst {
    fn drop(&mut self) {
        static HANDLERS: AtomicUsize = AtomicUsize::new(0);
        // SAFETY: the first two calls have no preconditions, and `settle` does not unwind.
        unsafe {
            if libc::gettid() == libc::getpid() || HANDLERS.fetch_add(1, Relaxed) < MAX_HANDLERS {
                libc::atexit(settle);
            }
        }
    }
}

#[inline]
extern "C" fn settle_first_if_this_thread_exits() {
    thread_local!(static GUARD: SettleFirst = const { SettleFirst });
    // It fails only once the guard has done its work.
    let _ = GUARD.try_with(|_| ());
}

/// The thread that loads the library is mostly the main one, which may leave every call to others.
#[used]
// SAFETY: the loader calls what is in this section with arguments that a C function may ignore.
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = settle_first_if_this_thread_exits;

/// Comes before any use of a device, with no lock of ours held.
#[inline]
pub(crate) fn admit() -> Result<()> {
    check_not_forked()?;
    settle_first_if_this_thread_exits();
    while EXITING.load(Relaxed) && is_held() {
        thread::sleep(Duration::from_millis(10));
    }
    Ok(())
}

/// Whether this thread must keep out of the driver, given that the process is exiting.
#[cold]
fn is_held() -> bool {
    ROLE.get() != Role::Awaited
        && OWN_CALLS.get() == 0
        && SETTLED.get().is_none_or(|settled| settled.elapsed() < GRACE)
}

/// Runs slow calls into the driver, which may compile or start threads. Exit waits for them, and they see the
/// default float mode.
pub(crate) fn in_driver<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    struct Call;
    impl Drop for Call {
        fn drop(&mut self) {
            OWN_CALLS.set(OWN_CALLS.get() - 1);
            IN_DRIVER.fetch_sub(1, SeqCst);
        }
    }
    loop {
        admit()?;
        // Either exit sees this count, or this thread sees the exit.
        IN_DRIVER.fetch_add(1, SeqCst);
        let is_exiting = EXITING.load(SeqCst);
        let must_wait = is_exiting && is_held();
        OWN_CALLS.set(OWN_CALLS.get() + 1);
        let _call = Call;
        if is_exiting && ROLE.get() == Role::Background {
            return Err(Error::Exiting);
        }
        if !must_wait {
            return in_default_float_mode(work);
        }
    }
}

/// Marks this thread as one whose work exit waits for.
pub(crate) fn become_awaited() {
    ROLE.set(Role::Awaited);
}

/// Prepares a job for a new thread that this one will wait for. At exit that thread is treated as this one would
/// be, and it computes in the default float mode.
pub fn delegate<T>(job: impl FnOnce() -> T) -> impl FnOnce() -> T {
    settle_first_if_this_thread_exits();
    let role = ROLE.get();
    move || {
        ROLE.set(role);
        in_default_float_mode(job)
    }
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

/// Starts a thread that takes none of the signals meant for the application, and computes in the default float
/// mode. Once the process is exiting, it can make no pipeline.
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
    let body = || {
        ROLE.set(Role::Background);
        in_default_float_mode(body);
    };
    // Callbacks are the application's code, so they get a stack of the usual size.
    let spawned = thread::Builder::new().name(name.to_owned()).stack_size(8 << 20).spawn(body);
    // SAFETY: `before` was initialised above.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), ptr::null_mut()) };
    spawned.map(|handle| handle.thread().clone()).map_err(|_| Error::OutOfHostMemory)
}
