//! Recording barriers, copies and fills in a command buffer. Each is checked as its enqueue call is.

use clinker_runtime::{
    Stream,
    command_buffer::{Appender, CommandBuffer},
};

use crate::{
    args::Triple,
    buffer::{copy_buffer, fill_buffer},
    image_transfer::{buffer_to_image, copy_image, fill_image, image_to_buffer},
    prelude::*,
    rect::copy_rect,
    svm::{copy_svm, fill_svm},
};

/// The synchronization points that a command waits for, as a count and a list.
pub(crate) type Waits = (cl_uint, *const cl_sync_point_khr);

/// Checks the parameters that say where a command goes.
///
/// # Safety
/// The list is null or has the length that is stated.
pub(crate) unsafe fn appender(
    buffer: &Arc<CommandBuffer>,
    queue: cl_command_queue,
    (count, list): Waits,
) -> Result<Appender<'_>> {
    ensure!(queue.is_null(), CL_INVALID_COMMAND_QUEUE, "a command takes its buffer's queue, and names none");
    // SAFETY: the caller's contract.
    buffer.append_after(unsafe { args::list(count, list, CL_INVALID_SYNC_POINT_WAIT_LIST_KHR) }?)
}

/// Records the work of a command other than a launch.
///
/// # Safety
/// The pointers are null or as the extension requires.
unsafe fn record<W: Repeatable>(
    (buffer, queue, properties): (cl_command_buffer_khr, cl_command_queue, *const cl_command_properties_khr),
    waits: Waits,
    (point_ret, handle_ret): (*mut cl_sync_point_khr, *mut cl_mutable_command_khr),
    work: impl FnOnce(&Enqueue) -> Result<W>,
) -> Result<()> {
    let buffer = CommandBuffer::from_handle(buffer)?;
    // SAFETY: the caller's contract.
    let (appender, properties) = unsafe { (appender(&buffer, queue, waits)?, args::properties(properties)) };
    ensure!(properties.len() <= 1, CL_INVALID_VALUE, "the command has no property {:#x}", properties[0]);
    ensure!(handle_ret.is_null(), CL_INVALID_VALUE, "only launches have mutable handles");
    let point = appender.add_work(work(&Enqueue::without_events(buffer.queue().clone()))?)?;
    // SAFETY: the caller's contract.
    unsafe { args::store(point_ret, point) };
    Ok(())
}

