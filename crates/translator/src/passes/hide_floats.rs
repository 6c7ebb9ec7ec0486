//! Hides from the driver the float values that it would fold to other bits than the device computes.
//!
//! Drivers drop a narrowing conversion that a widening one follows, take `x * 0` and `0 / x` for zero, and fold
//! exactly what the device approximates or flushes. The first two give wrong results. The last would make a
//! variant that knows an operand differ from one that does not. NVIDIA's driver even alters a -0 or a signalling NaN
//! that is only copied. A value is hidden by mixing its bits with a zero that is only known at run time, which no
//! driver can undo.
//!
//! Needs: memory lowered, and no later folding that could find such a zero.

use rspirv::spirv::{GlslStd450Op as Glsl, Op as Spv};
use rustc_hash::FxHashSet;

use super::disguise::mix_with_zero;
use super::{Context, Kernel, Result};
use crate::ir::{
    self, BinOp, Block, Builder, CastOp, Function, Input, Inst, Op, Preds, Rewrite, Space, Ty, Value,
};

pub(super) fn hide(cx: Context, kernel: &mut Kernel) -> Result<()> {
    let func = &mut kernel.func;
    if !func.values.iter().any(|inst| inst.ty.is_float()) {
        return Ok(());
    }
    let preds = Preds::new(func);
    let narrowings = [Ty::F16, Ty::F32].map(|ty| reversible_narrowings(func, &preds, ty));
    let mut dynamic = Dynamic::default();
    let mut visited = vec![false; func.blocks.len()];
    for &block in &preds.order {
        dynamic.note_params(func, block, preds.of(block), &visited);
        visited[block.index()] = true;
        ir::rewrite_block(func, block, |b, value| {
            for index in 0..b.func[value].args.len() {
                if must_hide(cx, b.func, &dynamic, &b.func[value], index) {
                    let hidden = hide_float(b, b.func[value].args[index]);
                    b.func[value].args[index] = hidden;
                    dynamic.0.insert(hidden);
                }
            }
            dynamic.note(b.func, value);
            if !narrowings.iter().any(|values| values.contains(&value)) {
                return Ok(Rewrite::Keep);
            }
            let inst = b.func[value].clone();
            let narrowed = b.emit(inst.op, inst.ty, &inst.args);
            let hidden = hide_float(b, narrowed);
            dynamic.0.insert(hidden);
            Ok(Rewrite::Replace(hidden))
        })?;
        if cx.target.needs_disguise {
            hide_passed_constants(&mut Builder { func, block });
        }
    }
    Ok(())
}

fn hide_passed_constants(b: &mut Builder) {
    let mut edges = std::mem::take(&mut b.func[b.block].edges);
    for arg in edges.iter_mut().flat_map(|edge| &mut edge.args) {
        if is_altered_in_copies(b.func, *arg) {
            *arg = hide_float(b, *arg);
        }
    }
    b.func[b.block].edges = edges;
}

/// NVIDIA's driver can take a constant -0 for +0 where paths join, and it quiets a signalling NaN.
fn is_altered_in_copies(func: &Function, value: Value) -> bool {
    is_negative_zero(func, value) || is_signalling_nan(func, value)
}

fn is_signalling_nan(func: &Function, value: Value) -> bool {
    let quiet_bit = match func[value].ty {
        Ty::F16 => 1 << 9,
        Ty::F32 => 1 << 22,
        Ty::F64 => 1 << 51,
        _ => return false,
    };
    func.float(value).is_some_and(f64::is_nan)
        && func.constant(value).is_some_and(|bits| bits & quiet_bit == 0)
}

fn is_negative_zero(func: &Function, value: Value) -> bool {
    let ty = func[value].ty;
    ty.is_float() && ty.lanes == 1 && func.float(value).map(f64::to_bits) == Some(1 << 63)
}

fn hide_float(b: &mut Builder, value: Value) -> Value {
    let (ty, bits) = (b.ty(value), b.bits(value));
    let word = b.resize(bits, ty.as_int().max(Ty::I32), false);
    // An or would not hide the NaN whose bits are all set.
    let hidden = mix_with_zero(b, BinOp::Add, word);
    let bits = b.resize(hidden, ty.as_int(), false);
    b.bitcast(bits, ty)
}

/// The conversions that narrow to `ty` and can be followed by one from it. A driver may connect the two through
/// any copy, even in memory.
fn reversible_narrowings(func: &Function, preds: &Preds, ty: Ty) -> FxHashSet<Value> {
    let converted =
        |value: Value| (func[value].op == Op::Cast(CastOp::FConvert)).then(|| func[value].args[0]);
    let reverses = |value: Value| {
        converted(value).is_some_and(|source| func[source].ty == ty && !func[source].op.is_float_arithmetic())
    };
    let mut followed = vec![false; func.blocks.len()];
    let mut pending = preds.order.clone();
    pending.retain(|&block| func[block].insts.iter().any(|&value| reverses(value)));
    if pending.is_empty() {
        return FxHashSet::default();
    }
    while let Some(block) = pending.pop() {
        let sources = preds.of(block).iter().map(|&(source, _)| source);
        pending.extend(sources.filter(|source| !std::mem::replace(&mut followed[source.index()], true)));
    }
    let mut narrowings = FxHashSet::default();
    for (block, mut followed) in func.blocks.iter().zip(followed) {
        for &value in block.insts.iter().rev() {
            if followed && func[value].ty == ty && converted(value).is_some_and(|source| func[source].ty > ty)
            {
                narrowings.insert(value);
            }
            followed |= reverses(value);
        }
    }
    narrowings
}

