//! Sub-group operations, work-group collectives and asynchronous copies.
//!
//! Sub-group operations map onto Vulkan's. A work-group collective combines each sub-group's result
//! through a slot of local memory. A scan goes by local id, which need not be the order of sub-groups
//! and their lanes: Intel's driver lays ids out in tiles. So its values are first sorted into that order.

use rspirv::spirv::{GlslStd450Op, GroupOperation, MemorySemantics, Op as Spv, Scope};
use smallvec::smallvec;

use super::memory::copy_bytes;
use super::work_items::group_items;
use super::{Pointer, Reader, Result};
use crate::ir::{BinOp, Builder, CmpOp, Input, Mem, Op, Space, Ty, Value, Values};
use crate::refuse;
use crate::spirv::Instruction;

/// An access to one slot of [`Op::Scratch`], which has [`Target::scratch_slots`](crate::Target) of them.
const SLOT: Mem = Mem::new(Space::Local, 8);

pub(super) fn read(r: &mut Reader, inst: Instruction) -> Result<Option<Values>> {
    if let Some(op) = combiner(inst.op) {
        return combine(r, inst, op).map(Some);
    }
    let lanes = match inst.op {
        Spv::GroupAll | Spv::GroupAny | Spv::GroupNonUniformAll | Spv::GroupNonUniformAny => vote(r, inst),
        Spv::GroupBroadcast if spans_work_group(r, inst)? => broadcast_in_work_group(r, inst),
        // Vulkan's broadcast wants a constant lane, and its shuffle does not.
        Spv::GroupBroadcast | Spv::GroupNonUniformBroadcast => shuffle(r, inst, Spv::GroupNonUniformShuffle),
        Spv::GroupNonUniformShuffle
        | Spv::GroupNonUniformShuffleXor
        | Spv::GroupNonUniformShuffleUp
        | Spv::GroupNonUniformShuffleDown
        | Spv::GroupNonUniformRotateKHR => shuffle(r, inst, inst.op),
        Spv::GroupNonUniformBroadcastFirst => {
            r.lanewise(inst, [1], |r, ty, args| Ok(subgroup(&mut r.b, inst.op, ty, &args)))
        }
        Spv::GroupNonUniformElect => Ok(smallvec![subgroup(&mut r.b, inst.op, Ty::BOOL, &[])]),
        Spv::GroupNonUniformAllEqual => {
            let (lanes, start) = (r.operand(inst, 1)?, r.b.bool(true));
            Ok(smallvec![lanes.into_iter().fold(start, |so_far, lane| {
                let equal = subgroup(&mut r.b, inst.op, Ty::BOOL, &[lane]);
                r.b.bin(BinOp::And, so_far, equal)
            })])
        }
        Spv::GroupNonUniformBallot => {
            let predicate = predicate(r, inst)?;
            let ballot = subgroup(&mut r.b, inst.op, Ty::I32.with_lanes(4), &[predicate]);
            Ok(r.b.unpack(ballot))
        }
        Spv::GroupNonUniformInverseBallot
        | Spv::GroupNonUniformBallotBitExtract
        | Spv::GroupNonUniformBallotBitCount
        | Spv::GroupNonUniformBallotFindLSB
        | Spv::GroupNonUniformBallotFindMSB => inspect_ballot(r, inst).map(|value| smallvec![value]),
        Spv::GroupAsyncCopy => async_copy(r, inst),
        Spv::GroupWaitEvents => {
            barrier(&mut r.b, MemorySemantics::CROSS_WORKGROUP_MEMORY);
            Ok(Values::new())
        }
        _ => return Ok(None),
    };
    lanes.map(Some)
}

pub(crate) fn subgroup(b: &mut Builder, op: Spv, ty: Ty, args: &[Value]) -> Value {
    b.emit(Op::Subgroup(op, None), ty, args)
}

