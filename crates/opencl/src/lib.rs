//! The OpenCL C API, as a drop-in library and an ICD.
