//! Variables, and random ways to reach the memory within them.

use super::{
    Generator,
    types::{BLOB_BYTES, Space, Type},
};
use crate::{
    code::{Code, code},
    generate::Chooser,
    number::{Number, UINT},
};

/// An object that only this work-item writes.
#[derive(Clone)]
pub struct Place {
    pub code: Code,
    pub ty: Type,
    pub space: Space,
    /// A pointer to it would be aligned and could alias nothing of another type.
    pub addressable: bool,
}

/// A way into memory that a function has throughout.
#[derive(Clone)]
pub struct Root {
    pub name: String,
    pub ty: Type,
    pub space: Space,
    pub form: Form,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Variable,
    Pointer,
    /// An array of two pointers.
    Pointers,
    /// An array with an element for each work-item of the group.
    PerItem,
}

impl Root {
    pub fn place(&self, code: Code) -> Place {
        Place { code, ty: self.ty.clone(), space: self.space, addressable: true }
    }
}

impl Generator {
    /// An index below a bound: a constant, or masked data.
    pub fn index(&mut self, bound: usize, depth: u32) -> Code {
        if depth == 0 || self.chance(40) {
            return self.random.usize(..bound).to_string().into();
        }
        // Drivers analyse 64-bit addresses differently from extended 32-bit ones.
        let suffix = if self.chance(35) { "ul" } else { "u" };
        code![self.expression(UINT, depth - 1), format!(" % {bound}{suffix}")].reducible("", "0")
    }

    /// The pointer variable of a root, as an lvalue.
    pub fn pointer_slot(&mut self, root: &Root, depth: u32) -> Code {
        match root.form {
            Form::Pointers => code![&*root.name, "[", self.index(2, depth), "]"],
            _ => root.name.as_str().into(),
        }
    }

    fn root_place(&mut self, writable: bool, depth: u32) -> Place {
        let roots = self.function.roots.iter().filter(|root| !writable || root.space != Space::Constant);
        let root = self
            .random
            .choice(roots.collect::<Vec<_>>())
            .expect("each function starts with a variable")
            .clone();
        root.place(match root.form {
            Form::Variable => root.name.as_str().into(),
            Form::PerItem => format!("{}[me]", root.name).into(),
            Form::Pointer | Form::Pointers => code!["(*", self.pointer_slot(&root, depth), ")"],
        })
    }

    /// One step into an aggregate. A number stays as it is.
    fn step_into(&mut self, place: Place, depth: u32) -> Place {
        match place.ty.clone() {
            Type::Number(_) => place,
            Type::Array(element, length) => {
                Place { code: code![place.code, "[", self.index(length, depth), "]"], ty: *element, ..place }
            }
            Type::Struct(layout) => {
                let field = self.random.usize(..layout.fields.len());
                let (ty, addressable) = (layout.fields[field].clone(), place.addressable && !layout.packed);
                Place { code: code![place.code, format!(".f{field}")], ty, addressable, ..place }
            }
            Type::Blob => self.view_of_blob(place, depth),
        }
    }

    /// A number within a blob, through a union member or a recast pointer.
    fn view_of_blob(&mut self, blob: Place, depth: u32) -> Place {
        let (number, code) = if self.chance(40) {
            let number = self.integer().scalar().unsigned();
            (
                number,
                code![blob.code, format!(".of_{number}["), self.index(BLOB_BYTES / number.bytes, depth), "]"],
            )
        } else {
            let number = self.integer_where(UINT, |number| number.lanes != 3 && number.size() <= BLOB_BYTES);
            let index = self.index(BLOB_BYTES / number.size(), depth);
            (number, code![format!("(({} any_{number} *)&", blob.space), blob.code, ")[", index, "]"])
        };
        Place { code, ty: Type::Number(number), ..blob }
    }

    /// Walks into a place until it is a number.
    pub fn number_within(&mut self, mut place: Place, depth: u32) -> (Code, Number) {
        loop {
            if let Type::Number(number) = place.ty {
                return (place.code, number);
            }
            place = self.step_into(place, depth);
        }
    }

    pub fn number_place(&mut self, writable: bool, depth: u32) -> (Code, Number) {
        let root = self.root_place(writable, depth);
        self.number_within(root, depth)
    }

    /// Any object but an array, which cannot be assigned.
    pub fn object(&mut self, writable: bool, depth: u32) -> Place {
        let mut place = self.root_place(writable, depth);
        while place.ty.is_array() || self.chance(40) {
            place = self.step_into(place, depth);
        }
        place
    }

    /// Searches at random for an object that passes a test.
    pub fn find(&mut self, depth: u32, wanted: impl Fn(&Place) -> bool) -> Option<Place> {
        (0..60).map(|_| self.object(false, depth)).find(wanted)
    }

    /// A pointer of a given type to some object, sometimes by way of a choice or an integer.
    pub fn pointer_to(&mut self, ty: &Type, space: Space, depth: u32) -> Option<Code> {
        let place =
            self.find(depth, |place| place.addressable && place.ty == *ty && space.holds(place.space))?;
        let through_integer = if place.space == space && self.chance(12) { "(size_t)" } else { "" };
        let pointer = code![format!("({}){through_integer}&", pointer_type(ty, space)), place.code];
        if depth > 0
            && self.chance(50)
            && let Some(other) = self.pointer_to(ty, space, depth - 1)
        {
            return Some(code!["(", self.condition(depth - 1), " ? ", pointer, " : ", other, ")"]);
        }
        Some(pointer)
    }

    /// A byte pointer into a blob, with room for `bytes` after it at any alignment up to `align`.
    pub fn span_of_blob(
        &mut self,
        bytes: usize,
        align: usize,
        writable: bool,
        depth: u32,
    ) -> Option<(Code, Space)> {
        let blob = self
            .find(depth, |place| place.ty == Type::Blob && !(writable && place.space == Space::Constant))?;
        let offset = self.index((BLOB_BYTES - bytes) / align + 1, depth);
        Some((code!["(", blob.code, format!(".of_uchar + {align} * ("), offset, "))"], blob.space))
    }
}

/// Pointers to integers may alias anything, since they can point into blobs.
pub fn pointer_type(ty: &Type, space: Space) -> String {
    let prefix = if matches!(ty, Type::Number(number) if !number.is_float()) { "any_" } else { "" };
    format!("{space} {prefix}{}", ty.declare("*"))
}
