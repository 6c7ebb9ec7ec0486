//! `cl_khr_external_memory`, and what it has in common with external semaphores.

use std::os::fd::{BorrowedFd, RawFd};

use clinker_executor::MemoryHandle;
use clinker_runtime::{
    Platform,
    memory::{Direction, Import, hand_over},
};

use crate::{prelude::*, semaphore};

const HANDLES: [(cl_external_memory_handle_type_khr, MemoryHandle); 2] = [
    (CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_FD_KHR, MemoryHandle::OpaqueFd),
    (CL_EXTERNAL_MEMORY_HANDLE_DMA_BUF_KHR, MemoryHandle::DmaBuf),
];

/// A property list in which some values are themselves lists that end with a zero.
pub(crate) struct Properties {
    /// As it was given.
    pub raw: Vec<cl_properties>,
    pub entries: Vec<(cl_properties, Vec<cl_properties>)>,
}

impl Properties {
    /// Reads a list. A name given twice is `CL_INVALID_PROPERTY`.
    ///
    /// # Safety
    /// `list` is null or ends with a zero name, and the names in `lists` are followed by values that end with a zero.
    pub unsafe fn read(list: *const cl_properties, lists: &[cl_properties]) -> Result<Properties> {
        let (mut raw, mut entries) = (Vec::new(), Vec::new());
        // SAFETY: the caller's contract covers everything up to the zero name.
        let mut next = || *raw.push_mut(unsafe { list.add(raw.len()).read_unaligned() });
        while !list.is_null()
            && let name @ 1.. = next()
        {
            ensure!(
                entries.iter().all(|(other, _)| *other != name),
                CL_INVALID_PROPERTY,
                "property {name:#x} is given twice"
            );
            let values = if lists.contains(&name) {
                std::iter::repeat_with(&mut next).take_while(|&value| value != 0).collect()
            } else {
                vec![next()]
            };
            entries.push((name, values));
        }
        Ok(Properties { raw, entries })
    }

    /// Removes a property, and gives its values.
    pub fn take(&mut self, name: impl Into<cl_properties>) -> Option<Vec<cl_properties>> {
        let name = name.into();
        self.entries.extract_if(.., |(other, _)| *other == name).next().map(|(_, values)| values)
    }

    /// Removes the one property, if any, that gives a file descriptor.
    pub fn take_descriptor<T: Copy>(&mut self, handles: &[(cl_uint, T)]) -> Result<Option<(T, RawFd)>> {
        // Programs that store an `int` into the list may leave the upper half as it was.
        let mut given =
            handles.iter().filter_map(|&(name, handle)| Some((handle, self.take(name)?[0] as RawFd)));
        let first = given.next();
        ensure!(given.next().is_none(), CL_INVALID_PROPERTY, "more than one external handle is given");
        Ok(first)
    }

    /// Fails if any property has not been taken.
    pub fn finish(self) -> Result<Vec<cl_properties>> {
        if let Some((name, values)) = self.entries.first() {
            bail!(CL_INVALID_PROPERTY, "unsupported property {name:#x} = {values:#x?}");
        }
        Ok(self.raw)
    }
}

/// The devices that a property lists, which must all be the context's.
pub(crate) fn listed_devices(context: &Context, handles: &[cl_properties]) -> Result<Vec<&'static Device>> {
    ensure!(!handles.is_empty(), CL_INVALID_DEVICE, "the list of devices is empty");
    let find = |&handle: &cl_properties| {
        let device = Device::lookup(handle as cl_device_id)?;
        context.index_of(device).map(|_| device)
    };
    handles.iter().map(find).collect()
}

/// The application's descriptor, if it is open.
///
/// # Safety
/// The application leaves it open while the result is in use.
pub(crate) unsafe fn borrow<'a>(fd: RawFd) -> Result<BorrowedFd<'a>> {
    // SAFETY: asking for the flags of any number is harmless.
    let flags = unsafe { libc::fcntl(fd, libc::F_GETFD) };
    ensure!(flags >= 0, CL_INVALID_VALUE, "{fd} is not an open file descriptor");
    // SAFETY: the caller's contract.
    Ok(unsafe { BorrowedFd::borrow_raw(fd) })
}

/// Closes a descriptor once it has been imported, which makes it ours. After a failure it is still the application's.
///
/// # Safety
/// `fd` is -1, or the application gave it to be imported.
pub(crate) unsafe fn close_after<T>(outcome: Result<T>, fd: RawFd) -> Result<T> {
    if outcome.is_ok() && fd >= 0 {
        // SAFETY: the caller's contract.
        unsafe { libc::close(fd) };
    }
    outcome
}

/// The external memory that the properties of a new buffer or image name.
pub(crate) struct Wanted {
    handle: MemoryHandle,
    pub fd: RawFd,
    devices: Vec<&'static Device>,
}

impl Wanted {
    /// Reads a memory object's properties, and takes those about external memory.
    ///
    /// # Safety
    /// `list` is null or a property list.
    pub unsafe fn read(
        context: &Context,
        list: *const cl_mem_properties,
    ) -> Result<(Properties, Option<Wanted>)> {
        // SAFETY: the caller's contract.
        let mut properties = unsafe { Properties::read(list, &[CL_MEM_DEVICE_HANDLE_LIST_KHR]) }?;
        let Some((handle, fd)) = properties.take_descriptor(&HANDLES)? else { return Ok((properties, None)) };
        let imports = |device: &&Device| device.properties().external.memory.contains(&handle);
        ensure!(
            Platform::get().devices().any(|device| imports(&device)),
            CL_INVALID_PROPERTY,
            "no device imports {handle:?} memory"
        );
        let devices = match properties.take(CL_MEM_DEVICE_HANDLE_LIST_KHR) {
            Some(handles) => listed_devices(context, &handles)?,
            None => context.devices().to_vec(),
        };
        ensure!(devices.iter().all(imports), CL_INVALID_DEVICE, "a device does not import {handle:?} memory");
        Ok((properties, Some(Wanted { handle, fd, devices })))
    }

