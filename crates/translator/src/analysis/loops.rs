//! The loop-nesting forest of any control-flow graph, after Steensgaard.

use smallvec::{SmallVec, smallvec};

use crate::ir::{Block, Function, LoopHint, Preds};
use crate::{Diagnostic, limits, refuse};

pub(crate) type LoopId = usize;

pub(crate) struct Loop {
    pub parent: LoopId,
    depth: usize,
    /// The blocks that edges from outside lead to. There are several if the loop is irreducible.
    pub entries: SmallVec<[Block; 1]>,
    /// Its own blocks by index and its inner loops by the block count plus their id, in topological order.
    pub nodes: Vec<usize>,
    pub hint: Option<LoopHint>,
}

pub(crate) struct Forest {
    /// The function itself, then its loops.
    pub loops: Vec<Loop>,
    home: Vec<LoopId>,
    is_entry: Vec<bool>,
}

impl Forest {
    pub const ROOT: LoopId = 0;

    pub fn new(func: &Function, preds: &Preds) -> Result<Forest, Diagnostic> {
        let count = func.blocks.len();
        let root = Loop {
            parent: Forest::ROOT,
            depth: 0,
            entries: smallvec![Block::ENTRY],
            nodes: Vec::new(),
            hint: None,
        };
        let mut forest =
            Forest { loops: vec![root], home: vec![Forest::ROOT; count], is_entry: vec![false; count] };
        let mut search = Components { number: vec![0; count], low: vec![0; count] };
        let mut id = Forest::ROOT;
        while id < forest.loops.len() {
            let is_inside =
                |block: Block| forest.home[block.index()] == id && !forest.is_entry[block.index()];
            let components = search.find(func, &forest.loops[id].entries, is_inside);
            for blocks in components.into_iter().rev() {
                let node = match blocks[..] {
                    [block]
                        if forest.is_entry(block)
                            || func[block].edges.iter().all(|edge| edge.to != block) =>
                    {
                        forest.loops[id].hint = forest.loops[id].hint.or(func[block].hint);
                        block.index()
                    }
                    _ => count + forest.add_loop(id, &blocks, preds)?,
                };
                forest.loops[id].nodes.push(node);
            }
            id += 1;
        }
        Ok(forest)
    }

    fn add_loop(&mut self, parent: LoopId, blocks: &[Block], preds: &Preds) -> Result<LoopId, Diagnostic> {
        let (id, depth) = (self.loops.len(), self.loops[parent].depth + 1);
        if depth > limits::CONTROL_NESTING {
            refuse!("loops nest more than {} deep", limits::CONTROL_NESTING);
        }
        blocks.iter().for_each(|block| self.home[block.index()] = id);
        let is_entry = |&block: &Block| preds.of(block).iter().any(|&(source, _)| self.home(source) != id);
        let entries: SmallVec<[Block; 1]> = blocks.iter().copied().filter(is_entry).collect();
        entries.iter().for_each(|block| self.is_entry[block.index()] = true);
        self.loops.push(Loop { parent, depth, entries, nodes: Vec::new(), hint: None });
        Ok(id)
    }

    /// The innermost loop around a block.
    pub fn home(&self, block: Block) -> LoopId {
        self.home[block.index()]
    }

    /// Whether a block is an entry of its innermost loop.
    pub fn is_entry(&self, block: Block) -> bool {
        self.is_entry[block.index()]
    }

    pub fn contains(&self, id: LoopId, block: Block) -> bool {
        let mut home = self.home(block);
        while self.loops[home].depth > self.loops[id].depth {
            home = self.loops[home].parent;
        }
        home == id
    }
}

/// Tarjan's search for strongly connected components. `number` is zero between searches.
struct Components {
    number: Vec<u32>,
    low: Vec<u32>,
}

impl Components {
    const FINISHED: u32 = u32::MAX;

    /// The components reached from `starts` through blocks that are inside, in reverse topological order.
    fn find(
        &mut self,
        func: &Function,
        starts: &[Block],
        is_inside: impl Fn(Block) -> bool,
    ) -> Vec<SmallVec<[Block; 1]>> {
        let (mut found, mut unfinished, mut count) = (Vec::<SmallVec<[Block; 1]>>::new(), Vec::new(), 0);
        for &start in starts.iter().rev() {
            let mut path = vec![(start, 0)];
            while let Some((block, done)) = path.pop() {
                let at = block.index();
                if done == 0 {
                    count += 1;
                    (self.number[at], self.low[at]) = (count, count);
                    unfinished.push(block);
                }
                if let Some(edge) = func[block].edges.iter().rev().nth(done) {
                    path.push((block, done + 1));
                    match self.number[edge.to.index()] {
                        _ if !is_inside(edge.to) => {}
                        0 => path.push((edge.to, 0)),
                        number => self.low[at] = self.low[at].min(number),
                    }
                } else if self.low[at] == self.number[at] {
                    let first =
                        unfinished.iter().rposition(|&member| member == block).expect("it is unfinished");
                    let members: SmallVec<[Block; 1]> = unfinished.drain(first..).collect();
                    members.iter().for_each(|member| self.number[member.index()] = Self::FINISHED);
                    found.push(members);
                } else if let Some((caller, _)) = path.last() {
                    self.low[caller.index()] = self.low[caller.index()].min(self.low[at]);
                }
            }
        }
        found.iter().flatten().for_each(|block| self.number[block.index()] = 0);
        found
    }
}
