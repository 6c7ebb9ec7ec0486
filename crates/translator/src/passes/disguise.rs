//! Hides from NVIDIA's driver the patterns that it miscompiles.
//!
//! Each is hidden behind a zero that is only known at run time.
//!
//! Needs: narrow integers widened, and no later folding.

use rspirv::spirv::{GlslStd450Op as Glsl, Op as Spv};
use rustc_hash::{FxHashMap, FxHashSet};

use super::widen_integers::is_narrow;
use super::{Context, Kernel, Result};
use crate::Implicit;
use crate::analysis::Forest;
use crate::ir::{self, BinOp, Builder, CastOp, Function, Inst, Mem, Op, Preds, Rewrite, Space, Ty, Value};

pub(super) fn disguise(cx: Context, kernel: &mut Kernel) -> Result<()> {
    if !cx.target.needs_disguise {
        return Ok(());
    }
    hide_results(&mut kernel.func, is_widening)?;
    hide_narrow_operands(&mut kernel.func)?;
    hide_long_factors(&mut kernel.func)?;
    hide_computed_factors(&mut kernel.func)?;
    hide_results(&mut kernel.func, is_opaque_long)?;
    hide_overflow_tests(&mut kernel.func)?;
    hide_unused_halves(&mut kernel.func)?;
    let preds = Preds::new(&mut kernel.func);
    let forest = Forest::new(&kernel.func, &preds)?;
    hide_extreme_starts(&mut kernel.func, &preds, &forest);
    hide_chosen_indices(&mut kernel.func, &preds, &forest)?;
    hide_volatile_addresses(&mut kernel.func)?;
    hide_swaps(&mut kernel.func)
}

fn hide_results(func: &mut Function, is_risky: fn(&Function, &Inst) -> bool) -> Result<()> {
    ir::rewrite(func, |b, value| Ok(is_risky(b.func, &b.func[value]).then(|| hide_result(b, value)).into()))
}

/// Where the driver sees that a word came from a char or short, it computes at that width, and gets it wrong:
/// it loses the wrap of a negated char, and the order of shorts joined into a long.
fn is_widening(func: &Function, inst: &Inst) -> bool {
    inst.op == Op::Cast(CastOp::ZExt) && is_narrow(func[inst.args[0]].ty)
}

/// The driver multiplies an extended int by a constant in 32 bits, even if that changes the constant's sign. It first
/// gathers the constant from any sums, products and shifts.
fn hide_long_factors(func: &mut Function) -> Result<()> {
    const SIGN: u64 = 1 << 31;
    // For each long, a bound on the factors that the driver may find in it.
    let mut factors = FxHashMap::<Value, u64>::default();
    ir::rewrite(func, |b, value| {
        let inst = b.func[value].clone();
        if inst.ty != Ty::I64 || inst.args.is_empty() {
            return Ok(Rewrite::Keep);
        }
        let of = |index: usize| {
            let arg = inst.args[index];
            factors.get(&arg).copied().unwrap_or(b.func.constant(arg).is_none().into())
        };
        let constant = match (inst.op, inst.args.get(1).and_then(|&right| b.func.constant(right))) {
            (Op::Bin(BinOp::Mul), Some(factor)) => Some((factor as i64).unsigned_abs()),
            (Op::Bin(BinOp::Shl), Some(count)) => Some(1 << (count % 64)),
            _ => None,
        };
        let (factor, larger) = match (inst.op, constant) {
            (_, Some(constant @ ..=0xffff_ffff)) => (of(0) * constant, 0),
            (Op::Bin(BinOp::Add | BinOp::Sub), _) => (of(0) + of(1), usize::from(of(1) > of(0))),
            _ => return Ok(Rewrite::Keep),
        };
        if factor < SIGN {
            factors.insert(value, factor);
        } else {
            b.func[value].args[larger] = hide_operand(b, inst.args[larger]);
        }
        Ok(Rewrite::Keep)
    })
}

