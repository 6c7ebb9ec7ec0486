//! Events and profiling.

use smallvec::SmallVec;

use crate::prelude::*;

type StatusCallback = Option<unsafe extern "C" fn(cl_event, cl_int, *mut c_void)>;

/// A list of one or more events of one context.
///
/// # Safety
/// `handles` is null or points to `count` values.
pub(crate) unsafe fn events_of(
    count: cl_uint,
    handles: *const cl_event,
) -> Result<SmallVec<[Arc<Event>; 4]>> {
    // SAFETY: the caller's contract.
    let handles = unsafe { args::list(count, handles, CL_INVALID_VALUE) }?;
    let events =
        handles.iter().map(|&handle| Event::from_handle(handle)).collect::<Result<SmallVec<[_; 4]>>>()?;
    let Some(first) = events.first() else { bail!(CL_INVALID_VALUE, "the list of events is empty") };
    events.iter().try_for_each(|event| first.context().check_same(event.context(), "event"))?;
    Ok(events)
}

entry!(
    #[version("1.0")]
    fn clWaitForEvents(count: cl_uint, events: *const cl_event) -> Result<()> {
        // SAFETY: the application's list is null or has the length that it states.
        let events = unsafe { events_of(count, events) }?;
        // One that failed is no reason to return before the others are over.
        let mut result = Ok(());
        for event in &events {
            result = result.and(event.wait());
        }
        result
    }

    #[version("1.1")]
    fn clCreateUserEvent(context: cl_context) -> Result<cl_event> {
        Ok(Event::user(Context::from_handle(context)?).into_handle())
    }

    #[version("1.1")]
    fn clSetUserEventStatus(event: cl_event, status: cl_int) -> Result<()> {
        let event = Event::from_handle(event)?;
        clinker_runtime::trace::user_event_set(&event);
        event.set_user_status(status)
    }

    #[version("1.1")]
    fn clSetEventCallback(
        event: cl_event,
        status: cl_int,
        callback: StatusCallback,
        user_data: *mut c_void,
    ) -> Result<()> {
        let (handle, user_data) = (UserData::new(event), UserData::new(user_data));
        let event = Event::from_handle(event)?;
        let Some(callback) = callback else { bail!(CL_INVALID_VALUE, "the callback is null") };
        let has_callbacks = matches!(status, CL_SUBMITTED | CL_RUNNING | CL_COMPLETE);
        ensure!(has_callbacks, CL_INVALID_VALUE, "there are no callbacks for status {status}");
        clinker_runtime::make_room_for_callback()?;
        // SAFETY: the application gave this callback to be called so.
        event.on_status(status, move |status| unsafe { callback(handle.get(), status, user_data.get()) });
        Ok(())
    }

    #[version("1.0")]
    fn clRetainEvent(event: cl_event) -> Result<()> {
        Event::retain(event)
    }

    #[version("1.0")]
    fn clReleaseEvent(event: cl_event) -> Result<()> {
        Event::release(event)
    }

    #[version("1.0")]
    fn clGetEventInfo(
        event: cl_event,
        name: cl_event_info,
        size: usize,
        value: *mut c_void,
        size_ret: *mut usize,
    ) -> Result<Written> {
        let event = Event::from_handle(event)?;
        // SAFETY: the application's pointers are null or have the room that it states.
        let out = unsafe { InfoOut::new(size, value, size_ret) };
        match name {
            CL_EVENT_COMMAND_QUEUE => {
                out.put::<cl_command_queue>(event.queue().map_or(ptr::null_mut(), |queue| queue.handle()))
            }
            CL_EVENT_CONTEXT => out.put::<cl_context>(event.context().handle()),
            CL_EVENT_COMMAND_TYPE => out.put::<cl_command_type>(event.kind()),
            CL_EVENT_COMMAND_EXECUTION_STATUS => out.put::<cl_int>(event.status()),
            CL_EVENT_REFERENCE_COUNT => out.put::<cl_uint>(event.reference_count()),
            _ => out.unknown(name),
        }
    }

    #[version("1.0")]
    fn clGetEventProfilingInfo(
        event: cl_event,
        name: cl_profiling_info,
        size: usize,
        value: *mut c_void,
        size_ret: *mut usize,
    ) -> Result<Written> {
        let event = Event::from_handle(event)?;
        // SAFETY: the application's pointers are null or have the room that it states.
        let out = unsafe { InfoOut::new(size, value, size_ret) };
        let index = match name {
            CL_PROFILING_COMMAND_QUEUED => 0,
            CL_PROFILING_COMMAND_SUBMIT => 1,
            CL_PROFILING_COMMAND_START => 2,
            CL_PROFILING_COMMAND_END | CL_PROFILING_COMMAND_COMPLETE => 3,
            _ => return out.unknown(name),
        };
        out.put::<cl_ulong>(event.times()?[index])
    }
);
