//! Seeded random commands against a model that runs them one at a time.

use std::env;

use clinker_testkit::model::run_sequence;

use crate::{harness::session, raw::with_settings};

/// `CLINKER_MODEL_SEEDS` says how many sequences to run.
fn run_sequences(first_seed: u64) {
    let cl = session();
    let count = env::var("CLINKER_MODEL_SEEDS").map_or(3, |count| count.parse().unwrap());
    (first_seed..).take(count).for_each(|seed| run_sequence(&cl, seed));
}

#[test]
fn random_commands_agree_with_a_serial_model() {
    run_sequences(1);
}

#[test]
fn they_agree_when_memory_is_not_unified() {
    if with_settings(&[("CLINKER_MASK", "unified")]) {
        run_sequences(1_000_001);
    }
}
