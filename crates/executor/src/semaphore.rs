//! Binary semaphores that other APIs and processes hold too, by file descriptor.

use std::{
    os::fd::{BorrowedFd, RawFd},
    sync::Arc,
};

use ash::{khr, vk};

use crate::{
    Device, Error, Result,
    device::Gpu,
    external::give_copy,
    lock, process,
    recorder::{Job, Then},
};

/// A kind of file descriptor that stands for a semaphore.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SemaphoreHandle {
    /// The semaphore itself, between users of the same driver and device.
    OpaqueFd,
    /// A Linux sync file, which stands for one signal.
    SyncFd,
}

/// A binary semaphore, for [`External`](crate::External) steps.
#[derive(Clone)]
pub struct Semaphore(Arc<Owned>);

struct Owned {
    gpu: &'static Gpu,
    raw: vk::Semaphore,
    handle: SemaphoreHandle,
}

impl SemaphoreHandle {
    fn raw(self) -> vk::ExternalSemaphoreHandleTypeFlags {
        match self {
            SemaphoreHandle::OpaqueFd => vk::ExternalSemaphoreHandleTypeFlags::OPAQUE_FD,
            SemaphoreHandle::SyncFd => vk::ExternalSemaphoreHandleTypeFlags::SYNC_FD,
        }
    }

    pub(crate) fn works_on(self, instance: &ash::Instance, device: vk::PhysicalDevice) -> bool {
        use vk::ExternalSemaphoreFeatureFlags as Can;
        let info = vk::PhysicalDeviceExternalSemaphoreInfo::default().handle_type(self.raw());
        let mut answer = vk::ExternalSemaphoreProperties::default();
        // SAFETY: the query and the handle type are Vulkan 1.1's.
        unsafe { instance.get_physical_device_external_semaphore_properties(device, &info, &mut answer) };
        answer.external_semaphore_features.contains(Can::IMPORTABLE | Can::EXPORTABLE)
    }
}

fn semaphore_fd(gpu: &Gpu) -> khr::external_semaphore_fd::Device {
    khr::external_semaphore_fd::Device::new(gpu.physical.instance, &gpu.raw)
}

impl Device {
    /// Makes an unsignalled semaphore that can be exported.
    pub fn create_semaphore(&'static self, handle: SemaphoreHandle) -> Result<Semaphore> {
        if !self.properties().external.semaphores.contains(&handle) {
            return Err(Error::Unsupported("sharing such semaphores"));
        }
        let gpu = self.gpu()?;
        let mut export = vk::ExportSemaphoreCreateInfo::default().handle_types(handle.raw());
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut export);
        // SAFETY: the device exports such semaphores.
        let raw = gpu.insist(|| unsafe { gpu.raw.create_semaphore(&info, None) })?;
        Ok(Semaphore(Arc::new(Owned { gpu, raw, handle })))
    }

    /// Makes a semaphore from a descriptor, which stays the caller's. One from a sync file serves one wait.
    pub fn import_semaphore(&'static self, handle: SemaphoreHandle, fd: BorrowedFd<'_>) -> Result<Semaphore> {
        let semaphore = self.create_semaphore(handle)?;
        let flags = match handle {
            SemaphoreHandle::OpaqueFd => vk::SemaphoreImportFlags::empty(),
            SemaphoreHandle::SyncFd => vk::SemaphoreImportFlags::TEMPORARY,
        };
        let info = vk::ImportSemaphoreFdInfoKHR::default()
            .semaphore(semaphore.0.raw)
            .handle_type(handle.raw())
            .flags(flags);
        // SAFETY: the semaphore is unused, and the descriptor is the driver's to keep.
        let import = |fd| unsafe { semaphore_fd(semaphore.0.gpu).import_semaphore_fd(&info.fd(fd)) };
        semaphore.0.gpu.insist(|| give_copy(fd, |fd| import(fd).map_err(Error::from)))?;
        Ok(semaphore)
    }
}

impl Semaphore {
    /// A new descriptor for the caller to close. A sync file takes the place of a wait, and is -1 if the driver has seen the signal.
    ///
    /// # Safety
    /// For a sync file, a signal has been submitted that nothing else waits for.
    pub unsafe fn export(&self) -> Result<RawFd> {
        process::check_not_forked()?;
        let info =
            vk::SemaphoreGetFdInfoKHR::default().semaphore(self.0.raw).handle_type(self.0.handle.raw());
        // SAFETY: the semaphore was made for this, and the caller vouches for its state.
        Ok(self.0.gpu.insist(|| unsafe { semaphore_fd(self.0.gpu).get_semaphore_fd(&info) })?)
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        if !process::must_leak() {
            // SAFETY: a batch that followed each use held the semaphore until it was retired.
            unsafe { self.gpu.raw.destroy_semaphore(self.raw, None) };
        }
    }
}

impl Job {
    /// Signals or waits in a submission without commands, which orders everything before it or after it.
    pub fn pass(&mut self, semaphore: &Semaphore, signal: bool) -> Result<()> {
        let gpu = self.gpu;
        let (semaphores, stages) = ([semaphore.0.raw], [vk::PipelineStageFlags::ALL_COMMANDS]);
        let info = match signal {
            true => vk::SubmitInfo::default().signal_semaphores(&semaphores),
            false => vk::SubmitInfo::default().wait_semaphores(&semaphores).wait_dst_stage_mask(&stages),
        };
        {
            let mut state = lock(&gpu.stream.state);
            gpu.submit_batch(&mut state)?;
            // SAFETY: the queue is locked, and the submitter vouches for the semaphore's state.
            gpu.insist(|| unsafe { gpu.raw.queue_submit(*lock(&gpu.queue), &[info], vk::Fence::null()) })
                .map_err(|error| gpu.queue_error(error))?;
        }
        // A step after it gives the command its ticket, and keeps the host from taking the device for idle.
        let held = self.step(Then::DONE, |recorder| {
            recorder.batch().resources.push(semaphore.0.clone());
            Ok(())
        });
        held.inspect_err(|_| gpu.wait_until_idle())
    }
}