/// Whether the operand at `index` could be folded wrongly.
fn must_hide(cx: Context, func: &Function, dynamic: &Dynamic, inst: &Inst, index: usize) -> bool {
    let operand = inst.args[index];
    let ty = func[operand].ty;
    if !ty.is_float() || ty.lanes != 1 {
        return false;
    }
    let is_constant = |value: &Value| func.constant(*value).is_some();
    let size = func.float(operand).map(f64::abs);
    let is_extreme = size.is_some_and(|size| size == 0.0 || size.is_infinite()) || func.is_irregular(operand);
    let may_be_known = !dynamic.has(func, operand);

    // NVIDIA's driver may make paths that join of a selection or of stores. The bits may be an integer's.
    if matches!(inst.op, Op::Select | Op::Store(_) | Op::Pack | Op::Subgroup(..)) {
        return cx.target.needs_disguise && is_altered_in_copies(func, operand);
    }
    // A quotient by zero is infinite even in relaxed maths.
    if !func.is_variant {
        return inst.op == Op::Bin(BinOp::FDiv) && (is_extreme || size.is_none() && may_be_known);
    }
    match inst.op {
        op if op.is_float_arithmetic() && is_extreme => true,
        Op::Bin(BinOp::FDiv) if index == 1 && (ty != Ty::F64 || !cx.target.exact_f64_divide) => may_be_known,
        Op::Core(Spv::FDiv) => index == 0 && may_be_known,
        // NVIDIA's driver folds these to a zero without its sign.
        Op::Glsl(Glsl::Trunc | Glsl::Ceil | Glsl::Floor | Glsl::RoundEven) => may_be_known,
        // lavapipe takes a constant -0 here for +0.
        Op::Glsl(Glsl::NMin | Glsl::NMax) if is_negative_zero(func, operand) => true,
        Op::Core(Spv::FNegate) if cx.target.needs_disguise => may_be_known,
        Op::Glsl(Glsl::Sqrt | Glsl::InverseSqrt | Glsl::Exp2 | Glsl::Log2 | Glsl::Sin | Glsl::Cos) => {
            may_be_known
        }
        // The driver finds constants of its own by unrolling loops, and takes `x - x` for one.
        Op::Bin(op) if cx.target.folds_loosely && size.is_none() => {
            may_be_known || op == BinOp::FSub && inst.args[0] == inst.args[1]
        }
        Op::Glsl(Glsl::Fma) if cx.target.folds_loosely => {
            index == 0 && may_be_known && !dynamic.has(func, inst.args[1])
        }
        // A product with one is no copy if it flushes.
        Op::Bin(BinOp::FMul) if size == Some(1.0) && ty != Ty::F64 => true,
        Op::Bin(BinOp::FMul) if size.is_none() && ty == Ty::F32 => {
            let other = inst.args[1 - index];
            may_be_known && other != operand && !is_constant(&other) && !func[other].op.is_float_arithmetic()
        }
        // Our own folding has declined these, and an `Fma` must not round a constant product.
        op if op.is_float_arithmetic() => index == 0 && inst.args[..2].iter().all(is_constant),
        Op::Cast(CastOp::FConvert | CastOp::FToS | CastOp::FToU) => {
            // A large integer has been rounded, so the two conversions do not cancel.
            let was_integer = matches!(func[operand].op, Op::Cast(CastOp::SToF | CastOp::UToF));
            size.is_some() || was_integer && inst.ty != Ty::F16
        }
        Op::Cmp(_) | Op::Glsl(_) => {
            func.is_irregular(operand) || index == 0 && inst.args.iter().all(is_constant)
        }
        _ => false,
    }
}

/// The values that a driver cannot find to be constant, even by unrolling loops and specializing.
#[derive(Default)]
struct Dynamic(FxHashSet<Value>);

impl Dynamic {
    fn has(&self, func: &Function, value: Value) -> bool {
        match func[value].op {
            Op::Argument { .. } | Op::Implicit(_) | Op::Input(Input::GlobalId(_) | Input::GroupId(_)) => true,
            _ => self.0.contains(&value),
        }
    }

    /// What comes around a loop is taken to be as dynamic as what entered it, unless it is plainly constant.
    fn note_params(&mut self, func: &Function, block: Block, edges: &[(Block, u32)], visited: &[bool]) {
        for (index, &param) in func[block].params.iter().enumerate() {
            let is_dynamic = |&(source, edge): &(Block, u32)| {
                let value = func[source].edges[edge as usize].args[index];
                if visited[source.index()] { self.has(func, value) } else { func.constant(value).is_none() }
            };
            if edges.iter().all(is_dynamic) {
                self.0.insert(param);
            }
        }
    }

    fn note(&mut self, func: &Function, value: Value) {
        let Inst { op, ty, args } = &func[value];
        let is_dynamic = match op {
            Op::Load(mem) => !matches!(mem.space, Space::Array(_)),
            Op::Select => args[1..].iter().all(|&arg| self.has(func, arg)),
            Op::Atomic(..) | Op::ImageRead(_) => true,
            // A driver follows bits and ranges, and may find that nothing of the operands is left.
            Op::Bin(_) | Op::Glsl(_) | Op::Core(_) if ty.is_int() => false,
            _ => args.iter().any(|&arg| self.has(func, arg)),
        };
        if is_dynamic {
            self.0.insert(value);
        }
    }
}
