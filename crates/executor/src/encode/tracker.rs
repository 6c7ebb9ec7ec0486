//! Where an encoder remembers what its commands do to each resource.

use std::{mem, ops::Range, sync::Arc};

use rustc_hash::FxHashMap;

use super::{
    command_buffer::Resources,
    hazard::conflicting,
    work::{Access, Place},
};
use crate::{
    device::Frontier,
    memory::{Block, Buffer, Lease, Pixels, Texture, Usage, UsageCell},
};

/// What a Vulkan command does to one resource.
#[derive(Clone)]
pub(crate) enum Use<'a> {
    Block(&'a Arc<Block>, Range<u64>, Access),
    Texture(&'a Arc<Texture>, Access),
}

impl Use<'_> {
    #[inline]
    pub fn parts(&self) -> (&UsageCell, Range<u64>, Access) {
        match self {
            Use::Block(block, range, access) => (&block.usage, range.clone(), *access),
            Use::Texture(texture, access) => (&texture.usage, 0..1, *access),
        }
    }

    /// What this may do to memory under other names: imports of the application's memory may overlap.
    #[inline]
    pub fn aliased(&self) -> Access {
        match self {
            Use::Block(block, _, access) if block.is_host_import() => *access,
            _ => Access::NONE,
        }
    }
}

