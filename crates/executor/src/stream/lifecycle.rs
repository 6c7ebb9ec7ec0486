//! A device's streams, and the life of their batches: open, submitted, retired.
//!
//! Whichever thread first sees that a batch has run retires it, so waiting depends on no other thread.
//!
//! Locks are taken in this order: `polling`, `retiring`, `states`, the submitter's or the shader cache's, then the queue's and
//! the heap's.

use std::{
    collections::VecDeque,
    hint, mem,
    ops::{Deref, DerefMut, Range},
    sync::{
        Mutex, MutexGuard, OnceLock,
        atomic::{AtomicBool, AtomicU64, Ordering::*},
    },
    thread,
    time::Duration,
};

use ash::vk;
use smallvec::SmallVec;

use super::{
    background::Background,
    batch::{Batch, MAX_STEPS},
    list_cache::ListCache,
    pacing::{self, Crowd, Pacing},
    submitter::Submitter,
    timeline::Timeline,
    watchdog::Watchdog,
};
use crate::{
    adapter::{DeviceKind, MAX_STREAMS},
    device::{Clock, CommandPool, Frontier, LogicalDevice},
    encode::{Context, Hazards},
    error::{Result, is_out_of_memory},
    host::{MIB, cores, lock, lock_spinning, now, try_lock},
    memory::LastUse,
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
/// Enough for some threads ahead to make a submission each.
const MAX_LOCK_SPIN_NS: u64 = 100_000;
/// A waiter that leaves the polling to another looks for itself this often, since that one may have lost its core.
const UNATTENDED_NS: u64 = 50_000;
/// A sleeping waiter looks this often for a failure that the semaphore will never show.
const FAILURE_CHECK: Duration = Duration::from_millis(250);

/// All of a device's streams. They share their locks, so that one can submit or retire a batch of another that its
/// own must follow.
pub(crate) struct Streams {
    pub context: &'static Context,
    each: [OnceLock<Stream>; MAX_STREAMS],
    pub(super) states: Mutex<Vec<State>>,
    retiring: Mutex<()>,
    pub(super) crowd: Crowd,
    /// How long a wait spins before it sleeps.
    pub spin_ns: u64,
    /// The same for a lock. On one core, its holder cannot run meanwhile.
    lock_spin: Duration,
    /// Each command starts a batch, so that its start can be seen.
    pub separates_commands: AtomicBool,
}

/// Batches that run in order, on one Vulkan queue.
///
/// Aligned, because each launch changes it while other threads read its neighbours.
#[repr(align(128))]
pub(crate) struct Stream {
    pub streams: &'static Streams,
    pub(super) index: usize,
    pub timeline: Timeline,
    /// The staging memory that unretired batches hold.
    pub staged_bytes: AtomicU64,
    /// Threads that are waiting for a batch.
    pub(super) waiters: AtomicU64,
    /// Held by the one of them that spins on the semaphore. More would contend for the driver's locks.
    polling: Mutex<()>,
    clock: Mutex<Clock>,
    pub background: Background,
    pub(super) submitter: Submitter,
    /// Present if the device's jobs have a time limit. Like the stream, it is never destroyed.
    pub(super) watchdog: Option<&'static Watchdog>,
}

pub(super) struct State {
    pool: CommandPool,
    /// The batch being recorded. It may have no steps yet.
    pub open: Option<Box<Batch>>,
    in_flight: VecDeque<Box<Batch>>,
    #[allow(clippy::vec_box, reason = "batches move between these fields often")]
    spare: Vec<Box<Batch>>,
    pub hazards: Hazards,
    /// The batches that last touched memory which they did not name.
    pub unnamed: LastUse,
    /// The last batch to have a command that was told what to follow.
    pub last_chained: u64,
    /// The last batch to have a step that is not known to be brief.
    pub last_long: u64,
    /// The last to have a step of low priority.
    pub last_low_priority: u64,
    /// Batches up to this one interleave their commands.
    pub interleaves_until: u64,
    pub host_barriers: HostBarriers,
    pacing: Pacing,
    list_cache: ListCache,
    /// Host memory that readbacks have yet to write, with their batches, oldest first.
    pub pending_readbacks: VecDeque<(u64, Range<u64>)>,
}

/// Which batches end with a barrier for the host.
#[derive(Default)]
pub(super) struct HostBarriers {
    /// The last to have one, and the last not to.
    pub last: u64,
    pub last_without: u64,
    /// Up to this one, they have one even if they write nothing but the device's memory.
    pub wanted_until: u64,
}

/// The locked states of all streams, as that of one.
pub(super) struct Locked<'a> {
    pub all: MutexGuard<'a, Vec<State>>,
    index: usize,
}

