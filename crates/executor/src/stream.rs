//! The life of batches: open, submitted, retired.
//!
//! Batches are numbered from one, and each sets a timeline semaphore to its number. Whichever thread first
//! sees that a batch has run retires it, so waiting depends on no other thread.
//!
//! Locks are taken in this order: `retiring`, `state`, the scribe's, then the queue's and the heap's.

use std::{
    collections::VecDeque,
    hint,
    ops::Range,
    sync::{
        Mutex, MutexGuard,
        atomic::{AtomicBool, AtomicU64, Ordering::*},
    },
    time::Duration,
};

use ash::{prelude::VkResult, vk};

use crate::{
    DeviceKind, Error, MIB, Result,
    batch::{Batch, MAX_STEPS},
    device::Gpu,
    hazard::Epoch,
    lock, now,
    pacing::{self, Pacing},
    physical::Physical,
    recording::Ledger,
    script::Repeats,
    shaders::Shaders,
    try_lock,
};

/// With this many batches unretired, or this much staging memory in use, new commands wait.
const MAX_IN_FLIGHT: u64 = 64;
const MAX_STAGED_BYTES: u64 = 64 * MIB;
/// With this many batches ahead of it, submitting another would not start it sooner.
const ENOUGH_QUEUED: u64 = 2;
/// Waking from sleep can take 150 µs in a virtual machine, which is about 1% of a wait this long.
const GPU_SPIN_NS: u64 = 12_000_000;
/// A driver that runs on the CPU needs the core.
const CPU_SPIN_NS: u64 = 10_000;
/// A sleeping waiter looks this often for a failure that the semaphore will never show.
const FAILURE_CHECK: Duration = Duration::from_millis(250);

/// Aligned, because each launch changes it while other threads read its neighbours.
#[repr(align(128))]
pub(crate) struct Stream {
    timeline: vk::Semaphore,
    pub state: Mutex<State>,
    pub retiring: Mutex<()>,
    /// The last batch to have a command, the last submitted or handed to the scribe, and the last retired.
    pub recorded: AtomicU64,
    pub submitted: AtomicU64,
    pub retired: AtomicU64,
    pub staged_bytes: AtomicU64,
    /// Threads that are waiting for a batch.
    pub waiters: AtomicU64,
    /// Each command starts a batch, so that its start can be seen.
    pub separates_commands: AtomicBool,
    failed: AtomicBool,
    pub spin_ns: u64,
}

#[derive(Default)]
pub(crate) struct State {
    pool: vk::CommandPool,
    /// The batch being recorded. It may have no steps yet.
    pub open: Option<Box<Batch>>,
    in_flight: VecDeque<Box<Batch>>,
    #[allow(clippy::vec_box, reason = "batches move between these fields often")]
    spare: Vec<Box<Batch>>,
    pub epoch: Epoch,

    pub bound: vk::Pipeline,
    pub pacing: Pacing,
    repeats: Repeats,
    pub shaders: Shaders,
    /// Present if this is a draft's state, and not the stream's.
    pub ledger: Option<Box<Ledger>>,
    /// Host memory that readbacks have yet to write, with their batches, oldest first.
    pub promised: VecDeque<(u64, Range<u64>)>,
}

impl State {
    /// The batches that are open or in flight.
    pub fn take_unfinished(&mut self) -> Vec<Batch> {
        self.in_flight.drain(..).chain(self.open.take()).map(|batch| *batch).collect()
    }
}

pub(crate) fn create_pool(physical: &Physical, device: &ash::Device) -> VkResult<vk::CommandPool> {
    let info = vk::CommandPoolCreateInfo::default()
        .flags(vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER)
        .queue_family_index(physical.queue_family);
    // SAFETY: the device has this queue family.
    unsafe { device.create_command_pool(&info, None) }
}

impl Stream {
    pub fn new(physical: &Physical, device: &ash::Device) -> Result<Stream> {
        let mut kind = vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let semaphore = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
        // SAFETY: timeline semaphores are enabled.
        let (timeline, pool) = unsafe {
            let timeline = device.create_semaphore(&semaphore, None)?;
            let pool = create_pool(physical, device);
            (timeline, pool.inspect_err(|_| device.destroy_semaphore(timeline, None))?)
        };
        Ok(Stream {
            timeline,
            state: Mutex::new(State { pool, ..State::default() }),
            retiring: Mutex::new(()),
            recorded: 0.into(),
            submitted: 0.into(),
            retired: 0.into(),
            staged_bytes: 0.into(),
            waiters: 0.into(),
            separates_commands: false.into(),
            failed: false.into(),

            spin_ns: if physical.properties.kind == DeviceKind::Cpu { CPU_SPIN_NS } else { GPU_SPIN_NS },
        })
    }

