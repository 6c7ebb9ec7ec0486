//! Device memory: blocks of it, and a cache of released blocks in front of the allocator.

use std::{
    collections::BTreeMap,
    mem,
    ops::Range,
    ptr,
    sync::{Arc, Mutex, Weak},
};

use ash::{khr, vk};
use gpu_allocator::{
    AllocationError, AllocationSizes, MemoryLocation,
    vulkan::{Allocation, AllocationCreateDesc, AllocationScheme, Allocator, AllocatorCreateDesc},
};
use rustc_hash::FxHashMap;

use crate::{
    BUFFER_ALIGNMENT, Error, MIB, Memory, Result,
    device::Gpu,
    external::{Backing, Origin},
    hazard::UsageCell,
    lock,
    physical::{HOST_MEMORY, Physical, Sharing, memory_type},
    process, sparse,
    tally::Tally,
};

/// How often to ask for another device address when the host already uses the one we were given.
const PLACEMENT_ATTEMPTS: u32 = 12;

pub(crate) const BUFFER_USAGE: vk::BufferUsageFlags = vk::BufferUsageFlags::from_raw(
    vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS.as_raw()
        | vk::BufferUsageFlags::STORAGE_BUFFER.as_raw()
        | vk::BufferUsageFlags::UNIFORM_TEXEL_BUFFER.as_raw()
        | vk::BufferUsageFlags::STORAGE_TEXEL_BUFFER.as_raw()
        | vk::BufferUsageFlags::TRANSFER_SRC.as_raw()
        | vk::BufferUsageFlags::TRANSFER_DST.as_raw(),
);

pub(crate) struct Heap {
    allocator: Mutex<Allocator>,
    pub tally: Tally,
    cache: Mutex<Cache>,
    /// Host and shared blocks by host address.
    pinned: Mutex<BTreeMap<u64, Weak<Block>>>,
    map_memory2: khr::map_memory2::Device,
}

/// Released blocks by memory and size class, the latest last. Commands may still be using them.
#[derive(Default)]
struct Cache {
    blocks: FxHashMap<(Memory, u64), Vec<Arc<Block>>>,
    device_bytes: u64,
    host_bytes: u64,
}

impl Cache {
    fn bytes(&mut self, memory: Memory) -> &mut u64 {
        if memory == Memory::Device { &mut self.device_bytes } else { &mut self.host_bytes }
    }
}

/// A Vulkan buffer with its memory.
pub(crate) struct Block {
    pub gpu: &'static Gpu,
    pub raw: vk::Buffer,
    pub memory: Memory,
    pub capacity: u64,
    pub address: u64,
    /// Where the host can reach it at full speed, if it can.
    pub host_address: Option<u64>,
    /// Where the host can reach it slowly, across the bus.
    pub aperture_address: Option<u64>,
    pub usage: UsageCell,
    allocations: Vec<Allocation>,
    /// Memory that the allocator cannot give: external, or mapped at its device address.
    own_memory: vk::DeviceMemory,
    /// The queue family of external memory's other users.
    pub other_family: Option<u32>,
}

/// Rounds a size up by at most an eighth, so that released blocks fit later requests.
fn size_class(size: u64) -> u64 {
    let step = (size.next_power_of_two() / 16).clamp(BUFFER_ALIGNMENT, 2 * MIB);
    size.max(1).next_multiple_of(step)
}

impl From<AllocationError> for Error {
    fn from(error: AllocationError) -> Error {
        match error {
            AllocationError::OutOfMemory => Error::OutOfDeviceMemory,
            other => {
                log::warn!("cannot allocate memory: {other}");
                Error::OutOfHostMemory
            }
        }
    }
}

impl Heap {
    pub fn new(physical: &Physical, device: &ash::Device) -> Result<Heap> {
        // Small at first, because pinning and clearing memory delays the first result.
        let sizes = AllocationSizes::new(32 * MIB, 8 * MIB)
            .with_max_device_memblock_size(256 * MIB)
            .with_max_host_memblock_size(64 * MIB);
        let allocator = Allocator::new(&AllocatorCreateDesc {
            instance: physical.instance.clone(),
            device: device.clone(),
            physical_device: physical.raw,
            debug_settings: Default::default(),
            buffer_device_address: true,
            allocation_sizes: sizes,
        })?;
        Ok(Heap {
            allocator: Mutex::new(allocator),
            tally: Tally::new(&physical.limits),
            cache: Mutex::default(),
            pinned: Mutex::default(),
            map_memory2: khr::map_memory2::Device::new(physical.instance, device),
        })
    }

