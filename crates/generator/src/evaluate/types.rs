//! C's types and their layout. Address spaces and qualifiers are left out.

use std::rc::Rc;

use crate::number::{Number, ULONG};

#[derive(Clone)]
pub enum Type {
    Void,
    Number(Number),
    Pointer(Rc<Type>),
    Array(Rc<Type>, usize),
    Record(Rc<Record>),
}

/// A struct or a union.
pub struct Record {
    pub fields: Vec<Field>,
    pub is_union: bool,
    pub size: usize,
    pub align: usize,
}

pub struct Field {
    pub name: String,
    pub offset: usize,
    pub ty: Type,
}

/// A scalar within an object.
#[derive(Clone, Copy)]
pub struct Lane {
    pub offset: usize,
    pub ty: Number,
}

impl Type {
    pub fn size(&self) -> usize {
        match self {
            Type::Void => 0,
            Type::Number(number) => number.size(),
            Type::Pointer(_) => ULONG.bytes,
            Type::Array(element, length) => element.size() * length,
            Type::Record(record) => record.size,
        }
    }

    pub fn align(&self) -> usize {
        match self {
            Type::Array(element, _) => element.align(),
            Type::Record(record) => record.align,
            _ => self.size().max(1),
        }
    }

    /// The parts that an initialiser gives, with their offsets. A union has only its first.
    pub fn members(&self) -> Vec<(usize, Type)> {
        match self {
            Type::Array(element, length) => {
                (0..*length).map(|index| (index * element.size(), (**element).clone())).collect()
            }
            Type::Record(record) => {
                let fields = if record.is_union { &record.fields[..1] } else { &record.fields };
                fields.iter().map(|field| (field.offset, field.ty.clone())).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The scalars of an object at an offset, without its padding.
    pub fn lanes(&self, offset: usize) -> Vec<Lane> {
        match self {
            Type::Number(number) => (0..number.lanes)
                .map(|lane| Lane { offset: offset + lane * number.bytes, ty: number.scalar() })
                .collect(),
            Type::Pointer(_) => vec![Lane { offset, ty: ULONG }],
            _ => self.members().iter().flat_map(|(at, member)| member.lanes(offset + at)).collect(),
        }
    }
}