    pub fn check(&self) -> Result<()> {
        if self.failed.load(Relaxed) { Err(Error::DeviceLost) } else { Ok(()) }
    }

    /// Commands that were accepted cannot be run or finished, so nothing after them can be trusted.
    pub fn fail(&self, cause: impl Into<Error>) -> Error {
        if !self.failed.swap(true, Relaxed) {
            log::error!("the device has stopped: {}", cause.into());
        }
        Error::DeviceLost
    }

    #[inline]
    pub fn is_retired(&self, serial: u64) -> bool {
        self.retired.load(Acquire) >= serial
    }

    pub fn is_idle(&self) -> bool {
        self.is_retired(self.recorded.load(Acquire))
    }
}

impl Gpu {
    /// # Safety
    /// The caller has the pool to itself.
    pub unsafe fn allocate_commands(&self, pool: vk::CommandPool) -> VkResult<vk::CommandBuffer> {
        let info = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
        // SAFETY: the caller's contract.
        Ok(self.insist(|| unsafe { self.raw.allocate_command_buffers(&info) })?[0])
    }

    /// Makes sure that there is an open batch.
    #[inline]
    pub fn open_batch(&self, state: &mut State) -> Result<()> {
        if state.open.is_some() { Ok(()) } else { self.open_new_batch(state) }
    }

    fn open_new_batch(&self, state: &mut State) -> Result<()> {
        let mut batch = match state.spare.pop() {
            Some(batch) => batch,
            // SAFETY: the state lock guards the pool.
            None => Box::new(Batch::new(unsafe { self.allocate_commands(state.pool) }?)),
        };
        if let Err(error) = self.begin(&mut batch) {
            state.spare.push(batch);
            return Err(error);
        }
        batch.serial = self.stream.submitted.load(Relaxed) + 1;
        state.bound = vk::Pipeline::null();
        state.open = Some(batch);
        Ok(())
    }

    fn begin(&self, batch: &mut Batch) -> Result<()> {
        batch.free_descriptors(self)?;
        if !batch.is_begun {
            let info =
                vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
            // SAFETY: the command buffer is new or has finished, and the state lock guards its pool.
            self.insist(|| unsafe { self.raw.begin_command_buffer(batch.commands, &info) })?;
            batch.is_begun = true;
        }
        Ok(())
    }

    /// Follows each step: sends the open batch on its way if it is time, or if the step is `urgent`.
    #[inline]
    pub fn pace(&'static self, mut state: MutexGuard<'_, State>, urgent: bool) -> Result<()> {
        let Some(&Batch { steps, is_direct, .. }) = state.open.as_deref() else { return Ok(()) };
        let due = pacing::looks_at_clock(steps) && state.pacing.recorded(now());
        let is_large = steps >= pacing::handover_steps(state.in_flight.len());
        let is_frequent = due && state.pacing.is_brisk && self.needs_work(self.reached()?);
        if !is_direct && (is_large || is_frequent) && self.scribe.is_available(self) {
            return self.hand_over(state);
        }
        if urgent || steps >= MAX_STEPS {
            self.submit_batch(&mut state)?;
        } else if !due {
            return Ok(());
        }
        self.feed(state)
    }

    /// Takes the open batch, if it has any steps, and ends it.
    fn close_batch(&self, state: &mut State) -> Option<Box<Batch>> {
        let mut batch = state.open.take_if(|batch| batch.steps != 0)?;
        // A device that is trusted with an aperture also shows what it wrote to host memory without the barrier.
        if batch.writes_host_memory && self.physical.aperture.is_none() {
            batch.append(self, |script| script.barrier(true));
            state.epoch.advance();
        }
        Some(batch)
    }

