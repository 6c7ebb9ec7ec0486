//! Helps with calls that the client does not wrap.

use std::ffi::c_void;

use clinker_client::{Context, Memory, Result, created, sys::cl_mem_flags};

/// Values for a call to read.
pub fn data<T>(values: &[T]) -> *mut c_void {
    values.as_ptr().cast_mut().cast()
}

/// Values for a call to write.
pub fn room<T>(values: &mut [T]) -> *mut c_void {
    values.as_mut_ptr().cast()
}

/// Makes a buffer with host memory.
///
/// # Safety
/// `host` is as `flags` require.
pub unsafe fn buffer(
    context: &Context,
    flags: cl_mem_flags,
    size: usize,
    host: *mut c_void,
) -> Result<Memory> {
    // SAFETY: the caller's contract.
    unsafe {
        let raw = created!(context.library(), clCreateBuffer(context.raw(), flags, size, host))?;
        Ok(Memory::from_raw(context.library(), raw))
    }
}
