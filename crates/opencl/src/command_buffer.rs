//! Command buffers: making, enqueueing and querying them.

use clinker_runtime::command_buffer::{CommandBuffer, Settings};

use crate::prelude::*;

/// The header's value. opencl-sys has 0x1287.
const CL_COMMAND_BUFFER_MUTABLE_DISPATCH_ASSERTS_KHR: cl_command_buffer_properties_khr = 0x12B7;

/// `CL_DEVICE_COMMAND_BUFFER_CAPABILITIES_KHR`.
pub(crate) const CAPABILITIES: cl_device_command_buffer_capabilities_khr =
    CL_COMMAND_BUFFER_CAPABILITY_KERNEL_PRINTF_KHR | CL_COMMAND_BUFFER_CAPABILITY_SIMULTANEOUS_USE_KHR;

/// Whether a set of assertions promises that no update adds work-groups.
pub(crate) fn bounds_groups(asserts: cl_mutable_dispatch_asserts_khr) -> Result<bool> {
    let known = CL_MUTABLE_DISPATCH_ASSERT_NO_ADDITIONAL_WORK_GROUPS_KHR;
    ensure!(asserts & !known == 0, CL_INVALID_VALUE, "unknown assertions {asserts:#x}");
    Ok(asserts != 0)
}

fn settings(properties: Vec<cl_command_buffer_properties_khr>) -> Result<Settings> {
    let mut settings = Settings::default();
    for &[name, value] in args::pairs(&properties, CL_INVALID_VALUE)? {
        match name {
            CL_COMMAND_BUFFER_FLAGS_KHR => {
                let known = CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR | CL_COMMAND_BUFFER_MUTABLE_KHR;
                let unknown = value & !(known | CL_COMMAND_BUFFER_DEVICE_SIDE_SYNC_KHR);
                ensure!(unknown == 0, CL_INVALID_VALUE, "unknown command buffer flags {unknown:#x}");
                ensure!(value & !known == 0, CL_INVALID_PROPERTY, "a command buffer cannot span devices");
                settings.is_mutable = value & CL_COMMAND_BUFFER_MUTABLE_KHR != 0;
            }
            CL_COMMAND_BUFFER_MUTABLE_DISPATCH_ASSERTS_KHR => settings.bounds_groups = bounds_groups(value)?,
            _ => bail!(CL_INVALID_VALUE, "a command buffer has no property {name:#x}"),
        }
    }
    Ok(Settings { properties, ..settings })
}

entry!(
    #[version("3.0")]
    fn clCreateCommandBufferKHR(
        count: cl_uint,
        queues: *const cl_command_queue,
        properties: *const cl_command_buffer_properties_khr,
    ) -> Result<cl_command_buffer_khr> {
        ensure!(count == 1, CL_INVALID_VALUE, "a command buffer has one queue, not {count}");
        // SAFETY: the application's lists are null, or as long as stated or ended by a zero.
        let (queue, properties) =
            unsafe { (args::required(queues, "the list of queues")?, args::properties(properties)) };
        Ok(CommandBuffer::new(Queue::from_handle(queue)?, settings(properties)?).into_handle())
    }

    #[version("3.0")]
    fn clRetainCommandBufferKHR(buffer: cl_command_buffer_khr) -> Result<()> {
        CommandBuffer::retain(buffer)
    }

    #[version("3.0")]
    fn clReleaseCommandBufferKHR(buffer: cl_command_buffer_khr) -> Result<()> {
        CommandBuffer::release(buffer)
    }

    #[version("3.0")]
    fn clFinalizeCommandBufferKHR(buffer: cl_command_buffer_khr) -> Result<()> {
        CommandBuffer::from_handle(buffer)?.finalize()
    }

    #[version("3.0")]
    fn clEnqueueCommandBufferKHR(
        count: cl_uint,
        queues: *const cl_command_queue,
        buffer: cl_command_buffer_khr,
        wait_count: cl_uint,
        wait_list: *const cl_event,
        event: *mut cl_event,
    ) -> Result<()> {
        let buffer = CommandBuffer::from_handle(buffer)?;
        let own = buffer.queue();
        ensure!(count <= 1, CL_INVALID_VALUE, "a command buffer has one queue, not {count}");
        // SAFETY: the application's lists and event pointer are null or valid.
        let call = unsafe {
            let queue = args::list(count, queues, CL_INVALID_VALUE)?.first().copied();
            Enqueue::new(queue.unwrap_or_else(|| own.handle()), wait_count, wait_list, event)
        }?;
        ensure!(call.queue.device() == own.device(), CL_INVALID_DEVICE, "the queue is on another device");
        own.context().check_same(call.queue.context(), "queue")?;
        call.run(CL_COMMAND_COMMAND_BUFFER_KHR, buffer.replay()?)
    }

    #[version("3.0")]
    fn clGetCommandBufferInfoKHR(
        buffer: cl_command_buffer_khr,
        name: cl_command_buffer_info_khr,
        size: usize,
        value: *mut c_void,
        size_ret: *mut usize,
    ) -> Result<Written> {
        let buffer = CommandBuffer::from_handle(buffer)?;
        // SAFETY: the application's pointers are null or have the room that it states.
        let out = unsafe { InfoOut::new(size, value, size_ret) };
        match name {
            CL_COMMAND_BUFFER_NUM_QUEUES_KHR => out.put::<cl_uint>(1),
            CL_COMMAND_BUFFER_QUEUES_KHR => out.put::<cl_command_queue>(buffer.queue().handle()),
            CL_COMMAND_BUFFER_CONTEXT_KHR => out.put::<cl_context>(buffer.queue().context().handle()),
            CL_COMMAND_BUFFER_REFERENCE_COUNT_KHR => out.put::<cl_uint>(buffer.reference_count()),
            CL_COMMAND_BUFFER_STATE_KHR => out.put::<cl_command_buffer_state_khr>(buffer.status()),
            CL_COMMAND_BUFFER_PROPERTIES_ARRAY_KHR => {
                out.put_slice::<cl_command_buffer_properties_khr>(&buffer.settings().properties)
            }
            _ => out.unknown(name),
        }
    }
);
