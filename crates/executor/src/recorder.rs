//! Appending to the open batch.
//!
//! A command is a [`Job`] of one or more steps. Each step holds the stream's lock and lands in one batch.

use std::{
    ops::Range,
    sync::{
        Arc, Mutex, MutexGuard,
        atomic::Ordering::{Acquire, Relaxed, Release},
    },
};

use ash::vk;

use crate::{
    Access, KIB, Memory, Result, Ticket,
    batch::Batch,
    buffer::Lease,
    clock::{Edge, Timing},
    device::Gpu,
    hazard::UsageCell,
    heap::Block,
    image::{ALL_LAYERS, Texture},
    lock, now,
    stream::State,
};

/// The most that [`Recorder::scratch`] is meant for.
pub(crate) const SMALL_BYTES: u64 = 64 * KIB;
const SCRATCH_BYTES: u64 = 256 * KIB;

/// One command on its way into the stream.
pub(crate) struct Job {
    pub gpu: &'static Gpu,
    timing: Option<Arc<Timing>>,
    /// The batch of its latest step; zero before the first.
    serial: u64,
    /// See [`Ticket::has_started`].
    starts_after: Option<u64>,
    finished: bool,
    pub borrows_host_memory: bool,
    /// The caller is about to wait for the command.
    pub awaited: bool,
    /// The state of the draft that takes the steps, in place of the stream.
    pub draft: Option<Arc<Mutex<State>>>,
}

/// What follows a step.
#[derive(Clone, Copy)]
pub(crate) struct Then {
    /// The command has no more steps.
    pub last: bool,
    /// The step is long enough to deserve a submission of its own.
    pub submit: bool,
}

impl Then {
    pub const DONE: Then = Then { last: true, submit: false };
}

impl Job {
    pub fn new(gpu: &'static Gpu, timed: bool) -> Job {
        let timing = timed.then(|| Arc::new(Timing::new()));
        Job {
            gpu,
            timing,
            serial: 0,
            starts_after: None,
            finished: false,
            borrows_host_memory: false,
            awaited: false,
            draft: None,
        }
    }

    pub fn is_timed(&self) -> bool {
        self.timing.is_some()
    }

