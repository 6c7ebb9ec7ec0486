//! The work that a device can be given.

use super::{
    recording::Recording,
    work::{Launch, Place, Resource},
};
use crate::device::Semaphore;

/// One piece of a device's work.
#[derive(Clone, Copy)]
pub enum Command<'a> {
    /// Runs a pipeline. A launch that takes several dispatches passes them together, so that they get
    /// one ticket and no barriers between them.
    Launch(Launch<'a>),
    /// Copies a box of bytes between any two places, which must not overlap.
    Copy {
        /// The source.
        from: Place<'a>,
        /// The destination.
        to: Place<'a>,
        /// Bytes in a row (for images too), rows in a slice, and slices. A plain copy is `[n, 1, 1]`.
        extent: [u64; 3],
    },
    /// Repeats a pattern over a box of bytes, starting it afresh in each row.
    Fill {
        /// The destination.
        to: Place<'a>,
        /// As for a copy. A row holds a whole number of patterns.
        extent: [u64; 3],
        /// From 1 to 128 bytes. For an image, one pixel in the image's format.
        pattern: &'a [u8],
    },
    /// Runs the commands of a recording, as one.
    Replay(&'a Recording),
    /// Deals with another API or process.
    External(External<'a>),
    /// Does nothing. Its ticket completes with all that it follows.
    Marker,
}

/// A step that deals with whoever else has some memory or a semaphore.
#[derive(Clone, Copy)]
pub enum External<'a> {
    /// Takes memory over, with what others have written to it.
    Acquire(Resource<'a>),
    /// Gives it back, with what earlier commands have written.
    Release(Resource<'a>),
    /// Holds the commands that follow it until a semaphore is signalled. Its signal must have been submitted.
    Wait(&'a Semaphore),
    /// Signals a semaphore after all earlier commands. The signal is submitted when the call returns.
    Signal(&'a Semaphore),
}
