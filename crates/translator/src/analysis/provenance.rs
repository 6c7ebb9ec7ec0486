//! Finds the objects that each pointer may point into.
//!
//! Pointers that meet in a selection or a block parameter form a class, as do the copies that inlining
//! and unrolling make of one variable, which share their memory. One class is wild: it has every
//! pointer that was loaded or made from an integer, and every object whose address was stored or turned
//! into one. So a wild pointer can only reach a wild object, or global memory.

use rustc_hash::FxHashMap;

use super::Environment;
use crate::ArgKind;
use crate::ir::{Block, Function, Op, Space, Ty, Value};
use crate::link::Storage;

/// A class of pointers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Class(u32);

pub(crate) struct Provenance {
    class: Vec<Class>,
    /// For each pointer, where its chain of offsets starts.
    origin: Vec<Value>,
    /// The address of each object that is used, in a fixed order, with its space.
    pub objects: Vec<(Value, Space)>,
    spaces: FxHashMap<Class, Spaces>,
    origin_spaces: FxHashMap<Value, Space>,
}

/// A set of address spaces.
#[derive(Clone, Copy, Default)]
pub(crate) struct Spaces {
    pub global: bool,
    pub local: bool,
    pub private: bool,
}

impl Spaces {
    fn add(&mut self, space: Space) {
        *match space {
            Space::Local => &mut self.local,
            Space::Private => &mut self.private,
            _ => &mut self.global,
        } = true;
    }
}

/// Disjoint sets of values. The last element stands for the wild class.
struct Sets(Vec<u32>);

impl Sets {
    fn find(&mut self, mut element: u32) -> u32 {
        while self.0[element as usize] != element {
            let grandparent = self.0[self.0[element as usize] as usize];
            self.0[element as usize] = grandparent;
            element = grandparent;
        }
        element
    }

    /// The greater root wins, so the wild element stays its own class's root.
    fn join(&mut self, a: Value, b: Value) {
        let (a, b) = (self.find(a.0), self.find(b.0));
        self.0[a.min(b) as usize] = a.max(b);
    }
}

/// The space of the object whose address this is, if it is one.
fn object_space(env: Environment, func: &Function, value: Value) -> Option<Space> {
    match func[value].op {
        _ if func[value].ty != Ty::PTR => None,
        Op::Alloca { .. } => Some(Space::Private),
        Op::Scratch | Op::Lock => Some(Space::Local),
        Op::Implicit(_) => Some(Space::Global),
        Op::Variable(id) if env.linked.variable(id).storage == Storage::Local => Some(Space::Local),
        Op::Variable(_) => Some(Space::Global),
        Op::Argument { index, .. } => match env.info.args[index as usize].kind {
            ArgKind::Global | ArgKind::Constant => Some(Space::Global),
            ArgKind::Local => Some(Space::Local),
            _ => None,
        },
        _ => None,
    }
}

impl Provenance {
    pub fn new(env: Environment, func: &Function) -> Provenance {
        let wild = Value(func.values.len() as u32);
        let mut sets = classes(func, wild);
        let mut used: Vec<Value> = func.uses().filter(|&value| func[value].ty == Ty::PTR).collect();
        used.sort_unstable();
        used.dedup();
        let mut objects = Vec::new();
        let mut first_copies = FxHashMap::default();
        for &value in &used {
            if let Op::Alloca { origin: origin @ 1.., .. } = func[value].op {
                sets.join(value, *first_copies.entry(origin).or_insert(value));
            }
            match (object_space(env, func, value), func[value].op) {
                (Some(space), _) => objects.push((value, space)),
                (None, Op::PtrAdd | Op::Select | Op::Param | Op::Const(0) | Op::Undef) => {}
                (None, _) => sets.join(value, wild),
            }
        }

        let class: Vec<Class> = (0..=wild.0).map(|element| Class(sets.find(element))).collect();
        let mut spaces = FxHashMap::<Class, Spaces>::default();
        for &(object, space) in objects.iter().chain(&[(wild, Space::Global)]) {
            spaces.entry(class[object.index()]).or_default().add(space);
        }
        let origin_spaces = objects.iter().copied().collect();
        Provenance { class, origin: origins(func, &used), objects, spaces, origin_spaces }
    }

    pub fn class(&self, pointer: Value) -> Class {
        self.class[pointer.index()]
    }

    pub fn wild(&self) -> Class {
        Class(self.class.len() as u32 - 1)
    }

    /// Where a pointer's chain of offsets starts.
    pub fn origin(&self, pointer: Value) -> Value {
        self.origin[pointer.index()]
    }

    /// The one object that a pointer is an offset from, if that is known.
    pub fn object(&self, pointer: Value) -> Option<Value> {
        Some(self.origin(pointer)).filter(|origin| self.origin_spaces.contains_key(origin))
    }

    /// The spaces that a pointer may point into; none for null.
    pub fn spaces(&self, pointer: Value) -> Spaces {
        let Some(object) = self.object(pointer) else {
            return self.spaces.get(&self.class(pointer)).copied().unwrap_or_default();
        };
        let mut only = Spaces::default();
        only.add(self.origin_spaces[&object]);
        only
    }
}

fn classes(func: &Function, wild: Value) -> Sets {
    let mut sets = Sets((0..=wild.0).collect());
    let is_pointer =
        |value: Value| func[value].ty == Ty::PTR && !matches!(func[value].op, Op::Const(0) | Op::Undef);
    for (value, inst) in func.insts() {
        if inst.op == Op::PtrAdd && !is_pointer(inst.args[0]) {
            sets.join(value, wild);
        }
        for (position, &arg) in inst.args.iter().enumerate().filter(|&(_, &arg)| is_pointer(arg)) {
            match inst.op {
                Op::PtrAdd | Op::Select => sets.join(arg, value),
                Op::Cmp(_) | Op::PointsInto(_) => {}
                op if op.mem().is_some() && position == 0 => {}
                _ => sets.join(arg, wild),
            }
        }
    }
    for edge in func.block_ids().flat_map(|block: Block| &func[block].edges) {
        for (arg, param) in func.passed(edge).filter(|&(arg, _)| is_pointer(arg)) {
            sets.join(arg, param);
        }
    }
    sets
}

fn origins(func: &Function, pointers: &[Value]) -> Vec<Value> {
    let mut origin: Vec<Value> = (0..func.values.len() as u32).map(Value).collect();
    let mut chain = Vec::new();
    for &(mut pointer) in pointers {
        while func[pointer].op == Op::PtrAdd && origin[pointer.index()] == pointer {
            chain.push(pointer);
            pointer = func[pointer].args[0];
        }
        let start = origin[pointer.index()];
        chain.drain(..).for_each(|link| origin[link.index()] = start);
    }
    origin
}
