//! Arranges any control-flow graph as nested selections and loops, without copying a block.
//!
//! Loops are the graph's strongly connected components, found again inside each with the edges to its
//! entries removed, so irreducible graphs need no special step. Within a loop, and at the top, what is
//! left is acyclic. A block with one incoming edge goes in that edge's arm. Any other goes after the
//! construct that holds all its incoming edges, where work-items reconverge.
//!
//! An edge that cannot go straight to its target falls through to the end of its construct, or breaks
//! from its loop. When edges to several targets meet that way, they record the target in a variable,
//! and the targets are guarded by tests of it.

use smallvec::SmallVec;

use crate::analysis::{Forest, LoopId};
use crate::ir::{Block, Exit, Function, LoopHint, Preds};
use crate::{Diagnostic, limits, refuse};

/// Past this depth a node moves to the top of its loop, which keeps long `else if` chains shallow.
const MAX_DEPTH: u32 = 96;

/// One step of the structured program.
#[derive(Clone, Debug)]
pub(super) enum Step {
    /// A block's parameters and instructions.
    Block(Block),
    /// The values that one of a block's edges passes.
    Pass(Block, usize),
    /// Records the target of an edge, if a guard will ask.
    Head {
        to: Block,
        needed: bool,
    },
    /// Opens the arm of a block's branch for a true condition.
    If(Block),
    /// Opens an arm that is taken when the recorded target is one of these.
    Guard(SmallVec<[Block; 1]>),
    /// Opens the default arm of a block's switch.
    Switch(Block),
    /// Closes an arm and opens the one for the next edge.
    NextArm,
    Loop(Option<LoopHint>),
    /// Closes the innermost construct.
    End,
    Break,
    Return,
}

/// A block or a whole loop. Loops are numbered after the blocks.
type Node = usize;

#[derive(Clone, Default)]
struct Place {
    /// The sources of its incoming edges, among the nodes of the same loop.
    sources: SmallVec<[Node; 2]>,
    parent: Option<Node>,
    depth: u32,
    /// It goes in the arm of its one incoming edge.
    in_arm: bool,
    /// The nodes that go after it, in topological order.
    followers: Vec<Node>,
}

/// An edge that has not reached its target yet.
#[derive(Clone, Copy)]
struct Open {
    to: Block,
    /// Its [`Step::Head`].
    step: Option<usize>,
}

enum Task {
    Emit(Step),
    Node(Node),
    Edge(Block, usize),
    /// A node that follows a construct whose open edges start at this index.
    Follower(Node, usize),
    /// The end of a loop whose open edges start at this index.
    EndLoop(LoopId, usize),
}

struct Structurer<'a> {
    func: &'a Function,
    forest: Forest,
    places: Vec<Place>,
    /// For each loop, the nodes at the top of its body.
    tops: Vec<Vec<Node>>,
    steps: Vec<Step>,
    tasks: Vec<Task>,
    open: Vec<Open>,
    /// For each enclosing loop, the edges that have left it.
    breaks: Vec<Vec<Open>>,
    nesting: usize,
}

pub(super) fn structure(func: &mut Function) -> Result<Vec<Step>, Diagnostic> {
    let preds = Preds::new(func);
    let forest = Forest::new(func, &preds)?;
    let mut this = Structurer {
        func,
        places: vec![Place::default(); func.blocks.len() + forest.loops.len()],
        tops: vec![Vec::new(); forest.loops.len()],
        forest,
        steps: Vec::new(),
        tasks: Vec::new(),
        open: Vec::new(),
        breaks: Vec::new(),
        nesting: 0,
    };
    this.find_sources(&preds);
    (0..this.forest.loops.len()).for_each(|id| this.place_nodes(id));
    this.enter(Forest::ROOT);
    while let Some(task) = this.tasks.pop() {
        this.perform(task);
        if this.nesting > limits::CONTROL_NESTING {
            refuse!("branches and loops nest more than {} deep", limits::CONTROL_NESTING);
        }
    }
    Ok(this.steps)
}

