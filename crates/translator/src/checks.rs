//! The checks that a kernel can be translated with, what they need from the runtime, and how they tell it of faults.

use serde::{Deserialize, Serialize};

use crate::Access;

/// A kind of fault to look for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Check {
    /// Accesses outside their objects.
    Bounds,
    /// Data races in local memory.
    LocalRaces,
    /// Data races in global memory, between the work-items of one launch.
    GlobalRaces,
    /// Barriers that only part of a work-group reaches.
    Barriers,
    /// Reads of memory that nothing wrote.
    Uninitialized,
    /// Changes to a `CL_MEM_USE_HOST_PTR` buffer that is not mapped. This adds nothing to shaders.
    HostPointers,
}

/// A choice of checks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct CheckSet(u8);

impl CheckSet {
    /// Whether a check is chosen.
    pub fn has(self, check: Check) -> bool {
        self.0 >> check as u8 & 1 != 0
    }

    /// Whether any is.
    pub fn any(self) -> bool {
        self.0 != 0
    }
}

impl FromIterator<Check> for CheckSet {
    fn from_iter<I: IntoIterator<Item = Check>>(checks: I) -> CheckSet {
        CheckSet(checks.into_iter().fold(0, |bits, check| bits | 1 << check as u8))
    }
}

/// What a kernel checks. It has a [`Fault::WORDS`]-word record for each site, at [`CheckInput::Faults`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checks {
    /// The sites, in the order of their records.
    pub sites: Vec<Site>,
    /// What to call each object that a pointer may come from, such as "argument 1 (`next`)".
    pub objects: Vec<String>,
    /// The objects whose accesses are noted in cells or in marks.
    pub shared: Vec<SharedObject>,
    /// How many planes of cells each [`Region`] has. With none, its accesses are not noted in cells.
    pub planes: [u32; 2],
    /// How many low bits of a cell describe an access. Those above are for a [`Numbering`].
    pub access_bits: u32,
    /// Cells say which sub-group a work-item is in.
    pub names_subgroups: bool,
    /// Its work-groups vote at each barrier, in [`CheckInput::Votes`].
    pub votes: bool,
    /// Its work-items tell each other of their stores at barriers, in [`CheckInput::Pools`].
    pub pools_filters: bool,
    /// It may write global memory without setting the [marks](CheckInput::Marks).
    pub has_unmarked_writes: bool,
    /// The checks that it lacks in whole or in part, and why.
    pub left_out: Vec<(Check, String)>,
}

/// Memory that work-items share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Region {
    /// Local memory.
    Local,
    /// Global memory.
    Global,
}

/// An argument or variable in local or global memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SharedObject {
    /// Its index in [`Checks::objects`].
    pub object: u32,
    /// Where it is.
    pub region: Region,
    /// What decides its size.
    pub declared: Declared,
    /// The bytes that one cell stands for: a power of two, of which every access covers a whole number.
    pub granule: u32,
    /// Some access writes it.
    pub is_written: bool,
    /// Some access to it is not atomic.
    pub is_plain: bool,
}

/// How the source names an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Declared {
    /// The argument at this index points into it.
    Argument(u32),
    /// It is a variable of so many bytes.
    Variable(u32),
}

/// A `u64` that the runtime supplies to the checks. Memory starts each launch as zeros, unless it says otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum CheckInput {
    /// The size of the memory that the pointer at an argument index points into.
    ArgBytes(u32),
    /// How far into that memory it points.
    ArgStart(u32),
    /// The device address of the records of [`Fault`]s.
    Faults,
    /// The device address of [`CheckInput::SPARE_BYTES`] that nothing writes.
    Spare,
    /// The device address of a count, then the address and size of each range of global memory that the launch may
    /// reach, all as `u64`. The ranges are sorted and apart, and the first starts at zero.
    Reachable,
    /// The device address of a region's planes of cells, each cell a `u64`. There is always at least one cell.
    Cells(Region),
    /// The size of each of those planes; zero if the region is not checked.
    PlaneBytes(Region),
    /// How much of a plane for local memory each work-group of a dispatch has to itself.
    GroupBytes,
    /// The index of an object's first cell in a plane, or in a work-group's part of one; or [`CheckInput::NO_CELLS`].
    FirstCell(u32),
    /// [`Numbering::group_shift`].
    GroupShift,
    /// [`Numbering::item_shift`].
    ItemShift,
    /// The device address of an object's marks, or zero. Each byte has one, which is 255 once it has been written and
    /// until then zero. Marks outlast the launch.
    Marks(u32),
    /// The device address of [`CheckInput::VOTE_BYTES`] for each work-group of a dispatch.
    Votes,
    /// The device address of [`CheckInput::POOL_BYTES`], where those who meet at a barrier say what they have written.
    Pools,
}

