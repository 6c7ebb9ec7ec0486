//! Keeps the number of a device's allocations within `maxMemoryAllocationCount`, which may be 4,096.

use std::{collections::hash_map::Entry, sync::Mutex};

use ash::vk;
use rustc_hash::FxHashMap;

use crate::{
    error::{Error, Result},
    host::lock,
};

/// Left for what is not counted: the empty block that the allocator keeps of each memory type, and
/// allocations that are about to be counted.
const RESERVE: usize = 2 * vk::MAX_MEMORY_TYPES;

/// The allocations in use, each with the number of resources in it. Their handles serve only as names.
pub(super) struct AllocationCount {
    users: Mutex<FxHashMap<u64, u32>>,
    most: usize,
}

impl AllocationCount {
    pub fn new(limits: &vk::PhysicalDeviceLimits) -> AllocationCount {
        let most = (limits.max_memory_allocation_count as usize).saturating_sub(RESERVE);
        AllocationCount { users: Mutex::default(), most }
    }

    /// Counts a user of some memory. Fails if that is one allocation too many, which its owner then frees.
    pub fn add(&self, memory: u64) -> Result<()> {
        let mut users = lock(&self.users);
        if users.len() >= self.most && !users.contains_key(&memory) {
            log::warn!("the device takes no more than {} allocations", self.most);
            return Err(Error::OutOfDeviceMemory);
        }
        *users.entry(memory).or_default() += 1;
        Ok(())
    }

    /// Comes before a user frees its memory. Memory that is not counted is ignored.
    pub fn remove(&self, memory: u64) {
        if let Entry::Occupied(mut users) = lock(&self.users).entry(memory) {
            *users.get_mut() -= 1;
            if *users.get() == 0 {
                users.remove();
            }
        }
    }
}
