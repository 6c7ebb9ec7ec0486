//! Reaching a discrete GPU's memory straight across the bus, which beats a submission for a small transfer.
//!
//! The memory is write-combined: writes stream at gigabytes a second, but each read of a cache line is a
//! round trip of about a microsecond.

use std::sync::atomic::{Ordering::SeqCst, fence};

use crate::{KIB, MIB, host_copy::HostCopy};

/// Beyond these sizes the device's copy engine is faster.
pub(crate) const MAX_WRITE_BYTES: u64 = 2 * MIB;
pub(crate) const MAX_PINNED_WRITE_BYTES: u64 = 512 * KIB;
pub(crate) const MAX_READ_BYTES: u64 = 2 * KIB;

const VECTOR: u64 = 16;

/// # Safety
/// As for [`HostCopy::run`].
pub(crate) unsafe fn write(copy: HostCopy) {
    // SAFETY: the caller vouches for the memory.
    unsafe { copy.run() };
    finish_writes();
}

/// Empties this core's write-combining buffers, since another thread may be the next to submit.
pub(crate) fn finish_writes() {
    fence(SeqCst);
}

/// Reads each 16 bytes once, where `memcpy` would read some twice.
///
/// # Safety
/// `from` must lie in a mapped block, and `to` be writable, each for `size` bytes.
pub(crate) unsafe fn read(from: u64, to: *mut u8, size: u64) {
    let skip = (from % VECTOR) as usize;
    // Streaming loads must not pass the wait that came before, or reuse a line from before it.
    fence(SeqCst);
    // SAFETY: a block is a whole number of aligned vectors.
    let load = |address| unsafe { load_vector(address) };
    let vectors: smallvec::SmallVec<[[u8; VECTOR as usize]; 16]> =
        (from - from % VECTOR..from + size).step_by(VECTOR as usize).map(load).collect();
    // SAFETY: the caller vouches for the destination.
    unsafe { to.copy_from_nonoverlapping(vectors.as_flattened()[skip..].as_ptr(), size as usize) };
}

/// # Safety
/// The address must be readable and aligned.
unsafe fn load_vector(address: u64) -> [u8; VECTOR as usize] {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("sse4.1") {
        // SAFETY: the processor has the instruction, which fetches a whole line for the next three loads.
        return bytemuck::cast(unsafe { std::arch::x86_64::_mm_stream_load_si128(address as *const _) });
    }
    // SAFETY: the caller vouches for the address.
    unsafe { (address as *const u128).read_volatile() }.to_ne_bytes()
}
