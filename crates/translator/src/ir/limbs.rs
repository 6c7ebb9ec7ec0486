//! Arithmetic on integers that are held as several narrower ones, their limbs, with the lowest first.
//!
//! All the integers of one operation have the same number and type of limbs, and so has its result.

use smallvec::smallvec;

use super::{BinOp, BinOp::*, Builder, CmpOp, LoopHint, Value, Values};

fn add_with_carry(b: &mut Builder, left: &[Value], right: &[Value], mut carry: Value) -> Values {
    let mut sum = Values::new();
    for (&left, &right) in left.iter().zip(right) {
        let (partial, one) = (b.bin(Add, left, right), b.bool_to_int(carry, b.ty(left)));
        let limb = b.bin(Add, partial, one);
        let (first, second) = (b.cmp(CmpOp::ULt, partial, left), b.cmp(CmpOp::ULt, limb, partial));
        carry = b.bin(Or, first, second);
        sum.push(limb);
    }
    sum
}

pub(crate) fn add(b: &mut Builder, left: &[Value], right: &[Value]) -> Values {
    let carry = b.bool(false);
    add_with_carry(b, left, right, carry)
}

pub(crate) fn subtract(b: &mut Builder, left: &[Value], right: &[Value]) -> Values {
    let (inverse, carry): (Values, _) = (right.iter().map(|&limb| b.not(limb)).collect(), b.bool(true));
    add_with_carry(b, left, &inverse, carry)
}

/// Zero, in the limbs of `like`.
pub(crate) fn zero(b: &mut Builder, like: &[Value]) -> Values {
    smallvec![b.like(like[0], 0); like.len()]
}

/// The bitwise operation.
pub(crate) fn combine(b: &mut Builder, op: BinOp, left: &[Value], right: &[Value]) -> Values {
    left.iter().zip(right).map(|(&left, &right)| b.bin(op, left, right)).collect()
}

pub(crate) fn select(b: &mut Builder, condition: Value, yes: &[Value], no: &[Value]) -> Values {
    yes.iter().zip(no).map(|(&yes, &no)| b.select(condition, yes, no)).collect()
}

pub(crate) fn is_negative(b: &mut Builder, x: &[Value]) -> Value {
    b.cmp_imm(CmpOp::SLt, x[x.len() - 1], 0)
}

pub(crate) fn negate_if(b: &mut Builder, condition: Value, x: &[Value]) -> Values {
    let zero = zero(b, x);
    let negated = subtract(b, &zero, x);
    select(b, condition, &negated, x)
}

/// Whether a number is negative, and its magnitude.
pub(crate) fn sign_and_magnitude(b: &mut Builder, x: &[Value], signed: bool) -> (Value, Values) {
    let negative = if signed { is_negative(b, x) } else { b.bool(false) };
    (negative, negate_if(b, negative, x))
}

pub(crate) fn compare(b: &mut Builder, op: CmpOp, left: &[Value], right: &[Value]) -> Value {
    // The highest limbs that differ decide, and only the top one has a sign.
    let mut result = b.bool(matches!(op, CmpOp::Eq | CmpOp::ULe | CmpOp::SLe));
    for (index, (&a, &c)) in left.iter().zip(right).enumerate() {
        let decision = match op {
            CmpOp::Eq | CmpOp::Ne => b.bool(op == CmpOp::Ne),
            CmpOp::SLt | CmpOp::SLe if index == left.len() - 1 => b.cmp(CmpOp::SLt, a, c),
            _ => b.cmp(CmpOp::ULt, a, c),
        };
        let differ = b.cmp(CmpOp::Ne, a, c);
        result = b.select(differ, decision, result);
    }
    result
}

