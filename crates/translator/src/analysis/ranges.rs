//! Bounds integers, from the range of the launch, constants and the tests of loops.

use rspirv::spirv::GlslStd450Op as Glsl;
use rustc_hash::FxHashMap;

use super::{Counter, NaturalLoop};
use crate::ir::{BinOp, CastOp, CmpOp, Dominators, Function, Input, Inst, Op, Preds, Ty, Value};
use crate::{Facts, Implicit};

/// No device has a work-group this large.
const GROUP_SIZE_BOUND: i128 = 1 << 16;

/// The least and the greatest that a value can be, read as signed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Range {
    pub min: i64,
    pub max: i64,
}

impl Range {
    fn whole(ty: Ty) -> Range {
        let max = (ty.mask() >> 1) as i64;
        Range { min: -max - 1, max }
    }

    /// The range of a result that lies between the extremes of `ends` unless it wraps.
    fn spanning(ty: Ty, ends: &[i128]) -> Option<Range> {
        let (min, max) = (*ends.iter().min()?, *ends.iter().max()?);
        Some(Range { min: min.try_into().ok()?, max: max.try_into().ok()? }).filter(|range| range.fits(ty))
    }

    fn union(self, other: Range) -> Range {
        Range { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    pub fn fits(self, ty: Ty) -> bool {
        Range::whole(ty).union(self) == Range::whole(ty)
    }

    /// The result of comparing any value in this range with any in `other`, if it is always the same.
    pub fn compare(self, op: CmpOp, other: Range) -> Option<bool> {
        let decide = |always: bool, never: bool| (always || never).then_some(always);
        let apart = self.max < other.min || other.max < self.min;
        match op {
            CmpOp::ULt | CmpOp::ULe if self.min < 0 || other.min < 0 => None,
            CmpOp::ULt | CmpOp::SLt => decide(self.max < other.min, self.min >= other.max),
            CmpOp::ULe | CmpOp::SLe => decide(self.max <= other.min, self.min > other.max),
            CmpOp::Eq | CmpOp::Ne => apart.then_some(op == CmpOp::Ne),
            _ => None,
        }
    }
}

pub(crate) struct Ranges(Vec<Option<Range>>);

impl Ranges {
    /// A parameter that an edge from later on can change has no bounds, so one pass is enough.
    pub fn new(facts: &Facts, func: &Function, preds: &Preds) -> Ranges {
        let floating = |inst: &Inst| of_floating(facts, inst.op, inst.ty);
        let mut this = Ranges(func.values.iter().map(floating).collect());
        this.sweep(func, preds, &FxHashMap::default());
        this
    }

    /// Bounds the counters of these loops too, and what is computed from them.
    pub fn bound_counters(&mut self, func: &Function, preds: &Preds, loops: &[NaturalLoop]) {
        if loops.is_empty() {
            return;
        }
        let dominators = Dominators::new(func, preds);
        let counted = |details: &NaturalLoop| {
            let counter = details.counter(func, &dominators, &details.variants(func))?;
            let [entry, latch] =
                [details.entry, details.latches[0]].map(|(from, edge)| &func[from].edges[edge]);
            // The test is of a parameter, before or after its step.
            let ((start, param), _) =
                (func.passed(entry).zip(&latch.args)).find(|&((_, param), &next)| {
                    param == counter.value || next == counter.value && func[next].args.contains(&param)
                })?;
            Some((param, (start, counter)))
        };
        self.sweep(func, preds, &loops.iter().filter_map(counted).collect());
    }

    /// `counters` has each one's first value and its test.
    fn sweep(&mut self, func: &Function, preds: &Preds, counters: &FxHashMap<Value, (Value, Counter)>) {
        for &block in &preds.order {
            for (position, param) in func[block].params.iter().enumerate() {
                let brought = preds
                    .of(block)
                    .iter()
                    .map(|&(source, edge)| self.of(func, func[source].edges[edge as usize].args[position]));
                let counted =
                    counters.get(param).and_then(|&(start, test)| self.of_counter(func, start, test));
                self.0[param.index()] = counted.or_else(|| brought.reduce(Range::union));
            }
            for &value in func[block].insts.iter().filter(|&&value| func[value].ty.is_int()) {
                self.0[value.index()] = self.derive(func, value);
            }
        }
    }

    /// A counter gets no further than one step past its start or the last value that passes its test, if that step cannot wrap.
    fn of_counter(&self, func: &Function, start: Value, counter: Counter) -> Option<Range> {
        let [first, bound, step] = [start, counter.bound, counter.step].map(|value| self.of(func, value));
        let strict = i128::from(matches!(counter.op, CmpOp::SLt | CmpOp::ULt));
        let [min, max] = [first.min, first.max].map(i128::from);
        let ends = match counter.rises {
            true if step.min >= 0 => [min, max.max(i128::from(bound.max) - strict) + i128::from(step.max)],
            false if step.max < 0 => [max, min.min(i128::from(bound.min) + strict) + i128::from(step.min)],
            _ => return None,
        };
        let range = Range::spanning(func[start].ty, &ends)?;
        match counter.op {
            CmpOp::SLt | CmpOp::SLe => Some(range),
            CmpOp::ULt | CmpOp::ULe if range.min >= 0 && bound.min >= 0 => Some(range),
            _ => None,
        }
    }

    /// The range of an integer. A value that is newer than the analysis has no bounds.
    pub fn of(&self, func: &Function, value: Value) -> Range {
        self.0.get(value.index()).copied().flatten().unwrap_or_else(|| Range::whole(func[value].ty))
    }

    /// Notes that a newer value equals an older.
    pub fn inherit(&mut self, new: Value, old: Value) {
        if new.index() >= self.0.len() {
            self.0.resize(new.index() + 1, None);
            self.0[new.index()] = self.0[old.index()];
        }
    }

    fn derive(&self, func: &Function, value: Value) -> Option<Range> {
        let inst = &func[value];
        let arg = |index: usize| {
            let range = self.of(func, inst.args[index]);
            (i128::from(range.min), i128::from(range.max))
        };
        let span = |ends: &[i128]| Range::spanning(inst.ty, ends);
        let op = match inst.op {
            Op::Select => return span(&[arg(1).0, arg(1).1, arg(2).0, arg(2).1]),
            Op::Cast(CastOp::ZExt) if arg(0).0 < 0 => return span(&[0, func[inst.args[0]].ty.mask().into()]),
            Op::Cast(CastOp::ZExt | CastOp::SExt) | Op::Slice(0) => return span(&[arg(0).0, arg(0).1]),
            Op::Glsl(Glsl::SMin) => return span(&[arg(0).0.min(arg(1).0), arg(0).1.min(arg(1).1)]),
            Op::Glsl(Glsl::SMax) => return span(&[arg(0).0.max(arg(1).0), arg(0).1.max(arg(1).1)]),
            Op::Bin(op) => op,
            _ => return None,
        };
        let ((a, b), (c, d)) = (arg(0), arg(1));
        let is_count = c == d && (0..inst.ty.bits().into()).contains(&c);
        match op {
            BinOp::Add | BinOp::SignedAdd => span(&[a + c, b + d]),
            BinOp::Sub => span(&[a - d, b - c]),
            BinOp::Mul => span(&[a * c, a * d, b * c, b * d]),
            BinOp::UDiv | BinOp::SDiv if a >= 0 && c > 0 => span(&[a / d, b / c]),
            BinOp::URem if c > 0 => span(&[0, d - 1]),
            BinOp::SRem if c > 0 => span(&[if a < 0 { 1 - d } else { 0 }, d - 1]),
            BinOp::And if c >= 0 => span(&[0, d]),
            BinOp::And if a >= 0 => span(&[0, b]),
            BinOp::Shl if is_count => span(&[a << c, b << c]),
            BinOp::LShr if is_count && a < 0 => span(&[0, i128::from(inst.ty.mask()) >> c]),
            BinOp::LShr | BinOp::AShr if is_count => span(&[a >> c, b >> c]),
            _ => None,
        }
    }
}

fn of_floating(facts: &Facts, op: Op, ty: Ty) -> Option<Range> {
    let largest = i128::from(i32::MAX);
    let size =
        |sizes: Option<[u32; 3]>, dimension: u8| sizes.map(|sizes| i128::from(sizes[usize::from(dimension)]));
    let ends = match op {
        Op::Const(bits) if ty.is_int() => [ty.signed(bits).into(); 2],
        Op::Input(Input::LocalId(dimension)) => {
            [0, size(facts.groups(), dimension).unwrap_or(GROUP_SIZE_BOUND) - 1]
        }
        Op::Input(Input::GroupSize(_)) => [1, GROUP_SIZE_BOUND],
        Op::Input(Input::LocalIndex | Input::SubgroupId | Input::SubgroupLane) => [0, GROUP_SIZE_BOUND],
        _ if !facts.plain_range => return None,
        Op::Input(Input::GlobalId(dimension)) => [0, size(facts.range(), dimension).unwrap_or(largest) - 1],
        Op::Input(Input::GroupId(dimension)) => {
            [0, size(facts.group_count(), dimension).unwrap_or(largest) - 1]
        }
        Op::Implicit(Implicit::GlobalSize(_) | Implicit::GroupCount(_)) => [1, largest],
        _ => return None,
    };
    Range::spanning(ty, &ends)
}
