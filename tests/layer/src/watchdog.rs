//! A kernel driver that kills long jobs. Time passes only by the work that is submitted, and timestamps tell that time.

use std::{collections::BTreeMap, slice};

use ash::vk::{self, Handle};

use crate::{
    calls::{Next, Words},
    control::CLINKER_LAYER_CONTROL as CONTROL,
};

/// The time that work takes, and what becomes of a job that takes too long.
#[derive(Clone, Copy)]
pub struct Watchdog {
    /// The time of each work-group.
    pub group_ns: u64,
    /// The time of each KiB that is copied between buffers.
    pub kib_ns: u64,
    /// The longest job that is let finish.
    pub limit_ns: u64,
    /// What happens to a longer one. Either way its semaphores are signalled.
    pub kill: Kill,
}

/// The ways to kill a job.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kill {
    /// None of it runs, and no call says so. Later jobs do run.
    Silently,
    /// It reaches its end, as if only its shaders were stopped. Later submissions are refused.
    Softly,
}

/// What the watchdog has seen.
#[derive(Clone, Copy, Debug)]
pub struct Jobs {
    /// Those with commands.
    pub submitted: u32,
    /// Those that passed the limit.
    pub killed: u32,
    /// The recordings that they ran.
    pub replays: u32,
}

#[derive(Clone, Copy)]
enum Recorded {
    Groups(u64),
    Bytes(u64),
    Timestamp { pool: usize, query: u32 },
    Replay,
}

pub(crate) struct Scheduler {
    pub watchdog: Option<Watchdog>,
    pub jobs: Jobs,
    now: u64,
    refuses: bool,
    commands: BTreeMap<usize, Vec<Recorded>>,
    timestamps: BTreeMap<(usize, u32), u64>,
}

impl Scheduler {
    pub const fn new() -> Scheduler {
        Scheduler {
            watchdog: None,
            jobs: Jobs { submitted: 0, killed: 0, replays: 0 },
            now: 0,
            refuses: false,
            commands: BTreeMap::new(),
            timestamps: BTreeMap::new(),
        }
    }

    fn record(&mut self, buffer: usize, command: Recorded) {
        if self.watchdog.is_some() {
            self.commands.entry(buffer).or_default().push(command);
        }
    }

    /// Lets a job's time pass, and says whether the driver is to have its commands.
    fn run(&mut self, watchdog: Watchdog, buffers: &[vk::CommandBuffer]) -> bool {
        let start = self.now;
        for buffer in buffers {
            for &command in self.commands.get(&(buffer.as_raw() as usize)).into_iter().flatten() {
                match command {
                    Recorded::Groups(groups) => self.now += groups * watchdog.group_ns,
                    Recorded::Bytes(bytes) => self.now += bytes / 1024 * watchdog.kib_ns,
                    Recorded::Timestamp { pool, query } => {
                        _ = self.timestamps.insert((pool, query), self.now)
                    }
                    Recorded::Replay => self.jobs.replays += 1,
                }
            }
        }
        let is_killed = self.now - start > watchdog.limit_ns;
        self.jobs.submitted += 1;
        self.jobs.killed += u32::from(is_killed);
        self.refuses = is_killed && watchdog.kill == Kill::Softly;
        !is_killed || self.refuses
    }
}

/// The list that a call gives as a 32-bit count and a pointer.
///
/// # Safety
/// The words are such a pair, and the list lasts.
unsafe fn list<'a, T>(count: usize, pointer: usize) -> &'a [T] {
    // SAFETY: the caller's contract.
    unsafe { slice::from_raw_parts(pointer as *const T, count as u32 as usize) }
}

pub(crate) fn begin(words: Words, next: Next<'_>) -> vk::Result {
    CONTROL.with_scheduler(|scheduler| scheduler.commands.remove(&words[0]));
    next(words)
}

/// The group counts start at argument `AT`.
pub(crate) fn dispatch<const AT: usize>(words: Words, next: Next<'_>) -> vk::Result {
    let groups = words[AT..][..3].iter().map(|&count| u64::from(count as u32)).product();
    CONTROL.with_scheduler(|scheduler| scheduler.record(words[0], Recorded::Groups(groups)));
    next(words)
}

pub(crate) unsafe fn copy(words: Words, next: Next<'_>) -> vk::Result {
    // SAFETY: these are the regions.
    let bytes = unsafe { list::<vk::BufferCopy>(words[3], words[4]) }.iter().map(|region| region.size).sum();
    CONTROL.with_scheduler(|scheduler| scheduler.record(words[0], Recorded::Bytes(bytes)));
    next(words)
}

pub(crate) fn timestamp(words: Words, next: Next<'_>) -> vk::Result {
    let timestamp = Recorded::Timestamp { pool: words[2], query: words[3] as u32 };
    CONTROL.with_scheduler(|scheduler| scheduler.record(words[0], timestamp));
    next(words)
}

pub(crate) unsafe fn execute(words: Words, next: Next<'_>) -> vk::Result {
    // SAFETY: these are the secondary command buffers.
    for secondary in unsafe { list::<usize>(words[1], words[2]) } {
        CONTROL.with_scheduler(|scheduler| {
            let commands = scheduler.commands.get(secondary).cloned().unwrap_or_default();
            commands.into_iter().chain([Recorded::Replay]).for_each(|each| scheduler.record(words[0], each));
        });
    }
    next(words)
}

pub(crate) unsafe fn submit(mut words: Words, next: Next<'_>) -> vk::Result {
    // SAFETY: these are the submissions.
    let mut infos = unsafe { list::<vk::SubmitInfo<'_>>(words[1], words[2]) }.to_vec();
    for info in infos.iter_mut().filter(|info| info.command_buffer_count != 0) {
        // SAFETY: these are its command buffers.
        let buffers = unsafe { list(info.command_buffer_count as usize, info.p_command_buffers as usize) };
        let runs = CONTROL.with_scheduler(|scheduler| {
            let watchdog = scheduler.watchdog;
            (!scheduler.refuses).then(|| watchdog.is_none_or(|watchdog| scheduler.run(watchdog, buffers)))
        });
        match runs {
            None => return vk::Result::ERROR_DEVICE_LOST,
            Some(false) => info.command_buffer_count = 0,
            Some(true) => {}
        }
    }
    words[2] = infos.as_ptr() as usize;
    next(words)
}

pub(crate) unsafe fn results(words: Words, next: Next<'_>) -> vk::Result {
    let result = next(words);
    for index in 0..words[3] as u32 {
        let query = (words[1], words[2] as u32 + index);
        if let Some(time) = CONTROL.with_scheduler(|scheduler| scheduler.timestamps.remove(&query)) {
            // SAFETY: these are the data and its stride, and the library asks for 64 bits.
            unsafe { ((words[5] + index as usize * words[6]) as *mut u64).write(time) };
        }
    }
    result
}
