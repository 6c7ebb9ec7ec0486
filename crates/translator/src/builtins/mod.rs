//! OpenCL's built-in functions and numeric conversions.
//!
//! Short ones are written straight into the IR. The others become calls, one for each lane, to the
//! scalar functions of the library in `shaders/builtins`, which the reader decodes like any other code.
//!
//! The IR does not check the operands of raw Vulkan operations, so the instructions' types are checked
//! here, in `core` and `extended`, and the other modules rely on that.

mod clang;
mod convert;
mod core;
mod extended;
mod float;
mod integer;
mod limbs;
mod lowering;
mod subnormal;
mod vector;
mod wide;

use rspirv::spirv::{GlslStd450Op as Glsl, Op as Spv};
use smallvec::{SmallVec, smallvec};

use crate::{
    Diagnostic, Target,
    ir::{BinOp, Kind, Ty, Value, Values},
    read::Reader,
    refuse,
    spirv::Instruction,
};
use lowering::Lowering;

type Result<T> = std::result::Result<T, Diagnostic>;

/// The library's Kernel SPIR-V modules.
pub(crate) static MODULES: &[&[u8]] = include!(concat!(env!("OUT_DIR"), "/modules.rs"));

/// Decodes an instruction, if it is a built-in function. An `OpExtInst` must be from `OpenCL.std`.
pub(crate) fn read(reader: &mut Reader, inst: Instruction) -> Result<Option<Values>> {
    Lowering::run(reader, |lowering| match inst.op {
        Spv::ExtInst => lowering.extended_instruction(inst).map(Some),
        _ => lowering.core_instruction(inst),
    })
}

/// Decodes an instruction, if it computes with an integer of unusual width.
pub(crate) fn read_wide(reader: &mut Reader, inst: Instruction) -> Result<Option<Values>> {
    if !reader.unit.types.has_wide_integers() {
        return Ok(None);
    }
    Lowering::run(reader, |lowering| lowering.wide_instruction(inst))
}

/// Decodes a call to a function that no module defines, if it stands for one of clang's built-ins.
pub(crate) fn read_clang(reader: &mut Reader, call: Instruction, name: &str) -> Result<Option<Values>> {
    Lowering::run(reader, |lowering| lowering.clang_function(call, name))
}

/// Decodes the library's call to a function that it does not define.
pub(crate) fn intrinsic(reader: &mut Reader, _: Instruction, name: &str, args: &[Value]) -> Result<Values> {
    Lowering::run(reader, |b| {
        Ok(smallvec![match (name, args) {
            ("__clinker_divide", &[dividend, divisor]) => b.device_divide(dividend, divisor),
            ("__clinker_sqrt", &[x]) => b.device_sqrt(x),
            ("__clinker_rough_divide", &[dividend, divisor]) => b.bin(BinOp::FDiv, dividend, divisor),
            ("__clinker_rough_sqrt", [_]) => b.device(Glsl::Sqrt, args),
            ("__clinker_exp2", [_]) => b.glsl(Glsl::Exp2, Ty::F32, args),
            ("__clinker_accurate_exp2", []) => b.reader.b.bool(b.target.accurate_exp2),
            ("__clinker_fuses_floats", []) => b.reader.b.bool(b.target.contracts(Ty::F32)),
            _ => refuse!("the library calls the undefined function `{name}`"),
        }])
    })
}

impl Target {
    /// Whether `a * b + c` is fused. A driver that splits `Fma` does so because fusing is slow.
    pub(crate) fn contracts(&self, ty: Ty) -> bool {
        self.fused_fma[ty.float_index()]
    }

    /// Whether programs without fast maths keep subnormal floats. A device that does not fuse has a faster product and
    /// sum for numbers that are flushed.
    pub fn has_subnormal_floats(&self) -> bool {
        self.keeps_subnormal_floats && self.contracts(Ty::F32)
    }

    /// Whether shaders ask for `DenormPreserve`. OpenCL needs it in the other widths, and in floats it can cost speed.
    pub(crate) fn preserves_denormals(&self, ty: Ty) -> bool {
        self.float_controls[ty.float_index()].denormals && (ty != Ty::F32 || self.keeps_subnormal_floats)
    }

    /// Whether some instruction multiplies and adds with one rounding.
    pub(crate) fn has_fma(&self, ty: Ty) -> bool {
        self.contracts(ty) || self.shader_fma[ty.float_index()]
    }
}

/// The scalar and vector operands of an instruction.
struct Operands(SmallVec<[Values; 4]>);

impl Operands {
    /// Maps the operands' lanes to `count` results. An operand with one lane serves for all.
    fn map<T: Extend<R> + Default, R>(
        &self,
        count: usize,
        mut each: impl FnMut(&[Value]) -> Option<R>,
    ) -> Option<T> {
        self.0.iter().all(|lanes| lanes.len() == count || lanes.len() == 1).then_some(())?;
        let mut results = T::default();
        for lane in 0..count {
            let args: Values = self.0.iter().map(|lanes| lanes[lane % lanes.len()]).collect();
            results.extend([each(&args)?]);
        }
        Some(results)
    }
}

impl Lowering<'_, '_> {
    /// The operands at `indices`, which must be scalars or vectors.
    fn operands(&mut self, inst: Instruction, indices: std::ops::Range<usize>) -> Result<Operands> {
        let operand = |index| {
            self.reader.unit.types.numeric(self.reader.operand_type(inst, index)?)?;
            self.reader.operand(inst, index)
        };
        Ok(Operands(indices.map(operand).collect::<Result<_>>()?))
    }

    /// `Some` if every value has the type `ty`, which is of this kind.
    fn require(&self, values: &[Value], ty: Ty, kind: Kind) -> Option<()> {
        (ty.kind == kind && values.iter().all(|&value| self.ty(value) == ty)).then_some(())
    }

    /// `Some` if the values have one type, which is of this kind.
    fn require_alike(&self, values: &[Value], kind: Kind) -> Option<()> {
        self.require(values, self.ty(*values.first()?), kind)
    }
}