/// `Shl`, `LShr` or `AShr`, by an amount of one limb.
pub(crate) fn shift(b: &mut Builder, op: BinOp, x: &[Value], amount: Value) -> Values {
    let (towards, back) = if op == Shl { (Shl, LShr) } else { (LShr, Shl) };
    let bits = u64::from(b.ty(x[0]).bits());
    let fill = if op == AShr { b.bin_imm(AShr, x[x.len() - 1], bits - 1) } else { b.like(x[0], 0) };
    // Bits move from each limb of this list to the one before it.
    let mut limbs: Values = if op == Shl { x.iter().rev().copied().collect() } else { x.into() };
    let within = b.bin_imm(And, amount, bits - 1);
    let rest = b.bin_imm(Xor, within, bits - 1);
    for index in 0..limbs.len() {
        // Two steps, since one of a whole limb is undefined.
        let entering = b.bin_imm(back, limbs.get(index + 1).copied().unwrap_or(fill), 1);
        let (kept, entering) = (b.bin(towards, limbs[index], within), b.bin(back, entering, rest));
        limbs[index] = b.bin(Or, kept, entering);
    }
    for step in (0..).map(|power| 1 << power).take_while(|&step| step < x.len()) {
        let bit = b.bin_imm(And, amount, step as u64 * bits);
        let moves = b.cmp_imm(CmpOp::Ne, bit, 0);
        let moved: Values =
            (step..step + x.len()).map(|from| limbs.get(from).copied().unwrap_or(fill)).collect();
        limbs = select(b, moves, &moved, &limbs);
    }
    if op == Shl {
        limbs.reverse();
    }
    limbs
}

/// The quotient, or the remainder, of numbers without sign. Most fit one limb.
fn divide_magnitudes(b: &mut Builder, dividend: &[Value], divisor: &[Value], remainder: bool) -> Values {
    let (count, ty) = (dividend.len(), b.ty(dividend[0]));
    let high =
        dividend[1..].iter().chain(&divisor[1..]).fold(b.constant(ty, 0), |all, &limb| b.bin(Or, all, limb));
    let are_small = b.cmp_imm(CmpOp::Eq, high, 0);
    let at_once = |b: &mut Builder| {
        let mut result = zero(b, dividend);
        result[0] = b.bin(if remainder { URem } else { UDiv }, dividend[0], divisor[0]);
        result
    };
    // The dividend moves up into the remainder, and the quotient's bits enter behind it.
    let step = |b: &mut Builder, state: &[Value]| {
        let one = b.constant(ty, 1);
        let moved = shift(b, Shl, &state[1..], one);
        let (quotient, partial) = moved.split_at(count);
        let (fits, reduced) = (compare(b, CmpOp::ULe, divisor, partial), subtract(b, partial, divisor));
        let bit = b.bool_to_int(fits, ty);
        let mut next: Values = smallvec![b.bin_imm(Sub, state[0], 1), b.bin(Or, quotient[0], bit)];
        next.extend(quotient[1..].iter().copied().chain(select(b, fits, &reduced, partial)));
        next
    };
    let bit_by_bit = |b: &mut Builder| {
        let start = [&[b.u32(count as u32 * ty.bits())], dividend, &zero(b, dividend)].concat();
        let goes_on = |b: &mut Builder, state: &[Value]| {
            b.func[b.block].hint = Some(LoopHint::Keep);
            b.cmp_imm(CmpOp::Ne, state[0], 0)
        };
        b.repeat(&start, goes_on, step)[1 + count * usize::from(remainder)..][..count].into()
    };
    match b.func.constant(are_small) {
        Some(1) => at_once(b),
        _ => b.if_else(are_small, at_once, bit_by_bit),
    }
}

/// `UDiv`, `SDiv`, `URem` or `SRem`.
pub(crate) fn divide(b: &mut Builder, op: BinOp, dividend: &[Value], divisor: &[Value]) -> Values {
    let [(negative, dividend), (other_negative, divisor)] =
        [dividend, divisor].map(|x| sign_and_magnitude(b, x, matches!(op, SDiv | SRem)));
    let result = divide_magnitudes(b, &dividend, &divisor, matches!(op, URem | SRem));
    let negative = if op == SDiv { b.bin(Xor, negative, other_negative) } else { negative };
    negate_if(b, negative, &result)
}
