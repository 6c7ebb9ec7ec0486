//! A device as its users see it: the layers put together.

use std::{
    os::fd::BorrowedFd,
    sync::{
        Mutex, OnceLock,
        atomic::{AtomicBool, Ordering},
    },
};

use crate::{
    adapter::{
        Adapter, Format, FormatSupport, MemoryHandle, Properties, SemaphoreHandle, Shape, format_support,
    },
    device::{Frontier, LogicalDevice, Pipeline, PipelineCache, PipelineDesc, Semaphore},
    encode::{Command, Context, RecordingBuilder, SecondaryPool},
    error::{Error, Result},
    host::{MIB, lock, process},
    memory::{Buffer, Export, Image, ImageDesc, Lease, Memory, Origin},
    stream::{Job, Options, Streams, Ticket},
    transfer,
};

/// When commands hold this much released host memory of one size, waiting beats pinning more.
const MAX_HELD_HOST_BYTES: u64 = 256 * MIB;

/// A Vulkan device and its streams of commands. All but the adapter is made on first use.
pub struct Device {
    adapter: Adapter,
    opening: Mutex<()>,
    logical: OnceLock<LogicalDevice>,
    context: OnceLock<Context>,
    streams: OnceLock<Streams>,
    /// Set once all of them are made.
    ready: OnceLock<&'static Streams>,
    wants_one_stream: AtomicBool,
    secondaries: SecondaryPool,
}

/// For cells that one thread at a time fills.
fn get_or_try_init<T>(cell: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    cell.get().map_or_else(|| make().map(|made| cell.get_or_init(|| made)), Ok)
}

impl Device {
    pub(crate) fn new(adapter: Adapter) -> Device {
        Device {
            adapter,
            opening: Mutex::new(()),
            logical: OnceLock::new(),
            context: OnceLock::new(),
            streams: OnceLock::new(),
            ready: OnceLock::new(),
            wants_one_stream: false.into(),
            secondaries: SecondaryPool::default(),
        }
    }

