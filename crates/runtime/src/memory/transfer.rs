//! The work of copies and fills.

use std::{ops::Range, sync::Arc};

use clinker_executor::{Buffer, Command, Options, Place};
use opencl_sys::CL_MAP_FAILURE;
use smallvec::SmallVec;

use super::{
    Allocation, HostPointer, Memory, Storage,
    allocation::Side,
    held::{HeldUsers, Listed},
    watch::note_transfer,
};
use crate::{Context, Device, Error, Repeatable, Result, Stream, check};

/// Where a box starts in a memory object. The caller has checked that it fits.
#[derive(Clone, Copy)]
pub enum Part {
    /// In a buffer: the first byte, and the row and slice pitch.
    Bytes(usize, [usize; 2]),
    /// In an image: the first pixel.
    Pixels([usize; 3]),
}

/// One end of a transfer, which keeps its memory object alive while the command waits.
#[derive(Clone)]
pub struct Location(End);

#[derive(Clone)]
enum End {
    Object(Arc<Memory>, Part),
    Host(HostPointer, [usize; 2]),
    /// SVM or USM, for a command that takes such pointers.
    Allocated(Arc<Allocation>, HostPointer),
    /// The same, given as host memory.
    AllocatedHost(Arc<Allocation>, HostPointer, [usize; 2]),
    /// Host memory that one device reaches directly.
    Pinned {
        owner: &'static Device,
        buffer: Buffer,
        offset: usize,
        pitch: [usize; 2],
    },
    /// Ordinary host memory of our own, in the spare capacity of `storage`.
    Unpinned {
        storage: Arc<Vec<u8>>,
        pointer: HostPointer,
        pitch: [usize; 2],
    },
}

/// Some addresses in an allocation, not all of which are mapped.
type Unmapped<'a> = (&'a Allocation, Range<u64>);

impl Location {
    /// Part of a memory object.
    pub fn object(memory: Arc<Memory>, part: Part) -> Location {
        Location(End::Object(memory, part))
    }

    /// The application's memory, with its row and slice pitch.
    ///
    /// # Safety
    /// The memory holds the box that is transferred, until the command is complete.
    #[inline]
    pub unsafe fn host(context: &Context, pointer: HostPointer, pitch: [usize; 2]) -> Location {
        Location(match context.addresses().allocation_at(pointer) {
            Some(allocation) => End::AllocatedHost(allocation, pointer, pitch),
            None => End::Host(pointer, pitch),
        })
    }

    /// Like [`Location::host`], for what the host itself sees there, even in an allocation that is not mapped.
    ///
    /// # Safety
    /// Likewise.
    pub(super) unsafe fn on_host(pointer: HostPointer, pitch: [usize; 2]) -> Location {
        Location(End::Host(pointer, pitch))
    }

    /// A range that lies either within one allocation of SVM or USM, or in ordinary host memory.
    ///
    /// # Safety
    /// Ordinary memory holds `size` bytes until the command is complete.
    pub unsafe fn at_address(context: &Context, pointer: HostPointer, size: usize) -> Result<Location> {
        Ok(Location(match context.addresses().allocation_at(pointer) {
            Some(allocation) => {
                allocation.check_room(pointer, size).map(|()| End::Allocated(allocation, pointer))?
            }
            None => End::Host(pointer, [0; 2]),
        }))
    }

    pub(super) fn pinned(
        owner: &'static Device,
        buffer: Buffer,
        offset: usize,
        pitch: [usize; 2],
    ) -> Location {
        Location(End::Pinned { owner, buffer, offset, pitch })
    }

    /// New host memory for a map, so many bytes after an address that is aligned like a buffer.
    pub(super) fn unpinned(offset: usize, size: usize, pitch: [usize; 2]) -> Result<Location> {
        let mut storage = Vec::<u8>::new();
        let reserved = storage.try_reserve_exact(Device::BASE_ALIGNMENT + offset + size);
        reserved.map_err(|_| Error::new(CL_MAP_FAILURE, format!("the host has no room for {size} bytes")))?;
        let start = storage.as_mut_ptr();
        let pointer = HostPointer(start).plus(start.align_offset(Device::BASE_ALIGNMENT) + offset);
        Ok(Location(End::Unpinned { storage: Arc::new(storage), pointer, pitch }))
    }

