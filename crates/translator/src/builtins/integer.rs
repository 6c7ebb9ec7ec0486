//! The integer functions and bit operations.
//!
//! Vulkan counts and reverses bits only in 32-bit integers, so other widths are widened or split.

use rspirv::spirv::{self, GlslStd450Op as Glsl, OpenclStd100Op as Cl};

use super::lowering::{Lowering, sign_bit};
use crate::ir::{BinOp::*, CmpOp, Op, Ty, Value};

impl Lowering<'_, '_> {
    /// One lane of a function whose operands and result have one integer type.
    pub fn integer_function(&mut self, op: Cl, args: &[Value]) -> Option<Value> {
        use Cl::*;
        let signed = matches!(
            op,
            s_abs_diff | s_hadd | s_rhadd | s_clamp | s_mad_hi | s_mad_sat | s_max | s_min | s_mul_hi
        );
        Some(match (op, args) {
            (u_abs, &[a]) => a,
            (s_abs, &[a]) => self.abs(a),
            (s_abs_diff | u_abs_diff, &[a, b]) => {
                let (larger, smaller) = (self.max(a, b, signed), self.min(a, b, signed));
                self.bin(Sub, larger, smaller)
            }
            (s_max | u_max, &[a, b]) => self.max(a, b, signed),
            (s_min | u_min, &[a, b]) => self.min(a, b, signed),
            (s_clamp | u_clamp, &[x, low, high]) => {
                let raised = self.max(x, low, signed);
                self.min(raised, high, signed)
            }
            (u_add_sat, &[a, b]) => {
                let room = self.not(a);
                let addend = self.min(b, room, false);
                self.bin(Add, a, addend)
            }
            (u_sub_sat, &[a, b]) => {
                let raised = self.max(a, b, false);
                self.bin(Sub, raised, b)
            }
            (s_add_sat, &[a, b]) => {
                let sum = self.bin(Add, a, b);
                self.saturate_overflow(sum, a, [sum, b])
            }
            (s_sub_sat, &[a, b]) => {
                let difference = self.bin(Sub, a, b);
                self.saturate_overflow(difference, a, [a, b])
            }
            (s_hadd | u_hadd | s_rhadd | u_rhadd, &[a, b]) => {
                let (combine, correct) = if matches!(op, s_hadd | u_hadd) { (And, Add) } else { (Or, Sub) };
                let (combined, differing) = (self.bin(combine, a, b), self.bin(Xor, a, b));
                let half = self.bin_imm(if signed { AShr } else { LShr }, differing, 1);
                self.bin(correct, combined, half)
            }
            (s_mul24 | u_mul24, &[a, b]) => self.bin(Mul, a, b),
            (s_mad24 | u_mad24, &[a, b, c]) => self.multiply_add(a, b, c),
            (s_mul_hi | u_mul_hi, &[a, b]) => self.mul_hi(a, b, signed),
            (s_mad_hi | u_mad_hi, &[a, b, c]) => {
                let high = self.mul_hi(a, b, signed);
                self.bin(Add, high, c)
            }
            (s_mad_sat | u_mad_sat, &[a, b, c]) => self.mad_sat([a, b, c], signed),
            (rotate, &[x, count]) => self.rotate(x, count),
            (clz, &[x]) => self.leading_zeros(x),
            (ctz, &[x]) => {
                let (below, clear) = (self.bin_imm(Sub, x, 1), self.not(x));
                let trailing = self.bin(And, below, clear);
                self.bit_count(trailing)
            }
            (popcount, &[x]) => self.bit_count(x),
            _ => return None,
        })
    }

    /// Widens an integer to 32 bits, if it has fewer.
    pub fn promote(&mut self, x: Value, signed: bool) -> Value {
        let ty = self.ty(x).max(Ty::I32);
        self.resize(x, ty, signed)
    }

    pub fn min(&mut self, a: Value, b: Value, signed: bool) -> Value {
        self.device(if signed { Glsl::SMin } else { Glsl::UMin }, &[a, b])
    }

    pub fn max(&mut self, a: Value, b: Value, signed: bool) -> Value {
        self.device(if signed { Glsl::SMax } else { Glsl::UMax }, &[a, b])
    }

