//! Memory that other APIs and processes hold too, by file descriptor.

use std::{
    ffi::CStr,
    fs::File,
    os::fd::{AsRawFd, BorrowedFd, FromRawFd, IntoRawFd, OwnedFd, RawFd},
    os::unix::fs::MetadataExt,
    sync::Mutex,
};

use ash::{ext, khr, vk};

use crate::{
    Access, Buffer, Device, Error, Image, ImageDesc, Result, Semaphore, SemaphoreHandle,
    device::Gpu,
    heap::{BUFFER_USAGE, Block},
    image::{ALL_LAYERS, Pixels},
    lock,
    physical::Enabled,
    recorder::{Job, Recorder, Then, Touch},
};

pub(crate) const EXTENSIONS: [&CStr; 4] = [
    khr::external_memory_fd::NAME,
    khr::external_semaphore_fd::NAME,
    ext::external_memory_dma_buf::NAME,
    ext::queue_family_foreign::NAME,
];

/// A kind of file descriptor that stands for memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryHandle {
    /// One that the same driver exported from the same device.
    OpaqueFd,
    /// A Linux dma-buf, from any device.
    DmaBuf,
}

/// The kinds of file descriptor that a device works with.
#[derive(Clone, Debug, Default)]
pub struct ExternalSupport {
    /// Memory that it imports.
    pub memory: Vec<MemoryHandle>,
    /// It has [`Device::export_buffer`].
    pub exports_memory: bool,
    /// Semaphores that it both imports and exports.
    pub semaphores: Vec<SemaphoreHandle>,
}

