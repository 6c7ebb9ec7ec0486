//! The maths and common functions, one lane at a time.
//!
//! Short exact functions are written out here. The rest call the library, halves by way of floats.

use std::f64::consts::{LN_2, LOG2_10, LOG2_E, LOG10_2, PI};

use rspirv::spirv::{self, FPRoundingMode as Rounding, GlslStd450Op as Glsl, OpenclStd100Op as Cl};

use super::lowering::{Lowering, infinity_bits, overload, precision, sign_bit};
use crate::ir::{BinOp::*, CastOp, CmpOp::*, Ty, Value, Values};

/// The largest divisor for which Vulkan promises an accurate quotient: 2¹²⁶.
const LARGEST_DIVISOR: f32 = 1.0 / f32::MIN_POSITIVE;

impl Lowering<'_, '_> {
    /// One lane of a function whose operands and result have one float type.
    pub fn float_function(&mut self, op: Cl, args: &[Value]) -> Option<Value> {
        if let Some(result) = self.exact_function(op, args) {
            return Some(result);
        }
        let ty = self.ty(*args.first()?);
        let args: Values = args.iter().map(|&arg| self.widen_half(arg)).collect();
        // Even relaxed exponentials owe 3 ULP near zero, which a rough `Exp2` misses.
        let too_rough = matches!(op, Cl::exp | Cl::exp2 | Cl::exp10) && !self.target.accurate_exp2;
        let op = if ty == Ty::F32 && self.options.fast_math && !too_rough { relaxed(op) } else { op };
        let result = match self.ty(args[0]) {
            Ty::F32 => self.native_function(op, &args).or_else(|| self.rounded_function(op, &args)),
            _ => self.rounded_function(op, &args),
        };
        Some(self.convert_float(result?, ty, Rounding::RTE))
    }

    /// The functions that are computed in their own type, whatever it is.
    fn exact_function(&mut self, op: Cl, args: &[Value]) -> Option<Value> {
        Some(match (op, args) {
            (Cl::fabs, &[x]) => self.fabs(x),
            (Cl::ceil, &[x]) => self.round_to_whole(x, Rounding::RTP),
            (Cl::floor, &[x]) => self.round_to_whole(x, Rounding::RTN),
            (Cl::trunc, &[x]) => self.round_to_whole(x, Rounding::RTZ),
            (Cl::rint, &[x]) => self.round_to_whole(x, Rounding::RTE),
            (Cl::round, &[x]) => self.round(x),
            (Cl::fmin_common, [_, _]) => self.device(Glsl::NMin, args),
            (Cl::fmax_common, [_, _]) => self.device(Glsl::NMax, args),
            (Cl::fmin, &[x, y]) => self.extreme(Glsl::NMin, x, y),
            (Cl::fmax, &[x, y]) => self.extreme(Glsl::NMax, x, y),
            (Cl::fclamp, &[x, low, high]) => self.clamp(x, low, high),
            (Cl::maxmag, &[x, y]) => self.by_magnitude(x, y, [y, x], Glsl::NMax),
            (Cl::minmag, &[x, y]) => self.by_magnitude(x, y, [x, y], Glsl::NMin),
            (Cl::copysign, &[x, y]) => self.copysign(x, y),
            (Cl::fdim, &[x, y]) => {
                let (not_above, difference) = (self.cmp(FLe, x, y), self.bin(FSub, x, y));
                self.number_if(not_above, 0.0, difference)
            }
            (Cl::nextafter, &[x, y]) => self.next_after(x, y),
            // The library's polynomials need no help with subnormal numbers, which their next term swamps.
            (Cl::mad, &[a, b, c])
                if self.in_library && self.flushes(a) && self.func.float(c).is_some_and(|c| c != 0.0) =>
            {
                let product = self.core(spirv::Op::FMul, Ty::F64, &[a, b]);
                self.bin(FAdd, product, c)
            }
            (Cl::mad, &[a, b, c]) => self.mad(a, b, c),
            (Cl::fma, &[a, b, c]) => self.fma([a, b, c]),
            (Cl::step, &[edge, x]) => {
                let (below, one) = (self.cmp(FLt, x, edge), self.number(x, 1.0));
                self.number_if(below, 0.0, one)
            }
            (Cl::sign, &[x]) => {
                let (nan, negative, positive) =
                    (self.is_nan(x), self.cmp_number(FLt, x, 0.0), self.exceeds(x, 0.0));
                let cases = [(nan, 0.0), (negative, -1.0), (positive, 1.0)];
                cases.into_iter().fold(x, |rest, (condition, sign)| self.number_if(condition, sign, rest))
            }
            _ => return None,
        })
    }

