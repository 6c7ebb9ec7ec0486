//! Decodes the core SPIR-V instructions that Vulkan lacks, or defines more loosely than OpenCL.

use rspirv::spirv::{Decoration, FPRoundingMode as Rounding, Op as Spv, OpenclStd100Op as Cl};
use smallvec::smallvec;

use super::{Lowering, Operands, Result};
use crate::{
    ir::{Kind, Ty, Value, Values},
    refuse,
    spirv::Instruction,
};

impl Lowering<'_, '_> {
    pub fn core_instruction(&mut self, inst: Instruction) -> Result<Option<Values>> {
        use Spv::*;
        let lanes = match inst.op {
            FDiv | FRem | FMod | QuantizeToF16 | IsNan | IsInf | IsFinite | IsNormal | SignBitSet
            | LessOrGreater | Ordered | Unordered | BitCount | BitReverse | BitFieldInsert
            | BitFieldSExtract | BitFieldUExtract => {
                let (operands, (ty, count)) = (self.all_operands(inst)?, self.reader.result(inst)?);
                operands.map(count, |args| self.core_lane(inst.op, ty, args))
            }
            ConvertFToU | ConvertFToS | ConvertSToF | ConvertUToF | UConvert | SConvert | FConvert
            | SatConvertSToU | SatConvertUToS => {
                let (operands, (ty, count)) = (self.operands(inst, 0..1)?, self.reader.result(inst)?);
                let module = &self.reader.unit.module;
                let mode =
                    module.decoration(inst.id, Decoration::FPRoundingMode).and_then(Rounding::from_u32);
                let saturate = module.is_decorated(inst.id, Decoration::SaturatedConversion);
                operands.map(count, |args| self.conversion(inst.op, args[0], ty, mode, saturate))
            }
            Dot => {
                let Operands(vectors) = self.operands(inst, 0..2)?;
                let fits = self.require_alike(&vectors.concat(), Kind::Float);
                fits.filter(|()| vectors[0].len() == vectors[1].len())
                    .map(|()| smallvec![self.dot(&vectors[0], &vectors[1])])
            }
            SDot | UDot | SUDot | SDotAccSat | UDotAccSat | SUDotAccSat => {
                let accumulates = matches!(inst.op, SDotAccSat | UDotAccSat | SUDotAccSat);
                let (Operands(operands), (ty, _)) =
                    (self.operands(inst, 0..2 + usize::from(accumulates))?, self.reader.result(inst)?);
                let signed = [!matches!(inst.op, UDot | UDotAccSat), matches!(inst.op, SDot | SDotAccSat)];
                self.integer_dot(&operands, signed, ty).map(|sum| smallvec![sum])
            }
            IAddCarry | ISubBorrow | UMulExtended | SMulExtended => {
                let operands = self.operands(inst, 0..2)?;
                let members = operands.map(operands.0[0].len(), |args| {
                    self.require_alike(args, Kind::Int)?;
                    Some(self.with_high_part(inst.op, args[0], args[1]).into())
                });
                members.map(|(low, high): (Values, Values)| low.into_iter().chain(high).collect())
            }
            _ => return Ok(None),
        };
        if lanes.is_none() {
            refuse!("Op{:?} has the wrong number or types of operands", inst.op);
        }
        Ok(lanes)
    }

    fn all_operands(&mut self, inst: Instruction) -> Result<Operands> {
        self.operands(inst, 0..inst.operands.len())
    }

    fn core_lane(&mut self, op: Spv, ty: Ty, args: &[Value]) -> Option<Value> {
        use Spv::*;
        if matches!(op, BitCount | BitReverse | BitFieldInsert | BitFieldSExtract | BitFieldUExtract) {
            args.iter().all(|&arg| self.ty(arg).is_int() && ty.is_int()).then_some(())?;
        } else {
            self.require_alike(args, Kind::Float)?;
        }
        Some(match (op, args) {
            (FDiv, &[a, b]) => self.divide(a, b),
            (FRem, _) => self.float_function(Cl::fmod, args)?,
            (FMod, &[a, b]) => self.floored_remainder(a, b)?,
            (QuantizeToF16, &[x]) if self.ty(x) == Ty::F32 => self.core(op, Ty::F32, args),
            (BitCount, &[x]) => {
                let count = self.bit_count(x);
                self.resize(count, ty, false)
            }
            (BitReverse, &[x]) => self.bit_reverse(x),
            (BitFieldInsert, _) => self.insert_field(args.try_into().ok()?),
            (BitFieldSExtract | BitFieldUExtract, _) => {
                self.extract_field(args.try_into().ok()?, op == BitFieldSExtract)
            }
            _ => self.classify(op, args)?,
        })
    }

    fn conversion(
        &mut self,
        op: Spv,
        x: Value,
        to: Ty,
        mode: Option<Rounding>,
        saturate: bool,
    ) -> Option<Value> {
        use Spv::*;
        let signed = matches!(op, ConvertFToS | ConvertSToF | SConvert | SatConvertSToU);
        Some(match (op, self.ty(x).kind, to.kind) {
            (UConvert | SConvert, Kind::Int, Kind::Int) if saturate => {
                self.saturate_integer(x, signed, to, signed)
            }
            (UConvert | SConvert, Kind::Int, Kind::Int) => self.resize(x, to, signed),
            (SatConvertSToU | SatConvertUToS, Kind::Int, Kind::Int) => {
                self.saturate_integer(x, signed, to, !signed)
            }
            (ConvertFToU | ConvertFToS, Kind::Float, Kind::Int) => {
                self.float_to_integer(x, to, signed, mode.unwrap_or(Rounding::RTZ), saturate)
            }
            (ConvertSToF | ConvertUToF, Kind::Int, Kind::Float) => {
                self.integer_to_float(x, signed, to, mode.unwrap_or(Rounding::RTE))
            }
            (FConvert, Kind::Float, Kind::Float) => self.convert_float(x, to, mode.unwrap_or(Rounding::RTE)),
            _ => return None,
        })
    }
}
