//! Threads for compiling. The application's may have small stacks, which drivers' compilers overrun.

use std::{
    mem::MaybeUninit,
    ptr,
    sync::atomic::{AtomicBool, AtomicUsize, Ordering},
    thread,
};

use opencl_sys::*;

use crate::{Error, Result, trace};

const STACK_BYTES: usize = 32 << 20;

fn builder() -> thread::Builder {
    thread::Builder::new().name("clinker-build".into()).stack_size(STACK_BYTES)
}

/// Makes a write past the process's limit on file sizes fail, where it would have ended the process. The
/// signal goes to the writing thread, and is discarded with it. Threads that this one starts inherit the mask.
fn survive_file_size_limit() {
    let mut signals = MaybeUninit::uninit();
    // SAFETY: `sigemptyset` initialises the set.
    unsafe {
        libc::sigemptyset(signals.as_mut_ptr());
        libc::sigaddset(signals.as_mut_ptr(), libc::SIGXFSZ);
        libc::pthread_sigmask(libc::SIG_BLOCK, signals.as_ptr(), ptr::null_mut());
    }
}

/// Runs a job on a large stack and waits for it. A panic becomes an error.
pub(super) fn run<T: Send>(job: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let job = || {
        survive_file_size_limit();
        job()
    };
    thread::scope(|scope| {
        let worker = builder().spawn_scoped(scope, clinker_executor::delegate(trace::on_behalf(job)));
        let worker =
            worker.map_err(|error| Error::new(CL_OUT_OF_HOST_MEMORY, format!("no thread: {error}")))?;
        worker.join().unwrap_or_else(|panic| {
            let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
            Err(Error::new(
                CL_OUT_OF_RESOURCES,
                format!("an internal error in Clinker: {}", text.unwrap_or("?")),
            ))
        })
    })
}

/// The results of `job` for `0..count`, or its first error, computed on the cores that we may use.
pub(super) fn map<T: Send>(count: usize, job: impl Fn(usize) -> Result<T> + Sync) -> Result<Vec<T>> {
    let (next, failed) = (AtomicUsize::new(0), AtomicBool::new(false));
    let work = || {
        let mut results = Vec::new();
        while !failed.load(Ordering::Relaxed) {
            let index = next.fetch_add(1, Ordering::Relaxed);
            if index >= count {
                break;
            }
            let result = job(index);
            failed.fetch_or(result.is_err(), Ordering::Relaxed);
            results.push((index, result));
        }
        results
    };
    let threads =
        if count > 1 { thread::available_parallelism().map_or(1, usize::from).min(count) } else { 1 };
    let mut results = thread::scope(|scope| {
        let helpers: Vec<_> = (1..threads).filter_map(|_| builder().spawn_scoped(scope, work).ok()).collect();
        let mut results = work();
        for helper in helpers {
            results.extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    });
    results.sort_unstable_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
