//! The functions that combine the lanes of their operands: geometry, dot products and shuffles.

use rspirv::spirv::{FPRoundingMode as Rounding, GlslStd450Op as Glsl, Op as Spv, OpenclStd100Op as Cl};

use super::lowering::{Lowering, infinity_bits, precision};
use crate::ir::{BinOp::*, CmpOp, Kind, Ty, Value, Values};

impl Lowering<'_, '_> {
    /// A geometric function of float vectors of one type.
    pub fn geometric_function(&mut self, op: Cl, args: &[Values]) -> Option<Values> {
        let ty = self.ty(args.first()?[0]);
        let widen = |lanes: &Values| lanes.iter().map(|&lane| self.widen_half(lane)).collect();
        let args: Vec<Values> = args.iter().map(widen).collect();
        // The square of a half is always a normal float.
        let fast = ty == Ty::F16 || matches!(op, Cl::fast_length | Cl::fast_distance | Cl::fast_normalize);
        let lanes = match (op, &args[..]) {
            (Cl::cross, [a, b]) if matches!(a.len(), 3 | 4) => self.cross(a, b),
            (Cl::length | Cl::fast_length, [p]) => [self.length(p, fast)].into_iter().collect(),
            (Cl::distance | Cl::fast_distance, [p, q]) => {
                let difference: Values = p.iter().zip(q).map(|(&p, &q)| self.bin(FSub, p, q)).collect();
                [self.length(&difference, fast)].into_iter().collect()
            }
            (Cl::fast_normalize, [p]) => self.scale_to_unit(p)?,
            (Cl::normalize, [p]) => self.normalize(p)?,
            _ => return None,
        };
        Some(lanes.into_iter().map(|lane| self.convert_float(lane, ty, Rounding::RTE)).collect())
    }

    pub fn dot(&mut self, a: &[Value], b: &[Value]) -> Value {
        let first = self.bin(FMul, a[0], b[0]);
        a.iter().zip(b).skip(1).fold(first, |sum, (&a, &b)| self.mad(a, b, sum))
    }

    /// The dot product of two integer vectors, or of the bytes of two words. A third operand is added with saturation.
    pub fn integer_dot(&mut self, operands: &[Values], signed: [bool; 2], ty: Ty) -> Option<Value> {
        self.require_alike(&operands[..2].concat(), Kind::Int)
            .filter(|()| ty.is_int() && operands[0].len() == operands[1].len())?;
        let [a, b] = [&operands[0], &operands[1]].map(|lanes| match lanes[..] {
            [word] if self.ty(word) == Ty::I32 => (0..4).map(|byte| self.slice(word, byte, Ty::I8)).collect(),
            _ => lanes.clone(),
        });
        let sum = if self.target.dot_product && a.len() == 4 && self.ty(a[0]) == Ty::I8 {
            let op = match signed {
                [true, true] => Spv::SDot,
                [true, false] => Spv::SUDot,
                _ => Spv::UDot,
            };
            let words = [a, b].map(|bytes| self.extract_bytes(&bytes, 0, Ty::I32));
            let sum = self.core(op, Ty::I32, &words);
            self.resize(sum, ty, signed[0])
        } else {
            a.into_iter().zip(b).fold(self.constant(ty, 0), |sum, (a, b)| {
                let (a, b) = (self.resize(a, ty, signed[0]), self.resize(b, ty, signed[1]));
                self.multiply_add(a, b, sum)
            })
        };
        let Some(addend) = operands.get(2) else { return Some(sum) };
        self.require(addend, ty, Kind::Int)?;
        self.integer_function(if signed[0] { Cl::s_add_sat } else { Cl::u_add_sat }, &[sum, addend[0]])
    }

    fn cross(&mut self, a: &[Value], b: &[Value]) -> Values {
        let lane = |index: usize| {
            if index == 3 {
                return self.number(a[0], 0.0);
            }
            let (next, last) = ((index + 1) % 3, (index + 2) % 3);
            let subtracted = self.bin(FMul, a[last], b[next]);
            let negated = self.negate(subtracted);
            self.mad(a[next], b[last], negated)
        };
        (0..a.len()).map(lane).collect()
    }

