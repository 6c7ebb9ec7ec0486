//! Expressions without side effects, defined for every input.
//!
//! Arithmetic that could overflow is done unsigned, and divisors are kept from 0 and -1.

use super::{
    Generator,
    places::Form,
    types::{BLOB_BYTES, Type},
};
use crate::{
    code::{Code, code},
    generate::Chooser,
    number::{CHAR, FLOAT, INT, Number, SHORT, UINT, ULONG},
};

impl Generator {
    /// An expression of exactly this type, which needs no parentheses.
    pub fn expression(&mut self, ty: Number, depth: u32) -> Code {
        let code = match if depth == 0 { self.random.u32(..4) } else { self.random.u32(..20) } {
            0 => self.literal(ty, false),
            1..=5 => {
                let (place, found) = self.number_place(false, depth.saturating_sub(1));
                self.convert(place, found, ty)
            }
            6..=12 | 16 | 17 | 19 if ty.is_float() => self.float_operation(ty, depth - 1),
            6..=9 => self.arithmetic(ty, depth - 1),
            10 => self.division(ty, depth - 1),
            11 | 12 => self.built_in(ty, depth - 1),
            13 => self.choice(ty, depth - 1),
            14 | 15 => {
                let other = self.number();
                let value = self.expression(other, depth - 1);
                self.convert(value, other, ty)
            }
            16 => self.reinterpretation(ty, depth - 1),
            17 => self.unaligned_load(ty, depth - 1),
            _ if ty.lanes > 1 => self.vector(ty, depth - 1),
            18 => code![format!("({ty})"), self.condition(depth - 1)],
            _ if self.has_floats => self.float_bits(ty, depth - 1),
            _ => self.exact_arithmetic(ty, depth - 1),
        };
        code!["(", code, ")"].reducible(&ty.to_string(), &format!("(({ty})1)"))
    }

    /// Often a value at an edge.
    pub fn literal(&mut self, ty: Number, constant: bool) -> Code {
        let bits = 8 * ty.bytes;
        let lane = |_| {
            if ty.is_float() {
                return self.float_literal(ty.scalar(), constant);
            }
            let top = 1u64 << (bits - 1);
            let value = [
                0,
                1,
                top,
                top - 1,
                u64::MAX,
                self.random.u64(..20),
                self.random.u64(..),
                self.random.u64(..),
            ];
            format!("({}){:#x}", ty.scalar(), self.pick(&value) & u64::MAX >> (64 - bits)).into()
        };
        let lanes = Code::join((0..ty.lanes).map(lane).collect::<Vec<_>>(), ", ");
        if ty.lanes == 1 { lanes } else { code![format!("({ty})("), lanes, ")"] }
    }

    /// Converts a postfix expression, by picking or repeating lanes as needed.
    pub fn convert(&mut self, value: Code, from: Number, to: Number) -> Code {
        let modes = self.conversion_modes(from, to);
        if from == to {
            value
        } else if from.lanes == 1 && modes.is_empty() {
            code![format!("({to})("), value, ")"]
        } else if from.lanes == 1 && from.is_float() && !to.is_float() && self.chance(30) {
            code![format!("({to})("), self.clamped(value, from, to), ")"]
        } else if from.lanes == 1 {
            code![format!("({to})convert_{}{modes}(", to.scalar()), value, ")"]
        } else if from.lanes == to.lanes && self.chance(50) {
            code![format!("convert_{to}{modes}("), value, ")"]
        } else {
            let lanes: String =
                (0..to.lanes).map(|_| format!("{:x}", self.random.usize(..from.lanes))).collect();
            code![format!("convert_{to}{modes}("), value, format!(".s{lanes})")]
        }
    }

    fn conversion_modes(&mut self, from: Number, to: Number) -> String {
        let saturates = !to.is_float() && (from.is_float() || self.chance(15));
        let rounds = (from.is_float() || to.is_float()) && self.chance(35);
        let rounding = if rounds { self.pick(&["_rte", "_rtz", "_rtp", "_rtn"]) } else { "" };
        format!("{}{rounding}", if saturates { "_sat" } else { "" })
    }

