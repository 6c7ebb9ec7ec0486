//! `--profile`: each kernel's time and resources, with hints where those show a cause of slowness.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use clinker_runtime::trace::{Action, Kind, Launch, Step};

use super::process::{Process, classify, length, tier};
use crate::text;

const HEADINGS: [&str; 11] = [
    "kernel",
    "launches",
    "total",
    "each",
    "share",
    "group",
    "registers",
    "spills",
    "scratch",
    "local",
    "variant",
];
/// Only the costliest kernels' hints are given.
const MAX_HINTS: usize = 10;
/// Fewer launches than this are no habit.
const MANY_LAUNCHES: u64 = 20;
/// With fewer sub-groups' worth of work-items than this, no size of work-group would fill a device.
const MANY_SUBGROUPS: u64 = 16;

/// By the kernel's name and its variant's tier.
#[derive(Default)]
pub struct Profile(BTreeMap<(String, String), Row>);

#[derive(Default)]
struct Row {
    launches: u64,
    time: u64,
    variants: BTreeSet<String>,
    /// The time in each size of work-group.
    groups: BTreeMap<[u32; 3], u64>,
    /// Each is the most that any launch had.
    registers: Option<u64>,
    spills: Option<u64>,
    scratch_bytes: Option<u64>,
    local_bytes: Option<u64>,
    buffered_bytes: u64,
    overlapping: BTreeSet<String>,
    /// The time of launches whose work-groups were tiny, and the work-items, lanes and choice of the last.
    tiny: Option<(u64, u32, u32, bool)>,
    /// The launches that the program saw finish before it made the next, and the time from those to the next.
    awaited: u64,
    idle: u64,
}

impl Profile {
    pub fn add(&mut self, process: &Process<'_>) {
        let mut counted = BTreeSet::new();
        for step in &process.steps {
            let Some((Kind::Kernel, name)) = classify(&step.action) else { continue };
            let launch = if let Action::Launch { launch, .. } = &step.action { Some(launch) } else { None };
            let tier = launch.map_or("", |launch| tier(&launch.variant));
            let row = self.0.entry((name.into(), tier.into())).or_default();
            row.time += length(step.times);
            launch.into_iter().for_each(|launch| row.add_launch(launch, length(step.times)));
            // A launch may take several steps.
            if counted.insert((step.command, name)) {
                row.launches += 1;
                if let Some(idle) = idle_after(process, step) {
                    row.awaited += 1;
                    row.idle += idle;
                }
            }
        }
    }

    pub fn text(&self) -> String {
        let mut rows: Vec<_> = self.0.iter().collect();
        if rows.is_empty() {
            return "no kernel ran on Clinker, so there is no profile".into();
        }
        rows.sort_by_key(|(_, row)| Reverse(row.time));
        let whole = rows.iter().map(|(_, row)| row.time).sum();
        let mut table = vec![HEADINGS.map(String::from)];
        table.extend(rows.iter().map(|((name, tier), row)| row.cells(name, tier, whole)));
        // A kernel's variants mostly have the same faults.
        let mut given = BTreeSet::new();
        let hints = rows
            .iter()
            .flat_map(|((name, _), row)| row.hints().into_iter().enumerate().map(move |hint| (name, hint)));
        let hints = hints.filter_map(|(name, (kind, hint))| {
            hint.filter(|_| given.insert((name, kind))).map(|hint| format!("hint: {name} {hint}\n"))
        });
        let hints: String = hints.take(MAX_HINTS).collect();
        format!(
            "kernels took {} on the device\n{}{hints}",
            text::time(whole),
            text::table(&table, &[1, 2, 3, 4, 6, 7, 8, 9])
        )
    }
}

/// How long it took the next launch to start, if the program waited for this one to end before making it.
fn idle_after(process: &Process<'_>, step: &Step<'_>) -> Option<u64> {
    let command = process.commands.get(&step.command).filter(|command| command.is_followed_by_wait)?;
    let end = process.steps[command.steps?[1]].times[1];
    let Some(next) = command.next_launch.and_then(|next| process.commands.get(&next)) else { return Some(0) };
    (next.enqueued >= end)
        .then(|| next.steps.map_or(0, |[first, _]| length([end, process.steps[first].times[0]])))
}

impl Row {
    fn add_launch(&mut self, launch: &Launch<'_>, time: u64) {
        if !self.variants.contains(&*launch.variant) {
            self.variants.insert(launch.variant.to_string());
        }
        *self.groups.entry(launch.group).or_default() += time;
        self.registers = self.registers.max(launch.registers);
        self.spills = self.spills.max(launch.spills);
        self.scratch_bytes = self.scratch_bytes.max(launch.scratch_bytes);
        self.local_bytes = self.local_bytes.max(Some(launch.local_bytes));
        self.buffered_bytes = self.buffered_bytes.max(launch.buffered_bytes);
        self.overlapping.extend(launch.overlapping.iter().cloned());
        let (items, lanes) = (launch.group.iter().product::<u32>(), launch.lanes);
        if items <= lanes / 2 && launch.items >= MANY_SUBGROUPS * u64::from(lanes) {
            self.tiny =
                Some((self.tiny.map_or(0, |tiny| tiny.0) + time, items, lanes, launch.is_group_stated));
        }
    }