    /// The device's own approximations, for floats.
    fn native_function(&mut self, op: Cl, args: &[Value]) -> Option<Value> {
        use Cl::*;
        Some(match (op, args) {
            (native_sin, [_]) => self.device(Glsl::Sin, args),
            (native_cos, [_]) => self.device(Glsl::Cos, args),
            (native_tan, [_]) => {
                let (sine, cosine) = (self.device(Glsl::Sin, args), self.device(Glsl::Cos, args));
                self.bin(FDiv, sine, cosine)
            }
            (native_exp2 | half_exp2, [_]) => self.device(Glsl::Exp2, args),
            (exp2, [_]) if self.target.accurate_exp2 => self.device(Glsl::Exp2, args),
            (native_exp | half_exp | native_exp10 | half_exp10, &[x]) => {
                let log2_base = if matches!(op, native_exp | half_exp) { LOG2_E } else { LOG2_10 };
                let exponent = self.bin_number(FMul, x, log2_base);
                self.device(Glsl::Exp2, &[exponent])
            }
            (native_log2, [_]) => self.device(Glsl::Log2, args),
            (native_log | native_log10, [_]) => {
                let binary = self.device(Glsl::Log2, args);
                self.bin_number(FMul, binary, if op == native_log { LN_2 } else { LOG10_2 })
            }
            (native_powr, &[x, y]) => self.native_powr(x, y),
            (pow, &[x, y]) if self.options.fast_math && !self.is_two(y) => self.relaxed_pow(x, y),
            (native_sqrt | half_sqrt, [_]) => self.device(Glsl::Sqrt, args),
            (native_rsqrt | half_rsqrt, [_]) => self.device(Glsl::InverseSqrt, args),
            (rsqrt, &[x]) => self.float_root(Glsl::InverseSqrt, x),
            (native_divide, &[a, b]) => self.bin(FDiv, a, b),
            (half_divide, &[a, b]) => self.scaled_divide(a, b),
            (native_recip | half_recip, &[x]) => {
                let one = self.number(x, 1.0);
                self.bin(FDiv, one, x)
            }
            // Vulkan's versions are too rough near their zeros, and for large angles.
            (half_sin, [_]) => self.library("sin", args),
            (half_cos, [_]) => self.library("cos", args),
            (half_tan, [_]) => self.library("tan", args),
            (half_log, [_]) => self.library("log", args),
            (half_log2, [_]) => self.library("log2", args),
            (half_log10, [_]) => self.library("log10", args),
            (half_powr, [_, _]) => self.library("powr", args),
            _ => return None,
        })
    }

    /// The functions with a bound on their error, for floats and doubles.
    fn rounded_function(&mut self, op: Cl, args: &[Value]) -> Option<Value> {
        use Cl::*;
        Some(match (op, args) {
            (sqrt, &[x]) => self.sqrt(x),
            (rsqrt, [_]) => self.library("refined_rsqrt", args),
            (degrees, &[x]) => self.bin_number(FMul, x, 180.0 / PI),
            (radians, &[x]) => self.bin_number(FMul, x, PI / 180.0),
            (mix, &[x, y, share]) => {
                let span = self.bin(FSub, y, x);
                self.mad(span, share, x)
            }
            (smoothstep, &[low, high, x]) => self.smoothstep(low, high, x),
            (pow, &[x, y]) if self.is_two(y) => self.bin(FMul, x, x),
            (sin | cos | tan | sinpi | cospi | tanpi | sinh | cosh | tanh, [_])
            | (asin | acos | atan | asinpi | acospi | atanpi | asinh | acosh | atanh, [_])
            | (exp | exp2 | exp10 | expm1 | log | log2 | log10 | log1p | logb, [_])
            | (cbrt | erf | erfc | lgamma | tgamma, [_])
            | (atan2 | atan2pi | fmod | hypot | pow | powr | remainder, [_, _]) => {
                self.library(&format!("{op:?}"), args)
            }
            _ => return None,
        })
    }

