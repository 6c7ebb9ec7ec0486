//! Queues, their commands and events. Offsets are in bytes; reads, writes and maps block.

use std::ptr::{null, null_mut};

use bytemuck::Pod;
use opencl_sys::*;

use super::owned_handle;
use crate::{Context, Device, Kernel, Memory, Result, check, checked, created, extension, queried};

owned_handle!(
    /// A command queue.
    Queue(cl_command_queue), clReleaseCommandQueue, clGetCommandQueueInfo
);
// SAFETY: every call on a queue is thread-safe.
unsafe impl Sync for Queue {}

owned_handle!(
    /// An event.
    Event(cl_event), clReleaseEvent, clGetEventInfo
);
// SAFETY: every call on an event is thread-safe.
unsafe impl Sync for Event {}

impl Context {
    /// Makes a queue.
    pub fn queue(&self, device: Device, properties: cl_command_queue_properties) -> Result<Queue> {
        let library = self.library();
        // SAFETY: both handles are live.
        let raw = unsafe { created!(library, clCreateCommandQueue(self.raw(), device.raw(), properties)) }?;
        Ok(Queue { library, raw })
    }

    /// Makes a user event.
    pub fn user_event(&self) -> Result<Event> {
        let library = self.library();
        // SAFETY: the handle is live.
        let raw = unsafe { created!(library, clCreateUserEvent(self.raw())) }?;
        Ok(Event { library, raw })
    }
}

/// A slice as OpenCL takes a list: null when empty.
pub(super) fn or_null<T>(list: &[T]) -> *const T {
    if list.is_empty() { null() } else { list.as_ptr() }
}

impl Queue {
    /// Enqueues a kernel. An empty `local` leaves the work-group size to the implementation.
    pub fn launch(&self, kernel: &Kernel, global: &[usize], local: &[usize]) -> Result<()> {
        self.enqueue_range(kernel, [&[], global, local], &[], None)
    }

    /// Enqueues a kernel at a global offset, which may be empty, after some events.
    pub fn launch_after(
        &self,
        kernel: &Kernel,
        offset: &[usize],
        global: &[usize],
        local: &[usize],
        after: &[&Event],
    ) -> Result<Event> {
        let after: Vec<_> = after.iter().map(|event| event.raw).collect();
        let mut raw = null_mut();
        self.enqueue_range(kernel, [offset, global, local], &after, Some(&mut raw))?;
        Ok(Event { library: self.library, raw })
    }

