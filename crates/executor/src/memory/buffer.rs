//! Buffers: recycled blocks on loan.

use std::{mem::ManuallyDrop, ops::Range, ptr::NonNull, sync::Arc};

use super::{
    block::{Block, Memory},
    external::{Export, Origin},
    heap::Heap,
};
use crate::{error::Result, host::process};

/// Linear memory that shaders reach by address.
#[derive(Clone)]
pub struct Buffer(Arc<Lease>);

/// The right to a block's contents. The block is recycled when the lease ends.
pub(crate) struct Lease {
    heap: &'static Heap,
    block: ManuallyDrop<Arc<Block>>,
    size: u64,
}

impl Lease {
    /// Never waits for a stream, so it is safe while recording.
    pub fn new(heap: &'static Heap, size: u64, memory: Memory) -> Result<Lease> {
        match Lease::recycled(heap, size, memory) {
            Some(lease) => Ok(lease),
            None => Ok(Lease::of(heap, heap.allocate(size, memory)?, size)),
        }
    }

    /// A lease on a released block, if one is ready.
    pub fn recycled(heap: &'static Heap, size: u64, memory: Memory) -> Option<Lease> {
        heap.recycled(size, memory).map(|block| Lease::of(heap, block, size))
    }

    fn of(heap: &'static Heap, block: Arc<Block>, size: u64) -> Lease {
        Lease { heap, block: ManuallyDrop::new(block), size }
    }

    pub fn block(&self) -> &Arc<Block> {
        &self.block
    }

    /// The host address of memory that is not [`Memory::Device`].
    pub fn host_address(&self) -> u64 {
        self.block.host_address.expect("host memory is mapped")
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if process::must_leak() {
            return;
        }
        // SAFETY: the field is not used again.
        self.heap.release(unsafe { ManuallyDrop::take(&mut self.block) });
    }
}

impl Buffer {
    pub(crate) fn new(lease: Lease) -> Buffer {
        Buffer(Arc::new(lease))
    }

    /// A buffer that others have too, with its description for them if it is exported.
    pub(crate) fn external(
        heap: &'static Heap,
        size: u64,
        origin: Origin<'_>,
    ) -> Result<(Buffer, Option<Export>)> {
        let (block, export) = Block::external(&heap.allocator, size, origin)?;
        Ok((Buffer::new(Lease::of(heap, Arc::new(block), size)), export))
    }

    /// The pages around some of the application's memory, and the offset of that memory in them.
    ///
    /// # Safety
    /// The memory is mapped for as long as the buffer and the commands that use it last.
    pub(crate) unsafe fn import_host(heap: &'static Heap, bytes: Range<u64>) -> Result<(Buffer, u64)> {
        // SAFETY: the caller's contract.
        let block = unsafe { Block::import_host(&heap.allocator, &heap.imported, bytes.clone()) }?;
        let start = block.host_address.expect("it is the host's memory");
        Ok((Buffer::new(Lease::of(heap, Arc::new(block), bytes.end - start)), bytes.start - start))
    }

    #[inline]
    pub(crate) fn block(&self) -> &Arc<Block> {
        self.0.block()
    }

    /// Its address in shaders.
    #[inline]
    pub fn address(&self) -> u64 {
        self.0.block.address
    }

    /// The size that was asked for.
    #[inline]
    pub fn size(&self) -> u64 {
        self.0.size
    }

    /// Its address on the host, unless it is in the device's own memory.
    pub fn host_pointer(&self) -> Option<NonNull<u8>> {
        let address = self.0.block.host_address.filter(|_| !self.0.block.memory.is_on_device())?;
        NonNull::new(address as *mut u8)
    }

    /// The host's side of [`Memory::Mirrored`].
    pub fn mirror(&self) -> Option<NonNull<u8>> {
        NonNull::new(self.0.block.mirror.as_ref()?.start as *mut u8)
    }
}