    fn cells(&self, name: &str, tier: &str, whole: u64) -> [String; 11] {
        let figure = |figure: Option<u64>| figure.map_or("-".into(), |figure| figure.to_string());
        let group = self.groups.iter().max_by_key(|&(_, time)| time);
        [
            name.into(),
            self.launches.to_string(),
            text::time(self.time),
            text::time(self.time / self.launches.max(1)),
            text::share(self.time, whole),
            group.map_or("-".into(), |([x, y, z], _)| format!("{x}x{y}x{z}")),
            figure(self.registers),
            figure(self.spills),
            figure(self.scratch_bytes),
            figure(self.local_bytes),
            match self.variants.len() {
                ..=1 => self.variants.first().cloned().unwrap_or_default(),
                several => format!("{tier}, {several} of them"),
            },
        ]
    }

    /// For each kind of hint, the rest of a sentence about the kernel.
    fn hints(&self) -> [Option<String>; 4] {
        let memory = match (self.spills, self.scratch_bytes, self.buffered_bytes) {
            (.., bytes @ 1..) => Some(format!(
                "keeps {} of private arrays for each work-item in global memory. Make them smaller, or share one in local memory.",
                text::bytes(bytes)
            )),
            (Some(spills @ 1..), ..) => Some(format!(
                "has {}: it needs more registers than it gets. Keep fewer values live, unroll less, or use smaller work-groups.",
                text::count(spills as usize, "spill", "spills")
            )),
            (_, Some(bytes @ 1..), _) => Some(format!(
                "keeps spills or private arrays in {} of scratch memory. Keep fewer values live, or index arrays by constants.",
                text::bytes(bytes)
            )),
            _ => None,
        };
        let tiny = self.tiny.filter(|&(time, ..)| time >= self.time / 2).map(|(_, items, lanes, is_stated)| {
            let fix = if is_stated { "work-group size" } else { "global size" };
            format!("runs in work-groups of {items}, which fill {items} of {lanes} lanes. Make the {fix} a multiple of {lanes}.")
        });
        let overlap = (!self.overlapping.is_empty()).then(|| {
            let names: Vec<_> = self.overlapping.iter().map(|name| format!("`{name}`")).collect();
            format!(
                "has arguments that overlap ({}), so their loads and stores cannot be merged or moved out of loops. Give them separate buffers.",
                names.join(", ")
            )
        });
        let waits_matter = self.launches >= MANY_LAUNCHES
            && self.awaited >= self.launches * 9 / 10
            && self.idle >= self.time / 10;
        let waits = waits_matter.then(|| {
            format!(
                "is waited for after {} of {} launches, and {} passed between those and the next. Enqueue several, then wait once.",
                self.awaited,
                self.launches,
                text::time(self.idle)
            )
        });
        [memory, tiny, overlap, waits]
    }
}

#[cfg(test)]
mod tests {
    use clinker_client::sys::CL_COMMAND_NDRANGE_KERNEL;
    use clinker_runtime::trace::Record;

    use super::*;

    fn plain() -> Launch<'static> {
        let (kernel, variant) = ("k".into(), "likely".into());
        Launch { kernel, variant, items: 4096, group: [64, 1, 1], lanes: 32, ..Launch::default() }
    }

    /// The profile of 30 launches that are made 1,000 ns apart and take `time`, each perhaps followed by a call.
    fn profile(launch: Launch<'static>, time: u64, call: Option<&'static str>) -> String {
        let mut records = vec![Record::Queue { address: 8, device: (0, "") }];
        for command in 1..=30 {
            let (thread, at, kind) = (1, command * 1000, CL_COMMAND_NDRANGE_KERNEL);
            records.push(Record::Enqueued { thread, time: at, command, queue: 8, kind, blocks: false });
            records.extend(call.map(|name| Record::Begin { thread, time: at, kind: Kind::Call, name }));
            let action = Action::Launch { launch: Box::new(launch.clone()), compiles: false };
            let step = Step { command, device: 0, submitted: at, times: [0; 2], action };
            records.push(Record::Submitted { number: command, step });
            records.push(Record::Ran { number: command, times: [at, at + time] });
        }
        let mut profile = Profile::default();
        profile.add(&Process::read(records.into_iter(), 40_000));
        profile.text()
    }

    #[test]
    fn hints_come_only_with_their_evidence() {
        for (launch, time, call, hint) in [
            (plain(), 100, None, None),
            (Launch { spills: Some(0), scratch_bytes: Some(0), ..plain() }, 100, Some("clFlush"), None),
            (Launch { spills: Some(7), scratch_bytes: Some(28), ..plain() }, 100, None, Some("has 7 spills")),
            (Launch { scratch_bytes: Some(48), ..plain() }, 100, None, Some("in 48 B of scratch")),
            (Launch { group: [2, 2, 1], ..plain() }, 100, None, Some("4 of 32 lanes. Make the global size")),
            (Launch { group: [1; 3], items: 1, ..plain() }, 100, None, None),
            (plain(), 100, Some("clFinish"), Some("30 of 30 launches, and 26.1µs passed")),
            // The waits cost little, or were for something else.
            (plain(), 990, Some("clFinish"), None),
            (plain(), 1500, Some("clWaitForEvents"), None),
        ] {
            let text = profile(launch, time, call);
            assert_eq!(text.matches("hint: ").count(), usize::from(hint.is_some()), "{text}");
            assert!(text.contains(hint.unwrap_or_default()), "{text}");
        }
    }

    #[test]
    fn a_row_has_the_drivers_figures() {
        let text =
            profile(Launch { registers: Some(40), spills: Some(0), local_bytes: 512, ..plain() }, 100, None);
        let row: Vec<_> = text.lines().nth(2).unwrap().split_whitespace().collect();
        assert_eq!(row, ["k", "30", "3.0µs", "100.0ns", "100%", "64x1x1", "40", "0", "-", "512", "likely"]);
    }
}
