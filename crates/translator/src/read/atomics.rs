//! Atomic operations, fences, barriers and clocks.
//!
//! Scopes and semantics stay operands, since unoptimised code often computes them. The emitter reads
//! them once they have folded, and assumes the strongest where they have not.

use rspirv::spirv::{MemorySemantics, Op as Spv, Scope};
use smallvec::smallvec;

use super::{Pointer, Reader, Result};
use crate::ir::{BinOp, CmpOp, Op, Ty, Value, Values};
use crate::refuse;
use crate::spirv::Instruction;

pub(super) fn read(r: &mut Reader, inst: Instruction) -> Result<Option<Values>> {
    let (op, operands): (Spv, Values) = match inst.op {
        Spv::ControlBarrier | Spv::MemoryBarrier => {
            let (op, count) = if inst.op == Spv::ControlBarrier { (Op::Barrier, 3) } else { (Op::Fence, 2) };
            let args = (0..count).map(|index| r.scalar(inst, index)).collect::<Result<Values>>()?;
            r.b.emit(op, Ty::VOID, &args);
            return Ok(Some(Values::new()));
        }
        Spv::ReadClockKHR => {
            let (time, (ty, count)) = (r.clock(inst, 0)?, r.result(inst)?);
            if !ty.is_int() || ty.size() as usize * count != 8 {
                refuse!("a clock has 64 bits");
            }
            return Ok(Some((0..count as u32).map(|lane| r.b.slice(time, lane * ty.size(), ty)).collect()));
        }
        Spv::AtomicLoad => (inst.op, Values::new()),
        Spv::AtomicIIncrement => (Spv::AtomicIAdd, smallvec![r.b.constant(r.result(inst)?.0, 1)]),
        Spv::AtomicIDecrement => (Spv::AtomicIAdd, smallvec![r.b.constant(r.result(inst)?.0, u64::MAX)]),
        Spv::AtomicFlagTestAndSet => (Spv::AtomicExchange, smallvec![r.b.u32(1)]),
        Spv::AtomicFlagClear => (Spv::AtomicStore, smallvec![r.b.u32(0)]),
        Spv::AtomicCompareExchange | Spv::AtomicCompareExchangeWeak => {
            (Spv::AtomicCompareExchange, smallvec![r.scalar(inst, 4)?, r.scalar(inst, 5)?])
        }
        Spv::AtomicStore
        | Spv::AtomicExchange
        | Spv::AtomicIAdd
        | Spv::AtomicISub
        | Spv::AtomicSMin
        | Spv::AtomicUMin
        | Spv::AtomicSMax
        | Spv::AtomicUMax
        | Spv::AtomicAnd
        | Spv::AtomicOr
        | Spv::AtomicXor
        | Spv::AtomicFAddEXT
        | Spv::AtomicFMinEXT
        | Spv::AtomicFMaxEXT => (inst.op, smallvec![r.scalar(inst, 3)?]),
        _ => return Ok(None),
    };
    let mut order = [r.scalar(inst, 1)?, r.scalar(inst, 2)?];
    if op == Spv::AtomicCompareExchange {
        let on_failure = r.scalar(inst, 3)?;
        order[1] = r.b.bin(BinOp::Or, order[1], on_failure);
    }
    let pointer = r.pointer(inst, 0)?;
    atomic(r, inst, op, pointer, order, &operands).map(Some)
}

/// A call of `atomic_fetch_add` or its kin on a half, which the front end keeps from llvm-spirv.
pub(super) fn call_on_half(r: &mut Reader, call: Instruction, name: &str) -> Result<Values> {
    let (pointer, value) = (r.pointer(call, 1)?, r.scalar(call, 2)?);
    let (op, operand) = match name.split_once("atomic_fetch_").and_then(|(_, rest)| rest.get(..3)) {
        Some("add") => (Spv::AtomicFAddEXT, value),
        Some("sub") => (Spv::AtomicFAddEXT, r.b.core(Spv::FNegate, r.b.ty(value), &[value])),
        Some("min") => (Spv::AtomicFMinEXT, value),
        Some("max") => (Spv::AtomicFMaxEXT, value),
        _ => refuse!("undefined function `{}`", name.escape_debug()),
    };
    // `memory_order_relaxed` is zero. The strongest order and the widest scope serve for any other.
    let order = if call.operands.len() > 3 { r.integer(call, 3, Ty::I32)? } else { r.b.u32(u32::MAX) };
    let is_relaxed = r.b.cmp_imm(CmpOp::Eq, order, 0);
    let strongest = r.b.u32(MemorySemantics::SEQUENTIALLY_CONSISTENT.bits());
    let [none, scope] = [0, Scope::Device as u32].map(|word| r.b.u32(word));
    let semantics = r.b.select(is_relaxed, none, strongest);
    atomic(r, call, op, pointer, [scope, semantics], &[operand])
}

impl Reader<'_> {
    /// If checks are on, tells the barriers that an instruction became where they are in the source.
    pub(super) fn place_barriers(&mut self, inst: Instruction, first_new: usize) {
        for value in (first_new..self.b.func.values.len()).map(|index| Value(index as u32)) {
            if self.b.func[value].op == Op::Barrier
                && let site @ 1.. = self.site(inst)
            {
                let site = self.b.u32(site);
                self.b.func[value].args.push(site);
            }
        }
    }

    /// Reads the clock whose scope is an operand. The device's clock serves a work-group too.
    pub(super) fn clock(&mut self, inst: Instruction, index: usize) -> Result<Value> {
        let scope = self.scalar(inst, index)?;
        let scope = match self.b.func.constant(scope).and_then(|scope| Scope::from_u32(scope as u32)) {
            Some(Scope::Subgroup) if self.target.subgroup_clock => Scope::Subgroup,
            Some(Scope::Device | Scope::Workgroup) if self.target.device_clock => Scope::Device,
            _ => refuse!("the device has no clock of this scope"),
        };
        Ok(self.b.emit(Op::Clock(scope), Ty::I64, &[]))
    }
}

/// Performs `op` on integers, whatever the type of the source's values, unless it is float arithmetic.
fn atomic(
    r: &mut Reader,
    inst: Instruction,
    op: Spv,
    pointer: Pointer,
    [scope, semantics]: [Value; 2],
    operands: &[Value],
) -> Result<Values> {
    let ty = match operands.first() {
        Some(&value) => r.b.ty(value),
        None => r.result(inst)?.0,
    };
    if ty.bytes != 4 && ty != Ty::F16 && (ty.bytes != 8 || !r.target.int64_atomics) {
        refuse!("the device has no {}-bit atomic operations", ty.bits());
    }
    let mut args: Values = smallvec![pointer.address, scope, semantics];
    let computes_floats = matches!(op, Spv::AtomicFAddEXT | Spv::AtomicFMinEXT | Spv::AtomicFMaxEXT);
    if computes_floats && !ty.is_float() {
        refuse!("Op{op:?} needs a floating-point operand");
    }
    let computed = if computes_floats { ty } else { ty.as_int() };
    args.extend(operands.iter().map(|&value| r.b.bitcast(value, computed)));
    let atomic = Op::Atomic(op, crate::ir::Mem { align: ty.size(), ..pointer.mem });
    if op == Spv::AtomicStore {
        r.b.emit(atomic, Ty::VOID, &args);
        return Ok(Values::new());
    }
    let old = r.b.emit(atomic, computed, &args);
    Ok(smallvec![match inst.op {
        Spv::AtomicFlagTestAndSet => r.b.cmp_imm(CmpOp::Ne, old, 0),
        _ => r.b.bitcast(old, ty),
    }])
}
