//! The sections of a Vulkan SPIR-V module, with its types and constants written once each.

use std::collections::BTreeSet;

use rspirv::spirv::{self, Capability, Decoration, Op as Spv, StorageClass};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::Vulkan;
use crate::ir::{Kind, Ty};

pub(super) type Id = u32;

/// A run of instructions.
#[derive(Default)]
pub(super) struct Section(pub Vec<u32>);

impl Section {
    /// Appends an instruction whose operands are `head` and then `tail`.
    pub fn put_all(&mut self, op: Spv, head: &[u32], tail: &[u32]) {
        self.0.push(((1 + head.len() + tail.len()) as u32) << 16 | op as u32);
        self.0.extend(head);
        self.0.extend(tail);
    }

    pub fn put(&mut self, op: Spv, operands: &[u32]) {
        self.put_all(op, operands, &[]);
    }
}

/// A string literal's words.
pub(super) fn string(text: &str) -> Vec<u32> {
    let mut bytes = text.as_bytes().to_vec();
    bytes.resize((bytes.len() + 1).next_multiple_of(4), 0);
    bytes.as_chunks().0.iter().map(|&chunk| u32::from_le_bytes(chunk)).collect()
}

#[derive(Default)]
pub(super) struct Writer {
    vulkan: Vulkan,
    last_id: Id,
    capabilities: BTreeSet<Capability>,
    pub extensions: BTreeSet<&'static str>,
    /// What goes between the extensions and the decorations.
    pub preamble: Section,
    decorations: Section,
    globals: Section,
    /// The module-level variables, which the entry point must list.
    pub interface: Vec<Id>,
    types: FxHashMap<Ty, Id>,
    shared: FxHashMap<(Spv, SmallVec<[u32; 4]>), Id>,
}

impl Writer {
    pub fn new(vulkan: Vulkan) -> Writer {
        Writer { vulkan, ..Writer::default() }
    }

    pub fn id(&mut self) -> Id {
        self.last_id += 1;
        self.last_id
    }

    pub fn require(&mut self, capability: Capability) {
        self.capabilities.insert(capability);
        self.extensions.extend(self.vulkan.extension_for(capability));
    }

    pub fn requires(&self, capability: Capability) -> bool {
        self.capabilities.contains(&capability)
    }

    pub fn decorate(&mut self, id: Id, decoration: Decoration, operands: &[u32]) {
        self.decorations.put_all(Spv::Decorate, &[id, decoration as u32], operands);
    }

    pub fn decorate_member(&mut self, id: Id, member: u32, decoration: Decoration, operands: &[u32]) {
        self.decorations.put_all(Spv::MemberDecorate, &[id, member, decoration as u32], operands);
    }

    /// A new type, distinct from any other, as a type with decorations must be.
    pub fn distinct_type(&mut self, op: Spv, operands: &[u32]) -> Id {
        let id = self.id();
        self.globals.put_all(op, &[id], operands);
        id
    }

    /// A new constant or variable.
    pub fn global(&mut self, op: Spv, ty: Id, operands: &[u32]) -> Id {
        let id = self.id();
        self.globals.put_all(op, &[ty, id], operands);
        id
    }

    /// The one type, or constant of the type `operands[0]`, with these operands.
    pub fn shared(&mut self, op: Spv, operands: &[u32]) -> Id {
        let key = (op, operands.into());
        if let Some(&id) = self.shared.get(&key) {
            return id;
        }
        let id = if op.is_type() {
            self.distinct_type(op, operands)
        } else {
            self.global(op, operands[0], &operands[1..])
        };
        self.shared.insert(key, id);
        id
    }

    pub fn ty(&mut self, ty: Ty) -> Id {
        if let Some(&id) = self.types.get(&ty) {
            return id;
        }
        let id = match ty.kind {
            _ if ty.lanes > 1 => {
                let lane = self.ty(ty.lane());
                self.shared(Spv::TypeVector, &[lane, ty.lanes.into()])
            }
            Kind::Void => self.shared(Spv::TypeVoid, &[]),
            Kind::Bool => self.shared(Spv::TypeBool, &[]),
            Kind::Int | Kind::Ptr => self.shared(Spv::TypeInt, &[ty.bits(), 0]),
            Kind::Float => self.shared(Spv::TypeFloat, &[ty.bits()]),
        };
        self.require(match ty {
            Ty::I8 => Capability::Int8,
            Ty::I16 => Capability::Int16,
            Ty::I64 => Capability::Int64,
            Ty::F16 => Capability::Float16,
            Ty::F64 => Capability::Float64,
            _ => Capability::Shader,
        });
        self.types.insert(ty, id);
        id
    }

    pub fn uses(&self, ty: Ty) -> bool {
        self.types.contains_key(&ty)
    }

    pub fn pointer(&mut self, class: StorageClass, pointee: Id) -> Id {
        self.shared(Spv::TypePointer, &[class as u32, pointee])
    }

    pub fn constant(&mut self, ty: Ty, bits: u64) -> Id {
        let id = self.ty(ty);
        match ty {
            Ty::BOOL => self.shared(if bits == 0 { Spv::ConstantFalse } else { Spv::ConstantTrue }, &[id]),
            Ty::PAIR => {
                let [low, high] = [bits as u32, (bits >> 32) as u32].map(|word| self.u32(word));
                self.shared(Spv::ConstantComposite, &[id, low, high])
            }
            Ty { bytes: 8, .. } => self.shared(Spv::Constant, &[id, bits as u32, (bits >> 32) as u32]),
            _ => self.shared(Spv::Constant, &[id, bits as u32]),
        }
    }

    pub fn zero(&mut self, ty: Ty) -> Id {
        let ty = self.ty(ty);
        self.shared(Spv::ConstantNull, &[ty])
    }

    pub fn u32(&mut self, value: u32) -> Id {
        self.constant(Ty::I32, value.into())
    }

    pub fn variable(&mut self, class: StorageClass, pointee: Id) -> Id {
        let pointer = self.pointer(class, pointee);
        let id = self.global(Spv::Variable, pointer, &[class as u32]);
        self.interface.extend(self.vulkan.lists(class).then_some(id));
        id
    }

    /// A `Block` struct of members, each given with its offset.
    pub fn block(&mut self, members: &[(u32, Id)]) -> Id {
        let types: Vec<Id> = members.iter().map(|&(_, ty)| ty).collect();
        let id = self.distinct_type(Spv::TypeStruct, &types);
        self.decorate(id, Decoration::Block, &[]);
        for (&(offset, _), index) in members.iter().zip(0..) {
            self.decorate_member(id, index, Decoration::Offset, &[offset]);
        }
        id
    }

    /// The whole module, ending with `code`.
    pub fn finish(self, code: &[Section]) -> Vec<u32> {
        let mut module =
            Section(vec![spirv::MAGIC_NUMBER, self.vulkan.spirv_version(), 0, self.last_id + 1, 0]);
        self.capabilities.iter().for_each(|&capability| module.put(Spv::Capability, &[capability as u32]));
        self.extensions.iter().for_each(|name| module.put(Spv::Extension, &string(name)));
        for section in [&self.preamble, &self.decorations, &self.globals].into_iter().chain(code) {
            module.0.extend(&section.0);
        }
        module.0
    }
}
