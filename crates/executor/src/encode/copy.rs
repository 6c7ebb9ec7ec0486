//! Encoding copies between regions that the device can reach.

use std::{ops::Range, sync::Arc};

use ash::vk;
use smallvec::SmallVec;

use super::{
    encoder::Encoder,
    launch::run_shader,
    region::Region,
    shaders::Shader,
    tracker::{Tracker, Use},
    work::Access,
};
use crate::{
    adapter::{Adapter, Shape},
    error::Result,
    host::{Extent, KIB, MIB, Strided, coalesce, pieces, volume},
    memory::{BUFFER_ALIGNMENT, Block, SHADER_COPY_BYTES, Texture},
};

/// Drivers are not all sound with larger copies and fills.
const MAX_COMMAND_BYTES: u64 = 1024 * MIB;
/// The most device memory that a copy or fill borrows along the way.
pub(super) const BOUNCE_BYTES: u64 = 16 * MIB;
/// The driver copies a box row by row, so it gets only those with few rows or long ones.
const FEW_ROWS: u64 = 4;
const LONG_ROW_BYTES: u64 = 1024 * KIB;

const GENERAL: vk::ImageLayout = vk::ImageLayout::GENERAL;

type Bytes<'a> = (&'a Arc<Block>, Strided);

/// Describes a copy between a buffer and an image, if Vulkan can express the buffer's layout.
fn image_copy(
    bytes: Strided,
    texture: &Texture,
    origin: [u32; 3],
    extent: Extent,
) -> Option<vk::BufferImageCopy> {
    let row = if extent[1] == 1 && extent[2] == 1 { extent[0] } else { bytes.pitch[0] };
    let slice = if extent[2] == 1 { row * extent[1] } else { bytes.pitch[1] };
    let expressible = bytes.start.is_multiple_of(texture.pixel_bytes)
        && row.is_multiple_of(texture.pixel_bytes)
        && (extent[0]..1 << 31).contains(&row)
        && slice.is_multiple_of(row)
        && (extent[1]..1 << 31).contains(&(slice / row));
    let (image_subresource, image_offset, image_extent) = texture.locate(origin, extent);
    expressible.then(|| vk::BufferImageCopy {
        buffer_offset: bytes.start,
        buffer_row_length: (row / texture.pixel_bytes) as u32,
        buffer_image_height: if texture.shape == Shape::D1Array { 1 } else { (slice / row) as u32 },
        image_subresource,
        image_offset,
        image_extent,
    })
}

/// The whole words around a box, from an offset at which a storage buffer may be bound.
fn window(bytes: Strided, extent: Extent) -> Range<u64> {
    let span = bytes.span(extent);
    span.start - span.start % BUFFER_ALIGNMENT..span.end.next_multiple_of(4)
}

/// A shader's arguments.
fn words(values: impl Iterator<Item = u64>) -> SmallVec<[u8; 64]> {
    values.flat_map(|value| (value as u32).to_ne_bytes()).collect()
}

