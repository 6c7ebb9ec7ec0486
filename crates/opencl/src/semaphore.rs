//! `cl_khr_semaphore` and `cl_khr_external_semaphore`.

use std::os::fd::{BorrowedFd, RawFd};

use clinker_executor::SemaphoreHandle;
use clinker_runtime::{Request, Role, Semaphore};

use crate::{
    external::{Properties, borrow, check_no_failure, close_after, listed_devices},
    prelude::*,
};

pub(crate) const HANDLES: [(cl_external_semaphore_handle_type_khr, SemaphoreHandle); 2] = [
    (CL_SEMAPHORE_HANDLE_OPAQUE_FD_KHR, SemaphoreHandle::OpaqueFd),
    (CL_SEMAPHORE_HANDLE_SYNC_FD_KHR, SemaphoreHandle::SyncFd),
];

/// `CL_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR` as a query.
const EXPORT_HANDLE_TYPES: cl_semaphore_info_khr =
    CL_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR as cl_semaphore_info_khr;

/// -1 stands for a sync file that is already signalled.
///
/// # Safety
/// As for [`borrow`].
unsafe fn borrow_unless_signalled<'a>(fd: RawFd) -> Result<Option<BorrowedFd<'a>>> {
    // SAFETY: the caller's contract.
    (fd != -1).then(|| unsafe { borrow(fd) }).transpose()
}

/// Takes the properties that say what a semaphore is imported from or exported to. The descriptor is -1 unless it is imported.
fn take_role(properties: &mut Properties, device: &Device) -> Result<(Role, RawFd)> {
    let has = |handle| device.properties().external.semaphores.contains(&handle);
    let exports = properties.take(CL_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR).unwrap_or_default();
    match (properties.take_descriptor(&HANDLES)?, &exports[..]) {
        (None, []) => Ok((Role::Local, -1)),
        (None, &[wanted]) => {
            match HANDLES.iter().find(|&&(name, handle)| wanted == name.into() && has(handle)) {
                Some(&(_, handle)) => Ok((Role::Exported(handle), -1)),
                None => bail!(CL_INVALID_PROPERTY, "the device does not export semaphores as {wanted:#x}"),
            }
        }
        (None, _) => bail!(CL_INVALID_VALUE, "a semaphore is exported as one type of handle"),
        (Some((handle, fd)), []) if has(handle) => Ok((Role::Imported(handle), fd)),
        (Some((handle, _)), []) => {
            bail!(CL_INVALID_DEVICE, "the device does not import {handle:?} semaphores")
        }
        (Some(_), _) => bail!(CL_INVALID_OPERATION, "an imported semaphore cannot be exported"),
    }
}

fn export_type(semaphore: &Semaphore) -> Option<cl_external_semaphore_handle_type_khr> {
    HANDLES.iter().find(|&&(_, handle)| semaphore.role() == Role::Exported(handle)).map(|&(name, _)| name)
}

