//! Rectangular transfers of buffers.

use clinker_runtime::memory::{Location, Part, Rect, copy};

use crate::{args::Triple, buffer::shared_starts, prelude::*};

/// # Safety
/// `origin` and `region` are null or readable.
unsafe fn rect(origin: Triple, region: Triple, pitch: [usize; 2]) -> Result<Rect> {
    // SAFETY: the caller's contract.
    unsafe { Rect::new(args::required(origin, "an origin")?, args::required(region, "the region")?, pitch) }
}

fn in_buffer(buffer: Arc<Memory>, rect: &Rect) -> Result<Location> {
    buffer.check_range(rect.start, rect.span)?;
    Ok(Location::object(buffer, Part::Bytes(rect.start, rect.pitch)))
}

/// # Safety
/// `host` is null or holds the box until the command is complete.
unsafe fn in_host(call: &Enqueue, host: *const c_void, rect: &Rect) -> Result<Location> {
    // SAFETY: the caller's contract.
    Ok(unsafe {
        Location::host(
            call.queue.context(),
            args::host_range(host, rect.start + rect.span)?.plus(rect.start),
            rect.pitch,
        )
    })
}

/// The work of a copy between buffers, each given with its origin and pitches.
///
/// # Safety
/// The origins and `region` are null or readable.
pub(crate) unsafe fn copy_rect(
    call: &Enqueue,
    (source, source_origin, source_pitch): (cl_mem, Triple, [usize; 2]),
    (target, target_origin, target_pitch): (cl_mem, Triple, [usize; 2]),
    region: Triple,
) -> Result<impl Repeatable + use<>> {
    let (source, target) = (call.buffer(source)?, call.buffer(target)?);
    target.check_mutable()?;
    // SAFETY: the caller's contract.
    let (from, to) =
        unsafe { (rect(source_origin, region, source_pitch)?, rect(target_origin, region, target_pitch)?) };
    let pitches_differ = from.pitch[0] != to.pitch[0] && from.pitch[1] != to.pitch[1];
    ensure!(
        !(Arc::ptr_eq(&source, &target) && pitches_differ),
        CL_INVALID_VALUE,
        "one buffer is given two sets of pitches"
    );
    let starts = shared_starts(&source, &target);
    let work = copy(in_buffer(source, &from)?, in_buffer(target, &to)?, from.extent());
    let overlap = starts.is_some_and(|[source, target]| from.moved(source).overlaps(&to.moved(target)));
    ensure!(!overlap, CL_MEM_COPY_OVERLAP, "the source and the destination overlap: {from:?}, {to:?}");
    Ok(work)
}

entry!(
    #[version("1.1")]
    fn clEnqueueReadBufferRect(
        queue: cl_command_queue,
        buffer: cl_mem,
        blocking: cl_bool,
        origin: Triple,
        host_origin: Triple,
        region: Triple,
        row_pitch: usize,
        slice_pitch: usize,
        host_row_pitch: usize,
        host_slice_pitch: usize,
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
        // SAFETY: the application's pointers are null or valid, its data until the command is complete.
        let (from, to) = unsafe {
            let to = rect(host_origin, region, [host_row_pitch, host_slice_pitch])?;
            (rect(origin, region, [row_pitch, slice_pitch])?, in_host(&call, host, &to)?)
        };
        call.run(CL_COMMAND_READ_BUFFER_RECT, copy(in_buffer(buffer, &from)?, to, from.extent()))
    }

    #[version("1.1")]
    fn clEnqueueWriteBufferRect(
        queue: cl_command_queue,
        buffer: cl_mem,
        blocking: cl_bool,
        origin: Triple,
        host_origin: Triple,
        region: Triple,
        row_pitch: usize,
        slice_pitch: usize,
        host_row_pitch: usize,
        host_slice_pitch: usize,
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
        // SAFETY: the application's pointers are null or valid, its data until the command is complete.
        let (from, to) = unsafe {
            let from = rect(host_origin, region, [host_row_pitch, host_slice_pitch])?;
            (in_host(&call, host, &from)?, rect(origin, region, [row_pitch, slice_pitch])?)
        };
        call.run(CL_COMMAND_WRITE_BUFFER_RECT, copy(from, in_buffer(buffer, &to)?, to.extent()))
    }

    #[version("1.1")]
    fn clEnqueueCopyBufferRect(
        queue: cl_command_queue,
        source: cl_mem,
        target: cl_mem,
        source_origin: Triple,
        target_origin: Triple,
        region: Triple,
        source_row_pitch: usize,
        source_slice_pitch: usize,
        target_row_pitch: usize,
        target_slice_pitch: usize,
        wait_count: cl_uint,
        wait_list: *const cl_event,
        event: *mut cl_event,
    ) -> Result<()> {
        // SAFETY: the application's wait list and event pointer are null or valid.
        let call = unsafe { Enqueue::new(queue, wait_count, wait_list, event) }?;
        let from = (source, source_origin, [source_row_pitch, source_slice_pitch]);
        let to = (target, target_origin, [target_row_pitch, target_slice_pitch]);
        // SAFETY: the application's pointers are null or readable.
        call.run(CL_COMMAND_COPY_BUFFER_RECT, unsafe { copy_rect(&call, from, to, region) }?)
    }
);
