//! Decodes one SPIR-V function into the IR.
//!
//! Every SPIR-V value becomes a list of scalar lanes, and every OpenCL operation becomes plain IR or a
//! call into the built-in library. Only blocks that can be reached are decoded.

mod arithmetic;
mod assembly;
mod atomics;
mod components;
mod composites;
mod constants;
mod control;
mod groups;
mod images;
mod intel_subgroups;
mod matrices;
mod memory;
mod work_items;

use rspirv::spirv::{FunctionParameterAttribute, Op as Spv, OpenclStd100Op};
use rustc_hash::FxHashMap;

pub(crate) use arithmetic::{binary, comparison};
pub(crate) use constants::{Initial, evaluate, initial_values};
pub(crate) use groups::subgroup;
pub(crate) use matrices::declare_matrix;
pub(crate) use memory::Pointer;
pub(crate) use work_items::{dispatch_group_id, global_id, group_items, group_linear_id, local_linear_id};

use crate::ir::{self, Block, Builder, FuncId, Function, Op, Ty, Value, Values};
use crate::link::{LIBRARY, Linked, Unit};
use crate::spirv::{Instruction, Shape};
use crate::{Diagnostic, Options, Target, builtins, limits, refuse};

type Result<T> = std::result::Result<T, Diagnostic>;

/// Decodes and verifies a function. Its parameters and results are the lanes of the source's.
pub(crate) fn function(linked: &Linked, id: FuncId, target: &Target, options: Options) -> Result<Function> {
    let unit = linked.unit(id);
    let mut func = Function::new();
    let mut reader = Reader::new(&mut func, unit, target);
    (reader.linked, reader.options) = (Some(linked.side(id.library)), options);
    let within =
        |error: Diagnostic, place| error.within(format_args!("function {}{place}", unit.module.quote(id.id)));
    if let Err(error) = reader.body(id.id) {
        let place =
            reader.current.map_or_else(|| unit.module.place(id.id), |inst| unit.module.place_of(inst));
        return Err(within(error, place));
    }
    ir::verify(&mut func).map_err(|error| within(error, unit.module.place(id.id)))?;
    Ok(func)
}

/// The state of decoding one function.
pub(crate) struct Reader<'a> {
    pub b: Builder<'a>,
    pub unit: &'a Unit,
    pub target: &'a Target,
    pub options: Options,
    /// Absent while constants are evaluated during linking.
    linked: Option<&'a Linked>,
    values: FxHashMap<u32, Values>,
    /// For the vector built-ins that were loaded, what a dimension past the third reads as.
    past_last_dimension: FxHashMap<u32, u64>,
    blocks: FxHashMap<u32, Block>,
    /// Labels that an edge leads to and that are not decoded yet.
    pending: Vec<u32>,
    /// The instruction of the function's body that is being decoded.
    current: Option<Instruction<'a>>,
    /// A constant is being decoded, so the ids that it reads are known already.
    in_constant: bool,
    /// The scalars that have been used or made, towards [`limits::SCALAR_USES`].
    scalar_uses: usize,
}

