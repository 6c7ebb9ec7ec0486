//! The buffers that collect a launch's `printf` records, and writing them out.

use std::{
    slice,
    sync::atomic::{AtomicUsize, Ordering},
};

use clinker_executor::{self as executor, Buffer, Command};
use parking_lot::Mutex;

use super::format::{self, Strings};
use crate::{
    Device, Result,
    program::{Placed, Variant},
};

const HEADER_BYTES: usize = 8;
const CAPACITY: usize = Device::PRINTF_BUFFER_BYTES;

/// With this many buffers in flight, a launch first waits for the device.
const MAX_IN_FLIGHT: usize = 16;
static IN_FLIGHT: AtomicUsize = AtomicUsize::new(0);

/// Buffers that are ready for use. Clearing a new one costs more than a launch.
static CLEAN: Mutex<Vec<(&Device, Buffer)>> = Mutex::new(Vec::new());
const MAX_CLEAN: usize = 4;

unsafe extern "C" {
    static mut stdout: *mut libc::FILE;
}

/// The output of one launch.
pub(super) struct Output {
    pub buffer: Buffer,
}

impl Output {
    pub fn new(device: &'static Device) -> Result<Output> {
        if IN_FLIGHT.load(Ordering::Relaxed) >= MAX_IN_FLIGHT {
            // SAFETY: a marker touches no memory.
            unsafe { device.executor().submit(&Command::Marker, false) }?.wait()?;
        }
        let clean = CLEAN.lock().extract_if(.., |(owner, _)| *owner == device).next();
        let buffer = match clean {
            Some((_, buffer)) => buffer,
            None => {
                let buffer = device
                    .executor()
                    .create_buffer((HEADER_BYTES + CAPACITY) as u64, executor::Memory::Host)?;
                // SAFETY: nothing else has the new buffer.
                unsafe { clear(&buffer, CAPACITY) };
                buffer
            }
        };
        IN_FLIGHT.fetch_add(1, Ordering::Relaxed);
        Ok(Output { buffer })
    }

    /// Writes the text through C's `stdout`, which keeps it in order with the application's own.
    ///
    /// # Safety
    /// The launch is complete.
    pub unsafe fn print(self, variant: &Variant, data: Option<&Placed>) {
        let start = start_of(&self.buffer);
        // SAFETY: the buffer starts with the number of bytes reserved.
        let reserved = unsafe { start.cast::<u32>().read() } as usize;
        let used = reserved.min(CAPACITY);
        if reserved > CAPACITY {
            log::warn!("kernel {} overflowed the printf buffer, and some output is lost", variant.name);
        }
        // SAFETY: the records lie within the aligned buffer, and the device is done with them.
        let records = unsafe { slice::from_raw_parts(start.add(HEADER_BYTES).cast(), used / 8) };
        if let Some(data) = data.filter(|_| used != 0) {
            let strings = Strings { address: data.address, bytes: &data.bytes };
            format::decode(records, &variant.layout.printf, strings, |text| {
                // SAFETY: `text` is readable, and `stdout` is libc's.
                unsafe { libc::fwrite(text.as_ptr().cast(), 1, text.len(), stdout) };
            });
            // SAFETY: as above.
            unsafe { libc::fflush(stdout) };
        }
        // SAFETY: the caller's contract; `records` is not used again.
        unsafe { clear(&self.buffer, used) };
        let mut clean = CLEAN.lock();
        if clean.len() < MAX_CLEAN {
            clean.push((variant.device, self.buffer.clone()));
        }
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        IN_FLIGHT.fetch_sub(1, Ordering::Relaxed);
    }
}

fn start_of(buffer: &Buffer) -> *mut u8 {
    buffer.host_pointer().expect("host memory has a host address").as_ptr()
}

/// Writes an empty header, and zeroes the first `bytes` of the records.
///
/// # Safety
/// Nothing else is using the buffer, which has room for them.
unsafe fn clear(buffer: &Buffer, bytes: usize) {
    let start = start_of(buffer);
    // SAFETY: the caller's contract.
    unsafe {
        start.cast::<[u32; 2]>().write([0, CAPACITY as u32]);
        start.add(HEADER_BYTES).write_bytes(0, bytes);
    }
}
