//! Plants the driver's bug that `CLINKER_TEST_BUG` names, to show that tests find it.

use std::{env, sync::LazyLock};

use crate::spirv::*;

const OP_STORE: u32 = 62;
const OP_GROUP_I_ADD: u32 = 349;
const BUILT_IN: u32 = 11;
const GLOBAL_ID: u32 = 28;
const ALIGNED: u32 = 2;
const REDUCE: u32 = 0;
const INCLUSIVE_SCAN: u32 = 1;
const EXCLUSIVE_SCAN: u32 = 2;

type Bug = fn(&[u32]) -> Vec<u32>;

pub(crate) static BUG: LazyLock<Option<Bug>> = LazyLock::new(|| {
    Some(match env::var("CLINKER_TEST_BUG").ok()?.as_str() {
        "split-fma" => split_fma,
        "dropped-store" => drop_store,
        "reversed-scan" => reverse_scans,
        other => panic!("CLINKER_TEST_BUG names no bug: {other}"),
    })
});

/// Splits both kinds of fma, but only in shaders that read the global id. The library's probes do not, so they
/// find nothing to work around.
fn split_fma(module: &[u32]) -> Vec<u32> {
    let reads_ids = instructions(module).any(|inst| matches!(inst, (OP_DECORATE, [_, BUILT_IN, GLOBAL_ID])));
    rewrite(module, |out, opcode, operands| match (opcode, operands) {
        (OP_EXT_INST, &[ty, sum, _, GLSL_FMA, a, b, c]) | (OP_FMA, &[ty, sum, a, b, c]) if reads_ids => {
            out.put_split_fma(ty, sum, [a, b, c]);
        }
        _ => out.put(opcode, operands),
    })
}

/// Leaves out each shader's last store through a device address. Only those state their alignment.
fn drop_store(module: &[u32]) -> Vec<u32> {
    let is_global =
        |inst: &(u32, &[u32])| matches!(inst, (OP_STORE, [_, _, flags, ..]) if flags & ALIGNED != 0);
    let last = instructions(module).filter(is_global).last().map(|(_, operands)| operands.as_ptr());
    rewrite(module, |out, opcode, operands| {
        if Some(operands.as_ptr()) != last {
            out.put(opcode, operands);
        }
    })
}

/// Makes sums of integers run from a sub-group's last lane to its first.
fn reverse_scans(module: &[u32]) -> Vec<u32> {
    rewrite(module, |out, opcode, operands| match (opcode, operands) {
        (OP_GROUP_I_ADD, &[ty, result, scope, kind @ (INCLUSIVE_SCAN | EXCLUSIVE_SCAN), value]) => {
            let total = out.value(opcode, ty, &[scope, REDUCE, value]);
            let rest = out.value(opcode, ty, &[scope, INCLUSIVE_SCAN + EXCLUSIVE_SCAN - kind, value]);
            out.put(OP_I_SUB, &[ty, result, total, rest]);
        }
        _ => out.put(opcode, operands),
    })
}
