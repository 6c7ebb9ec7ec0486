//! Mapping memory objects into the host's address space.
//!
//! A buffer that the host can see is mapped in place, and one in SVM as its allocation is. Anything else is copied out by the map and back by
//! the unmap: to the application's memory with `CL_MEM_USE_HOST_PTR`, and otherwise to memory of
//! our own, which is pinned unless it is too large for that.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use clinker_executor::{self as executor, Buffer};
use opencl_sys::*;

use super::{HostPointer, Location, Memory, Part, Storage, Visit, copy};
use crate::{Device, Error, Event, Queue, Request, Result, Stream, Work, ensure};

/// A region that is mapped.
#[derive(Clone)]
pub(super) struct Mapping {
    pointer: HostPointer,
    /// The host's copy; `None` if the region is mapped in place.
    copy: Option<Location>,
    part: Part,
    extent: [u64; 3],
    /// A writable map has had its turn. One that was cancelled leaves junk in the copy, which must stay there.
    writes_back: Arc<AtomicBool>,
    visit: Option<Arc<Visit>>,
}

/// The result of a map.
pub struct Mapped {
    /// The first byte of the region.
    pub pointer: HostPointer,
    /// For an image, the distance between rows and between slices.
    pub pitch: [usize; 2],
    /// The command's event, if the request wanted one.
    pub event: Option<Arc<Event>>,
}

impl Memory {
    /// `CL_MEM_MAP_COUNT`.
    pub fn map_count(&self) -> usize {
        self.maps.lock().len()
    }

    /// Fails unless the object may be mapped with these flags.
    pub fn check_map(&self, flags: cl_map_flags) -> Result<()> {
        check_map_flags(flags)?;
        self.check_host_access(flags & CL_MAP_READ != 0, flags & !CL_MAP_READ != 0)
    }

    /// Enqueues a map of a box that the caller has checked.
    pub fn map(
        self: &Arc<Self>,
        queue: &Arc<Queue>,
        request: Request<'_>,
        flags: cl_map_flags,
        part: Part,
        extent: [u64; 3],
    ) -> Result<Mapped> {
        self.check_map(flags)?;
        // No flags at all is a common way to ask for all that is allowed.
        let flags = if flags == 0 && self.check_mutable().is_err() { CL_MAP_READ } else { flags };
        let discards = flags == CL_MAP_WRITE_INVALIDATE_REGION;
        let (host, pitch) = self.host_side(queue.device(), part, extent)?;
        let pointer = host.pointer().expect("the host's side of a map is in host memory");
        let in_place = matches!(self.root().0.storage, Storage::Visible { .. });
        // A map for reading changes the host's memory only until it is complete.
        let visit = self.visit((part, extent));
        let (reading, visit) = if flags == CL_MAP_READ { (visit, None) } else { (None, visit) };
        let mapping = Mapping {
            pointer,
            copy: (!in_place).then_some(host),
            part,
            extent,
            writes_back: Arc::default(),
            visit,
        };

        let (memory, Mapping { copy: target, writes_back, .. }) = (self.clone(), mapping.clone());
        let event = queue.enqueue(request, move |stream: &mut Stream| {
            if !discards {
                memory.check_source("a map", (part, extent), 1);
            }
            if in_place && flags != CL_MAP_READ {
                memory.mark(stream, (part, extent), None)?;
            }
            if let Some(allocation) = memory.allocation() {
                // What lies between the rows of an image is mapped too, and must survive.
                let flags = if discards && extent[1] > 1 { CL_MAP_WRITE } else { flags };
                allocation.map(stream, flags, pointer, (extent[1] - 1) * pitch[0] as u64 + extent[0])?;
            } else if let Some(to) = target
                && !discards
                && !memory.is_blank()
            {
                copy(Location::object(memory, part), to, extent).submit(stream)?;
            }
            reading.into_iter().for_each(|visit| visit.end_after(stream));
            writes_back.store(flags != CL_MAP_READ, Relaxed);
            Ok(())
        })?;
        self.maps.lock().push(mapping);
        Ok(Mapped { pointer, pitch, event })
    }

