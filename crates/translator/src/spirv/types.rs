//! SPIR-V types, with OpenCL's memory layout and their split into scalar lanes.

use rspirv::spirv::{AccessQualifier, Decoration, Dim, Op, StorageClass};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::{Instruction, Module};
use crate::ir::{Matrix, Space, Ty};
use crate::{Diagnostic, ImageAccess, ImageShape, limits, refuse};

/// One member of a composite.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Member {
    pub ty: u32,
    pub offset: u64,
    pub first_lane: u64,
}

#[derive(Clone, Debug)]
pub(crate) enum Shape {
    Scalar(Ty),
    /// An integer of this many bits, other than 8, 16, 32 or 64. It has the next larger type, or several lanes
    /// of 64 bits with the lowest first. The bits above its own may have any value.
    Wide(u32),
    Pointer {
        class: StorageClass,
        pointee: u32,
    },
    /// An array, or a vector if `vector`.
    Sequence {
        element: u32,
        length: u64,
        vector: bool,
    },
    Struct(Vec<Member>),
    /// One 32-bit lane: the index of a kernel argument.
    Image(ImageShape, ImageAccess),
    /// One 32-bit lane of `CLK_` bits.
    Sampler,
    /// Two lanes: an image of this type and a sampler.
    SampledImage(u32),
    /// `void`, a function or anything else that has no values.
    Empty,
}

#[derive(Clone, Debug)]
pub(crate) struct Type {
    pub shape: Shape,
    pub size: u64,
    pub align: u32,
    /// How many scalars a value splits into.
    pub lanes: u64,
    /// A cooperative matrix is otherwise a vector of one work-item's elements.
    pub matrix: Option<Matrix>,
    depth: u32,
}

impl Type {
    fn new(shape: Shape, size: u32, lanes: u64) -> Type {
        Type { shape, size: size.into(), align: size.max(1), lanes, matrix: None, depth: 0 }
    }

    fn scalar(ty: Ty) -> Type {
        Type::new(Shape::Scalar(ty), ty.size(), 1)
    }

    fn wide(bits: u32) -> Type {
        let (lane, count) = (bits.div_ceil(8).next_power_of_two().min(8), bits.div_ceil(64));
        Type { align: lane, ..Type::new(Shape::Wide(bits), lane * count, count.into()) }
    }
}

/// The types of one module, under its specialization.
#[derive(Default)]
pub(crate) struct Types {
    /// A type that is not supported is refused where it is used, which has a place in the source.
    declared: FxHashMap<u32, Result<Type, Diagnostic>>,
    has_wide_integers: bool,
}

impl Types {
    pub fn get(&self, id: u32) -> Result<&Type, Diagnostic> {
        match self.declared.get(&id) {
            Some(ty) => ty.as_ref().map_err(Diagnostic::clone),
            None => refuse!("%{id} is not a supported type"),
        }
    }

    /// Whether any has the shape [`Shape::Wide`].
    pub fn has_wide_integers(&self) -> bool {
        self.has_wide_integers
    }

    /// Records a type declaration. `length` is the value of an array's length operand.
    pub fn declare(&mut self, module: &Module, inst: Instruction, length: u64) -> Result<(), Diagnostic> {
        if inst.op == Op::TypeForwardPointer {
            let pointer = module.definition(inst.word(0)?)?;
            if pointer.op == Op::TypePointer {
                return self.declare(module, pointer, 0);
            }
        }
        let Some(ty) = self.decode(module, inst, length).transpose() else { return Ok(()) };
        if ty.as_ref().is_ok_and(|ty| ty.depth > limits::NESTING || ty.size > limits::TYPE_BYTES) {
            refuse!("type {} is too large or too deeply nested", module.describe(inst.id));
        }
        self.has_wide_integers |= matches!(ty, Ok(Type { shape: Shape::Wide(_), .. }));
        self.declared.insert(inst.id, ty);
        Ok(())
    }

