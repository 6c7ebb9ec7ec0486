//! Arithmetic on integers of any width, held as 64-bit limbs with the lowest first.
//!
//! All the integers of one operation have the same number of limbs, and so has its result.

use rspirv::spirv::{FPRoundingMode as Rounding, OpenclStd100Op as Cl};
use smallvec::smallvec;

use super::lowering::Lowering;
use crate::ir::{BinOp, BinOp::*, Builder, CmpOp, LoopHint, Ty, Value, Values};

pub(super) const LIMB_BITS: u32 = 64;

fn add_with_carry(b: &mut Builder, left: &[Value], right: &[Value], mut carry: Value) -> Values {
    let mut sum = Values::new();
    for (&left, &right) in left.iter().zip(right) {
        let (partial, one) = (b.bin(Add, left, right), b.bool_to_int(carry, Ty::I64));
        let limb = b.bin(Add, partial, one);
        let (first, second) = (b.cmp(CmpOp::ULt, partial, left), b.cmp(CmpOp::ULt, limb, partial));
        carry = b.bin(Or, first, second);
        sum.push(limb);
    }
    sum
}

pub(super) fn add(b: &mut Builder, left: &[Value], right: &[Value]) -> Values {
    let carry = b.bool(false);
    add_with_carry(b, left, right, carry)
}

pub(super) fn subtract(b: &mut Builder, left: &[Value], right: &[Value]) -> Values {
    let (inverse, carry): (Values, _) = (right.iter().map(|&limb| b.not(limb)).collect(), b.bool(true));
    add_with_carry(b, left, &inverse, carry)
}

pub(super) fn zero(b: &mut Builder, count: usize) -> Values {
    smallvec![b.u64(0); count]
}

/// The bitwise operation.
pub(super) fn combine(b: &mut Builder, op: BinOp, left: &[Value], right: &[Value]) -> Values {
    left.iter().zip(right).map(|(&left, &right)| b.bin(op, left, right)).collect()
}

pub(super) fn select(b: &mut Builder, condition: Value, yes: &[Value], no: &[Value]) -> Values {
    yes.iter().zip(no).map(|(&yes, &no)| b.select(condition, yes, no)).collect()
}

pub(super) fn is_negative(b: &mut Builder, x: &[Value]) -> Value {
    b.cmp_imm(CmpOp::SLt, x[x.len() - 1], 0)
}

pub(super) fn negate_if(b: &mut Builder, condition: Value, x: &[Value]) -> Values {
    let zero = zero(b, x.len());
    let negated = subtract(b, &zero, x);
    select(b, condition, &negated, x)
}

/// Whether a number is negative, and its magnitude.
pub(super) fn sign_and_magnitude(b: &mut Builder, x: &[Value], signed: bool) -> (Value, Values) {
    let negative = if signed { is_negative(b, x) } else { b.bool(false) };
    (negative, negate_if(b, negative, x))
}

