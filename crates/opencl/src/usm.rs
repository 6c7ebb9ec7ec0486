//! `cl_intel_unified_shared_memory`. Its allocations are [shared virtual memory](crate::svm) by other names.

use clinker_runtime::{AddressKind, Kernel, memory::AllocationKind};

use crate::{
    entry::Mapped,
    memory::check_migration_flags,
    prelude::*,
    svm::{copy_svm, fill_svm, svm_call},
};

const PLACEMENT: cl_mem_alloc_flags_intel =
    CL_MEM_ALLOC_INITIAL_PLACEMENT_DEVICE_INTEL | CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL;

/// The flags in a property list. All are hints.
///
/// # Safety
/// The list is null or ends with a zero.
unsafe fn flags(
    list: *const cl_mem_properties_intel,
    kind: AllocationKind,
) -> Result<cl_mem_alloc_flags_intel> {
    // SAFETY: the caller's contract.
    let (list, mut flags) = (unsafe { args::properties(list) }, 0);
    for &[name, value] in args::pairs(&list, CL_INVALID_PROPERTY)? {
        ensure!(name == CL_MEM_ALLOC_FLAGS_INTEL, CL_INVALID_PROPERTY, "unknown property {name:#x}");
        flags = value;
    }
    let placement = if matches!(kind, AllocationKind::Shared(_)) { PLACEMENT } else { 0 };
    let is_valid =
        flags & !(CL_MEM_ALLOC_WRITE_COMBINED_INTEL | placement) == 0 && flags & PLACEMENT != PLACEMENT;
    ensure!(is_valid, CL_INVALID_PROPERTY, "flags {flags:#x} do not suit this allocation");
    Ok(flags)
}

/// # Safety
/// As for [`flags`].
unsafe fn allocate(
    context: cl_context,
    device: Option<cl_device_id>,
    kind: AllocationKind,
    properties: *const cl_mem_properties_intel,
    size: usize,
    alignment: cl_uint,
) -> Result<Mapped> {
    let (context, device) = (Context::from_handle(context)?, device.map(Device::lookup).transpose()?);
    // SAFETY: the caller's contract.
    Ok(context.usm_allocate(device, kind, unsafe { flags(properties, kind) }?, size, alignment)?.get())
}

fn allocation_info(
    context: &Context,
    pointer: HostPointer,
    name: cl_uint,
    out: InfoOut<'_>,
) -> Result<Written> {
    let found = context.addresses().allocation_at(pointer).filter(|found| found.kind.usm_index().is_some());
    let (kind, device) = match found.as_ref().map(|found| (found.kind, found.device.handle())) {
        Some((AllocationKind::Host, _)) => (CL_MEM_TYPE_HOST_INTEL, ptr::null_mut()),
        Some((AllocationKind::Device, device)) => (CL_MEM_TYPE_DEVICE_INTEL, device),
        Some((AllocationKind::Shared(true), device)) => (CL_MEM_TYPE_SHARED_INTEL, device),
        Some((AllocationKind::Shared(false), _)) => (CL_MEM_TYPE_SHARED_INTEL, ptr::null_mut()),
        _ => (CL_MEM_TYPE_UNKNOWN_INTEL, ptr::null_mut()),
    };
    match name {
        CL_MEM_ALLOC_TYPE_INTEL => out.put::<cl_unified_shared_memory_type_intel>(kind),
        CL_MEM_ALLOC_BASE_PTR_INTEL => out.put::<usize>(found.map_or(0, |found| found.address() as usize)),
        CL_MEM_ALLOC_SIZE_INTEL => out.put::<usize>(found.map_or(0, |found| found.size() as usize)),
        CL_MEM_ALLOC_DEVICE_INTEL => out.put::<cl_device_id>(device),
        _ if u64::from(name) == CL_MEM_ALLOC_FLAGS_INTEL => {
            out.put::<cl_mem_alloc_flags_intel>(found.map_or(0, |found| found.flags))
        }
        _ => out.unknown(name),
    }
}

