//! Reaching a discrete GPU's memory straight across the bus, which beats a submission for a small transfer.
//!
//! The memory is write-combined: writes stream at gigabytes a second, but each read of a cache line is a
//! round trip of about a microsecond, and a core has about eight under way at once.

use smallvec::SmallVec;

use crate::host::{Extent, HostCopy, MIB, Strided, device_fence, pieces};

/// Beyond these sizes the device's copy engine is faster.
pub(super) const MAX_WRITE_BYTES: u64 = 2 * MIB;
pub(super) const MAX_PINNED_WRITE_BYTES: u64 = MIB;
/// The most cache lines to read from an idle device, and from one whose pending batch could do the copying.
const MAX_LINES: usize = 128;
const MAX_LINES_WHEN_BUSY: usize = 32;
/// Without streaming loads, each load is a round trip of its own.
const MAX_LINES_WITHOUT_STREAMING: usize = 4;

const LINE_BYTES: u64 = 64;
type Line = [u8; LINE_BYTES as usize];

/// # Safety
/// As for [`HostCopy::run`].
pub(super) unsafe fn write(copy: HostCopy) {
    // SAFETY: the caller vouches for the memory.
    unsafe { copy.run() };
    finish_writes();
}

/// Empties this core's write-combining buffers, since another thread may be the next to submit.
pub(super) fn finish_writes() {
    device_fence();
}

fn has_streaming_loads() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx2");
    #[cfg(not(target_arch = "x86_64"))]
    return false;
}

/// The addresses of the cache lines of each row in turn.
fn lines(from: Strided, extent: Extent) -> impl Iterator<Item = u64> {
    pieces(extent, extent[0]).flat_map(move |(at, [bytes, ..])| {
        let start = from.at(at).start;
        (start - start % LINE_BYTES..start + bytes).step_by(LINE_BYTES as usize)
    })
}

/// Whether a box is small enough for [`read`] to beat a submission.
pub(super) fn is_worth_reading(from: Strided, extent: Extent, idle: bool) -> bool {
    let most = match has_streaming_loads() {
        true if idle => MAX_LINES,
        true => MAX_LINES_WHEN_BUSY,
        false => MAX_LINES_WITHOUT_STREAMING,
    };
    let line_starts = (from.start | from.pitch[0] | from.pitch[1]).is_multiple_of(LINE_BYTES);
    let in_a_row = extent[0].div_ceil(LINE_BYTES) + u64::from(!line_starts);
    in_a_row.saturating_mul(extent[1] * extent[2]) <= most as u64
}

/// Fetches every cache line in one tight loop, so that their round trips overlap, and then shares them out.
///
/// # Safety
/// The source must lie in a mapped block, and the destination be writable.
pub(super) unsafe fn read(HostCopy { from, to, extent }: HostCopy) {
    let mut addresses = SmallVec::<[u64; MAX_LINES]>::new();
    lines(from, extent).for_each(|address| addresses.push(address));
    let mut fetched = SmallVec::<[Line; 4]>::from_elem([0; _], addresses.len());
    // SAFETY: a block is a whole number of aligned lines.
    unsafe { fetch(&addresses, &mut fetched) };
    let mut rest = fetched.as_flattened();
    for (at, [bytes, ..]) in pieces(extent, extent[0]) {
        let (skip, bytes) = ((from.at(at).start % LINE_BYTES) as usize, bytes as usize);
        // SAFETY: the caller vouches for the destination.
        unsafe {
            (to.at(at).start as *mut u8).copy_from_nonoverlapping(rest[skip..][..bytes].as_ptr(), bytes)
        };
        rest = &rest[(skip + bytes).next_multiple_of(size_of::<Line>())..];
    }
}

/// # Safety
/// Each address is that of a readable cache line.
unsafe fn fetch(addresses: &[u64], lines: &mut [Line]) {
    #[cfg(target_arch = "x86_64")]
    if has_streaming_loads() {
        // SAFETY: the caller's contract, and the processor has the instructions.
        return unsafe { fetch_streaming(addresses, lines) };
    }
    device_fence();
    for (&address, line) in addresses.iter().zip(lines) {
        // SAFETY: the caller's contract.
        *line = bytemuck::cast(unsafe { (address as *const [u128; 4]).read_volatile() });
    }
}

/// # Safety
/// As for [`fetch`].
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
unsafe fn fetch_streaming(addresses: &[u64], lines: &mut [Line]) {
    use std::arch::x86_64::{_mm_mfence, _mm256_stream_load_si256 as load};
    // Streaming loads must not pass the wait that came before, or reuse a line from before it. `fence` compiles
    // to a locked instruction, which they can pass on some processors.
    _mm_mfence();
    for (&address, line) in addresses.iter().zip(lines) {
        // SAFETY: the caller's contract. The first load fetches the whole line.
        *line = bytemuck::cast(unsafe { [load(address as *const _), load((address + 32) as *const _)] });
    }
}