/// A work-group barrier that orders local memory, and `also`.
fn barrier(b: &mut Builder, also: MemorySemantics) {
    let semantics = MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::WORKGROUP_MEMORY | also;
    let args = [Scope::Workgroup as u32, Scope::Workgroup as u32, semantics.bits()].map(|word| b.u32(word));
    b.emit(Op::Barrier, Ty::VOID, &args);
}

fn spans_work_group(r: &mut Reader, inst: Instruction) -> Result<bool> {
    let scope = r.scalar(inst, 0)?;
    match r.b.func.constant(scope).and_then(|scope| Scope::from_u32(scope as u32)) {
        Some(Scope::Workgroup) => Ok(true),
        Some(Scope::Subgroup) => Ok(false),
        _ => refuse!("Op{:?} must have work-group or sub-group scope", inst.op),
    }
}

fn predicate(r: &mut Reader, inst: Instruction) -> Result<Value> {
    let value = r.scalar(inst, 1)?;
    Ok(r.b.cmp_imm(CmpOp::Ne, value, 0))
}

fn vote(r: &mut Reader, inst: Instruction) -> Result<Values> {
    let (all, value) = (matches!(inst.op, Spv::GroupAll | Spv::GroupNonUniformAll), predicate(r, inst)?);
    if !spans_work_group(r, inst)? {
        let op = if all { Spv::GroupNonUniformAll } else { Spv::GroupNonUniformAny };
        return Ok(smallvec![subgroup(&mut r.b, op, Ty::BOOL, &[value])]);
    }
    let number = r.b.bool_to_int(value, Ty::I32);
    let op = if all { Spv::GroupNonUniformUMin } else { Spv::GroupNonUniformUMax };
    let result = combine_in_work_group(r, op, GroupOperation::Reduce, number)?;
    Ok(smallvec![r.b.cmp_imm(CmpOp::Ne, result, 0)])
}

fn shuffle(r: &mut Reader, inst: Instruction, mut op: Spv) -> Result<Values> {
    let mut lane = r.integer(inst, 2, Ty::I32)?;
    if op == Spv::GroupNonUniformRotateKHR {
        let cluster = match inst.operands.len() {
            4.. => r.integer(inst, 3, Ty::I32)?,
            _ => r.b.u32(r.target.subgroup_size),
        };
        let b = &mut r.b;
        let (own, mask) = (b.input(Input::SubgroupLane), b.bin_imm(BinOp::Sub, cluster, 1));
        let moved = b.bin(BinOp::Add, own, lane);
        let changed = b.bin(BinOp::Xor, own, moved);
        let within_cluster = b.bin(BinOp::And, changed, mask);
        (op, lane) = (Spv::GroupNonUniformShuffle, b.bin(BinOp::Xor, own, within_cluster));
    }
    r.lanewise(inst, [1], |r, ty, [value]| Ok(subgroup(&mut r.b, op, ty, &[value, lane])))
}

fn inspect_ballot(r: &mut Reader, inst: Instruction) -> Result<Value> {
    let counts = inst.op == Spv::GroupNonUniformBallotBitCount;
    let words = r.operand(inst, 1 + usize::from(counts))?;
    if words.len() != 4 || words.iter().any(|&word| r.b.ty(word) != Ty::I32) {
        refuse!("a ballot must be four 32-bit integers");
    }
    let tests_bit =
        matches!(inst.op, Spv::GroupNonUniformInverseBallot | Spv::GroupNonUniformBallotBitExtract);
    if tests_bit {
        let lane = match inst.op {
            Spv::GroupNonUniformInverseBallot => r.b.input(Input::SubgroupLane),
            _ => r.integer(inst, 2, Ty::I32)?,
        };
        let ballot = r.b.pack(&words);
        return Ok(subgroup(&mut r.b, Spv::GroupNonUniformBallotBitExtract, Ty::BOOL, &[ballot, lane]));
    }
    let (ballot, operation) = (r.b.pack(&words), counts.then(|| operation(inst)).transpose()?);
    if operation == Some(GroupOperation::ClusteredReduce) {
        refuse!("a ballot's bits cannot be counted in clusters");
    }
    let result = r.b.emit(Op::Subgroup(inst.op, operation), Ty::I32, &[ballot]);
    Ok(r.b.resize(result, r.result(inst)?.0, false))
}