    /// Leaves the open batch, which is all script, for the scribe to submit. Then retires what has run.
    fn hand_over(&self, mut state: MutexGuard<'_, State>) -> Result<()> {
        if let Some(mut batch) = self.close_batch(&mut state) {
            self.scribe.take(batch.serial, &mut batch.script);
            self.stream.submitted.store(batch.serial, Release);
            state.in_flight.push_back(batch);
            let now = now();
            state.pacing.served(now, now);
        }
        drop(state);
        self.retire_unless_busy(self.reached()?)
    }

    /// Submits the open batch, if it has any steps. Every earlier batch is then submitted too.
    pub fn submit_batch(&self, state: &mut State) -> Result<()> {
        self.stream.check()?;
        let Some(mut batch) = self.close_batch(state) else { return self.scribe.catch_up(self, u64::MAX) };
        let (start, serial) = (now(), batch.serial);
        let commands = self.finished_commands(state, &mut batch);
        state.in_flight.push_back(batch);
        self.scribe.catch_up(self, serial)?;
        commands.and_then(|commands| self.send(commands, serial)).map_err(|error| self.stream.fail(error))?;
        self.stream.submitted.store(serial, Release);
        state.pacing.served(start, now());
        Ok(())
    }

    /// A command buffer that runs a closed batch: one that ran the same script before, or else the batch's own.
    fn finished_commands(&self, state: &mut State, batch: &mut Batch) -> Result<vk::CommandBuffer> {
        if !batch.is_direct {
            // SAFETY: the state lock guards the pool, and the batch holds its pipelines.
            let repeated = unsafe { state.repeats.find(self, state.pool, &batch.script, batch.serial) }?;
            if let Some(commands) = repeated {
                return Ok(commands);
            }
        }
        let commands = batch.direct(self);
        batch.is_begun = false;
        // SAFETY: the command buffer is recording, and the state lock guards its pool.
        unsafe { self.raw.end_command_buffer(commands) }?;
        Ok(commands)
    }

    /// Gives the device a batch's commands. It has been given all earlier batches.
    pub fn send(&self, commands: vk::CommandBuffer, serial: u64) -> Result<()> {
        let (commands, serials, timelines) = ([commands], [serial], [self.stream.timeline]);
        let mut values = vk::TimelineSemaphoreSubmitInfo::default().signal_semaphore_values(&serials);
        let info = [vk::SubmitInfo::default()
            .command_buffers(&commands)
            .signal_semaphores(&timelines)
            .push_next(&mut values)];
        // SAFETY: the batch holds all that its commands use, the serial only grows, and the queue is locked.
        Ok(self.insist(|| unsafe { self.raw.queue_submit(*lock(&self.queue), &info, vk::Fence::null()) })?)
    }

    /// The last batch that the device has run.
    fn reached(&self) -> Result<u64> {
        // SAFETY: the semaphore is a timeline, and is never destroyed.
        match self.insist(|| unsafe { self.raw.get_semaphore_counter_value(self.stream.timeline) }) {
            // Some drivers report a lost device by signalling the highest value.
            Ok(u64::MAX) => Err(self.stream.fail(Error::DeviceLost)),
            Ok(serial) => Ok(serial),
            Err(error) => Err(self.stream.fail(error)),
        }
    }

    fn needs_work(&self, reached: u64) -> bool {
        self.stream.submitted.load(Relaxed) < reached + ENOUGH_QUEUED
    }

    /// Submits the open batch if the device may soon run out of work, then retires what has run.
    pub fn feed(&self, mut state: MutexGuard<'_, State>) -> Result<()> {
        let reached = self.reached()?;
        if self.needs_work(reached) && !self.scribe.is_behind() {
            self.submit_batch(&mut state)?;
        } else {
            let now = now();
            state.pacing.served(now, now);
        }
        drop(state);
        self.retire_unless_busy(reached)
    }

    /// Makes progress without waiting.
    pub fn hurry(&self) -> Result<()> {
        self.stream.check()?;
        if self.stream.recorded.load(Acquire) > self.stream.submitted.load(Acquire) {
            self.feed(lock(&self.stream.state))
        } else {
            self.retire_unless_busy(self.reached()?)
        }
    }

    fn retire_unless_busy(&self, reached: u64) -> Result<()> {
        if self.stream.is_retired(reached) {
            return Ok(());
        }
        try_lock(&self.stream.retiring).map_or(Ok(()), |turn| self.retire(turn, reached))
    }

