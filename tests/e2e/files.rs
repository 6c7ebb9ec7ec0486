//! File tests: each `.cl` or `.spvasm` file under `tests/kernels` says how to run it and what to expect.
//! `docs/testing.md` has the format. `CLINKER_TEST_FILES` names another directory, or one file.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use clinker_examples::{Fallible, Session, assemble};
use clinker_testkit::{Outcome, files::FileTest};
use clinker_tests::{map_in_parallel, run_with_limit};
use walkdir::WalkDir;

use crate::harness::{disassembled_modules, library_path, session};

/// Long enough that only a hang reaches it.
const HANG: Duration = Duration::from_secs(300);

#[test]
fn kernels() {
    let default = Path::new(env!("CARGO_MANIFEST_DIR")).join("kernels");
    let path = env::var_os("CLINKER_TEST_FILES").map_or(default, PathBuf::from);
    if path.is_dir() {
        run_directory(&path);
    } else if let Err(error) = run_file(&session(), &path) {
        panic!("{}: {error}", path.display());
    }
}

/// Runs this test again for each file, so that a crash or a validation message is that file's alone.
fn run_directory(dir: &Path) {
    let mut files: Vec<_> =
        WalkDir::new(dir).sort_by_file_name().into_iter().map(|file| file.unwrap().into_path()).collect();
    files.retain(|file| file.extension().is_some_and(|kind| kind == "cl" || kind == "spvasm"));
    assert!(!files.is_empty(), "{} has no tests", dir.display());
    let results = map_in_parallel(&files, None, |file| {
        let mut command = Command::new(env::current_exe().unwrap());
        command.args(["--exact", "files::kernels", "--nocapture"]).env("RUST_BACKTRACE", "0");
        command.env("CLINKER_TEST_FILES", file).env("CLINKER_TEST_LIBRARY", library_path());
        run_with_limit(&mut command, HANG)
            .unwrap()
            .map_err(|output| format!("---- {}\n{output}\n", file.display()))
    });
    results.iter().flatten().for_each(|remarks| eprint!("{remarks}"));
    let failures: Vec<_> = results.into_iter().filter_map(Result::err).collect();
    assert!(failures.is_empty(), "{}{} of {} files failed", failures.concat(), failures.len(), files.len());
    println!("{} files passed", files.len());
}

fn run_file(cl: &Session, path: &Path) -> Fallible {
    let bytes = fs::read(path)?;
    let text = String::from_utf8_lossy(&bytes);
    let test = FileTest::parse(&text)?;
    let program = match path.extension().is_some_and(|kind| kind == "spvasm") {
        true => cl.context.program_from_il(&assemble(&text, test.spirv_version())?)?,
        false => cl.context.program_from_source(&bytes)?,
    };
    match test.run(cl, &program)? {
        Outcome::Passed(remarks) => {
            remarks.lines().for_each(|remark| eprintln!("{}: {remark}", path.display()));
            test.expect_text("shader_contains", || Ok(disassembled_modules()))
        }
        Outcome::Skipped(why) => {
            eprintln!("{}: skipped, {why}", path.display());
            Ok(())
        }
        Outcome::Failed { symptom, .. } => Err(symptom.into()),
    }
}
