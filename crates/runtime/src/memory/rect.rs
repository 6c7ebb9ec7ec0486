//! Boxes of bytes in linear memory.

use opencl_sys::CL_INVALID_VALUE;

use crate::{Error, Result, ensure};

/// A box of bytes, as rectangular transfers describe it.
#[derive(Clone, Copy, Debug)]
pub struct Rect {
    /// The offset of the first byte.
    pub start: usize,
    /// The distance from the first byte to just past the last.
    pub span: usize,
    /// The distance between rows and between slices.
    pub pitch: [usize; 2],
    region: [usize; 3],
}

impl Rect {
    /// Checks a box. A pitch of zero means packed.
    pub fn new(origin: [usize; 3], region: [usize; 3], [row, slice]: [usize; 2]) -> Result<Rect> {
        ensure!(!region.contains(&0), CL_INVALID_VALUE, "region {region:?} is empty");
        let overflow = || Error::new(CL_INVALID_VALUE, "the region's offsets overflow");
        let row = if row == 0 { region[0] } else { row };
        ensure!(row >= region[0], CL_INVALID_VALUE, "a row pitch of {row} is under the width, {}", region[0]);
        let packed = row.checked_mul(region[1]).ok_or_else(overflow)?;
        let slice = if slice == 0 { packed } else { slice };
        ensure!(slice >= packed, CL_INVALID_VALUE, "a slice pitch of {slice} is under {packed}");
        ensure!(
            slice.is_multiple_of(row),
            CL_INVALID_VALUE,
            "a slice pitch of {slice} is not a multiple of the row pitch, {row}"
        );
        let offset =
            |[x, y, z]: [usize; 3]| y.checked_mul(row)?.checked_add(z.checked_mul(slice)?)?.checked_add(x);
        let start = offset(origin).ok_or_else(overflow)?;
        let span = offset([region[0], region[1] - 1, region[2] - 1]).ok_or_else(overflow)?;
        start.checked_add(span).ok_or_else(overflow)?;
        Ok(Rect { start, span, pitch: [row, slice], region })
    }

    /// Bytes in a row, rows and slices.
    pub fn extent(&self) -> [u64; 3] {
        self.region.map(|count| count as u64)
    }

    /// The same box, so many bytes further on.
    pub fn moved(&self, bytes: usize) -> Rect {
        Rect { start: self.start + bytes, ..*self }
    }

    /// Whether two boxes share a byte.
    pub fn overlaps(&self, other: &Rect) -> bool {
        let [width, rows, slices] = self.region;
        let row_starts = (0..slices)
            .flat_map(|z| (0..rows).map(move |y| self.start + y * self.pitch[0] + z * self.pitch[1]));
        let spans_meet = self.start < other.start + other.span && other.start < self.start + self.span;
        spans_meet && { row_starts }.any(|start| other.end_of_last_row_before(start + width) > start)
    }

    /// The end of the last row that starts before an offset, or zero.
    fn end_of_last_row_before(&self, offset: usize) -> usize {
        let Some(distance) = offset.checked_sub(self.start + 1) else { return 0 };
        let [row, slice] = self.pitch;
        let z = (distance / slice).min(self.region[2] - 1);
        let y = ((distance - z * slice) / row).min(self.region[1] - 1);
        self.start + z * slice + y * row + self.region[0]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlap_agrees_with_listing_the_bytes() {
        let bytes = |rect: &Rect| -> Vec<usize> {
            (0..12).map(|i| rect.start + i % 3 + i / 3 % 2 * rect.pitch[0] + i / 6 * rect.pitch[1]).collect()
        };
        let pitches = [[3, 6], [4, 12], [7, 14], [6, 30]];
        for (one, other) in pitches.iter().flat_map(|one| pitches.iter().map(move |other| (one, other))) {
            for start in 0..100 {
                let one = Rect::new([45, 0, 0], [3, 2, 2], *one).unwrap();
                let other = Rect::new([start, 0, 0], [3, 2, 2], *other).unwrap();
                let shared = bytes(&one).iter().any(|byte| bytes(&other).contains(byte));
                assert_eq!(one.overlaps(&other), shared, "{one:?} {other:?}");
            }
        }
    }
}
