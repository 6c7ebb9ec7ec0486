//! End-to-end tests: each drives the built library through the C API. A test starts with
//! [`harness::session`], which also makes it fail on invalid SPIR-V or a validation message.

mod accuracy;
mod buffers;
mod build_process;
mod command;
mod command_buffers;
mod entry_points;
mod events;
mod external;
mod faults;
mod files;
mod gl_sharing;
mod harness;
mod host_process;
mod image_transfers;
mod indices;
mod launches;
mod lesser_devices;
mod life;
mod load;
mod loading;
mod matrices;
mod misuse;
mod model;
mod platform;
mod programs;
mod raw;
mod saved_source;
mod semaphores;
mod shared_memory;
mod spec_constants;
mod sub_group_queries;
mod task;
mod trial;
mod typed_scalars;
mod versions;
