//! Unrolls counted loops that load, by a factor, so that the loads of several trips can be issued together.
//!
//! An unrolled copy goes before the loop, and runs while the counter has room for all its trips. The loop itself
//! then does the rest, and stays the only way out. A trip of the copy that would leave early has had no effect yet,
//! so it hands over to the loop, which repeats it.

use rustc_hash::FxHashSet;
use smallvec::smallvec;

use super::{Nests, bytes_in_flight, hoist_invariants, starts_wide_vector};
use crate::analysis::{Counter, NaturalLoop, Ranges};
use crate::ir::{
    BinOp, Block, Builder, CmpOp, Edge, Exit, Function, LoopHint, Op, Preds, Space, Ty, Value, Values,
};
use crate::passes::copy::Copier;
use crate::passes::{Context, Kernel, Result, simplify};

const MAX_FACTOR: u32 = 64;
/// The most instructions in an unrolled copy, for each byte of loads that it should have in flight.
const INSTRUCTIONS_PER_BYTE: u32 = 4;
/// Local memory answers so soon that unrolling only serves to merge neighbouring loads. What is left over from a
/// larger factor is unrolled by this one too.
const SMALL_FACTOR: u32 = 4;
/// All of a kernel's copies together may be as large as this many, as may one whose factor the source gives.
const FULL_LOOPS: u32 = 4;
/// A driver that keeps a private array in registers compares an index with that of each element.
const PRIVATE_ACCESS_SIZE: u32 = 32;
/// No step is so large that its multiples overflow.
const MAX_STEP: u64 = 1 << 24;

/// The factor that suits a loop by itself, and the instructions in one of its trips.
struct Wish {
    factor: u32,
    size: u32,
}

struct Plan<'a> {
    details: &'a NaturalLoop,
    counter: Counter,
    factor: u32,
    /// It has no effect at all, so every early exit can hand over the state that the unrolled trips began with.
    is_search: bool,
    leaves_early: bool,
}

pub(in crate::passes) fn unroll_partly(cx: Context, kernel: &mut Kernel) -> Result<()> {
    let (budget, func) = (bytes_in_flight(cx, kernel), &mut kernel.func);
    let Some(Nests { loops, forest, dominators }) = Nests::new(func, 0)? else { return Ok(()) };
    let preds = Preds::new(func);
    let ranges = Ranges::new(kernel.env.facts, func, &preds);
    let mut wishes = Vec::new();
    for details in &loops {
        let variants = details.variants(func);
        let Some(counter) = details.counter(func, &dominators, &variants) else { continue };
        let Some(mut wish) = wish(func, details, &variants, forest.loops[details.id].hint, budget) else {
            continue;
        };
        if let Some(trips) = most_trips(func, &ranges, details, counter) {
            wish.factor = wish.factor.min(1 << trips.clamp(1, MAX_FACTOR.into()).ilog2());
        }
        wishes.push((wish, details, counter, variants));
    }
    let growth = |most: u32| {
        wishes
            .iter()
            .filter(|(wish, ..)| wish.factor > 1)
            .map(|(wish, ..)| u64::from(wish.size * wish.factor.min(most)))
            .sum::<u64>()
    };
    let mut most = if cx.target.slow_compiler { SMALL_FACTOR } else { MAX_FACTOR };
    while most > 1 && growth(most) > u64::from(FULL_LOOPS * budget * INSTRUCTIONS_PER_BYTE) {
        most /= 2;
    }
    let mut plans = Vec::new();
    for (Wish { factor, .. }, details, counter, variants) in wishes {
        if let Some(plan) = Plan::new(func, details, counter, factor.min(most)) {
            hoist_invariants(func, details, &variants);
            plans.push(plan);
        } else if details.insts(func).any(|(_, value)| starts_wide_vector(func, value)) {
            func[details.header].hint = forest.loops[details.id].hint.or(Some(LoopHint::Keep));
        }
    }
    if plans.is_empty() {
        return Ok(());
    }
    let source = func.clone();
    let mut copier = Copier::new(&source);
    plans.iter().for_each(|plan| plan.apply(func, &mut copier));
    simplify::simplify(cx, func)
}

/// About the most trips that a rising counter allows, as in a loop that strides over a known range.
fn most_trips(func: &Function, ranges: &Ranges, details: &NaturalLoop, counter: Counter) -> Option<u64> {
    let position = func[details.header].params.iter().position(|&param| param == counter.value)?;
    let [start, bound] =
        [func[details.entry.0].edges[0].args[position], counter.bound].map(|end| ranges.of(func, end));
    let step = func.constant(counter.step).filter(|_| counter.rises && start.min >= 0 && bound.min >= 0)?;
    Some(bound.max.saturating_sub(start.min).max(0) as u64 / step + 1)
}

