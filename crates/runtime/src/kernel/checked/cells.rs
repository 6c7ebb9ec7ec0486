//! The cells in which one launch notes its accesses: how many each object gets, and where they are.

use std::ops::Range;

use clinker_executor::Buffer;
use clinker_translator::{CheckInput, Checks, Declared, Layout, Numbering, Region, SharedObject};

use super::{Checked, Extent, zeroed};
use crate::{
    Device, Result, Stream,
    check::{self, Check, Reservation},
    kernel::{grid::work_items, plan::Plan},
};

const CELL_BYTES: u64 = 8;

/// The work-groups of one dispatch get this much memory for their checks, or half of the limit if that is less. A launch
/// that needs more runs in turns, which reuse it.
const TURN_BYTES: Range<u64> = 1 << 20..256 << 20;

/// The cells of one launch, by [`Region`].
pub(super) struct Cells {
    pub numbering: Option<Numbering>,
    regions: [Option<Planes>; 2],
}

struct Planes {
    buffer: Buffer,
    plane_bytes: u64,
    places: Places,
    _reservation: Reservation,
}

/// Where objects are in a plane, or in a work-group's part of one.
#[derive(Default)]
struct Places {
    objects: Vec<(SharedObject, Range<u64>)>,
    cells: u64,
}

impl Places {
    /// `size` gives that of a `local` argument.
    fn local(checks: &Checks, size: impl Fn(u32) -> u64) -> Places {
        let mut places = Places::default();
        for &object in checks.shared.iter().filter(|object| object.region == Region::Local) {
            let bytes = match object.declared {
                Declared::Argument(index) => size(index),
                Declared::Variable(bytes) => bytes.into(),
            };
            places.add(&[(object, 0..bytes)]);
        }
        places
    }

    /// Objects that overlap share their cells, and those in which no race is possible get none. Also says whether some
    /// overlap but cannot share, since their granules differ.
    fn global(checks: &Checks, extents: &[Extent]) -> (Places, bool) {
        let (mut places, mut arguments) = (Places::default(), Vec::new());
        let may_race = |objects: &[&SharedObject]| {
            objects.iter().any(|object| object.is_written) && objects.iter().any(|object| object.is_plain)
        };
        for &object in checks.shared.iter().filter(|object| object.region == Region::Global) {
            match object.declared {
                Declared::Argument(index) => {
                    let Extent { address, size, .. } = extents[index as usize];
                    arguments.extend((size != 0).then_some((object, address..address + size)));
                }
                Declared::Variable(bytes) if may_race(&[&object]) => places.add(&[(object, 0..bytes.into())]),
                Declared::Variable(_) => {}
            }
        }
        let grid = |(object, bytes): &(SharedObject, Range<u64>)| {
            (object.granule, bytes.start % u64::from(object.granule))
        };
        arguments.sort_by_key(|argument| (grid(argument), argument.1.start));
        let mut rest = &arguments[..];
        while let [first, ..] = rest {
            let mut end = first.1.end;
            let joins = |next: &&(SharedObject, Range<u64>)| {
                let overlaps = grid(next) == grid(first) && next.1.start < end;
                end = end.max(next.1.end);
                overlaps
            };
            let together;
            (together, rest) = rest.split_at(rest.iter().take_while(joins).count());
            if may_race(&together.iter().map(|(object, _)| object).collect::<Vec<_>>()) {
                places.add(together);
            }
        }
        let is_missed = |one: &(SharedObject, Range<u64>), other: &(SharedObject, Range<u64>)| {
            grid(one) != grid(other)
                && one.1.start < other.1.end
                && other.1.start < one.1.end
                && may_race(&[&one.0, &other.0])
        };
        (places, arguments.iter().any(|one| arguments.iter().any(|other| is_missed(one, other))))
    }

    /// Adds objects of one granule, which lie at these addresses, the lowest first.
    fn add(&mut self, objects: &[(SharedObject, Range<u64>)]) {
        let (first, start) = (self.cells, objects[0].1.start);
        for (object, bytes) in objects {
            let cell = |address: u64| first.saturating_add((address - start) / u64::from(object.granule));
            self.cells = self.cells.max(cell(bytes.end));
            self.objects.push((*object, cell(bytes.start)..cell(bytes.end)));
        }
    }
}

