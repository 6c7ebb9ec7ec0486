//! Contexts, and the buffers and images in them.

use std::ptr;

use bytemuck::Pod;
use opencl_sys::*;

use super::owned_handle;
use crate::{Device, Library, Result, created};

owned_handle!(
    /// A context.
    Context(cl_context), clReleaseContext, clGetContextInfo
);
// SAFETY: every call on a context is thread-safe.
unsafe impl Sync for Context {}

owned_handle!(
    /// A buffer or an image.
    Memory(cl_mem), clReleaseMemObject, clGetMemObjectInfo
);
// SAFETY: every call on a memory object is thread-safe.
unsafe impl Sync for Memory {}

impl Context {
    /// Makes a context for devices of one platform. Panics if there are none.
    pub fn new(devices: &[Device]) -> Result<Context> {
        let library = devices[0].library();
        let handles: Vec<_> = devices.iter().map(|device| device.raw()).collect();
        let count = handles.len() as u32;
        // SAFETY: `handles` holds `count` devices.
        let raw = unsafe {
            created!(library, clCreateContext(ptr::null(), count, handles.as_ptr(), None, ptr::null_mut()))
        }?;
        Ok(Context { library, raw })
    }

    /// The library it belongs to.
    pub fn library(&self) -> Library {
        self.library
    }

    /// Makes an uninitialised read-write buffer.
    pub fn buffer(&self, bytes: usize) -> Result<Memory> {
        self.buffer_with_flags(CL_MEM_READ_WRITE, bytes)
    }

    /// Makes an uninitialised buffer.
    pub fn buffer_with_flags(&self, flags: cl_mem_flags, bytes: usize) -> Result<Memory> {
        // SAFETY: no host memory is passed.
        let raw = unsafe { created!(self.library, clCreateBuffer(self.raw, flags, bytes, ptr::null_mut())) }?;
        Ok(Memory { library: self.library, raw })
    }

    /// Makes a read-write buffer that holds a copy of some values.
    pub fn buffer_from<T: Pod>(&self, values: &[T]) -> Result<Memory> {
        let (bytes, host) = (size_of_val(values), values.as_ptr().cast_mut().cast());
        // SAFETY: `host` has `bytes` bytes, which this flag only reads, during the call.
        let raw =
            unsafe { created!(self.library, clCreateBuffer(self.raw, CL_MEM_COPY_HOST_PTR, bytes, host)) }?;
        Ok(Memory { library: self.library, raw })
    }

    /// Makes an uninitialised read-write 2D image.
    pub fn image_2d(
        &self,
        order: cl_channel_order,
        kind: cl_channel_type,
        size: [usize; 2],
    ) -> Result<Memory> {
        let format = cl_image_format { image_channel_order: order, image_channel_data_type: kind };
        // SAFETY: the description is integers and a handle, for which zero means unused.
        let mut shape: cl_image_desc = unsafe { std::mem::zeroed() };
        shape.image_type = CL_MEM_OBJECT_IMAGE2D;
        [shape.image_width, shape.image_height] = size;
        // SAFETY: no host memory is passed.
        let raw = unsafe {
            created!(
                self.library,
                clCreateImage(self.raw, CL_MEM_READ_WRITE, &format, &shape, ptr::null_mut())
            )
        }?;
        Ok(Memory { library: self.library, raw })
    }
}

impl Memory {
    /// Its size in bytes.
    pub fn size(&self) -> Result<usize> {
        Ok(self.info(CL_MEM_SIZE)?.value())
    }

    /// Makes a sub-buffer.
    pub fn sub_buffer(&self, origin: usize, size: usize) -> Result<Memory> {
        let region = cl_buffer_region { origin, size };
        let kind = CL_BUFFER_CREATE_TYPE_REGION;
        // SAFETY: this kind of sub-buffer is described by a `cl_buffer_region`.
        let raw = unsafe {
            created!(self.library, clCreateSubBuffer(self.raw, 0, kind, (&raw const region).cast()))
        }?;
        Ok(Memory { library: self.library, raw })
    }
}