impl<'a> Reader<'a> {
    fn new(func: &'a mut Function, unit: &'a Unit, target: &'a Target) -> Reader<'a> {
        Reader {
            b: Builder::new(func),
            unit,
            target,
            options: Options::default(),
            linked: None,
            values: FxHashMap::default(),
            past_last_dimension: FxHashMap::default(),
            blocks: FxHashMap::default(),
            pending: Vec::new(),
            current: None,
            in_constant: false,
            scalar_uses: 0,
        }
    }

    /// Whether the user allowed float arithmetic to be fused and reordered here.
    pub fn relaxed(&self) -> bool {
        self.options.fast_math && !self.unit.library
    }

    /// The lanes of an id.
    pub fn value(&mut self, id: u32) -> Result<Values> {
        let lanes = match self.values.get(&id) {
            Some(lanes) => lanes.clone(),
            None => self.constant(id)?,
        };
        self.count_uses(lanes.len())?;
        Ok(lanes)
    }

    /// Copying a large value, or rebuilding a constant, adds no instruction but costs time and memory.
    fn count_uses(&mut self, scalars: usize) -> Result<()> {
        self.scalar_uses += scalars.max(1);
        if self.scalar_uses > limits::SCALAR_USES {
            refuse!("the function uses scalars more than {} times", limits::SCALAR_USES);
        }
        Ok(())
    }

    /// The lanes of an operand.
    pub fn operand(&mut self, inst: Instruction, index: usize) -> Result<Values> {
        self.value(inst.word(index)?)
    }

    /// An operand that must have one lane.
    pub fn scalar(&mut self, inst: Instruction, index: usize) -> Result<Value> {
        if self.unit.types.has_wide_integers()
            && let Shape::Wide(bits) = self.unit.types.get(self.operand_type(inst, index)?)?.shape
        {
            refuse!("Op{:?} is not supported on integers of {bits} bits", inst.op);
        }
        match self.operand(inst, index)?[..] {
            [value] => Ok(value),
            _ => refuse!("operand {index} of Op{:?} is not a scalar", inst.op),
        }
    }

    /// An operand that must be a scalar integer, resized to `ty` without sign.
    pub fn integer(&mut self, inst: Instruction, index: usize, ty: Ty) -> Result<Value> {
        let value = self.scalar(inst, index)?;
        Ok(self.b.resize(value, ty, false))
    }

    /// The type id of an operand.
    pub fn operand_type(&self, inst: Instruction, index: usize) -> Result<u32> {
        Ok(self.unit.module.definition(inst.word(index)?)?.ty)
    }

    /// The lane type and lane count of an instruction's scalar or vector result.
    pub fn result(&self, inst: Instruction) -> Result<(Ty, usize)> {
        self.unit.types.numeric(inst.ty)
    }

    /// Computes each lane of the result from that lane of the operands at `indices`. An operand with
    /// one lane serves for all. `each` also gets the result's lane type.
    pub fn lanewise<const N: usize>(
        &mut self,
        inst: Instruction,
        indices: [usize; N],
        mut each: impl FnMut(&mut Self, Ty, [Value; N]) -> Result<Value>,
    ) -> Result<Values> {
        let types = self.unit.types.lanes(inst.ty)?;
        let mut operands = indices.map(|_| Values::new());
        for (lanes, index) in operands.iter_mut().zip(indices) {
            *lanes = self.operand(inst, index)?;
            if lanes.len() != types.len() && lanes.len() != 1 {
                refuse!("operand {index} of Op{:?} has the wrong number of components", inst.op);
            }
        }
        let args = |lane: usize| operands.each_ref().map(|lanes| lanes[lane % lanes.len()]);
        types.iter().enumerate().map(|(lane, &(ty, _))| each(self, ty, args(lane))).collect()
    }

    /// Calls a function that the built-in library exports.
    pub fn call_library(&mut self, name: &str, args: &[Value]) -> Result<Values> {
        let found = self.linked.and_then(|_| LIBRARY.functions.get(name));
        let Some(&callee) = found else { refuse!("built-in function `{name}` is not available here") };
        self.emit_call(callee, &LIBRARY.units[callee.unit as usize], args)
    }

    fn emit_call(&mut self, callee: FuncId, unit: &Unit, args: &[Value]) -> Result<Values> {
        let results = unit.types.lanes(unit.module.definition(callee.id)?.ty)?;
        let call = self.b.emit(Op::Call(callee), Ty::VOID, args);
        Ok(results.iter().zip(0..).map(|(&(ty, _), lane)| self.b.emit(Op::Lane(lane), ty, &[call])).collect())
    }

    fn call(&mut self, inst: Instruction) -> Result<Values> {
        let (module, id) = (&self.unit.module, inst.word(0)?);
        let mut args = Values::new();
        for (param, index) in module.params(id)?.zip(1..) {
            if module.has_attribute(param.id, FunctionParameterAttribute::ByVal) {
                args.push(self.private_copy(inst, index, param)?);
            } else {
                args.extend(self.operand(inst, index)?);
            }
        }
        if module.first_label(id)?.is_some() {
            return self.emit_call(self.unit.function(id), self.unit, &args);
        }
        let name = module.linkage(id).map(|(name, _)| name).unwrap_or_default();
        match self.linked.and_then(|linked| Some((linked, *linked.functions.get(&name)?))) {
            Some((linked, callee)) => self.emit_call(callee, linked.unit(callee), &args),
            None if self.unit.library => builtins::intrinsic(self, inst, &name, &args),
            None if name == "__clinker_clock" => Ok([self.clock(inst, 1)?][..].into()),
            None if name.contains("__clinker_matrix_") => matrices::call(self, inst, &name),
            None if name.contains("U7_AtomicDh") => atomics::call_on_half(self, inst, &name),
            None => match builtins::read_clang(self, inst, &name)? {
                Some(lanes) => Ok(lanes),
                None => refuse!("undefined function {}", module.describe(id)),
            },
        }
    }

    fn extended(&mut self, inst: Instruction) -> Result<Option<Values>> {
        let set = self.unit.module.definition(inst.word(0)?)?.text(0);
        if set.starts_with("NonSemantic.") || set.contains("DebugInfo") || set == "SPIRV.debug" {
            return Ok(Some(Values::new()));
        }
        if set != "OpenCL.std" {
            refuse!("instruction set `{}` is not supported", set.escape_debug());
        }
        if inst.word(1)? != OpenclStd100Op::printf as u32 {
            return builtins::read_wide(self, inst)?
                .map_or_else(|| builtins::read(self, inst), |lanes| Ok(Some(lanes)));
        }
        let mut args = Values::new();
        for index in 2..inst.operands.len() {
            let (ty, mut lanes) = (self.operand_type(inst, index)?, self.operand(inst, index)?);
            // No conversion prints more than 64 bits.
            match self.unit.types.integer_bits(ty) {
                Ok(_) => lanes.truncate(1),
                Err(_) => _ = self.unit.types.numeric(ty)?,
            }
            args.push(self.b.pack(&lanes));
        }
        Ok(Some([self.b.emit(Op::Printf, Ty::I32, &args)][..].into()))
    }

    /// Decodes an instruction that does not end a block, and checks its result against its type.
    fn instruction(&mut self, inst: Instruction) -> Result<Values> {
        type Family = fn(&mut Reader, Instruction) -> Result<Option<Values>>;
        const FAMILIES: [Family; 11] = [
            builtins::read_wide,
            memory::read,
            matrices::read,
            arithmetic::read,
            composites::read,
            atomics::read,
            groups::read,
            intel_subgroups::read,
            images::read,
            builtins::read,
            assembly::read,
        ];
        let first_new = self.b.func.values.len();
        let lanes = match inst.op {
            Spv::FunctionCall => Some(self.call(inst)?),
            Spv::ExtInst => self.extended(inst)?,
            _ => FAMILIES.iter().find_map(|family| family(self, inst).transpose()).transpose()?,
        };
        let Some(lanes) = lanes else { refuse!("Op{:?} is not supported", inst.op) };
        self.place_barriers(inst, first_new);
        if inst.ty != 0 {
            let expected = self.unit.types.lanes(inst.ty)?;
            if !lanes.iter().map(|&lane| self.b.ty(lane)).eq(expected.iter().map(|&(ty, _)| ty)) {
                refuse!("the result of Op{:?} does not suit its type", inst.op);
            }
        }
        self.count_uses(lanes.len())?;
        if self.b.func.values.len() > limits::INSTRUCTIONS {
            refuse!("the function has more than {} instructions", limits::INSTRUCTIONS);
        }
        Ok(lanes)
    }
}
