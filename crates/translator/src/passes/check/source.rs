//! Finds in the source the lines of accesses and the names of objects.

use rspirv::spirv::Op as Spv;
use rustc_hash::FxHashMap;

use crate::ir::{Builder, Op, Ty, Value};
use crate::link::{Linked, Storage, Unit};
use crate::spirv::Instruction;
use crate::{ArgKind, CheckInput, Declared, KernelInfo};

pub(super) struct Source<'a> {
    linked: &'a Linked,
    info: &'a KernelInfo,
    /// Each site at which the line changes, in order.
    lines: Vec<(u32, Option<Line<'a>>)>,
    /// The private variables, by site.
    variables: FxHashMap<u32, (&'a Unit, u32)>,
}

#[derive(Clone, Copy)]
struct Line<'a> {
    file: Instruction<'a>,
    number: u32,
}

impl<'a> Source<'a> {
    pub fn new(linked: &'a Linked, info: &'a KernelInfo) -> Source<'a> {
        let (mut lines, mut variables) = (Vec::new(), FxHashMap::default());
        for unit in &linked.units {
            for inst in unit.module.instructions() {
                let here = || linked.site(unit, inst);
                match (inst.op, inst.operands) {
                    (Spv::Line, &[file, number @ (1..), ..]) => {
                        let file = unit.module.definition(file).ok();
                        lines.push((here(), file.map(|file| Line { file, number })));
                    }
                    (Spv::Line | Spv::NoLine | Spv::FunctionEnd, _) => lines.push((here(), None)),
                    (Spv::Variable, _) => _ = variables.insert(here(), (unit, inst.id)),
                    _ => {}
                }
            }
        }
        Source { linked, info, lines, variables }
    }

    /// The file and line of a site.
    pub fn line(&self, site: u32) -> Option<(String, u32)> {
        let index = self.lines.partition_point(|&(start, _)| start < site).checked_sub(1)?;
        let Line { file, number } = self.lines[index].1?;
        Some((file.text(0).trim_start_matches("./").to_owned(), number))
    }

    /// Whether a pointer is the address of an object, or an argument that points into one.
    pub fn is_object(&self, op: Op) -> bool {
        match op {
            Op::Argument { index, .. } => {
                matches!(
                    self.info.args[index as usize].kind,
                    ArgKind::Global | ArgKind::Constant | ArgKind::Local
                )
            }
            _ => matches!(op, Op::Alloca { .. } | Op::Variable(_)),
        }
    }

    /// How the source names such a pointer's object, if work-items may share it and something may write it.
    pub fn declared(&self, op: Op) -> Option<Declared> {
        match op {
            Op::Argument { index, .. } => Some(Declared::Argument(index)),
            Op::Variable(id) => {
                let variable = self.linked.variable(id);
                (variable.storage != Storage::Constant).then_some(Declared::Variable(variable.size))
            }
            _ => None,
        }
    }

    /// How far into its object such a pointer is, and the object's size.
    pub fn extent(&self, b: &mut Builder, op: Op) -> [Value; 2] {
        let mut supplied = |which| super::input(b, which, Ty::I64);
        match op {
            Op::Argument { index, .. } if self.info.args[index as usize].kind == ArgKind::Local => {
                let size = supplied(CheckInput::ArgBytes(index));
                [b.u64(0), size]
            }
            Op::Argument { index, .. } => {
                [CheckInput::ArgStart(index), CheckInput::ArgBytes(index)].map(supplied)
            }
            Op::Alloca { size, .. } => [b.u64(0), b.u64(size.into())],
            Op::Variable(id) => [b.u64(0), b.u64(self.linked.variable(id).size.into())],
            _ => unreachable!("{op:?} is not an object"),
        }
    }

    /// What a report calls the object of such a pointer.
    pub fn name(&self, op: Op) -> String {
        let (space, variable) = match op {
            Op::Argument { index, .. } => return self.info.describe_arg(index),
            Op::Alloca { site, .. } => ("private", self.variables.get(&site).copied()),
            Op::Variable(id) => {
                let declared = |unit: &'a Unit| {
                    unit.variables.iter().find(|(_, known)| **known == id).map(|(&own, _)| (unit, own))
                };
                let space = match self.linked.variable(id).storage {
                    Storage::Constant => "constant",
                    Storage::Global => "global",
                    Storage::Local => "local",
                };
                (space, self.linked.units.iter().find_map(declared))
            }
            _ => unreachable!("{op:?} is not an object"),
        };
        match variable.and_then(|(unit, id)| unit.module.name(id)) {
            Some(name) => {
                // clang puts the kernel's name before those of its variables, and marks copies of parameters.
                let own = name.strip_prefix(&format!("{}.", self.info.name)).unwrap_or(&name);
                format!("{space} variable `{}`", own.trim_end_matches(".addr"))
            }
            None => format!("a {space} variable"),
        }
    }
}
