//! Vulkan devices, memory, pipelines and submission.
//!
//! What [`Command`]s do to a [`Device`]'s memory is always as if they ran one after another in the order of their
//! submission, whichever threads made them. A command's [`Ticket`] completes after those of the commands that it was
//! told to follow, which for [`Device::submit`] is all earlier ones. Underneath, commands are batched, reordered and
//! spread over several queues, and overlap wherever their accesses do not conflict.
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
    device::{Binding, Frontier, Pipeline, PipelineCache, PipelineDesc, Semaphore, Statistics},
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
    stream::{Options, Ticket},
};
