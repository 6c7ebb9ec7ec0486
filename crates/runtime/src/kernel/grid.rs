//! The geometry of a launch: choosing a work-group size, and cutting the range into dispatches.

use smallvec::SmallVec;

/// A work-group of this many work-items keeps a GPU busy and leaves it room to overlap others.
const PREFERRED_ITEMS: u64 = 256;

/// Below this, a work-group wastes lanes or scheduling slots.
const EFFICIENT_ITEMS: u64 = 64;

/// A GPU runs this many work-groups at once, however small they are.
const RESIDENT_GROUPS: u64 = 2048;

/// The first dimension's share of a work-group with several: enough for wide memory accesses.
const ROW_ITEMS: u64 = 32;

/// Fewer work-items than this are not worth a pipeline of their own to spread them out.
const SPREAD_ITEMS: u64 = 1024;

/// What a device allows, and its shape.
#[derive(Clone, Copy, Debug)]
pub(super) struct Limits {
    pub group_items: u32,
    pub group_size: [u32; 3],
    pub group_count: [u32; 3],
    pub subgroup_size: u32,
    /// One if the driver does not say.
    pub compute_units: u32,
}

/// How a range is divided into work-groups.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Tiling {
    /// The size of a full work-group.
    pub size: [u32; 3],
    /// Leftover work-items each get a work-group, not a partial one together. Every size costs a
    /// pipeline, so this serves all ranges with two. The kernel must be unable to tell.
    pub single_leftovers: bool,
}

impl Tiling {
    pub fn given(size: [u32; 3]) -> Tiling {
        Tiling { size, single_leftovers: false }
    }

    /// A tiling for a non-empty range. It is uniform if the kernel `sees_groups`.
    pub fn choose(global: [u64; 3], limits: &Limits, sees_groups: bool) -> Tiling {
        let total = global.into_iter().fold(1, u64::saturating_mul);
        // Powers of two come first because few pipelines cover them all.
        let powers = fit(global, limits, |count, most| 1 << count.trailing_zeros().min(most.ilog2()));
        if work_items(powers) >= EFFICIENT_ITEMS
            || (!sees_groups && total / work_items(powers) <= RESIDENT_GROUPS)
        {
            return Tiling::given(powers);
        }
        let ragged = fit(global, limits, u64::min);
        if !sees_groups && total == global[0] {
            return Tiling { size: ragged, single_leftovers: true };
        }
        let divisors = fit(global, limits, largest_divisor);
        Tiling::given(if sees_groups || work_items(divisors) >= EFFICIENT_ITEMS { divisors } else { ragged })
    }

    /// A tiling for a non-empty range whose work-groups are whole sub-groups wide. It is uniform if any such is.
    pub fn of_whole_subgroups([x, y, z]: [u64; 3], limits: &Limits) -> Tiling {
        let (mut in_subgroups, width) = (*limits, limits.subgroup_size);
        in_subgroups.group_items = (limits.group_items.min(PREFERRED_ITEMS as u32) / width).max(1);
        in_subgroups.group_size[0] = (limits.group_size[0] / width).max(1);
        let [x, y, z] = fit([x.div_ceil(width.into()), y, z], &in_subgroups, largest_divisor);
        Tiling::given([x * width, y, z])
    }

    /// A tiling that keeps the device busier, for a kernel that cannot tell.
    ///
    /// Very many small groups are merged, since a compute unit holds only so many. A few large ones are split until
    /// each compute unit has one. Sizes change by powers of two, so few pipelines serve all ranges. Whole
    /// sub-groups keep their work-items, because the application may have laid those out to suit its memory.
    pub fn regroup(self, global: [u64; 3], limits: &Limits) -> Tiling {
        let total = global.into_iter().fold(1, u64::saturating_mul);
        if total < SPREAD_ITEMS || self.single_leftovers {
            return self;
        }
        let (lanes, units) = (u64::from(limits.subgroup_size.max(1)), u64::from(limits.compute_units));
        let mut size = self.size;
        let outermost = |size: [u32; 3]| size.iter().rposition(|&extent| extent > 1).unwrap_or(0);

        if work_items(size) <= EFFICIENT_ITEMS && total / work_items(size) > RESIDENT_GROUPS {
            // Past a full sub-group, merging stops while every compute unit still has a few groups.
            let most = (total / (4 * units)).max(lanes).min(PREFERRED_ITEMS).min(limits.group_items.into());
            let first = if work_items(size) < lanes { 0 } else { outermost(size) };
            for axis in first..3 {
                while 2 * work_items(size) <= most
                    && 2 * size[axis] <= limits.group_size[axis]
                    && global[axis].is_multiple_of(2 * u64::from(size[axis]))
                {
                    size[axis] *= 2;
                }
            }
            // The range has too few factors of two, so some groups will have to be partial.
            if 2 * work_items(size) <= lanes {
                return Tiling::choose(global, limits, false);
            }
            return Tiling::given(size);
        }
        while total / work_items(size) < units
            && work_items(size).is_multiple_of(2 * lanes)
            && size[outermost(size)].is_multiple_of(2)
        {
            size[outermost(size)] /= 2;
        }
        Tiling::given(size)
    }

