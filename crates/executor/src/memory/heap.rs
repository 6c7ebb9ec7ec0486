//! A device's memory, with a cache of released blocks in front of the allocator.

use std::{
    mem,
    sync::{Arc, Mutex, OnceLock},
};

use rustc_hash::FxHashMap;

use super::{
    allocator::Allocator,
    block::{Block, Memory, PinnedBlocks, size_class},
    imported::ImportedRanges,
};
use crate::{
    device::LogicalDevice,
    error::Result,
    host::{MIB, lock},
};

pub(crate) struct Heap {
    pub(super) allocator: Allocator,
    pub pinned: PinnedBlocks,
    pub imported: ImportedRanges,
    cache: Mutex<Cache>,
    on_release: OnceLock<Box<dyn Fn() + Send + Sync>>,
}

/// Released blocks by memory and size class, the latest last. Commands may still be using them.
#[derive(Default)]
struct Cache {
    blocks: FxHashMap<(Memory, u64), Vec<Arc<Block>>>,
    device_bytes: u64,
    host_bytes: u64,
}

impl Cache {
    fn bytes(&mut self, memory: Memory) -> &mut u64 {
        if memory.is_on_device() { &mut self.device_bytes } else { &mut self.host_bytes }
    }
}

impl Heap {
    pub fn new(device: &'static LogicalDevice) -> Result<Heap> {
        let allocator = Allocator::new(device)?;
        Ok(Heap {
            allocator,
            pinned: PinnedBlocks::default(),
            imported: ImportedRanges::default(),
            cache: Mutex::default(),
            on_release: OnceLock::new(),
        })
    }

    /// Says, once, whom to tell of released memory, so that it can be trimmed if it stays unused.
    pub fn on_release(&self, notify: impl Fn() + Send + Sync + 'static) {
        self.on_release.get_or_init(|| Box::new(notify));
    }

    /// The device's [tag](super::address), for which this may have to make a block.
    pub fn address_tag(&'static self) -> Result<u64> {
        if self.allocator.tag.get().is_none() {
            self.allocate(1, Memory::Device)?;
        }
        Ok(self.allocator.tag.get().expect("a block has shown the tag"))
    }

    /// A new block. This never waits for a stream.
    pub(super) fn allocate(&'static self, size: u64, memory: Memory) -> Result<Arc<Block>> {
        self.allocator.device.retry_on_oom(|| Block::new(&self.allocator, &self.pinned, size, memory))
    }

    /// A released block of this size, if one is ready.
    ///
    /// Device memory is ready even while commands use it, because its next user
    /// inherits its hazards. The host could touch other memory at once, so that must be unused.
    pub(super) fn recycled(&self, size: u64, memory: Memory) -> Option<Arc<Block>> {
        let mut cache = lock(&self.cache);
        let blocks = cache.blocks.get_mut(&(memory, size_class(size)))?;
        let ready = |block: &Arc<Block>| memory == Memory::Device || Arc::strong_count(block) == 1;
        let block = blocks.remove(blocks.iter().rposition(ready)?);
        *cache.bytes(memory) -= block.capacity;
        Some(block)
    }

    /// The size of the released blocks in a class.
    pub fn cached_bytes(&self, size: u64, memory: Memory) -> u64 {
        let class = size_class(size);
        lock(&self.cache).blocks.get(&(memory, class)).map_or(0, |blocks| blocks.len() as u64 * class)
    }

    pub(super) fn release(&self, block: Arc<Block>) {
        self.keep(block);
        self.on_release.get().into_iter().for_each(|notify| notify());
    }

    /// Keeps a block for reuse. A full cache starts afresh, which also sheds classes no longer asked for.
    fn keep(&self, block: Arc<Block>) {
        let properties = &self.allocator.device.adapter.properties;
        let limit = match block.memory {
            Memory::Device | Memory::Mirrored => properties.memory_bytes / 16,
            Memory::Host | Memory::Shared => (properties.memory_bytes / 16).min(2048 * MIB),
        };
        if block.capacity > limit || block.other_family.is_some() || block.is_host_import() {
            return;
        }
        let mut cache = lock(&self.cache);
        let full = *cache.bytes(block.memory) + block.capacity > limit;
        let evicted = full.then(|| mem::take(&mut *cache));
        *cache.bytes(block.memory) += block.capacity;
        cache.blocks.entry((block.memory, block.capacity)).or_default().push(block);
        drop(cache);
        drop(evicted);
    }

    /// Gives up every released block.
    pub fn trim(&self) {
        let evicted = mem::take(&mut *lock(&self.cache));
        drop(evicted);
    }
}