entry!(
    #[version("3.0")]
    fn clHostMemAllocINTEL(
        context: cl_context,
        properties: *const cl_mem_properties_intel,
        size: usize,
        alignment: cl_uint,
    ) -> Result<Mapped> {
        // SAFETY: the application's list is null or ends with a zero.
        unsafe { allocate(context, None, AllocationKind::Host, properties, size, alignment) }
    }

    #[version("3.0")]
    fn clDeviceMemAllocINTEL(
        context: cl_context,
        device: cl_device_id,
        properties: *const cl_mem_properties_intel,
        size: usize,
        alignment: cl_uint,
    ) -> Result<Mapped> {
        // SAFETY: the application's list is null or ends with a zero.
        unsafe { allocate(context, Some(device), AllocationKind::Device, properties, size, alignment) }
    }

    #[version("3.0")]
    fn clSharedMemAllocINTEL(
        context: cl_context,
        device: cl_device_id,
        properties: *const cl_mem_properties_intel,
        size: usize,
        alignment: cl_uint,
    ) -> Result<Mapped> {
        let device = (!device.is_null()).then_some(device);
        // SAFETY: the application's list is null or ends with a zero.
        unsafe {
            allocate(context, device, AllocationKind::Shared(device.is_some()), properties, size, alignment)
        }
    }

    #[version("3.0")]
    fn clMemFreeINTEL(context: cl_context, pointer: *mut c_void) -> Result<()> {
        let context = Context::from_handle(context)?;
        if pointer.is_null() { Ok(()) } else { context.usm_free(HostPointer::new(pointer)) }
    }

    #[version("3.0")]
    fn clMemBlockingFreeINTEL(context: cl_context, pointer: *mut c_void) -> Result<()> {
        let context = Context::from_handle(context)?;
        if pointer.is_null() { Ok(()) } else { context.usm_free_blocking(HostPointer::new(pointer)) }
    }

    #[version("3.0")]
    fn clGetMemAllocInfoINTEL(
        context: cl_context,
        pointer: *const c_void,
        name: cl_mem_info_intel,
        size: usize,
        value: *mut c_void,
        size_ret: *mut usize,
    ) -> Result<Written> {
        let context = Context::from_handle(context)?;
        // SAFETY: the application's pointers are null or have the room that it states.
        allocation_info(&context, HostPointer::new(pointer), name, unsafe {
            InfoOut::new(size, value, size_ret)
        })
    }

    #[version("3.0")]
    fn clSetKernelArgMemPointerINTEL(
        kernel: cl_kernel,
        index: cl_uint,
        pointer: *const c_void,
    ) -> Result<()> {
        Kernel::from_handle(kernel)?.set_arg_address(index, AddressKind::Usm, pointer.addr() as u64)
    }

    #[version("3.0")]
    fn clEnqueueMemFillINTEL(
        queue: cl_command_queue,
        target: *mut c_void,
        pattern: *const c_void,
        pattern_size: usize,
        size: usize,
        wait_count: cl_uint,
        wait_list: *const cl_event,
        event: *mut cl_event,
    ) -> Result<()> {
        // SAFETY: the application's wait list and event pointer are null or valid.
        let call = unsafe { svm_call(queue, wait_count, wait_list, event) }?;
        // SAFETY: the application's pattern has the size that it states, and it keeps the range until the
        // command is complete.
        call.run(CL_COMMAND_MEMFILL_INTEL, unsafe { fill_svm(&call, target, pattern, pattern_size, size) }?)
    }

    #[version("3.0")]
    fn clEnqueueMemsetINTEL(
        queue: cl_command_queue,
        target: *mut c_void,
        value: cl_int,
        size: usize,
        wait_count: cl_uint,
        wait_list: *const cl_event,
        event: *mut cl_event,
    ) -> Result<()> {
        // SAFETY: the application's wait list and event pointer are null or valid.
        let call = unsafe { svm_call(queue, wait_count, wait_list, event) }?;
        let pattern = [value as u8];
        // SAFETY: the pattern has one byte, and the application keeps the range until the command is complete.
        call.run(CL_COMMAND_MEMFILL_INTEL, unsafe {
            fill_svm(&call, target, pattern.as_ptr().cast(), 1, size)
        }?)
    }

    #[version("3.0")]
    fn clEnqueueMemcpyINTEL(
        queue: cl_command_queue,
        blocking: cl_bool,
        target: *mut c_void,
        source: *const c_void,
        size: usize,
        wait_count: cl_uint,
        wait_list: *const cl_event,
        event: *mut cl_event,
    ) -> Result<()> {
        // SAFETY: the application's wait list and event pointer are null or valid.
        let mut call = unsafe { svm_call(queue, wait_count, wait_list, event) }?;
        call.block_if(blocking, Blocking::UntilComplete);
        // SAFETY: the application keeps both ranges until the command is complete.
        call.run(CL_COMMAND_MEMCPY_INTEL, unsafe { copy_svm(&call, target, source, size) }?)
    }

    #[version("3.0")]
    fn clEnqueueMigrateMemINTEL(
        queue: cl_command_queue,
        pointer: *const c_void,
        size: usize,
        flags: cl_mem_migration_flags,
        wait_count: cl_uint,
        wait_list: *const cl_event,
        event: *mut cl_event,
    ) -> Result<()> {
        // SAFETY: the application's wait list and event pointer are null or valid.
        let call = unsafe { svm_call(queue, wait_count, wait_list, event) }?;
        args::host_range(pointer, size)?;
        check_migration_flags(flags)?;
        call.mark(CL_COMMAND_MIGRATEMEM_INTEL)
    }

    #[version("3.0")]
    fn clEnqueueMemAdviseINTEL(
        queue: cl_command_queue,
        pointer: *const c_void,
        size: usize,
        advice: cl_mem_advice_intel,
        wait_count: cl_uint,
        wait_list: *const cl_event,
        event: *mut cl_event,
    ) -> Result<()> {
        // SAFETY: the application's wait list and event pointer are null or valid.
        let call = unsafe { svm_call(queue, wait_count, wait_list, event) }?;
        args::host_range(pointer, size)?;
        ensure!(advice == 0, CL_INVALID_VALUE, "the extension defines no advice {advice:#x}");
        call.mark(CL_COMMAND_MEMADVISE_INTEL)
    }
);
