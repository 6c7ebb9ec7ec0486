//! An allocation that the application names by pointer: shared virtual memory (SVM) or unified shared memory (USM).
//!
//! It is either host memory that the device reaches, or device memory with a *mirror*: host memory at its pointer,
//! which keeps the address its own and holds whatever is mapped.

use std::{ops::Range, sync::Arc};

use clinker_executor::{self as executor, BUFFER_ALIGNMENT, Buffer, Command, Place};
use opencl_sys::*;
use parking_lot::Mutex;

use super::{HostPointer, held::HeldUsers};
use crate::{Device, Result, Stream, ensure};

/// How an allocation was asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AllocationKind {
    /// Coarse-grained SVM.
    Coarse,
    /// Fine-grained SVM.
    Fine,
    /// USM of the host.
    Host,
    /// USM of a device.
    Device,
    /// Shared USM, and whether a device was named for it.
    Shared(bool),
}

impl AllocationKind {
    /// Its place among host, device and shared USM; `None` for SVM.
    pub fn usm_index(self) -> Option<usize> {
        match self {
            AllocationKind::Coarse | AllocationKind::Fine => None,
            AllocationKind::Host => Some(0),
            AllocationKind::Device => Some(1),
            AllocationKind::Shared(_) => Some(2),
        }
    }
}

/// One of the two copies of memory that has a mirror.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Side {
    Mirror,
    Device,
}

/// An allocation of SVM or USM.
pub struct Allocation {
    /// The one device that can use it.
    pub device: &'static Device,
    /// How it was asked for.
    pub kind: AllocationKind,
    /// The flags that it was asked for with.
    pub flags: cl_bitfield,
    buffer: Buffer,
    /// The pointer to the buffer's first byte, which precedes the allocation if that has a large alignment.
    base: u64,
    range: Range<u64>,
    /// What is mapped in the mirror, and whether for writing. It changes as commands are submitted, so it follows
    /// their dependencies.
    maps: Mutex<Vec<(Range<u64>, bool)>>,
    pub(crate) held: Arc<HeldUsers>,
}

impl Allocation {
    /// The size is not zero, and the alignment is a power of two.
    pub(super) fn new(
        device: &'static Device,
        kind: AllocationKind,
        flags: cl_bitfield,
        size: u64,
        alignment: u64,
    ) -> Result<Allocation> {
        use executor::Memory::{Mirrored, Shared};
        let properties = device.properties();
        let create =
            |memory| device.addressed_buffer(size + alignment.saturating_sub(BUFFER_ALIGNMENT), memory);
        let buffer = match kind {
            AllocationKind::Coarse | AllocationKind::Device if !properties.shared_memory => create(Mirrored),
            AllocationKind::Coarse | AllocationKind::Device if !properties.unified_memory => create(Mirrored)
                .or_else(|error| {
                    log::warn!("{size} bytes that are meant for the device go to host memory: {error}");
                    create(Shared)
                }),
            _ => create(Shared),
        }?;
        let base = buffer.mirror().or(buffer.host_pointer()).expect("both kinds have a host address");
        let base = base.as_ptr().expose_provenance() as u64;
        let start = base.next_multiple_of(alignment);
        let (maps, held) = Default::default();
        Ok(Allocation { device, kind, flags, buffer, base, range: start..start + size, maps, held })
    }

    /// The pointer that the application was given.
    #[inline]
    pub fn address(&self) -> u64 {
        self.range.start
    }

    /// The size that was asked for.
    #[inline]
    pub fn size(&self) -> u64 {
        self.range.end - self.range.start
    }

    /// Fails with `CL_INVALID_VALUE` unless so many bytes follow a pointer into the allocation.
    pub fn check_room(&self, pointer: HostPointer, size: usize) -> Result<()> {
        let room = self.range.end - pointer.address();
        ensure!(
            size as u64 <= room,
            CL_INVALID_VALUE,
            "{size} bytes exceed the {room} left in the allocation"
        );
        Ok(())
    }

    /// The buffer, and the offset in it of an address within the allocation.
    #[inline]
    pub(crate) fn buffer_at(&self, address: u64) -> (&Buffer, u64) {
        (&self.buffer, address - self.base)
    }

    pub(super) fn has_mirror(&self) -> bool {
        self.buffer.mirror().is_some()
    }

    /// Whether the host finds the contents at all of some addresses, and not merely a place for them.
    pub(super) fn is_on_host(&self, span: &Range<u64>) -> bool {
        !self.has_mirror()
            || self.maps.lock().iter().any(|(range, _)| range.start <= span.start && span.end <= range.end)
    }

    /// Brings one side up to date at those of some addresses that are mapped.
    pub(super) fn update_mapped(&self, stream: &mut Stream, span: &Range<u64>, side: Side) -> Result<()> {
        let maps = self.maps.lock().clone();
        for (range, _) in maps.into_iter().filter(|&(_, is_writable)| is_writable || side == Side::Mirror) {
            self.update(stream, range.start.max(span.start)..range.end.min(span.end), side)?;
        }
        Ok(())
    }

    /// Copies a range within the allocation to one side from the other.
    fn update(&self, stream: &mut Stream, range: Range<u64>, side: Side) -> Result<()> {
        if range.is_empty() {
            return Ok(());
        }
        stream.device().check_svm()?;
        let (buffer, offset) = self.buffer_at(range.start);
        let (mirror, device) = (Place::host(range.start as *mut u8), Place::buffer(buffer, offset));
        let (from, to) = if side == Side::Mirror { (device, mirror) } else { (mirror, device) };
        stream.keep(self.buffer.clone());
        // SAFETY: the mirror holds the range, and is kept until the command is complete.
        unsafe { stream.submit(&Command::Copy { from, to, extent: [range.end - range.start, 1, 1] }) }
    }

    /// The steps of a map of a range within the allocation.
    pub fn map(
        &self,
        stream: &mut Stream,
        flags: cl_map_flags,
        pointer: HostPointer,
        size: u64,
    ) -> Result<()> {
        if !self.has_mirror() {
            return Ok(());
        }
        let range = pointer.address()..pointer.address() + size;
        if flags != CL_MAP_WRITE_INVALIDATE_REGION {
            self.update(stream, range.clone(), Side::Mirror)?;
        }
        // No flags at all is a common way to ask for both.
        self.maps.lock().push((range, flags != CL_MAP_READ));
        Ok(())
    }

    /// The steps that end the latest map at a pointer, if there is one.
    pub fn unmap(&self, stream: &mut Stream, pointer: HostPointer) -> Result<()> {
        let mut maps = self.maps.lock();
        let index = maps.iter().rposition(|(range, _)| range.start == pointer.address());
        let Some((range, true)) = index.map(|index| maps.remove(index)) else { return Ok(()) };
        drop(maps);
        self.update(stream, range, Side::Device)
    }
}
