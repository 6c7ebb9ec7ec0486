//! Bytes, cores and nanoseconds.

pub(crate) const KIB: u64 = 1 << 10;
pub(crate) const MIB: u64 = 1 << 20;

pub(crate) fn page_bytes() -> u64 {
    // SAFETY: `sysconf` has no preconditions, and always knows this.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as u64 }
}

/// How many of them the calling thread may use.
pub(crate) fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// Nanoseconds on the host's monotonic clock. Device timestamps are converted to it, so it serves as
/// both host and device timer.
#[inline]
pub fn now() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is writable, and this clock always exists.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}
