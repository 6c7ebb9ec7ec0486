//! End-to-end tests: each drives the built library through the C API. A test starts with
//! [`harness::session`], which also makes it fail on invalid SPIR-V or a validation message.

mod harness;
mod task;
