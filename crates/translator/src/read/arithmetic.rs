//! Arithmetic, comparisons and selection, lane by lane.

use rspirv::spirv::{Decoration, Op as Spv};
use smallvec::smallvec;

use super::{Reader, Result};
use crate::ir::{BinOp, Builder, CmpOp, Op, Ty, Value, Values};
use crate::spirv::Instruction;

pub(super) fn read(r: &mut Reader, inst: Instruction) -> Result<Option<Values>> {
    if let Some(sum) = signed_sum(r, inst)? {
        return Ok(Some(smallvec![sum]));
    }
    if let Some(op) = binary(inst.op) {
        let float = matches!(op, BinOp::FAdd | BinOp::FSub | BinOp::FMul);
        let op = if float && r.relaxed() { Op::Relaxed(op) } else { Op::Bin(op) };
        return r.lanewise(inst, [0, 1], |r, ty, args| Ok(r.b.emit(op, ty, &args))).map(Some);
    }
    if let Some((op, order, negate)) = comparison(inst.op) {
        let compare = |r: &mut Reader, _, [a, b]: [Value; 2]| {
            let result = r.b.cmp(op, a, b);
            Ok(r.b.bin_imm(BinOp::Xor, result, negate.into()))
        };
        return r.lanewise(inst, order, compare).map(Some);
    }
    let lanes = match inst.op {
        Spv::Not | Spv::LogicalNot => r.lanewise(inst, [0], |r, _, [a]| Ok(r.b.not(a))),
        Spv::FNegate => r.lanewise(inst, [0], |r, ty, args| Ok(r.b.core(Spv::FNegate, ty, &args))),
        Spv::SNegate => r.lanewise(inst, [0], |r, ty, [a]| {
            let zero = r.b.constant(ty, 0);
            Ok(r.b.bin(BinOp::Sub, zero, a))
        }),
        Spv::SMod => r.lanewise(inst, [0, 1], |r, _, [a, b]| Ok(signed_modulo(&mut r.b, a, b))),
        Spv::FOrdNotEqual | Spv::FUnordEqual => r.lanewise(inst, [0, 1], |r, _, [a, b]| {
            let (less, greater) = (r.b.cmp(CmpOp::FLt, a, b), r.b.cmp(CmpOp::FLt, b, a));
            let differ = r.b.bin(BinOp::Or, less, greater);
            Ok(r.b.bin_imm(BinOp::Xor, differ, (inst.op == Spv::FUnordEqual).into()))
        }),
        Spv::Select => r.lanewise(inst, [0, 1, 2], |r, _, [test, yes, no]| Ok(r.b.select(test, yes, no))),
        Spv::Any | Spv::All => {
            let op = if inst.op == Spv::Any { BinOp::Or } else { BinOp::And };
            let start = r.b.constant(Ty::BOOL, (op == BinOp::And).into());
            Ok(smallvec![
                r.operand(inst, 0)?.into_iter().fold(start, |so_far, lane| r.b.bin(op, so_far, lane))
            ])
        }
        Spv::ExpectKHR => r.operand(inst, 0),
        Spv::AssumeTrueKHR => Ok(Values::new()),
        _ => return Ok(None),
    };
    lanes.map(Some)
}

/// A sum of `int` values that cannot overflow. As an index, its constant part can then move into the address.
fn signed_sum(r: &mut Reader, inst: Instruction) -> Result<Option<Value>> {
    if !matches!(inst.op, Spv::IAdd | Spv::ISub)
        || r.result(inst)? != (Ty::I32, 1)
        || !r.unit.module.is_decorated(inst.id, Decoration::NoSignedWrap)
    {
        return Ok(None);
    }
    let (left, right) = (r.scalar(inst, 0)?, r.scalar(inst, 1)?);
    let negated = r.b.func.constant(right).and_then(|bits| (bits as i32).checked_neg());
    Ok(match (inst.op, negated) {
        (Spv::IAdd, _) => Some(r.b.bin(BinOp::SignedAdd, left, right)),
        (_, negated) => negated.map(|negated| r.b.bin_imm(BinOp::SignedAdd, left, negated as u64)),
    })
}

