//! Sub-group arithmetic on longs, which cannot be done a word at a time.

use rspirv::spirv::{GlslStd450Op as Glsl, Op as Spv};

use crate::ir::{BinOp, Builder, Inst, Op, Ty, Value};
use crate::passes::subgroups::combine_in_turn;

/// What replaces an instruction, if it is such arithmetic. The longs in that are still to be split.
pub(super) fn spell_out(b: &mut Builder, value: Value, subgroup_size: u32) -> Option<Value> {
    let Inst { op: Op::Subgroup(op, Some(operation)), ty: Ty::I64, .. } = b.func[value] else { return None };
    let inst = b.func[value].clone();
    let (step, identity) = match op {
        Spv::GroupNonUniformIAdd => return Some(sum(b, inst)),
        Spv::GroupNonUniformIMul => (Op::Bin(BinOp::Mul), 1),
        Spv::GroupNonUniformUMin => (Op::Glsl(Glsl::UMin), u64::MAX),
        Spv::GroupNonUniformUMax => (Op::Glsl(Glsl::UMax), 0),
        Spv::GroupNonUniformSMin => (Op::Glsl(Glsl::SMin), i64::MAX as u64),
        Spv::GroupNonUniformSMax => (Op::Glsl(Glsl::SMax), i64::MIN as u64),
        _ => return None,
    };
    let identity = b.u64(identity);
    Some(combine_in_turn(b, operation, &inst.args, step, identity, subgroup_size))
}

/// Sums three fields of 24 bits, each in a word. That has room for the carries of 128 lanes, the most there can be.
fn sum(b: &mut Builder, Inst { op, mut args, .. }: Inst) -> Value {
    let whole = args[0];
    [0, 24, 48].into_iter().fold(b.u64(0), |total, shift| {
        let shifted = b.bin_imm(BinOp::LShr, whole, shift);
        let word = b.resize(shifted, Ty::I32, false);
        args[0] = b.bin_imm(BinOp::And, word, (1 << 24) - 1);
        let sum = b.emit(op, Ty::I32, &args);
        let sum = b.resize(sum, Ty::I64, false);
        let placed = b.bin_imm(BinOp::Shl, sum, shift);
        b.bin(BinOp::Add, total, placed)
    })
}
