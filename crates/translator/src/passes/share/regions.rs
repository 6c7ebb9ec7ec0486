//! Cuts a kernel into the regions that trampolines may hold.
//!
//! A region is entered only from its head, a block that is not part of it, and has no convergent operation. So a loop
//! around it changes neither which work-items reach such an operation together, nor in which trip of an outer loop.

use std::mem::take;

use rustc_hash::FxHashSet;
use smallvec::smallvec;

use crate::analysis::Forest;
use crate::ir::{Block, Exit, Function, Op, Preds};
use crate::passes::Result;

pub(super) struct Regions {
    /// The kernel's blocks, in reverse postorder.
    pub order: Vec<Block>,
    /// For each block, the head of its region. A head has itself.
    pub heads: Vec<Block>,
}

/// Cuts a block so that each call has a block to itself, and each convergent operation starts one.
/// Yields the parts, in order.
pub(super) fn split(func: &mut Function, block: Block, is_convergent: impl Fn(Op) -> bool) -> Vec<Block> {
    let (mut parts, mut current, mut follows_call) = (vec![block], block, false);
    for value in take(&mut func[block].insts).into_iter().map(Some).chain([None]) {
        let op = value.map(|value| func[value].op);
        let is_call = matches!(op, Some(Op::Call(_)));
        if follows_call || is_call || op.is_some_and(&is_convergent) {
            let next = func.add_block();
            func[next].exit = std::mem::replace(&mut func[current].exit, Exit::Jump);
            func[next].edges = std::mem::replace(&mut func[current].edges, smallvec![next.into()]);
            parts.push(next);
            current = next;
        }
        func[current].insts.extend(value);
        follows_call = is_call;
    }
    parts
}

/// Where the loops around some blocks lead. A trampoline that went on past there would draw what follows a loop into it,
/// and a spin lock's loop would no longer be known for one.
fn loop_exits(func: &Function, preds: &Preds, blocks: &FxHashSet<Block>) -> Result<Vec<Block>> {
    let forest = Forest::new(func, preds)?;
    let mut holds_one = vec![false; forest.loops.len()];
    blocks.iter().for_each(|&block| holds_one[forest.home(block)] = true);
    for (id, details) in forest.loops.iter().enumerate().rev() {
        holds_one[details.parent] |= holds_one[id];
    }
    // For each loop, the innermost such loop around it.
    let mut around = vec![Forest::ROOT; forest.loops.len()];
    for (id, details) in forest.loops.iter().enumerate() {
        around[id] = if holds_one[id] { id } else { around[details.parent] };
    }
    let is_exit = |&block: &Block| {
        preds.of(block).iter().any(|&(source, _)| !forest.contains(around[forest.home(source)], block))
    };
    Ok(preds.order.iter().copied().filter(is_exit).collect())
}

/// [Splits](split) the blocks, and finds the largest regions.
pub(super) fn find(func: &mut Function, is_convergent: impl Fn(Op) -> bool) -> Result<Regions> {
    for block in Preds::new(func).order {
        split(func, block, &is_convergent);
    }
    let preds = Preds::new(func);
    let starts_convergent =
        |&block: &Block| func[block].insts.first().is_some_and(|&value| is_convergent(func[value].op));
    let mut known_heads: FxHashSet<Block> = preds.order.iter().copied().filter(starts_convergent).collect();
    known_heads.extend(loop_exits(func, &preds, &known_heads)?);
    known_heads.insert(Block::ENTRY);
    loop {
        // Edges that go back are first taken to agree with the others.
        let mut heads = vec![None; func.blocks.len()];
        for &block in &preds.order {
            let earlier = preds.of(block).iter().filter_map(|(source, _)| heads[source.index()]);
            let common = earlier.reduce(|a, b| if a == b { a } else { block });
            heads[block.index()] = common.filter(|_| !known_heads.contains(&block)).or(Some(block));
        }
        let is_entered_from_outside = |&block: &Block| {
            let head = heads[block.index()];
            head != Some(block) && preds.of(block).iter().any(|(source, _)| heads[source.index()] != head)
        };
        let count = known_heads.len();
        known_heads.extend(preds.order.iter().copied().filter(is_entered_from_outside));
        if known_heads.len() == count {
            let heads = heads.into_iter().zip(func.block_ids()).map(|(head, own)| head.unwrap_or(own));
            return Ok(Regions { heads: heads.collect(), order: preds.order });
        }
    }
}