    /// Enqueues the end of a map.
    pub fn unmap(
        self: &Arc<Self>,
        queue: &Arc<Queue>,
        request: Request<'_>,
        pointer: HostPointer,
    ) -> Result<Option<Arc<Event>>> {
        let mut maps = self.maps.lock();
        let index = maps.iter().rposition(|mapping| mapping.pointer == pointer);
        let index = index
            .ok_or_else(|| Error::new(CL_INVALID_VALUE, "the pointer is not of a map of this object"))?;
        let mapping = maps.remove(index);
        drop(maps);

        let (memory, Mapping { copy: source, part, extent, writes_back, visit, .. }) =
            (self.clone(), mapping.clone());
        let work = move |stream: &mut Stream| {
            visit.into_iter().for_each(|visit| visit.end_before(stream));
            match source {
                Some(from) if writes_back.load(Relaxed) => {
                    copy(from, Location::object(memory, part), extent).submit(stream)?
                }
                // Earlier commands may be reading through the mapped pointer.
                Some(from) => stream.keep(from),
                None => memory.allocation().map_or(Ok(()), |allocation| allocation.unmap(stream, pointer))?,
            }
            Ok(())
        };
        queue.enqueue(request, work).inspect_err(|_| self.maps.lock().push(mapping))
    }

    /// Where the host sees a box, and its pitches there.
    fn host_side(
        &self,
        device: &'static Device,
        part: Part,
        extent: [u64; 3],
    ) -> Result<(Location, [usize; 2])> {
        let packed = [extent[0] as usize, (extent[0] * extent[1]) as usize];
        let (offset, pitch) = match (part, &self.layout) {
            (Part::Pixels(origin), Some(layout)) => (layout.offset_of(origin), layout.pitch),
            (Part::Bytes(offset, _), _) => (offset, packed),
            (Part::Pixels(_), None) => unreachable!("only images have pixels"),
        };
        if let Some(pointer) = self.host_pointer {
            // SAFETY: memory given with `CL_MEM_USE_HOST_PTR` holds the whole object and outlasts it.
            return Ok((unsafe { Location::on_host(pointer.plus(offset), pitch) }, pitch));
        }
        let (root, start) = self.root();
        let can_pin = |size: usize| size as u64 <= device.properties().max_host_buffer_bytes;
        let (owner, buffer, offset) = match &root.storage {
            Storage::Visible { buffer, .. } => (device, buffer.clone(), start + offset),
            // Programs use these buffers as pinned memory, and expect the address to stay the same.
            Storage::Buffer { pinned, .. }
                if root.flags & CL_MEM_ALLOC_HOST_PTR != 0 && can_pin(root.size) =>
            {
                let (owner, buffer) = match pinned.get() {
                    Some(pinned) => pinned,
                    None => pin(device, root.size).map(|buffer| pinned.get_or_init(|| (device, buffer)))?,
                };
                (*owner, buffer.clone(), start + offset)
            }
            _ => {
                // The region is aligned as it would be within the whole object.
                let (phase, size) = (offset % Device::BASE_ALIGNMENT, packed[1] * extent[2] as usize);
                if !can_pin(phase + size) {
                    return Ok((Location::unpinned(phase, size, packed)?, packed));
                }
                return Ok((Location::pinned(device, pin(device, phase + size)?, phase, packed), packed));
            }
        };
        Ok((Location::pinned(owner, buffer, offset, pitch), pitch))
    }
}

fn pin(device: &Device, size: usize) -> Result<Buffer> {
    let buffer = device.executor().create_buffer(size as u64, executor::Memory::Host);
    buffer.map_err(|error| Error::from(error).with_code(CL_MAP_FAILURE))
}

/// Fails with `CL_INVALID_VALUE` on map flags that are unknown or contradict each other.
pub fn check_map_flags(flags: cl_map_flags) -> Result<()> {
    let is_valid = flags & !(CL_MAP_READ | CL_MAP_WRITE) == 0 || flags == CL_MAP_WRITE_INVALIDATE_REGION;
    ensure!(is_valid, CL_INVALID_VALUE, "invalid map flags {flags:#x}");
    Ok(())
}
