//! Finds the inner loops that NVIDIA's driver may take for part of the loop around them.
//!
//! When no instruction lies between two loops' headers, it gives them one. Work-items that leave the inner loop then go
//! on without the rest of their sub-group, with which they still share the outer loop's counter. Starting a counter of
//! its own takes an instruction. Any other inner loop gets a fence of the sub-group, which becomes a `NOP`.

use crate::analysis::{Forest, LoopId, dependents};
use crate::ir::{BinOp, Function, Op, Preds, Value};

/// For each loop, whether it is an inner one without a counter of its own.
pub(super) fn may_merge(func: &Function, preds: &Preds, forest: &Forest) -> Vec<bool> {
    let mut may_merge: Vec<bool> = forest.loops.iter().map(|data| data.parent != Forest::ROOT).collect();
    if !may_merge.contains(&true) {
        return may_merge;
    }
    // What a parameter of a loop's header is given, from within the loop or from outside.
    let passed = |id: LoopId, index: usize, from_within: bool| {
        let edges = preds.of(forest.loops[id].entries[0]).iter();
        let edges = edges.filter(move |&&(from, _)| forest.contains(id, from) == from_within);
        edges.map(move |&(from, edge)| func[from].edges[edge as usize].args[index])
    };
    let (mut counters, mut others) = (Vec::new(), Vec::new());
    for (id, data) in forest.loops.iter().enumerate() {
        for (index, &param) in data.entries.iter().flat_map(|&entry| &func[entry].params).enumerate() {
            if data.entries.len() == 1 && passed(id, index, true).all(|next| is_step(func, param, next)) {
                counters.push((id, index));
            } else {
                others.push(param);
            }
        }
    }
    // An outer loop may carry an inner one's counter round to its next start, in the same register.
    let may_be_carried = dependents(func, others, Op::is_pure);
    for (id, index) in counters {
        may_merge[id] &= passed(id, index, false).any(|start| may_be_carried[start.index()]);
    }
    may_merge
}

fn is_step(func: &Function, counter: Value, next: Value) -> bool {
    use BinOp::{Add, SignedAdd, Sub};
    matches!(func[next].op, Op::Bin(Add | SignedAdd | Sub)) && func[next].args.contains(&counter)
}
