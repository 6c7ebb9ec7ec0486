//! Chooses how a copy travels: on the host, on the device, or through staging memory.

use std::{
    ops::Range,
    slice,
    sync::{Arc, atomic::Ordering::Relaxed},
};

use crate::{
    KIB, MIB, Memory, Place, Result, aperture,
    buffer::Lease,
    device::Gpu,
    heap::Block,
    host_copy::HostCopy,
    lock, now,
    recorder::{Job, Recorder, SMALL_BYTES, Then},
    region::{Extent, Region, Side, Strided, pieces, volume},
};

/// Writes up to this size go inside the command buffer.
const INLINE_BYTES: u64 = KIB;
/// Where the host can reach both sides, a copy of this size is worth waiting for the device to go idle.
const WORTH_DRAINING_BYTES: u64 = MIB;

/// This much staging memory keeps the bus full. More only lets the host run ahead of a busy device.
const ENOUGH_STAGED_BYTES: u64 = 16 * MIB;
/// Pinning memory for another chunk takes about this long.
const PINNING_NS: u64 = 1_000_000;

/// Small enough for the host and the device to work on different chunks for most of a transfer, and large
/// enough to repay a submission.
fn chunk_bytes(total: u64) -> u64 {
    (total / 2).next_power_of_two().clamp(512 * KIB, 4 * MIB)
}

impl Job {
    /// The block that host memory belongs to, if it is one of ours.
    pub fn find_pinned(&self, side: Side<'_>, extent: Extent) -> Option<(Arc<Block>, Strided)> {
        let Side::Host(bytes) = side else { return None };
        let (block, start) = self.gpu.heap.find_pinned(bytes.span(extent))?;
        Some((block, Strided { start, ..bytes }))
    }

