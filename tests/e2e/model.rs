//! Seeded random commands against a model that runs them one at a time.

use std::{env, thread};

use clinker_examples::Session;
use clinker_testkit::model::run_sequences;

use crate::{harness::session, raw::with_settings};

/// `CLINKER_MODEL_SEEDS` says how many sequences to run in all.
fn run(cl: &Session, first_seed: u64, at_a_time: usize) {
    let count = env::var("CLINKER_MODEL_SEEDS").map_or(3, |count| count.parse().unwrap());
    Vec::from_iter(first_seed..first_seed + count)
        .chunks(at_a_time)
        .for_each(|seeds| run_sequences(cl, seeds));
}

#[test]
fn random_commands_agree_with_a_serial_model() {
    run(&session(), 1, 1);
}

#[test]
fn they_agree_when_memory_is_not_unified() {
    if with_settings(&[("CLINKER_MASK", "unified")]) {
        run(&session(), 1_000_001, 1);
    }
}

#[test]
fn they_agree_side_by_side_on_several_streams_and_threads() {
    if with_settings(&[("CLINKER_MASK", "unified")]) {
        let cl: &Session = &session();
        thread::scope(|scope| {
            scope.spawn(|| run(cl, 2_000_001, 3));
            run(cl, 3_000_001, 2);
        });
    }
}
