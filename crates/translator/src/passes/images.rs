//! Gives every image operation one particular image.
//!
//! OpenCL C cannot choose between images, but an optimiser that merges two reads does. Vulkan binds
//! each image apart, so such an operation becomes a branch over the arguments that it may mean.
//!
//! Needs: calls inlined.
//! Leaves: no [`Op::ImageQuery`], and a constant as every image operand.

use super::{Context, Kernel, Result, simplify};
use crate::ir::{self, Builder, CmpOp, Inst, Op, Rewrite, Texel, Ty, Values};
use crate::{ArgKind, ImageAccess, refuse};

/// Whether an operation can apply to an argument.
pub(super) fn suits(op: Op, arg: ArgKind) -> bool {
    match (op, arg) {
        (Op::ImageQuery(_), ArgKind::Image(..)) => true,
        (Op::ImageRead(Texel { shape, .. }), ArgKind::Image(own, access)) => {
            shape == own && access != ImageAccess::Write
        }
        (Op::ImageWrite(Texel { shape, .. }), ArgKind::Image(own, access)) => {
            shape == own && access != ImageAccess::Read
        }
        _ => false,
    }
}

pub(super) fn resolve(cx: Context, kernel: &mut Kernel) -> Result<()> {
    let is_unresolved = |func: &ir::Function, inst: &Inst| {
        matches!(inst.op, Op::ImageQuery(_) | Op::ImageRead(_) | Op::ImageWrite(_))
            && func.constant(inst.args[0]).is_none()
    };
    if !kernel.func.insts().any(|(_, inst)| is_unresolved(&kernel.func, inst)) {
        return Ok(());
    }
    ir::rewrite(&mut kernel.func, |b, value| {
        let inst = b.func[value].clone();
        if !is_unresolved(b.func, &inst) {
            return Ok(Rewrite::Keep);
        }
        let candidates: Vec<u32> = (0..)
            .zip(&kernel.env.info.args)
            .filter(|(_, arg)| suits(inst.op, arg.kind))
            .map(|(index, _)| index)
            .collect();
        if candidates.is_empty() {
            refuse!("no argument is an image that allows an access in the kernel");
        }
        Ok(dispatch(b, &inst, &candidates)
            .first()
            .map_or(Rewrite::Remove, |&result| Rewrite::Replace(result)))
    })?;
    simplify::simplify(cx, &mut kernel.func)
}

/// A binary search of the candidates, which are sorted.
fn dispatch(b: &mut Builder, inst: &Inst, candidates: &[u32]) -> Values {
    if let [only] = *candidates {
        let args: Values = [b.u32(only)].into_iter().chain(inst.args[1..].iter().copied()).collect();
        let result = b.emit(inst.op, inst.ty, &args);
        return (inst.ty != Ty::VOID).then_some(result).into_iter().collect();
    }
    let (low, high) = candidates.split_at(candidates.len() / 2);
    let is_low = b.cmp_imm(CmpOp::ULt, inst.args[0], high[0].into());
    b.if_else(is_low, |b| dispatch(b, inst, low), |b| dispatch(b, inst, high))
}
