//! What one process did, put together from its records.

use std::collections::{BTreeMap, HashMap};

use clinker_client::sys::{CL_COMMAND_NDRANGE_KERNEL, CL_COMMAND_TASK, cl_command_type};
use clinker_runtime::trace::{Action, Kind, Record, Step};

/// The calls that only wait.
const WAITS: [&str; 2] = ["clFinish", "clWaitForEvents"];

#[derive(Default)]
pub struct Process<'a> {
    pub id: u32,
    pub name: &'a str,
    pub spans: Vec<Span<'a>>,
    /// Each one's device, by index and name, in the order in which they were made.
    pub queues: Vec<(u32, &'a str)>,
    pub commands: BTreeMap<u64, Command>,
    /// In the order in which they started.
    pub steps: Vec<Step<'a>>,
    /// The steps that it never saw finish, in the order of submission. Their times run from that to its end.
    pub unfinished: Vec<Step<'a>>,
    /// It ended within a call.
    pub was_stopped: bool,
    /// For some steps, by index, when the driver began to compile for them.
    pub compilations: Vec<(usize, u64)>,
    /// What commands waited for.
    pub dependencies: Vec<(Leader, u64)>,
    /// Its records stop before it did.
    pub is_cut_short: bool,
}

/// A call, or a step of a build.
pub struct Span<'a> {
    pub thread: u32,
    pub kind: Kind,
    pub name: &'a str,
    pub times: [u64; 2],
    /// The time in the spans within it.
    pub nested: u64,
    pub error: Option<i32>,
    pub is_finished: bool,
}

pub struct Command {
    /// An index of [`Process::queues`].
    pub queue: usize,
    pub kind: cl_command_type,
    pub enqueued: u64,
    /// Its first and last steps, by index, if it ran.
    pub steps: Option<[usize; 2]>,
    /// For a launch, the next that its thread made, and whether the thread made a call that waits before that.
    pub next_launch: Option<u64>,
    pub is_followed_by_wait: bool,
}

#[derive(Clone, Copy)]
pub enum Leader {
    Command(u64),
    /// The call that set a user event.
    User {
        thread: u32,
        time: u64,
    },
}

/// What is known at one point of the records.
#[derive(Default)]
struct Reader<'a> {
    process: Process<'a>,
    /// By thread, the spans that have begun, and the last launch.
    open: BTreeMap<u32, Vec<Span<'a>>>,
    last_launch: HashMap<u32, u64>,
    /// By address: the queue's index, the event's command, and the commands that wait for the user event.
    queues: HashMap<usize, usize>,
    events: HashMap<usize, u64>,
    user_events: HashMap<usize, Vec<u64>>,
    /// By number, the steps that have not run.
    submitted: BTreeMap<u64, Step<'a>>,
    latest: u64,
}

