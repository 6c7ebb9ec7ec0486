//! Finds the accesses to local memory that barriers keep apart from every access that they conflict with.
//!
//! Most kernels fill a tile, wait, and then read it many times. Those reads cannot race, whatever their addresses.

use rustc_hash::{FxHashMap, FxHashSet};

use super::ordering::{Level, orders};
use super::survey::{Survey, Use};
use crate::Region;
use crate::analysis::Sets;
use crate::ir::{Function, Value};

/// Code is cut at each barrier for the group's local memory. Pieces that lead to each other form an interval, so
/// accesses of different intervals always have such a barrier between them.
pub(super) fn race_free(func: &Function, survey: &Survey) -> FxHashSet<Value> {
    // A block's first piece has the block's number, and each later one that of its barrier.
    let mut intervals = Sets::new(func.blocks.len() + func.values.len());
    let mut accesses = Vec::new();
    for block in func.block_ids() {
        let mut piece = block.0;
        for &value in &func[block].insts {
            if orders(func, value, Region::Local) == Some(Level::Group) {
                piece = func.blocks.len() as u32 + value.0;
            }
            let used = survey.uses.get(&value).filter(|used| used.region == Region::Local);
            accesses.extend(used.map(|used| (value, used, piece)));
        }
        func[block].edges.iter().for_each(|edge| intervals.join(piece, edge.to.0));
    }
    let kind = |used: &Use| (used.access.write, used.is_plain);
    let mut kinds = FxHashMap::<_, FxHashSet<_>>::default();
    for &(_, used, piece) in &accesses {
        kinds.entry((intervals.find(piece), used.class)).or_default().insert(kind(used));
    }
    accesses.retain(|&(_, used, piece)| {
        let conflicts =
            |&(writes, is_plain): &_| (writes || used.access.write) && (is_plain || used.is_plain);
        !kinds[&(intervals.find(piece), used.class)].iter().any(conflicts)
    });
    accesses.into_iter().map(|(value, ..)| value).collect()
}
