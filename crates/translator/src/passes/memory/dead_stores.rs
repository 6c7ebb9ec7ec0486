//! Removes a store that every path overwrites before anything may read it.
//!
//! Blocks are visited last to first, each with a short list of the later stores. None is carried around a loop.

use crate::analysis::{Aliases, Effect};
use crate::ir::{Op, Preds, Value};
use crate::passes::{Context, Kernel, Result};

/// The most later stores that are remembered.
const MAX_LATER: usize = 16;

pub(in crate::passes) fn remove(_: Context, kernel: &mut Kernel) -> Result<()> {
    let order = Preds::new(&mut kernel.func).order;
    let (aliases, func) = (Aliases::new(kernel.env, &kernel.func), &mut kernel.func);
    let covers = |later: &[Value], store: Value| {
        later.iter().any(|&other| aliases.location(other).offset_of(aliases.location(store)).is_some())
    };
    let mut at_start: Vec<Vec<Value>> = vec![Vec::new(); func.blocks.len()];
    for &block in order.iter().rev() {
        let mut successors = func[block].edges.iter().map(|edge| &at_start[edge.to.index()]);
        let mut later = successors.next().cloned().unwrap_or_default();
        successors.for_each(|other| later.retain(|&store| covers(other, store)));
        let mut insts = std::mem::take(&mut func[block].insts);
        insts.reverse();
        insts.retain(|&value| {
            match (aliases.effect(func, value), func[value].op) {
                (Effect::Write(_), Op::Store(_)) if covers(&later, value) => return false,
                (Effect::Write(_), Op::Store(_)) => {
                    later.drain(..later.len().saturating_sub(MAX_LATER - 1));
                    later.push(value);
                }
                (Effect::Read(read), _) => later.retain(|&store| !aliases.location(store).may_alias(read)),
                (Effect::Fence, _) => later.clear(),
                _ => {}
            }
            true
        });
        insts.reverse();
        (func[block].insts, at_start[block.index()]) = (insts, later);
    }
    Ok(())
}
