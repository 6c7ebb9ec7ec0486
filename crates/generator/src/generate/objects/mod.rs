//! Kernels that range over the language: its types, address spaces, operators and control flow.
//!
//! Each work-item writes only its own memory, in every address space, and ends by hashing all of it.
//! Everything is initialised where it is declared, and padding is never read.

mod chains;
mod expressions;
mod floats;
mod places;
mod statements;
mod sub_groups;
mod types;

use std::rc::Rc;

use fastrand::Rng;

use self::{
    places::{Form, Root, pointer_type},
    statements::{NESTING, Position},
    types::{BLOB_BYTES, Space, Struct, Type},
};
use super::{Chooser, Dialect, Draft, FIRST_SMALL_SEED};
use crate::{
    code::{Code, code},
    features::{Feature, Features},
    launch::{Allocation, Argument, Launch},
    number::{Class, Number, UCHAR, UINT, ULONG},
};

/// More than one sub-group on common devices, and not a whole number of them.
const GROUP: usize = 40;
const ITEMS: usize = 2 * GROUP;
/// Room for an object for each work-item of a group.
const ARRAY_BYTES: usize = 8 << 10;
const LARGEST_OBJECT: usize = 160;

/// The parameters that every helper starts with.
const CONTEXT: &str =
    "uint me, global uint *total, global uchar *scratch, global uchar *spare, local uchar *shared";

pub fn prelude(features: &Features) -> Code {
    let views = [8, 4, 2, 1].map(|bytes| Number { bytes, ..UINT });
    let members: String =
        views.map(|view| format!("{view} of_{view}[{}];\n", BLOB_BYTES / view.bytes)).concat();
    let blob =
        Code::from(format!("typedef union __attribute__((aligned({BLOB_BYTES}))) {{\n{members}}} Blob;"));
    let alias = |number| {
        Code::from(format!("typedef {number} __attribute__((may_alias)) any_{number};")).declaration()
    };
    code![
        floats::prelude(features),
        blob.declaration(),
        Code::Sequence(all_integers().map(alias).collect()).declaration()
    ]
}

fn all_integers() -> impl Iterator<Item = Number> {
    let scalars = [1, 2, 4, 8]
        .into_iter()
        .flat_map(|bytes| [Class::Signed, Class::Unsigned].map(|class| (bytes, class)));
    scalars.flat_map(|(bytes, class)| [1, 2, 3, 4, 8, 16].map(|lanes| Number { class, bytes, lanes }))
}

pub fn generate(mut random: Rng, seed: u64, features: &Features) -> Draft {
    let dialect = Dialect::of(seed, features);
    let mut generator = Generator {
        has_floats: random.chance(60),
        has_sub_groups: dialect.modern && features.has(Feature::SubGroups) && random.chance(60),
        may_overlap: random.chance(30),
        float_types: floats::types(features),
        dialect,
        random,
        seed,
        structs: Vec::new(),
        program_roots: Vec::new(),
        helpers: Vec::new(),
        function: Function::default(),
    };
    let mut parts: Vec<_> = (0..3).map(|_| generator.define_struct()).collect();
    parts.push(generator.define_memory());
    let most_helpers = generator.sized(4, 2);
    parts.extend((0..generator.random.usize(..most_helpers)).map(|_| generator.define_helper()));
    parts.push(generator.define_kernel());
    Draft {
        code: code!["#pragma OPENCL FP_CONTRACT OFF\n", Code::Sequence(parts)],
        launches: generator.launches(),
    }
}

struct Generator {
    random: Rng,
    seed: u64,
    dialect: Dialect,
    float_types: Vec<Number>,
    has_floats: bool,
    has_sub_groups: bool,
    /// The two global arrays have one type, so they may be one buffer.
    may_overlap: bool,
    structs: Vec<Rc<Struct>>,
    /// The constant tables and per-item arrays, which every function can use.
    program_roots: Vec<Root>,
    helpers: Vec<Helper>,
    function: Function,
}

#[derive(Clone)]
struct Helper {
    name: String,
    parameters: Vec<Parameter>,
    result: Type,
    has_barriers: bool,
}

#[derive(Clone)]
enum Parameter {
    Value(Type),
    Pointer(Type, Space),
}

