//! A device, as its users see it and as the rest of the crate does.

use std::sync::{Mutex, OnceLock, atomic::Ordering};

use ash::vk;

use crate::{
    Buffer, Command, Format, FormatSupport, Image, ImageDesc, Memory, Pipeline, PipelineCache, PipelineDesc,
    Properties, Result, Shape, Ticket, background::Background, clock::Clock, heap::Heap, image, lock,
    physical::Physical, process, recorder::Job, recording, scribe::Scribe, stream::Stream,
};

/// A Vulkan device and its stream of commands. The logical device is made on first use.
pub struct Device {
    physical: Physical,
    gpu: OnceLock<&'static Gpu>,
    opening: Mutex<()>,
}

/// A logical device. It is never destroyed, because applications release objects from static destructors.
pub(crate) struct Gpu {
    pub physical: &'static Physical,
    pub raw: ash::Device,
    pub queue: Mutex<vk::Queue>,
    pub heap: Heap,
    pub stream: Stream,
    pub clock: Mutex<Clock>,

    pub background: Background,
    pub spare_tapes: recording::Spares,
    pub scribe: Scribe,
}

impl Gpu {
    fn open(physical: &'static Physical) -> Result<&'static Gpu> {
        let raw = physical.create_device()?;

        let parts = Heap::new(physical, &raw).and_then(|heap| Ok((heap, Stream::new(physical, &raw)?)));
        // SAFETY: after a failure nothing made from the device remains.
        let (heap, stream) = parts.inspect_err(|_| unsafe { raw.destroy_device(None) })?;
        let gpu = Box::leak(Box::new(Gpu {
            physical,
            // SAFETY: the device was made with one queue of this family.
            queue: Mutex::new(unsafe { raw.get_device_queue(physical.queue_family, 0) }),
            heap,
            stream,
            clock: Mutex::new(Clock::new(physical, &raw)),

            background: Background::default(),
            spare_tapes: Default::default(),
            scribe: Scribe::default(),
            raw,
        }));
        process::settle_at_exit(gpu);
        Ok(gpu)
    }
}

impl Device {
    pub(crate) fn new(physical: Physical) -> Device {
        Device { physical, gpu: OnceLock::new(), opening: Mutex::new(()) }
    }

    pub(crate) fn gpu(&'static self) -> Result<&'static Gpu> {
        process::admit()?;
        if let Some(gpu) = self.gpu.get() {
            return Ok(gpu);
        }
        process::in_driver(|| {
            let _opening = lock(&self.opening);
            let gpu = match self.gpu.get() {
                Some(gpu) => gpu,
                None => Gpu::open(&self.physical)?,
            };
            Ok(*self.gpu.get_or_init(|| gpu))
        })
    }

    /// Its identity and limits.
    pub fn properties(&self) -> &Properties {
        &self.physical.properties
    }

    /// Makes the logical device now, to learn whether that works and it has not been lost.
    pub fn open(&'static self) -> Result<()> {
        self.gpu()?.stream.check()
    }

    /// Makes a buffer with undefined contents. Released memory is recycled, so this is cheap.
    pub fn create_buffer(&'static self, size: u64, memory: Memory) -> Result<Buffer> {
        Buffer::new(self.gpu()?, size, memory)
    }

    /// What shaders can do with such an image.
    pub fn format_support(&self, format: Format, shape: Shape) -> FormatSupport {
        image::format_support(&self.physical, format, shape)
    }

    /// Makes an image with undefined contents, or a view of a buffer's pixels.
    pub fn create_image(&'static self, desc: &ImageDesc<'_>) -> Result<Image> {
        Image::new(self.gpu()?, desc, None)
    }

    /// Makes a pipeline cache from earlier [`PipelineCache::data`], or from nothing. Data from another
    /// driver is ignored, but the caller must detect corruption: drivers trust the rest.
    pub fn create_pipeline_cache(&'static self, data: &[u8]) -> Result<PipelineCache> {
        process::in_driver(|| PipelineCache::new(self.gpu()?, data))
    }

    /// Compiles a pipeline. Any number of threads may do so at once.
    ///
    /// # Safety
    /// The SPIR-V must be valid for this device, and agree with the rest of the description.
    pub unsafe fn create_pipeline(&'static self, desc: &PipelineDesc<'_>) -> Result<Pipeline> {
        let types: Vec<_> = desc.bindings.iter().map(|binding| binding.raw()).collect();
        let gpu = self.gpu()?;
        // SAFETY: the caller vouches for the shader.
        gpu.retry_with_more_memory(|| process::in_driver(|| unsafe { Pipeline::new(gpu, desc, &types) }))
    }

    /// Appends a command to the stream. It starts promptly with no further call. With `timed`, the ticket
    /// will have [`Ticket::times`].
    ///
    /// This may wait for earlier commands: when the device is far behind, or during a large transfer.
    ///
    /// # Safety
    /// Host memory must stay valid, and untouched by the application, as [`Ticket::borrows_host_memory`]
    /// says. A launch must touch no memory beyond what it declares. Every resource must be this device's.
    pub unsafe fn submit(&'static self, command: &Command<'_>, timed: bool) -> Result<Ticket> {
        // SAFETY: the caller vouches for the command.
        unsafe { self.run(command, timed, false) }
    }

    /// Like [`Device::submit`], for a caller who will wait on the ticket straight away. It may do the
    /// waiting itself, which makes a small read faster.
    ///
    /// # Safety
    /// As for [`Device::submit`].
    pub unsafe fn submit_awaited(&'static self, command: &Command<'_>, timed: bool) -> Result<Ticket> {
        // SAFETY: the caller vouches for the command.
        unsafe { self.run(command, timed, true) }
    }

    /// # Safety
    /// As for [`Device::submit`].
    unsafe fn run(&'static self, command: &Command<'_>, timed: bool, awaited: bool) -> Result<Ticket> {
        let mut job = Job::new(self.gpu()?, timed);
        job.awaited = awaited;
        let outcome = match *command {
            Command::Launch(ref launch) => job.launch(launch),
            // SAFETY: the caller vouches for host memory.
            Command::Copy { from, to, extent } => unsafe { job.copy(from, to, extent) },
            // SAFETY: likewise.
            Command::Fill { to, extent, pattern } => unsafe { job.fill(to, extent, pattern) },
            Command::Replay(recording) => job.replay(recording),
            Command::External(step) => job.external(step),
            Command::Marker => Ok(()),
        };
        job.finish(outcome)
    }

    /// Submits each later command by itself, which is slower but shows when it starts.
    pub fn separate_commands(&self) {
        if let Some(gpu) = self.gpu.get() {
            gpu.stream.separates_commands.store(true, Ordering::Relaxed);
        }
    }

    /// Hints that no more commands are coming soon.
    pub fn flush(&'static self) -> Result<()> {
        process::check_not_forked()?;
        self.gpu.get().map_or(Ok(()), |gpu| gpu.hurry())
    }
}
