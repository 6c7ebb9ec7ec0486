//! Keeps the release of a spin lock inside the loop that acquires it.
//!
//! Work-items that leave a loop wait at its end for the rest of their sub-group. One that leaves with a
//! lock would wait for those that spin on it, for ever. So a loop that polls memory grows to hold the
//! paths from its exits to the writes that may end the wait. Work-items then reconverge after those
//! writes, as in ElTantawy and Aamodt's "MIMD Synchronization on SIMT Architectures".
//!
//! If a path to the release bypasses the loop, as in `if (c) lock(); ... if (c) unlock();`, the grown loop
//! has several entries. The header of each lock within it is then made one of them, so that none spins alone.
//!
//! No barrier or sub-group operation is moved into a loop, so each meets the same work-items as before.

use rspirv::spirv::Op as Spv;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::smallvec;

use super::Result;
use crate::analysis::{Forest, LoopId};
use crate::ir::{Block, Dominators, Exit, Function, Inst, LoopHint, Op, Preds, Space, Value, Values};

/// How many further locks a critical section may take. The bound keeps the search linear.
const MAX_INNER_LOCKS: usize = 4;

/// The operand that is an address, or the words that it is packed from.
type Address = (Space, Values);

/// A loop that decides what to do by reading memory that others may write.
struct Spin {
    polled: Vec<Address>,
    /// Every trip tries the same, so only another work-item can end it.
    only_waits: bool,
}

/// An instruction, by its block and its position there.
type Position = (Block, usize);

/// A write that may end the wait of the loop with this header.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Release {
    at: Position,
    header: Block,
    /// The last block on every path to both, unless that is the header.
    fork: Option<Block>,
}

/// Finds the loops, with each critical section counted as part of the loop that acquires its lock.
/// Also yields the headers of those loops. Blocks are split after their releases.
pub(super) fn loops_with_critical_sections(func: &mut Function) -> Result<(Preds, Forest, Vec<Block>)> {
    let preds = Preds::new(func);
    let forest = Forest::new(func, &preds)?;
    let releases = find_releases(func, &preds, &forest);
    if releases.is_empty() {
        return Ok((preds, forest, Vec::new()));
    }
    for group in releases.chunk_by(|a, b| a.at.0 == b.at.0) {
        split_after(func, group[group.len() - 1].at);
    }
    // While the loops are found again, each release and each fork has an extra edge to its lock's header.
    let edge_counts: Vec<usize> = func.blocks.iter().map(|block| block.edges.len()).collect();
    for release in &releases {
        for source in release.fork.into_iter().chain([release.at.0]) {
            func[source].edges.push(release.header.into());
        }
    }
    let preds = Preds::new(func);
    let forest = Forest::new(func, &preds)?;
    func.blocks.iter_mut().zip(edge_counts).for_each(|(block, count)| block.edges.truncate(count));
    Ok((Preds::new(func), forest, releases.iter().map(|release| release.header).collect()))
}

fn split_after(func: &mut Function, (block, position): Position) {
    let rest = func.add_block();
    func[rest].insts = func[block].insts.split_off(position + 1);
    func[rest].exit = std::mem::replace(&mut func[block].exit, Exit::Jump);
    func[rest].edges = std::mem::replace(&mut func[block].edges, smallvec![rest.into()]);
}

/// The releases of all locks, in order.
fn find_releases(func: &Function, preds: &Preds, forest: &Forest) -> Vec<Release> {
    let mut members = vec![Vec::new(); forest.loops.len()];
    // A loop that stands for one atomic operation, or for calls, is part of the loop around it.
    for &block in &preds.order {
        let mut around = std::iter::successors(Some(forest.home(block)), |&id| Some(forest.loops[id].parent));
        let is_ours =
            |id: LoopId| matches!(forest.loops[id].hint, Some(LoopHint::Retry | LoopHint::Trampoline));
        let owner = around.find(|&id| id == Forest::ROOT || !is_ours(id));
        members[owner.expect("the root is around every loop")].push(block);
    }
    let spins: Vec<Option<Spin>> =
        members.iter().enumerate().map(|(id, blocks)| Spin::of(func, preds, forest, id, blocks)).collect();
    if spins.iter().all(Option::is_none) {
        return Vec::new();
    }
    let mut ranks = vec![0; func.blocks.len()];
    preds.order.iter().enumerate().for_each(|(rank, block)| ranks[block.index()] = rank);
    let search = Search { func, preds, forest, dominators: Dominators::new(func, preds), ranks, spins };
    let mut releases: Vec<_> =
        (0..forest.loops.len()).filter_map(|id| search.releases(id)).flatten().collect();
    releases.sort_unstable();
    releases
}

