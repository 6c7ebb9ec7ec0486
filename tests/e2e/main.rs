//! End-to-end tests: each drives the built library through the C API. A test starts with
//! [`harness::session`], which also makes it fail on invalid SPIR-V or a validation message.

mod buffers;
mod events;
mod harness;
mod image_transfers;
mod misuse;
mod platform;
mod raw;
mod shared_memory;
mod task;
