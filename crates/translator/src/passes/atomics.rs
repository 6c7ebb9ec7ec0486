//! Replaces the atomic operations that the device does not have.
//!
//! Needs: generic pointers resolved.
//! Leaves: no atomic operation on private memory, and on floats only the additions of [`Target`].

use rspirv::spirv::{GlslStd450Op as Glsl, Op as Spv};

use super::{Context, Kernel, Result, optimize};
use crate::Target;
use crate::ir::{self, BinOp, Builder, CmpOp, Inst, LoopHint, Mem, Op, Rewrite, Space, Ty, Value};

pub(super) fn lower(cx: Context, kernel: &mut Kernel) -> Result<()> {
    if kernel.func.insts().all(|(_, inst)| is_native(cx.target, inst)) {
        return Ok(());
    }
    ir::rewrite(&mut kernel.func, |b, value| {
        let inst = b.func[value].clone();
        Ok(match inst.op {
            Op::Atomic(op, mem @ Mem { space: Space::Private, .. }) => {
                Rewrite::Replace(unshared(b, op, mem, &inst))
            }
            Op::Atomic(op, mem) if !is_native(cx.target, &inst) => {
                Rewrite::Replace(by_exchange(b, op, mem, &inst))
            }
            _ => Rewrite::Keep,
        })
    })?;
    optimize(cx, &mut kernel.func)
}

fn is_native(target: &Target, inst: &Inst) -> bool {
    let Op::Atomic(op, Mem { space, .. }) = inst.op else { return true };
    let [floats, doubles] =
        if space == Space::Global { target.float_atomic_add } else { target.local_float_atomic_add };
    let adds = op == Spv::AtomicFAddEXT
        && (space == Space::Global || target.explicit_local_layout)
        && if inst.ty == Ty::F64 { doubles && !target.flushes_doubles } else { floats && inst.ty == Ty::F32 };
    space != Space::Private && (adds || !inst.ty.is_float())
}

/// What an operation leaves in memory that held `old`.
fn combine(b: &mut Builder, op: Spv, old: Value, operand: Value) -> Value {
    let op = match op {
        Spv::AtomicIAdd => Op::Bin(BinOp::Add),
        Spv::AtomicISub => Op::Bin(BinOp::Sub),
        Spv::AtomicAnd => Op::Bin(BinOp::And),
        Spv::AtomicOr => Op::Bin(BinOp::Or),
        Spv::AtomicXor => Op::Bin(BinOp::Xor),
        Spv::AtomicFAddEXT => Op::Bin(BinOp::FAdd),
        Spv::AtomicSMin => Op::Glsl(Glsl::SMin),
        Spv::AtomicUMin => Op::Glsl(Glsl::UMin),
        Spv::AtomicSMax => Op::Glsl(Glsl::SMax),
        Spv::AtomicUMax => Op::Glsl(Glsl::UMax),
        Spv::AtomicFMinEXT | Spv::AtomicFMaxEXT => return extreme(b, op == Spv::AtomicFMaxEXT, old, operand),
        _ => return operand,
    };
    b.emit(op, b.ty(old), &[old, operand])
}

/// Compares bits, because here -0 is less than +0. A NaN gives way to a number.
fn extreme(b: &mut Builder, greater: bool, old: Value, operand: Value) -> Value {
    let [old_key, new_key] = [old, operand].map(|value| {
        let (bits, ty) = (b.bits(value), b.ty(value));
        let signs = b.bin_imm(BinOp::AShr, bits, (ty.bits() - 1).into());
        let flips = b.bin_imm(BinOp::LShr, signs, 1);
        b.bin(BinOp::Xor, bits, flips)
    });
    let beyond =
        if greater { b.cmp(CmpOp::SLt, old_key, new_key) } else { b.cmp(CmpOp::SLt, new_key, old_key) };
    let [old_is_nan, new_is_nan] = [old, operand].map(|value| b.cmp(CmpOp::FNe, value, value));
    let replaces = b.bin(BinOp::Or, beyond, old_is_nan);
    let chosen = b.select(replaces, operand, old);
    b.select(new_is_nan, old, chosen)
}

