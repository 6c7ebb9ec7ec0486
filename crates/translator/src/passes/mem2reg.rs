//! Turns private variables into SSA values.
//!
//! A variable qualifies when it is only loaded and stored at constant offsets. Its bytes are cut into
//! slots wherever an access starts or ends, so unions, casts and block copies qualify too. Block
//! parameters go on the iterated dominance frontier of each slot's stores.
//!
//! Leaves: dead parameters and address arithmetic, for `simplify` to remove.

use smallvec::SmallVec;

use super::{Result, check};
use crate::ir::{self, Block, Builder, Dominators, Function, Op, Preds, Rewrite, Ty, Value, Values};

/// A run of a variable's bytes that no access splits.
struct Slot {
    variable: Value,
    offset: i64,
    ty: Ty,
}

/// The slots of all promoted variables, sorted by variable and offset.
struct Slots(Vec<Slot>);

/// Returns whether any variable was promoted.
pub(super) fn promote(func: &mut Function) -> Result<bool> {
    let Some(promoted) = candidates(func) else { return Ok(false) };
    let preds = Preds::new(func);
    let dominators = Dominators::new(func, &preds);
    let slots = Slots::cut(func, &promoted);
    let params = place_params(func, &slots, &preds, &dominators);

    let mut current: Vec<Option<Value>> = vec![None; slots.0.len()];
    // What each open block of the dominator tree overwrote, to be undone on leaving its subtree.
    let mut undo: Vec<(usize, Option<Value>)> = Vec::new();
    let mut open: Vec<(Block, usize)> = Vec::new();
    for &block in &dominators.preorder {
        while let Some((_, mark)) = open.pop_if(|(outer, _)| !dominators.dominates(*outer, block)) {
            undo.drain(mark..).rev().for_each(|(slot, old)| current[slot] = old);
        }
        open.push((block, undo.len()));
        for &(slot, param) in &params[block.index()] {
            undo.push((slot, current[slot].replace(param)));
        }
        // Slots are found before the block changes: a rewritten address may reveal a new base.
        let mut accesses =
            func[block].insts.iter().map(|&value| slots.of(func, value)).collect::<Vec<_>>().into_iter();
        ir::rewrite_block(func, block, |b, value| {
            let Some(range) = accesses.next().flatten() else { return Ok(Rewrite::Keep) };
            if let Op::Load(_) = b.func[value].op {
                let parts: Values = range.map(|slot| slots.read(b, &current, slot)).collect();
                return Ok(Rewrite::Replace(b.extract_bytes(&parts, 0, b.ty(value))));
            }
            let (stored, start) = (b.func[value].args[1], slots.0[range.start].offset);
            for slot in range {
                let Slot { offset, ty, .. } = slots.0[slot];
                let part = b.extract_bytes(&[stored], offset.wrapping_sub(start) as u32, ty);
                undo.push((slot, current[slot].replace(part)));
            }
            Ok(Rewrite::Remove)
        })?;
        let mut b = Builder { func, block };
        for index in 0..b.func[block].edges.len() {
            for &(slot, _) in &params[b.func[block].edges[index].to.index()] {
                let value = slots.read(&mut b, &current, slot);
                b.func[block].edges[index].args.push(value);
            }
        }
    }
    Ok(true)
}

/// The variable and offset that a plain load or store reaches.
fn target(func: &Function, value: Value) -> Option<(Value, i64)> {
    matches!(func[value].op, Op::Load(_) | Op::Store(_)).then(|| func.base_and_offset(func[value].args[0]))
}

/// For each value, whether it is a variable that can be promoted; `None` if there is none to gain.
fn candidates(func: &Function) -> Option<Vec<bool>> {
    let mut promoted = vec![false; func.values.len()];
    for (value, _) in func.insts() {
        if let Some((base, _)) = target(func, value) {
            promoted[base.index()] = matches!(func[base].op, Op::Alloca { pinned: false, .. });
        }
    }
    let mut escapes = |pointer: Value| promoted[func.base_and_offset(pointer).0.index()] = false;
    for (value, inst) in func.insts() {
        let (base, offset) = func.base_and_offset(value);
        let is_near_offset = base != value && i32::try_from(offset).is_ok() && inst.args[0] == base;
        // The sum of two constant offsets is folded first, and promoted on a later round.
        let is_plain_access = target(func, value).is_some() && !check::strays(func, value);
        let is_harmless = is_plain_access || is_near_offset && func[base].op != Op::PtrAdd;
        inst.args.iter().skip(is_harmless.into()).for_each(|&arg| escapes(arg));
    }
    func.blocks.iter().flat_map(|block| block.outputs()).for_each(escapes);
    promoted.contains(&true).then_some(promoted)
}

