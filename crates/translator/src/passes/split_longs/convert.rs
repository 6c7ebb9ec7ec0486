//! Conversions between floats or doubles and longs that are held as two words.

use rspirv::spirv::GlslStd450Op as Glsl;

use crate::ir::{BinOp, BinOp::*, Builder, CastOp, CmpOp, Ty, Value, Values, limbs};

/// What a unit of the high word is worth.
const WORD: f64 = (1u64 << 32) as f64;

fn with_number(b: &mut Builder, op: BinOp, x: Value, number: f64) -> Value {
    let number = b.float(b.ty(x), number);
    b.bin(op, x, number)
}

/// Rounds towards zero. Every step after that is exact.
pub(super) fn from_float(b: &mut Builder, x: Value, signed: bool) -> Values {
    let ty = b.ty(x);
    let size = b.glsl(Glsl::FAbs, ty, &[x]);
    let scaled = with_number(b, FMul, size, 1.0 / WORD);
    let high = b.cast(CastOp::FToU, scaled, Ty::I32);
    let whole = b.cast(CastOp::UToF, high, ty);
    let taken = with_number(b, FMul, whole, WORD);
    let rest = b.bin(FSub, size, taken);
    let (low, zero) = (b.cast(CastOp::FToU, rest, Ty::I32), b.float(ty, 0.0));
    let negative = if signed { b.cmp(CmpOp::FLt, x, zero) } else { b.bool(false) };
    limbs::negate_if(b, negative, &[low, high])
}

/// Rounds once, to the nearest float or double.
pub(super) fn to_float(b: &mut Builder, x: &[Value], signed: bool, ty: Ty) -> Value {
    let from_word = if signed { CastOp::SToF } else { CastOp::UToF };
    if ty == Ty::F64 {
        let (low, high) = (b.cast(CastOp::UToF, x[0], ty), b.cast(from_word, x[1], ty));
        let high = with_number(b, FMul, high, WORD);
        return b.bin(FAdd, high, low);
    }
    // The top word rounds as the whole does, if its lowest bit tells whether any below is set.
    let (negative, size) = limbs::sign_and_magnitude(b, x, signed);
    let top_bit = b.glsl(Glsl::FindUMsb, Ty::I32, &[size[1]]);
    let dropped = b.bin_imm(Add, top_bit, 1);
    let (top, word) = (limbs::shift(b, LShr, &size, dropped)[0], b.u32(32));
    let kept = b.bin(Sub, word, dropped);
    let below = limbs::shift(b, Shl, &size, kept)[0];
    let inexact = b.cmp_imm(CmpOp::Ne, below, 0);
    let sticky = b.bool_to_int(inexact, Ty::I32);
    let top = b.bin(Or, top, sticky);
    let rounded = b.cast(CastOp::UToF, top, ty);
    let (bits, scale) = (b.bits(rounded), b.bin_imm(Shl, dropped, (f32::MANTISSA_DIGITS - 1).into()));
    let (bits, sign) = (b.bin(Add, bits, scale), b.bool_to_int(negative, Ty::I32));
    let sign = b.bin_imm(Shl, sign, 31);
    let bits = b.bin(Or, bits, sign);
    b.bitcast(bits, ty)
}
