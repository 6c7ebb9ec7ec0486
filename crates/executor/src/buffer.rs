//! Buffers: recycled blocks on loan.

use std::{mem::ManuallyDrop, ptr::NonNull, sync::Arc};

use crate::{Error, MIB, Result, device::Gpu, heap::Block, process};

/// When commands hold this much released host memory of one size, waiting beats pinning more.
const MAX_HELD_HOST_BYTES: u64 = 256 * MIB;

/// Every buffer's device address, and host address if it has one, is a multiple of this.
pub const BUFFER_ALIGNMENT: u64 = 256;

/// Where a buffer lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Memory {
    /// In the device's own memory.
    Device,
    /// In pinned, cached, coherent host memory that the device can reach.
    Host,
    /// Like `Host`, at the same address for the host and the device.
    Shared,
}

/// Linear memory that shaders reach by address.
#[derive(Clone)]
pub struct Buffer(Arc<Lease>);

/// The right to a block's contents. The block is recycled when the lease ends.
pub(crate) struct Lease {
    block: ManuallyDrop<Arc<Block>>,
    size: u64,
}

impl Lease {
    /// Never waits for the stream, so it is safe while recording.
    pub fn new(gpu: &'static Gpu, size: u64, memory: Memory) -> Result<Lease> {
        let block = match gpu.heap.recycled(size, memory) {
            Some(block) => block,
            None => gpu.insist(|| Block::new(gpu, size, memory))?,
        };
        Ok(Lease { block: ManuallyDrop::new(block), size })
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
        let block = unsafe { ManuallyDrop::take(&mut self.block) };
        let gpu = block.gpu;
        gpu.heap.release(block);
        gpu.background.wake();
    }
}

impl Buffer {
    pub(crate) fn new(gpu: &'static Gpu, size: u64, memory: Memory) -> Result<Buffer> {
        let properties = &gpu.physical.properties;
        let on_host = memory != Memory::Device;
        if size > if on_host { properties.max_host_buffer_bytes } else { properties.max_buffer_bytes } {
            return Err(Error::OutOfDeviceMemory);
        }
        let lease = match gpu.heap.recycled(size, memory) {
            Some(block) => Lease { block: ManuallyDrop::new(block), size },
            None => {
                if on_host && gpu.heap.cached_bytes(size, memory) >= MAX_HELD_HOST_BYTES {
                    gpu.drain()?;
                }
                gpu.retry_with_more_memory(|| Lease::new(gpu, size, memory))?
            }
        };
        Ok(Buffer(Arc::new(lease)))
    }

    pub(crate) fn of_block(block: Block, size: u64) -> Buffer {
        Buffer(Arc::new(Lease { block: ManuallyDrop::new(Arc::new(block)), size }))
    }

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

    /// Its address on the host, unless it is in [`Memory::Device`].
    pub fn host_pointer(&self) -> Option<NonNull<u8>> {
        let address = self.0.block.host_address.filter(|_| self.0.block.memory != Memory::Device)?;
        NonNull::new(address as *mut u8)
    }
}
