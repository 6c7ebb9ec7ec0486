//! Records queues, their commands, and the events between those.

use std::sync::Arc;

use clinker_executor::{Command, Place, Ticket, now};

use super::{
    Running, THREAD, TRACER,
    record::{Action, Launch, Record, Step},
};
use crate::{Blocking, BoxedWork, Device, Event, Platform, Queue, Request, Result, Stream, Work};

/// Says which command some steps belong to. The default stands for none.
#[derive(Clone, Copy, Default)]
pub(crate) struct Tag {
    command: u64,
}

/// Work that tells its stream which command it is.
pub(crate) struct Tagged<W>(pub Tag, pub W);

impl<W: Work> Work for Tagged<W> {
    #[inline]
    fn submit(self, stream: &mut Stream) -> Result<()> {
        stream.set_tag(self.0);
        self.1.submit(stream)
    }

    fn defer(self) -> BoxedWork {
        let (tag, work) = (self.0, self.1.defer());
        if tag.command == 0 { work } else { Box::new(move |stream| Tagged(tag, work).submit(stream)) }
    }
}

fn address<T>(object: &Arc<T>) -> usize {
    Arc::as_ptr(object).addr()
}

fn index_of(device: &Device) -> u32 {
    Platform::get().devices().position(|other| other == device).unwrap_or_default() as u32
}

/// Notes a new queue.
pub(crate) fn queue_made(queue: &Arc<Queue>) {
    if let Some(tracer) = &*TRACER {
        let device = (index_of(queue.device()), queue.device().properties().name.as_str());
        tracer.lock().journal.write(&Record::Queue { address: address(queue), device });
    }
}

/// Notes a command that is about to be enqueued, and what it waits for.
#[inline]
pub(crate) fn enqueued(queue: &Arc<Queue>, request: &Request<'_>) -> Tag {
    #[cold]
    fn note(queue: usize, &Request { kind, waits, blocking, .. }: &Request<'_>) -> Option<Tag> {
        // Asking a user event takes its lock, which must not be done under the tracer's.
        let waits: Vec<_> =
            waits.iter().filter(|event| event.queue().is_some() || event.status() > 0).collect();
        let tracer = &mut *TRACER.as_ref()?.lock();
        tracer.commands += 1;
        let (command, thread, blocks) = (tracer.commands, THREAD.get(), blocking != Blocking::No);
        tracer.journal.write(&Record::Enqueued { thread, time: now(), command, queue, kind, blocks });
        for event in waits {
            tracer.journal.write(&match event.queue() {
                Some(_) => Record::Follows { command, event: address(event) },
                None => Record::FollowsUser { command, event: address(event) },
            });
        }
        Some(Tag { command })
    }
    super::is_on().then(|| note(address(queue), request)).flatten().unwrap_or_default()
}

/// Notes a command's event, before the application has it.
#[inline]
pub(crate) fn event_made(tag: Tag, event: Option<&Arc<Event>>) {
    if let (1.., Some(event)) = (tag.command, event)
        && let Some(tracer) = &*TRACER
    {
        tracer.lock().journal.write(&Record::Event { address: address(event), command: tag.command });
    }
}

/// Notes that a user event is being set.
pub fn user_event_set(event: &Arc<Event>) {
    if let Some(tracer) = &*TRACER {
        let record = Record::UserEventSet { address: address(event), thread: THREAD.get(), time: now() };
        tracer.lock().journal.write(&record);
    }
}

/// Describes a step that is about to be submitted as timed. `launch` is the latest that its command has named.
#[cold]
pub(crate) fn step(
    device: &Device,
    tag: Tag,
    step: &Command<'_>,
    launch: Option<&Launch<'static>>,
) -> Pending {
    let transfer = |name, extent: &[u64; 3]| Action::Transfer { name, bytes: extent.iter().product() };
    let action = match (step, launch) {
        (Command::Copy { from: Place::Host { .. }, extent, .. }, _) => transfer("write", extent),
        (Command::Copy { to: Place::Host { .. }, extent, .. }, _) => transfer("read", extent),
        (Command::Copy { extent, .. }, _) => transfer("copy", extent),
        (Command::Fill { extent, .. }, _) => transfer("fill", extent),
        (Command::Launch(work), Some(launch)) => Action::Launch {
            launch: Box::new(launch.clone()),
            compiles: work.dispatches.iter().any(|dispatch| dispatch.pipeline.is_unfinished()),
        },
        (Command::Replay(_), _) => Action::Replay,
        _ => Action::Nothing,
    };
    let step =
        Step { command: tag.command, device: index_of(device), submitted: now(), times: [0; 2], action };
    Pending(Box::new(step))
}

/// A step that has no ticket yet.
pub(crate) struct Pending(Box<Step<'static>>);

impl Pending {
    /// Records the step now, since it may never end, and has its times recorded once it does.
    #[cold]
    pub fn submitted(self, ticket: &Ticket) {
        if let Some(tracer) = &*TRACER {
            let tracer = &mut *tracer.lock();
            tracer.steps += 1;
            let running = Running { ticket: ticket.clone(), device: self.0.device, number: tracer.steps };
            tracer.journal.write(&Record::Submitted { number: running.number, step: *self.0 });
            match tracer
                .running
                .iter_mut()
                .find(|chain| chain.back().is_some_and(|last| running.follows(last)))
            {
                Some(chain) => chain.push_back(running),
                None => tracer.running.push([running].into()),
            }
        }
    }
}
