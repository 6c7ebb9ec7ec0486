//! The SSA form that passes work on.
//!
//! Values are scalars: the reader splits vectors and aggregates into lanes, because GPUs run scalar
//! code and passes stay small without composite types. Short vectors appear only as the operands and
//! results of memory, image and group operations, through [`Op::Pack`] and [`Op::Lane`].
//!
//! A pointer is an untyped 64-bit address. Local and private addresses carry a tag in their top bits,
//! so casts between address spaces change nothing. Blocks take parameters in place of phi nodes.

mod builder;
mod cfg;
mod eval;
mod fold;
pub(crate) mod limbs;
mod op;
#[cfg(test)]
mod parse;
mod print;
mod verify;

use std::ops::{Index, IndexMut};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub(crate) use builder::{Builder, Rewrite, rewrite, rewrite_block};
pub(crate) use cfg::{Dominators, Preds};
pub(crate) use eval::{float_bits, float_value};
pub(crate) use op::*;
pub(crate) use verify::verify;

/// The lanes of a source value, or the operands of an instruction.
pub(crate) type Values = SmallVec<[Value; 4]>;

/// An index into a function's instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Value(pub u32);

/// An index into a function's blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Block(pub u32);

impl Value {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl Block {
    /// Where a function starts. Its parameters are the function's, and no edge leads to it.
    pub const ENTRY: Block = Block(0);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// An instruction, which is also the value it yields.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Inst {
    pub op: Op,
    pub ty: Ty,
    pub args: Values,
}

/// A jump, with a value for each parameter of its target.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Edge {
    pub to: Block,
    pub args: Values,
}

impl From<Block> for Edge {
    fn from(to: Block) -> Edge {
        Edge { to, args: Values::new() }
    }
}

/// How a block picks among its edges.
#[derive(Clone, Debug, Default)]
pub(crate) enum Exit {
    /// Takes the only edge.
    Jump,
    /// Takes the first edge if the value is true, else the second.
    Branch(Value),
    /// Takes the edge whose index is paired with the value; by default, the first. Cases are sorted.
    Switch(Value, Vec<(u64, u32)>),
    Return(Values),
    #[default]
    Unreachable,
}

impl Exit {
    pub fn operands(&self) -> &[Value] {
        match self {
            Exit::Branch(value) | Exit::Switch(value, _) => std::slice::from_ref(value),
            Exit::Return(values) => values,
            Exit::Jump | Exit::Unreachable => &[],
        }
    }

    pub fn operands_mut(&mut self) -> &mut [Value] {
        match self {
            Exit::Branch(value) | Exit::Switch(value, _) => std::slice::from_mut(value),
            Exit::Return(values) => values,
            Exit::Jump | Exit::Unreachable => &mut [],
        }
    }
}

/// What the source asked for the innermost loop around a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LoopHint {
    Unroll,
    Keep,
    Partial(u32),
    /// The loop is ours, and stands for one atomic operation.
    Retry,
    /// The loop is ours, and runs the calls of shared functions with the code between them.
    Trampoline,
}

pub(crate) type Edges = SmallVec<[Edge; 2]>;

#[derive(Clone, Debug, Default)]
pub(crate) struct BlockData {
    pub params: Vec<Value>,
    pub insts: Vec<Value>,
    pub exit: Exit,
    pub edges: Edges,
    pub hint: Option<LoopHint>,
}

impl BlockData {
    /// The values that the exit and the edges use.
    pub fn outputs(&self) -> impl Iterator<Item = Value> {
        self.exit.operands().iter().chain(self.edges.iter().flat_map(|edge| &edge.args)).copied()
    }

    pub fn outputs_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        self.exit.operands_mut().iter_mut().chain(self.edges.iter_mut().flat_map(|edge| &mut edge.args))
    }
}

/// A function. Its arenas only grow; a value or block that nothing reaches is dead.
#[derive(Clone, Debug)]
pub(crate) struct Function {
    pub values: Vec<Inst>,
    pub blocks: Vec<BlockData>,
    /// It may know constants that another variant of its kernel computes at run time, so folding must give the
    /// device's bits. A function that all variants share may fold to any result that OpenCL allows.
    pub is_variant: bool,
    /// The floating values, which sit in no block and exist once each.
    floating: FxHashMap<(Op, Ty), Value>,
    /// How many folding rules are being applied, each within the one before.
    fold_depth: u8,
}

