//! The host's floating-point mode: its rounding, its flushing to zero, and its traps.
//!
//! It is the application's to choose, and a new thread inherits it. Left alone, it would reach the constants that
//! we and the driver fold, and every kernel that a CPU's driver runs on the threads that it starts.

use std::ptr;

/// Room for the C library's `fenv_t`, which takes 32 bytes on x86-64 and fewer elsewhere.
type Environment = [u64; 8];

const FE_DFL_ENV: *const Environment = ptr::without_provenance(usize::MAX);

#[link(name = "m")]
unsafe extern "C" {
    fn fegetenv(environment: *mut Environment) -> libc::c_int;
    fn fesetenv(environment: *const Environment) -> libc::c_int;
}

/// Runs some work in the default mode, and then puts the thread's mode and exception flags back.
pub fn in_default_float_mode<T>(work: impl FnOnce() -> T) -> T {
    struct Saved(Environment);
    impl Drop for Saved {
        fn drop(&mut self) {
            // SAFETY: `fegetenv` filled it in, on this thread.
            unsafe { fesetenv(&self.0) };
        }
    }
    /// The compiler takes float arithmetic to be pure, and could otherwise move it past the changes of mode.
    #[inline(never)]
    fn apart<T>(work: impl FnOnce() -> T) -> T {
        std::hint::black_box(std::hint::black_box(work)())
    }

    let mut saved = Saved(Environment::default());
    // SAFETY: there is room for an `fenv_t`, and the default mode is the one that Rust code assumes.
    unsafe {
        fegetenv(&mut saved.0);
        fesetenv(FE_DFL_ENV);
    }
    apart(work)
}
