//! The types of generated programs.

use std::{fmt, rc::Rc};

use crate::number::Number;

/// The size and alignment of [`Type::Blob`].
pub const BLOB_BYTES: usize = 32;

#[derive(Clone, PartialEq)]
pub enum Type {
    Number(Number),
    Array(Box<Type>, usize),
    Struct(Rc<Struct>),
    /// A union whose members all cover every byte, so that any view of it is defined.
    Blob,
}

#[derive(PartialEq)]
pub struct Struct {
    pub name: String,
    pub packed: bool,
    /// Called `f0`, `f1` and so on.
    pub fields: Vec<Type>,
}

impl Type {
    /// A declaration of `name`, which may be empty or a pointer's declarator.
    pub fn declare(&self, name: &str) -> String {
        match self {
            Type::Number(number) => format!("{number} {name}"),
            Type::Array(element, length) => element.declare(&format!("{name}[{length}]")),
            Type::Struct(layout) => format!("{} {name}", layout.name),
            Type::Blob => format!("Blob {name}"),
        }
    }

    /// At least its size.
    pub fn size_bound(&self) -> usize {
        match self {
            Type::Number(number) => number.size(),
            Type::Array(element, length) => element.size_bound() * length,
            Type::Struct(layout) => {
                let place =
                    |end: usize, field: &Type| end.next_multiple_of(field.align_bound()) + field.size_bound();
                layout.fields.iter().fold(0, place).next_multiple_of(self.align_bound())
            }
            Type::Blob => BLOB_BYTES,
        }
    }

    fn align_bound(&self) -> usize {
        match self {
            Type::Array(element, _) => element.align_bound(),
            Type::Struct(layout) => layout.fields.iter().map(Type::align_bound).max().unwrap_or(1),
            Type::Number(_) | Type::Blob => self.size_bound(),
        }
    }

    pub fn is_array(&self) -> bool {
        matches!(self, Type::Array(..))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Space {
    Private,
    Global,
    Local,
    Constant,
    Generic,
}

impl Space {
    /// Whether a pointer to this space may point into another.
    pub fn holds(self, other: Space) -> bool {
        self == other || self == Space::Generic && other != Space::Constant
    }
}

impl fmt::Display for Space {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Space::Private => "private",
            Space::Global => "global",
            Space::Local => "local",
            Space::Constant => "constant",
            Space::Generic => "generic",
        })
    }
}
