//! Arranges any control-flow graph as nested selections and loops, without copying a block.
//!
//! Loops are the graph's strongly connected components, found again inside each with the edges to its
//! entries removed, so irreducible graphs need no special step. Within a loop, and at the top, what is
//! left is acyclic. A block with one incoming edge goes in that edge's arm, but for some
//! [arms of switches](switches). Any other goes after the construct that holds all its incoming edges, where
//! work-items reconverge.
//!
//! An edge that cannot go straight to its target falls through to the end of its construct, or breaks
//! from its loop. When edges to several targets meet that way, they record the target in a variable,
//! and the targets are guarded by tests of it.
//!
//! A block that would lie too deep is put off, with all that must follow it, and guarded at the top of its
//! loop. So a chain of `else if`, `&&` or early exits becomes a row of short nests, however long it is.
//! Nothing returns early, since Mesa would nest all that follows in an `else`.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use smallvec::SmallVec;

use super::{nested_loops, spin_locks, switches};
use crate::analysis::{Forest, LoopId};
use crate::ir::{Block, Exit, Function, LoopHint, Preds};
use crate::{Diagnostic, Target, limits, refuse};

/// No block lies within more constructs than this, unless loops force it to.
const PREFERRED_NESTING: usize = 32;
/// A loop that lies deeper still has room for a guard and a branch.
const LEAST_ROOM: usize = 2;
/// What a work-item that has returned is heading for. No edge leads there.
const FINISHED: Block = Block::ENTRY;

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
    /// Opens an arm that is taken when the recorded target is none of these.
    Unless(SmallVec<[Block; 1]>),
    /// Opens the default arm of a block's switch.
    Switch(Block),
    /// Closes an arm and opens the one for the next edge.
    NextArm,
    /// Keeps the loop that follows [apart](nested_loops) from the one around it.
    Fence,
    Loop(Option<LoopHint>),
    /// Closes the innermost construct.
    End,
    Break,
}

impl Step {
    /// Whether it starts a construct, which a [`Step::End`] will close.
    pub fn opens(&self) -> bool {
        matches!(self, Step::If(_) | Step::Guard(_) | Step::Unless(_) | Step::Switch(_) | Step::Loop(_))
    }
}

/// A block or a whole loop. Loops are numbered after the blocks.
type Node = usize;

#[derive(Clone, Default)]
struct Place {
    /// The source of each incoming edge, among the nodes of the same loop.
    sources: SmallVec<[Node; 2]>,
    /// How many of those edges have been written.
    arrived: usize,
    /// Its position in the topological order of its loop.
    rank: usize,
    parent: Option<Node>,
    /// Its distance from the top, in parents.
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
    /// Its [`Step::Head`], unless that is known to record the target.
    step: Option<usize>,
}

/// The values of [`Structurer::open`] and of the length of [`Structurer::unrecorded`] where a construct starts.
#[derive(Clone, Copy)]
struct Mark {
    open: usize,
    unrecorded: usize,
}

/// The function, or a loop that is being written.
struct Level {
    id: LoopId,
    start: Mark,
    /// How many constructs are around its body.
    nesting: usize,
    /// The nodes still to be written at the top of its body, by rank.
    tops: BinaryHeap<Reverse<(usize, Node)>>,
    /// The edges that have broken out of it.
    breaks: Vec<Open>,
    /// The targets of the edges that will leave it at the end of the trip.
    leaving: Vec<Block>,
}

enum Task {
    Emit(Step),
    Node(Node),
    Edge(Block, usize),
    /// A node that follows the construct with this mark.
    Follower(Node, Mark),
    /// The next node at the top of the innermost level, or else that level's end.
    Top,
}

struct Structurer<'a> {
    func: &'a Function,
    forest: Forest,
    /// For each loop, whether it is left only at the end of a trip.
    leaves_late: Vec<bool>,
    /// For each loop, whether a [`Step::Fence`] comes first.
    is_fenced: Vec<bool>,
    /// For each block, whether it goes [after its switch](switches), though one edge leads there.
    follows_switch: Vec<bool>,
    places: Vec<Place>,
    steps: Vec<Step>,
    tasks: Vec<Task>,
    /// How many edges fall through to here without having reached their targets.
    open: usize,
    /// The [`Step::Head`] of each such edge that does not record its target yet.
    unrecorded: Vec<usize>,
    levels: Vec<Level>,
    nesting: usize,
}