    /// `None` if the instruction does not declare a type.
    fn decode(&self, module: &Module, inst: Instruction, length: u64) -> Result<Option<Type>, Diagnostic> {
        let ty = match inst.op {
            Op::TypeBool => Type::scalar(Ty::BOOL),
            Op::TypeEvent => Type::scalar(Ty::I64),
            Op::TypeInt | Op::TypeFloat => match (inst.op, inst.word(0)?) {
                (Op::TypeInt, bits @ (8 | 16 | 32 | 64)) => Type::scalar(Ty::int(bits / 8)),
                (Op::TypeFloat, bits @ (16 | 32 | 64)) => Type::scalar(Ty::float(bits / 8)),
                (Op::TypeInt, bits @ 2..=limits::INTEGER_BITS) => Type::wide(bits),
                (Op::TypeInt, bits) => refuse!("integers of {bits} bits are not supported"),
                (_, bits) => refuse!("floating-point numbers of {bits} bits are not supported"),
            },
            Op::TypeVector => self.vector(inst.word(0)?, inst.word(1)?)?,
            Op::TypeArray => self.sequence(inst.word(0)?, length, false)?,
            Op::TypeStruct => {
                self.structure(module.members(inst), module.is_decorated(inst.id, Decoration::CPacked))?
            }
            Op::TypePointer => {
                let Some(class) = StorageClass::from_u32(inst.word(0)?) else {
                    refuse!("unknown storage class")
                };
                Type::new(Shape::Pointer { class, pointee: inst.word(1)? }, 8, 1)
            }
            Op::TypeImage => Type::new(image(inst)?, 8, 1),
            Op::TypeSampler => Type::new(Shape::Sampler, 8, 1),
            Op::TypeSampledImage => Type::new(Shape::SampledImage(inst.word(0)?), 8, 2),
            Op::TypeVoid | Op::TypeFunction | Op::TypeOpaque => Type::new(Shape::Empty, 0, 0),
            _ => return Ok(None),
        };
        Ok(Some(ty))
    }

    /// Records a cooperative matrix type, of which each work-item holds `share` elements.
    pub fn declare_matrix(
        &mut self,
        inst: Instruction,
        matrix: Matrix,
        share: usize,
    ) -> Result<(), Diagnostic> {
        let ty = Type { matrix: Some(matrix), ..self.sequence(inst.word(0)?, share as u64, true)? };
        self.declared.insert(inst.id, Ok(ty));
        Ok(())
    }

    fn vector(&self, element: u32, length: u32) -> Result<Type, Diagnostic> {
        if !matches!(self.get(element)?.shape, Shape::Scalar(_) | Shape::Pointer { .. })
            || !(2..=16).contains(&length)
        {
            refuse!("a vector must have 2 to 16 scalar components");
        }
        let ty = self.sequence(element, length.into(), true)?;
        let size = ty.size.next_power_of_two();
        Ok(Type { size, align: size as u32, ..ty })
    }

    fn sequence(&self, element: u32, length: u64, vector: bool) -> Result<Type, Diagnostic> {
        let inner = self.get(element)?;
        Ok(Type {
            shape: Shape::Sequence { element, length, vector },
            size: inner.size.saturating_mul(length),
            align: inner.align,
            lanes: inner.lanes.saturating_mul(length),
            matrix: None,
            depth: inner.depth + 1,
        })
    }

    fn structure(&self, members: impl Iterator<Item = u32>, packed: bool) -> Result<Type, Diagnostic> {
        let mut ty = Type::new(Shape::Empty, 0, 0);
        let mut fields = Vec::new();
        for id in members {
            let member = self.get(id)?;
            let align = if packed { 1 } else { member.align };
            let offset = ty.size.next_multiple_of(align.into());
            fields.push(Member { ty: id, offset, first_lane: ty.lanes });
            ty.size = offset + member.size;
            ty.align = ty.align.max(align);
            ty.lanes += member.lanes;
            ty.depth = ty.depth.max(member.depth + 1);
        }
        Ok(Type { shape: Shape::Struct(fields), size: ty.size.next_multiple_of(ty.align.into()), ..ty })
    }

    /// The member of a composite at `index`.
    pub fn member(&self, id: u32, index: u64) -> Result<Member, Diagnostic> {
        match &self.get(id)?.shape {
            &Shape::Sequence { element, length, .. } if index < length => {
                let inner = self.get(element)?;
                Ok(Member { ty: element, offset: index * inner.size, first_lane: index * inner.lanes })
            }
            Shape::Struct(fields) if index < fields.len() as u64 => Ok(fields[index as usize]),
            _ => refuse!("type %{id} has no member {index}"),
        }
    }

