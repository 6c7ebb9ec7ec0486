//! Command queues, markers and barriers.

use crate::prelude::*;

/// `CL_DEVICE_QUEUE_ON_HOST_PROPERTIES`.
pub(crate) const HOST_QUEUE_FLAGS: cl_command_queue_properties =
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;

fn check_flags(flags: cl_command_queue_properties) -> Result<()> {
    let on_device = CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    let is_device_queue = flags & !(CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE_DEFAULT) == on_device;
    ensure!(!is_device_queue, CL_INVALID_QUEUE_PROPERTIES, "the device has no on-device queues");
    ensure!(flags & !HOST_QUEUE_FLAGS == 0, CL_INVALID_VALUE, "invalid queue properties {flags:#x}");
    Ok(())
}

fn check_property(&[name, value]: &[cl_queue_properties; 2]) -> Result<()> {
    if name == CL_QUEUE_PRIORITY_KHR {
        let levels = [CL_QUEUE_PRIORITY_HIGH_KHR, CL_QUEUE_PRIORITY_MED_KHR, CL_QUEUE_PRIORITY_LOW_KHR];
        ensure!(levels.map(u64::from).contains(&value), CL_INVALID_VALUE, "there is no priority {value:#x}");
    } else {
        ensure!(
            name == CL_QUEUE_PROPERTIES.into(),
            CL_INVALID_VALUE,
            "a host queue has no property {name:#x}"
        );
    }
    Ok(())
}

entry!(
    #[version("1.0")]
    fn clCreateCommandQueue(
        context: cl_context,
        device: cl_device_id,
        flags: cl_command_queue_properties,
    ) -> Result<cl_command_queue> {
        let (context, device) = (Context::from_handle(context)?, Device::lookup(device)?);
        check_flags(flags)?;
        Ok(Queue::new(context, device, flags, Vec::new())?.into_handle())
    }

    #[version("2.0")]
    fn clCreateCommandQueueWithProperties(
        context: cl_context,
        device: cl_device_id,
        properties: *const cl_queue_properties,
    ) -> Result<cl_command_queue> {
        let (context, device) = (Context::from_handle(context)?, Device::lookup(device)?);
        // SAFETY: the application's list is null or ends with a zero.
        let properties = unsafe { args::properties(properties) };
        let pairs = args::pairs(&properties, CL_INVALID_VALUE)?;
        let flags =
            pairs.iter().find(|[name, _]| *name == CL_QUEUE_PROPERTIES.into()).map_or(0, |[_, flags]| *flags);
        check_flags(flags)?;
        pairs.iter().try_for_each(check_property)?;
        Ok(Queue::new(context, device, flags, properties)?.into_handle())
    }

    #[version("1.0")]
    fn clRetainCommandQueue(queue: cl_command_queue) -> Result<()> {
        Queue::retain(queue)
    }

    #[version("1.0")]
    fn clReleaseCommandQueue(queue: cl_command_queue) -> Result<()> {
        // The flush that this implies is not needed: commands start without one.
        Queue::release(queue)
    }

    #[version("1.0")]
    fn clGetCommandQueueInfo(
        queue: cl_command_queue,
        name: cl_command_queue_info,
        size: usize,
        value: *mut c_void,
        size_ret: *mut usize,
    ) -> Result<Written> {
        let queue = Queue::from_handle(queue)?;
        // SAFETY: the application's pointers are null or have the room that it states.
        let out = unsafe { InfoOut::new(size, value, size_ret) };
        match name {
            CL_QUEUE_CONTEXT => out.put::<cl_context>(queue.context().handle()),
            CL_QUEUE_DEVICE => out.put::<cl_device_id>(queue.device().handle()),
            CL_QUEUE_REFERENCE_COUNT => out.put::<cl_uint>(queue.reference_count()),
            CL_QUEUE_PROPERTIES => out.put::<cl_command_queue_properties>(queue.flags()),
            CL_QUEUE_PROPERTIES_ARRAY => out.put_slice::<cl_queue_properties>(queue.properties()),
            CL_QUEUE_DEVICE_DEFAULT => out.put::<cl_command_queue>(ptr::null_mut()),
            CL_QUEUE_SIZE => bail!(CL_INVALID_COMMAND_QUEUE, "a host queue has no size"),
            _ => out.unknown(name),
        }
    }

    #[version("1.0")]
    fn clSetCommandQueueProperty(
        queue: cl_command_queue,
        flags: cl_command_queue_properties,
        enable: cl_bool,
        old_ret: *mut cl_command_queue_properties,
    ) -> Result<()> {
        let queue = Queue::from_handle(queue)?;
        check_flags(flags)?;
        let old = queue.flags();
        // SAFETY: the application's pointer is null or writable.
        unsafe { args::store(old_ret, old) };
        queue.set_flags(if enable == CL_FALSE { old & !flags } else { old | flags })
    }

    #[version("1.0")]
    fn clFlush(queue: cl_command_queue) -> Result<()> {
        Queue::from_handle(queue)?.flush()
    }

    #[version("1.0")]
    fn clFinish(queue: cl_command_queue) -> Result<()> {
        Queue::from_handle(queue)?.finish()
    }

    #[version("1.2")]
    fn clEnqueueMarkerWithWaitList(
        queue: cl_command_queue,
        wait_count: cl_uint,
        wait_list: *const cl_event,
        event: *mut cl_event,
    ) -> Result<()> {
        // SAFETY: the application's wait list and event pointer are null or valid.
        let call = unsafe { Enqueue::new(queue, wait_count, wait_list, event) }?;
        call.mark(CL_COMMAND_MARKER)
    }

    #[version("1.2")]
    fn clEnqueueBarrierWithWaitList(
        queue: cl_command_queue,
        wait_count: cl_uint,
        wait_list: *const cl_event,
        event: *mut cl_event,
    ) -> Result<()> {
        // SAFETY: the application's wait list and event pointer are null or valid.
        let call = unsafe { Enqueue::new(queue, wait_count, wait_list, event) }?;
        call.mark(CL_COMMAND_BARRIER)
    }

    #[version("1.0")]
    fn clEnqueueMarker(queue: cl_command_queue, event: *mut cl_event) -> Result<()> {
        // SAFETY: the application's pointer is null or writable.
        let call = unsafe { Enqueue::new(queue, 0, ptr::null(), event) }?;
        ensure!(!event.is_null(), CL_INVALID_VALUE, "the event pointer is null");
        call.mark(CL_COMMAND_MARKER)
    }

    #[version("1.0")]
    fn clEnqueueBarrier(queue: cl_command_queue) -> Result<()> {
        // SAFETY: every pointer is null.
        unsafe { Enqueue::new(queue, 0, ptr::null(), ptr::null_mut()) }?.mark(CL_COMMAND_BARRIER)
    }

    #[version("1.0")]
    fn clEnqueueWaitForEvents(
        queue: cl_command_queue,
        count: cl_uint,
        events: *const cl_event,
    ) -> Result<()> {
        Queue::from_handle(queue)?;
        // SAFETY: the application's list is null or has the length that it states.
        let call = unsafe {
            crate::event::events_of(count, events)?;
            Enqueue::new(queue, count, events, ptr::null_mut())
        };
        call?.mark(CL_COMMAND_BARRIER)
    }
);
