//! Launches in a command buffer: recording, updating and querying them.

use clinker_runtime::{
    AddressKind, Kernel,
    command_buffer::{Change, CommandBuffer, MutableCommand, UPDATABLE_FIELDS},
};

use crate::{
    command_buffer::bounds_groups,
    commands::appender,
    kernel::{range, set_exec_info},
    prelude::*,
};

/// Applies one update to a launch.
///
/// # Safety
/// The update's pointers are null or as the extension requires.
unsafe fn apply(
    command: &MutableCommand,
    update: &cl_mutable_dispatch_config_khr,
    change: &mut Change,
) -> Result<()> {
    let dimensions = change.range.dimensions;
    ensure!(
        update.work_dim == 0 || update.work_dim == dimensions,
        CL_INVALID_OPERATION,
        "the command has {dimensions} dimensions, not {}",
        update.work_dim
    );
    let (offset, global, local) =
        (update.global_work_offset, update.global_work_size, update.local_work_size);
    let fields = [
        (!offset.is_null(), CL_MUTABLE_DISPATCH_GLOBAL_OFFSET_KHR),
        (!global.is_null(), CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR),
        (!local.is_null(), CL_MUTABLE_DISPATCH_LOCAL_SIZE_KHR),
        (update.num_args != 0 || update.num_svm_args != 0, CL_MUTABLE_DISPATCH_ARGUMENTS_KHR),
        (update.num_exec_infos != 0, CL_MUTABLE_DISPATCH_EXEC_INFO_KHR),
    ];
    command.check_updatable(fields.iter().filter(|(given, _)| *given).map(|(_, field)| field).sum())?;
    // SAFETY: the caller's contract.
    let given = unsafe {
        for arg in args::list(update.num_args, update.arg_list, CL_INVALID_VALUE)? {
            change.kernel.set_arg(arg.arg_index, arg.arg_size, arg.arg_value)?;
        }
        for arg in args::list(update.num_svm_args, update.arg_svm_list, CL_INVALID_VALUE)? {
            change.kernel.set_arg_address(arg.arg_index, AddressKind::Svm, arg.arg_value.addr() as u64)?;
        }
        for info in args::list(update.num_exec_infos, update.exec_info_list, CL_INVALID_VALUE)? {
            set_exec_info(&change.kernel, info.param_name, info.param_value_size, info.param_value)?;
        }
        range(dimensions, offset, global, local)?
    };
    if !offset.is_null() {
        change.range.offset = given.offset;
    }
    if !global.is_null() {
        change.range.global = given.global;
    }
    change.range.local = given.local.or(change.range.local);
    Ok(())
}