    /// `ldexp`, `pown` or `rootn`.
    pub fn function_with_integer(&mut self, op: Cl, x: Value, n: Value) -> Value {
        let (ty, wide) = (self.ty(x), self.widen_half(x));
        if op == Cl::pown && self.func.constant(n) == Some(2) {
            return self.bin(FMul, x, x);
        }
        let result = self.library(&format!("{op:?}"), &[wide, n]);
        self.convert_float(result, ty, Rounding::RTE)
    }

    /// A function's result, and the one that it stores through its pointer.
    pub fn function_with_two_results(&mut self, op: Cl, args: &[Value]) -> Option<[Value; 2]> {
        let ty = self.ty(*args.first()?);
        let args: Values = args.iter().map(|&arg| self.widen_half(arg)).collect();
        let [first, second] = match (op, &args[..]) {
            (Cl::sincos, &[x]) if ty == Ty::F32 && self.options.fast_math => {
                [self.device(Glsl::Sin, &[x]), self.device(Glsl::Cos, &[x])]
            }
            (Cl::fract, &[x]) => {
                let below_one = self.number(x, 1.0 - 0.5f64.powi(precision(ty) as i32));
                self.call_overload("fract", &[x, below_one])
            }
            (Cl::sincos | Cl::modf | Cl::frexp | Cl::lgamma_r, [_]) | (Cl::remquo, [_, _]) => {
                self.call_overload(&format!("{op:?}"), &args)
            }
            _ => return None,
        };
        let second = match op {
            Cl::frexp | Cl::lgamma_r | Cl::remquo => self.cast(CastOp::FToS, second, Ty::I32),
            _ => self.convert_float(second, ty, Rounding::RTE),
        };
        Some([self.convert_float(first, ty, Rounding::RTE), second])
    }

    pub fn ilogb(&mut self, x: Value) -> Value {
        let x = self.widen_half(x);
        let name = overload("ilogb", self.ty(x));
        self.call::<1>(&name, &[x], Ty::I32)[0]
    }

    /// A quiet NaN that carries some of `code`.
    pub fn nan(&mut self, code: Value, ty: Ty) -> Value {
        let code = self.resize(code, ty.as_int(), false);
        let bits = self.bin_imm(Or, code, infinity_bits(ty) | 1 << (precision(ty) - 2));
        self.bitcast(bits, ty)
    }

    /// Whether this is a double whose subnormal values the device cannot be trusted with.
    fn flushes(&self, x: Value) -> bool {
        self.ty(x) == Ty::F64 && self.target.flushes_doubles
    }

    /// Whether division and square roots of this type owe more than Vulkan promises.
    fn needs_correct_rounding(&self, ty: Ty) -> bool {
        match ty {
            Ty::F64 => !(self.options.fast_math || self.in_library),
            _ => self.options.exact_divide_sqrt,
        }
    }

    pub fn divide(&mut self, a: Value, b: Value) -> Value {
        match self.ty(a) {
            _ if self.func.constant(a).and(self.func.constant(b)).is_some() => self.bin(FDiv, a, b),
            Ty::F16 => {
                let (a, b) = (self.widen_half(a), self.widen_half(b));
                let quotient = self.bin(FDiv, a, b);
                self.convert_float(quotient, Ty::F16, Rounding::RTE)
            }
            Ty::F64 if self.target.exact_f64_divide => self.bin(FDiv, a, b),
            ty if self.needs_correct_rounding(ty)
                && let Some(inverse) = self.exact_inverse(b) =>
            {
                self.bin_number(FMul, a, inverse)
            }
            Ty::F64 if self.needs_correct_rounding(Ty::F64) && self.target.has_fma(Ty::F64) => {
                self.library("fused_divide", &[a, b])
            }
            ty if self.needs_correct_rounding(ty) => self.library("exact_divide", &[a, b]),
            Ty::F32 if self.target.keeps_subnormal_floats => self.gradual_divide(a, b),
            Ty::F32 if !self.options.fast_math => self.scaled_divide(a, b),
            _ => self.device_divide(a, b),
        }
    }

