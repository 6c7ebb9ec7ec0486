//! Kernels: making them, setting their arguments and launching them.

use std::{array, ffi::c_char};

use clinker_runtime::{AddressKind, Kernel, NdRange, Program};

use crate::{prelude::*, program::c_bytes};

/// The name with which `cl_ext_buffer_device_address` extends `clSetKernelExecInfo`.
const CL_KERNEL_EXEC_INFO_DEVICE_PTRS_EXT: cl_kernel_exec_info = 0x5002;

/// # Safety
/// Each pointer is null or has a value for each dimension.
#[inline]
pub(crate) unsafe fn range(
    dimensions: cl_uint,
    offset: *const usize,
    global: *const usize,
    local: *const usize,
) -> Result<NdRange> {
    ensure!(
        (1..=3).contains(&dimensions),
        CL_INVALID_WORK_DIMENSION,
        "a range has 1 to 3 dimensions, not {dimensions}"
    );
    let read = |values: *const usize, unused: u64| {
        // SAFETY: the caller's contract.
        let given = |axis: usize| unsafe { *values.add(axis) as u64 };
        (!values.is_null())
            .then(|| array::from_fn(|axis| if axis < dimensions as usize { given(axis) } else { unused }))
    };
    Ok(NdRange {
        dimensions,
        offset: read(offset, 0).unwrap_or_default(),
        global: read(global, 1).unwrap_or_default(),
        local: read(local, 1),
    })
}

#[inline]
fn launch(enqueue: &Enqueue, kind: cl_command_type, kernel: &Kernel, range: &NdRange) -> Result<()> {
    enqueue.queue.context().check_same(kernel.context(), "kernel")?;
    kernel.with_launch(enqueue.queue.device(), range, |launch| enqueue.run(kind, launch))
}

/// # Safety
/// `value` is null or has `size` bytes.
pub(crate) unsafe fn set_exec_info(
    kernel: &Kernel,
    name: cl_kernel_exec_info,
    size: usize,
    value: *const c_void,
) -> Result<()> {
    let kind = match name {
        CL_KERNEL_EXEC_INFO_DEVICE_PTRS_EXT => AddressKind::Device,
        CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL => AddressKind::Usm,
        _ => AddressKind::Svm,
    };
    kernel.check_supported(kind)?;

    // SAFETY: `value` has `size` bytes.
    let bytes = if size == 0 { &[] } else { unsafe { args::bytes(value, size, "the value") }? };
    match (name, bytes.as_chunks()) {
        (
            CL_KERNEL_EXEC_INFO_SVM_PTRS
            | CL_KERNEL_EXEC_INFO_DEVICE_PTRS_EXT
            | CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL,
            (addresses, []),
        ) => kernel.set_reachable(kind, addresses.iter().copied().map(u64::from_ne_bytes).collect()),
        (CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM, ([], flag @ [_, _, _, _])) => {
            ensure!(flag == [0; 4], CL_INVALID_OPERATION, "no device has fine-grained system SVM");
            Ok(())
        }
        (
            CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL..=CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL,
            ([], flag @ [_, _, _, _]),
        ) => kernel.set_indirect_access(
            (name - CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL) as usize,
            flag != [0; 4],
        ),
        _ => bail!(CL_INVALID_VALUE, "there is no execution information {name:#x} of {size} bytes"),
    }
}

