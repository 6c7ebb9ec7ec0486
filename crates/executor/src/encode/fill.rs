//! Encoding fills.

use std::{ops::Range, sync::Arc};

use super::{
    copy::{BOUNCE_BYTES, copy, copy_rows, max_window},
    encoder::{Encoder, SMALL_BYTES},
    launch::run_shader,
    region::{Region, Side},
    shaders::Shader,
    tracker::{Tracker, Use},
    work::{Access, Place},
};
use crate::{
    error::{Error, Result},
    host::{Extent, Strided, pieces, volume},
    memory::{BUFFER_ALIGNMENT, Block, SHADER_COPY_BYTES},
};

const MAX_PATTERN_BYTES: usize = 128;

/// `size` bytes of a repeating pattern, starting `phase` bytes into it.
pub(crate) fn repeat(pattern: &[u8], phase: u64, size: u64) -> Vec<u8> {
    let mut turned = pattern.to_vec();
    turned.rotate_left((phase % pattern.len() as u64) as usize);
    let mut bytes = turned.repeat((size as usize).div_ceil(pattern.len()));
    bytes.truncate(size as usize);
    bytes
}

/// The largest whole number of patterns within a size.
pub(crate) fn whole_patterns(size: u64, pattern: &[u8]) -> u64 {
    size - size % pattern.len() as u64
}

/// Checks a fill, and says what it covers unless that is nothing.
pub(crate) fn target<'a>(to: Place<'a>, extent: Extent, pattern: &[u8]) -> Result<Option<Side<'a>>> {
    if !(1..=MAX_PATTERN_BYTES).contains(&pattern.len()) || !extent[0].is_multiple_of(pattern.len() as u64) {
        return Err(Error::Invalid("a pattern does not fit its region"));
    }
    if extent.contains(&0) {
        return Ok(None);
    }
    match Side::new(to, extent)? {
        Side::Device(Region::Texture(texture, _)) if texture.pixel_bytes != pattern.len() as u64 => {
            Err(Error::Invalid("an image's pattern is not one pixel"))
        }
        side => Ok(Some(side)),
    }
}

pub(crate) fn fill(
    encoder: &mut Encoder<'_, impl Tracker>,
    to: Region<'_>,
    extent: Extent,
    pattern: &[u8],
) -> Result<()> {
    if let (Region::Block(block, bytes), [size, 1, 1]) = (to, extent) {
        return fill_range(encoder, block, bytes.start..bytes.start + size, pattern);
    }
    // A large box is filled from one row, which stays in the device's cache.
    let repeats = volume(extent) >= SHADER_COPY_BYTES && extent[0] <= BOUNCE_BYTES;
    let size = whole_patterns(if repeats { extent[0] } else { volume(extent).min(BOUNCE_BYTES) }, pattern);
    let filled = encoder.temporary(size)?;
    fill_range(encoder, &filled.block, 0..size, pattern)?;
    if repeats {
        return copy(encoder, Region::Block(&filled.block, Strided { start: 0, pitch: [0; 2] }), to, extent);
    }
    pieces(extent, size).try_for_each(|(at, piece)| {
        copy(encoder, Region::Block(&filled.block, Strided::packed(0, piece)), to.at(at), piece)
    })
}

/// Fills the aligned middle of a range on the device, and copies the rest from the host. NVIDIA's
/// `vkCmdFillBuffer` is known to go wrong at offsets that are not multiples of 16.
fn fill_range(
    encoder: &mut Encoder<'_, impl Tracker>,
    block: &Arc<Block>,
    range: Range<u64>,
    pattern: &[u8],
) -> Result<()> {
    let middle = range.start.next_multiple_of(BUFFER_ALIGNMENT)..range.end - range.end % 16;
    let period = repeat(pattern, middle.start - range.start, MAX_PATTERN_BYTES as u64);
    let one_word = period[4..] == period[..MAX_PATTERN_BYTES - 4];
    let worthwhile = if one_word { 16 } else { SMALL_BYTES };
    if !pattern.len().is_power_of_two() || middle.start + worthwhile > middle.end {
        return fill_from_host(encoder, block, range, pattern, 0);
    }
    fill_from_host(encoder, block, range.start..middle.start, pattern, 0)?;
    fill_from_host(encoder, block, middle.end..range.end, pattern, middle.end - range.start)?;
    for start in middle.clone().step_by(max_window(encoder.device().adapter) as usize) {
        let size = (middle.end - start).min(max_window(encoder.device().adapter));
        if one_word {
            let word = bytemuck::pod_read_unaligned(&period[..4]);
            encoder.prepare(&[Use::Block(block, start..start + size, Access::WRITE)], Access::NONE);
            // SAFETY: the range is aligned and within the buffer.
            unsafe { encoder.append(|list| list.fill(block.raw, start, size, word)) };
        } else {
            run_shader(
                encoder,
                Shader::Fill,
                &[Use::Block(block, start..start + size, Access::WRITE)],
                &period,
                size / 16,
            )?;
        }
    }
    Ok(())
}

fn fill_from_host(
    encoder: &mut Encoder<'_, impl Tracker>,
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
    let seed = encoder.scratch_with(&repeat(pattern, phase, run))?;
    let from = (&seed.block, Strided { start: seed.offset, pitch: [0; 2] });
    let to = Strided { start: range.start, pitch: [run, 0] };
    copy_rows(encoder, from, (block, to), [run, size / run, 1]);
    if !size.is_multiple_of(run) {
        copy_rows(encoder, from, (block, to.at([0, size / run, 0])), [size % run, 1, 1]);
    }
    Ok(())
}
