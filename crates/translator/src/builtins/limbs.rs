//! The operations on integers of any width that need built-in functions. Their limbs have 64 bits.

use rspirv::spirv::{FPRoundingMode as Rounding, OpenclStd100Op as Cl};
use smallvec::smallvec;

use super::lowering::Lowering;
use crate::ir::limbs::{add, compare, negate_if, shift, sign_and_magnitude, zero};
use crate::ir::{BinOp::*, CmpOp, Ty, Value, Values};

pub(super) const LIMB_BITS: u32 = 64;

impl Lowering<'_, '_> {
    pub fn multiply_limbs(&mut self, left: &[Value], right: &[Value]) -> Values {
        let count = left.len();
        let mut product = zero(self, left);
        for (row, &factor) in left.iter().enumerate() {
            let (mut low, mut high) = (zero(self, left), zero(self, left));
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
        let mut limbs: Values = smallvec![self.u64(0); count];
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
