//! Finds barriers that only part of a work-group reaches.
//!
//! Vulkan gives such a barrier no meaning, and may hang at it, so the shader must never run one. The kernel becomes a
//! loop around a single barrier. In each round, a work-item runs up to its next barrier in the source, votes for that
//! one, and meets the others. One that has returned goes on meeting them without a vote, until there are no votes at all.
//! Any work-item whose barrier did not win has found a fault.

use rspirv::spirv::{MemorySemantics, Op as Spv, Scope};
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::ordering::{self, Level};
use super::record::{Finding, Records, atomic, record_if};
use super::{Result, input, rebuild_block};
use crate::ir::{
    self, BinOp, Block, Builder, CmpOp, Dominators, Edge, Edges, Exit, Function, Mem, Op, Preds, Rewrite,
    Space, Ty, Value, Values,
};
use crate::read::{dispatch_group_id, local_linear_id};
use crate::{Check, CheckInput};

/// A vote is the barrier's number, from one, above this many bits of the voter's local id.
const VOTER_BITS: u64 = 16;

/// A round votes in one word while the last round's is read, and the next round's is clear.
const BALLOTS: u64 = 3;

pub(super) fn check(func: &mut Function, records: &mut Records) -> Result<()> {
    ir::rewrite(func, |_, _| Ok(Rewrite::Keep))?;
    let order = Preds::new(func).order;
    let is_meeting = |func: &Function, value: Value| ordering::meets(func, value) == Some(Level::Group);
    let barriers: Vec<Value> =
        func.insts().map(|(value, _)| value).filter(|&value| is_meeting(func, value)).collect();
    if barriers.len() >= 1 << (32 - VOTER_BITS) {
        records.checks.left_out.push((Check::Barriers, "since the kernel has too many barriers".into()));
        return Ok(());
    }
    records.checks.votes = true;
    let first_record = records.checks.sites.len() as u64;

    let [resume, meet] = [(); 2].map(|()| func.add_block());
    let nowhere = Builder::new(func).u32(0);
    // The ways on from the top of a round: for a work-item that has returned, and after each barrier.
    let mut ways: Edges = smallvec![Edge { to: meet, args: smallvec![nowhere] }];
    for block in order {
        if let Exit::Return(_) = func[block].exit {
            Builder { func, block }.jump(meet, &[nowhere]);
        }
        rebuild_block(func, block, |b, insts| {
            for value in insts {
                if !is_meeting(b.func, value) {
                    b.func[b.block].insts.push(value);
                    continue;
                }
                let site = b.func[value].args.get(3).and_then(|&site| b.func.constant(site));
                records.add_barrier(site.unwrap_or(0) as u32);
                let number = b.u32(ways.len() as u32);
                b.jump(meet, &[number]);
                b.block = b.func.add_block();
                ways.push(b.block.into());
            }
        });
    }
    // The first round starts where the entry block ends, so that what that computes needs no saving.
    let start = func.add_block();
    (func[start].exit, func[start].edges) =
        (std::mem::take(&mut func[Block::ENTRY].exit), std::mem::take(&mut func[Block::ENTRY].edges));
    let mut b = Builder::new(func);
    let voter = local_linear_id(&mut b);
    let voter = b.resize(voter, Ty::I32, false);
    let (votes, slot) = (input(&mut b, CheckInput::Votes, Ty::PTR), dispatch_group_id(&mut b));
    let ballots = b.ptr_index(votes, slot, CheckInput::VOTE_BYTES);
    let starting = b.u32(ways.len() as u32);
    b.jump(resume, &[starting, nowhere]);
    ways.push(start.into());

    b.block = resume;
    let [from, round] = [(); 2].map(|()| b.func.add_param(resume, Ty::I32));
    b.end(Exit::Switch(from, (1..ways.len() as u32).map(|way| (way.into(), way)).collect()), ways);

    b.block = meet;
    let own = b.func.add_param(meet, Ty::I32);
    let winner = vote(&mut b, &barriers, [ballots, round, own, voter]);
    let (number, winning_voter) =
        (b.bin_imm(BinOp::LShr, winner, VOTER_BITS), b.bin_imm(BinOp::And, winner, (1 << VOTER_BITS) - 1));
    let (has_lost, record) =
        (b.cmp(CmpOp::Ne, own, number), b.bin_imm(BinOp::Add, number, first_record.wrapping_sub(1)));
    let (own_record, has_returned) = (b.bin_imm(BinOp::Add, own, first_record), b.cmp_imm(CmpOp::Eq, own, 0));
    let instead = b.select(has_returned, nowhere, own_record);
    let [position, detail] = [winning_voter, instead].map(|field| b.resize(field, Ty::I64, false));
    let finding = Finding::without_object(&mut b, has_lost, record, position, detail);
    record_if(&mut b, finding);

    let (goes_on, next, end) = (b.cmp_imm(CmpOp::Ne, winner, 0), later(&mut b, round, 1), b.func.add_block());
    b.end(Exit::Branch(goes_on), smallvec![Edge { to: resume, args: smallvec![own, next] }, end.into()]);
    func[end].exit = Exit::Return(Values::new());
    save_across_rounds(func);
    Ok(())
}

