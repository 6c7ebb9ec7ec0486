//! A program's variables and the built-in functions' tables, in a device's memory.

use std::sync::Arc;

use clinker_executor::{self as executor, BUFFER_ALIGNMENT, Buffer, Place};
use clinker_translator::{self as translator, Data};
use parking_lot::Mutex;

use crate::{Device, Result, memory};

/// [`Data`] in a device's memory.
pub(crate) struct Placed {
    pub buffer: Buffer,
    pub address: u64,
    /// The first contents, from which `printf` takes its strings.
    pub bytes: Vec<u8>,
    pub is_writable: bool,
}

pub(super) fn tables(device: &'static Device) -> Result<Arc<Placed>> {
    static TABLES: Mutex<Vec<(&Device, Arc<Placed>)>> = Mutex::new(Vec::new());
    let mut tables = TABLES.lock();
    if let Some((_, placed)) = tables.iter().find(|(owner, _)| *owner == device) {
        return Ok(placed.clone());
    }
    Placed::new(device, translator::library_data().clone())
        .inspect(|placed| tables.push((device, placed.clone())))
}

impl Placed {
    pub(super) fn new(device: &'static Device, data: Data) -> Result<Arc<Placed>> {
        let Data { mut bytes, align, relocations, global_bytes } = data;
        let (size, align) = (bytes.len() as u64, u64::from(align).max(1));
        // Shaders without narrow types read whole words.
        let room = size.next_multiple_of(8) + align.saturating_sub(BUFFER_ALIGNMENT);
        let buffer = device.executor().create_buffer(room, executor::Memory::Device)?;
        let address = buffer.address().next_multiple_of(align);
        for at in relocations {
            let pointer = bytes[at as usize..].first_chunk_mut().expect("a relocation lies within the data");
            *pointer = u64::from_le_bytes(*pointer).wrapping_add(address).to_le_bytes();
        }
        let to = Place::buffer(&buffer, address - buffer.address());
        // SAFETY: `bytes` has `size` bytes.
        unsafe { memory::upload(device, Place::host(bytes.as_ptr()), to, [size, 1, 1]) }?;
        Ok(Arc::new(Placed { buffer, address, bytes, is_writable: global_bytes != 0 }))
    }
}
