//! What the passes that rework loops share.

pub(super) mod partial_unroll;
pub(super) mod thread_exits;
pub(super) mod unroll;

use rustc_hash::FxHashSet;

use super::{Context, Kernel, Result};
use crate::analysis::{Forest, NaturalLoop};
use crate::ir::{Dominators, Exit, Function, Mem, Op, Preds, Space, Value};

/// A function's natural loops, each entered from a preheader: a block that only jumps to it.
pub(super) struct Nests {
    pub loops: Vec<NaturalLoop>,
    pub forest: Forest,
    pub dominators: Dominators,
}

impl Nests {
    /// Gives preheaders to the loops with at most `height` levels inside them. `None` if there is no such loop.
    pub fn new(func: &mut Function, height: usize) -> Result<Option<Nests>> {
        loop {
            let preds = Preds::new(func);
            let forest = Forest::new(func, &preds)?;
            let loops = NaturalLoop::find(func, &preds, &forest, height);
            let entries = loops.iter().map(|details| details.entry);
            let shared: Vec<_> =
                entries.filter(|&(block, _)| !matches!(func[block].exit, Exit::Jump)).collect();
            if shared.is_empty() {
                return Ok((!loops.is_empty()).then(|| Nests {
                    loops,
                    forest,
                    dominators: Dominators::new(func, &preds),
                }));
            }
            shared.into_iter().for_each(|edge| _ = func.split_edge(edge));
        }
    }
}

/// Moves every instruction but the `variants` to the end of the preheader.
pub(super) fn hoist_invariants(func: &mut Function, details: &NaturalLoop, variants: &FxHashSet<Value>) {
    for &block in &details.blocks {
        let invariants: Vec<Value> =
            func[block].insts.extract_if(.., |value| !variants.contains(value)).collect();
        func[details.entry.0].insts.extend(invariants);
    }
}

/// Whether this loads the start of a global vector that takes four loads or more.
///
/// A loop of those must stay a loop. Given all its trips at once, a driver saves registers by finishing some lanes'
/// work before it starts on the others', and so fetches each cache line several times.
fn starts_wide_vector(func: &Function, value: Value) -> bool {
    matches!(func[value].op, Op::Load(Mem { space: Space::Global, align: 64.., .. }))
}

/// How many bytes of loads one invocation should have in flight.
///
/// A launch too small to fill the device can hide latency in no other way, and has registers to spare. A variant that
/// a launch waits for stays short, as the driver's compile time grows with it.
pub(super) fn bytes_in_flight(cx: Context, kernel: &Kernel) -> u32 {
    let facts = kernel.env.facts;
    let count = |sizes: [u32; 3]| sizes.iter().map(|&size| f64::from(size)).product::<f64>();
    let invocations = facts.range().map(|range| count(range) / count(kernel.layout.coarsening));
    match invocations {
        _ if cx.target.slow_compiler => 64,
        Some(invocations) if invocations < cx.target.busy_invocations.into() => 512,
        _ if kernel.layout.coarsening != [1; 3] => 256,
        _ if facts.is_exact() => 128,
        _ => 64,
    }
}
