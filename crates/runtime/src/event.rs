//! Events, and the commands that wait for them.
//!
//! A device can have one of its commands follow another. So a command goes to the device as soon as those that it
//! waits for have, and only user events, other devices and steps on the host make it wait for completion.

use std::{collections::VecDeque, mem, sync::Arc};

use clinker_executor::Frontier;
use opencl_sys::*;
use parking_lot::{Condvar, Mutex};

use crate::{
    Context, Device, Error, Handle, Queue, Result, bail, callbacks, ensure, object, queue::Held,
    stream::Submission,
};

/// An event.
pub struct Event {
    handle: Handle<Event>,
    origin: Origin,
    kind: cl_command_type,
    /// When the command was enqueued, if it is profiled.
    queued_at: Option<u64>,
    state: Mutex<State>,
    changed: Condvar,
}
object!(Event, CL_INVALID_EVENT, "event");

enum Origin {
    User(Arc<Context>),
    Command(Arc<Queue>),
}

#[derive(Default)]
struct State {
    submission: Option<Submission>,
    /// The submission is all there is to the command, so its ticket tells the status.
    ticket_decides: bool,
    /// `CL_COMPLETE` or an error. It is filled in from the ticket only if something is watching.
    outcome: Option<cl_int>,
    /// The ticket will call back.
    watched: bool,
    /// It will also call back as the command starts.
    start_watched: bool,
    followers: Vec<Arc<Held>>,
    callbacks: Vec<(cl_int, StatusCallback)>,
}

type StatusCallback = Box<dyn FnOnce(cl_int) + Send>;

/// Whether a command may follow an event.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Clearance {
    /// If it follows these of its device's commands.
    Go(Frontier),
    Wait,
    Failed,
}

/// What changes of status have set in motion. It is done once all locks are released.
#[derive(Default)]
#[must_use]
pub(crate) struct Effects {
    ready: VecDeque<Arc<Held>>,
    callbacks: Vec<(cl_int, StatusCallback, Arc<Event>)>,
    to_watch: Vec<Arc<Event>>,
    starts_to_watch: Vec<Arc<Event>>,
}

impl Effects {
    /// Counts off one of the things that a command waits for, as in [`Held::count_off`].
    pub fn release(&mut self, command: Arc<Held>, after: Option<Frontier>) {
        if command.count_off(after) {
            self.ready.push_back(command);
        }
    }

    /// Submits every command that is now ready. A worklist, because chains can be any length.
    pub fn run(mut self) {
        loop {
            for (status, callback, event) in self.callbacks.drain(..) {
                callbacks::run_later(move || {
                    callback(status);
                    drop(event);
                });
            }
            if let Some(event) = self.starts_to_watch.pop() {
                event.watch_start(&mut self);
            } else if let Some(event) = self.to_watch.pop() {
                event.watch(&mut self);
            } else if let Some(command) = self.ready.pop_front() {
                command.start(&mut self);
            } else {
                return;
            }
        }
    }
}

pub(crate) fn status_of(result: clinker_executor::Result<()>) -> cl_int {
    result.map_or_else(|error| Error::from(error).code(), |()| CL_COMPLETE)
}

impl State {
    fn status(&self) -> cl_int {
        match (&self.outcome, &self.submission) {
            (Some(outcome), _) => *outcome,
            (None, None) => CL_QUEUED,
            (None, Some(submission)) => match submission.last.poll() {
                Ok(false) if submission.first_step().has_started() => CL_RUNNING,
                Ok(false) => CL_SUBMITTED,
                _ if !self.ticket_decides => CL_RUNNING,
                done => status_of(done.map(drop)),
            },
        }
    }
}

impl Event {
    fn new(origin: Origin, kind: cl_command_type, queued_at: Option<u64>, state: State) -> Arc<Event> {
        let (state, changed) = (Mutex::new(state), Condvar::new());
        Arc::new(Event { handle: Handle::default(), origin, kind, queued_at, state, changed })
    }

    /// Makes a user event.
    pub fn user(context: Arc<Context>) -> Arc<Event> {
        Event::new(Origin::User(context), CL_COMMAND_USER, None, State::default())
    }

    /// The event of a command, with its submission if that is all there is to it.
    pub(crate) fn command(
        queue: Arc<Queue>,
        kind: cl_command_type,
        queued_at: Option<u64>,
        submission: Option<Submission>,
    ) -> Arc<Event> {
        let state = State { ticket_decides: submission.is_some(), submission, ..State::default() };
        Event::new(Origin::Command(queue), kind, queued_at, state)
    }

    /// The event's context.
    pub fn context(&self) -> &Arc<Context> {
        match &self.origin {
            Origin::User(context) => context,
            Origin::Command(queue) => queue.context(),
        }
    }

