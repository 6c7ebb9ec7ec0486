//! Writes what processes did in Chrome's JSON format for traces.

use std::{
    collections::{BTreeMap, HashMap},
    fs::File,
    io::{self, BufWriter, Write},
};

use clinker_client::sys::*;
use clinker_runtime::trace::{Action, Kind, Step};
use serde_json::{Value, json};

use super::process::{Leader, Process, classify, length};

/// Other tracks are shown as threads, numbered past any real one: first each device's work outside queues.
const FIRST_DEVICE_TRACK: u32 = 1 << 29;
const FIRST_QUEUE_TRACK: u32 = 1 << 30;
/// The tracks that each of those has, since the slices of one must not overlap. No device runs so many steps at once.
const LANES: u32 = 16;

pub struct Timeline {
    out: BufWriter<File>,
    separator: &'static str,
    origin: u64,
    /// The id of the process being added.
    process: u32,
    arrows: u64,
}

impl Timeline {
    /// Times count from `origin`.
    pub fn start(file: File, origin: u64) -> io::Result<Timeline> {
        let mut out = BufWriter::new(file);
        out.write_all(br#"{"traceEvents":["#)?;
        Ok(Timeline { out, separator: "", origin, process: 0, arrows: 0 })
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.out.write_all(b"\n]}\n")?;
        self.out.flush()
    }

    pub fn add(&mut self, process: &Process<'_>) -> io::Result<()> {
        self.process = process.id;
        self.put(
            &json!({"ph": "M", "name": "process_name", "pid": process.id, "args": {"name": process.name}}),
        )?;
        let tracks = Tracks::new(process);
        self.name_tracks(process, &tracks)?;
        for span in &process.spans {
            let details = match (span.is_finished, span.error) {
                (false, _) => json!({"unfinished": true}),
                (true, Some(code)) => json!({"error": code}),
                (true, None) => json!({}),
            };
            self.slice(span.thread, category(span.kind), span.name, span.times, details)?;
        }
        for (index, name, times) in process.driver_builds() {
            self.slice(tracks.of_steps[index], category(Kind::Build), &name, times, json!({}))?;
        }
        for (step, &track) in process.steps.iter().zip(&tracks.of_steps) {
            self.add_step(process, step, track)?;
        }
        // Nothing says which of these had started, so they nest, and end together.
        for (step, count) in process.unfinished_by_name() {
            let Some((kind, name)) = classify(&step.action) else { continue };
            let track = first_track(process, step);
            let times = step.times.map(|time| time.max(tracks.ends[&track]));
            self.slice(track, category(kind), name, times, json!({"unfinished": true, "count": count}))?;
        }
        self.add_arrows(process, &tracks)
    }

    fn name_tracks(&mut self, process: &Process<'_>, tracks: &Tracks) -> io::Result<()> {
        for track in tracks.ends.keys() {
            let mut name = match track.checked_sub(FIRST_QUEUE_TRACK).map(|track| track / LANES) {
                Some(queue) => {
                    let (device, name) = process.queues[queue as usize];
                    format!("queue {queue} on device {device}: {name}")
                }
                None => format!("device {}, outside queues", (track - FIRST_DEVICE_TRACK) / LANES),
            };
            name.extend((track % LANES != 0).then_some(", overlapping"));
            self.put(&json!({"ph": "M", "name": "thread_name", "pid": self.process, "tid": track, "args": {"name": name}}))?;
        }
        Ok(())
    }

    fn add_step(&mut self, process: &Process<'_>, step: &Step<'_>, track: u32) -> io::Result<()> {
        let command = process.commands.get(&step.command);
        let (category, name) = match classify(&step.action) {
            Some((kind, name)) => (category(kind), name),
            None => ("marker", marker_name(command.map(|command| command.kind))),
        };
        let mut details = match &step.action {
            Action::Transfer { bytes, .. } => json!({"bytes": bytes}),
            Action::Launch { launch, .. } => {
                json!({"variant": launch.variant, "work-items": launch.items, "work-group": launch.group})
            }
            Action::Nothing | Action::Replay => json!({}),
        };
        if let Some(command) = command {
            details["µs since enqueued"] = microseconds([command.enqueued, step.times[0]]).into();
        }
        self.slice(track, category, name, step.times, details)
    }

    /// An arrow's ends belong to the slices that are open at their times.
    fn add_arrows(&mut self, process: &Process<'_>, tracks: &Tracks) -> io::Result<()> {
        let place = |command, which: usize| {
            let index = process.commands.get(&command)?.steps?[which];
            Some((tracks.of_steps[index], process.steps[index].times[0]))
        };
        for &(leader, follower) in &process.dependencies {
            let from = match leader {
                Leader::Command(command) => place(command, 1),
                Leader::User { thread, time } => Some((thread, time)),
            };
            let (Some(from), Some(to)) = (from, place(follower, 0)) else { continue };
            self.arrows += 1;
            for (phase, (track, time)) in [("s", from), ("f", to)] {
                self.put(&json!({
                    "ph": phase,
                    "bp": "e",
                    "cat": "event",
                    "name": "event",
                    "id": self.arrows,
                    "pid": self.process,
                    "tid": track,
                    "ts": microseconds([self.origin, time]),
                }))?;
            }
        }
        Ok(())
    }

    fn slice(
        &mut self,
        track: u32,
        category: &str,
        name: &str,
        times: [u64; 2],
        details: Value,
    ) -> io::Result<()> {
        self.put(&json!({
            "ph": "X",
            "cat": category,
            "name": name,
            "pid": self.process,
            "tid": track,
            "ts": microseconds([self.origin, times[0]]),
            "dur": microseconds(times),
            "args": details,
        }))
    }

    fn put(&mut self, event: &Value) -> io::Result<()> {
        writeln!(self.out, "{}", std::mem::replace(&mut self.separator, ","))?;
        Ok(serde_json::to_writer(&mut self.out, event)?)
    }
}

/// Where a process's steps are shown.
struct Tracks {
    of_steps: Vec<u32>,
    /// Each track that is used, with the end of its last step that finished.
    ends: BTreeMap<u32, u64>,
}

impl Tracks {
    /// A step goes on the first of its queue's tracks that is free. Those of an out-of-order queue may overlap.
    fn new(process: &Process<'_>) -> Tracks {
        let compiled_from: HashMap<usize, u64> = process.compilations.iter().copied().collect();
        let mut ends: BTreeMap<u32, u64> =
            process.unfinished.iter().map(|step| (first_track(process, step), 0)).collect();
        let place = |(index, step): (usize, &Step<'_>)| {
            let (first, start) =
                (first_track(process, step), *compiled_from.get(&index).unwrap_or(&step.times[0]));
            let is_free = |track: &u32| ends.get(track).is_none_or(|&end| end <= start);
            let track = (first..first + LANES).find(is_free).unwrap_or(first);
            ends.insert(track, step.times[1]);
            track
        };
        Tracks { of_steps: process.steps.iter().enumerate().map(place).collect(), ends }
    }
}

fn first_track(process: &Process<'_>, step: &Step<'_>) -> u32 {
    match process.commands.get(&step.command) {
        Some(command) => FIRST_QUEUE_TRACK + LANES * command.queue as u32,
        None => FIRST_DEVICE_TRACK + LANES * step.device,
    }
}

fn microseconds(times: [u64; 2]) -> f64 {
    length(times) as f64 / 1e3
}

fn category(kind: Kind) -> &'static str {
    match kind {
        Kind::Kernel => "kernel",
        Kind::Transfer => "transfer",
        Kind::Build => "build",
        Kind::Call => "call",
    }
}