    pub fn step(&mut self, then: Then, record: impl FnOnce(&mut Recorder<'_>) -> Result<()>) -> Result<()> {
        let gpu = self.gpu;
        if let Some(draft) = &self.draft {
            return record(&mut Recorder { gpu, state: lock(draft) });
        }
        gpu.make_room()?;
        gpu.background.start(gpu)?;
        let mut state = lock(&gpu.stream.state);
        if gpu.stream.separates_commands.load(Relaxed) {
            gpu.submit_batch(&mut state)?;
        }
        gpu.open_batch(&mut state)?;
        // Once the host has seen every batch finish, a submission is itself a barrier.
        if gpu.stream.is_idle() {
            state.epoch.advance();
        }
        let mut recorder = Recorder { gpu, state };
        let first = self.serial == 0;
        self.serial = recorder.batch().serial;
        self.starts_after.get_or_insert(self.serial - u64::from(recorder.batch().steps == 0));
        recorder.batch().steps += 1;
        gpu.stream.recorded.store(self.serial, Release);
        // A step that fails leaves whole Vulkan commands behind, so the batch stays sound.
        let outcome = recorder.timed(self.timing.as_ref(), first, then.last, record);
        self.finished = then.last;
        gpu.background.note_step();
        gpu.pace(recorder.state, then.submit)?;
        outcome
    }

    /// Does the whole command on the host, after all earlier ones.
    pub fn on_host(&mut self, work: impl FnOnce()) -> Result<()> {
        self.gpu.stream.check()?;
        if !self.gpu.stream.is_idle() {
            self.gpu.wait_for_application(self.gpu.stream.recorded.load(Acquire))?;
        }
        let start = self.timing.as_ref().map(|timing| (timing, now()));
        work();
        if let Some((timing, start)) = start {
            timing.ran_on_host(start);
        }
        self.finished = true;
        Ok(())
    }

    pub fn finish(mut self, outcome: Result<()>) -> Result<Ticket> {
        if let Err(error) = outcome {
            // The caller gets no ticket, so no step may go on using its memory.
            if self.borrows_host_memory {
                self.gpu.wait(self.serial)?;
            }
            return Err(error);
        }
        // The command had nothing to do, but still has its place in the stream.
        if !self.finished {
            self.gpu.stream.check()?;
            match self.timing {
                None => self.serial = self.gpu.stream.recorded.load(Acquire),
                Some(_) if self.gpu.stream.is_idle() => self.on_host(|| ())?,
                Some(_) => self.step(Then::DONE, |_| Ok(()))?,
            }
        }
        let Job { gpu, serial, starts_after, timing, borrows_host_memory, .. } = self;
        Ok(Ticket { gpu, serial, starts_after: starts_after.unwrap_or(serial), timing, borrows_host_memory })
    }
}

impl Gpu {
    /// Orders later commands after earlier ones, and with `host` shows the host what they wrote.
    pub fn barrier(&self, commands: vk::CommandBuffer, host: bool) {
        use vk::{AccessFlags as Accesses, PipelineStageFlags as Stages};
        let stages = Stages::COMPUTE_SHADER | Stages::TRANSFER;
        let writes = Accesses::SHADER_WRITE | Accesses::TRANSFER_WRITE;
        let (mut later, mut accesses) = (stages, writes | Accesses::SHADER_READ | Accesses::TRANSFER_READ);
        if host {
            later |= Stages::HOST;
            accesses |= Accesses::HOST_READ | Accesses::HOST_WRITE;
        }
        let memory = [vk::MemoryBarrier::default().src_access_mask(writes).dst_access_mask(accesses)];
        let flags = vk::DependencyFlags::empty();
        // SAFETY: the command buffer is recording, and each access belongs to one of the stages.
        unsafe { self.raw.cmd_pipeline_barrier(commands, stages, later, flags, &memory, &[], &[]) };
    }
}

/// What a Vulkan command does to one resource.
#[derive(Clone)]
pub(crate) enum Touch<'a> {
    Block(&'a Arc<Block>, Range<u64>, Access),
    Texture(&'a Arc<Texture>, Access),
}

impl Touch<'_> {
    pub fn parts(&self) -> (&UsageCell, Range<u64>, Access) {
        match self {
            Touch::Block(block, range, access) => (&block.usage, range.clone(), *access),
            Touch::Texture(texture, access) => (&texture.usage, 0..1, *access),
        }
    }
}

/// The open batch, locked.
pub(crate) struct Recorder<'a> {
    pub gpu: &'static Gpu,
    pub state: MutexGuard<'a, State>,
}

