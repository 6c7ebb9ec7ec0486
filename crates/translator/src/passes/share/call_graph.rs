//! Decides which functions are shared.

use rspirv::spirv::Op as Spv;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::Forest;
use crate::ir::{FuncId, Function, Op, Preds, Value};
use crate::passes::Result;
use crate::passes::inline::{Inliner, SMALL, callees};

/// What a function does, with all that it calls.
#[derive(Clone, Copy, Default)]
struct Summary {
    is_convergent: bool,
    signals: bool,
    /// It uses the value that a signalling access reads, other than a counter's.
    listens: bool,
    /// It listens in a loop, which may be a wait for another work-item.
    polls: bool,
    /// The same two for a counter. That hands out work, unless something counts down, as with a semaphore.
    counts: bool,
    counts_in_loop: bool,
    counts_down: bool,
}

/// Whether an operation changes a counter, and then whether downwards.
fn counting(func: &Function, value: Value) -> Option<bool> {
    let Op::Atomic(op @ (Spv::AtomicIAdd | Spv::AtomicISub), _) = func[value].op else { return None };
    let amount = func[value].args[3];
    let is_negative = |bits: u64| bits >> (8 * func[amount].ty.size() - 1) & 1 != 0;
    match func.constant(amount) {
        Some(0) => None,
        bits => Some(op == Spv::AtomicISub || bits.is_some_and(is_negative)),
    }
}

struct Node {
    size: usize,
    /// One for each call.
    callees: Vec<FuncId>,
    summary: Summary,
}

/// The functions that a kernel reaches.
#[derive(Default)]
pub(super) struct CallGraph {
    /// Callees come before their callers.
    order: Vec<FuncId>,
    nodes: FxHashMap<FuncId, Node>,
    /// The kernel may have a spin lock. Its release can only be kept in its loop if both are inlined.
    polls: bool,
}

impl CallGraph {
    pub fn new(inliner: &Inliner, kernel: &mut Function) -> Result<CallGraph> {
        let (mut graph, mut seen) = (CallGraph::default(), FxHashSet::default());
        let mut pending: Vec<_> = callees(kernel).into_iter().map(|id| (id, false)).collect();
        while let Some((id, has_callees)) = pending.pop() {
            let func = inliner.ready(id);
            if has_callees {
                let summary = graph.summarize(&mut (*func).clone())?;
                graph.nodes.insert(id, Node { size: func.values.len(), callees: callees(&func), summary });
                graph.order.push(id);
            } else if seen.insert(id) {
                pending.push((id, true));
                pending.extend(callees(&func).into_iter().map(|id| (id, false)));
            }
        }
        let all = graph.summarize(kernel)?;
        graph.polls = all.polls || all.counts_in_loop && all.counts_down;
        Ok(graph)
    }

    fn summarize(&self, func: &mut Function) -> Result<Summary> {
        let preds = Preds::new(func);
        let (forest, mut all) = (Forest::new(func, &preds)?, Summary::default());
        let heard: FxHashSet<Value> = func.uses().filter(|&value| func[value].op.signals()).collect();
        for block in preds.order {
            for &value in &func[block].insts {
                let one = match func[value].op {
                    Op::Call(id) => self.nodes[&id].summary,
                    op => {
                        let (is_heard, counting) = (heard.contains(&value), counting(func, value));
                        Summary {
                            is_convergent: op.cooperates(),
                            signals: op.signals(),
                            listens: is_heard && counting.is_none(),
                            counts: is_heard && counting.is_some(),
                            counts_down: counting == Some(true),
                            ..Summary::default()
                        }
                    }
                };
                let is_in_loop = forest.home(block) != Forest::ROOT;
                all.is_convergent |= one.is_convergent;
                all.signals |= one.signals;
                all.listens |= one.listens;
                all.polls |= one.polls || one.listens && is_in_loop;
                all.counts |= one.counts;
                all.counts_in_loop |= one.counts_in_loop || one.counts && is_in_loop;
                all.counts_down |= one.counts_down;
            }
        }
        Ok(all)
    }

    /// Whether an operation must stay out of trampolines.
    pub fn is_convergent_op(&self, op: Op) -> bool {
        op.cooperates() || self.polls && op.signals()
    }

    /// Whether a function reaches such an operation.
    pub fn is_convergent(&self, id: FuncId) -> bool {
        let summary = self.nodes[&id].summary;
        summary.is_convergent || self.polls && summary.signals
    }

    /// The functions to share, callers first, of those that a kernel still calls. A call costs more than inlined code, so
    /// they are just enough to bring the kernel near its least size, and within `limit` of that.
    pub fn choose_shared(&self, kernel: &Function, limit: usize) -> Vec<FuncId> {
        let (roots, mut calls) = (callees(kernel), FxHashMap::<FuncId, usize>::default());
        roots.iter().for_each(|&id| *calls.entry(id).or_default() += 1);
        for id in self.order.iter().rev() {
            if calls.contains_key(id) {
                self.nodes[id].callees.iter().for_each(|&id| *calls.entry(id).or_default() += 1);
            }
        }

        // Shares each function whose copies would add `growth` or more, and gives the kernel's size.
        let plan = |growth: usize| {
            let (mut shared, mut total) = (Vec::new(), kernel.values.len());
            let mut inlined = FxHashMap::<FuncId, usize>::default();
            let with_callees = |inlined: &FxHashMap<_, _>, size, callees: &[FuncId]| {
                callees.iter().filter_map(|id| inlined.get(id).copied()).fold(size, usize::saturating_add)
            };
            for (id, count) in self.order.iter().filter_map(|&id| Some((id, *calls.get(&id)?))) {
                let size = with_callees(&inlined, self.nodes[&id].size, &self.nodes[&id].callees);
                if size.saturating_mul(count - 1) >= growth {
                    shared.push(id);
                    total = total.saturating_add(size);
                } else {
                    inlined.insert(id, size);
                }
            }
            shared.reverse();
            (shared, with_callees(&inlined, total, &roots))
        };
        let least_growth = SMALL.min(limit);
        let (most_shared, least) = plan(least_growth);
        let goal = least.saturating_add(limit.min(least / 2));
        let growths = std::iter::successors(Some(limit), |growth| Some(growth / 2));
        let mut plans = growths.take_while(|&growth| growth > least_growth).map(plan);
        plans.find(|&(_, size)| size <= goal).map_or(most_shared, |(shared, _)| shared)
    }
}
