//! Finds a module's kernels and describes their arguments.

use rspirv::spirv::{Decoration, ExecutionMode, FunctionParameterAttribute as Attribute, Op, StorageClass};
use rustc_hash::FxHashMap;

use crate::link::Unit;
use crate::spirv::{Instruction, Module, Shape};
use crate::{Arg, ArgKind, Diagnostic, KernelInfo, limits, read, refuse};

/// Each kernel of a unit, with the id of the function that holds its code.
pub(crate) fn find(unit: &Unit) -> Result<Vec<(KernelInfo, u32)>, Diagnostic> {
    let module = &*unit.module;
    let mut modes = FxHashMap::<u32, Vec<Instruction>>::default();
    // llvm-spirv keeps type names in strings of the form `kernel_arg_type.KERNEL.int*,float,`.
    let mut lists = FxHashMap::default();
    for inst in module.declarations() {
        match inst.op {
            Op::ExecutionMode | Op::ExecutionModeId => modes.entry(inst.word(0)?).or_default().push(inst),
            Op::String => {
                let text = inst.text(0);
                if let Some((second_dot, _)) = text.match_indices('.').nth(1) {
                    lists.insert(text[..second_dot].to_owned(), text[second_dot + 1..].to_owned());
                }
            }
            _ => {}
        }
    }

    let mut kernels = Vec::new();
    for entry in module.declarations().filter(|inst| inst.op == Op::EntryPoint) {
        let (wrapper, name) = (entry.word(1)?, entry.text(2));
        let function = wrapped_function(module, wrapper)?.unwrap_or(wrapper);
        let list = |kind| lists.get(&format!("{kind}.{name}")).map(|list| list.split_terminator(','));
        let (mut types, mut qualifiers) = (list("kernel_arg_type"), list("kernel_arg_type_qual"));
        let mut args = Vec::new();
        for (param, outer) in module.params(function)?.zip(module.params(wrapper)?) {
            let qualifiers = qualifiers.as_mut().and_then(Iterator::next);
            let qualified =
                |word, otherwise| qualifiers.map_or(otherwise, |all| all.split(' ').any(|one| one == word));
            args.push(Arg {
                kind: arg_kind(unit, param)?,
                name: module.name(param.id).or_else(|| module.name(outer.id)),
                type_name: types.as_mut().and_then(Iterator::next).map(str::to_owned),
                is_const: qualified("const", module.has_attribute(param.id, Attribute::NoWrite)),
                is_restrict: qualified("restrict", module.has_attribute(param.id, Attribute::NoAlias)),
                is_volatile: qualified("volatile", module.is_decorated(param.id, Decoration::Volatile)),
            });
        }
        let mut info = KernelInfo { name, args, ..KernelInfo::default() };
        for &mode in modes.get(&wrapper).into_iter().flatten() {
            apply_mode(unit, mode, &mut info)?;
        }
        // `VecTypeHint` has no signedness, so the front end repeats the attribute as an annotation.
        let declared = module
            .annotation_texts(function)
            .find_map(|text| Some(text.strip_prefix("vec_type_hint(")?.strip_suffix(')')?.to_owned()));
        info.vec_type_hint = declared.or(info.vec_type_hint);
        kernels.push((info, function));
    }
    Ok(kernels)
}

/// The function to which an entry point only hands its parameters, as llvm-spirv's do. Calling it
/// directly saves a copy of each struct argument.
fn wrapped_function(module: &Module, entry: u32) -> Result<Option<u32>, Diagnostic> {
    let params: Vec<u32> = module.params(entry)?.map(|param| param.id).collect();
    let body: Vec<_> = module.after(entry, Op::Function)?.skip(params.len() + 1).take(3).collect();
    let [call @ Instruction { op: Op::FunctionCall, .. }, Instruction { op: Op::Return, .. }] = body[..]
    else {
        return Ok(None);
    };
    let callee = call.word(0)?;
    let same_signature = module.definition(callee)?.word(1)? == module.definition(entry)?.word(1)?;
    let by_value = |id| module.has_attribute(id, Attribute::ByVal);
    let forwards = call.rest(1) == params
        && same_signature
        && module.first_label(callee)?.is_some()
        && module.params(callee)?.zip(&params).all(|(inner, &outer)| by_value(inner.id) == by_value(outer))
        && params.iter().all(|&param| module.name(param).is_none() || module.name(entry).is_none());
    Ok(forwards.then_some(callee))
}

fn arg_kind(unit: &Unit, param: Instruction) -> Result<ArgKind, Diagnostic> {
    let value = |ty| match unit.types.get(ty)?.size {
        size @ ..=limits::ARGUMENT_BYTES => Ok(ArgKind::Value { size: size as u32 }),
        _ => refuse!("a kernel argument is larger than {} bytes", limits::ARGUMENT_BYTES),
    };
    match unit.types.get(param.ty)?.shape {
        Shape::Pointer { class: StorageClass::CrossWorkgroup, .. } => Ok(ArgKind::Global),
        Shape::Pointer { class: StorageClass::UniformConstant, .. } => Ok(ArgKind::Constant),
        Shape::Pointer { class: StorageClass::Workgroup, .. } => Ok(ArgKind::Local),
        Shape::Pointer { class: StorageClass::Function, pointee } => value(pointee),
        Shape::Image(shape, access) => Ok(ArgKind::Image(shape, access)),
        Shape::Sampler => Ok(ArgKind::Sampler),
        Shape::Scalar(_) | Shape::Wide(_) | Shape::Sequence { .. } | Shape::Struct(_) => value(param.ty),
        _ => refuse!("kernel argument {} has an unsupported type", unit.module.describe(param.id)),
    }
}

fn apply_mode(unit: &Unit, inst: Instruction, info: &mut KernelInfo) -> Result<(), Diagnostic> {
    let operand = |index: usize| match inst.word(2 + index)? {
        id if inst.op == Op::ExecutionModeId => Ok(read::evaluate(unit, id)? as u32),
        literal => Ok::<_, Diagnostic>(literal),
    };
    let size = || Ok::<_, Diagnostic>(Some([operand(0)?, operand(1)?, operand(2)?]));
    match ExecutionMode::from_u32(inst.word(1)?) {
        Some(ExecutionMode::LocalSize | ExecutionMode::LocalSizeId) => info.required_group_size = size()?,
        Some(ExecutionMode::LocalSizeHint | ExecutionMode::LocalSizeHintId) => info.group_size_hint = size()?,
        Some(ExecutionMode::SubgroupsPerWorkgroup | ExecutionMode::SubgroupsPerWorkgroupId) => {
            info.required_subgroups = Some(operand(0)?);
        }
        Some(ExecutionMode::Initializer) if !info.args.is_empty() => {
            refuse!("initializer `{}` has parameters", info.name.escape_debug())
        }
        Some(ExecutionMode::Initializer) => info.is_initializer = true,
        Some(ExecutionMode::SubgroupSize) => info.required_subgroup_size = Some(operand(0)?),
        Some(ExecutionMode::VecTypeHint) => {
            let (lanes, kind) = (operand(0)? >> 16, operand(0)? as usize & 0xffff);
            let name = ["char", "short", "int", "long", "half", "float", "double"].get(kind);
            info.vec_type_hint =
                name.map(|&name| if lanes > 1 { format!("{name}{lanes}") } else { name.into() });
        }
        _ => {}
    }
    if info.required_group_size.is_some_and(|size| size.contains(&0)) {
        refuse!("kernel `{}` requires an empty work-group", info.name.escape_debug());
    }
    Ok(())
}
