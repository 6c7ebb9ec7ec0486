//! Semaphores, and memory that belongs to another API.

use std::{
    os::fd::RawFd,
    ptr::{null, null_mut},
};

use opencl_sys::*;

use super::queue::or_null;
use crate::{
    Answer, Context, Device, Event, Memory, Queue, Result, check, checked, create, created, extension, query,
};

/// A binary semaphore.
pub struct Semaphore {
    device: Device,
    raw: cl_semaphore_khr,
}

impl Semaphore {
    /// Makes one for a device. `more` is further properties, without the closing zero; any descriptor among them is given away.
    pub fn new(context: &Context, device: Device, more: &[cl_semaphore_properties_khr]) -> Result<Semaphore> {
        let own = [
            CL_SEMAPHORE_TYPE_KHR.into(),
            CL_SEMAPHORE_TYPE_BINARY_KHR.into(),
            CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR.into(),
            device.raw() as u64,
            0,
        ];
        // A second zero closes any list that `more` leaves open.
        let properties = [&own, more, &[0, 0]].concat();
        // SAFETY: the context is live, and the properties end with a zero.
        let raw = create("clCreateSemaphoreWithPropertiesKHR", |status| unsafe {
            extension!(device, clCreateSemaphoreWithPropertiesKHR_t)(
                context.raw(),
                properties.as_ptr(),
                status,
            )
        })?;
        Ok(Semaphore { device, raw })
    }

    /// The handle, which lives as long as this value.
    pub fn raw(&self) -> cl_semaphore_khr {
        self.raw
    }

    /// Asks `clGetSemaphoreInfoKHR`.
    pub fn info(&self, name: cl_semaphore_info_khr) -> Result<Answer> {
        // SAFETY: the handle is live, and `query` passes a buffer of the size it states.
        query("clGetSemaphoreInfoKHR", |size, value, size_ret| unsafe {
            extension!(self.device, clGetSemaphoreInfoKHR_t)(self.raw, name, size, value, size_ret)
        })
    }

    /// Enqueues a signal after some events.
    pub fn signal(&self, queue: &Queue, after: &[&Event]) -> Result<Event> {
        // SAFETY: the type is the function's.
        self.enqueue(
            "clEnqueueSignalSemaphoresKHR",
            unsafe { Some(extension!(self.device, clEnqueueSignalSemaphoresKHR_t)) },
            queue,
            after,
        )
    }

    /// Enqueues a wait.
    pub fn wait(&self, queue: &Queue) -> Result<Event> {
        // SAFETY: the type is the function's.
        self.enqueue(
            "clEnqueueWaitSemaphoresKHR",
            unsafe { Some(extension!(self.device, clEnqueueWaitSemaphoresKHR_t)) },
            queue,
            &[],
        )
    }

    fn enqueue(
        &self,
        name: &'static str,
        function: clEnqueueWaitSemaphoresKHR_t,
        queue: &Queue,
        after: &[&Event],
    ) -> Result<Event> {
        let (after, mut event): (Vec<_>, _) = (after.iter().map(|event| event.raw()).collect(), null_mut());
        let function = function.expect("the callers have looked it up");
        // SAFETY: the handles are live, and each list is null or as long as stated.
        unsafe {
            check(
                name,
                function(queue.raw(), 1, &self.raw, null(), after.len() as u32, or_null(&after), &mut event),
            )?;
            Ok(Event::from_raw(self.device.library(), event))
        }
    }

    /// A new descriptor for the caller to close or give away. A sync file may be -1, for one that is signalled.
    pub fn export(&self, handle_type: cl_external_semaphore_handle_type_khr) -> Result<RawFd> {
        let mut fd: RawFd = -1;
        // SAFETY: the handles are live, and `fd` has the size stated.
        let status = unsafe {
            extension!(self.device, clGetSemaphoreHandleForTypeKHR_t)(
                self.raw,
                self.device.raw(),
                handle_type,
                size_of_val(&fd),
                (&raw mut fd).cast(),
                null_mut(),
            )
        };
        check("clGetSemaphoreHandleForTypeKHR", status).map(|()| fd)
    }

    /// Gives another sync file to a semaphore that was made from one.
    pub fn reimport(&self, fd: RawFd) -> Result<()> {
        // SAFETY: the handle is live, and there are no properties.
        check("clReImportSemaphoreSyncFdKHR", unsafe {
            extension!(self.device, clReImportSemaphoreSyncFdKHR_t)(self.raw, null_mut(), fd)
        })
    }
}

impl Drop for Semaphore {
    fn drop(&mut self) {
        // SAFETY: this value owns one reference, and gives it up only here.
        unsafe { extension!(self.device, clReleaseSemaphoreKHR_t)(self.raw) };
    }
}