/// It may also find that a computed factor is such a constant. Two ints that were extended alike are safe.
fn hide_computed_factors(func: &mut Function) -> Result<()> {
    ir::rewrite(func, |b, value| {
        let Inst { op: Op::Bin(BinOp::Mul), ty: Ty::I64, args } = b.func[value].clone() else {
            return Ok(Rewrite::Keep);
        };
        let signs = [0, 1].map(|side| extension(b.func, args[side]));
        let is_plain = signs[0] == signs[1] || args.iter().any(|&arg| b.func.constant(arg).is_some());
        for side in (0..2).filter(|&side| !is_plain && signs[1 - side].is_some()) {
            if !matches!(b.func[args[side]].op, Op::Argument { .. } | Op::Implicit(_)) {
                // An or would not hide a word whose bits are all set.
                b.func[value].args[side] = mix_with_zero(b, BinOp::Add, args[side]);
            }
        }
        Ok(Rewrite::Keep)
    })
}

/// How a long was made of an int, if it plainly was.
fn extension(func: &Function, long: Value) -> Option<CastOp> {
    match func[long].op {
        Op::Cast(op @ (CastOp::ZExt | CastOp::SExt)) => Some(op),
        _ if has_constant(func, long, BinOp::LShr, 32) => Some(CastOp::ZExt),
        _ => has_constant(func, long, BinOp::AShr, 32).then_some(CastOp::SExt),
    }
}

/// The values that are passed to a block, or used by an instruction that is not harmless.
pub(super) fn used_unless(func: &Function, is_harmless: impl Fn(&Inst) -> bool) -> FxHashSet<Value> {
    let operands = func.insts().filter(|(_, inst)| !is_harmless(inst)).flat_map(|(_, inst)| &inst.args);
    let passed = func.blocks.iter().flat_map(|block| &block.edges).flat_map(|edge| &edge.args);
    operands.chain(passed).copied().collect()
}

/// The driver takes the results of two 64-bit divisions for equal when they are part of addresses, and loads
/// only once. The other operations that it cannot see into get the same treatment.
fn is_opaque_long(_: &Function, inst: &Inst) -> bool {
    use BinOp::{SDiv, SRem, UDiv, URem};
    inst.ty == Ty::I64
        && matches!(inst.op, Op::Bin(UDiv | SDiv | URem | SRem) | Op::Subgroup(..) | Op::Atomic(..))
}

/// In a kernel that divides doubles, the driver's compiler fails on a quotient that tests a product for overflow, as in
/// `UINT_MAX / a < b` or `a * b / a != b`. It may find the constant for itself.
/// A quotient that is passed to a block may be compared there.
fn hide_overflow_tests(func: &mut Function) -> Result<()> {
    let compared = used_unless(func, |inst| !matches!(inst.op, Op::Cmp(_)));
    ir::rewrite(func, |b, value| {
        let Inst { op: Op::Bin(BinOp::UDiv | BinOp::SDiv), ty: Ty::I32, args } = &b.func[value] else {
            return Ok(Rewrite::Keep);
        };
        let may_test = b.func.constant(args[1]).is_none() || b.func[args[0]].op == Op::Bin(BinOp::Mul);
        Ok((may_test && compared.contains(&value)).then(|| hide_result(b, value)).into())
    })
}

/// If only the low half of a long is used, the driver converts a float straight to 32 bits, which saturates. A shift
/// by an unknown count makes it keep the high half.
fn hide_unused_halves(func: &mut Function) -> Result<()> {
    ir::rewrite(func, |b, value| {
        let inst = b.func[value].clone();
        if inst.ty != Ty::I64 || !matches!(inst.op, Op::Cast(CastOp::FToU | CastOp::FToS)) {
            return Ok(Rewrite::Keep);
        }
        let long = b.emit(inst.op, inst.ty, &inst.args);
        Ok(Rewrite::Replace(mix_with_zero(b, BinOp::LShr, long)))
    })
}