    /// The number of work-groups in a dimension, partial ones included.
    pub fn group_count(&self, global: [u64; 3], dimension: usize) -> u64 {
        global[dimension].div_ceil(self.size[dimension].into())
    }

    /// The dispatches that cover a non-empty range, or `None` if there are more than `most`.
    #[inline]
    pub fn split(&self, global: [u64; 3], limits: &Limits, most: u64) -> Option<SmallVec<[Piece; 1]>> {
        // Nearly every launch is one dispatch, which takes a fraction of the time to work out.
        let mut whole = Piece { group_size: self.size, ..Piece::default() };
        for (dimension, count) in global.into_iter().enumerate() {
            let size = self.size[dimension];
            match u32::try_from(count) {
                Ok(count) if count % size == 0 && count / size <= limits.group_count[dimension] => {
                    whole.groups[dimension] = count / size
                }
                _ => return self.split_into_several(global, limits, most),
            }
        }
        Some(SmallVec::from_buf([whole]))
    }

    fn split_into_several(
        &self,
        global: [u64; 3],
        limits: &Limits,
        most: u64,
    ) -> Option<SmallVec<[Piece; 1]>> {
        let mut pieces = SmallVec::from_buf([Piece::default()]);
        for (dimension, count) in global.into_iter().enumerate() {
            let size = self.size[dimension];
            let (full, leftover) = (count / u64::from(size), count % u64::from(size));
            let step = limits.group_count[dimension].min(u32::MAX / size);
            let runs = full.div_ceil(step.into()).checked_add((leftover != 0).into())?;
            if runs.checked_mul(pieces.len() as u64)? > most {
                return None;
            }
            let whole =
                (0..full).step_by(step as usize).map(|first| (first, (full - first).min(step.into()), size));
            let rest = if self.single_leftovers { (full, leftover, 1) } else { (full, 1, leftover as u32) };
            let earlier = std::mem::take(&mut pieces);
            for (first, count, size) in whole.chain((leftover != 0).then_some(rest)) {
                for mut piece in earlier.iter().copied() {
                    piece.first_group[dimension] = first;
                    piece.groups[dimension] = count as u32;
                    piece.group_size[dimension] = size;
                    pieces.push(piece);
                }
            }
        }
        Some(pieces)
    }
}

/// One dispatch: a box of equal work-groups.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Piece {
    /// Its start, counted in full work-groups.
    pub first_group: [u64; 3],
    pub groups: [u32; 3],
    pub group_size: [u32; 3],
}

/// The product of a size's dimensions.
pub(super) fn work_items(size: [u32; 3]) -> u64 {
    size.into_iter().map(u64::from).product()
}

fn largest_divisor(count: u64, most: u64) -> u64 {
    (1..=most).rfind(|&size| count.is_multiple_of(size)).unwrap_or(1)
}

/// Shares the work-items among the dimensions. `pick` sizes one, given its extent and its allowance.
fn fit(global: [u64; 3], limits: &Limits, pick: impl Fn(u64, u64) -> u64) -> [u32; 3] {
    let budget = PREFERRED_ITEMS.min(limits.group_items.into());
    let pick =
        |dimension: usize, most: u64| pick(global[dimension], most.min(limits.group_size[dimension].into()));
    let row = pick(0, ROW_ITEMS.min(budget));
    let y = pick(1, budget / row);
    let z = pick(2, budget / (row * y));
    [pick(0, budget / (y * z)), y, z].map(|size| size as u32)
}