    /// Comes before any use of the device.
    #[inline]
    pub(crate) fn streams(&'static self) -> Result<&'static Streams> {
        process::admit()?;
        self.ready.get().copied().map_or_else(|| process::in_driver(|| self.make_streams()), Ok)
    }

    /// After a failure, the next call goes on from the parts that were made.
    #[cold]
    fn make_streams(&'static self) -> Result<&'static Streams> {
        let _opening = lock(&self.opening);
        if let Some(streams) = self.ready.get() {
            return Ok(streams);
        }
        let count = if self.wants_one_stream.load(Ordering::Relaxed) { 1 } else { self.properties().streams };
        let logical = get_or_try_init(&self.logical, || LogicalDevice::new(&self.adapter, count))?;
        let context = get_or_try_init(&self.context, || Context::new(logical))?;
        logical.reclaim_with(|| context.heap.trim());
        let streams = self.streams.get_or_init(|| Streams::new(context));
        streams.start()?;
        context.heap.on_release(|| streams.iter().for_each(|stream| stream.background.wake()));
        process::settle_at_exit(streams);
        Ok(self.ready.get_or_init(|| streams))
    }

    /// Asks for no more than one stream, which spares the making of more queues. It has no effect on an open device.
    pub fn prefer_one_stream(&self) {
        self.wants_one_stream.store(true, Ordering::Relaxed);
    }

    /// Its identity and limits.
    pub fn properties(&self) -> &Properties {
        &self.adapter.properties
    }

    /// Makes the logical device now, to learn whether that works and it has not been lost.
    pub fn open(&'static self) -> Result<()> {
        self.streams()?.device().check()
    }

    /// Makes a buffer with undefined contents. Released memory is recycled, so this is cheap.
    pub fn create_buffer(&'static self, size: u64, memory: Memory) -> Result<Buffer> {
        let (streams, properties, on_host) = (self.streams()?, self.properties(), !memory.is_on_device());
        if size > if on_host { properties.max_host_buffer_bytes } else { properties.max_buffer_bytes } {
            return Err(Error::OutOfDeviceMemory);
        }
        let heap = &streams.context.heap;
        if let Some(lease) = Lease::recycled(heap, size, memory) {
            return Ok(Buffer::new(lease));
        }
        if on_host && heap.cached_bytes(size, memory) >= MAX_HELD_HOST_BYTES {
            streams.drain()?;
        }
        streams.retry_after_drain(|| Lease::new(heap, size, memory)).map(Buffer::new)
    }

    /// The bits that are set in every [`Buffer::address`], and that the host's address of the same [`Memory::Shared`]
    /// or [`Memory::Mirrored`] may lack. There are none where the host can map the device's addresses.
    pub fn address_tag(&'static self) -> Result<u64> {
        self.streams()?.context.heap.address_tag()
    }

    /// What shaders can do with such an image.
    pub fn format_support(&self, format: Format, shape: Shape) -> FormatSupport {
        format_support(&self.adapter, format, shape)
    }

    /// Makes an image with undefined contents, or a view of a buffer's pixels.
    pub fn create_image(&'static self, desc: &ImageDesc<'_>) -> Result<Image> {
        let streams = self.streams()?;
        streams.retry_after_drain(|| Image::new(&streams.context.heap, desc, None))
    }

    /// Makes a buffer of the first bytes of some memory. The descriptor stays the caller's.
    pub fn import_buffer(
        &'static self,
        handle: MemoryHandle,
        fd: BorrowedFd<'_>,
        size: u64,
    ) -> Result<Buffer> {
        self.check_imports(handle)?;
        let Context { device, heap, .. } = self.streams()?.context;
        Ok(device.retry_on_oom(|| Buffer::external(heap, size, Origin::Import(handle, fd)))?.0)
    }

    /// Makes a buffer that is the application's own memory, and gives the offset of the first byte in it. Shaders may
    /// read the whole pages around the memory. Such buffers may overlap. It takes unified memory, and a driver may
    /// refuse any address.
    ///
    /// # Safety
    /// The memory has `size` bytes, and lasts as long as the buffer and the commands that use it.
    pub unsafe fn import_host_memory(&'static self, pointer: *mut u8, size: u64) -> Result<(Buffer, u64)> {
        let (streams, start) = (self.streams()?, pointer as u64);
        let Context { device, heap, .. } = streams.context;
        let end =
            start.checked_add(size).filter(|_| size != 0).ok_or(Error::Invalid("the size does not fit"))?;
        // The hazards of our own blocks know nothing of a second name for their bytes.
        if heap.pinned.find(start..start + 1).is_some() {
            return Err(Error::Unsupported("importing its own memory"));
        }
        streams.wait_for_readbacks(start..end)?;
        // SAFETY: the caller's contract.
        device.retry_on_oom(|| unsafe { Buffer::import_host(heap, start..end) })
    }

    /// Makes an image in memory that holds an optimally tiled one of the same description. The descriptor is
    /// opaque, and stays the caller's.
    pub fn import_image(&'static self, fd: BorrowedFd<'_>, desc: &ImageDesc<'_>) -> Result<Image> {
        self.check_imports(MemoryHandle::OpaqueFd)?;
        Image::new(&self.streams()?.context.heap, desc, Some(Origin::Import(MemoryHandle::OpaqueFd, fd)))
    }

    /// Makes a buffer in device memory that another API can import.
    pub fn export_buffer(&'static self, size: u64) -> Result<(Buffer, Export)> {
        if !self.properties().external.exports_memory {
            return Err(Error::Unsupported("exporting memory"));
        }
        let streams = self.streams()?;
        let (buffer, export) =
            streams.retry_after_drain(|| Buffer::external(&streams.context.heap, size, Origin::Export))?;
        Ok((buffer, export.expect("exported memory is described")))
    }

    fn check_imports(&self, handle: MemoryHandle) -> Result<()> {
        let imports = self.properties().external.memory.contains(&handle);
        if imports { Ok(()) } else { Err(Error::Unsupported("importing such memory")) }
    }

    /// Makes an unsignalled semaphore that can be exported.
    pub fn create_semaphore(&'static self, handle: SemaphoreHandle) -> Result<Semaphore> {
        Semaphore::new(self.streams()?.device(), handle)
    }

    /// Makes a semaphore from a descriptor, which stays the caller's. One from a sync file serves one wait.
    pub fn import_semaphore(&'static self, handle: SemaphoreHandle, fd: BorrowedFd<'_>) -> Result<Semaphore> {
        Semaphore::import(self.streams()?.device(), handle, fd)
    }

    /// Starts a [`Recording`](crate::Recording).
    pub fn begin_recording(&'static self) -> Result<RecordingBuilder> {
        RecordingBuilder::new(self.streams()?.context, &self.secondaries)
    }

    /// Makes a pipeline cache from earlier [`PipelineCache::data`], or from nothing. Data from another
    /// driver is ignored, but the caller must detect corruption: drivers trust the rest.
    pub fn create_pipeline_cache(&'static self, data: &[u8]) -> Result<PipelineCache> {
        process::in_driver(|| PipelineCache::new(self.streams()?.device(), data))
    }

    /// Compiles a pipeline. Any number of threads may do so at once.
    ///
    /// # Safety
    /// The SPIR-V must be valid for this device, and agree with the rest of the description.
    pub unsafe fn create_pipeline(&'static self, desc: &PipelineDesc<'_>) -> Result<Pipeline> {
        let types: Vec<_> = desc.bindings.iter().map(|binding| binding.raw()).collect();
        let (streams, device) = self.streams().map(|streams| (streams, streams.device()))?;
        // SAFETY: the caller vouches for the shader.
        streams.retry_after_drain(|| process::in_driver(|| unsafe { Pipeline::new(device, desc, &types) }))
    }

    /// Runs a command after every earlier one. It starts promptly with no further call. With `timed`, the ticket
    /// will have [`Ticket::times`].
    ///
    /// This may wait for earlier commands: when the device is far behind, or during a large transfer.
    ///
    /// # Safety
    /// Host memory must stay valid, and untouched by the application, as [`Ticket::borrows_host_memory`]
    /// says. A launch must touch no memory beyond what it declares. Every resource must be this device's.
    pub unsafe fn submit(&'static self, command: &Command<'_>, timed: bool) -> Result<Ticket> {
        // SAFETY: the caller vouches for the command.
        unsafe { self.submit_with(command, Options { timed, ..Options::default() }) }
    }

    /// Like [`Device::submit`], with more to say.
    ///
    /// # Safety
    /// As for [`Device::submit`]. Host memory that is neither pinned nor imported is ordered only by
    /// [`Options::after`], which names only this device's commands.
    pub unsafe fn submit_with(&'static self, command: &Command<'_>, options: Options) -> Result<Ticket> {
        let mut job = Job::new(self.streams()?, options);
        let outcome = match *command {
            // SAFETY: the caller vouches for the launch.
            Command::Launch(ref launch) => unsafe { job.launch(launch) },
            // SAFETY: the caller vouches for host memory.
            Command::Copy { from, to, extent } => unsafe { transfer::copy(&mut job, from, to, extent) },
            // SAFETY: likewise.
            Command::Fill { to, extent, pattern } => unsafe { transfer::fill(&mut job, to, extent, pattern) },
            Command::Replay(recording) => job.replay(recording),
            Command::External(step) => job.external(step),
            Command::Marker => Ok(()),
        };
        job.finish(outcome)
    }

    /// Submits each later command by itself, which is slower but shows when it starts.
    pub fn separate_commands(&self) {
        if let Some(streams) = self.ready.get() {
            streams.separates_commands.store(true, Ordering::Relaxed);
        }
    }

    /// Hints that no more commands are coming soon.
    pub fn flush(&'static self) -> Result<()> {
        process::check_not_forked()?;
        self.ready.get().map_or(Ok(()), |streams| streams.poll())
    }

    /// Waits for some of this device's commands: spins briefly, then sleeps.
    pub fn wait(&self, commands: Frontier) -> Result<()> {
        process::check_not_forked()?;
        self.ready.get().map_or(Ok(()), |streams| streams.wait(commands))
    }

    /// Whether they are already known to be complete, as for [`Ticket::is_retired`].
    #[inline]
    pub fn is_retired(&self, commands: Frontier) -> bool {
        self.ready.get().is_none_or(|streams| streams.is_retired(commands))
    }
}