/// A step that deals with whoever else has some memory or a semaphore.
#[derive(Clone, Copy)]
pub enum External<'a> {
    /// Takes memory over, with what others have written to it.
    Acquire(Resource<'a>),
    /// Gives it back, with what earlier commands have written.
    Release(Resource<'a>),
    /// Holds every later command of the device until a semaphore is signalled. Its signal must have been submitted.
    Wait(&'a Semaphore),
    /// Signals a semaphore after all earlier commands. The signal is submitted when the call returns.
    Signal(&'a Semaphore),
}

/// What is acquired or released. Nothing is done to one that was neither imported nor exported.
#[derive(Clone, Copy)]
pub enum Resource<'a> {
    /// A buffer.
    Buffer(&'a Buffer),
    /// An image.
    Image(&'a Image),
}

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

/// An allocation for one resource, which its owner frees.
#[derive(Clone, Copy)]
pub(crate) struct Backing {
    pub raw: vk::DeviceMemory,
    bytes: u64,
    dedicated: bool,
}

impl MemoryHandle {
    fn raw(self) -> vk::ExternalMemoryHandleTypeFlags {
        match self {
            MemoryHandle::OpaqueFd => vk::ExternalMemoryHandleTypeFlags::OPAQUE_FD,
            MemoryHandle::DmaBuf => vk::ExternalMemoryHandleTypeFlags::DMA_BUF_EXT,
        }
    }
}

impl ExternalSupport {
    pub(crate) fn probe(instance: &ash::Instance, raw: vk::PhysicalDevice, enabled: &Enabled) -> Self {
        use vk::ExternalMemoryFeatureFlags as Can;
        let can = |handle: MemoryHandle, feature| {
            let has_extensions = enabled.has(khr::external_memory_fd::NAME)
                && (handle == MemoryHandle::OpaqueFd || enabled.has(ext::external_memory_dma_buf::NAME));
            let info =
                vk::PhysicalDeviceExternalBufferInfo::default().usage(BUFFER_USAGE).handle_type(handle.raw());
            let mut answer = vk::ExternalBufferProperties::default();
            if has_extensions {
                // SAFETY: the query is Vulkan 1.1's, and the device knows the handle type.
                unsafe { instance.get_physical_device_external_buffer_properties(raw, &info, &mut answer) };
            }
            answer.external_memory_properties.external_memory_features.contains(feature)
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
                .filter(|handle| has_semaphores && handle.works_on(instance, raw))
                .collect(),
        }
    }
}

impl Origin<'_> {
    pub fn handle_type(self) -> vk::ExternalMemoryHandleTypeFlags {
        match self {
            Origin::Import(handle, _) => handle.raw(),
            Origin::Export => MemoryHandle::OpaqueFd.raw(),
        }
    }

    /// The queue family that stands for the memory's other users.
    pub fn family(self, gpu: &Gpu) -> u32 {
        match self {
            Origin::Import(MemoryHandle::DmaBuf, _)
                if gpu.physical.enabled.has(ext::queue_family_foreign::NAME) =>
            {
                vk::QUEUE_FAMILY_FOREIGN_EXT
            }
            _ => vk::QUEUE_FAMILY_EXTERNAL,
        }
    }

    /// Memory for the buffer or image that `user` names, which was made for this handle type.
    ///
    /// An opaque descriptor does not tell its memory type, so each is tried, the device's own first.
    pub fn allocate(self, gpu: &Gpu, user: vk::MemoryDedicatedAllocateInfo<'_>) -> Result<Backing> {
        let is_buffer = user.buffer != vk::Buffer::null();
        let mut dedication = vk::MemoryDedicatedRequirements::default();
        let mut answer = vk::MemoryRequirements2::default().push_next(&mut dedication);
        // SAFETY: the resource is this device's.
        unsafe {
            if is_buffer {
                gpu.raw.get_buffer_memory_requirements2(
                    &vk::BufferMemoryRequirementsInfo2::default().buffer(user.buffer),
                    &mut answer,
                )
            } else {
                gpu.raw.get_image_memory_requirements2(
                    &vk::ImageMemoryRequirementsInfo2::default().image(user.image),
                    &mut answer,
                )
            }
        };
        let needs = answer.memory_requirements;
        let dedicated = dedication.requires_dedicated_allocation != 0;
        let allowed = needs.memory_type_bits & self.memory_types(gpu)?;
        let kinds = (0u32..).zip(gpu.physical.memory.memory_types_as_slice());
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
            outcome = self.allocate_as(gpu, info);
            if outcome.is_ok() {
                break;
            }
        }
        outcome.map(|raw| Backing { raw, bytes: needs.size, dedicated })
    }

    fn memory_types(self, gpu: &Gpu) -> Result<u32> {
        let Origin::Import(MemoryHandle::DmaBuf, fd) = self else { return Ok(!0) };
        let mut answer = vk::MemoryFdPropertiesKHR::default();
        // SAFETY: the device has the extension, and the descriptor is open.
        unsafe { memory_fd(gpu).get_memory_fd_properties(self.handle_type(), fd.as_raw_fd(), &mut answer) }?;
        Ok(answer.memory_type_bits)
    }

    fn allocate_as(self, gpu: &Gpu, info: vk::MemoryAllocateInfo<'_>) -> Result<vk::DeviceMemory> {
        let Origin::Import(handle, fd) = self else {
            let mut export = vk::ExportMemoryAllocateInfo::default().handle_types(self.handle_type());
            // SAFETY: the device exports such memory.
            return Ok(unsafe { gpu.raw.allocate_memory(&info.push_next(&mut export), None) }?);
        };
        give_copy(fd, |fd| {
            let mut import = vk::ImportMemoryFdInfoKHR::default().handle_type(handle.raw()).fd(fd);
            // SAFETY: the device imports such memory, and the descriptor is the driver's to keep.
            Ok(unsafe { gpu.raw.allocate_memory(&{ info }.push_next(&mut import), None) }?)
        })
        // The memory exists already, so this is a driver's way of refusing the descriptor.
        .map_err(|error| {
            if error == Error::OutOfDeviceMemory { Error::Invalid("the driver refused it") } else { error }
        })
    }
}

fn memory_fd(gpu: &Gpu) -> khr::external_memory_fd::Device {
    khr::external_memory_fd::Device::new(gpu.physical.instance, &gpu.raw)
}

/// A copy of a descriptor, at a high number if the process may have one.
fn copy_aside(fd: BorrowedFd<'_>) -> Result<File> {
    const LOWEST_NUMBERS: [RawFd; 2] = [512, 3];
    // SAFETY: the descriptor is open.
    let duplicate = |lowest: RawFd| unsafe { libc::fcntl(fd.as_raw_fd(), libc::F_DUPFD_CLOEXEC, lowest) };
    let copy = LOWEST_NUMBERS.into_iter().map(duplicate).find(|&copy| copy >= 0);
    let copy = copy.ok_or(Error::Invalid("the file descriptor cannot be duplicated"))?;
    // SAFETY: the copy is new, and has no other owner.
    Ok(unsafe { File::from_raw_fd(copy) })
}

/// Gives a driver its own copy of a descriptor, so that the original survives a failure.
///
/// A refused copy is still ours to close, says Vulkan, but lavapipe has closed it, and other drivers may. Another
/// thread's new file could then take its number, and look the same: all descriptors of a device node share an
/// inode, as do all sync files and event descriptors. New files take the lowest free number, so the copy gets
/// a high one, and imports take turns.
pub fn give_copy<T, E: From<Error>>(
    fd: BorrowedFd<'_>,
    import: impl FnOnce(RawFd) -> std::result::Result<T, E>,
) -> std::result::Result<T, E> {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = lock(&TURN);
    let identity = |file: &File| file.metadata().ok().map(|status| (status.dev(), status.ino()));
    let copy = copy_aside(fd)?;
    let before = identity(&copy);
    let outcome = import(copy.as_raw_fd());
    if outcome.is_ok() || identity(&copy) != before {
        let _ = copy.into_raw_fd();
    }
    outcome
}

impl Device {
    /// Makes a buffer of the first bytes of some memory. The descriptor stays the caller's.
    pub fn import_buffer(
        &'static self,
        handle: MemoryHandle,
        fd: BorrowedFd<'_>,
        size: u64,
    ) -> Result<Buffer> {
        self.check_imports(handle)?;
        let gpu = self.gpu()?;
        Ok(Buffer::of_block(gpu.insist(|| Block::external(gpu, size, Origin::Import(handle, fd)))?.0, size))
    }

    /// Makes an image in memory that holds an optimally tiled one of the same description. The descriptor is opaque, and stays the caller's.
    pub fn import_image(&'static self, fd: BorrowedFd<'_>, desc: &ImageDesc<'_>) -> Result<Image> {
        self.check_imports(MemoryHandle::OpaqueFd)?;
        Image::new(self.gpu()?, desc, Some(Origin::Import(MemoryHandle::OpaqueFd, fd)))
    }

    /// Makes a buffer in device memory that another API can import.
    pub fn export_buffer(&'static self, size: u64) -> Result<(Buffer, Export)> {
        if !self.properties().external.exports_memory {
            return Err(Error::Unsupported("exporting memory"));
        }
        let gpu = self.gpu()?;
        let (block, Backing { raw, bytes, dedicated }) =
            gpu.retry_with_more_memory(|| Block::external(gpu, size, Origin::Export))?;
        let info = vk::MemoryGetFdInfoKHR::default().memory(raw).handle_type(Origin::Export.handle_type());
        // SAFETY: the memory was allocated for this, and the new descriptor has no other owner.
        let fd = unsafe { OwnedFd::from_raw_fd(gpu.insist(|| memory_fd(gpu).get_memory_fd(&info))?) };
        Ok((Buffer::of_block(block, size), Export { fd, bytes, dedicated }))
    }

    fn check_imports(&self, handle: MemoryHandle) -> Result<()> {
        let imports = self.properties().external.memory.contains(&handle);
        if imports { Ok(()) } else { Err(Error::Unsupported("importing such memory")) }
    }
}

impl Job {
    pub fn external(&mut self, step: External<'_>) -> Result<()> {
        let (resource, inward) = match step {
            External::Wait(semaphore) => return self.pass(semaphore, false),
            External::Signal(semaphore) => return self.pass(semaphore, true),
            External::Acquire(resource) => (resource, true),
            External::Release(resource) => (resource, false),
        };
        let (touch, family) = match resource {
            Resource::Buffer(buffer) => (
                Touch::Block(buffer.block(), 0..buffer.size(), Access::READ_WRITE),
                buffer.block().other_family,
            ),
            Resource::Image(Image(Pixels::Texture(texture))) => {
                (Touch::Texture(texture, Access::READ_WRITE), texture.other_family)
            }
            Resource::Image(_) => return Ok(()),
        };
        let (Some(other), own) = (family, self.gpu.physical.queue_family) else { return Ok(()) };
        self.step(Then::DONE, |recorder| {
            recorder.hand_over(touch, if inward { [other, own] } else { [own, other] });
            Ok(())
        })
    }
}

impl Recorder<'_> {
    /// Passes a resource from one queue family to another. The barrier covers all memory, because two imports may be of the same.
    fn hand_over(&mut self, touch: Touch<'_>, [from, to]: [u32; 2]) {
        self.prepare(std::slice::from_ref(&touch), Access::NONE);
        let (before, after) =
            (vk::AccessFlags::MEMORY_WRITE, vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE);
        let memory = [vk::MemoryBarrier::default().src_access_mask(before).dst_access_mask(after)];
        let (mut buffer, mut image) = (None, None);
        match touch {
            Touch::Block(block, ..) => {
                buffer = Some(
                    vk::BufferMemoryBarrier::default()
                        .src_access_mask(before)
                        .dst_access_mask(after)
                        .src_queue_family_index(from)
                        .dst_queue_family_index(to)
                        .buffer(block.raw)
                        .size(vk::WHOLE_SIZE),
                )
            }
            Touch::Texture(texture, _) => {
                image = Some(
                    vk::ImageMemoryBarrier::default()
                        .src_access_mask(before)
                        .dst_access_mask(after)
                        .src_queue_family_index(from)
                        .dst_queue_family_index(to)
                        .old_layout(vk::ImageLayout::GENERAL)
                        .new_layout(vk::ImageLayout::GENERAL)
                        .image(texture.raw)
                        .subresource_range(ALL_LAYERS),
                )
            }
        }
        let (commands, all, flags) =
            (self.commands(), vk::PipelineStageFlags::ALL_COMMANDS, vk::DependencyFlags::empty());
        // SAFETY: the batch is recording and holds the resource, and one of the families is the queue's.
        unsafe {
            self.gpu.raw.cmd_pipeline_barrier(
                commands,
                all,
                all,
                flags,
                &memory,
                buffer.as_slice(),
                image.as_slice(),
            )
        };
    }
}

#[cfg(test)]
mod tests {
    use std::os::fd::AsFd;

    use super::*;

    const REFUSAL: Result<()> = Err(Error::Invalid("refused"));

    #[test]
    fn a_refused_copy_is_closed_once() {
        // SAFETY: asking for the flags of any number is harmless.
        let is_open = |fd| unsafe { libc::fcntl(fd, libc::F_GETFD) } >= 0;
        let (original, mut given, mut other) = (File::open("/dev/null").unwrap(), -1, -1);
        let leaves_it = |fd| {
            given = fd;
            REFUSAL
        };
        give_copy(original.as_fd(), leaves_it).unwrap_err();
        assert!(!is_open(given));

        let closes_it_as_another_file_opens = |fd| {
            // SAFETY: the copy is the driver's, whose part this plays.
            unsafe { libc::close(fd) };
            other = File::open("/dev/null").unwrap().into_raw_fd();
            REFUSAL
        };
        give_copy(original.as_fd(), closes_it_as_another_file_opens).unwrap_err();
        assert!(is_open(other) && is_open(original.as_raw_fd()));
    }
}
