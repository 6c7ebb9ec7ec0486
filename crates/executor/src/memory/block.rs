//! Vulkan buffers with their memory.

use std::{
    collections::BTreeMap,
    mem,
    ops::Range,
    ptr,
    sync::{Arc, Mutex, Weak},
};

use ash::{ext, vk};

use super::{
    address::{Reservation, page_bytes},
    allocator::{Allocator, Backing},
    external::{Export, Origin},
    imported::{ImportedRange, ImportedRanges},
    usage::UsageCell,
};
use crate::{
    adapter::{BUFFER_USAGE, HOST_MEMORY, Sharing, memory_type},
    device::LogicalDevice,
    error::{Error, Result},
    host::{MIB, lock, process},
};

/// How often to ask for another device address when the host already uses the one we were given.
const PLACEMENT_ATTEMPTS: u32 = 12;

/// Every buffer's device address, and host address if it has one, is a multiple of this.
pub const BUFFER_ALIGNMENT: u64 = 256;

/// Where a buffer lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Memory {
    /// In the device's own memory.
    Device,
    /// In pinned, cached, coherent host memory that the device can reach.
    Host,
    /// Like `Host`, at the same address for the host and the device, but for the device's
    /// [tag](crate::Device::address_tag).
    Shared,
    /// Like `Device`, with as much ordinary host memory at such an address. Nothing keeps the two alike.
    Mirrored,
}

impl Memory {
    /// Whether it is the device's own.
    #[inline]
    pub(crate) fn is_on_device(self) -> bool {
        matches!(self, Memory::Device | Memory::Mirrored)
    }
}

/// Host and shared blocks by host address.
#[derive(Default)]
pub(crate) struct PinnedBlocks(Mutex<BTreeMap<u64, Weak<Block>>>);

impl PinnedBlocks {
    /// The host or shared block that holds these host addresses, and their offset in it.
    pub fn find(&self, range: Range<u64>) -> Option<(Arc<Block>, u64)> {
        let (start, block) = {
            let pinned = lock(&self.0);
            let (&start, block) = pinned.range(..=range.start).next_back()?;
            (start, block.upgrade()?)
        };
        (range.end <= start + block.capacity).then(|| (block, range.start - start))
    }
}

/// A Vulkan buffer with its memory.
pub(crate) struct Block {
    pub raw: vk::Buffer,
    pub memory: Memory,
    pub capacity: u64,
    pub address: u64,
    /// Where the host can reach it at full speed, if it can.
    pub host_address: Option<u64>,
    /// Where the host can reach it slowly, across the bus.
    pub aperture_address: Option<u64>,
    pub usage: UsageCell,
    /// The host's side of [`Memory::Mirrored`].
    pub(super) mirror: Option<Reservation>,
    backing: Backing,
    /// The index that lists it, if one does.
    listed_in: Option<&'static PinnedBlocks>,
    /// Present if the memory is the application's.
    imported: Option<ImportedRange>,
    /// The queue family of external memory's other users.
    pub other_family: Option<u32>,
}

/// Rounds a size up by at most an eighth, so that released blocks fit later requests.
pub(super) fn size_class(size: u64) -> u64 {
    let step = (size.next_power_of_two() / 16).clamp(BUFFER_ALIGNMENT, 2 * MIB);
    size.max(1).next_multiple_of(step)
}

impl Block {
    pub(super) fn new(
        allocator: &'static Allocator,
        pinned: &'static PinnedBlocks,
        size: u64,
        memory: Memory,
    ) -> Result<Arc<Block>> {
        let (device, capacity) = (allocator.device, size_class(size));
        let mut block = match (memory, device.adapter.shared) {
            (Memory::Shared, Sharing::None) => return Err(Error::Unsupported("shared memory")),
            (Memory::Shared, Sharing::Placed(granule)) => Block::placed(allocator, capacity, granule)?,
            (Memory::Mirrored, _) => Block::mirrored(allocator, capacity)?,
            _ => Block::anywhere(allocator, capacity, memory)?,
        };
        if memory == Memory::Shared
            && block.host_address.map(|host| host | block.tag()) != Some(block.address)
        {
            return Err(Error::Unsupported("shared memory"));
        }
        block.listed_in = Some(pinned);
        let block = Arc::new(block);
        if let Some(start) = block.pinned_address() {
            lock(&pinned.0).insert(start, Arc::downgrade(&block));
        }
        Ok(block)
    }