    /// The magnitude, as an unsigned number.
    pub fn abs(&mut self, a: Value) -> Value {
        let zero = self.like(a, 0);
        let negated = self.bin(Sub, zero, a);
        self.max(a, negated, true)
    }

    pub fn multiply_add(&mut self, a: Value, b: Value, c: Value) -> Value {
        let product = self.bin(Mul, a, b);
        self.bin(Add, product, c)
    }

    /// A signed sum or difference overflowed if it has lost its first operand's sign, and the two
    /// `witnesses` differ in sign as well.
    fn saturate_overflow(&mut self, result: Value, first: Value, witnesses: [Value; 2]) -> Value {
        let ty = self.ty(result);
        let (lost, differ) = (self.bin(Xor, result, first), self.bin(Xor, witnesses[0], witnesses[1]));
        let both = self.bin(And, lost, differ);
        let overflowed = self.has_sign(both);
        let signs = self.bin_imm(AShr, first, (ty.bits() - 1).into());
        let limit = self.bin_imm(Xor, signs, sign_bit(ty) - 1);
        self.select(overflowed, limit, result)
    }

    /// Widens integers of at most 32 bits so that their products fit.
    fn double_width<const N: usize>(&mut self, values: [Value; N], signed: bool) -> [Value; N] {
        let wide = Ty::int(2 * self.ty(values[0]).size()).max(Ty::I32);
        values.map(|value| self.resize(value, wide, signed))
    }

    pub fn mul_hi(&mut self, a: Value, b: Value, signed: bool) -> Value {
        let ty = self.ty(a);
        if ty == Ty::I64 {
            return self.library(if signed { "s_mul_hi" } else { "u_mul_hi" }, &[a, b]);
        }
        let [a, b] = self.double_width([a, b], signed);
        let product = self.bin(Mul, a, b);
        self.slice(product, ty.size(), ty)
    }

    fn mad_sat(&mut self, args: [Value; 3], signed: bool) -> Value {
        let ty = self.ty(args[0]);
        if ty == Ty::I64 {
            return self.library(if signed { "s_mad_sat" } else { "u_mad_sat" }, &args);
        }
        let [a, b, c] = self.double_width(args, signed);
        let exact = self.multiply_add(a, b, c);
        self.saturate_integer(exact, signed, ty, signed)
    }

    fn rotate(&mut self, x: Value, count: Value) -> Value {
        let mask = u64::from(self.ty(x).bits() - 1);
        let count = self.resize(count, Ty::I32, false);
        if let (Ty::I64, Some(count)) = (self.ty(x), self.func.constant(count)) {
            return self.rotate_words(x, count);
        }
        if self.ty(x) < Ty::I32 {
            return self.rotate_narrow(x, count);
        }
        let zero = self.u32(0);
        let back = self.bin(Sub, zero, count);
        let [left, right] = [(Shl, count), (LShr, back)].map(|(shift, count)| {
            let count = self.bin_imm(And, count, mask);
            self.bin(shift, x, count)
        });
        self.bin(Or, left, right)
    }

    /// Shifts two copies that lie side by side. NVIDIA miscompiles the usual form of a short's byte swap.
    fn rotate_narrow(&mut self, x: Value, count: Value) -> Value {
        let (ty, word) = (self.ty(x), self.promote(x, false));
        let doubled = self.bin_imm(Mul, word, 1 << ty.bits() | 1);
        let count = self.bin_imm(And, count, (ty.bits() - 1).into());
        let shifted = self.bin(Shl, doubled, count);
        self.slice(shifted, ty.size(), ty)
    }

    /// Rotates 64 bits by a constant, in the form that GPUs turn into two funnel shifts.
    fn rotate_words(&mut self, x: Value, count: u64) -> Value {
        let mut words = self.words(x);
        words.rotate_left(count as usize / 32 % 2);
        let shift = count % 32;
        if shift != 0 {
            words = [words, [words[1], words[0]]].map(|[own, other]| {
                let both = self.emit(Op::Join, Ty::I64, &[other, own]);
                let shifted = self.bin_imm(LShr, both, 32 - shift);
                self.slice(shifted, 0, Ty::I32)
            });
        }
        self.emit(Op::Join, Ty::I64, &words)
    }

    /// The low and the high word of a 64-bit integer.
    fn words(&mut self, x: Value) -> [Value; 2] {
        [0, 4].map(|offset| self.slice(x, offset, Ty::I32))
    }