    pub fn allocate(&self, needs: vk::MemoryRequirements, host: bool, linear: bool) -> Result<Allocation> {
        let mut allocator = lock(&self.allocator);
        let allocation = allocator.allocate(&AllocationCreateDesc {
            name: "",
            requirements: needs,
            location: if host { MemoryLocation::GpuToCpu } else { MemoryLocation::GpuOnly },
            linear,
            allocation_scheme: AllocationScheme::GpuAllocatorManaged,
        })?;
        // SAFETY: the handle serves only as a name.
        if let Err(error) = self.tally.add(unsafe { allocation.memory() }) {
            allocator.free(allocation)?;
            return Err(error);
        }
        Ok(allocation)
    }

    pub fn free(&self, allocation: Allocation) {
        // SAFETY: the handle serves only as a name.
        self.tally.remove(unsafe { allocation.memory() });
        if let Err(error) = lock(&self.allocator).free(allocation) {
            log::error!("cannot free memory: {error}");
        }
    }

    /// A released block of this size, if one is ready.
    ///
    /// Device memory is ready even while commands use it, because its next user joins the same stream
    /// and inherits its hazards. The host could touch other memory at once, so that must be unused.
    pub fn recycled(&self, size: u64, memory: Memory) -> Option<Arc<Block>> {
        let mut cache = lock(&self.cache);
        let blocks = cache.blocks.get_mut(&(memory, size_class(size)))?;
        let ready = |block: &Arc<Block>| memory == Memory::Device || Arc::strong_count(block) == 1;
        let block = blocks.remove(blocks.iter().rposition(ready)?);
        *cache.bytes(memory) -= block.capacity;
        Some(block)
    }

    /// The size of the released blocks in a class.
    pub fn cached_bytes(&self, size: u64, memory: Memory) -> u64 {
        let class = size_class(size);
        lock(&self.cache).blocks.get(&(memory, class)).map_or(0, |blocks| blocks.len() as u64 * class)
    }

    /// Keeps a block for reuse. A full cache starts afresh, which also sheds classes no longer asked for.
    pub fn release(&self, block: Arc<Block>) {
        let properties = &block.gpu.physical.properties;
        let limit = match block.memory {
            Memory::Device => properties.memory_bytes / 16,
            Memory::Host | Memory::Shared => (properties.memory_bytes / 16).min(2048 * MIB),
        };
        if block.capacity > limit || block.other_family.is_some() {
            return;
        }
        let mut cache = lock(&self.cache);
        let full = *cache.bytes(block.memory) + block.capacity > limit;
        let evicted = full.then(|| mem::take(&mut *cache));
        *cache.bytes(block.memory) += block.capacity;
        cache.blocks.entry((block.memory, block.capacity)).or_default().push(block);
        drop(cache);
        drop(evicted);
    }

    /// Gives up every released block.
    pub fn trim(&self) {
        let evicted = mem::take(&mut *lock(&self.cache));
        drop(evicted);
    }

    /// The host or shared block that holds these host addresses, and their offset in it.
    pub fn find_pinned(&self, range: Range<u64>) -> Option<(Arc<Block>, u64)> {
        let (start, block) = {
            let pinned = lock(&self.pinned);
            let (&start, block) = pinned.range(..=range.start).next_back()?;
            (start, block.upgrade()?)
        };
        (range.end <= start + block.capacity).then(|| (block, range.start - start))
    }
}

impl Block {
    pub fn new(gpu: &'static Gpu, size: u64, memory: Memory) -> Result<Arc<Block>> {
        let capacity = size_class(size);
        let block = match (memory, gpu.physical.shared) {
            (Memory::Shared, Sharing::None) => return Err(Error::Unsupported("shared memory")),
            (Memory::Shared, Sharing::Placed(granule)) => Block::placed(gpu, capacity, granule)?,
            _ if capacity > gpu.physical.max_allocation => Block::sparse(gpu, capacity)?,
            _ => Block::ordinary(gpu, capacity, memory)?,
        };
        if memory == Memory::Shared && block.host_address != Some(block.address) {
            return Err(Error::Unsupported("shared memory"));
        }
        let block = Arc::new(block);
        if let Some(start) = block.pinned_address() {
            lock(&gpu.heap.pinned).insert(start, Arc::downgrade(&block));
        }
        Ok(block)
    }

    fn pinned_address(&self) -> Option<u64> {
        self.host_address.filter(|_| self.memory != Memory::Device)
    }

