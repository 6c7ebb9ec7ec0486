//! Floating point, wherever OpenCL fixes the result.
//!
//! Contraction is off, a NaN's bits are never seen, and magnitudes mostly stay far from the subnormal
//! floats, which a device may flush.

use super::Generator;
use crate::{
    code::{Code, code},
    features::{Feature, Features},
    generate::Chooser,
    number::{DOUBLE, FLOAT, HALF, Number},
};

pub fn types(features: &Features) -> Vec<Number> {
    let optional = [(HALF, Feature::Half), (DOUBLE, Feature::Double)];
    let present = optional.into_iter().filter(|&(_, feature)| features.has(feature)).map(|(ty, _)| ty);
    present.chain([FLOAT]).collect()
}

/// Defines `float_bits` and the like, which give the same for every NaN.
pub fn prelude(features: &Features) -> Code {
    let define = |ty: Number| {
        let (bits, extension) = (ty.unsigned(), format!("cl_khr_fp{}", ty.bits()));
        let function = format!("{bits} {ty}_bits({ty} x) {{\nreturn isnan(x) ? 1 : as_{bits}(x);\n}}");
        let function = Code::from(function).declaration();
        // A reference that lacks the type can still build the kernels that do not use it.
        let start = format!("#ifdef {extension}\n#pragma OPENCL EXTENSION {extension} : enable\n");
        if ty == FLOAT { function } else { code![start, function, "#endif"].declaration() }
    };
    Code::Sequence(types(features).into_iter().map(define).collect())
}

/// Digits and a power of two: ties and limits of rounding to integers and to each narrower type.
const EDGES: [(u64, i32); 25] = [
    (1, -14),
    (3, -25),
    (1, -126),
    (1, -1),
    (3, -1),
    (5, -1),
    (255, -1),
    (511, -1),
    (0x7ff, 5),
    (0xfff, 4),
    (0x801, -11),
    (0x803, -11),
    (0x801_0000_0001, -43),
    (0xff_ffff, -25),
    (0x100_0001, 0),
    (0x100_0003, -24),
    (0xff_ffff, 7),
    (1, 31),
    (1, 32),
    (1, 63),
    (1, 64),
    (0xff_ffff, 104),
    (0x1ff_ffff, 103),
    (0x1f_ffff_ffff_ffff, 971),
    (5, -1074),
];

impl Generator {
    /// A scalar type.
    pub fn float(&mut self) -> Number {
        if self.chance(25) { FLOAT } else { self.pick(&self.float_types.clone()) }
    }

    /// `NAN` is not a constant expression to every compiler.
    pub fn float_literal(&mut self, ty: Number, constant: bool) -> Code {
        let fits = |&&(digits, exponent): &&(u64, i32)| {
            let length = digits.ilog2() as i32 + 1;
            length <= ty.precision() && (ty == DOUBLE || (exponent + length - 1).abs() <= ty.max_exponent())
        };
        let spell =
            |(digits, exponent)| format!("{digits:#x}p{exponent}{}", if ty == DOUBLE { "" } else { "f" });
        let magnitude = match self.random.u32(..16) {
            0..=2 => spell((0, 0)),
            3 => "INFINITY".into(),
            4 if !constant => "NAN".into(),
            5..=7 => spell((self.random.u64(1..4), 0)),
            8..=11 => spell(*self.pick(&EDGES.iter().filter(fits).collect::<Vec<_>>())),
            _ => spell((self.random.u64(..1 << ty.precision()), self.random.i32(0..10) - ty.precision())),
        };
        format!("({ty}){}{magnitude}", self.pick(&["", "", "-"])).into()
    }

    fn float_call(&mut self, name: &str, arity: usize, ty: Number, depth: u32) -> Code {
        let arguments: Vec<_> = (0..arity).map(|_| self.expression(ty, depth)).collect();
        code![name, "(", Code::join(arguments, ", "), ")"]
    }

    pub fn float_operation(&mut self, ty: Number, depth: u32) -> Code {
        let is_exact = ty.scalar() == DOUBLE || ty.scalar() == FLOAT && self.dialect.exact_division;
        match self.random.u32(..20) {
            0 => code!["-", self.expression(ty, depth)],
            1 | 2 => {
                let name = self.pick(&["fabs", "floor", "ceil", "trunc", "round", "rint"]);
                self.float_call(name, 1, ty, depth)
            }
            3 => self.float_call("fma", 3, ty, depth),
            // Of two zeros, either may be chosen. The sum is +0 for both.
            4 => {
                let name = self.pick(&["fmin", "fmax"]);
                code![self.float_call(name, 2, ty, depth), format!(" + ({ty})0")]
            }
            5 => code!["copysign(", self.expression(ty, depth), ", ", self.ordinary_float(ty, depth), ")"],
            6 | 7 => self.ordinary_float(ty, depth),
            8 if is_exact => self.float_call("sqrt", 1, ty, depth),
            9 if is_exact => code![self.expression(ty, depth), " / ", self.expression(ty, depth)],
            // However inexact division is, these quotients are fixed.
            8..=10 => {
                let special = format!("({ty}){}", self.pick(&["0.0f", "-0.0f", "0.0f", "INFINITY"])).into();
                let mut operands = [special, self.expression(ty, depth)];
                self.random.shuffle(&mut operands);
                Code::join(operands, " / ")
            }
            // There and back, which loses something if the other type is narrower.
            11..=13 => {
                let other = Number { lanes: ty.lanes, ..self.float() };
                let value = self.expression(ty, depth);
                let there = code!["(", self.convert(value, ty, other), ")"];
                self.convert(there, other, ty)
            }
            _ => code![
                self.expression(ty, depth),
                self.pick(&[" + ", " - ", " * "]),
                self.expression(ty, depth)
            ],
        }
    }

    /// Any sign and digits, with a small exponent.
    fn ordinary_float(&mut self, ty: Number, depth: u32) -> Code {
        let (bits, two) = (ty.unsigned(), 1u64 << (ty.bits() - 2));
        let mask = 2 * two + (1 << (ty.precision() + 1)) - 1;
        let value = self.expression(bits, depth);
        code![format!("as_{ty}(({bits})("), value, format!(" & ({bits}){mask:#x} | ({bits}){two:#x}))")]
    }

    /// Brings a scalar into an integer type's range, so that a cast is defined.
    pub fn clamped(&mut self, value: Code, from: Number, to: Number) -> Code {
        let most = if to.bytes == 1 { 127 } else { 30000 };
        let least = if to.is_signed() { -most } else { 0 };
        code!["fmin(fmax(", value, format!(", ({from}){least}), ({from}){most})")]
    }

    /// A scalar integer that shows every bit of a float of its size, or the low ones of a wider one.
    pub fn float_bits(&mut self, ty: Number, depth: u32) -> Code {
        let float = self.float();
        code![format!("({ty}){float}_bits"), self.expression(float, depth)]
    }

    pub fn float_test(&mut self, ty: Number, depth: u32) -> Code {
        let (name, arity) = self.pick(&[
            ("isnan", 1),
            ("isinf", 1),
            ("isfinite", 1),
            ("isunordered", 2),
            ("islessgreater", 2),
        ]);
        self.float_call(name, arity, ty, depth)
    }
}