    fn leading_zeros(&mut self, x: Value) -> Value {
        let ty = self.ty(x);
        // The top bit's index is -1 when there is none.
        let top = if ty == Ty::I64 {
            let [low, high] = self.words(x).map(|word| self.device(Glsl::FindUMsb, &[word]));
            let high = self.bin_imm(Or, high, 32);
            self.max(low, high, true)
        } else {
            let word = self.promote(x, false);
            self.device(Glsl::FindUMsb, &[word])
        };
        let last = self.u32(ty.bits() - 1);
        let zeros = self.bin(Sub, last, top);
        self.resize(zeros, ty, false)
    }

    pub fn bit_count(&mut self, x: Value) -> Value {
        let ty = self.ty(x);
        let count = if ty == Ty::I64 {
            let [low, high] = self.words(x).map(|word| self.core(spirv::Op::BitCount, Ty::I32, &[word]));
            self.bin(Add, low, high)
        } else {
            let word = self.promote(x, false);
            self.core(spirv::Op::BitCount, Ty::I32, &[word])
        };
        self.resize(count, ty, false)
    }

    pub fn bit_reverse(&mut self, x: Value) -> Value {
        let ty = self.ty(x);
        if ty == Ty::I64 {
            let [low, high] = self.words(x).map(|word| self.core(spirv::Op::BitReverse, Ty::I32, &[word]));
            return self.emit(Op::Join, ty, &[high, low]);
        }
        let word = self.promote(x, false);
        let reversed = self.core(spirv::Op::BitReverse, Ty::I32, &[word]);
        self.slice(reversed, 4 - ty.size(), ty)
    }

    /// The lowest `count` bits of `ty`, and an offset that is safe to shift by: both may be its width.
    fn field(&mut self, ty: Ty, offset: Value, count: Value) -> (Value, Value) {
        let ones = self.constant(ty, u64::MAX);
        let above = self.bin(Shl, ones, count);
        let below = self.not(above);
        let whole = self.cmp_imm(CmpOp::Eq, count, ty.bits().into());
        (self.select(whole, ones, below), self.bin_imm(And, offset, (ty.bits() - 1).into()))
    }

    pub fn insert_field(&mut self, [base, insert, offset, count]: [Value; 4]) -> Value {
        let (mask, offset) = self.field(self.ty(base), offset, count);
        let (mask, insert) = (self.bin(Shl, mask, offset), self.bin(Shl, insert, offset));
        self.bit_select(base, insert, mask)
    }

    pub fn extract_field(&mut self, [base, offset, count]: [Value; 3], signed: bool) -> Value {
        let (mask, offset) = self.field(self.ty(base), offset, count);
        let shifted = self.bin(LShr, base, offset);
        let field = self.bin(And, shifted, mask);
        if !signed {
            return field;
        }
        let lower = self.bin_imm(LShr, mask, 1);
        let sign = self.bin(Xor, mask, lower);
        let flipped = self.bin(Xor, field, sign);
        self.bin(Sub, flipped, sign)
    }

    /// Takes each bit from `set` where `mask` has it, else from `clear`. Floats are allowed.
    pub fn bit_select(&mut self, clear: Value, set: Value, mask: Value) -> Value {
        let ty = self.ty(clear);
        let [clear, set, mask] = [clear, set, mask].map(|value| self.bits(value));
        let inverse = self.not(mask);
        let (kept, taken) = (self.bin(And, clear, inverse), self.bin(And, set, mask));
        let merged = self.bin(Or, kept, taken);
        self.bitcast(merged, ty)
    }

    /// The two members of the result of `OpIAddCarry` and its kin.
    pub fn with_high_part(&mut self, op: spirv::Op, a: Value, b: Value) -> [Value; 2] {
        let ty = self.ty(a);
        let (low, carry) = match op {
            spirv::Op::IAddCarry => {
                let sum = self.bin(Add, a, b);
                (sum, self.cmp(CmpOp::ULt, sum, a))
            }
            spirv::Op::ISubBorrow => (self.bin(Sub, a, b), self.cmp(CmpOp::ULt, a, b)),
            _ => return [self.bin(Mul, a, b), self.mul_hi(a, b, op == spirv::Op::SMulExtended)],
        };
        [low, self.bool_to_int(carry, ty)]
    }
}
