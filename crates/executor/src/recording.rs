//! Commands that are recorded once, into a secondary command buffer, and run many times.
//!
//! A [`Draft`] drives the same [`Recorder`] as the stream does, over a [`State`] of its own. The barriers
//! between its commands are part of it. To the stream a replay is one command, which touches all that
//! they touch.

use std::{
    mem,
    ops::Range,
    sync::{Arc, Mutex, atomic::Ordering::Relaxed},
};

use ash::vk;
use rustc_hash::FxHashMap;

use crate::{
    Access, Buffer, Command, Device, Error, Memory, Place, Result,
    batch::Batch,
    buffer::Lease,
    device::Gpu,
    hazard::Usage,
    heap::Block,
    image::{Pixels, Texture},
    lock, process,
    recorder::{Job, Recorder, Then, Touch},
    region::Side,
    stream::State,
};

/// A replay of this many commands keeps the device busy for longer than a submission takes.
const WORTH_SUBMITTING: u32 = 16;
/// Command pools that are kept, for programs that change a recording before each replay.
const MAX_SPARES: usize = 16;

/// A [`Recording`] in the making.
pub struct Draft {
    tape: Tape,
    commands: u32,
}

/// Commands that [`Command::Replay`] runs. Any number of replays may be pending at once.
#[derive(Clone)]
pub struct Recording(Arc<Finished>);

struct Finished {
    raw: vk::CommandBuffer,
    commands: u32,
    ledger: Box<Ledger>,
    _tape: Tape,
}

/// A secondary command buffer, as the open batch of a state that no stream has.
struct Tape {
    gpu: &'static Gpu,
    pool: vk::CommandPool,
    state: Arc<Mutex<State>>,
}

/// The pools and batches of recordings that are gone.
pub(crate) type Spares = Mutex<Vec<(vk::CommandPool, Box<Batch>)>>;

/// What a recording does to memory. The resources' own records belong to the stream.
#[derive(Default)]
pub(crate) struct Ledger {
    /// By the address of the resource.
    entries: FxHashMap<usize, Entry>,
    unnamed: Access,
    /// Holding only their blocks would let the heap lend them out, and a replay would overwrite the borrower.
    buffers: FxHashMap<u64, Buffer>,
    borrowed: Vec<Lease>,
}

struct Entry {
    resource: Resource,
    usage: Usage,
    /// The hulls of all that is read, and of all that is written.
    read: Option<Range<u64>>,
    written: Option<Range<u64>>,
}

enum Resource {
    Block(Arc<Block>),
    Texture(Arc<Texture>),
}

impl Ledger {
    fn entry(&mut self, touch: &Touch<'_>) -> &mut Entry {
        let address = match *touch {
            Touch::Block(block, ..) => Arc::as_ptr(block).addr(),
            Touch::Texture(texture, _) => Arc::as_ptr(texture).addr(),
        };
        self.entries.entry(address).or_insert_with(|| {
            let resource = match *touch {
                Touch::Block(block, ..) => Resource::Block(block.clone()),
                Touch::Texture(texture, _) => Resource::Texture(texture.clone()),
            };
            Entry { resource, usage: Usage::default(), read: None, written: None }
        })
    }

    fn hold(&mut self, buffer: &Buffer) {
        self.buffers.entry(buffer.address()).or_insert_with(|| buffer.clone());
    }

    fn hold_place(&mut self, place: Place<'_>) {
        match place {
            Place::Buffer { buffer, .. } => self.hold(buffer),
            Place::Image { image, .. } => {
                if let Pixels::Buffer(view) = &image.0 {
                    self.hold(&view.buffer);
                }
            }
            Place::Host { .. } => {}
        }
    }

    fn touches(&self) -> Vec<Touch<'_>> {
        let mut touches = Vec::with_capacity(2 * self.entries.len());
        for entry in self.entries.values() {
            for (hull, access) in [(&entry.read, Access::READ), (&entry.written, Access::WRITE)] {
                touches.extend(hull.clone().map(|range| match &entry.resource {
                    Resource::Block(block) => Touch::Block(block, range, access),
                    Resource::Texture(texture) => Touch::Texture(texture, access),
                }));
            }
        }
        touches
    }
}

fn widen(hull: &mut Option<Range<u64>>, range: &Range<u64>) {
    let before = hull.as_ref().unwrap_or(range);
    *hull = Some(before.start.min(range.start)..before.end.max(range.end));
}