/// How far a loop is worth unrolling; `None` leaves that to the driver.
fn wish(
    func: &Function,
    details: &NaturalLoop,
    variants: &FxHashSet<Value>,
    hint: Option<LoopHint>,
    budget: u32,
) -> Option<Wish> {
    let (mut size, mut global_bytes, mut local_align) = (1, 0, None);
    for (_, value) in details.insts(func) {
        let is_private = func[value].op.mem().is_some_and(|mem| mem.space == Space::Private);
        size += if is_private { PRIVATE_ACCESS_SIZE } else { variants.contains(&value).into() };
        match func[value].op {
            // Work-items that ran different copies of these would not meet.
            Op::Barrier | Op::Subgroup(..) | Op::Alloca { .. } => return None,
            op if op.is_matrix() => return None,
            Op::Load(mem) if mem.space == Space::Global && !mem.volatile => {
                global_bytes += func[value].ty.size().max(4)
            }
            Op::Load(mem) if mem.space == Space::Local && !mem.volatile => {
                local_align = local_align.max(Some(mem.align))
            }
            Op::Load(mem) | Op::Store(mem) if !mem.volatile => {}
            // No load could be moved across it.
            op if op.has_effect() => return None,
            _ => {}
        }
    }
    // Branches are copied too, even those whose tests are invariant.
    let size = size.max(details.blocks.len() as u32);
    let wanted = match hint {
        Some(LoopHint::Keep | LoopHint::Retry | LoopHint::Trampoline) => return None,
        Some(LoopHint::Partial(count)) => count,
        _ if global_bytes > 0 => budget / global_bytes,
        _ if matches!(local_align, Some(..16)) => SMALL_FACTOR,
        _ => return None,
    };
    let room = if matches!(hint, Some(LoopHint::Partial(_))) { FULL_LOOPS } else { 1 }
        * budget
        * INSTRUCTIONS_PER_BYTE;
    Some(Wish { factor: 1 << wanted.min(room / size).max(1).ilog2(), size })
}

