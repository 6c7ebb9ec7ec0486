//! Appending to the open batch.
//!
//! A command is a [`Job`] of one or more steps. Each step holds the stream's lock and lands in one batch.

use std::{
    collections::VecDeque,
    ops::Range,
    sync::{
        Arc,
        atomic::Ordering::{Acquire, Relaxed, Release},
    },
};

use ash::vk;

use super::{
    batch::{Batch, Timestamps},
    lifecycle::{State, Stream},
    ticket::Ticket,
    watcher,
};
use crate::{
    device::{Edge, Semaphore, Timing},
    encode::{
        Dispatch, Encoder, External, Launch, LaunchResources, LiveTracker, Load, OwnershipTransfer,
        Recording, Slicer, dispatch_budgets, needs_slicing, transfer_budgets,
    },
    error::Result,
    host::{HostCopy, lock, now},
};

/// A replay of this many commands keeps the device busy for longer than a submission takes.
const WORTH_SUBMITTING: u32 = 16;

/// One command on its way into the stream.
pub(crate) struct Job {
    pub stream: &'static Stream,
    timing: Option<Arc<Timing>>,
    /// The batch of its latest step; zero before the first.
    serial: u64,
    /// See [`Ticket::has_started`].
    starts_after: Option<u64>,
    finished: bool,
    pub borrows_host_memory: bool,
    /// The caller is about to wait for the command.
    pub awaited: bool,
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
    pub fn new(stream: &'static Stream, timed: bool) -> Job {
        let timing = timed.then(|| Arc::new(Timing::new()));
        Job {
            stream,
            timing,
            serial: 0,
            starts_after: None,
            finished: false,
            borrows_host_memory: false,
            awaited: false,
        }
    }

    #[inline]
    pub fn step(&mut self, then: Then, record: impl FnOnce(&mut Step<'_>) -> Result<()>) -> Result<()> {
        let stream = self.stream;
        self.step_in(then, |state| stream.open_batch(state), record)
    }

    /// A step that counts against the device's time limit. See [`Stream::reserve_time`].
    #[inline(never)]
    fn budgeted_step(
        &mut self,
        then: Then,
        budgets: f64,
        add: impl FnOnce(&mut Load),
        record: impl FnOnce(&mut Step<'_>) -> Result<()>,
    ) -> Result<()> {
        let (stream, then) = (self.stream, Then { submit: then.submit || budgets >= 1.0, ..then });
        self.step_in(then, |state| stream.reserve_time(state, budgets, add), record)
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
        self.budgeted_step(then, transfer_budgets(bytes), |load| load.add_transfer(bytes), record)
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
        let mut state = lock(&stream.state);
        if stream.separates_commands.load(Relaxed) {
            stream.submit_batch(&mut state)?;
        }
        open_batch(&mut state)?;
        let State { open, epoch, pending_readbacks, .. } = &mut *state;
        // Once the host has seen every batch finish, a submission is itself a barrier.
        if stream.timeline.is_idle() {
            epoch.advance();
        }
        let Batch { commands, serial, steps, readbacks, timestamps, .. } =
            open.as_deref_mut().expect("it was just opened");
        let (serial, first, staged_before) = (*serial, self.serial == 0, commands.staged_bytes);
        self.serial = serial;
        self.starts_after.get_or_insert(serial - u64::from(*steps == 0));
        *steps += 1;
        stream.timeline.recorded.store(serial, Release);
        // SAFETY: the batch is open, the stream's lock guards its pool, and commands name only this device's resources.
        let encoder = unsafe { Encoder::new(stream.context, commands, epoch, LiveTracker::new(serial)) };
        let mut step = Step { encoder, serial, timestamps, readbacks, pending_readbacks };
        // A step that fails leaves whole Vulkan commands behind, so the batch stays sound.
        let outcome = step.timed(self.timing.as_ref(), first, then.last, record);
        if commands.staged_bytes != staged_before {
            stream.staged_bytes.fetch_add(commands.staged_bytes - staged_before, Relaxed);
        }
        self.finished = then.last;
        stream.background.note_step();
        stream.pace(state, then.submit)?;
        outcome
    }

    /// # Safety
    /// The launch touches no memory beyond what it declares.
    pub unsafe fn launch(&mut self, launch: &Launch<'_>) -> Result<()> {
        if launch.dispatches.is_empty() {
            return Ok(());
        }
        let mut resources = LaunchResources::default();
        resources.gather(self.stream.device().adapter, launch)?;
        // SAFETY: the caller's contract.
        let record =
            |step: &mut Step<'_>, launch: &Launch<'_>| unsafe { resources.encode(&mut step.encoder, launch) };
        // Programs tune themselves by a launch's time, so an empty dispatch does any compiling beforehand.
        if self.timing.is_some() {
            for dispatch in launch.dispatches {
                if dispatch.pipeline.0.unfinished.swap(false, Relaxed) {
                    let empty = Launch { dispatches: &[Dispatch { groups: [0; 3], ..*dispatch }], ..*launch };
                    Job::new(self.stream, false).step(Then::DONE, |step| record(step, &empty))?;
                }
            }
        }
        if self.stream.watchdog.is_some() {
            // SAFETY: the caller's contract.
            return unsafe { self.launch_within_limit(launch, &resources) };
        }
        self.step(Then::DONE, |step| record(step, launch))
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
                |load| load.add_dispatches(all),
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
                self.budgeted_step(then, dispatch_budgets(&part), |load| load.add_dispatches(&part), record)?;
            }
        }
        Ok(())
    }

    pub fn replay(&mut self, recording: &Recording) -> Result<()> {
        let replay = recording.replay();
        let then = Then { last: true, submit: recording.commands() >= WORTH_SUBMITTING };
        let record = |step: &mut Step<'_>| {
            replay.encode(&mut step.encoder);
            Ok(())
        };
        if self.stream.watchdog.is_none() {
            return self.step(then, record);
        }
        self.budgeted_step(then, recording.load().budgets(), |load| load.add(recording.load()), record)
    }

    pub fn external(&mut self, external: External<'_>) -> Result<()> {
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
        {
            let mut state = lock(&stream.state);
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

    /// Does the whole command on the host, after all earlier ones.
    pub fn on_host(&mut self, work: impl FnOnce()) -> Result<()> {
        self.stream.device().check()?;
        if !self.stream.timeline.is_idle() {
            self.stream.wait_for_application(self.stream.timeline.recorded.load(Acquire))?;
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
                self.stream.wait(self.serial)?;
            }
            return Err(error);
        }
        // The command had nothing to do, but still has its place in the stream.
        if !self.finished {
            self.stream.device().check()?;
            match self.timing {
                None => self.serial = self.stream.timeline.recorded.load(Acquire),
                Some(_) if self.stream.timeline.is_idle() => self.on_host(|| ())?,
                Some(_) => self.step(Then::DONE, |_| Ok(()))?,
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