impl Recorder<'_> {
    /// [`Recorder::prepare`] for a draft.
    pub fn prepare_for_replay(&mut self, touches: &[Touch<'_>], unnamed: Access) {
        let (gpu, commands) = (self.gpu, self.commands());
        let State { ledger, epoch, .. } = &mut *self.state;
        let ledger = ledger.as_mut().expect("a draft has a ledger");
        let conflicts = |touch: &Touch<'_>| {
            let (_, range, access) = touch.parts();
            epoch.conflicts(&ledger.entry(touch).usage, &range, access)
        };
        if epoch.conflicts_unnamed(unnamed) || touches.iter().any(conflicts) {
            gpu.barrier(commands, false);
            epoch.advance();
        }
        epoch.note_unnamed(unnamed);
        ledger.unnamed.add(unnamed);
        for touch in touches {
            let (_, range, access) = touch.parts();
            let entry = ledger.entry(touch);
            epoch.note(&mut entry.usage, &range, access);
            // An image that is only bound must still be in the general layout.
            if access.write {
                widen(&mut entry.written, &range);
            } else if access.read || matches!(touch, Touch::Texture(..)) {
                widen(&mut entry.read, &range);
            }
        }
    }

    /// Device memory for the command being recorded. The stream's next user of it inherits its hazards,
    /// but a recording must keep it.
    pub fn borrow_memory(&mut self, size: u64) -> Result<Borrowed> {
        let lease = Lease::new(self.gpu, size, Memory::Device)?;
        let block = lease.block().clone();
        let Some(ledger) = &mut self.state.ledger else { return Ok(Borrowed { block, _lease: Some(lease) }) };
        ledger.borrowed.push(lease);
        Ok(Borrowed { block, _lease: None })
    }
}

/// Device memory that a copy or fill uses along the way.
pub(crate) struct Borrowed {
    block: Arc<Block>,
    _lease: Option<Lease>,
}

impl Borrowed {
    pub fn block(&self) -> &Arc<Block> {
        &self.block
    }
}

impl Tape {
    fn new(gpu: &'static Gpu) -> Result<Tape> {
        let spare = lock(&gpu.spare_tapes).pop();
        let (pool, batch) = spare.map_or_else(|| Tape::allocate(gpu), Ok)?;
        let commands = batch.commands;
        let mut state = State::default();
        state.open = Some(batch);
        state.ledger = Some(Box::default());
        state.shaders = lock(&gpu.stream.state).shaders.clone();
        let tape = Tape { gpu, pool, state: Arc::new(Mutex::new(state)) };
        let inherited = vk::CommandBufferInheritanceInfo::default();
        let info = vk::CommandBufferBeginInfo::default()
            .flags(vk::CommandBufferUsageFlags::SIMULTANEOUS_USE)
            .inheritance_info(&inherited);
        // SAFETY: the command buffer is new or reset, and nothing else has its pool.
        unsafe { gpu.raw.begin_command_buffer(commands, &info) }?;
        Ok(tape)
    }

    fn allocate(gpu: &Gpu) -> Result<(vk::CommandPool, Box<Batch>)> {
        let info = vk::CommandPoolCreateInfo::default().queue_family_index(gpu.physical.queue_family);
        // SAFETY: the device has this queue family, and the pool is destroyed only while it is empty.
        unsafe {
            let pool = gpu.raw.create_command_pool(&info, None)?;
            let info = vk::CommandBufferAllocateInfo::default()
                .command_pool(pool)
                .level(vk::CommandBufferLevel::SECONDARY)
                .command_buffer_count(1);
            let made = gpu.raw.allocate_command_buffers(&info);
            let made = made.inspect_err(|_| gpu.raw.destroy_command_pool(pool, None))?;
            Ok((pool, Box::new(Batch::new(made[0]))))
        }
    }

    fn recorder(&self) -> Recorder<'_> {
        Recorder { gpu: self.gpu, state: lock(&self.state) }
    }
}

impl Drop for Tape {
    fn drop(&mut self) {
        let gpu = self.gpu;
        let Some(mut batch) = lock(&self.state).open.take().filter(|_| !process::must_leak()) else { return };
        // SAFETY: every batch that replayed the recording held it until it was retired.
        let reset = unsafe { gpu.raw.reset_command_pool(self.pool, vk::CommandPoolResetFlags::empty()) };
        batch.clear();
        let is_reusable = reset.is_ok() && batch.free_descriptors(gpu).is_ok();
        let mut spares = lock(&gpu.spare_tapes);
        if is_reusable && spares.len() < MAX_SPARES {
            return spares.push((self.pool, batch));
        }
        drop(spares);
        // SAFETY: likewise.
        unsafe {
            gpu.raw.destroy_command_pool(self.pool, None);
            for &pool in &batch.descriptor_pools {
                gpu.raw.destroy_descriptor_pool(pool, None);
            }
        }
    }
}

