//! Computes 8- and 16-bit integers in 32 bits, as GPUs do. Drivers' own handling of them is little used,
//! and has been both slower and wrong.
//!
//! Each is held zero-extended: an operation that needs the sign extends it first, and one that may
//! carry into the upper bits clears them afterwards.
//!
//! Needs: memory lowered, which leaves a device without such integers only whole words to access.
//! Leaves: narrow integers only on their way to and from operations that need their width.

use rspirv::spirv::{GlslStd450Op as Glsl, Op as Spv};

use super::{Context, Kernel, Result};
use crate::Target;
use crate::ir::{self, BinOp, Builder, CastOp, CmpOp, Inst, Op, Rewrite, Ty, Value, Values};

impl Target {
    /// Whether this is an integer type that the device does not have.
    pub(crate) fn lacks(&self, ty: Ty) -> bool {
        ty == Ty::I8 && !self.int8 || ty == Ty::I16 && !self.int16
    }
}

pub(super) fn is_narrow(ty: Ty) -> bool {
    ty == Ty::I8 || ty == Ty::I16
}

pub(super) fn widen(cx: Context, kernel: &mut Kernel) -> Result<()> {
    let func = &mut kernel.func;
    if !func.values.iter().any(|inst| is_narrow(inst.ty)) {
        return Ok(());
    }
    // Operands are replaced as the rewrite goes, so their own types are noted first.
    let types = |inst: &Inst| (inst.ty, inst.args.iter().map(|&arg| func[arg].ty).collect());
    let narrow: rustc_hash::FxHashMap<Value, (Ty, Vec<Ty>)> = (func.insts())
        .filter(|(_, inst)| is_narrow(inst.ty) || inst.args.iter().any(|&arg| is_narrow(func[arg].ty)))
        .map(|(value, inst)| (value, types(inst)))
        .collect();
    // Undefined upper bits would spoil the other parts of a join.
    for inst in func.values.iter_mut().filter(|inst| is_narrow(inst.ty) && inst.op == Op::Undef) {
        inst.op = Op::Const(0);
    }
    func.retype(Ty::I8, Ty::I32);
    func.retype(Ty::I16, Ty::I32);
    ir::rewrite(func, |b, value| {
        let Some((ty, arg_types)) = narrow.get(&value) else { return Ok(Rewrite::Keep) };
        let inst = b.func[value].clone();
        let is_present = !arg_types.iter().chain([ty]).any(|&ty| cx.target.lacks(ty));
        let apply = if needs_width(inst.op) && is_present { at_own_width } else { in_words };
        Ok(Rewrite::Replace(apply(b, inst, *ty, arg_types)))
    })
}

fn needs_width(op: Op) -> bool {
    op.mem().is_some()
        || op.is_matrix()
        || matches!(op, Op::Cast(CastOp::Bitcast) | Op::Subgroup(..) | Op::Lane(_))
}

fn at_own_width(b: &mut Builder, inst: Inst, ty: Ty, arg_types: &[Ty]) -> Value {
    let restore = |(arg, &ty): (Value, &Ty)| if is_narrow(ty) { b.slice(arg, 0, ty) } else { arg };
    let args: Values = inst.args.into_iter().zip(arg_types).map(restore).collect();
    let result = b.emit(inst.op, ty, &args);
    if is_narrow(ty) { b.resize(result, Ty::I32, false) } else { result }
}

fn in_words(b: &mut Builder, Inst { op, ty: wide, args }: Inst, ty: Ty, arg_types: &[Ty]) -> Value {
    let extend =
        |(arg, &ty): (Value, &Ty)| if is_signed(op) && is_narrow(ty) { extend_sign(b, arg, ty) } else { arg };
    let args: Values = args.into_iter().zip(arg_types).map(extend).collect();
    let result = match op {
        Op::Cast(op @ (CastOp::ZExt | CastOp::SExt)) => b.resize(args[0], wide, op == CastOp::SExt),
        Op::Slice(offset) => {
            let shifted = b.bin_imm(BinOp::LShr, args[0], 8 * u64::from(offset));
            b.resize(shifted, wide, false)
        }
        Op::Join => join(b, &args, arg_types, wide),
        _ => b.emit(op, wide, &args),
    };
    if is_narrow(ty) && !stays_within(op) { b.bin_imm(BinOp::And, result, ty.mask()) } else { result }
}

/// Builds a long as two words.
fn join(b: &mut Builder, parts: &[Value], types: &[Ty], ty: Ty) -> Value {
    let (mut words, mut offset) = ([b.u32(0); 2], 0);
    for (&part, part_type) in parts.iter().zip(types) {
        let (word, shift) = (offset as usize / 32, u64::from(offset % 32));
        let placed = b.bin_imm(BinOp::Shl, part, shift);
        words[word] = b.bin(BinOp::Or, words[word], placed);
        offset += part_type.bits();
        if word == 0 && offset > 32 {
            words[1] = b.bin_imm(BinOp::LShr, part, 32 - shift);
        }
    }
    b.emit(Op::Join, ty, &words[..ty.size() as usize / 4])
}

/// Whether an operation on zero-extended values gives one.
fn stays_within(op: Op) -> bool {
    use BinOp::*;
    matches!(
        op,
        Op::Bin(And | Or | Xor | LShr)
            | Op::Glsl(Glsl::UMin | Glsl::UMax)
            | Op::Cast(CastOp::ZExt)
            | Op::Select
            | Op::Join
    )
}

fn is_signed(op: Op) -> bool {
    matches!(
        op,
        Op::Bin(BinOp::SDiv | BinOp::SRem | BinOp::AShr)
            | Op::Cmp(CmpOp::SLt | CmpOp::SLe)
            | Op::Cast(CastOp::SExt | CastOp::SToF)
            | Op::Glsl(Glsl::SMin | Glsl::SMax | Glsl::SClamp | Glsl::SAbs | Glsl::SSign)
            | Op::Subgroup(Spv::GroupNonUniformSMin | Spv::GroupNonUniformSMax, _)
    )
}

fn extend_sign(b: &mut Builder, value: Value, ty: Ty) -> Value {
    let spare = u64::from(32 - ty.bits());
    let raised = b.bin_imm(BinOp::Shl, value, spare);
    b.bin_imm(BinOp::AShr, raised, spare)
}
