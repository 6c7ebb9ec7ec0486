//! What a kernel's barriers, fences and atomic operations put in order.

use rspirv::spirv::{MemorySemantics as Semantics, Op as Spv, Scope};
use rustc_hash::FxHashSet;

use super::survey::Survey;
use crate::Region;
use crate::ir::{BinOp, Block, Builder, Function, Op, Space, Value};

/// A set of work-items. Each lies within one of the level before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Level {
    Launch,
    Group,
    Subgroup,
    Item,
}

/// Who meets at an instruction, if it is a barrier.
pub(super) fn meets(func: &Function, value: Value) -> Option<Level> {
    let inst = Some(&func[value]).filter(|inst| inst.op == Op::Barrier)?;
    Some(if func.constant(inst.args[0]) == Some(Scope::Subgroup as u64) {
        Level::Subgroup
    } else {
        Level::Group
    })
}

/// Among whom an instruction orders a region's accesses, if it is a barrier that does.
pub(super) fn orders(func: &Function, value: Value, region: Region) -> Option<Level> {
    let storage = match region {
        Region::Local => Semantics::WORKGROUP_MEMORY,
        Region::Global => Semantics::CROSS_WORKGROUP_MEMORY,
    };
    meets(func, value).filter(|_| semantics(func, value) & storage.bits() != 0)
}

/// A barrier's semantics; everything, if they are computed at run time.
pub(super) fn semantics(func: &Function, barrier: Value) -> u32 {
    func.constant(func[barrier].args[2]).map_or(u32::MAX, |bits| bits as u32)
}

/// Whether a barrier's memory scope goes beyond the work-group.
pub(super) fn reaches_device(func: &Function, barrier: Value) -> bool {
    let narrow = [Scope::Workgroup, Scope::Subgroup, Scope::Invocation];
    !narrow.iter().any(|&scope| func.constant(func[barrier].args[1]) == Some(scope as u64))
}

/// Makes a barrier or fence order global memory too, where the checks keep their own.
pub(super) fn cover_shadows(b: &mut Builder, value: Value) {
    let position = match b.func[value].op {
        Op::Barrier => 2,
        Op::Fence => 1,
        _ => return,
    };
    let semantics = b.func[value].args[position];
    b.func[value].args[position] =
        b.bin_imm(BinOp::Or, semantics, Semantics::CROSS_WORKGROUP_MEMORY.bits().into());
}

/// Whether other work-items may learn from an instruction that this one has come so far.
pub(super) fn may_signal(op: Op) -> bool {
    matches!(op, Op::Barrier | Op::Fence) || is_flag_access(op)
}

fn is_flag_access(op: Op) -> bool {
    matches!(op, Op::Atomic(..)) || op.mem().is_some_and(|mem| mem.volatile && mem.space == Space::Global)
}

/// The reads through which a work-item may come after another's accesses, as with a lock or a flag. Without a release
/// somewhere in the kernel there are none.
pub(super) fn acquires(func: &Function, survey: &Survey) -> FxHashSet<Value> {
    let releases = |value: Value| match func[value].op {
        Op::Atomic(op, mem) => {
            mem.space != Space::Private && op != Spv::AtomicLoad && func.uses_ordering(value)
        }
        Op::Barrier => reaches_device(func, value),
        op => op == Op::Fence,
    };
    if !func.insts().any(|(value, _)| releases(value)) {
        return FxHashSet::default();
    }
    let is_local_flag = |value: Value| {
        matches!(func[value].op, Op::Load(mem) if mem.volatile && mem.space == Space::Local)
            && survey.may_read_flag(value)
    };
    func.uses().filter(|&value| is_flag_access(func[value].op) || is_local_flag(value)).collect()
}

/// For each block, whether a work-item may enter it after one of the `acquires`, with nothing that `resets` since.
pub(super) fn follows_acquire(
    func: &Function,
    acquires: &FxHashSet<Value>,
    resets: impl Fn(Value) -> bool,
) -> Vec<bool> {
    let last_word = |block: Block| {
        let decides =
            |value: &Value| acquires.contains(value).then_some(true).or(resets(*value).then_some(false));
        func[block].insts.iter().rev().find_map(decides)
    };
    let at_end: Vec<Option<bool>> = func.block_ids().map(last_word).collect();
    let mut follows = vec![false; func.blocks.len()];
    let mut pending: Vec<Block> =
        func.block_ids().filter(|block| at_end[block.index()] == Some(true)).collect();
    while let Some(block) = pending.pop() {
        for edge in &func[block].edges {
            if !std::mem::replace(&mut follows[edge.to.index()], true) && at_end[edge.to.index()].is_none() {
                pending.push(edge.to);
            }
        }
    }
    follows
}
