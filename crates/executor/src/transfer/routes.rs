//! Chooses how a copy or fill travels: on the host, across the bus, on the device, or through staging memory.

use std::sync::Arc;

use smallvec::SmallVec;

use super::{
    aperture,
    staging::{download, upload},
};
use crate::{
    encode::{
        Access, Crossing, Direction, Place, Region, SMALL_BYTES, Side, Use, copy,
        fill::{self, repeat, whole_patterns},
    },
    error::Result,
    host::{Extent, HostCopy, MIB, Strided, pieces, volume},
    memory::Block,
    stream::{Job, Then, is_shown_to_host},
};

/// Where the host can reach both sides, a copy of this size is worth waiting for what it must follow.
const WORTH_DRAINING_BYTES: u64 = MIB;

/// The block that host memory belongs to, if it is one of ours.
fn find_pinned(job: &Job, side: Side<'_>, extent: Extent) -> Option<(Arc<Block>, Strided)> {
    let Side::Host(bytes) = side else { return None };
    let (block, start) = job.streams.context.heap.pinned.find(bytes.span(extent))?;
    Some((block, Strided { start, ..bytes }))
}

/// Whether commands may reach some host memory through an import. Staging would then take it or give it out of turn.
fn is_imported(job: &Job, side: Side<'_>, extent: Extent) -> bool {
    let Side::Host(bytes) = side else { return false };
    job.stream.device().adapter.host_import_page.is_some()
        && job.streams.context.heap.imported.overlaps(bytes.span(extent))
}

/// A side as the device reaches it, if it is pinned.
fn through<'a>(side: Side<'a>, pinned: &'a Option<(Arc<Block>, Strided)>) -> Side<'a> {
    pinned.as_ref().map_or(side, |(block, bytes)| Side::Device(Region::Block(block, *bytes)))
}

/// Places a job by what it does to each side, and says whether one of them is an import's memory.
fn place(job: &mut Job, sides: &[(Side<'_>, Access)], extent: Extent) -> bool {
    let imported = sides.iter().any(|&(side, _)| is_imported(job, side, extent));
    let used = |&(side, access)| match side {
        Side::Device(region) => Some(region.used(extent, access)),
        Side::Host(_) => None,
    };
    let uses: SmallVec<[Use<'_>; 2]> = sides.iter().filter_map(used).collect();
    job.is_brief = volume(extent) <= SMALL_BYTES;
    job.place(&uses, if imported { Access::READ_WRITE } else { Access::NONE });
    imported
}

/// Whether the host may touch a side in the aperture, once the job is clear.
fn is_shown(job: &Job, side: Side<'_>) -> bool {
    // SAFETY: commands name only this device's resources.
    matches!(side, Side::Device(Region::Block(block, _)) if unsafe { is_shown_to_host(job.streams, block) })
}

/// # Safety
/// As for [`Device::submit`](crate::Device::submit).
pub(crate) unsafe fn copy(job: &mut Job, from: Place<'_>, to: Place<'_>, extent: Extent) -> Result<()> {
    if extent.contains(&0) {
        return Ok(());
    }
    let (from, to, total) = (Side::new(from, extent)?, Side::new(to, extent)?, volume(extent));
    let [pinned_from, pinned_to] = [from, to].map(|side| find_pinned(job, side, extent));
    let dest = through(to, &pinned_to);
    let imported = place(job, &[(through(from, &pinned_from), Access::READ), (dest, Access::WRITE)], extent);
    let (idle, awaited) = (job.is_clear(), job.options.awaited);
    // With nothing to wait for, a small source can be read now, which frees the caller from waiting.
    let pinned_from = pinned_from.filter(|_| !idle || total > SMALL_BYTES);
    let source = through(from, &pinned_from);

    if let (Some(from), Some(to)) = (from.on_host(), to.on_host()) {
        // An application may read or write an import at its own address, to bring one side up to date.
        if from == to && imported {
            return Ok(());
        }
        let on_host = match (source, dest) {
            (Side::Host(_), Side::Host(_)) => true,
            (Side::Device(_), Side::Device(_)) => idle,
            _ => idle || awaited || total >= WORTH_DRAINING_BYTES || imported,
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
        && is_shown(job, dest)
    {
        // SAFETY: likewise.
        return job.on_host(|| unsafe { aperture::write(HostCopy { from, to, extent }) });
    }
    if let (Some(from), Some(to)) = (from.in_aperture(), to.on_host())
        && (idle || awaited)
        && aperture::is_worth_reading(from, extent, idle)
        && is_shown(job, source)
    {
        // SAFETY: likewise.
        return job.on_host(|| unsafe { aperture::read(HostCopy { from, to, extent }) });
    }

    job.borrows_host_memory = pinned_from.is_some() || pinned_to.is_some();
    match (source, dest) {
        (Side::Device(from), Side::Device(to))
            if !job.options.timed
                && !awaited
                && let Some(crossing) = Crossing::new(job.streams.device().adapter, from, to, extent) =>
        {
            let submit = match job.is_interleaved() {
                true => job.options.watched && crossing.direction == Direction::Download,
                false => job.options.watched || job.stream.is_running_short()?,
            };
            job.transfer_step(Then { last: true, submit }, total, |step| crossing.encode(&mut step.encoder))
        }
        (Side::Device(from), Side::Device(to)) => {
            let then = Then { last: true, submit: job.borrows_host_memory && total >= MIB };
            job.transfer_step(then, total, |step| copy::copy(&mut step.encoder, from, to, extent))
        }
        (Side::Host(from), Side::Device(to)) => {
            if imported {
                job.streams.drain()?;
            }
            // SAFETY: the caller vouches for the source.
            unsafe { upload(job, from, to, extent) }
        }
        (Side::Device(from), Side::Host(to)) => {
            // SAFETY: the caller vouches for the destination.
            unsafe { download(job, from, to, extent) }?;
            if imported { job.streams.drain() } else { Ok(()) }
        }
        (Side::Host(_), Side::Host(_)) => unreachable!("the host has made this copy"),
    }
}

/// # Safety
/// As for [`Device::submit`](crate::Device::submit).
pub(crate) unsafe fn fill(job: &mut Job, to: Place<'_>, extent: Extent, pattern: &[u8]) -> Result<()> {
    let Some(side) = fill::target(to, extent, pattern)? else { return Ok(()) };
    let pinned = find_pinned(job, side, extent);
    place(job, &[(through(side, &pinned), Access::WRITE)], extent);
    if volume(extent) <= SMALL_BYTES
        && job.is_clear()
        && let Some(bytes) = side.on_host().or_else(|| side.in_aperture().filter(|_| is_shown(job, side)))
    {
        // SAFETY: the caller vouches for host memory, and no command is using this.
        return job.on_host(|| unsafe { fill_host(bytes, extent, pattern) });
    }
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