    /// The host address of the first byte, unless this is a memory object.
    pub(super) fn pointer(&self) -> Option<HostPointer> {
        match &self.0 {
            End::Object(..) => None,
            End::Host(pointer, _)
            | End::Allocated(_, pointer)
            | End::AllocatedHost(_, pointer, _)
            | End::Unpinned { pointer, .. } => Some(*pointer),
            End::Pinned { buffer, offset, .. } => HostPointer::of(buffer).map(|base| base.plus(*offset)),
        }
    }

    fn part(&self) -> Option<(&Memory, Part)> {
        if let End::Object(memory, part) = &self.0 { Some((memory, *part)) } else { None }
    }

    #[inline]
    fn held_users(&self) -> Option<Arc<HeldUsers>> {
        let allocation = match &self.0 {
            End::Object(memory, _) => memory.allocation(),
            End::Allocated(allocation, _) | End::AllocatedHost(allocation, ..) => Some(allocation),
            _ => None,
        };
        allocation.map(|allocation| allocation.held.clone())
    }

    /// The allocation and the addresses of a box that is given as host memory, but is to be found on the device. A buffer
    /// that is read or written at its own pointer is thereby brought to the host, or from it.
    #[inline]
    fn unmapped(&self, other: &Location, extent: [u64; 3]) -> Option<Unmapped<'_>> {
        let End::AllocatedHost(allocation, pointer, pitch) = &self.0 else { return None };
        let length = extent[0] + (extent[1] - 1) * pitch[0] as u64 + (extent[2] - 1) * pitch[1] as u64;
        let span = pointer.address()..pointer.address() + length;
        let is_own = other.own_pointer() == Some(*pointer);
        (!is_own && !allocation.is_on_host(&span)).then_some((allocation, span))
    }

    /// The address of the first byte, if this is part of an object that is the memory at its host pointer.
    fn own_pointer(&self) -> Option<HostPointer> {
        let (memory, part) = self.part().filter(|(memory, _)| memory.allocation().is_some())?;
        let offset = match part {
            Part::Bytes(start, _) => start,
            Part::Pixels(origin) => memory.layout?.offset_of(origin),
        };
        Some(memory.host_pointer?.plus(offset))
    }

    #[inline]
    fn place(&self, stream: &mut Stream, write: bool, unmapped: &Option<Unmapped<'_>>) -> Result<Place<'_>> {
        let device = stream.device();
        if write && let End::Object(memory, _) = &self.0 {
            memory.note_transfer();
        }
        let widen = |pitch: &[usize; 2]| pitch.map(|bytes| bytes as u64);
        Ok(match &self.0 {
            End::Object(memory, Part::Bytes(start, pitch)) => {
                let (buffer, offset) = memory.buffer(device, write)?;
                Place::Buffer { buffer, offset: offset + *start as u64, pitch: widen(pitch) }
            }
            End::Object(memory, Part::Pixels(origin)) if matches!(memory.storage, Storage::Image(_)) => {
                Place::Image { image: memory.image(device, write)?, origin: origin.map(|at| at as u32) }
            }
            End::Object(memory, Part::Pixels(origin)) => {
                let ((buffer, offset), layout) = (memory.buffer(device, write)?, memory.image_layout()?);
                Place::Buffer {
                    buffer,
                    offset: offset + layout.offset_of(*origin) as u64,
                    pitch: widen(&layout.pitch),
                }
            }
            End::Host(pointer, pitch) => Place::Host { pointer: pointer.get(), pitch: widen(pitch) },
            End::Allocated(allocation, pointer) => {
                let (buffer, offset) = allocation.buffer_at(pointer.address());
                Place::buffer(buffer, offset)
            }
            End::AllocatedHost(allocation, pointer, pitch) if let Some((_, span)) = unmapped => {
                device.check_svm()?;
                allocation.update_mapped(stream, span, Side::Device)?;
                let (buffer, offset) = allocation.buffer_at(pointer.address());
                Place::Buffer { buffer, offset, pitch: widen(pitch) }
            }
            End::AllocatedHost(allocation, pointer, pitch) => {
                // A device holds only those pages that it reaches itself.
                if allocation.has_mirror() || allocation.device != device {
                    stream.keep(allocation.clone());
                }
                Place::Host { pointer: pointer.get(), pitch: widen(pitch) }
            }
            End::Pinned { owner, buffer, offset, pitch } if *owner == device => {
                Place::Buffer { buffer, offset: *offset as u64, pitch: widen(pitch) }
            }
            End::Unpinned { storage, pointer, pitch } => {
                stream.keep(storage.clone());
                Place::Host { pointer: pointer.get(), pitch: widen(pitch) }
            }
            End::Pinned { buffer, pitch, .. } => {
                stream.keep(buffer.clone());
                let pointer = self.pointer().expect("pinned memory has a host address").get();
                Place::Host { pointer, pitch: widen(pitch) }
            }
        })
    }
}