    /// An `int` that is true about half the time.
    pub fn condition(&mut self, depth: u32) -> Code {
        let ty = self.number();
        let comparison = format!(" {} ", self.pick(&["<", "<=", ">", ">=", "<", ">", "==", "!="]));
        let code = match self.random.u32(..10) {
            0 | 1 if depth > 0 => {
                code![self.condition(depth - 1), self.pick(&[" && ", " || "]), self.condition(depth - 1)]
            }
            2 if depth > 0 => code!["!", self.condition(depth - 1)],
            3 if ty.lanes > 1 => {
                code![
                    self.pick(&["any(", "all("]),
                    self.expression(ty, depth),
                    comparison,
                    self.expression(ty, depth),
                    ")"
                ]
            }
            4 => self.pointer_comparison(depth).unwrap_or_else(|| "me % 3 == 0".into()),
            7 if ty.is_float() => self.float_test(ty.scalar(), depth),
            5 | 6 => code![
                "(",
                self.expression(UINT, depth),
                format!(" + me & {}) != 0", 1 << self.random.u32(..4))
            ],
            _ => code![self.expression(ty.scalar(), depth), comparison, self.expression(ty.scalar(), depth)],
        };
        code!["(", code, ")"].reducible("condition", "(me & 1)")
    }

    /// Equality alone could see one object's end meet another's start, so both point at objects.
    fn pointer_comparison(&mut self, depth: u32) -> Option<Code> {
        let pointers =
            self.function.roots.iter().filter(|root| matches!(root.form, Form::Pointer | Form::Pointers));
        let root = self.random.choice(pointers.collect::<Vec<_>>())?.clone();
        Some(code![self.pointer_slot(&root, depth), " == ", self.pointer_to(&root.ty, root.space, depth)?])
    }

    fn arithmetic(&mut self, ty: Number, depth: u32) -> Code {
        let [a, b] = [(); 2].map(|()| self.expression(ty, depth));
        let operator = self.pick(&[" + ", " - ", " * ", " << ", " + ", " >> ", " & ", " | ", " ^ ", " ^ ~"]);
        let may_overflow = [" + ", " - ", " * ", " << "].contains(&operator);
        match (ty.lanes, may_overflow) {
            (1, true) => {
                let wide = Number { bytes: ty.bytes.max(4), ..UINT };
                code![format!("({ty})(({wide})"), a, operator, format!("({wide})"), b, ")"]
            }
            (1, false) => code![format!("({ty})("), a, operator, b, ")"],
            (_, true) => {
                let unsigned = format!("as_{}", ty.unsigned());
                code![format!("as_{ty}({unsigned}"), a, operator, unsigned, b, ")"]
            }
            (_, false) => code![a, operator, b],
        }
    }

    fn division(&mut self, ty: Number, depth: u32) -> Code {
        let operator = self.pick(&[" / ", " % "]);
        let sign = if ty.is_signed() && self.chance(40) { "-" } else { "" };
        let divisor = match self.chance(30) {
            true => format!("({ty}){}", self.random.u8(2..100)).into(),
            false => code!["((", self.expression(ty, depth), format!(" & ({ty})63) + ({ty})2)")],
        };
        code![format!("({ty})("), self.expression(ty, depth), operator, sign, divisor, ")"]
    }

    fn built_in(&mut self, ty: Number, depth: u32) -> Code {
        let (name, arity) = match self.random.u32(..8) {
            0 => (self.pick(&["clz", "popcount"]), 1),
            1 => (self.pick(&["bitselect", "select", "mad_sat"]), 3),
            _ => (self.pick(&["min", "max", "rotate", "add_sat", "sub_sat", "mul_hi", "hadd", "rhadd"]), 2),
        };
        let arguments: Vec<_> = (0..arity).map(|_| self.expression(ty, depth)).collect();
        code![name, "(", Code::join(arguments, ", "), ")"]
    }

