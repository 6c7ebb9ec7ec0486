//! Replaces a load with the value that an earlier load or store left at its place.
//!
//! Blocks are visited in order, each with a short list of what memory is known to hold. Where paths join, what all
//! of them know becomes a parameter. A loop keeps what none of its stores may change.

use std::rc::Rc;

use crate::analysis::{Aliases, Effect, Forest};
use crate::ir::{self, Block, Function, Op, Preds, Rewrite, Value};
use crate::passes::{Context, Kernel, Result, simplify};

/// The most values that are remembered, and their most bytes. They may all come to need registers.
const MAX_KNOWN: usize = 96;
const MAX_KNOWN_BYTES: u32 = 192;
/// Past this many edges into a block, or stores in a loop, nothing is known there.
const MAX_EDGES: usize = 8;
const MAX_LOOP_WRITES: usize = 64;
/// Each round may show that the addresses which depend on the last round's loads are equal.
const MAX_ROUNDS: usize = 3;

/// The place of `access` holds `value`.
#[derive(Clone, Copy)]
struct Known {
    access: Value,
    value: Value,
}

pub(in crate::passes) fn forward_loads(cx: Context, kernel: &mut Kernel) -> Result<()> {
    for _ in 0..MAX_ROUNDS {
        if !round(&Aliases::new(kernel.env, &kernel.func), &mut kernel.func)? {
            break;
        }
        simplify::simplify(cx, &mut kernel.func)?;
    }
    Ok(())
}

/// Returns whether it changed anything.
fn round(aliases: &Aliases, func: &mut Function) -> Result<bool> {
    let preds = Preds::new(func);
    let forest = Forest::new(func, &preds)?;
    let writes = loop_writes(aliases, func, &preds, &forest);
    let mut at_end: Vec<Option<Rc<Vec<Known>>>> = vec![None; func.blocks.len()];
    let (first_new, mut changed) = (func.values.len(), false);
    for &block in &preds.order {
        let home = forest.home(block);
        let is_header = forest.is_entry(block);
        let mut edges = preds.of(block).to_vec();
        edges.retain(|&(source, _)| !is_header || !forest.contains(home, source));
        let states: Option<Vec<_>> = edges.iter().map(|(source, _)| at_end[source.index()].clone()).collect();
        let mut known = match (states.as_deref(), &writes[home]) {
            (Some([before]), Some(writes)) if is_header && forest.loops[home].entries.len() == 1 => {
                let survives = |known: &Known| {
                    !writes
                        .iter()
                        .any(|&write| aliases.location(write).may_alias(aliases.location(known.access)))
                };
                Rc::new(before.iter().copied().filter(survives).collect())
            }
            _ if is_header => Rc::default(),
            (Some([before]), _) => before.clone(),
            (Some(states @ [_, ..]), _) if states.len() <= MAX_EDGES => {
                Rc::new(join(aliases, func, block, &edges, states))
            }
            _ => Rc::default(),
        };
        ir::rewrite_block(func, block, |b, access| {
            let value = match (aliases.effect(b.func, access), b.func[access].op) {
                (Effect::Read(location), Op::Load(_)) => {
                    let holds = |known: &Known| {
                        Some((known.value, aliases.location(known.access).offset_of(location)?))
                    };
                    if let Some((value, offset)) = known.iter().rev().find_map(holds) {
                        changed = true;
                        return Ok(Rewrite::Replace(b.extract_bytes(&[value], offset, b.ty(access))));
                    }
                    Some(access)
                }
                (Effect::Write(location), op) => {
                    Rc::make_mut(&mut known)
                        .retain(|known| !aliases.location(known.access).may_alias(location));
                    matches!(op, Op::Store(_)).then(|| b.func[access].args[1])
                }
                (Effect::Fence, _) => {
                    known = Rc::default();
                    None
                }
                _ => None,
            };
            if let Some(value) = value.filter(|&value| b.ty(value).lanes == 1) {
                let known = Rc::make_mut(&mut known);
                known.push(Known { access, value });
                let mut bytes = 0;
                let fits = |known: &&Known| {
                    bytes += b.ty(known.value).size();
                    bytes <= MAX_KNOWN_BYTES
                };
                let kept = known.iter().rev().take(MAX_KNOWN).take_while(fits).count();
                known.drain(..known.len() - kept);
            }
            Ok(Rewrite::Keep)
        })?;
        at_end[block.index()] = Some(known);
    }
    if !changed && func.values.len() > first_new {
        crate::passes::dead_code::remove(func);
    }
    Ok(changed)
}

/// What is known on each of the `edges` into a block.
fn join(
    aliases: &Aliases,
    func: &mut Function,
    block: Block,
    edges: &[(Block, u32)],
    states: &[Rc<Vec<Known>>],
) -> Vec<Known> {
    let merge = |first: &Known| {
        let (location, ty) = (aliases.location(first.access), func[first.value].ty);
        let matches = |other: &&Known| {
            other.access == first.access || aliases.location(other.access).must_alias(location)
        };
        let value_in =
            |state: &Rc<Vec<Known>>| Some(state.iter().find(matches)?.value).filter(|&v| func[v].ty == ty);
        let values: ir::Values = states.iter().map(value_in).collect::<Option<_>>()?;
        if values.iter().all(|&value| value == first.value) {
            return Some(*first);
        }
        for (&(source, edge), value) in edges.iter().zip(values) {
            func[source].edges[edge as usize].args.push(value);
        }
        Some(Known { value: func.add_param(block, ty), ..*first })
    };
    states[0].iter().filter_map(merge).collect()
}

/// The writes within each loop; `None` if it has a fence, or too many.
fn loop_writes(
    aliases: &Aliases,
    func: &Function,
    preds: &Preds,
    forest: &Forest,
) -> Vec<Option<Vec<Value>>> {
    fn include(all: &mut Option<Vec<Value>>, more: Option<&[Value]>) {
        match (&mut *all, more) {
            (Some(all), Some(more)) if all.len() + more.len() <= MAX_LOOP_WRITES => all.extend(more),
            _ => *all = None,
        }
    }
    let mut writes = vec![Some(Vec::new()); forest.loops.len()];
    for &block in &preds.order {
        for &value in &func[block].insts {
            match aliases.effect(func, value) {
                Effect::Write(_) => include(&mut writes[forest.home(block)], Some(&[value])),
                Effect::Fence => writes[forest.home(block)] = None,
                _ => {}
            }
        }
    }
    for (id, details) in forest.loops.iter().enumerate().skip(1).rev() {
        let inner = writes[id].clone();
        include(&mut writes[details.parent], inner.as_deref());
    }
    writes
}