/// The function being written.
#[derive(Default)]
struct Function {
    roots: Vec<Root>,
    /// The statements left before nesting stops.
    budget: i32,
    /// Bounds how much inlining can grow the kernel.
    calls_left: u32,
    /// What an early `return` gives, if there may be one.
    early_result: Option<Code>,
    label_count: usize,
    /// The labels of the enclosing `goto` region.
    labels: Vec<usize>,
    unplaced_labels: Vec<usize>,
}

impl Chooser for Generator {
    fn random(&mut self) -> &mut Rng {
        &mut self.random
    }
}

impl Generator {
    fn sized<T>(&self, full: T, small: T) -> T {
        if self.seed < FIRST_SMALL_SEED { full } else { small }
    }

    fn launches(&mut self) -> Vec<Vec<Launch>> {
        let mut launch = |spare| {
            let global = |allocation| Argument::Global { allocation, offset: 0 };
            let salt = Argument::Scalar { ty: UINT, bits: self.random.u64(..) };
            let working = Allocation { element: UCHAR, seed: None, compared: false };
            vec![Launch {
                offset: vec![self.pick(&[0, 0, 0, 1, 77])],
                global: vec![ITEMS],
                local: vec![GROUP],
                arguments: vec![global(0), global(1), global(spare), salt],
                allocations: vec![
                    Allocation { element: ULONG, seed: None, compared: true },
                    working,
                    working,
                ],
                svm: false,
            }]
        };
        let mut launches = vec![launch(2), launch(1)];
        launches.truncate(if self.may_overlap { 2 } else { 1 });
        launches
    }

    fn number(&mut self) -> Number {
        let integer = self.integer();
        if self.has_floats && self.chance(40) {
            Number { lanes: integer.lanes, ..self.float() }
        } else {
            integer
        }
    }

    fn integer(&mut self) -> Number {
        let lanes = if self.chance(72) {
            1
        } else {
            self.pick(self.sized(&[2, 2, 3, 3, 4, 4, 4, 8, 16][..], &[2, 3, 4]))
        };
        Number {
            bytes: self.pick(&[1, 2, 4, 4, 8]),
            class: self.pick(&[Class::Signed, Class::Unsigned]),
            lanes,
        }
    }

    /// An integer that passes the test, or else `fallback`: small kernels never draw the widest vectors.
    fn integer_where(&mut self, fallback: Number, wanted: impl Fn(Number) -> bool) -> Number {
        std::iter::repeat_with(|| self.integer())
            .take(1000)
            .find(|&number| wanted(number))
            .unwrap_or(fallback)
    }

    fn any_type(&mut self) -> Type {
        let ty = match self.random.u32(..10) {
            0 | 1 => Type::Array(Box::new(self.any_type()), self.random.usize(1..6)),
            2 | 3 => Type::Blob,
            4..=6 if !self.structs.is_empty() => {
                Type::Struct(self.structs[self.random.usize(..self.structs.len())].clone())
            }
            _ => Type::Number(self.number()),
        };
        if ty.size_bound() <= LARGEST_OBJECT { ty } else { self.any_type() }
    }

    fn assignable_type(&mut self) -> Type {
        std::iter::repeat_with(|| self.any_type()).find(|ty| !ty.is_array()).expect("the search is endless")
    }

    fn define_struct(&mut self) -> Code {
        let (name, packed) = (format!("S{}_{}", self.seed, self.structs.len()), self.chance(25));
        let count = self.random.usize(2..6);
        // An aggregate in a packed struct would be reached through a misaligned pointer.
        let field = |_| if packed { Type::Number(self.number().scalar()) } else { self.any_type() };
        let fields: Vec<_> = (0..count).map(field).collect();
        let members: String =
            fields.iter().enumerate().map(|(i, ty)| ty.declare(&format!("f{i}")) + ";\n").collect();
        let attribute = if packed { "__attribute__((packed)) " } else { "" };
        let text = format!("typedef struct {attribute}{{\n{members}}} {name};");
        self.structs.push(Rc::new(Struct { name, packed, fields }));
        Code::from(text).declaration()
    }

