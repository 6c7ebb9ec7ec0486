//! Command queues.
//!
//! A command with nothing to wait for goes straight to the device, and gets an event only if the
//! application asks for one. The others are held here until their events let them go.

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicU64, AtomicUsize, Ordering},
    },
};

use clinker_executor::{Frontier, Options, now};
use opencl_sys::*;
use parking_lot::{Mutex, MutexGuard};

use crate::{
    BoxedWork, Context, Device, Error, Event, Handle, Result, Stream, Work, backlog,
    callbacks::{self, Callback},
    concurrency,
    event::{Clearance, Effects, status_of},
    object,
    stream::Submission,
    trace,
};

/// A command queue.
pub struct Queue {
    handle: Handle<Queue>,
    context: Arc<Context>,
    device: &'static Device,
    flags: AtomicU64,
    properties: Vec<cl_queue_properties>,
    /// `CL_QUEUE_PRIORITY_KHR`.
    priority: u64,
    state: Mutex<State>,
}
object!(Queue, CL_INVALID_COMMAND_QUEUE, "command queue");

#[derive(Default)]
struct State {
    /// All that has been submitted.
    submitted: Frontier,
    /// The same, without the blocking writes whose calls returned before they were done.
    awaitable: Frontier,
    /// What every later command follows: all that has been submitted in order, and else the barriers.
    fence: Frontier,
    /// The commands that these do not speak for, by number: those held, and those with a host step.
    open: BTreeMap<u64, Arc<Event>>,
    /// The open command that all later ones follow: the newest in order, or else the newest barrier.
    gate: Option<u64>,
    /// The newest command that follows all earlier ones. It stands for them, as it is open while any of them is.
    join: u64,
    numbers_used: u64,
    /// Why a held command could not be submitted, until `finish` reports it.
    failure: Option<Error>,
}

/// How long an enqueue call waits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Blocking {
    /// It does not wait.
    #[default]
    No,
    /// Until a write cannot be told from a complete one: its source has been read, and earlier commands
    /// are over. Whatever could see its target follows it on the device.
    UntilRead,
    /// Until the command is complete.
    UntilComplete,
}

/// What every enqueue call has, besides its work.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// The command's type. A marker or barrier with no events to wait for follows all earlier commands.
    pub kind: cl_command_type,
    /// The events to wait for, all of the queue's context.
    pub waits: &'a [Arc<Event>],
    /// Whether to return an event.
    pub wants_event: bool,
    /// How long the call waits.
    pub blocking: Blocking,
}

impl Queue {
    /// Makes a queue on a device of a context.
    pub fn new(
        context: Arc<Context>,
        device: &'static Device,
        flags: cl_command_queue_properties,
        properties: Vec<cl_queue_properties>,
    ) -> Result<Arc<Queue>> {
        context.index_of(device)?;
        concurrency::note_queue(flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0);
        let given = properties.chunks_exact(2).find(|pair| pair[0] == CL_QUEUE_PRIORITY_KHR);
        let priority = given.map_or(CL_QUEUE_PRIORITY_MED_KHR.into(), |pair| pair[1]);
        device.top_priority.fetch_min(priority, Ordering::Relaxed);
        let (handle, state) = Default::default();
        let queue =
            Arc::new(Queue { handle, context, device, flags: flags.into(), properties, priority, state });
        trace::queue_made(&queue);
        Ok(queue)
    }

    /// The queue's context.
    #[inline]
    pub fn context(&self) -> &Arc<Context> {
        &self.context
    }