    /// The command's queue; `None` for a user event.
    pub fn queue(&self) -> Option<&Arc<Queue>> {
        match &self.origin {
            Origin::User(_) => None,
            Origin::Command(queue) => Some(queue),
        }
    }

    /// `CL_EVENT_COMMAND_TYPE`.
    pub fn kind(&self) -> cl_command_type {
        self.kind
    }

    pub(crate) fn is_timed(&self) -> bool {
        self.queued_at.is_some()
    }

    /// The execution status. Asking makes progress.
    pub fn status(&self) -> cl_int {
        self.status_in(&self.state.lock())
    }

    fn status_in(&self, state: &State) -> cl_int {
        match self.origin {
            Origin::User(_) => state.outcome.unwrap_or(CL_SUBMITTED),
            Origin::Command(_) => state.status(),
        }
    }

    /// Waits until the event is complete or has failed.
    pub fn wait(&self) -> Result<()> {
        let mut state = self.state.lock();
        self.changed.wait_while(&mut state, |state| state.outcome.is_none() && !state.ticket_decides);
        let status = match (state.outcome, &state.submission) {
            (None, Some(submission)) => {
                let ticket = submission.last.clone();
                drop(state);
                status_of(ticket.wait())
            }
            (outcome, _) => outcome.unwrap_or(CL_COMPLETE),
        };
        ensure!(
            status >= 0,
            CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
            "an event ended with status {status}"
        );
        Ok(())
    }

    /// Waits until the command has gone to the device, or has failed.
    pub(crate) fn wait_until_submitted(&self) -> Result<()> {
        let mut state = self.state.lock();
        self.changed.wait_while(&mut state, |state| state.outcome.is_none() && state.submission.is_none());
        ensure!(
            state.submission.is_some(),
            CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
            "the command failed before it could start"
        );
        Ok(())
    }

    /// When the command was enqueued, submitted, started and ended.
    pub fn times(&self) -> Result<[u64; 4]> {
        let Some(queued) = self.queued_at else {
            bail!(CL_PROFILING_INFO_NOT_AVAILABLE, "the event is not of a queue with profiling enabled");
        };
        let state = self.state.lock();
        let times = |submission: &Submission| {
            let [start, _] = submission.first_step().times()?;
            Some([queued, submission.time?, start, submission.last.times()?[1]])
        };
        let complete = state.submission.as_ref().filter(|_| state.status() == CL_COMPLETE);
        complete.and_then(times).ok_or_else(|| {
            Error::new(CL_PROFILING_INFO_NOT_AVAILABLE, "the command has not completed successfully")
        })
    }

    /// Completes or fails a user event.
    pub fn set_user_status(self: &Arc<Self>, status: cl_int) -> Result<()> {
        ensure!(self.queue().is_none(), CL_INVALID_EVENT, "the event is not a user event");
        ensure!(status <= CL_COMPLETE, CL_INVALID_VALUE, "status {status} is neither complete nor an error");
        let mut effects = Effects::default();
        ensure!(self.finish(status, &mut effects), CL_INVALID_OPERATION, "the status has already been set");
        // The event's own callbacks run before this call returns.
        let own = mem::take(&mut effects.callbacks);
        effects.run();
        own.into_iter().for_each(|(status, callback, _)| callback(status));
        Ok(())
    }

    /// Calls back when the event reaches a status or fails; at once if it already has.
    pub fn on_status(self: &Arc<Self>, wanted: cl_int, callback: impl FnOnce(cl_int) + Send + 'static) {
        if wanted == CL_RUNNING
            && let Some(queue) = self.queue()
        {
            queue.device().executor().separate_commands();
        }
        let mut state = self.state.lock();
        let status = self.status_in(&state);
        if status <= wanted {
            drop(state);
            return callback(if status < 0 { status } else { wanted });
        }
        state.callbacks.push((wanted, Box::new(callback)));
        let mut effects = Effects::default();
        self.arrange_watch(&mut state, &mut effects);
        drop(state);
        effects.run();
    }

    /// Whether a command on `device` may be submitted after this event.
    #[inline]
    pub(crate) fn clearance(&self, device: &Device) -> Clearance {
        self.clearance_in(&self.state.lock(), device)
    }

    fn clearance_in(&self, state: &State, device: &Device) -> Clearance {
        let same_device = self.queue().is_some_and(|queue| queue.device() == device);
        match (state.outcome, &state.submission) {
            (Some(CL_COMPLETE), _) => Clearance::Go(Frontier::default()),
            (Some(_), _) => Clearance::Failed,
            (None, Some(submission)) if state.ticket_decides && same_device => {
                Clearance::Go(submission.last.frontier())
            }
            _ => Clearance::Wait,
        }
    }

