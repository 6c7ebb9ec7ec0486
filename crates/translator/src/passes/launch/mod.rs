//! Uses what a launch knows.

pub(super) mod coarsen;
pub(super) mod interchange;
pub(super) mod narrow;
pub(super) mod specialize;

use super::{Kernel, Result};
use crate::analysis::Forest;
use crate::ir::{Function, Op, Preds, Space, Value};

/// How much more an access in a loop counts than one outside.
const LOOP_WEIGHT: u32 = 16;

/// The global size, if work-items may be given to invocations in any way: none can tell who its neighbours are.
fn free_range(kernel: &Kernel) -> Option<[u32; 3]> {
    let is_plain = |op: Op| match op {
        Op::Load(mem) | Op::Store(mem) => mem.space == Space::Global && !mem.volatile,
        op => op.is_pure() || op.is_image_access(),
    };
    let is_free = !kernel.layout.uses_groups && kernel.func.insts().all(|(_, inst)| is_plain(inst.op));
    kernel.env.facts.range().filter(|_| is_free)
}

fn image_accesses(func: &Function) -> usize {
    func.insts().filter(|(_, inst)| inst.op.is_image_access()).count()
}

/// Every load and store, with a guess at how often it runs.
fn weighted_accesses(func: &mut Function) -> Result<Vec<(Value, u32)>> {
    let preds = Preds::new(func);
    let forest = Forest::new(func, &preds)?;
    let mut accesses = Vec::new();
    for &block in &preds.order {
        let weight = if forest.home(block) == Forest::ROOT { 1 } else { LOOP_WEIGHT };
        let here = func[block].insts.iter().filter(|&&value| func[value].op.mem().is_some());
        accesses.extend(here.map(|&value| (value, weight)));
    }
    Ok(accesses)
}