    /// # Safety
    /// As for [`borrow`].
    pub unsafe fn import<'a>(self, properties: Vec<cl_mem_properties>) -> Result<Import<'a>> {
        // SAFETY: the caller's contract.
        Ok(Import { handle: self.handle, fd: unsafe { borrow(self.fd) }?, devices: self.devices, properties })
    }
}

/// The types that a device's query about sharing lists; `None` for other queries.
pub(crate) fn device_types(device: &Device, name: cl_device_info) -> Option<Vec<cl_uint>> {
    let external = &device.properties().external;
    let memory = HANDLES.iter().filter(|(_, handle)| external.memory.contains(handle));
    let semaphores = semaphore::HANDLES.iter().filter(|(_, handle)| external.semaphores.contains(handle));
    Some(match name {
        CL_DEVICE_EXTERNAL_MEMORY_IMPORT_HANDLE_TYPES_KHR => memory.map(|(name, _)| *name).collect(),
        CL_DEVICE_EXTERNAL_MEMORY_IMPORT_ASSUME_LINEAR_IMAGES_HANDLE_TYPES_KHR => {
            memory.filter(|(_, handle)| *handle == MemoryHandle::DmaBuf).map(|(name, _)| *name).collect()
        }
        CL_DEVICE_SEMAPHORE_TYPES_KHR => vec![CL_SEMAPHORE_TYPE_BINARY_KHR],
        CL_DEVICE_SEMAPHORE_IMPORT_HANDLE_TYPES_KHR | CL_DEVICE_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR => {
            semaphores.map(|(name, _)| *name).collect()
        }
        _ => return None,
    })
}

/// The answer to a platform's query about sharing: what every device has.
pub(crate) fn platform_types(name: cl_platform_info) -> Option<Vec<cl_uint>> {
    let name = match name {
        CL_PLATFORM_EXTERNAL_MEMORY_IMPORT_HANDLE_TYPES_KHR => {
            CL_DEVICE_EXTERNAL_MEMORY_IMPORT_HANDLE_TYPES_KHR
        }
        CL_PLATFORM_SEMAPHORE_TYPES_KHR => CL_DEVICE_SEMAPHORE_TYPES_KHR,
        CL_PLATFORM_SEMAPHORE_IMPORT_HANDLE_TYPES_KHR | CL_PLATFORM_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR => {
            CL_DEVICE_SEMAPHORE_IMPORT_HANDLE_TYPES_KHR
        }
        _ => return None,
    };
    let lists = Platform::get().devices().filter_map(|device| device_types(device, name));
    Some(
        lists
            .reduce(|common, list| common.into_iter().filter(|kind| list.contains(kind)).collect())
            .unwrap_or_default(),
    )
}

/// # Safety
/// `handles` is null or holds `count` values.
unsafe fn pass(call: Enqueue, count: cl_uint, handles: *const cl_mem, direction: Direction) -> Result<()> {
    let find = |&handle: &cl_mem| {
        let memory = Memory::from_handle(handle)?;
        let Some(devices) = memory.importers() else {
            bail!(CL_INVALID_MEM_OBJECT, "the object was not made from external memory")
        };
        ensure!(
            devices.contains(&call.queue.device()),
            CL_INVALID_COMMAND_QUEUE,
            "the object was not imported for the queue's device"
        );
        call.queue.context().check_same(memory.context(), "memory object")?;
        Ok(memory)
    };
    // SAFETY: the caller's contract.
    let objects =
        unsafe { args::list(count, handles, CL_INVALID_VALUE) }?.iter().map(find).collect::<Result<_>>()?;
    let kind = match direction {
        Direction::Acquire => CL_COMMAND_ACQUIRE_EXTERNAL_MEM_OBJECTS_KHR,
        Direction::Release => CL_COMMAND_RELEASE_EXTERNAL_MEM_OBJECTS_KHR,
    };
    check_no_failure(call.request(kind).waits)?;
    call.run(kind, hand_over(objects, direction))
}

/// These extensions' commands are refused if an event that they wait for has already failed.
pub(crate) fn check_no_failure(waits: &[Arc<Event>]) -> Result<()> {
    ensure!(
        waits.iter().all(|event| event.status() >= 0),
        CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
        "an event in the wait list has failed"
    );
    Ok(())
}

entry!(
    #[version("3.0")]
    fn clEnqueueAcquireExternalMemObjectsKHR(
        queue: cl_command_queue,
        count: cl_uint,
        objects: *const cl_mem,
        wait_count: cl_uint,
        wait_list: *const cl_event,
        event: *mut cl_event,
    ) -> Result<()> {
        // SAFETY: the application's lists and event pointer are null or valid.
        unsafe {
            pass(Enqueue::new(queue, wait_count, wait_list, event)?, count, objects, Direction::Acquire)
        }
    }

    #[version("3.0")]
    fn clEnqueueReleaseExternalMemObjectsKHR(
        queue: cl_command_queue,
        count: cl_uint,
        objects: *const cl_mem,
        wait_count: cl_uint,
        wait_list: *const cl_event,
        event: *mut cl_event,
    ) -> Result<()> {
        // SAFETY: the application's lists and event pointer are null or valid.
        unsafe {
            pass(Enqueue::new(queue, wait_count, wait_list, event)?, count, objects, Direction::Release)
        }
    }
);
