//! Vulkan calls that fail, as a program sees them through OpenCL. `tests/trials/faults.rs` has the checks.
//!
//! Each function fails at its middle call in a tour. With `CLINKER_TEST_FAULTS=all` it fails at each of them
//! in turn, or at up to twelve that are evenly spread.

use std::{
    collections::BTreeSet,
    env,
    fs::{self, File, Permissions},
    os::unix::fs::{MetadataExt, PermissionsExt},
    process::Command,
};

use clinker_examples::sys::CL_DEVICE_NAME;
use clinker_layer::{CALLS, Fails};
use clinker_tests::{Seen, map_in_parallel, skips, watching_environment};

use crate::{
    harness::session,
    trial::{Trials, files_in, outcome, passes},
};

/// On a device with memory of its own, which takes the routes with the most calls.
fn command(trials: &Trials, trial: &str) -> Command {
    let mut command = trials.command(trial);
    command.env("CLINKER_MASK", "unified,limits");
    command
}

#[test]
fn each_vulkan_call_may_run_out_of_memory_or_lose_the_device() {
    let (trials, mut cases) = (Trials::new(), Vec::new());
    let everywhere = env::var("CLINKER_TEST_FAULTS").is_ok_and(|value| value == "all");
    for line in passes(&mut command(&trials, "census")).lines() {
        let (name, count) = line.split_once(' ').unwrap();
        let count: u32 = count.parse().unwrap();
        let can_lose = CALLS.iter().any(|call| call.name == name && call.fails == Fails::OrLost);
        let twelfths = if everywhere { 0..12 } else { 5..6 };
        for after in twelfths.map(|twelfth| count * twelfth / 12).collect::<BTreeSet<_>>() {
            let kinds = ["once", "lasting"].into_iter().chain(can_lose.then_some("lost"));
            cases.extend(kinds.map(|kind| format!("fault {name} {after} {kind}")));
        }
    }

    let outcomes = map_in_parallel(&cases, None, |case| outcome(&mut command(&trials, case)));
    let failures: String = outcomes.iter().filter_map(|outcome| outcome.clone().err()).collect();
    assert!(failures.is_empty(), "{failures}");
    // How often some calls are made depends on timing and on the driver.
    let missed = cases.iter().zip(&outcomes).filter(|(_, outcome)| outcome.as_deref() != Ok("injected\n"));
    let missed: Vec<_> = missed.map(|(case, _)| case).collect();
    println!("{} faults, of which these were not reached: {missed:?}", cases.len());
    assert!(missed.len() < cases.len() / 4);
}

/// Runs a trial on lavapipe as each of some GPUs, which gives it a time limit, with the validation layer watching.
fn passes_as_gpus(trial: &str, profiles: &[&str]) {
    if !session().device.info(CL_DEVICE_NAME).unwrap().text().contains("llvmpipe") {
        return;
    }
    for profile in profiles {
        let (trials, watched) = (Trials::new(), tempfile::tempdir().unwrap());
        let mut command = trials.command(trial);
        let validation = if skips("validation-layer") { "" } else { "VK_LAYER_KHRONOS_validation:" };
        command.envs(watching_environment(watched.path()));
        command.env("VK_INSTANCE_LAYERS", format!("{validation}{}", clinker_layer::NAME));
        passes(command.env("CLINKER_TEST_PROFILE", profile).env("CLINKER_MASK", "extras,unified,units"));
        assert_eq!(Seen::new().new_problems(watched.path()), "");
    }
}

#[test]
fn long_work_is_cut_into_jobs_that_a_watchdog_lets_finish() {
    passes_as_gpus("outlast-watchdog", &["radv", "anv"]);
}

#[test]
fn a_killed_job_loses_the_device() {
    passes_as_gpus("killed silently", &["radv", "minimal"]);
    passes_as_gpus("killed softly", &["radv"]);
}

#[test]
fn a_program_that_fills_the_device_frees_some_memory_and_goes_on() {
    for trial in ["full-memory bytes", "full-memory allocations"] {
        passes(&mut command(&Trials::new(), trial));
    }
}

#[test]
fn devices_that_could_not_be_listed_for_lack_of_memory_are_found_later() {
    passes(&mut command(&Trials::new(), "list-without-memory"));
}

#[test]
fn an_import_that_runs_out_of_memory_says_so_and_can_be_repeated() {
    passes(&mut command(&Trials::new(), "import-without-memory"));
}

#[test]
fn a_limit_on_file_sizes_ends_no_process_and_leaves_no_part_of_an_entry() {
    passes(Trials::new().command("build-without-room").env("MESA_SHADER_CACHE_DISABLE", "true"));
}

#[test]
fn the_cache_is_private_and_one_that_cannot_be_written_costs_only_time() {
    let trials = Trials::new();
    let build = |seed: u32| passes(&mut trials.command(&format!("share-cache {seed} 2")));
    build(0);
    let dir = files_in(&trials.cache()).remove(0);
    for path in files_in(&dir).iter().chain([&dir]) {
        assert_eq!(fs::metadata(path).unwrap().mode() & 0o077, 0, "{}", path.display());
    }

    // As if a stopped process held the lock.
    let ledger = File::open(dir.join("ledger")).unwrap();
    ledger.lock().unwrap();
    build(1);
    drop(ledger);

    // Permissions do not stop root from writing, so each file also becomes a directory.
    for path in files_in(&dir) {
        fs::remove_file(&path).and_then(|()| fs::create_dir(&path)).unwrap();
    }
    fs::set_permissions(&dir, Permissions::from_mode(0o500)).unwrap();
    build(0);
    fs::set_permissions(&dir, Permissions::from_mode(0o700)).unwrap();
}
