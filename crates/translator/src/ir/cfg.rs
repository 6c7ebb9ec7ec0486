//! Block order, predecessors and dominators.

use smallvec::SmallVec;

use super::{Block, BlockData, Function};

/// The reachable blocks in reverse postorder, so each comes after its dominators.
fn reverse_postorder(func: &Function) -> Vec<Block> {
    let mut seen = vec![false; func.blocks.len()];
    let mut order = Vec::with_capacity(func.blocks.len());
    let mut stack = vec![(Block::ENTRY, 0)];
    seen[0] = true;
    while let Some((block, done)) = stack.last_mut() {
        // The last edge is walked first, which puts the first edge's blocks first in the result.
        let Some(edge) = func[*block].edges.iter().rev().nth(*done) else {
            order.push(*block);
            stack.pop();
            continue;
        };
        *done += 1;
        if !std::mem::replace(&mut seen[edge.to.index()], true) {
            stack.push((edge.to, 0));
        }
    }
    order.reverse();
    order
}

/// Empties the unreachable blocks, and lists the others in reverse postorder.
pub(super) fn prune_unreachable(func: &mut Function) -> Vec<Block> {
    let order = reverse_postorder(func);
    let mut reachable = vec![false; func.blocks.len()];
    order.iter().for_each(|block| reachable[block.index()] = true);
    for (block, _) in func.blocks.iter_mut().zip(reachable).filter(|(_, reachable)| !reachable) {
        *block = BlockData::default();
    }
    order
}

/// The edges that lead to each block from reachable blocks.
pub(crate) struct Preds {
    /// The reachable blocks in reverse postorder.
    pub order: Vec<Block>,
    edges: Vec<SmallVec<[(Block, u32); 2]>>,
}

impl Preds {
    /// Finds the edges, and empties the unreachable blocks.
    pub fn new(func: &mut Function) -> Preds {
        let order = prune_unreachable(func);
        let mut edges = vec![SmallVec::new(); func.blocks.len()];
        for &block in &order {
            for (index, edge) in func[block].edges.iter().enumerate() {
                edges[edge.to.index()].push((block, index as u32));
            }
        }
        Preds { order, edges }
    }

    /// Each edge into `block`, as its source and its index there, sources in reverse postorder.
    pub fn of(&self, block: Block) -> &[(Block, u32)] {
        &self.edges[block.index()]
    }
}

/// The dominator tree, by the iterative method of Cooper, Harvey and Kennedy.
pub(crate) struct Dominators {
    /// The reachable blocks in preorder of the tree, siblings in reverse postorder.
    pub preorder: Vec<Block>,
    parent: Vec<Block>,
    /// For each block, the range of `preorder` that it dominates.
    range: Vec<(u32, u32)>,
}

impl Dominators {
    pub fn new(func: &Function, preds: &Preds) -> Dominators {
        const UNKNOWN: Block = Block(u32::MAX);
        let mut rank = vec![0; func.blocks.len()];
        preds.order.iter().enumerate().for_each(|(position, block)| rank[block.index()] = position);
        let mut parent = vec![UNKNOWN; func.blocks.len()];
        parent[0] = Block::ENTRY;
        // For each block, the latest search that climbed past it.
        let (mut climbed, mut search) = (vec![0usize; func.blocks.len()], 0);
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in &preds.order[1..] {
                search += 1;
                let sources = preds.of(block).iter().map(|&(source, _)| source);
                let common =
                    sources.filter(|source| parent[source.index()] != UNKNOWN).reduce(|mut a, mut b| {
                        // A block that this search has climbed past already lies below `a`.
                        while a != b && climbed[b.index()] != search {
                            let later = if rank[a.index()] > rank[b.index()] { &mut a } else { &mut b };
                            climbed[later.index()] = search;
                            *later = parent[later.index()];
                        }
                        a
                    });
                let common = common.expect("an earlier block leads to each reachable block");
                changed |= std::mem::replace(&mut parent[block.index()], common) != common;
            }
        }

        let mut size = vec![1; func.blocks.len()];
        for block in preds.order[1..].iter().rev() {
            size[parent[block.index()].index()] += size[block.index()];
        }
        let mut range = vec![(0, 0); func.blocks.len()];
        let mut preorder = vec![Block::ENTRY; preds.order.len()];
        range[0] = (0, 1);
        for &block in &preds.order[1..] {
            let next = &mut range[parent[block.index()].index()].1;
            let start = *next;
            *next += size[block.index()];
            range[block.index()] = (start, start + 1);
            preorder[start as usize] = block;
        }
        Dominators { preorder, parent, range }
    }

    /// The immediate dominator; for the entry block, itself.
    pub fn parent(&self, block: Block) -> Block {
        self.parent[block.index()]
    }

    /// Whether every path to `b` passes through `a`. A block dominates itself.
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        let (start, end) = self.range[a.index()];
        (start..end).contains(&self.range[b.index()].0)
    }
}