    /// The reciprocal of a constant power of two, if both are normal even as floats.
    fn exact_inverse(&self, x: Value) -> Option<f64> {
        let is_power =
            |x: &f64| x.to_bits() << 12 == 0 && (*x as f32).is_normal() && (x.recip() as f32).is_normal();
        self.func.float(x).filter(is_power).map(f64::recip)
    }

    /// Whether this is a double whose quotients and roots may have only a float's precision.
    fn is_rough(&self, x: Value) -> bool {
        self.ty(x) == Ty::F64 && !self.target.precise_f64_divide_sqrt
    }

    /// A quotient within a few ULP, unless the divisor is huge or tiny.
    pub fn device_divide(&mut self, a: Value, b: Value) -> Value {
        if self.is_rough(a) { self.library("refined_divide", &[a, b]) } else { self.bin(FDiv, a, b) }
    }

    /// A root within a few ULP.
    pub fn device_sqrt(&mut self, x: Value) -> Value {
        if self.is_rough(x) { self.library("refined_sqrt", &[x]) } else { self.device(Glsl::Sqrt, &[x]) }
    }

    /// Devices multiply by the divisor's reciprocal, which must not underflow unless the quotient does.
    fn scaled_divide(&mut self, a: Value, b: Value) -> Value {
        let at_most = |value, limit| {
            self.func.constant(value).is_some_and(|bits| f32::from_bits(bits as u32).abs() <= limit)
        };
        if at_most(a, 1.0) || at_most(b, LARGEST_DIVISOR) {
            return self.bin(FDiv, a, b);
        }
        let size = self.fabs(b);
        let (huge, one) = (self.exceeds(size, LARGEST_DIVISOR.into()), self.number(b, 1.0));
        let scale = self.number_if(huge, 0.25, one);
        let (a, b) = (self.bin(FMul, a, scale), self.bin(FMul, b, scale));
        self.bin(FDiv, a, b)
    }

    fn sqrt(&mut self, x: Value) -> Value {
        match self.ty(x) {
            // NVIDIA's own exact root takes twice as long as its OpenCL's.
            Ty::F64 if self.target.has_fma(Ty::F64) => self.library("bracketed_sqrt", &[x]),
            ty if self.needs_correct_rounding(ty) => self.library("exact_sqrt", &[x]),
            Ty::F32 => self.float_root(Glsl::Sqrt, x),
            _ => self.device_sqrt(x),
        }
    }

    fn fma(&mut self, args: [Value; 3]) -> Value {
        let ty = self.ty(args[0]);
        if self.target.has_fma(ty) {
            return self.device(Glsl::Fma, &args);
        }
        let wide = match ty {
            Ty::F16 => Ty::F32,
            Ty::F32 if self.target.float64 => Ty::F64,
            _ => return self.library(if self.in_library { "compensated_fma" } else { "exact_fma" }, &args),
        };
        let args = args.map(|arg| self.convert_float(arg, wide, Rounding::RTE));
        let sum = if self.in_library { self.float_mad(false, args) } else { self.library("odd_fma", &args) };
        self.convert_float(sum, ty, Rounding::RTE)
    }

    /// `OpFMod`: the remainder with the sign of the divisor.
    pub fn floored_remainder(&mut self, a: Value, b: Value) -> Option<Value> {
        let truncated = self.float_function(Cl::fmod, &[a, b])?;
        let like_divisor = self.copysign(truncated, b);
        let right = self.cmp(FEq, truncated, like_divisor);
        let wrapped = self.bin(FAdd, truncated, b);
        Some(self.select(right, like_divisor, wrapped))
    }

