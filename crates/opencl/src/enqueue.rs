//! The parameters that every `clEnqueue*` call shares.

use clinker_runtime::{Request, Stream, Work};
use smallvec::SmallVec;

use crate::prelude::*;

/// An enqueue call whose queue and wait list have been checked.
pub(crate) struct Enqueue {
    pub queue: Arc<Queue>,
    waits: SmallVec<[Arc<Event>; 4]>,
    event_ret: *mut cl_event,
    blocking: Blocking,
}

impl Enqueue {
    /// # Safety
    /// `wait_list` is null or holds `wait_count` values; `event_ret` is null or writable.
    #[inline]
    pub unsafe fn new(
        queue: cl_command_queue,
        wait_count: cl_uint,
        wait_list: *const cl_event,
        event_ret: *mut cl_event,
    ) -> Result<Enqueue> {
        let queue = Queue::from_handle(queue)?;
        let mut waits = SmallVec::new();
        // SAFETY: the caller's contract.
        for &handle in unsafe { args::list(wait_count, wait_list, CL_INVALID_EVENT_WAIT_LIST) }? {
            let event = Event::from_handle(handle).map_err(|e| e.with_code(CL_INVALID_EVENT_WAIT_LIST))?;
            queue.context().check_same(event.context(), "event")?;
            waits.push(event);
        }
        Ok(Enqueue { queue, waits, event_ret, blocking: Blocking::No })
    }

    /// A call with no events, for checking a command that is recorded for a queue.
    pub fn without_events(queue: Arc<Queue>) -> Enqueue {
        Enqueue { queue, waits: SmallVec::new(), event_ret: ptr::null_mut(), blocking: Blocking::No }
    }

    /// Makes the call wait, if the application's flag is set.
    pub fn block_if(&mut self, flag: cl_bool, blocking: Blocking) {
        if flag != CL_FALSE {
            self.blocking = blocking;
        }
    }

    /// [`Enqueue::block_if`] for a write. The host can see its own memory without another command.
    pub fn block_write_if(&mut self, flag: cl_bool, target: &Memory) {
        let is_seen = target.is_at_host_pointer();
        self.block_if(flag, if is_seen { Blocking::UntilComplete } else { Blocking::UntilRead });
    }

    /// A memory object of the queue's context.
    #[inline]
    pub fn memory(&self, handle: cl_mem) -> Result<Arc<Memory>> {
        let memory = Memory::from_handle(handle)?;
        self.queue.context().check_same(memory.context(), "memory object")?;
        Ok(memory)
    }

    /// A buffer or sub-buffer of the queue's context.
    #[inline]
    pub fn buffer(&self, handle: cl_mem) -> Result<Arc<Memory>> {
        let memory = self.memory(handle)?;
        ensure!(
            memory.layout().is_none(),
            CL_INVALID_MEM_OBJECT,
            "the memory object is an image, not a buffer"
        );
        Ok(memory)
    }

    /// Enqueues the command and returns its event to the application.
    #[inline]
    pub fn run(&self, kind: cl_command_type, work: impl Work) -> Result<()> {
        self.queue.enqueue(self.request(kind), work).map(|event| self.deliver(event))
    }

    /// Enqueues a command that only takes its place in the order.
    pub fn mark(&self, kind: cl_command_type) -> Result<()> {
        self.run(kind, |_: &mut Stream| Ok(()))
    }

    /// For runtime calls that enqueue by themselves; pass what they return to [`Enqueue::deliver`].
    #[inline]
    pub fn request(&self, kind: cl_command_type) -> Request<'_> {
        Request { kind, waits: &self.waits, wants_event: !self.event_ret.is_null(), blocking: self.blocking }
    }

    /// Gives the application the command's event, if it asked for one.
    #[inline]
    pub fn deliver(&self, event: Option<Arc<Event>>) {
        if let Some(event) = event {
            // SAFETY: `new` requires that `event_ret` is null or writable.
            unsafe { args::store(self.event_ret, event.into_handle()) };
        }
    }
}
