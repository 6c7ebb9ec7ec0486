//! Appending to the open batch.
//!
//! A command is a [`Job`] of one or more steps. Each step holds the streams' lock and lands in one batch, and all
//! are on one stream.

use std::{
    collections::VecDeque,
    ops::Range,
    sync::{
        Arc,
        atomic::Ordering::{Relaxed, Release},
    },
};

use ash::vk;

use super::{
    batch::{Batch, Timestamps},
    lifecycle::{Locked, State, Stream, Streams},
    pacing::INTERLEAVED_BATCHES,
    schedule,
    ticket::Ticket,
    watchdog::Watch,
    watcher,
};
use crate::{
    device::{Edge, Frontier, Pipeline, Semaphore, Timing},
    encode::{
        Access, Dispatch, Encoder, External, Launch, LaunchResources, LiveTracker, Load, OwnershipTransfer,
        Recording, Slicer, Use, dispatch_budgets, needs_slicing, note_use, transfer_budgets,
    },
    error::Result,
    host::{HostCopy, now},
};

/// A replay of this many commands keeps the device busy for longer than a submission takes.
const WORTH_SUBMITTING: u32 = 16;

/// How a command is submitted.
#[derive(Clone, Copy, Default)]
pub struct Options {
    /// The commands that it must follow, besides those whose use of memory conflicts with its own. `None` is every
    /// earlier command.
    pub after: Option<Frontier>,
    /// Its ticket will have [`Ticket::times`]. It then starts after all that is in its stream.
    pub timed: bool,
    /// The caller will wait on the ticket straight away. So the call may do the waiting itself, which makes a small
    /// read faster.
    pub awaited: bool,
    /// Someone may wait for this command and not for those after it, so a long one should not share their ticket.
    pub watched: bool,
    /// A launch or transfer goes to the last stream, which other commands then avoid.
    pub low_priority: bool,
}

/// One command on its way into a stream.
pub(crate) struct Job {
    pub streams: &'static Streams,
    pub stream: &'static Stream,
    pub options: Options,
    /// All that it is known to have to follow. It includes the conflicts once the job is placed.
    follows: Frontier,
    timing: Option<Arc<Timing>>,
    /// The batch of its latest step; zero before the first.
    serial: u64,
    /// See [`Ticket::has_started`].
    starts_after: Option<u64>,
    finished: bool,
    pub borrows_host_memory: bool,
    /// It is known to take the device only microseconds. This is set before it is placed.
    pub is_brief: bool,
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
    #[inline]
    pub fn new(streams: &'static Streams, options: Options) -> Job {
        Job {
            streams,
            stream: streams.get(0),
            options,
            follows: options.after.unwrap_or_else(|| streams.recorded()),
            timing: options.timed.then(|| Arc::new(Timing::new())),
            serial: 0,
            starts_after: None,
            finished: false,
            borrows_host_memory: false,
            is_brief: false,
        }
    }