    /// Constant tables, and two arrays each in global and local memory.
    fn define_memory(&mut self) -> Code {
        let mut parts = Vec::new();
        let common = self.may_overlap.then(|| self.assignable_type());
        for index in 0..2 {
            let (name, ty) = (format!("table{}_{index}", self.seed), self.any_type());
            parts.push(
                code!["constant ", ty.declare(&name), " = ", self.initialiser(&ty, true), ";"].declaration(),
            );
            self.program_roots.push(Root { name, ty, space: Space::Constant, form: Form::Variable });
            let local_bytes = format!("(shared + {})", index * ARRAY_BYTES);
            for (space, bytes) in [(Space::Global, ["scratch", "spare"][index]), (Space::Local, &local_bytes)]
            {
                let ty = common
                    .clone()
                    .filter(|_| space == Space::Global)
                    .unwrap_or_else(|| self.assignable_type());
                let name = format!("(({space} {}){bytes})", ty.declare("*"));
                self.program_roots.push(Root { name, ty, space, form: Form::PerItem });
            }
        }
        Code::Sequence(parts)
    }

    /// Starts a function with its counters and a first variable.
    fn start_function(&mut self, budget: i32, calls_left: u32, salt: &str) -> Code {
        let first =
            Root { name: "x".into(), ty: Type::Number(UINT), space: Space::Private, form: Form::Variable };
        self.function = Function { roots: vec![first], budget, calls_left, ..Function::default() };
        let counters = Code::join((0..=NESTING).map(|level| format!("i{level} = 0").into()), ", ");
        code![
            code!["uint ", counters, ";"].declaration(),
            Code::from("int fuel = 6;").declaration(),
            Code::from(format!("uint x = get_global_id(0) * 0x9e3779b9u + {salt};")).declaration(),
        ]
    }

    fn declare_variable(&mut self, ty: Type) -> Code {
        let name = format!("v{}", self.function.roots.len());
        let code = code![ty.declare(&name), " = ", self.initialiser(&ty, false), ";"].declaration();
        self.function.roots.push(Root { name, ty, space: Space::Private, form: Form::Variable });
        code
    }

    /// The type of a pointer to something that is in reach.
    fn pointee(&mut self) -> Option<(Type, Space)> {
        let place = self.find(0, |place| place.addressable)?;
        let generic = self.dialect.modern && place.space != Space::Constant && self.chance(70);
        Some((place.ty, if generic { Space::Generic } else { place.space }))
    }

    fn declare_pointer(&mut self) -> Option<Code> {
        let (ty, space) = self.pointee()?;
        let name = format!("p{}", self.function.roots.len());
        let start = format!("{}{name}", pointer_type(&ty, space));
        let first = self.pointer_to(&ty, space, 1)?;
        let (form, code) = match self.chance(30) {
            true => {
                (Form::Pointers, code![start, "[2] = {", first, ", ", self.pointer_to(&ty, space, 1)?, "};"])
            }
            false => (Form::Pointer, code![start, " = ", first, ";"]),
        };
        self.function.roots.push(Root { name, ty, space, form });
        Some(code.declaration())
    }

    fn declare_locals(&mut self, variables: usize, pointers: usize) -> Code {
        let types: Vec<_> = (0..variables).map(|_| self.any_type()).collect();
        let mut parts: Vec<_> = types.into_iter().map(|ty| self.declare_variable(ty)).collect();
        parts.extend((0..pointers).filter_map(|_| self.declare_pointer()));
        Code::Sequence(parts)
    }

