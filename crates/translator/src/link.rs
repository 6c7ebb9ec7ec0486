//! Joins modules: resolves symbols, applies specialization to types, and lays out variables.

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;
use std::mem::take;
use std::sync::{Arc, LazyLock};

use rspirv::spirv::{Decoration, ExecutionMode, LinkageType, Op, StorageClass};
use rustc_hash::FxHashMap;

use crate::ir::{FuncId, VarId};
use crate::read::{self, Initial};
use crate::spirv::{Instruction, Module, Types};
use crate::{Data, Diagnostic, Object, Target, builtins, limits, refuse};

/// The built-in functions, linked when a kernel first calls one.
pub(crate) static LIBRARY: LazyLock<Linked> = LazyLock::new(|| {
    let object = |bytes: &&[u8]| Object {
        module: Arc::new(Module::parse(bytes).expect("the embedded library is well formed")),
        spec_values: BTreeMap::new(),
    };
    let objects: Vec<_> = builtins::MODULES.iter().map(object).collect();
    Linked::new(&objects, &Target::default(), true).expect("the embedded library links")
});

/// An imported variable whose name starts like this is its own module's variable that has the rest for its
/// debug name. The front end lets an initializer point to its own variable, or to a later one, in this way.
const FORWARD_PREFIX: &str = "__clinker_forward.";

/// One module within a program.
pub(crate) struct Unit {
    pub module: Arc<Module>,
    pub spec_values: BTreeMap<u32, u64>,
    pub types: Types,
    pub variables: FxHashMap<u32, VarId>,
    /// It is part of the built-in library.
    pub library: bool,
    pub index: u32,
}

impl Unit {
    pub fn function(&self, id: u32) -> FuncId {
        FuncId { library: self.library, unit: self.index, id }
    }

    /// A variable's name for a message, with the place of its first use if that is known.
    fn describe_variable(&self, id: u32) -> String {
        format!("{}{}", self.module.describe(id), first_use(&self.module, id).unwrap_or_default())
    }

    /// The size, alignment and value type of an `OpVariable`.
    pub fn variable_layout(&self, inst: Instruction) -> Result<(u32, u32, u32), Diagnostic> {
        let (_, pointee) = self.types.pointer(inst.ty)?;
        let ty = self.types.get(pointee);
        let ty =
            ty.map_err(|error| error.within(format_args!("variable {}", self.describe_variable(inst.id))))?;
        let align = self.module.decoration(inst.id, Decoration::Alignment).unwrap_or(1).max(ty.align);
        if ty.size > limits::DATA_BYTES || u64::from(align) > limits::DATA_BYTES || !align.is_power_of_two() {
            refuse!("variable {} is too large, or badly aligned", self.describe_variable(inst.id));
        }
        Ok((ty.size as u32, align, pointee))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Storage {
    Constant,
    Global,
    Local,
}

/// A program-scope or `local` variable.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Variable {
    pub storage: Storage,
    pub size: u32,
    pub align: u32,
    /// Its place in the program's data, unless it is local.
    pub offset: u32,
}

/// Programs read small objects, and `local` arguments, through wider pointers than they declare them with.
pub(crate) const GENEROUS_ALIGN: u32 = 16;

/// The least alignment that a local or private object of this size is given.
pub(crate) fn generous_align(size: u32) -> u32 {
    size.min(GENEROUS_ALIGN).next_power_of_two()
}

/// Modules that can see each other's symbols.
pub(crate) struct Linked {
    pub units: Vec<Unit>,
    /// The exported functions.
    pub functions: FxHashMap<String, FuncId>,
    pub variables: Vec<Variable>,
    pub data: Data,
}

/// How C++ names the flag that says whether a function's `static` variable has been initialized.
const STATIC_GUARD_PREFIX: &str = "_ZGVZ";

/// The variables met so far. A symbol may be imported before the module that defines it is read.
#[derive(Default)]
struct Variables {
    definitions: Vec<Option<Variable>>,
    symbols: FxHashMap<String, u32>,
    /// The current unit's stand-ins for its own variables, with their names.
    forwards: Vec<(u32, String)>,
    /// The current unit has code that initializes variables, even `constant` ones.
    has_constructors: bool,
    /// For each definition with an initializer: its unit, the initializer and its offset.
    initializers: Vec<(u32, u32, u32)>,
    data: Data,
}

impl Linked {
    /// The site of an instruction: the position of one of its words, counted through all the program's modules.
    pub fn site(&self, unit: &Unit, inst: Instruction) -> u32 {
        let earlier = self.units[..unit.index as usize].iter().map(|unit| unit.module.word_count());
        earlier.fold(unit.module.position(inst), u32::saturating_add)
    }

