//! Keeps subnormal doubles on a device that flushes them, since OpenCL requires them of every device.
//!
//! Each operation that a flush could change calls `shaders/builtins/maths/subnormal.h`. Relaxed maths
//! may flush, so [`Target::flushes_doubles`](crate::Target) is then off. Sub-group operations that
//! compute with doubles are first spelt out, as shuffles and plain arithmetic.
//!
//! Needs: calls inlined, and float atomics lowered.

use rspirv::spirv::{GlslStd450Op as Glsl, GroupOperation, Op as Spv};
use smallvec::smallvec;

use super::{Context, Kernel, Result, simplify};
use crate::ir::{self, BinOp, Builder, CmpOp, Function, Input, Inst, Op, Rewrite, Ty, Value};
use crate::link::LIBRARY;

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
    let subgroup = |b: &mut Builder, op, ty, args: &[Value]| b.emit(Op::Subgroup(op, None), ty, args);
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
    let (operation, own, always) = (operation?, b.input(Input::SubgroupLane), b.bool(true));
    let active = subgroup(b, Spv::GroupNonUniformBallot, Ty::I32.with_lanes(4), &[always]);
    let active = b.unpack(active);
    // Every work-item takes every trip, since a shuffle needs its source to be active.
    let add_lane = |b: &mut Builder, state: &[Value]| {
        let (lane, so_far) = (state[0], state[1]);
        let in_range = match operation {
            GroupOperation::InclusiveScan => b.cmp(CmpOp::ULe, lane, own),
            GroupOperation::ExclusiveScan => b.cmp(CmpOp::ULt, lane, own),
            GroupOperation::ClusteredReduce => {
                let difference = b.bin(BinOp::Xor, lane, own);
                b.cmp(CmpOp::ULt, difference, inst.args[1])
            }
            _ => always,
        };
        let active = b.pack(&active);
        let is_active = subgroup(b, Spv::GroupNonUniformBallotBitExtract, Ty::BOOL, &[active, lane]);
        let part = subgroup(b, Spv::GroupNonUniformShuffle, Ty::F64, &[value, lane]);
        let (counts, combined) =
            (b.bin(BinOp::And, in_range, is_active), b.emit(step, Ty::F64, &[so_far, part]));
        smallvec![b.bin_imm(BinOp::Add, lane, 1), b.select(counts, combined, so_far)]
    };
    let state = [b.u32(0), b.float(Ty::F64, identity)];
    Some(b.repeat(&state, |b, state| b.cmp_imm(CmpOp::ULt, state[0], subgroup_size.into()), add_lane)[1])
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
