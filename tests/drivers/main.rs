//! The driver matrix: Mesa's drivers for GPUs that are not here list their device, and compile every test and
//! benchmark kernel under the validation layer. Nothing is executed. `docs/gpus.md` says how to read the results.

mod child;
mod clang;
mod figures;
mod matrix;
mod runner;

use std::{
    fs,
    path::{Path, PathBuf},
    process::ExitCode,
};

use clap::Parser;
use clinker_examples::Fallible;
use clinker_tests::map_in_parallel;

use crate::{
    figures::Figures,
    matrix::{DRIVERS, Driver},
    runner::Runner,
};

/// File tests share a process in batches of this many, until one of them fails.
const BATCH: usize = 16;

/// Compiles the test and benchmark kernels on other vendors' drivers, with no hardware behind them.
#[derive(Parser)]
struct Options {
    /// Use only the drivers whose names contain one of these
    drivers: Vec<String>,
    /// The short form: a few kernels, on a GPU or two of each x86-64 driver
    #[arg(long)]
    quick: bool,
    /// Compile only the files whose paths contain this
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    files: String,
    /// Make these figures the expected ones
    #[arg(long, conflicts_with = "quick")]
    accept: bool,
    /// The directory of an aarch64 build, for the drivers that run under qemu
    #[arg(long, value_name = "DIRECTORY")]
    aarch64: Option<PathBuf>,
    /// Be the process on the driver, with this library and these files
    #[arg(long, hide = true, num_args = 1..)]
    child: Vec<PathBuf>,
}

/// The checkout, to which the names of files are relative.
fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("the tests are within the checkout")
}