    /// Releases a command now, or when this event lets it go.
    pub(crate) fn add_follower(self: &Arc<Self>, command: Arc<Held>, effects: &mut Effects) {
        let mut state = self.state.lock();
        match self.clearance_in(&state, command.device()) {
            Clearance::Wait => {
                state.followers.push(command);
                self.arrange_watch(&mut state, effects);
            }
            Clearance::Go(after) => effects.release(command, Some(after)),
            Clearance::Failed => effects.release(command, None),
        }
    }

    /// Records that a held command has gone to the device.
    pub(crate) fn submitted(self: &Arc<Self>, submission: Submission, is_all: bool, effects: &mut Effects) {
        let mut state = self.state.lock();
        state.submission = Some(submission);
        state.ticket_decides = is_all;
        for command in mem::take(&mut state.followers) {
            match self.clearance_in(&state, command.device()) {
                Clearance::Go(after) => effects.release(command, Some(after)),
                _ => state.followers.push(command),
            }
        }
        self.reach(&mut state, CL_SUBMITTED, effects);
        self.arrange_watch(&mut state, effects);
        self.changed.notify_all();
    }

    /// Sets off the callbacks for a status that comes before completion.
    fn reach(self: &Arc<Self>, state: &mut State, status: cl_int, effects: &mut Effects) {
        let due = state.callbacks.extract_if(.., |(wanted, _)| *wanted == status);
        effects.callbacks.extend(due.map(|(wanted, callback)| (wanted, callback, self.clone())));
    }

    /// Records the outcome, unless there already is one.
    pub(crate) fn finish(self: &Arc<Self>, status: cl_int, effects: &mut Effects) -> bool {
        let mut state = self.state.lock();
        if state.outcome.is_some() {
            return false;
        }
        state.outcome = Some(status);
        state
            .followers
            .drain(..)
            .for_each(|command| effects.release(command, (status >= 0).then(Frontier::default)));
        state.callbacks.sort_by_key(|(wanted, _)| -wanted);
        for (wanted, callback) in state.callbacks.drain(..) {
            effects.callbacks.push((if status < 0 { status } else { wanted }, callback, self.clone()));
        }
        self.changed.notify_all();
        true
    }

    /// Most events are only polled or waited for, and cost the device's completion thread nothing.
    fn arrange_watch(self: &Arc<Self>, state: &mut State, effects: &mut Effects) {
        let has_audience = !(state.followers.is_empty() && state.callbacks.is_empty());
        if state.ticket_decides && has_audience && !mem::replace(&mut state.watched, true) {
            effects.to_watch.push(self.clone());
        }
        let awaits_start = state.callbacks.iter().any(|(wanted, _)| *wanted == CL_RUNNING);
        if state.submission.is_some() && awaits_start && !mem::replace(&mut state.start_watched, true) {
            effects.starts_to_watch.push(self.clone());
        }
    }

    /// A failure is left to the end of the command, which sets off every callback that remains.
    fn watch_start(self: Arc<Self>, effects: &mut Effects) {
        let Some(submission) = self.state.lock().submission.clone() else { return };
        if submission.first_step().has_started() {
            return self.reach(&mut self.state.lock(), CL_RUNNING, effects);
        }
        let _ = submission.first_step().notify_start(move |result| {
            let mut effects = Effects::default();
            if result.is_ok() {
                self.reach(&mut self.state.lock(), CL_RUNNING, &mut effects);
            }
            effects.run();
            callbacks::run_later(|| drop(self));
        });
    }

    fn watch(self: Arc<Self>, effects: &mut Effects) {
        let Some(Submission { last: ticket, .. }) = self.state.lock().submission.clone() else { return };
        let event = self.clone();
        let on_done = move |result| {
            let mut effects = Effects::default();
            event.finish(status_of(result), &mut effects);
            effects.run();
            // This may be the last hold on a context, whose destructor callbacks are the application's.
            callbacks::run_later(|| drop(event));
        };
        if ticket.notify(on_done).is_err() {
            self.finish(status_of(ticket.wait()), effects);
        }
    }
}

impl Drop for Event {
    /// Nothing can complete a user event that is gone, so its followers fail rather than wait for ever.
    fn drop(&mut self) {
        let followers = mem::take(&mut self.state.get_mut().followers);
        if !followers.is_empty() {
            log::warn!("a user event was released before its status was set");
            let mut effects = Effects::default();
            followers.into_iter().for_each(|command| effects.release(command, None));
            effects.run();
        }
    }
}