pub(crate) fn copy(
    encoder: &mut Encoder<'_, impl Tracker>,
    from: Region<'_>,
    to: Region<'_>,
    extent: Extent,
) -> Result<()> {
    let device = &encoder.device().raw;
    let uses = [from.used(extent, Access::READ), to.used(extent, Access::WRITE)];
    match (from, to) {
        (Region::Block(block, bytes), Region::Texture(texture, origin))
            if suits_pixel_shader(encoder.device().adapter, (block, bytes), texture, extent) =>
        {
            return copy_pixels(encoder, (block, bytes), texture, origin, extent, true);
        }
        (Region::Texture(texture, origin), Region::Block(block, bytes))
            if suits_pixel_shader(encoder.device().adapter, (block, bytes), texture, extent) =>
        {
            return copy_pixels(encoder, (block, bytes), texture, origin, extent, false);
        }
        (Region::Block(source, from), Region::Block(dest, to)) => {
            return copy_bytes(encoder, (source, from), (dest, to), extent);
        }
        (Region::Block(block, bytes), Region::Texture(texture, origin))
            if let Some(copy) = image_copy(bytes, texture, origin, extent) =>
        {
            let commands = encoder.prepare_raw(&uses, Access::NONE);
            // SAFETY: the command buffer is recording and holds both resources, and the box is within them.
            unsafe { device.cmd_copy_buffer_to_image(commands, block.raw, texture.raw, GENERAL, &[copy]) };
        }
        (Region::Texture(texture, origin), Region::Block(block, bytes))
            if let Some(copy) = image_copy(bytes, texture, origin, extent) =>
        {
            let commands = encoder.prepare_raw(&uses, Access::NONE);
            // SAFETY: likewise.
            unsafe { device.cmd_copy_image_to_buffer(commands, texture.raw, GENERAL, block.raw, &[copy]) };
        }
        (Region::Texture(source, from), Region::Texture(dest, to))
            if source.shape == dest.shape
                && source.pixel_bytes == dest.pixel_bytes
                && !(source.has_bits() && dest.has_bits() && volume(extent) >= SHADER_COPY_BYTES) =>
        {
            let (src_subresource, src_offset, _) = source.locate(from, extent);
            let (dst_subresource, dst_offset, extent) = dest.locate(to, extent);
            let copy = vk::ImageCopy { src_subresource, src_offset, dst_subresource, dst_offset, extent };
            let commands = encoder.prepare_raw(&uses, Access::NONE);
            // SAFETY: likewise, and the images have the same type and pixel size.
            unsafe { device.cmd_copy_image(commands, source.raw, GENERAL, dest.raw, GENERAL, &[copy]) };
        }
        _ => {
            // Every image can be copied to and from packed bytes.
            let bounce = encoder.temporary(volume(extent).min(BOUNCE_BYTES))?;
            for (at, piece) in pieces(extent, BOUNCE_BYTES) {
                let packed = Region::Block(&bounce.block, Strided::packed(0, piece));
                copy(encoder, from.at(at), packed, piece)?;
                copy(encoder, packed, to.at(at), piece)?;
            }
        }
    }
    Ok(())
}

fn copy_bytes(
    encoder: &mut Encoder<'_, impl Tracker>,
    (source, mut from): Bytes<'_>,
    (dest, mut to): Bytes<'_>,
    mut extent: Extent,
) -> Result<()> {
    coalesce(&mut from, &mut to, &mut extent);
    let (reads, writes) = (window(from, extent), window(to, extent));
    let few_rows = extent[1] * extent[2] <= FEW_ROWS || extent[0] >= LONG_ROW_BYTES;
    let on_device = source.memory.is_on_device() && dest.memory.is_on_device();
    if few_rows
        && !(encoder.device().adapter.copies_by_shader && on_device && volume(extent) >= SHADER_COPY_BYTES)
    {
        copy_rows(encoder, (source, from), (dest, to), extent);
        return Ok(());
    }
    if (reads.end - reads.start).max(writes.end - writes.start).max(volume(extent))
        > max_window(encoder.device().adapter)
    {
        let axis = extent.iter().rposition(|&count| count > 1).unwrap_or(0);
        let (mut first, mut second, mut at) = (extent, extent, [0; 3]);
        first[axis] = extent[axis].next_power_of_two() / 2;
        second[axis] -= first[axis];
        at[axis] = first[axis];
        copy_bytes(encoder, (source, from), (dest, to), first)?;
        return copy_bytes(encoder, (source, from.at(at)), (dest, to.at(at)), second);
    }
    let (layout, lines) = (layout(from, to, extent), extent[1] * extent[2]);
    if layout.iter().all(|value| value.is_multiple_of(16)) {
        let (bindings, arguments) = vector_copy((source, from), (dest, to), extent);
        run_shader(encoder, Shader::CopyVectors, &bindings, &arguments, volume(extent) / 16)
    } else {
        let (read, written) =
            (Use::Block(source, reads, Access::READ), Use::Block(dest, writes, Access::READ_WRITE));
        let aligned = (to.start | to.pitch[0] | to.pitch[1]).is_multiple_of(4);
        let row_words = (extent[0] + if aligned { 0 } else { 3 }).div_ceil(4);
        let arguments = words(layout.into_iter().chain([row_words, extent[1], row_words * lines]));
        run_shader(encoder, Shader::CopyBox, &[read, written.clone(), written], &arguments, row_words * lines)
    }
}

