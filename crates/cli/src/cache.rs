//! `clinker cache`.

use std::io::{self, Write};

use clinker_client::Fallible;
use clinker_runtime::{CacheUsage, cache_usage, clear_cache};

use crate::text;

#[derive(clap::Args)]
pub struct Options {
    /// What to do
    #[arg(default_value = "show")]
    action: Action,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Action {
    /// Say where the cache is and how full
    Show,
    /// Delete its entries
    Clear,
}

pub fn run(options: Options) -> Fallible {
    let unusable = |error| format!("the cache cannot be used: {error}");
    let line = match options.action {
        Action::Show => describe(&cache_usage().map_err(unusable)?),
        Action::Clear => {
            let usage = clear_cache().map_err(unusable)?;
            format!("{}: removed {}", usage.dir.display(), contents(&usage))
        }
    };
    Ok(writeln!(io::stdout(), "{line}")?)
}

/// Where the cache is, and how full.
pub fn describe(usage: &CacheUsage) -> String {
    let limit = match usage.limit {
        0 => "; CLINKER_CACHE_SIZE=0 turns it off".into(),
        limit => format!(" of {}", text::bytes(limit)),
    };
    format!("{}: {}{limit}", usage.dir.display(), contents(usage))
}

fn contents(usage: &CacheUsage) -> String {
    format!("{}, {}", text::count(usage.entries, "entry", "entries"), text::bytes(usage.bytes))
}
