//! A thread that writes and submits lists, while the application goes on launching.
//!
//! Nothing depends on it: a thread that needs a list submitted, to wait for it or to submit after it,
//! does the work itself.

use std::{
    collections::VecDeque,
    hint, mem,
    sync::{
        Mutex, OnceLock,
        atomic::{AtomicU64, Ordering::*},
    },
    thread::{self, Thread},
};

use ash::vk;

use super::timeline::Timeline;
use crate::{
    adapter::{Adapter, DeviceKind},
    device::CommandPool,
    encode::CommandList,
    error::Result,
    host::{cores, lock, now, process, try_lock},
};

/// It stays awake this long for the next list.
const LINGER_NS: u64 = 200_000;

/// Aligned, so that it shares no cache line with what each launch changes.
#[derive(Default)]
#[repr(align(128))]
pub(super) struct Submitter {
    /// `None` if no thread would help, or none can be had.
    thread: OnceLock<Option<Thread>>,
    /// The last batch that was handed over, and the last of those that is submitted.
    handed: AtomicU64,
    sent: AtomicU64,
    inbox: Mutex<Inbox>,
    /// Whoever holds this writes the next list.
    writer: Mutex<Writer>,
}

#[derive(Default)]
struct Inbox {
    /// With their batches, oldest first.
    lists: VecDeque<(u64, CommandList)>,
    blank: Vec<CommandList>,
}

#[derive(Default)]
struct Writer {
    /// Made for the first list.
    pool: Option<CommandPool>,
    /// Each command buffer, with the last batch to run it, oldest first.
    used: VecDeque<(u64, vk::CommandBuffer)>,
}

/// A driver that runs on the CPU needs the cores. Masked as a discrete GPU, it tests this route.
fn is_worthwhile(adapter: &Adapter) -> bool {
    let properties = &adapter.properties;
    !(properties.kind == DeviceKind::Cpu && properties.unified_memory) && cores() > 1
}

impl Submitter {
    /// Starts the thread if need be, and says whether it will take a list.
    pub fn is_available(&'static self, timeline: &'static Timeline) -> bool {
        let start = || {
            is_worthwhile(timeline.device().adapter)
                .then(|| process::spawn("clinker-submit", move || self.work(timeline)).ok())?
        };
        !process::must_leak() && self.thread.get_or_init(start).is_some()
    }

    /// Takes the list of the next batch, and leaves a blank one.
    ///
    /// # Safety
    /// The stream is locked, and the batch holds the pipelines until it is retired.
    pub unsafe fn take(&self, serial: u64, list: &mut CommandList) {
        let mut inbox = lock(&self.inbox);
        let list = mem::replace(list, inbox.blank.pop().unwrap_or_default());
        inbox.lists.push_back((serial, list));
        drop(inbox);
        self.handed.store(serial, Release);
        self.thread.get().into_iter().flatten().for_each(Thread::unpark);
    }

    pub fn is_behind(&self) -> bool {
        self.sent.load(Acquire) < self.handed.load(Acquire)
    }

    /// Whether some thread is in the middle of a list.
    pub fn is_writing(&self) -> bool {
        try_lock(&self.writer).is_none()
    }

    /// Returns once every list up to that of a batch is submitted.
    pub fn catch_up(&self, timeline: &Timeline, serial: u64) -> Result<()> {
        let serial = serial.min(self.handed.load(Acquire));
        while self.sent.load(Acquire) < serial {
            timeline.device().check()?;
            // Sleeping on the lock would take longer than a list does.
            match try_lock(&self.writer) {
                Some(mut writer) => {
                    self.send_next(timeline, &mut writer).map_err(|error| timeline.device().lose(error))?
                }
                None => thread::yield_now(),
            }
        }
        Ok(())
    }

    /// After the device is lost, returns once no list is being written, or ever will be.
    pub fn abandon(&self) {
        let _writer = lock(&self.writer);
        lock(&self.inbox).lists.clear();
    }

    fn send_next(&self, timeline: &Timeline, writer: &mut Writer) -> Result<()> {
        let device = timeline.device();
        device.check()?;
        let Some((serial, mut list)) = lock(&self.inbox).lists.pop_front() else { return Ok(()) };
        let pool = match &mut writer.pool {
            Some(pool) => pool,
            empty => empty.insert(device.retry_on_oom(|| CommandPool::resettable(device))?),
        };
        let commands = match writer.used.pop_front_if(|(last, _)| timeline.is_retired(*last)) {
            Some((_, commands)) => commands,
            None => pool.allocate(vk::CommandBufferLevel::PRIMARY)?,
        };
        writer.used.push_back((serial, commands));
        // SAFETY: the writer's lock guards the pool. The command buffer is new or has finished, and the batch holds the pipelines.
        unsafe { list.write_whole(device, commands, vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT) }?;
        // SAFETY: lists are taken and sent in the order of their batches, and the stream submits none between.
        unsafe { timeline.submit(commands, serial, &[]) }?;
        self.sent.store(serial, Release);
        list.clear();
        lock(&self.inbox).blank.push(list);
        Ok(())
    }

    fn work(&self, timeline: &Timeline) {
        // A failure ends the loop, and reaches the application through its tickets.
        while process::unless_exiting(|| self.catch_up(timeline, u64::MAX)).is_ok() {
            let deadline = now() + LINGER_NS;
            while !self.is_behind() {
                if now() < deadline { hint::spin_loop() } else { thread::park() }
            }
        }
    }
}