impl Deref for Locked<'_> {
    type Target = State;

    #[inline]
    fn deref(&self) -> &State {
        &self.all[self.index]
    }
}

impl DerefMut for Locked<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut State {
        &mut self.all[self.index]
    }
}

impl State {
    /// When its oldest unretired batch was submitted. The open one has yet to be.
    pub fn busy_since(&self) -> u64 {
        self.in_flight.front().map_or(u64::MAX, |batch| batch.submitted_at)
    }
}

impl Streams {
    /// It needs [`Streams::start`].
    pub fn new(context: &'static Context) -> Streams {
        let (each, states, retiring, crowd, separates_commands) = Default::default();
        let is_cpu = context.device.adapter.properties.kind == DeviceKind::Cpu;
        let spin_ns = if is_cpu { CPU_SPIN_NS } else { GPU_SPIN_NS };
        let lock_spin = Duration::from_nanos(if cores() > 1 { spin_ns.min(MAX_LOCK_SPIN_NS) } else { 0 });
        Streams { context, each, states, retiring, crowd, spin_ns, lock_spin, separates_commands }
    }

    /// Makes the streams. After a failure, the next call goes on from those that were made.
    pub fn start(&'static self) -> Result<()> {
        let mut states = self.lock();
        for index in states.len()..self.device().streams {
            let (stream, state) = Stream::new(self, index)?;
            self.each[index].get_or_init(|| stream);
            states.push(state);
        }
        Ok(())
    }

    #[inline]
    pub fn device(&self) -> &'static LogicalDevice {
        self.context.device
    }

    #[inline]
    pub fn get(&self, index: usize) -> &Stream {
        self.each[index].get().expect("the stream has been made")
    }

    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = &Stream> {
        self.each.iter().map_while(OnceLock::get)
    }

    #[inline]
    pub(super) fn lock(&self) -> MutexGuard<'_, Vec<State>> {
        lock_spinning(&self.states, self.lock_spin)
    }

    /// Every command so far.
    #[inline]
    pub fn recorded(&self) -> Frontier {
        let mut recorded = Frontier::default();
        self.iter().for_each(|stream| recorded[stream.index] = stream.timeline.recorded.load(Acquire));
        recorded
    }

    /// The streams on which some commands are not known to be complete, each with the last batch of them.
    #[inline]
    pub(super) fn unretired(&self, commands: Frontier) -> impl Iterator<Item = (&Stream, u64)> {
        let batches = self.iter().map(move |stream| (stream, commands[stream.index]));
        batches.filter(|(stream, serial)| !stream.timeline.is_retired(*serial))
    }

    /// Whether some commands are known to be complete.
    #[inline]
    pub fn is_retired(&self, commands: Frontier) -> bool {
        self.unretired(commands).next().is_none()
    }

    /// Waits for some commands on behalf of the application.
    pub fn wait(&self, commands: Frontier) -> Result<()> {
        let named = || self.iter().filter(|stream| commands[stream.index] != 0);
        // None of them may lie unsubmitted while another is awaited.
        for stream in named().skip(1) {
            stream.submit_through(&mut stream.lock(), commands[stream.index])?;
        }
        named().try_for_each(|stream| stream.wait_for_application(commands[stream.index]))
    }

    /// Makes progress without waiting.
    pub fn poll(&self) -> Result<()> {
        self.iter().try_for_each(Stream::poll)
    }

    /// Waits for every command so far.
    pub fn drain(&self) -> Result<()> {
        self.unretired(self.recorded()).try_for_each(|(stream, serial)| stream.wait(serial))
    }

    /// Waits for earlier reads into some host memory.
    pub fn wait_for_readbacks(&self, range: Range<u64>) -> Result<()> {
        let overlaps =
            |(_, target): &&(u64, Range<u64>)| target.start < range.end && range.start < target.end;
        let mut reads = Frontier::default();
        for (index, state) in self.lock().iter().enumerate() {
            reads[index] =
                state.pending_readbacks.iter().rev().find(overlaps).map_or(0, |&(serial, _)| serial);
        }
        self.unretired(reads).try_for_each(|(stream, serial)| stream.wait(serial))
    }

    /// If memory runs out, tries again once commands and the cache have let go of theirs.
    pub fn retry_after_drain<T>(&self, attempt: impl Fn() -> Result<T>) -> Result<T> {
        match attempt() {
            Err(error) if is_out_of_memory(error) => {
                self.drain()?;
                self.context.heap.trim();
                attempt()
            }
            outcome => outcome,
        }
    }
}

