//! OpenCL's objects and their rules.
//!
//! Objects are shared through `Arc`, and applications name them by the handles of [`Object`]. Commands go
//! through a [`Queue`], which holds back those that must wait for the host and hands the rest straight to
//! the device's stream.

mod backlog;
mod callbacks;
mod capabilities;
pub mod check;
pub mod command_buffer;
mod concurrency;
mod context;
mod device;
mod error;
mod event;
pub mod gl;
mod handle;
mod kernel;
pub mod memory;
mod platform;
pub mod process;
mod program;
mod queue;
mod sampler;
mod semaphore;
pub mod settings;
mod sharing;
pub mod specialize;
mod stream;
mod target;
pub mod trace;
mod versions;

pub use callbacks::{Destructors, make_room_for_callback};
pub use capabilities::{Capability, version};
pub use clinker_executor::loader_errors;
pub use context::{Context, Notify};
pub use device::Device;
pub use error::{Error, Result};
pub use event::Event;
pub use handle::{Handle, Object, Table, set_dispatch_table};
pub use kernel::{AddressKind, Kernel, Launch, NdRange, Needs};
pub use memory::Memory;
pub use platform::Platform;
pub use program::{
    Binary, BinaryKind, Build, CacheUsage, Executable, Program, cache_usage, clear_cache, single_fp_config,
    statistics, try_cache,
};
pub use queue::{Blocking, Queue, Request};
pub use sampler::Sampler;
pub use semaphore::{Role, Semaphore};
pub use stream::{BoxedWork, Repeatable, Stream, Work};
