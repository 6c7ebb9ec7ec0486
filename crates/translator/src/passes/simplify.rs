//! Folds instructions and branches, shares equal values, and removes what that leaves dead.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::{Context, Result, dead_code, simplify_cfg};
use crate::ir::{self, Block, Dominators, Exit, Function, Inst, Op, Preds, Rewrite, Texel, Ty, Value};

/// One round settles all but what flows around loops. Stopping early only leaves code less tidy.
const MAX_ROUNDS: usize = 8;

pub(super) fn simplify(cx: Context, func: &mut Function) -> Result<()> {
    for _ in 0..MAX_ROUNDS {
        propagate(cx, func)?;
        let removed_params = dead_code::remove(func);
        if func.blocks.len() == 1 || !(simplify_cfg::simplify(func) | removed_params) {
            break;
        }
    }
    Ok(())
}

/// What a load from a fixed place in a `constant` variable gives, as in the initializer of a private array.
fn constant_load(cx: Context, func: &Function, value: Value) -> Option<u64> {
    let (Op::Load(_), Ty { lanes: 1, bytes, .. }) = (func[value].op, func[value].ty) else { return None };
    let (base, offset) = func.base_and_offset(func[value].args[0]);
    let Op::Variable(variable) = func[base].op else { return None };
    cx.linked.constant_bits(variable, offset, bytes.into())
}

/// One walk down the dominator tree.
fn propagate(cx: Context, func: &mut Function) -> Result<()> {
    let preds = Preds::new(func);
    let dominators = Dominators::new(func, &preds);
    let mut available = FxHashMap::<Inst, (Value, Block)>::default();
    available.reserve(func.blocks.iter().map(|block| block.insts.len()).sum());
    // For each visited block whose way on is known: the one edge it takes, or none if it never runs.
    let mut taken: Vec<Option<Option<u32>>> = vec![None; func.blocks.len()];
    let mut visited = vec![false; func.blocks.len()];
    for &block in &dominators.preorder {
        let is_live =
            |&&(source, edge): &&(Block, u32)| taken[source.index()].is_none_or(|only| only == Some(edge));
        let incoming: Vec<(Block, u32)> = preds.of(block).iter().filter(is_live).copied().collect();
        if block != Block::ENTRY {
            if incoming.iter().all(|&(source, _)| dominators.dominates(block, source)) {
                taken[block.index()] = Some(None);
                continue;
            }
            // An irreducible loop that nothing enters any more would otherwise define a value by itself.
            if incoming.iter().any(|&(source, _)| visited[source.index()]) {
                dead_code::replace_trivial_params(func, block, &incoming);
            }
        }
        visited[block.index()] = true;
        ir::rewrite_block(func, block, |b, value| {
            let op = b.func[value].op;
            let is_constant_texel = matches!(op, Op::ImageRead(Texel { constant: true, .. }));
            if !op.is_pure() && !is_constant_texel {
                return Ok(constant_load(cx, b.func, value).map(|bits| b.like(value, bits)).into());
            }
            let mut inst = b.func[value].clone();
            if !is_constant_texel {
                if let Some(simpler) = b.fold(inst.op, inst.ty, &inst.args) {
                    return Ok(Rewrite::Replace(simpler));
                }
            } else if b.func[inst.args[1]].op == Op::Pack {
                // Equal vectors are not shared, so a read is known by its coordinates.
                inst.args = inst.args[..1].iter().chain(&b.func[inst.args[1]].args).copied().collect();
            }
            // A vector stays beside its one use, so that later passes only move scalars.
            if inst.op == Op::Pack {
                return Ok(Rewrite::Keep);
            }
            match available.entry(inst) {
                Entry::Occupied(earlier) if dominators.dominates(earlier.get().1, block) => {
                    Ok(Rewrite::Replace(earlier.get().0))
                }
                entry => {
                    entry.insert_entry((value, block));
                    Ok(Rewrite::Keep)
                }
            }
        })?;
        taken[block.index()] = func.known_edge(&func[block].exit).map(|edge| Some(edge as u32));
    }
    for (block, taken) in func.blocks.iter_mut().zip(taken) {
        if let Some(Some(edge)) = taken {
            block.edges.swap(0, edge as usize);
            block.edges.truncate(1);
            block.exit = Exit::Jump;
        }
    }
    Ok(())
}