#[cfg(test)]
mod tests {
    use super::*;

    const LIMITS: Limits = Limits {
        group_items: 1024,
        group_size: [1024, 1024, 64],
        group_count: [65535; 3],
        subgroup_size: 32,
        compute_units: 132,
    };

    #[test]
    fn chosen_sizes_are_efficient_and_uniform_when_visible() {
        let choose = |global, sees_groups| Tiling::choose(global, &LIMITS, sees_groups);
        assert_eq!(choose([1 << 20, 1, 1], true).size, [256, 1, 1]);
        assert_eq!(choose([1920, 1080, 1], true).size, [32, 8, 1]);
        assert_eq!(choose([1, 1, 4096], true).size, [1, 1, 64]);
        assert_eq!(choose([1000, 1, 1], true).size, [250, 1, 1]);
        assert_eq!(choose([1_000_003, 1, 1], true), Tiling::given([1, 1, 1]));
        assert_eq!(choose([1_000_003, 1, 1], false), Tiling { size: [256, 1, 1], single_leftovers: true });
        assert_eq!(choose([1009, 1013, 1], false), Tiling::given([32, 8, 1]));
    }

    #[test]
    fn regrouping_merges_many_small_groups_and_spreads_few_large_ones() {
        let regroup = |global, size| Tiling::given(size).regroup(global, &LIMITS).size;
        assert_eq!(regroup([1 << 20, 1, 1], [1, 1, 1]), [256, 1, 1]);
        assert_eq!(regroup([1 << 14, 1, 1], [1, 1, 1]), [32, 1, 1]);
        assert_eq!(regroup([1024, 1024, 1], [4, 4, 1]), [64, 4, 1]);
        assert_eq!(regroup([1024, 1024, 1], [1, 64, 1]), [1, 256, 1]);
        assert_eq!(regroup([96, 8192, 1], [32, 1, 1]), [32, 8, 1]);
        assert_eq!(regroup([1_000_003, 1, 1], [1, 1, 1]), [256, 1, 1]);
        assert_eq!(regroup([4096, 1, 1], [256, 1, 1]), [32, 1, 1]);
        assert_eq!(regroup([128, 128, 1], [32, 8, 1]), [32, 2, 1]);
        for (global, size) in
            [([1 << 20, 1, 1], [128, 1, 1]), ([4000, 1, 1], [250, 1, 1]), ([256, 1, 1], [256, 1, 1])]
        {
            assert_eq!(regroup(global, size), size);
        }
    }

    #[test]
    fn pieces_cover_each_work_item_once() {
        let limits = Limits { group_count: [3, 2, 1], ..LIMITS };
        for (global, single_leftovers) in [([29, 7, 3], false), ([30, 1, 1], true), ([2, 1, 1], false)] {
            let tiling = Tiling { size: [4, 1 + u32::from(global[1] > 1), 1], single_leftovers };
            let mut visits = vec![0; global.iter().product::<u64>() as usize];
            for piece in tiling.split(global, &limits, 100).unwrap() {
                let range = |dimension: usize| {
                    assert!(piece.groups[dimension] <= limits.group_count[dimension]);
                    let start = piece.first_group[dimension] * u64::from(tiling.size[dimension]);
                    start..start + u64::from(piece.groups[dimension] * piece.group_size[dimension])
                };
                for (y, z) in range(2).flat_map(|z| range(1).map(move |y| (y, z))) {
                    range(0).for_each(|x| visits[((z * global[1] + y) * global[0] + x) as usize] += 1);
                }
            }
            assert!(visits.iter().all(|&count| count == 1));
        }
    }

    #[test]
    fn huge_ranges_stay_within_32_bits_or_are_refused() {
        let limits = Limits { group_count: [i32::MAX as u32; 3], ..LIMITS };
        let pieces = Tiling::given([256, 1, 1]).split([1 << 33, 1, 1], &limits, 100).unwrap();
        assert!(pieces.iter().all(|piece| piece.groups[0].checked_mul(256).is_some()));
        assert_eq!(pieces.iter().map(|piece| u64::from(piece.groups[0])).sum::<u64>(), 1 << 25);
        assert_eq!(Tiling::given([1; 3]).split([u64::MAX; 3], &limits, 100), None);
    }
}