entry!(
    #[version("1.0")]
    fn clCreateKernel(program: cl_program, name: *const c_char) -> Result<cl_kernel> {
        let program = Program::from_handle(program)?;
        ensure!(!name.is_null(), CL_INVALID_VALUE, "the kernel's name is null");
        // SAFETY: `name` is NUL-terminated.
        Ok(Kernel::new(program, &String::from_utf8_lossy(unsafe { c_bytes(name) }))?.into_handle())
    }

    #[version("1.0")]
    fn clCreateKernelsInProgram(
        program: cl_program,
        capacity: cl_uint,
        kernels: *mut cl_kernel,
        count_ret: *mut cl_uint,
    ) -> Result<()> {
        let program = Program::from_handle(program)?;
        // A kernel that differs between the devices is left out.
        let made: Vec<_> = program
            .executable()?
            .kernel_names()
            .filter_map(|name| Kernel::new(program.clone(), name).ok())
            .collect();
        let count = made.len() as cl_uint;
        if !kernels.is_null() {
            ensure!(
                count <= capacity,
                CL_INVALID_VALUE,
                "there are {count} kernels, and room for {capacity}"
            );
            for (index, kernel) in made.into_iter().enumerate() {
                // SAFETY: `kernels` has room for `capacity` handles.
                unsafe { args::store(kernels.add(index), kernel.into_handle()) };
            }
        }
        // SAFETY: `count_ret` is null or writable.
        unsafe { args::store(count_ret, count) };
        Ok(())
    }

    #[version("2.1")]
    fn clCloneKernel(kernel: cl_kernel) -> Result<cl_kernel> {
        Ok(Kernel::from_handle(kernel)?.duplicate()?.into_handle())
    }

    #[version("1.0")]
    fn clRetainKernel(kernel: cl_kernel) -> Result<()> {
        Kernel::retain(kernel)
    }

    #[version("1.0")]
    fn clReleaseKernel(kernel: cl_kernel) -> Result<()> {
        Kernel::release(kernel)
    }

    #[version("1.0")]
    fn clSetKernelArg(kernel: cl_kernel, index: cl_uint, size: usize, value: *const c_void) -> Result<()> {
        // SAFETY: `value` is null or has `size` bytes.
        unsafe { Kernel::from_handle(kernel)?.set_arg(index, size, value) }
    }

    #[version("2.0")]
    fn clSetKernelArgSVMPointer(kernel: cl_kernel, index: cl_uint, pointer: *const c_void) -> Result<()> {
        Kernel::from_handle(kernel)?.set_arg_address(index, AddressKind::Svm, pointer.addr() as u64)
    }

    #[version("3.0")]
    fn clSetKernelArgDevicePointerEXT(kernel: cl_kernel, index: cl_uint, address: cl_ulong) -> Result<()> {
        Kernel::from_handle(kernel)?.set_arg_address(index, AddressKind::Device, address)
    }

    #[version("2.0")]
    fn clSetKernelExecInfo(
        kernel: cl_kernel,
        name: cl_kernel_exec_info,
        size: usize,
        value: *const c_void,
    ) -> Result<()> {
        let kernel = Kernel::from_handle(kernel)?;
        // SAFETY: `value` is null or has `size` bytes.
        unsafe { set_exec_info(&kernel, name, size, value) }
    }

    #[version("1.0")]
    fn clEnqueueNDRangeKernel(
        queue: cl_command_queue,
        kernel: cl_kernel,
        dimensions: cl_uint,
        offset: *const usize,
        global: *const usize,
        local: *const usize,
        wait_count: cl_uint,
        wait_list: *const cl_event,
        event: *mut cl_event,
    ) -> Result<()> {
        // SAFETY: the parameters are those of an enqueue call.
        let enqueue = unsafe { Enqueue::new(queue, wait_count, wait_list, event) }?;
        let kernel = Kernel::from_handle(kernel)?;
        // SAFETY: each array is null or has a value for each dimension.
        let range = unsafe { range(dimensions, offset, global, local) }?;
        launch(&enqueue, CL_COMMAND_NDRANGE_KERNEL, &kernel, &range)
    }

    #[version("1.0")]
    fn clEnqueueTask(
        queue: cl_command_queue,
        kernel: cl_kernel,
        wait_count: cl_uint,
        wait_list: *const cl_event,
        event: *mut cl_event,
    ) -> Result<()> {
        // SAFETY: the parameters are those of an enqueue call.
        let enqueue = unsafe { Enqueue::new(queue, wait_count, wait_list, event) }?;
        let range = NdRange { dimensions: 1, offset: [0; 3], global: [1; 3], local: Some([1; 3]) };
        launch(&enqueue, CL_COMMAND_TASK, &*Kernel::from_handle(kernel)?, &range)
    }

    #[version("3.1")]
    fn clGetKernelSuggestedLocalWorkSize(
        queue: cl_command_queue,
        kernel: cl_kernel,
        dimensions: cl_uint,
        offset: *const usize,
        global: *const usize,
        suggested: *mut usize,
    ) -> Result<()> {
        let (queue, kernel) = (Queue::from_handle(queue)?, Kernel::from_handle(kernel)?);
        queue.context().check_same(kernel.context(), "kernel")?;
        // SAFETY: each array is null or has a value for each dimension.
        let range = unsafe { range(dimensions, offset, global, ptr::null()) }?;
        ensure!(!range.global.contains(&0), CL_INVALID_GLOBAL_WORK_SIZE, "the range is null or empty");
        ensure!(!suggested.is_null(), CL_INVALID_VALUE, "there is nowhere to put the size");
        for (axis, size) in
            kernel.group_size_for(queue.device(), &range)?.into_iter().take(dimensions as usize).enumerate()
        {
            // SAFETY: `suggested` has room for each dimension.
            unsafe { args::store(suggested.add(axis), size as usize) };
        }
        Ok(())
    }
);
