//! Buffers: making them, and transfers of one range.

use clinker_runtime::memory::{CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT, Location, Part, copy, fill};

use crate::{
    entry::Mapped,
    external::{Wanted, close_after},
    prelude::*,
};

/// A range of a buffer, which must lie within it.
#[inline]
fn range(buffer: Arc<Memory>, offset: usize, size: usize) -> Result<Location> {
    buffer.check_range(offset, size)?;
    Ok(Location::object(buffer, Part::Bytes(offset, [0; 2])))
}

/// Where two buffers start in their memory, if it is the same.
pub(crate) fn shared_starts(one: &Memory, other: &Memory) -> Option<[usize; 2]> {
    let ((one, one_start), (other, other_start)) = (one.root(), other.root());
    ptr::eq(one, other).then_some([one_start, other_start])
}

/// The work of a copy between buffers, each given with its offset.
#[inline]
pub(crate) fn copy_buffer(
    call: &Enqueue,
    (source, source_offset): (cl_mem, usize),
    (target, target_offset): (cl_mem, usize),
    size: usize,
) -> Result<impl Repeatable + use<>> {
    let (source, target) = (call.buffer(source)?, call.buffer(target)?);
    target.check_mutable()?;
    let starts = shared_starts(&source, &target);
    let (from, to) = (range(source, source_offset, size)?, range(target, target_offset, size)?);
    let apart = starts
        .is_none_or(|[source, target]| (source + source_offset).abs_diff(target + target_offset) >= size);
    ensure!(apart, CL_MEM_COPY_OVERLAP, "the source and the destination overlap");
    Ok(copy(from, to, [size as u64, 1, 1]))
}

/// The work of a fill.
///
/// # Safety
/// `pattern` is null or holds `pattern_size` bytes.
#[inline]
pub(crate) unsafe fn fill_buffer(
    call: &Enqueue,
    buffer: cl_mem,
    pattern: *const c_void,
    pattern_size: usize,
    offset: usize,
    size: usize,
) -> Result<impl Repeatable + use<>> {
    let buffer = call.buffer(buffer)?;
    buffer.check_mutable()?;
    let to = range(buffer, offset, size)?;
    // SAFETY: the caller's contract.
    let pattern = unsafe { args::pattern(pattern, pattern_size, offset, size) }?;
    Ok(fill(to, [size as u64, 1, 1], pattern))
}