    fn choice(&mut self, ty: Number, depth: u32) -> Code {
        let condition = match ty.lanes > 1 && self.chance(50) {
            true => code!["(", self.expression(ty, depth), " < ", self.expression(ty, depth), ")"],
            false => self.condition(depth),
        };
        code![
            format!("({ty})("),
            condition,
            " ? ",
            self.expression(ty, depth),
            " : ",
            self.expression(ty, depth),
            ")"
        ]
    }

    /// The specification leaves a change in the number of lanes to the implementation. All little-endian
    /// ones keep the bytes in order, and real programs rely on it.
    fn reinterpretation(&mut self, ty: Number, depth: u32) -> Code {
        let other = self.integer_where(ty, |other| {
            other == ty || other.size() == ty.size() && other.lanes != 3 && ty.lanes != 3
        });
        code![format!("as_{ty}"), self.expression(other, depth)]
    }

    fn unaligned_load(&mut self, ty: Number, depth: u32) -> Code {
        let bytes = ty.bytes * ty.lanes;
        if ty.lanes > 1
            && bytes <= BLOB_BYTES
            && let Some((span, space)) = self.span_of_blob(bytes, 1, false, depth)
            && [2, 3, 4, 8, 16].contains(&bytes)
            && (ty.lanes != 3 || ty.bytes == 1)
        {
            return code![format!("as_{ty}(vload{bytes}(0, ({space} uchar *)"), span, "))"];
        }
        self.arithmetic(ty, depth)
    }

    /// A vector made of pieces, or shuffled by a computed mask.
    fn vector(&mut self, ty: Number, depth: u32) -> Code {
        if ty.lanes != 3 && self.chance(30) {
            let source = Number { lanes: self.pick(&[2, 4, 8, 16]), ..ty };
            return code![
                "shuffle(",
                self.expression(source, depth),
                ", ",
                self.expression(ty.unsigned(), depth),
                ")"
            ];
        }
        let pieces =
            [ty.lanes / 2, ty.lanes.div_ceil(2)].map(|lanes| self.expression(Number { lanes, ..ty }, depth));
        code![format!("({ty})("), Code::join(pieces, ", "), ")"]
    }

    /// A short times a char, plus a half, fits an `int` and a `float` exactly.
    fn exact_arithmetic(&mut self, ty: Number, depth: u32) -> Code {
        let [a, b] = [SHORT, CHAR].map(|factor| self.expression(factor, depth));
        let value = match self.pick(&[INT, FLOAT]) {
            INT => code![a, " * ", b, " - ", self.expression(SHORT, depth)],
            real => {
                let rounding = self.pick(&["", "_rte", "_rtp", "_rtn"]);
                code![format!("convert_{INT}{rounding}(({real})"), a, " * ", b, " + 0.5f)"]
            }
        };
        code![format!("({ty})("), value, ")"]
    }

    /// An initialiser. It may stop early, which leaves zeros.
    pub fn initialiser(&mut self, ty: &Type, constant: bool) -> Code {
        let members = match ty {
            Type::Number(number) if constant => return self.literal(*number, true),
            Type::Number(number) => return self.expression(*number, 1),
            Type::Array(element, length) => vec![(**element).clone(); *length],
            Type::Struct(layout) => layout.fields.clone(),
            Type::Blob => {
                vec![Type::Array(Box::new(Type::Number(ULONG)), BLOB_BYTES / 8)]
            }
        };
        let given = if self.chance(25) { self.random.usize(1..=members.len()) } else { members.len() };
        let parts: Vec<_> =
            members[..given].iter().map(|member| self.initialiser(member, constant)).collect();
        code!["{", Code::join(parts, ", "), "}"].reducible("", "{}")
    }
}