fn operation(inst: Instruction) -> Result<GroupOperation> {
    use GroupOperation::*;
    match GroupOperation::from_u32(inst.word(1)?) {
        Some(operation @ (Reduce | InclusiveScan | ExclusiveScan | ClusteredReduce)) => Ok(operation),
        _ => refuse!("Op{:?} has an unsupported group operation", inst.op),
    }
}

/// Vulkan's instruction for a reduction or scan.
fn combiner(op: Spv) -> Option<Spv> {
    const FIRST: u32 = Spv::GroupNonUniformIAdd as u32;
    const LAST: u32 = Spv::GroupNonUniformLogicalXor as u32;
    Some(match op {
        Spv::GroupIAdd => Spv::GroupNonUniformIAdd,
        Spv::GroupFAdd => Spv::GroupNonUniformFAdd,
        Spv::GroupUMin => Spv::GroupNonUniformUMin,
        Spv::GroupSMin => Spv::GroupNonUniformSMin,
        Spv::GroupFMin => Spv::GroupNonUniformFMin,
        Spv::GroupUMax => Spv::GroupNonUniformUMax,
        Spv::GroupSMax => Spv::GroupNonUniformSMax,
        Spv::GroupFMax => Spv::GroupNonUniformFMax,
        Spv::GroupIMulKHR => Spv::GroupNonUniformIMul,
        Spv::GroupFMulKHR => Spv::GroupNonUniformFMul,
        Spv::GroupBitwiseAndKHR => Spv::GroupNonUniformBitwiseAnd,
        Spv::GroupBitwiseOrKHR => Spv::GroupNonUniformBitwiseOr,
        Spv::GroupBitwiseXorKHR => Spv::GroupNonUniformBitwiseXor,
        Spv::GroupLogicalAndKHR => Spv::GroupNonUniformLogicalAnd,
        Spv::GroupLogicalOrKHR => Spv::GroupNonUniformLogicalOr,
        Spv::GroupLogicalXorKHR => Spv::GroupNonUniformLogicalXor,
        _ if (FIRST..=LAST).contains(&(op as u32)) => op,
        _ => return None,
    })
}

fn combine(r: &mut Reader, inst: Instruction, op: Spv) -> Result<Values> {
    let (operation, whole_group) = (operation(inst)?, spans_work_group(r, inst)?);
    let cluster =
        (operation == GroupOperation::ClusteredReduce).then(|| r.integer(inst, 3, Ty::I32)).transpose()?;
    r.lanewise(inst, [2], |r, ty, [value]| {
        if whole_group {
            return combine_in_work_group(r, op, operation, value);
        }
        let args: Values = [value].into_iter().chain(cluster).collect();
        Ok(r.b.emit(Op::Subgroup(op, Some(operation)), ty, &args))
    })
}

/// What does a logical operation's work on integers, since memory holds no bools.
fn bitwise(logical: Spv) -> Option<Spv> {
    match logical {
        Spv::GroupNonUniformLogicalAnd => Some(Spv::GroupNonUniformBitwiseAnd),
        Spv::GroupNonUniformLogicalOr => Some(Spv::GroupNonUniformBitwiseOr),
        Spv::GroupNonUniformLogicalXor => Some(Spv::GroupNonUniformBitwiseXor),
        _ => None,
    }
}

fn combine_in_work_group(r: &mut Reader, op: Spv, operation: GroupOperation, value: Value) -> Result<Value> {
    if let Some(op) = bitwise(op).filter(|_| r.b.ty(value) == Ty::BOOL) {
        let number = r.b.bool_to_int(value, Ty::I32);
        let result = combine_in_work_group(r, op, operation, number)?;
        return Ok(r.b.cmp_imm(CmpOp::Ne, result, 0));
    }
    if operation == GroupOperation::Reduce || r.target.ordered_subgroups {
        return combine_by_lanes(r, op, operation, value);
    }
    let (index, one) = (r.b.input(Input::LocalIndex), r.b.u32(1));
    let rank = combine_by_lanes(r, Spv::GroupNonUniformIAdd, GroupOperation::ExclusiveScan, one)?;
    let sorted = permute(r, value, index, rank);
    let scanned = combine_by_lanes(r, op, operation, sorted)?;
    Ok(permute(r, scanned, rank, index))
}

