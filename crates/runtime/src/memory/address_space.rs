//! The memory that applications name by address: shared virtual memory, and buffers at fixed addresses.

use std::{
    collections::BTreeMap,
    sync::{Arc, Weak},
};

use clinker_executor::{self as executor, BUFFER_ALIGNMENT, Buffer};
use opencl_sys::*;
use parking_lot::RwLock;

use super::{HostPointer, Location, Memory};
use crate::{Context, Device, Error, Result, bail, ensure};

/// A context's allocations, by address.
#[derive(Default)]
pub struct AddressSpace {
    /// Keyed by the pointer that the application was given.
    svm: RwLock<BTreeMap<u64, Buffer>>,
    /// Keyed by the device's position in the context, then by the address there.
    buffers: RwLock<BTreeMap<(usize, u64), Weak<Memory>>>,
}

impl AddressSpace {
    /// The SVM allocation that holds an address, and the offset in it. Host and device addresses are equal.
    pub fn svm_at(&self, pointer: HostPointer) -> Option<(Buffer, u64)> {
        let address = pointer.0.addr() as u64;
        let svm = self.svm.read();
        let (_, buffer) = svm.range(..=address).next_back()?;
        let offset = address - buffer.address();
        (offset < buffer.size()).then(|| (buffer.clone(), offset))
    }

    /// The buffer with a fixed address that holds an address of the context's device at `device_index`.
    pub fn buffer_at(&self, device_index: usize, address: u64) -> Option<Arc<Memory>> {
        let buffers = self.buffers.read();
        let (&(_, start), memory) = buffers.range((device_index, 0)..=(device_index, address)).next_back()?;
        let memory = memory.clone();
        // Dropping the last reference to a buffer takes this lock.
        drop(buffers);
        memory.upgrade().filter(|memory| address - start < memory.size as u64)
    }

    pub(super) fn add_buffer(&self, memory: &Arc<Memory>) -> Result<()> {
        for (index, device) in memory.context.devices().iter().enumerate() {
            let address = memory.device_address(device)?;
            self.buffers.write().insert((index, address), Arc::downgrade(memory));
        }
        Ok(())
    }

    pub(super) fn remove_buffer(&self, memory: &Memory) {
        for (index, device) in memory.context.devices().iter().enumerate() {
            if let Ok(address) = memory.device_address(device) {
                self.buffers.write().remove(&(index, address));
            }
        }
    }
}

impl Context {
    /// `clSVMAlloc`.
    pub fn svm_allocate(
        &self,
        flags: cl_svm_mem_flags,
        size: usize,
        alignment: cl_uint,
    ) -> Result<HostPointer> {
        let Some(device) = self.devices().iter().find(|device| device.svm_capabilities() != 0) else {
            bail!(CL_INVALID_OPERATION, "no device in the context has shared virtual memory");
        };
        ensure!(flags & CL_MEM_SVM_ATOMICS == 0, CL_INVALID_VALUE, "the device has no SVM atomics");
        let access = flags & !CL_MEM_SVM_FINE_GRAIN_BUFFER;
        let is_known = [0, CL_MEM_READ_WRITE, CL_MEM_READ_ONLY, CL_MEM_WRITE_ONLY].contains(&access);
        ensure!(is_known, CL_INVALID_VALUE, "invalid SVM flags {flags:#x}");
        let (size, alignment) = (size as u64, u64::from(alignment).max(1));
        let largest = device.max_allocation().min(device.properties().max_host_buffer_bytes);
        ensure!(
            (1..=largest).contains(&size),
            CL_INVALID_VALUE,
            "an allocation has 1 to {largest} bytes, not {size}"
        );
        ensure!(alignment.is_power_of_two(), CL_INVALID_VALUE, "alignment {alignment} is not a power of two");

        let slack = alignment.saturating_sub(BUFFER_ALIGNMENT);
        let buffer = device.executor().create_buffer(size + slack, executor::Memory::Shared)?;
        let address = buffer.address().next_multiple_of(alignment);
        let base = HostPointer::of(&buffer).expect("shared memory has a host address");
        let pointer = base.plus((address - buffer.address()) as usize);
        self.addresses().svm.write().insert(address, buffer);
        Ok(pointer)
    }

    /// `clSVMFree`. Commands that name the allocation keep it alive.
    pub fn svm_free(&self, pointer: HostPointer) -> Result<()> {
        let buffer = self.addresses().svm.write().remove(&(pointer.0.addr() as u64));
        let unknown = || Error::new(CL_INVALID_VALUE, format!("{:p} is not from clSVMAlloc", pointer.0));
        buffer.map(drop).ok_or_else(unknown)
    }

    /// A range that lies either within one SVM allocation or in ordinary host memory.
    ///
    /// # Safety
    /// Ordinary memory holds `size` bytes until the command is complete.
    pub unsafe fn svm_location(
        &self,
        device: &'static Device,
        pointer: HostPointer,
        size: usize,
    ) -> Result<Location> {
        let Some((buffer, offset)) = self.addresses().svm_at(pointer) else {
            // SAFETY: the caller's contract.
            return Ok(unsafe { Location::host(pointer, [0; 2]) });
        };
        let room = buffer.size() - offset;
        ensure!(
            size as u64 <= room,
            CL_INVALID_VALUE,
            "{size} bytes exceed the {room} left in the SVM allocation"
        );
        Ok(Location::pinned(device, buffer, offset as usize, [0; 2]))
    }
}
