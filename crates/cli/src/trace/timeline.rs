//! Writes what processes did in Chrome's JSON format for traces.

use std::{
    collections::BTreeSet,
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
        self.name_tracks(process)?;
        for span in &process.spans {
            let details = match (span.is_finished, span.error) {
                (false, _) => json!({"unfinished": true}),
                (true, Some(code)) => json!({"error": code}),
                (true, None) => json!({}),
            };
            self.slice(span.thread, category(span.kind), span.name, span.times, details)?;
        }
        for (step, name, times) in process.driver_builds() {
            self.slice(track(process, step), category(Kind::Build), &name, times, json!({}))?;
        }
        process.steps.iter().try_for_each(|step| self.add_step(process, step))?;
        self.add_arrows(process)
    }

    fn name_tracks(&mut self, process: &Process<'_>) -> io::Result<()> {
        for track in process.steps.iter().map(|step| track(process, step)).collect::<BTreeSet<_>>() {
            let name = match track.checked_sub(FIRST_QUEUE_TRACK) {
                Some(queue) => {
                    let (device, name) = process.queues[queue as usize];
                    format!("queue {queue} on device {device}: {name}")
                }
                None => format!("device {}, outside queues", track - FIRST_DEVICE_TRACK),
            };
            self.put(&json!({"ph": "M", "name": "thread_name", "pid": self.process, "tid": track, "args": {"name": name}}))?;
        }
        Ok(())
    }

    fn add_step(&mut self, process: &Process<'_>, step: &Step<'_>) -> io::Result<()> {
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
        self.slice(track(process, step), category, name, step.times, details)
    }

    /// An arrow's ends belong to the slices that are open at their times.
    fn add_arrows(&mut self, process: &Process<'_>) -> io::Result<()> {
        let place = |command, which: usize| {
            let step = &process.steps[process.commands.get(&command)?.steps?[which]];
            Some((track(process, step), step.times[0]))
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

fn track(process: &Process<'_>, step: &Step<'_>) -> u32 {
    match process.commands.get(&step.command) {
        Some(command) => FIRST_QUEUE_TRACK + command.queue as u32,
        None => FIRST_DEVICE_TRACK + step.device,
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
