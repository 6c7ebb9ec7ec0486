//! Memory objects whose contents another API has too, and passing them to and fro.
//!
//! Such an object is tied to its other side on one device, its home. The context's other devices have
//! ordinary copies, which go home before a release.

use std::{
    os::fd::BorrowedFd,
    ptr,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use clinker_executor::{self as executor, Buffer, Command, External, Image, MemoryHandle, Place, Resource};

use opencl_sys::*;

use super::{
    HostPointer, ImageDescription, ImageSource, Memory, Replicas, Storage, check_buffer_size, flags,
};
use crate::{Context, Device, Error, Result, Stream, Work, gl};

/// Which way contents pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// To OpenCL.
    Acquire,
    /// From OpenCL.
    Release,
}

/// External memory to make an object from.
pub struct Import<'a> {
    /// What the descriptor is.
    pub handle: MemoryHandle,
    /// It stays the caller's.
    pub fd: BorrowedFd<'a>,
    /// The devices that may acquire the object; at least one.
    pub devices: Vec<&'static Device>,
    /// The property list as it was given.
    pub properties: Vec<cl_mem_properties>,
}

pub(super) struct Foreign {
    /// The first is the home.
    devices: Vec<&'static Device>,
    /// How OpenGL fills and empties the memory. It lets go of `linear` before that is freed.
    gl: Option<gl::Link>,
    /// Where the other side has the bytes, with their pitches, unless that is the object's own memory.
    linear: Option<(Buffer, [usize; 2])>,
    /// Commands may have written to the object, so a release has something to copy.
    written: AtomicBool,
}

/// Drivers have no one code for a descriptor that is not what it is said to be.
pub(crate) fn refused_import(error: executor::Error) -> Error {
    use executor::Error::*;
    match error {
        OutOfDeviceMemory | OutOfHostMemory | DeviceLost => error.into(),
        _ => Error::new(CL_INVALID_VALUE, format!("the file descriptor cannot be imported: {error}")),
    }
}

impl Memory {
    /// Makes a buffer in external memory. `import` is asked for once the other arguments are found good.
    pub fn import_buffer<'a>(
        context: Arc<Context>,
        flags: cl_mem_flags,
        size: usize,
        host: HostPointer,
        fixed_address: bool,
        import: impl FnOnce() -> Result<Import<'a>>,
    ) -> Result<Arc<Memory>> {
        let mut memory = Memory::blank_buffer(context, flags::for_import(flags, host)?, size)?;
        let Import { handle, fd, devices, properties } = import()?;
        let buffer = devices[0].executor().import_buffer(handle, fd, size as u64).map_err(refused_import)?;
        (memory.properties, memory.fixed_address) = (properties, fixed_address);
        memory.adopt_buffer(devices[0], Some(buffer))?;
        memory.tie(devices, None, None);
        memory.publish()
    }

    /// Makes an image, other than a 1D buffer image, of external memory. A dma-buf, or any memory that is
    /// given a pitch, is linear, and is copied to and from an ordinary image.
    pub fn import_image(
        context: Arc<Context>,
        flags: cl_mem_flags,
        description: ImageDescription,
        (host, pitch): (HostPointer, [usize; 2]),
        import: Import<'_>,
    ) -> Result<Arc<Memory>> {
        let Import { handle, fd, devices, properties } = import;
        let mut memory = Memory::blank_foreign_image(context, flags::for_import(flags, host)?, description)?;
        let (home, layout) = (devices[0], *memory.image_layout()?);
        memory.properties = properties;
        let (image, linear) = match handle {
            MemoryHandle::OpaqueFd if pitch == [0; 2] => (
                Some(
                    home.executor()
                        .import_image(fd, &layout.describe(home, None)?)
                        .map_err(refused_import)?,
                ),
                None,
            ),
            _ => {
                let pitch = layout
                    .host_pitch(layout.size, pitch)
                    .map_err(|error| error.with_code(CL_INVALID_IMAGE_DESCRIPTOR))?;
                let [row, rows, slices] = layout.extent(layout.size);
                let bytes = row + (rows - 1) * pitch[0] as u64 + (slices - 1) * pitch[1] as u64;
                (
                    None,
                    Some((home.executor().import_buffer(handle, fd, bytes).map_err(refused_import)?, pitch)),
                )
            }
        };
        memory.adopt_image(home, image)?;
        memory.tie(devices, linear, None);
        Ok(Arc::new(memory))
    }

    pub(super) fn blank_buffer(context: Arc<Context>, flags: cl_mem_flags, size: usize) -> Result<Memory> {
        check_buffer_size(&context, size)?;
        let storage = Storage::Buffer { replicas: Replicas::new(&context), pinned: OnceLock::new() };
        Ok(Memory::new(context, flags, size, storage))
    }

    pub(super) fn blank_foreign_image(
        context: Arc<Context>,
        flags: cl_mem_flags,
        description: ImageDescription,
    ) -> Result<Memory> {
        let source = ImageSource::Host(HostPointer(ptr::null_mut()), [0; 2]);
        Ok(Memory::blank_image(context, flags, description, source)?.0)
    }

    /// Makes the home's copy of a buffer the only one that counts. If there is none, it is `given` or new.
    pub(super) fn adopt_buffer(&self, home: &'static Device, given: Option<Buffer>) -> Result<&Buffer> {
        let Storage::Buffer { replicas, .. } = &self.storage else { unreachable!("`blank_buffer` made it") };
        replicas.adopt(&self.context, home, || given.map_or_else(|| self.allocate(home), Ok))
    }

    /// Like [`Memory::adopt_buffer`].
    pub(super) fn adopt_image(&self, home: &'static Device, given: Option<Image>) -> Result<&Image> {
        let Storage::Image(replicas) = &self.storage else { unreachable!("`blank_foreign_image` made it") };
        replicas
            .adopt(&self.context, home, || given.map_or_else(|| self.image_layout()?.create(home, None), Ok))
    }

    pub(super) fn tie(
        &mut self,
        devices: Vec<&'static Device>,
        linear: Option<(Buffer, [usize; 2])>,
        gl: Option<gl::Link>,
    ) {
        let written = AtomicBool::new(self.flags & flags::KERNELS_ONLY_READ == 0);
        self.foreign = Some(Box::new(Foreign { devices, gl, linear, written }));
    }

    /// Notes a write by a transfer, which is all that can change an object that is read-only to kernels.
    #[inline]
    pub(super) fn note_transfer(&self) {
        if let Some(foreign) = &self.root().0.foreign {
            foreign.written.store(true, Relaxed);
        }
    }

    /// The devices that may acquire an object made from external memory; `None` for any other.
    pub fn importers(&self) -> Option<&[&'static Device]> {
        let foreign = self.root().0.foreign.as_ref()?;
        foreign.gl.is_none().then_some(&foreign.devices[..])
    }

    /// Whether the object is OpenGL's, or part of one that is.
    pub fn is_from_gl(&self) -> bool {
        self.root().0.foreign.as_ref().is_some_and(|foreign| foreign.gl.is_some())
    }
}

