//! clang's `__builtin_` functions, where they arrive as calls to LLVM's intrinsics or to the C library.

use rspirv::spirv::{Op as Spv, OpenclStd100Op as Cl};
use smallvec::smallvec;

use super::{
    Lowering, Result,
    lowering::{infinity_bits, precision, sign_bit},
    wide::limb_count,
};
use crate::{
    ir::{BinOp, CmpOp, Kind, Ty, Value, Values, limbs},
    refuse,
    spirv::Instruction,
};

/// The functions that C and OpenCL share, and that llvm-spirv may leave as calls.
const MATHS: [(&str, Cl); 28] = [
    ("acos", Cl::acos),
    ("acosh", Cl::acosh),
    ("asin", Cl::asin),
    ("asinh", Cl::asinh),
    ("atan", Cl::atan),
    ("atan2", Cl::atan2),
    ("atanh", Cl::atanh),
    ("cbrt", Cl::cbrt),
    ("cosh", Cl::cosh),
    ("erf", Cl::erf),
    ("erfc", Cl::erfc),
    ("exp10", Cl::exp10),
    ("expm1", Cl::expm1),
    ("fdim", Cl::fdim),
    ("fmod", Cl::fmod),
    ("hypot", Cl::hypot),
    ("ilogb", Cl::ilogb),
    ("ldexp", Cl::ldexp),
    ("lgamma", Cl::lgamma),
    ("log1p", Cl::log1p),
    ("logb", Cl::logb),
    ("nextafter", Cl::nextafter),
    ("remainder", Cl::remainder),
    ("scalbn", Cl::ldexp),
    ("sinh", Cl::sinh),
    ("tan", Cl::tan),
    ("tanh", Cl::tanh),
    ("tgamma", Cl::tgamma),
];

fn maths(name: &str) -> Option<Cl> {
    MATHS
        .iter()
        .find(|&&(known, _)| known == name || name.strip_suffix('f') == Some(known))
        .map(|&(_, op)| op)
}

impl Lowering<'_, '_> {
    /// Decodes a call to a function that no module defines, if it is one of these.
    pub fn clang_function(&mut self, call: Instruction, name: &str) -> Result<Option<Values>> {
        let parts: Vec<&str> = name.split('.').collect();
        let args = call.rest(1);
        Ok(Some(match (&parts[..], args) {
            ([function] | ["llvm", function, ..], _) if let Some(op) = maths(function) => {
                self.as_opencl(call, op, args)?
            }
            (["llvm", "sadd", "sat", _], _) => self.as_opencl(call, Cl::s_add_sat, args)?,
            (["llvm", "uadd", "sat", _], _) => self.as_opencl(call, Cl::u_add_sat, args)?,
            (["llvm", "ssub", "sat", _], _) => self.as_opencl(call, Cl::s_sub_sat, args)?,
            (["llvm", "usub", "sat", _], _) => self.as_opencl(call, Cl::u_sub_sat, args)?,
            (["llvm", direction @ ("fshl" | "fshr"), _], [high, low, _]) if high == low => {
                self.rotation(call, *direction == "fshl")?
            }
            (["llvm", operation, "with", "overflow", _], [_, _]) => self.checked(call, operation)?,
            (["llvm", "vector", "reduce", operation, _], [_]) => self.reduction(call, operation)?,
            (["llvm", "is", "fpclass", _], [_, _]) => self.float_class(call)?,
            (["llvm", "is", "constant", _], [_]) => smallvec![self.bool(false)],
            (["llvm", "annotation", ..], _) => self.reader.operand(call, 1)?,
            (["llvm", "prefetch", ..], _) => Values::new(),
            (["llvm", "ptrmask", ..], [_, _]) => {
                let (pointer, mask) =
                    (self.reader.pointer(call, 1)?.address, self.reader.integer(call, 2, Ty::I64)?);
                let (address, cleared) = (self.bitcast(pointer, Ty::I64), self.not(mask));
                let (zero, excess) = (self.u64(0), self.bin(BinOp::And, address, cleared));
                let back = self.bin(BinOp::Sub, zero, excess);
                smallvec![self.ptr_add(pointer, back)]
            }
            (["llvm", "memmove", ..], [_, _, _, _]) => self.move_bytes(call)?,
            (["llvm", ..], _) => {
                refuse!("the built-in function behind `{}` is not supported", name.escape_debug())
            }
            _ => return Ok(None),
        }))
    }

    fn as_opencl(&mut self, call: Instruction, op: Cl, args: &[u32]) -> Result<Values> {
        let operands = [&[0, op as u32], args].concat();
        self.extended_instruction(Instruction { op: Spv::ExtInst, operands: &operands, ..call })
    }

    fn rotation(&mut self, call: Instruction, left: bool) -> Result<Values> {
        let (x, count) = (self.reader.scalar(call, 1)?, self.reader.scalar(call, 3)?);
        let zero = self.like(count, 0);
        let count = if left { count } else { self.bin(BinOp::Sub, zero, count) };
        match self
            .require_alike(&[x, count], Kind::Int)
            .and_then(|()| self.integer_function(Cl::rotate, &[x, count]))
        {
            Some(rotated) => Ok(smallvec![rotated]),
            None => refuse!("only integers can be rotated"),
        }
    }

