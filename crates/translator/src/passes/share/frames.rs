//! Keeps arguments, results and the values that outlive a call in private variables: slots.
//!
//! As SSA values, each would be passed along every edge on which its function calls or returns. Slots cost one store
//! and a load for each block that uses them, and drivers make registers of them. A function's slots lie above those of
//! all its callers, and values that are never live together share one, so there are as few as a stack would need.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::mem::take;

use rustc_hash::FxHashMap;

use crate::ir::{Block, Builder, CmpOp, Function, Mem, Op, Space, Ty, Value};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Slot {
    /// The argument or result at this position, on its way between two functions.
    Passed(usize),
    /// A place in the stack of one type.
    Stack(u32),
}

/// For each type, how many slots of the stack are in use.
pub(super) type Heights = BTreeMap<Ty, u32>;

#[derive(Default)]
pub(super) struct Frames {
    slots: FxHashMap<(Slot, Ty), Value>,
    /// The variables that go before all else in the entry block.
    variables: Vec<Value>,
}

/// Where a value is defined, and the last place where it may be live, as positions of blocks.
#[derive(Clone, Copy)]
struct Interval {
    start: usize,
    end: usize,
}

fn stored_type(ty: Ty) -> Ty {
    if ty == Ty::BOOL { Ty::I32 } else { ty }
}

/// Whether a value is the same throughout the kernel, or will be once it is [hoisted](Frames::hoist).
pub(super) fn is_fixed(func: &Function, value: Value) -> bool {
    func[value].op.is_floating() || matches!(func[value].op, Op::Alloca { .. })
}

impl Frames {
    fn address(&mut self, b: &mut Builder, slot: Slot, ty: Ty) -> (Value, Mem) {
        let address = self.slots.get(&(slot, ty)).copied().unwrap_or_else(|| {
            let variable = b.alloca(ty.size(), ty.size());
            self.hoist(b.func, variable);
            self.slots.insert((slot, ty), variable);
            variable
        });
        (address, Mem::new(Space::Private, ty.size()))
    }

    pub fn store(&mut self, b: &mut Builder, slot: Slot, value: Value) {
        let value = if b.ty(value) == Ty::BOOL { b.bool_to_int(value, Ty::I32) } else { value };
        let (address, mem) = self.address(b, slot, b.ty(value));
        b.store(address, value, mem);
    }

    pub fn load(&mut self, b: &mut Builder, slot: Slot, ty: Ty) -> Value {
        let (address, mem) = self.address(b, slot, stored_type(ty));
        let value = b.load(stored_type(ty), address, mem);
        if ty == Ty::BOOL { b.cmp_imm(CmpOp::Ne, value, 0) } else { value }
    }

    /// Has a variable stay in memory, and [in the end](Frames::finish) move to the entry block.
    pub fn hoist(&mut self, func: &mut Function, value: Value) {
        if let Op::Alloca { pinned: pinned @ false, .. } = &mut func[value].op {
            *pinned = true;
            self.variables.push(value);
        }
    }

    pub fn finish(self, func: &mut Function) {
        for block in func.block_ids() {
            let mut insts = take(&mut func[block].insts);
            insts.retain(|&value| !matches!(func[value].op, Op::Alloca { pinned: true, .. }));
            func[block].insts = insts;
        }
        func[Block::ENTRY].insts.splice(..0, self.variables);
    }