    /// Links objects. In the library, the first definition of a symbol hides later ones.
    pub fn new(objects: &[Object], target: &Target, library: bool) -> Result<Linked, Diagnostic> {
        let mut functions = FxHashMap::default();
        let mut variables = Variables { data: Data { align: 1, ..Data::default() }, ..Variables::default() };
        let mut units = Vec::new();
        for (index, object) in objects.iter().enumerate() {
            let mut unit = Unit {
                module: object.module.clone(),
                spec_values: object.spec_values.clone(),
                types: Types::default(),
                variables: FxHashMap::default(),
                library,
                index: index as u32,
            };
            variables.has_constructors = false;
            for inst in object.module.declarations() {
                match inst.op {
                    Op::ExecutionMode if inst.word(1)? == ExecutionMode::Initializer as u32 => {
                        variables.has_constructors = true
                    }
                    Op::Function => export(&mut functions, &units, &unit, inst.id)?,
                    Op::Variable => variables.declare(&mut unit, inst)?,
                    Op::TypeArray => {
                        let length = read::evaluate(&unit, inst.word(1)?)?;
                        unit.types.declare(&object.module, inst, length)?;
                    }
                    Op::TypeCooperativeMatrixKHR => read::declare_matrix(&mut unit, inst, target)?,
                    _ => unit.types.declare(&object.module, inst, 0)?,
                }
            }
            resolve_forwards(&mut unit, take(&mut variables.forwards))?;
            units.push(unit);
        }

        let Variables { definitions, symbols, initializers, mut data, .. } = variables;
        if let Some((name, &index)) =
            symbols.iter().find(|&(_, &index)| definitions[index as usize].is_none())
        {
            let use_in = |unit: &Unit| {
                let (&id, _) = unit.variables.iter().find(|(_, variable)| variable.index == index)?;
                first_use(&unit.module, id)
            };
            let place = units.iter().find_map(use_in).unwrap_or_default();
            refuse!("undefined variable `{}`{place}", name.escape_debug());
        }
        let variables: Vec<Variable> = definitions.into_iter().flatten().collect();
        for (unit, initializer, start) in initializers {
            read::initial_values(&units[unit as usize], initializer, |offset, value| {
                store_initial(&mut data, &variables, start + offset as u32, value)
            })?;
        }
        data.relocations.sort_unstable();
        Ok(Linked { units, functions, variables, data })
    }

    /// This program, or the built-in library.
    pub fn side(&self, library: bool) -> &Linked {
        if library { &LIBRARY } else { self }
    }

    pub fn unit(&self, function: FuncId) -> &Unit {
        &self.side(function.library).units[function.unit as usize]
    }

    pub fn variable(&self, id: VarId) -> Variable {
        self.side(id.library).variables[id.index as usize]
    }

    /// The bits at an offset in a `constant` variable, unless they are part of an address.
    pub fn constant_bits(&self, id: VarId, offset: i64, size: u32) -> Option<u64> {
        let (variable, data) = (self.variable(id), &self.side(id.library).data);
        let offset = u32::try_from(offset).ok()?;
        (variable.storage == Storage::Constant && offset.checked_add(size)? <= variable.size).then_some(())?;
        let start = variable.offset + offset;
        let next_address = data.relocations.get(data.relocations.partition_point(|&at| at + 8 <= start));
        next_address.is_none_or(|&at| at >= start + size).then_some(())?;
        let bytes = &data.bytes[start as usize..][..size as usize];
        Some(bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)))
    }
}

fn resolve_forwards(unit: &mut Unit, forwards: Vec<(u32, String)>) -> Result<(), Diagnostic> {
    if forwards.is_empty() {
        return Ok(());
    }
    let named = unit.variables.iter().filter_map(|(&id, &variable)| Some((unit.module.name(id)?, variable)));
    let named: FxHashMap<String, VarId> = named.collect();
    for (id, name) in forwards {
        let Some(&variable) = named.get(&name) else {
            refuse!("undefined variable `{}`", name.escape_debug())
        };
        unit.variables.insert(id, variable);
    }
    Ok(())
}

/// Where a module first computes with the address of a variable.
fn first_use(module: &Module, id: u32) -> Option<String> {
    let code = module.instructions().skip_while(|inst| inst.op != Op::Function);
    let mut accesses = code.filter(|inst| inst.op != Op::Line && inst.op != Op::Function);
    accesses.find(|inst| inst.operands.first() == Some(&id)).map(|inst| module.place_of(inst))
}

