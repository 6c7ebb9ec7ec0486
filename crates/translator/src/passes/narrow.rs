//! Computes 8- and 16-bit integers in 32 bits, on a device that lacks them.
//!
//! Each is held zero-extended: an operation that needs the sign extends it first, and one that may
//! carry into the upper bits clears them afterwards.
//!
//! Needs: memory lowered, which leaves such a device only whole words to access.
//! Leaves: no value of a type that the device lacks.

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

pub(super) fn widen(cx: Context, kernel: &mut Kernel) -> Result<()> {
    let (func, target) = (&mut kernel.func, cx.target);
    if !func.values.iter().any(|inst| target.lacks(inst.ty)) {
        return Ok(());
    }
    // Operands are replaced as the rewrite goes, so their own types are noted first.
    let types = |inst: &Inst| (inst.ty, inst.args.iter().map(|&arg| func[arg].ty).collect());
    let narrow: rustc_hash::FxHashMap<Value, (Ty, Vec<Ty>)> = (func.insts())
        .filter(|(_, inst)| target.lacks(inst.ty) || inst.args.iter().any(|&arg| target.lacks(func[arg].ty)))
        .map(|(value, inst)| (value, types(inst)))
        .collect();
    for inst in func.values.iter_mut().filter(|inst| target.lacks(inst.ty)) {
        inst.ty = Ty::I32;
        // Undefined upper bits would spoil the other parts of a join.
        if inst.op == Op::Undef {
            inst.op = Op::Const(0);
        }
    }
    ir::rewrite(func, |b, value| {
        let Some((ty, arg_types)) = narrow.get(&value) else { return Ok(Rewrite::Keep) };
        let Inst { op, ty: wide, args } = b.func[value].clone();
        let extend = |(arg, &ty): (Value, &Ty)| {
            if is_signed(op) && target.lacks(ty) { extend_sign(b, arg, ty) } else { arg }
        };
        let args: Values = args.into_iter().zip(arg_types).map(extend).collect();
        let result = match op {
            Op::Cast(op @ (CastOp::ZExt | CastOp::SExt)) => b.resize(args[0], wide, op == CastOp::SExt),
            Op::Slice(offset) => {
                let shifted = b.bin_imm(BinOp::LShr, args[0], 8 * u64::from(offset));
                b.resize(shifted, wide, false)
            }
            Op::Join => args.iter().zip(arg_types).rev().fold(b.constant(wide, 0), |high, (&part, ty)| {
                let (high, part) =
                    (b.bin_imm(BinOp::Shl, high, ty.bits().into()), b.resize(part, wide, false));
                b.bin(BinOp::Or, high, part)
            }),
            _ => b.emit(op, wide, &args),
        };
        Ok(Rewrite::Replace(if target.lacks(*ty) {
            b.bin_imm(BinOp::And, result, ty.mask())
        } else {
            result
        }))
    })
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
