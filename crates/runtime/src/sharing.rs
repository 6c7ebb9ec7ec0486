//! The extensions through which a device shares memory and semaphores with other APIs.

use clinker_executor::{MemoryHandle, Properties, SemaphoreHandle};

use crate::{Capability, version};

pub(crate) fn extensions(device: &Properties) -> impl Iterator<Item = Capability> {
    let (memory, semaphores) = (&device.external.memory, &device.external.semaphores);
    let list = [
        ("cl_khr_gl_sharing", 0, device.images.is_some()),
        ("cl_khr_external_memory", 1, !memory.is_empty()),
        ("cl_khr_external_memory_opaque_fd", 0, memory.contains(&MemoryHandle::OpaqueFd)),
        ("cl_khr_external_memory_dma_buf", 0, memory.contains(&MemoryHandle::DmaBuf)),
        ("cl_khr_semaphore", 0, true),
        ("cl_khr_external_semaphore", 1, !semaphores.is_empty()),
        ("cl_khr_external_semaphore_opaque_fd", 0, semaphores.contains(&SemaphoreHandle::OpaqueFd)),
        ("cl_khr_external_semaphore_sync_fd", 0, semaphores.contains(&SemaphoreHandle::SyncFd)),
    ];
    list.into_iter()
        .filter(|&(.., present)| present)
        .map(|(name, patch, _)| Capability { name, version: version(1, 0, patch) })
}