impl Index<Value> for Function {
    type Output = Inst;
    fn index(&self, value: Value) -> &Inst {
        &self.values[value.index()]
    }
}

impl IndexMut<Value> for Function {
    fn index_mut(&mut self, value: Value) -> &mut Inst {
        &mut self.values[value.index()]
    }
}

impl Index<Block> for Function {
    type Output = BlockData;
    fn index(&self, block: Block) -> &BlockData {
        &self.blocks[block.index()]
    }
}

impl IndexMut<Block> for Function {
    fn index_mut(&mut self, block: Block) -> &mut BlockData {
        &mut self.blocks[block.index()]
    }
}

impl Function {
    /// A function with an empty entry block.
    pub fn new() -> Function {
        let blocks = vec![BlockData::default()];
        Function {
            values: Vec::new(),
            blocks,
            is_variant: false,
            floating: FxHashMap::default(),
            fold_depth: 0,
        }
    }

    pub fn add_block(&mut self) -> Block {
        self.blocks.push(BlockData::default());
        Block(self.blocks.len() as u32 - 1)
    }

    pub fn add_param(&mut self, block: Block, ty: Ty) -> Value {
        let value = self.placeholder(ty);
        self[block].params.push(value);
        value
    }

    /// A value in no block, to be [replaced](Function::replace) once what it stands for is built.
    pub fn placeholder(&mut self, ty: Ty) -> Value {
        self.add_value(Inst { op: Op::Param, ty, args: Values::new() })
    }

    fn add_value(&mut self, inst: Inst) -> Value {
        self.values.push(inst);
        Value(self.values.len() as u32 - 1)
    }

    /// The one value of a [floating](Op::is_floating) operation.
    pub fn floating(&mut self, op: Op, ty: Ty) -> Value {
        let values = &mut self.values;
        *self.floating.entry((op, ty)).or_insert_with(|| {
            values.push(Inst { op, ty, args: Values::new() });
            Value(values.len() as u32 - 1)
        })
    }

    /// Gives every value of type `from` the type `to`.
    pub fn retype(&mut self, from: Ty, to: Ty) {
        self.values.iter_mut().filter(|inst| inst.ty == from).for_each(|inst| inst.ty = to);
        self.floating.retain(|&(_, ty), _| ty != from);
    }

    /// The bits of a constant, zero-extended.
    pub fn constant(&self, value: Value) -> Option<u64> {
        match self[value].op {
            Op::Const(bits) => Some(bits),
            _ => None,
        }
    }

    /// The value of a float constant.
    pub fn float(&self, value: Value) -> Option<f64> {
        Some(eval::float_value(self[value].ty, self.constant(value)?))
    }

    /// Whether this is a float constant that devices treat in different ways: a NaN, or one they may flush.
    pub fn is_irregular(&self, value: Value) -> bool {
        self.constant(value).is_some_and(|bits| eval::is_irregular(self[value].ty, bits))
    }

    /// Makes `old` stand for `new`. The next [`rewrite`] updates its uses.
    pub fn replace(&mut self, old: Value, new: Value) {
        self[old].op = Op::Alias(new);
        self[old].args.clear();
    }

    /// The value that `value` stands for.
    pub fn resolve(&mut self, value: Value) -> Value {
        let mut end = value;
        while let Op::Alias(next) = self[end].op {
            end = next;
        }
        let mut step = value;
        while let Op::Alias(next) = self[step].op {
            self[step].op = Op::Alias(end);
            step = next;
        }
        end
    }

    /// Points an instruction's operands at the values they stand for.
    pub fn resolve_args(&mut self, value: Value) {
        for index in 0..self[value].args.len() {
            self[value].args[index] = self.resolve(self[value].args[index]);
        }
    }

    /// Points a block's [outputs](BlockData::outputs) at the values they stand for.
    pub fn resolve_outputs(&mut self, block: Block) {
        let mut data = std::mem::take(&mut self[block]);
        data.outputs_mut().for_each(|value| *value = self.resolve(*value));
        self[block] = data;
    }

