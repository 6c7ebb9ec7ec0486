//! Loops with one way in, their invariant values and their counters.

use rustc_hash::FxHashSet;

use super::{Forest, LoopId};
use crate::ir::{BinOp, Block, CastOp, CmpOp, Dominators, Exit, Function, Op, Preds, Value};

/// A loop that one edge enters.
pub(crate) struct NaturalLoop {
    pub id: LoopId,
    pub header: Block,
    /// The edge that enters it, as its source and its index there.
    pub entry: (Block, usize),
    /// Its blocks and those of its inner loops, in reverse postorder.
    pub blocks: Vec<Block>,
    /// The edges that go round again.
    pub latches: Vec<(Block, usize)>,
    /// The edges that leave.
    pub exits: Vec<(Block, usize)>,
}

impl NaturalLoop {
    /// The natural loops with at most `height` levels of loops inside them, inner ones first.
    pub fn find(func: &Function, preds: &Preds, forest: &Forest, height: usize) -> Vec<NaturalLoop> {
        let mut heights = vec![0; forest.loops.len()];
        for (id, details) in forest.loops.iter().enumerate().skip(1).rev() {
            heights[details.parent] = heights[details.parent].max(heights[id] + 1);
        }
        let mut members = vec![Vec::new(); forest.loops.len()];
        for &block in &preds.order {
            let mut id = forest.home(block);
            while id != Forest::ROOT && heights[id] <= height {
                members[id].push(block);
                id = forest.loops[id].parent;
            }
        }
        let describe = |(id, blocks): (LoopId, Vec<Block>)| {
            let [header] = forest.loops[id].entries[..] else { return None };
            let edges = preds.of(header).iter().map(|&(source, edge)| (source, edge as usize));
            let (latches, entries): (Vec<_>, Vec<_>) =
                edges.partition(|&(source, _)| forest.contains(id, source));
            let [entry] = entries[..] else { return None };
            let edges =
                blocks.iter().flat_map(|&block| (0..func[block].edges.len()).map(move |edge| (block, edge)));
            let exits =
                edges.filter(|&(block, edge)| !forest.contains(id, func[block].edges[edge].to)).collect();
            Some(NaturalLoop { id, header, entry, blocks, latches, exits })
        };
        members
            .into_iter()
            .enumerate()
            .rev()
            .filter(|(_, blocks)| !blocks.is_empty())
            .filter_map(describe)
            .collect()
    }

    pub fn insts(&self, func: &Function) -> impl Iterator<Item = (Block, Value)> {
        self.blocks.iter().flat_map(|&block| func[block].insts.iter().map(move |&value| (block, value)))
    }

    /// The values that may change from trip to trip, or that cannot be computed before the loop.
    pub fn variants(&self, func: &Function) -> FxHashSet<Value> {
        let mut variants: FxHashSet<Value> =
            self.blocks.iter().flat_map(|&block| &func[block].params).copied().collect();
        for (_, value) in self.insts(func) {
            if !func.can_move(value) || func[value].args.iter().any(|arg| variants.contains(arg)) {
                variants.insert(value);
            }
        }
        variants
    }

    /// Finds a test that every trip must pass to go round again, of a value that steps towards an invariant bound.
    pub fn counter(
        &self,
        func: &Function,
        dominators: &Dominators,
        variants: &FxHashSet<Value>,
    ) -> Option<Counter> {
        let [(latch, back)] = self.latches[..] else { return None };
        let params = &func[self.header].params;
        let step_of = |value: Value| {
            let (inner, widened) = match func[value].op {
                Op::Cast(CastOp::SExt) => (func[value].args[0], true),
                _ => (value, false),
            };
            let (param, _) = addend(func, inner, variants).unwrap_or((inner, inner));
            let next = func[latch].edges[back].args[params.iter().position(|&other| other == param)?];
            let (_, step) = addend(func, next, variants).filter(|&(from, _)| from == param)?;
            // A narrow counter that wrapped would not step evenly at the wider type.
            let never_wraps = func[next].op == Op::Bin(BinOp::SignedAdd) && (inner == param || inner == next);
            (!widened || never_wraps).then_some(step).filter(|_| func[inner].ty.size() >= 4)
        };
        let counted = |(test, outcome): (Value, bool)| {
            let (Op::Cmp(op), &[left, right]) = (func[test].op, &func[test].args[..]) else { return None };
            // The relation that holds while the loop goes on.
            let (op, left, right) = match op {
                _ if outcome => (op, left, right),
                CmpOp::Eq => (CmpOp::Ne, left, right),
                CmpOp::ULt => (CmpOp::ULe, right, left),
                CmpOp::ULe => (CmpOp::ULt, right, left),
                CmpOp::SLt => (CmpOp::SLe, right, left),
                CmpOp::SLe => (CmpOp::SLt, right, left),
                _ => return None,
            };
            let on_left = variants.contains(&left);
            let (value, bound) = if on_left { (left, right) } else { (right, left) };
            let step = step_of(value).filter(|_| op != CmpOp::Eq && !variants.contains(&bound))?;
            let rises = func.constant(step).is_none_or(|bits| func[step].ty.signed(bits) > 0);
            (op == CmpOp::Ne || rises == on_left).then_some(Counter {
                test,
                outcome,
                value,
                op,
                bound,
                step,
                rises,
            })
        };
        self.exits.iter().filter(|&&(block, _)| dominators.dominates(block, latch)).find_map(
            |&(block, edge)| {
                let Exit::Branch(condition) = func[block].exit else { return None };
                implied(func, condition, edge == 1).into_iter().find_map(counted)
            },
        )
    }
}

/// A test that lets a loop go on only while `value` has not reached `bound`.
#[derive(Clone, Copy)]
pub(crate) struct Counter {
    /// The comparison, and what it gives while the loop goes on.
    pub test: Value,
    pub outcome: bool,
    /// A parameter of the header, perhaps with an invariant added, perhaps sign-extended.
    pub value: Value,
    /// How the lower of `value` and `bound` compares with the higher while the loop goes on.
    pub op: CmpOp,
    pub bound: Value,
    /// What each trip adds, at the type of the parameter.
    pub step: Value,
    /// The step is a positive constant, or no constant. Then the value is below the bound.
    pub rises: bool,
}

/// Splits a sum into its variant and its invariant operand.
fn addend(func: &Function, sum: Value, variants: &FxHashSet<Value>) -> Option<(Value, Value)> {
    let (Op::Bin(BinOp::Add | BinOp::SignedAdd), &[a, b]) = (func[sum].op, &func[sum].args[..]) else {
        return None;
    };
    [(a, b), (b, a)].into_iter().find(|(_, added)| !variants.contains(added))
}

/// Some of what follows from a condition's outcome: other bools, each with its own.
fn implied(func: &Function, condition: Value, outcome: bool) -> Vec<(Value, bool)> {
    const MAX_STEPS: usize = 8;
    let mut found = vec![(condition, outcome)];
    for index in 0..MAX_STEPS {
        let Some(&(value, outcome)) = found.get(index) else { break };
        let args = &func[value].args;
        match (func[value].op, outcome) {
            (Op::Bin(BinOp::And), true) | (Op::Bin(BinOp::Or), false) => {
                found.extend(args.iter().map(|&arg| (arg, outcome)));
            }
            (Op::Bin(BinOp::Xor), _) if func.constant(args[1]) == Some(1) => found.push((args[0], !outcome)),
            _ => {}
        }
    }
    found
}
