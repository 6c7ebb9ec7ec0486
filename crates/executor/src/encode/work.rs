//! The parts of a command: places, launches, and what they do to memory.

use std::sync::atomic::Ordering::Relaxed;

use crate::{
    device::Pipeline,
    memory::{Buffer, Image},
};

/// The first byte of a box, and how the box is laid out.
///
/// A `pitch` is the distance in bytes between rows and between slices. It is ignored in a dimension
/// whose extent is one.
#[derive(Clone, Copy)]
pub enum Place<'a> {
    /// Any memory of this process. Addresses within this device's [`Memory::Host`](crate::Memory::Host)
    /// and [`Memory::Shared`](crate::Memory::Shared) buffers are recognised, and need no staging.
    Host {
        /// The first byte. A source is only read.
        pointer: *mut u8,
        /// Row and slice pitch.
        pitch: [u64; 2],
    },
    /// Part of a buffer.
    Buffer {
        /// The buffer.
        buffer: &'a Buffer,
        /// The offset of the first byte.
        offset: u64,
        /// Row and slice pitch.
        pitch: [u64; 2],
    },
    /// Part of an image. The layers of a 1D array count as rows, those of a 2D array as slices.
    Image {
        /// The image.
        image: &'a Image,
        /// The first pixel.
        origin: [u32; 3],
    },
}

impl<'a> Place<'a> {
    /// Host memory, for a box of one row.
    pub fn host(pointer: *const u8) -> Place<'a> {
        Place::Host { pointer: pointer.cast_mut(), pitch: [0; 2] }
    }

    /// Part of a buffer, for a box of one row.
    pub fn buffer(buffer: &'a Buffer, offset: u64) -> Place<'a> {
        Place::Buffer { buffer, offset, pitch: [0; 2] }
    }
}

/// Dispatches that share their memory and do not depend on each other.
#[derive(Clone, Copy)]
pub struct Launch<'a> {
    /// The dispatches; nearly always one.
    pub dispatches: &'a [Dispatch<'a>],
    /// Every buffer range that the shaders are given. One with no access is only kept alive.
    pub buffers: &'a [BufferUse<'a>],
    /// The image at each binding of set zero.
    pub images: &'a [ImageUse<'a>],
    /// What the shaders may do to memory that is not listed.
    pub other_memory: Access,
}

/// One grid of work-groups.
#[derive(Clone, Copy)]
pub struct Dispatch<'a> {
    /// The pipeline.
    pub pipeline: &'a Pipeline,
    /// The argument block, copied at once. The first `push_bytes` of the pipeline are pushed, and the
    /// rest goes to a buffer whose address replaces the `u64` at the pipeline's `overflow_address_at`.
    pub arguments: &'a [u8],
    /// The number of work-groups, within `max_group_count`.
    pub groups: [u32; 3],
}

impl Dispatch<'_> {
    pub(crate) fn group_count(&self) -> u64 {
        self.groups.into_iter().map(u64::from).fold(1, u64::saturating_mul)
    }

    /// Whether one as large has lately taken the device only microseconds.
    pub(crate) fn is_brief(&self) -> bool {
        self.group_count() <= self.pipeline.0.brief_groups.load(Relaxed)
    }
}

/// Whether memory may be read or written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Access {
    /// It may be read.
    pub read: bool,
    /// It may be written.
    pub write: bool,
}

impl Access {
    /// Neither read nor written.
    pub const NONE: Access = Access { read: false, write: false };
    /// Only read.
    pub const READ: Access = Access { read: true, write: false };
    /// Only written.
    pub const WRITE: Access = Access { read: false, write: true };
    /// Read and written.
    pub const READ_WRITE: Access = Access { read: true, write: true };

    pub(super) fn any(self) -> bool {
        self.read || self.write
    }

    pub(crate) fn add(&mut self, other: Access) {
        self.read |= other.read;
        self.write |= other.write;
    }
}

/// What a launch may do to part of a buffer.
#[derive(Clone, Copy)]
pub struct BufferUse<'a> {
    /// The buffer.
    pub buffer: &'a Buffer,
    /// The first byte.
    pub offset: u64,
    /// The number of bytes.
    pub size: u64,
    /// What may happen to them.
    pub access: Access,
}

/// What a launch may do to an image.
#[derive(Clone, Copy)]
pub struct ImageUse<'a> {
    /// The image.
    pub image: &'a Image,
    /// What may happen to it.
    pub access: Access,
}

/// What is acquired or released. Nothing is done to one that was neither imported nor exported.
#[derive(Clone, Copy)]
pub enum Resource<'a> {
    /// A buffer.
    Buffer(&'a Buffer),
    /// An image.
    Image(&'a Image),
}
