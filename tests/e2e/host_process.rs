//! Programs that end, fork or unload the library at awkward times. `tests/trials/host.rs` has them.

use crate::trial::{Trials, passes};

fn is_quiet_and_tidy(trial: &str) {
    let trials = Trials::new();
    assert_eq!(
        passes(
            trials
                .command(trial)
                .env("CLINKER_MASK", "unified")
                .env("MESA_SHADER_CACHE_DISABLE", "true")
                .env_remove("VK_INSTANCE_LAYERS")
        ),
        ""
    );
    assert!(!trials.have_left_something());
}

#[test]
fn static_destructors_may_release_objects() {
    is_quiet_and_tidy("static-destructors");
}

#[test]
fn the_main_thread_may_exit_with_work_in_flight() {
    is_quiet_and_tidy("exit-busy main");
}

#[test]
fn work_may_be_in_flight_at_exit_under_the_validation_layer() {
    let watched = tempfile::tempdir().unwrap();
    passes(Trials::new().command("exit-busy main").envs(clinker_tests::watching_environment(watched.path())));
}

#[test]
fn another_thread_may_exit_with_work_in_flight() {
    is_quiet_and_tidy("exit-busy other");
}

#[test]
fn a_thread_may_exit_while_another_builds() {
    let trials = Trials::new();
    for trial in ["exit-building main", "exit-building other"].repeat(2) {
        passes(trials.command(trial).env("MESA_SHADER_CACHE_DISABLE", "true"));
    }
}

#[test]
fn a_static_destructor_may_wait_for_a_thread_that_builds() {
    passes(&mut Trials::new().command("join-at-exit"));
}

#[test]
fn the_float_mode_reaches_neither_kernels_nor_the_cache() {
    for first in ["early", "late"] {
        let trials = Trials::new();
        for when in [first, "never"] {
            passes(trials.command(&format!("float-mode {when}")).env("MESA_SHADER_CACHE_DISABLE", "true"));
        }
    }
}

#[test]
fn a_program_may_fork_and_exit_while_variants_are_being_made() {
    for how in ["main 10", "main 30", "other 60"] {
        is_quiet_and_tidy(&format!("exit-specialising {how}"));
    }
}

#[test]
fn a_signal_handler_may_exit_while_launches_are_being_recorded() {
    passes(Trials::new().command("exit-within-script").env("CLINKER_MASK", "unified"));
}

#[test]
fn the_library_may_be_closed_while_it_works_and_opened_again() {
    is_quiet_and_tidy("dlclose");
}

#[test]
fn children_forked_from_a_busy_process_get_errors_and_exit() {
    is_quiet_and_tidy("fork");
}

#[test]
fn everything_works_on_a_small_stack() {
    is_quiet_and_tidy("small-stack");
}

#[test]
fn the_threads_of_the_library_take_no_signals() {
    is_quiet_and_tidy("signals");
}
