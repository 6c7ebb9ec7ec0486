//! Running cases in child processes, several at a time.

use std::{
    fs, io,
    num::NonZero,
    process::{Command, Stdio},
    sync::{
        OnceLock,
        atomic::{AtomicUsize, Ordering},
    },
    thread,
    time::Duration,
};

use wait_timeout::ChildExt;

/// Runs a program and returns its standard error: as `Err`, with how it ended, if it failed or hung.
pub fn run_with_limit(command: &mut Command, limit: Duration) -> io::Result<Result<String, String>> {
    run_with_output(command, Stdio::null(), limit)
}

/// Like [`run_with_limit`], with somewhere for the standard output to go.
pub fn run_with_output(
    command: &mut Command,
    output: Stdio,
    limit: Duration,
) -> io::Result<Result<String, String>> {
    let log = tempfile::NamedTempFile::new()?;
    let mut child = command.stdout(output).stderr(log.as_file().try_clone()?).spawn()?;
    let status = child.wait_timeout(limit)?;
    child.kill()?;
    child.wait()?;
    let output = String::from_utf8_lossy(&fs::read(log.path())?).into_owned();
    Ok(match status {
        Some(status) if status.success() => Ok(output),
        Some(status) => Err(format!("{output}{status}")),
        None => Err(format!("{output}still running after {limit:?}")),
    })
}

/// Maps items in order, on some threads or by default one for each core.
pub fn map_in_parallel<T: Sync, R: Send + Sync>(
    items: &[T],
    jobs: Option<NonZero<usize>>,
    work: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    let results: Vec<_> = items.iter().map(|_| OnceLock::new()).collect();
    let next = AtomicUsize::new(0);
    thread::scope(|scope| {
        for _ in 0..jobs.or(thread::available_parallelism().ok()).map_or(1, NonZero::get) {
            scope.spawn(|| {
                let claimed = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
                for index in claimed.take_while(|&index| index < items.len()) {
                    results[index].get_or_init(|| work(&items[index]));
                }
            });
        }
    });
    results.into_iter().filter_map(OnceLock::into_inner).collect()
}
