//! Writes the answers to `clGet*Info` queries.

use std::{marker::PhantomData, ptr, slice};

use crate::prelude::*;

/// The values that Khronos has given out to extensions and vendors. Programs try these to see what a device has.
const EXTENSION_QUERIES: std::ops::Range<cl_uint> = 0x2000..0x8000;

/// Proof that a query was answered. Only [`InfoOut`] makes one.
pub(crate) struct Written(());

/// The three parameters that every query ends with.
pub(crate) struct InfoOut<'a> {
    capacity: usize,
    value: *mut c_void,
    size_ret: *mut usize,
    call: PhantomData<&'a mut [u8]>,
}

impl InfoOut<'_> {
    /// # Safety
    /// `value` is null or has room for `capacity` bytes; `size_ret` is null or writable.
    pub unsafe fn new(capacity: usize, value: *mut c_void, size_ret: *mut usize) -> Self {
        InfoOut { capacity, value, size_ret, call: PhantomData }
    }

    /// Answers with one value. Spell out the type that the specification gives.
    pub fn put<T: Copy>(self, value: T) -> Result<Written> {
        self.put_slice(slice::from_ref(&value))
    }

    /// Answers with a `cl_bool`.
    pub fn put_bool(self, value: bool) -> Result<Written> {
        self.put::<cl_bool>(value.into())
    }

    /// Answers with a NUL-terminated string.
    pub fn put_str(self, text: impl AsRef<[u8]>) -> Result<Written> {
        self.put_slice(&[text.as_ref(), b"\0"].concat())
    }

    /// Answers with an array.
    pub fn put_slice<T: Copy>(self, values: &[T]) -> Result<Written> {
        let size = size_of_val(values);
        self.put_with(size, |to| {
            // SAFETY: `put_with` has checked that `to` has room for `size` bytes.
            unsafe { ptr::copy_nonoverlapping(values.as_ptr().cast::<u8>(), to.cast(), size) }
        })
    }

    /// Answers with `size` bytes. If the application asked for them and has room, `write` gets their address.
    pub fn put_with(self, size: usize, write: impl FnOnce(*mut c_void)) -> Result<Written> {
        if !self.value.is_null() {
            let room = self.capacity;
            ensure!(
                size <= room,
                CL_INVALID_VALUE,
                "the answer takes {size} bytes, and there is room for {room}"
            );
            write(self.value);
        }
        // SAFETY: `new` requires that `size_ret` is null or writable.
        unsafe { args::store(self.size_ret, size) };
        Ok(Written(()))
    }

    /// The bytes that the application has room for.
    pub fn capacity(&self) -> usize {
        self.capacity
    }

    /// Refuses a query that does not exist.
    pub fn unknown(self, name: cl_uint) -> Result<Written> {
        Err(Error::new(CL_INVALID_VALUE, format!("unknown query {name:#x}"))
            .routine_if(EXTENSION_QUERIES.contains(&name)))
    }
}
