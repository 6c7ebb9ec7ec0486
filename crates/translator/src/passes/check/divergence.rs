//! Finds whether the work-items of a group might disagree on the way to a barrier.

use smallvec::{SmallVec, smallvec};

use super::ordering::{Level, meets};
use crate::ir::{Block, BlockData, Dominators, Function, Input, Op, Preds, Space, Value};

/// Something that may differ between the work-items of a group.
#[derive(Clone, Copy)]
enum Varying {
    Value(Value),
    /// The way out of a block.
    Exit(Block),
}

/// Whether a barrier for the group depends on a branch that is not uniform.
pub(super) fn reaches_barrier(func: &mut Function) -> bool {
    let order = Preds::new(func).order;
    let has_barrier =
        |block: Block| func[block].insts.iter().any(|&value| meets(func, value) == Some(Level::Group));
    let has_barrier: Vec<bool> = func.block_ids().map(has_barrier).collect();
    if !has_barrier.contains(&true) {
        return false;
    }
    let Some(joins) = Joins::new(func, &order) else { return true };
    let mut dependents = vec![Vec::new(); func.values.len()];
    for &block in &order {
        let data = &func[block];
        for &value in &data.insts {
            func[value].args.iter().for_each(|arg| dependents[arg.index()].push(Varying::Value(value)));
        }
        data.exit
            .operands()
            .iter()
            .for_each(|operand| dependents[operand.index()].push(Varying::Exit(block)));
        for (arg, param) in data.edges.iter().flat_map(|edge| func.passed(edge)) {
            dependents[arg.index()].push(Varying::Value(param));
        }
    }

    let mut pending: Vec<Varying> =
        func.uses().filter(|&value| is_source(func[value].op)).map(Varying::Value).collect();
    let mut diverges = vec![false; func.blocks.len()];
    // For each block that only some work-items run: the least depth of the joins that it has been found before.
    let mut before = vec![u32::MAX; func.blocks.len()];
    while let Some(varying) = pending.pop() {
        let block = match varying {
            Varying::Value(value) => {
                pending.append(&mut dependents[value.index()]);
                continue;
            }
            Varying::Exit(block) if std::mem::replace(&mut diverges[block.index()], true) => continue,
            Varying::Exit(block) => block,
        };
        let join = joins.next[block.index()];
        let depth = join.map_or(0, |join| joins.depth[join.index()]);
        let params = |block: Block| func[block].params.iter().copied().map(Varying::Value);
        pending.extend(join.filter(|_| func[block].edges.len() > 1).into_iter().flat_map(params));
        for edge in &func[block].edges {
            let mut step = Some(edge.to);
            while let Some(inside) = step.filter(|inside| step != join && before[inside.index()] > depth) {
                if has_barrier[inside.index()] {
                    return true;
                }
                before[inside.index()] = depth;
                pending.extend(params(inside).chain([Varying::Exit(inside)]));
                step = joins.next[inside.index()];
            }
        }
    }
    false
}

/// Whether a result may differ between work-items whose operands are the same. Plain loads from global memory could
/// only through a race.
fn is_source(op: Op) -> bool {
    match op {
        Op::Input(input) => !matches!(
            input,
            Input::GroupId(_)
                | Input::GroupSize(_)
                | Input::GroupCount(_)
                | Input::SubgroupCount
                | Input::LocalOffset(_)
        ),
        Op::Load(mem) => mem.volatile || mem.space != Space::Global,
        op => !(op.is_pure() || op.is_floating() || op == Op::Param),
    }
}

/// The tree of post-dominators.
struct Joins {
    /// For each block, the first that every way on from it comes to; `None` if only the kernel's end is.
    next: Vec<Option<Block>>,
    depth: Vec<u32>,
}

impl Joins {
    /// `None` if some block never leads to the end.
    fn new(func: &Function, order: &[Block]) -> Option<Joins> {
        // The graph reversed, with each block one further on, and the end as its entry.
        let mirror = |block: Block| Block(block.0 + 1);
        let mut reversed = Function::new();
        reversed.blocks.resize(func.blocks.len() + 1, BlockData::default());
        for &block in order {
            let targets: SmallVec<[Block; 2]> = match &func[block].edges[..] {
                [] => smallvec![Block::ENTRY],
                edges => edges.iter().map(|edge| mirror(edge.to)).collect(),
            };
            targets.into_iter().for_each(|target| reversed[target].edges.push(mirror(block).into()));
        }
        let preds = Preds::new(&mut reversed);
        (preds.order.len() == order.len() + 1).then_some(())?;
        let dominators = Dominators::new(&reversed, &preds);
        let mut joins = Joins { next: vec![None; func.blocks.len()], depth: vec![0; func.blocks.len()] };
        for &mirrored in &dominators.preorder[1..] {
            let next = dominators.parent(mirrored).0.checked_sub(1).map(Block);
            joins.depth[mirrored.index() - 1] = next.map_or(0, |next| joins.depth[next.index()]) + 1;
            joins.next[mirrored.index() - 1] = next;
        }
        Some(joins)
    }
}