impl CheckInput {
    /// The first cell of an object that has none. Cells' indices are below it.
    pub const NO_CELLS: u64 = u32::MAX as u64;
    /// Room for the widest load.
    pub const SPARE_BYTES: u64 = 16;
    /// The memory in which one work-group votes.
    pub const VOTE_BYTES: u64 = 16;
    /// The memory that all of a launch's work-groups share for that.
    pub const POOL_BYTES: u64 = 64 << 10;
}

/// How a launch's work-items sign cells. From the top, a cell has the work-group's linear id, the sub-group's id if
/// [`Checks::names_subgroups`], the local linear id within a full work-group, and a count of barriers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Numbering {
    /// Where the work-group's id starts.
    pub group_shift: u32,
    /// Where the local id starts.
    pub item_shift: u32,
    item_bits: u32,
}

impl Numbering {
    /// Where a cell has the index of its site, plus one.
    pub(crate) const SITE_SHIFT: u32 = 16;

    /// `None` if a cell has no room for so many work-groups of so many work-items.
    pub fn new(checks: &Checks, groups: u64, items: u64) -> Option<Numbering> {
        let [group_bits, item_bits] = [groups, items].map(|count| count.saturating_sub(1).max(1).ilog2() + 1);
        let group_shift = u64::BITS - group_bits;
        let item_shift = group_shift.checked_sub(item_bits << u32::from(checks.names_subgroups))?;
        (item_shift >= checks.access_bits).then_some(Numbering { group_shift, item_shift, item_bits })
    }

    /// The index of the site, the work-group's linear id and the local linear id in a cell that is not empty.
    pub fn read(&self, checks: &Checks, cell: u64) -> Option<(usize, u64, u64)> {
        let site = (cell & ((1 << checks.access_bits) - 1)) >> Numbering::SITE_SHIFT;
        let item = cell >> self.item_shift & ((1 << self.item_bits) - 1);
        Some((site.checked_sub(1)? as usize, cell >> self.group_shift, item))
    }
}

/// A place in the source, and one way in which it may be at fault.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Site {
    /// What its record means.
    pub kind: SiteKind,
    /// Its file and line, if the module has a line table.
    pub line: Option<(String, u32)>,
    /// What it does to memory.
    pub access: Access,
    /// How many bytes it covers.
    pub bytes: u32,
    /// The index in [`Checks::objects`] of its object, if that is always the same.
    pub object: Option<u32>,
}

/// A kind of fault, and what a [`Fault`]'s `position` and `detail` are for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum SiteKind {
    /// An access outside its object: the bytes from the object's start, and its size. With no object, the address.
    Stray,
    /// A read of memory whose marks are not set: the bytes from the object's start, and its size.
    Unmarked,
    /// A read of local memory that the work-group has not touched: the index of the cell.
    Untouched,
    /// A race: the index of the cell, and the cell as the other work-item left it.
    Race(Region),
    /// A barrier that the work-item did not come to: the local linear id of one that did, and the index plus one of the
    /// site that it came to instead, or zero if it had returned.
    Barrier,
    /// No fault: the work-item passed more barriers than a cell can count, and stopped noting its accesses.
    Exhausted(Region),
}

/// The first fault at a [`Site`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fault {
    /// How often the site was at fault, modulo 2³².
    pub count: u32,
    /// The index in [`Checks::objects`] of the pointer's object, if that was recorded.
    pub object: Option<u32>,
    /// As [`SiteKind`] says.
    pub position: u64,
    /// As [`SiteKind`] says.
    pub detail: u64,
    /// The work-item's global id.
    pub work_item: [u64; 3],
}

impl Fault {
    /// The `u64` words in a record.
    pub const WORDS: usize = 6;
    /// In a record, the object of a pointer that was loaded or made from an integer.
    pub(crate) const UNKNOWN_OBJECT: u32 = u32::MAX;

    /// Reads a record, unless it is unused. Its first word is the count and, above that, the object plus one.
    pub fn read(&[head, position, detail, x, y, z]: &[u64; Fault::WORDS]) -> Option<Fault> {
        let (count, object) = (head as u32, (head >> 32) as u32);
        let index = object.checked_sub(1)?;
        Some(Fault {
            count,
            object: (object != Fault::UNKNOWN_OBJECT).then_some(index),
            position,
            detail,
            work_item: [x, y, z],
        })
    }
}
