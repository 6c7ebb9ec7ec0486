//! Decides which `volatile` accesses stand in for atomic ones, which OpenCL 1.x lacks.
//!
//! Flags and locks are correct programs, and so any load does, as does any store to global memory. Two faults use
//! `volatile` too, and must still be found: an update that others can interleave with, and a reduction in local memory that
//! relies on lockstep.

use rustc_hash::{FxHashMap, FxHashSet};

use super::ordering::follows_acquire;
use crate::analysis::dependents;
use crate::ir::{Function, Op, Space, Value};

/// The accesses that count as atomic.
pub(super) fn stand_ins(func: &Function) -> FxHashSet<Value> {
    let accesses = |is_store: bool, space: Space| {
        let is_wanted = move |&value: &Value| {
            is_volatile(func, value, space) && matches!(func[value].op, Op::Store(_)) == is_store
        };
        func.insts().map(|(value, _)| value).filter(is_wanted).collect::<Vec<_>>()
    };
    let [loads, stores] =
        [false, true].map(|is_store| [Space::Local, Space::Global].map(|space| accesses(is_store, space)));
    let mut chosen: FxHashSet<Value> = loads.iter().flatten().chain(&stores[1]).copied().collect();
    if stores.iter().any(|stores| !stores.is_empty()) {
        let flow = Flow::new(func);
        chosen.extend(flow.released(&loads[0], &stores[0]));
        for load in flow.unguarded_updates(&loads[1], &stores[1]) {
            chosen.remove(&load);
        }
    }
    chosen
}

fn is_volatile(func: &Function, value: Value, space: Space) -> bool {
    matches!(func[value].op, Op::Load(mem) | Op::Store(mem) if mem.volatile && mem.space == space)
}

/// How values reach each other without passing through memory.
struct Flow<'a> {
    func: &'a Function,
    /// What each block parameter is passed.
    passed: FxHashMap<Value, Vec<Value>>,
}

impl Flow<'_> {
    fn new(func: &Function) -> Flow<'_> {
        let mut passed = FxHashMap::<Value, Vec<Value>>::default();
        for (arg, param) in
            func.blocks.iter().flat_map(|block| &block.edges).flat_map(|edge| func.passed(edge))
        {
            passed.entry(param).or_default().push(arg);
        }
        Flow { func, passed }
    }

    /// The reads of memory that some values are computed from.
    fn sources(&self, mut pending: Vec<Value>) -> FxHashSet<Value> {
        let (mut seen, mut reads) = (FxHashSet::default(), FxHashSet::default());
        while let Some(value) = pending.pop() {
            match self.func[value].op {
                _ if !seen.insert(value) => {}
                Op::Param => pending.extend(self.passed.get(&value).into_iter().flatten()),
                op if op.mem().is_some() => _ = reads.insert(value),
                _ => pending.extend(&self.func[value].args),
            }
        }
        reads
    }

    /// The instructions that may run after one of `starts`, with nothing that `resets` since.
    fn after(&self, starts: &FxHashSet<Value>, resets: impl Fn(Value) -> bool) -> FxHashSet<Value> {
        let mut found = FxHashSet::default();
        for (block, mut follows) in self.func.blocks.iter().zip(follows_acquire(self.func, starts, &resets)) {
            for &value in &block.insts {
                found.extend(follows.then_some(value));
                follows = starts.contains(&value) || follows && !resets(value);
            }
        }
        found
    }

    /// Of some stores to local memory, those that set a flag: each is the first after a fence, and of a value that
    /// is not made from `loads`, as a reduction's are.
    fn released(&self, loads: &[Value], stores: &[Value]) -> Vec<Value> {
        let func = self.func;
        let fences = func.insts().filter(|(_, inst)| inst.op == Op::Fence).map(|(value, _)| value).collect();
        let fenced = self.after(&fences, |value| match func[value].op {
            Op::Store(mem) => mem.space == Space::Local,
            op => op == Op::Barrier,
        });
        let shared = dependents(func, loads.to_vec(), |op| op.mem().is_none());
        let is_flag = |store: &Value| fenced.contains(store) && !shared[func[*store].args[1].index()];
        stores.iter().copied().filter(is_flag).collect()
    }

    /// The loads whose values some stores to global memory put back, changed, with no lock or flag before them.
    ///
    /// The load counts as plain, and not the store, so that others may still watch a counter that only one advances.
    fn unguarded_updates(&self, loads: &[Value], stores: &[Value]) -> FxHashSet<Value> {
        let func = self.func;
        let place = |access: Value| func.base_and_offset(func[access].args[0]);
        let mut stored: FxHashMap<_, Vec<Value>> =
            loads.iter().map(|&load| (place(load), Vec::new())).collect();
        for &store in stores {
            stored.entry(place(store)).and_modify(|values| values.push(func[store].args[1]));
        }
        let mut updates = FxHashSet::default();
        for (at, values) in stored {
            let sources = self.sources(values).into_iter();
            updates
                .extend(sources.filter(|&read| is_volatile(func, read, Space::Global) && place(read) == at));
        }
        // One that decides a branch may be waiting for its turn.
        let conditions = func.blocks.iter().flat_map(|block| block.exit.operands().iter().copied());
        let deciding = self.sources(conditions.collect());
        updates.retain(|load| !deciding.contains(load));

        let may_wait = |value: &Value| {
            let op = func[*value].op;
            (matches!(op, Op::Atomic(..))
                || op.mem().is_some_and(|mem| mem.volatile && mem.space != Space::Private))
                && !updates.contains(value)
        };
        let guarded = self.after(&func.uses().filter(may_wait).collect(), |_| false);
        &updates - &guarded
    }
}