    /// Retires the batches up to one that has run.
    fn retire(&self, _turn: MutexGuard<'_, ()>, reached: u64) -> Result<()> {
        while !self.stream.is_retired(reached) {
            self.stream.check()?;
            let Some(mut batch) = lock(&self.stream.state).in_flight.pop_front() else { break };
            let (serial, staged_bytes) = (batch.serial, batch.staged_bytes);
            batch.deliver(self).map_err(|error| self.stream.fail(error))?;
            batch.clear();
            self.stream.staged_bytes.fetch_sub(staged_bytes, Relaxed);
            self.stream.retired.store(serial, Release);
            let mut state = lock(&self.stream.state);
            state.spare.push(batch);
            while state.promised.pop_front_if(|(promised_by, _)| *promised_by <= serial).is_some() {}
        }
        Ok(())
    }

    /// Waits until a batch that has commands is retired.
    pub fn wait(&self, serial: u64) -> Result<()> {
        self.stream.waiters.fetch_add(1, Relaxed);
        let outcome = self.wait_spinning(serial, self.stream.spin_ns);
        self.stream.waiters.fetch_sub(1, Relaxed);
        outcome.inspect_err(|_| self.finish_deliveries())
    }

    /// Like [`Gpu::wait`], on behalf of the application, whose habits set the pace of submission.
    pub fn wait_for_application(&self, serial: u64) -> Result<()> {
        if serial == self.stream.recorded.load(Acquire) {
            lock(&self.stream.state).pacing.waiting(now());
        }
        self.wait(serial)
    }

    pub fn wait_spinning(&self, serial: u64, spin_ns: u64) -> Result<()> {
        if self.stream.is_retired(serial) {
            return Ok(());
        }
        {
            let mut state = lock(&self.stream.state);
            if serial > self.stream.submitted.load(Relaxed) {
                self.submit_batch(&mut state)?;
            }
            // Begin the next batch while there is time to spare. Its first command reports any error.
            let _ = self.open_batch(&mut state);
        }
        self.scribe.catch_up(self, serial)?;
        let mut spin_until = now() + spin_ns;
        // One batch at a time, so that readbacks overlap the batches after them.
        loop {
            let next = self.stream.retired.load(Acquire) + 1;
            if next > serial {
                return Ok(());
            }
            if next == serial {
                spin_until = now() + spin_ns;
            }
            while self.reached()? < next {
                self.stream.check()?;
                if now() < spin_until {
                    hint::spin_loop();
                } else {
                    self.sleep_until(next, FAILURE_CHECK)?;
                }
            }
            self.retire(lock(&self.stream.retiring), next)?;
        }
    }

    fn sleep_until(&self, serial: u64, timeout: Duration) -> Result<()> {
        let (timelines, serials) = ([self.stream.timeline], [serial]);
        let info = vk::SemaphoreWaitInfo::default().semaphores(&timelines).values(&serials);
        // SAFETY: the semaphore is a timeline, and is never destroyed.
        match self.insist(|| unsafe { self.raw.wait_semaphores(&info, timeout.as_nanos() as u64) }) {
            Ok(()) | Err(vk::Result::TIMEOUT) => Ok(()),
            Err(error) => Err(self.stream.fail(error)),
        }
    }

    /// Waits for the device without retiring anything: at exit, the targets of readbacks may be gone.
    pub fn let_submitted_work_finish(&self, timeout: Duration) {
        // A failure has been logged, and there is nobody left to tell.
        let _ = self.sleep_until(self.stream.submitted.load(Acquire), timeout);
    }

    /// Waits for every command so far.
    pub fn drain(&self) -> Result<()> {
        self.wait(self.stream.recorded.load(Acquire))
    }

    /// Holds the caller back while the device is far behind.
    pub fn make_room(&self) -> Result<()> {
        let stream = &self.stream;
        loop {
            stream.check()?;
            let retired = stream.retired.load(Acquire);
            let behind = stream.recorded.load(Acquire).saturating_sub(retired);
            if behind == 0 || behind < MAX_IN_FLIGHT && stream.staged_bytes.load(Relaxed) < MAX_STAGED_BYTES {
                return Ok(());
            }
            self.wait(retired + 1)?;
        }
    }
}