    fn unbound(
        gpu: &'static Gpu,
        capacity: u64,
        memory: Memory,
        flags: vk::BufferCreateFlags,
        origin: Option<Origin<'_>>,
    ) -> Result<(Block, vk::MemoryRequirements)> {
        let mut info = vk::BufferCreateInfo::default().size(capacity).usage(BUFFER_USAGE).flags(flags);
        let mut external = origin
            .map(|origin| vk::ExternalMemoryBufferCreateInfo::default().handle_types(origin.handle_type()));
        if let Some(external) = &mut external {
            info = info.push_next(external);
        }
        // SAFETY: the size is not zero, and is within the device's limits for these flags.
        let raw = unsafe { gpu.raw.create_buffer(&info, None) }?;
        // SAFETY: `raw` was just made.
        let mut needs = unsafe { gpu.raw.get_buffer_memory_requirements(raw) };
        needs.alignment = needs.alignment.max(BUFFER_ALIGNMENT);
        let block = Block {
            gpu,
            raw,
            memory,
            capacity,
            address: 0,
            host_address: None,
            aperture_address: None,
            usage: UsageCell::default(),
            allocations: Vec::new(),
            own_memory: vk::DeviceMemory::null(),
            other_family: origin.map(|origin| origin.family(gpu)),
        };
        Ok((block, needs))
    }

    fn read_address(&mut self) {
        let info = vk::BufferDeviceAddressInfo::default().buffer(self.raw);
        // SAFETY: the buffer is bound or sparse, and has the usage for this.
        self.address = unsafe { self.gpu.raw.get_buffer_device_address(&info) };
    }

    fn ordinary(gpu: &'static Gpu, capacity: u64, memory: Memory) -> Result<Block> {
        let (mut block, needs) = Block::unbound(gpu, capacity, memory, vk::BufferCreateFlags::empty(), None)?;
        let in_aperture = gpu.physical.aperture.filter(|_| memory == Memory::Device).and_then(|index| {
            let memory_type_bits = needs.memory_type_bits & 1 << index;
            gpu.heap.allocate(vk::MemoryRequirements { memory_type_bits, ..needs }, false, true).ok()
        });
        let has_aperture = in_aperture.is_some();
        block.allocations.push(match in_aperture {
            Some(allocation) => allocation,
            None => gpu.heap.allocate(needs, memory != Memory::Device, true)?,
        });
        let allocation = &block.allocations[0];
        // SAFETY: the allocation meets the buffer's requirements, and is freed after the buffer.
        unsafe { gpu.raw.bind_buffer_memory(block.raw, allocation.memory(), allocation.offset()) }?;
        let reachable = memory != Memory::Device
            || gpu.physical.properties.unified_memory && allocation.memory_properties().contains(HOST_MEMORY);
        let mapped = allocation.mapped_ptr().map(|pointer| pointer.as_ptr() as u64);
        block.host_address = mapped.filter(|_| reachable);
        block.aperture_address = mapped.filter(|_| has_aperture);
        block.read_address();
        Ok(block)
    }

    /// Memory that others have too. The host leaves it to the device, and it is never recycled.
    pub fn external(gpu: &'static Gpu, size: u64, origin: Origin<'_>) -> Result<(Block, Backing)> {
        if size > gpu.physical.max_allocation {
            return Err(Error::OutOfDeviceMemory);
        }
        // Shaders may reach the whole word around a byte.
        let (mut block, _) = Block::unbound(
            gpu,
            size.next_multiple_of(4),
            Memory::Device,
            vk::BufferCreateFlags::empty(),
            Some(origin),
        )?;
        let backing = origin.allocate(gpu, vk::MemoryDedicatedAllocateInfo::default().buffer(block.raw))?;
        block.own_memory = backing.raw;
        gpu.heap.tally.add(backing.raw)?;
        // SAFETY: the memory meets the buffer's requirements, and the block frees it after the buffer.
        unsafe { gpu.raw.bind_buffer_memory(block.raw, backing.raw, 0) }?;
        block.read_address();
        Ok((block, backing))
    }

    /// One run of addresses over several allocations.
    fn sparse(gpu: &'static Gpu, capacity: u64) -> Result<Block> {
        let (mut block, needs) =
            Block::unbound(gpu, capacity, Memory::Device, vk::BufferCreateFlags::SPARSE_BINDING, None)?;
        let binds = sparse::allocate(gpu, needs, true, &mut block.allocations)?;
        let buffers = [vk::SparseBufferMemoryBindInfo::default().buffer(block.raw).binds(&binds)];
        // SAFETY: the buffer is sparse, and is destroyed before its allocations are freed.
        unsafe { sparse::bind(gpu, vk::BindSparseInfo::default().buffer_binds(&buffers)) }?;
        block.read_address();
        Ok(block)
    }

