//! Giving device memory a place in the host's address space.
//!
//! Vulkan lets nobody choose a device address, so the host takes the address that the device chose. Some devices use
//! addresses that no process can map: RADV's and ANV's are in the upper half, and even a replayed capture address comes
//! from there. Their upper bits are then the same in every buffer. Those are the *tag*, which the host's address lacks.

use std::sync::OnceLock;

use crate::{
    adapter::{Adapter, Sharing},
    error::{Error, Result},
    host::process,
};

/// The bits that are set in all of a device's addresses, and clear in the host's for the same memory.
pub(super) struct AddressTag(OnceLock<u64>);

impl AddressTag {
    pub fn new(adapter: &Adapter) -> AddressTag {
        let has_one_memory = adapter.properties.unified_memory && adapter.shared == Sharing::Natural;
        let needs_none = has_one_memory || adapter.properties.quirks.mappable_addresses;
        AddressTag(if needs_none { OnceLock::from(0) } else { OnceLock::new() })
    }

    /// `None` until a buffer has shown it.
    pub fn get(&self) -> Option<u64> {
        self.0.get().copied()
    }

    /// Learns the tag from the first address, and refuses a later one that lacks it.
    pub fn check(&self, adapter: &Adapter, address: u64) -> Result<()> {
        let is_taken = adapter.properties.quirks.device_addresses_are_host_addresses;
        let tag = *self.0.get_or_init(|| tag_of(address, host_span(), is_taken));
        if address & tag != tag {
            log::warn!("the driver gave address {address:#x}, which lacks the bits {tag:#x} of its others");
            return Err(Error::OutOfDeviceMemory);
        }
        Ok(())
    }
}

/// A tag moves addresses to the lower half of the host's span, away from its stacks and libraries.
fn tag_of(address: u64, host_span: u64, is_taken: bool) -> u64 {
    if is_taken || address >= host_span { address & !(host_span / 2 - 1) } else { 0 }
}

/// The size of the process's address space, at the top of which is the first thread's stack.
fn host_span() -> u64 {
    // SAFETY: this only reads the auxiliary vector. The answer is an address in that stack.
    unsafe { libc::getauxval(libc::AT_RANDOM) }.next_power_of_two().max(1 << 32)
}

pub(super) fn page_bytes() -> u64 {
    // SAFETY: this only asks.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as u64 }
}

/// Host memory at a chosen address. Its pages cost nothing until they are touched.
pub(super) struct Reservation {
    pub start: u64,
    size: usize,
}

impl Reservation {
    /// `None` if the range is taken, or does not start a page.
    pub fn at(start: u64, size: u64) -> Option<Reservation> {
        let (wanted, size) = (start as *mut libc::c_void, size as usize);
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | libc::MAP_FIXED_NOREPLACE;
        // SAFETY: without `MAP_FIXED` no existing mapping is touched.
        let got = unsafe { libc::mmap(wanted, size, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) };
        // An old kernel takes the address for a hint.
        (got != libc::MAP_FAILED).then(|| Reservation { start: got as u64, size }).filter(|_| got == wanted)
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        if !process::must_leak() {
            // SAFETY: the mapping is this one's own.
            unsafe { libc::munmap(self.start as *mut libc::c_void, self.size) };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_addresses_that_the_host_cannot_have_get_a_tag() {
        for (address, span, is_taken, on_host) in [
            (0xffff_8001_0020_0000, 1 << 47, false, 0x1_0020_0000),
            (0xffff_effe_fe00_0000, 1 << 47, false, 0x2ffe_fe00_0000),
            (0xffff_8001_0020_0000, 1 << 39, false, 0x1_0020_0000),
            (0x7fff_ff00_0000, 1 << 39, false, 0x3f_ff00_0000),
            (0x1_0020_0000, 1 << 47, false, 0x1_0020_0000),
            (0x7f12_3400_0000, 1 << 47, false, 0x7f12_3400_0000),
            (0x7f12_3400_0000, 1 << 47, true, 0x3f12_3400_0000),
        ] {
            assert_eq!(address & !tag_of(address, span, is_taken), on_host, "{address:#x}");
        }
    }

    #[test]
    fn a_range_is_reserved_once() {
        let start = host_span() / 8;
        let first = Reservation::at(start, 2 * page_bytes()).unwrap();
        assert!(Reservation::at(start + page_bytes(), 1).is_none());
        drop(first);
        assert!(Reservation::at(start + 1, 1).is_none());
        assert!(Reservation::at(start + page_bytes(), 1).is_some());
    }
}
