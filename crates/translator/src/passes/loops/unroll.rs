//! Unrolls loops whose trip count is a constant.
//!
//! A private array can only become plain values once every index is a constant, and drivers unroll
//! less than vendors' OpenCL compilers do. No trip count is computed: trips are copied and folded one
//! after another, and the copies are dropped if an exit test does not fold or they grow too large.
//!
//! Needs: calls inlined.

use rustc_hash::FxHashMap;

use super::starts_wide_vector;
use crate::analysis::{Forest, LoopId};
use crate::ir::{self, Block, Builder, Edge, Exit, Function, LoopHint, Mem, Op, Preds, Rewrite};
use crate::ir::{Space, Value, Values};
use crate::passes::copy::Copier;
use crate::passes::{Context, Kernel, Result, optimize};

/// The most instructions that a loop may become: as a rule, when it indexes private memory, and
/// when the source asks for it.
const PLAIN_BUDGET: usize = 1024;
const ARRAY_BUDGET: usize = 4096;
const HINTED_BUDGET: usize = 1 << 16;
/// A loop of so few trips gets the budget of one that indexes, since its counter folds into each.
const FEW_TRIPS: usize = 16;
/// Past this size a kernel is not grown further.
const KERNEL_BUDGET: usize = 1 << 20;
/// Each round unrolls one level of a nest.
const MAX_ROUNDS: usize = 8;

/// Values that are used after their loop pass through a private variable, until it is promoted.
const CARRIED: Mem = Mem::new(Space::Private, 16);

pub(in crate::passes) fn unroll(cx: Context, kernel: &mut Kernel) -> Result<()> {
    for _ in 0..MAX_ROUNDS {
        if !round(&mut kernel.func, cx)? {
            break;
        }
        optimize(cx, &mut kernel.func)?;
    }
    Ok(())
}

struct Round<'s> {
    source: &'s Function,
    forest: &'s Forest,
    preds: &'s Preds,
    copier: Copier<'s>,
    used_after_loop: Vec<bool>,
    carriers: FxHashMap<Value, Value>,
    /// The least budget of a loop with few trips.
    short_budget: usize,
}

/// Unrolls the innermost loops that can be. Returns whether there were any.
fn round(func: &mut Function, cx: Context) -> Result<bool> {
    let preds = Preds::new(func);
    let forest = Forest::new(func, &preds)?;
    if forest.loops.len() == 1 {
        return Ok(false);
    }
    let source = &func.clone();
    let mut this = Round {
        source,
        forest: &forest,
        preds: &preds,
        copier: Copier::new(source),
        used_after_loop: used_after_loop(source, &forest, &preds),
        carriers: FxHashMap::default(),
        short_budget: if cx.target.slow_compiler || cx.target.prefers_short_code { 0 } else { ARRAY_BUDGET },
    };
    let (mut changed, mut indexes) = (vec![false; forest.loops.len()], vec![false; forest.loops.len()]);
    let [mut loads_wide, mut has_barrier] = [(); 2].map(|()| vec![false; forest.loops.len()]);
    for &block in &preds.order {
        has_barrier[forest.home(block)] |=
            source[block].insts.iter().any(|&value| source[value].op == Op::Barrier);
        loads_wide[forest.home(block)] |=
            source[block].insts.iter().any(|&value| starts_wide_vector(source, value));
        indexes[forest.home(block)] |=
            source[block].insts.iter().any(|&value| indexes_private_memory(source, value));
    }
    // Folding in one loop's copies must not look through such a value, to others that have no carrier.
    let escaping: Vec<Value> =
        (0..).zip(&this.used_after_loop).filter(|&(_, &used)| used).map(|(index, _)| Value(index)).collect();
    escaping.iter().for_each(|&value| func[value].op = Op::Param);
    let mut entries = FxHashMap::default();
    for (id, details) in forest.loops.iter().enumerate().skip(1).rev() {
        let budget = match details.hint {
            _ if changed[id] || func.values.len() > KERNEL_BUDGET => None,
            Some(LoopHint::Keep | LoopHint::Retry | LoopHint::Trampoline) => None,
            // Each copy of a barrier is checked as a barrier of its own.
            Some(LoopHint::Unroll) if cx.options.check.any() && has_barrier[id] && !indexes[id] => {
                Some(PLAIN_BUDGET)
            }
            // Every copy of an access would get its own check, which drivers take long to compile.
            _ if cx.options.check.any() && !indexes[id] => None,
            Some(LoopHint::Unroll) => Some(HINTED_BUDGET),
            _ if indexes[id] => Some(ARRAY_BUDGET),
            _ if loads_wide[id] => None,
            _ => Some(PLAIN_BUDGET),
        };
        if let Some(first) = budget.and_then(|budget| this.unroll_loop(func, id, budget)) {
            entries.insert(details.entries[0], first);
            changed[id] = true;
        }
        changed[details.parent] |= changed[id];
        indexes[details.parent] |= indexes[id];
    }
    escaping.iter().for_each(|&value| func[value].op = source[value].op);
    // Copies of one loop may lead into the next, so edges are moved only now.
    for edge in func.blocks.iter_mut().flat_map(|block| &mut block.edges) {
        if let Some(&first) = entries.get(&edge.to) {
            *edge = first.into();
        }
    }
    load_carried(func, &this.carriers)?;
    Ok(changed[Forest::ROOT])
}