impl Slots {
    fn cut(func: &Function, promoted: &[bool]) -> Slots {
        let access =
            |(value, _)| target(func, value).map(|(base, offset)| (base, offset, func.accessed(value)));
        let mut accesses: Vec<_> =
            func.insts().filter_map(access).filter(|(base, ..)| promoted[base.index()]).collect();
        accesses.sort_unstable();
        accesses.dedup();

        let mut slots = Vec::new();
        for accesses in accesses.chunk_by(|a, b| a.0 == b.0) {
            let ends = |&(_, offset, ty): &(Value, i64, Ty)| [offset, offset + i64::from(ty.size())];
            let mut cuts: SmallVec<[i64; 8]> = accesses.iter().flat_map(ends).collect();
            cuts.sort_unstable();
            cuts.dedup();
            let (mut rest, mut covered) = (accesses, i64::MIN);
            for pair in cuts.windows(2) {
                let starting;
                (starting, rest) = rest.split_at(rest.partition_point(|access| access.1 == pair[0]));
                covered = starting.iter().map(|access| ends(access)[1]).fold(covered, i64::max);
                let mut offset = pair[0];
                while offset < pair[1].min(covered) {
                    let size = 1 << (pair[1] - offset).ilog2();
                    // Pointers sort last, then floats: keeping their type keeps pointers traceable.
                    let exact = starting.iter().rfind(|access| access.1 == offset && access.2.size() == size);
                    slots.push(Slot {
                        variable: accesses[0].0,
                        offset,
                        ty: exact.map_or(Ty::int(size), |a| a.2),
                    });
                    offset += i64::from(size);
                }
            }
        }
        Slots(slots)
    }

    /// The slots that an instruction loads or stores, if any.
    fn of(&self, func: &Function, value: Value) -> Option<std::ops::Range<usize>> {
        let (variable, offset) = target(func, value)?;
        let start =
            self.0.binary_search_by_key(&(variable, offset), |slot| (slot.variable, slot.offset)).ok()?;
        let end = offset + i64::from(func.accessed(value).size());
        let count =
            self.0[start..].iter().take_while(|slot| slot.variable == variable && slot.offset < end).count();
        Some(start..start + count)
    }

    fn read(&self, b: &mut Builder, current: &[Option<Value>], slot: usize) -> Value {
        current[slot].unwrap_or_else(|| b.undef(self.0[slot].ty))
    }
}

/// Where a slot is accessed.
#[derive(Clone, Default)]
struct Usage {
    stores: SmallVec<[Block; 2]>,
    /// The first block that loads it before storing it.
    first_load: Option<Block>,
    /// The nearest block that dominates every access.
    common: Option<Block>,
}

impl Usage {
    /// Takes accesses in reverse postorder.
    fn note(&mut self, block: Block, is_store: bool, dominators: &Dominators) {
        let common = self.common.get_or_insert(block);
        while !dominators.dominates(*common, block) {
            *common = dominators.parent(*common);
        }
        match self.stores.last() {
            Some(&last) if last == block => {}
            _ if is_store => self.stores.push(block),
            _ => self.first_load = self.first_load.or(Some(block)),
        }
    }
}

/// For each block, whether it lies between the ends of an edge that goes back. Every block in a loop does.
fn may_repeat(func: &Function, preds: &Preds) -> Vec<bool> {
    let mut rank = vec![0; func.blocks.len()];
    preds.order.iter().enumerate().for_each(|(position, block)| rank[block.index()] = position);
    let (mut repeats, mut reach) = (vec![false; func.blocks.len()], None);
    for (position, &block) in preds.order.iter().enumerate() {
        reach = preds.of(block).iter().map(|&(source, _)| rank[source.index()]).max().max(reach);
        repeats[block.index()] = reach >= Some(position);
    }
    repeats
}

/// Adds the parameters that carry slots into blocks, and lists them for each block.
fn place_params(
    func: &mut Function,
    slots: &Slots,
    preds: &Preds,
    dominators: &Dominators,
) -> Vec<Vec<(usize, Value)>> {
    let mut usages = vec![Usage::default(); slots.0.len()];
    let mut home = rustc_hash::FxHashMap::default();
    for &block in &preds.order {
        for &value in &func[block].insts {
            if let Op::Alloca { .. } = func[value].op {
                home.insert(value, block);
            }
            for slot in slots.of(func, value).into_iter().flatten() {
                usages[slot].note(block, matches!(func[value].op, Op::Store(_)), dominators);
            }
        }
    }
    let repeats = may_repeat(func, preds);

    let mut frontiers = vec![SmallVec::<[Block; 2]>::new(); func.blocks.len()];
    for &block in &preds.order {
        for &(mut runner, _) in preds.of(block) {
            while runner != dominators.parent(block) && frontiers[runner.index()].last() != Some(&block) {
                frontiers[runner.index()].push(block);
                runner = dominators.parent(runner);
            }
        }
    }

    let mut params: Vec<Vec<(usize, Value)>> = vec![Vec::new(); func.blocks.len()];
    for (index, (slot, usage)) in slots.0.iter().zip(usages).enumerate() {
        let Usage { stores: mut pending, first_load: Some(first_load), common: Some(common) } = usage else {
            continue;
        };
        // Nothing flows into the block above all accesses if it stores first, or runs only once.
        let starts_afresh =
            pending.first() == Some(&common) && first_load != common || !repeats[common.index()];
        let home = if starts_afresh { common } else { home[&slot.variable] };
        while let Some(block) = pending.pop() {
            for &join in &frontiers[block.index()] {
                let placed = params[join.index()].last().is_some_and(|&(last, _)| last == index);
                if !placed && join != home && dominators.dominates(home, join) {
                    params[join.index()].push((index, func.add_param(join, slot.ty)));
                    pending.push(join);
                }
            }
        }
    }
    params
}
