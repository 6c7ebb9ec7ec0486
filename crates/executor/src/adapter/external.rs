//! The file descriptors by which a device shares memory and semaphores with other APIs and processes.

use ash::{ext, khr, vk};

use super::{features::Enabled, instance::PhysicalDevice};
use crate::host::page_bytes;

/// Every buffer has these usages, so they decide what can be shared.
pub(crate) const BUFFER_USAGE: vk::BufferUsageFlags = vk::BufferUsageFlags::from_raw(
    vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS.as_raw()
        | vk::BufferUsageFlags::STORAGE_BUFFER.as_raw()
        | vk::BufferUsageFlags::UNIFORM_TEXEL_BUFFER.as_raw()
        | vk::BufferUsageFlags::STORAGE_TEXEL_BUFFER.as_raw()
        | vk::BufferUsageFlags::TRANSFER_SRC.as_raw()
        | vk::BufferUsageFlags::TRANSFER_DST.as_raw(),
);

/// A kind of file descriptor that stands for memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryHandle {
    /// One that the same driver exported from the same device.
    OpaqueFd,
    /// A Linux dma-buf, from any device.
    DmaBuf,
}

/// A kind of file descriptor that stands for a semaphore.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SemaphoreHandle {
    /// The semaphore itself, between users of the same driver and device.
    OpaqueFd,
    /// A Linux sync file, which stands for one signal.
    SyncFd,
}

/// The kinds of file descriptor that a device works with.
#[derive(Clone, Debug, Default)]
pub struct ExternalSupport {
    /// Memory that it imports.
    pub memory: Vec<MemoryHandle>,
    /// It has [`Device::export_buffer`](crate::Device::export_buffer).
    pub exports_memory: bool,
    /// Semaphores that it both imports and exports.
    pub semaphores: Vec<SemaphoreHandle>,
}

impl MemoryHandle {
    pub(crate) fn raw(self) -> vk::ExternalMemoryHandleTypeFlags {
        match self {
            MemoryHandle::OpaqueFd => vk::ExternalMemoryHandleTypeFlags::OPAQUE_FD,
            MemoryHandle::DmaBuf => vk::ExternalMemoryHandleTypeFlags::DMA_BUF_EXT,
        }
    }
}

impl SemaphoreHandle {
    pub(crate) fn raw(self) -> vk::ExternalSemaphoreHandleTypeFlags {
        match self {
            SemaphoreHandle::OpaqueFd => vk::ExternalSemaphoreHandleTypeFlags::OPAQUE_FD,
            SemaphoreHandle::SyncFd => vk::ExternalSemaphoreHandleTypeFlags::SYNC_FD,
        }
    }

    fn works_on(self, physical: PhysicalDevice) -> bool {
        use vk::ExternalSemaphoreFeatureFlags as Can;
        let info = vk::PhysicalDeviceExternalSemaphoreInfo::default().handle_type(self.raw());
        let (instance, raw) = (physical.instance(), physical.raw());
        let mut answer = vk::ExternalSemaphoreProperties::default();
        // SAFETY: the query and the handle type are Vulkan 1.1's.
        unsafe { instance.get_physical_device_external_semaphore_properties(raw, &info, &mut answer) };
        answer.external_semaphore_features.contains(Can::IMPORTABLE | Can::EXPORTABLE)
    }
}

/// Needs the extension of the handle type.
fn buffer_features(
    physical: PhysicalDevice,
    handle: vk::ExternalMemoryHandleTypeFlags,
) -> vk::ExternalMemoryFeatureFlags {
    let info = vk::PhysicalDeviceExternalBufferInfo::default().usage(BUFFER_USAGE).handle_type(handle);
    let mut answer = vk::ExternalBufferProperties::default();
    // SAFETY: the query is Vulkan 1.1's, and the device knows the handle type.
    unsafe {
        physical.instance().get_physical_device_external_buffer_properties(physical.raw(), &info, &mut answer)
    };
    answer.external_memory_properties.external_memory_features
}

/// The host's page size, if whole pages can be imported. With a larger `alignment`, an import could reach pages that
/// are not mapped.
pub(super) fn host_import_page(physical: PhysicalDevice, enabled: &Enabled, alignment: u64) -> Option<u64> {
    let imports = enabled.has(ext::external_memory_host::NAME)
        && buffer_features(physical, vk::ExternalMemoryHandleTypeFlags::HOST_ALLOCATION_EXT)
            .contains(vk::ExternalMemoryFeatureFlags::IMPORTABLE);
    Some(page_bytes()).filter(|&page| imports && alignment <= page)
}

impl ExternalSupport {
    pub(super) fn probe(physical: PhysicalDevice, enabled: &Enabled) -> Self {
        use vk::ExternalMemoryFeatureFlags as Can;
        let can = |handle: MemoryHandle, feature| {
            let has_extensions = enabled.has(khr::external_memory_fd::NAME)
                && (handle == MemoryHandle::OpaqueFd || enabled.has(ext::external_memory_dma_buf::NAME));
            has_extensions && buffer_features(physical, handle.raw()).contains(feature)
        };
        let (memory, semaphores) = (
            [MemoryHandle::OpaqueFd, MemoryHandle::DmaBuf],
            [SemaphoreHandle::OpaqueFd, SemaphoreHandle::SyncFd],
        );
        let has_semaphores = enabled.has(khr::external_semaphore_fd::NAME);
        ExternalSupport {
            memory: memory.into_iter().filter(|&handle| can(handle, Can::IMPORTABLE)).collect(),
            exports_memory: can(MemoryHandle::OpaqueFd, Can::EXPORTABLE),
            semaphores: semaphores
                .into_iter()
                .filter(|handle| has_semaphores && handle.works_on(physical))
                .collect(),
        }
    }
}
