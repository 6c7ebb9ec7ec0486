//! What the checks know of a buffer between commands: which bytes have been written, or what the host's memory held.

use std::{
    ops::Range,
    slice,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
};

use clinker_executor::{self as executor, Buffer, Command, Place};
use parking_lot::Mutex;

use super::{HostPointer, Memory, Part};
use crate::{
    Result, Stream,
    check::{self, Check, Notice, Reservation},
};

/// A box of a buffer's bytes: its first byte in the root buffer, and its pitches.
type Corner = (u64, [u64; 2]);

/// The mark of a byte that has been written.
const WRITTEN: &[u8] = &[u8::MAX];

pub(crate) enum Watch {
    /// A [mark](clinker_translator::CheckInput::Marks) for each byte of a buffer that was made without contents.
    Marks {
        buffer: Buffer,
        _reservation: Reservation,
    },
    Host(Arc<Snapshot>),
    /// The check that it goes without, and why.
    LeftOut(Check, String),
}

/// The memory of a `CL_MEM_USE_HOST_PTR` buffer, as the last command that could change it left it.
pub(crate) struct Snapshot {
    pointer: HostPointer,
    bytes: Mutex<Vec<u8>>,
    /// How many maps and commands may be changing the memory.
    visits: AtomicUsize,
    _reservation: Reservation,
}

/// A time during which some of that memory may change.
pub(crate) struct Visit {
    snapshot: Arc<Snapshot>,
    range: Range<usize>,
}

impl Watch {
    /// The watch for a new buffer that has memory of its own.
    #[cold]
    pub(super) fn new(memory: &Memory, has_contents: bool) -> Result<Option<Box<Watch>>> {
        let (device, size, chosen) = (memory.context.devices()[0], memory.size as u64, check::chosen());
        let (check, watch) = match memory.host_pointer {
            Some(pointer) if chosen.has(Check::HostPointers) && memory.allocation().is_none() => {
                let mut bytes = Vec::new();
                let reserved = Reservation::allocate(device, size, || bytes.try_reserve_exact(memory.size));
                let snapshot = |((), _reservation)| {
                    // SAFETY: memory given with `CL_MEM_USE_HOST_PTR` holds the whole buffer, which no command has yet.
                    bytes.extend_from_slice(unsafe { slice::from_raw_parts(pointer.get(), memory.size) });
                    Watch::Host(Arc::new(Snapshot {
                        pointer,
                        bytes: bytes.into(),
                        visits: 0.into(),
                        _reservation,
                    }))
                };
                (Check::HostPointers, reserved.map(snapshot))
            }
            _ if has_contents || !chosen.has(Check::Uninitialized) => return Ok(None),
            _ if memory.fixed_address => (Check::Uninitialized, Err("since it has a fixed address".into())),
            _ if memory.context.devices().len() > 1 => {
                (Check::Uninitialized, Err("since the context has several devices".into()))
            }
            _ => {
                let allocate = || device.executor().create_buffer(size, executor::Memory::Device);
                let marks = Reservation::allocate(device, size, allocate);
                if let Ok((buffer, _)) = &marks {
                    let clear =
                        Command::Fill { to: Place::buffer(buffer, 0), extent: [size, 1, 1], pattern: &[0] };
                    // SAFETY: no host memory is used.
                    unsafe { device.executor().submit(&clear, false) }?.wait()?;
                }
                (
                    Check::Uninitialized,
                    marks.map(|(buffer, _reservation)| Watch::Marks { buffer, _reservation }),
                )
            }
        };
        Ok(Some(Box::new(watch.unwrap_or_else(|why| Watch::LeftOut(check, why)))))
    }
}

impl Snapshot {
    /// # Safety
    /// The buffer exists, and the range is within it.
    unsafe fn current(&self, range: &Range<usize>) -> &[u8] {
        // SAFETY: memory given with `CL_MEM_USE_HOST_PTR` outlasts its buffer.
        unsafe { slice::from_raw_parts(self.pointer.plus(range.start).get(), range.len()) }
    }
}

impl Visit {
    /// Accepts the memory as it is once a command is complete.
    pub fn end_after(self: Arc<Self>, stream: &mut Stream) {
        // SAFETY: the command is not complete until this returns.
        stream.then(move || unsafe { self.accept() });
    }

    /// Accepts the memory as a command finds it, if that command does not change it. If nothing holds the command back,
    /// this is done within its call, before the host can change more. Otherwise earlier commands may yet write there.
    pub fn end_before(self: Arc<Self>, stream: &mut Stream) {
        if stream.is_unhindered() {
            // SAFETY: the command is still being submitted, so it is not complete.
            unsafe { self.accept() }
        } else {
            self.end_after(stream);
        }
    }

    /// # Safety
    /// A command that uses the buffer is not complete.
    unsafe fn accept(&self) {
        let mut bytes = self.snapshot.bytes.lock();
        // SAFETY: the application may not free the memory until the commands that use it are complete.
        bytes[self.range.clone()].copy_from_slice(unsafe { self.snapshot.current(&self.range) });
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        self.snapshot.visits.fetch_sub(1, SeqCst);
    }
}

impl Memory {
    /// The watch of the buffer that owns this object's bytes, and their offset there.
    pub(crate) fn watch(&self) -> Option<(&Watch, usize)> {
        let (root, start) = self.root();
        Some((root.watch.as_deref()?, start))
    }

