//! Vulkan memory: sub-allocated, spread sparsely over several allocations, or a resource's own.

use std::sync::Mutex;

use ash::{
    khr,
    vk::{self, Handle},
};
use gpu_allocator::{
    AllocationError, AllocationSizes, MemoryLocation,
    vulkan::{self, Allocation, AllocationCreateDesc, AllocationScheme, AllocatorCreateDesc},
};

use super::{address::AddressTag, count::AllocationCount};
use crate::{
    device::LogicalDevice,
    error::{Error, Result},
    host::{MIB, lock, process},
};

pub(super) struct Allocator {
    pub device: &'static LogicalDevice,
    pub map_memory2: khr::map_memory2::Device,
    pub tag: AddressTag,
    suballocator: Mutex<vulkan::Allocator>,
    count: AllocationCount,
}

/// The memory behind one buffer or image, which is destroyed before this is dropped.
pub(super) struct Backing {
    pub allocator: &'static Allocator,
    allocations: Vec<Allocation>,
    /// What the sub-allocator cannot give: external memory, or memory mapped at its device address. Else null.
    own: vk::DeviceMemory,
}

/// Where a sub-allocation lies. It lasts as long as its [`Backing`].
pub(super) struct Placement {
    pub memory: vk::DeviceMemory,
    pub offset: u64,
    pub properties: vk::MemoryPropertyFlags,
    pub host_address: Option<u64>,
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

impl Allocator {
    pub fn new(device: &'static LogicalDevice) -> Result<Allocator> {
        let physical = device.adapter.physical;
        // Small at first, because pinning and clearing memory delays the first result.
        let sizes = AllocationSizes::new(32 * MIB, 8 * MIB)
            .with_max_device_memblock_size(256 * MIB)
            .with_max_host_memblock_size(64 * MIB);
        let suballocator = vulkan::Allocator::new(&AllocatorCreateDesc {
            instance: physical.instance().clone(),
            device: device.raw.clone(),
            physical_device: physical.raw(),
            debug_settings: Default::default(),
            buffer_device_address: true,
            allocation_sizes: sizes,
        })?;
        Ok(Allocator {
            device,
            map_memory2: khr::map_memory2::Device::new(physical.instance(), &device.raw),
            tag: AddressTag::new(device.adapter),
            suballocator: Mutex::new(suballocator),
            count: AllocationCount::new(&device.adapter.limits),
        })
    }
}

impl Backing {
    pub fn new(allocator: &'static Allocator) -> Backing {
        Backing { allocator, allocations: Vec::new(), own: vk::DeviceMemory::null() }
    }

    pub fn device(&self) -> &'static LogicalDevice {
        self.allocator.device
    }

    pub fn allocate(&mut self, needs: vk::MemoryRequirements, host: bool, linear: bool) -> Result<Placement> {
        let mut suballocator = lock(&self.allocator.suballocator);
        let allocation = suballocator.allocate(&AllocationCreateDesc {
            name: "",
            requirements: needs,
            location: if host { MemoryLocation::GpuToCpu } else { MemoryLocation::GpuOnly },
            linear,
            allocation_scheme: AllocationScheme::GpuAllocatorManaged,
        })?;
        let placement = Placement {
            // SAFETY: the handle is neither freed nor mapped, and is used only while this holds the allocation.
            memory: unsafe { allocation.memory() },
            offset: allocation.offset(),
            properties: allocation.memory_properties(),
            host_address: allocation.mapped_ptr().map(|pointer| pointer.as_ptr() as u64),
        };
        if let Err(error) = self.allocator.count.add(placement.memory.as_raw()) {
            suballocator.free(allocation)?;
            return Err(error);
        }
        self.allocations.push(allocation);
        Ok(placement)
    }

    /// Allocates in pieces, for a sparse resource that is too large for one, and says where each goes.
    pub fn allocate_sparse(
        &mut self,
        needs: vk::MemoryRequirements,
        linear: bool,
    ) -> Result<Vec<vk::SparseMemoryBind>> {
        let piece = self.device().adapter.max_allocation.min(1024 * MIB);
        let bind = |resource_offset| {
            let size = piece.min(needs.size - resource_offset);
            let Placement { memory, offset, .. } =
                self.allocate(vk::MemoryRequirements { size, ..needs }, false, linear)?;
            let flags = vk::SparseMemoryBindFlags::empty();
            Ok(vk::SparseMemoryBind { resource_offset, size, memory, memory_offset: offset, flags })
        };
        (0..needs.size).step_by(piece as usize).map(bind).collect()
    }

    /// Takes over a whole allocation, even if that is one too many and this fails.
    ///
    /// # Safety
    /// The memory is this device's, and has no other owner. This is the first call.
    pub unsafe fn adopt(&mut self, memory: vk::DeviceMemory) -> Result<()> {
        self.own = memory;
        self.allocator.count.add(memory.as_raw())
    }

    /// What was adopted.
    pub fn own(&self) -> vk::DeviceMemory {
        self.own
    }
}

impl Drop for Backing {
    fn drop(&mut self) {
        if process::must_leak() {
            return;
        }
        let Allocator { device, suballocator, count, .. } = self.allocator;
        count.remove(self.own.as_raw());
        // SAFETY: the resource is gone. A null memory is ignored.
        unsafe { device.raw.free_memory(self.own, None) };
        for allocation in self.allocations.drain(..) {
            // SAFETY: the handle serves only as a name.
            count.remove(unsafe { allocation.memory() }.as_raw());
            if let Err(error) = lock(suballocator).free(allocation) {
                log::error!("cannot free memory: {error}");
            }
        }
    }
}
