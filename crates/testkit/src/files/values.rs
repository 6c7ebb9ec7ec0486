//! The arguments of a file test: their types, values and tolerances.

use std::ffi::CString;

use clinker_client::Fallible;
use half::f16;

/// `INDEX TYPE VALUES`, `INDEX TYPE NULL` or `INDEX buffer TYPE[LENGTH] [repeat] VALUES [tolerance N [ulp]]`.
pub struct Argument {
    pub index: u32,
    pub value: Value,
    tolerance: Tolerance,
}

pub enum Value {
    Plain(Lanes),
    /// Local memory of this many bytes.
    Local(usize),
    NullBuffer,
    Buffer(Lanes),
}

#[derive(Clone, Copy)]
enum Tolerance {
    Exact,
    Absolute(f64),
    Ulp(f64),
}

/// The bits of each lane of an array of scalars or vectors.
pub struct Lanes {
    ty: Type,
    bits: Vec<u64>,
}

#[derive(Clone, Copy)]
struct Type {
    class: Class,
    lane_bytes: usize,
    lanes: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Signed,
    Unsigned,
    Float,
}

impl Type {
    fn parse(name: &str) -> Fallible<Type> {
        let scalar = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let lanes = if scalar == name { 1 } else { name[scalar.len()..].parse()? };
        let integer = if scalar.starts_with('u') { Class::Unsigned } else { Class::Signed };
        let (class, lane_bytes) = match scalar {
            "char" | "uchar" => (integer, 1),
            "short" | "ushort" => (integer, 2),
            "int" | "uint" => (integer, 4),
            "long" | "ulong" => (integer, 8),
            "half" => (Class::Float, 2),
            "float" => (Class::Float, 4),
            "double" => (Class::Float, 8),
            _ => return Err(format!("unknown type {name:?}").into()),
        };
        Ok(Type { class, lane_bytes, lanes })
    }

    fn size(self) -> usize {
        self.lane_bytes * self.lanes.next_power_of_two()
    }

    /// Where a lane of an array starts. Three-lane vectors are padded.
    fn offset(self, lane: usize) -> usize {
        lane / self.lanes * self.size() + lane % self.lanes * self.lane_bytes
    }

    fn width(self) -> usize {
        self.lane_bytes * 8
    }

    fn parse_lane(self, word: &str) -> Fallible<u64> {
        if self.class == Class::Float {
            let value = parse_float(word)?;
            return Ok(match self.lane_bytes {
                2 => f16::from_f64(value).to_bits().into(),
                4 => (value as f32).to_bits().into(),
                _ => value.to_bits(),
            });
        }
        let value = match word.contains("0x") {
            true => i128::from_str_radix(&word.replacen("0x", "", 1), 16),
            false => word.parse(),
        };
        let fits = |value: &i128| (-1 << (self.width() - 1)..1 << self.width()).contains(value);
        let value =
            value.ok().filter(fits).ok_or(format!("{word:?} is not a {}-bit integer", self.width()))?;
        Ok(value as u64 & u64::MAX >> (64 - self.width()))
    }

    fn integer(self, bits: u64) -> i128 {
        let negative = self.class == Class::Signed && bits >> (self.width() - 1) == 1;
        i128::from(bits) - (i128::from(negative) << self.width())
    }