    pub fn block_ids(&self) -> impl DoubleEndedIterator<Item = Block> + use<> {
        (0..self.blocks.len() as u32).map(Block)
    }

    /// Every instruction that sits in a block.
    pub fn insts(&self) -> impl Iterator<Item = (Value, &Inst)> {
        self.blocks.iter().flat_map(|block| &block.insts).map(|&value| (value, &self[value]))
    }

    /// Every operand of every instruction, exit and edge.
    pub fn uses(&self) -> impl Iterator<Item = Value> {
        let args = self.insts().flat_map(|(_, inst)| inst.args.iter().copied());
        args.chain(self.blocks.iter().flat_map(BlockData::outputs))
    }

    /// Each argument of an edge, with the parameter that receives it.
    pub fn passed<'a>(&'a self, edge: &'a Edge) -> impl Iterator<Item = (Value, Value)> {
        edge.args.iter().copied().zip(self[edge.to].params.iter().copied())
    }

    /// The index of the edge that a branch or switch is sure to take.
    pub fn known_edge(&self, exit: &Exit) -> Option<usize> {
        let bits = |value: Value| if self[value].op == Op::Undef { Some(0) } else { self.constant(value) };
        match exit {
            Exit::Branch(condition) => Some((bits(*condition)? == 0).into()),
            Exit::Switch(_, cases) if cases.is_empty() => Some(0),
            Exit::Switch(selector, cases) => {
                let found = cases.binary_search_by_key(&bits(*selector)?, |&(case, _)| case);
                Some(found.map_or(0, |index| cases[index].1 as usize))
            }
            _ => None,
        }
    }

    /// Whether an instruction may be computed anywhere that its operands are, even on a path that lacked it.
    pub fn can_move(&self, value: Value) -> bool {
        let inst = &self[value];
        match inst.op {
            Op::Bin(BinOp::UDiv | BinOp::SDiv | BinOp::URem | BinOp::SRem) => {
                self.constant(inst.args[1]).is_some_and(|bits| inst.ty.signed(bits) > 0)
            }
            // A vector stays beside its one use.
            op => op.is_pure() && op != Op::Pack,
        }
    }

    /// Changes every use of a value to what `map` gives for it.
    pub fn substitute(&mut self, map: &FxHashMap<Value, Value>) {
        let args = self.values.iter_mut().flat_map(|inst| &mut inst.args);
        for used in args.chain(self.blocks.iter_mut().flat_map(BlockData::outputs_mut)) {
            *used = map.get(used).copied().unwrap_or(*used);
        }
    }

    /// Puts a new, empty block on an edge.
    pub fn split_edge(&mut self, (from, index): (Block, usize)) -> Block {
        let block = self.add_block();
        let edge = std::mem::replace(&mut self[from].edges[index], block.into());
        (self[block].exit, self[block].edges) = (Exit::Jump, smallvec::smallvec![edge]);
        block
    }

    /// Whether an atomic operation may order other accesses.
    pub fn uses_ordering(&self, atomic: Value) -> bool {
        use rspirv::spirv::MemorySemantics as Order;
        let orders =
            Order::ACQUIRE | Order::RELEASE | Order::ACQUIRE_RELEASE | Order::SEQUENTIALLY_CONSISTENT;
        self.constant(self[atomic].args[2]).is_none_or(|bits| bits as u32 & orders.bits() != 0)
    }

    /// The type that a load, store or atomic operation moves.
    pub fn accessed(&self, value: Value) -> Ty {
        match &self[value] {
            Inst { ty: Ty::VOID, args, .. } => self[args[args.len() - 1]].ty,
            Inst { op: Op::MatrixLoad(..), ty, .. } => ty.lane(),
            inst => inst.ty,
        }
    }

    /// Splits a pointer into a base and the constant added to it.
    pub fn base_and_offset(&self, pointer: Value) -> (Value, i64) {
        let inst = &self[pointer];
        match (inst.op, inst.args.get(1).and_then(|&offset| self.constant(offset))) {
            (Op::PtrAdd, Some(offset)) => (inst.args[0], offset as i64),
            _ => (pointer, 0),
        }
    }
}
