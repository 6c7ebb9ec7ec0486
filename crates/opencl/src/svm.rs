//! Shared virtual memory.

use clinker_runtime::{
    Stream,
    memory::{Allocation, Location, check_map_flags, copy, fill},
};

use crate::{memory::check_migration_flags, prelude::*};

type FreeCallback = Option<unsafe extern "C" fn(cl_command_queue, cl_uint, *mut *mut c_void, *mut c_void)>;

/// [`Enqueue::new`], on a device with shared virtual memory.
///
/// # Safety
/// As for that function.
pub(crate) unsafe fn svm_call(
    queue: cl_command_queue,
    wait_count: cl_uint,
    wait_list: *const cl_event,
    event: *mut cl_event,
) -> Result<Enqueue> {
    // SAFETY: the caller's contract.
    let call = unsafe { Enqueue::new(queue, wait_count, wait_list, event) }?;
    call.queue.device().check_svm()?;
    Ok(call)
}

/// # Safety
/// `pointer` is null, in an allocation of SVM or USM, or holds `size` bytes until the command is complete.
unsafe fn location(call: &Enqueue, pointer: *const c_void, size: usize) -> Result<Location> {
    // SAFETY: the caller's contract.
    unsafe { Location::at_address(call.queue.context(), args::host_range(pointer, size)?, size) }
}

/// The allocation that a range lies within, or `CL_INVALID_VALUE`.
fn allocation(call: &Enqueue, pointer: *const c_void, size: usize) -> Result<Arc<Allocation>> {
    let Some(allocation) = call.queue.context().addresses().allocation_at(HostPointer::new(pointer)) else {
        bail!(CL_INVALID_VALUE, "{pointer:p} is not within an SVM allocation");
    };
    allocation.check_room(HostPointer::new(pointer), size).map(|()| allocation)
}

/// The work of a copy between addresses.
///
/// # Safety
/// Both pointers are as for [`location`].
pub(crate) unsafe fn copy_svm(
    call: &Enqueue,
    target: *mut c_void,
    source: *const c_void,
    size: usize,
) -> Result<impl Repeatable + use<>> {
    // SAFETY: the caller's contract.
    let (from, to) = unsafe { (location(call, source, size)?, location(call, target, size)?) };
    ensure!(
        source.addr().abs_diff(target.addr()) >= size,
        CL_MEM_COPY_OVERLAP,
        "the source and the destination overlap"
    );
    Ok(copy(from, to, [size as u64, 1, 1]))
}

/// The work of a fill at an address.
///
/// # Safety
/// `target` is as for [`location`], and `pattern` is null or holds `pattern_size` bytes.
pub(crate) unsafe fn fill_svm(
    call: &Enqueue,
    target: *mut c_void,
    pattern: *const c_void,
    pattern_size: usize,
    size: usize,
) -> Result<impl Repeatable + use<>> {
    // SAFETY: the caller's contract.
    let (to, pattern) = unsafe {
        (location(call, target, size)?, args::pattern(pattern, pattern_size, target.addr(), size)?)
    };
    Ok(fill(to, [size as u64, 1, 1], pattern))
}