/// The driver keeps a small private array in registers. Where it sees that an index chooses between constants, a store
/// can go to the other choice.
fn hide_chosen_indices(func: &mut Function, preds: &Preds, forest: &Forest) -> Result<()> {
    // A loop's counter stays in sight, so that the driver can still unroll an array away.
    let joins = preds.order.iter().filter(|&&block| !forest.is_entry(block));
    let mut chosen: FxHashSet<Value> = joins.flat_map(|&block| &func[block].params).copied().collect();
    for &block in &preds.order {
        ir::rewrite_block(func, block, |b, value| {
            let inst = &b.func[value];
            let follows = inst.args.iter().any(|arg| chosen.contains(arg));
            if inst.op == Op::Select || inst.op.is_pure() && follows {
                chosen.insert(value);
            } else if matches!(inst.op.mem(), Some(Mem { space: Space::Array(_), .. }))
                && chosen.contains(&inst.args[0])
            {
                b.func[value].args[0] = hide_operand(b, b.func[value].args[0]);
            }
            Ok(Rewrite::Keep)
        })?;
        for edge in &func[block].edges {
            let passed = func.passed(edge).filter(|(arg, _)| chosen.contains(arg));
            let params: Vec<Value> = passed.map(|(_, param)| param).collect();
            chosen.extend(params);
        }
    }
    Ok(())
}

/// The driver gets the range of a loop's variable wrong if it starts near the greatest signed number and then crosses it.
fn hide_extreme_starts(func: &mut Function, preds: &Preds, forest: &Forest) {
    let mut b = Builder::new(func);
    for &block in preds.order.iter().filter(|&&block| forest.is_entry(block)) {
        for &(source, edge) in preds.of(block) {
            for index in 0..b.func[block].params.len() {
                let start = b.func[source].edges[edge as usize].args[index];
                let (ty, bits) = (b.ty(start), b.func.constant(start).unwrap_or(0));
                let quarter = ty.mask() / 4;
                if matches!(ty, Ty::I32 | Ty::I64) && (quarter..=3 * quarter).contains(&bits) {
                    b.func[source].edges[edge as usize].args[index] =
                        mix_with_zero(&mut b, BinOp::Add, start);
                }
            }
        }
    }
}

/// The driver gives a volatile load the value that the same work-item has just stored there, though another's store
/// may have won.
fn hide_volatile_addresses(func: &mut Function) -> Result<()> {
    ir::rewrite(func, |b, value| {
        if let Op::Load(Mem { volatile: true, space: Space::Local | Space::Global, .. }) = b.func[value].op {
            b.func[value].args[0] = mix_with_zero(b, BinOp::Add, b.func[value].args[0]);
        }
        Ok(Rewrite::Keep)
    })
}

/// The driver can count the bits of a short wrongly, and the lowest bit of a long times a constant.
fn hide_narrow_operands(func: &mut Function) -> Result<()> {
    let mut possible = FxHashMap::<Value, u64>::default();
    // Any use of a bit but a test may lead to a product, through memory too.
    let multiplied = used_unless(func, |inst| matches!(inst.op, Op::Cmp(_)));
    ir::rewrite(func, |b, value| {
        let inst = b.func[value].clone();
        if matches!(inst.op, Op::Core(Spv::BitCount | Spv::BitReverse) | Op::Glsl(Glsl::FindUMsb)) {
            b.func[value].args[0] = hide_operand(b, inst.args[0]);
        }
        if !inst.ty.is_int() || inst.args.is_empty() {
            return Ok(Rewrite::Keep);
        }
        let bits = possible_bits(b.func, &inst, &possible);
        if bits == 1 && matches!(inst.op, Op::Bin(_)) && multiplied.contains(&value) {
            return Ok(Rewrite::Replace(hide_result(b, value)));
        }
        possible.insert(value, bits);
        Ok(Rewrite::Keep)
    })
}

/// The bits that an integer may have set, given those of earlier values.
fn possible_bits(func: &Function, inst: &Inst, earlier: &FxHashMap<Value, u64>) -> u64 {
    let of = |index: usize| {
        let arg = inst.args[index];
        func.constant(arg).or(earlier.get(&arg).copied()).unwrap_or(func[arg].ty.mask())
    };
    let constant = inst.args.get(1).and_then(|&right| func.constant(right)).filter(|&right| right < 64);
    inst.ty.mask()
        & match (inst.op, constant) {
            (Op::Bin(BinOp::And), _) => of(0) & of(1),
            (Op::Bin(BinOp::Or | BinOp::Xor), _) => of(0) | of(1),
            (Op::Bin(BinOp::Shl), Some(count)) => of(0) << count,
            (Op::Bin(BinOp::LShr), Some(count)) => of(0) >> count,
            (Op::Slice(offset), _) => of(0) >> (8 * offset),
            (Op::Cast(CastOp::ZExt), _) => of(0),
            _ => u64::MAX,
        }
}

