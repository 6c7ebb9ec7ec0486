//! Optional features that no device has. Their functions exist so that programs link, and fail as the
//! specification prescribes. Parameters after those that decide the error are left unread.

use crate::prelude::*;

type Unread = *const c_void;

fn no_gl<T>(code: cl_int) -> Result<T> {
    bail!(code, "EGL's images and the sync objects of OpenGL and EGL cannot be shared")
}

fn no_gl_queue<T>(queue: cl_command_queue) -> Result<T> {
    Queue::from_handle(queue)?;
    no_gl(CL_INVALID_CONTEXT)
}

fn no_partitions(device: cl_device_id) -> Result<()> {
    Device::lookup(device)?;
    bail!(CL_INVALID_VALUE, "the device supports no way of partitioning")
}

entry!(
    #[version("1.2")]
    fn clCreateSubDevices(device: cl_device_id) -> Result<()> {
        no_partitions(device)
    }

    #[version("1.1")]
    fn clCreateSubDevicesEXT(device: cl_device_id) -> Result<()> {
        no_partitions(device)
    }

    #[version("1.1")]
    fn clRetainDeviceEXT(device: cl_device_id) -> Result<()> {
        Device::lookup(device).map(drop)
    }

    #[version("1.1")]
    fn clReleaseDeviceEXT(device: cl_device_id) -> Result<()> {
        Device::lookup(device).map(drop)
    }

    #[version("2.0")]
    fn clCreatePipe(
        context: cl_context,
        _flags: cl_mem_flags,
        _packet_size: cl_uint,
        _packets: cl_uint,
        _properties: Unread,
    ) -> Result<cl_mem> {
        Context::from_handle(context)?;
        bail!(CL_INVALID_OPERATION, "no device has pipes")
    }

    #[version("2.0")]
    fn clGetPipeInfo() -> Result<()> {
        bail!(CL_INVALID_MEM_OBJECT, "no device has pipes, so the object is not one")
    }

    #[version("2.1")]
    fn clSetDefaultDeviceCommandQueue(context: cl_context, device: cl_device_id) -> Result<()> {
        Context::from_handle(context)?.index_of(Device::lookup(device)?)?;
        bail!(CL_INVALID_OPERATION, "the device has no on-device queues")
    }

    #[version("1.0")]
    fn clEnqueueNativeKernel(queue: cl_command_queue) -> Result<()> {
        Queue::from_handle(queue)?;
        bail!(CL_INVALID_OPERATION, "the device cannot run native kernels")
    }

    #[version("1.1")]
    fn clCreateEventFromGLsyncKHR(_context: cl_context, _sync: Unread) -> Result<cl_event> {
        no_gl(CL_INVALID_CONTEXT)
    }

    #[version("1.0")]
    fn clCreateFromEGLImageKHR(
        _context: cl_context,
        _display: Unread,
        _image: Unread,
        _flags: cl_mem_flags,
        _properties: Unread,
    ) -> Result<cl_mem> {
        no_gl(CL_INVALID_OPERATION)
    }

    #[version("1.0")]
    fn clCreateEventFromEGLSyncKHR(
        _context: cl_context,
        _sync: Unread,
        _display: Unread,
    ) -> Result<cl_event> {
        no_gl(CL_INVALID_OPERATION)
    }

    #[version("1.0")]
    fn clEnqueueAcquireEGLObjectsKHR(queue: cl_command_queue) -> Result<()> {
        no_gl_queue(queue)
    }

    #[version("1.0")]
    fn clEnqueueReleaseEGLObjectsKHR(queue: cl_command_queue) -> Result<()> {
        no_gl_queue(queue)
    }
);