/// For a command that gave the device nothing to do.
fn marker_name(kind: Option<cl_command_type>) -> &'static str {
    match kind {
        Some(CL_COMMAND_BARRIER) => "barrier",
        Some(CL_COMMAND_MAP_BUFFER | CL_COMMAND_MAP_IMAGE | CL_COMMAND_SVM_MAP) => "map",
        Some(CL_COMMAND_UNMAP_MEM_OBJECT | CL_COMMAND_SVM_UNMAP) => "unmap",
        _ => "marker",
    }
}

#[test]
fn steps_of_one_queue_that_overlap_get_tracks_of_their_own() {
    use clinker_runtime::trace::Record;

    let mut records = vec![Record::Queue { address: 1, device: (0, "") }];
    for (times, number) in [[10, 50], [20, 60], [50, 70], [65, 66], [70, 80]].into_iter().zip(1..) {
        let step = Step { command: number, device: 0, submitted: 0, times: [0; 2], action: Action::Replay };
        records.extend([
            Record::Enqueued { thread: 1, time: 0, command: number, queue: 1, kind: 0, blocks: false },
            Record::Submitted { number, step },
            Record::Ran { number, times },
        ]);
    }
    let tracks = Tracks::new(&Process::read(records.into_iter(), 100));
    assert_eq!(tracks.of_steps, [0, 1, 0, 1, 0].map(|lane| FIRST_QUEUE_TRACK + lane));
}