fn export(
    functions: &mut FxHashMap<String, FuncId>,
    earlier: &[Unit],
    unit: &Unit,
    id: u32,
) -> Result<(), Diagnostic> {
    let Some((name, kind @ (LinkageType::Export | LinkageType::LinkOnceODR))) = unit.module.linkage(id)
    else {
        return Ok(());
    };
    let gives_way = |other: &FuncId| {
        let linkage = earlier.get(other.unit as usize).unwrap_or(unit).module.linkage(other.id);
        matches!(linkage, Some((_, LinkageType::LinkOnceODR)))
    };
    match functions.entry(name) {
        Entry::Vacant(slot) => drop(slot.insert(unit.function(id))),
        Entry::Occupied(_) if unit.library || kind == LinkageType::LinkOnceODR => {}
        Entry::Occupied(mut slot) if gives_way(slot.get()) => drop(slot.insert(unit.function(id))),
        Entry::Occupied(slot) => refuse!("function `{}` is defined twice", slot.key().escape_debug()),
    }
    Ok(())
}

fn store_initial(data: &mut Data, variables: &[Variable], at: u32, value: Initial) -> Result<(), Diagnostic> {
    let (bits, size) = match value {
        Initial::Bits(bits, size) => (bits, size),
        Initial::Address(id, offset) => {
            let target = variables[id.index as usize];
            if target.storage == Storage::Local {
                refuse!("a program-scope variable is initialized with a local address");
            }
            data.relocations.push(at);
            (offset.wrapping_add(target.offset.into()), 8)
        }
    };
    data.bytes[at as usize..][..size as usize].copy_from_slice(&bits.to_le_bytes()[..size as usize]);
    Ok(())
}

impl Variables {
    fn declare(&mut self, unit: &mut Unit, inst: Instruction) -> Result<(), Diagnostic> {
        if unit.module.name(inst.id).is_some_and(|name| name.starts_with(STATIC_GUARD_PREFIX)) {
            refuse!(
                "a function's `static` variable needs an initializer that is constant; declare it at program scope"
            );
        }
        let is_constant = unit.module.is_decorated(inst.id, Decoration::Constant);
        let storage = match StorageClass::from_u32(inst.word(0)?) {
            _ if unit.module.is_decorated(inst.id, Decoration::BuiltIn) => return Ok(()),
            Some(StorageClass::UniformConstant) if !self.has_constructors => Storage::Constant,
            Some(StorageClass::UniformConstant | StorageClass::CrossWorkgroup) => {
                if is_constant {
                    Storage::Constant
                } else {
                    Storage::Global
                }
            }
            Some(StorageClass::Workgroup) => Storage::Local,
            // llvm-spirv 15 leaves the texts of annotations here, unused.
            Some(StorageClass::Function) => return Ok(()),
            _ => refuse!("variable {} has an unsupported storage class", unit.module.describe(inst.id)),
        };
        let linkage = unit.module.linkage(inst.id);
        if let Some(name) = unit.module.name(inst.id).unwrap_or_default().strip_prefix(FORWARD_PREFIX) {
            self.forwards.push((inst.id, name.into()));
            return Ok(());
        }
        let fresh = self.definitions.len() as u32;
        let index =
            linkage.as_ref().map_or(fresh, |(name, _)| *self.symbols.entry(name.clone()).or_insert(fresh));
        if index == fresh {
            self.definitions.push(None);
        }
        unit.variables.insert(inst.id, VarId { library: unit.library, index });
        match (linkage, self.definitions[index as usize]) {
            (Some((_, LinkageType::Import)), _) | (Some((_, LinkageType::LinkOnceODR)), Some(_)) => {
                return Ok(());
            }
            (_, Some(_)) => refuse!("variable {} is defined twice", unit.module.describe(inst.id)),
            (_, None) => {}
        }

        let (size, align, pointee) = unit.variable_layout(inst)?;
        let mut variable = Variable { storage, size, align, offset: 0 };
        if storage != Storage::Local {
            let offset = self.data.bytes.len().next_multiple_of(align as usize);
            if offset as u64 + u64::from(size) > limits::DATA_BYTES {
                refuse!(
                    "with {}, program-scope variables need more than {} bytes",
                    unit.describe_variable(inst.id),
                    limits::DATA_BYTES
                );
            }
            variable.offset = offset as u32;
            self.data.bytes.resize(offset + size as usize, 0);
            self.data.align = self.data.align.max(align);
            let is_global = inst.word(0)? == StorageClass::CrossWorkgroup as u32;
            self.data.global_bytes += if is_global { size.into() } else { 0 };
            if let Some(&initializer) = inst.rest(1).first() {
                if unit.module.definition(initializer)?.ty != pointee {
                    refuse!("the initializer of {} has the wrong type", unit.module.describe(inst.id));
                }
                self.initializers.push((unit.index, initializer, variable.offset));
            }
        }
        self.definitions[index as usize] = Some(variable);
        Ok(())
    }
}