/// Has each work-item send a value to one position and take the value at another. Positions count the
/// work-items, and pass through the scratch slots in rounds.
fn permute(r: &mut Reader, value: Value, send_to: Value, take_from: Value) -> Value {
    let (b, slots) = (&mut r.b, u64::from(r.target.scratch_slots()));
    let (ty, items, scratch) = (b.ty(value), group_items(b), b.emit(Op::Scratch, Ty::PTR, &[]));
    let round = |b: &mut Builder, state: &[Value]| {
        let [(sends, to), (takes, from)] = [send_to, take_from].map(|position| {
            let slot = b.bin(BinOp::Sub, position, state[0]);
            (b.cmp_imm(CmpOp::ULt, slot, slots), b.ptr_index(scratch, slot, 8))
        });
        publish(b, sends, to, value);
        let taken = b.if_else(takes, |b| smallvec![b.load(ty, from, SLOT)], |_| smallvec![state[1]]);
        smallvec![b.bin_imm(BinOp::Add, state[0], slots), taken[0]]
    };
    let state = [b.u32(0), value];
    b.repeat(&state, |b, state| b.cmp(CmpOp::ULt, state[0], items), round)[1]
}

/// Combines over a work-group in the order of its sub-groups and their lanes.
fn combine_by_lanes(r: &mut Reader, op: Spv, operation: GroupOperation, value: Value) -> Result<Value> {
    let (ty, b) = (r.b.ty(value), &mut r.b);
    let (step, identity) = match op {
        _ if operation == GroupOperation::ClusteredReduce => refuse!("a work-group has no clusters"),
        Spv::GroupNonUniformIAdd => (Op::Bin(BinOp::Add), b.constant(ty, 0)),
        Spv::GroupNonUniformFAdd => (Op::Bin(BinOp::FAdd), b.constant(ty, 0)),
        Spv::GroupNonUniformIMul => (Op::Bin(BinOp::Mul), b.constant(ty, 1)),
        Spv::GroupNonUniformFMul => (Op::Bin(BinOp::FMul), b.float(ty, 1.0)),
        Spv::GroupNonUniformBitwiseAnd => (Op::Bin(BinOp::And), b.constant(ty, u64::MAX)),
        Spv::GroupNonUniformBitwiseOr => (Op::Bin(BinOp::Or), b.constant(ty, 0)),
        Spv::GroupNonUniformBitwiseXor => (Op::Bin(BinOp::Xor), b.constant(ty, 0)),
        Spv::GroupNonUniformUMin => (Op::Glsl(GlslStd450Op::UMin), b.constant(ty, u64::MAX)),
        Spv::GroupNonUniformUMax => (Op::Glsl(GlslStd450Op::UMax), b.constant(ty, 0)),
        Spv::GroupNonUniformSMin => (Op::Glsl(GlslStd450Op::SMin), b.constant(ty, ty.mask() >> 1)),
        Spv::GroupNonUniformSMax => (Op::Glsl(GlslStd450Op::SMax), b.constant(ty, !(ty.mask() >> 1))),
        Spv::GroupNonUniformFMin => (Op::Glsl(GlslStd450Op::NMin), b.float(ty, f64::INFINITY)),
        Spv::GroupNonUniformFMax => (Op::Glsl(GlslStd450Op::NMax), b.float(ty, f64::NEG_INFINITY)),
        _ => refuse!("Op{op:?} is not supported at work-group scope"),
    };
    let scratch = b.emit(Op::Scratch, Ty::PTR, &[]);
    let own_slot = b.input(Input::SubgroupId);
    let total = b.emit(Op::Subgroup(op, Some(GroupOperation::Reduce)), ty, &[value]);
    let address = b.ptr_index(scratch, own_slot, 8);
    let is_first = subgroup(b, Spv::GroupNonUniformElect, Ty::BOOL, &[]);
    publish(b, is_first, address, total);

    let (slots, start) = match operation {
        // Unlike Vulkan's count, this one is a constant once the pipeline is made.
        GroupOperation::Reduce if r.target.ordered_subgroups => {
            let items = group_items(b);
            (r.subgroup_count(items), identity)
        }
        GroupOperation::Reduce => (b.input(Input::SubgroupCount), identity),
        _ => (own_slot, b.emit(Op::Subgroup(op, Some(operation)), ty, &[value])),
    };
    let state = [r.b.u32(0), start];
    let add_slot = |b: &mut Builder, state: &[Value]| {
        let address = b.ptr_index(scratch, state[0], 8);
        let part = b.load(ty, address, SLOT);
        smallvec![b.bin_imm(BinOp::Add, state[0], 1), b.emit(step, ty, &[state[1], part])]
    };
    Ok(r.b.repeat(&state, |b, state| b.cmp(CmpOp::ULt, state[0], slots), add_slot)[1])
}

