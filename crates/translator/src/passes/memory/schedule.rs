//! Issues global loads together, so that their latencies overlap.
//!
//! A driver cannot move a load above a store, and seldom above a branch. Here each batch starts at a load and gathers
//! later ones, with the arithmetic of their addresses. A load joins if every path would reach it anyway, or if it lies
//! in the same aligned block as one that does, and so cannot fault.
//!
//! Needs: addresses rebased.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::Facts;
use crate::analysis::{Aliases, Alignments, Effect, Location};
use crate::ir::{Block, Dominators, Function, Mem, Op, Preds, Space, Value};
use crate::passes::loops::bytes_in_flight;
use crate::passes::{Context, Kernel, Result, simplify, simplify_cfg};

/// The most instructions and blocks that a load moves past.
const WINDOW: usize = 1024;
/// A batch ends once this many loads could not join it.
const MAX_REFUSED: usize = 8;

struct Scheduler<'a> {
    func: &'a Function,
    preds: &'a Preds,
    dominators: &'a Dominators,
    aliases: Aliases,
    alignments: Alignments,
    budget: u32,
    /// The instructions that have joined a batch.
    moved: FxHashSet<Value>,
}

#[derive(Default)]
struct Batch<'a> {
    /// The instructions since its start. Those that could move have the number of loads that they wait for in turn.
    passed: FxHashMap<Value, Option<u32>>,
    writes: Vec<&'a Location>,
    /// The aligned blocks that its loads are sure to touch, each as a base and the block's offset from that.
    touched: Vec<(Value, i64)>,
    members: Vec<Value>,
    bytes: u32,
    last_base: Option<Value>,
    refused: usize,
    /// It has a load that some path would not reach.
    reads_ahead: bool,
}

pub(in crate::passes) fn schedule_loads(cx: Context, kernel: &mut Kernel) -> Result<()> {
    let preds = Preds::new(&mut kernel.func);
    let (env, func) = (kernel.env, &kernel.func);
    let dominators = Dominators::new(func, &preds);
    let mut this = Scheduler {
        func,
        preds: &preds,
        dominators: &dominators,
        aliases: Aliases::new(env, func),
        alignments: Alignments::new(env, func, &preds),
        budget: bytes_in_flight(cx, kernel),
        moved: FxHashSet::default(),
    };
    let (mut batches, mut reading_ahead) = (FxHashMap::default(), Vec::new());
    for (position, &block) in dominators.preorder.iter().enumerate() {
        for (index, &value) in func[block].insts.iter().enumerate() {
            if is_global_load(func, value) && !this.moved.contains(&value) {
                let Batch { members, reads_ahead, .. } = this.gather(position, index);
                reading_ahead.extend(reads_ahead.then_some(block));
                this.moved.extend(members.iter().copied());
                batches.insert(value, members);
            }
        }
    }
    if batches.values().all(|members| members.len() <= 1) {
        return Ok(());
    }
    let moved = this.moved;
    for block in &mut kernel.func.blocks {
        for value in std::mem::take(&mut block.insts) {
            block.insts.extend(batches.remove(&value).unwrap_or_default());
            block.insts.extend((!moved.contains(&value)).then_some(value));
        }
    }
    // A driver would move each load back below the tests that it passed.
    simplify_cfg::merge_all_conditions(&mut kernel.func, &reading_ahead);
    simplify::simplify(cx, &mut kernel.func)
}

fn is_global_load(func: &Function, value: Value) -> bool {
    matches!(func[value].op, Op::Load(Mem { space: Space::Global, volatile: false, .. }))
}

impl Scheduler<'_> {
    /// The batch that starts at an instruction of the block at `position` in the dominator tree's preorder.
    fn gather(&self, position: usize, first: usize) -> Batch<'_> {
        let (func, head) = (self.func, self.dominators.preorder[position]);
        let (mut batch, mut scanned) = (Batch::default(), FxHashSet::<Block>::default());
        // The edges out of scanned blocks that have not reached one, and the returns.
        let (mut open, mut steps) = (0, 0..WINDOW);
        'scan: for &block in &self.dominators.preorder[position..] {
            if block != head {
                let sources = self.preds.of(block);
                if steps.next().is_none() || !sources.iter().all(|(source, _)| scanned.contains(source)) {
                    break;
                }
                open -= sources.len();
                batch.passed.extend(func[block].params.iter().map(|&param| (param, None)));
            }
            for &value in &func[block].insts[if block == head { first } else { 0 }..] {
                if steps.next().is_none()
                    || !self.moved.contains(&value) && !self.visit(&mut batch, value, open == 0)
                {
                    break 'scan;
                }
            }
            scanned.insert(block);
            open += func[block].edges.len().max(1);
        }
        // The sort is stable, and no instruction has fewer loads before it than its operands have.
        let loads_before =
            |value: &Value| batch.passed[value].map(|waits| waits - u32::from(is_global_load(func, *value)));
        batch.members.sort_by_key(loads_before);
        batch
    }

    /// Returns whether the batch can go on past an instruction. `is_sure`: every path from the start reaches it.
    fn visit<'s>(&'s self, batch: &mut Batch<'s>, value: Value, is_sure: bool) -> bool {
        let func = self.func;
        let waits = func[value]
            .args
            .iter()
            .try_fold(0, |most, arg| Some(batch.passed.get(arg).map_or(Some(0), |&waits| waits)?.max(most)));
        batch.passed.insert(value, waits.filter(|_| func.can_move(value)));
        let location = match self.aliases.effect(func, value) {
            Effect::Fence => return false,
            Effect::Write(location) => {
                batch.writes.push(location);
                return true;
            }
            Effect::Read(location) if is_global_load(func, value) => location,
            _ => return true,
        };
        // The lanes of a vector stay together.
        let (base, offset) = func.base_and_offset(func[value].args[0]);
        if batch.bytes >= self.budget
            && (batch.last_base != Some(base) || offset % 16 == 0 || batch.bytes >= 2 * self.budget)
        {
            return false;
        }
        let block = self.aligned_block(value);
        let is_safe = is_sure || block.is_some_and(|block| batch.touched.contains(&block));
        let Some(waits) =
            waits.filter(|_| is_safe && !batch.writes.iter().any(|write| write.may_alias(location)))
        else {
            batch.refused += 1;
            return batch.refused < MAX_REFUSED;
        };
        batch.passed.insert(value, Some(waits + 1));
        batch.touched.extend(block);
        batch.reads_ahead |= !is_sure;
        // Operands come before their users.
        let mut pending = vec![value];
        while let Some(&next) = pending.last() {
            let is_missing = |arg: &&Value| batch.passed.contains_key(arg) && !batch.members.contains(arg);
            match func[next].args.iter().find(is_missing) {
                Some(&arg) => pending.push(arg),
                None => batch.members.extend(pending.pop()),
            }
        }
        batch.bytes += location.size.max(4);
        batch.last_base = Some(base);
        true
    }

    /// The block of [`Facts::ALIGNMENT`] bytes that holds all of a load.
    fn aligned_block(&self, load: Value) -> Option<(Value, i64)> {
        let (base, offset) = self.func.base_and_offset(self.func[load].args[0]);
        let (known, size) = (self.alignments.of(base), Facts::ALIGNMENT as u32);
        let within = known.misalignment(offset, size);
        let is_inside = known.modulus() == size && within + self.func[load].ty.size() <= size;
        is_inside.then(|| (base, offset.wrapping_sub(within.into())))
    }
}
