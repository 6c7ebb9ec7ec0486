//! OpenCL's three calling conventions, turned into `Result`s.

use std::{ffi::c_void, fmt, ptr};

use bytemuck::Pod;
use opencl_sys::{CL_SUCCESS, cl_int};

/// The result of an OpenCL call.
pub type Result<T> = std::result::Result<T, Error>;

/// A call that failed.
#[derive(Clone, PartialEq, Eq)]
pub struct Error {
    /// The entry point.
    pub call: &'static str,
    /// The status it gave.
    pub code: cl_int,
    /// The build log, or whatever else explains it.
    pub detail: String,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} failed with status {}", self.call, self.code)?;
        if !self.detail.is_empty() {
            write!(f, ":\n{}", self.detail.trim_end())?;
        }
        Ok(())
    }
}

// `unwrap` and `main` print this form, and a build log needs its line breaks.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

/// Checks a returned status.
pub fn check(call: &'static str, code: cl_int) -> Result<()> {
    if code == CL_SUCCESS { Ok(()) } else { Err(Error { call, code, detail: String::new() }) }
}

/// Runs a call that reports through `errcode_ret`. One that stores no status fails.
pub fn create<T>(call: &'static str, body: impl FnOnce(*mut cl_int) -> T) -> Result<T> {
    let mut status = cl_int::MIN;
    let value = body(&mut status);
    check(call, status).map(|()| value)
}

/// Runs a query twice: for its size, then for its value.
pub fn query(call: &'static str, body: impl Fn(usize, *mut c_void, *mut usize) -> cl_int) -> Result<Answer> {
    let mut size = 0;
    check(call, body(0, ptr::null_mut(), &mut size))?;
    let mut bytes = vec![0u8; size];
    if size != 0 {
        check(call, body(size, bytes.as_mut_ptr().cast(), ptr::null_mut()))?;
    }
    Ok(Answer(bytes))
}

/// The bytes that answer a query.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Answer(pub Vec<u8>);

impl Answer {
    /// The answer as one value. Panics if its size differs.
    pub fn value<T: Pod>(&self) -> T {
        bytemuck::pod_read_unaligned(&self.0)
    }

    /// The answer as an array.
    pub fn values<T: Pod>(&self) -> Vec<T> {
        self.0.chunks(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect()
    }

    /// The answer as a string.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.0).trim_end_matches('\0').to_owned()
    }
}
