//! Memory that other APIs and processes hold too, by file descriptor.

use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd};

use ash::{ext, khr, vk};

use super::allocator::Backing;
use crate::{
    adapter::MemoryHandle,
    device::LogicalDevice,
    error::{Error, Result},
    host::give_copy,
};

/// A buffer's memory, as another API needs it described.
pub struct Export {
    /// An opaque descriptor.
    pub fd: OwnedFd,
    /// The size of the allocation, which starts with the buffer.
    pub bytes: u64,
    /// The allocation is dedicated to the buffer.
    pub dedicated: bool,
}

/// Where a resource's external memory comes from.
#[derive(Clone, Copy)]
pub(crate) enum Origin<'a> {
    Import(MemoryHandle, BorrowedFd<'a>),
    Export,
}

/// The allocation of an external resource.
pub(super) struct Allocated {
    bytes: u64,
    dedicated: bool,
}

impl Origin<'_> {
    pub fn handle_type(self) -> vk::ExternalMemoryHandleTypeFlags {
        match self {
            Origin::Import(handle, _) => handle.raw(),
            Origin::Export => MemoryHandle::OpaqueFd.raw(),
        }
    }

    /// The queue family that stands for the memory's other users.
    pub fn family(self, device: &LogicalDevice) -> u32 {
        match self {
            Origin::Import(MemoryHandle::DmaBuf, _)
                if device.adapter.enabled.has(ext::queue_family_foreign::NAME) =>
            {
                vk::QUEUE_FAMILY_FOREIGN_EXT
            }
            _ => vk::QUEUE_FAMILY_EXTERNAL,
        }
    }

    /// Memory for the buffer or image that `user` names, which was made for this handle type.
    ///
    /// An opaque descriptor does not tell its memory type, so each is tried, the device's own first.
    ///
    /// # Safety
    /// The resource is this device's, and the backing is empty.
    pub(super) unsafe fn allocate(
        self,
        backing: &mut Backing,
        user: vk::MemoryDedicatedAllocateInfo<'_>,
    ) -> Result<Allocated> {
        let device = backing.device();
        let is_buffer = user.buffer != vk::Buffer::null();
        let mut dedication = vk::MemoryDedicatedRequirements::default();
        let mut answer = vk::MemoryRequirements2::default().push_next(&mut dedication);
        // SAFETY: the caller's contract.
        unsafe {
            if is_buffer {
                device.raw.get_buffer_memory_requirements2(
                    &vk::BufferMemoryRequirementsInfo2::default().buffer(user.buffer),
                    &mut answer,
                )
            } else {
                device.raw.get_image_memory_requirements2(
                    &vk::ImageMemoryRequirementsInfo2::default().image(user.image),
                    &mut answer,
                )
            }
        };
        let needs = answer.memory_requirements;
        let dedicated = dedication.requires_dedicated_allocation != 0;
        let allowed = needs.memory_type_bits & self.memory_types(device)?;
        let kinds = (0u32..).zip(device.adapter.memory.memory_types_as_slice());
        let needs_feature = vk::MemoryPropertyFlags::DEVICE_COHERENT_AMD | vk::MemoryPropertyFlags::PROTECTED;
        let mut kinds: Vec<_> = kinds
            .filter(|(index, kind)| {
                allowed >> index & 1 != 0 && !kind.property_flags.intersects(needs_feature)
            })
            .collect();
        kinds.sort_by_key(|(_, kind)| !kind.property_flags.contains(vk::MemoryPropertyFlags::DEVICE_LOCAL));

        let mut outcome = Err(Error::Unsupported("such memory"));
        for (index, _) in kinds {
            let (mut user, mut flags) =
                (user, vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS));
            let mut info =
                vk::MemoryAllocateInfo::default().allocation_size(needs.size).memory_type_index(index);
            if is_buffer {
                info = info.push_next(&mut flags);
            }
            if dedicated {
                info = info.push_next(&mut user);
            }
            // SAFETY: the type and size suit the resource.
            outcome = unsafe { self.allocate_as(device, info) };
            if outcome.is_ok() {
                break;
            }
        }
        // SAFETY: the memory is new, and the backing empty.
        unsafe { backing.adopt(outcome?) }?;
        Ok(Allocated { bytes: needs.size, dedicated })
    }

    fn memory_types(self, device: &LogicalDevice) -> Result<u32> {
        let Origin::Import(MemoryHandle::DmaBuf, fd) = self else { return Ok(!0) };
        let mut answer = vk::MemoryFdPropertiesKHR::default();
        // SAFETY: the device has the extension, and the descriptor is open.
        unsafe {
            memory_fd(device).get_memory_fd_properties(self.handle_type(), fd.as_raw_fd(), &mut answer)
        }?;
        Ok(answer.memory_type_bits)
    }

    /// # Safety
    /// `info` is valid for the device.
    unsafe fn allocate_as(
        self,
        device: &LogicalDevice,
        info: vk::MemoryAllocateInfo<'_>,
    ) -> Result<vk::DeviceMemory> {
        let Origin::Import(handle, fd) = self else {
            let mut export = vk::ExportMemoryAllocateInfo::default().handle_types(self.handle_type());
            // SAFETY: the device exports such memory.
            return Ok(unsafe { device.raw.allocate_memory(&info.push_next(&mut export), None) }?);
        };
        give_copy(fd, |fd| {
            let mut import = vk::ImportMemoryFdInfoKHR::default().handle_type(handle.raw()).fd(fd);
            // SAFETY: the device imports such memory, and the descriptor is the driver's to keep.
            Ok(unsafe { device.raw.allocate_memory(&{ info }.push_next(&mut import), None) }?)
        })
        // The memory exists already, so this is a driver's way of refusing the descriptor.
        .map_err(|error| {
            if error == Error::OutOfDeviceMemory { Error::Invalid("the driver refused it") } else { error }
        })
    }
}

impl Allocated {
    /// # Safety
    /// The backing holds this allocation, which was made for [`Origin::Export`].
    pub unsafe fn export(self, backing: &Backing) -> Result<Export> {
        let device = backing.device();
        let info =
            vk::MemoryGetFdInfoKHR::default().memory(backing.own()).handle_type(Origin::Export.handle_type());
        // SAFETY: the caller's contract, and the new descriptor has no other owner.
        let fd =
            unsafe { OwnedFd::from_raw_fd(device.retry_on_oom(|| memory_fd(device).get_memory_fd(&info))?) };
        Ok(Export { fd, bytes: self.bytes, dedicated: self.dedicated })
    }
}

fn memory_fd(device: &LogicalDevice) -> khr::external_memory_fd::Device {
    khr::external_memory_fd::Device::new(device.adapter.physical.instance(), &device.raw)
}
