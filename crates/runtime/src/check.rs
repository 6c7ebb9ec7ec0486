//! `CLINKER_CHECK`: whether kernels check their bounds, and where their reports go.

use std::{
    collections::HashSet,
    fs::OpenOptions,
    io::{self, Write},
    sync::LazyLock,
};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::settings;

/// The most stray accesses that are reported.
pub const MAX_REPORTS: usize = 100;

/// Whether programs are built with bounds checks.
pub fn is_on() -> bool {
    static IS_ON: LazyLock<bool> = LazyLock::new(settings::check);
    *IS_ON
}

/// Something that a checked process has to tell.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Notice {
    /// A kernel, told by a digest of its name and code, is being launched with checks.
    Launched([u8; 32]),
    /// An access strayed.
    Stray {
        /// What stays the same when the same fault happens again.
        key: String,
        /// The report, in lines that are safe to print.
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
    /// The keys of the stray accesses, up to one more than [`MAX_REPORTS`].
    pub strays: HashSet<String>,
}

impl Tally {
    /// Counts a notice, and returns whether it is worth passing on.
    pub fn add(&mut self, notice: &Notice) -> bool {
        match notice {
            Notice::Launched(kernel) => self.kernels.insert(*kernel),
            Notice::Stray { key, .. } => self.strays.len() <= MAX_REPORTS && self.strays.insert(key.clone()),
        }
    }

    /// Prints the notice that was just added, if it is a report.
    pub fn print(&self, notice: &Notice) {
        let text = match notice {
            Notice::Launched(_) => return,
            Notice::Stray { .. } if self.strays.len() > MAX_REPORTS => "further stray accesses are not shown",
            Notice::Stray { text, .. } => text,
        };
        // With standard error closed there is nowhere left to complain.
        let _ = io::stderr().write_all(format!("clinker check: {text}\n").as_bytes());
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

/// One write, so that processes do not interleave. The file is gone if this one has outlived its reader.
fn append_to_log(notice: &Notice) -> Option<()> {
    let mut log = OpenOptions::new().append(true).open(settings::check_log()?).ok()?;
    log.write_all(&postcard::to_allocvec(notice).ok()?).ok()
}