/// Copies a box of bytes in a row, rows and slices. The two ends do not overlap.
#[inline]
pub fn copy(from: Location, to: Location, extent: [u64; 3]) -> impl Repeatable {
    Listed([from.held_users(), to.held_users()], move |stream: &mut Stream| {
        if extent.contains(&0) {
            return Ok(());
        }
        if check::is_on() {
            note_transfer(stream, from.part(), (to.part(), to.pointer()), extent)?;
        }
        let (source, dest) = (from.unmapped(&to, extent), to.unmapped(&from, extent));
        let (from, to) = (from.place(stream, false, &source)?, to.place(stream, true, &dest)?);
        // SAFETY: `Location::host` requires that host memory lasts until the command is complete.
        unsafe { stream.submit(&Command::Copy { from, to, extent }) }?;
        dest.map_or(Ok(()), |(allocation, span)| allocation.update_mapped(stream, &span, Side::Mirror))
    })
}

/// Repeats a pattern over a box.
pub fn fill(to: Location, extent: [u64; 3], pattern: &[u8]) -> impl Repeatable + use<> {
    let pattern = SmallVec::<[u8; 16]>::from_slice(pattern);
    Listed([to.held_users()], move |stream: &mut Stream| {
        if extent.contains(&0) {
            return Ok(());
        }
        if check::is_on() {
            note_transfer(stream, None, (to.part(), None), extent)?;
        }
        let to = to.place(stream, true, &None)?;
        // SAFETY: `Location::host` requires that host memory lasts until the command is complete.
        unsafe { stream.submit(&Command::Fill { to, extent, pattern: &pattern }) }
    })
}

/// Gives a new object its first contents, and returns once the host's memory is free again.
///
/// # Safety
/// The host's memory holds the box for the length of this call.
pub(super) unsafe fn initialize(
    device: &'static Device,
    (host, pitch): (HostPointer, [usize; 2]),
    (memory, part): (&Arc<Memory>, Part),
    extent: [u64; 3],
) -> Result<()> {
    // SAFETY: the caller's contract, with the wait below.
    let from = unsafe { Location::host(&memory.context, host, pitch) };
    let is_allocated = matches!(from.0, End::AllocatedHost(..));
    let work = copy(from, Location::object(memory.clone(), part), extent);
    let (done, host_step) = Stream::run(&memory.context, device, Options::default(), work)?;
    if is_allocated || host_step.is_some() || done.last.borrows_host_memory() {
        done.last.wait()?;
    }
    host_step.into_iter().for_each(|step| step());
    Ok(())
}

/// Copies from the host outside any queue, and returns once the host memory is free again.
///
/// # Safety
/// `from` holds the box for the length of this call.
pub(crate) unsafe fn upload(device: &Device, from: Place<'_>, to: Place<'_>, extent: [u64; 3]) -> Result<()> {
    let command = Command::Copy { from, to, extent };
    let traced =
        crate::trace::is_on().then(|| crate::trace::step(device, Default::default(), &command, None));
    // SAFETY: the caller's contract, with the wait below.
    let ticket = unsafe { device.executor().submit(&command, traced.is_some()) }?;
    traced.into_iter().for_each(|step| step.submitted(&ticket));
    if ticket.borrows_host_memory() {
        ticket.wait()?;
    }
    Ok(())
}
