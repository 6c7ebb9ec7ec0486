//! Variables, loads, stores, copies and pointer arithmetic.

use rspirv::spirv::{Decoration, MemoryAccess, MemorySemantics, Op as Spv, StorageClass};
use smallvec::smallvec;

use super::composites::bool_as_byte;
use super::{Reader, Result, components};
use crate::ir::{BinOp, Builder, CmpOp, Mem, Op, Space, Ty, Value, Values};
use crate::spirv::{Instruction, Shape};
use crate::{limits, refuse};

/// Copies of up to this many pieces are written out, so that small objects can become plain values.
const UNROLLED_COPY: u64 = 256;
/// A written-out copy loads this many pieces before it stores them, which lets them be merged.
const COPY_BATCH: usize = 16;

/// A pointer operand.
#[derive(Clone, Copy)]
pub(crate) struct Pointer {
    pub address: Value,
    /// An access to the whole pointee, at its natural alignment.
    pub mem: Mem,
    /// The id of the pointee's type.
    pub pointee: u32,
}

pub(super) fn read(r: &mut Reader, inst: Instruction) -> Result<Option<Values>> {
    Ok(Some(match inst.op {
        Spv::Load => match r.load_built_in(inst)? {
            Some(lanes) => lanes,
            None => {
                let pointer = r.pointer(inst, 0)?.with_access(inst.rest(1));
                r.load(inst.ty, pointer)?
            }
        },
        Spv::Store => {
            let (pointer, lanes) = (r.pointer(inst, 0)?.with_access(inst.rest(2)), r.operand(inst, 1)?);
            if !components::store(r, inst, pointer, &lanes)? {
                r.store(r.operand_type(inst, 1)?, pointer, &lanes)?;
            }
            Values::new()
        }
        Spv::Variable => smallvec![variable(r, inst)?],
        Spv::AccessChain | Spv::InBoundsAccessChain => smallvec![access_chain(r, inst, false)?],
        Spv::PtrAccessChain | Spv::InBoundsPtrAccessChain => smallvec![access_chain(r, inst, true)?],
        Spv::CopyMemory | Spv::CopyMemorySized => {
            copy_memory(r, inst)?;
            Values::new()
        }
        Spv::PtrCastToGeneric | Spv::GenericCastToPtr => r.operand(inst, 0)?,
        Spv::GenericCastToPtrExplicit => {
            let (pointer, (space, _)) = (r.scalar(inst, 0)?, r.unit.types.pointer(inst.ty)?);
            let (inside, null) = (r.b.points_into(pointer, space), r.b.constant(Ty::PTR, 0));
            smallvec![r.b.select(inside, pointer, null)]
        }
        Spv::GenericPtrMemSemantics => {
            let pointer = r.scalar(inst, 0)?;
            let is_local = r.b.points_into(pointer, Space::Local);
            let [local, global] =
                [MemorySemantics::WORKGROUP_MEMORY, MemorySemantics::CROSS_WORKGROUP_MEMORY]
                    .map(|semantics| r.b.u32(semantics.bits()));
            smallvec![r.b.select(is_local, local, global)]
        }
        Spv::ConvertPtrToU => r.lanewise(inst, [0], |r, ty, [pointer]| {
            let address = r.b.bitcast(pointer, Ty::I64);
            Ok(r.b.resize(address, ty, false))
        })?,
        Spv::ConvertUToPtr => r.lanewise(inst, [0], |r, ty, [number]| {
            let address = r.b.resize(number, Ty::I64, false);
            Ok(r.b.bitcast(address, ty))
        })?,
        Spv::PtrDiff => {
            let (left, right) = (r.pointer(inst, 0)?, r.pointer(inst, 1)?);
            let [a, b] = [left, right].map(|pointer| r.b.bitcast(pointer.address, Ty::I64));
            let bytes = r.b.bin(BinOp::Sub, a, b);
            let elements = r.b.bin_imm(BinOp::SDiv, bytes, r.unit.types.get(left.pointee)?.size.max(1));
            smallvec![r.b.resize(elements, r.result(inst)?.0, true)]
        }
        Spv::SizeOf => {
            let pointee = r.pointer(inst, 0)?.pointee;
            smallvec![r.b.constant(r.result(inst)?.0, r.unit.types.get(pointee)?.size)]
        }
        Spv::LifetimeStart | Spv::LifetimeStop => Values::new(),
        _ => return Ok(None),
    }))
}