/// Has the chosen work-items fill a scratch slot, after everyone has read its last contents.
fn publish(b: &mut Builder, chosen: Value, slot: Value, value: Value) {
    barrier(b, MemorySemantics::empty());
    b.when(chosen, |b| b.store(slot, value, SLOT));
    barrier(b, MemorySemantics::empty());
}

fn broadcast_in_work_group(r: &mut Reader, inst: Instruction) -> Result<Values> {
    let ids = r.operand(inst, 2)?;
    let b = &mut r.b;
    let index = ids.iter().zip(0..3u8).rev().fold(b.u32(0), |outer, (&id, dimension)| {
        let (size, id) = (b.input(Input::GroupSize(dimension)), b.resize(id, Ty::I32, false));
        let scaled = b.bin(BinOp::Mul, outer, size);
        b.bin(BinOp::Add, scaled, id)
    });
    let (own, scratch) = (b.input(Input::LocalIndex), b.emit(Op::Scratch, Ty::PTR, &[]));
    let chosen = b.cmp(CmpOp::Eq, own, index);
    r.lanewise(inst, [1], |r, ty, [value]| {
        publish(&mut r.b, chosen, scratch, value);
        Ok(r.b.load(ty, scratch, SLOT))
    })
}

/// The work-items share the copy at once, so waiting for it is only a barrier.
fn async_copy(r: &mut Reader, inst: Instruction) -> Result<Values> {
    let (to, from) = (r.pointer(inst, 1)?, r.pointer(inst, 2)?);
    let (count, stride) = (r.integer(inst, 3, Ty::I32)?, r.integer(inst, 4, Ty::I64)?);
    let size = r.unit.types.get(to.pointee)?.size;
    let (mut first, items) = (r.b.input(Input::LocalIndex), group_items(&mut r.b));
    if r.options.check.any() {
        // A work-item does not race with itself, so it must not copy the element that the program is likely to give it.
        let third = r.b.bin_imm(BinOp::UDiv, items, 3);
        let distance = r.b.bin_imm(BinOp::Add, third, 1);
        let moved = r.b.bin(BinOp::Add, first, distance);
        first = r.b.bin(BinOp::URem, moved, items);
    }
    r.b.for_range([first, count, items], |b, index| {
        let index = b.resize(index, Ty::I64, false);
        let [to, from] = [to, from].map(|pointer| {
            let element =
                if pointer.mem.space == Space::Local { index } else { b.bin(BinOp::Mul, index, stride) };
            Pointer { address: b.ptr_index(pointer.address, element, size), ..pointer }
        });
        let size = b.u64(size);
        copy_bytes(b, to, from, size);
    });
    r.operand(inst, 5)
}