fn main() -> Fallible<ExitCode> {
    let options = Options::parse();
    if let Some((library, files)) = options.child.split_first() {
        return child::run(library, files).map(|()| ExitCode::SUCCESS);
    }
    let is_named = |driver: &Driver| options.drivers.iter().any(|part| driver.name.contains(part));
    let is_usual = |driver: &Driver| match options.quick {
        true => driver.is_quick,
        false => !driver.is_aarch64() || options.aarch64.is_some(),
    };
    let is_chosen =
        |driver: &&Driver| if options.drivers.is_empty() { is_usual(driver) } else { is_named(driver) };
    let drivers: Vec<_> = DRIVERS.iter().filter(is_chosen).collect();
    if drivers.is_empty() {
        return Err(format!("the drivers are {}", DRIVERS.map(|driver| driver.name).join(", ")).into());
    }
    let (native, cache) = (std::env::current_exe()?.with_file_name(""), tempfile::tempdir()?);
    let mut failures = 0;
    for driver in drivers {
        let build = if driver.is_aarch64() { options.aarch64.as_ref() } else { Some(&native) };
        let build = build.ok_or_else(|| format!("{} needs --aarch64", driver.name))?;
        let runner = Runner { driver, build: &build.canonicalize()?, cache: cache.path(), specialize: "on" };
        let mesa = match runner.install() {
            // Debian sid is sometimes between two states, which is no fault of a change.
            Err(error) if options.quick && error.ends_with(Runner::UNAVAILABLE) => {
                println!("The driver matrix is LEFT OUT, as its drivers cannot be installed:\n{error}");
                break;
            }
            installed => installed?,
        };
        let problems = examine(&runner, mesa, &options, &native.join("../drivers"))?;
        problems.iter().for_each(|problem| println!("  FAILED: {}", problem.trim_end()));
        failures += problems.len();
    }
    if failures != 0 {
        println!("{failures} failed");
    }
    Ok(if failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Puts one driver through everything, and gives what went wrong. Its figures are written to `out`.
fn examine(runner: &Runner, mesa: String, options: &Options, out: &Path) -> Fallible<Vec<String>> {
    let driver = runner.driver;
    let file = root().join(format!("tests/drivers/expected/{}.txt", driver.name));
    let expected = Figures::parse(&fs::read_to_string(&file).unwrap_or_default())?;
    let is_same_mesa = expected.mesa == mesa;
    println!("{}, Mesa {mesa}", driver.name);
    let device = match runner.child(&[]) {
        Ok(description) => description,
        Err(_) if options.quick && !is_same_mesa && !runner.starts() => {
            println!("  LEFT OUT: this Mesa's driver does not start without its hardware");
            return Ok(Vec::new());
        }
        Err(problem) => return Ok(vec![format!("the device and its limits: {problem}")]),
    };
    println!("  {}", device.trim_end());

    let (mut problems, mut files) = (Vec::new(), matrix::test_files(options.quick)?);
    let known = matrix::known_faults(driver)?;
    files.retain(|file| file.contains(&options.files) && !known.contains(file));
    let skipped = launch(runner, &files, &mut problems);
    let (run, known) = (files.len() - skipped, known.len());
    println!(
        "  {run} file tests run, {skipped} skipped as beyond the device, {known} left out for known faults"
    );
    // Otherwise exact variants are made in the background if at all, and one that is refused fails no launch.
    if !options.quick && !driver.is_aarch64() {
        launch(&Runner { specialize: "eager", ..*runner }, &files, &mut problems);
        println!("  the same again with exact variants");
    }

    let mut programs = matrix::programs(options.quick, device.contains(child::DOUBLES));
    programs.retain(|program| program.path.contains(&options.files));
    let mut found = Figures { mesa, ..Figures::default() };
    for (program, table) in
        programs.iter().zip(map_in_parallel(&programs, None, |one| runner.statistics(one)))
    {
        match table {
            Ok(table) => found.add(program, &table)?,
            Err(problem) => problems.push(format!("{}: {problem}", program.path)),
        }
    }
    println!("  {}", found.summary(&expected));
    if let Some((chip, most)) =
        driver.clang.filter(|_| !options.quick && "examples".starts_with(&options.files))
    {
        let (ratio, table) = clang::compare(chip, &programs, &found)?;
        println!("  {ratio:.2} times the instructions of clang's {chip} target");
        problems.extend((ratio > most).then_some(format!("too many instructions beside clang\n{table}")));
    }
    fs::create_dir_all(out)?;
    fs::write(out.join(format!("{}.txt", driver.name)), found.beside(&expected))?;
    let is_partial = options.quick || !options.files.is_empty();
    problems.extend(found.losses(&expected, is_partial));
    if options.accept {
        fs::write(file, expected.updated(found, is_partial).text())?;
    } else if is_same_mesa {
        problems.extend(found.regressions(&expected));
    } else {
        println!("  no figure is held to those expected, which are for Mesa {}", expected.mesa);
    }
    Ok(problems)
}

/// Launches the kernels of some file tests, adds what went wrong to `problems`, and gives how many files were skipped.
fn launch(runner: &Runner, files: &[String], problems: &mut Vec<String>) -> usize {
    let batches: Vec<_> = files.chunks(BATCH).collect();
    let together = map_in_parallel(&batches, None, |batch| runner.child(batch));
    let failed = batches.iter().zip(&together).filter(|(_, printed)| printed.is_err());
    let doubtful: Vec<_> = failed.flat_map(|(batch, _)| batch.chunks(1)).collect();
    let alone = map_in_parallel(&doubtful, None, |file| runner.child(file));
    for (file, printed) in doubtful.iter().zip(&alone) {
        problems.extend(
            printed
                .as_ref()
                .err()
                .map(|why| format!("{}, CLINKER_SPECIALIZE={}: {why}", file[0], runner.specialize)),
        );
    }
    if !alone.is_empty() && alone.iter().all(Result::is_ok) {
        problems.push(format!("some of these fail together, but none alone: {:?}", doubtful.concat()));
    }
    let lines = together.iter().chain(&alone).flatten().flat_map(|printed| printed.lines());
    lines.filter(|&line| line == child::SKIPPED).count()
}