/// No other work-item sees private memory, so a load and a store are atomic enough.
fn unshared(b: &mut Builder, op: Spv, mem: Mem, inst: &Inst) -> Value {
    let (pointer, operand) = (inst.args[0], inst.args.get(3).copied());
    let ty = operand.map_or(inst.ty, |operand| b.ty(operand));
    let old = b.load(ty, pointer, mem);
    if operand.is_some() {
        let new = updated(b, op, old, &inst.args);
        b.store(pointer, new, mem);
    }
    old
}

/// What any operation but a load leaves in memory that held `old`.
pub(super) fn updated(b: &mut Builder, op: Spv, old: Value, args: &[Value]) -> Value {
    let new = combine(b, op, old, args[3]);
    let Some(&expected) = args.get(4) else { return new };
    let matches = b.cmp(CmpOp::Eq, old, expected);
    b.select(matches, new, old)
}

/// Does an atomic access's work on the part that is `shift` bits up in the wider integer at `address`.
pub(super) fn within(b: &mut Builder, access: Value, wider: Ty, address: Value, shift: Value) -> Value {
    let (Inst { op, args, .. }, ty) = (b.func[access].clone(), b.func.accessed(access));
    let Op::Atomic(op, mem) = op else { unreachable!("the access is atomic") };
    let (scope, semantics, mem) = (args[1], args[2], Mem { align: wider.size(), ..mem });
    let part_of = |b: &mut Builder, whole: Value| {
        let shifted = b.bin(BinOp::LShr, whole, shift);
        b.slice(shifted, 0, ty)
    };
    let load_semantics = if op == Spv::AtomicLoad { semantics } else { b.u32(0) };
    let mut whole = b.emit(Op::Atomic(Spv::AtomicLoad, mem), wider, &[address, scope, load_semantics]);
    if op != Spv::AtomicLoad {
        whole = exchange(b, mem, [address, scope, semantics], whole, |b, whole| {
            let old = part_of(b, whole);
            let new = updated(b, op, old, &args);
            let changes = b.bin(BinOp::Xor, old, new);
            let changes = b.resize(changes, wider, false);
            let changes = b.bin(BinOp::Shl, changes, shift);
            b.bin(BinOp::Xor, whole, changes)
        });
    }
    part_of(b, whole)
}

/// Operates on a float through its bits.
fn by_exchange(b: &mut Builder, op: Spv, mem: Mem, inst: &Inst) -> Value {
    let [pointer, scope, semantics, operand] = [0, 1, 2, 3].map(|index| inst.args[index]);
    let relaxed = b.u32(0);
    let guess = b.emit(Op::Atomic(Spv::AtomicLoad, mem), inst.ty.as_int(), &[pointer, scope, relaxed]);
    let old = exchange(b, mem, [pointer, scope, semantics], guess, |b, bits| {
        let old = b.bitcast(bits, inst.ty);
        let new = combine(b, op, old, operand);
        b.bits(new)
    });
    b.bitcast(old, inst.ty)
}

/// Exchanges an integer's update for what it was computed from, until no other work-item has interfered.
/// Yields the integer that was replaced.
pub(super) fn exchange(
    b: &mut Builder,
    mem: Mem,
    [pointer, scope, semantics]: [Value; 3],
    guess: Value,
    update: impl Fn(&mut Builder, Value) -> Value,
) -> Value {
    retry(b, guess, |b, expected| {
        let args = [pointer, scope, semantics, update(b, expected), expected];
        let seen = b.emit(Op::Atomic(Spv::AtomicCompareExchange, mem), b.ty(guess), &args);
        [seen, b.cmp(CmpOp::Ne, seen, expected)]
    })
}

/// Repeats an attempt, which maps one result to the next and says whether it failed. Yields the last result.
pub(super) fn retry(
    b: &mut Builder,
    first: Value,
    attempt: impl FnOnce(&mut Builder, Value) -> [Value; 2],
) -> Value {
    let state = [first, b.bool(true)];
    let body = |b: &mut Builder, state: &[Value]| {
        b.func[b.block].hint = Some(LoopHint::Retry);
        attempt(b, state[0]).into_iter().collect()
    };
    b.repeat(&state, |_, state| state[1], body)[0]
}
