//! Evaluates operations on constants.

use std::ops::Range;

use half::f16;
use rspirv::spirv::GlslStd450Op as Glsl;

use super::{BinOp, CastOp, CmpOp, Ty};

pub(crate) fn float_value(ty: Ty, bits: u64) -> f64 {
    match ty.bytes {
        2 => f16::from_bits(bits as u16).to_f64(),
        4 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

pub(crate) fn float_bits(ty: Ty, value: f64) -> u64 {
    match ty.bytes {
        2 => f16::from_f32(round_to_odd(value)).to_bits().into(),
        4 => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    }
}

/// Whether these are the bits of a NaN, or of a half or float that a device may flush to zero. The smallest
/// normal number counts, as it may have been rounded up from below.
pub(super) fn is_irregular(ty: Ty, bits: u64) -> bool {
    let smallest = match ty {
        Ty::F16 => f16::MIN_POSITIVE.to_f64(),
        Ty::F32 => f32::MIN_POSITIVE.into(),
        Ty::F64 => 0.0,
        _ => return false,
    };
    let size = float_value(ty, bits).abs();
    size.is_nan() || size != 0.0 && size <= smallest
}

/// Whether a cast's result is the same on every device.
pub(super) fn cast_is_defined(op: CastOp, from: Ty, to: Ty, bits: u64) -> bool {
    let is_within = |range: Range<f64>| range.contains(&float_value(from, bits).trunc());
    let count = 2f64.powi(to.bits() as i32);
    match op {
        CastOp::FConvert => !is_irregular(from, bits) && !is_irregular(to, cast(op, from, to, bits)),
        CastOp::FToU => is_within(0.0..count),
        CastOp::FToS => is_within(-count / 2.0..count / 2.0),
        _ => true,
    }
}

/// Narrows so that a second rounding, to fewer bits, gives what a single rounding would have.
fn round_to_odd(value: f64) -> f32 {
    let near = value as f32;
    if f64::from(near) == value || !near.is_finite() {
        return near;
    }
    let toward_zero = near.to_bits() - u32::from(f64::from(near).abs() > value.abs());
    f32::from_bits(toward_zero | 1)
}

/// `None` where the result is undefined, and left to the device.
pub(super) fn binary(op: BinOp, ty: Ty, a: u64, b: u64) -> Option<u64> {
    let (sa, sb) = (ty.signed(a), ty.signed(b));
    let amount = || (b < ty.bits().into()).then_some(b);
    // A double holds more than twice the digits of a narrower float, so rounding twice is harmless.
    let float = |apply: fn(f64, f64) -> f64| float_bits(ty, apply(float_value(ty, a), float_value(ty, b)));
    Some(match op {
        BinOp::Add | BinOp::SignedAdd => a.wrapping_add(b),
        BinOp::Sub => a.wrapping_sub(b),
        BinOp::Mul => a.wrapping_mul(b),
        BinOp::UDiv => a.checked_div(b)?,
        BinOp::URem => a.checked_rem(b)?,
        BinOp::SDiv => sa.checked_div(sb)? as u64,
        BinOp::SRem => sa.checked_rem(sb)? as u64,
        BinOp::And => a & b,
        BinOp::Or => a | b,
        BinOp::Xor => a ^ b,
        BinOp::Shl => a << amount()?,
        BinOp::LShr => a >> amount()?,
        BinOp::AShr => (sa >> amount()?) as u64,
        BinOp::FAdd => float(|a, b| a + b),
        BinOp::FSub => float(|a, b| a - b),
        BinOp::FMul => float(|a, b| a * b),
        BinOp::FDiv => float(|a, b| a / b),
    })
}

pub(super) fn compare(op: CmpOp, ty: Ty, a: u64, b: u64) -> bool {
    match op {
        CmpOp::Eq => a == b,
        CmpOp::Ne => a != b,
        CmpOp::ULt => a < b,
        CmpOp::ULe => a <= b,
        CmpOp::SLt => ty.signed(a) < ty.signed(b),
        CmpOp::SLe => ty.signed(a) <= ty.signed(b),
        CmpOp::FEq => float_value(ty, a) == float_value(ty, b),
        CmpOp::FNe => float_value(ty, a) != float_value(ty, b),
        CmpOp::FLt => float_value(ty, a) < float_value(ty, b),
        CmpOp::FLe => float_value(ty, a) <= float_value(ty, b),
    }
}

pub(super) fn cast(op: CastOp, from: Ty, to: Ty, bits: u64) -> u64 {
    match op {
        CastOp::ZExt | CastOp::Bitcast => bits,
        CastOp::SExt => from.signed(bits) as u64,
        CastOp::FConvert => float_bits(to, float_value(from, bits)),
        CastOp::FToU => (float_value(from, bits) as u64).min(to.mask()),
        CastOp::FToS => {
            let max = (to.mask() >> 1) as i64;
            (float_value(from, bits) as i64).clamp(-max - 1, max) as u64
        }
        // Going through a double would round a 64-bit integer twice.
        CastOp::UToF if to == Ty::F32 => (bits as f32).to_bits().into(),
        CastOp::SToF if to == Ty::F32 => (from.signed(bits) as f32).to_bits().into(),
        CastOp::UToF => float_bits(to, bits as f64),
        CastOp::SToF => float_bits(to, from.signed(bits) as f64),
    }
}

/// The reciprocal of a power of two, if both are well inside the type's normal range.
pub(super) fn exact_reciprocal(ty: Ty, bits: u64) -> Option<u64> {
    let value = float_value(ty, bits);
    let is_power_of_two = value.to_bits() << 12 == 0;
    let largest = if ty == Ty::F16 { 2f64.powi(14) } else { 2f64.powi(126) };
    (is_power_of_two && (1.0 / largest..=largest).contains(&value.abs())).then(|| float_bits(ty, 1.0 / value))
}

/// The GLSL functions whose results are exact.
pub(super) fn function(op: Glsl, ty: Ty, args: &[u64]) -> Option<u64> {
    let (float, signed) = (|bits| float_value(ty, bits), |bits: &u64| ty.signed(*bits));
    Some(match (op, args) {
        (Glsl::UMin, &[a, b]) => a.min(b),
        (Glsl::UMax, &[a, b]) => a.max(b),
        (Glsl::SMin, &[a, b]) => std::cmp::min_by_key(a, b, signed),
        (Glsl::SMax, &[a, b]) => std::cmp::max_by_key(a, b, signed),
        (Glsl::SAbs, [a]) => signed(a).unsigned_abs(),
        (Glsl::FAbs, &[a]) => a & ty.mask() >> 1,
        (Glsl::Floor, &[a]) => float_bits(ty, float(a).floor()),
        (Glsl::Ceil, &[a]) => float_bits(ty, float(a).ceil()),
        (Glsl::Trunc, &[a]) => float_bits(ty, float(a).trunc()),
        (Glsl::RoundEven, &[a]) => float_bits(ty, float(a).round_ties_even()),
        (Glsl::Fma, &[a, b, c]) if ty == Ty::F32 => {
            (float(a) as f32).mul_add(float(b) as f32, float(c) as f32).to_bits().into()
        }
        (Glsl::Fma, &[a, b, c]) if ty == Ty::F64 => float(a).mul_add(float(b), float(c)).to_bits(),
        _ => return None,
    })
}

/// The GLSL functions that devices only approximate.
pub(super) fn approximation(op: Glsl, ty: Ty, args: &[u64]) -> Option<u64> {
    let apply = match op {
        Glsl::Sqrt => f64::sqrt,
        Glsl::InverseSqrt => |x: f64| 1.0 / x.sqrt(),
        Glsl::Exp2 => f64::exp2,
        Glsl::Log2 => f64::log2,
        Glsl::Sin => f64::sin,
        Glsl::Cos => f64::cos,
        _ => return None,
    };
    Some(float_bits(ty, apply(float_value(ty, *args.first()?))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn narrowing_to_half_rounds_once() {
        let just_past_a_tie = 1.0 + 2f64.powi(-11) + 2f64.powi(-40);
        assert_eq!(float_bits(Ty::F16, just_past_a_tie), 0x3c01);
        assert_eq!(float_bits(Ty::F16, 1.0 + 2f64.powi(-11)), 0x3c00);
    }

    #[test]
    fn a_long_becomes_a_float_in_one_rounding() {
        let just_past_a_tie = (1 << 60) + (1 << 36) + 1;
        assert_eq!(cast(CastOp::UToF, Ty::I64, Ty::F32, just_past_a_tie), 0x5d80_0001);
    }

    #[test]
    fn undefined_arithmetic_is_left_alone() {
        assert_eq!(binary(BinOp::SDiv, Ty::I64, 1 << 63, u64::MAX), None);
        assert_eq!(binary(BinOp::URem, Ty::I8, 1, 0), None);
        assert_eq!(binary(BinOp::Shl, Ty::I32, 1, 32), None);
    }
}