    /// # Safety
    /// As for [`Device::submit`](crate::Device::submit).
    pub unsafe fn copy(&mut self, from: Place<'_>, to: Place<'_>, extent: Extent) -> Result<()> {
        if extent.contains(&0) {
            return Ok(());
        }
        let (from, to, total) = (Side::new(from, extent)?, Side::new(to, extent)?, volume(extent));
        let idle = self.gpu.stream.is_idle();
        // With nothing pending, a small source can be read now, which frees the caller from waiting.
        let pinned_from = self.find_pinned(from, extent).filter(|_| !idle || total > SMALL_BYTES);
        let pinned_to = self.find_pinned(to, extent);
        let [source, dest] = [(from, &pinned_from), (to, &pinned_to)].map(|(side, pinned)| match pinned {
            Some((block, bytes)) => Side::Device(Region::Block(block, *bytes)),
            None => side,
        });

        if let (Some(from), Some(to)) = (from.on_host(), to.on_host()) {
            let on_host = match (source, dest) {
                (Side::Host(_), Side::Host(_)) => true,
                (Side::Device(_), Side::Device(_)) => idle,
                _ => idle || self.awaited || total >= WORTH_DRAINING_BYTES,
            };
            if on_host {
                // SAFETY: the caller vouches for host memory, and earlier commands are done with both sides.
                return self.on_host(|| unsafe { HostCopy { from, to, extent }.run() });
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
            return self.on_host(|| unsafe { aperture::write(HostCopy { from, to, extent }) });
        }
        if let (Some(from), Some(to)) = (from.in_aperture(), to.on_host())
            && (idle || self.awaited)
            && aperture::is_worth_reading(from, extent, idle)
        {
            // SAFETY: likewise.
            return self.on_host(|| unsafe { aperture::read(HostCopy { from, to, extent }) });
        }

        self.borrows_host_memory = pinned_from.is_some() || pinned_to.is_some();
        match (source, dest) {
            (Side::Device(from), Side::Device(to)) => {
                let then = Then { last: true, submit: self.borrows_host_memory && total >= MIB };
                self.step(then, |recorder| recorder.copy(from, to, extent))
            }
            // SAFETY: the caller vouches for the source.
            (Side::Host(from), Side::Device(to)) => unsafe { self.upload(from, to, extent) },
            (Side::Device(from), Side::Host(to)) => self.download(from, to, extent),
            (Side::Host(_), Side::Host(_)) => unreachable!("the host has made this copy"),
        }
    }

    /// Waits for earlier reads into some host memory.
    fn await_promised(&self, range: Range<u64>) -> Result<()> {
        let overlaps =
            |(_, promised): &&(u64, Range<u64>)| promised.start < range.end && range.start < promised.end;
        let serial =
            lock(&self.gpu.stream.state).promised.iter().rev().find(overlaps).map(|&(serial, _)| serial);
        serial.map_or(Ok(()), |serial| self.gpu.wait(serial))
    }

    /// Takes the bytes from the host before it returns.
    ///
    /// # Safety
    /// The source must be valid memory.
    unsafe fn upload(&mut self, from: Strided, to: Region<'_>, extent: Extent) -> Result<()> {
        self.await_promised(from.span(extent))?;
        if let (Region::Block(block, bytes), [size @ ..=INLINE_BYTES, 1, 1]) = (to, extent)
            && (bytes.start | size).is_multiple_of(4)
        {
            // SAFETY: the caller vouches for the source.
            let data = unsafe { slice::from_raw_parts(from.start as *const u8, size as usize) };
            return self.step(Then::DONE, |recorder| {
                recorder.write_inline(block, bytes.start, data);
                Ok(())
            });
        }
        let total = volume(extent);
        if let Some((staging, address)) = self.idle_aperture(total) {
            // SAFETY: the caller vouches for the source, and no command is using the staging memory.
            unsafe { aperture::write(HostCopy { from, to: Strided::packed(address, extent), extent }) };
            let staged = Region::Block(staging.block(), Strided::packed(0, extent));
            return self.step(Then::DONE, |recorder| recorder.copy(staged, to, extent));
        }
        if total <= SMALL_BYTES {
            return self.step(Then::DONE, |recorder| {
                let scratch = recorder.scratch(total)?;
                // SAFETY: the caller vouches for the source, and the scratch memory is ours.
                unsafe { HostCopy { from, to: Strided::packed(scratch.host_address, extent), extent }.run() };
                recorder.copy(
                    Region::Block(&scratch.block, Strided::packed(scratch.offset, extent)),
                    to,
                    extent,
                )
            });
        }
        self.in_chunks(extent, |job, at, extent, staging, then| {
            let packed = Strided::packed(staging.host_address(), extent);
            // SAFETY: likewise.
            unsafe { HostCopy { from: from.at(at), to: packed, extent }.run() };
            job.step(then, |recorder| {
                let block = staging.block().clone();
                recorder.hold(staging);
                recorder.copy(Region::Block(&block, Strided::packed(0, extent)), to.at(at), extent)
            })
        })
    }

    /// Staging memory on the device, and where the host can write it now. This spares the device a trip across
    /// the bus on the way to an image.
    fn idle_aperture(&self, size: u64) -> Option<(Lease, u64)> {
        let (gpu, stream) = (self.gpu, &self.gpu.stream);
        if gpu.physical.aperture.is_none() || size > aperture::MAX_WRITE_BYTES || !stream.is_idle() {
            return None;
        }
        let staging = Lease::new(gpu, size.next_power_of_two(), Memory::Device).ok()?;
        // Another thread may have used the memory, and released it, since the first look.
        let address = staging.block().aperture_address.filter(|_| stream.is_idle())?;
        Some((staging, address))
    }

    /// Gives the bytes to the host when the command is retired.
    fn download(&mut self, from: Region<'_>, to: Strided, extent: Extent) -> Result<()> {
        self.borrows_host_memory = true;
        let total = volume(extent);
        if total <= SMALL_BYTES {
            return self.step(Then::DONE, |recorder| {
                let scratch = recorder.scratch(total)?;
                recorder.read_through(from, (&scratch.block, scratch.offset), to, extent)
            });
        }
        self.in_chunks(extent, |job, at, extent, staging, then| {
            job.step(then, |recorder| {
                let block = staging.block().clone();
                recorder.hold(staging);
                recorder.read_through(from.at(at), (&block, 0), to.at(at), extent)
            })
        })
    }

    /// Calls `transfer` for each chunk of a box, with its offset, its extent and staging memory for it.
    fn in_chunks(
        &mut self,
        extent: Extent,
        mut transfer: impl FnMut(&mut Job, [u64; 3], Extent, Lease, Then) -> Result<()>,
    ) -> Result<()> {
        let gpu = self.gpu;
        let mut chunks = pieces(extent, chunk_bytes(volume(extent))).peekable();
        while let Some((at, piece)) = chunks.next() {
            gpu.make_room()?;
            let size = volume(piece).next_power_of_two();
            gpu.await_staging(size)?;
            let staging = gpu.retry_with_more_memory(|| Lease::new(gpu, size, Memory::Host))?;
            transfer(self, at, piece, staging, Then { last: chunks.peek().is_none(), submit: true })?;
        }
        Ok(())
    }
}

impl Gpu {
    /// Gives the device a moment to be done with a chunk, if the next one would otherwise need new memory.
    fn await_staging(&self, size: u64) -> Result<()> {
        let deadline = now() + PINNING_NS.min(self.stream.spin_ns);
        while self.stream.staged_bytes.load(Relaxed) >= ENOUGH_STAGED_BYTES
            && self.heap.cached_bytes(size, Memory::Host) == 0
            && now() < deadline
        {
            self.hurry()?;
        }
        Ok(())
    }
}

impl Recorder<'_> {
    /// Copies a region to staging memory that the batch holds, and from there to the host on retirement.
    fn read_through(
        &mut self,
        from: Region<'_>,
        (staging, offset): (&Arc<Block>, u64),
        to: Strided,
        extent: Extent,
    ) -> Result<()> {
        let packed = Strided::packed(offset, extent);
        self.copy(from, Region::Block(staging, packed), extent)?;
        let from = packed.at([staging.host_address.expect("staging memory is mapped"), 0, 0]);
        self.batch().readbacks.push(HostCopy { from, to, extent });
        let serial = self.batch().serial;
        self.state.promised.push_back((serial, to.span(extent)));
        Ok(())
    }
}
