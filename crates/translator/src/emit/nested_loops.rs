//! Finds the inner loops that NVIDIA's driver may take for part of the loop around them.
//!
//! When no instruction lies between two loops' headers, it gives them one. Work-items that leave the inner loop then go
//! on without the rest of their sub-group, with which they still share the outer loop's counter. Starting a counter of
//! its own takes an instruction. Any other inner loop gets a fence of the sub-group, which becomes a `NOP`.

use crate::analysis::{Forest, LoopId};
use crate::ir::{Block, Function, Preds, Value};

/// For each loop, whether it is an inner one without a counter of its own.
pub(super) fn may_merge(func: &Function, preds: &Preds, forest: &Forest) -> Vec<bool> {
    let mut carried_by = vec![None; func.values.len()];
    for (id, data) in forest.loops.iter().enumerate() {
        let params = data.entries.iter().flat_map(|&entry| &func[entry].params);
        params.for_each(|param| carried_by[param.index()] = Some(id));
    }
    let has_counter = |id: LoopId, header: Block| {
        let is_carried_around =
            |start: Value| carried_by[start.index()].is_some_and(|outer| forest.contains(outer, header));
        func[header].params.iter().enumerate().any(|(index, param)| {
            preds.of(header).iter().all(|&(from, edge)| {
                let passed = func[from].edges[edge as usize].args[index];
                if forest.contains(id, from) {
                    func[passed].args.contains(param)
                } else {
                    !is_carried_around(passed)
                }
            })
        })
    };
    let loops = forest.loops.iter().enumerate();
    loops
        .map(|(id, data)| {
            data.parent != Forest::ROOT && !matches!(data.entries[..], [header] if has_counter(id, header))
        })
        .collect()
}
