//! Binary semaphores that other APIs and processes hold too, by file descriptor.

use std::{
    os::fd::{BorrowedFd, RawFd},
    sync::Arc,
};

use ash::{khr, vk};

use super::logical::LogicalDevice;
use crate::{
    adapter::SemaphoreHandle,
    error::{Error, Result},
    host::{give_copy, process},
};

/// A binary semaphore, for [`External`](crate::External) steps.
#[derive(Clone)]
pub struct Semaphore(Arc<Owned>);

struct Owned {
    device: &'static LogicalDevice,
    raw: vk::Semaphore,
    handle: SemaphoreHandle,
}

fn semaphore_fd(device: &LogicalDevice) -> khr::external_semaphore_fd::Device {
    khr::external_semaphore_fd::Device::new(device.adapter.physical.instance(), &device.raw)
}

impl Semaphore {
    pub(crate) fn new(device: &'static LogicalDevice, handle: SemaphoreHandle) -> Result<Semaphore> {
        if !device.adapter.properties.external.semaphores.contains(&handle) {
            return Err(Error::Unsupported("sharing such semaphores"));
        }
        let mut export = vk::ExportSemaphoreCreateInfo::default().handle_types(handle.raw());
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut export);
        // SAFETY: the device exports such semaphores.
        let raw = device.retry_on_oom(|| unsafe { device.raw.create_semaphore(&info, None) })?;
        Ok(Semaphore(Arc::new(Owned { device, raw, handle })))
    }

    pub(crate) fn import(
        device: &'static LogicalDevice,
        handle: SemaphoreHandle,
        fd: BorrowedFd<'_>,
    ) -> Result<Semaphore> {
        let semaphore = Semaphore::new(device, handle)?;
        let flags = match handle {
            SemaphoreHandle::OpaqueFd => vk::SemaphoreImportFlags::empty(),
            SemaphoreHandle::SyncFd => vk::SemaphoreImportFlags::TEMPORARY,
        };
        let info = vk::ImportSemaphoreFdInfoKHR::default()
            .semaphore(semaphore.0.raw)
            .handle_type(handle.raw())
            .flags(flags);
        // SAFETY: the semaphore is unused, and the descriptor is the driver's to keep.
        let import = |fd| unsafe { semaphore_fd(device).import_semaphore_fd(&info.fd(fd)) };
        device.retry_on_oom(|| give_copy(fd, |fd| import(fd).map_err(Error::from)))?;
        Ok(semaphore)
    }

    pub(crate) fn raw(&self) -> vk::Semaphore {
        self.0.raw
    }

    /// What keeps it alive.
    pub(crate) fn owner(&self) -> Arc<dyn Send + Sync> {
        self.0.clone()
    }

    /// A new descriptor for the caller to close. A sync file takes the place of a wait, and is -1 if the driver has seen the signal.
    ///
    /// # Safety
    /// For a sync file, a signal has been submitted that nothing else waits for.
    pub unsafe fn export(&self) -> Result<RawFd> {
        process::check_not_forked()?;
        let info =
            vk::SemaphoreGetFdInfoKHR::default().semaphore(self.0.raw).handle_type(self.0.handle.raw());
        // SAFETY: the semaphore was made for this, and the caller vouches for its state.
        Ok(self.0.device.retry_on_oom(|| unsafe { semaphore_fd(self.0.device).get_semaphore_fd(&info) })?)
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        if !process::must_leak() {
            // SAFETY: a batch that followed each use held the semaphore until it was retired.
            unsafe { self.device.raw.destroy_semaphore(self.raw, None) };
        }
    }
}
