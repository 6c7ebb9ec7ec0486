//! Jump threading: leads the failing tests of `while (a && b)` straight out of their loop.
//!
//! clang has them meet in a block that branches on the result, which hides the loop's counter and its first trip.

use rustc_hash::FxHashMap;

use crate::analysis::Forest;
use crate::ir::{Block, Exit, Preds, Value};
use crate::passes::{Context, Kernel, Result, simplify};

pub(in crate::passes) fn thread_exits(cx: Context, kernel: &mut Kernel) -> Result<()> {
    let func = &mut kernel.func;
    let only_tests = |block: Block| match (&func[block].params[..], &func[block].exit) {
        (&[param], &Exit::Branch(condition)) if param == condition && func[block].insts.is_empty() => {
            Some((param, 0))
        }
        _ => None,
    };
    // The parameter of each block that only branches on it, and how often that is used.
    let mut joins: FxHashMap<Value, u32> = func.block_ids().filter_map(only_tests).collect();
    if joins.is_empty() {
        return Ok(());
    }
    func.uses().for_each(|value| _ = joins.get_mut(&value).map(|uses| *uses += 1));
    let preds = Preds::new(func);
    let forest = Forest::new(func, &preds)?;
    let mut changed = false;
    for &join in preds.order.iter().filter(|&&join| !forest.is_entry(join)) {
        if func[join].params.first().and_then(|param| joins.get(param)) != Some(&1) {
            continue;
        }
        let home = forest.home(join);
        for &(source, edge) in preds.of(join).iter().filter(|&&(source, _)| forest.home(source) == home) {
            let Some(outcome) = func.constant(func[source].edges[edge as usize].args[0]) else { continue };
            let onward = func[join].edges[usize::from(outcome == 0)].clone();
            if matches!(func[source].exit, Exit::Branch(_)) && !forest.contains(home, onward.to) {
                (func[source].edges[edge as usize], changed) = (onward, true);
            }
        }
    }
    if changed { simplify::simplify(cx, func) } else { Ok(()) }
}
