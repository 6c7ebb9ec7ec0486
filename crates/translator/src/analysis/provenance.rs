//! Finds the objects that each pointer may point into.
//!
//! Pointers that meet in a selection or a block parameter form a class, as do the copies that inlining
//! and unrolling make of one variable, which share their memory. One class is wild: it has every
//! pointer that was loaded or made from an integer, and every object whose address was stored or turned
//! into one. So a wild pointer can only reach a wild object, or global memory.

use rustc_hash::FxHashMap;

use super::{Environment, Sets};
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
                sets.join(value.0, first_copies.entry(origin).or_insert(value).0);
            }
            match (object_space(env, func, value), func[value].op) {
                (Some(space), _) => objects.push((value, space)),
                (None, Op::PtrAdd | Op::Select | Op::Param | Op::Const(0) | Op::Undef) => {}
                (None, _) => sets.join(value.0, wild.0),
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
    // As the last element, `wild` names its own set.
    let mut sets = Sets::new(wild.index() + 1);
    let is_pointer =
        |value: Value| func[value].ty == Ty::PTR && !matches!(func[value].op, Op::Const(0) | Op::Undef);
    for (value, inst) in func.insts() {
        if inst.op == Op::PtrAdd && !is_pointer(inst.args[0]) {
            sets.join(value.0, wild.0);
        }
        for (position, &arg) in inst.args.iter().enumerate().filter(|&(_, &arg)| is_pointer(arg)) {
            match inst.op {
                Op::PtrAdd | Op::Select => sets.join(arg.0, value.0),
                Op::Cmp(_) | Op::PointsInto(_) => {}
                op if op.mem().is_some() && position == 0 => {}
                _ => sets.join(arg.0, wild.0),
            }
        }
    }
    for edge in func.block_ids().flat_map(|block: Block| &func[block].edges) {
        for (arg, param) in func.passed(edge).filter(|&(arg, _)| is_pointer(arg)) {
            sets.join(arg.0, param.0);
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
