//! Binary semaphores.
//!
//! A wait is paired with a signal as it is enqueued, and follows that signal's event like any other. So
//! Vulkan's semaphores are needed only for what crosses to another API.

use std::{
    collections::VecDeque,
    os::fd::{BorrowedFd, RawFd},
    sync::Arc,
};

use clinker_executor::{self as executor, Command, External, SemaphoreHandle};
use opencl_sys::*;
use parking_lot::Mutex;

use crate::{
    Context, Device, Error, Event, Handle, Queue, Request, Result, Stream, bail, ensure,
    memory::refused_import, object,
};

/// A semaphore.
pub struct Semaphore {
    handle: Handle<Semaphore>,
    context: Arc<Context>,
    device: &'static Device,
    properties: Vec<cl_semaphore_properties_khr>,
    role: Role,
    /// With an opaque descriptor, what every signal and wait goes through.
    shared: Option<executor::Semaphore>,
    state: Mutex<State>,
}

object!(Semaphore, CL_INVALID_SEMAPHORE_KHR, "semaphore");

/// What a semaphore has to do with other APIs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Nothing.
    Local,
    /// It was made from a descriptor.
    Imported(SemaphoreHandle),
    /// Descriptors can be made from it.
    Exported(SemaphoreHandle),
}

/// One of the two lists is empty.
#[derive(Default)]
struct State {
    /// Signals that no wait has claimed, oldest first.
    signals: VecDeque<Signal>,
    /// A user event for each wait that came before its signal.
    waits: VecDeque<Arc<Event>>,
}

enum Signal {
    /// A command, and what it signals for export as a sync file.
    Command(Arc<Event>, Option<executor::Semaphore>),
    /// An imported sync file; `None` if it was -1, for one already signalled.
    SyncFile(Option<executor::Semaphore>),
}

impl Semaphore {
    /// Makes a semaphore. `fd` is the descriptor of an imported one, which stays the caller's.
    pub fn new(
        context: Arc<Context>,
        device: &'static Device,
        properties: Vec<cl_semaphore_properties_khr>,
        role: Role,
        fd: Option<BorrowedFd<'_>>,
    ) -> Result<Arc<Semaphore>> {
        let shared = match (role, fd) {
            (Role::Exported(SemaphoreHandle::OpaqueFd), _) => {
                Some(device.executor().create_semaphore(SemaphoreHandle::OpaqueFd)?)
            }
            (Role::Imported(SemaphoreHandle::OpaqueFd), Some(fd)) => Some(
                device.executor().import_semaphore(SemaphoreHandle::OpaqueFd, fd).map_err(refused_import)?,
            ),
            (Role::Imported(SemaphoreHandle::OpaqueFd), None) => {
                bail!(CL_INVALID_VALUE, "only a sync file may be -1")
            }
            _ => None,
        };
        let (handle, state) = Default::default();
        let semaphore = Semaphore { handle, context, device, properties, role, shared, state };
        if role == Role::Imported(SemaphoreHandle::SyncFd) {
            semaphore.import_sync_file(fd)?;
        }
        Ok(Arc::new(semaphore))
    }

    /// The semaphore's context.
    pub fn context(&self) -> &Arc<Context> {
        &self.context
    }