    /// Moves the values of one function that may be live across a call into slots above `heights`, which it raises.
    ///
    /// `order` has the function's blocks, each after its dominators. `next_call` gives, for a position there, that of the
    /// first call from which the function may go on without having passed that block again.
    pub fn spill(
        &mut self,
        func: &mut Function,
        order: &[Block],
        next_call: impl Fn(usize) -> Option<usize>,
        heights: &mut Heights,
    ) {
        let mut crossing = live_intervals(func, order);
        crossing.retain(|(_, interval)| next_call(interval.start).is_some_and(|call| call < interval.end));

        // Values without a slot are computed again where they are used.
        let mut spilled = FxHashMap::<Value, (Block, Option<Slot>)>::default();
        let mut taken = FxHashMap::<Ty, BinaryHeap<Reverse<(usize, u32)>>>::default();
        for (value, Interval { start, end }) in crossing {
            let (base, ty) = (func.base_and_offset(value).0, stored_type(func[value].ty));
            if is_fixed(func, base) {
                self.hoist(func, base);
                spilled.extend((base != value).then_some((value, (order[start], None))));
                continue;
            }
            let taken = taken.entry(ty).or_default();
            let index = match taken.peek() {
                Some(&Reverse((until, index))) if until < start => {
                    taken.pop();
                    index
                }
                _ => {
                    let height = heights.entry(ty).or_default();
                    std::mem::replace(height, *height + 1)
                }
            };
            taken.push(Reverse((end, index)));
            spilled.insert(value, (order[start], Some(Slot::Stack(index))));
        }
        order.iter().for_each(|&block| self.rewrite(&mut Builder { func, block }, &spilled));
    }

    /// Stores the spilled values that a block defines, and reloads those of other blocks that it uses.
    fn rewrite(&mut self, b: &mut Builder, spilled: &FxHashMap<Value, (Block, Option<Slot>)>) {
        let (block, mut reloaded) = (b.block, FxHashMap::default());
        let save = |this: &mut Self, b: &mut Builder, value| {
            if let Some(&(_, Some(slot))) = spilled.get(&value) {
                this.store(b, slot, value);
            }
        };
        let mut reload = |this: &mut Self, b: &mut Builder, value| match spilled.get(&value) {
            Some(&(home, slot)) if home != block => *reloaded.entry(value).or_insert_with(|| match slot {
                Some(slot) => this.load(b, slot, b.ty(value)),
                None => {
                    let (base, offset) = b.func.base_and_offset(value);
                    b.ptr_offset(base, offset as u64)
                }
            }),
            _ => value,
        };
        let insts = take(&mut b.func[block].insts);
        b.func[block].params.clone().into_iter().for_each(|param| save(self, b, param));
        for value in insts {
            b.func[value].args = b.func[value].args.clone().iter().map(|&arg| reload(self, b, arg)).collect();
            b.func[block].insts.push(value);
            save(self, b, value);
        }
        let outputs: Vec<Value> = b.func[block].outputs().collect();
        let outputs: Vec<Value> = outputs.into_iter().map(|value| reload(self, b, value)).collect();
        b.func[block].outputs_mut().zip(outputs).for_each(|(output, value)| *output = value);
    }
}

/// The values that are used outside their blocks, in order of their starts.
fn live_intervals(func: &Function, order: &[Block]) -> Vec<(Value, Interval)> {
    let positions: FxHashMap<Block, usize> = order.iter().copied().zip(0..).collect();
    let (mut intervals, mut index_of) = (Vec::new(), FxHashMap::default());
    // The target and source of each edge that goes back.
    let mut back_edges = Vec::new();
    for (position, &block) in order.iter().enumerate() {
        let data = &func[block];
        for &value in data.params.iter().chain(&data.insts) {
            index_of.insert(value, intervals.len());
            intervals.push((value, Interval { start: position, end: position }));
        }
        let uses = data.insts.iter().flat_map(|&value| func[value].args.iter().copied());
        for used in uses.chain(data.outputs()).filter_map(|value| index_of.get(&value)) {
            intervals[*used].1.end = position;
        }
        let targets = data.edges.iter().filter_map(|edge| positions.get(&edge.to));
        back_edges.extend(targets.filter(|&&target| target <= position).map(|&target| (target, position)));
    }
    back_edges.sort_unstable();
    intervals.retain(|(_, interval)| interval.end > interval.start);
    // A value that is live where a loop starts is live all through it.
    for (_, Interval { start, end }) in &mut intervals {
        for &(target, source) in &back_edges[back_edges.partition_point(|&(target, _)| target <= *start)..] {
            if target > *end {
                break;
            }
            *end = source.max(*end);
        }
    }
    intervals
}