    /// The queue's device.
    #[inline]
    pub fn device(&self) -> &'static Device {
        self.device
    }

    /// `CL_QUEUE_PROPERTIES`.
    pub fn flags(&self) -> cl_command_queue_properties {
        self.flags.load(Ordering::Relaxed)
    }

    /// Changes `CL_QUEUE_PROPERTIES`. A change of ordering first waits for the commands so far.
    pub fn set_flags(&self, flags: cl_command_queue_properties) -> Result<()> {
        if (flags ^ self.flags()) & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0 {
            self.finish()?;
        }
        self.flags.store(flags, Ordering::Relaxed);
        Ok(())
    }

    /// The property list as it was given.
    pub fn properties(&self) -> &[cl_queue_properties] {
        &self.properties
    }

    /// Whether its commands should keep out of the way of a more urgent queue's.
    #[inline]
    fn is_low_priority(&self) -> bool {
        self.priority > self.device.top_priority.load(Ordering::Relaxed)
    }

    /// Enqueues a command, and returns its event if the request wants one.
    #[inline]
    pub fn enqueue(self: &Arc<Self>, request: Request<'_>, work: impl Work) -> Result<Option<Arc<Event>>> {
        let tag = trace::enqueued(self, &request);
        self.submit_or_hold(request, trace::Tagged(tag, work))
            .inspect(|event| trace::event_made(tag, event.as_ref()))
    }

    #[inline]
    fn submit_or_hold(self: &Arc<Self>, request: Request<'_>, work: impl Work) -> Result<Option<Arc<Event>>> {
        let queued_at = (request.wants_event && self.flags() & CL_QUEUE_PROFILING_ENABLE != 0).then(now);
        let mut state = self.state.lock();
        let is_free = state.gate.is_none() && (state.open.is_empty() || !follows_all(&request));
        let cleared =
            request.waits.iter().try_fold(state.followed(follows_all(&request)), |mut after, event| {
                let Clearance::Go(command) = event.clearance(self.device) else { return None };
                after.add(command);
                Some(after)
            });
        let Some(after) = cleared.filter(|_| is_free) else {
            return self.hold(state, request, queued_at, work.defer());
        };
        let options = Options {
            after: Some(after),
            timed: queued_at.is_some(),
            awaited: request.blocking == Blocking::UntilComplete,
            watched: request.wants_event,
            low_priority: self.is_low_priority(),
        };
        let (submission, host_step) = Stream::run(&self.context, self.device, options, work)?;
        if host_step.is_some() {
            let (number, event) = self.open(&mut state, request.kind, queued_at);
            let length = state.open.len();
            let mut effects = Effects::default();
            self.record(state, number, &event, (submission, host_step), &mut effects);
            effects.run();
            backlog::keep_up(&self.context, length, backlog::HOST_STEPS, || self.state.lock().open.len());
            return conclude(request, event);
        }
        let event = request
            .wants_event
            .then(|| Event::command(self.clone(), request.kind, queued_at, Some(submission.clone())));
        let (ticket, earlier) = (submission.last, state.awaitable);
        let returns_early = request.blocking == Blocking::UntilRead
            && event.is_none()
            && request.waits.is_empty()
            && !ticket.borrows_host_memory();
        state.note(ticket.frontier(), self.is_followed(request.kind), !returns_early);
        drop(state);
        if returns_early && !ticket.is_retired() {
            self.device.note_early_write(ticket.frontier());
        }
        let executor = self.device.executor();
        match request.blocking {
            Blocking::No => {}
            _ if !returns_early => ticket.wait()?,
            _ if executor.is_retired(earlier) => {}
            _ => executor.wait(earlier)?,
        }
        Ok(event)
    }

    /// Hurries the commands so far to the device.
    pub fn flush(&self) -> Result<()> {
        Ok(self.device.executor().flush()?)
    }

    /// Waits for the commands so far.
    pub fn finish(&self) -> Result<()> {
        let mut state = self.state.lock();
        if !state.open.is_empty() {
            let open: Vec<_> = state.open.values().cloned().collect();
            MutexGuard::unlocked(&mut state, || {
                // A command that its events cancelled is finished, and no fault of the queue's.
                open.into_iter().for_each(|event| drop(event.wait()));
            });
        }
        let (submitted, failure) = (state.submitted, state.failure.take());
        drop(state);
        self.device.executor().wait(submitted)?;
        failure.map_or(Ok(()), Err)
    }

    /// Whether every later command follows one of this type.
    #[inline]
    fn is_followed(&self, kind: cl_command_type) -> bool {
        kind == CL_COMMAND_BARRIER || self.flags() & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0
    }

    fn open(
        self: &Arc<Self>,
        state: &mut State,
        kind: cl_command_type,
        queued_at: Option<u64>,
    ) -> (u64, Arc<Event>) {
        let event = Event::command(self.clone(), kind, queued_at, None);
        let number = state.numbers_used;
        state.numbers_used += 1;
        state.open.insert(number, event.clone());
        if self.is_followed(kind) {
            state.gate = Some(number);
        }
        (number, event)
    }

    #[cold]
    fn hold(
        self: &Arc<Self>,
        mut state: MutexGuard<'_, State>,
        request: Request<'_>,
        queued_at: Option<u64>,
        work: BoxedWork,
    ) -> Result<Option<Arc<Event>>> {
        backlog::check_room(state.open.len())?;
        let mut leaders = request.waits.to_vec();
        // In order, the gate stands for every open command.
        let in_order = self.flags() & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0;
        if follows_all(&request) && !in_order {
            leaders.extend(state.open.range(state.join..).map(|(_, event)| event.clone()));
            state.join = state.numbers_used;
        } else {
            leaders.extend(state.gate.map(|gate| state.open[&gate].clone()));
        }
        let (number, event) = self.open(&mut state, request.kind, queued_at);
        let length = state.open.len();
        drop(state);

        let command = Arc::new(Held {
            queue: self.clone(),
            number,
            event: event.clone(),
            work: Mutex::new(Some(work)),
            waiting_for: AtomicUsize::new(leaders.len() + 1),
            after: Mutex::new(Some(Frontier::default())),
            follows_all: follows_all(&request),
            is_watched: request.wants_event,
        });
        let mut effects = Effects::default();
        leaders.into_iter().for_each(|leader| leader.add_follower(command.clone(), &mut effects));
        effects.release(command, Some(Frontier::default()));
        effects.run();
        backlog::keep_up(&self.context, length, backlog::HELD_COMMANDS, || self.state.lock().open.len());
        conclude(request, event)
    }

    /// Notes that an open command has gone to the device. Its event changes under the queue's lock, so that
    /// no later command can be seen to overtake it.
    fn record(
        self: &Arc<Self>,
        mut state: MutexGuard<'_, State>,
        number: u64,
        event: &Arc<Event>,
        (submission, host_step): (Submission, Option<Callback>),
        effects: &mut Effects,
    ) {
        let ticket = submission.last.clone();
        state.note(ticket.frontier(), self.is_followed(event.kind()), true);
        event.submitted(submission, host_step.is_none(), effects);
        let Some(step) = host_step else { return state.close(number) };
        drop(state);

        let (queue, own_event) = (self.clone(), event.clone());
        let on_done = move |result: clinker_executor::Result<()>| {
            if result.is_ok() {
                step();
            }
            let mut effects = Effects::default();
            queue.end(number, &own_event, status_of(result), &mut effects);
            effects.run();
            // These may be the last holds on a context, whose destructor callbacks are the application's.
            callbacks::run_later(|| drop((queue, own_event)));
        };
        if let Err(error) = ticket.notify(on_done) {
            self.fail(number, event, error.into(), effects);
        }
    }

    fn end(&self, number: u64, event: &Arc<Event>, status: cl_int, effects: &mut Effects) {
        let mut state = self.state.lock();
        event.finish(status, effects);
        state.close(number);
    }

    fn fail(&self, number: u64, event: &Arc<Event>, error: Error, effects: &mut Effects) {
        self.context.report(&error);
        let code = error.code();
        self.state.lock().failure.get_or_insert(error);
        self.end(number, event, code, effects);
    }
}

