//! Boxes of bytes in linear memory, and how to cut them up.

use std::ops::Range;

/// Bytes in a row, rows in a slice, and slices. None is zero.
pub(crate) type Extent = [u64; 3];

pub(crate) fn volume(extent: Extent) -> u64 {
    extent.iter().product()
}

/// A box in linear memory.
#[derive(Clone, Copy, PartialEq)]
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
    pub fn checked(start: u64, pitch: [u64; 2], extent: Extent) -> Option<Strided> {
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