    /// Memory mapped at its own device address. The host may be using that address already; then ever
    /// larger blocks are held to push the next one past the obstacle.
    fn placed(gpu: &'static Gpu, capacity: u64, granule: u64) -> Result<Block> {
        let mut obstructed = Vec::new();
        for attempt in 0..PLACEMENT_ATTEMPTS {
            let (mut block, size) = Block::with_own_memory(gpu, capacity, granule)?;
            if block.address.is_multiple_of(granule) && block.map_at_own_address(size)? {
                return Ok(block);
            }
            obstructed.push(block);
            obstructed.push(Block::with_own_memory(gpu, (MIB / 4) << attempt, granule)?.0);
        }
        log::warn!("the host is using every address that the driver offered for shared memory");
        Err(Error::OutOfHostMemory)
    }

    fn with_own_memory(gpu: &'static Gpu, capacity: u64, granule: u64) -> Result<(Block, u64)> {
        let (mut block, needs) =
            Block::unbound(gpu, capacity, Memory::Shared, vk::BufferCreateFlags::empty(), None)?;
        let size = needs.size.next_multiple_of(granule);
        let index = memory_type(&gpu.physical.memory, needs.memory_type_bits, HOST_MEMORY)
            .ok_or(Error::Unsupported("shared memory"))?;
        let mut flags = vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        let info = vk::MemoryAllocateInfo::default()
            .allocation_size(size)
            .memory_type_index(index as u32)
            .push_next(&mut flags);
        // SAFETY: the memory meets the buffer's requirements, and the block frees it after the buffer.
        unsafe {
            block.own_memory = gpu.raw.allocate_memory(&info, None)?;
            gpu.heap.tally.add(block.own_memory)?;
            gpu.raw.bind_buffer_memory(block.raw, block.own_memory, 0)?;
        }
        block.read_address();
        Ok((block, size))
    }

    /// False if the address is taken.
    fn map_at_own_address(&mut self, size: u64) -> Result<bool> {
        let (wanted, size) = (self.address as *mut libc::c_void, size as usize);
        // The driver replaces whatever is at the address, so claim it first.
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED_NOREPLACE;
        // SAFETY: without `MAP_FIXED` no existing mapping is touched.
        let claimed = unsafe { libc::mmap(wanted, size, libc::PROT_NONE, flags, -1, 0) };
        if claimed == libc::MAP_FAILED {
            return Ok(false);
        }
        let mut result = Ok(false);
        if claimed == wanted {
            let mut place = vk::MemoryMapPlacedInfoEXT::default().placed_address(wanted);
            let info = vk::MemoryMapInfoKHR::default()
                .flags(vk::MemoryMapFlags::PLACED_EXT)
                .memory(self.own_memory)
                .size(vk::WHOLE_SIZE)
                .push_next(&mut place);
            let (map, mut mapped) = (self.gpu.heap.map_memory2.fp().map_memory2_khr, ptr::null_mut());
            // SAFETY: the memory is host-visible and unmapped, and the aligned range is ours to replace.
            result = unsafe { map(self.gpu.raw.handle(), &info, &mut mapped) }.result_with_success(true);
        }
        if result == Ok(true) {
            self.host_address = Some(self.address);
        } else {
            // SAFETY: this is the mapping made above.
            unsafe { libc::munmap(claimed, size) };
        }
        Ok(result?)
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        if process::must_leak() {
            return;
        }
        if let Some(start) = self.pinned_address() {
            lock(&self.gpu.heap.pinned).remove(&start);
        }
        self.gpu.heap.tally.remove(self.own_memory);
        // SAFETY: every batch that used the block held it until it was retired. A null memory is ignored.
        unsafe {
            self.gpu.raw.destroy_buffer(self.raw, None);
            self.gpu.raw.free_memory(self.own_memory, None);
        }
        for allocation in self.allocations.drain(..) {
            self.gpu.heap.free(allocation);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn size_classes_fit_closely_and_are_stable() {
        for size in (0..40).flat_map(|shift| [(1 << shift) - 1, 1 << shift, (1 << shift) + 1, 3 << shift]) {
            let class = size_class(size);
            assert!(class >= size && class <= size + size / 8 + BUFFER_ALIGNMENT, "{size} -> {class}");
            assert_eq!(size_class(class), class);
        }
    }
}
