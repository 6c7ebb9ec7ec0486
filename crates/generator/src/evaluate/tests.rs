use super::{Undefined, compile};
use crate::{
    features::Features,
    launch::{Allocation, Argument, Launch},
    number::{ULONG, lane_bits},
};

/// Runs two groups of two work-items, with `out` and `same` in one buffer of zeros.
fn run(body: &str) -> Result<Vec<u64>, Undefined> {
    let source = format!(
        "kernel void k(global ulong *out, global ulong *same) {{
            local int tile[2];
            int i = get_global_id(0), me = get_local_id(0);
            {body}
        }}"
    );
    let launch = Launch {
        offset: vec![0],
        global: vec![4],
        local: vec![2],
        arguments: vec![Argument::Global { allocation: 0, offset: 0 }; 2],
        allocations: vec![Allocation { element: ULONG, seed: None, compared: true }],
        svm: false,
    };
    let trial = compile(&source, &Features(Vec::new())).unwrap().run(&launch)?;
    Ok(trial.wanted[0].chunks(8).take(4).map(lane_bits).collect())
}

#[test]
fn expressions_have_the_values_that_the_specification_gives() {
    for (expression, value) in [
        ("-1 < 1u", 0),
        ("(uchar)200 + (uchar)100", 300),
        ("-7 / 2 * 10 + -7 % 2", -31i64 as u64),
        ("1u << 33", 2),
        ("(out + 1 == &same[1]) + 2 * (out < same + 1)", 3),
        ("((int2)(1, 5) < (int2)3).s0", u64::MAX),
        ("mul_hi(0xfffffffffffffffful, 0xfffffffffffffffful)", u64::MAX - 1),
        ("as_ushort((half)0x801p-11f)", 0x3c00),
        ("as_ushort(convert_half_rtp(0x801p-11f))", 0x3c01),
        ("as_ushort((half)65520)", 0x7c00),
        ("as_ushort(convert_half_rtz(65520))", 0x7bff),
        ("as_uint(convert_float_rtn(-16777217))", 0xcb80_0001),
        ("as_uint((float)0x8000008000000001ul)", 0x5f00_0001),
        ("as_uint(-0.0f + 0.0f)", 0),
        ("as_ulong(0x5p-1074)", 5),
        ("convert_int_sat(NAN) + convert_uchar_sat_rte(2.5f)", 2),
        ("convert_ulong_sat(INFINITY)", u64::MAX),
    ] {
        assert_eq!(run(&format!("out[i] = {expression};")), Ok(vec![value; 4]), "{expression}");
    }
}

#[test]
fn barriers_order_what_they_fence() {
    let swap = "tile[me] = i; barrier(CLK_LOCAL_MEM_FENCE); out[i] = tile[1 - me];";
    assert_eq!(run(swap), Ok(vec![1, 0, 3, 2]));
    let add = "if (me) out[i - 1] = 5; barrier(CLK_GLOBAL_MEM_FENCE); same[i] += i;";
    assert_eq!(run(add), Ok(vec![5, 1, 7, 3]));
    assert_eq!(run(&add.replace("GLOBAL", "LOCAL")), Err("a data race"));
    assert_eq!(run(&add.replace("if (me) out[i - 1]", "out[3 - i]")), Err("a data race"));
}

#[test]
fn what_opencl_leaves_open_is_refused() {
    for (body, reason) in [
        ("out[i] = same[i + 1];", "a data race"),
        ("uint old = out[i]; barrier(CLK_LOCAL_MEM_FENCE); out[i] = old + same[i + 1];", "a data race"),
        ("out[i] = tile[me];", "local memory that was never written"),
        ("out[i - 1] = 1;", "a stray access"),
        ("tile[i] = 1;", "an index out of range"),
        ("if (me) barrier(CLK_LOCAL_MEM_FENCE);", "a barrier that some work-items miss"),
        ("out[i] = 0x7ffffffe + i;", "signed overflow"),
        ("out[i] = (uint)-1.0f;", "a conversion out of range"),
        ("out[i] = as_uint(NAN);", "the bits of a NaN"),
        ("out[i] = 0x1p-126f / 2 > 0;", "a subnormal"),
        ("out[i] = 0.1f * 3 + 1;", "a product that may be contracted"),
        ("while (1) {}", "too many steps"),
    ] {
        assert_eq!(run(body), Err(reason), "{body}");
    }
}
