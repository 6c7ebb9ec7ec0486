//! Sub-group reductions and scans in terms of shuffles, for arithmetic that the device's own cannot do.

use rspirv::spirv::{GroupOperation, Op as Spv};
use smallvec::smallvec;

use crate::ir::{BinOp, Builder, CmpOp, Input, Op, Ty, Value};
use crate::read::subgroup;

/// Combines the active lanes' values with `step`, one lane at a time. `args` are the value and any cluster size.
pub(super) fn combine_in_turn(
    b: &mut Builder,
    operation: GroupOperation,
    args: &[Value],
    step: Op,
    identity: Value,
    subgroup_size: u32,
) -> Value {
    let (value, ty) = (args[0], b.ty(args[0]));
    let (own, always) = (b.input(Input::SubgroupLane), b.bool(true));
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
                b.cmp(CmpOp::ULt, difference, args[1])
            }
            _ => always,
        };
        let active = b.pack(&active);
        let is_active = subgroup(b, Spv::GroupNonUniformBallotBitExtract, Ty::BOOL, &[active, lane]);
        let part = subgroup(b, Spv::GroupNonUniformShuffle, ty, &[value, lane]);
        let (counts, combined) = (b.bin(BinOp::And, in_range, is_active), b.emit(step, ty, &[so_far, part]));
        smallvec![b.bin_imm(BinOp::Add, lane, 1), b.select(counts, combined, so_far)]
    };
    let state = [b.u32(0), identity];
    b.repeat(&state, |b, state| b.cmp_imm(CmpOp::ULt, state[0], subgroup_size.into()), add_lane)[1]
}