/// The remainder with the sign of the divisor.
fn signed_modulo(b: &mut Builder, dividend: Value, divisor: Value) -> Value {
    let remainder = b.bin(BinOp::SRem, dividend, divisor);
    let signs = b.bin(BinOp::Xor, remainder, divisor);
    let (opposite, nonzero) = (b.cmp_imm(CmpOp::SLt, signs, 0), b.cmp_imm(CmpOp::Ne, remainder, 0));
    let wrong_side = b.bin(BinOp::And, opposite, nonzero);
    let moved = b.bin(BinOp::Add, remainder, divisor);
    b.select(wrong_side, moved, remainder)
}

/// The IR's operation.
pub(crate) fn binary(op: Spv) -> Option<BinOp> {
    Some(match op {
        Spv::IAdd => BinOp::Add,
        Spv::ISub => BinOp::Sub,
        Spv::IMul => BinOp::Mul,
        Spv::UDiv => BinOp::UDiv,
        Spv::SDiv => BinOp::SDiv,
        Spv::UMod => BinOp::URem,
        Spv::SRem => BinOp::SRem,
        Spv::BitwiseAnd | Spv::LogicalAnd => BinOp::And,
        Spv::BitwiseOr | Spv::LogicalOr => BinOp::Or,
        Spv::BitwiseXor => BinOp::Xor,
        Spv::ShiftLeftLogical => BinOp::Shl,
        Spv::ShiftRightLogical => BinOp::LShr,
        Spv::ShiftRightArithmetic => BinOp::AShr,
        Spv::FAdd => BinOp::FAdd,
        Spv::FSub => BinOp::FSub,
        Spv::FMul | Spv::VectorTimesScalar => BinOp::FMul,
        _ => return None,
    })
}

/// The IR's comparison, the order of its operands, and whether its result is negated.
pub(crate) fn comparison(op: Spv) -> Option<(CmpOp, [usize; 2], bool)> {
    const SAME: [usize; 2] = [0, 1];
    const SWAPPED: [usize; 2] = [1, 0];
    Some(match op {
        Spv::IEqual | Spv::LogicalEqual | Spv::PtrEqual => (CmpOp::Eq, SAME, false),
        Spv::INotEqual | Spv::LogicalNotEqual | Spv::PtrNotEqual => (CmpOp::Ne, SAME, false),
        Spv::ULessThan => (CmpOp::ULt, SAME, false),
        Spv::ULessThanEqual => (CmpOp::ULe, SAME, false),
        Spv::UGreaterThan => (CmpOp::ULt, SWAPPED, false),
        Spv::UGreaterThanEqual => (CmpOp::ULe, SWAPPED, false),
        Spv::SLessThan => (CmpOp::SLt, SAME, false),
        Spv::SLessThanEqual => (CmpOp::SLe, SAME, false),
        Spv::SGreaterThan => (CmpOp::SLt, SWAPPED, false),
        Spv::SGreaterThanEqual => (CmpOp::SLe, SWAPPED, false),
        Spv::FOrdEqual => (CmpOp::FEq, SAME, false),
        Spv::FUnordNotEqual => (CmpOp::FNe, SAME, false),
        Spv::FOrdLessThan => (CmpOp::FLt, SAME, false),
        Spv::FOrdLessThanEqual => (CmpOp::FLe, SAME, false),
        Spv::FOrdGreaterThan => (CmpOp::FLt, SWAPPED, false),
        Spv::FOrdGreaterThanEqual => (CmpOp::FLe, SWAPPED, false),
        Spv::FUnordLessThan => (CmpOp::FLe, SWAPPED, true),
        Spv::FUnordLessThanEqual => (CmpOp::FLt, SWAPPED, true),
        Spv::FUnordGreaterThan => (CmpOp::FLe, SAME, true),
        Spv::FUnordGreaterThanEqual => (CmpOp::FLt, SAME, true),
        _ => return None,
    })
}
