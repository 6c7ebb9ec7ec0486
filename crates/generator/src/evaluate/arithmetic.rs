//! Operations on scalars. A register holds an integer extended to 64 bits, or a float of any width as a double.

use super::Undefined;
use crate::number::{Class, Number};

pub type Computed = Result<u64, Undefined>;

/// Takes the operands' type, and ignores the operands that it does not have.
pub type Operation = fn(&Number, u64, u64, u64) -> Computed;

#[derive(Clone, Copy, PartialEq)]
pub enum Rounding {
    Nearest,
    Zero,
    Up,
    Down,
}

impl Rounding {
    fn to_integer(self, value: f64) -> f64 {
        match self {
            Rounding::Nearest => value.round_ties_even(),
            Rounding::Zero => value.trunc(),
            Rounding::Up => value.ceil(),
            Rounding::Down => value.floor(),
        }
    }
}

/// A register's contents, from a lane's bits.
#[inline]
pub fn decode(ty: &Number, bits: u64) -> u64 {
    let spare = 64 - ty.bits();
    match ty.class {
        Class::Signed => ((bits << spare) as i64 >> spare) as u64,
        Class::Unsigned => bits << spare >> spare,
        Class::Float => ty.float_from_bits(bits).to_bits(),
    }
}

/// A lane's bits, and then anything.
#[inline]
pub fn encode(ty: &Number, value: u64) -> u64 {
    if ty.is_float() { ty.float_to_bits(real(value)) } else { value }
}

#[inline]
fn real(value: u64) -> f64 {
    f64::from_bits(value)
}

#[inline]
fn wide(ty: &Number, value: u64) -> i128 {
    if ty.is_signed() { (value as i64).into() } else { value.into() }
}

fn saturated(ty: &Number, value: i128) -> u64 {
    let least = if ty.is_signed() { -1 << (ty.bits() - 1) } else { 0 };
    value.clamp(least, least + (1 << ty.bits()) - 1) as u64
}

#[inline]
fn wrapped(ty: &Number, value: i128) -> Computed {
    let result = decode(ty, value as u64);
    if ty.is_signed() && wide(ty, result) != value { Err("signed overflow") } else { Ok(result) }
}

/// Rounds to a floating-point type.
fn round(ty: &Number, value: f64, rounding: Rounding) -> f64 {
    if ty.bytes == 8 || !value.is_finite() {
        return value;
    }
    if ty.bytes == 4 && rounding == Rounding::Nearest {
        return (value as f32).into();
    }
    let exponent = (value.abs().to_bits() >> 52) as i32 - 1023;
    let unit = 2f64.powi(exponent.max(1 - ty.max_exponent()) + 1 - ty.precision());
    let rounded = rounding.to_integer(value / unit) * unit;
    let largest = (2.0 - 2f64.powi(1 - ty.precision())) * 2f64.powi(ty.max_exponent());
    let inwards =
        rounding == Rounding::Zero || rounding == if value < 0.0 { Rounding::Up } else { Rounding::Down };
    match (rounded.abs() > largest, inwards) {
        (false, _) => rounded,
        (true, true) => largest.copysign(value),
        (true, false) => f64::INFINITY.copysign(value),
    }
}

/// A double has over twice the digits of the narrower types, so rounding a result twice does no harm.
#[inline]
fn nearest(ty: &Number, value: f64) -> Computed {
    Ok(round(ty, value, Rounding::Nearest).to_bits())
}

fn integer_to_float(ty: &Number, value: i128, rounding: Rounding) -> f64 {
    let dropped = (128 - value.unsigned_abs().leading_zeros()).saturating_sub(ty.precision() as u32);
    let (below, unit) = (value >> dropped << dropped, 1i128 << dropped);
    let rest = value - below;
    let up = match rounding {
        Rounding::Nearest => 2 * rest > unit || 2 * rest == unit && below & unit != 0,
        Rounding::Zero => rest != 0 && value < 0,
        Rounding::Up => rest != 0,
        Rounding::Down => false,
    };
    round(ty, (below + i128::from(up) * unit) as f64, rounding)
}

#[derive(Clone, Copy)]
pub struct Conversion {
    pub from: Number,
    pub to: Number,
    pub rounding: Option<Rounding>,
    pub saturates: bool,
}

