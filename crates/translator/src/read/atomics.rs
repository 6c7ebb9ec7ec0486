//! Atomic operations, fences, barriers and clocks.
//!
//! Scopes and semantics stay operands, since unoptimised code often computes them. The emitter reads
//! them once they have folded, and assumes the strongest where they have not.

use rspirv::spirv::{Op as Spv, Scope};
use smallvec::smallvec;

use super::{Reader, Result};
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
    atomic(r, inst, op, &operands).map(Some)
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
fn atomic(r: &mut Reader, inst: Instruction, op: Spv, operands: &[Value]) -> Result<Values> {
    let pointer = r.pointer(inst, 0)?;
    let ty = match operands.first() {
        Some(&value) => r.b.ty(value),
        None => r.result(inst)?.0,
    };
    if ty.bytes != 4 && (ty.bytes != 8 || !r.target.int64_atomics) {
        refuse!("the device has no {}-bit atomic operations", ty.bits());
    }
    let mut semantics = r.scalar(inst, 2)?;
    if op == Spv::AtomicCompareExchange {
        let on_failure = r.scalar(inst, 3)?;
        semantics = r.b.bin(BinOp::Or, semantics, on_failure);
    }
    let mut args: Values = smallvec![pointer.address, r.scalar(inst, 1)?, semantics];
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