entry!(
    #[version("3.0")]
    fn clCommandBarrierWithWaitListKHR(
        commands: cl_command_buffer_khr,
        queue: cl_command_queue,
        properties: *const cl_command_properties_khr,
        wait_count: cl_uint,
        wait_list: *const cl_sync_point_khr,
        point_ret: *mut cl_sync_point_khr,
        handle_ret: *mut cl_mutable_command_khr,
    ) -> Result<()> {
        // SAFETY: the application's pointers are null or as the extension requires.
        unsafe {
            record((commands, queue, properties), (wait_count, wait_list), (point_ret, handle_ret), |_| {
                Ok(|_: &mut Stream| Ok(()))
            })
        }
    }

    #[version("3.0")]
    fn clCommandCopyBufferKHR(
        commands: cl_command_buffer_khr,
        queue: cl_command_queue,
        properties: *const cl_command_properties_khr,
        source: cl_mem,
        target: cl_mem,
        source_offset: usize,
        target_offset: usize,
        size: usize,
        wait_count: cl_uint,
        wait_list: *const cl_sync_point_khr,
        point_ret: *mut cl_sync_point_khr,
        handle_ret: *mut cl_mutable_command_khr,
    ) -> Result<()> {
        // SAFETY: the application's pointers are null or as the extension requires.
        unsafe {
            record((commands, queue, properties), (wait_count, wait_list), (point_ret, handle_ret), |call| {
                copy_buffer(call, (source, source_offset), (target, target_offset), size)
            })
        }
    }

    #[version("3.0")]
    fn clCommandCopyBufferRectKHR(
        commands: cl_command_buffer_khr,
        queue: cl_command_queue,
        properties: *const cl_command_properties_khr,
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
        wait_list: *const cl_sync_point_khr,
        point_ret: *mut cl_sync_point_khr,
        handle_ret: *mut cl_mutable_command_khr,
    ) -> Result<()> {
        // SAFETY: the application's pointers are null or as the extension requires.
        unsafe {
            record((commands, queue, properties), (wait_count, wait_list), (point_ret, handle_ret), |call| {
                let from = (source, source_origin, [source_row_pitch, source_slice_pitch]);
                copy_rect(call, from, (target, target_origin, [target_row_pitch, target_slice_pitch]), region)
            })
        }
    }

    #[version("3.0")]
    fn clCommandCopyBufferToImageKHR(
        commands: cl_command_buffer_khr,
        queue: cl_command_queue,
        properties: *const cl_command_properties_khr,
        buffer: cl_mem,
        image: cl_mem,
        offset: usize,
        origin: Triple,
        region: Triple,
        wait_count: cl_uint,
        wait_list: *const cl_sync_point_khr,
        point_ret: *mut cl_sync_point_khr,
        handle_ret: *mut cl_mutable_command_khr,
    ) -> Result<()> {
        // SAFETY: the application's pointers are null or as the extension requires.
        unsafe {
            record((commands, queue, properties), (wait_count, wait_list), (point_ret, handle_ret), |call| {
                buffer_to_image(call, (buffer, offset), (image, origin), region)
            })
        }
    }

    #[version("3.0")]
    fn clCommandCopyImageKHR(
        commands: cl_command_buffer_khr,
        queue: cl_command_queue,
        properties: *const cl_command_properties_khr,
        source: cl_mem,
        target: cl_mem,
        source_origin: Triple,
        target_origin: Triple,
        region: Triple,
        wait_count: cl_uint,
        wait_list: *const cl_sync_point_khr,
        point_ret: *mut cl_sync_point_khr,
        handle_ret: *mut cl_mutable_command_khr,
    ) -> Result<()> {
        // SAFETY: the application's pointers are null or as the extension requires.
        unsafe {
            record((commands, queue, properties), (wait_count, wait_list), (point_ret, handle_ret), |call| {
                copy_image(call, (source, source_origin), (target, target_origin), region)
            })
        }
    }

    #[version("3.0")]
    fn clCommandCopyImageToBufferKHR(
        commands: cl_command_buffer_khr,
        queue: cl_command_queue,
        properties: *const cl_command_properties_khr,
        image: cl_mem,
        buffer: cl_mem,
        origin: Triple,
        region: Triple,
        offset: usize,
        wait_count: cl_uint,
        wait_list: *const cl_sync_point_khr,
        point_ret: *mut cl_sync_point_khr,
        handle_ret: *mut cl_mutable_command_khr,
    ) -> Result<()> {
        // SAFETY: the application's pointers are null or as the extension requires.
        unsafe {
            record((commands, queue, properties), (wait_count, wait_list), (point_ret, handle_ret), |call| {
                image_to_buffer(call, (image, origin), (buffer, offset), region)
            })
        }
    }

    #[version("3.0")]
    fn clCommandFillBufferKHR(
        commands: cl_command_buffer_khr,
        queue: cl_command_queue,
        properties: *const cl_command_properties_khr,
        buffer: cl_mem,
        pattern: *const c_void,
        pattern_size: usize,
        offset: usize,
        size: usize,
        wait_count: cl_uint,
        wait_list: *const cl_sync_point_khr,
        point_ret: *mut cl_sync_point_khr,
        handle_ret: *mut cl_mutable_command_khr,
    ) -> Result<()> {
        // SAFETY: the application's pointers are null or as the extension requires.
        unsafe {
            record((commands, queue, properties), (wait_count, wait_list), (point_ret, handle_ret), |call| {
                fill_buffer(call, buffer, pattern, pattern_size, offset, size)
            })
        }
    }

    #[version("3.0")]
    fn clCommandFillImageKHR(
        commands: cl_command_buffer_khr,
        queue: cl_command_queue,
        properties: *const cl_command_properties_khr,
        image: cl_mem,
        colour: *const [u32; 4],
        origin: Triple,
        region: Triple,
        wait_count: cl_uint,
        wait_list: *const cl_sync_point_khr,
        point_ret: *mut cl_sync_point_khr,
        handle_ret: *mut cl_mutable_command_khr,
    ) -> Result<()> {
        // SAFETY: the application's pointers are null or as the extension requires.
        unsafe {
            record((commands, queue, properties), (wait_count, wait_list), (point_ret, handle_ret), |call| {
                fill_image(call, (image, origin), region, colour)
            })
        }
    }

    #[version("3.0")]
    fn clCommandSVMMemcpyKHR(
        commands: cl_command_buffer_khr,
        queue: cl_command_queue,
        properties: *const cl_command_properties_khr,
        target: *mut c_void,
        source: *const c_void,
        size: usize,
        wait_count: cl_uint,
        wait_list: *const cl_sync_point_khr,
        point_ret: *mut cl_sync_point_khr,
        handle_ret: *mut cl_mutable_command_khr,
    ) -> Result<()> {
        // SAFETY: the application's pointers are null or as the extension requires.
        unsafe {
            record((commands, queue, properties), (wait_count, wait_list), (point_ret, handle_ret), |call| {
                call.queue.device().check_svm()?;
                copy_svm(call, target, source, size)
            })
        }
    }

    #[version("3.0")]
    fn clCommandSVMMemFillKHR(
        commands: cl_command_buffer_khr,
        queue: cl_command_queue,
        properties: *const cl_command_properties_khr,
        target: *mut c_void,
        pattern: *const c_void,
        pattern_size: usize,
        size: usize,
        wait_count: cl_uint,
        wait_list: *const cl_sync_point_khr,
        point_ret: *mut cl_sync_point_khr,
        handle_ret: *mut cl_mutable_command_khr,
    ) -> Result<()> {
        // SAFETY: the application's pointers are null or as the extension requires.
        unsafe {
            record((commands, queue, properties), (wait_count, wait_list), (point_ret, handle_ret), |call| {
                call.queue.device().check_svm()?;
                fill_svm(call, target, pattern, pattern_size, size)
            })
        }
    }
);
