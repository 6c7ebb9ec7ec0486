//! `clinker verify`. `make test` also runs the whole of it.

use std::{
    fs,
    io::{BufRead, BufReader, Read},
    process::Stdio,
    thread,
    time::Duration,
};

use super::{Ended, Scratch, ended};

const REPORT: &str = "clinker-verify.txt";

/// Runs some tests on a driver with a bug, and gives the causes that are named.
fn causes_with(bug: &str, filters: &[&str], failing: &[&str]) -> Vec<String> {
    let scratch = Scratch::new();
    let mut command = scratch.clinker(&[&["verify"], filters].concat());
    command.env("VK_ADD_LAYER_PATH", clinker_layer::install(&scratch.path("")));
    command.env("VK_INSTANCE_LAYERS", clinker_layer::NAME).env("CLINKER_TEST_BUG", bug);
    let Ended { stdout, .. } = ended(&mut command).expect(1, &["attach clinker-verify.txt"]);
    let report = fs::read_to_string(scratch.path(REPORT)).unwrap();
    for name in failing {
        assert!(report.contains(&format!("FAILED {name}")), "{name} is not among the failures in:\n{report}");
    }
    let causes = |text: &str| -> Vec<_> {
        text.lines().filter_map(|line| line.strip_prefix("Cause: ")).map(str::to_owned).collect()
    };
    assert_eq!(causes(&stdout), causes(&report));
    causes(&stdout)
}

#[test]
fn a_split_fma_is_named() {
    let causes = causes_with("split-fma", &["basics/"], &["basics/fma-of-floats"]);
    assert!(!causes.is_empty() && causes.iter().all(|cause| cause.contains("splits the fma")), "{causes:?}");
}

#[test]
fn a_dropped_store_is_named_and_every_kind_of_test_sees_it() {
    let others =
        ["accuracy/float-rounding", "memory/1", "kernels/struct-argument-by-value", "generated/1000002"];
    let causes = causes_with("dropped-store", &[&["basics/"], &others[..]].concat(), &others);
    assert_eq!(causes, ["the driver loses or misplaces stores to global memory."]);
}

#[test]
fn a_wrong_scan_order_is_named() {
    let causes = causes_with("reversed-scan", &["basics/"], &["basics/scans"]);
    assert_eq!(causes, ["the driver's scans take the work-items in the wrong order."]);
}

#[test]
fn the_report_says_what_ran_on_what() {
    let scratch = Scratch::new();
    let mut command =
        scratch.clinker(&["verify", "fma-of", "float-rounding", "generated/1000000", "-o", "my report"]);
    ended(command.env("CLINKER_MASK", "fp64")).expect(0, &["Running 4 tests on", "3 passed, 1 skipped in"]);
    let report = fs::read_to_string(scratch.path("my report")).unwrap();
    for text in [
        "CLINKER_MASK=fp64",
        "Extensions: cl_khr",
        "Clinker works",
        "has no cl_khr_fp64",
        "float x / y: 0.50 ULP",
    ] {
        assert!(report.contains(text), "{text:?} is not in:\n{report}");
    }
}

#[test]
fn what_cannot_run_does_not_pass() {
    let scratch = Scratch::new();
    scratch.run(&["verify", "basics/", "no such"]).expect(1, &["no test's name contains \"no such\""]);
    for (name, why) in [("VK_DRIVER_FILES", "no device"), ("CLINKER_CLANG", "/no/such/file")] {
        ended(scratch.clinker(&["verify"]).env(name, "/no/such/file"))
            .expect(1, &["nothing can be tested", why]);
        assert!(fs::read_to_string(scratch.path(REPORT)).unwrap().contains("PROBLEM"));
    }
    fs::write(scratch.path("notes"), "precious").unwrap();
    scratch.run(&["verify", "-o", "notes"]).expect(1, &["not a report"]);
    assert_eq!(fs::read(scratch.path("notes")).unwrap(), b"precious");
}

#[test]
fn a_test_that_is_stopped_beside_others_runs_again_alone() {
    let scratch = Scratch::new();
    let mut verify =
        scratch.clinker(&["verify", "-j", "2", "fma-of"]).stdout(Stdio::piped()).spawn().unwrap();
    let (mut stdout, mut text) = (BufReader::new(verify.stdout.take().unwrap()), String::new());
    // After this line, its only children are the workers.
    stdout.read_line(&mut text).unwrap();
    let first_child = || -> Option<i32> {
        let mut threads = fs::read_dir(format!("/proc/{}/task", verify.id())).unwrap().flatten();
        threads.find_map(|thread| {
            fs::read_to_string(thread.path().join("children")).ok()?.split(' ').next()?.parse().ok()
        })
    };
    let worker = (0..10_000).find_map(|_| {
        thread::sleep(Duration::from_millis(1));
        first_child()
    });
    // SAFETY: no memory is passed.
    unsafe { libc::kill(worker.expect("no worker started"), libc::SIGKILL) };
    stdout.read_to_string(&mut text).unwrap();
    assert!(verify.wait().unwrap().success(), "{text}");
    assert!(text.contains("1 test crashed, hung or lost the device beside others, but not alone"), "{text}");
    let report = fs::read_to_string(scratch.path(REPORT)).unwrap();
    assert!(report.contains("interrupted basics/fma-of") && !report.contains("FAILED"), "{report}");
}
