//! A builder that knows the device and the build options, with shorthands for the built-in functions.

use std::ops::{Deref, DerefMut};

use rspirv::spirv::{self, GlslStd450Op as Glsl};

use crate::{
    Diagnostic, Options, Target,
    ir::{BinOp, Builder, CmpOp, Ty, Value},
    read::Reader,
};

pub(super) struct Lowering<'r, 'a> {
    pub reader: &'r mut Reader<'a>,
    pub target: &'a Target,
    /// The default options within the library, whose accuracy no option may change.
    pub options: Options,
    pub in_library: bool,
    /// Why a call into the library failed. Keeping it here spares every expression a `Result`.
    failure: Option<Diagnostic>,
}

impl<'a> Deref for Lowering<'_, 'a> {
    type Target = Builder<'a>;

    fn deref(&self) -> &Builder<'a> {
        &self.reader.b
    }
}

impl<'a> DerefMut for Lowering<'_, 'a> {
    fn deref_mut(&mut self) -> &mut Builder<'a> {
        &mut self.reader.b
    }
}

impl<'r, 'a> Lowering<'r, 'a> {
    /// Runs `lower` on the reader's current block.
    pub fn run<T>(
        reader: &'r mut Reader<'a>,
        lower: impl FnOnce(&mut Self) -> Result<T, Diagnostic>,
    ) -> Result<T, Diagnostic> {
        let in_library = reader.unit.library;
        let options = if in_library { Options::default() } else { reader.options };
        let mut lowering = Lowering { target: reader.target, reader, options, in_library, failure: None };
        let lowered = lower(&mut lowering);
        lowering.failure.map_or(lowered, Err)
    }

    /// Calls a function of the library whose `N` results have the type `ty`.
    pub fn call<const N: usize>(&mut self, name: &str, args: &[Value], ty: Ty) -> [Value; N] {
        match self.reader.call_library(name, args) {
            Ok(results) => std::array::from_fn(|lane| results[lane]),
            Err(failure) => {
                self.failure.get_or_insert(failure);
                [self.undef(ty); N]
            }
        }
    }

    /// Calls the version of a library function for the type of its first argument, which its results
    /// have too.
    pub fn call_overload<const N: usize>(&mut self, name: &str, args: &[Value]) -> [Value; N] {
        let ty = self.ty(args[0]);
        self.call(&overload(name, ty), args, ty)
    }

    /// [`Lowering::call_overload`] for a single result.
    pub fn library(&mut self, name: &str, args: &[Value]) -> Value {
        self.call_overload::<1>(name, args)[0]
    }

    /// A `GLSL.std.450` instruction whose result has the type of its first operand.
    pub fn device(&mut self, op: Glsl, args: &[Value]) -> Value {
        let ty = self.ty(args[0]);
        self.glsl(op, ty, args)
    }

    /// A float constant of the same type as `like`.
    pub fn number(&mut self, like: Value, value: f64) -> Value {
        let ty = self.ty(like);
        self.float(ty, value)
    }

    /// Float arithmetic with a constant on the right.
    pub fn bin_number(&mut self, op: BinOp, a: Value, value: f64) -> Value {
        let b = self.number(a, value);
        self.bin(op, a, b)
    }

    /// A float comparison with a constant on the right.
    pub fn cmp_number(&mut self, op: CmpOp, a: Value, value: f64) -> Value {
        let b = self.number(a, value);
        self.cmp(op, a, b)
    }

    /// Whether a float is greater than a constant.
    pub fn exceeds(&mut self, a: Value, value: f64) -> Value {
        let b = self.number(a, value);
        self.cmp(CmpOp::FLt, b, a)
    }

    /// Selects the constant with these bits if the condition holds.
    pub fn bits_if(&mut self, condition: Value, bits: u64, otherwise: Value) -> Value {
        let constant = self.like(otherwise, bits);
        self.select(condition, constant, otherwise)
    }

    /// Selects this number if the condition holds.
    pub fn number_if(&mut self, condition: Value, value: f64, otherwise: Value) -> Value {
        let constant = self.number(otherwise, value);
        self.select(condition, constant, otherwise)
    }

    pub fn fabs(&mut self, x: Value) -> Value {
        match self.func.constant(x) {
            Some(bits) => {
                let sign = sign_bit(self.ty(x));
                self.like(x, bits & !sign)
            }
            None => self.device(Glsl::FAbs, &[x]),
        }
    }

    pub fn negate(&mut self, x: Value) -> Value {
        let ty = self.ty(x);
        self.core(spirv::Op::FNegate, ty, &[x])
    }

    /// `a * b + c`, fused if that is what the device prefers.
    pub fn mad(&mut self, a: Value, b: Value, c: Value) -> Value {
        let fused = self.target.contracts(self.ty(a));
        self.float_mad(fused, [a, b, c])
    }

    pub fn is_nan(&mut self, x: Value) -> Value {
        self.cmp(CmpOp::FNe, x, x)
    }

    pub fn is_infinite(&mut self, x: Value) -> Value {
        let size = self.fabs(x);
        self.cmp_number(CmpOp::FEq, size, f64::INFINITY)
    }

    /// Whether the top bit of an integer or float is set.
    pub fn has_sign(&mut self, x: Value) -> Value {
        let bits = self.bits(x);
        self.cmp_imm(CmpOp::SLt, bits, 0)
    }
}

/// The name of a library function's version for one type.
pub(super) fn overload(name: &str, ty: Ty) -> String {
    format!("{name}_{}{}", if ty.is_float() { 'f' } else { 'i' }, ty.bits())
}

pub(super) fn sign_bit(ty: Ty) -> u64 {
    1 << (ty.bits() - 1)
}

/// The digits of a float type's significand, the hidden one included.
pub(super) fn precision(ty: Ty) -> u32 {
    match ty.bytes {
        2 => 11,
        4 => f32::MANTISSA_DIGITS,
        _ => f64::MANTISSA_DIGITS,
    }
}

pub(super) fn infinity_bits(ty: Ty) -> u64 {
    sign_bit(ty) - (1 << (precision(ty) - 1))
}
