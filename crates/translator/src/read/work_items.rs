//! Built-in variables: ids, sizes and sub-group masks.

use rspirv::spirv::{BuiltIn, Decoration, GlslStd450Op};
use smallvec::smallvec;

use super::{Reader, Result};
use crate::ir::{BinOp, Builder, CmpOp, Input, Op, Ty, Value, Values};
use crate::spirv::Instruction;
use crate::{Implicit, refuse};

fn implicit(b: &mut Builder, implicit: Implicit) -> Value {
    b.emit(Op::Implicit(implicit), Ty::I64, &[])
}

/// A dispatch's own id, added to where that dispatch starts in the launch.
fn launch_id(b: &mut Builder, first: Implicit, input: Input) -> Value {
    let (first, id) = (implicit(b, first), b.input(input));
    let id = b.resize(id, Ty::I64, false);
    b.bin(BinOp::Add, first, id)
}

pub(crate) fn global_id(b: &mut Builder, dimension: u8) -> Value {
    launch_id(b, Implicit::FirstGlobalId(dimension), Input::GlobalId(dimension))
}

fn product(b: &mut Builder, mut size: impl FnMut(&mut Builder, u8) -> Value) -> Value {
    let [x, y, z] = [0, 1, 2].map(|dimension| size(b, dimension));
    let plane = b.bin(BinOp::Mul, x, y);
    b.bin(BinOp::Mul, plane, z)
}

/// A place in a box as one 64-bit number, with the first dimension innermost. `along` gives a coordinate and an extent.
fn linear(b: &mut Builder, along: impl Fn(&mut Builder, u8) -> [Value; 2]) -> Value {
    (0..3).rev().fold(b.u64(0), |outer, dimension| {
        let [id, size] = along(b, dimension).map(|value| b.resize(value, Ty::I64, false));
        let scaled = b.bin(BinOp::Mul, outer, size);
        b.bin(BinOp::Add, scaled, id)
    })
}

/// The work-group's place among those of the launch.
pub(crate) fn group_linear_id(b: &mut Builder) -> Value {
    linear(b, |b, d| {
        [launch_id(b, Implicit::FirstGroupId(d), Input::GroupId(d)), implicit(b, Implicit::GroupCount(d))]
    })
}

/// Its place among those of the dispatch.
pub(crate) fn dispatch_group_id(b: &mut Builder) -> Value {
    linear(b, |b, d| [b.input(Input::GroupId(d)), b.input(Input::GroupCount(d))])
}

/// The work-item's place in its work-group, as if that were a full one.
pub(crate) fn local_linear_id(b: &mut Builder) -> Value {
    linear(b, |b, d| [b.input(Input::LocalId(d)), implicit(b, Implicit::EnqueuedGroupSize(d))])
}

/// The number of work-items in this work-group.
pub(crate) fn group_items(b: &mut Builder) -> Value {
    product(b, |b, dimension| b.input(Input::GroupSize(dimension)))
}

