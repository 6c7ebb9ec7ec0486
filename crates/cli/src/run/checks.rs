//! `clinker run --check`: follows the notices of all the processes of a run, and gives the verdict.

use std::{
    fs::{self, File},
    io::{self, Read},
    path::Path,
    process::Command,
};

use clinker_runtime::{
    check::{self, Check, MAX_REPORTS, Notice, Tally},
    settings,
};

use crate::{say, text};

/// What one and several of each check's faults are called.
const FAULTS: [(Check, &str, &str); 6] = [
    (Check::Bounds, "stray access", "stray accesses"),
    (Check::LocalRaces, "race in local memory", "races in local memory"),
    (Check::GlobalRaces, "race in global memory", "races in global memory"),
    (Check::Barriers, "divergent barrier", "divergent barriers"),
    (Check::Uninitialized, "uninitialized read", "uninitialized reads"),
    (Check::HostPointers, "change without a map", "changes without a map"),
];

/// Accepts a list of checks.
pub fn list(list: &str) -> Result<String, String> {
    check::parse(list).map(|_| list.into())
}

pub struct Checks {
    log: File,
    /// The start of a notice that is still being written.
    partial: Vec<u8>,
    tally: Tally,
}

impl Checks {
    pub fn start(list: &str, path: &Path, command: &mut Command) -> io::Result<Checks> {
        fs::write(path, "")?;
        command.env(settings::CHECK, list).env(settings::CHECK_LOG, path);
        Ok(Checks { log: File::open(path)?, partial: Vec::new(), tally: Tally::default() })
    }

    pub fn catch_up(&mut self) -> io::Result<()> {
        self.log.read_to_end(&mut self.partial)?;
        let mut rest = &self.partial[..];
        while let Some(notice) = Notice::read(&mut rest) {
            if self.tally.add(&notice) {
                self.tally.print(&notice);
            }
        }
        self.partial = rest.to_vec();
        Ok(())
    }

    /// Gives the verdict, and returns whether it is good.
    pub fn finish(self) -> bool {
        let Tally { kernels, faults, left_out } = self.tally;
        let of_kind = |&(check, one, several): &(Check, &str, &str)| {
            let count = faults.values().filter(|&&found| found == check).count();
            (count != 0).then(|| text::count(count, one, several))
        };
        let found = match faults.len() {
            0 => "no fault".into(),
            1..=MAX_REPORTS => FAULTS.iter().filter_map(of_kind).collect::<Vec<_>>().join(", "),
            _ => format!("over {MAX_REPORTS} faults"),
        };
        let caveat = if left_out.is_empty() { "" } else { "; some checks were left out" };
        say(&match kernels.len() {
            0 => "no kernel ran on Clinker, so nothing was checked".into(),
            count => format!("checked {}: {found}{caveat}", text::count(count, "kernel", "kernels")),
        });
        faults.is_empty()
    }
}