impl Conversion {
    pub fn apply(&self, value: u64) -> Computed {
        let Conversion { from, to, rounding, saturates } = self;
        let rounding = rounding.unwrap_or(if to.is_float() { Rounding::Nearest } else { Rounding::Zero });
        Ok(match (from.is_float(), to.is_float()) {
            (true, true) => round(to, real(value), rounding).to_bits(),
            (false, true) => integer_to_float(to, wide(from, value), rounding).to_bits(),
            (false, false) if *saturates => saturated(to, wide(from, value)),
            (false, false) => decode(to, value),
            (true, false) => {
                let whole = rounding.to_integer(real(value));
                let result = saturated(to, whole as i128);
                if !saturates && (whole.is_nan() || wide(to, result) != whole as i128) {
                    return Err("a conversion out of range");
                }
                result
            }
        })
    }
}

pub const COPY: Operation = |_, a, _, _| Ok(a);
/// Adds a multiple to an address.
pub const OFFSET: Operation = |_, base, index, size| Ok(base.wrapping_add(index.wrapping_mul(size)));
pub const CHOOSE: Operation = |_, condition, a, b| Ok(if condition != 0 { a } else { b });

/// Checks that let their first operand through.
pub const BELOW: Operation = |_, a, bound, _| if a < bound { Ok(a) } else { Err("an index out of range") };
pub const NOT_NAN: Operation = |_, a, _, _| if real(a).is_nan() { Err("the bits of a NaN") } else { Ok(a) };
pub const NORMAL: Operation = |ty, a, _, _| {
    let least = ((1024 - ty.max_exponent()) as u64) << 52;
    if (1..least).contains(&real(a).abs().to_bits()) { Err("a subnormal") } else { Ok(a) }
};

/// A product that is the same whether or not it is fused with a sum.
pub const EXACT_PRODUCT: Operation = |ty, a, b, _| {
    let (a, b) = (real(a), real(b));
    let product = round(ty, a * b, Rounding::Nearest);
    if a.mul_add(b, -product) == 0.0 {
        Ok(product.to_bits())
    } else {
        Err("a product that may be contracted")
    }
};

/// An operator or a built-in function that works lane by lane. Tests give 0 or 1.
pub fn operation(name: &str, ty: Number) -> Option<Operation> {
    if ty.is_float() { float_operation(name) } else { integer_operation(name) }
}

fn integer_operation(name: &str) -> Option<Operation> {
    Some(match name {
        "+" => |t, a, b, _| wrapped(t, wide(t, a) + wide(t, b)),
        "-" => |t, a, b, _| wrapped(t, wide(t, a) - wide(t, b)),
        "*" | "mul24" => |t, a, b, _| wrapped(t, wide(t, a).wrapping_mul(wide(t, b))),
        "mad24" => |t, a, b, c| wrapped(t, wide(t, a) * wide(t, b) + wide(t, c)),
        "/" => |t, a, b, _| wrapped(t, wide(t, a).checked_div(wide(t, b)).ok_or("division by zero")?),
        "%" => |t, a, b, _| wrapped(t, wide(t, a).checked_rem(wide(t, b)).ok_or("division by zero")?),
        "<<" => |t, a, b, _| Ok(decode(t, a << (b as u32 % t.bits()))),
        ">>" => |t, a, b, _| Ok((wide(t, a) >> (b as u32 % t.bits())) as u64),
        "&" => |_, a, b, _| Ok(a & b),
        "|" => |_, a, b, _| Ok(a | b),
        "^" => |_, a, b, _| Ok(a ^ b),
        "~" => |t, a, _, _| Ok(decode(t, !a)),
        "negate" => |t, a, _, _| wrapped(t, -wide(t, a)),
        "==" => |_, a, b, _| Ok((a == b).into()),
        "!=" => |_, a, b, _| Ok((a != b).into()),
        "<" => |t, a, b, _| Ok((wide(t, a) < wide(t, b)).into()),
        "<=" => |t, a, b, _| Ok((wide(t, a) <= wide(t, b)).into()),
        ">" => |t, a, b, _| Ok((wide(t, a) > wide(t, b)).into()),
        ">=" => |t, a, b, _| Ok((wide(t, a) >= wide(t, b)).into()),
        "signbit" => |t, a, _, _| Ok(a >> (t.bits() - 1) & 1),
        "min" => |t, a, b, _| Ok(wide(t, a).min(wide(t, b)) as u64),
        "max" => |t, a, b, _| Ok(wide(t, a).max(wide(t, b)) as u64),
        "clz" => |t, a, _, _| Ok((a << (64 - t.bits())).leading_zeros().min(t.bits()).into()),
        "popcount" => |t, a, _, _| Ok(decode(&t.unsigned(), a).count_ones().into()),
        "bitselect" => |_, a, b, c| Ok(a & !c | b & c),
        "add_sat" => |t, a, b, _| Ok(saturated(t, wide(t, a) + wide(t, b))),
        "sub_sat" => |t, a, b, _| Ok(saturated(t, wide(t, a) - wide(t, b))),
        "mad_sat" => {
            |t, a, b, c| Ok(saturated(t, wide(t, a).saturating_mul(wide(t, b)).saturating_add(wide(t, c))))
        }
        "mul_hi" => |t, a, b, _| Ok(decode(t, (wide(t, a).wrapping_mul(wide(t, b)) >> t.bits()) as u64)),
        "hadd" => |t, a, b, _| Ok(((wide(t, a) + wide(t, b)) >> 1) as u64),
        "rhadd" => |t, a, b, _| Ok(((wide(t, a) + wide(t, b) + 1) >> 1) as u64),
        "rotate" => |t, a, b, _| {
            let moved = u128::from(decode(&t.unsigned(), a)) << (b as u32 % t.bits());
            Ok(decode(t, (moved | moved >> t.bits()) as u64))
        },
        _ => return None,
    })
}

