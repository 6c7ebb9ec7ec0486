//! Command buffers: `cl_khr_command_buffer` and its mutable dispatch.

use std::ptr::{null, null_mut};

use bytemuck::Pod;
use opencl_sys::*;

use super::queue::or_null;
use crate::{Device, Event, Kernel, Queue, Result, check, create};

/// Looks up a function of an extension, given its type: `extension!(device, clCommandFillBufferKHR_t)`.
///
/// Panics if the device's platform lacks it.
#[macro_export]
macro_rules! extension {
    ($device:expr, $type:ident) => {{
        let name = stringify!($type).trim_end_matches("_t");
        let (device, c_name) = ($device, std::ffi::CString::new(name).expect("a name holds no NUL"));
        let address = $crate::call!(
            device.library(),
            clGetExtensionFunctionAddressForPlatform(device.platform(), c_name.as_ptr())
        );
        std::mem::transmute::<*mut std::ffi::c_void, $type>(address)
            .unwrap_or_else(|| panic!("the platform has no {name}"))
    }};
}

/// Commands that are recorded once and enqueued many times.
pub struct CommandBuffer {
    device: Device,
    raw: cl_command_buffer_khr,
}

/// A launch in a [`CommandBuffer`].
#[derive(Clone, Copy, Debug)]
pub struct RecordedLaunch(pub cl_mutable_command_khr);

impl CommandBuffer {
    /// Starts recording for a queue on a device.
    pub fn new(device: Device, queue: &Queue, flags: cl_command_buffer_flags_khr) -> Result<CommandBuffer> {
        let properties = [CL_COMMAND_BUFFER_FLAGS_KHR, flags, 0];
        // SAFETY: there is one live queue, and the properties end with a zero.
        let raw = create("clCreateCommandBufferKHR", |status| unsafe {
            extension!(device, clCreateCommandBufferKHR_t)(1, &queue.raw(), properties.as_ptr(), status)
        })?;
        Ok(CommandBuffer { device, raw })
    }

    /// The handle, which lives as long as this value.
    pub fn raw(&self) -> cl_command_buffer_khr {
        self.raw
    }

    /// Records a launch with the kernel's arguments as they are now.
    pub fn launch(&self, kernel: &Kernel, global: &[usize], local: &[usize]) -> Result<RecordedLaunch> {
        assert!(local.is_empty() || local.len() == global.len());
        let (dimensions, mut handle) = (global.len() as u32, null_mut());
        // SAFETY: the handles are live, and each list is null or as long as stated.
        let status = unsafe {
            extension!(self.device, clCommandNDRangeKernelKHR_t)(
                self.raw,
                null_mut(),
                null(),
                kernel.raw(),
                dimensions,
                null(),
                global.as_ptr(),
                or_null(local),
                0,
                null(),
                null_mut(),
                &mut handle,
            )
        };
        check("clCommandNDRangeKernelKHR", status).map(|()| RecordedLaunch(handle))
    }

    /// Ends recording.
    pub fn finalize(&self) -> Result<()> {
        // SAFETY: the handle is live.
        check("clFinalizeCommandBufferKHR", unsafe {
            extension!(self.device, clFinalizeCommandBufferKHR_t)(self.raw)
        })
    }

    /// Enqueues the commands on the queue that they were recorded for.
    pub fn enqueue(&self) -> Result<()> {
        self.enqueue_with(&mut [], &[], null_mut())
    }

    /// Enqueues the commands on a queue, after some events.
    pub fn enqueue_after(&self, queue: &Queue, after: &[&Event]) -> Result<Event> {
        let (after, mut raw): (Vec<_>, _) = (after.iter().map(|event| event.raw()).collect(), null_mut());
        self.enqueue_with(&mut [queue.raw()], &after, &mut raw)?;
        // SAFETY: the call gave us a reference to a new event.
        Ok(unsafe { Event::from_raw(self.device.library(), raw) })
    }

    fn enqueue_with(
        &self,
        queues: &mut [cl_command_queue],
        after: &[cl_event],
        event: *mut cl_event,
    ) -> Result<()> {
        let (count, queues) = (queues.len() as u32, or_null(queues).cast_mut());
        // SAFETY: each list is null or as long as stated, and callers pass null or room for an event.
        let status = unsafe {
            extension!(self.device, clEnqueueCommandBufferKHR_t)(
                count,
                queues,
                self.raw,
                after.len() as u32,
                or_null(after),
                event,
            )
        };
        check("clEnqueueCommandBufferKHR", status)
    }

    /// Changes an argument of a launch, for the enqueues to come.
    pub fn set_arg<T: Pod>(&self, launch: RecordedLaunch, arg_index: u32, value: T) -> Result<()> {
        let arg = cl_mutable_dispatch_arg_khr {
            arg_index,
            arg_size: size_of::<T>(),
            arg_value: (&raw const value).cast(),
        };
        // SAFETY: the list holds one argument, of the size that it states.
        unsafe {
            self.update(&[cl_mutable_dispatch_config_khr {
                num_args: 1,
                arg_list: &arg,
                ..launch.unchanged()
            }])
        }
    }

    /// Changes some launches.
    ///
    /// # Safety
    /// The updates' pointers are null or as the extension requires.
    pub unsafe fn update(&self, updates: &[cl_mutable_dispatch_config_khr]) -> Result<()> {
        let types = vec![CL_STRUCTURE_TYPE_MUTABLE_DISPATCH_CONFIG_KHR; updates.len()];
        let pointers: Vec<_> = updates.iter().map(std::ptr::from_ref).collect();
        // SAFETY: both lists are as long as stated, and the caller vouches for the rest.
        let status = unsafe {
            extension!(self.device, clUpdateMutableCommandsKHR_t)(
                self.raw,
                updates.len() as u32,
                or_null(&types),
                or_null(&pointers).cast_mut().cast(),
            )
        };
        check("clUpdateMutableCommandsKHR", status)
    }
}

impl RecordedLaunch {
    /// An update that changes nothing, to start from.
    pub fn unchanged(self) -> cl_mutable_dispatch_config_khr {
        // SAFETY: the fields are counts and pointers, for which zero means no change.
        cl_mutable_dispatch_config_khr { command: self.0, ..unsafe { std::mem::zeroed() } }
    }
}

impl Drop for CommandBuffer {
    fn drop(&mut self) {
        // SAFETY: this value owns one reference, and gives it up only here.
        unsafe { extension!(self.device, clReleaseCommandBufferKHR_t)(self.raw) };
    }
}
