//! `clinker run --trace` and `--profile`: gathers every process's records, and says where the time went.

mod breakdown;
mod process;
mod profile;
mod summary;
mod timeline;

use std::{fs, path::PathBuf, process::Command};

use clinker_client::Fallible;
use clinker_runtime::{
    settings,
    trace::{self, now},
};

use self::{
    breakdown::Breakdown,
    process::{Process, classify},
    profile::Profile,
    summary::Summary,
    timeline::Timeline,
};
use crate::{output, say, text};

/// The records of a program that is about to start, or has.
pub struct Recording {
    /// Where the processes write.
    dir: PathBuf,
    start: u64,
    trace: Option<Trace>,
    profile: Option<Profile>,
}

/// What `--trace` gives.
struct Trace {
    path: PathBuf,
    timeline: Timeline,
    summary: Summary,
    breakdown: Breakdown,
}

impl Recording {
    /// Opens the trace's file first, so that a bad path does not cost the user a run.
    pub fn start(
        trace: Option<PathBuf>,
        profile: bool,
        dir: PathBuf,
        command: &mut Command,
    ) -> Fallible<Recording> {
        let start = now();
        let trace = trace.map(|path| -> Fallible<_> {
            // `--trace ./app input` is an easy slip.
            let timeline = Timeline::start(output::create(&path, "trace", "{")?, start)?;
            Ok(Trace { path, timeline, summary: Summary::default(), breakdown: Breakdown::default() })
        });
        let trace = trace.transpose()?;
        fs::create_dir(&dir)?;
        command.env(settings::TRACE_DIR, &dir).envs(profile.then_some((settings::PROFILE, "1")));
        Ok(Recording { dir, start, trace, profile: profile.then(Profile::default) })
    }

    /// Writes the timeline, and prints the tables.
    pub fn finish(mut self) -> Fallible {
        let end = now();
        let cannot_write = |path: &PathBuf, error| format!("cannot write {}: {error}", path.display());
        for entry in fs::read_dir(&self.dir)? {
            let file = fs::read(entry?.path())?;
            let process = Process::read(trace::records(&file), end);
            if process.is_cut_short {
                let limit = text::bytes(trace::MAX_BYTES as u64);
                say(&format!(
                    "the trace of process {} stops early, at {limit} or on a full disk",
                    process.id
                ));
            }
            if let Some(Trace { path, timeline, summary, breakdown }) = &mut self.trace {
                timeline.add(&process).map_err(|error| cannot_write(path, error))?;
                tell_unfinished(&process);
                summary.add(&process);
                breakdown.add(&process);
            }
            self.profile.iter_mut().for_each(|profile| profile.add(&process));
        }
        if let Some(Trace { path, timeline, summary, breakdown }) = self.trace {
            timeline.finish().map_err(|error| cannot_write(&path, error))?;
            let tables = match summary.text() {
                Some(totals) => format!("{}\n{totals}", breakdown.text([self.start, end])),
                None => "  The program made no call to Clinker.".into(),
            };
            say(&format!("wrote {}; open it at https://ui.perfetto.dev\n{tables}", path.display()));
        }
        self.profile.iter().for_each(|profile| say(&profile.text()));
        Ok(())
    }
}

/// Names what a process that was stopped within a call may have been waiting for.
fn tell_unfinished(process: &Process<'_>) {
    const MOST_NAMES: usize = 8;
    let groups = process.unfinished_by_name();
    if !process.was_stopped || groups.is_empty() {
        return;
    }
    let named =
        groups.iter().filter_map(|(step, count)| Some(format!("{} ({count})", classify(&step.action)?.1)));
    let more = (groups.len() > MOST_NAMES).then(|| "and more".into());
    let names: Vec<_> = named.take(MOST_NAMES).chain(more).collect();
    say(&format!("process {} ended with commands unfinished: {}", process.id, names.join(", ")));
}
