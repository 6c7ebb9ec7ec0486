//! Living in someone else's process: the log, and `fork`.

use std::{io::Write, sync::Once};

use opencl_sys::CL_OUT_OF_RESOURCES;

use crate::{Result, ensure, settings};

struct Stderr;

impl log::Log for Stderr {
    fn enabled(&self, metadata: &log::Metadata<'_>) -> bool {
        metadata.level() <= log::max_level()
    }

    fn log(&self, record: &log::Record<'_>) {
        let level = record.level().as_str().to_lowercase();
        let line = format!("clinker {level}: {}\n", printable(&record.args().to_string()));
        // With standard error closed there is nowhere left to complain.
        let _ = std::io::stderr().write_all(line.as_bytes());
    }

    fn flush(&self) {}
}

/// Escapes control characters. Messages quote the application's text, which must not drive the terminal.
pub fn printable(text: &str) -> String {
    let mut escaped = String::new();
    for c in text.chars() {
        if c.is_control() && !matches!(c, '\n' | '\t') {
            escaped.extend(c.escape_default());
        } else {
            escaped.push(c);
        }
    }
    escaped
}

/// Sends the log to standard error at the level that `CLINKER_LOG` names, unless a logger is already set.
pub fn start_logging() {
    static START: Once = Once::new();
    START.call_once(|| {
        if log::set_logger(&Stderr).is_ok() {
            log::set_max_level(settings::log_level());
        }
    });
}

/// Fails in a child that was forked after start-up. It has neither our threads nor the driver's, so any
/// wait there would never end.
#[inline]
pub fn check_not_forked() -> Result<()> {
    ensure!(
        !clinker_executor::is_forked(),
        CL_OUT_OF_RESOURCES,
        "this process was forked after its parent started OpenCL; fork first, or exec in the child"
    );
    Ok(())
}
