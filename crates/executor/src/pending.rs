//! Devices, resources and tickets.

use crate::{Command, Error, Format, FormatSupport, Mask, Properties, Result};

const UNWRITTEN: Error = Error::Unsupported("anything yet");

/// Starts Vulkan and lists the usable devices, best first. The log says why any other was left out.
/// Each call makes new devices, so keep the list.
pub fn devices(_mask: Mask) -> Vec<&'static Device> {
    Vec::new()
}

/// Nanoseconds on the host's monotonic clock. Device timestamps are converted to it, so it serves as
/// both host and device timer.
pub fn now() -> u64 {
    0
}

/// A Vulkan device and its stream of commands. The logical device is made on first use.
pub struct Device(Properties);

impl Device {
    /// Its identity and limits.
    pub fn properties(&self) -> &Properties {
        &self.0
    }

    /// Makes the logical device now, to learn whether that works.
    pub fn open(&'static self) -> Result<()> {
        Err(UNWRITTEN)
    }

    /// Makes a buffer with undefined contents. Released memory is recycled, so this is cheap.
    pub fn create_buffer(&'static self, _size: u64, _memory: Memory) -> Result<Buffer> {
        Err(UNWRITTEN)
    }

    /// What shaders can do with such an image.
    pub fn format_support(&self, format: Format, _shape: Shape) -> FormatSupport {
        format.raw();
        FormatSupport::default()
    }

    /// Makes an image with undefined contents, or a view of a buffer's pixels.
    pub fn create_image(&'static self, _desc: &ImageDesc<'_>) -> Result<Image> {
        Err(UNWRITTEN)
    }

    /// Makes a pipeline cache from earlier [`PipelineCache::data`], or from nothing. Data from another
    /// driver is ignored, but the caller must detect corruption: drivers trust the rest.
    pub fn create_pipeline_cache(&'static self, _data: &[u8]) -> Result<PipelineCache> {
        Err(UNWRITTEN)
    }

    /// Compiles a pipeline. Any number of threads may do so at once.
    ///
    /// # Safety
    /// The SPIR-V must be valid for this device, and agree with the rest of the description.
    pub unsafe fn create_pipeline(&'static self, _desc: &PipelineDesc<'_>) -> Result<Pipeline> {
        Err(UNWRITTEN)
    }

    /// Appends a command to the stream. It starts promptly with no further call. With `timed`, the ticket
    /// will have [`Ticket::times`].
    ///
    /// This may wait for earlier commands: when the device is far behind, or during a large transfer.
    ///
    /// # Safety
    /// Host memory must stay valid, and untouched by the application, as [`Ticket::borrows_host_memory`]
    /// says. A launch must touch no memory beyond what it declares.
    pub unsafe fn submit(&'static self, _command: &Command<'_>, _timed: bool) -> Result<Ticket> {
        Err(UNWRITTEN)
    }

    /// Hints that no more commands are coming soon.
    pub fn flush(&'static self) -> Result<()> {
        Err(UNWRITTEN)
    }
}

/// Stands for a submitted command. Cloning it is cheap, and dropping it cancels nothing.
#[derive(Clone)]
pub struct Ticket(());

impl Ticket {
    /// Whether the command is complete, with its results visible to the host. Polling makes progress.
    pub fn poll(&self) -> Result<bool> {
        Err(UNWRITTEN)
    }

    /// Whether the command is already known to be complete. One atomic load: unlike [`Ticket::poll`] it
    /// does not hurry the batch along, so use it to prune lists while enqueueing.
    pub fn is_retired(&self) -> bool {
        false
    }

    /// Waits until the command is complete: spins briefly, then sleeps.
    pub fn wait(&self) -> Result<()> {
        Err(UNWRITTEN)
    }