pub(super) fn compare(b: &mut Builder, op: CmpOp, left: &[Value], right: &[Value]) -> Value {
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

/// `Shl`, `LShr` or `AShr`, by a 64-bit amount.
pub(super) fn shift(b: &mut Builder, op: BinOp, x: &[Value], amount: Value) -> Values {
    let (towards, back) = if op == Shl { (Shl, LShr) } else { (LShr, Shl) };
    let fill = if op == AShr { b.bin_imm(AShr, x[x.len() - 1], 63) } else { b.u64(0) };
    // Bits move from each limb of this list to the one before it.
    let mut limbs: Values = if op == Shl { x.iter().rev().copied().collect() } else { x.into() };
    let within = b.bin_imm(And, amount, 63);
    let rest = b.bin_imm(Xor, within, 63);
    for index in 0..limbs.len() {
        // Two steps, since one of 64 bits is undefined.
        let entering = b.bin_imm(back, limbs.get(index + 1).copied().unwrap_or(fill), 1);
        let (kept, entering) = (b.bin(towards, limbs[index], within), b.bin(back, entering, rest));
        limbs[index] = b.bin(Or, kept, entering);
    }
    for step in (0..).map(|power| 1 << power).take_while(|&step| step < x.len()) {
        let bit = b.bin_imm(And, amount, step as u64 * u64::from(LIMB_BITS));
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
    let count = dividend.len();
    let high = dividend[1..].iter().chain(&divisor[1..]).fold(b.u64(0), |all, &limb| b.bin(Or, all, limb));
    let are_small = b.cmp_imm(CmpOp::Eq, high, 0);
    let at_once = |b: &mut Builder| {
        let mut result = zero(b, count);
        result[0] = b.bin(if remainder { URem } else { UDiv }, dividend[0], divisor[0]);
        result
    };
    // The dividend moves up into the remainder, and the quotient's bits enter behind it.
    let step = |b: &mut Builder, state: &[Value]| {
        let one = b.u64(1);
        let moved = shift(b, Shl, &state[1..], one);
        let (quotient, partial) = moved.split_at(count);
        let (fits, reduced) = (compare(b, CmpOp::ULe, divisor, partial), subtract(b, partial, divisor));
        let bit = b.bool_to_int(fits, Ty::I64);
        let mut next: Values = smallvec![b.bin_imm(Sub, state[0], 1), b.bin(Or, quotient[0], bit)];
        next.extend(quotient[1..].iter().copied().chain(select(b, fits, &reduced, partial)));
        next
    };
    let bit_by_bit = |b: &mut Builder| {
        let start = [&[b.u32(count as u32 * LIMB_BITS)], dividend, &zero(b, count)].concat();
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
pub(super) fn divide(b: &mut Builder, op: BinOp, dividend: &[Value], divisor: &[Value]) -> Values {
    let [(negative, dividend), (other_negative, divisor)] =
        [dividend, divisor].map(|x| sign_and_magnitude(b, x, matches!(op, SDiv | SRem)));
    let result = divide_magnitudes(b, &dividend, &divisor, matches!(op, URem | SRem));
    let negative = if op == SDiv { b.bin(Xor, negative, other_negative) } else { negative };
    negate_if(b, negative, &result)
}

impl Lowering<'_, '_> {
    pub fn multiply_limbs(&mut self, left: &[Value], right: &[Value]) -> Values {
        let count = left.len();
        let mut product = zero(self, count);
        for (row, &factor) in left.iter().enumerate() {
            let (mut low, mut high) = (zero(self, count), zero(self, count));
            for (column, &limb) in (row..count).zip(right) {
                low[column] = self.bin(Mul, factor, limb);
                if column + 1 < count {
                    high[column + 1] = self.mul_hi(factor, limb, false);
                }
            }
            product = add(self, &product, &low);
            product = add(self, &product, &high);
        }
        product
    }

    /// `clz`, `ctz` or `popcount`, as one limb.
    pub fn count_in_limbs(&mut self, op: Cl, x: &[Value]) -> Option<Value> {
        let mut total = self.u64(0);
        for index in 0..x.len() {
            let limb = x[if op == Cl::ctz { x.len() - 1 - index } else { index }];
            let count = self.integer_function(op, &[limb])?;
            if op != Cl::popcount {
                let ends_run = self.cmp_imm(CmpOp::Ne, limb, 0);
                total = self.bits_if(ends_run, 0, total);
            }
            total = self.bin(Add, total, count);
        }
        Some(total)
    }

    /// Rounds to the nearest float of type `to`.
    pub fn limbs_to_float(&mut self, x: &[Value], signed: bool, to: Ty) -> Option<Value> {
        let (negative, magnitude) = sign_and_magnitude(self, x, signed);
        // The top 64 bits round as the whole does, if the lowest of them tells whether any below is set.
        let (zeros, spare) =
            (self.count_in_limbs(Cl::clz, &magnitude)?, u64::from(LIMB_BITS) * (x.len() as u64 - 1));
        let spare = self.u64(spare);
        let dropped = self.integer_function(Cl::u_sub_sat, &[spare, zeros])?;
        let top = shift(self, LShr, &magnitude, dropped);
        let restored = shift(self, Shl, &top, dropped);
        let inexact = compare(self, CmpOp::Ne, &restored, &magnitude);
        let sticky = self.bool_to_int(inexact, Ty::I64);
        let top = self.bin(Or, top[0], sticky);
        let (rounded, power) =
            (self.integer_to_float(top, false, to, Rounding::RTE), self.slice(dropped, 0, Ty::I32));
        let size = self.function_with_integer(Cl::ldexp, rounded, power);
        let negated = self.negate(size);
        Some(self.select(negative, negated, size))
    }

    /// Rounds towards zero.
    pub fn float_to_limbs(&mut self, x: Value, count: usize) -> Values {
        let x = self.widen_half(x);
        let (ty, negative, mut rest) = (self.ty(x), self.has_sign(x), self.fabs(x));
        let mut limbs = zero(self, count);
        let reach = if ty == Ty::F32 { f32::MAX_EXP } else { f64::MAX_EXP } as usize / LIMB_BITS as usize;
        for index in (0..count.min(reach)).rev() {
            let unit = 2f64.powi(index as i32 * LIMB_BITS as i32);
            let scaled = self.bin_number(FMul, rest, 1.0 / unit);
            limbs[index] = self.float_to_integer(scaled, Ty::I64, false, Rounding::RTZ, false);
            let whole = self.integer_to_float(limbs[index], false, ty, Rounding::RTE);
            let taken = self.bin_number(FMul, whole, unit);
            rest = self.bin(FSub, rest, taken);
        }
        negate_if(self, negative, &limbs)
    }
}
