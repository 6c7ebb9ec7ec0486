//! What the samples, the benchmark and the tests share: a client for any OpenCL library.

mod client;

pub use client::*;
/// OpenCL's types and constants.
pub use opencl_sys as sys;