    /// `OpIsNan` and the other tests of one or two floats.
    pub fn classify(&mut self, op: spirv::Op, args: &[Value]) -> Option<Value> {
        use spirv::Op::*;
        Some(match (op, args) {
            (IsNan, &[x]) => self.is_nan(x),
            (IsInf, &[x]) => self.is_infinite(x),
            (IsFinite, &[x]) => {
                let size = self.fabs(x);
                self.cmp_number(FLt, size, f64::INFINITY)
            }
            (IsNormal, &[x]) => {
                let (ty, bits) = (self.ty(x), self.bits(x));
                let smallest = 1 << (precision(ty) - 1);
                let exponent = self.bin_imm(And, bits, infinity_bits(ty));
                let above_smallest = self.bin_imm(Sub, exponent, smallest);
                self.cmp_imm(ULt, above_smallest, infinity_bits(ty) - smallest)
            }
            (SignBitSet, &[x]) => self.has_sign(x),
            (LessOrGreater, &[x, y]) => {
                let (less, greater) = (self.cmp(FLt, x, y), self.cmp(FLt, y, x));
                self.bin(Or, less, greater)
            }
            (Unordered, &[x, y]) => self.unordered(x, y),
            (Ordered, &[x, y]) => {
                let unordered = self.unordered(x, y);
                self.not(unordered)
            }
            _ => return None,
        })
    }

    fn unordered(&mut self, x: Value, y: Value) -> Value {
        let (first, second) = (self.is_nan(x), self.is_nan(y));
        self.bin(Or, first, second)
    }

    pub fn copysign(&mut self, x: Value, sign: Value) -> Value {
        let ty = self.ty(x);
        let mask = self.constant(ty, sign_bit(ty));
        self.bit_select(x, sign, mask)
    }

    fn clamp(&mut self, x: Value, low: Value, high: Value) -> Value {
        let raised = self.device(Glsl::NMax, &[x, low]);
        self.device(Glsl::NMin, &[raised, high])
    }

    pub fn round_to_whole(&mut self, x: Value, mode: Rounding) -> Value {
        if self.flushes(x) || self.ty(x) == Ty::F64 && self.target.partial_f64_rounding {
            let mode = self.u32(mode as u32);
            return self.library("round_to_whole", &[x, mode]);
        }
        let op = match mode {
            Rounding::RTE => Glsl::RoundEven,
            Rounding::RTZ => Glsl::Trunc,
            Rounding::RTP => Glsl::Ceil,
            Rounding::RTN => Glsl::Floor,
        };
        self.device_whole(op, x)
    }

    /// Rounds halves away from zero.
    fn round(&mut self, x: Value) -> Value {
        let whole = self.round_to_whole(x, Rounding::RTZ);
        let fraction = self.bin(FSub, x, whole);
        let (size, half, one) = (self.fabs(fraction), self.number(x, 0.5), self.number(x, 1.0));
        let (up, step) = (self.cmp(FLe, half, size), self.copysign(one, x));
        let away = self.bin(FAdd, whole, step);
        self.select(up, away, whole)
    }

    /// The first of `choices` if `x` is nearer zero than `y`, and the second if it is further.
    fn by_magnitude(&mut self, x: Value, y: Value, choices: [Value; 2], tie: Glsl) -> Value {
        // Comparing floats would take all subnormal numbers for equal.
        let [x_size, y_size] = [x, y].map(|value| self.magnitude_bits(value));
        let nearer = self.cmp(ULt, x_size, y_size);
        let (chosen, tied) = (self.select(nearer, choices[0], choices[1]), self.extreme(tie, x, y));
        let (equal, unordered) = (self.cmp(Eq, x_size, y_size), self.unordered(x, y));
        let undecided = self.bin(Or, equal, unordered);
        self.select(undecided, tied, chosen)
    }

    fn magnitude_bits(&mut self, x: Value) -> Value {
        let (sign, bits) = (sign_bit(self.ty(x)), self.bits(x));
        self.bin_imm(And, bits, !sign)
    }