impl Stream {
    fn new(streams: &'static Streams, index: usize) -> Result<(Stream, State)> {
        let (context, device) = (streams.context, streams.device());
        let queue = device.queue_of(index);
        let mut state = State {
            pool: CommandPool::resettable(device)?,
            open: None,
            in_flight: VecDeque::new(),
            spare: Vec::new(),
            hazards: Hazards::default(),
            unnamed: LastUse::default(),
            last_chained: 0,
            last_long: 0,
            last_low_priority: 0,
            interleaves_until: 0,
            host_barriers: HostBarriers::default(),
            pacing: Pacing::default(),
            list_cache: ListCache::default(),
            pending_readbacks: VecDeque::new(),
        };
        let timeline = Timeline::new(queue)?;
        let limit = device.adapter.properties.quirks.job_time_limit;
        // SAFETY: nothing fails after this, and a stream keeps its pool for good.
        let watchdog = limit.map(|limit| unsafe { Watchdog::new(context, queue, &mut state.pool, limit) });
        let watchdog = watchdog.transpose()?.map(|watchdog| &*Box::leak(Box::new(watchdog)));
        let stream = Stream {
            streams,
            index,
            timeline,
            staged_bytes: 0.into(),
            waiters: 0.into(),
            polling: Mutex::default(),
            clock: Mutex::new(Clock::new(device)),
            background: Background::default(),
            submitter: Submitter::default(),
            watchdog,
        };
        Ok((stream, state))
    }

