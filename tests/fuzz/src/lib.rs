//! The driver of the fuzz targets. A target is an ordinary test, named `fuzz_*`, that makes one input from
//! each seed, so a failure is reproduced from its seed alone.
//!
//! | Variable | Meaning |
//! |---|---|
//! | `CLINKER_FUZZ_SEEDS` | `FIRST..END`, or `FIRST..`, in place of each target's short range. |
//! | `CLINKER_FUZZ_SECONDS` | Stop after this long. The range has no end unless one is given. |

mod mutate;

use std::{
    cell::Cell,
    env,
    io::{Cursor, Write},
    ops::Range,
    panic::{AssertUnwindSafe, catch_unwind},
    process,
    sync::{
        atomic::{AtomicU64, Ordering::Relaxed},
        mpsc::{self, RecvTimeoutError},
    },
    thread,
    time::{Duration, Instant},
};

pub use fastrand::Rng;
pub use mutate::mutate;

/// An input that takes this long counts as a hang. It is generous, for a busy machine.
const HANG: Duration = Duration::from_secs(120);
/// A run ends once this many seeds have failed.
const MAX_FAILURES: usize = 20;

/// What the code under test made of an input. A wrong answer is a panic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It took the input.
    Accepted,
    /// It gave an error.
    Refused,
}

impl From<bool> for Verdict {
    fn from(accepted: bool) -> Verdict {
        if accepted { Verdict::Accepted } else { Verdict::Refused }
    }
}

thread_local!(static SEED: Cell<Option<u64>> = const { Cell::new(None) });

/// Runs a target as [`for_each_seed`] does, and also fails if the inputs are all accepted or all refused.
pub fn run(count: u64, mut target: impl FnMut(&mut Rng) -> Verdict) {
    let (mut accepted, mut refused) = (0, 0);
    for_each_seed(count, |random| match target(random) {
        Verdict::Accepted => accepted += 1,
        Verdict::Refused => refused += 1,
    });
    println!("{accepted} accepted, {refused} refused");
    assert!(accepted + refused < count || accepted.min(refused) > 0, "the inputs must get both verdicts");
}

/// Calls `case` with a generator for each seed below `count`, or those that the environment asks for.
/// Fails with the seeds that panic, abort or hang.
pub fn for_each_seed(count: u64, mut case: impl FnMut(&mut Rng)) {
    let seconds =
        env::var("CLINKER_FUZZ_SECONDS").ok().map(|text| text.parse().expect("a number of seconds"));
    let seeds = chosen_seeds().unwrap_or(0..if seconds.is_some() { u64::MAX } else { count });
    let limit = seconds.map_or(Duration::MAX, Duration::from_secs);
    let name = thread::current().name().unwrap_or_default().to_owned();
    // SAFETY: the handler only reads a plain thread-local variable and writes to a descriptor.
    unsafe { libc::signal(libc::SIGABRT, name_the_seed as *const () as libc::sighandler_t) };

    let (current, started) = (AtomicU64::new(seeds.start), Instant::now());
    let mut failures = Vec::new();
    thread::scope(|scope| {
        let (_running, ended) = mpsc::channel::<()>();
        scope.spawn(|| watch(&name, &current, ended));
        for seed in seeds.clone() {
            current.store(seed, Relaxed);
            SEED.set(Some(seed));
            if catch_unwind(AssertUnwindSafe(|| case(&mut Rng::with_seed(seed)))).is_err() {
                eprintln!("that was seed {seed}");
                failures.push(seed);
            }
            if failures.len() == MAX_FAILURES || started.elapsed() >= limit {
                break;
            }
        }
    });
    SEED.set(None);

    let (wall, cpu) = (started.elapsed().as_secs_f32(), thread_cpu_time().as_secs_f32());
    let tried = seeds.start..current.into_inner() + 1;
    println!("{name}: seeds {tried:?}, {wall:.0} s, {cpu:.0} s of CPU");
    assert!(failures.is_empty(), "these seeds fail: {failures:?}");
}

fn chosen_seeds() -> Option<Range<u64>> {
    let text = env::var("CLINKER_FUZZ_SEEDS").ok()?;
    let (first, end) = text.split_once("..").expect("seeds are FIRST..END");
    let number = |text: &str| text.parse().expect("a seed is a number");
    Some(number(first)..if end.is_empty() { u64::MAX } else { number(end) })
}

/// Ends the process if one seed stays current for too long.
fn watch(name: &str, current: &AtomicU64, ended: mpsc::Receiver<()>) {
    let mut seen = None;
    while ended.recv_timeout(HANG) == Err(RecvTimeoutError::Timeout) {
        let seed = current.load(Relaxed);
        if seen.replace(seed) == Some(seed) {
            // Not `eprintln!`, whose text the test harness would hold back.
            let _ = writeln!(std::io::stderr(), "{name}: seed {seed} hangs");
            process::exit(1);
        }
    }
}

/// Overflowing the stack and running out of memory abort, and cannot be caught.
extern "C" fn name_the_seed(_: libc::c_int) {
    let mut line = Cursor::new([0u8; 48]);
    if let Some(seed) = SEED.get()
        && writeln!(line, "seed {seed} aborts").is_ok()
    {
        // SAFETY: that many bytes of the line have been written.
        unsafe { libc::write(libc::STDERR_FILENO, line.get_ref().as_ptr().cast(), line.position() as usize) };
    }
}

fn thread_cpu_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is writable, and this clock always exists.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}