/// Emits an instruction again, and hides what it gives.
fn hide_result(b: &mut Builder, value: Value) -> Value {
    let inst = b.func[value].clone();
    let result = b.emit(inst.op, inst.ty, &inst.args);
    mix_with_zero(b, BinOp::Xor, result)
}

/// The operand may be a hidden result, and a second exclusive or would undo the first.
fn hide_operand(b: &mut Builder, value: Value) -> Value {
    mix_with_zero(b, BinOp::Or, value)
}

pub(super) fn mix_with_zero(b: &mut Builder, op: BinOp, value: Value) -> Value {
    let zero = unknown_zero(b);
    let zero = b.resize(zero, b.ty(value), false);
    b.bin(op, value, zero)
}

/// The driver recognises a swap of two bytes in any mix of shifts and bitwise operations, and turns it into zero.
fn hide_swaps(func: &mut Function) -> Result<()> {
    let mut shifts = FxHashSet::default();
    for (_, inst) in
        func.insts().filter(|(_, inst)| matches!(inst.op, Op::Bin(BinOp::Or | BinOp::Xor | BinOp::Add)))
    {
        let [a, b] = [0, 1].map(|side| unmasked(func, inst.args[side]));
        for (up, down) in [(a, b), (b, a)].into_iter().filter(|&(up, _)| moves_up(func, up)) {
            // Most sums are indices, which are faster in plain sight.
            if inst.op != Op::Bin(BinOp::Add) || moves_down(func, down) || is_byte(func, func[up].args[0]) {
                shifts.insert(up);
            }
        }
    }
    ir::rewrite(func, |b, value| {
        Ok(shifts.contains(&value).then(|| move_up(b, b.func[value].args[0])).into())
    })
}

/// What is left of a value without the masks and resizing around it.
fn unmasked(func: &Function, mut value: Value) -> Value {
    for _ in 0..4 {
        value = unflipped(func, value);
        if let Op::Bin(BinOp::And) | Op::Cast(CastOp::ZExt | CastOp::SExt) | Op::Slice(0) = func[value].op {
            value = func[value].args[0];
        }
    }
    value
}

/// A value before constant bits were set or flipped in it.
fn unflipped(func: &Function, value: Value) -> Value {
    match (func[value].op, &func[value].args[..]) {
        (Op::Bin(BinOp::Or | BinOp::Xor), &[plain, bits]) if func.constant(bits).is_some() => plain,
        _ => value,
    }
}

pub(super) fn has_constant(func: &Function, value: Value, op: BinOp, constant: u64) -> bool {
    func[value].op == Op::Bin(op) && func.constant(func[value].args[1]) == Some(constant)
}

fn moves_up(func: &Function, value: Value) -> bool {
    has_constant(func, value, BinOp::Shl, 8) || has_constant(func, value, BinOp::Mul, 256)
}

fn moves_down(func: &Function, value: Value) -> bool {
    match func[value].op {
        Op::Slice(offset) => offset != 0,
        Op::Bin(BinOp::LShr | BinOp::AShr) => {
            func.constant(func[value].args[1]).is_some_and(|bits| bits % 8 == 0)
        }
        _ => has_constant(func, value, BinOp::SDiv, 256),
    }
}

fn is_byte(func: &Function, value: Value) -> bool {
    let value = unflipped(func, value);
    has_constant(func, value, BinOp::And, 0xff) || has_constant(func, value, BinOp::LShr, 24)
}

/// A quarter of the number of dimensions.
fn unknown_zero(b: &mut Builder) -> Value {
    let dimensions = b.emit(Op::Implicit(Implicit::WorkDim), Ty::I64, &[]);
    let dimensions = b.resize(dimensions, Ty::I32, false);
    b.bin_imm(BinOp::LShr, dimensions, 2)
}

fn move_up(b: &mut Builder, value: Value) -> Value {
    let zero = unknown_zero(b);
    let eight = b.bin_imm(BinOp::Add, zero, 8);
    b.bin(BinOp::Shl, value, eight)
}
