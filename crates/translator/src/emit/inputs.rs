//! Built-in variables, specialization constants and the argument block.

use rspirv::spirv::{BuiltIn, Capability, Decoration, MemoryAccess, Op as Spv, StorageClass};
use rustc_hash::FxHashMap;

use super::Emitter;
use super::writer::{Id, Writer};
use crate::interface::LOCAL_BYTES_ID;
use crate::ir::{Input, Op, Ty};
use crate::passes::Kernel;
use crate::{Implicit, Target};

pub(super) struct Inputs {
    group_size: [Id; 3],
    built_ins: FxHashMap<BuiltIn, Id>,
    /// The push-constant variable, and the offset of each of its members.
    pushed: Option<(Id, Vec<u32>)>,
}

/// A 32-bit specialization constant.
pub(super) fn specialized(w: &mut Writer, spec_id: u32, default: u32) -> Id {
    let word = w.ty(Ty::I32);
    let id = w.global(Spv::SpecConstant, word, &[default]);
    w.decorate(id, Decoration::SpecId, &[spec_id]);
    id
}

fn address_type(target: &Target) -> Ty {
    if target.int64 { Ty::I64 } else { Ty::PAIR }
}

impl Inputs {
    pub fn new(w: &mut Writer, kernel: &Kernel, target: &Target) -> Inputs {
        let group_size = [0, 1, 2].map(|dimension| specialized(w, dimension, 1));
        let vector = w.ty(Ty::I32.with_lanes(3));
        let whole = w.global(Spv::SpecConstantComposite, vector, &group_size);
        w.decorate(whole, Decoration::BuiltIn, &[BuiltIn::WorkgroupSize as u32]);

        let (func, places) = (&kernel.func, &kernel.places.0);
        let used =
            func.uses().filter(|&value| matches!(func[value].op, Op::Argument { .. } | Op::Implicit(_)));
        let mut members: Vec<(u32, Ty)> =
            used.map(|value| (places[&func[value].op], func[value].ty)).collect();
        members.extend(
            places.get(&Op::Implicit(Implicit::Overflow)).map(|&offset| (offset, address_type(target))),
        );
        members.retain(|&(offset, _)| offset < kernel.layout.push_bytes);
        members.sort_unstable();
        members.dedup();
        let pushed = (!members.is_empty()).then(|| {
            let typed: Vec<(u32, Id)> = members.iter().map(|&(offset, ty)| (offset, w.ty(ty))).collect();
            let block = w.block(&typed);
            (
                w.variable(StorageClass::PushConstant, block),
                members.iter().map(|&(offset, _)| offset).collect(),
            )
        });
        Inputs { group_size, built_ins: FxHashMap::default(), pushed }
    }
}

impl Emitter<'_> {
    pub(super) fn input(&mut self, input: Input) -> Id {
        let (built_in, dimension) = match input {
            Input::GroupSize(dimension) => return self.inputs.group_size[usize::from(dimension)],
            Input::LocalOffset(index) => return specialized(&mut self.w, LOCAL_BYTES_ID + 1 + index, 0),
            Input::GlobalId(dimension) => (BuiltIn::GlobalInvocationId, Some(dimension)),
            Input::LocalId(dimension) => (BuiltIn::LocalInvocationId, Some(dimension)),
            Input::GroupId(dimension) => (BuiltIn::WorkgroupId, Some(dimension)),
            Input::GroupCount(dimension) => (BuiltIn::NumWorkgroups, Some(dimension)),
            Input::LocalIndex => (BuiltIn::LocalInvocationIndex, None),
            Input::SubgroupId => (BuiltIn::SubgroupId, None),
            Input::SubgroupCount => (BuiltIn::NumSubgroups, None),
            Input::SubgroupLane => (BuiltIn::SubgroupLocalInvocationId, None),
        };
        if matches!(input, Input::SubgroupId | Input::SubgroupLane | Input::SubgroupCount) {
            self.w.require(Capability::GroupNonUniform);
        }
        let (w, ty) = (&mut self.w, Ty::I32.with_lanes(if dimension.is_some() { 3 } else { 1 }));
        let variable = *self.inputs.built_ins.entry(built_in).or_insert_with(|| {
            let ty = w.ty(ty);
            let variable = w.variable(StorageClass::Input, ty);
            w.decorate(variable, Decoration::BuiltIn, &[built_in as u32]);
            variable
        });
        let whole = self.put(Spv::Load, ty, &[variable]);
        dimension
            .map_or(whole, |dimension| self.put(Spv::CompositeExtract, Ty::I32, &[whole, dimension.into()]))
    }

    /// Loads part of the argument block, from the push constants or from where the rest is.
    pub(super) fn argument(&mut self, op: Op, ty: Ty) -> Id {
        let offset = self.kernel.places.0[&op];
        let (variable, offsets) = self.inputs.pushed.as_ref().expect("a kernel with arguments pushes some");
        if let Ok(member) = offsets.binary_search(&offset) {
            let indices = [*variable, self.w.u32(member as u32)];
            let pointer = self.element(StorageClass::PushConstant, ty, &indices);
            return self.put(Spv::Load, ty, &[pointer]);
        }
        let rest = self.argument(Op::Implicit(Implicit::Overflow), address_type(self.target));
        let pointer = self.global_pointer_past(rest, offset - self.kernel.layout.push_bytes, ty);
        self.put(Spv::Load, ty, &[pointer, MemoryAccess::ALIGNED.bits(), ty.size()])
    }
}