impl Draft {
    /// Starts a recording for a device.
    pub fn new(device: &'static Device) -> Result<Draft> {
        let gpu = device.gpu()?;
        Ok(Draft { tape: gpu.insist(|| Tape::new(gpu))?, commands: 0 })
    }

    /// Whether a command can be recorded: whether the device does all of it by itself.
    pub fn accepts(command: &Command<'_>) -> bool {
        let on_device = |place: &Place<'_>| !matches!(place, Place::Host { .. });
        match command {
            Command::Copy { from, to, .. } => on_device(from) && on_device(to),
            Command::Fill { to, .. } => on_device(to),
            other => matches!(other, Command::Launch(_) | Command::Marker),
        }
    }

    /// Appends a command, and keeps all that it names.
    ///
    /// # Safety
    /// As for [`Device::submit`], at each replay.
    pub unsafe fn add(&mut self, command: &Command<'_>) -> Result<()> {
        // SAFETY: the caller's contract.
        let outcome = unsafe { self.record(command) };
        // A recording's scratch memory is not in flight, and must not hold the stream back.
        let staged = mem::take(&mut self.tape.recorder().batch().staged_bytes);
        self.tape.gpu.stream.staged_bytes.fetch_sub(staged, Relaxed);
        self.commands += 1;
        outcome
    }

    /// # Safety
    /// As for [`Draft::add`].
    unsafe fn record(&mut self, command: &Command<'_>) -> Result<()> {
        let refusal = Error::Invalid("a command that involves the host cannot be recorded");
        let mut job = Job::new(self.tape.gpu, false);
        job.draft = Some(self.tape.state.clone());
        match *command {
            _ if !Draft::accepts(command) => Err(refusal),
            Command::Launch(ref launch) => {
                self.with_ledger(|ledger| launch.buffers.iter().for_each(|used| ledger.hold(used.buffer)));
                job.launch(launch)
            }
            Command::Copy { from, to, extent } if !extent.contains(&0) => {
                self.with_ledger(|ledger| [from, to].into_iter().for_each(|place| ledger.hold_place(place)));
                let (Side::Device(from), Side::Device(to)) =
                    (Side::new(from, extent)?, Side::new(to, extent)?)
                else {
                    return Err(refusal);
                };
                self.tape.recorder().copy(from, to, extent)
            }
            Command::Fill { to, extent, pattern } => {
                self.with_ledger(|ledger| ledger.hold_place(to));
                // SAFETY: no host memory is involved.
                unsafe { job.fill(to, extent, pattern) }
            }
            _ => Ok(()),
        }
    }

    fn with_ledger(&self, work: impl FnOnce(&mut Ledger)) {
        work(lock(&self.tape.state).ledger.as_mut().expect("a draft has a ledger"));
    }

    /// Ends the recording.
    pub fn finish(self) -> Result<Recording> {
        let Draft { tape, commands } = self;
        let mut recorder = tape.recorder();
        let raw = recorder.commands();
        let ledger = recorder.state.ledger.take().expect("a draft has a ledger");
        let shaders = mem::take(&mut recorder.state.shaders);
        drop(recorder);
        lock(&tape.gpu.stream.state).shaders.extend(shaders);
        // SAFETY: the command buffer is recording, and nothing else has its pool.
        unsafe { tape.gpu.raw.end_command_buffer(raw) }?;
        Ok(Recording(Arc::new(Finished { raw, commands, ledger, _tape: tape })))
    }
}

impl Job {
    pub fn replay(&mut self, recording: &Recording) -> Result<()> {
        let Finished { raw, commands, ledger, .. } = &*recording.0;
        let touches = ledger.touches();
        self.step(Then { last: true, submit: *commands >= WORTH_SUBMITTING }, |recorder| {
            recorder.prepare(&touches, ledger.unnamed);
            recorder.batch().resources.push(recording.0.clone());
            // A secondary command buffer leaves nothing bound.
            recorder.state.bound = vk::Pipeline::null();
            // SAFETY: the batch is recording and holds the finished command buffer, which allows
            // simultaneous use.
            unsafe { recorder.gpu.raw.cmd_execute_commands(recorder.commands(), &[*raw]) };
            Ok(())
        })
    }
}
