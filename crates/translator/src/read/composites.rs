//! Vectors and aggregates, which only rearrange lanes.

use std::ops::Range;

use rspirv::spirv::Op as Spv;
use smallvec::smallvec;

use super::{Reader, Result};
use crate::ir::{CmpOp, Kind, Ty, Value, Values};
use crate::refuse;
use crate::spirv::{Instruction, Shape};

pub(super) fn read(r: &mut Reader, inst: Instruction) -> Result<Option<Values>> {
    Ok(Some(match inst.op {
        Spv::Undef => r.unit.types.lanes(inst.ty)?.iter().map(|&(ty, _)| r.b.undef(ty)).collect(),
        Spv::CopyObject | Spv::CopyLogical => r.operand(inst, 0)?,
        Spv::CompositeConstruct | Spv::SampledImage => {
            let (expected, mut lanes) = (r.unit.types.lanes(inst.ty)?.len(), Values::new());
            for &part in inst.operands {
                lanes.extend(r.value(part)?);
                if lanes.len() > expected {
                    refuse!("a composite has too many members");
                }
            }
            lanes
        }
        Spv::CompositeExtract => {
            let lanes = r.operand(inst, 0)?;
            match member_lanes(r, r.operand_type(inst, 0)?, inst.rest(1))? {
                Some(range) => lanes[range].into(),
                None => smallvec![past_end(r, inst)?],
            }
        }
        Spv::CompositeInsert => {
            let (member, mut lanes) = (r.operand(inst, 0)?, r.operand(inst, 1)?);
            if let Some(range) = member_lanes(r, r.operand_type(inst, 1)?, inst.rest(2))? {
                lanes[range].iter_mut().zip(member).for_each(|(lane, new)| *lane = new);
            }
            lanes
        }
        Spv::VectorShuffle => {
            let (ty, _) = r.result(inst)?;
            let both: Values = r.operand(inst, 0)?.into_iter().chain(r.operand(inst, 1)?).collect();
            let pick = |&index: &u32| both.get(index as usize).copied().unwrap_or_else(|| r.b.undef(ty));
            inst.rest(2).iter().map(pick).collect()
        }
        Spv::VectorExtractDynamic => {
            let (lanes, index) = (r.operand(inst, 0)?, r.scalar(inst, 1)?);
            let otherwise = past_end(r, inst)?;
            smallvec![lanes.into_iter().zip(0..).fold(otherwise, |so_far, (lane, position)| {
                let chosen = r.b.cmp_imm(CmpOp::Eq, index, position);
                r.b.select(chosen, lane, so_far)
            })]
        }
        Spv::VectorInsertDynamic => {
            let (lanes, new, index) = (r.operand(inst, 0)?, r.scalar(inst, 1)?, r.scalar(inst, 2)?);
            let replace = |(lane, position)| {
                let chosen = r.b.cmp_imm(CmpOp::Eq, index, position);
                r.b.select(chosen, new, lane)
            };
            lanes.into_iter().zip(0..).map(replace).collect()
        }
        Spv::Bitcast => bitcast(r, inst)?,
        _ => return Ok(None),
    }))
}

/// What reading past the end of the vector in operand zero gives.
fn past_end(r: &mut Reader, inst: Instruction) -> Result<Value> {
    let (ty, _) = r.result(inst)?;
    Ok(match r.past_last_dimension.get(&inst.word(0)?) {
        Some(&bits) => r.b.constant(ty, bits),
        None => r.b.undef(ty),
    })
}

/// The lanes of a nested member; `None` past the end of a vector, which compilers do emit.
fn member_lanes(r: &Reader, mut ty: u32, indices: &[u32]) -> Result<Option<Range<usize>>> {
    let (types, mut start) = (&r.unit.types, 0);
    for &index in indices {
        if matches!(types.get(ty)?.shape, Shape::Sequence { length, vector: true, .. } if length <= index.into())
        {
            return Ok(None);
        }
        let member = types.member(ty, index.into())?;
        (ty, start) = (member.ty, start + member.first_lane as usize);
    }
    Ok(Some(start..start + types.get(ty)?.lanes as usize))
}

fn bitcast(r: &mut Reader, inst: Instruction) -> Result<Values> {
    let source = r.operand(inst, 0)?;
    let mut from: Values = source.iter().map(|&lane| bool_as_byte(r, lane)).collect();
    let to = r.unit.types.lanes(inst.ty)?;
    let have: u64 = from.iter().map(|&lane| u64::from(r.b.ty(lane).size())).sum();
    let need = to.last().map_or(0, |&(ty, offset)| offset + u64::from(ty.size()));
    if need > 128 || to.iter().any(|(ty, _)| ty.kind == Kind::Bool) {
        refuse!("OpBitcast to type %{} is not supported", inst.ty);
    }
    // Three components may be read as four, and a sampler as a pointer.
    from.extend((have..need).map(|_| r.b.undef(Ty::I8)));
    Ok(to.iter().map(|&(ty, offset)| r.b.extract_bytes(&from, offset as u32, ty)).collect())
}

/// A lane as memory holds it.
pub(super) fn bool_as_byte(r: &mut Reader, lane: Value) -> Value {
    if r.b.ty(lane) == Ty::BOOL { r.b.bool_to_int(lane, Ty::I8) } else { lane }
}