impl Reader<'_> {
    fn built_in_of(&self, variable: u32) -> Option<BuiltIn> {
        BuiltIn::from_u32(self.unit.module.decoration(variable, Decoration::BuiltIn)?)
    }

    /// The result of an `OpLoad`, if it reads a whole built-in variable.
    pub(super) fn load_built_in(&mut self, load: Instruction) -> Result<Option<Values>> {
        let pointer = load.word(0)?;
        if self.values.contains_key(&pointer) {
            return Ok(None);
        }
        let Some(built_in) = self.built_in_of(pointer) else { return Ok(None) };
        use BuiltIn::*;
        let is_size = matches!(built_in, GlobalSize | WorkgroupSize | EnqueuedWorkgroupSize | NumWorkgroups);
        self.past_last_dimension.insert(load.id, is_size.into());
        self.built_in(built_in, load.ty).map(Some)
    }

    /// A pointer to a private copy of a built-in variable.
    pub(super) fn built_in_copy(&mut self, variable: Instruction) -> Result<Value> {
        let Some(built_in) = self.built_in_of(variable.id) else {
            refuse!("variable %{} is used where it is not defined", variable.id)
        };
        let (_, ty) = self.unit.types.pointer(variable.ty)?;
        let (copy, lanes) = (self.temporary(ty, 1)?, self.built_in(built_in, ty)?);
        self.store(ty, copy, &lanes)?;
        Ok(copy.address)
    }

    /// The number of sub-groups that hold `items` work-items.
    pub(super) fn subgroup_count(&mut self, items: Value) -> Value {
        let size = u64::from(self.target.subgroup_size);
        let rounded_up = self.b.bin_imm(BinOp::Add, items, size.saturating_sub(1));
        self.b.bin_imm(BinOp::UDiv, rounded_up, size)
    }

    /// The number of work-items in this sub-group; the last of a work-group may be short.
    fn subgroup_items(&mut self) -> Value {
        let b = &mut self.b;
        let (items, id, size) =
            (group_items(b), b.input(Input::SubgroupId), b.u32(self.target.subgroup_size));
        let before = b.bin(BinOp::Mul, id, size);
        let left = b.bin(BinOp::Sub, items, before);
        b.glsl(GlslStd450Op::UMin, Ty::I32, &[left, size])
    }

    fn enqueued_items(&mut self) -> Value {
        let items = product(&mut self.b, |b, dimension| implicit(b, Implicit::EnqueuedGroupSize(dimension)));
        self.b.resize(items, Ty::I32, false)
    }

    fn built_in(&mut self, built_in: BuiltIn, ty: u32) -> Result<Values> {
        let b = &mut self.b;
        let mut each =
            |value: fn(&mut Builder, u8) -> Value| (0..3).map(|dimension| value(b, dimension)).collect();
        let lanes: Values = match built_in {
            BuiltIn::GlobalInvocationId => each(global_id),
            BuiltIn::WorkgroupId => each(|b, d| launch_id(b, Implicit::FirstGroupId(d), Input::GroupId(d))),
            BuiltIn::LocalInvocationId => each(|b, d| b.input(Input::LocalId(d))),
            BuiltIn::WorkgroupSize => each(|b, d| b.input(Input::GroupSize(d))),
            BuiltIn::GlobalSize => each(|b, d| implicit(b, Implicit::GlobalSize(d))),
            BuiltIn::GlobalOffset => each(|b, d| implicit(b, Implicit::GlobalOffset(d))),
            BuiltIn::NumWorkgroups => each(|b, d| implicit(b, Implicit::GroupCount(d))),
            BuiltIn::EnqueuedWorkgroupSize => each(|b, d| implicit(b, Implicit::EnqueuedGroupSize(d))),
            BuiltIn::WorkDim => smallvec![implicit(b, Implicit::WorkDim)],
            BuiltIn::LocalInvocationIndex => smallvec![b.input(Input::LocalIndex)],
            BuiltIn::GlobalLinearId => smallvec![global_linear_id(b)],
            BuiltIn::SubgroupId => smallvec![b.input(Input::SubgroupId)],
            BuiltIn::SubgroupLocalInvocationId => smallvec![b.input(Input::SubgroupLane)],
            BuiltIn::SubgroupSize => smallvec![self.subgroup_items()],
            BuiltIn::SubgroupMaxSize => smallvec![b.u32(self.target.subgroup_size)],
            BuiltIn::NumSubgroups => {
                let items = group_items(b);
                smallvec![self.subgroup_count(items)]
            }
            BuiltIn::NumEnqueuedSubgroups => {
                let items = self.enqueued_items();
                smallvec![self.subgroup_count(items)]
            }
            BuiltIn::SubgroupEqMask => self.lane_mask(Some(0), Some(1)),
            BuiltIn::SubgroupGeMask => self.lane_mask(Some(0), None),
            BuiltIn::SubgroupGtMask => self.lane_mask(Some(1), None),
            BuiltIn::SubgroupLeMask => self.lane_mask(None, Some(1)),
            BuiltIn::SubgroupLtMask => self.lane_mask(None, Some(0)),
            _ => refuse!("built-in variable {built_in:?} is not supported"),
        };
        let (ty, _) = self.unit.types.numeric(ty)?;
        Ok(lanes.into_iter().map(|lane| self.b.resize(lane, ty, false)).collect())
    }

    /// The four words of a mask of a range of lanes. Each bound is relative to this work-item's lane,
    /// or else is that end of the sub-group.
    fn lane_mask(&mut self, start: Option<u64>, end: Option<u64>) -> Values {
        let (b, size) = (&mut self.b, self.target.subgroup_size);
        let lane = b.input(Input::SubgroupLane);
        let mut bound = |relative: Option<u64>, otherwise| match relative {
            Some(added) => b.bin_imm(BinOp::Add, lane, added),
            None => b.u32(otherwise),
        };
        let (start, end) = (bound(start, 0), bound(end, size));
        let word = |word| {
            let (below_end, below_start) = (bits_below(b, end, word), bits_below(b, start, word));
            b.bin(BinOp::Xor, below_end, below_start)
        };
        (0..4).map(word).collect()
    }
}

/// One 32-bit word of the mask whose lowest `count` bits are set.
fn bits_below(b: &mut Builder, count: Value, word: u64) -> Value {
    let here = b.bin_imm(BinOp::Sub, count, 32 * word);
    let (none, all) = (b.u32(0), b.u32(u32::MAX));
    let above = b.bin(BinOp::Shl, all, here);
    let some = b.not(above);
    let (is_partial, is_empty) = (b.cmp_imm(CmpOp::SLt, here, 32), b.cmp_imm(CmpOp::SLt, here, 0));
    let mask = b.select(is_partial, some, all);
    b.select(is_empty, none, mask)
}

fn global_linear_id(b: &mut Builder) -> Value {
    (0..3).rev().fold(b.u64(0), |outer, dimension| {
        let (size, offset) =
            (implicit(b, Implicit::GlobalSize(dimension)), implicit(b, Implicit::GlobalOffset(dimension)));
        let (scaled, id) = (b.bin(BinOp::Mul, outer, size), global_id(b, dimension));
        let relative = b.bin(BinOp::Sub, id, offset);
        b.bin(BinOp::Add, scaled, relative)
    })
}
