//! The shuffles and block accesses of `SPV_INTEL_subgroups`, which DPC++ emits whatever a device advertises.

use rspirv::spirv::Op as Spv;

use super::groups::subgroup;
use super::{Reader, Result};
use crate::ir::{BinOp, CmpOp, Input, Mem, Ty, Value, Values};
use crate::spirv::Instruction;

pub(super) fn read(r: &mut Reader, inst: Instruction) -> Result<Option<Values>> {
    let lanes = match inst.op {
        Spv::SubgroupShuffleINTEL => shuffle(r, inst, Spv::GroupNonUniformShuffle)?,
        Spv::SubgroupShuffleXorINTEL => shuffle(r, inst, Spv::GroupNonUniformShuffleXor)?,
        Spv::SubgroupShuffleDownINTEL => shuffle_across(r, inst, BinOp::Add, [0, 1])?,
        Spv::SubgroupShuffleUpINTEL => shuffle_across(r, inst, BinOp::Sub, [1, 0])?,
        Spv::SubgroupBlockReadINTEL => {
            let (ty, count) = r.result(inst)?;
            let (addresses, mem) = block(r, inst, ty, count)?;
            addresses.into_iter().map(|address| r.b.load(ty, address, mem)).collect()
        }
        Spv::SubgroupBlockWriteINTEL => {
            let (ty, count) = r.unit.types.numeric(r.operand_type(inst, 1)?)?;
            let (addresses, mem) = block(r, inst, ty, count)?;
            for (address, value) in addresses.into_iter().zip(r.operand(inst, 1)?) {
                r.b.store(address, value, mem);
            }
            Values::new()
        }
        _ => return Ok(None),
    };
    Ok(Some(lanes))
}

fn shuffle(r: &mut Reader, inst: Instruction, op: Spv) -> Result<Values> {
    let lane = r.integer(inst, 1, Ty::I32)?;
    r.lanewise(inst, [0], |r, ty, [value]| Ok(subgroup(&mut r.b, op, ty, &[value, lane])))
}

/// Reads the first of two operands a number of lanes away, or the second if that is past an end of the sub-group.
fn shuffle_across(r: &mut Reader, inst: Instruction, step: BinOp, operands: [usize; 2]) -> Result<Values> {
    let (distance, size) = (r.integer(inst, 2, Ty::I32)?, u64::from(r.target.subgroup_size));
    let own = r.b.input(Input::SubgroupLane);
    let position = r.b.bin(step, own, distance);
    let is_within = r.b.cmp_imm(CmpOp::ULt, position, size);
    let lane = r.b.bin_imm(BinOp::And, position, size.wrapping_sub(1));
    r.lanewise(inst, operands, |r, ty, values| {
        let [within, beyond] =
            values.map(|value| subgroup(&mut r.b, Spv::GroupNonUniformShuffle, ty, &[value, lane]));
        Ok(r.b.select(is_within, within, beyond))
    })
}

/// Where a work-item's elements of a block are. The block has a row for each, with a column for each lane.
fn block(r: &mut Reader, inst: Instruction, ty: Ty, count: usize) -> Result<(Vec<Value>, Mem)> {
    let (pointer, lane) = (r.pointer(inst, 0)?, r.b.input(Input::SubgroupLane));
    let first = r.b.ptr_index(pointer.address, lane, ty.size().into());
    let row = u64::from(r.target.subgroup_size) * u64::from(ty.size());
    let addresses = (0..count as u64).map(|index| r.b.ptr_offset(first, index * row)).collect();
    Ok((addresses, Mem { align: ty.size(), ..pointer.mem }))
}
