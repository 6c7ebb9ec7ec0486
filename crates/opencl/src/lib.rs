//! The OpenCL C API, as a drop-in library and an ICD.
//!
//! Functions here check handles and arguments and answer queries; the objects live in `clinker-runtime`.

#![allow(non_snake_case, non_upper_case_globals, reason = "the names are OpenCL's")]
#![allow(clippy::too_many_arguments, reason = "the signatures are OpenCL's")]

mod absent;
mod args;
mod buffer;
mod command_buffer;
mod commands;
mod context;
mod device;
mod dispatch;
mod enqueue;
mod entry;
mod event;
mod external;
mod gl;
mod image;
mod image_transfer;
mod info;
mod kernel;
mod kernel_info;
mod language;
mod memory;
mod mutable_dispatch;
mod platform;
mod program;
mod queue;
mod rect;
mod sampler;
mod semaphore;
mod spirv_queries;
mod svm;
mod usm;

/// What nearly every entry point needs.
mod prelude {
    pub(crate) use std::{ffi::c_void, ptr, sync::Arc};

    pub(crate) use clinker_runtime::{
        Blocking, Context, Device, Error, Event, Memory, Object, Queue, Repeatable, Result, bail, ensure,
        memory::HostPointer,
    };
    pub(crate) use opencl_sys::*;

    pub(crate) use crate::{
        args::{self, UserData},
        enqueue::Enqueue,
        entry::entry,
        info::{InfoOut, Written},
    };
}
