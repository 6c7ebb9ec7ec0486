//! The memory that work-items share, which notices races and stray accesses.

use super::Undefined;
use crate::launch::{Allocation, Argument, Input, Launch, Trial};

/// An address is a number for a piece of memory, then this many bits of offset.
const OFFSET_BITS: u32 = 32;
/// The bits above these say which argument a pointer came from. Comparisons ignore them.
pub const ADDRESS_BITS: u32 = 48;
/// The first address of each work-item's own memory.
pub const PRIVATE: u64 = 1 << OFFSET_BITS;
/// The first address of the kernel's `local` variables.
pub const LOCAL: u64 = 2 << OFFSET_BITS;

/// The bits of a barrier's operand.
pub const LOCAL_FENCE: u64 = 1;
pub const GLOBAL_FENCE: u64 = 2;

/// Allocations grow in these steps, which leaves most of them a margin where a wrong store shows.
const GROWTH: usize = 64;
/// A sub-buffer cannot be empty, even if nothing reaches it.
const LEAST_EXTENT: usize = 16;
const LARGEST_ALLOCATION: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    Write,
    Atomic,
}

/// Gives each work-item a new stamp after each barrier, so that a stamp says whose an access was, and when.
/// One more stands for several work-items.
#[derive(Clone, Copy, Default)]
struct Clock {
    group_start: u32,
    interval_start: u32,
}

impl Clock {
    /// Whether an access is none, or lies before a barrier that this group has passed.
    #[inline]
    fn is_past(self, stamp: u32) -> bool {
        stamp == 0 || (self.group_start..self.interval_start).contains(&stamp)
    }
}

#[derive(Default)]
struct Store {
    bytes: Vec<u8>,
    /// For each byte and kind of access, the earliest stamp that could still race.
    stamps: Vec<[u32; 3]>,
    /// Local memory has none.
    allocation: Option<Allocation>,
}

/// A pointer argument, or the `local` variables.
#[derive(Default)]
struct Region {
    /// The pointer's value.
    address: u64,
    store: usize,
    start: usize,
    limit: usize,
    extent: usize,
}

pub struct Memory {
    /// The launch's allocations come first.
    stores: Vec<Store>,
    regions: Vec<Region>,
    /// For local and global memory.
    clocks: [Clock; 2],
    group_size: u32,
}

impl Store {
    fn grow(&mut self, length: usize) {
        let length = length.next_multiple_of(GROWTH).max(self.bytes.len());
        match self.allocation {
            Some(allocation) => fill(&mut self.bytes, allocation, length),
            None => self.bytes.resize(length, 0),
        }
        self.stamps.resize(length, [0; 3]);
    }
}

fn fill(bytes: &mut Vec<u8>, allocation: Allocation, length: usize) {
    let width = allocation.element.bytes;
    for index in bytes.len() / width..length / width {
        bytes.extend(&allocation.initial(index).to_le_bytes()[..width]);
    }
}

impl Memory {
    pub fn new(launch: &Launch, local_bytes: usize, group_size: usize) -> Memory {
        let global = |&allocation| Store { allocation: Some(allocation), ..Store::default() };
        let mut stores: Vec<_> = launch.allocations.iter().map(global).collect();
        let region = |(index, argument): (u64, &Argument)| {
            let (store, start, limit, extent) = match *argument {
                Argument::Scalar { .. } => return Region::default(),
                Argument::Global { allocation, offset } => {
                    (allocation, offset, LARGEST_ALLOCATION, LEAST_EXTENT)
                }
                Argument::Local { bytes } => {
                    stores.push(Store::default());
                    (stores.len() - 1, 0, bytes, 0)
                }
            };
            let piece = if index == 0 { LOCAL } else { LOCAL + ((store as u64 + 1) << OFFSET_BITS) };
            Region { address: (index << ADDRESS_BITS) + piece + start as u64, store, start, limit, extent }
        };
        let variables = [Argument::Local { bytes: local_bytes }];
        let regions = (0..).zip(variables.iter().chain(&launch.arguments)).map(region).collect();
        Memory { stores, regions, clocks: [Clock::default(); 2], group_size: group_size as u32 }
    }

    /// The value of a pointer argument.
    pub fn pointer(&self, argument: usize) -> u64 {
        self.regions[argument + 1].address
    }

    pub fn start_group(&mut self) {
        self.barrier(LOCAL_FENCE | GLOBAL_FENCE);
        self.clocks.iter_mut().for_each(|clock| clock.group_start = clock.interval_start);
        self.stores.iter_mut().filter(|store| store.allocation.is_none()).for_each(|s| s.stamps.fill([0; 3]));
    }

    pub fn barrier(&mut self, fences: u64) {
        for (clock, fence) in self.clocks.iter_mut().zip([LOCAL_FENCE, GLOBAL_FENCE]) {
            clock.interval_start += if fences & fence != 0 { self.group_size + 1 } else { 0 };
        }
    }

    /// The bytes of a scalar, for the work-item with this place in the group.
    pub fn access(
        &mut self,
        item: u32,
        address: u64,
        length: usize,
        kind: Access,
    ) -> Result<&mut [u8], Undefined> {
        let region = self.regions.get_mut((address >> ADDRESS_BITS) as usize).ok_or("a stray access")?;
        let offset = address.wrapping_sub(region.address) as usize;
        if offset.saturating_add(length) > region.limit {
            return Err("a stray access");
        }
        region.extent = region.extent.max(offset + length);
        let (store, range) =
            (&mut self.stores[region.store], region.start + offset..region.start + offset + length);
        if store.bytes.len() < range.end {
            store.grow(range.end);
        }
        let is_global = store.allocation.is_some();
        let clock = self.clocks[usize::from(is_global)];
        let now = clock.interval_start + item;
        let races = |stamp| stamp != now && !clock.is_past(stamp);
        for stamps in &mut store.stamps[range.clone()] {
            let [read, written, updated] = *stamps;
            if races(written)
                || kind != Access::Read && races(read)
                || kind != Access::Atomic && races(updated)
            {
                return Err("a data race");
            }
            if !is_global && kind != Access::Write && written == 0 {
                return Err("local memory that was never written");
            }
            if clock.is_past(stamps[kind as usize]) {
                stamps[kind as usize] = now;
            } else if stamps[kind as usize] != now && stamps[kind as usize] >= clock.interval_start {
                stamps[kind as usize] = clock.interval_start + self.group_size;
            }
        }
        Ok(&mut store.bytes[range])
    }

    /// The launch's memory as it was before, and as it is now.
    pub fn into_trial(mut self, launch: &Launch) -> Trial {
        self.stores.iter_mut().for_each(|store| store.grow(1));
        for region in &self.regions {
            self.stores[region.store].grow(region.start + region.extent);
        }
        let (mut memory, mut wanted) = (Vec::new(), Vec::new());
        for (store, &allocation) in self.stores.into_iter().zip(&launch.allocations) {
            let mut before = Vec::with_capacity(store.bytes.len());
            fill(&mut before, allocation, store.bytes.len());
            memory.push(before);
            wanted.push(store.bytes);
        }
        let extents = self.regions[1..].iter().map(|region| region.extent).collect();
        Trial { input: Input { launch: launch.clone(), memory, extents }, wanted }
    }
}
