//! `clSetProgramSpecializationConstant`, for every type and through composites and operations.

use std::ptr;

use clinker_examples::{Program, Session, assemble, call, sys::*};

use crate::harness::session;

const OTHER_FLAG_ID: u32 = 4_000_000_000;

/// A value for each constant of `spec_constants.spvasm`.
#[derive(Clone, Copy)]
struct Values {
    flag: u8,
    other_flag: u8,
    byte: u8,
    short: i16,
    int: i32,
    long: u64,
    half_bits: u16,
    float: f32,
    double: f64,
}

const DEFAULTS: Values = Values {
    flag: 0,
    other_flag: 1,
    byte: 1,
    short: 2,
    int: 3,
    long: 4,
    half_bits: 0x3c00,
    float: 6.0,
    double: 7.0,
};

const CHOSEN: Values = Values {
    flag: 1,
    other_flag: 1,
    byte: 0xf3,
    short: -30_000,
    int: -123_456_789,
    long: 0xfedc_ba98_7654_3210,
    half_bits: 0xc248,
    float: 0.1,
    double: 1.0 + f64::EPSILON,
};

impl Values {
    fn set(self, program: &Program) {
        program.specialize(0, self.flag).unwrap();
        program.specialize(1, self.byte).unwrap();
        program.specialize(2, self.short).unwrap();
        program.specialize(3, self.int).unwrap();
        program.specialize(4, self.long).unwrap();
        program.specialize(5, self.half_bits).unwrap();
        program.specialize(6, self.float).unwrap();
        program.specialize(7, self.double).unwrap();
        program.specialize(OTHER_FLAG_ID, self.other_flag).unwrap();
    }

    fn expected(self) -> Vec<u64> {
        let word = |value: i32| u64::from(value as u32);
        let pair = |low: i32, high: i32| word(low) | word(high) << 32;
        let sum = self.long.wrapping_add_signed(self.short.into());
        vec![
            self.byte.into(),
            (self.short as u16).into(),
            word(self.int),
            self.long,
            self.half_bits.into(),
            self.float.to_bits().into(),
            self.double.to_bits(),
            if self.flag != 0 { word(self.int) } else { 10 },
            if self.flag != 0 && self.other_flag != 0 { 2 } else { 10 },
            self.byte.wrapping_mul(self.byte).into(),
            word(self.int / 10),
            f64::from(self.float).to_bits(),
            pair(10, self.int),
            pair(self.int + 10, self.int + 10),
            sum,
            // The struct.
            self.byte.into(),
            self.long,
            sum,
            self.double.to_bits(),
        ]
    }
}

fn program(cl: &Session) -> Program {
    cl.context.program_from_il(&assemble(include_str!("spec_constants.spvasm"), "1.0").unwrap()).unwrap()
}

fn run(cl: &Session, program: &Program) -> Vec<u64> {
    let out = cl.context.buffer_from(&[0u64; 19]).unwrap();
    let kernel = program.kernel("report").unwrap();
    kernel.set_arg(0, &out).unwrap();
    cl.queue.task(&kernel).unwrap();
    let mut values = cl.queue.read::<u64>(&out).unwrap();
    // The struct's first member is followed by padding.
    values[15] &= 0xff;
    values
}

fn build_and_run(cl: &Session, program: &Program) -> Vec<u64> {
    program.build("").unwrap();
    run(cl, program)
}

#[test]
fn every_type_takes_its_value_at_each_rebuild() {
    let cl = session();
    let program = program(&cl);
    assert_eq!(build_and_run(&cl, &program), DEFAULTS.expected());
    // Any byte but zero is true.
    for values in [CHOSEN, Values { flag: 0x80, other_flag: 0, ..CHOSEN }, DEFAULTS] {
        values.set(&program);
        assert_eq!(build_and_run(&cl, &program), values.expected());
    }
}

#[test]
fn a_value_waits_for_the_next_build_and_the_others_stay() {
    let cl = session();
    let program = program(&cl);
    CHOSEN.set(&program);
    program.build("").unwrap();
    program.specialize(3, 1).unwrap();
    program.specialize(3, 77).unwrap();
    assert_eq!(run(&cl, &program), CHOSEN.expected());
    assert_eq!(build_and_run(&cl, &program), Values { int: 77, ..CHOSEN }.expected());
}

#[test]
fn programs_from_one_module_keep_their_own_values() {
    let cl = session();
    let (chosen, untouched) = (program(&cl), program(&cl));
    CHOSEN.set(&chosen);
    assert_eq!(build_and_run(&cl, &chosen), CHOSEN.expected());
    assert_eq!(build_and_run(&cl, &untouched), DEFAULTS.expected());
}

#[test]
fn bad_requests_are_refused_and_change_nothing() {
    let cl = session();
    let program = program(&cl);
    for id in [8, u32::MAX] {
        assert_eq!(program.specialize(id, 1u32).unwrap_err().code, CL_INVALID_SPEC_ID);
    }
    for (id, right_size) in [(0, 1), (1, 1), (2, 2), (3, 4), (4, 8), (5, 2), (6, 4), (7, 8)] {
        for size in [0, 1, 2, 4, 8, 16].into_iter().filter(|&size| size != right_size) {
            let refused = program.specialize_bytes(id, &[9; 16][..size]).unwrap_err();
            assert_eq!(refused.code, CL_INVALID_VALUE, "{size} bytes for constant {id}");
        }
    }
    // SAFETY: the null value is the mistake under test.
    let null =
        unsafe { call!(cl.library, clSetProgramSpecializationConstant(program.raw(), 3, 4, ptr::null())) };
    assert_eq!(null, CL_INVALID_VALUE);
    assert_eq!(build_and_run(&cl, &program), DEFAULTS.expected());

    let from_source = cl.context.program_from_source("kernel void idle() {}").unwrap();
    assert_eq!(from_source.specialize(3, 1u32).unwrap_err().code, CL_INVALID_PROGRAM);
    from_source.build("").unwrap();
    assert_eq!(from_source.specialize(3, 1u32).unwrap_err().code, CL_INVALID_PROGRAM);
}