fn later(b: &mut Builder, round: Value, rounds: u64) -> Value {
    let sum = b.bin_imm(BinOp::Add, round, rounds);
    b.bin_imm(BinOp::URem, sum, BALLOTS)
}

/// Votes, waits for the group, and yields the greatest vote. The last round leaves every ballot clear, for the next
/// work-group that has them.
fn vote(b: &mut Builder, barriers: &[Value], [ballots, round, own, voter]: [Value; 4]) -> Value {
    let ballot = b.ptr_index(ballots, round, 4);
    let has_barrier = b.cmp_imm(CmpOp::Ne, own, 0);
    b.when(has_barrier, |b| {
        let high = b.bin_imm(BinOp::Shl, own, VOTER_BITS);
        let vote = b.bin(BinOp::Or, high, voter);
        atomic(b, Spv::AtomicUMax, Ty::I32, Scope::Workgroup, ballot, &[vote]);
    });

    let is_wide = barriers.iter().any(|&barrier| ordering::reaches_device(b.func, barrier));
    let semantics = barriers.iter().fold(0, |so_far, &barrier| so_far | ordering::semantics(b.func, barrier));
    let scopes = [Scope::Workgroup, if is_wide { Scope::Device } else { Scope::Workgroup }];
    let words =
        [scopes[0] as u32, scopes[1] as u32, semantics | MemorySemantics::CROSS_WORKGROUP_MEMORY.bits()];
    let args = words.map(|word| b.u32(word));
    b.emit(Op::Barrier, Ty::VOID, &args);

    let is_first = b.cmp_imm(CmpOp::Eq, voter, 0);
    b.when(is_first, |b| {
        let (last_round, zero) = (later(b, round, BALLOTS - 1), b.u32(0));
        let spent = b.ptr_index(ballots, last_round, 4);
        atomic(b, Spv::AtomicStore, Ty::I32, Scope::Workgroup, spent, &[zero]);
    });
    atomic(b, Spv::AtomicLoad, Ty::I32, Scope::Workgroup, ballot, &[])
}

/// Passes each value that no longer dominates a use through variables, for `mem2reg` to promote.
fn save_across_rounds(func: &mut Function) {
    let preds = Preds::new(func);
    let dominators = Dominators::new(func, &preds);
    let mut home = vec![Block::ENTRY; func.values.len()];
    for &block in &preds.order {
        func[block].params.iter().chain(&func[block].insts).for_each(|value| home[value.index()] = block);
    }
    let is_cut_off = |value: Value, block: Block| !dominators.dominates(home[value.index()], block);

    let mut variables = FxHashMap::<Value, Value>::default();
    for &block in &preds.order {
        let data = &func[block];
        let used =
            data.insts.iter().flat_map(|&value| func[value].args.iter().copied()).chain(data.outputs());
        for value in used.filter(|&value| is_cut_off(value, block)).collect::<Vec<_>>() {
            let size = u32::from(func[value].ty.lanes) * SLOT.align;
            variables.entry(value).or_insert_with(|| Builder::new(func).alloca(size, SLOT.align));
        }
    }
    for &block in &preds.order[1..] {
        let insts = std::mem::take(&mut func[block].insts);
        let mut b = Builder { func, block };
        let reach = |b: &mut Builder, value: Value| match is_cut_off(value, block) {
            true => restore(b, variables[&value], b.ty(value)),
            false => value,
        };
        let keep =
            |b: &mut Builder, value: Value| variables.get(&value).map(|&variable| save(b, variable, value));
        b.func[block].params.clone().into_iter().for_each(|param| _ = keep(&mut b, param));
        for value in insts {
            let args = b.func[value].args.clone();
            b.func[value].args = args.into_iter().map(|arg| reach(&mut b, arg)).collect();
            b.func[block].insts.push(value);
            keep(&mut b, value);
        }
        let outputs: Vec<Value> = b.func[block].outputs().collect();
        let outputs: Vec<Value> = outputs.into_iter().map(|value| reach(&mut b, value)).collect();
        func[block].outputs_mut().zip(outputs).for_each(|(output, value)| *output = value);
    }
}

/// Where one lane is saved.
const SLOT: Mem = Mem::new(Space::Private, 8);

fn save(b: &mut Builder, variable: Value, value: Value) {
    for (lane, index) in b.unpack(value).into_iter().zip(0..) {
        let stored = if b.ty(lane) == Ty::BOOL { b.bool_to_int(lane, Ty::I32) } else { lane };
        let address = b.ptr_offset(variable, index * u64::from(SLOT.align));
        b.store(address, stored, SLOT);
    }
}

fn restore(b: &mut Builder, variable: Value, ty: Ty) -> Value {
    let lane = |index: u8| {
        let address = b.ptr_offset(variable, u64::from(index) * u64::from(SLOT.align));
        let loaded = b.load(if ty == Ty::BOOL { Ty::I32 } else { ty.lane() }, address, SLOT);
        if ty == Ty::BOOL { b.cmp_imm(CmpOp::Ne, loaded, 0) } else { loaded }
    };
    let lanes: Values = (0..ty.lanes).map(lane).collect();
    b.pack(&lanes)
}
