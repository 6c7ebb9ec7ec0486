//! Decodes the `OpenCL.std` instructions, and makes the memory accesses of those that have any.

use rspirv::spirv::{FPRoundingMode as Rounding, OpenclStd100Op as Cl};

use super::{Lowering, Operands, Result};
use crate::{
    ir::{CmpOp, Kind, Mem, Op, Ty, Value, Values},
    refuse,
    spirv::Instruction,
};

/// The index of the first operand after the instruction set and the instruction's number.
const FIRST: usize = 2;

/// Where the lanes of a `vload` or `vstore` are.
struct Span {
    start: Value,
    mem: Mem,
    element: Ty,
}

impl Lowering<'_, '_> {
    pub fn extended_instruction(&mut self, inst: Instruction) -> Result<Values> {
        use Cl::*;
        let number = inst.word(1)?;
        let Some(op) = Cl::from_u32(number) else { refuse!("OpenCL.std has no instruction {number}") };
        let lanes = match op {
            prefetch => Some(Values::new()),
            vloadn | vload_half | vload_halfn | vloada_halfn => self.load_vector(inst, op)?,
            vstoren | vstore_half | vstore_half_r | vstore_halfn | vstore_halfn_r | vstorea_halfn
            | vstorea_halfn_r => self.store_vector(inst, op)?.map(|()| Values::new()),
            fract | frexp | lgamma_r | modf | remquo | sincos => self.store_second_result(inst, op)?,
            _ => {
                let (operands, (ty, count)) =
                    (self.operands(inst, FIRST..inst.operands.len())?, self.reader.result(inst)?);
                self.pure_function(op, &operands, ty, count)
            }
        };
        match lanes {
            Some(lanes) => Ok(lanes),
            None => refuse!("`{op:?}` has the wrong number or types of operands"),
        }
    }

    fn pure_function(&mut self, op: Cl, operands: &Operands, ty: Ty, count: usize) -> Option<Values> {
        use Cl::*;
        match op {
            cross | distance | length | normalize | fast_distance | fast_length | fast_normalize => {
                self.require(&operands.0.concat(), ty, Kind::Float)?;
                operands.0.iter().all(|lanes| lanes.len() == operands.0[0].len()).then_some(())?;
                self.geometric_function(op, &operands.0)
            }
            shuffle | shuffle2 => {
                let (mask, sources) = operands.0.split_last()?;
                let lanes = sources.concat();
                self.require_alike(mask, Kind::Int).filter(|()| lanes.len().is_power_of_two())?;
                Some(mask.iter().map(|&index| self.pick_lane(&lanes, index)).collect())
            }
            _ => operands.map(count, |args| self.function_lane(op, ty, args, count > 1)),
        }
    }

    fn function_lane(&mut self, op: Cl, ty: Ty, args: &[Value], vector: bool) -> Option<Value> {
        use Cl::*;
        Some(match (op, args) {
            (select, &[no, yes, test]) => {
                self.require_alike(&[test], Kind::Int)?;
                let taken = if vector { self.has_sign(test) } else { self.cmp_imm(CmpOp::Ne, test, 0) };
                self.select(taken, yes, no)
            }
            (bitselect, &[clear, set, mask]) => {
                self.require(args, ty, Kind::Int).or(self.require(args, ty, Kind::Float))?;
                self.bit_select(clear, set, mask)
            }
            (s_upsample | u_upsample, &[high, low]) => self.emit(Op::Join, ty, &[low, high]),
            (ldexp | pown | rootn, &[x, n]) => {
                self.require(&[x], ty, Kind::Float).and(self.require(&[n], Ty::I32, Kind::Int))?;
                self.function_with_integer(op, x, n)
            }
            (ilogb, &[x]) => self.require_alike(args, Kind::Float).map(|()| self.ilogb(x))?,
            (nan, &[code]) if ty.is_float() => {
                self.require_alike(args, Kind::Int).map(|()| self.nan(code, ty))?
            }
            _ if ty.is_int() => {
                self.require(args, ty, Kind::Int).and_then(|()| self.integer_function(op, args))?
            }
            _ => self.require(args, ty, Kind::Float).and_then(|()| self.float_function(op, args))?,
        })
    }