    pub(super) fn device(&self) -> &'static LogicalDevice {
        self.backing.device()
    }

    /// Whether the memory is the application's, so that other blocks may have the same bytes.
    #[inline]
    pub fn is_host_import(&self) -> bool {
        self.imported.is_some()
    }

    fn pinned_address(&self) -> Option<u64> {
        self.host_address.filter(|_| !self.memory.is_on_device())
    }

    fn tag(&self) -> u64 {
        self.backing.allocator.tag.get().expect("the block's own address has shown the tag")
    }

    fn unbound(
        allocator: &'static Allocator,
        capacity: u64,
        memory: Memory,
        flags: vk::BufferCreateFlags,
        handle_type: Option<vk::ExternalMemoryHandleTypeFlags>,
    ) -> Result<(Block, vk::MemoryRequirements)> {
        let device = allocator.device;
        let mut info = vk::BufferCreateInfo::default().size(capacity).usage(BUFFER_USAGE).flags(flags);
        let mut external =
            handle_type.map(|handle| vk::ExternalMemoryBufferCreateInfo::default().handle_types(handle));
        if let Some(external) = &mut external {
            info = info.push_next(external);
        }
        // SAFETY: the size is not zero, and is within the device's limits for these flags.
        let raw = unsafe { device.raw.create_buffer(&info, None) }?;
        // SAFETY: `raw` was just made.
        let mut needs = unsafe { device.raw.get_buffer_memory_requirements(raw) };
        needs.alignment = needs.alignment.max(BUFFER_ALIGNMENT);
        if memory == Memory::Mirrored {
            needs.alignment = needs.alignment.max(page_bytes());
        }
        let block = Block {
            raw,
            memory,
            capacity,
            address: 0,
            host_address: None,
            aperture_address: None,
            usage: UsageCell::default(),
            mirror: None,
            backing: Backing::new(allocator),
            listed_in: None,
            imported: None,
            other_family: None,
        };
        Ok((block, needs))
    }

    fn read_address(&mut self) -> Result<()> {
        let info = vk::BufferDeviceAddressInfo::default().buffer(self.raw);
        // SAFETY: the buffer is bound or sparse, and has the usage for this.
        self.address = unsafe { self.device().raw.get_buffer_device_address(&info) };
        self.backing.allocator.tag.check(self.device().adapter, self.address)
    }

    fn anywhere(allocator: &'static Allocator, capacity: u64, memory: Memory) -> Result<Block> {
        match capacity > allocator.device.adapter.max_allocation {
            true => Block::sparse(allocator, capacity, memory),
            false => Block::ordinary(allocator, capacity, memory),
        }
    }

    fn ordinary(allocator: &'static Allocator, capacity: u64, memory: Memory) -> Result<Block> {
        let (mut block, needs) =
            Block::unbound(allocator, capacity, memory, vk::BufferCreateFlags::empty(), None)?;
        let device = allocator.device;
        let in_aperture = device.adapter.aperture.filter(|_| memory.is_on_device()).and_then(|index| {
            let memory_type_bits = needs.memory_type_bits & 1 << index;
            block.backing.allocate(vk::MemoryRequirements { memory_type_bits, ..needs }, false, true).ok()
        });
        let has_aperture = in_aperture.is_some();
        let placement = match in_aperture {
            Some(placement) => placement,
            None => block.backing.allocate(needs, !memory.is_on_device(), true)?,
        };
        // SAFETY: the allocation meets the buffer's requirements, and is freed after the buffer.
        unsafe { device.raw.bind_buffer_memory(block.raw, placement.memory, placement.offset) }?;
        let reachable = !memory.is_on_device()
            || device.adapter.properties.unified_memory && placement.properties.contains(HOST_MEMORY);
        block.host_address = placement.host_address.filter(|_| reachable);
        block.aperture_address = placement.host_address.filter(|_| has_aperture);
        block.read_address()?;
        Ok(block)
    }

    /// Memory that others have too. The host leaves it to the device, and it is never recycled.
    pub(super) fn external(
        allocator: &'static Allocator,
        size: u64,
        origin: Origin<'_>,
    ) -> Result<(Block, Option<Export>)> {
        let device = allocator.device;
        if size > device.adapter.max_allocation {
            return Err(Error::OutOfDeviceMemory);
        }
        // Shaders may reach the whole word around a byte.
        let (mut block, _) = Block::unbound(
            allocator,
            size.next_multiple_of(4),
            Memory::Device,
            vk::BufferCreateFlags::empty(),
            Some(origin.handle_type()),
        )?;
        block.other_family = Some(origin.family(device));
        let user = vk::MemoryDedicatedAllocateInfo::default().buffer(block.raw);
        // SAFETY: the buffer is new, and was made for this origin.
        let allocated = unsafe { origin.allocate(&mut block.backing, user) }?;
        // SAFETY: the memory meets the buffer's requirements, and the block frees it after the buffer.
        unsafe { device.raw.bind_buffer_memory(block.raw, block.backing.own(), 0) }?;
        block.read_address()?;
        // SAFETY: the memory was just allocated for this.
        let export = matches!(origin, Origin::Export).then(|| unsafe { allocated.export(&block.backing) });
        Ok((block, export.transpose()?))
    }

    /// The pages that hold some of the application's memory. They are never recycled.
    ///
    /// # Safety
    /// The memory is mapped for as long as the block lasts.
    pub(super) unsafe fn import_host(
        allocator: &'static Allocator,
        imported: &'static ImportedRanges,
        bytes: Range<u64>,
    ) -> Result<Block> {
        const HANDLE: vk::ExternalMemoryHandleTypeFlags =
            vk::ExternalMemoryHandleTypeFlags::HOST_ALLOCATION_EXT;
        const REFUSAL: Error = Error::Unsupported("importing this host memory");
        let (device, adapter) = (allocator.device, allocator.device.adapter);
        let page = adapter.host_import_page.ok_or(REFUSAL)?;
        let start = bytes.start - bytes.start % page;
        let size =
            (bytes.end - start).checked_next_multiple_of(page).filter(|&size| size <= adapter.max_allocation);
        let (pointer, size) = (start as *mut libc::c_void, size.ok_or(REFUSAL)?);
        let (mut block, needs) =
            Block::unbound(allocator, size, Memory::Host, vk::BufferCreateFlags::empty(), Some(HANDLE))?;

        let functions = ext::external_memory_host::Device::new(adapter.physical.instance(), &device.raw);
        let (query, mut suits) = (functions.fp().get_memory_host_pointer_properties_ext, Default::default());
        // SAFETY: the extension is enabled, and the pointer is to a mapped page.
        unsafe { query(device.raw.handle(), HANDLE, pointer, &mut suits) }.result()?;
        let index =
            memory_type(&adapter.memory, needs.memory_type_bits & suits.memory_type_bits, HOST_MEMORY);
        let index = index.filter(|_| needs.size <= size).ok_or(REFUSAL)?;

        let mut import =
            vk::ImportMemoryHostPointerInfoEXT::default().handle_type(HANDLE).host_pointer(pointer);
        let mut flags = vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        let info = vk::MemoryAllocateInfo::default()
            .allocation_size(size)
            .memory_type_index(index as u32)
            .push_next(&mut flags)
            .push_next(&mut import);
        // SAFETY: the pages are whole and outlast the block, and the memory meets the buffer's requirements.
        unsafe {
            block.backing.adopt(device.raw.allocate_memory(&info, None)?)?;
            device.raw.bind_buffer_memory(block.raw, block.backing.own(), 0)?;
        }
        block.read_address()?;
        block.host_address = Some(start);
        block.imported = Some(imported.add(bytes));
        if block.address.is_multiple_of(BUFFER_ALIGNMENT) { Ok(block) } else { Err(REFUSAL) }
    }

    /// One run of addresses over several allocations.
    fn sparse(allocator: &'static Allocator, capacity: u64, memory: Memory) -> Result<Block> {
        let (mut block, needs) =
            Block::unbound(allocator, capacity, memory, vk::BufferCreateFlags::SPARSE_BINDING, None)?;
        let binds = block.backing.allocate_sparse(needs, true)?;
        let buffers = [vk::SparseBufferMemoryBindInfo::default().buffer(block.raw).binds(&binds)];
        // SAFETY: the buffer is sparse, and is destroyed before its allocations are freed.
        unsafe {
            allocator.device.queue().bind_sparse(vk::BindSparseInfo::default().buffer_binds(&buffers))
        }?;
        block.read_address()?;
        Ok(block)
    }

    /// Device memory whose address the host has too.
    fn mirrored(allocator: &'static Allocator, capacity: u64) -> Result<Block> {
        let make = |capacity| Ok((Block::anywhere(allocator, capacity, Memory::Mirrored)?, capacity));
        Block::unobstructed(capacity, make, |block, size| {
            block.mirror = block.reserve_own_address(size);
            Ok(block.mirror.is_some())
        })
    }

    /// Host memory that is mapped at its own device address.
    fn placed(allocator: &'static Allocator, capacity: u64, granule: u64) -> Result<Block> {
        let make = |capacity| Block::with_own_memory(allocator, capacity, granule);
        Block::unobstructed(capacity, make, |block, size| {
            Ok(block.address.is_multiple_of(granule) && block.map_at_own_address(size)?)
        })
    }

    /// Makes blocks, each with the size of its memory, until one's address can be claimed. The host may be using that
    /// address already; then ever larger blocks are held to push the next one past the obstacle.
    fn unobstructed(
        capacity: u64,
        make: impl Fn(u64) -> Result<(Block, u64)>,
        claim: impl Fn(&mut Block, u64) -> Result<bool>,
    ) -> Result<Block> {
        let mut obstructed = Vec::new();
        for attempt in 0..PLACEMENT_ATTEMPTS {
            let (mut block, size) = make(capacity)?;
            if claim(&mut block, size)? {
                return Ok(block);
            }
            obstructed.push(block);
            obstructed.push(make((MIB / 4) << attempt)?.0);
        }
        log::warn!("the host is using every address that the driver offered for shared memory");
        Err(Error::OutOfHostMemory)
    }

    fn reserve_own_address(&self, size: u64) -> Option<Reservation> {
        Reservation::at(self.address & !self.tag(), size)
    }

    fn with_own_memory(allocator: &'static Allocator, capacity: u64, granule: u64) -> Result<(Block, u64)> {
        let (mut block, needs) =
            Block::unbound(allocator, capacity, Memory::Shared, vk::BufferCreateFlags::empty(), None)?;
        let (device, size) = (allocator.device, needs.size.next_multiple_of(granule));
        let index = memory_type(&device.adapter.memory, needs.memory_type_bits, HOST_MEMORY)
            .ok_or(Error::Unsupported("shared memory"))?;
        let mut flags = vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        let info = vk::MemoryAllocateInfo::default()
            .allocation_size(size)
            .memory_type_index(index as u32)
            .push_next(&mut flags);
        // SAFETY: the memory meets the buffer's requirements, and the block frees it after the buffer.
        unsafe {
            block.backing.adopt(device.raw.allocate_memory(&info, None)?)?;
            device.raw.bind_buffer_memory(block.raw, block.backing.own(), 0)?;
        }
        block.read_address()?;
        Ok((block, size))
    }

    /// False if the address is taken.
    fn map_at_own_address(&mut self, size: u64) -> Result<bool> {
        // The driver replaces whatever is at the address, so claim it first.
        let Some(claim) = self.reserve_own_address(size) else { return Ok(false) };
        let mut place =
            vk::MemoryMapPlacedInfoEXT::default().placed_address(claim.start as *mut libc::c_void);
        let info = vk::MemoryMapInfoKHR::default()
            .flags(vk::MemoryMapFlags::PLACED_EXT)
            .memory(self.backing.own())
            .size(vk::WHOLE_SIZE)
            .push_next(&mut place);
        let (map, mut mapped) = (self.backing.allocator.map_memory2.fp().map_memory2_khr, ptr::null_mut());
        // SAFETY: the memory is host-visible and unmapped, and the aligned range is ours to replace.
        unsafe { map(self.device().raw.handle(), &info, &mut mapped) }.result()?;
        self.host_address = Some(claim.start);
        // The range is the driver's now.
        mem::forget(claim);
        Ok(true)
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        if process::must_leak() {
            return;
        }
        if let (Some(pinned), Some(start)) = (self.listed_in, self.pinned_address()) {
            lock(&pinned.0).remove(&start);
        }
        // SAFETY: every batch that used the block held it until it was retired.
        unsafe { self.device().raw.destroy_buffer(self.raw, None) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    pub(super) fn size_classes_fit_closely_and_are_stable() {
        for size in (0..40).flat_map(|shift| [(1 << shift) - 1, 1 << shift, (1 << shift) + 1, 3 << shift]) {
            let class = size_class(size);
            assert!(class >= size && class <= size + size / 8 + BUFFER_ALIGNMENT, "{size} -> {class}");
            assert_eq!(size_class(class), class);
        }
    }
}