impl State {
    /// What the queue has a new command follow.
    #[inline]
    fn followed(&self, follows_all: bool) -> Frontier {
        if follows_all { self.submitted } else { self.fence }
    }

    #[inline]
    fn note(&mut self, command: Frontier, is_followed: bool, is_awaitable: bool) {
        self.submitted.add(command);
        if is_followed {
            self.fence.add(command);
        }
        if is_awaitable {
            self.awaitable.add(command);
        }
    }

    fn close(&mut self, number: u64) {
        self.open.remove(&number);
        self.gate.take_if(|gate| *gate == number);
    }
}

fn follows_all(request: &Request<'_>) -> bool {
    matches!(request.kind, CL_COMMAND_MARKER | CL_COMMAND_BARRIER) && request.waits.is_empty()
}

fn conclude(request: Request<'_>, event: Arc<Event>) -> Result<Option<Arc<Event>>> {
    if request.blocking != Blocking::No {
        event.wait()?;
    }
    Ok(request.wants_event.then_some(event))
}

/// A command that waits for events.
pub(crate) struct Held {
    queue: Arc<Queue>,
    number: u64,
    event: Arc<Event>,
    work: Mutex<Option<BoxedWork>>,
    waiting_for: AtomicUsize,
    /// What its events have it follow on the device; `None` if one of them failed.
    after: Mutex<Option<Frontier>>,
    follows_all: bool,
    is_watched: bool,
}

impl Held {
    pub fn device(&self) -> &'static Device {
        self.queue.device
    }

    /// Notes that one event is out of the way, and returns whether it was the last. The command must still follow
    /// `after` on the device, and `None` means that the event failed.
    pub fn count_off(&self, after: Option<Frontier>) -> bool {
        match (&mut *self.after.lock(), after) {
            (Some(own), Some(after)) => own.add(after),
            (own, _) => *own = None,
        }
        self.waiting_for.fetch_sub(1, Ordering::AcqRel) == 1
    }

    pub fn start(&self, effects: &mut Effects) {
        let Held { queue, number, event, .. } = self;
        let ready = self.work.lock().take().zip(*self.after.lock());
        let Some((work, mut after)) = ready else {
            return queue.end(*number, event, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, effects);
        };
        let state = queue.state.lock();
        after.add(state.followed(self.follows_all));
        let options = Options {
            after: Some(after),
            timed: event.is_timed(),
            awaited: false,
            watched: self.is_watched,
            low_priority: queue.is_low_priority(),
        };
        match Stream::run(&queue.context, queue.device, options, work) {
            Ok(submitted) => queue.record(state, *number, event, submitted, effects),
            Err(error) => {
                drop(state);
                queue.fail(*number, event, error, effects);
            }
        }
    }
}