    fn store_second_result(&mut self, inst: Instruction, op: Cl) -> Result<Option<Values>> {
        let last = inst.operands.len() - 1;
        let (operands, (ty, count)) = (self.operands(inst, FIRST..last)?, self.reader.result(inst)?);
        let pointer = self.reader.pointer(inst, last)?;
        let results = operands.map(count, |args| {
            self.require(args, ty, Kind::Float)?;
            Some(self.function_with_two_results(op, args)?.into())
        });
        let Some((returned, stored)): Option<(Values, Values)> = results else { return Ok(None) };
        let element = self.ty(stored[0]);
        self.store_lanes(Span { start: pointer.address, mem: pointer.mem, element }, &stored);
        Ok(Some(returned))
    }

    /// The memory that the offset at operand `index`, and the pointer after it, refer to.
    fn span(
        &mut self,
        inst: Instruction,
        index: usize,
        element: Ty,
        count: usize,
        aligned: bool,
    ) -> Result<Span> {
        let (offset, pointer) = (self.reader.scalar(inst, index)?, self.reader.pointer(inst, index + 1)?);
        let stride = element.size() * if aligned { count.next_power_of_two() } else { count } as u32;
        let mem = Mem { align: if aligned { stride } else { element.size() }, ..pointer.mem };
        Ok(Span { start: self.ptr_index(pointer.address, offset, stride.into()), mem, element })
    }

    fn lane_address(&mut self, span: &Span, lane: usize) -> (Value, Mem) {
        let offset = lane as u64 * u64::from(span.element.size());
        (self.ptr_offset(span.start, offset), span.mem.at(offset))
    }

    fn store_lanes(&mut self, span: Span, lanes: &[Value]) {
        for (lane, &value) in lanes.iter().enumerate() {
            let (address, mem) = self.lane_address(&span, lane);
            self.store(address, value, mem);
        }
    }

    fn load_vector(&mut self, inst: Instruction, op: Cl) -> Result<Option<Values>> {
        let (ty, count) = self.reader.result(inst)?;
        let halves = op != Cl::vloadn;
        if halves && !ty.is_float() {
            return Ok(None);
        }
        let span =
            self.span(inst, FIRST, if halves { Ty::I16 } else { ty }, count, op == Cl::vloada_halfn)?;
        let load = |lane| {
            let (address, mem) = self.lane_address(&span, lane);
            self.load(span.element, address, mem)
        };
        let mut lanes: Values = (0..count).map(load).collect();
        for lane in lanes.iter_mut().filter(|_| halves) {
            let float = self.decode_half(*lane);
            *lane = self.convert_float(float, ty, Rounding::RTE);
        }
        Ok(Some(lanes))
    }

    fn store_vector(&mut self, inst: Instruction, op: Cl) -> Result<Option<()>> {
        use Cl::*;
        let mut lanes = self.operands(inst, FIRST..FIRST + 1)?.0.remove(0);
        if op != vstoren {
            let mode = match op {
                vstore_half_r | vstore_halfn_r | vstorea_halfn_r => Rounding::from_u32(inst.word(FIRST + 3)?),
                _ => Some(Rounding::RTE),
            };
            let (Some(mode), Ty::F32 | Ty::F64) = (mode, self.ty(lanes[0])) else { return Ok(None) };
            lanes.iter_mut().for_each(|lane| *lane = self.encode_half(*lane, mode));
        }
        let aligned = matches!(op, vstorea_halfn | vstorea_halfn_r);
        let span = self.span(inst, FIRST + 1, self.ty(lanes[0]), lanes.len(), aligned)?;
        self.store_lanes(span, &lanes);
        Ok(Some(()))
    }
}