impl Foreign {
    /// The device's part in an acquire or a release.
    fn pass(&self, memory: &Memory, direction: Direction, stream: &mut Stream) -> Result<()> {
        let home = self.devices[0];
        let own = match (direction, memory.layout) {
            (Direction::Acquire, None) => Resource::Buffer(memory.adopt_buffer(home, None)?),
            (Direction::Acquire, Some(_)) => Resource::Image(memory.adopt_image(home, None)?),
            (Direction::Release, None) => Resource::Buffer(memory.buffer(home, true)?.0),
            (Direction::Release, Some(_)) => Resource::Image(memory.image(home, true)?),
        };
        // SAFETY: these steps use no host memory, and only the home's resources.
        let mut submit = |step: Command<'_>| unsafe {
            if stream.device() == home {
                stream.submit(&step)
            } else {
                Ok(home.executor().submit(&step, false)?.wait()?)
            }
        };
        let Some((buffer, pitch)) = &self.linear else {
            return submit(Command::External(match direction {
                Direction::Acquire => External::Acquire(own),
                Direction::Release => External::Release(own),
            }));
        };
        let (inside, extent) = match own {
            Resource::Buffer(buffer) => (Place::buffer(buffer, 0), [memory.size as u64, 1, 1]),
            Resource::Image(image) => {
                let layout = memory.image_layout()?;
                (Place::Image { image, origin: [0; 3] }, layout.extent(layout.size))
            }
        };
        let outside = Place::Buffer { buffer, offset: 0, pitch: pitch.map(|bytes| bytes as u64) };
        let (from, to) = match direction {
            Direction::Acquire => (outside, inside),
            Direction::Release if self.written.load(Relaxed) => (inside, outside),
            Direction::Release => return Ok(()),
        };
        submit(Command::External(External::Acquire(Resource::Buffer(buffer))))?;
        submit(Command::Copy { from, to, extent })?;
        submit(Command::External(External::Release(Resource::Buffer(buffer))))
    }
}

/// Waits for all that a device has been given.
fn drain(device: &Device) -> Result<()> {
    // SAFETY: a marker touches no memory.
    Ok(unsafe { device.executor().submit(&Command::Marker, false) }?.wait()?)
}

/// Acquires or releases objects that all have [`Memory::importers`], or are all [`Memory::is_from_gl`].
///
/// OpenGL's part is done before the work returns, so its objects are up to date from then on.
pub fn hand_over(objects: Vec<Arc<Memory>>, direction: Direction) -> impl Work {
    move |stream: &mut Stream| {
        let roots = objects.iter().map(|memory| memory.root().0);
        let tied: Vec<_> = roots.filter_map(|root| Some((root, root.foreign.as_deref()?))).collect();
        // The events that this command follows are only submitted, and to another stream than the home's.
        if tied.iter().any(|(_, foreign)| foreign.devices[0] != stream.device()) {
            drain(stream.device())?;
        }
        let copied = tied
            .iter()
            .filter(|(_, foreign)| direction == Direction::Acquire || foreign.written.load(Relaxed));
        let links: Vec<_> = copied.filter_map(|(_, foreign)| foreign.gl.as_ref()).collect();
        if direction == Direction::Acquire {
            // SAFETY: the last release waited for the device, and no command may use an object that is not acquired.
            unsafe { gl::transfer(&links, direction) }?;
        }
        tied.iter().try_for_each(|(memory, foreign)| foreign.pass(memory, direction, stream))?;
        if direction == Direction::Release && tied.iter().any(|(_, foreign)| foreign.gl.is_some()) {
            drain(stream.device())?;
            // SAFETY: the devices have finished with the memory.
            unsafe { gl::transfer(&links, direction) }?;
        }
        Ok(())
    }
}
