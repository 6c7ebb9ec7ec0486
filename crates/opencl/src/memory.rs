//! What buffers and images have in common.

use clinker_runtime::Stream;

use crate::{image, prelude::*};

/// Fails with `CL_INVALID_VALUE` on unknown migration flags.
pub(crate) fn check_migration_flags(flags: cl_mem_migration_flags) -> Result<()> {
    let known = CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED;
    ensure!(flags & !known == 0, CL_INVALID_VALUE, "unknown migration flags {flags:#x}");
    Ok(())
}

fn memory_info(memory: &Memory, name: cl_mem_info, out: InfoOut<'_>) -> Result<Written> {
    match name {
        CL_MEM_TYPE => out.put::<cl_mem_object_type>(
            memory.layout().map_or(CL_MEM_OBJECT_BUFFER, |layout| image::type_of(layout.shape)),
        ),
        CL_MEM_FLAGS => out.put::<cl_mem_flags>(memory.flags()),
        CL_MEM_SIZE => out.put::<usize>(memory.size()),
        CL_MEM_HOST_PTR => {
            out.put::<*mut c_void>(memory.host_pointer().map_or(ptr::null_mut(), HostPointer::get))
        }
        CL_MEM_MAP_COUNT => out.put::<cl_uint>(memory.map_count() as cl_uint),
        CL_MEM_REFERENCE_COUNT => out.put::<cl_uint>(memory.reference_count()),
        CL_MEM_CONTEXT => out.put::<cl_context>(memory.context().handle()),
        CL_MEM_ASSOCIATED_MEMOBJECT => out.put::<cl_mem>(parent_handle(memory)),
        CL_MEM_OFFSET => out.put::<usize>(memory.parent().map_or(0, |(_, offset)| offset)),
        CL_MEM_USES_SVM_POINTER => out.put_bool(memory.uses_svm()),
        CL_MEM_PROPERTIES => out.put_slice::<cl_mem_properties>(memory.properties()),
        CL_MEM_DEVICE_ADDRESS_EXT => {
            ensure!(
                memory.has_fixed_address(),
                CL_INVALID_OPERATION,
                "the buffer was not made with CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT"
            );
            let addresses = memory.context().devices().iter().map(|device| memory.device_address(device));
            out.put_slice::<cl_ulong>(&addresses.collect::<Result<Vec<_>>>()?)
        }
        _ => out.unknown(name),
    }
}

/// The buffer that an object is part of, or null.
pub(crate) fn parent_handle(memory: &Memory) -> cl_mem {
    memory.parent().map_or(ptr::null_mut(), |(parent, _)| parent.handle())
}

entry!(
    #[version("1.0")]
    fn clRetainMemObject(memory: cl_mem) -> Result<()> {
        Memory::retain(memory)
    }

    #[version("1.0")]
    fn clReleaseMemObject(memory: cl_mem) -> Result<()> {
        Memory::release(memory)
    }

    #[version("1.0")]
    fn clGetMemObjectInfo(
        memory: cl_mem,
        name: cl_mem_info,
        size: usize,
        value: *mut c_void,
        size_ret: *mut usize,
    ) -> Result<Written> {
        let memory = Memory::from_handle(memory)?;
        // SAFETY: the application's pointers are null or have the room that it states.
        memory_info(&memory, name, unsafe { InfoOut::new(size, value, size_ret) })
    }

    #[version("1.1")]
    fn clSetMemObjectDestructorCallback(
        memory: cl_mem,
        callback: args::Destructor,
        user_data: *mut c_void,
    ) -> Result<()> {
        // SAFETY: the application gave this callback to be called so.
        Memory::from_handle(memory)?
            .destructors()
            .push(unsafe { args::destructor(callback, memory, user_data) }?);
        Ok(())
    }

    #[version("1.0")]
    fn clEnqueueUnmapMemObject(
        queue: cl_command_queue,
        memory: cl_mem,
        pointer: *mut c_void,
        wait_count: cl_uint,
        wait_list: *const cl_event,
        event: *mut cl_event,
    ) -> Result<()> {
        // SAFETY: the application's wait list and event pointer are null or valid.
        let call = unsafe { Enqueue::new(queue, wait_count, wait_list, event) }?;
        let request = call.request(CL_COMMAND_UNMAP_MEM_OBJECT);
        call.deliver(call.memory(memory)?.unmap(&call.queue, request, HostPointer::new(pointer))?);
        Ok(())
    }

    #[version("1.2")]
    fn clEnqueueMigrateMemObjects(
        queue: cl_command_queue,
        count: cl_uint,
        objects: *const cl_mem,
        flags: cl_mem_migration_flags,
        wait_count: cl_uint,
        wait_list: *const cl_event,
        event: *mut cl_event,
    ) -> Result<()> {
        // SAFETY: the application's wait list and event pointer are null or valid.
        let call = unsafe { Enqueue::new(queue, wait_count, wait_list, event) }?;
        // SAFETY: the application's list is null or has the length that it states.
        let handles = unsafe { args::list(count, objects, CL_INVALID_VALUE) }?;
        ensure!(!handles.is_empty(), CL_INVALID_VALUE, "the list of memory objects is empty");
        let objects = handles.iter().map(|&handle| call.memory(handle)).collect::<Result<Vec<_>>>()?;
        check_migration_flags(flags)?;
        // Migration is a hint. The host has no copy to bring up to date, and undefined contents need none.
        if flags != 0 {
            return call.mark(CL_COMMAND_MIGRATE_MEM_OBJECTS);
        }
        call.run(CL_COMMAND_MIGRATE_MEM_OBJECTS, move |stream: &mut Stream| {
            objects.iter().try_for_each(|memory| memory.migrate(stream.device()))
        })
    }
);