    /// Calls back once the command is complete or has failed, never from within this call. A device's
    /// callbacks run in stream order on a thread of their own, with no lock held, and may submit and wait.
    pub fn notify(&self, _callback: impl FnOnce(Result<()>) + Send + 'static) -> Result<()> {
        Err(UNWRITTEN)
    }

    /// When a timed command started and ended, on the clock of [`now`]; `None` until it is complete.
    /// The start is never before the `submit` call, nor before the end of an earlier timed command.
    pub fn times(&self) -> Option<[u64; 2]> {
        None
    }

    /// Whether the command uses its [`Place::Host`](crate::Place::Host) memory until it is complete. If
    /// not, `submit` was done with that memory on return, and a blocking write need not wait.
    pub fn borrows_host_memory(&self) -> bool {
        false
    }
}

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
pub struct Buffer(());

impl Buffer {
    /// Its address in shaders.
    pub fn address(&self) -> u64 {
        0
    }

    /// The size that was asked for.
    pub fn size(&self) -> u64 {
        0
    }

    /// Its address on the host, unless it is in [`Memory::Device`].
    pub fn host_pointer(&self) -> Option<std::ptr::NonNull<u8>> {
        None
    }
}

/// The kinds of image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    /// A row.
    D1,
    /// Layers of rows.
    D1Array,
    /// A row that lives in a buffer: a texel buffer.
    D1Buffer,
    /// A plane.
    D2,
    /// Layers of planes.
    D2Array,
    /// A volume.
    D3,
}

/// Where one component of a sampled pixel comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the names are Vulkan's")]
pub enum Swizzle {
    R,
    G,
    B,
    A,
    Zero,
    One,
}

impl Swizzle {
    /// Leaves each component in its place.
    pub const IDENTITY: [Swizzle; 4] = [Swizzle::R, Swizzle::G, Swizzle::B, Swizzle::A];
}

/// An image to make.
#[derive(Clone, Copy)]
pub struct ImageDesc<'a> {
    /// Its kind.
    pub shape: Shape,
    /// Its pixels.
    pub format: Format,
    /// Pixels in a row, rows (or layers of a 1D array), and slices (or layers of a 2D array).
    pub size: [u32; 3],
    /// Applies to sampled bindings. Vulkan swizzles neither storage bindings nor texel buffers.
    pub swizzle: [Swizzle; 4],
    /// For [`Shape::D1Buffer`], the buffer and the offset of the first pixel.
    pub buffer: Option<(&'a Buffer, u64)>,
}

/// An image, usable in every way that its [`FormatSupport`] allows.
#[derive(Clone)]
pub struct Image(());

/// The type of one descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binding {
    /// An image that is only read.
    SampledImage,
    /// An image that may be written.
    StorageImage,
    /// A [`Shape::D1Buffer`] that is only read.
    UniformTexelBuffer,
    /// A [`Shape::D1Buffer`] that may be written.
    StorageTexelBuffer,
}

/// A compute pipeline to make.
#[derive(Clone, Copy, Default)]
pub struct PipelineDesc<'a> {
    /// The module, whose entry point is called `main`.
    pub spirv: &'a [u32],
    /// The value of each specialization constant, by id from zero.
    pub constants: &'a [u32],
    /// How much of the argument block is pushed, a multiple of four.
    pub push_bytes: u32,
    /// The offset of the pushed `u64` that points to the rest of the block, if there is more.
    pub overflow_address_at: Option<u32>,
    /// The bindings of set zero, from zero.
    pub bindings: &'a [Binding],
    /// A cache to look in and add to.
    pub cache: Option<&'a PipelineCache>,
}

/// A compiled compute shader.
#[derive(Clone)]
pub struct Pipeline(());

/// The driver's compiled code for some pipelines, which can outlive the process.
pub struct PipelineCache(());

impl PipelineCache {
    /// The bytes to keep for [`Device::create_pipeline_cache`].
    pub fn data(&self) -> Result<Vec<u8>> {
        Err(UNWRITTEN)
    }
}
