//! Keeps subnormal doubles on a device that flushes them, since OpenCL requires them of every device.
//!
//! Each operation that a flush could change calls `shaders/builtins/maths/subnormal.h`. Relaxed maths
//! may flush, so [`Target::flushes_doubles`](crate::Target) is then off. Sub-group operations that
//! compute with doubles are first spelt out, as shuffles and plain arithmetic.
//!
//! Needs: calls inlined, and float atomics lowered.

use rspirv::spirv::{GlslStd450Op as Glsl, Op as Spv};

use super::subgroups::combine_in_turn;
use super::{Context, Kernel, Result, simplify};
use crate::ir::{self, BinOp, Builder, CmpOp, Function, Inst, Op, Rewrite, Ty, Value};
use crate::link::LIBRARY;
use crate::read::subgroup;

/// Beside a number of this size, a subnormal one can change neither a sum nor a comparison.
const SWAMPING: f64 = 1e-200;

pub(super) fn keep(cx: Context, kernel: &mut Kernel) -> Result<()> {
    let func = &mut kernel.func;
    if !cx.target.flushes_doubles {
        return Ok(());
    }
    ir::rewrite(func, |b, value| Ok(spell_out(b, b.func[value].clone(), cx.target.subgroup_size).into()))?;
    if !func.insts().any(|(_, inst)| helper(func, inst).is_some()) {
        return Ok(());
    }
    ir::rewrite(func, |b, value| {
        let Some(name) = helper(b.func, &b.func[value]) else { return Ok(Rewrite::Keep) };
        let Inst { op, ty, mut args } = b.func[value].clone();
        if op == Op::Bin(BinOp::FSub) {
            args[1] = b.core(Spv::FNegate, ty, &args[1..]);
        }
        let call = b.emit(Op::Call(LIBRARY.functions[name]), Ty::VOID, &args);
        let result = |b: &mut Builder, lane| b.emit(Op::Lane(lane), Ty::F64, &[call]);
        Ok(Rewrite::Replace(match op {
            Op::Cmp(op) => {
                let (left, right) = (result(b, 0), result(b, 1));
                b.cmp(op, left, right)
            }
            _ => result(b, 0),
        }))
    })?;
    cx.inliner.inline_calls(cx, func)?;
    simplify::simplify(cx, func)
}

/// What replaces a sub-group operation, if it computes with doubles.
fn spell_out(b: &mut Builder, inst: Inst, subgroup_size: u32) -> Option<Value> {
    let Op::Subgroup(op, operation) = inst.op else { return None };
    let value = *inst.args.first().filter(|&&arg| b.ty(arg) == Ty::F64)?;
    let (step, identity) = match op {
        Spv::GroupNonUniformFAdd => (Op::Bin(BinOp::FAdd), 0.0),
        Spv::GroupNonUniformFMul => (Op::Bin(BinOp::FMul), 1.0),
        Spv::GroupNonUniformFMin => (Op::Glsl(Glsl::NMin), f64::INFINITY),
        Spv::GroupNonUniformFMax => (Op::Glsl(Glsl::NMax), f64::NEG_INFINITY),
        Spv::GroupNonUniformAllEqual => {
            let first = subgroup(b, Spv::GroupNonUniformBroadcastFirst, Ty::F64, &[value]);
            let equal = b.cmp(CmpOp::FEq, value, first);
            return Some(subgroup(b, Spv::GroupNonUniformAll, Ty::BOOL, &[equal]));
        }
        _ => return None,
    };
    let identity = b.float(Ty::F64, identity);
    Some(combine_in_turn(b, operation?, &inst.args, step, identity, subgroup_size))
}

/// The library function that an instruction needs, if any.
fn helper(func: &Function, inst: &Inst) -> Option<&'static str> {
    inst.args.first().filter(|&&arg| func[arg].ty == Ty::F64)?;
    let swamps = |&arg: &Value| func.float(arg).is_some_and(|number| number.abs() >= SWAMPING);
    Some(match inst.op {
        Op::Bin(BinOp::FAdd | BinOp::FSub) | Op::Cmp(_) if inst.args.iter().any(swamps) => return None,
        Op::Cmp(_) if inst.args[0] != inst.args[1] => "gradual_comparable",
        Op::Bin(BinOp::FAdd | BinOp::FSub) => "gradual_add",
        Op::Bin(BinOp::FMul) => "gradual_multiply",
        Op::Bin(BinOp::FDiv) => "gradual_divide",
        Op::Glsl(Glsl::Fma) => "gradual_fma",
        Op::Glsl(Glsl::Sqrt) => "gradual_sqrt",
        Op::Glsl(Glsl::NMin) => "gradual_min",
        Op::Glsl(Glsl::NMax) => "gradual_max",
        _ => return None,
    })
}