pub(super) fn structure(func: &mut Function, target: &Target) -> Result<Vec<Step>, Diagnostic> {
    let (preds, forest, locks) = spin_locks::loops_with_critical_sections(func)?;
    let mut leaves_late = vec![false; forest.loops.len()];
    locks.iter().for_each(|&header| leaves_late[forest.home(header)] = true);
    let is_fenced = if target.merges_nested_loops {
        nested_loops::may_merge(func, &preds, &forest)
    } else {
        vec![false; forest.loops.len()]
    };
    let mut this = Structurer {
        func,
        places: vec![Place::default(); func.blocks.len() + forest.loops.len()],
        forest,
        leaves_late,
        is_fenced,
        follows_switch: switches::shared_arms(func, &preds),
        steps: Vec::new(),
        tasks: Vec::new(),
        open: 0,
        unrecorded: Vec::new(),
        levels: Vec::new(),
        nesting: 0,
    };
    this.find_sources(&preds);
    this.enter(Forest::ROOT);
    while let Some(task) = this.tasks.pop() {
        this.perform(task);
        if this.nesting > limits::CONTROL_NESTING {
            refuse!("branches and loops nest more than {} deep", limits::CONTROL_NESTING);
        }
        let loops = this.levels.len().saturating_sub(1);
        if let Some(most) = target.max_nesting.filter(|&most| loops.max(this.nesting - loops) > most) {
            refuse!("loops, or the branches among them, nest more than {most} deep: this device's limit");
        }
    }
    Ok(this.steps)
}

