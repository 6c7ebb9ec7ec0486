//! `clinker run --trace`: gathers every process's records into one timeline, in Chrome's JSON format.

mod summary;

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, File},
    io::{self, BufWriter, Write},
    path::PathBuf,
    process::Command,
};

use clinker_client::Fallible;
use clinker_runtime::trace::{self, Kind, Record, now};
use serde_json::{Value, json};

use self::summary::Summary;
use crate::{output, say, text};

/// Devices are shown as threads, numbered past any real one.
const FIRST_DEVICE_TRACK: u32 = 1 << 30;

/// A trace of a program that is about to start, or has.
pub struct Recording {
    path: PathBuf,
    file: File,
    /// Where the processes write.
    dir: PathBuf,
    start: u64,
}

impl Recording {
    /// Opens the file first, so that a bad path does not cost the user a run.
    pub fn start(path: PathBuf, dir: PathBuf, command: &mut Command) -> Fallible<Recording> {
        // `--trace ./app input` is an easy slip.
        let file = output::create(&path, "trace", "{")?;
        fs::create_dir(&dir)?;
        command.env(clinker_runtime::settings::TRACE_DIR, &dir);
        Ok(Recording { path, file, dir, start: now() })
    }

    /// Writes the timeline, and prints the summary.
    pub fn finish(self) -> Fallible {
        let end = now();
        let summary =
            self.write(end).map_err(|error| format!("cannot write {}: {error}", self.path.display()))?;
        say(&format!(
            "wrote {}; open it at https://ui.perfetto.dev\n{}",
            self.path.display(),
            summary.text(end - self.start)
        ));
        Ok(())
    }

    fn write(&self, end: u64) -> io::Result<Summary> {
        let out = BufWriter::new(&self.file);
        let mut timeline =
            Timeline { out, separator: "", origin: self.start, process: 0, summary: Summary::default() };
        timeline.out.write_all(br#"{"traceEvents":["#)?;
        for entry in fs::read_dir(&self.dir)? {
            timeline.add_process(&fs::read(entry?.path())?, end)?;
        }
        timeline.out.write_all(b"\n]}\n")?;
        timeline.out.flush()?;
        Ok(timeline.summary)
    }
}

struct Timeline<'a> {
    out: BufWriter<&'a File>,
    separator: &'static str,
    origin: u64,
    /// The id of the process being added.
    process: u32,
    summary: Summary,
}

/// A span that has begun.
struct Open<'a> {
    kind: Kind,
    name: &'a str,
    start: u64,
    /// The time in the spans within it.
    nested: u64,
}

impl Timeline<'_> {
    /// Adds a process's file. What it left unfinished lasts until `end`.
    fn add_process(&mut self, file: &[u8], mut end: u64) -> io::Result<()> {
        let (mut threads, mut devices) = (BTreeMap::<u32, Vec<Open>>::new(), BTreeSet::new());
        let mut latest = self.origin;
        for record in trace::records(file) {
            match record {
                Record::Process { id, name } => {
                    self.process = id;
                    self.put(&json!({"ph": "M", "name": "process_name", "pid": id, "args": {"name": name}}))?;
                }
                Record::Begin { thread, time, kind, name } => {
                    latest = time;
                    threads.entry(thread).or_default().push(Open { kind, name, start: time, nested: 0 });
                }
                Record::End { thread, time, error } => {
                    let details = error.map_or_else(|| json!({}), |code| json!({"error": code}));
                    self.close(thread, threads.entry(thread).or_default(), time, details)?;
                }
                Record::Command { device: (index, device), times, kind, name, variant, bytes } => {
                    let track = FIRST_DEVICE_TRACK + index;
                    if devices.insert(index) {
                        let details = json!({"name": format!("device {index}: {device}")});
                        self.put(&json!({"ph": "M", "name": "thread_name", "pid": self.process, "tid": track, "args": details}))?;
                    }
                    let (row, details) = match (variant.split(':').next(), bytes) {
                        (None | Some(""), 0) => (name.into(), json!({})),
                        (None | Some(""), _) => (name.into(), json!({"bytes": bytes})),
                        (Some(tier), _) => (format!("{name} ({tier})"), json!({"variant": variant})),
                    };
                    self.summary.add(kind, &row, times[1].saturating_sub(times[0]), bytes);
                    self.slice(track, kind, name, times, details)?;
                }
                Record::Full => {
                    end = latest;
                    let limit = text::bytes(trace::MAX_BYTES as u64);
                    say(&format!(
                        "the trace of process {} stops early, at {limit} or on a full disk",
                        self.process
                    ));
                }
            }
        }
        for (thread, mut open) in threads {
            while !open.is_empty() {
                self.close(thread, &mut open, end, json!({"unfinished": true}))?;
            }
        }
        Ok(())
    }

    fn close(&mut self, thread: u32, open: &mut Vec<Open>, end: u64, details: Value) -> io::Result<()> {
        let Some(Open { kind, name, start, nested }) = open.pop() else { return Ok(()) };
        let length = end.saturating_sub(start);
        if let Some(outer) = open.last_mut() {
            outer.nested += length;
        }
        self.summary.add(kind, name, length.saturating_sub(nested), 0);
        self.slice(thread, kind, name, [start, end], details)
    }

    fn slice(
        &mut self,
        track: u32,
        kind: Kind,
        name: &str,
        [start, end]: [u64; 2],
        details: Value,
    ) -> io::Result<()> {
        let microseconds = |from: u64, to: u64| to.saturating_sub(from) as f64 / 1e3;
        self.put(&json!({
            "ph": "X",
            "cat": category(kind),
            "name": name,
            "pid": self.process,
            "tid": track,
            "ts": microseconds(self.origin, start),
            "dur": microseconds(start, end),
            "args": details,
        }))
    }

    fn put(&mut self, event: &Value) -> io::Result<()> {
        writeln!(self.out, "{}", std::mem::replace(&mut self.separator, ","))?;
        Ok(serde_json::to_writer(&mut self.out, event)?)
    }
}

fn category(kind: Kind) -> &'static str {
    match kind {
        Kind::Kernel => "kernel",
        Kind::Transfer => "transfer",
        Kind::Build => "build",
        Kind::Call => "call",
    }
}
