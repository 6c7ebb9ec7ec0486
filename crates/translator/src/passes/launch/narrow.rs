//! Uses the ranges of values: decides comparisons, divides without a sign, and computes `size_t` arithmetic in 32 bits.
//!
//! Each 64-bit sum and product gets a twin that computes its low half. A twin stands in where the whole value fits it,
//! and as the index of an access to a small buffer, which must fit it. A block's parameter gets one only if it fits.

use rustc_hash::FxHashMap;

use crate::Facts;
use crate::analysis::{Forest, Magnitudes, NaturalLoop, Provenance, Ranges};
use crate::ir::{self, BinOp, Block, Builder, CmpOp, Function, Inst, Op, Preds, Rewrite, Space, Ty, Value};
use crate::passes::{Context, Kernel, Result, optimize};

/// The most levels of loops inside one whose counter is bounded.
const HEIGHT: usize = 3;

struct Narrower<'a> {
    facts: &'a Facts,
    ranges: Ranges,
    magnitudes: Magnitudes,
    provenance: Provenance,
    twins: FxHashMap<Value, Value>,
}

pub(in crate::passes) fn narrow_integers(cx: Context, kernel: &mut Kernel) -> Result<()> {
    let (facts, func) = (kernel.env.facts, &mut kernel.func);
    let preds = Preds::new(func);
    let (mut ranges, provenance) = (Ranges::new(facts, func, &preds), Provenance::new(kernel.env, func));
    ranges.bound_counters(
        func,
        &preds,
        &NaturalLoop::find(func, &preds, &Forest::new(func, &preds)?, HEIGHT),
    );
    let (magnitudes, twins) = Default::default();
    let mut this = Narrower { facts, ranges, magnitudes, provenance, twins };
    let twinned = this.twin_params(func, &preds);
    let mut changed = false;
    ir::rewrite(func, |b, value| {
        if let Some(pointer) = this.narrow_address(b, value) {
            (b.func[value].args[0], changed) = (pointer, true);
        }
        this.magnitudes.note(b.func, &this.ranges, value);
        let simpler = this.simplify(b, value);
        changed |= simpler.inspect(|&simpler| this.ranges.inherit(simpler, value)).is_some();
        Ok(Rewrite::from(simpler))
    })?;
    for (block, position) in twinned {
        for &(source, edge) in preds.of(block) {
            let long = func[source].edges[edge as usize].args[position];
            let low = this.low_half(&mut Builder { func, block: source }, long);
            func[source].edges[edge as usize].args.push(low);
        }
    }
    if changed {
        return optimize(cx, func);
    }
    if !this.twins.is_empty() {
        crate::passes::dead_code::remove(func);
    }
    Ok(())
}

impl Narrower<'_> {
    /// Adds the twins of parameters, but not their arguments. Yields the places of those that got one, in order.
    fn twin_params(&mut self, func: &mut Function, preds: &Preds) -> Vec<(Block, usize)> {
        let mut twinned = Vec::new();
        for &block in &preds.order[1..] {
            for (position, param) in func[block].params.clone().into_iter().enumerate() {
                if func[param].ty == Ty::I64 && self.ranges.of(func, param).fits(Ty::I32) {
                    self.twins.insert(param, func.add_param(block, Ty::I32));
                    twinned.push((block, position));
                }
            }
        }
        twinned
    }

    fn low_half(&self, b: &mut Builder, value: Value) -> Value {
        self.twins.get(&value).copied().unwrap_or_else(|| b.slice(value, 0, Ty::I32))
    }

    fn simplify(&mut self, b: &mut Builder, value: Value) -> Option<Value> {
        use BinOp::*;
        let Inst { op, ty, args } = b.func[value].clone();
        if let (Op::Slice(0), Ty::I32) = (op, ty) {
            return self.twins.get(&args[0]).copied();
        }
        let [left, right] = args[..] else { return None };
        if let Op::Cmp(op) = op
            && let Some(outcome) = self.magnitudes.compare(b.func, op, [left, right])
        {
            return Some(b.bool(outcome));
        }
        (b.ty(left).is_int() && b.ty(left).lanes == 1 && matches!(op, Op::Bin(_) | Op::Cmp(_)))
            .then_some(())?;
        let (first, second) = (self.ranges.of(b.func, left), self.ranges.of(b.func, right));
        let is_long = b.ty(left) == Ty::I64;
        let (fit, natural) =
            (is_long && first.fits(Ty::I32) && second.fits(Ty::I32), first.min >= 0 && second.min >= 0);
        let in_halves = |b: &mut Builder, op: Op, ty: Ty| {
            let halves = [left, right].map(|operand| self.low_half(b, operand));
            b.emit(op, ty, &halves)
        };
        let twin = match op {
            Op::Cmp(op) if let Some(outcome) = first.compare(op, second) => return Some(b.bool(outcome)),
            // Sign extension keeps both orders.
            Op::Cmp(CmpOp::Eq | CmpOp::Ne | CmpOp::ULt | CmpOp::ULe | CmpOp::SLt | CmpOp::SLe) if fit => {
                return Some(in_halves(b, op, ty));
            }
            Op::Bin(op @ (SDiv | SRem | UDiv | URem)) if natural => {
                let unsigned = if matches!(op, SDiv | UDiv) { UDiv } else { URem };
                if !fit {
                    return (op != unsigned).then(|| b.bin(unsigned, left, right));
                }
                let result = in_halves(b, Op::Bin(unsigned), Ty::I32);
                return Some(b.resize(result, ty, false));
            }
            Op::Bin(Add | Sub | Mul | And) if is_long => in_halves(b, op, Ty::I32),
            Op::Bin(Shl | LShr)
                if is_long
                    && matches!(b.func.constant(right), Some(..32))
                    && (op == Op::Bin(Shl) || fit && natural) =>
            {
                let low = self.low_half(b, left);
                b.emit(op, Ty::I32, &[low, right])
            }
            _ => return None,
        };
        self.twins.insert(value, twin);
        None
    }

    /// The address of an access to an element of a small buffer, with its index computed in 32 bits.
    fn narrow_address(&self, b: &mut Builder, access: Value) -> Option<Value> {
        b.func[access].op.mem().filter(|mem| mem.space == Space::Global)?;
        let (element, offset) = b.func.base_and_offset(b.func[access].args[0]);
        let (Op::PtrAdd, &[buffer, bytes]) = (b.func[element].op, &b.func[element].args[..]) else {
            return None;
        };
        let (Op::Bin(BinOp::Mul), &[index, size]) = (b.func[bytes].op, &b.func[bytes].args[..]) else {
            return None;
        };
        let Op::Argument { index: arg, .. } = b.func[buffer].op else { return None };
        // With these bounds, the index of any element in the buffer is an `int`.
        let size = b
            .func
            .constant(size)
            .filter(|size| (2..1 << 30).contains(size) && offset.unsigned_abs() < 1 << 30)?;
        // `p + (q - p)` leaves the buffer of `p`, which is then wild.
        let stays_inside = self.provenance.class(buffer) != self.provenance.wild();
        let twin = *self.twins.get(&index).filter(|_| self.facts.arg(arg).small && stays_inside)?;
        let element = b.ptr_index(buffer, twin, size);
        Some(b.ptr_offset(element, offset as u64))
    }
}