impl<'a> Process<'a> {
    /// If it ended within a call, what it left unfinished lasts until `end`, and otherwise until its last record.
    pub fn read(records: impl Iterator<Item = Record<'a>>, end: u64) -> Process<'a> {
        let mut reader = Reader::default();
        records.for_each(|record| reader.add(record));
        reader.process.was_stopped =
            !reader.process.is_cut_short && reader.open.values().any(|spans| !spans.is_empty());
        let end = if reader.process.was_stopped { end } else { reader.latest };
        for thread in reader.open.keys().copied().collect::<Vec<_>>() {
            while reader.close(thread, end).is_some() {}
        }
        let does_something = |step: &Step<'_>| classify(&step.action).is_some();
        let unfinished = reader.submitted.into_values().filter(does_something);
        reader.process.unfinished = unfinished
            .map(|step| Step { times: [step.submitted, end.max(step.submitted)], ..step })
            .collect();
        reader.process.order_steps();
        reader.process
    }

    /// A driver that compiles does so once the step is submitted and the device has finished the one before.
    fn order_steps(&mut self) {
        self.steps.sort_by_key(|step| step.times);
        let mut last_ends = HashMap::new();
        for (index, step) in self.steps.iter().enumerate() {
            if let Some(command) = self.commands.get_mut(&step.command) {
                command.steps.get_or_insert([index; 2])[1] = index;
            }
            let latest: &mut u64 = last_ends.entry(step.device).or_default();
            let last_end = std::mem::replace(latest, step.times[1].max(*latest));
            if let Action::Launch { compiles: true, .. } = step.action {
                self.compilations.push((index, step.submitted.max(last_end).min(step.times[0])));
            }
        }
    }

    /// The unfinished steps of each name in each queue: the first of them, and how many there are.
    pub fn unfinished_by_name(&self) -> Vec<(&Step<'a>, usize)> {
        let (mut groups, mut places) = (Vec::new(), HashMap::new());
        for step in &self.unfinished {
            let queue = self.commands.get(&step.command).map(|command| command.queue);
            let place = *places.entry((step.device, queue, classify(&step.action))).or_insert(groups.len());
            groups.extend((place == groups.len()).then_some((step, 0)));
            groups[place].1 += 1;
        }
        groups
    }

    /// Each time that a driver compiled: the index of the step that it delayed, a name for it, and its times.
    pub fn driver_builds(&self) -> impl Iterator<Item = (usize, String, [u64; 2])> {
        self.compilations.iter().filter_map(|&(index, start)| {
            let step = &self.steps[index];
            let Action::Launch { launch, .. } = &step.action else { return None };
            Some((index, format!("the driver compiles {}", launch.kernel), [start, step.times[0]]))
        })
    }
}

impl<'a> Reader<'a> {
    fn add(&mut self, record: Record<'a>) {
        let process = &mut self.process;
        match record {
            Record::Process { id, name } => (process.id, process.name) = (id, name),
            Record::Begin { thread, time, kind, name } => {
                self.latest = self.latest.max(time);
                let span =
                    Span { thread, kind, name, times: [time; 2], nested: 0, error: None, is_finished: false };
                self.open.entry(thread).or_default().push(span);
                if WAITS.contains(&name) {
                    self.note_wait(thread);
                }
            }
            Record::End { thread, time, error } => {
                self.latest = self.latest.max(time);
                if let Some(span) = self.close(thread, time) {
                    (span.error, span.is_finished) = (error, true);
                }
            }
            Record::Queue { address, device } => {
                self.queues.insert(address, process.queues.len());
                process.queues.push(device);
            }
            Record::Enqueued { thread, time, command, queue, kind, blocks } => {
                let Some(&queue) = self.queues.get(&queue) else { return };
                let fresh = Command {
                    queue,
                    kind,
                    enqueued: time,
                    steps: None,
                    next_launch: None,
                    is_followed_by_wait: false,
                };
                process.commands.insert(command, fresh);
                if matches!(kind, CL_COMMAND_NDRANGE_KERNEL | CL_COMMAND_TASK) {
                    let last = self.last_launch.insert(thread, command);
                    if let Some(last) = last.and_then(|last| process.commands.get_mut(&last)) {
                        last.next_launch = Some(command);
                    }
                } else if blocks {
                    self.note_wait(thread);
                }
            }
            Record::Follows { command, event } => {
                process
                    .dependencies
                    .extend(self.events.get(&event).map(|&leader| (Leader::Command(leader), command)));
            }
            Record::FollowsUser { command, event } => {
                self.user_events.entry(event).or_default().push(command)
            }
            Record::Event { address, command } => drop(self.events.insert(address, command)),
            Record::UserEventSet { address, thread, time } => {
                let followers = self.user_events.remove(&address).into_iter().flatten();
                process
                    .dependencies
                    .extend(followers.map(|command| (Leader::User { thread, time }, command)));
            }
            Record::Submitted { number, step } => drop(self.submitted.insert(number, step)),
            Record::Ran { number, times } => {
                process.steps.extend(self.submitted.remove(&number).map(|step| Step { times, ..step }))
            }
            Record::Full => process.is_cut_short = true,
        }
    }

    fn note_wait(&mut self, thread: u32) {
        if let Some(launch) =
            self.last_launch.get(&thread).and_then(|last| self.process.commands.get_mut(last))
        {
            launch.is_followed_by_wait = true;
        }
    }

    /// Ends the span that a thread last began.
    fn close(&mut self, thread: u32, end: u64) -> Option<&mut Span<'a>> {
        let open = self.open.get_mut(&thread)?;
        let mut span = open.pop()?;
        span.times[1] = end;
        if let Some(outer) = open.last_mut() {
            outer.nested += length(span.times);
        }
        self.process.spans.push(span);
        self.process.spans.last_mut()
    }
}

pub fn length([start, end]: [u64; 2]) -> u64 {
    end.saturating_sub(start)
}

/// The kind and the name of a step that does something.
pub fn classify<'a>(action: &'a Action<'_>) -> Option<(Kind, &'a str)> {
    match action {
        Action::Nothing => None,
        Action::Transfer { name, .. } => Some((Kind::Transfer, name)),
        Action::Launch { launch, .. } => Some((Kind::Kernel, &launch.kernel)),
        Action::Replay => Some((Kind::Kernel, "command buffer")),
    }
}

/// The first word of a variant's name.
pub fn tier(variant: &str) -> &str {
    variant.split(':').next().unwrap_or(variant)
}
