//! Assignments to some components of a vector in memory.
//!
//! clang loads the whole vector, changes it and stores it all back. That would undo what other work-items
//! do to the other components meanwhile, so only the changed ones are stored.

use rspirv::spirv::Op as Spv;

use super::{Pointer, Reader, Result};
use crate::ir::{BinOp, Op, Space, Ty, Value};
use crate::spirv::{Instruction, Shape};

/// More instructions than lie between the load and the store of the longest vector.
const REACH: usize = 128;

/// Decodes an `OpStore`, if its value is a rearranged vector. Returns whether it is.
pub(super) fn store(r: &mut Reader, inst: Instruction, to: Pointer, lanes: &[Value]) -> Result<bool> {
    let (source, types) = (r.unit.module.definition(inst.word(1)?)?, &r.unit.types);
    if !matches!(source.op, Spv::CompositeInsert | Spv::VectorShuffle | Spv::VectorInsertDynamic)
        || !matches!(types.get(source.ty)?.shape, Shape::Sequence { vector: true, .. })
        || types.numeric(source.ty)?.0 == Ty::BOOL
    {
        return Ok(false);
    }
    let func = &*r.b.func;
    let is_harmless = |value: &&Value| matches!(func[**value].op, Op::Load(_)) || func[**value].op.is_pure();
    let recent: Vec<Value> =
        func[r.b.block].insts.iter().rev().take(REACH).take_while(is_harmless).copied().collect();
    let (size, (base, start)) =
        (u64::from(types.numeric(source.ty)?.0.size()), func.base_and_offset(to.address));
    // Whether a value was just loaded from this lane's place.
    let is_in_place = |r: &Reader, value: Value, lane: u64| {
        let load = &r.b.func[value];
        matches!(load.op, Op::Load(_))
            && r.b.func.base_and_offset(load.args[0]) == (base, start.wrapping_add((lane * size) as i64))
            && recent.contains(&value)
    };

    // A private vector is better off without a variable index, so that it can stay in registers.
    if source.op == Spv::VectorInsertDynamic && to.mem.space != Space::Private {
        let old = r.operand(source, 0)?;
        if old.iter().zip(0..).all(|(&value, lane)| is_in_place(r, value, lane)) {
            let (value, index) = (r.scalar(source, 1)?, r.integer(source, 2, Ty::I32)?);
            let index = r.b.bin_imm(BinOp::And, index, old.len().next_power_of_two() as u64 - 1);
            let address = r.b.ptr_index(to.address, index, size);
            r.b.store(address, value, to.mem.at(size));
            return Ok(true);
        }
    }
    for (&value, lane) in lanes.iter().zip(0..) {
        if !is_in_place(r, value, lane) {
            let address = r.b.ptr_offset(to.address, lane * size);
            r.b.store(address, value, to.mem.at(lane * size));
        }
    }
    Ok(true)
}
