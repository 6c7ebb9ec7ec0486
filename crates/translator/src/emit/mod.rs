//! Writes a lowered kernel as a Vulkan compute shader.
//!
//! Structuring moves blocks away from their dominators, so block parameters, and values used outside
//! the construct that defines them, go through function variables. Every driver turns those back into
//! SSA, as that is what GLSL compilers give it.

mod control;
mod images;
mod inputs;
mod instructions;
mod matrices;
mod memory;
mod nested_loops;
mod spin_locks;
mod structure;
mod switches;
mod version;
mod writer;

use rspirv::spirv::{AddressingModel, Capability, ExecutionMode, ExecutionModel, MemoryModel, Op as Spv};
use rustc_hash::FxHashMap;

use self::writer::{Id, Section, Writer, string};
use crate::ir::{Function, Op, Ty, Value};
use crate::passes::Kernel;
use crate::{Diagnostic, FloatControls, Layout, Target, refuse};

type Result<T> = std::result::Result<T, Diagnostic>;

struct Emitter<'a> {
    kernel: &'a Kernel<'a>,
    func: &'a Function,
    target: &'a Target,
    w: Writer,
    glsl: Id,
    /// The function's variables.
    variables: Section,
    /// The start of the function, where floating values are computed.
    prologue: Section,
    body: Section,
    /// Each value's id; zero until it is written.
    ids: Vec<Id>,
    /// The variable that holds a block parameter, or a value that is used outside its construct.
    homes: FxHashMap<Value, Id>,
    scopes: control::Scopes,
    inputs: inputs::Inputs,
    memory: memory::Memory,
    images: images::Images,
    /// Sub-group scope is named, though the kernel itself may not use sub-groups.
    has_subgroup_fence: bool,
}

pub(crate) fn emit(kernel: &mut Kernel, target: &Target) -> Result<Vec<u32>> {
    let steps = structure::structure(&mut kernel.func, target)?;
    let mut w = Writer::new(target.vulkan);
    let (glsl, main, entry) = (w.id(), w.id(), w.id());
    let mut emitter = Emitter {
        func: &kernel.func,
        inputs: inputs::Inputs::new(&mut w, kernel, target),
        memory: memory::Memory::new(&kernel.func),
        kernel,
        target,
        w,
        glsl,
        variables: Section::default(),
        prologue: Section::default(),
        body: Section::default(),
        ids: vec![0; kernel.func.values.len()],
        homes: FxHashMap::default(),
        scopes: control::Scopes::default(),
        images: images::Images::default(),
        has_subgroup_fence: false,
    };
    emitter.steps(&steps)?;

    let Emitter { mut w, kernel, variables, prologue, mut body, has_subgroup_fence, .. } = emitter;
    let void = w.ty(Ty::VOID);
    let mut head = Section::default();
    head.put(Spv::Function, &[void, main, 0, w.shared(Spv::TypeFunction, &[void])]);
    head.put(Spv::Label, &[entry]);
    body.put(Spv::FunctionEnd, &[]);
    check_features(&w, target)?;
    write_preamble(&mut w, target, &kernel.layout, [glsl, main]);
    if has_subgroup_fence {
        w.require(Capability::GroupNonUniform);
    }
    Ok(w.finish(&[head, variables, prologue, body]))
}

fn check_features(w: &Writer, target: &Target) -> Result<()> {
    let needs = [
        (Capability::Int8, target.int8, "8-bit integers"),
        (Capability::Int16, target.int16, "16-bit integers"),
        (Capability::Int64, target.int64, "64-bit integers"),
        (Capability::Float16, target.float16, "half precision"),
        (Capability::Float64, target.float64, "double precision"),
    ];
    match needs.iter().find(|&&(capability, present, _)| w.requires(capability) && !present) {
        Some((.., feature)) => refuse!("the device does not support {feature}"),
        None => Ok(()),
    }
}