    fn define_helper(&mut self) -> Code {
        let start = self.start_function(self.sized(6, 3), 1, "12345");
        self.function.roots.extend(self.program_roots.clone());
        let (mut signature, mut parameters) = (CONTEXT.to_owned(), Vec::new());
        for index in 0..self.random.usize(1..4) {
            let name = format!("a{index}");
            let pointee = self.chance(60).then(|| self.pointee()).flatten();
            let root = if let Some((ty, space)) = pointee {
                signature += &format!(", {}{name}", pointer_type(&ty, space));
                parameters.push(Parameter::Pointer(ty.clone(), space));
                Root { name, ty, space, form: Form::Pointer }
            } else {
                let ty = self.assignable_type();
                signature += &format!(", {}", ty.declare(&name));
                parameters.push(Parameter::Value(ty.clone()));
                Root { name, ty, space: Space::Private, form: Form::Variable }
            };
            self.function.roots.push(root);
        }
        let (result, has_barriers) = (self.assignable_type(), self.chance(25));
        let returned = format!("v{}", self.function.roots.len());
        let locals = code![self.declare_variable(result.clone()), self.declare_locals(1, 1)];
        self.function.early_result = (!has_barriers).then(|| returned.as_str().into());
        let body = self.block(Position { uniform: has_barriers, ..Position::default() });

        let name = format!("helper{}_{}", self.seed, self.helpers.len());
        let head = format!("{}({signature}) {{\n", result.declare(&name));
        self.helpers.push(Helper { name, parameters, result, has_barriers });
        code![head, start, locals, body, format!("return {returned};\n}}")].declaration()
    }

    fn define_kernel(&mut self) -> Code {
        let head = format!(
            "kernel void k{}(global ulong *out, global uchar *all_scratch, global uchar *all_spare, uint salt) {{
local ulong16 shared_words[{}];
local uchar *shared = (local uchar *)shared_words;
global uchar *scratch = all_scratch + get_group_id(0) * {ARRAY_BYTES};
global uchar *spare = all_spare + get_group_id(0) * {ARRAY_BYTES};
global uint *total = (global uint *)&out[{ITEMS}];
uint me = get_local_id(0);
ulong hash = 0;\n",
            self.seed, 2 * ARRAY_BYTES / Number { lanes: 16, ..ULONG }.size()
        );
        let mut parts = vec![head.into(), self.start_function(self.sized(30, 6), self.sized(3, 1), "salt")];
        for root in self.program_roots.clone() {
            if root.form == Form::PerItem {
                let value = self.initialiser(&root.ty, false);
                let start = format!("{{\n{} = ", root.ty.declare("first"));
                parts.push(code![start, value, format!(";\n{}[me] = first;\n}}", root.name)].declaration());
            }
            self.function.roots.push(root);
        }
        parts.push(self.declare_locals(self.sized(5, 2), self.sized(4, 2)));
        parts.extend(
            (0..self.sized(2, 1)).map(|_| self.block(Position { uniform: true, ..Position::default() })),
        );
        for root in self.function.roots.iter().filter(|root| root.space != Space::Constant) {
            match root.form {
                Form::Variable => parts.push(hash(&root.name, &root.ty, 0)),
                Form::PerItem => parts.push(hash(&format!("{}[me]", root.name), &root.ty, 0)),
                Form::Pointer | Form::Pointers => {}
            }
        }
        parts.push("out[get_global_id(0) - get_global_offset(0)] = hash;\n}\n".into());
        Code::Sequence(parts)
    }
}

/// Folds every number within an object into `hash`.
fn hash(object: &str, ty: &Type, nesting: usize) -> Code {
    let code = match ty {
        Type::Number(number @ Number { lanes: 1, class: Class::Float, .. }) => {
            format!("hash = hash * 1000003 + {number}_bits({object});").into()
        }
        Type::Number(Number { lanes: 1, .. }) => format!("hash = hash * 1000003 + {object};").into(),
        Type::Number(number) => {
            let lane = |lane| hash(&format!("{object}.s{lane:x}"), &Type::Number(number.scalar()), nesting);
            Code::Sequence((0..number.lanes).map(lane).collect())
        }
        Type::Array(element, length) => {
            let h = format!("h{nesting}");
            let body = hash(&format!("{object}[{h}]"), element, nesting + 1);
            code![format!("for (int {h} = 0; {h} < {length}; {h}++) {{\n"), body, "}"]
        }
        Type::Struct(layout) => {
            let field = |(index, ty)| hash(&format!("{object}.f{index}"), ty, nesting);
            Code::Sequence(layout.fields.iter().enumerate().map(field).collect())
        }
        Type::Blob => {
            let words = Type::Array(Box::new(Type::Number(UINT)), BLOB_BYTES / 4);
            return hash(&format!("{object}.of_uint"), &words, nesting);
        }
    };
    code.declaration()
}
