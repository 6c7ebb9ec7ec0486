//! Chooses how a copy or fill travels: on the host, across the bus, on the device, or through staging memory.

use std::sync::Arc;

use super::{
    aperture,
    staging::{download, upload},
};
use crate::{
    encode::{
        Place, Region, SMALL_BYTES, Side, copy,
        fill::{self, repeat, whole_patterns},
    },
    error::Result,
    host::{Extent, HostCopy, MIB, Strided, pieces, volume},
    memory::Block,
    stream::{Job, Then},
};

/// Where the host can reach both sides, a copy of this size is worth waiting for the device to go idle.
const WORTH_DRAINING_BYTES: u64 = MIB;

/// The block that host memory belongs to, if it is one of ours.
fn find_pinned(job: &Job, side: Side<'_>, extent: Extent) -> Option<(Arc<Block>, Strided)> {
    let Side::Host(bytes) = side else { return None };
    let (block, start) = job.stream.context.heap.pinned.find(bytes.span(extent))?;
    Some((block, Strided { start, ..bytes }))
}

/// Whether commands may reach some host memory through an import. Staging would then take it or give it out of turn.
fn is_imported(job: &Job, side: Side<'_>, extent: Extent) -> bool {
    let Side::Host(bytes) = side else { return false };
    job.stream.device().adapter.host_import_page.is_some()
        && job.stream.context.heap.imported.overlaps(bytes.span(extent))
}

/// # Safety
/// As for [`Device::submit`](crate::Device::submit).
pub(crate) unsafe fn copy(job: &mut Job, from: Place<'_>, to: Place<'_>, extent: Extent) -> Result<()> {
    if extent.contains(&0) {
        return Ok(());
    }
    let (from, to, total) = (Side::new(from, extent)?, Side::new(to, extent)?, volume(extent));
    let idle = job.stream.timeline.is_idle();
    // With nothing pending, a small source can be read now, which frees the caller from waiting.
    let pinned_from = find_pinned(job, from, extent).filter(|_| !idle || total > SMALL_BYTES);
    let pinned_to = find_pinned(job, to, extent);
    let [source, dest] = [(from, &pinned_from), (to, &pinned_to)].map(|(side, pinned)| match pinned {
        Some((block, bytes)) => Side::Device(Region::Block(block, *bytes)),
        None => side,
    });
    let imported = || is_imported(job, source, extent) || is_imported(job, dest, extent);

    if let (Some(from), Some(to)) = (from.on_host(), to.on_host()) {
        // An application may read or write an import at its own address, to bring one side up to date.
        if from == to && imported() {
            return Ok(());
        }
        let on_host = match (source, dest) {
            (Side::Host(_), Side::Host(_)) => true,
            (Side::Device(_), Side::Device(_)) => idle,
            _ => idle || job.awaited || total >= WORTH_DRAINING_BYTES || imported(),
        };
        if on_host {
            // SAFETY: the caller vouches for host memory, and earlier commands are done with both sides.
            return job.on_host(|| unsafe { HostCopy { from, to, extent }.run() });
        }
    }
    if let (Some(from), Some(to)) = (from.on_host(), to.in_aperture())
        && idle
        && total
            <= if matches!(source, Side::Device(_)) {
                aperture::MAX_PINNED_WRITE_BYTES
            } else {
                aperture::MAX_WRITE_BYTES
            }
    {
        // SAFETY: likewise.
        return job.on_host(|| unsafe { aperture::write(HostCopy { from, to, extent }) });
    }
    if let (Some(from), Some(to)) = (from.in_aperture(), to.on_host())
        && (idle || job.awaited)
        && aperture::is_worth_reading(from, extent, idle)
    {
        // SAFETY: likewise.
        return job.on_host(|| unsafe { aperture::read(HostCopy { from, to, extent }) });
    }

    let imported = imported();
    job.borrows_host_memory = pinned_from.is_some() || pinned_to.is_some();
    match (source, dest) {
        (Side::Device(from), Side::Device(to)) => {
            let then = Then { last: true, submit: job.borrows_host_memory && total >= MIB };
            job.transfer_step(then, total, |step| copy::copy(&mut step.encoder, from, to, extent))
        }
        (Side::Host(from), Side::Device(to)) => {
            if imported {
                job.stream.drain()?;
            }
            // SAFETY: the caller vouches for the source.
            unsafe { upload(job, from, to, extent) }
        }
        (Side::Device(from), Side::Host(to)) => {
            // SAFETY: the caller vouches for the destination.
            unsafe { download(job, from, to, extent) }?;
            if imported { job.stream.drain() } else { Ok(()) }
        }
        (Side::Host(_), Side::Host(_)) => unreachable!("the host has made this copy"),
    }
}

/// # Safety
/// As for [`Device::submit`](crate::Device::submit).
pub(crate) unsafe fn fill(job: &mut Job, to: Place<'_>, extent: Extent, pattern: &[u8]) -> Result<()> {
    let Some(side) = fill::target(to, extent, pattern)? else { return Ok(()) };
    if let Some(bytes) = side.on_host().or(side.in_aperture())
        && volume(extent) <= SMALL_BYTES
        && job.stream.timeline.is_idle()
    {
        // SAFETY: the caller vouches for host memory, and no command is using any.
        return job.on_host(|| unsafe { fill_host(bytes, extent, pattern) });
    }
    let pinned = find_pinned(job, side, extent);
    let region = match (side, &pinned) {
        (_, Some((block, bytes))) => {
            job.borrows_host_memory = true;
            Region::Block(block, *bytes)
        }
        (Side::Device(region), _) => region,
        (Side::Host(bytes), None) => {
            // SAFETY: the caller vouches for the memory, and earlier commands are done with it.
            return job.on_host(|| unsafe { fill_host(bytes, extent, pattern) });
        }
    };
    job.transfer_step(Then::DONE, volume(extent), |step| {
        fill::fill(&mut step.encoder, region, extent, pattern)
    })
}

/// # Safety
/// The box must be valid memory that nothing else is using.
unsafe fn fill_host(to: Strided, extent: Extent, pattern: &[u8]) {
    let run = repeat(pattern, 0, whole_patterns(extent[0].min(SMALL_BYTES), pattern));
    for (at, [size, ..]) in pieces(extent, run.len() as u64) {
        // SAFETY: the piece lies in one row of the box, and is no longer than `run`.
        unsafe { (to.at(at).start as *mut u8).copy_from_nonoverlapping(run.as_ptr(), size as usize) };
    }
    aperture::finish_writes();
}