pub(crate) trait Tracker {
    /// Works on the record of a resource.
    fn with_usage<T>(&mut self, used: &Use<'_>, work: impl FnOnce(&mut Usage) -> T) -> T;

    /// Keeps a resource alive for a command, and says whether that is the first on the device to use it.
    fn hold(&mut self, used: &Use<'_>, resources: &mut Resources) -> bool;

    /// Notes what a command may do to memory that it does not name.
    fn note_unnamed(&mut self, access: Access);

    /// Keeps memory that a command uses along the way, or returns it if it may be released once the command is
    /// encoded.
    fn keep_temporary(&mut self, lease: Lease) -> Option<Lease>;
}

/// For commands that run once, in the order of their encoding. The records are in the resources themselves.
pub(crate) struct LiveTracker {
    stream: usize,
    batch: u64,
    /// The batches of any stream that the commands conflict with, by the resources that both name.
    pub conflicts: Frontier,
    pub unnamed: Access,
}

impl LiveTracker {
    /// # Safety
    /// While this lives the caller holds the streams' lock, and gives it only that device's resources.
    #[inline]
    pub unsafe fn new(stream: usize, batch: u64) -> LiveTracker {
        LiveTracker { stream, batch, conflicts: Frontier::default(), unnamed: Access::NONE }
    }
}

impl Tracker for LiveTracker {
    #[inline]
    fn with_usage<T>(&mut self, used: &Use<'_>, work: impl FnOnce(&mut Usage) -> T) -> T {
        // SAFETY: the contract of `new`. `work` cannot come back here, since this is borrowed.
        unsafe { used.parts().0.with(|usages| work(&mut usages[self.stream])) }
    }

    #[inline]
    fn hold(&mut self, used: &Use<'_>, resources: &mut Resources) -> bool {
        let (cell, _, access) = used.parts();
        // SAFETY: the contract of `new`.
        let (is_first_use, last_batch) = unsafe {
            cell.with(|usages| {
                let is_first_use = usages.iter().all(|usage| usage.batches.any == 0);
                // An image's first use changes its layout, which even a command that only binds it must follow.
                let is_image = matches!(used, Use::Texture(..));
                let access =
                    Access { read: access.read || is_image, write: access.write || is_image && is_first_use };
                for (stream, usage) in usages.iter().enumerate() {
                    self.conflicts[stream] = self.conflicts[stream].max(conflicting(usage.batches, access));
                }
                let own = &mut usages[self.stream].batches;
                if access.write {
                    own.write = self.batch;
                }
                (is_first_use, mem::replace(&mut own.any, self.batch))
            })
        };
        match *used {
            _ if last_batch == self.batch => {}
            Use::Block(block, ..) => resources.push(block.clone()),
            Use::Texture(texture, _) => resources.push(texture.clone()),
        }
        is_first_use
    }

    #[inline]
    fn note_unnamed(&mut self, access: Access) {
        self.unnamed.add(access);
    }

    /// The memory's next user inherits its hazards.
    fn keep_temporary(&mut self, lease: Lease) -> Option<Lease> {
        Some(lease)
    }
}

/// For commands that are replayed later. It has records of its own, and sums up what a replay does to memory.
#[derive(Default)]
pub(crate) struct ReplayTracker {
    /// By the address of the resource.
    entries: FxHashMap<usize, Entry>,
    pub unnamed: Access,
    /// Holding only their blocks would let the heap lend them out, and a replay would overwrite the borrower.
    buffers: FxHashMap<u64, Buffer>,
    temporaries: Vec<Lease>,
}

struct Entry {
    resource: Resource,
    usage: Usage,
    /// The hulls of all that is read, and of all that is written.
    read: Option<Range<u64>>,
    written: Option<Range<u64>>,
}

enum Resource {
    Block(Arc<Block>),
    Texture(Arc<Texture>),
}

impl ReplayTracker {
    fn entry(&mut self, used: &Use<'_>) -> &mut Entry {
        let address = match *used {
            Use::Block(block, ..) => Arc::as_ptr(block).addr(),
            Use::Texture(texture, _) => Arc::as_ptr(texture).addr(),
        };
        self.entries.entry(address).or_insert_with(|| {
            let resource = match *used {
                Use::Block(block, ..) => Resource::Block(block.clone()),
                Use::Texture(texture, _) => Resource::Texture(texture.clone()),
            };
            Entry { resource, usage: Usage::default(), read: None, written: None }
        })
    }

    pub fn hold_buffer(&mut self, buffer: &Buffer) {
        self.buffers.entry(buffer.address()).or_insert_with(|| buffer.clone());
    }

    pub fn hold_place(&mut self, place: Place<'_>) {
        match place {
            Place::Buffer { buffer, .. } => self.hold_buffer(buffer),
            Place::Image { image, .. } => {
                if let Pixels::Buffer(view) = &image.0 {
                    self.hold_buffer(&view.buffer);
                }
            }
            Place::Host { .. } => {}
        }
    }

    pub fn uses(&self) -> Vec<Use<'_>> {
        let mut uses = Vec::with_capacity(2 * self.entries.len());
        for entry in self.entries.values() {
            for (hull, access) in [(&entry.read, Access::READ), (&entry.written, Access::WRITE)] {
                uses.extend(hull.clone().map(|range| match &entry.resource {
                    Resource::Block(block) => Use::Block(block, range, access),
                    Resource::Texture(texture) => Use::Texture(texture, access),
                }));
            }
        }
        uses
    }
}

fn widen(hull: &mut Option<Range<u64>>, range: &Range<u64>) {
    let before = hull.as_ref().unwrap_or(range);
    *hull = Some(before.start.min(range.start)..before.end.max(range.end));
}

impl Tracker for &mut ReplayTracker {
    fn with_usage<T>(&mut self, used: &Use<'_>, work: impl FnOnce(&mut Usage) -> T) -> T {
        work(&mut self.entry(used).usage)
    }

    /// A first use is left to the replay, which is a live command.
    fn hold(&mut self, used: &Use<'_>, _: &mut Resources) -> bool {
        let ((_, range, access), entry) = (used.parts(), self.entry(used));
        // An image that is only bound must still be in the general layout.
        if access.write {
            widen(&mut entry.written, &range);
        } else if access.read || matches!(used, Use::Texture(..)) {
            widen(&mut entry.read, &range);
        }
        false
    }

    fn note_unnamed(&mut self, access: Access) {
        self.unnamed.add(access);
    }

    fn keep_temporary(&mut self, lease: Lease) -> Option<Lease> {
        self.temporaries.push(lease);
        None
    }
}