    /// The wrapped result, and whether it differs from the exact one.
    fn checked(&mut self, call: Instruction, operation: &str) -> Result<Values> {
        let (ty, signed) = (self.reader.operand_type(call, 1)?, operation.starts_with('s'));
        let bits = self.reader.unit.types.integer_bits(ty)?;
        let count = limb_count(if operation.ends_with("mul") { 2 * bits } else { bits + 1 });
        let (left, right) = (self.limbs_of(call, 1, signed, count)?, self.limbs_of(call, 2, signed, count)?);
        let exact = match operation {
            "sadd" | "uadd" => limbs::add(self, &left, &right),
            "ssub" | "usub" => limbs::subtract(self, &left, &right),
            "smul" | "umul" => self.multiply_limbs(&left, &right),
            _ => refuse!("`{}` is not an operation that can overflow", operation.escape_debug()),
        };
        let mut lanes = self.lanes_of(&exact, ty)?;
        let wrapped = self.extend(&lanes, bits, signed, count);
        lanes.push(limbs::compare(self, CmpOp::Ne, &wrapped, &exact));
        Ok(lanes)
    }

    fn reduction(&mut self, call: Instruction, operation: &str) -> Result<Values> {
        let lanes = self.operands(call, 1..2)?.0.remove(0);
        let kind = if operation.starts_with('f') { Kind::Float } else { Kind::Int };
        let fits = self.require_alike(&lanes, kind);
        let step = |a, &b| match operation {
            "add" => Some(self.bin(BinOp::Add, a, b)),
            "mul" => Some(self.bin(BinOp::Mul, a, b)),
            "and" => Some(self.bin(BinOp::And, a, b)),
            "or" => Some(self.bin(BinOp::Or, a, b)),
            "xor" => Some(self.bin(BinOp::Xor, a, b)),
            "smin" | "umin" => Some(self.min(a, b, operation == "smin")),
            "smax" | "umax" => Some(self.max(a, b, operation == "smax")),
            "fmin" => self.float_function(Cl::fmin, &[a, b]),
            "fmax" => self.float_function(Cl::fmax, &[a, b]),
            _ => None,
        };
        match fits.and_then(|()| lanes[1..].iter().try_fold(lanes[0], step)) {
            Some(result) => Ok(smallvec![result]),
            None => refuse!("the reduction `{}` is not supported", operation.escape_debug()),
        }
    }

    /// The mask has a bit for signalling NaNs, one for quiet ones, and then eight for the classes of numbers
    /// from negative infinity up.
    fn float_class(&mut self, call: Instruction) -> Result<Values> {
        let (lanes, mask) = (self.operands(call, 1..2)?.0.remove(0), self.reader.integer(call, 2, Ty::I32)?);
        if self.require_alike(&lanes, Kind::Float).is_none() {
            refuse!("only floats have a class");
        }
        let test = |&x: &Value| {
            let (ty, bits, negative) = (self.ty(x), self.bits(x), self.has_sign(x));
            let (size, normal) = (self.bin_imm(BinOp::And, bits, sign_bit(ty) - 1), 1 << (precision(ty) - 1));
            let infinity = infinity_bits(ty);
            let mut class = self.u32(1);
            for (end, [below, above]) in [
                (infinity + normal / 2, [0, 0]),
                (infinity + 1, [2, 9]),
                (infinity, [3, 8]),
                (normal, [4, 7]),
                (1, [5, 6]),
            ] {
                let (below, above, is_within) =
                    (self.u32(below), self.u32(above), self.cmp_imm(CmpOp::ULt, size, end));
                let signed = self.select(negative, below, above);
                class = self.select(is_within, signed, class);
            }
            let shifted = self.bin(BinOp::LShr, mask, class);
            let bit = self.bin_imm(BinOp::And, shifted, 1);
            self.cmp_imm(CmpOp::Ne, bit, 0)
        };
        Ok(lanes.iter().map(test).collect())
    }

    /// Copies from the end if the target comes after the source.
    fn move_bytes(&mut self, call: Instruction) -> Result<Values> {
        let (to, from) = (self.reader.pointer(call, 1)?, self.reader.pointer(call, 2)?);
        let size = self.reader.integer(call, 3, Ty::I64)?;
        let [source, target] = [from, to].map(|pointer| self.bitcast(pointer.address, Ty::I64));
        let (backwards, last) = (self.cmp(CmpOp::ULt, source, target), self.bin_imm(BinOp::Sub, size, 1));
        let range = [self.u64(0), size, self.u64(1)];
        self.for_range(range, |b, step| {
            let mirrored = b.bin(BinOp::Sub, last, step);
            let index = b.select(backwards, mirrored, step);
            let [source, target] = [from, to].map(|pointer| b.ptr_add(pointer.address, index));
            let byte = b.load(Ty::I8, source, from.mem.at(1));
            b.store(target, byte, to.mem.at(1));
        });
        Ok(Values::new())
    }
}