impl Pointer {
    /// Applies an instruction's memory operands.
    pub(super) fn with_access(mut self, operands: &[u32]) -> Pointer {
        let access = MemoryAccess::from_bits_retain(operands.first().copied().unwrap_or(0));
        self.mem.volatile |= access.contains(MemoryAccess::VOLATILE);
        if let (true, Some(&align @ 1..)) = (access.contains(MemoryAccess::ALIGNED), operands.get(1)) {
            self.mem.align = 1 << align.trailing_zeros();
        }
        self
    }
}

impl Reader<'_> {
    /// The [`Mem::site`] of an instruction's accesses. The built-in library is trusted.
    pub(super) fn site(&self, inst: Instruction) -> u32 {
        let linked = self.linked.filter(|_| self.options.check.any() && !self.unit.library);
        linked.map_or(0, |linked| linked.site(self.unit, inst))
    }

    /// An operand that must be a pointer.
    pub fn pointer(&mut self, inst: Instruction, index: usize) -> Result<Pointer> {
        let (space, pointee) = self.unit.types.pointer(self.operand_type(inst, index)?)?;
        let mem = Mem { site: self.site(inst), ..Mem::new(space, self.unit.types.get(pointee)?.align) };
        Ok(Pointer { address: self.scalar(inst, index)?, mem, pointee })
    }

    /// Loads a value of the type with id `ty`.
    pub fn load(&mut self, ty: u32, from: Pointer) -> Result<Values> {
        let load = |&(ty, offset): &(Ty, u64)| {
            let (address, stored) =
                (self.b.ptr_offset(from.address, offset), if ty == Ty::BOOL { Ty::I8 } else { ty });
            let value = self.b.load(stored, address, from.mem.at(offset));
            if ty == Ty::BOOL { self.b.cmp_imm(CmpOp::Ne, value, 0) } else { value }
        };
        Ok(self.unit.types.lanes(ty)?.iter().map(load).collect())
    }

    /// Stores a value of the type with id `ty`.
    pub fn store(&mut self, ty: u32, to: Pointer, lanes: &[Value]) -> Result<()> {
        for (&lane, (_, offset)) in lanes.iter().zip(self.unit.types.lanes(ty)?) {
            let (address, value) = (self.b.ptr_offset(to.address, offset), bool_as_byte(self, lane));
            self.b.store(address, value, to.mem.at(offset));
        }
        Ok(())
    }

    /// New private memory for a value of the type with id `ty`.
    pub(super) fn temporary(&mut self, ty: u32, least_align: u32) -> Result<Pointer> {
        let layout = self.unit.types.get(ty)?;
        if layout.size > limits::DATA_BYTES || !least_align.is_power_of_two() {
            refuse!("a private object is too large, or badly aligned");
        }
        let align = layout.align.max(least_align);
        let address = self.b.alloca(layout.size as u32, align);
        Ok(Pointer { address, mem: Mem::new(Space::Private, align), pointee: ty })
    }

    /// A copy of what an operand points to, for a parameter that is passed by value.
    pub(super) fn private_copy(
        &mut self,
        call: Instruction,
        index: usize,
        param: Instruction,
    ) -> Result<Value> {
        let source = self.pointer(call, index)?;
        let align = self.unit.module.decoration(param.id, Decoration::Alignment).unwrap_or(1);
        let copy = self.temporary(source.pointee, align)?;
        let size = self.b.u64(self.unit.types.get(source.pointee)?.size);
        copy_bytes(&mut self.b, copy, source, size);
        Ok(copy.address)
    }
}

fn variable(r: &mut Reader, inst: Instruction) -> Result<Value> {
    if inst.word(0)? != StorageClass::Function as u32 {
        refuse!("a variable in a function must have the Function storage class");
    }
    let (_, align, pointee) = r.unit.variable_layout(inst)?;
    let pointer = r.temporary(pointee, align)?;
    let declared = r.site(inst);
    if let Op::Alloca { site, .. } = &mut r.b.func[pointer.address].op {
        *site = declared;
    }
    if inst.operands.len() > 1 {
        let lanes = r.operand(inst, 1)?;
        r.store(r.operand_type(inst, 1)?, pointer, &lanes)?;
    }
    Ok(pointer.address)
}