    #[inline]
    pub(super) fn lock(&self) -> Locked<'_> {
        Locked { all: self.streams.lock(), index: self.index }
    }

    #[inline]
    pub fn device(&self) -> &'static LogicalDevice {
        self.timeline.device()
    }

    /// Makes sure that there is an open batch.
    #[inline]
    pub(super) fn open_batch(&self, state: &mut State) -> Result<()> {
        if state.open.is_some() { Ok(()) } else { self.open_new_batch(state) }
    }

    fn open_new_batch(&self, state: &mut State) -> Result<()> {
        let mut batch = match state.spare.pop() {
            Some(batch) => batch,
            None => Box::new(Batch::new(&mut state.pool, self.watchdog)?),
        };
        let info = vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        // SAFETY: the command buffer is new or has finished, and the streams' lock guards its pool.
        if let Err(error) = unsafe { batch.commands.begin(&info) } {
            state.spare.push(batch);
            return Err(error);
        }
        if let Some(watch) = &mut batch.watch {
            watch.open(&mut batch.commands.list);
        }
        batch.serial = self.timeline.submitted.load(Relaxed) + 1;
        state.open = Some(batch);
        Ok(())
    }

    /// Comes before a step that is expected to take so many budgets, on a device with a time limit. Opens a batch
    /// that has time for it, or else is empty.
    pub(super) fn reserve_time(&self, state: &mut State, budgets: f64) -> Result<()> {
        let planned =
            state.open.as_ref().and_then(|batch| batch.watch.as_ref()).map_or(0.0, |watch| watch.expected);
        if planned > 0.0 && planned + budgets > 1.0 {
            self.submit_batch(state)?;
        }
        self.open_batch(state)?;
        if let Some(watch) = state.open.as_mut().and_then(|batch| batch.watch.as_mut()) {
            watch.expected += budgets;
        }
        Ok(())
    }

    /// Follows each step: sends the open batch on its way if it is time, or if the step is `urgent`.
    #[inline]
    pub(super) fn pace(&'static self, mut state: Locked<'_>, urgent: bool) -> Result<()> {
        let Some(batch) = state.open.as_deref() else { return Ok(()) };
        let (steps, interleaves) = (batch.steps, batch.commands.interleaves);
        let can_hand_over = !batch.commands.is_direct && batch.waits.is_empty();
        let due = pacing::looks_at_clock(steps) && {
            let now = now();
            state.pacing.recorded(now) && now >= self.streams.crowd.gathers_until(now)
        };
        if interleaves {
            state.pacing.slow_down();
        }
        let is_large = steps >= pacing::handover_steps(state.in_flight.len(), interleaves);
        let is_frequent = due && state.pacing.is_frequent && self.needs_work(self.timeline.reached()?);
        if can_hand_over && (is_large || is_frequent) && self.submitter.is_available(&self.timeline) {
            return self.hand_over(state);
        }
        if urgent || steps >= MAX_STEPS {
            self.submit_batch(&mut state)?;
        } else if !due {
            return Ok(());
        }
        self.submit_if_needed(state)
    }

    /// Takes the open batch, if it has any steps, and ends it.
    fn close_batch(&self, state: &mut State) -> Option<Box<Batch>> {
        let mut batch = state.open.take_if(|batch| batch.steps != 0)?;
        batch.commands.stop_interleaving();
        let mut needs_host_barrier =
            batch.commands.writes_host_memory || batch.serial <= state.host_barriers.wanted_until;
        if let Some(watch) = &mut batch.watch {
            // SAFETY: the batch is recording, and the streams' lock guards its pool.
            unsafe { batch.commands.append(|list| watch.close(list)) };
            needs_host_barrier = true;
        }
        if needs_host_barrier {
            // SAFETY: the batch is recording, and the streams' lock guards its pool.
            unsafe { batch.commands.append(|list| list.barrier(true)) };
            state.hazards.start_wave();
            state.host_barriers.last = batch.serial;
        } else {
            state.host_barriers.last_without = batch.serial;
        }
        batch.submitted_at = now();
        Some(batch)
    }

    /// Leaves the open batch, which is all in its list, to the submitter. Then retires what has run.
    fn hand_over(&self, mut state: Locked<'_>) -> Result<()> {
        if let Some(mut batch) = self.close_batch(&mut state) {
            // SAFETY: the stream is locked, and the batch goes in flight.
            unsafe { self.submitter.take(batch.serial, &mut batch.commands.list) };
            self.timeline.submitted.store(batch.serial, Release);
            state.pacing.served(batch.submitted_at, batch.submitted_at);
            state.in_flight.push_back(batch);
        }
        drop(state);
        self.retire_unless_busy(self.timeline.reached()?)
    }

    /// Submits the open batch, if it has any steps. Every earlier batch is then submitted too.
    pub(super) fn submit_batch(&self, state: &mut State) -> Result<()> {
        self.device().check()?;
        let Some(mut batch) = self.close_batch(state) else {
            return self.submitter.catch_up(&self.timeline, u64::MAX);
        };
        let (start, serial) = (batch.submitted_at, batch.serial);
        let waits: SmallVec<[_; MAX_STREAMS]> =
            self.awaited(batch.waits).map(|(other, serial)| (&other.timeline, serial)).collect();
        let commands = self.finished_commands(state, &mut batch);
        state.in_flight.push_back(batch);
        self.submitter.catch_up(&self.timeline, serial)?;
        // SAFETY: the batch is in flight, and the submitter has just caught up with it.
        let submitted =
            commands.and_then(|commands| unsafe { self.timeline.submit(commands, serial, &waits) });
        submitted.map_err(|error| self.device().lose(error))?;
        self.timeline.submitted.store(serial, Release);
        let end = now();
        state.pacing.served(start, end);
        self.streams.crowd.served(end);
        Ok(())
    }

    /// Makes sure that the driver has the batches up to one that has commands.
    pub(super) fn submit_through(&self, state: &mut State, serial: u64) -> Result<()> {
        if serial > self.timeline.submitted.load(Relaxed) {
            return self.submit_batch(state);
        }
        self.submitter.catch_up(&self.timeline, serial)
    }

    /// The streams that a batch waits for, each with its serial.
    fn awaited(&self, waits: Frontier) -> impl Iterator<Item = (&'static Stream, u64)> + use<> {
        self.streams.iter().map(move |other| (other, waits[other.index])).filter(|&(_, serial)| serial != 0)
    }

    /// A command buffer that runs a closed batch: one that ran the same list before, or else the batch's own.
    fn finished_commands(&self, state: &mut State, batch: &mut Batch) -> Result<vk::CommandBuffer> {
        if !batch.commands.is_direct {
            // SAFETY: the timeline and pool are this stream's, and the batch holds its pipelines.
            let repeated = unsafe {
                state.list_cache.find(&self.timeline, &mut state.pool, &batch.commands.list, batch.serial)
            }?;
            if let Some(commands) = repeated {
                return Ok(commands);
            }
        }
        // SAFETY: the command buffer is recording, and the streams' lock guards its pool.
        unsafe { batch.commands.end() }
    }

    fn needs_work(&self, reached: u64) -> bool {
        self.timeline.submitted.load(Relaxed) < reached + ENOUGH_QUEUED
    }

    /// Whether the device may soon run out of this stream's work.
    pub fn is_running_short(&self) -> Result<bool> {
        Ok(self.needs_work(self.timeline.reached()?))
    }

    /// Submits the open batch if the device may soon run out of work, then retires what has run.
    fn submit_if_needed(&self, mut state: Locked<'_>) -> Result<()> {
        let reached = self.timeline.reached()?;
        if self.needs_work(reached) && !self.submitter.is_behind() {
            self.submit_batch(&mut state)?;
        } else {
            let now = now();
            state.pacing.served(now, now);
        }
        drop(state);
        self.retire_unless_busy(reached)
    }

    /// Makes progress without waiting.
    pub fn poll(&self) -> Result<()> {
        self.device().check()?;
        if self.timeline.has_unsubmitted() {
            self.submit_if_needed(self.lock())
        } else {
            self.retire_unless_busy(self.timeline.reached()?)
        }
    }

    fn retire_unless_busy(&self, reached: u64) -> Result<()> {
        if self.timeline.is_retired(reached) {
            return Ok(());
        }
        try_lock(&self.streams.retiring).map_or(Ok(()), |turn| self.retire(&turn, reached))
    }

    /// Retires the batches up to one that has run.
    #[expect(clippy::only_used_in_recursion, reason = "`turn` shows that the lock is held")]
    fn retire(&self, turn: &MutexGuard<'_, ()>, reached: u64) -> Result<()> {
        while !self.timeline.is_retired(reached) {
            self.device().check()?;
            let Some(mut batch) = self.lock().in_flight.pop_front() else { break };
            let (serial, staged_bytes) = (batch.serial, batch.commands.staged_bytes);
            // What it followed is complete first. That in turn followed only batches of ours that are retired.
            for (other, serial) in self.awaited(batch.waits) {
                other.retire(turn, other.timeline.reached()?.min(serial))?;
                lock(&self.clock).follow(&lock(&other.clock), serial);
            }
            // SAFETY: the batch has run, and `retired` does not show it yet.
            unsafe { batch.finish(self.device(), &self.clock) }.map_err(|error| self.device().lose(error))?;
            self.staged_bytes.fetch_sub(staged_bytes, Relaxed);
            self.timeline.retired.store(serial, Release);
            let mut state = self.lock();
            state.spare.push(batch);
            while state.pending_readbacks.pop_front_if(|(batch, _)| *batch <= serial).is_some() {}
        }
        Ok(())
    }

    /// Waits until a batch that has commands is retired.
    pub(super) fn wait(&self, serial: u64) -> Result<()> {
        self.waiters.fetch_add(1, Relaxed);
        let start = now();
        self.streams.crowd.join(start);
        self.let_others_join(serial, start);
        let outcome = self.wait_spinning(serial, self.streams.spin_ns);
        self.streams.crowd.leave(start);
        self.waiters.fetch_sub(1, Relaxed);
        outcome.inspect_err(|_| self.finish_deliveries())
    }

    /// Leaves a batch open for a moment, if several threads have lately waited at once.
    fn let_others_join(&self, serial: u64, time: u64) {
        let until = self.streams.crowd.gathers_until(time);
        while serial > self.timeline.submitted.load(Relaxed) && time < until && now() < until {
            hint::spin_loop();
        }
    }

    /// Like [`Stream::wait`], on behalf of the application, whose habits set the pace of submission.
    pub(super) fn wait_for_application(&self, serial: u64) -> Result<()> {
        if serial == self.timeline.recorded.load(Acquire) {
            self.lock().pacing.waiting(now());
        }
        self.wait(serial)
    }

    fn wait_spinning(&self, serial: u64, spin_ns: u64) -> Result<()> {
        if self.timeline.is_retired(serial) {
            return Ok(());
        }
        {
            let mut state = self.lock();
            if serial > self.timeline.submitted.load(Relaxed) {
                self.submit_batch(&mut state)?;
            }
            // Begin the next batch while there is time to spare. Its first command reports any error.
            let _ = self.open_batch(&mut state);
        }
        self.submitter.catch_up(&self.timeline, serial)?;
        let mut looked_at = now();
        let (mut spin_until, mut polling) = (looked_at + spin_ns, None);
        // One batch at a time, so that readbacks overlap the batches after them.
        loop {
            let next = self.timeline.retired.load(Acquire) + 1;
            if next > serial {
                return Ok(());
            }
            if next == serial {
                spin_until = now() + spin_ns;
            }
            while !self.timeline.is_retired(next) {
                self.device().check()?;
                let time = now();
                if time >= spin_until {
                    polling = None;
                    if !self.retire_if_reached(next)? {
                        self.timeline.sleep_until(next, FAILURE_CHECK)?;
                    }
                    continue;
                }
                polling = polling.or_else(|| try_lock(&self.polling));
                if polling.is_none() && time > looked_at + UNATTENDED_NS {
                    if !self.retire_if_reached(next)? {
                        looked_at = time;
                        thread::yield_now();
                    }
                } else if polling.is_none() || !self.retire_if_reached(next)? {
                    hint::spin_loop();
                }
            }
        }
    }

    /// Asks the driver whether a batch has run, and retires it if so.
    fn retire_if_reached(&self, serial: u64) -> Result<bool> {
        let has_run = self.timeline.reached()? >= serial;
        if has_run {
            self.retire(&lock_spinning(&self.streams.retiring, self.streams.lock_spin), serial)?;
        }
        Ok(has_run)
    }

    /// Holds the caller back while the device is far behind.
    #[inline]
    pub fn throttle(&self) -> Result<()> {
        loop {
            self.device().check()?;
            let retired = self.timeline.retired.load(Acquire);
            let behind = self.timeline.recorded.load(Acquire).saturating_sub(retired);
            if behind == 0 || behind < MAX_IN_FLIGHT && self.staged_bytes.load(Relaxed) < MAX_STAGED_BYTES {
                return Ok(());
            }
            self.wait(retired + 1)?;
        }
    }

    /// Sleeps until one more batch is retired, if there is one.
    pub(super) fn advance(&self) -> Result<()> {
        let next = self.timeline.retired.load(Acquire) + 1;
        self.wait_spinning(next.min(self.timeline.recorded.load(Acquire)), 0)
    }

    /// Comes before a command is reported as failed, after which the application may free its memory.
    /// Another thread may be copying a read's result there.
    #[cold]
    pub(super) fn finish_deliveries(&self) {
        drop(lock(&self.streams.retiring));
    }

    /// Lets go of all that the batches of a lost device hold, since they will never be retired.
    pub(super) fn abandon_batches(&self) {
        self.submitter.abandon();
        self.timeline.queue.wait_until_idle();
        let mut state = self.lock();
        let batches = (mem::take(&mut state.in_flight), state.open.take());
        drop(state);
        drop(batches);
    }
}
