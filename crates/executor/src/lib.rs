//! Vulkan devices, memory, pipelines and submission.
//!
//! Each [`Device`] runs one stream of [`Command`]s. The result is always as if they ran one after another
//! in the order of the [`Device::submit`] calls, whichever threads made them, and their [`Ticket`]s
//! complete in that order. So a command needs no explicit dependency on an earlier one of the same
//! device. Underneath, commands are batched, and overlap wherever their accesses do not conflict.
//!
//! [`Buffer`], [`Image`] and [`Pipeline`] are cheap, cloneable handles. Drop them at any time: a
//! command keeps what it names alive. Devices are never torn down.

mod aperture;
mod background;
mod batch;
mod buffer;
mod clock;
mod command;
mod copy;
mod device;
mod error;
mod external;
mod fill;
mod float_mode;
mod format;
mod hazard;
mod heap;
mod host_copy;
mod image;
mod instance;
mod launch;
mod limits;
mod matrices;
mod pacing;
mod physical;
mod pipeline;
mod process;
mod properties;
mod recorder;
mod recording;
mod recovery;
mod region;
mod scribe;
mod script;
mod semaphore;
mod shaders;
mod sparse;
mod stream;
mod tally;
mod ticket;
mod transfer;

use std::sync::{Mutex, MutexGuard, PoisonError, TryLockError};

pub use buffer::{BUFFER_ALIGNMENT, Buffer, Memory};
pub use clock::now;
pub use command::*;
pub use device::Device;
pub use error::{Error, Result};
pub use external::{Export, External, ExternalSupport, MemoryHandle, Resource, give_copy};
pub use float_mode::in_default_float_mode;
pub use format::*;
pub use image::{Image, ImageDesc, Shape, Swizzle};
pub use instance::{devices, try_devices};
pub use matrices::MatrixProduct;
pub use pipeline::{Binding, Pipeline, PipelineCache, PipelineDesc};
pub use process::{delegate, spawn};
pub use properties::*;
pub use recording::{Draft, Recording};
pub use semaphore::{Semaphore, SemaphoreHandle};
pub use ticket::Ticket;

/// Locks a mutex, poisoned or not: one caught panic must not fail every later call of the application.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Like [`lock`], unless another thread has it.
fn try_lock<T>(mutex: &Mutex<T>) -> Option<MutexGuard<'_, T>> {
    match mutex.try_lock() {
        Ok(guard) => Some(guard),
        Err(TryLockError::Poisoned(guard)) => Some(guard.into_inner()),
        Err(TryLockError::WouldBlock) => None,
    }
}

const KIB: u64 = 1 << 10;
const MIB: u64 = 1 << 20;
