//! The maths functions, within OpenCL's bounds.

use std::env;

use clinker_examples::sys::*;
use clinker_testkit::{Outcome, accuracy::SETS};

use crate::{
    harness::session,
    raw::{on_profiles, run_tests},
};

fn check(name: &str, is_wanted: impl Fn(&str) -> bool) {
    match SETS.iter().find(|set| set.name == name).unwrap().run(&session(), is_wanted).unwrap() {
        Outcome::Passed(text) | Outcome::Skipped(text) => println!("{}", text.trim_end()),
        Outcome::Failed { symptom, .. } => panic!("{symptom}"),
    }
}

#[test]
fn half_functions_are_within_their_bounds() {
    check("half-functions", |_| true);
}

#[test]
fn float_functions_are_within_their_bounds() {
    check("float-functions", |_| true);
}

#[test]
fn double_functions_are_within_their_bounds() {
    check("double-functions", |_| true);
}

#[test]
fn division_and_square_roots_round_correctly_where_they_must() {
    check("float-rounding", |_| true);
    check("double-rounding", |_| true);
}

#[test]
fn doubles_underflow_gradually() {
    check("double-underflow", |_| true);
}

#[test]
fn doubles_divide_correctly_on_a_driver_that_fuses_but_divides_roughly() {
    if on_profiles(["rdna2"]).is_some() {
        check("double-rounding", |_| true);
        check("double-underflow", |text| text.contains('/'));
    }
}

/// The profile keeps them only where Vulkan says that it must. The sets check them once the device reports them.
#[test]
fn floats_underflow_gradually_on_a_driver_that_preserves_them_and_fuses() {
    let Some(profile) = on_profiles(["rdna2", "radv", "anv"]) else { return };
    let config: cl_device_fp_config = session().device.info(CL_DEVICE_SINGLE_FP_CONFIG).unwrap().value();
    assert_eq!(config & CL_FP_DENORM != 0, profile == "rdna2");
    if profile == "rdna2" {
        check("float-functions", |_| true);
        check("float-rounding", |_| true);
    }
}

/// The functions that lean hardest on both. `CLINKER_TEST_PROFILE=radv` does the same to the other tests.
#[test]
fn a_driver_may_split_fma_and_divide_doubles_roughly() {
    if !env::var("CLINKER_TEST_PROFILE").is_ok_and(|name| name == "radv") {
        // The layer's memory types need a driver whose first suits everything.
        if session().device.info(CL_DEVICE_NAME).unwrap().text().contains("llvmpipe") {
            run_tests(
                &["accuracy::a_driver_may_split_fma_and_divide_doubles_roughly"],
                &[("CLINKER_TEST_PROFILE", "radv")],
            );
        }
        return;
    }
    let (cl, a) = (session(), 1.0 + f32::EPSILON);
    let kernel = cl.kernel("kernel void k(global float *p) { p[0] = mad(p[0], p[0], p[1]); }", "k").unwrap();
    let operands = cl.context.buffer_from(&[a, -a * a]).unwrap();
    kernel.set_args(&[&operands]).unwrap();
    cl.queue.task(&kernel).unwrap();
    assert_eq!(cl.queue.read::<f32>(&operands).unwrap()[0], 0.0, "the layer does not split");

    let is_delicate = |text: &str| {
        ["fma(", "sin(", "pow(", "fmod(", "erf(", "log(", "hypot(", "x / y", "sqrt("]
            .iter()
            .any(|name| text.starts_with(name))
    };
    check("float-functions", is_delicate);
    check("double-functions", is_delicate);
}
