//! Vulkan devices, memory, pipelines and submission.
//!
//! Each [`Device`] runs one stream of [`Command`]s. The result is always as if they ran one after another
//! in the order of the [`Device::submit`] calls, whichever threads made them, and their [`Ticket`]s
//! complete in that order. So a command needs no explicit dependency on an earlier one of the same
//! device. Underneath, commands are batched, and overlap wherever their accesses do not conflict.
//!
//! [`Buffer`], [`Image`] and [`Pipeline`] are cheap, cloneable handles. Drop them at any time: a
//! command keeps what it names alive. Devices are never torn down.
//!
//! The modules are layers. Each imports only from those before it in this order, which `tests/layers.rs` checks:
//! `error`, `host`, `adapter`, `device`, `memory`, `encode`, `stream`, `transfer`, `api`, `listing`.

mod adapter;
mod api;
mod device;
mod encode;
mod error;
mod host;
mod listing;
mod memory;
mod stream;
mod transfer;

pub use self::{
    adapter::{
        Channel, DeviceKind, ExternalSupport, Features, FloatControls, Format, FormatSupport, ImageLimits,
        Mask, MatrixProduct, MemoryHandle, Properties, Quirks, SemaphoreHandle, Shape, SubgroupOperations,
        Swizzle, loader_errors,
    },
    api::Device,
    device::{Binding, Pipeline, PipelineCache, PipelineDesc, Semaphore, Statistics},
    encode::{
        Access, BufferUse, Command, Dispatch, External, ImageUse, Launch, Place, Recording, RecordingBuilder,
        Resource,
    },
    error::{Error, Result},
    host::{
        give_copy, in_default_float_mode, now,
        process::{delegate, is_forked, spawn},
    },
    listing::{Listing, devices, try_devices},
    memory::{BUFFER_ALIGNMENT, Buffer, Export, Image, ImageDesc, Memory},
    stream::Ticket,
};