fn write_preamble(w: &mut Writer, target: &Target, layout: &Layout, [glsl, main]: [Id; 2]) {
    w.require(Capability::Shader);
    w.require(Capability::PhysicalStorageBufferAddresses);
    let model = if target.memory_model { MemoryModel::Vulkan } else { MemoryModel::GLSL450 };
    if target.memory_model {
        w.require(Capability::VulkanMemoryModel);
        w.require(Capability::VulkanMemoryModelDeviceScope);
    }
    w.preamble.put_all(Spv::ExtInstImport, &[glsl], &string("GLSL.std.450"));
    w.preamble.put(Spv::MemoryModel, &[AddressingModel::PhysicalStorageBuffer64 as u32, model as u32]);
    let entry = [&[ExecutionModel::GLCompute as u32, main], &string("main")[..]].concat();
    w.preamble.put_all(Spv::EntryPoint, &entry, &w.interface);

    let mode = |w: &mut Writer, mode: ExecutionMode, operands: &[u32]| {
        w.preamble.put_all(Spv::ExecutionMode, &[main, mode as u32], operands);
    };
    // The `WorkgroupSize` constant overrides this.
    mode(w, ExecutionMode::LocalSize, &[1, 1, 1]);
    // A kernel that depends on the size of its sub-groups may also expect them to stay together without a barrier.
    let uses_subgroups = layout.subgroup_size.is_some() || w.requires(Capability::GroupNonUniform);
    if target.maximal_reconvergence && uses_subgroups {
        w.extensions.insert("SPV_KHR_maximal_reconvergence");
        mode(w, ExecutionMode::MaximallyReconvergesKHR, &[]);
    }
    // Each width's mode is named if it is wanted and used, or if it is tied to one that is.
    let mut name = |capability, execution_mode, choose: &dyn Fn(Ty, FloatControls) -> (bool, bool)| {
        let widths = [Ty::F16, Ty::F32, Ty::F64].into_iter().zip(target.float_controls);
        let choices: Vec<_> = widths
            .map(|(ty, controls)| {
                let (wanted, tied) = choose(ty, controls);
                (ty, wanted && w.uses(ty), tied)
            })
            .collect();
        let names_tied = choices.iter().any(|&(_, needed, tied)| needed && tied);
        for (ty, ..) in choices.into_iter().filter(|&(_, needed, tied)| needed || tied && names_tied) {
            w.require(capability);
            mode(w, execution_mode, &[ty.bits()]);
        }
    };
    name(Capability::SignedZeroInfNanPreserve, ExecutionMode::SignedZeroInfNanPreserve, &|_, controls| {
        (controls.special_values, false)
    });
    name(Capability::DenormPreserve, ExecutionMode::DenormPreserve, &|ty, controls| {
        (target.preserves_denormals(ty), controls.denormals_tied)
    });
    // Floats round to even unasked. Asking makes NVIDIA divide exactly, at under half the speed, and
    // keep denormals in some instructions but not in others.
    name(Capability::RoundingModeRTE, ExecutionMode::RoundingModeRTE, &|ty, controls| {
        (controls.round_to_even && ty != Ty::F32, controls.rounding_tied)
    });
}

impl Emitter<'_> {
    /// Appends an instruction with a result of the type with id `ty`.
    fn put_typed(&mut self, op: Spv, ty: Id, operands: &[u32]) -> Id {
        let id = self.w.id();
        self.body.put_all(op, &[ty, id], operands);
        id
    }

    /// Appends an instruction with a result.
    fn put(&mut self, op: Spv, ty: Ty, operands: &[u32]) -> Id {
        let ty = self.w.ty(ty);
        self.put_typed(op, ty, operands)
    }

    /// A new function variable of the type with id `ty`.
    fn variable(&mut self, ty: Id) -> Id {
        let class = rspirv::spirv::StorageClass::Function;
        let (pointer, id) = (self.w.pointer(class, ty), self.w.id());
        self.variables.put(Spv::Variable, &[pointer, id, class as u32]);
        id
    }

    /// The id by which a value can be used here.
    fn operand(&mut self, value: Value) -> Id {
        let inst = &self.func[value];
        if !inst.op.is_floating() && !self.scopes.sees(value) {
            return self.put(Spv::Load, inst.ty, &[self.homes[&value]]);
        }
        if self.ids[value.index()] == 0 {
            std::mem::swap(&mut self.body, &mut self.prologue);
            self.ids[value.index()] = match inst.op {
                Op::Const(bits) => self.w.constant(inst.ty, bits),
                // Drivers treat what is computed from `OpUndef` in ways of their own, even where its bits do not matter.
                Op::Undef => self.w.zero(inst.ty),
                Op::Input(input) => self.input(input),
                op => self.argument(op, inst.ty),
            };
            std::mem::swap(&mut self.body, &mut self.prologue);
        }
        self.ids[value.index()]
    }

    fn operands(&mut self, values: &[Value]) -> smallvec::SmallVec<[Id; 4]> {
        values.iter().map(|&value| self.operand(value)).collect()
    }
}
