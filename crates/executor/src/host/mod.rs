//! The host, with no Vulkan in it: the process, its threads and clock, and its memory.

mod copy;
mod fd;
mod fence;
mod float_mode;
pub(crate) mod process;
mod strided;
mod sync;
mod units;

pub(crate) use self::{
    copy::HostCopy,
    fence::device_fence,
    strided::{Extent, Strided, coalesce, pieces, volume},
    sync::{lock, lock_spinning, try_lock},
    units::{KIB, MIB, cores, page_bytes},
};
pub use self::{fd::give_copy, float_mode::in_default_float_mode, units::now};
