//! Straightens control flow: joins chains of blocks, skips empty ones, merges `&&` and `||`, and
//! turns small branches into selections.
//!
//! Only blocks with one incoming edge are removed. Skipping a join could fuse two loops into one, and
//! work-items that left the inner loop at different times would no longer meet at a barrier.
//!
//! Needs: no parameters on blocks with one incoming edge.

use std::mem::take;

use rspirv::spirv::GlslStd450Op;
use smallvec::smallvec;

use crate::ir::{BinOp, Block, Builder, Edge, Exit, Function, Op, Preds, Values};

/// The most instructions that are run needlessly to save a branch.
const MAX_SPECULATED: usize = 6;

/// Returns whether a branch was replaced by arithmetic, after which more may fold.
pub(super) fn simplify(func: &mut Function) -> bool {
    let preds = Preds::new(func);
    let mut sole: Vec<bool> = func.block_ids().map(|block| preds.of(block).len() == 1).collect();
    let join_chains = |func: &mut Function, sole: &[bool]| {
        preds.order.iter().for_each(|&block| absorb_successors(func, block, sole));
    };
    join_chains(func, &sole);
    let mut changed = false;
    for &block in preds.order.iter().rev() {
        skip_empty_successors(func, block, &sole);
        changed |= merge_conditions(func, block, &sole) | select_between_edges(func, block, &sole);
    }
    if changed {
        let preds = Preds::new(func);
        sole = func
            .block_ids()
            .map(|block| preds.of(block).len() == 1 && func[block].params.is_empty())
            .collect();
        join_chains(func, &sole);
    }
    changed
}

/// Joins the branch of each of these blocks with all the cheap tests that follow it to the same place, however many.
pub(super) fn merge_all_conditions(func: &mut Function, blocks: &[Block]) {
    let preds = Preds::new(func);
    let sole: Vec<bool> = func.block_ids().map(|block| preds.of(block).len() == 1).collect();
    for &block in blocks {
        while merge_conditions(func, block, &sole) {}
    }
}

fn absorb_successors(func: &mut Function, block: Block, sole: &[bool]) {
    while let (Exit::Jump, [edge]) = (&func[block].exit, &func[block].edges[..])
        && sole[edge.to.index()]
        && edge.args.is_empty()
    {
        let next = edge.to;
        let (next, data) = (take(&mut func[next]), &mut func[block]);
        data.insts.extend(next.insts);
        (data.exit, data.edges, data.hint) = (next.exit, next.edges, data.hint.or(next.hint));
    }
}

fn skip_empty_successors(func: &mut Function, block: Block, sole: &[bool]) {
    for index in 0..func[block].edges.len() {
        let to = func[block].edges[index].to;
        let next = &func[to];
        let is_empty = next.insts.is_empty() && next.params.is_empty() && next.hint.is_none();
        if sole[to.index()] && is_empty && matches!(next.exit, Exit::Jump) {
            func[block].edges[index] = take(&mut func[to]).edges.remove(0);
        }
    }
}

/// Whether a block may run when it need not: it is short, has no effect, and one edge leads to it.
fn can_speculate(func: &Function, block: Block, sole: &[bool]) -> bool {
    use BinOp::{FDiv, SDiv, SRem, UDiv, URem};
    use GlslStd450Op::{Cos, Exp2, InverseSqrt, Log2, Sin, Sqrt};
    let is_cheap = |op: Op| match op {
        Op::Bin(UDiv | SDiv | URem | SRem | FDiv) | Op::Relaxed(FDiv) => false,
        Op::Glsl(Sqrt | InverseSqrt | Exp2 | Log2 | Sin | Cos) => false,
        _ => op.is_pure(),
    };
    let data = &func[block];
    sole[block.index()]
        && data.params.is_empty()
        && data.insts.len() <= MAX_SPECULATED
        && data.insts.iter().all(|&value| is_cheap(func[value].op))
}

/// A branch whose edges meet at once, or after cheap arithmetic, only chooses between values.
fn select_between_edges(func: &mut Function, block: Block, sole: &[bool]) -> bool {
    let Exit::Branch(condition) = func[block].exit else { return false };
    let is_arm = |to: Block| {
        matches!(func[to].exit, Exit::Jump) && func[to].hint.is_none() && can_speculate(func, to, sole)
    };
    let arms = [0, 1].map(|side| Some(func[block].edges[side].to).filter(|&to| is_arm(to)));
    let [yes, no] =
        [0, 1].map(|side| arms[side].map_or(&func[block].edges[side], |arm| &func[arm].edges[0]).clone());
    if yes.to != no.to {
        return false;
    }
    for arm in arms.into_iter().flatten() {
        let insts = take(&mut func[arm]).insts;
        func[block].insts.extend(insts);
    }
    let mut b = Builder { func, block };
    let args: Values = yes.args.iter().zip(no.args).map(|(&yes, no)| b.select(condition, yes, no)).collect();
    b.jump(yes.to, &args);
    true
}

/// Joins a branch with a cheap second test that shares one of its edges.
fn merge_conditions(func: &mut Function, block: Block, sole: &[bool]) -> bool {
    let Exit::Branch(first) = func[block].exit else { return false };
    for side in 0..2 {
        let (inner, shared): (Block, &Edge) = (func[block].edges[side].to, &func[block].edges[1 - side]);
        let data = &func[inner];
        let Exit::Branch(second) = data.exit else { continue };
        let Some(shared_side) = data.edges.iter().position(|edge| edge == shared) else { continue };
        if !can_speculate(func, inner, sole) {
            continue;
        }
        let mut data = take(&mut func[inner]);
        func[block].insts.append(&mut data.insts);
        func[block].hint = func[block].hint.or(data.hint);
        let mut b = Builder { func, block };
        let (enters, goes_on) = (
            b.bin_imm(BinOp::Xor, first, side as u64),
            b.bin_imm(BinOp::Xor, second, 1 - shared_side as u64),
        );
        let both = b.bin(BinOp::And, enters, goes_on);
        let shared = data.edges.remove(shared_side);
        b.end(Exit::Branch(both), smallvec![data.edges.remove(0), shared]);
        return true;
    }
    false
}