entry!(
    #[version("1.0")]
    fn clCreateBuffer(
        context: cl_context,
        flags: cl_mem_flags,
        size: usize,
        host: *mut c_void,
    ) -> Result<cl_mem> {
        let context = Context::from_handle(context)?;
        // SAFETY: the application's memory is as the flags require.
        Ok(unsafe { Memory::new_buffer(context, Vec::new(), flags, size, HostPointer::new(host)) }?
            .into_handle())
    }

    #[version("3.0")]
    fn clCreateBufferWithProperties(
        context: cl_context,
        properties: *const cl_mem_properties,
        flags: cl_mem_flags,
        size: usize,
        host: *mut c_void,
    ) -> Result<cl_mem> {
        let context = Context::from_handle(context)?;
        // SAFETY: the application's list is null or ends with a zero.
        let (mut properties, external) = unsafe { Wanted::read(&context, properties) }?;
        let fixed_address = properties.take(CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT).map_or(0, |values| values[0]);
        ensure!(
            fixed_address <= CL_TRUE.into(),
            CL_INVALID_PROPERTY,
            "CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT is true or false"
        );
        let (properties, host) = (properties.finish()?, HostPointer::new(host));
        // SAFETY: the application's memory is as the flags require, and it gave any descriptor to be imported.
        let buffer = unsafe {
            match external {
                None => Memory::new_buffer(context, properties, flags, size, host),
                Some(wanted) => {
                    let (fd, import) = (wanted.fd, || wanted.import(properties));
                    close_after(
                        Memory::import_buffer(context, flags, size, host, fixed_address != 0, import),
                        fd,
                    )
                }
            }
        };
        Ok(buffer?.into_handle())
    }

    #[version("1.1")]
    fn clCreateSubBuffer(
        buffer: cl_mem,
        flags: cl_mem_flags,
        kind: cl_buffer_create_type,
        region: *const cl_buffer_region,
    ) -> Result<cl_mem> {
        let buffer = Memory::from_handle(buffer)?;
        ensure!(
            kind == CL_BUFFER_CREATE_TYPE_REGION,
            CL_INVALID_VALUE,
            "unknown kind of sub-buffer {kind:#x}"
        );
        // SAFETY: the application's pointer is null or readable.
        let region = unsafe { args::required(region, "the region") }?;
        Ok(buffer.sub_buffer(flags, region.origin, region.size)?.into_handle())
    }

    #[version("1.0")]
    fn clEnqueueReadBuffer(
        queue: cl_command_queue,
        buffer: cl_mem,
        blocking: cl_bool,
        offset: usize,
        size: usize,
        host: *mut c_void,
        wait_count: cl_uint,
        wait_list: *const cl_event,
        event: *mut cl_event,
    ) -> Result<()> {
        // SAFETY: the application's wait list and event pointer are null or valid.
        let mut call = unsafe { Enqueue::new(queue, wait_count, wait_list, event) }?;
        call.block_if(blocking, Blocking::UntilComplete);
        let buffer = call.buffer(buffer)?;
        buffer.check_host_access(true, false)?;
        // SAFETY: the application keeps `size` bytes there until the command is complete.
        let to = unsafe { Location::host(call.queue.context(), args::host_pointer(host)?, [0; 2]) };
        call.run(CL_COMMAND_READ_BUFFER, copy(range(buffer, offset, size)?, to, [size as u64, 1, 1]))
    }

    #[version("1.0")]
    fn clEnqueueWriteBuffer(
        queue: cl_command_queue,
        buffer: cl_mem,
        blocking: cl_bool,
        offset: usize,
        size: usize,
        host: *const c_void,
        wait_count: cl_uint,
        wait_list: *const cl_event,
        event: *mut cl_event,
    ) -> Result<()> {
        // SAFETY: the application's wait list and event pointer are null or valid.
        let mut call = unsafe { Enqueue::new(queue, wait_count, wait_list, event) }?;
        let buffer = call.buffer(buffer)?;
        buffer.check_host_access(false, true)?;
        call.block_write_if(blocking, &buffer);
        // SAFETY: the application keeps `size` bytes there until the command is complete, or we have read them.
        let from = unsafe { Location::host(call.queue.context(), args::host_pointer(host)?, [0; 2]) };
        call.run(CL_COMMAND_WRITE_BUFFER, copy(from, range(buffer, offset, size)?, [size as u64, 1, 1]))
    }

    #[version("1.0")]
    fn clEnqueueCopyBuffer(
        queue: cl_command_queue,
        source: cl_mem,
        target: cl_mem,
        source_offset: usize,
        target_offset: usize,
        size: usize,
        wait_count: cl_uint,
        wait_list: *const cl_event,
        event: *mut cl_event,
    ) -> Result<()> {
        // SAFETY: the application's wait list and event pointer are null or valid.
        let call = unsafe { Enqueue::new(queue, wait_count, wait_list, event) }?;
        call.run(
            CL_COMMAND_COPY_BUFFER,
            copy_buffer(&call, (source, source_offset), (target, target_offset), size)?,
        )
    }

    #[version("1.2")]
    fn clEnqueueFillBuffer(
        queue: cl_command_queue,
        buffer: cl_mem,
        pattern: *const c_void,
        pattern_size: usize,
        offset: usize,
        size: usize,
        wait_count: cl_uint,
        wait_list: *const cl_event,
        event: *mut cl_event,
    ) -> Result<()> {
        // SAFETY: the application's wait list and event pointer are null or valid.
        let call = unsafe { Enqueue::new(queue, wait_count, wait_list, event) }?;
        // SAFETY: the application's pattern is null or has the size that it states.
        call.run(CL_COMMAND_FILL_BUFFER, unsafe {
            fill_buffer(&call, buffer, pattern, pattern_size, offset, size)
        }?)
    }

    #[version("1.0")]
    fn clEnqueueMapBuffer(
        queue: cl_command_queue,
        buffer: cl_mem,
        blocking: cl_bool,
        flags: cl_map_flags,
        offset: usize,
        size: usize,
        wait_count: cl_uint,
        wait_list: *const cl_event,
        event: *mut cl_event,
    ) -> Result<Mapped> {
        // SAFETY: the application's wait list and event pointer are null or valid.
        let mut call = unsafe { Enqueue::new(queue, wait_count, wait_list, event) }?;
        call.block_if(blocking, Blocking::UntilComplete);
        let buffer = call.buffer(buffer)?;
        ensure!(size != 0, CL_INVALID_VALUE, "the range to map is empty");
        buffer.check_range(offset, size)?;
        let request = call.request(CL_COMMAND_MAP_BUFFER);
        let mapped =
            buffer.map(&call.queue, request, flags, Part::Bytes(offset, [0; 2]), [size as u64, 1, 1])?;
        call.deliver(mapped.event);
        Ok(mapped.pointer.get())
    }
);
