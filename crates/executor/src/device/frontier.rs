//! A point in the work of all of a device's streams.

use std::ops::{Index, IndexMut};

use crate::adapter::MAX_STREAMS;

/// Some of a device's commands, with all that they follow. The default has none.
///
/// It holds the number of a batch for each stream, so it stays this small however many commands are added.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Frontier([u64; MAX_STREAMS]);

impl Frontier {
    /// One stream's batches up to a serial.
    #[inline]
    pub(crate) fn at(stream: usize, serial: u64) -> Frontier {
        let mut frontier = Frontier::default();
        frontier[stream] = serial;
        frontier
    }

    /// Adds other commands of the same device.
    #[inline]
    pub fn add(&mut self, other: Frontier) {
        self.0.iter_mut().zip(other.0).for_each(|(own, other)| *own = other.max(*own));
    }

    /// Whether it has no commands.
    #[inline]
    pub fn is_empty(&self) -> bool {
        *self == Frontier::default()
    }
}

impl Index<usize> for Frontier {
    type Output = u64;

    #[inline]
    fn index(&self, stream: usize) -> &u64 {
        &self.0[stream]
    }
}

impl IndexMut<usize> for Frontier {
    #[inline]
    fn index_mut(&mut self, stream: usize) -> &mut u64 {
        &mut self.0[stream]
    }
}
