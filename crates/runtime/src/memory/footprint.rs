//! Where a memory object's bytes are, as far as is needed to tell whether two objects share any.

use clinker_executor::BUFFER_ALIGNMENT;
use clinker_translator::Facts;

use super::{Allocation, Memory, Storage};
use crate::Device;

const _: () = assert!(
    BUFFER_ALIGNMENT.is_multiple_of(Facts::ALIGNMENT)
        && (Device::BASE_ALIGNMENT as u64).is_multiple_of(Facts::ALIGNMENT)
);

/// The space of memory whose address is the same on every device that can use it.
const ADDRESSED: usize = 0;
/// The space of another API's memory. Two objects may have been made from the same, so each takes all of it.
const FOREIGN: usize = 1;
/// The space of the application's own memory, by host address. It is imported in whole pages.
const HOST: usize = 2;

/// A range of bytes. Each end is a space and an offset in it; an object with storage of its own is a space.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Footprint {
    pub start: (usize, u64),
    pub end: (usize, u64),
    pub size: u64,
    /// Has the low bits of the pointer to it.
    pub pointer: u64,
    /// The allocation around it is whole blocks of [`Facts::ALIGNMENT`].
    pub is_padded: bool,
}

impl Footprint {
    /// Null pointers reach nothing, but two of them are equal, which pointers to separate memory never are.
    pub const NULL: Footprint = Footprint::new(ADDRESSED, 0, 1);

    const fn new(space: usize, offset: u64, size: u64) -> Footprint {
        Footprint {
            start: (space, offset),
            end: (space, offset + size),
            size,
            pointer: offset,
            is_padded: true,
        }
    }

    /// What a pointer outside every allocation may reach by an offset.
    pub const ANY_ALLOCATION: Footprint =
        Footprint { is_padded: false, ..Footprint::new(ADDRESSED, 0, u64::MAX) };

    /// A whole allocation of SVM or USM.
    pub fn of_svm(allocation: &Allocation) -> Footprint {
        let (buffer, offset) = allocation.buffer_at(allocation.address());
        Footprint::new(ADDRESSED, buffer.address() + offset, allocation.size())
    }

    /// The same memory, reached from an address within it.
    pub fn seen_from(self, pointer: u64) -> Footprint {
        Footprint { pointer, ..self }
    }

    /// Whether it has [`ArgFacts::aligned`](clinker_translator::ArgFacts::aligned).
    #[inline]
    pub fn is_aligned(&self) -> bool {
        self.is_padded && self.pointer.is_multiple_of(Facts::ALIGNMENT)
    }
}

impl Memory {
    /// Whether the object is aligned, and shares bytes only with the sub-buffers and images made from it.
    #[inline]
    pub(crate) fn stands_alone(&self) -> bool {
        self.foreign.is_none()
            && match self.storage {
                Storage::Alias { .. } => false,
                Storage::Visible { .. } => self.host_pointer.is_none(),
                Storage::Buffer { .. } | Storage::Image(_) => true,
            }
    }

    /// The bytes that a kernel reaches through this object. Where `CL_MEM_USE_HOST_PTR` makes a copy, objects that
    /// share a host array share nothing on a device.
    #[inline]
    pub(crate) fn footprint(&self) -> Footprint {
        let ((root, start), size) = (self.root(), self.size as u64);
        let own = Footprint::new(std::ptr::from_ref(root).addr(), start as u64, size);
        match &root.storage {
            _ if root.foreign.is_some() => Footprint {
                start: (FOREIGN, 0),
                end: (FOREIGN, u64::MAX),
                is_padded: (root.size as u64).is_multiple_of(Facts::ALIGNMENT),
                ..own
            },
            Storage::Visible { allocation: None, .. } if let Some(host) = root.host_pointer => {
                Footprint::new(HOST, host.plus(start).get::<u8>().addr() as u64, size)
            }
            Storage::Visible { buffer, offset, .. } => {
                Footprint::new(ADDRESSED, buffer.address() + offset + start as u64, size)
            }
            _ => own,
        }
    }
}
