//! Conversions between numeric types, with every rounding mode and saturation.
//!
//! Vulkan rounds only to nearest and leaves out-of-range results undefined. Directed rounding to a
//! float is done by the library, in integer arithmetic.

use std::ops::RangeInclusive;

use rspirv::spirv::FPRoundingMode as Rounding;

use super::lowering::{Lowering, precision};
use crate::ir::{BinOp, CastOp, CmpOp, Ty, Value};

/// The middle of the floats that lie one apart. Added to a small number, it leaves the nearest integer in the low bits.
const WHOLE_NUMBERS: f64 = (3 << 22) as f64;

fn range(ty: Ty, signed: bool) -> RangeInclusive<i128> {
    let count = 1i128 << ty.bits();
    if signed { -count / 2..=count / 2 - 1 } else { 0..=count - 1 }
}

impl Lowering<'_, '_> {
    pub fn saturate_integer(&mut self, mut x: Value, signed: bool, to: Ty, to_signed: bool) -> Value {
        let (have, want) = (range(self.ty(x), signed), range(to, to_signed));
        if have.start() < want.start() {
            let lowest = self.like(x, *want.start() as u64);
            x = self.max(x, lowest, signed);
        }
        if have.end() > want.end() {
            let highest = self.like(x, *want.end() as u64);
            x = self.min(x, highest, signed);
        }
        self.resize(x, to, signed)
    }

    pub fn float_to_integer(
        &mut self,
        x: Value,
        to: Ty,
        signed: bool,
        mode: Rounding,
        saturate: bool,
    ) -> Value {
        let x = self.widen_half(x);
        if saturate && to < Ty::I32 && self.ty(x) == Ty::F32 {
            return self.saturate_to_narrow(x, to, signed, mode);
        }
        let x = if mode == Rounding::RTZ { x } else { self.round_to_whole(x, mode) };
        // Every value of a narrower type is an `int`, and some devices convert to that fastest.
        let op = if signed || to < Ty::I32 { CastOp::FToS } else { CastOp::FToU };
        let wide = self.cast(op, x, to.max(Ty::I32));
        let converted = self.resize(wide, to, signed);
        if !saturate {
            return converted;
        }
        let (lowest, highest) = range(to, signed).into_inner();
        let limit = self.number(x, (highest + 1) as f64);
        let too_high = self.cmp(CmpOp::FLe, limit, x);
        let capped = self.bits_if(too_high, highest as u64, converted);
        let too_low = self.cmp_number(CmpOp::FLe, x, lowest as f64);
        let clamped = self.bits_if(too_low, lowest as u64, capped);
        let nan = self.is_nan(x);
        self.bits_if(nan, 0, clamped)
    }

    /// A float holds the bounds of a char or short exactly, so it is clamped first, in fewer instructions.
    fn saturate_to_narrow(&mut self, x: Value, to: Ty, signed: bool, mode: Rounding) -> Value {
        let (lowest, highest) = range(to, signed).into_inner();
        // Unlike `NMin` and `NMax`, selections fold, and are sure to drop a signalling NaN.
        let (is_above, too_high) = (self.exceeds(x, lowest as f64), self.exceeds(x, highest as f64));
        let (capped, floor) = (self.number_if(too_high, highest as f64, x), self.number(x, lowest as f64));
        let mut clamped = self.select(is_above, capped, floor);
        if signed {
            let nan = self.is_nan(x);
            clamped = self.number_if(nan, 0.0, clamped);
        }
        if mode != Rounding::RTE {
            return self.float_to_integer(clamped, to, signed, mode, false);
        }
        // Sums run on more of a GPU's units than conversions do.
        let rounded = self.bin_number(BinOp::FAdd, clamped, WHOLE_NUMBERS);
        let bits = self.bits(rounded);
        self.resize(bits, to, signed)
    }

    pub fn integer_to_float(&mut self, x: Value, signed: bool, to: Ty, mode: Rounding) -> Value {
        if mode == Rounding::RTE || self.ty(x).bits() <= precision(to) {
            // An integer that a float would round is far too large for a half.
            let x = self.promote(x, signed);
            let converted = self.cast(if signed { CastOp::SToF } else { CastOp::UToF }, x, to.max(Ty::F32));
            return self.convert_float(converted, to, Rounding::RTE);
        }
        let (magnitude, negative) =
            if signed { (self.abs(x), self.has_sign(x)) } else { (x, self.bool(false)) };
        let args =
            [self.resize(magnitude, Ty::I64, false), negative, self.u32(to.bits()), self.u32(mode as u32)];
        let [bits] = self.call("integer_to_float", &args, Ty::I64);
        let bits = self.resize(bits, to.as_int(), false);
        self.bitcast(bits, to)
    }

    pub fn convert_float(&mut self, x: Value, to: Ty, mode: Rounding) -> Value {
        let from = self.ty(x);
        if from == to {
            return x;
        }
        if from < to {
            let x = self.widen_half(x);
            return self.cast(CastOp::FConvert, x, to);
        }
        if mode == Rounding::RTE && (to == Ty::F32 || from == Ty::F32 && self.device_rounds_to_half()) {
            return self.cast(CastOp::FConvert, x, to);
        }
        let bits = self.narrow_in_software(x, to, mode);
        self.bitcast(bits, to)
    }

    /// Turns a half into a float, and leaves other values as they are.
    pub fn widen_half(&mut self, x: Value) -> Value {
        match self.ty(x) {
            Ty::F16 if self.target.float16 => self.cast(CastOp::FConvert, x, Ty::F32),
            Ty::F16 => {
                let bits = self.bits(x);
                self.decode_half(bits)
            }
            _ => x,
        }
    }

    /// The float with the value of a half's bits. Subnormal halves count on every device.
    pub fn decode_half(&mut self, bits: Value) -> Value {
        if self.device_keeps_subnormal_halves() {
            let half = self.bitcast(bits, Ty::F16);
            return self.widen_half(half);
        }
        let word = self.promote(bits, false);
        self.call::<1>("widen_half", &[word], Ty::F32)[0]
    }

    /// The bits of a float or double as a half. Subnormal halves count on every device.
    pub fn encode_half(&mut self, x: Value, mode: Rounding) -> Value {
        if self.device_keeps_subnormal_halves() {
            let half = self.convert_float(x, Ty::F16, mode);
            return self.bits(half);
        }
        self.narrow_in_software(x, Ty::F16, mode)
    }

    fn device_rounds_to_half(&self) -> bool {
        self.target.float16 && self.target.float_controls[0].round_to_even
    }

    fn device_keeps_subnormal_halves(&self) -> bool {
        self.target.float16 && self.target.float_controls[0].denormals
    }

    /// The bits of `x` as the narrower type `to`.
    fn narrow_in_software(&mut self, x: Value, to: Ty, mode: Rounding) -> Value {
        let (from, bits) = (self.ty(x), self.bits(x));
        let bits = self.resize(bits, Ty::I64, false);
        let args = [bits, self.u32(from.bits()), self.u32(to.bits()), self.u32(mode as u32)];
        let [narrowed] = self.call("narrow_float", &args, Ty::I64);
        self.resize(narrowed, to.as_int(), false)
    }
}