impl Structurer<'_> {
    fn loop_of(&self, node: Node) -> Option<LoopId> {
        node.checked_sub(self.func.blocks.len())
    }

    /// The node that an edge leads to, and the loop that node is in; `None` for a back edge.
    fn target(&self, from: Block, to: Block) -> Option<(Node, LoopId)> {
        let home = self.forest.home(to);
        match self.forest.is_entry(to) {
            true if self.forest.contains(home, from) => None,
            true => Some((self.func.blocks.len() + home, self.forest.loops[home].parent)),
            false => Some((to.index(), home)),
        }
    }

    fn find_sources(&mut self, preds: &Preds) {
        for &from in &preds.order {
            for edge in &self.func[from].edges {
                let Some((node, level)) = self.target(from, edge.to) else { continue };
                let (mut source, mut home) = (from.index(), self.forest.home(from));
                while home != level {
                    (source, home) = (self.func.blocks.len() + home, self.forest.loops[home].parent);
                }
                self.places[node].sources.push(source);
            }
        }
    }

    fn place_nodes(&mut self, id: LoopId) {
        for node in std::mem::take(&mut self.forest.loops[id].nodes) {
            let sources = &self.places[node].sources;
            let common =
                sources.iter().rev().map(|&source| Some(source)).reduce(|a, b| self.common_ancestor(a, b));
            let parent = common.flatten().filter(|&parent| self.places[parent].depth < MAX_DEPTH);
            let in_arm = matches!(sources[..], [source] if parent.is_some() && self.has_arms(source, id));
            let depth = parent.map_or(1, |parent| self.places[parent].depth + 1);
            let place = &mut self.places[node];
            (place.parent, place.depth, place.in_arm) = (parent, depth, in_arm);
            match parent {
                Some(_) if in_arm => {}
                Some(parent) => self.places[parent].followers.push(node),
                None => self.tops[id].push(node),
            }
        }
    }

    /// Whether a node chooses between arms. What follows `if (...) break;` needs no arm of its own.
    fn has_arms(&self, node: Node, level: LoopId) -> bool {
        let Some(block) = self.func.blocks.get(node) else { return false };
        block.edges.iter().filter(|edge| self.forest.contains(level, edge.to)).count() > 1
    }

    fn common_ancestor(&self, mut a: Option<Node>, mut b: Option<Node>) -> Option<Node> {
        while a != b {
            let deeper = if self.places[a?].depth > self.places[b?].depth { &mut a } else { &mut b };
            *deeper = self.places[(*deeper)?].parent;
        }
        a
    }

    fn emit(&mut self, step: Step) {
        match step {
            Step::If(_) | Step::Guard(_) | Step::Switch(_) | Step::Loop(_) => self.nesting += 1,
            Step::End => self.nesting -= 1,
            _ => {}
        }
        self.steps.push(step);
    }

    /// Starts on the body of a loop, or of the function.
    fn enter(&mut self, id: LoopId) {
        let start = self.open.len();
        self.open.extend(self.forest.loops[id].entries.iter().map(|&to| Open { to, step: None }));
        self.tasks.extend(self.tops[id].iter().rev().map(|&node| Task::Follower(node, start)));
    }

    fn perform(&mut self, task: Task) {
        match task {
            Task::Emit(step) => self.emit(step),
            Task::Node(node) => self.node(node),
            Task::Edge(from, index) => self.edge(from, index),
            Task::Follower(node, start) => self.follower(node, start),
            Task::EndLoop(id, start) => self.end_loop(id, start),
        }
    }

    fn node(&mut self, node: Node) {
        let start = self.open.len();
        self.tasks.extend(self.places[node].followers.iter().rev().map(|&node| Task::Follower(node, start)));
        if let Some(id) = self.loop_of(node) {
            self.emit(Step::Loop(self.forest.loops[id].hint));
            self.breaks.push(Vec::new());
            self.tasks.push(Task::EndLoop(id, start));
            return self.enter(id);
        }
        let block = Block(node as u32);
        self.emit(Step::Block(block));
        match self.func[block].exit {
            Exit::Return(_) | Exit::Unreachable => return self.emit(Step::Return),
            Exit::Jump => return self.edge(block, 0),
            Exit::Branch(_) => self.emit(Step::If(block)),
            Exit::Switch(..) => self.emit(Step::Switch(block)),
        }
        let count = self.func[block].edges.len();
        for index in (0..count).rev() {
            let close = if index + 1 == count { Step::End } else { Step::NextArm };
            self.tasks.extend([Task::Emit(close), Task::Edge(block, index)]);
        }
    }

    fn edge(&mut self, from: Block, index: usize) {
        let to = self.func[from].edges[index].to;
        self.emit(Step::Pass(from, index));
        if let Some((node, _)) = self.target(from, to).filter(|&(node, _)| self.places[node].in_arm) {
            return self.tasks.push(Task::Node(node));
        }
        let open = Open { to, step: Some(self.steps.len()) };
        let needed = self.forest.is_entry(to) && self.forest.loops[self.forest.home(to)].entries.len() > 1;
        self.emit(Step::Head { to, needed });
        match self.breaks.last_mut() {
            Some(breaks) if !self.forest.contains(self.forest.home(from), to) => {
                breaks.push(open);
                self.emit(Step::Break);
            }
            _ => self.open.push(open),
        }
    }

    /// Has the open edges from `start` on record their targets.
    fn record_targets(&mut self, start: usize) {
        for step in self.open[start..].iter_mut().filter_map(|open| open.step.take()) {
            if let Step::Head { needed, .. } = &mut self.steps[step] {
                *needed = true;
            }
        }
    }

    fn follower(&mut self, node: Node, start: usize) {
        let entries = match self.loop_of(node) {
            Some(id) => self.forest.loops[id].entries.clone(),
            None => SmallVec::from_elem(Block(node as u32), 1),
        };
        let is_guarded = self.open[start..].iter().any(|open| !entries.contains(&open.to));
        if is_guarded {
            self.record_targets(start);
        }
        // Edges that have recorded their target are all alike, so one for each target is enough.
        let mut others = self.open.split_off(start);
        others.retain(|open| !entries.contains(&open.to));
        others.sort_by_key(|open| open.to);
        others.dedup_by_key(|open| open.to);
        self.open.append(&mut others);
        if is_guarded {
            self.emit(Step::Guard(entries));
            self.tasks.push(Task::Emit(Step::End));
        }
        self.tasks.push(Task::Node(node));
    }

    /// Edges that are still open either go round again, or come from an inner loop and leave this one too.
    fn end_loop(&mut self, id: LoopId, start: usize) {
        let mut leaving: Vec<Block> = self.open[start..].iter().map(|open| open.to).collect();
        leaving.retain(|&to| !self.forest.contains(id, to));
        leaving.sort_unstable();
        leaving.dedup();
        if !leaving.is_empty() {
            self.record_targets(start);
            [Step::Guard(leaving[..].into()), Step::Break, Step::End]
                .into_iter()
                .for_each(|step| self.emit(step));
        }
        self.emit(Step::End);
        self.open.truncate(start);
        self.open.extend(leaving.into_iter().map(|to| Open { to, step: None }));
        self.open.extend(self.breaks.pop().into_iter().flatten());
    }
}