fn address(func: &Function, inst: &Inst) -> Option<Address> {
    let (space, operand) = (inst.op.mem()?.space, &func[inst.args[0]]);
    Some((space, if operand.op == Op::Pack { operand.args.clone() } else { smallvec![inst.args[0]] }))
}

/// Whether an access leaves memory as it was. OpenCL 1.x has no atomic load, so programs add zero.
fn only_reads(func: &Function, inst: &Inst) -> bool {
    match inst.op {
        Op::Atomic(Spv::AtomicIAdd | Spv::AtomicOr, _) => func.constant(inst.args[3]) == Some(0),
        op => matches!(op, Op::Load(_) | Op::Atomic(Spv::AtomicLoad, _)),
    }
}

impl Spin {
    fn shares_address(&self, other: &Spin) -> bool {
        self.polled.iter().any(|at| other.polled.contains(at))
    }

    /// `blocks` are the loop's own and those of its retry loops and trampolines, in reverse postorder.
    fn of(func: &Function, preds: &Preds, forest: &Forest, id: LoopId, blocks: &[Block]) -> Option<Spin> {
        let insts = || blocks.iter().flat_map(|&block| &func[block].insts).map(|&value| &func[value]);
        let is_plain_loop = id != Forest::ROOT && forest.loops[id].entries.len() == 1;
        (is_plain_loop && insts().any(|inst| inst.op.signals())).then_some(())?;

        let is_own = |block: Block| {
            let home = forest.home(block);
            home == id || forest.loops[home].hint == Some(LoopHint::Trampoline)
        };
        // The loop's values: whether each varies from trip to trip, and for a parameter, where it is.
        let mut own = FxHashMap::<Value, (bool, Option<Position>)>::default();
        let mut changing = FxHashSet::default();
        let mut accesses = FxHashMap::<Option<Address>, usize>::default();
        for &block in blocks {
            own.extend(
                func[block].params.iter().zip(0..).map(|(&param, at)| (param, (true, Some((block, at))))),
            );
            for &value in &func[block].insts {
                let inst = &func[value];
                let varies = inst.args.iter().any(|arg| own.get(arg).is_some_and(|&(varies, _)| varies));
                *accesses.entry(address(func, inst)).or_default() += 1;
                own.insert(value, (varies || inst.op.signals(), None));
                if varies && inst.op.signals() && is_own(block) {
                    changing.insert(value);
                }
            }
        }
        // A flag is set to what is the same on every trip: a constant, perhaps a hidden one, or an argument.
        let fixed: FxHashSet<Value> =
            own.iter().filter(|(_, (varies, _))| !varies).map(|(&value, _)| value).collect();
        let is_fixed = |value: Value| func[value].op.is_floating() || fixed.contains(&value);
        // An addition hands out work or counts events, unless the loop takes it back, as with a semaphore.
        let may_poll = |inst: &Inst| match inst.op {
            Op::Atomic(Spv::AtomicIAdd | Spv::AtomicISub, _) => {
                only_reads(func, inst) || accesses[&address(func, inst)] > 1
            }
            op => op.signals(),
        };

        // The polls are the accesses that the exits depend on. An exit within a critical section depends
        // on the attempt through a branch, as does one that tests a flag.
        let tests = |all: bool| {
            let leaves = |block: Block| func[block].edges.iter().any(|edge| !forest.contains(id, edge.to));
            let chosen = blocks.iter().filter(move |&&block| is_own(block) && (all || leaves(block)));
            chosen.flat_map(|&block| func[block].exit.operands())
        };
        let mut has_all_tests = insts().any(|inst| matches!(inst.op, Op::Atomic(..)) && may_poll(inst));
        let mut pending: Vec<Value> = tests(has_all_tests).copied().collect();
        let (mut polled, mut only_waits) = (Vec::new(), true);
        while let Some(value) = pending.pop() {
            match own.remove(&value) {
                None => {}
                Some((_, None)) if may_poll(&func[value]) => {
                    polled.extend(address(func, &func[value]));
                    only_waits &= !changing.contains(&value);
                }
                Some((_, None)) => pending.extend(func[value].args.iter().copied()),
                Some((_, Some((block, at)))) => {
                    for &(from, edge) in preds.of(block).iter().filter(|edge| forest.contains(id, edge.0)) {
                        let passed = func[from].edges[edge as usize].args[at];
                        if is_fixed(passed) && !std::mem::replace(&mut has_all_tests, true) {
                            pending.extend(tests(true));
                        }
                        pending.push(passed);
                    }
                }
            }
        }
        (!polled.is_empty()).then_some(Spin { polled, only_waits })
    }
}