    fn enqueue_range(
        &self,
        kernel: &Kernel,
        range: [&[usize]; 3],
        after: &[cl_event],
        event: Option<&mut cl_event>,
    ) -> Result<()> {
        let dimensions = range[1].len();
        assert!(range.iter().all(|sizes| sizes.is_empty() || sizes.len() == dimensions));
        let [offset, global, local] = range.map(or_null);
        let (count, after) = (after.len() as u32, or_null(after));
        let event = event.map_or(null_mut(), std::ptr::from_mut);
        let (queue, kernel, dimensions) = (self.raw, kernel.raw(), dimensions as u32);
        // SAFETY: each list is null or as long as stated.
        unsafe {
            checked!(
                self.library,
                clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, count, after, event)
            )
        }
    }

    /// The work-group size that `cl_khr_suggested_local_work_size` gives for a launch.
    pub fn suggested_size(&self, device: Device, kernel: &Kernel, global: &[usize]) -> Result<Vec<usize>> {
        let (dimensions, mut size) = (global.len() as u32, vec![0; global.len()]);
        // SAFETY: the handles are live, and both lists have a value for each dimension.
        let status = unsafe {
            let suggest = extension!(device, clGetKernelSuggestedLocalWorkSizeKHR_t);
            suggest(self.raw, kernel.raw(), dimensions, null(), global.as_ptr(), size.as_mut_ptr())
        };
        check("clGetKernelSuggestedLocalWorkSizeKHR", status).map(|()| size)
    }

    /// Enqueues a kernel as a single work-item.
    pub fn task(&self, kernel: &Kernel) -> Result<()> {
        // SAFETY: both handles are live.
        unsafe { checked!(self.library, clEnqueueTask(self.raw, kernel.raw(), 0, null(), null_mut())) }
    }

    /// Reads a whole buffer.
    pub fn read<T: Pod>(&self, buffer: &Memory) -> Result<Vec<T>> {
        let mut values = bytemuck::zeroed_vec(buffer.size()? / size_of::<T>());
        self.read_into(buffer, 0, &mut values)?;
        Ok(values)
    }

    /// Reads part of a buffer.
    pub fn read_into<T: Pod>(&self, buffer: &Memory, offset: usize, values: &mut [T]) -> Result<()> {
        let (size, host) = (size_of_val(values), values.as_mut_ptr().cast());
        // SAFETY: `host` has `size` bytes, and the call blocks until it is done with them.
        unsafe {
            checked!(
                self.library,
                clEnqueueReadBuffer(
                    self.raw,
                    buffer.raw(),
                    CL_TRUE,
                    offset,
                    size,
                    host,
                    0,
                    null(),
                    null_mut()
                )
            )
        }
    }

    /// Writes part of a buffer.
    pub fn write<T: Pod>(&self, buffer: &Memory, offset: usize, values: &[T]) -> Result<()> {
        let (size, host) = (size_of_val(values), values.as_ptr().cast());
        // SAFETY: `host` has `size` bytes, and the call blocks until it is done with them.
        unsafe {
            checked!(
                self.library,
                clEnqueueWriteBuffer(
                    self.raw,
                    buffer.raw(),
                    CL_TRUE,
                    offset,
                    size,
                    host,
                    0,
                    null(),
                    null_mut()
                )
            )
        }
    }

    /// Enqueues a fill of part of a buffer.
    pub fn fill<T: Pod>(&self, buffer: &Memory, pattern: T, offset: usize, size: usize) -> Result<()> {
        let (pattern, width) = ((&raw const pattern).cast(), size_of::<T>());
        // SAFETY: the pattern has `width` bytes, which the call copies.
        unsafe {
            checked!(
                self.library,
                clEnqueueFillBuffer(
                    self.raw,
                    buffer.raw(),
                    pattern,
                    width,
                    offset,
                    size,
                    0,
                    null(),
                    null_mut()
                )
            )
        }
    }

    /// Enqueues a copy between buffers, each given with its offset.
    pub fn copy(&self, from: (&Memory, usize), to: (&Memory, usize), size: usize) -> Result<()> {
        let (source, target) = (from.0.raw(), to.0.raw());
        // SAFETY: the handles are live.
        unsafe {
            checked!(
                self.library,
                clEnqueueCopyBuffer(self.raw, source, target, from.1, to.1, size, 0, null(), null_mut())
            )
        }
    }

    /// Maps part of a buffer for the length of a call, then enqueues the unmap.
    pub fn with_mapped<R>(
        &self,
        buffer: &Memory,
        flags: cl_map_flags,
        range: std::ops::Range<usize>,
        body: impl FnOnce(&mut [u8]) -> R,
    ) -> Result<R> {
        let (buffer, offset, size) = (buffer.raw(), range.start, range.len());
        // SAFETY: a blocking map gives `size` bytes, which stay valid until the unmap.
        unsafe {
            let host = created!(
                self.library,
                clEnqueueMapBuffer(self.raw, buffer, CL_TRUE, flags, offset, size, 0, null(), null_mut())
            )?;
            let result = body(std::slice::from_raw_parts_mut(host.cast(), size));
            checked!(self.library, clEnqueueUnmapMemObject(self.raw, buffer, host, 0, null(), null_mut()))?;
            Ok(result)
        }
    }

    /// Enqueues a marker that waits for some events or, given none, for all earlier commands.
    pub fn marker(&self, after: &[&Event]) -> Result<Event> {
        let after: Vec<_> = after.iter().map(|event| event.raw).collect();
        let (count, mut raw) = (after.len() as u32, null_mut());
        // SAFETY: the list is null or as long as stated.
        unsafe {
            checked!(self.library, clEnqueueMarkerWithWaitList(self.raw, count, or_null(&after), &mut raw))
        }?;
        Ok(Event { library: self.library, raw })
    }

    /// Submits what is enqueued.
    pub fn flush(&self) -> Result<()> {
        // SAFETY: the handle is live.
        unsafe { checked!(self.library, clFlush(self.raw)) }
    }

    /// Waits for what is enqueued.
    pub fn finish(&self) -> Result<()> {
        // SAFETY: the handle is live.
        unsafe { checked!(self.library, clFinish(self.raw)) }
    }
}

impl Event {
    /// Waits for it.
    pub fn wait(&self) -> Result<()> {
        // SAFETY: the list holds one live handle.
        unsafe { checked!(self.library, clWaitForEvents(1, &self.raw)) }
    }

    /// Its execution status.
    pub fn status(&self) -> Result<cl_int> {
        Ok(self.info(CL_EVENT_COMMAND_EXECUTION_STATUS)?.value())
    }

    /// Completes or fails a user event.
    pub fn set_status(&self, status: cl_int) -> Result<()> {
        // SAFETY: the handle is live.
        unsafe { checked!(self.library, clSetUserEventStatus(self.raw, status)) }
    }

    /// One of its profiling times, in nanoseconds.
    pub fn time(&self, name: cl_profiling_info) -> Result<u64> {
        // SAFETY: the handle is live, and `query` passes a buffer of the size it states.
        Ok(unsafe { queried!(self.library, clGetEventProfilingInfo(self.raw, name)) }?.value())
    }
}
