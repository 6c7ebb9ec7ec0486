//! Follows each pointer's object and offset through arithmetic, selections and block parameters.
//!
//! The shadows are computed beside the pointers and not from them, since turning a pointer into an
//! integer would force its memory into one array with all others so treated.

use rspirv::spirv::GlslStd450Op;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Result, Source};
use crate::Fault;
use crate::ir::{self, BinOp, Builder, CmpOp, Function, Op, Preds, Rewrite, Ty, Value};

/// Where a pointer is. With an unknown object the size is zero, and the offset is the address.
#[derive(Clone, Copy)]
pub(super) struct Shadow {
    pub offset: Value,
    pub size: Value,
    /// The object's number, as a [`Fault`] records it.
    pub object: Value,
}

impl Shadow {
    fn values(self) -> [Value; 3] {
        [self.offset, self.size, self.object]
    }

    fn from_values([offset, size, object]: [Value; 3]) -> Shadow {
        Shadow { offset, size, object }
    }
}

/// What is known of a pointer's object before the kernel runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Origin {
    /// The object's number, if there is only one.
    pub only: Option<u32>,
    /// The pointer may have been loaded, or made from an integer.
    pub may_be_unknown: bool,
}

impl Origin {
    /// The index of its one object, if that is known.
    pub fn object(self) -> Option<u32> {
        self.only.filter(|&number| number != Fault::UNKNOWN_OBJECT).map(|number| number - 1)
    }
}

pub(super) struct Shadows {
    shadows: FxHashMap<Value, Shadow>,
    origins: FxHashMap<Value, Origin>,
    /// The objects' names. Numbers count from one.
    pub objects: Vec<String>,
    numbers: FxHashMap<Op, u32>,
}

/// Whether a pointer gets its object from other pointers.
fn is_derived(op: Op) -> bool {
    matches!(op, Op::PtrAdd | Op::Select | Op::Param)
}

impl Shadows {
    /// Adds the shadows of all derived pointers to a function.
    pub fn new(func: &mut Function, source: &Source) -> Result<Shadows> {
        let (shadows, origins, objects, numbers) = Default::default();
        let mut this = Shadows { shadows, origins, objects, numbers };
        let preds = Preds::new(func);
        while this.spread_origins(func, source, &preds) {}

        for &block in &preds.order {
            for param in func[block].params.clone() {
                if func[param].ty == Ty::PTR {
                    let values = [Ty::I64, Ty::I64, Ty::I32].map(|ty| func.add_param(block, ty));
                    this.shadows.insert(param, Shadow::from_values(values));
                }
            }
        }
        ir::rewrite(func, |b, value| {
            this.derive(b, source, value);
            Ok(Rewrite::Keep)
        })?;
        for &block in &preds.order {
            let mut b = Builder { func, block };
            for edge in 0..b.func[block].edges.len() {
                for arg in b.func[block].edges[edge].args.clone() {
                    if b.ty(arg) == Ty::PTR {
                        let shadow = this.of(&mut b, source, arg);
                        b.func[block].edges[edge].args.extend(shadow.values());
                    }
                }
            }
        }
        Ok(this)
    }

    fn derive(&mut self, b: &mut Builder, source: &Source, value: Value) {
        let inst = b.func[value].clone();
        let shadow = match (inst.op, &inst.args[..]) {
            (Op::PtrAdd, &[pointer, bytes]) => {
                let start = self.of(b, source, pointer);
                Shadow { offset: b.bin(BinOp::Add, start.offset, bytes), ..start }
            }
            (Op::Select, &[condition, yes, no]) if inst.ty == Ty::PTR => {
                let [yes, no] = [yes, no].map(|pointer| self.of(b, source, pointer).values());
                Shadow::from_values([0, 1, 2].map(|part| b.select(condition, yes[part], no[part])))
            }
            _ => return,
        };
        self.shadows.insert(value, shadow);
    }

    /// A pointer's shadow. That of a pointer which is not derived is made here.
    pub fn of(&mut self, b: &mut Builder, source: &Source, pointer: Value) -> Shadow {
        if let Some(&shadow) = self.shadows.get(&pointer) {
            return shadow;
        }
        let op = b.func[pointer].op;
        let [offset, size] = match op {
            _ if source.is_object(op) => source.extent(b, op),
            Op::Undef => [b.u64(0); 2],
            _ => {
                let pointer = b.func.resolve(pointer);
                [b.bits(pointer), b.u64(0)]
            }
        };
        Shadow { offset, size, object: b.u32(self.number(source, op)) }
    }

    /// What is known of a pointer's object; `None` only while origins are being spread.
    pub fn origin(&mut self, func: &Function, source: &Source, pointer: Value) -> Option<Origin> {
        let op = func[pointer].op;
        if is_derived(op) || self.origins.contains_key(&pointer) {
            return self.origins.get(&pointer).copied();
        }
        let may_be_unknown = !source.is_object(op) && op != Op::Undef;
        Some(Origin { only: Some(self.number(source, op)), may_be_unknown })
    }

    /// An object's number.
    pub fn number(&mut self, source: &Source, op: Op) -> u32 {
        if !source.is_object(op) {
            return Fault::UNKNOWN_OBJECT;
        }
        *self.numbers.entry(op).or_insert_with(|| {
            self.objects.push(source.name(op));
            self.objects.len() as u32
        })
    }

    /// One round of finding the origins of derived pointers. Returns whether any changed.
    fn spread_origins(&mut self, func: &Function, source: &Source, preds: &Preds) -> bool {
        let mut changed = false;
        for &block in &preds.order {
            for (index, &value) in func[block].params.iter().chain(&func[block].insts).enumerate() {
                let inst = &func[value];
                let passed = |&(from, edge): &(ir::Block, u32)| func[from].edges[edge as usize].args[index];
                let parents: SmallVec<[Value; 2]> = match inst.op {
                    _ if inst.ty != Ty::PTR => continue,
                    Op::PtrAdd => inst.args[..1].into(),
                    Op::Select => inst.args[1..].into(),
                    Op::Param => preds.of(block).iter().map(passed).collect(),
                    _ => continue,
                };
                let known = parents.into_iter().filter_map(|parent| self.origin(func, source, parent));
                let merged = known.reduce(|a, b| Origin {
                    only: a.only.filter(|_| a.only == b.only),
                    may_be_unknown: a.may_be_unknown || b.may_be_unknown,
                });
                if let Some(origin) = merged {
                    changed |= self.origins.insert(value, origin) != merged;
                }
            }
        }
        changed
    }
}

/// Whether so many bytes at a shadow's offset lie within its object. Only one comparison depends on the offset.
pub(super) fn fits(b: &mut Builder, shadow: Shadow, bytes: u64) -> Value {
    let (starts, none) = (b.bin_imm(BinOp::Sub, shadow.size, bytes - 1), b.u64(0));
    let starts = b.glsl(GlslStd450Op::SMax, Ty::I64, &[starts, none]);
    b.cmp(CmpOp::ULt, shadow.offset, starts)
}
