//! The memory that applications name by address: SVM, USM, and buffers at fixed addresses.

use std::{
    collections::{BTreeMap, btree_map::Entry},
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use opencl_sys::*;
use parking_lot::RwLock;

use super::{
    Allocation, AllocationKind, HostPointer, Memory,
    held::{HeldUsers, Listed},
};
use crate::{Context, Device, Result, Work, bail, ensure};

/// A context's allocations, by address.
#[derive(Default)]
pub struct AddressSpace {
    /// Keyed by the pointer that the application was given.
    allocations: RwLock<BTreeMap<u64, Arc<Allocation>>>,
    /// Keyed by the device's position in the context, then by the address there.
    buffers: RwLock<BTreeMap<(usize, u64), Weak<Memory>>>,
    /// The held commands that may use any allocation.
    held: Arc<HeldUsers>,
    /// A kernel has been allowed to use allocations that it does not name.
    has_indirect_access: AtomicBool,
}

impl AddressSpace {
    /// The allocation of SVM or USM that a pointer is in.
    #[inline]
    pub fn allocation_at(&self, pointer: HostPointer) -> Option<Arc<Allocation>> {
        let allocations = self.allocations.read();
        let (start, allocation) = allocations.range(..=pointer.address()).next_back()?;
        (pointer.address() - start < allocation.size()).then(|| allocation.clone())
    }

    /// The address and size of each allocation of the chosen ones among host, device and shared USM.
    pub(crate) fn usm_extents(&self, chosen: [bool; 3]) -> Vec<[u64; 2]> {
        let allocations = self.allocations.read();
        let found =
            allocations.values().filter(|one| one.kind.usm_index().is_some_and(|index| chosen[index]));
        found.map(|one| [one.address(), one.size()]).collect()
    }

    /// Lets a launch use allocations that it does not name. It must be listed with the result if it is held.
    pub(crate) fn allow_indirect_access(&self) -> Arc<HeldUsers> {
        self.has_indirect_access.store(true, Relaxed);
        self.held.clone()
    }

    /// Work that may use any allocation.
    pub(crate) fn using_any<W: Work>(&self, work: W) -> impl Work + use<W> {
        Listed([Some(self.held.clone())], work)
    }

    fn add(&self, allocation: Allocation) -> HostPointer {
        let address = allocation.address();
        self.allocations.write().insert(address, Arc::new(allocation));
        HostPointer::new(address as *const u8)
    }

    fn remove(&self, pointer: HostPointer, is_usm: bool) -> Result<Arc<Allocation>> {
        match self.allocations.write().entry(pointer.address()) {
            Entry::Occupied(found) if found.get().kind.usm_index().is_some() == is_usm => Ok(found.remove()),
            _ => {
                let kind = if is_usm { "USM" } else { "SVM" };
                bail!(CL_INVALID_VALUE, "{:p} is not the start of an allocation of {kind}", pointer.0)
            }
        }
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
        let is_fine = flags & CL_MEM_SVM_FINE_GRAIN_BUFFER != 0;
        let has_fine = device.svm_capabilities() & CL_DEVICE_SVM_FINE_GRAIN_BUFFER != 0;
        ensure!(has_fine || !is_fine, CL_INVALID_VALUE, "the device has no fine-grained SVM");
        let access = flags & !CL_MEM_SVM_FINE_GRAIN_BUFFER;
        let is_known = [0, CL_MEM_READ_WRITE, CL_MEM_READ_ONLY, CL_MEM_WRITE_ONLY].contains(&access);
        ensure!(is_known, CL_INVALID_VALUE, "invalid SVM flags {flags:#x}");
        let (size, alignment) = (size as u64, u64::from(alignment).max(1));
        let largest = device.max_allocation();
        ensure!(
            (1..=largest).contains(&size),
            CL_INVALID_VALUE,
            "an allocation has 1 to {largest} bytes, not {size}"
        );
        ensure!(alignment.is_power_of_two(), CL_INVALID_VALUE, "alignment {alignment} is not a power of two");

        let kind = if is_fine { AllocationKind::Fine } else { AllocationKind::Coarse };
        Ok(self.addresses().add(Allocation::new(device, kind, flags, size, alignment)?))
    }

    /// `clSVMFree`. Commands that name the allocation keep it alive.
    pub fn svm_free(&self, pointer: HostPointer) -> Result<()> {
        self.addresses().remove(pointer, false).map(drop)
    }

    /// Allocates USM, for the context's device that has such memory unless one is named.
    pub fn usm_allocate(
        &self,
        named: Option<&'static Device>,
        kind: AllocationKind,
        flags: cl_mem_alloc_flags_intel,
        size: usize,
        alignment: cl_uint,
    ) -> Result<HostPointer> {
        named.map(|device| self.index_of(device)).transpose()?;
        let suits = |device: &&&Device| {
            named.is_none_or(|named| named == **device)
                && kind.usm_index().is_some_and(|index| device.usm_capabilities()[index] != 0)
        };
        let Some(device) = self.devices().iter().find(suits) else {
            bail!(CL_INVALID_OPERATION, "the device does not have this kind of USM");
        };
        let (size, alignment, largest) = (size as u64, u64::from(alignment).max(1), device.max_allocation());
        ensure!(
            alignment.is_power_of_two() && alignment <= Device::BASE_ALIGNMENT as u64,
            CL_INVALID_VALUE,
            "alignment {alignment} is not a power of two up to {}",
            Device::BASE_ALIGNMENT
        );
        ensure!(
            (1..=largest).contains(&size),
            CL_INVALID_BUFFER_SIZE,
            "an allocation has 1 to {largest} bytes, not {size}"
        );
        let allocation =
            Allocation::new(device, kind, flags, size, alignment).map_err(|error| match error.code() {
                CL_MEM_OBJECT_ALLOCATION_FAILURE => error.with_code(CL_OUT_OF_RESOURCES),
                _ => error,
            })?;
        Ok(self.addresses().add(allocation))
    }

    /// `clMemFreeINTEL`. The memory lasts until earlier commands are done with it, whether they name it or not.
    pub fn usm_free(self: &Arc<Self>, pointer: HostPointer) -> Result<()> {
        let allocation = self.addresses().remove(pointer, true)?;
        if self.addresses().has_indirect_access.load(Relaxed) {
            let context = self.clone();
            self.addresses().held.then(move || context.drop_when_idle(allocation));
        }
        Ok(())
    }

    /// `clMemBlockingFreeINTEL`. Of the commands that are held, it waits only for those that may use the memory.
    pub fn usm_free_blocking(&self, pointer: HostPointer) -> Result<()> {
        let allocation = self.addresses().remove(pointer, true)?;
        allocation.held.wait();
        self.addresses().held.wait();
        self.wait_until_idle()
    }
}
