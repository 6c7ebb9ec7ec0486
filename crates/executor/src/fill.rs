//! Fills.

use std::{ops::Range, sync::Arc};

use crate::{
    Access, BUFFER_ALIGNMENT, Error, Place, Result, aperture,
    copy::{BOUNCE_BYTES, SHADER_COPY_BYTES},
    heap::Block,
    recorder::{Job, Recorder, SMALL_BYTES, Then, Touch},
    region::{Extent, Region, Side, Strided, pieces, volume},
    shaders::Shader,
};

const MAX_PATTERN_BYTES: usize = 128;

/// `size` bytes of a repeating pattern, starting `phase` bytes into it.
fn repeat(pattern: &[u8], phase: u64, size: u64) -> Vec<u8> {
    let mut turned = pattern.to_vec();
    turned.rotate_left((phase % pattern.len() as u64) as usize);
    let mut bytes = turned.repeat((size as usize).div_ceil(pattern.len()));
    bytes.truncate(size as usize);
    bytes
}

/// The largest whole number of patterns within a size.
fn whole_patterns(size: u64, pattern: &[u8]) -> u64 {
    size - size % pattern.len() as u64
}

impl Job {
    /// # Safety
    /// As for [`Device::submit`](crate::Device::submit).
    pub unsafe fn fill(&mut self, to: Place<'_>, extent: Extent, pattern: &[u8]) -> Result<()> {
        if !(1..=MAX_PATTERN_BYTES).contains(&pattern.len())
            || !extent[0].is_multiple_of(pattern.len() as u64)
        {
            return Err(Error::Invalid("a pattern does not fit its region"));
        }
        if extent.contains(&0) {
            return Ok(());
        }
        let side = Side::new(to, extent)?;
        if let Some(bytes) = side.on_host().or(side.in_aperture())
            && volume(extent) <= SMALL_BYTES
            && self.draft.is_none()
            && self.gpu.stream.is_idle()
        {
            // SAFETY: the caller vouches for host memory, and no command is using any.
            return self.on_host(|| unsafe { fill_host(bytes, extent, pattern) });
        }
        let pinned = self.find_pinned(side, extent);
        let region = match (side, &pinned) {
            (_, Some((block, bytes))) => {
                self.borrows_host_memory = true;
                Region::Block(block, *bytes)
            }
            (Side::Device(Region::Texture(texture, _)), _) if texture.pixel_bytes != pattern.len() as u64 => {
                return Err(Error::Invalid("an image's pattern is not one pixel"));
            }
            (Side::Device(region), _) => region,
            (Side::Host(bytes), None) => {
                // SAFETY: the caller vouches for the memory, and earlier commands are done with it.
                return self.on_host(|| unsafe { fill_host(bytes, extent, pattern) });
            }
        };
        self.step(Then::DONE, |recorder| recorder.fill(region, extent, pattern))
    }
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

impl Recorder<'_> {
    fn fill(&mut self, to: Region<'_>, extent: Extent, pattern: &[u8]) -> Result<()> {
        if let (Region::Block(block, bytes), [size, 1, 1]) = (to, extent) {
            return self.fill_range(block, bytes.start..bytes.start + size, pattern);
        }
        // A large box is filled from one row, which stays in the device's cache.
        let repeats = volume(extent) >= SHADER_COPY_BYTES && extent[0] <= BOUNCE_BYTES;
        let size =
            whole_patterns(if repeats { extent[0] } else { volume(extent).min(BOUNCE_BYTES) }, pattern);
        let filled = self.borrow_memory(size)?;
        self.fill_range(filled.block(), 0..size, pattern)?;
        if repeats {
            return self.copy(Region::Block(filled.block(), Strided { start: 0, pitch: [0; 2] }), to, extent);
        }
        pieces(extent, size).try_for_each(|(at, piece)| {
            self.copy(Region::Block(filled.block(), Strided::packed(0, piece)), to.at(at), piece)
        })
    }

    /// Fills the aligned middle of a range on the device, and copies the rest from the host. NVIDIA's
    /// `vkCmdFillBuffer` is known to go wrong at offsets that are not multiples of 16.
    fn fill_range(&mut self, block: &Arc<Block>, range: Range<u64>, pattern: &[u8]) -> Result<()> {
        let middle = range.start.next_multiple_of(BUFFER_ALIGNMENT)..range.end - range.end % 16;
        let period = repeat(pattern, middle.start - range.start, MAX_PATTERN_BYTES as u64);
        let one_word = period[4..] == period[..MAX_PATTERN_BYTES - 4];
        let worthwhile = if one_word { 16 } else { SMALL_BYTES };
        if !pattern.len().is_power_of_two() || middle.start + worthwhile > middle.end {
            return self.fill_from_host(block, range, pattern, 0);
        }
        self.fill_from_host(block, range.start..middle.start, pattern, 0)?;
        self.fill_from_host(block, middle.end..range.end, pattern, middle.end - range.start)?;
        for start in middle.clone().step_by(self.max_window() as usize) {
            let size = (middle.end - start).min(self.max_window());
            if one_word {
                let word = bytemuck::pod_read_unaligned(&period[..4]);
                self.prepare(&[Touch::Block(block, start..start + size, Access::WRITE)], Access::NONE);
                // SAFETY: the batch is recording and holds the buffer, and the range is aligned and within it.
                unsafe { self.gpu.raw.cmd_fill_buffer(self.commands(), block.raw, start, size, word) };
            } else {
                self.run_shader(
                    Shader::Fill,
                    &[Touch::Block(block, start..start + size, Access::WRITE)],
                    &period,
                    size / 16,
                )?;
            }
        }
        Ok(())
    }

    fn fill_from_host(
        &mut self,
        block: &Arc<Block>,
        range: Range<u64>,
        pattern: &[u8],
        phase: u64,
    ) -> Result<()> {
        if range.is_empty() {
            return Ok(());
        }
        let size = range.end - range.start;
        let run = size.min(whole_patterns(SMALL_BYTES, pattern));
        let seed = self.scratch_with(&repeat(pattern, phase, run))?;
        let from = (&seed.block, Strided { start: seed.offset, pitch: [0; 2] });
        let to = Strided { start: range.start, pitch: [run, 0] };
        self.copy_rows(from, (block, to), [run, size / run, 1]);
        if !size.is_multiple_of(run) {
            self.copy_rows(from, (block, to.at([0, size / run, 0])), [size % run, 1, 1]);
        }
        Ok(())
    }
}
