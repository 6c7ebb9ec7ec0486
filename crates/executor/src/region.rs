//! Boxes of bytes: where they lie, and how to cut them up.

use std::{ops::Range, sync::Arc};

use crate::{
    Error, Place, Result,
    heap::Block,
    image::{Pixels, Texture},
};

/// Bytes in a row, rows in a slice, and slices. None is zero.
pub(crate) type Extent = [u64; 3];

pub(crate) fn volume(extent: Extent) -> u64 {
    extent.iter().product()
}

/// A box in linear memory.
#[derive(Clone, Copy)]
pub(crate) struct Strided {
    /// A host address, or an offset in a block.
    pub start: u64,
    pub pitch: [u64; 2],
}

impl Strided {
    /// A box without gaps.
    pub fn packed(start: u64, extent: Extent) -> Strided {
        Strided { start, pitch: [extent[0], extent[0] * extent[1]] }
    }

    /// Replaces the pitches that an extent of one makes meaningless, and refuses a box that overflows.
    fn checked(start: u64, pitch: [u64; 2], extent: Extent) -> Option<Strided> {
        let row = if extent[1] == 1 { extent[0] } else { pitch[0] };
        let rows = row.checked_mul(extent[1])?;
        let slice = if extent[2] == 1 { rows } else { pitch[1] };
        start.checked_add(slice.checked_mul(extent[2])?)?.checked_add(rows)?.checked_add(extent[0])?;
        Some(Strided { start, pitch: [row, slice] })
    }

    pub fn at(self, [x, y, z]: [u64; 3]) -> Strided {
        Strided { start: self.start + x + y * self.pitch[0] + z * self.pitch[1], ..self }
    }

    /// From the first byte to the last.
    pub fn span(self, extent: Extent) -> Range<u64> {
        self.start..self.at([extent[0], extent[1] - 1, extent[2] - 1]).start
    }
}

/// A box that commands on the device can reach.
#[derive(Clone, Copy)]
pub(crate) enum Region<'a> {
    Block(&'a Arc<Block>, Strided),
    Texture(&'a Arc<Texture>, [u32; 3]),
}

impl Region<'_> {
    pub fn at(self, offset: [u64; 3]) -> Self {
        match self {
            Region::Block(block, bytes) => Region::Block(block, bytes.at(offset)),
            Region::Texture(texture, [x, y, z]) => {
                let pixels = (offset[0] / texture.pixel_bytes) as u32;
                Region::Texture(texture, [x + pixels, y + offset[1] as u32, z + offset[2] as u32])
            }
        }
    }
}

/// A [`Place`] whose bounds have been checked.
#[derive(Clone, Copy)]
pub(crate) enum Side<'a> {
    Host(Strided),
    Device(Region<'a>),
}

impl<'a> Side<'a> {
    pub fn new(place: Place<'a>, extent: Extent) -> Result<Side<'a>> {
        let in_block = |block, start, pitch, end| {
            let bytes =
                Strided::checked(start, pitch, extent).filter(|bytes| bytes.span(extent).end <= end)?;
            Some(Side::Device(Region::Block(block, bytes)))
        };
        let side = match place {
            _ if extent.iter().try_fold(1, |bytes: u64, &count| bytes.checked_mul(count)).is_none() => None,
            Place::Host { pointer, pitch } => Strided::checked(pointer as u64, pitch, extent).map(Side::Host),
            Place::Buffer { buffer, offset, pitch } => in_block(buffer.block(), offset, pitch, buffer.size()),
            Place::Image { image, origin } => match &image.0 {
                Pixels::Buffer(view) if origin[1..] == [0, 0] && extent[1..] == [1, 1] => {
                    let start = view.offset + u64::from(origin[0]) * view.pixel_bytes;
                    in_block(view.buffer.block(), start, [0; 2], view.offset + view.bytes)
                }
                Pixels::Buffer(_) => None,
                Pixels::Texture(texture) => {
                    let pixels = [extent[0] / texture.pixel_bytes, extent[1], extent[2]];
                    let fits = |axis: usize| {
                        pixels[axis].saturating_add(origin[axis].into()) <= texture.size[axis].into()
                    };
                    (extent[0].is_multiple_of(texture.pixel_bytes) && (0..3).all(fits))
                        .then_some(Side::Device(Region::Texture(texture, origin)))
                }
            },
        };
        side.ok_or(Error::Invalid("a region is out of bounds"))
    }

    /// Where the host can reach it slowly, if it can.
    pub fn in_aperture(self) -> Option<Strided> {
        let Side::Device(Region::Block(block, bytes)) = self else { return None };
        Some(bytes.at([block.aperture_address?, 0, 0]))
    }

    /// Where the host can reach it at full speed, if it can.
    pub fn on_host(self) -> Option<Strided> {
        match self {
            Side::Host(bytes) => Some(bytes),
            Side::Device(Region::Block(block, bytes)) => Some(bytes.at([block.host_address?, 0, 0])),
            Side::Device(Region::Texture(..)) => None,
        }
    }
}

/// Joins rows, and then slices, that follow each other without a gap on both sides.
pub(crate) fn coalesce(from: &mut Strided, to: &mut Strided, extent: &mut Extent) {
    for _ in 0..2 {
        if extent[1] == 1 || from.pitch[0] == extent[0] && to.pitch[0] == extent[0] {
            *extent = [extent[0] * extent[1], extent[2], 1];
            from.pitch[0] = from.pitch[1];
            to.pitch[0] = to.pitch[1];
        }
    }
}

/// Cuts a box into boxes of at most `limit` bytes, each with its offset. Rows are cut only if they must
/// be, and then at multiples of `limit`.
pub(crate) fn pieces(extent: Extent, limit: u64) -> impl Iterator<Item = ([u64; 3], Extent)> {
    let step = [limit, (limit / extent[0]).max(1), (limit / (extent[0] * extent[1])).max(1)];
    let starts = move |axis: usize| (0..extent[axis]).step_by(step[axis] as usize);
    starts(2)
        .flat_map(move |z| starts(1).flat_map(move |y| starts(0).map(move |x| [x, y, z])))
        .map(move |at| (at, [0, 1, 2].map(|axis| step[axis].min(extent[axis] - at[axis]))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_cover_a_box_once_within_the_limit() {
        let extent = [7, 5, 3];
        for limit in 1..120 {
            let mut covered = vec![0; volume(extent) as usize];
            for (at, piece) in pieces(extent, limit) {
                assert!(volume(piece) <= limit);
                for (offset, _) in pieces(piece, 1) {
                    covered[Strided::packed(0, extent).at(at).at(offset).start as usize] += 1;
                }
            }
            assert!(covered.iter().all(|&count| count == 1), "limit {limit}");
        }
    }
}