entry!(
    #[version("2.0")]
    fn clSVMAlloc(
        context: cl_context,
        flags: cl_svm_mem_flags,
        size: usize,
        alignment: cl_uint,
    ) -> Result<Address> {
        Ok(Context::from_handle(context)?.svm_allocate(flags, size, alignment)?.get())
    }

    #[version("2.0")]
    fn clSVMFree(context: cl_context, pointer: *mut c_void) -> Result<()> {
        let context = Context::from_handle(context)?;
        if pointer.is_null() { Ok(()) } else { context.svm_free(HostPointer::new(pointer)) }
    }

    #[version("2.0")]
    fn clEnqueueSVMFree(
        queue: cl_command_queue,
        count: cl_uint,
        pointers: *const *mut c_void,
        callback: FreeCallback,
        user_data: *mut c_void,
        wait_count: cl_uint,
        wait_list: *const cl_event,
        event: *mut cl_event,
    ) -> Result<()> {
        // SAFETY: the application's wait list and event pointer are null or valid.
        let call = unsafe { svm_call(queue, wait_count, wait_list, event) }?;
        // SAFETY: the application's list is null or has the length that it states.
        let pointers = unsafe { args::list(count, pointers, CL_INVALID_VALUE) }?;
        let pointers: Vec<_> = pointers.iter().map(|&pointer| HostPointer::new(pointer)).collect();
        let (queue, user_data) = (call.queue.clone(), UserData::new(user_data));
        let free = move || {
            let mut pointers: Vec<*mut c_void> = pointers.into_iter().map(HostPointer::get).collect();
            if let Some(callback) = callback {
                // SAFETY: the application gave this callback to be called so.
                return unsafe { callback(queue.handle(), count, pointers.as_mut_ptr(), user_data.get()) };
            }
            for pointer in pointers.into_iter().filter(|pointer| !pointer.is_null()) {
                if let Err(error) = queue.context().svm_free(HostPointer::new(pointer)) {
                    log::error!("clEnqueueSVMFree: {error}");
                }
            }
        };
        call.run(CL_COMMAND_SVM_FREE, move |stream: &mut Stream| {
            stream.then(free);
            Ok(())
        })
    }

    #[version("2.0")]
    fn clEnqueueSVMMemcpy(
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
        call.run(CL_COMMAND_SVM_MEMCPY, unsafe { copy_svm(&call, target, source, size) }?)
    }

    #[version("2.0")]
    fn clEnqueueSVMMemFill(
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
        call.run(CL_COMMAND_SVM_MEMFILL, unsafe { fill_svm(&call, target, pattern, pattern_size, size) }?)
    }

    #[version("2.0")]
    fn clEnqueueSVMMap(
        queue: cl_command_queue,
        blocking: cl_bool,
        flags: cl_map_flags,
        pointer: *mut c_void,
        size: usize,
        wait_count: cl_uint,
        wait_list: *const cl_event,
        event: *mut cl_event,
    ) -> Result<()> {
        // SAFETY: the application's wait list and event pointer are null or valid.
        let mut call = unsafe { svm_call(queue, wait_count, wait_list, event) }?;
        call.block_if(blocking, Blocking::UntilComplete);
        check_map_flags(flags)?;
        ensure!(size != 0, CL_INVALID_VALUE, "the range to map is empty");
        let (allocation, pointer) = (allocation(&call, pointer, size)?, HostPointer::new(pointer));
        call.run(CL_COMMAND_SVM_MAP, move |stream: &mut Stream| {
            allocation.map(stream, flags, pointer, size as u64)
        })
    }

    #[version("2.0")]
    fn clEnqueueSVMUnmap(
        queue: cl_command_queue,
        pointer: *mut c_void,
        wait_count: cl_uint,
        wait_list: *const cl_event,
        event: *mut cl_event,
    ) -> Result<()> {
        // SAFETY: the application's wait list and event pointer are null or valid.
        let call = unsafe { svm_call(queue, wait_count, wait_list, event) }?;
        let (allocation, pointer) = (allocation(&call, pointer, 0)?, HostPointer::new(pointer));
        call.run(CL_COMMAND_SVM_UNMAP, move |stream: &mut Stream| allocation.unmap(stream, pointer))
    }

    #[version("2.1")]
    fn clEnqueueSVMMigrateMem(
        queue: cl_command_queue,
        count: cl_uint,
        pointers: *const *const c_void,
        sizes: *const usize,
        flags: cl_mem_migration_flags,
        wait_count: cl_uint,
        wait_list: *const cl_event,
        event: *mut cl_event,
    ) -> Result<()> {
        // SAFETY: the application's wait list and event pointer are null or valid.
        let call = unsafe { svm_call(queue, wait_count, wait_list, event) }?;
        // SAFETY: the application's lists are null or have the length that it states.
        let (pointers, sizes) = unsafe {
            (args::list(count, pointers, CL_INVALID_VALUE)?, args::list(count, sizes, CL_INVALID_VALUE))
        };
        ensure!(!pointers.is_empty(), CL_INVALID_VALUE, "the list of pointers is empty");
        check_migration_flags(flags)?;
        let sizes = sizes.unwrap_or_default();
        for (index, &pointer) in pointers.iter().enumerate() {
            allocation(&call, pointer, sizes.get(index).copied().unwrap_or(0))?;
        }
        call.mark(CL_COMMAND_SVM_MIGRATE_MEM)
    }
);
