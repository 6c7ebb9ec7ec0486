//! Hides from NVIDIA's driver the constants that meet a 64-bit integer.
//!
//! Its rewrites of such arithmetic go wrong in many ways, and they start from a mask, a shift or a small number. A
//! test of `(long)u << 42` loses the sign, the parity of a long's low half is tested with a mask whose high half is
//! junk, and a loop up to `p + 29` makes too many trips. An operand in a register mostly costs the GPU no more than an
//! immediate one. Where it does, the constant stays in sight: in a 64-bit address, as a divisor, in a complement, and as
//! the count of a shift that takes the high half, is merged with another value or is cut to a word.
//!
//! Needs: memory lowered, and no later folding.

use rustc_hash::{FxHashMap, FxHashSet};

use super::disguise::{has_constant, mix_with_zero, used_unless};
use super::{Context, Kernel, Result};
use crate::ir::{self, BinOp, Builder, CastOp, Function, Inst, Op, Rewrite, Ty, Value};

pub(super) fn hide(cx: Context, kernel: &mut Kernel) -> Result<()> {
    if !cx.target.needs_disguise {
        return Ok(());
    }
    let func = &mut kernel.func;
    let data = data_longs(func);
    let unmerged = used_unless(func, |inst| {
        matches!(inst.op, Op::Bin(BinOp::Or | BinOp::Xor | BinOp::Add) | Op::Slice(_))
            && has_no_constant(func, inst)
    });
    let mut halves = FxHashMap::default();
    ir::rewrite(func, |b, value| {
        let inst = b.func[value].clone();
        let on_half = inst.args.iter().any(|arg| halves.get(arg) == Some(&Half::OfLong));
        halves.extend(half(b.func, &inst, &halves).map(|half| (value, half)));
        let right = inst.args.get(1).and_then(|&right| b.func.constant(right));
        let (hides, keeps_right) = match inst.op {
            Op::Cmp(_) => (on_half || b.ty(inst.args[0]) == Ty::I64, false),
            Op::Bin(BinOp::And) if on_half && inst.ty == Ty::I32 => (true, false),
            _ if !data.contains(&value) => (false, false),
            Op::Bin(BinOp::UDiv | BinOp::SDiv | BinOp::URem | BinOp::SRem) => (true, true),
            Op::Bin(BinOp::LShr | BinOp::AShr) if right == Some(32) => (false, false),
            Op::Bin(BinOp::Shl | BinOp::LShr | BinOp::AShr) => (true, !unmerged.contains(&value)),
            Op::Bin(BinOp::Xor) => (true, right == Some(u64::MAX)),
            op => (matches!(op, Op::Bin(_) | Op::Select | Op::Glsl(_)), false),
        };
        if hides {
            for index in 0..inst.args.len() - usize::from(keeps_right) {
                b.func[value].args[index] = hidden(b, inst.args[index], inst.op);
            }
        }
        Ok(Rewrite::Keep)
    })?;
    for block in func.block_ids() {
        let (mut edges, mut b) = (std::mem::take(&mut func[block].edges), Builder { func, block });
        for edge in &mut edges {
            for (index, arg) in edge.args.iter_mut().enumerate() {
                if data.contains(&b.func[edge.to].params[index]) {
                    *arg = hidden(&mut b, *arg, Op::Param);
                }
            }
        }
        func[block].edges = edges;
    }
    Ok(())
}

/// The longs that lead to something other than an address.
fn data_longs(func: &Function) -> FxHashSet<Value> {
    let mut sources = FxHashMap::<Value, Vec<Value>>::default();
    let mut pending = Vec::<Value>::new();
    for (value, inst) in func.insts() {
        if inst.op.is_pure() && inst.ty == Ty::I64 {
            sources.insert(value, inst.args.to_vec());
        } else {
            pending.extend(&inst.args[usize::from(inst.op.mem().is_some())..]);
        }
    }
    for block in &func.blocks {
        pending.extend(block.exit.operands());
        for (arg, param) in block.edges.iter().flat_map(|edge| func.passed(edge)) {
            sources.entry(param).or_default().push(arg);
        }
    }
    let mut data = FxHashSet::default();
    while let Some(value) = pending.pop() {
        if func[value].ty == Ty::I64 && data.insert(value) {
            pending.extend(sources.remove(&value).unwrap_or_default());
        }
    }
    data
}

/// A word that is computed from part of a long, with no join of paths between. The driver may compute it in 64 bits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Half {
    /// Only constants have met it, as when the maths library takes a double apart. They stay in sight.
    OfDouble,
    OfLong,
}

fn half(func: &Function, inst: &Inst, earlier: &FxHashMap<Value, Half>) -> Option<Half> {
    match inst.op {
        Op::Slice(_) if func[inst.args[0]].ty == Ty::I64 => {
            let long = inst.args[0];
            let whole =
                &func[if has_constant(func, long, BinOp::LShr, 32) { func[long].args[0] } else { long }];
            match whole.op {
                // The zero that hides values is cut from one of these.
                Op::Implicit(_) => None,
                Op::Cast(CastOp::Bitcast) if func[whole.args[0]].ty == Ty::F64 => Some(Half::OfDouble),
                _ => Some(Half::OfLong),
            }
        }
        Op::Bin(_) | Op::Select => {
            let half = *inst.args.iter().filter_map(|arg| earlier.get(arg)).max()?;
            Some(if has_no_constant(func, inst) { Half::OfLong } else { half })
        }
        _ => None,
    }
}

fn has_no_constant(func: &Function, inst: &Inst) -> bool {
    inst.args.iter().all(|&arg| func.constant(arg).is_none())
}

/// Hides an integer constant, unless its bits look random, like the many of a hash function, which no rewrite starts
/// from. The zero joins it by another kind of operation than its `user`, so that the two cannot be regrouped.
fn hidden(b: &mut Builder, value: Value, user: Op) -> Value {
    const MOST_TRANSITIONS: u32 = 12;
    let is_regular =
        |bits: u64| (bits ^ bits << 1).count_ones() <= MOST_TRANSITIONS || bits == bits.rotate_left(16);
    if !b.ty(value).is_int() || !b.func.constant(value).is_some_and(is_regular) {
        return value;
    }
    let is_bitwise = matches!(user, Op::Bin(BinOp::And | BinOp::Or | BinOp::Xor));
    mix_with_zero(b, if is_bitwise { BinOp::Add } else { BinOp::Xor }, value)
}