fn indexes_private_memory(func: &Function, value: Value) -> bool {
    let is_private =
        func[value].op.mem().is_some_and(|mem| matches!(mem.space, Space::Private | Space::Generic));
    is_private && !matches!(func[func.base_and_offset(func[value].args[0]).0].op, Op::Alloca { .. })
}

/// For each value, whether it is used outside the innermost loop that defines it.
fn used_after_loop(func: &Function, forest: &Forest, preds: &Preds) -> Vec<bool> {
    let (mut home, mut found) = (vec![Forest::ROOT; func.values.len()], vec![false; func.values.len()]);
    for &block in &preds.order {
        let data = &func[block];
        data.params.iter().chain(&data.insts).for_each(|value| home[value.index()] = forest.home(block));
        for used in
            data.insts.iter().flat_map(|&value| func[value].args.iter().copied()).chain(data.outputs())
        {
            found[used.index()] |= !forest.contains(home[used.index()], block);
        }
        for (passed, to) in
            data.edges.iter().flat_map(|edge| edge.args.iter().map(|arg| (arg.index(), edge.to)))
        {
            found[passed] |= !forest.contains(home[passed], to);
        }
    }
    found
}

impl Round<'_> {
    /// Copies every trip of a loop, and yields the block where the first starts.
    fn unroll_loop(&mut self, func: &mut Function, id: LoopId, budget: usize) -> Option<Block> {
        let (source, forest) = (self.source, self.forest);
        let [header] = forest.loops[id].entries[..] else { return None };
        let mut entries = self.preds.of(header).iter().filter(|&&(from, _)| !forest.contains(id, from));
        let (&(from, edge), None) = (entries.next()?, entries.next()) else { return None };
        let mut args = source[from].edges[edge as usize].args.clone();
        // clang fills the rest of a partly initialised array by stepping a pointer through it.
        let is_counter = |&arg: &Value| {
            matches!(source[source.base_and_offset(arg).0].op, Op::Const(_) | Op::Alloca { .. })
        };
        args.iter().any(is_counter).then_some(())?;

        let (first, mut spent, mut carried) = (func.add_block(), 0, Vec::new());
        let mut b = Builder { func, block: first };
        for trip in 0.. {
            let budget = if trip <= FEW_TRIPS { budget.max(self.short_budget) } else { budget };
            let before = b.func.values.len();
            self.copier.copy(&mut b, header, &args, |block| block != header && forest.contains(id, block));
            spent += 1 + b.func.values.len() - before;
            let may_leave = |old: Block| source[old].edges.iter().any(|edge| !forest.contains(id, edge.to));
            let test_folded =
                |&(old, new): &(Block, Block)| may_leave(old) && matches!(b.func[new].exit, Exit::Jump);
            if spent > budget || !self.copier.copied.iter().any(test_folded) {
                return None;
            }
            let mut back_edges = Vec::new();
            for &(old, new) in &self.copier.copied {
                let defined = source[old].params.iter().chain(&source[old].insts);
                let escaping = defined.filter(|value| self.used_after_loop[value.index()]);
                carried.extend(escaping.map(|&value| (value, new, self.copier.value(&mut b, value))));
                let edges = b.func[new].edges.iter().enumerate();
                back_edges.extend(edges.filter(|(_, edge)| edge.to == header).map(|(index, _)| (new, index)));
                if forest.home(old) == id {
                    b.func[new].hint = None;
                }
            }
            if back_edges.is_empty() {
                break;
            }
            b.block = b.func.add_block();
            args = next_trip(&mut b, &back_edges);
        }
        for (original, block, value) in carried {
            b.block = Block::ENTRY;
            let carrier = *self.carriers.entry(original).or_insert_with(|| {
                let carrier = b.alloca(16, CARRIED.align);
                b.func[Block::ENTRY].insts.rotate_right(1);
                carrier
            });
            b.block = block;
            b.store(carrier, value, CARRIED);
        }
        Some(first)
    }
}

/// Leads the back edges of one trip to the builder's block, and yields the values that they bring.
fn next_trip(b: &mut Builder, back_edges: &[(Block, usize)]) -> Values {
    let to = b.block;
    let take = |&(from, index): &(Block, usize)| {
        std::mem::replace(&mut b.func[from].edges[index], Edge::from(to)).args
    };
    let brought: Vec<Values> = back_edges.iter().map(take).collect();
    let merge = |(position, &value): (usize, &Value)| {
        if brought.iter().all(|args| args[position] == value) {
            return value;
        }
        for (&(from, index), args) in back_edges.iter().zip(&brought) {
            b.func[from].edges[index].args.push(args[position]);
        }
        b.func.add_param(to, b.func[value].ty)
    };
    brought[0].iter().enumerate().map(merge).collect()
}

/// Has each remaining use of an unrolled loop's value load it from its carrier.
fn load_carried(func: &mut Function, carriers: &FxHashMap<Value, Value>) -> Result<()> {
    let current = |b: &mut Builder, value: Value| {
        carriers.get(&value).map_or(value, |&carrier| b.load(b.ty(value), carrier, CARRIED))
    };
    ir::rewrite(func, |b, value| {
        b.func[value].args = b.func[value].args.clone().into_iter().map(|arg| current(b, arg)).collect();
        Ok(Rewrite::Keep)
    })?;
    for block in func.block_ids() {
        let outputs: Values = func[block].outputs().collect();
        let mut b = Builder { func, block };
        let loaded: Values = outputs.into_iter().map(|value| current(&mut b, value)).collect();
        func[block].outputs_mut().zip(loaded).for_each(|(output, value)| *output = value);
    }
    Ok(())
}