    /// A box's first byte and pitches, if it is in a buffer.
    fn corner(&self, part: Part) -> Corner {
        let (offset, pitch) = match (part, &self.layout) {
            (Part::Bytes(offset, pitch), _) => (offset, pitch),
            (Part::Pixels(origin), Some(layout)) => (layout.offset_of(origin), layout.pitch),
            (Part::Pixels(_), None) => unreachable!("only images have pixels"),
        };
        ((self.root().1 + offset) as u64, pitch.map(|bytes| bytes as u64))
    }

    fn marks(&self, part: Part) -> Option<Place<'_>> {
        let (Watch::Marks { buffer, .. }, _) = self.watch()? else { return None };
        let (offset, pitch) = self.corner(part);
        Some(Place::Buffer { buffer, offset, pitch })
    }

    /// The part and extent that are the whole object.
    pub(crate) fn whole(&self) -> (Part, [u64; 3]) {
        (Part::Bytes(0, [0; 2]), [self.size as u64, 1, 1])
    }

    /// Marks a box as written, or as its `source` is marked.
    pub(crate) fn mark(
        &self,
        stream: &mut Stream,
        (part, extent): (Part, [u64; 3]),
        source: Option<(&Memory, Part)>,
    ) -> Result<()> {
        let Some(to) = self.marks(part) else { return Ok(()) };
        let command = match source.and_then(|(memory, part)| memory.marks(part)) {
            Some(from) => Command::Copy { from, to, extent },
            None => Command::Fill { to, extent, pattern: WRITTEN },
        };
        // SAFETY: no host memory is used.
        unsafe { stream.submit(&command) }
    }

    /// The bytes of the root buffer from a box's first to its last.
    fn span(&self, (part, [width, rows, slices]): (Part, [u64; 3])) -> Range<usize> {
        let (start, [row, slice]) = self.corner(part);
        let end = start + slices.saturating_sub(1) * slice + rows.saturating_sub(1) * row + width;
        start as usize..end as usize
    }

    /// Lets the host's memory under a box change.
    pub(crate) fn visit(&self, area: (Part, [u64; 3])) -> Option<Arc<Visit>> {
        let (Watch::Host(snapshot), _) = self.watch()? else { return None };
        snapshot.visits.fetch_add(1, SeqCst);
        Some(Arc::new(Visit { snapshot: snapshot.clone(), range: self.span(area) }))
    }

    /// The report's words, if the host has changed a box behind OpenCL's back. The caller holds `own_visits`, and has
    /// changed nothing yet. A box with gaps is not compared, as they may be about to be written.
    pub(crate) fn unmapped_changes(
        &self,
        area @ (_, extent): (Part, [u64; 3]),
        own_visits: usize,
        name: impl FnOnce() -> String,
    ) -> Option<String> {
        let (Watch::Host(snapshot), start) = self.watch()? else { return None };
        let (range, bytes) = (self.span(area), snapshot.bytes.lock());
        (range.len() as u64 == extent.iter().product()).then_some(())?;
        let is_idle = || snapshot.visits.load(SeqCst) == own_visits;
        // SAFETY: the box is part of the buffer.
        let (now, then) = (unsafe { snapshot.current(&range) }, &bytes[range.clone()]);
        // A visit that begins meanwhile cannot end while the snapshot is locked.
        (is_idle() && now != then && is_idle()).then_some(())?;
        let mut changed = now.iter().zip(then).enumerate().filter(|(_, (now, then))| now != then);
        let (offset, count) = (range.start - start + changed.next()?.0, 1 + changed.count());
        Some(format!(
            ": the host changed {} of {}, from offset {offset} on, without mapping it\n    \
             The buffer has CL_MEM_USE_HOST_PTR, so a device may keep a copy that lacks the change.",
            check::bytes(count as u64),
            name()
        ))
    }

    /// Reports such changes to a box that a map or a transfer is about to read.
    pub(super) fn check_source(&self, command: &str, area: (Part, [u64; 3]), own_visits: usize) {
        let name = || format!("a buffer of {}", check::bytes(self.size as u64));
        if let Some(text) = self.unmapped_changes(area, own_visits, name) {
            let key = format!("{command} {}", self.size);
            check::tell(&Notice::Fault { check: Check::HostPointers, key, text: format!("{command}{text}") });
        }
    }
}

/// Keeps the watches of a transfer's objects up to date. It comes before the transfer, whose ticket must be the last.
/// `host` is the destination, if that is host memory.
#[cold]
pub(super) fn note_transfer(
    stream: &mut Stream,
    from: Option<(&Memory, Part)>,
    (to, host): (Option<(&Memory, Part)>, Option<HostPointer>),
    extent: [u64; 3],
) -> Result<()> {
    if let Some((memory, part)) = to {
        memory.mark(stream, (part, extent), from)?;
    }
    // A program may read a buffer into that buffer's own host memory.
    let is_read_back = |&(memory, _): &(&Memory, Part)| {
        let (root, address) = (memory.root().0, |pointer: HostPointer| pointer.get::<u8>().addr());
        root.host_pointer
            .zip(host)
            .is_some_and(|(start, host)| address(host).wrapping_sub(address(start)) < root.size)
    };
    if let Some((memory, part)) = from.filter(|from| !is_read_back(from)) {
        memory.check_source("a transfer", (part, extent), 0);
    }
    if let Some(visit) =
        to.or(from.filter(is_read_back)).and_then(|(memory, part)| memory.visit((part, extent)))
    {
        let spares_host = to.is_some_and(|(memory, _)| !memory.root().0.is_at_host_pointer());
        if spares_host { visit.end_before(stream) } else { visit.end_after(stream) }
    }
    Ok(())
}