/// The most work-groups that one dispatch may have, if the checks set a limit.
pub(in crate::kernel) fn groups_per_turn(
    device: &Device,
    layout: &Layout,
    local_sizes: &[u64],
) -> Option<u64> {
    let checks = layout.checks.as_ref()?;
    let size = |index: u32| {
        local_sizes[layout.args[..index as usize].iter().filter(|arg| arg.local_align != 0).count()]
    };
    let planes = u64::from(checks.planes[Region::Local as usize]);
    let cells = Places::local(checks, size).cells.saturating_mul(planes * CELL_BYTES);
    let group_bytes = cells.saturating_add(u64::from(checks.votes) * CheckInput::VOTE_BYTES);
    let turn_bytes = (check::memory_limit(device) / 2).clamp(TURN_BYTES.start, TURN_BYTES.end);
    turn_bytes.checked_div(group_bytes).map(|groups| groups.max(1))
}

/// The most work-groups that any of a launch's dispatches has.
pub(super) fn groups_at_once(plan: &Plan) -> u64 {
    plan.pieces.iter().map(|(piece, _)| work_items(piece.groups)).max().unwrap_or(1)
}

impl Cells {
    /// Allocates and clears what it can, and says which checks are left out for lack of the rest.
    pub fn new(checked: &Checked, plan: &Plan, stream: &mut Stream) -> Result<Cells> {
        let (checks, device) = (checked.checks(), stream.device());
        let groups =
            (0..3).map(|axis| plan.tiling.group_count(plan.range.global, axis)).fold(1, u64::saturating_mul);
        let numbering = Numbering::new(checks, groups, work_items(plan.tiling.size));
        let mut cells = Cells { numbering, regions: [None, None] };
        for region in
            [Region::Local, Region::Global].into_iter().filter(|&region| checks.planes[region as usize] != 0)
        {
            let (places, copies) = match region {
                Region::Local => (
                    Places::local(checks, |index| checked.extents[index as usize].size),
                    groups_at_once(plan),
                ),
                Region::Global => {
                    let (places, is_partial) = Places::global(checks, &checked.extents);
                    if is_partial {
                        checked.tell_left_out(
                            Check::GlobalRaces,
                            "between arguments that overlap and are accessed in different sizes",
                        );
                    }
                    (places, 1)
                }
            };
            let plane_bytes = places.cells.saturating_mul(copies * CELL_BYTES);
            let bytes = plane_bytes.saturating_mul(checks.planes[region as usize].into());
            let allocated = match numbering {
                _ if bytes == 0 => continue,
                None => Err("since the launch has too many work-items".into()),
                Some(_) if places.cells >= CheckInput::NO_CELLS => {
                    Err("since the buffers are too large".into())
                }
                Some(_) => Reservation::allocate(device, bytes, || super::allocate(device, bytes)),
            };
            match allocated {
                Ok((buffer, _reservation)) => {
                    let buffer = zeroed(buffer, stream)?;
                    cells.regions[region as usize] =
                        Some(Planes { buffer, plane_bytes, places, _reservation });
                }
                Err(why) => checked.tell_cells_left_out(region, &why),
            }
        }
        Ok(cells)
    }

    pub fn buffers(&self) -> impl Iterator<Item = &Buffer> {
        self.regions.iter().flatten().map(|planes| &planes.buffer)
    }

    /// The value of one of the inputs that describe cells. `spare` is the address of an empty one.
    pub fn input(&self, input: CheckInput, spare: u64) -> u64 {
        let of = |region: Region| self.regions[region as usize].as_ref();
        match input {
            CheckInput::Cells(region) => of(region).map_or(spare, |planes| planes.buffer.address()),
            CheckInput::PlaneBytes(region) => of(region).map_or(0, |planes| planes.plane_bytes),
            CheckInput::GroupBytes => of(Region::Local).map_or(0, |planes| planes.places.cells * CELL_BYTES),
            CheckInput::FirstCell(index) => {
                let mut objects = self.regions.iter().flatten().flat_map(|planes| &planes.places.objects);
                objects
                    .find(|(object, _)| object.object == index)
                    .map_or(CheckInput::NO_CELLS, |(_, cells)| cells.start)
            }
            CheckInput::GroupShift => self.numbering.map_or(0, |numbering| numbering.group_shift.into()),
            CheckInput::ItemShift => self.numbering.map_or(0, |numbering| numbering.item_shift.into()),
            _ => unreachable!("{input:?} is not about cells"),
        }
    }

    /// An object that has a cell, `preferred` if it does, and the offset there in bytes.
    pub fn locate(&self, region: Region, cell: u64, preferred: Option<u32>) -> Option<(u32, u64)> {
        let holders = self.regions[region as usize]
            .as_ref()?
            .places
            .objects
            .iter()
            .filter(|(_, cells)| cells.contains(&cell));
        let (object, cells) = holders.min_by_key(|(object, _)| Some(object.object) != preferred)?;
        Some((object.object, (cell - cells.start) * u64::from(object.granule)))
    }

    /// Whether a region is checked.
    pub fn has(&self, region: Region) -> bool {
        self.regions[region as usize].is_some()
    }
}