    /// Chooses the stream, before the first step. Steps are ordered rightly on any, but only this tells the host what
    /// to wait for.
    #[inline]
    pub fn place(&mut self, uses: &[Use<'_>], unnamed: Access) {
        // In a single chain, a command follows all that is unfinished, and that is usually on the first stream.
        let is_plain = |(stream, serial): (&Stream, u64)| stream.index == 0 && serial <= self.follows[0];
        if !self.streams.unretired(self.streams.recorded()).all(is_plain) {
            // SAFETY: commands name only this device's resources.
            self.stream =
                unsafe { schedule::place(self.streams, &mut self.follows, uses, unnamed, self.is_brief) };
        }
        if self.options.low_priority {
            self.stream = self.streams.get(self.streams.device().streams - 1);
        }
    }

    /// Whether all that a placed job must follow is known to be complete.
    #[inline]
    pub fn is_clear(&self) -> bool {
        self.streams.is_retired(self.follows)
    }

    /// Whether its stream has lately had several chains of commands.
    pub fn is_interleaved(&self) -> bool {
        self.stream.lock().interleaves_until > self.stream.timeline.submitted.load(Relaxed)
    }

    #[inline]
    pub fn step(&mut self, then: Then, record: impl FnOnce(&mut Step<'_>) -> Result<()>) -> Result<()> {
        let stream = self.stream;
        self.step_in(then, |state| stream.open_batch(state), record)
    }

    /// A step that counts against the device's time limit. See [`Stream::reserve_time`]. `add` is given its wave.
    #[inline(never)]
    fn budgeted_step(
        &mut self,
        then: Then,
        budgets: f64,
        add: impl FnOnce(&mut Load, u64),
        record: impl FnOnce(&mut Step<'_>) -> Result<()>,
    ) -> Result<()> {
        let (stream, then) = (self.stream, Then { submit: then.submit || budgets >= 1.0, ..then });
        let record = |step: &mut Step<'_>| {
            record(step)?;
            if let Some(watch) = step.watch {
                add(&mut watch.load, step.encoder.wave());
            }
            Ok(())
        };
        self.step_in(then, |state| stream.reserve_time(state, budgets), record)
    }

    /// A step that copies or fills so many bytes.
    #[inline]
    pub fn transfer_step(
        &mut self,
        then: Then,
        bytes: u64,
        record: impl FnOnce(&mut Step<'_>) -> Result<()>,
    ) -> Result<()> {
        if self.stream.watchdog.is_none() {
            return self.step(then, record);
        }
        self.budgeted_step(then, transfer_budgets(bytes), |load, _| load.add_transfer(bytes), record)
    }

    #[inline]
    fn step_in(
        &mut self,
        then: Then,
        open_batch: impl FnOnce(&mut State) -> Result<()>,
        record: impl FnOnce(&mut Step<'_>) -> Result<()>,
    ) -> Result<()> {
        let stream = self.stream;
        stream.throttle()?;
        watcher::start(stream)?;
        let mut state = stream.lock();
        let is_alone =
            self.streams.iter().all(|other| other.index == stream.index || other.timeline.is_idle());
        // Commands that are in the batch already should not wait for another stream on this one's account.
        if self.streams.separates_commands.load(Relaxed) || !is_alone && self.adds_a_wait(&state) {
            stream.submit_batch(&mut state)?;
        }
        open_batch(&mut state)?;
        let interleaves = self.note_chain(&mut state);
        let State { open, hazards, pending_readbacks, unnamed, last_long, last_low_priority, .. } =
            &mut *state;
        // Once the host has seen every batch finish, a submission is itself a barrier.
        if stream.timeline.is_idle() {
            hazards.start_wave();
        }
        let Batch { commands, serial, steps, readbacks, timestamps, dispatches, watch, .. } =
            open.as_deref_mut().expect("it was just opened");
        let (serial, first, staged_before) = (*serial, self.serial == 0, commands.staged_bytes);
        self.serial = serial;
        self.starts_after.get_or_insert(serial - u64::from(*steps == 0));
        *steps += 1;
        commands.interleaves |= interleaves;
        if !self.is_brief {
            *last_long = serial;
        }
        if self.options.low_priority && stream.index != 0 {
            *last_low_priority = serial;
        }
        stream.timeline.recorded.store(serial, Release);
        // SAFETY: the batch is open, the streams' lock guards its pool, and commands name only this device's resources.
        let encoder = unsafe {
            Encoder::new(self.streams.context, commands, hazards, LiveTracker::new(stream.index, serial))
        };
        let dispatches = interleaves.then_some(dispatches);
        let mut step = Step { encoder, serial, timestamps, dispatches, watch, readbacks, pending_readbacks };
        // A step that fails leaves whole Vulkan commands behind, so the batch stays sound.
        let outcome = step.timed(self.timing.as_ref(), first, then.last, record);
        let &LiveTracker { conflicts, unnamed: accessed, .. } = step.encoder.tracker();
        note_use(unnamed, accessed, serial);
        if commands.staged_bytes != staged_before {
            stream.staged_bytes.fetch_add(commands.staged_bytes - staged_before, Relaxed);
        }
        self.finished = then.last;
        stream.background.note_step();
        if !is_alone {
            self.follows.add(conflicts);
            self.follows.add(schedule::unnamed_conflicts(self.streams, &state.all, accessed));
            self.wait_for_other_streams(&mut state)?;
        }
        stream.pace(state, then.submit)?;
        outcome
    }

    /// The unfinished batches of other streams that it must follow.
    fn foreign(&self) -> impl Iterator<Item = (&'static Stream, u64)> + use<> {
        let own = self.stream.index;
        self.streams.unretired(self.follows).filter(move |(other, _)| other.index != own)
    }

    fn adds_a_wait(&self, state: &State) -> bool {
        let waits = state.open.as_ref().map_or(Frontier::default(), |batch| batch.waits);
        self.foreign().any(|(other, serial)| serial > waits[other.index])
    }

    /// Has the open batch wait for them. They are submitted first, so no two batches can wait for each other.
    #[cold]
    fn wait_for_other_streams(&mut self, state: &mut Locked<'_>) -> Result<()> {
        for (other, serial) in self.foreign() {
            other.submit_through(&mut state.all[other.index], serial)?;
            let batch = state.open.as_mut().expect("the step is in it");
            batch.waits.add(Frontier::at(other.index, serial));
            self.starts_after = self.starts_after.max(Some(batch.serial));
            state.last_long = self.serial;
        }
        Ok(())
    }

    /// Says whether the open batch should interleave: whether a command has lately come that was not told to follow
    /// all the unfinished ones, and so is of another chain.
    #[inline]
    fn note_chain(&self, state: &mut Locked<'_>) -> bool {
        let serial = self.stream.timeline.submitted.load(Relaxed) + 1;
        if let Some(after) = self.options.after {
            let is_passed = |(stream, state): (&Stream, &State)| {
                after[stream.index] < state.last_chained && !stream.timeline.is_retired(state.last_chained)
            };
            if self.serial == 0 && self.streams.iter().zip(&*state.all).any(is_passed) {
                for (stream, state) in self.streams.iter().zip(&mut *state.all) {
                    state.interleaves_until = stream.timeline.submitted.load(Relaxed) + INTERLEAVED_BATCHES;
                }
            }
            state.last_chained = serial;
        }
        serial <= state.interleaves_until
    }

    /// # Safety
    /// The launch touches no memory beyond what it declares.
    pub unsafe fn launch(&mut self, launch: &Launch<'_>) -> Result<()> {
        if launch.dispatches.is_empty() {
            return Ok(());
        }
        let mut resources = LaunchResources::default();
        resources.gather(self.stream.device().adapter, launch)?;
        if self.streams.device().streams > 1 {
            self.is_brief = launch.dispatches.iter().all(Dispatch::is_brief);
            self.place(resources.uses(), launch.other_memory);
        }
        // SAFETY: the caller's contract.
        let record =
            |step: &mut Step<'_>, launch: &Launch<'_>| unsafe { resources.encode(&mut step.encoder, launch) };
        // Programs tune themselves by a launch's time, so an empty dispatch does any compiling beforehand.
        if self.timing.is_some() {
            for dispatch in launch.dispatches {
                if dispatch.pipeline.0.unfinished.swap(false, Relaxed) {
                    let empty = Launch { dispatches: &[Dispatch { groups: [0; 3], ..*dispatch }], ..*launch };
                    let mut first = Job { stream: self.stream, ..Job::new(self.streams, Options::default()) };
                    first.follows = self.follows;
                    first.step(Then::DONE, |step| record(step, &empty))?;
                }
            }
        }
        if self.stream.watchdog.is_some() {
            // SAFETY: the caller's contract.
            return unsafe { self.launch_within_limit(launch, &resources) };
        }
        self.step(Then::DONE, |step| {
            if let Some(dispatches) = &mut step.dispatches {
                dispatches
                    .extend(launch.dispatches.iter().map(|one| (one.pipeline.clone(), one.group_count())));
            }
            record(step, launch)
        })
    }

    /// Launches on a device with a time limit: in slices, if the launch may be long and allows that.
    ///
    /// # Safety
    /// As for [`Job::launch`], and the resources are the launch's.
    #[inline(never)]
    unsafe fn launch_within_limit(
        &mut self,
        launch: &Launch<'_>,
        resources: &LaunchResources<'_>,
    ) -> Result<()> {
        let all = launch.dispatches;
        if !needs_slicing(all) {
            // SAFETY: the caller's contract.
            let record = |step: &mut Step<'_>| unsafe { resources.encode(&mut step.encoder, launch) };
            return self.budgeted_step(
                Then::DONE,
                dispatch_budgets(all),
                |load, wave| load.add_dispatches(all, wave),
                record,
            );
        }
        for (index, dispatch) in all.iter().enumerate() {
            let mut slicer = Slicer::new(dispatch.groups);
            while !slicer.is_done() {
                // Slices grow as the earlier ones are retired, and so timed.
                let slice = slicer.take(dispatch.pipeline.0.throughput.slice_groups());
                let part = [Dispatch { groups: slice.groups, ..*dispatch }];
                let then = Then { last: slicer.is_done() && index + 1 == all.len(), submit: true };
                // SAFETY: the caller's contract, and only sliceable dispatches need slicing.
                let record = |step: &mut Step<'_>| unsafe {
                    resources.encode_slice(&mut step.encoder, launch, dispatch, slice)
                };
                self.budgeted_step(
                    then,
                    dispatch_budgets(&part),
                    |load, wave| load.add_dispatches(&part, wave),
                    record,
                )?;
            }
        }
        Ok(())
    }

    pub fn replay(&mut self, recording: &Recording) -> Result<()> {
        let replay = recording.replay();
        self.place(replay.uses(), replay.unnamed());
        let then = Then { last: true, submit: recording.commands() >= WORTH_SUBMITTING };
        let record = |step: &mut Step<'_>| {
            replay.encode(&mut step.encoder);
            Ok(())
        };
        if self.stream.watchdog.is_none() {
            return self.step(then, record);
        }
        self.budgeted_step(
            then,
            recording.load().budgets(),
            |load, wave| load.add(recording.load(), wave),
            record,
        )
    }

    /// Others cannot tell what a command follows, so this follows all.
    pub fn external(&mut self, external: External<'_>) -> Result<()> {
        self.follows = self.streams.recorded();
        let transfer = match external {
            External::Wait(semaphore) => return self.submit_semaphore(semaphore, false),
            External::Signal(semaphore) => return self.submit_semaphore(semaphore, true),
            External::Acquire(resource) => OwnershipTransfer::new(resource, true),
            External::Release(resource) => OwnershipTransfer::new(resource, false),
        };
        let Some(transfer) = transfer else { return Ok(()) };
        self.step(Then::DONE, |step| {
            transfer.encode(&mut step.encoder);
            Ok(())
        })
    }

    /// Signals or waits in a submission without commands, which orders everything before it or after it.
    fn submit_semaphore(&mut self, semaphore: &Semaphore, signal: bool) -> Result<()> {
        let (stream, queue) = (self.stream, self.stream.timeline.queue);
        let (semaphores, stages) = ([semaphore.raw()], [vk::PipelineStageFlags::ALL_COMMANDS]);
        let info = match signal {
            true => vk::SubmitInfo::default().signal_semaphores(&semaphores),
            false => vk::SubmitInfo::default().wait_semaphores(&semaphores).wait_dst_stage_mask(&stages),
        };
        if self.foreign().next().is_some() {
            self.step(Then { last: false, submit: true }, |_| Ok(()))?;
        }
        {
            let mut state = stream.lock();
            stream.submit_batch(&mut state)?;
            // SAFETY: the command's sender vouches for the semaphore's state, and the next batch holds it.
            unsafe { queue.submit(info) }.map_err(|error| stream.device().queue_error(error))?;
        }
        // A step after it gives the command its ticket, and keeps the host from taking the device for idle.
        let held = self.step(Then::DONE, |step| {
            step.encoder.hold(semaphore.owner());
            Ok(())
        });
        held.inspect_err(|_| queue.wait_until_idle())
    }

    /// Does the whole command on the host, after all that it must follow. The job has been placed.
    pub fn on_host(&mut self, work: impl FnOnce()) -> Result<()> {
        self.stream.device().check()?;
        if !self.is_clear() {
            self.streams.wait(self.follows)?;
        }
        let start = self.timing.as_ref().map(|timing| (timing, now()));
        work();
        if let Some((timing, start)) = start {
            timing.ran_on_host(start);
        }
        self.finished = true;
        Ok(())
    }

    #[inline]
    pub fn finish(mut self, outcome: Result<()>) -> Result<Ticket> {
        if let Err(error) = outcome {
            // The caller gets no ticket, so no step may go on using its memory.
            if self.borrows_host_memory {
                self.stream.wait(self.serial)?;
            }
            return Err(error);
        }
        // The command had nothing to do, but still stands for all that it follows.
        if !self.finished {
            self.stream.device().check()?;
            let last = self.streams.unretired(self.follows).next();
            if self.serial == 0
                && let Some((stream, _)) = last
            {
                self.stream = stream;
            }
            match (&self.timing, last) {
                (None, None) => self.serial = self.follows[self.stream.index],
                (None, Some((_, serial))) if self.foreign().next().is_none() => self.serial = serial,
                (Some(_), None) => self.on_host(|| ())?,
                _ => self.step(Then::DONE, |_| Ok(()))?,
            }
        }
        let Job { stream, serial, starts_after, timing, borrows_host_memory, .. } = self;
        Ok(Ticket {
            stream,
            serial,
            starts_after: starts_after.unwrap_or(serial),
            timing,
            borrows_host_memory,
        })
    }
}

/// The open batch, locked.
pub(crate) struct Step<'a> {
    pub encoder: Encoder<'a, LiveTracker>,
    serial: u64,
    timestamps: &'a mut Timestamps,
    dispatches: Option<&'a mut Vec<(Pipeline, u64)>>,
    watch: &'a mut Option<Watch>,
    readbacks: &'a mut Vec<HostCopy>,
    pending_readbacks: &'a mut VecDeque<(u64, Range<u64>)>,
}

impl Step<'_> {
    #[inline]
    fn timed(
        &mut self,
        timing: Option<&Arc<Timing>>,
        first: bool,
        last: bool,
        record: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        if let Some(timing) = timing.filter(|_| first) {
            // Overlapping its predecessor would make the command seem shorter than it is.
            self.encoder.serialize();
            self.timestamps.write(&mut self.encoder, timing, Edge::Start)?;
        }
        record(self)?;
        timing
            .filter(|_| last)
            .map_or(Ok(()), |timing| self.timestamps.write(&mut self.encoder, timing, Edge::End))
    }

    /// Has the host make a copy once the batch has run, before its tickets complete.
    ///
    /// # Safety
    /// The batch holds the source, and the destination is lent until the command is complete.
    pub unsafe fn read_back(&mut self, copy: HostCopy) {
        self.readbacks.push(copy);
        self.pending_readbacks.push_back((self.serial, copy.to.span(copy.extent)));
    }
}
