//! Decodes the instructions on integers of unusual width.
//!
//! clang gives `long long` the 128 bits that OpenCL C reserves for it, and checks mixed signs for overflow
//! in 33, 65 or 129 bits. Each operand is extended to whole limbs, and the result cut to its width.

use rspirv::spirv::{Op as Spv, OpenclStd100Op as Cl};
use smallvec::smallvec;

use super::{Lowering, Result, limbs::LIMB_BITS};
use crate::{
    ir::{
        BinOp::{self, AShr, Add, And, LShr, Mul, Or, Shl, Sub, URem, Xor},
        CmpOp, Ty, Value, Values, limbs,
    },
    read, refuse,
    spirv::{Instruction, Shape},
};

/// How many limbs hold this many bits.
pub(super) fn limb_count(bits: u32) -> usize {
    bits.div_ceil(LIMB_BITS) as usize
}

impl Lowering<'_, '_> {
    /// `None` if the instruction has no such integer, or only moves it.
    pub fn wide_instruction(&mut self, inst: Instruction) -> Result<Option<Values>> {
        use Spv::*;
        let (binary, comparison) = (read::binary(inst.op), read::comparison(inst.op));
        let first = match inst.op {
            ExtInst => 2,
            UConvert | SConvert | ConvertUToF | ConvertSToF | ConvertFToU | ConvertFToS | ConvertPtrToU
            | ConvertUToPtr | Not | SNegate | SMod | BitCount => 0,
            _ if binary.is_some() || comparison.is_some() => 0,
            _ => return Ok(None),
        };
        let (types, source) = (&self.reader.unit.types, self.reader.operand_type(inst, first)?);
        if ![inst.ty, source]
            .iter()
            .any(|&ty| types.get(ty).is_ok_and(|ty| matches!(ty.shape, Shape::Wide(_))))
        {
            return Ok(None);
        }
        let extended = if inst.op == ExtInst { Cl::from_u32(inst.word(1)?) } else { None };
        let signed = matches!(inst.op, SConvert | ConvertSToF | SDiv | SRem | ShiftRightArithmetic)
            || matches!(comparison, Some((CmpOp::SLt | CmpOp::SLe, ..)))
            || extended == Some(Cl::s_abs);
        let bits = [inst.ty, source].iter().filter_map(|&ty| types.integer_bits(ty).ok()).max().unwrap_or(1);
        let count = limb_count(bits);
        let operand = |this: &mut Self, index: usize| this.limbs_of(inst, first + index, signed, count);

        if let Some((op, [left, right], _)) = comparison {
            let (left, right) = (operand(self, left)?, operand(self, right)?);
            return Ok(Some(smallvec![limbs::compare(self, op, &left, &right)]));
        }
        let x = match inst.op {
            ConvertFToU | ConvertFToS | ConvertPtrToU => Values::new(),
            _ => operand(self, 0)?,
        };
        let result = match (inst.op, binary, extended) {
            (_, Some(op), _) => {
                let y = operand(self, 1)?;
                match op {
                    Add => Some(limbs::add(self, &x, &y)),
                    Sub => Some(limbs::subtract(self, &x, &y)),
                    Mul => Some(self.multiply_limbs(&x, &y)),
                    BinOp::UDiv | BinOp::SDiv | URem | BinOp::SRem => Some(limbs::divide(self, op, &x, &y)),
                    And | Or | Xor => Some(limbs::combine(self, op, &x, &y)),
                    Shl | LShr | AShr => Some(limbs::shift(self, op, &x, y[0])),
                    _ => None,
                }
            }
            (UConvert | SConvert, ..) => Some(x),
            (Not, ..) => Some(x.iter().map(|&limb| self.not(limb)).collect()),
            (SNegate, ..) => {
                let zero = limbs::zero(self, &x);
                Some(limbs::subtract(self, &zero, &x))
            }
            (ExtInst, _, Some(Cl::s_abs)) => Some(limbs::sign_and_magnitude(self, &x, true).1),
            (BitCount, ..) | (ExtInst, _, Some(Cl::clz | Cl::ctz | Cl::popcount)) => {
                let op = extended.unwrap_or(Cl::popcount);
                self.count_in_limbs(op, &x).map(|total| {
                    let padding = if op == Cl::clz { bits.next_multiple_of(LIMB_BITS) - bits } else { 0 };
                    let (total, most) = (self.bin_imm(Sub, total, padding.into()), self.u64(bits.into()));
                    smallvec![self.min(total, most, false)]
                })
            }
            (ConvertUToPtr, ..) => return Ok(Some(smallvec![self.bitcast(x[0], Ty::PTR)])),
            (ConvertPtrToU, ..) => {
                let pointer = self.reader.pointer(inst, 0)?.address;
                Some(smallvec![self.bitcast(pointer, Ty::I64)])
            }
            (ConvertUToF | ConvertSToF, ..) => match self.reader.result(inst)? {
                (to, 1) if to.is_float() => {
                    return Ok(self.limbs_to_float(&x, signed, to).map(|x| smallvec![x]));
                }
                _ => None,
            },
            (ConvertFToU | ConvertFToS, ..) => {
                let x = self.reader.scalar(inst, 0)?;
                self.ty(x).is_float().then(|| self.float_to_limbs(x, count))
            }
            _ => None,
        };
        match result {
            Some(result) => self.lanes_of(&result, inst.ty).map(Some),
            None => refuse!("Op{:?} is not supported on integers of {bits} bits", inst.op),
        }
    }

    /// An integer operand of any width, as `count` limbs.
    pub fn limbs_of(
        &mut self,
        inst: Instruction,
        index: usize,
        signed: bool,
        count: usize,
    ) -> Result<Values> {
        let bits = self.reader.unit.types.integer_bits(self.reader.operand_type(inst, index)?)?;
        let lanes = self.reader.operand(inst, index)?;
        Ok(self.extend(&lanes, bits, signed, count))
    }

    /// The lowest `bits` of an integer's lanes, as `count` limbs.
    pub fn extend(&mut self, lanes: &[Value], bits: u32, signed: bool, count: usize) -> Values {
        let mut limbs: Values = lanes.iter().take(limb_count(bits)).copied().collect();
        let top = limbs.pop().expect("an integer has a lane");
        let spare = u64::from(self.ty(top).bits() - (bits - 1) % LIMB_BITS - 1);
        let raised = self.bin_imm(Shl, top, spare);
        let top = self.bin_imm(if signed { AShr } else { LShr }, raised, spare);
        let top = self.resize(top, Ty::I64, signed);
        limbs.push(top);
        limbs.resize(count, if signed { self.bin_imm(AShr, top, 63) } else { self.u64(0) });
        limbs
    }

    /// The lanes of the integer type with id `ty`, for a number in limbs.
    pub fn lanes_of(&mut self, limbs: &[Value], ty: u32) -> Result<Values> {
        let types = &self.reader.unit.types;
        types.integer_bits(ty)?;
        let (zero, lanes) = (self.u64(0), types.lanes(ty)?);
        let limbs = limbs.iter().copied().chain(std::iter::repeat(zero));
        Ok(lanes.iter().zip(limbs).map(|(&(ty, _), limb)| self.resize(limb, ty, false)).collect())
    }
}
