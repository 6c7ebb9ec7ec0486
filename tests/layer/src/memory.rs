//! A budget for allocations, and a profile's memory types on top of the driver's first, which must be one
//! that suits everything, as lavapipe's does.

use std::{collections::BTreeMap, ptr, sync::Mutex};

use ash::vk::{self, MemoryPropertyFlags as Flags};

use crate::{
    calls::{Next, Words},
    control::CLINKER_LAYER_CONTROL as CONTROL,
    dma_buf,
    profile::{PROFILE, answer},
};

struct Allocation {
    bytes: u64,
    is_coherent: bool,
}

static ALLOCATIONS: Mutex<BTreeMap<usize, Allocation>> = Mutex::new(BTreeMap::new());

pub(crate) unsafe fn allocate(mut words: Words, next: Next<'_>) -> vk::Result {
    // SAFETY: this is the call's second argument.
    let mut info = unsafe { *(words[1] as *const vk::MemoryAllocateInfo<'_>) };
    let mut allocation = Allocation { bytes: info.allocation_size, is_coherent: true };
    if let Some(profile) = *PROFILE {
        allocation.is_coherent =
            profile.memory[info.memory_type_index as usize].0.contains(Flags::HOST_COHERENT);
        info.memory_type_index = 0;
    }

    let mut allocations = ALLOCATIONS.lock().unwrap();
    if allocations.values().map(|other| other.bytes).sum::<u64>() + allocation.bytes > CONTROL.budget() {
        return vk::Result::ERROR_OUT_OF_DEVICE_MEMORY;
    }
    words[1] = &raw const info as usize;
    // SAFETY: the words are still this call's.
    let result = unsafe { dma_buf::allocate(words, next) };
    if result == vk::Result::SUCCESS {
        // SAFETY: the call has stored the handle there.
        allocations.insert(unsafe { *(words[3] as *const usize) }, allocation);
    }
    result
}

pub(crate) unsafe fn free(words: Words, next: Next<'_>) -> vk::Result {
    ALLOCATIONS.lock().unwrap().remove(&words[1]);
    next(words)
}

/// The executor never flushes, so it must never touch memory that is not coherent. Such memory is mapped
/// at addresses that fault.
pub(crate) unsafe fn map(words: Words, next: Next<'_>) -> vk::Result {
    let (result, allocations) = (next(words), ALLOCATIONS.lock().unwrap());
    if let Allocation { bytes, is_coherent: false } = allocations[&words[1]] {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: the mapping is a new one, and the last argument is where its address goes.
        unsafe {
            *(words[5] as *mut _) = libc::mmap(ptr::null_mut(), bytes as usize, libc::PROT_NONE, flags, -1, 0)
        };
    }
    result
}

pub(crate) unsafe fn types<const CHAINED: bool>(words: Words, next: Next<'_>) -> vk::Result {
    let result = next(words);
    let Some(profile) = *PROFILE else { return result };
    // SAFETY: this is the call's answer.
    let memory = unsafe { answer::<vk::PhysicalDeviceMemoryProperties, CHAINED>(words[1]) };
    (memory.memory_type_count, memory.memory_heap_count) = (profile.memory.len() as u32, 0);
    for (slot, &(property_flags, heap_index)) in memory.memory_types.iter_mut().zip(profile.memory) {
        *slot = vk::MemoryType { property_flags, heap_index };
        let is_local = property_flags.contains(Flags::DEVICE_LOCAL);
        memory.memory_heaps[heap_index as usize] = vk::MemoryHeap {
            size: [4 << 30, 2 << 30, 256 << 20][heap_index as usize],
            flags: if is_local { vk::MemoryHeapFlags::DEVICE_LOCAL } else { vk::MemoryHeapFlags::empty() },
        };
        memory.memory_heap_count = memory.memory_heap_count.max(heap_index + 1);
    }
    result
}

pub(crate) unsafe fn requirements<const CHAINED: bool>(words: Words, next: Next<'_>) -> vk::Result {
    let result = next(words);
    if let Some(profile) = *PROFILE {
        // SAFETY: this is the call's answer.
        let needs = unsafe { answer::<vk::MemoryRequirements, CHAINED>(words[2]) };
        needs.memory_type_bits = (1 << profile.memory.len()) - 1;
    }
    result
}