struct Search<'a> {
    func: &'a Function,
    preds: &'a Preds,
    forest: &'a Forest,
    dominators: Dominators,
    /// Each block's position in reverse postorder.
    ranks: Vec<usize>,
    /// For each loop, how it spins, if it does.
    spins: Vec<Option<Spin>>,
}

impl Search<'_> {
    /// The writes after a loop that may end its wait: those to an address that it polls. Failing that, the
    /// address may have been computed anew, or be a neighbour's flag, so any signal counts.
    fn releases(&self, id: LoopId) -> Option<Vec<Release>> {
        let (func, forest, spin) = (self.func, self.forest, self.spins[id].as_ref()?);
        let header = forest.loops[id].entries[0];
        let is_dominated = |block| self.dominators.dominates(header, block);
        let may_follow = self.may_follow(id, spin);
        let (mut sure, mut possible) = (Vec::new(), Vec::new());
        let (mut pending, mut seen) = (vec![(header, 0)], FxHashSet::from_iter([header]));
        while let Some((block, mut locks)) = pending.pop() {
            let insts = &func[block].insts;
            let convergent = insts.iter().position(|&value| func[value].op.is_convergent());
            if !forest.contains(id, block) {
                if let Some(other) =
                    self.spins[forest.home(block)].as_ref().filter(|_| forest.is_entry(block))
                {
                    locks += 1;
                    if locks > MAX_INNER_LOCKS || other.shares_address(spin) {
                        continue;
                    }
                }
                let last_write = |counts: &dyn Fn(&Inst) -> bool| {
                    let is_wanted = |&value: &Value| counts(&func[value]) && !only_reads(func, &func[value]);
                    insts[..convergent.unwrap_or(insts.len())]
                        .iter()
                        .rposition(is_wanted)
                        .map(|at| (block, at))
                };
                sure.extend(last_write(&|inst| {
                    address(func, inst).is_some_and(|at| spin.polled.contains(&at))
                }));
                possible.extend(last_write(&|inst| spin.only_waits && locks == 0 && inst.op.signals()));
            }
            if convergent.is_none() {
                let next = func[block].edges.iter().map(|edge| edge.to);
                let next = next.filter(|&to| (is_dominated(to) || may_follow(to)) && seen.insert(to));
                pending.extend(next.map(|to| (to, locks)));
            }
        }
        let mut cleared: [FxHashSet<Block>; 2] = Default::default();
        let release = |at: Position| {
            let mut above = std::iter::successors(Some(header), |&block| Some(self.dominators.parent(block)));
            let fork =
                above.find(|&block| self.dominators.dominates(block, at.0)).filter(|&fork| fork != header);
            let is_clear = match fork {
                None => self.is_clear(is_dominated, at.0, &mut cleared[0]),
                Some(_) => self.is_clear(&may_follow, at.0, &mut cleared[1]),
            };
            is_clear.then_some(Release { at, header, fork })
        };
        Some(if sure.is_empty() { possible } else { sure }.into_iter().filter_map(release).collect())
    }

    /// If a loop only waits, a test for the blocks that may come after it in one trip of the loop around it.
    /// Loops around it that wait on the same address count as part of it.
    fn may_follow(&self, id: LoopId, spin: &Spin) -> impl Fn(Block) -> bool {
        let loops = &self.forest.loops;
        let shares_wait = |&other: &LoopId| {
            self.spins[other].as_ref().is_some_and(|other| other.only_waits && other.shares_address(spin))
        };
        let outermost =
            std::iter::successors(Some(id), |&id| Some(loops[id].parent)).take_while(shares_wait).last();
        // Reverse postorder says little within an irreducible loop.
        let outermost = outermost.map(|id| &loops[id]).filter(|wait| loops[wait.parent].entries.len() == 1);
        move |block| {
            outermost.is_some_and(|wait| {
                self.ranks[block.index()] >= self.ranks[wait.entries[0].index()]
                    && self.forest.contains(wait.parent, block)
            })
        }
    }

    /// Whether no path to a block through those that `counts` has a convergent operation. `cleared` holds the
    /// blocks that are known to have none, in them or before them.
    fn is_clear(&self, counts: impl Fn(Block) -> bool, end: Block, cleared: &mut FxHashSet<Block>) -> bool {
        let sources = |block| self.preds.of(block).iter().map(|&(from, _)| from).filter(|&from| counts(from));
        let (mut pending, mut seen) = (Vec::from_iter(sources(end)), FxHashSet::default());
        while let Some(block) = pending.pop() {
            if !cleared.contains(&block) && seen.insert(block) {
                if self.func[block].insts.iter().any(|&value| self.func[value].op.is_convergent()) {
                    return false;
                }
                pending.extend(sources(block));
            }
        }
        cleared.extend(seen);
        true
    }
}
