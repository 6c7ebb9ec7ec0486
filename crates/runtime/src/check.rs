//! `CLINKER_CHECK`: which checks are on, how much memory they may take, and where their reports go.

use std::{
    collections::{HashMap, HashSet},
    fs::OpenOptions,
    io::{self, Write},
    sync::{
        LazyLock,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

pub use clinker_translator::{Check, CheckSet};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::{Device, settings};

/// The most faults that are reported, and the most notes of checks that were left out.
pub const MAX_REPORTS: usize = 100;

/// Each check, with its name and whether it is among the default ones.
const CHECKS: [(Check, &str, bool); 6] = [
    (Check::Bounds, "bounds", true),
    (Check::LocalRaces, "local-races", true),
    (Check::Barriers, "barriers", true),
    (Check::HostPointers, "host-pointers", true),
    (Check::GlobalRaces, "global-races", false),
    (Check::Uninitialized, "uninitialized", false),
];

/// Reads a list of checks' names, `default` and `all`, separated by commas.
pub fn parse(list: &str) -> Result<CheckSet, String> {
    let mut chosen = Vec::new();
    for word in list.split(',').map(str::trim) {
        let is_meant = |&&(_, name, is_default): &&(Check, &str, bool)| {
            word == name || word == "all" || word == "default" && is_default
        };
        let earlier = chosen.len();
        chosen.extend(CHECKS.iter().filter(is_meant).map(|&(check, ..)| check));
        if chosen.len() == earlier {
            let names = CHECKS.map(|(_, name, _)| name).join(", ");
            return Err(format!("{word:?} is not a check; choose from default, all, {names}"));
        }
    }
    Ok(chosen.into_iter().collect())
}

/// The checks that this process makes.
#[inline]
pub fn chosen() -> CheckSet {
    static CHOSEN: LazyLock<CheckSet> = LazyLock::new(|| {
        let Some(list) = settings::check() else { return CheckSet::default() };
        let fall_back = |why| {
            let text = format!("{}: {why}. The default checks are made.", settings::CHECK);
            tell(&Notice::LeftOut { key: settings::CHECK.into(), text });
            parse("default")
        };
        parse(&list).or_else(fall_back).unwrap_or_default()
    });
    *CHOSEN
}

/// Whether it makes any.
#[inline]
pub fn is_on() -> bool {
    chosen().any()
}

/// The most shadow memory that the process has at once.
pub(crate) fn memory_limit(device: &Device) -> u64 {
    static SETTING: LazyLock<Option<u64>> = LazyLock::new(settings::check_mebibytes);
    SETTING.map_or(device.properties().memory_bytes / 4, |mebibytes| mebibytes.saturating_mul(1 << 20))
}

/// A share of [`memory_limit`].
pub(crate) struct Reservation(u64);

static RESERVED: AtomicU64 = AtomicU64::new(0);

impl Reservation {
    /// Allocates shadow memory, or says why not, in words that go on from "left out".
    pub fn allocate<T, E>(
        device: &Device,
        bytes: u64,
        allocate: impl FnOnce() -> Result<T, E>,
    ) -> Result<(T, Reservation), String> {
        let limit = memory_limit(device);
        let needs = |but| format!("since it needs {} MiB of shadow memory, {but}", bytes.div_ceil(1 << 20));
        let add = |reserved: u64| reserved.checked_add(bytes).filter(|&sum| sum <= limit);
        if let Err(reserved) = RESERVED.fetch_update(Relaxed, Relaxed, add) {
            let left = limit.saturating_sub(reserved) >> 20;
            return Err(needs(format!("and {} leaves {left}", settings::CHECK_MEMORY)));
        }
        let reservation = Reservation(bytes);
        Ok((allocate().map_err(|_| needs("which cannot be allocated".into()))?, reservation))
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        RESERVED.fetch_sub(self.0, Relaxed);
    }
}

/// Something that a checked process has to tell. Texts are in lines that are safe to print.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Notice {
    /// A kernel, told by a digest of its name and code, is being launched with checks.
    Launched([u8; 32]),
    /// A check found a fault.
    Fault {
        /// Which check.
        check: Check,
        /// What stays the same when the same fault happens again.
        key: String,
        /// The report.
        text: String,
    },
    /// A launch went without a check, or part of one.
    LeftOut {
        /// The kernel and the check.
        key: String,
        /// The note.
        text: String,
    },
}

impl Notice {
    /// Takes the first notice from the bytes of a log, if it is all there.
    pub fn read(bytes: &mut &[u8]) -> Option<Notice> {
        let notice;
        (notice, *bytes) = postcard::take_from_bytes(bytes).ok()?;
        Some(notice)
    }
}

/// Drops repeated notices, and prints the reports among the others.
#[derive(Default)]
pub struct Tally {
    /// The kernels that were launched.
    pub kernels: HashSet<[u8; 32]>,
    /// The faults by their keys, up to one more than [`MAX_REPORTS`].
    pub faults: HashMap<String, Check>,
    /// The keys of the checks that were left out, up to [`MAX_REPORTS`].
    pub left_out: HashSet<String>,
}

impl Tally {
    /// Counts a notice, and returns whether it is worth passing on.
    pub fn add(&mut self, notice: &Notice) -> bool {
        match notice {
            Notice::Launched(kernel) => self.kernels.insert(*kernel),
            Notice::Fault { check, key, .. } => {
                self.faults.len() <= MAX_REPORTS && self.faults.insert(key.clone(), *check).is_none()
            }
            Notice::LeftOut { key, .. } => {
                self.left_out.len() < MAX_REPORTS && self.left_out.insert(key.clone())
            }
        }
    }

    /// Prints the notice that was just added, if it has a text.
    pub fn print(&self, notice: &Notice) {
        let (label, text) = match notice {
            Notice::Launched(_) => return,
            Notice::Fault { .. } if self.faults.len() > MAX_REPORTS => {
                ("check", "further faults are not shown")
            }
            Notice::Fault { text, .. } => ("check", text.as_str()),
            Notice::LeftOut { text, .. } => ("note", text.as_str()),
        };
        // With standard error closed there is nowhere left to complain.
        let _ = io::stderr().write_all(format!("clinker {label}: {text}\n").as_bytes());
    }
}

/// Passes a notice on, unless it has been before.
pub(crate) fn tell(notice: &Notice) {
    static TALLY: LazyLock<Mutex<Tally>> = LazyLock::new(Mutex::default);
    let mut tally = TALLY.lock();
    if tally.add(notice) && append_to_log(notice).is_none() {
        tally.print(notice);
    }
}

/// Says that a launch goes without a check. `why` goes on from "left out".
pub(crate) fn tell_left_out(kernel: &str, check: Check, why: &str) {
    let (_, name, _) = CHECKS.iter().find(|(known, ..)| *known == check).expect("each check has a name");
    let text = crate::process::printable(&format!("kernel `{kernel}`: the check `{name}` is left out {why}"));
    // Sizes differ from launch to launch.
    tell(&Notice::LeftOut {
        key: format!("{kernel} {name} {}", why.replace(|c: char| c.is_ascii_digit(), "")),
        text,
    });
}

/// One write, so that processes do not interleave. The file is gone if this one has outlived its reader.
fn append_to_log(notice: &Notice) -> Option<()> {
    let mut log = OpenOptions::new().append(true).open(settings::check_log()?).ok()?;
    log.write_all(&postcard::to_allocvec(notice).ok()?).ok()
}

pub(crate) fn bytes(count: u64) -> String {
    if count == 1 { "1 byte".into() } else { format!("{count} bytes") }
}
