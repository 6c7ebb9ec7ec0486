//! Generates a random kernel whose output is fully defined.
//!
//! Each work-item writes only its own memory, in every address space, and ends by hashing all of it.
//! Everything is initialised where it is declared, and padding is never read.

mod expressions;
mod places;
mod statements;
mod types;

use std::rc::Rc;

use fastrand::Rng;

use self::{
    places::{Form, Root, pointer_type},
    statements::{NESTING, Position},
    types::{BLOB_BYTES, Number, Space, Struct, Type, UINT},
};
use crate::code::{Code, code};

/// More than one sub-group on common devices, and not a whole number of them.
pub const GROUP: usize = 40;
pub const ITEMS: usize = 2 * GROUP;
/// A hash from each work-item, then an atomic total.
pub const OUTPUTS: usize = ITEMS + 1;
/// The size of the kernel's global working memory.
pub const SCRATCH_BYTES: usize = 2 * GROUP_SCRATCH_BYTES;
const GROUP_SCRATCH_BYTES: usize = 16 << 10;
const LARGEST_OBJECT: usize = 160;

/// The parameters that every helper starts with.
const CONTEXT: &str = "uint me, global uint *total, global uchar *scratch, local uchar *shared";

/// What a program needs once, before any number of kernels.
pub fn prelude() -> Code {
    let views = [8, 4, 2, 1].map(|bytes| Number { bytes, ..UINT });
    let members: String =
        views.map(|view| format!("{view} of_{view}[{}];\n", BLOB_BYTES / view.bytes)).concat();
    let blob =
        Code::from(format!("typedef union __attribute__((aligned({BLOB_BYTES}))) {{\n{members}}} Blob;"));
    let alias = |number| {
        Code::from(format!("typedef {number} __attribute__((may_alias)) any_{number};")).declaration()
    };
    code![blob.declaration(), Code::Sequence(all_numbers().map(alias).collect()).declaration()]
}

fn all_numbers() -> impl Iterator<Item = Number> {
    let scalars = [1, 2, 4, 8].into_iter().flat_map(|bytes| [true, false].map(|signed| (bytes, signed)));
    scalars.flat_map(|(bytes, signed)| [1, 2, 3, 4, 8, 16].map(|lanes| Number { bytes, signed, lanes }))
}

/// Seeds from this one on give smaller kernels, which compile several times faster.
const FIRST_SMALL_SEED: u64 = 1_000_000;

/// Odd seeds use the generic address space.
pub fn build_options(seed: u64) -> &'static str {
    if seed % 2 == 1 { "-cl-std=CL3.0" } else { "-cl-std=CL1.2" }
}

/// The kernel `k<seed>` and what it uses. Names include the seed, so that kernels can share a program.
pub fn kernel(seed: u64) -> Code {
    let mut generator = Generator {
        random: Rng::with_seed(seed),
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
    Code::Sequence(parts)
}

struct Generator {
    random: Rng,
    seed: u64,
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

impl Generator {
    fn sized<T>(&self, full: T, small: T) -> T {
        if self.seed < FIRST_SMALL_SEED { full } else { small }
    }

    fn chance(&mut self, percent: u32) -> bool {
        self.random.u32(..100) < percent
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    fn number(&mut self) -> Number {
        let lanes = if self.chance(72) {
            1
        } else {
            self.pick(self.sized(&[2, 2, 3, 3, 4, 4, 4, 8, 16][..], &[2, 3, 4]))
        };
        Number { bytes: self.pick(&[1, 2, 4, 4, 8]), signed: self.random.bool(), lanes }
    }

    /// At least one number must pass the test.
    fn number_where(&mut self, wanted: impl Fn(Number) -> bool) -> Number {
        std::iter::repeat_with(|| self.number())
            .find(|&number| wanted(number))
            .expect("the search is endless")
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

    /// Constant tables, and macros that carve two arrays each from the global and the local bytes.
    fn define_memory(&mut self) -> Code {
        let mut parts = Vec::new();
        for index in 0..2 {
            let (name, ty) = (format!("table{}_{index}", self.seed), self.any_type());
            parts.push(
                code!["constant ", ty.declare(&name), " = ", self.initialiser(&ty, true), ";"].declaration(),
            );
            self.program_roots.push(Root { name, ty, space: Space::Constant, form: Form::Variable });
            for (space, bytes) in [(Space::Global, "scratch"), (Space::Local, "shared")] {
                let (name, ty) = (format!("{space}{}_{index}", self.seed), self.assignable_type());
                let offset = index * GROUP_SCRATCH_BYTES / 2;
                let text = format!("#define {name} (({space} {})({bytes} + {offset}))", ty.declare("*"));
                parts.push(Code::from(text).declaration());
                self.program_roots.push(Root { name, ty, space, form: Form::PerItem });
            }
        }
        Code::Sequence(parts)
    }

    /// Starts a function with its counters and a first variable.
    fn start_function(&mut self, budget: i32, calls_left: u32) -> Code {
        let first =
            Root { name: "x".into(), ty: Type::Number(UINT), space: Space::Private, form: Form::Variable };
        self.function = Function { roots: vec![first], budget, calls_left, ..Function::default() };
        let counters = Code::join((0..=NESTING).map(|level| format!("i{level} = 0").into()), ", ");
        code![
            code!["uint ", counters, ";"].declaration(),
            Code::from("int fuel = 6;").declaration(),
            Code::from("uint x = get_global_id(0) * 0x9e3779b9u + 12345;").declaration(),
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
        let generic = self.seed % 2 == 1 && place.space != Space::Constant && self.chance(70);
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
        let start = self.start_function(self.sized(6, 3), 1);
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
            "kernel void k{}(global ulong *out, global uchar *all_scratch) {{
local ulong16 shared_words[{GROUP_SCRATCH_BYTES} / sizeof(ulong16)];
local uchar *shared = (local uchar *)shared_words;
global uchar *scratch = all_scratch + get_group_id(0) * {GROUP_SCRATCH_BYTES};
global uint *total = (global uint *)&out[{ITEMS}];
uint me = get_local_id(0);
ulong hash = 0;\n",
            self.seed
        );
        let mut parts = vec![head.into(), self.start_function(self.sized(30, 6), self.sized(3, 1))];
        for root in self.program_roots.clone() {
            if root.form == Form::PerItem {
                // Not reducible: memory that is read must have been written.
                let value = self.initialiser(&root.ty, false);
                let start = format!("#ifdef {}\n{{\n{} = ", root.name, root.ty.declare("first"));
                parts.push(code![start, value, format!(";\n{}[me] = first;\n}}\n#endif\n", root.name)]);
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
        parts.push("out[get_global_id(0)] = hash;\n}\n".into());
        Code::Sequence(parts)
    }
}

/// Folds every number within an object into `hash`.
fn hash(object: &str, ty: &Type, nesting: usize) -> Code {
    let code = match ty {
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