    fn largest_size(&mut self, p: &[Value]) -> Value {
        let first = self.fabs(p[0]);
        p[1..].iter().fold(first, |largest, &lane| {
            let size = self.fabs(lane);
            self.device(Glsl::NMax, &[largest, size])
        })
    }

    /// Scales a vector so that its largest lane is near one, and returns the factor that undoes that.
    fn scale_for_squares(&mut self, p: &[Value], largest: Value) -> (Values, Value) {
        let ty = self.ty(largest);
        let (step, bits) = (1 << (precision(ty) - 1), self.bits(largest));
        // Both the power of two and its reciprocal must be normal numbers.
        let [lowest, highest, twice_the_bias] =
            [step, infinity_bits(ty) - 2 * step, infinity_bits(ty) - step]
                .map(|limit| self.like(bits, limit));
        let exponent = self.bin_imm(And, bits, infinity_bits(ty));
        let raised = self.max(exponent, lowest, false);
        let power = self.min(raised, highest, false);
        let reciprocal = self.bin(Sub, twice_the_bias, power);
        let factor = self.bitcast(reciprocal, ty);
        (p.iter().map(|&lane| self.bin(FMul, lane, factor)).collect(), self.bitcast(power, ty))
    }

    fn length(&mut self, p: &[Value], fast: bool) -> Value {
        if let [only] = *p {
            return self.fabs(only);
        }
        if fast || self.options.fast_math {
            let squared = self.dot(p, p);
            return self.device_sqrt(squared);
        }
        let largest = self.largest_size(p);
        let (scaled, inverse) = self.scale_for_squares(p, largest);
        let length = self.length(&scaled, true);
        self.bin(FMul, length, inverse)
    }

    /// Divides a vector by its length, unless that is zero.
    fn scale_to_unit(&mut self, p: &[Value]) -> Option<Values> {
        let squared = self.dot(p, p);
        let (zero, inverse) =
            (self.cmp_number(CmpOp::FEq, squared, 0.0), self.float_function(Cl::rsqrt, &[squared])?);
        let factor = self.number_if(zero, 1.0, inverse);
        Some(p.iter().map(|&lane| self.bin(FMul, lane, factor)).collect())
    }

    fn normalize(&mut self, p: &[Value]) -> Option<Values> {
        if self.options.fast_math {
            return self.scale_to_unit(p);
        }
        let largest = self.largest_size(p);
        let unbounded = self.is_infinite(largest);
        // Infinite lanes count as one, and beside them finite lanes count as zero.
        let (scaled, _) = self.scale_for_squares(p, largest);
        let lanes = scaled.into_iter().map(|lane| {
            let (infinite, one) = (self.is_infinite(lane), self.number(lane, 1.0));
            let (unit, vanished) = (self.copysign(one, lane), self.bin_number(FMul, lane, 0.0));
            let direction = self.select(infinite, unit, vanished);
            self.select(unbounded, direction, lane)
        });
        let lanes: Values = lanes.collect();
        self.scale_to_unit(&lanes)
    }

    /// The source lane at an index, of which only the low bits count. The count is a power of two.
    pub fn pick_lane(&mut self, lanes: &[Value], index: Value) -> Value {
        if let Some(index) = self.func.constant(index) {
            return lanes[index as usize % lanes.len()];
        }
        let index = self.resize(index, Ty::I32, false);
        let mut candidates = Values::from(lanes);
        for bit in 0..lanes.len().ilog2() {
            let masked = self.bin_imm(And, index, 1 << bit);
            let even = self.cmp_imm(CmpOp::Eq, masked, 0);
            candidates = candidates.chunks(2).map(|pair| self.select(even, pair[0], pair[1])).collect();
        }
        candidates[0]
    }
}
