//! OpenCL C's scalar and vector types.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Class {
    Signed,
    Unsigned,
    Float,
}

/// A number, or a vector of them.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Number {
    pub class: Class,
    pub bytes: usize,
    pub lanes: usize,
}

pub const INT: Number = Number { class: Class::Signed, bytes: 4, lanes: 1 };
pub const CHAR: Number = Number { bytes: 1, ..INT };
pub const SHORT: Number = Number { bytes: 2, ..INT };
pub const LONG: Number = Number { bytes: 8, ..INT };
pub const UCHAR: Number = CHAR.unsigned();
pub const UINT: Number = INT.unsigned();
pub const ULONG: Number = LONG.unsigned();
pub const FLOAT: Number = Number { class: Class::Float, ..INT };
pub const HALF: Number = Number { bytes: 2, ..FLOAT };
pub const DOUBLE: Number = Number { bytes: 8, ..FLOAT };

impl Number {
    pub fn parse(name: &str) -> Option<Number> {
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let scalar = match stem {
            "char" => CHAR,
            "uchar" => UCHAR,
            "short" => SHORT,
            "ushort" => SHORT.unsigned(),
            "int" => INT,
            "uint" => UINT,
            "long" => LONG,
            "ulong" | "size_t" => ULONG,
            "half" => HALF,
            "float" => FLOAT,
            "double" => DOUBLE,
            _ => return None,
        };
        Some(Number { lanes: name[stem.len()..].parse().unwrap_or(1), ..scalar })
    }

    pub fn scalar(self) -> Number {
        Number { lanes: 1, ..self }
    }

    pub const fn unsigned(self) -> Number {
        Number { class: Class::Unsigned, ..self }
    }

    pub fn signed(self) -> Number {
        Number { class: Class::Signed, ..self }
    }

    pub fn is_signed(self) -> bool {
        self.class == Class::Signed
    }

    pub fn is_float(self) -> bool {
        self.class == Class::Float
    }

    /// The width of a lane.
    pub fn bits(self) -> u32 {
        8 * self.bytes as u32
    }

    pub fn size(self) -> usize {
        self.bytes * self.lanes.next_power_of_two()
    }

    /// The bits in a floating-point type's significand, with the implicit one.
    pub fn precision(self) -> i32 {
        [11, 24, 53][self.bytes / 4]
    }

    /// The exponent of a floating-point type's largest numbers.
    pub fn max_exponent(self) -> i32 {
        [15, 127, 1023][self.bytes / 4]
    }

    /// The value of a floating-point lane.
    pub fn float_from_bits(self, bits: u64) -> f64 {
        match self.bytes {
            2 => half::f16::from_bits(bits as u16).to_f64(),
            4 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    /// The floating-point lane for a value that it holds exactly.
    pub fn float_to_bits(self, value: f64) -> u64 {
        match self.bytes {
            2 => half::f16::from_f64(value).to_bits().into(),
            4 => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        }
    }
}

/// The bits of a lane in memory.
pub fn lane_bits(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = match self.class {
            Class::Signed => ["char", "short", "int", "long"],
            Class::Unsigned => ["uchar", "ushort", "uint", "ulong"],
            Class::Float => ["", "half", "float", "double"],
        };
        f.write_str(names[self.bytes.ilog2() as usize])?;
        if self.lanes > 1 { write!(f, "{}", self.lanes) } else { Ok(()) }
    }
}