    /// The type and byte offset of each lane of a value.
    pub fn lanes(&self, id: u32) -> Result<SmallVec<[(Ty, u64); 4]>, Diagnostic> {
        if self.get(id)?.lanes > limits::LANES {
            refuse!("a value has more than {} scalar members", limits::LANES);
        }
        let mut lanes = SmallVec::new();
        let mut pending: SmallVec<[(u32, u64); 16]> = smallvec![(id, 0)];
        while let Some((id, offset)) = pending.pop() {
            let ty = self.get(id)?;
            match &ty.shape {
                _ if ty.lanes == 0 => {}
                Shape::Scalar(ty) => lanes.push((*ty, offset)),
                Shape::Wide(_) => {
                    lanes.extend((0..ty.lanes).map(|lane| (Ty::int(ty.align), offset + 8 * lane)))
                }
                Shape::Pointer { .. } => lanes.push((Ty::PTR, offset)),
                Shape::Image(..) | Shape::Sampler => lanes.push((Ty::I32, offset)),
                Shape::SampledImage(_) => lanes.extend([(Ty::I32, offset), (Ty::I32, offset + 4)]),
                Shape::Sequence { element, length, .. } => {
                    let stride = self.get(*element)?.size;
                    pending.extend((0..*length).rev().map(|index| (*element, offset + index * stride)));
                }
                Shape::Struct(fields) => {
                    pending.extend(fields.iter().rev().map(|field| (field.ty, offset + field.offset)));
                }
                Shape::Empty => {}
            }
        }
        Ok(lanes)
    }

    /// The lane type and lane count of a scalar or vector.
    pub fn numeric(&self, id: u32) -> Result<(Ty, usize), Diagnostic> {
        match self.get(id)?.shape {
            Shape::Scalar(ty) => Ok((ty, 1)),
            Shape::Pointer { .. } => Ok((Ty::PTR, 1)),
            Shape::Sequence { element, length, vector: true } => {
                Ok((self.numeric(element)?.0, length as usize))
            }
            _ => refuse!("type %{id} is not a scalar or vector"),
        }
    }

    /// The width of a scalar integer type.
    pub fn integer_bits(&self, id: u32) -> Result<u32, Diagnostic> {
        match self.get(id)?.shape {
            Shape::Scalar(ty) if ty.is_int() => Ok(ty.bits()),
            Shape::Wide(bits) => Ok(bits),
            _ => refuse!("type %{id} is not an integer"),
        }
    }

    /// The address space and pointee of a pointer type.
    pub fn pointer(&self, id: u32) -> Result<(Space, u32), Diagnostic> {
        let Shape::Pointer { class, pointee } = self.get(id)?.shape else {
            refuse!("type %{id} is not a pointer")
        };
        let space = match class {
            StorageClass::CrossWorkgroup | StorageClass::UniformConstant => Space::Global,
            StorageClass::Workgroup => Space::Local,
            // Built-in variables are read through a private copy.
            StorageClass::Function | StorageClass::Input => Space::Private,
            StorageClass::Generic => Space::Generic,
            class => refuse!("storage class {class:?} is not supported"),
        };
        Ok((space, pointee))
    }
}

fn image(inst: Instruction) -> Result<Shape, Diagnostic> {
    let shape = match (Dim::from_u32(inst.word(1)?), inst.word(3)?, inst.word(4)?) {
        (Some(Dim::Dim1D), 0, 0) => ImageShape::D1,
        (Some(Dim::Dim1D), 1, 0) => ImageShape::D1Array,
        (Some(Dim::DimBuffer), 0, 0) => ImageShape::D1Buffer,
        (Some(Dim::Dim2D), 0, 0) => ImageShape::D2,
        (Some(Dim::Dim2D), 1, 0) => ImageShape::D2Array,
        (Some(Dim::Dim3D), 0, 0) => ImageShape::D3,
        _ => refuse!("image type %{} is not supported", inst.id),
    };
    let access = match inst.rest(7).first().copied().and_then(AccessQualifier::from_u32) {
        Some(AccessQualifier::WriteOnly) => ImageAccess::Write,
        Some(AccessQualifier::ReadWrite) => ImageAccess::ReadWrite,
        Some(AccessQualifier::ReadOnly) | None => ImageAccess::Read,
    };
    Ok(Shape::Image(shape, access))
}