impl Recorder<'_> {
    pub fn batch(&mut self) -> &mut Batch {
        self.state.open.as_mut().expect("a recorder has an open batch")
    }

    /// The command buffer, for a command that a script cannot hold.
    pub fn commands(&mut self) -> vk::CommandBuffer {
        let gpu = self.gpu;
        self.batch().direct(gpu)
    }

    fn timed(
        &mut self,
        timing: Option<&Arc<Timing>>,
        first: bool,
        last: bool,
        record: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let gpu = self.gpu;
        if let Some(timing) = timing.filter(|_| first) {
            // Overlapping its predecessor would make the command seem shorter than it is.
            if self.state.epoch.conflicts_unnamed(Access::WRITE) {
                self.barrier();
            }
            self.batch().stamp(gpu, timing, Edge::Start)?;
        }
        record(self)?;
        timing.filter(|_| last).map_or(Ok(()), |timing| self.batch().stamp(gpu, timing, Edge::End))
    }

    fn barrier(&mut self) {
        let gpu = self.gpu;
        self.batch().append(gpu, |script| script.barrier(false));
        self.state.epoch.advance();
    }

    /// Comes before each Vulkan command, or group of independent ones: orders it after what it conflicts
    /// with, and holds its resources.
    pub fn prepare(&mut self, touches: &[Touch<'_>], unnamed: Access) {
        if self.state.ledger.is_some() {
            return self.prepare_for_replay(touches, unnamed);
        }
        let epoch = &self.state.epoch;
        let conflicts = |touch: &Touch<'_>| {
            let (usage, range, access) = touch.parts();
            // SAFETY: a recorder holds the stream's lock, and is given only its own device's resources.
            unsafe { usage.with(|usage| epoch.conflicts(usage, &range, access)) }
        };
        if epoch.conflicts_unnamed(unnamed) || touches.iter().any(conflicts) {
            self.barrier();
        }
        let writes_host_memory = |touch: &Touch<'_>| matches!(touch, Touch::Block(block, _, access) if access.write && block.host_address.is_some());
        self.batch().writes_host_memory |= unnamed.write || touches.iter().any(writes_host_memory);
        self.state.epoch.note_unnamed(unnamed);
        let serial = self.batch().serial;
        for touch in touches {
            let (usage, range, access) = touch.parts();
            // SAFETY: likewise.
            let last_batch = unsafe {
                usage.with(|usage| {
                    self.state.epoch.note(usage, &range, access);
                    std::mem::replace(&mut usage.batch, serial)
                })
            };
            match *touch {
                _ if last_batch == serial => {}
                Touch::Block(block, ..) => self.batch().resources.push(block.clone()),
                Touch::Texture(texture, _) => {
                    if last_batch == 0 {
                        self.enter_general_layout(texture);
                    }
                    self.batch().resources.push(texture.clone());
                }
            }
        }
    }

    fn enter_general_layout(&mut self, texture: &Texture) {
        // An imported image arrives in that layout, and this would discard its contents.
        if texture.other_family.is_some() {
            return;
        }
        let images = [vk::ImageMemoryBarrier::default()
            .dst_access_mask(vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE)
            .new_layout(vk::ImageLayout::GENERAL)
            .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
            .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
            .image(texture.raw)
            .subresource_range(ALL_LAYERS)];
        let earlier = vk::PipelineStageFlags::TOP_OF_PIPE;
        let later = vk::PipelineStageFlags::COMPUTE_SHADER | vk::PipelineStageFlags::TRANSFER;
        let (commands, flags) = (self.commands(), vk::DependencyFlags::empty());
        // SAFETY: the batch is recording, and no command has used the image.
        unsafe { self.gpu.raw.cmd_pipeline_barrier(commands, earlier, later, flags, &[], &[], &images) };
    }

    /// Holds staging memory until the batch is retired.
    pub fn hold(&mut self, staging: Lease) {
        self.count_staged(&staging);
        self.batch().staging.push(staging);
    }

    fn count_staged(&mut self, staging: &Lease) {
        self.batch().staged_bytes += staging.block().capacity;
        self.gpu.stream.staged_bytes.fetch_add(staging.block().capacity, Relaxed);
    }

    /// Fresh host memory that lasts as long as the batch, aligned for any argument or pixel.
    pub fn scratch(&mut self, size: u64) -> Result<Scratch> {
        let fits = |(lease, used): &(Lease, u64)| used + size <= lease.block().capacity;
        if !self.batch().scratch.as_ref().is_some_and(fits) {
            let lease = Lease::new(self.gpu, SCRATCH_BYTES.max(size), Memory::Host)?;
            self.count_staged(&lease);
            let batch = self.batch();
            batch.staging.extend(batch.scratch.replace((lease, 0)).map(|(full, _)| full));
        }
        let (lease, used) = self.batch().scratch.as_mut().expect("it was just made");
        let offset = *used;
        *used += size.next_multiple_of(128);
        Ok(Scratch { block: lease.block().clone(), offset, host_address: lease.host_address() + offset })
    }

    /// Scratch memory with these contents.
    pub fn scratch_with(&mut self, bytes: &[u8]) -> Result<Scratch> {
        let scratch = self.scratch(bytes.len() as u64)?;
        // SAFETY: the scratch memory is this long, and nothing else refers to it.
        unsafe { (scratch.host_address as *mut u8).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        Ok(scratch)
    }
}

pub(crate) struct Scratch {
    pub block: Arc<Block>,
    pub offset: u64,
    pub host_address: u64,
}