    /// `NMin` or `NMax`, without a subnormal result that may be the wrong one of two.
    fn extreme(&mut self, op: Glsl, x: Value, y: Value) -> Value {
        let (ty, chosen) = (self.ty(x), self.device(op, &[x, y]));
        if ty != Ty::F32 || !self.target.unflushed_min_max || self.target.keeps_subnormal_floats {
            return chosen;
        }
        let bits = self.bits(chosen);
        let exponent = self.bin_imm(And, bits, infinity_bits(ty));
        let (subnormal, sign) = (self.cmp_imm(Eq, exponent, 0), self.bin_imm(And, bits, sign_bit(ty)));
        let flushed = self.select(subnormal, sign, bits);
        self.bitcast(flushed, ty)
    }

    /// Works on bits alone, so that subnormal numbers count even where the device flushes them.
    fn next_after(&mut self, x: Value, y: Value) -> Value {
        let ty = self.ty(x);
        let [from, to] = [x, y].map(|value| self.bits(value));
        let [from_size, to_size] = [x, y].map(|value| self.magnitude_bits(value));
        let differing = self.bin(Xor, from, to);
        let (crosses_zero, shrinks) = (self.has_sign(differing), self.cmp(ULt, to_size, from_size));
        let (inward, one) = (self.bin(Or, crosses_zero, shrinks), self.like(from, 1));
        let step = self.bits_if(inward, u64::MAX, one);
        let stepped = self.bin(Add, from, step);

        let (to_sign, tiny) = (self.bin_imm(And, to, sign_bit(ty)), self.min(to_size, one, false));
        let (at_zero, beside_zero) = (self.cmp_imm(Eq, from_size, 0), self.bin(Or, to_sign, tiny));
        let next = self.select(at_zero, beside_zero, stepped);
        let same = self.cmp(Eq, from, to);
        let next = self.select(same, to, next);
        let (next, unordered) = (self.bitcast(next, ty), self.unordered(x, y));
        self.number_if(unordered, f64::NAN, next)
    }

    fn smoothstep(&mut self, low: Value, high: Value, x: Value) -> Value {
        let (offset, span) = (self.bin(FSub, x, low), self.bin(FSub, high, low));
        let position = self.divide(offset, span);
        let [zero, one, minus_two, three] = [0.0, 1.0, -2.0, 3.0].map(|value| self.number(x, value));
        let t = self.clamp(position, zero, one);
        let (square, slope) = (self.bin(FMul, t, t), self.mad(t, minus_two, three));
        self.bin(FMul, square, slope)
    }

    fn is_two(&mut self, x: Value) -> bool {
        x == self.number(x, 2.0)
    }

    fn native_powr(&mut self, x: Value, y: Value) -> Value {
        let logarithm = self.device(Glsl::Log2, &[x]);
        let exponent = self.bin(FMul, y, logarithm);
        self.device(Glsl::Exp2, &[exponent])
    }

    /// Relaxed maths still owes an odd power of a negative number its sign.
    fn relaxed_pow(&mut self, x: Value, y: Value) -> Value {
        let size = self.fabs(x);
        let magnitude = self.native_powr(size, y);
        let half = self.bin_number(FMul, y, 0.5);
        let fraction = self.device(Glsl::Fract, &[half]);
        let (odd, signed) = (self.cmp_number(FEq, fraction, 0.5), self.copysign(magnitude, x));
        let (power, zero) = (self.select(odd, signed, magnitude), self.cmp_number(FEq, y, 0.0));
        self.number_if(zero, 1.0, power)
    }
}

/// What relaxed maths may use in place of a function of floats.
fn relaxed(op: Cl) -> Cl {
    use Cl::*;
    match op {
        sin => native_sin,
        cos => native_cos,
        tan => native_tan,
        exp => native_exp,
        exp2 => native_exp2,
        exp10 => native_exp10,
        log => native_log,
        log2 => native_log2,
        log10 => native_log10,
        powr => native_powr,
        _ => op,
    }
}