/// Where a box starts in the window of each side, with the pitches, and the length of its rows.
fn layout(from: Strided, to: Strided, extent: Extent) -> [u64; 7] {
    let [source, dest] = [from, to].map(|bytes| bytes.start % BUFFER_ALIGNMENT);
    [source, from.pitch[0], from.pitch[1], dest, to.pitch[0], to.pitch[1], extent[0]]
}

/// The bindings and arguments of [`Shader::CopyVectors`], for a box whose layout is all multiples of 16.
pub(super) fn vector_copy<'a>(
    (source, from): Bytes<'a>,
    (dest, to): Bytes<'a>,
    extent: Extent,
) -> ([Use<'a>; 2], SmallVec<[u8; 64]>) {
    let bindings = [
        Use::Block(source, window(from, extent), Access::READ),
        Use::Block(dest, window(to, extent), Access::READ_WRITE),
    ];
    let vectors = layout(from, to, extent).map(|bytes| bytes / 16);
    (bindings, words(vectors.into_iter().chain([extent[1], volume(extent) / 16])))
}

/// The most bytes that a shader may bind.
pub(super) fn max_window(adapter: &Adapter) -> u64 {
    1 << u64::from(adapter.limits.max_storage_buffer_range).min(MAX_COMMAND_BYTES).ilog2()
}

fn suits_pixel_shader(
    adapter: &Adapter,
    (block, bytes): Bytes<'_>,
    texture: &Texture,
    extent: Extent,
) -> bool {
    let window = window(bytes, extent);
    texture.has_bits()
        && block.memory.is_on_device()
        && volume(extent) >= SHADER_COPY_BYTES
        && (bytes.start | bytes.pitch[0] | bytes.pitch[1] | extent[0]).is_multiple_of(4)
        && window.end - window.start <= max_window(adapter)
}

fn copy_pixels(
    encoder: &mut Encoder<'_, impl Tracker>,
    (block, bytes): Bytes<'_>,
    texture: &Arc<Texture>,
    origin: [u32; 3],
    extent: Extent,
    to_image: bool,
) -> Result<()> {
    let window = window(bytes, extent);
    let row_pieces = extent[0] / texture.pixel_bytes.max(4);
    let pieces = row_pieces * extent[1] * extent[2];
    let layout = [bytes.start - window.start, bytes.pitch[0], bytes.pitch[1]].map(|bytes| bytes / 4);
    let arguments = origin.map(u64::from).into_iter().chain([to_image.into()]).chain(layout);
    let arguments = words(arguments.chain([row_pieces, extent[1], pieces]));
    let (on_block, on_image) =
        if to_image { (Access::READ, Access::WRITE) } else { (Access::WRITE, Access::READ) };
    let shader = Shader::CopyPixels { pixel_bytes: texture.pixel_bytes, volume: texture.shape == Shape::D3 };
    let bindings = [Use::Block(block, window, on_block), Use::Texture(texture, on_image)];
    run_shader(encoder, shader, &bindings, &arguments, pieces)
}

pub(super) fn copy_rows(
    encoder: &mut Encoder<'_, impl Tracker>,
    (source, from): Bytes<'_>,
    (dest, to): Bytes<'_>,
    extent: Extent,
) {
    let uses = [
        Use::Block(source, from.span(extent), Access::READ),
        Use::Block(dest, to.span(extent), Access::WRITE),
    ];
    let rows = pieces(extent, extent[0].min(MAX_COMMAND_BYTES))
        .map(|(at, [size, ..])| [from.at(at).start, to.at(at).start, size]);
    encoder.prepare(&uses, Access::NONE);
    // SAFETY: each row is within the buffers.
    unsafe { encoder.append(|list| list.copy(source.raw, dest.raw, rows)) };
}

/// Writes bytes from within the command buffer. Their offset and size are multiples of four.
pub(crate) fn write_inline(
    encoder: &mut Encoder<'_, impl Tracker>,
    dest: &Arc<Block>,
    offset: u64,
    bytes: &[u8],
) {
    let used = Use::Block(dest, offset..offset + bytes.len() as u64, Access::WRITE);
    encoder.prepare(&[used], Access::NONE);
    // SAFETY: the range is aligned, small and within the buffer.
    unsafe { encoder.append(|list| list.update(dest.raw, offset, bytes)) };
}