    fn float(self, bits: u64) -> f64 {
        match self.lane_bytes {
            2 => f16::from_bits(bits as u16).to_f64(),
            4 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    /// Without a tolerance the bits must be equal, the sign of zero too. Any NaN matches any other.
    fn matches(self, got: u64, wanted: u64, tolerance: Tolerance) -> bool {
        let (x, y) = (self.float(got), self.float(wanted));
        // Counts representable numbers from zero.
        let rank = |bits: u64| {
            let sign = 1 << (self.width() - 1);
            i128::from(bits & (sign - 1)) * if bits & sign == 0 { 1 } else { -1 }
        };
        match (self.class, tolerance) {
            (Class::Float, _) if !x.is_finite() || !y.is_finite() => x == y || x.is_nan() && y.is_nan(),
            (_, Tolerance::Exact) => got == wanted,
            (Class::Float, Tolerance::Absolute(limit)) => (x - y).abs() <= limit,
            (Class::Float, Tolerance::Ulp(limit)) => rank(got).abs_diff(rank(wanted)) as f64 <= limit,
            (_, Tolerance::Absolute(limit) | Tolerance::Ulp(limit)) => {
                self.integer(got).abs_diff(self.integer(wanted)) as f64 <= limit
            }
        }
    }

    fn show(self, bits: u64) -> String {
        match self.class {
            Class::Float => format!("{:e} ({bits:#x})", self.float(bits)),
            _ => format!("{} ({bits:#x})", self.integer(bits)),
        }
    }
}

/// C's syntax, which unlike Rust's has hexadecimal floats.
fn parse_float(word: &str) -> Fallible<f64> {
    let text = CString::new(word)?;
    let mut end = std::ptr::null_mut();
    // SAFETY: the text ends in NUL.
    let value = unsafe { libc::strtod(text.as_ptr(), &mut end) };
    if end.addr() - text.as_ptr().addr() == word.len() {
        Ok(value)
    } else {
        Err(format!("{word:?} is not a number").into())
    }
}

impl Lanes {
    fn parse(ty: Type, length: usize, words: &[&str]) -> Fallible<Lanes> {
        let count = length * ty.lanes;
        let words = match words {
            ["repeat", pattern @ ..] if !pattern.is_empty() => pattern,
            _ if words.len() == count => words,
            _ => return Err(format!("{} values where {count} are needed", words.len()).into()),
        };
        let pattern = words.iter().map(|word| ty.parse_lane(word)).collect::<Fallible<Vec<_>>>()?;
        Ok(Lanes { ty, bits: pattern.into_iter().cycle().take(count).collect() })
    }

    /// As the device holds them.
    pub fn bytes(&self) -> Vec<u8> {
        let width = self.ty.lane_bytes;
        let mut bytes = vec![0; self.ty.offset(self.bits.len())];
        for (lane, bits) in self.bits.iter().enumerate() {
            bytes[self.ty.offset(lane)..][..width].copy_from_slice(&bits.to_le_bytes()[..width]);
        }
        bytes
    }

    /// Whether some lane of a buffer has every bit unlike this one's.
    pub fn has_complement_in(&self, bytes: &[u8]) -> bool {
        let (own, width) = (self.bytes(), self.ty.lane_bytes);
        (0..self.bits.len())
            .map(|lane| self.ty.offset(lane))
            .any(|start| (start..start + width).all(|at| bytes.get(at) == Some(&!own[at])))
    }
}

impl Argument {
    pub fn parse(text: &str) -> Fallible<Argument> {
        let words: Vec<_> = text.split_whitespace().collect();
        let (words, tolerance) = match &words[..] {
            [rest @ .., "tolerance", limit, "ulp"] => (rest, Tolerance::Ulp(parse_float(limit)?)),
            [rest @ .., "tolerance", limit] => (rest, Tolerance::Absolute(parse_float(limit)?)),
            all => (all, Tolerance::Exact),
        };
        let value = match words {
            [_, "buffer", _, "NULL"] => Value::NullBuffer,
            [_, "buffer", array, values @ ..] => {
                let parts = array.strip_suffix(']').and_then(|array| array.split_once('['));
                let (name, length) = parts.ok_or(format!("{array:?} is not TYPE[LENGTH]"))?;
                Value::Buffer(Lanes::parse(Type::parse(name)?, length.parse()?, values)?)
            }
            [_, name, "NULL"] => Value::Local(Type::parse(name)?.size()),
            [_, name, values @ ..] => Value::Plain(Lanes::parse(Type::parse(name)?, 1, values)?),
            _ => return Err(format!("cannot read the argument {text:?}").into()),
        };
        Ok(Argument { index: words[0].parse()?, value, tolerance })
    }

    pub fn buffer(&self) -> Fallible<&Lanes> {
        match &self.value {
            Value::Buffer(lanes) => Ok(lanes),
            _ => Err(format!("argument {} is an output, so it must be a buffer", self.index).into()),
        }
    }

    /// Compares a buffer's bytes with this argument's values.
    pub fn check(&self, bytes: &[u8]) -> Fallible {
        let &Lanes { ty, ref bits } = self.buffer()?;
        if bytes.len() != ty.offset(bits.len()) {
            return Err(
                format!("argument {} has one size as arg_in and another as arg_out", self.index).into()
            );
        }
        let mut wrong = Vec::new();
        for (lane, &wanted) in bits.iter().enumerate() {
            let mut got = [0; 8];
            got[..ty.lane_bytes].copy_from_slice(&bytes[ty.offset(lane)..][..ty.lane_bytes]);
            let got = u64::from_le_bytes(got);
            if !ty.matches(got, wanted, self.tolerance) {
                wrong.push(format!("\n  [{lane}] is {}, not {}", ty.show(got), ty.show(wanted)));
            }
        }
        if wrong.is_empty() {
            return Ok(());
        }
        let first = wrong[..wrong.len().min(8)].concat();
        Err(format!("{} of {} values of argument {} are wrong:{first}", wrong.len(), bits.len(), self.index)
            .into())
    }
}

#[test]
fn comparisons_are_as_strict_as_the_file_says() {
    let accepts =
        |text: &str, got: &[f32]| Argument::parse(text).unwrap().check(bytemuck::cast_slice(got)).is_ok();
    assert!(accepts("0 buffer float3[1] 0x1.8p1 nan -inf", &[3.0, -f32::NAN, f32::NEG_INFINITY, 99.0]));
    assert!(!accepts("0 buffer float[1] 0", &[-0.0]));
    assert!(accepts("0 buffer float[2] repeat 1 tolerance 1 ulp", &[1f32.next_up(), 1f32.next_down()]));
    assert!(!accepts("0 buffer float[1] 1 tolerance 1 ulp", &[1f32.next_up().next_up()]));
    assert!(!accepts("0 buffer float[1] 1 tolerance 1e30", &[f32::NAN]));
    assert!(!accepts("0 buffer int[1] -1", &[0.0]));
    assert_eq!(
        Argument::parse("0 buffer short[2] -2 0x102").unwrap().buffer().unwrap().bytes(),
        [0xfe, 0xff, 2, 1]
    );
    assert!(Argument::parse("0 buffer int[2] 1").is_err() && Argument::parse("0 uchar 256").is_err());
}