/// `steps_over_elements`: the first index counts whole pointees, as in pointer arithmetic.
fn access_chain(r: &mut Reader, inst: Instruction, steps_over_elements: bool) -> Result<Value> {
    let Pointer { mut address, pointee: mut ty, .. } = r.pointer(inst, 0)?;
    let types = &r.unit.types;
    // The two pointees should be the same here. In constants, llvm-spirv 19 gets only the result's right.
    if steps_over_elements && inst.operands.len() == 2 {
        (_, ty) = types.pointer(inst.ty)?;
    }
    for position in 1..inst.operands.len() {
        let index = r.scalar(inst, position)?;
        match (&types.get(ty)?.shape, r.b.func.constant(index)) {
            _ if steps_over_elements && position == 1 => {}
            (&Shape::Sequence { element, .. }, _) => ty = element,
            (Shape::Struct(_), Some(field)) => {
                let member = types.member(ty, field)?;
                (address, ty) = (r.b.ptr_offset(address, member.offset), member.ty);
                continue;
            }
            _ => refuse!("an access chain has an index that does not suit type %{ty}"),
        }
        address = r.b.ptr_index(address, index, types.get(ty)?.size);
    }
    Ok(address)
}

fn copy_memory(r: &mut Reader, inst: Instruction) -> Result<()> {
    let (to, from) = (r.pointer(inst, 0)?, r.pointer(inst, 1)?);
    let (size, access) = match inst.op {
        Spv::CopyMemory => (r.b.u64(r.unit.types.get(to.pointee)?.size), inst.rest(2)),
        _ => (r.integer(inst, 2, Ty::I64)?, inst.rest(3)),
    };
    // A second set of memory operands, if there is one, is the source's.
    let without_operand =
        (MemoryAccess::VOLATILE | MemoryAccess::NONTEMPORAL | MemoryAccess::NON_PRIVATE_POINTER).bits();
    let first_length = 1 + access.first().map_or(0, |mask| (mask & !without_operand).count_ones() as usize);
    let source_access = access.get(first_length..).filter(|rest| !rest.is_empty()).unwrap_or(access);
    copy_bytes(&mut r.b, to.with_access(access), from.with_access(source_access), size);
    Ok(())
}

/// Copies `size` bytes, in the widest pieces that both alignments allow.
pub(super) fn copy_bytes(b: &mut Builder, to: Pointer, from: Pointer, size: Value) {
    let known = b.func.constant(size);
    let width = u64::from(to.mem.align.min(from.mem.align).min(8));
    if let Some(size) = known.filter(|size| size / width <= UNROLLED_COPY) {
        let (mut pieces, mut offset) = (Vec::new(), 0);
        while offset < size {
            let bytes = width.min(1 << (size - offset).ilog2());
            pieces.push((offset, Ty::int(bytes as u32)));
            offset += bytes;
        }
        for batch in pieces.chunks(COPY_BATCH) {
            let load = |&(offset, ty): &(u64, Ty)| {
                let address = b.ptr_offset(from.address, offset);
                b.load(ty, address, from.mem.at(offset))
            };
            let values: Vec<Value> = batch.iter().map(load).collect();
            for (&(offset, _), value) in batch.iter().zip(values) {
                let address = b.ptr_offset(to.address, offset);
                b.store(address, value, to.mem.at(offset));
            }
        }
        return;
    }
    let width = known.map_or(1, |size| width.min(1 << size.trailing_zeros()));
    let range = [b.u64(0), b.bin_imm(BinOp::UDiv, size, width), b.u64(1)];
    b.for_range(range, |b, index| {
        let [target, source] = [to, from].map(|pointer| b.ptr_index(pointer.address, index, width));
        let value = b.load(Ty::int(width as u32), source, from.mem.at(width));
        b.store(target, value, to.mem.at(width));
    });
}
