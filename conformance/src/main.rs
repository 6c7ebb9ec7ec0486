//! Runs the Khronos OpenCL CTS or piglit on an OpenCL library: see `docs/conformance.md`.

mod expected;
mod journal;
mod list;
mod outcome;
mod report;
mod run;
mod source;

use std::{
    ffi::OsString,
    fs,
    io::{self, Write},
    num::NonZero,
    path::{Path, PathBuf},
    process::ExitCode,
    time::{Duration, Instant},
};

use clap::Parser;
use clinker_examples::{Library, sys::CL_DEVICE_NAME};
use wildmatch::WildMatch;

use crate::{expected::Expected, journal::Journal, run::Runner, source::Kind};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Runs the Khronos OpenCL CTS or piglit, a process per sub-test.
///
/// Exits with 0 if every result is as expected or better, 1 if any is worse, and 2 if it could not run.
#[derive(Parser)]
#[command(version)]
struct Options {
    /// Which test collection DIR holds
    kind: Kind,
    /// The built CTS, or piglit's directory (Debian: /usr/lib/x86_64-linux-gnu/piglit)
    dir: PathBuf,
    /// Run only these: SUITE or SUITE/TEST, with * and ? as wildcards
    filters: Vec<String>,
    /// smoke, quick, full, sharing (the CTS only), or the path of a suite list
    #[arg(short, long, default_value = "quick")]
    subset: String,
    /// Leave these out; same form as a filter
    #[arg(short = 'x', long, value_name = "FILTER")]
    exclude: Vec<String>,
    /// The OpenCL library [default: libOpenCL.so beside this program]
    #[arg(short, long)]
    library: Option<PathBuf>,
    /// Load the library through the system's ICD loader, not as a drop-in
    #[arg(long)]
    icd: bool,
    /// Tests to run at once [default: one per core]
    #[arg(short, long)]
    jobs: Option<NonZero<usize>>,
    /// Let up to this many CTS sub-tests share a process. If one fails, each runs again in its own
    #[arg(long, value_name = "N", default_value = "1")]
    batch: NonZero<usize>,
    /// Stop a test after this long
    #[arg(short, long, value_name = "SECONDS", default_value_t = 300, value_parser = clap::value_parser!(u64).range(1..))]
    timeout: u64,
    /// Stop the run after this long; --resume does the rest
    #[arg(short, long, value_name = "SECONDS")]
    budget: Option<u64>,
    /// Where results, logs and reports go [default: target/conformance/KIND]
    #[arg(short, long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Keep the results already in the output directory
    #[arg(short, long)]
    resume: bool,
    /// Resume, and run the tests that failed, crashed or timed out again
    #[arg(long)]
    retry: bool,
    /// The expected results [default: conformance/expected/KIND-DEVICE.txt]
    #[arg(short, long, value_name = "FILE")]
    expected: Option<PathBuf>,
    /// Make this run's results the expected ones
    #[arg(long)]
    record: bool,
    /// Print each selected test's command, and run nothing
    #[arg(long)]
    list: bool,
}

fn main() -> ExitCode {
    match run(Options::parse()) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::from(1),
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(2)
        }
    }
}

