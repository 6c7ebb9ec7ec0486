//! Copies between the device and host memory that it cannot reach.

use std::{
    slice,
    sync::{Arc, atomic::Ordering::Relaxed},
};

use super::aperture;
use crate::{
    encode::{Region, SMALL_BYTES, copy},
    error::Result,
    host::{Extent, HostCopy, KIB, MIB, Strided, now, pieces, volume},
    memory::{Block, Lease, Memory},
    stream::{Job, Step, Stream, Streams, Then, is_shown_to_host},
};

/// Writes up to this size go inside the command buffer.
const INLINE_BYTES: u64 = KIB;

/// This much staging memory keeps the bus full. More only lets the host run ahead of a busy device.
const ENOUGH_STAGED_BYTES: u64 = 16 * MIB;
/// Pinning memory for another chunk takes about this long.
const PINNING_NS: u64 = 1_000_000;

/// Small enough for the host and the device to work on different chunks for most of a transfer, and large
/// enough to repay a submission.
fn chunk_bytes(total: u64) -> u64 {
    (total / 2).next_power_of_two().clamp(512 * KIB, 4 * MIB)
}

/// Takes the bytes from the host before it returns.
///
/// # Safety
/// The source must be valid memory.
pub(super) unsafe fn upload(job: &mut Job, from: Strided, to: Region<'_>, extent: Extent) -> Result<()> {
    job.streams.wait_for_readbacks(from.span(extent))?;
    if let (Region::Block(block, bytes), [size @ ..=INLINE_BYTES, 1, 1]) = (to, extent)
        && (bytes.start | size).is_multiple_of(4)
    {
        // SAFETY: the caller vouches for the source.
        let data = unsafe { slice::from_raw_parts(from.start as *const u8, size as usize) };
        return job.step(Then::DONE, |step| {
            copy::write_inline(&mut step.encoder, block, bytes.start, data);
            Ok(())
        });
    }
    let total = volume(extent);
    if let Some((staging, address)) = idle_aperture(job.streams, total) {
        // SAFETY: the caller vouches for the source, and no command is using the staging memory.
        unsafe { aperture::write(HostCopy { from, to: Strided::packed(address, extent), extent }) };
        let staged = Region::Block(staging.block(), Strided::packed(0, extent));
        return job.step(Then::DONE, |step| copy::copy(&mut step.encoder, staged, to, extent));
    }
    if total <= SMALL_BYTES {
        return job.step(Then::DONE, |step| {
            let scratch = step.encoder.scratch(total)?;
            // SAFETY: the caller vouches for the source, and the scratch memory is ours.
            unsafe { HostCopy { from, to: Strided::packed(scratch.host_address, extent), extent }.run() };
            copy::copy(
                &mut step.encoder,
                Region::Block(&scratch.block, Strided::packed(scratch.offset, extent)),
                to,
                extent,
            )
        });
    }
    in_chunks(job, extent, |job, at, extent, staging, then| {
        let packed = Strided::packed(staging.host_address(), extent);
        // SAFETY: likewise.
        unsafe { HostCopy { from: from.at(at), to: packed, extent }.run() };
        job.step(then, |step| {
            let block = staging.block().clone();
            step.encoder.hold_staging(staging);
            copy::copy(
                &mut step.encoder,
                Region::Block(&block, Strided::packed(0, extent)),
                to.at(at),
                extent,
            )
        })
    })
}

/// Staging memory on the device, and where the host can write it now. This spares the device a trip across
/// the bus on the way to an image.
fn idle_aperture(streams: &'static Streams, size: u64) -> Option<(Lease, u64)> {
    let is_idle = || streams.is_retired(streams.recorded());
    if streams.device().adapter.aperture.is_none() || size > aperture::MAX_WRITE_BYTES || !is_idle() {
        return None;
    }
    let staging = Lease::new(&streams.context.heap, size.next_power_of_two(), Memory::Device).ok()?;
    // Another thread may have used the memory, and released it, since the first look.
    // SAFETY: the block is this device's.
    let is_ours = is_idle() && unsafe { is_shown_to_host(streams, staging.block()) };
    let address = staging.block().aperture_address.filter(|_| is_ours)?;
    Some((staging, address))
}

/// Gives the bytes to the host when the command is retired.
///
/// # Safety
/// The destination must be valid memory until then.
pub(super) unsafe fn download(job: &mut Job, from: Region<'_>, to: Strided, extent: Extent) -> Result<()> {
    job.borrows_host_memory = true;
    let total = volume(extent);
    if total <= SMALL_BYTES {
        return job.step(Then::DONE, |step| {
            let scratch = step.encoder.scratch(total)?;
            // SAFETY: the caller's contract, and scratch memory lasts as long as the batch.
            unsafe { read_through(step, from, (&scratch.block, scratch.offset), to, extent) }
        });
    }
    in_chunks(job, extent, |job, at, extent, staging, then| {
        job.step(then, |step| {
            let block = staging.block().clone();
            step.encoder.hold_staging(staging);
            // SAFETY: the caller's contract, and the batch now holds the staging memory.
            unsafe { read_through(step, from.at(at), (&block, 0), to.at(at), extent) }
        })
    })
}

/// Calls `transfer` for each chunk of a box, with its offset, its extent and staging memory for it.
fn in_chunks(
    job: &mut Job,
    extent: Extent,
    mut transfer: impl FnMut(&mut Job, [u64; 3], Extent, Lease, Then) -> Result<()>,
) -> Result<()> {
    let (streams, stream) = (job.streams, job.stream);
    let mut chunks = pieces(extent, chunk_bytes(volume(extent))).peekable();
    while let Some((at, piece)) = chunks.next() {
        stream.throttle()?;
        let size = volume(piece).next_power_of_two();
        wait_for_staging(stream, size)?;
        let staging = streams.retry_after_drain(|| Lease::new(&streams.context.heap, size, Memory::Host))?;
        transfer(job, at, piece, staging, Then { last: chunks.peek().is_none(), submit: true })?;
    }
    Ok(())
}

/// Gives the device a moment to be done with a chunk, if the next one would otherwise need new memory.
fn wait_for_staging(stream: &Stream, size: u64) -> Result<()> {
    let deadline = now() + PINNING_NS.min(stream.streams.spin_ns);
    while stream.staged_bytes.load(Relaxed) >= ENOUGH_STAGED_BYTES
        && stream.streams.context.heap.cached_bytes(size, Memory::Host) == 0
        && now() < deadline
    {
        stream.poll()?;
    }
    Ok(())
}

/// Copies a region to staging memory, and from there to the host on retirement.
///
/// # Safety
/// The batch holds the staging memory, and the destination is lent until the command is complete.
unsafe fn read_through(
    step: &mut Step<'_>,
    from: Region<'_>,
    (staging, offset): (&Arc<Block>, u64),
    to: Strided,
    extent: Extent,
) -> Result<()> {
    let packed = Strided::packed(offset, extent);
    copy::copy(&mut step.encoder, from, Region::Block(staging, packed), extent)?;
    let from = packed.at([staging.host_address.expect("staging memory is mapped"), 0, 0]);
    // SAFETY: the caller's contract.
    unsafe { step.read_back(HostCopy { from, to, extent }) };
    Ok(())
}
