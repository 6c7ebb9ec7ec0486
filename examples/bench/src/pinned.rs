//! Pinned host memory, as NVIDIA advises getting it: a `CL_MEM_ALLOC_HOST_PTR` buffer that stays mapped.

use std::ptr::{null, null_mut};

use clinker_examples::{Fallible, Memory, Session, checked, created, sys::*};

pub struct Pinned {
    buffer: Memory,
    address: *mut u8,
    size: usize,
}

impl Pinned {
    pub fn new(cl: &Session, size: usize) -> Fallible<Pinned> {
        let buffer = cl.context.buffer_with_flags(CL_MEM_ALLOC_HOST_PTR, size)?;
        let (queue, access) = (cl.queue.raw(), CL_MAP_READ | CL_MAP_WRITE);
        // SAFETY: the handles are live.
        let address = unsafe {
            created!(
                cl.library,
                clEnqueueMapBuffer(queue, buffer.raw(), CL_TRUE, access, 0, size, 0, null(), null_mut())
            )
        }?;
        Ok(Pinned { buffer, address: address.cast(), size })
    }

    pub fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: `size` bytes are mapped there until `unmap`.
        unsafe { std::slice::from_raw_parts_mut(self.address, self.size) }
    }

    pub fn unmap(self, cl: &Session) -> Fallible {
        let (queue, buffer, address) = (cl.queue.raw(), self.buffer.raw(), self.address.cast());
        // SAFETY: the address came from mapping this buffer, and is not used again.
        unsafe {
            checked!(cl.library, clEnqueueUnmapMemObject(queue, buffer, address, 0, null(), null_mut()))
        }?;
        Ok(cl.queue.finish()?)
    }
}