type Command = fn(&Arc<Queue>, Request<'_>, &[Arc<Semaphore>]) -> Result<Option<Arc<Event>>>;

/// # Safety
/// `handles` is null or holds `count` values.
unsafe fn enqueue(
    call: Enqueue,
    count: cl_uint,
    handles: *const cl_semaphore_khr,
    kind: cl_command_type,
    command: Command,
) -> Result<()> {
    ensure!(count != 0, CL_INVALID_VALUE, "the list of semaphores is empty");
    let find = |&handle: &cl_semaphore_khr| {
        let semaphore = Semaphore::from_handle(handle)?;
        call.queue.context().check_same(semaphore.context(), "semaphore")?;
        ensure!(
            semaphore.device() == call.queue.device(),
            CL_INVALID_COMMAND_QUEUE,
            "the semaphore is for another device than the queue's"
        );
        Ok(semaphore)
    };
    // SAFETY: the caller's contract.
    let semaphores = unsafe { args::list(count, handles, CL_INVALID_VALUE) }?
        .iter()
        .map(find)
        .collect::<Result<Vec<_>>>()?;
    check_no_failure(call.request(kind).waits)?;
    command(&call.queue, call.request(kind), &semaphores).map(|event| call.deliver(event))
}

entry!(
    #[version("3.0")]
    fn clCreateSemaphoreWithPropertiesKHR(
        context: cl_context,
        properties: *const cl_semaphore_properties_khr,
    ) -> Result<cl_semaphore_khr> {
        let context = Context::from_handle(context)?;
        let lists = [CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR.into(), CL_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR];
        // SAFETY: the application's list is null or ends with a zero.
        let mut properties = unsafe { Properties::read(properties, &lists) }?;
        let kind = properties.take(CL_SEMAPHORE_TYPE_KHR);
        let device =
            match (properties.take(CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR).as_deref(), context.devices()) {
                (Some(one @ [_]), _) => listed_devices(&context, one)?[0],
                (Some(_), _) => bail!(CL_INVALID_DEVICE, "a semaphore is for exactly one device"),
                (None, &[only]) => only,
                (None, _) => {
                    bail!(CL_INVALID_PROPERTY, "the context has several devices, so one must be named")
                }
            };
        let (role, fd) = take_role(&mut properties, device)?;
        let properties = properties.finish()?;
        let Some(kind) = kind else { bail!(CL_INVALID_VALUE, "the semaphore's type is not given") };
        ensure!(
            kind == [CL_SEMAPHORE_TYPE_BINARY_KHR.into()],
            CL_INVALID_PROPERTY,
            "only binary semaphores exist"
        );
        // SAFETY: the application gave the descriptor to be imported.
        unsafe {
            close_after(Semaphore::new(context, device, properties, role, borrow_unless_signalled(fd)?), fd)
        }
        .map(Object::into_handle)
    }

    #[version("3.0")]
    fn clRetainSemaphoreKHR(semaphore: cl_semaphore_khr) -> Result<()> {
        Semaphore::retain(semaphore)
    }

    #[version("3.0")]
    fn clReleaseSemaphoreKHR(semaphore: cl_semaphore_khr) -> Result<()> {
        Semaphore::release(semaphore)
    }

    #[version("3.0")]
    fn clEnqueueSignalSemaphoresKHR(
        queue: cl_command_queue,
        count: cl_uint,
        semaphores: *const cl_semaphore_khr,
        _payloads: *const cl_semaphore_payload_khr,
        wait_count: cl_uint,
        wait_list: *const cl_event,
        event: *mut cl_event,
    ) -> Result<()> {
        // SAFETY: the application's lists and event pointer are null or valid.
        unsafe {
            let call = Enqueue::new(queue, wait_count, wait_list, event)?;
            enqueue(call, count, semaphores, CL_COMMAND_SEMAPHORE_SIGNAL_KHR, Semaphore::signal)
        }
    }

    #[version("3.0")]
    fn clEnqueueWaitSemaphoresKHR(
        queue: cl_command_queue,
        count: cl_uint,
        semaphores: *const cl_semaphore_khr,
        _payloads: *const cl_semaphore_payload_khr,
        wait_count: cl_uint,
        wait_list: *const cl_event,
        event: *mut cl_event,
    ) -> Result<()> {
        // SAFETY: the application's lists and event pointer are null or valid.
        unsafe {
            let call = Enqueue::new(queue, wait_count, wait_list, event)?;
            enqueue(call, count, semaphores, CL_COMMAND_SEMAPHORE_WAIT_KHR, Semaphore::wait)
        }
    }

    #[version("3.0")]
    fn clGetSemaphoreInfoKHR(
        semaphore: cl_semaphore_khr,
        name: cl_semaphore_info_khr,
        size: usize,
        value: *mut c_void,
        size_ret: *mut usize,
    ) -> Result<Written> {
        let semaphore = Semaphore::from_handle(semaphore)?;
        // SAFETY: the application's pointers are null or have the room that it states.
        let out = unsafe { InfoOut::new(size, value, size_ret) };
        match name {
            CL_SEMAPHORE_CONTEXT_KHR => out.put::<cl_context>(semaphore.context().handle()),
            CL_SEMAPHORE_REFERENCE_COUNT_KHR => out.put::<cl_uint>(semaphore.reference_count()),
            CL_SEMAPHORE_PROPERTIES_KHR => {
                out.put_slice::<cl_semaphore_properties_khr>(semaphore.properties())
            }
            CL_SEMAPHORE_TYPE_KHR => out.put::<cl_semaphore_type_khr>(CL_SEMAPHORE_TYPE_BINARY_KHR),
            CL_SEMAPHORE_PAYLOAD_KHR => out.put::<cl_semaphore_payload_khr>(semaphore.is_signalled().into()),
            CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR => out.put::<cl_device_id>(semaphore.device().handle()),
            EXPORT_HANDLE_TYPES => {
                out.put_slice::<cl_external_semaphore_handle_type_khr>(export_type(&semaphore).as_slice())
            }
            CL_SEMAPHORE_EXPORTABLE_KHR => out.put_bool(export_type(&semaphore).is_some()),
            _ => out.unknown(name),
        }
    }

    #[version("3.0")]
    fn clGetSemaphoreHandleForTypeKHR(
        semaphore: cl_semaphore_khr,
        device: cl_device_id,
        handle_type: cl_external_semaphore_handle_type_khr,
        size: usize,
        handle: *mut c_void,
        size_ret: *mut usize,
    ) -> Result<Written> {
        let semaphore = Semaphore::from_handle(semaphore)?;
        ensure!(
            Device::lookup(device)? == semaphore.device(),
            CL_INVALID_DEVICE,
            "the semaphore is for another device"
        );
        ensure!(
            export_type(&semaphore) == Some(handle_type),
            CL_INVALID_VALUE,
            "the semaphore was not made for export as {handle_type:#x}"
        );
        // No descriptor is made unless it can be delivered.
        let fd = if handle.is_null() || size < size_of::<RawFd>() { -1 } else { semaphore.export()? };
        // SAFETY: the application's pointers are null or have the room that it states.
        unsafe { InfoOut::new(size, handle, size_ret) }.put::<RawFd>(fd)
    }

    #[version("3.0")]
    fn clReImportSemaphoreSyncFdKHR(
        semaphore: cl_semaphore_khr,
        properties: *const cl_semaphore_reimport_properties_khr,
        fd: cl_int,
    ) -> Result<()> {
        let semaphore = Semaphore::from_handle(semaphore)?;
        // SAFETY: the application's list is null or ends with a zero, and it gave the descriptor to be imported.
        unsafe {
            Properties::read(properties, &[])?.finish()?;
            close_after(semaphore.import_sync_file(borrow_unless_signalled(fd)?), fd)
        }
    }
);