impl<'a> Plan<'a> {
    fn new(func: &Function, details: &'a NaturalLoop, counter: Counter, factor: u32) -> Option<Plan<'a>> {
        let has_effect = |&block: &Block| func[block].insts.iter().any(|&value| func[value].op.has_effect());
        let is_counted = |&(block, edge): &(Block, usize)| {
            func[block].exit.operands() == [counter.test] && edge == usize::from(counter.outcome)
        };
        let is_early_exit =
            |&block: &Block| details.exits.iter().any(|exit| exit.0 == block && !is_counted(exit));
        (factor > 1).then_some(())?;
        let (first_effect, last_exit) =
            (details.blocks.iter().position(has_effect), details.blocks.iter().rposition(is_early_exit));
        let plan = Plan {
            details,
            counter,
            factor,
            is_search: first_effect.is_none(),
            leaves_early: last_exit.is_some(),
        };
        first_effect.zip(last_exit).is_none_or(|(effect, exit)| exit < effect).then_some(plan)
    }

    fn apply(&self, func: &mut Function, copier: &mut Copier) {
        let (details, mut factors) = (self.details, vec![self.factor]);
        let start = func[details.entry.0].edges[0].args.clone();
        let passes = self.passes(&mut Builder { func, block: details.entry.0 }, &start);
        if let Some(passes) = passes.filter(|&passes| passes < self.factor.into()) {
            factors[0] = 1 << passes.max(1).ilog2();
        }
        copier.assumed =
            Some((self.counter.test, func.floating(Op::Const(self.counter.outcome.into()), Ty::BOOL)));
        let left_over = passes.filter(|_| !self.leaves_early).map(|passes| passes % u64::from(factors[0]));
        if factors[0] > 2 * SMALL_FACTOR && left_over.is_none_or(|count| count >= SMALL_FACTOR.into()) {
            factors.push(SMALL_FACTOR);
        }
        let first =
            factors.iter().rev().fold(details.header, |next, &factor| self.copy(func, copier, factor, next));
        func[details.entry.0].edges[0].to = first;
        func[details.header].hint = Some(LoopHint::Keep);
        if left_over.is_some_and(|count| count % u64::from(factors[factors.len() - 1]) == 0) {
            let fails = func.floating(Op::Const((!self.counter.outcome).into()), Ty::BOOL);
            func.replace(self.counter.test, fails);
            details
                .blocks
                .iter()
                .for_each(|&block| func[block].insts.retain(|&value| value != self.counter.test));
        }
    }

    /// The counter's value in the trip that starts with `state`.
    fn counted(&self, b: &mut Builder, state: &[Value]) -> Value {
        let params = b.func[self.details.header].params.clone();
        let (mut value, mut around) = (self.counter.value, Vec::new());
        let position = loop {
            if let Some(position) = params.iter().position(|&param| param == value) {
                break position;
            }
            let inst = b.func[value].clone();
            let inner = inst.args.iter().position(|arg| params.contains(arg)).unwrap_or(0);
            value = inst.args[inner];
            around.push((inst, inner));
        };
        around.into_iter().rev().fold(state[position], |value, (mut inst, inner)| {
            inst.args[inner] = value;
            // This may be computed for a trip that never reaches it, so it must be free to wrap.
            b.emit(
                if inst.op == Op::Bin(BinOp::SignedAdd) { Op::Bin(BinOp::Add) } else { inst.op },
                inst.ty,
                &inst.args,
            )
        })
    }

    /// Whether the counter at `value` passes its test, how far it is from the bound, and the size of its step.
    fn measure(&self, b: &mut Builder, value: Value) -> [Value; 3] {
        let Counter { op, bound, step, rises, .. } = self.counter;
        let (low, high) = if rises { (value, bound) } else { (bound, value) };
        let step = b.resize(step, b.ty(value), true);
        [
            b.cmp(op, low, high),
            b.bin(BinOp::Sub, high, low),
            b.bin_imm(BinOp::Mul, step, if rises { 1 } else { u64::MAX }),
        ]
    }

    /// How often the test is passed before it first fails, if that is a constant.
    fn passes(&self, b: &mut Builder, start: &[Value]) -> Option<u64> {
        let first = self.counted(b, start);
        let [1, distance, step @ 1..MAX_STEP] =
            self.measure(b, first).map(|value| b.func.constant(value).unwrap_or(0))
        else {
            return None;
        };
        let passes =
            if self.includes_bound() { (distance / step).checked_add(1)? } else { distance.div_ceil(step) };
        let travelled = passes.wrapping_mul(step);
        let last = b.bin_imm(if self.counter.rises { BinOp::Add } else { BinOp::Sub }, first, travelled);
        let [goes_on, ..] = self.measure(b, last);
        (b.func.constant(goes_on) == Some(0)).then_some(passes)
    }

    fn includes_bound(&self) -> bool {
        matches!(self.counter.op, CmpOp::ULe | CmpOp::SLe)
    }

    /// Builds a loop of `factor` trips at a time that hands over to `next`, and yields its header.
    fn copy(&self, func: &mut Function, copier: &mut Copier, factor: u32, next: Block) -> Block {
        let (old, [header, body]) = (self.details.header, [(); 2].map(|()| func.add_block()));
        let start: Values = func[old]
            .params
            .clone()
            .into_iter()
            .map(|param| func.add_param(header, func[param].ty))
            .collect();
        func[header].hint = Some(LoopHint::Keep);
        let mut b = Builder { func, block: header };
        let value = self.counted(&mut b, &start);
        let [passes, distance, step] = self.measure(&mut b, value);
        let span = b.bin_imm(BinOp::Mul, step, (factor - 1).into());
        let tests = [
            b.cmp(if self.includes_bound() { CmpOp::ULe } else { CmpOp::ULt }, span, distance),
            b.cmp_imm(CmpOp::ULt, step, MAX_STEP),
        ];
        let has_room = tests.into_iter().fold(passes, |all, test| b.bin(BinOp::And, all, test));
        b.end(Exit::Branch(has_room), smallvec![body.into(), Edge { to: next, args: start.clone() }]);

        let (mut state, inside): (Values, FxHashSet<Block>) =
            (start.clone(), self.details.blocks[1..].iter().copied().collect());
        b.block = body;
        for _ in 0..factor {
            copier.copy(&mut b, old, &state, |block| inside.contains(&block));
            let made: FxHashSet<Block> = copier.copied.iter().map(|&(_, new)| new).collect();
            let hand_over =
                Edge { to: next, args: if self.is_search { start.clone() } else { state.clone() } };
            b.block = b.func.add_block();
            for &(_, new) in &copier.copied {
                b.func[new].hint = None;
                for edge in b.func[new].edges.iter_mut().filter(|edge| !made.contains(&edge.to)) {
                    if edge.to == old {
                        state = std::mem::replace(edge, b.block.into()).args;
                    } else {
                        *edge = hand_over.clone();
                    }
                }
            }
        }
        b.jump(header, &state);
        header
    }
}
