//! A thread that writes and submits scripts, while the application goes on launching.
//!
//! Nothing depends on it: a thread that needs a script submitted, to wait for it or to submit after it,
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

use crate::{
    DeviceKind, Result, device::Gpu, lock, now, physical::Physical, process, script::Script, try_lock,
};

/// It stays awake this long for the next script.
const LINGER_NS: u64 = 200_000;

/// Aligned, so that it shares no cache line with what each launch changes.
#[derive(Default)]
#[repr(align(128))]
pub(crate) struct Scribe {
    /// `None` if no thread would help, or none can be had.
    thread: OnceLock<Option<Thread>>,
    /// The last batch that was handed over, and the last of those that is submitted.
    handed: AtomicU64,
    sent: AtomicU64,
    inbox: Mutex<Inbox>,
    /// Whoever holds this writes the next script.
    desk: Mutex<Desk>,
}

#[derive(Default)]
struct Inbox {
    /// With their batches, oldest first.
    scripts: VecDeque<(u64, Script)>,
    blank: Vec<Script>,
}

#[derive(Default)]
struct Desk {
    /// Null until the first script.
    pool: vk::CommandPool,
    /// Each command buffer, with the last batch to run it, oldest first.
    used: VecDeque<(u64, vk::CommandBuffer)>,
}

/// A driver that runs on the CPU needs the cores. Masked as a discrete GPU, it tests this route.
fn is_worthwhile(physical: &Physical) -> bool {
    let properties = &physical.properties;
    !(properties.kind == DeviceKind::Cpu && properties.unified_memory)
        && thread::available_parallelism().is_ok_and(|cores| cores.get() > 1)
}

impl Scribe {
    /// Starts the thread if need be, and says whether it will take a script.
    pub fn is_available(&self, gpu: &'static Gpu) -> bool {
        let start = || {
            is_worthwhile(gpu.physical).then(|| process::spawn("clinker-scribe", move || work(gpu)).ok())?
        };
        !process::must_leak() && self.thread.get_or_init(start).is_some()
    }

    /// Takes the script of the next batch, and leaves a blank one. Called with the stream locked.
    pub fn take(&self, serial: u64, script: &mut Script) {
        let mut inbox = lock(&self.inbox);
        let script = mem::replace(script, inbox.blank.pop().unwrap_or_default());
        inbox.scripts.push_back((serial, script));
        drop(inbox);
        self.handed.store(serial, Release);
        self.thread.get().into_iter().flatten().for_each(Thread::unpark);
    }

    pub fn is_behind(&self) -> bool {
        self.sent.load(Acquire) < self.handed.load(Acquire)
    }

    /// Whether some thread is in the middle of a script.
    pub fn is_writing(&self) -> bool {
        try_lock(&self.desk).is_none()
    }

    /// Returns once every script up to that of a batch is submitted.
    pub fn catch_up(&self, gpu: &Gpu, serial: u64) -> Result<()> {
        let serial = serial.min(self.handed.load(Acquire));
        while self.sent.load(Acquire) < serial {
            gpu.stream.check()?;
            // Sleeping on the lock would take longer than a script does.
            match try_lock(&self.desk) {
                Some(mut desk) => self.send_next(gpu, &mut desk).map_err(|error| gpu.stream.fail(error))?,
                None => thread::yield_now(),
            }
        }
        Ok(())
    }

    /// After the stream has failed, returns once no script is being written, or ever will be.
    pub fn abandon(&self) {
        let _desk = lock(&self.desk);
        lock(&self.inbox).scripts.clear();
    }

    fn send_next(&self, gpu: &Gpu, desk: &mut Desk) -> Result<()> {
        gpu.stream.check()?;
        let Some((serial, mut script)) = lock(&self.inbox).scripts.pop_front() else { return Ok(()) };
        if desk.pool == vk::CommandPool::null() {
            desk.pool = gpu.insist(|| crate::stream::create_pool(gpu.physical, &gpu.raw))?;
        }
        let commands = match desk.used.pop_front_if(|(last, _)| gpu.stream.is_retired(*last)) {
            Some((_, commands)) => commands,
            // SAFETY: the desk's lock guards the pool.
            None => unsafe { gpu.allocate_commands(desk.pool) }?,
        };
        desk.used.push_back((serial, commands));
        // SAFETY: likewise. The command buffer is new or has finished, and the batch holds the pipelines.
        unsafe { script.write_whole(gpu, commands, vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT) }?;
        gpu.send(commands, serial)?;
        self.sent.store(serial, Release);
        script.clear();
        lock(&self.inbox).blank.push(script);
        Ok(())
    }
}

fn work(gpu: &'static Gpu) {
    let scribe = &gpu.scribe;
    // A failure ends the loop, and reaches the application through its tickets.
    while process::unless_exiting(|| scribe.catch_up(gpu, u64::MAX)).is_ok() {
        let deadline = now() + LINGER_NS;
        while !scribe.is_behind() {
            if now() < deadline { hint::spin_loop() } else { thread::park() }
        }
    }
}
