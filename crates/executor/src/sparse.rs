//! Spreading one buffer or image over several allocations, when it is too large for one.

use ash::vk;
use gpu_allocator::vulkan::Allocation;

use crate::{MIB, Result, device::Gpu, lock};

/// Allocates a resource's memory in pieces, and says where each goes. The pieces join `allocations` one by
/// one, so their owner frees them after a failure too.
pub(crate) fn allocate(
    gpu: &Gpu,
    needs: vk::MemoryRequirements,
    linear: bool,
    allocations: &mut Vec<Allocation>,
) -> Result<Vec<vk::SparseMemoryBind>> {
    let piece = gpu.physical.max_allocation.min(1024 * MIB);
    let mut binds = Vec::new();
    for start in (0..needs.size).step_by(piece as usize) {
        let size = piece.min(needs.size - start);
        let allocation = gpu.heap.allocate(vk::MemoryRequirements { size, ..needs }, false, linear)?;
        binds.push(vk::SparseMemoryBind {
            resource_offset: start,
            size,
            // SAFETY: the handle is used only while the resource holds the allocation.
            memory: unsafe { allocation.memory() },
            memory_offset: allocation.offset(),
            flags: vk::SparseMemoryBindFlags::empty(),
        });
        allocations.push(allocation);
    }
    Ok(binds)
}

/// Binds memory, and waits until it is bound.
///
/// # Safety
/// `info` names sparse resources, and memory that suits and outlasts them.
pub(crate) unsafe fn bind(gpu: &Gpu, info: vk::BindSparseInfo<'_>) -> Result<()> {
    // SAFETY: the queue can bind sparse memory and is locked for the call. The fence is destroyed once it
    // is signalled or never will be.
    unsafe {
        let fence = gpu.raw.create_fence(&vk::FenceCreateInfo::default(), None)?;
        let queued = gpu.raw.queue_bind_sparse(*lock(&gpu.queue), &[info], fence);
        let bound = queued.and_then(|()| gpu.raw.wait_for_fences(&[fence], true, u64::MAX));
        if bound.is_err() {
            gpu.wait_until_idle();
        }
        gpu.raw.destroy_fence(fence, None);
        bound.map_err(|error| gpu.queue_error(error))
    }
}