    /// The one device that it is for.
    pub fn device(&self) -> &'static Device {
        self.device
    }

    /// The property list as it was given.
    pub fn properties(&self) -> &[cl_semaphore_properties_khr] {
        &self.properties
    }

    /// What it has to do with other APIs.
    pub fn role(&self) -> Role {
        self.role
    }

    /// Whether it is signalled, as far as this object has seen. Vulkan does not tell what others have done.
    pub fn is_signalled(&self) -> bool {
        self.state.lock().signals.front().is_some_and(|signal| match signal {
            Signal::Command(event, _) => event.status() == CL_COMPLETE,
            Signal::SyncFile(_) => true,
        })
    }

    /// Starts afresh from a sync file, which stays the caller's. `None` is one that is already signalled.
    pub fn import_sync_file(&self, fd: Option<BorrowedFd<'_>>) -> Result<()> {
        ensure!(
            self.role == Role::Imported(SemaphoreHandle::SyncFd),
            CL_INVALID_SEMAPHORE_KHR,
            "the semaphore was not made from a sync file"
        );
        let import =
            |fd| self.device.executor().import_semaphore(SemaphoreHandle::SyncFd, fd).map_err(refused_import);
        let signals = [Signal::SyncFile(fd.map(import).transpose()?)].into();
        let earlier = std::mem::replace(&mut *self.state.lock(), State { signals, ..State::default() });
        // Waits that are dropped fail their commands, which is done with no lock held.
        drop(earlier);
        Ok(())
    }

    /// A descriptor for the application. A sync file takes the oldest signal, as a wait would.
    pub fn export(&self) -> Result<RawFd> {
        if let Some(shared) = &self.shared {
            // SAFETY: the descriptor is not a sync file.
            return Ok(unsafe { shared.export() }?);
        }
        let Some(Signal::Command(event, Some(signalled))) = self.state.lock().signals.pop_front() else {
            bail!(CL_INVALID_OPERATION, "a sync file stands for a signal, and none has been enqueued");
        };
        event.wait_until_submitted().map_err(|error| error.with_code(CL_OUT_OF_RESOURCES))?;
        // SAFETY: the signal has been submitted, and no wait can claim it any more.
        Ok(unsafe { signalled.export() }?)
    }

    /// Enqueues a command that signals semaphores of the queue's device.
    pub fn signal(
        queue: &Arc<Queue>,
        request: Request<'_>,
        semaphores: &[Arc<Semaphore>],
    ) -> Result<Option<Arc<Event>>> {
        let target = |semaphore: &Arc<Semaphore>| match semaphore.role {
            Role::Exported(handle @ SemaphoreHandle::SyncFd) => {
                semaphore.device.executor().create_semaphore(handle).map(Some).map_err(Error::from)
            }
            _ => Ok(semaphore.shared.clone()),
        };
        let targets = semaphores.iter().map(target).collect::<Result<Vec<_>>>()?;
        let event =
            enqueue(queue, request, semaphores, targets.iter().flatten().cloned().collect(), |target| {
                External::Signal(target)
            })?;
        for (semaphore, target) in semaphores.iter().zip(targets) {
            let mut state = semaphore.state.lock();
            if let Some(wait) = state.waits.pop_front() {
                drop(state);
                event.on_status(CL_COMPLETE, move |status| drop(wait.set_user_status(status)));
            } else {
                // It is binary, so a signal that has happened and is still unclaimed counts no more.
                if semaphore.shared.is_some() {
                    state.signals.clear();
                }
                state.signals.retain(
                    |signal| matches!(signal, Signal::Command(event, _) if event.status() > CL_COMPLETE),
                );
                state.signals.push_back(Signal::Command(event.clone(), target));
            }
        }
        Ok(request.wants_event.then_some(event))
    }

    /// Enqueues a command that waits for semaphores of the queue's device.
    pub fn wait(
        queue: &Arc<Queue>,
        request: Request<'_>,
        semaphores: &[Arc<Semaphore>],
    ) -> Result<Option<Arc<Event>>> {
        let (mut waits, mut sources) = (request.waits.to_vec(), Vec::new());
        for semaphore in semaphores {
            let mut state = semaphore.state.lock();
            match (state.signals.pop_front(), &semaphore.shared) {
                (_, Some(shared)) => sources.push(shared.clone()),
                (Some(Signal::Command(event, _)), _) => waits.push(event),
                (Some(Signal::SyncFile(file)), _) => sources.extend(file),
                (None, None) => {
                    let stand_in = Event::user(semaphore.context.clone());
                    state.waits.push_back(stand_in.clone());
                    waits.push(stand_in);
                }
            }
        }
        let event = enqueue(queue, Request { waits: &waits, ..request }, semaphores, sources, |source| {
            External::Wait(source)
        })?;
        Ok(request.wants_event.then_some(event))
    }
}

/// Enqueues a command that takes a step on each of `natives`.
fn enqueue(
    queue: &Arc<Queue>,
    request: Request<'_>,
    semaphores: &[Arc<Semaphore>],
    natives: Vec<executor::Semaphore>,
    step: fn(&executor::Semaphore) -> External<'_>,
) -> Result<Arc<Event>> {
    let is_external = semaphores.iter().any(|semaphore| semaphore.role != Role::Local);
    let work = move |stream: &mut Stream| {
        // A sync file that is already signalled takes no step, but may stand for this device's own commands.
        if is_external {
            stream.follow_all();
        }
        // SAFETY: the steps touch no memory, and OpenCL has the application alternate signals and waits.
        natives.iter().try_for_each(|native| unsafe { stream.submit(&Command::External(step(native))) })
    };
    let event =
        queue.enqueue(Request { wants_event: true, ..request }, work)?.expect("the request wants one");
    // Once this call returns, the other side may submit its own step, which must reach the driver after ours.
    if semaphores.iter().any(|semaphore| semaphore.shared.is_some()) {
        event.wait_until_submitted()?;
    }
    Ok(event)
}