impl Context {
    /// Makes a context with a list of properties, without its closing zero.
    ///
    /// # Safety
    /// The handles among the properties are live, and outlast the context.
    pub unsafe fn with_properties(
        devices: &[Device],
        properties: &[cl_context_properties],
    ) -> Result<Context> {
        let (library, properties) = (devices[0].library(), [properties, &[0]].concat());
        let handles: Vec<_> = devices.iter().map(|device| device.raw()).collect();
        // SAFETY: the caller's contract, and both lists are whole.
        unsafe {
            let raw = created!(
                library,
                clCreateContext(
                    properties.as_ptr(),
                    handles.len() as u32,
                    handles.as_ptr(),
                    None,
                    null_mut()
                )
            )?;
            Ok(Context::from_raw(library, raw))
        }
    }

    /// Makes a buffer from an opaque descriptor, which is given away if that succeeds.
    pub fn import_buffer(&self, fd: RawFd, bytes: usize) -> Result<Memory> {
        let (library, properties) =
            (self.library(), [CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_FD_KHR.into(), fd as u64, 0]);
        // SAFETY: the properties end with a zero, and no host memory is passed.
        unsafe {
            Ok(Memory::from_raw(
                library,
                created!(
                    library,
                    clCreateBufferWithProperties(
                        self.raw(),
                        properties.as_ptr(),
                        CL_MEM_READ_WRITE,
                        bytes,
                        null_mut()
                    )
                )?,
            ))
        }
    }

    /// Like [`Context::import_buffer`], for a 2D image with a `uint` in each pixel.
    pub fn import_image(&self, fd: RawFd, size: [usize; 2]) -> Result<Memory> {
        let (library, properties) =
            (self.library(), [CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_FD_KHR.into(), fd as u64, 0]);
        let format =
            cl_image_format { image_channel_order: CL_R, image_channel_data_type: CL_UNSIGNED_INT32 };
        // SAFETY: as above, and zero means unused in each field of the description.
        unsafe {
            let shape = cl_image_desc {
                image_type: CL_MEM_OBJECT_IMAGE2D,
                image_width: size[0],
                image_height: size[1],
                ..std::mem::zeroed()
            };
            let raw = created!(
                library,
                clCreateImageWithProperties(
                    self.raw(),
                    properties.as_ptr(),
                    CL_MEM_READ_WRITE,
                    &format,
                    &shape,
                    null_mut()
                )
            )?;
            Ok(Memory::from_raw(library, raw))
        }
    }

    /// Makes an image from a level of an OpenGL texture.
    pub fn gl_texture(&self, flags: cl_mem_flags, target: u32, level: i32, name: u32) -> Result<Memory> {
        let library = self.library();
        // SAFETY: the context is live.
        unsafe {
            Ok(Memory::from_raw(
                library,
                created!(library, clCreateFromGLTexture(self.raw(), flags, target, level, name))?,
            ))
        }
    }
}

impl Queue {
    /// Acquires an imported object, calls `body`, and releases it.
    pub fn with_external<T>(
        &self,
        device: Device,
        memory: &Memory,
        body: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        // SAFETY: the handles are live, and the list has the one.
        unsafe {
            check(
                "clEnqueueAcquireExternalMemObjectsKHR",
                extension!(device, clEnqueueAcquireExternalMemObjectsKHR_t)(
                    self.raw(),
                    1,
                    &memory.raw(),
                    0,
                    null(),
                    null_mut(),
                ),
            )?;
            let result = body();
            check(
                "clEnqueueReleaseExternalMemObjectsKHR",
                extension!(device, clEnqueueReleaseExternalMemObjectsKHR_t)(
                    self.raw(),
                    1,
                    &memory.raw(),
                    0,
                    null(),
                    null_mut(),
                ),
            )?;
            result
        }
    }

    /// Acquires OpenGL's objects, calls `body`, releases them and waits, so that OpenGL may use them again.
    pub fn with_gl<T>(
        &self,
        device: Device,
        objects: &[&Memory],
        body: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let (library, objects): (_, Vec<_>) =
            (device.library(), objects.iter().map(|memory| memory.raw()).collect());
        let (count, list) = (objects.len() as u32, or_null(&objects));
        // SAFETY: the handles are live, and the list is as long as stated.
        unsafe {
            checked!(library, clEnqueueAcquireGLObjects(self.raw(), count, list, 0, null(), null_mut()))?;
            let result = body();
            checked!(library, clEnqueueReleaseGLObjects(self.raw(), count, list, 0, null(), null_mut()))?;
            self.finish().and(result)
        }
    }
}
