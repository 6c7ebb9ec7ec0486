//! A memory object's copies on the devices of its context.

use std::sync::{
    OnceLock,
    atomic::{AtomicU64, Ordering},
};

use clinker_executor::{Buffer, Command, Image, Place};
use opencl_sys::CL_OUT_OF_HOST_MEMORY;
use smallvec::SmallVec;

use super::{Memory, transfer};
use crate::{Context, Device, Error, Result};

/// A buffer moves between devices in pieces of this size.
const PIECE_BYTES: u64 = 64 << 20;

/// One `T` for each device, made on first use.
pub(super) struct Replicas<T> {
    copies: SmallVec<[OnceLock<T>; 1]>,
    /// A bit for each device whose copy is up to date; none until a command uses the object. With several
    /// devices it changes only under [`Context::pin_memory`].
    current: AtomicU64,
}

pub(super) trait Replica {
    /// Copies all of an object's contents from one device to another.
    fn relay(memory: &Memory, from: (&Device, &Self), to: (&Device, &Self)) -> Result<()>;
}

impl<T: Replica> Replicas<T> {
    pub fn new(context: &Context) -> Self {
        Replicas { copies: context.devices().iter().map(|_| OnceLock::new()).collect(), current: 0.into() }
    }

    pub fn is_single(&self) -> bool {
        self.copies.len() == 1
    }

    pub fn is_blank(&self) -> bool {
        self.current.load(Ordering::Relaxed) == 0
    }

    /// A device's copy, whatever it holds.
    #[inline]
    pub fn on(&self, context: &Context, device: &Device, create: impl FnOnce() -> Result<T>) -> Result<&T> {
        let slot = &self.copies[context.index_of(device)?];
        match slot.get() {
            Some(copy) => Ok(copy),
            None => create().map(|copy| slot.get_or_init(|| copy)),
        }
    }

    /// Declares a device's copy the only one that is up to date, whatever the others hold.
    pub fn adopt(
        &self,
        context: &Context,
        device: &Device,
        create: impl FnOnce() -> Result<T>,
    ) -> Result<&T> {
        let copy = self.on(context, device, create)?;
        self.current.store(1 << context.index_of(device)?, Ordering::Relaxed);
        Ok(copy)
    }

    /// A device's copy, brought up to date.
    #[inline]
    pub fn claim(
        &self,
        memory: &Memory,
        device: &Device,
        write: bool,
        create: impl FnOnce() -> Result<T>,
    ) -> Result<&T> {
        let context = &memory.context;
        let copy = self.on(context, device, create)?;
        let (own, current) = (1 << context.index_of(device)?, self.current.load(Ordering::Relaxed));
        if current == own {
            return Ok(copy);
        }
        if current != 0 && current & own == 0 {
            let holder = current.trailing_zeros() as usize;
            let source = self.copies[holder].get().expect("a copy that is up to date exists");
            T::relay(memory, (context.devices()[holder], source), (device, copy))?;
        }
        self.current.store(if write { own } else { current | own }, Ordering::Relaxed);
        Ok(copy)
    }
}

impl Replica for Buffer {
    fn relay(memory: &Memory, from: (&Device, &Buffer), to: (&Device, &Buffer)) -> Result<()> {
        let size = memory.size as u64;
        (0..size).step_by(PIECE_BYTES as usize).try_for_each(|offset| {
            let extent = [PIECE_BYTES.min(size - offset), 1, 1];
            through_host((from.0, Place::buffer(from.1, offset)), (to.0, Place::buffer(to.1, offset)), extent)
        })
    }
}

impl Replica for Image {
    fn relay(memory: &Memory, from: (&Device, &Image), to: (&Device, &Image)) -> Result<()> {
        let layout = memory.image_layout()?;
        let whole = |image| Place::Image { image, origin: [0; 3] };
        through_host((from.0, whole(from.1)), (to.0, whole(to.1)), layout.extent(layout.size))
    }
}

/// The read follows all that has been submitted to the source.
fn through_host(from: (&Device, Place<'_>), to: (&Device, Place<'_>), extent: [u64; 3]) -> Result<()> {
    let mut bytes = Vec::<u8>::new();
    let reserved = bytes.try_reserve_exact(extent.iter().product::<u64>() as usize);
    reserved.map_err(|_| Error::new(CL_OUT_OF_HOST_MEMORY, "no memory to move an object between devices"))?;
    let host = Place::Host { pointer: bytes.as_mut_ptr(), pitch: [extent[0], extent[0] * extent[1]] };
    // SAFETY: `bytes` has room for the box, and outlives both the wait and the upload.
    unsafe {
        from.0.executor().submit(&Command::Copy { from: from.1, to: host, extent }, false)?.wait()?;
        transfer::upload(to.0, host, to.1, extent)
    }
}