/// Division and square root round correctly, and `fmin` and `fmax` may give either zero: the generator
/// allows for both.
fn float_operation(name: &str) -> Option<Operation> {
    Some(match name {
        "+" => |t, a, b, _| nearest(t, real(a) + real(b)),
        "-" => |t, a, b, _| nearest(t, real(a) - real(b)),
        "*" => |t, a, b, _| nearest(t, real(a) * real(b)),
        "/" => |t, a, b, _| nearest(t, real(a) / real(b)),
        "sqrt" => |t, a, _, _| nearest(t, real(a).sqrt()),
        "fma" => |t, a, b, c| match t.bytes {
            4 => nearest(t, (real(a) as f32).mul_add(real(b) as f32, real(c) as f32).into()),
            _ => nearest(t, real(a).mul_add(real(b), real(c))),
        },
        "mad" => |t, a, b, c| nearest(t, real(EXACT_PRODUCT(t, a, b, 0)?) + real(c)),
        "negate" => |_, a, _, _| Ok((-real(a)).to_bits()),
        "fabs" => |_, a, _, _| Ok(real(a).abs().to_bits()),
        "copysign" => |t, a, b, _| Ok(real(a).copysign(real(NOT_NAN(t, b, 0, 0)?)).to_bits()),
        "fmin" => |_, a, b, _| Ok(real(a).min(real(b)).to_bits()),
        "fmax" => |_, a, b, _| Ok(real(a).max(real(b)).to_bits()),
        "floor" => |_, a, _, _| Ok(real(a).floor().to_bits()),
        "ceil" => |_, a, _, _| Ok(real(a).ceil().to_bits()),
        "trunc" => |_, a, _, _| Ok(real(a).trunc().to_bits()),
        "round" => |_, a, _, _| Ok(real(a).round().to_bits()),
        "rint" => |_, a, _, _| Ok(real(a).round_ties_even().to_bits()),
        "==" => |_, a, b, _| Ok((real(a) == real(b)).into()),
        "!=" => |_, a, b, _| Ok((real(a) != real(b)).into()),
        "<" => |_, a, b, _| Ok((real(a) < real(b)).into()),
        "<=" => |_, a, b, _| Ok((real(a) <= real(b)).into()),
        ">" => |_, a, b, _| Ok((real(a) > real(b)).into()),
        ">=" => |_, a, b, _| Ok((real(a) >= real(b)).into()),
        "isnan" => |_, a, _, _| Ok(real(a).is_nan().into()),
        "isinf" => |_, a, _, _| Ok(real(a).is_infinite().into()),
        "isfinite" => |_, a, _, _| Ok(real(a).is_finite().into()),
        "isunordered" => |_, a, b, _| Ok((real(a).is_nan() || real(b).is_nan()).into()),
        "islessgreater" => |_, a, b, _| Ok(real(a).partial_cmp(&real(b)).is_some_and(|o| o.is_ne()).into()),
        _ => return None,
    })
}
