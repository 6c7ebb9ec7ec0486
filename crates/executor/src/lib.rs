//! Vulkan devices, memory, pipelines and submission.
//!
//! Each [`Device`] runs one stream of [`Command`]s. The result is always as if they ran one after another
//! in the order of the [`Device::submit`] calls, whichever threads made them, and their [`Ticket`]s
//! complete in that order. So a command needs no explicit dependency on an earlier one of the same
//! device. Underneath, commands are batched, and overlap wherever their accesses do not conflict.
//!
//! [`Buffer`], [`Image`] and [`Pipeline`] are cheap, cloneable handles. Drop them at any time: a
//! command keeps what it names alive. Devices are never torn down.

mod command;
mod error;
mod format;
mod pending;
mod properties;

pub use command::*;
pub use error::{Error, Result};
pub use format::*;
pub use pending::*;
pub use properties::*;