/// Does everything, and says whether the results are acceptable.
fn run(options: Options) -> Result<bool> {
    let deadline =
        options.budget.and_then(|seconds| Instant::now().checked_add(Duration::from_secs(seconds)));
    let kind = options.kind;
    let tests = select(&options)?;
    if options.list {
        let listed = tests
            .iter()
            .try_for_each(|test| writeln!(io::stdout(), "{}\t{}", test.id(), test.command_line()));
        return match listed {
            // The reader may stop early, as `head` does.
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
            _ => Ok(true),
        };
    }

    let library = match &options.library {
        Some(path) => path.clone(),
        None => clinker_examples::built_library()?,
    };
    let library = fs::canonicalize(&library).map_err(about(&library))?;
    let device = Library::open(&library)?.first_device()?;
    let expected_path = match &options.expected {
        Some(path) => path.clone(),
        None => expected::default_path(kind, &device.info(CL_DEVICE_NAME)?.text()),
    };
    let mut expected = Expected::load(&expected_path)?;
    if options.expected.is_some() && !expected.exists() && !options.record {
        return Err(format!("{} does not exist; --record makes it", expected_path.display()).into());
    }

    let out = options.out.clone().unwrap_or_else(|| Path::new("target/conformance").join(kind.name()));
    fs::create_dir_all(&out).map_err(about(&out))?;
    let out = fs::canonicalize(out)?;
    let title = format!("{} {} on {}", kind.name(), options.subset, device.describe()?);
    let mut journal = Journal::open(&out.join("results.tsv"), &title, options.resume || options.retry)?;
    let is_done = |id: &str| journal.get(id).is_some_and(|done| !(options.retry && done.outcome.is_bad()));
    let pending: Vec<_> = tests.iter().filter(|test| !is_done(&test.id())).collect();
    eprintln!("{title}: {} of {} tests to run, logs in {}", pending.len(), tests.len(), out.display());

    let runner = Runner {
        kind,
        environment: library_environment(&library, options.icd, &out)?,
        logs: out.join("logs"),
        jobs: options.jobs.map_or_else(std::thread::available_parallelism, Ok)?.get(),
        batch: options.batch.get(),
        timeout: Duration::from_secs(options.timeout),
        deadline,
    };
    runner.run_all(&pending, &expected, &mut journal)?;

    let rows: Vec<_> = tests.iter().map(|test| (test, journal.get(&test.id()))).collect();
    if options.record {
        expected.record(rows.iter().filter_map(|(test, done)| Some((test.id(), done.as_ref()?.outcome))))?;
    }
    let (summary, acceptable) = report::summary(&title, &rows, &expected);
    print!("{summary}");
    fs::write(out.join("summary.md"), summary)?;
    report::write_junit(&out.join("junit.xml"), &rows, &runner.logs)?;
    Ok(acceptable)
}

/// The tests of the subset that pass the filters.
fn select(options: &Options) -> Result<Vec<source::Test>> {
    let dir = fs::canonicalize(&options.dir).map_err(about(&options.dir))?;
    let suite_of = |filter: &str| WildMatch::new(filter.split_once('/').map_or(filter, |(suite, _)| suite));
    let mut entries = list::load(options.kind, &options.subset)?;
    entries.retain(|entry| {
        options.filters.is_empty()
            || options.filters.iter().any(|filter| suite_of(filter).matches(&entry.suite))
    });
    let mut tests = options.kind.find_tests(&dir, &entries)?;

    let matches = |filter: &str, test: &source::Test| {
        let pattern = WildMatch::new(filter);
        let id = test.id();
        let without_variant = id.split_once(':').map_or(&*id, |(plain, _)| plain);
        [&*test.suite, &id, without_variant].iter().any(|name| pattern.matches(name))
    };
    if let Some(idle) = options.filters.iter().find(|filter| !tests.iter().any(|test| matches(filter, test)))
    {
        return Err(format!("no test of subset {:?} matches {idle:?}", options.subset).into());
    }
    tests.retain(|test| {
        (options.filters.is_empty() || options.filters.iter().any(|filter| matches(filter, test)))
            && !options.exclude.iter().any(|filter| matches(filter, test))
    });
    if tests.is_empty() {
        return Err("no test is selected".into());
    }
    Ok(tests)
}

/// The variable that makes a test program use a library.
fn library_environment(library: &Path, icd: bool, out: &Path) -> Result<(&'static str, OsString)> {
    if icd {
        return Ok(("OCL_ICD_VENDORS", library.into()));
    }
    // A copy, so that rebuilding the library does not change it under a run.
    let dir = out.join("lib");
    fs::create_dir_all(&dir)?;
    fs::copy(library, dir.join("incoming"))?;
    fs::rename(dir.join("incoming"), dir.join("libOpenCL.so.1"))?;
    let inherited = std::env::var_os("LD_LIBRARY_PATH");
    let search = std::iter::once(dir).chain(inherited.iter().flat_map(std::env::split_paths));
    Ok(("LD_LIBRARY_PATH", std::env::join_paths(search)?))
}

/// Names the file that an I/O error is about.
fn about(path: &Path) -> impl FnOnce(std::io::Error) -> String {
    move |error| format!("{}: {error}", path.display())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_timeout_that_would_let_no_test_run_is_refused() {
        let accepts =
            |seconds| Options::try_parse_from(["runner", "cts", "dir", "--timeout", seconds]).is_ok();
        assert_eq!(["0", "1"].map(accepts), [false, true]);
    }
}