impl Structurer<'_> {
    fn loop_of(&self, node: Node) -> Option<LoopId> {
        node.checked_sub(self.func.blocks.len())
    }

    fn level(&mut self) -> &mut Level {
        self.levels.last_mut().expect("the function is a level")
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

    /// Decides where the nodes of the innermost level go, if they are not put off.
    fn place_nodes(&mut self, id: LoopId) {
        for (rank, node) in std::mem::take(&mut self.forest.loops[id].nodes).into_iter().enumerate() {
            let sources = &self.places[node].sources;
            let common =
                sources.iter().rev().map(|&source| Some(source)).reduce(|a, b| self.common_ancestor(a, b));
            let parent = common.flatten();
            // A loop with one source has one entry.
            let entry = self.loop_of(node).map_or(node, |inner| self.forest.loops[inner].entries[0].index());
            let in_arm =
                matches!(sources[..], [source] if self.has_arms(source, id)) && !self.follows_switch[entry];
            let depth = parent.map_or(1, |parent| self.places[parent].depth + 1);
            let place = &mut self.places[node];
            (place.rank, place.parent, place.depth, place.in_arm) = (rank, parent, depth, in_arm);
            match parent {
                Some(_) if in_arm => {}
                Some(parent) => self.places[parent].followers.push(node),
                None => self.put_at_top(node),
            }
        }
    }

    /// Whether a node chooses between arms. What follows `if (...) break;` needs no arm of its own.
    fn has_arms(&self, node: Node, level: LoopId) -> bool {
        let Some(block) = self.func.blocks.get(node) else { return false };
        block.edges.iter().filter(|edge| self.forest.contains(level, edge.to)).nth(1).is_some()
    }

    fn common_ancestor(&self, mut a: Option<Node>, mut b: Option<Node>) -> Option<Node> {
        while a != b {
            let deeper = if self.places[a?].depth > self.places[b?].depth { &mut a } else { &mut b };
            *deeper = self.places[(*deeper)?].parent;
        }
        a
    }

    fn put_at_top(&mut self, node: Node) {
        let rank = self.places[node].rank;
        self.level().tops.push(Reverse((rank, node)));
    }

    /// Whether a node may lie within so many constructs.
    fn has_room(&self, nesting: usize) -> bool {
        nesting <= PREFERRED_NESTING
            || self.levels.last().is_some_and(|level| nesting <= level.nesting + LEAST_ROOM)
    }

    fn mark(&self) -> Mark {
        Mark { open: self.open, unrecorded: self.unrecorded.len() }
    }

    fn emit(&mut self, step: Step) {
        self.nesting += usize::from(step.opens());
        self.nesting -= usize::from(matches!(step, Step::End));
        self.steps.push(step);
    }

    /// Starts on the body of a loop, or of the function.
    fn enter(&mut self, id: LoopId) {
        let (tops, breaks, leaving) = Default::default();
        self.levels.push(Level { id, start: self.mark(), nesting: self.nesting, tops, breaks, leaving });
        self.place_nodes(id);
        self.open += self.forest.loops[id].entries.len();
        self.tasks.push(Task::Top);
    }

    fn perform(&mut self, task: Task) {
        match task {
            Task::Emit(step) => self.emit(step),
            Task::Node(node) => self.node(node),
            Task::Edge(from, index) => self.edge(from, index),
            Task::Follower(node, start) => {
                let place = &self.places[node];
                let is_ready = place.arrived == place.sources.len();
                if is_ready && (!self.needs_guard(node, start) || self.has_room(self.nesting + 1)) {
                    self.follower(node, start);
                } else {
                    self.put_at_top(node);
                }
            }
            Task::Top => match (self.level().tops.pop(), self.level().start) {
                (Some(Reverse((_, node))), start) => {
                    self.tasks.push(Task::Top);
                    self.follower(node, start);
                }
                (None, _) if self.levels.len() > 1 => self.end_loop(),
                (None, _) => {}
            },
        }
    }

    fn node(&mut self, node: Node) {
        let start = self.mark();
        self.tasks.extend(self.places[node].followers.iter().rev().map(|&node| Task::Follower(node, start)));
        if let Some(id) = self.loop_of(node) {
            self.steps.extend(self.is_fenced[id].then_some(Step::Fence));
            self.emit(Step::Loop(self.forest.loops[id].hint));
            return self.enter(id);
        }
        let block = Block(node as u32);
        self.emit(Step::Block(block));
        match self.func[block].exit {
            Exit::Return(_) | Exit::Unreachable => {
                let open = self.head_for(FINISHED);
                return self.fall_through(open);
            }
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
        let (to, home) = (self.func[from].edges[index].to, self.forest.home(from));
        self.emit(Step::Pass(from, index));
        if let Some((node, _)) = self.target(from, to) {
            self.places[node].arrived += 1;
            match self.places[node].in_arm {
                true if self.has_room(self.nesting) => return self.tasks.push(Task::Node(node)),
                true => self.put_at_top(node),
                false => {}
            }
        }
        let open = self.head_for(to);
        if self.leaves_late[home] || self.forest.contains(home, to) {
            self.fall_through(open);
        } else {
            self.level().breaks.push(open);
            self.emit(Step::Break);
        }
    }

    fn head_for(&mut self, to: Block) -> Open {
        let needed = self.forest.is_entry(to) && self.forest.loops[self.forest.home(to)].entries.len() > 1;
        self.emit(Step::Head { to, needed });
        Open { to, step: Some(self.steps.len() - 1) }
    }

    fn fall_through(&mut self, Open { to, step }: Open) {
        self.open += 1;
        self.unrecorded.extend(step);
        let id = self.level().id;
        if !self.forest.contains(id, to) {
            self.level().leaving.push(to);
        }
    }

    /// Has the edges that were opened since `start` record their targets.
    fn record_targets(&mut self, start: Mark) {
        for step in self.unrecorded.drain(start.unrecorded..) {
            if let Step::Head { needed, .. } = &mut self.steps[step] {
                *needed = true;
            }
        }
    }

    /// How many open edges lead to a node whose sources are written. A level starts with one for each entry.
    fn incoming(&self, node: Node) -> usize {
        self.places[node].sources.len().max(1)
    }

    /// Whether edges that were opened since `start` lead elsewhere too.
    fn needs_guard(&self, node: Node, start: Mark) -> bool {
        self.open - start.open > self.incoming(node)
    }

    fn follower(&mut self, node: Node, start: Mark) {
        if self.needs_guard(node, start) {
            self.record_targets(start);
            self.emit(Step::Guard(match self.loop_of(node) {
                Some(id) => self.forest.loops[id].entries.clone(),
                None => SmallVec::from_elem(Block(node as u32), 1),
            }));
            self.tasks.push(Task::Emit(Step::End));
        }
        self.unrecorded.truncate(start.unrecorded);
        self.open -= self.incoming(node);
        self.tasks.push(Task::Node(node));
    }

    /// Edges that are still open either go round again, or leave now.
    fn end_loop(&mut self) {
        let Level { id, start, breaks, leaving, .. } = self.levels.pop().expect("a loop is open");
        if !leaving.is_empty() {
            self.record_targets(start);
            self.emit(Step::Unless(self.forest.loops[id].entries.clone()));
            self.emit(Step::Break);
            self.emit(Step::End);
        }
        self.emit(Step::End);
        self.open = start.open;
        self.unrecorded.truncate(start.unrecorded);
        let exits = leaving.into_iter().map(|to| Open { to, step: None }).chain(breaks);
        exits.for_each(|open| self.fall_through(open));
    }
}