entry!(
    #[version("3.0")]
    fn clCommandNDRangeKernelKHR(
        buffer: cl_command_buffer_khr,
        queue: cl_command_queue,
        properties: *const cl_command_properties_khr,
        kernel: cl_kernel,
        dimensions: cl_uint,
        offset: *const usize,
        global: *const usize,
        local: *const usize,
        wait_count: cl_uint,
        wait_list: *const cl_sync_point_khr,
        point_ret: *mut cl_sync_point_khr,
        handle_ret: *mut cl_mutable_command_khr,
    ) -> Result<()> {
        let buffer = CommandBuffer::from_handle(buffer)?;
        // SAFETY: the application's lists are null, or as long as stated or ended by a zero.
        let (appender, properties) =
            unsafe { (appender(&buffer, queue, (wait_count, wait_list))?, args::properties(properties)) };
        let kernel = Kernel::from_handle(kernel)?;
        buffer.queue().context().check_same(kernel.context(), "kernel")?;
        let (mut updatable, mut is_bounded) = (None, buffer.settings().bounds_groups);
        for &[name, value] in args::pairs(&properties, CL_INVALID_VALUE)? {
            match name {
                CL_MUTABLE_DISPATCH_UPDATABLE_FIELDS_KHR if value & !UPDATABLE_FIELDS == 0 => {
                    updatable = Some(value)
                }
                CL_MUTABLE_DISPATCH_ASSERTS_KHR => is_bounded |= bounds_groups(value)?,
                _ => bail!(CL_INVALID_VALUE, "a launch has no property {name:#x} = {value:#x}"),
            }
        }
        ensure!(
            !(is_bounded && local.is_null()),
            CL_INVALID_VALUE,
            "a bound on the work-groups needs their size"
        );
        // SAFETY: each array is null or has a value for each dimension.
        let range = unsafe { range(dimensions, offset, global, local) }?;
        let (point, handle) =
            appender.add_launch(kernel, range, properties, updatable, !handle_ret.is_null())?;
        // SAFETY: the application's pointers are null or writable.
        unsafe {
            args::store(point_ret, point);
            args::store(handle_ret, handle.unwrap_or_default());
        }
        Ok(())
    }

    #[version("3.0")]
    fn clUpdateMutableCommandsKHR(
        buffer: cl_command_buffer_khr,
        count: cl_uint,
        types: *const cl_command_buffer_update_type_khr,
        updates: *const *const cl_mutable_dispatch_config_khr,
    ) -> Result<()> {
        let buffer = CommandBuffer::from_handle(buffer)?;
        // SAFETY: the application's lists are null or have the length that it states.
        let (types, updates) = unsafe {
            (args::list(count, types, CL_INVALID_VALUE)?, args::list(count, updates, CL_INVALID_VALUE)?)
        };
        let mut requests = Vec::with_capacity(updates.len());
        for (&kind, &update) in types.iter().zip(updates) {
            ensure!(
                kind == CL_STRUCTURE_TYPE_MUTABLE_DISPATCH_CONFIG_KHR,
                CL_INVALID_VALUE,
                "unknown type of update {kind:#x}"
            );
            // SAFETY: the pointer is null or to an update of this type.
            let update = unsafe { args::required(update, "an update") }?;
            requests.push((MutableCommand::from_handle(update.command)?, update));
        }
        // SAFETY: the application's pointers are null or as the extension requires.
        buffer.update(&requests, |command, update, change| unsafe { apply(command, update, change) })
    }

    #[version("3.0")]
    fn clGetMutableCommandInfoKHR(
        command: cl_mutable_command_khr,
        name: cl_mutable_command_info_khr,
        size: usize,
        value: *mut c_void,
        size_ret: *mut usize,
    ) -> Result<Written> {
        let command = MutableCommand::from_handle(command)?;
        let (buffer, range) = (command.buffer()?, command.range());
        // SAFETY: the application's pointers are null or have the room that it states.
        let out = unsafe { InfoOut::new(size, value, size_ret) };
        let put_sizes = |out: InfoOut<'_>, sizes: [u64; 3]| {
            out.put_slice::<usize>(&sizes.map(|size| size as usize)[..range.dimensions as usize])
        };
        match name {
            CL_MUTABLE_COMMAND_COMMAND_QUEUE_KHR => out.put::<cl_command_queue>(buffer.queue().handle()),
            CL_MUTABLE_COMMAND_COMMAND_BUFFER_KHR => out.put::<cl_command_buffer_khr>(buffer.handle()),
            CL_MUTABLE_COMMAND_COMMAND_TYPE_KHR => out.put::<cl_command_type>(CL_COMMAND_NDRANGE_KERNEL),
            CL_MUTABLE_COMMAND_PROPERTIES_ARRAY_KHR => {
                out.put_slice::<cl_command_properties_khr>(command.properties())
            }
            CL_MUTABLE_DISPATCH_KERNEL_KHR => out.put::<cl_kernel>(command.kernel().handle()),
            CL_MUTABLE_DISPATCH_DIMENSIONS_KHR => out.put::<cl_uint>(range.dimensions),
            CL_MUTABLE_DISPATCH_GLOBAL_WORK_OFFSET_KHR => put_sizes(out, range.offset),
            CL_MUTABLE_DISPATCH_GLOBAL_WORK_SIZE_KHR => put_sizes(out, range.global),
            CL_MUTABLE_DISPATCH_LOCAL_WORK_SIZE_KHR => put_sizes(out, range.local.unwrap_or_default()),
            _ => out.unknown(name),
        }
    }
);
