//! Writes the structured steps as SPIR-V blocks.

use rspirv::spirv::{LoopControl, Op as Spv};

use super::structure::Step;
use super::writer::Id;
use super::{Emitter, Result};
use crate::ir::{Block, Exit, Function, LoopHint, Ty, Value};
use crate::refuse;

/// SPIR-V's limit on the cases of one switch.
const MAX_CASES: usize = 16383;

/// Tracks which values can be used directly: those of the arms and loop bodies that are still open.
#[derive(Default)]
pub(super) struct Scopes {
    scope_of: Vec<u32>,
    is_open: Vec<bool>,
    stack: Vec<u32>,
}

impl Scopes {
    fn new(func: &Function) -> Scopes {
        // The first scope is that of the values not yet written, which a loop with several entries can use.
        let scope_of = func.values.iter().map(|inst| inst.op.is_floating().into()).collect();
        Scopes { scope_of, is_open: vec![false, true], stack: vec![1] }
    }

    pub fn sees(&self, value: Value) -> bool {
        self.is_open[self.scope_of[value.index()] as usize]
    }

    /// Whether any selection or loop has been opened yet.
    pub fn has_branched(&self) -> bool {
        self.is_open.len() > 2
    }

    /// Closes and opens scopes as a step does, and notes the values that it defines.
    fn follow(&mut self, func: &Function, step: &Step) {
        if let (Step::NextArm | Step::End, Some(&scope)) = (step, self.stack.last()) {
            self.is_open[scope as usize] = false;
            self.stack.pop();
        }
        match step {
            _ if step.opens() || matches!(step, Step::NextArm) => {
                self.stack.push(self.is_open.len() as u32);
                self.is_open.push(true);
            }
            &Step::Block(block) => {
                let defined = func[block].params.iter().chain(&func[block].insts);
                defined.for_each(|value| self.scope_of[value.index()] = self.stack[self.stack.len() - 1]);
            }
            _ => {}
        }
    }
}

/// The values that are used outside the scope that defines them.
fn escaping(func: &Function, steps: &[Step]) -> Vec<Value> {
    let (mut scopes, mut found) = (Scopes::new(func), Vec::new());
    for step in steps {
        scopes.follow(func, step);
        let mut check = |values: &[Value]| found.extend(values.iter().filter(|&&value| !scopes.sees(value)));
        match *step {
            Step::Block(block) => {
                func[block].insts.iter().for_each(|&value| check(&func[value].args));
                check(func[block].exit.operands());
            }
            Step::Pass(block, edge) => check(&func[block].edges[edge].args),
            _ => {}
        }
    }
    found
}

/// An open selection or loop.
struct Construct {
    merge: Id,
    /// The arms still to be written, last first.
    arms: Vec<Id>,
    /// For a loop: its header and its continue target.
    looping: Option<[Id; 2]>,
    /// For the first of two selections that stand for one `if`: its condition.
    split: Option<Id>,
}

/// The state of writing steps.
struct Flow {
    constructs: Vec<Construct>,
    /// The current block has its terminator.
    ended: bool,
    /// The variable that holds the target of the last edge that needed to record it.
    target: Id,
    /// The variable through which edges pass each block parameter.
    passed: rustc_hash::FxHashMap<Value, Id>,
}

impl Emitter<'_> {
    pub(super) fn steps(&mut self, steps: &[Step]) -> Result<()> {
        for value in escaping(self.func, steps) {
            if !self.homes.contains_key(&value) {
                let home = self.variable_for(value);
                self.homes.insert(value, home);
            }
        }
        let params = self.func.blocks.iter().flat_map(|block| &block.params);
        let passed = params.map(|&param| (param, self.variable_for(param))).collect();
        let word = self.w.ty(Ty::I32);
        let mut flow = Flow { constructs: Vec::new(), ended: false, target: self.variable(word), passed };
        self.scopes = Scopes::new(self.func);
        for step in steps {
            self.scopes.follow(self.func, step);
            self.step(&mut flow, step)?;
        }
        self.terminate(&mut flow, Spv::Return, &[]);
        Ok(())
    }

    fn variable_for(&mut self, value: Value) -> Id {
        let ty = self.w.ty(self.func[value].ty);
        let variable = self.variable(ty);
        if self.target.loses_loop_values {
            // The driver's optimiser leaves a variable in memory if it is copied.
            self.body.put(Spv::CopyMemory, &[variable, variable]);
        }
        variable
    }

    fn terminate(&mut self, flow: &mut Flow, op: Spv, operands: &[u32]) {
        if !std::mem::replace(&mut flow.ended, true) {
            self.body.put(op, operands);
        }
    }

    /// Ends the current block with a branch to `to`, unless it has ended, and starts the block `next`.
    fn move_on(&mut self, flow: &mut Flow, to: Id, next: Id) {
        self.terminate(flow, Spv::Branch, &[to]);
        self.body.put(Spv::Label, &[next]);
        flow.ended = false;
    }

    fn step(&mut self, flow: &mut Flow, step: &Step) -> Result<()> {
        let func = self.func;
        match *step {
            Step::Block(block) => self.block(flow, block)?,
            Step::Pass(block, index) => {
                for (arg, param) in func.passed(&func[block].edges[index]) {
                    let value = self.operand(arg);
                    self.body.put(Spv::Store, &[flow.passed[&param], value]);
                }
            }
            Step::Head { needed: false, .. } => {}
            Step::Head { to, needed: true } => self.body.put(Spv::Store, &[flow.target, self.w.u32(to.0)]),
            // A selection that falls through to its merge adds no shortest path.
            Step::If(block) if self.target.walks_every_path => {
                let condition = self.operand(func[block].exit.operands()[0]);
                self.only_if(flow, condition).split = Some(condition);
            }
            Step::If(block) => {
                let (condition, labels) =
                    (self.operand(func[block].exit.operands()[0]), [(); 3].map(|()| self.w.id()));
                let [yes, no, merge] = labels;
                self.select(flow, merge, vec![no, yes], Spv::BranchConditional, &[condition, yes, no]);
            }
            Step::Guard(ref targets) | Step::Unless(ref targets) => {
                let condition = self.test_target(flow, targets, matches!(step, Step::Guard(_)));
                self.only_if(flow, condition);
            }
            Step::Switch(block) => self.switch(flow, block)?,
            Step::NextArm => match flow.constructs.pop_if(|construct| construct.split.is_some()) {
                Some(Construct { merge, split: Some(condition), .. }) => {
                    self.move_on(flow, merge, merge);
                    let otherwise = self.put(Spv::LogicalNot, Ty::BOOL, &[condition]);
                    self.only_if(flow, otherwise);
                }
                _ => self.next_arm(flow),
            },
            Step::Fence => self.idle_fence(),
            Step::Loop(hint) => {
                // Unrolling nests the trips of a loop with early exits, beyond what was counted here.
                let hint = self.target.max_nesting.map_or(hint, |_| Some(LoopHint::Keep));
                let [header, body, again, merge] = [(); 4].map(|()| self.w.id());
                self.move_on(flow, header, header);
                let control: &[u32] = match hint {
                    None => &[0],
                    Some(LoopHint::Unroll) => &[LoopControl::UNROLL.bits()],
                    Some(LoopHint::Keep | LoopHint::Retry | LoopHint::Trampoline) => {
                        &[LoopControl::DONT_UNROLL.bits()]
                    }
                    Some(_) if !self.target.vulkan.has_spirv_1_4() => &[LoopControl::NONE.bits()],
                    Some(LoopHint::Partial(count)) => {
                        &[(LoopControl::UNROLL | LoopControl::PARTIAL_COUNT).bits(), count]
                    }
                };
                self.body.put_all(Spv::LoopMerge, &[merge, again], control);
                self.move_on(flow, body, body);
                let looping = Some([header, again]);
                flow.constructs.push(Construct { merge, arms: Vec::new(), looping, split: None });
            }
            Step::End => match flow.constructs.pop().expect("steps are balanced") {
                Construct { merge, looping: Some([header, again]), .. } => {
                    self.move_on(flow, again, again);
                    self.move_on(flow, header, merge);
                }
                Construct { merge, .. } => self.move_on(flow, merge, merge),
            },
            Step::Break => {
                let innermost = flow.constructs.iter().rfind(|construct| construct.looping.is_some());
                let merge = innermost.expect("a break is in a loop").merge;
                self.terminate(flow, Spv::Branch, &[merge]);
            }
        }
        Ok(())
    }

    fn block(&mut self, flow: &Flow, block: Block) -> Result<()> {
        let data = &self.func[block];
        for &value in data.params.iter().chain(&data.insts) {
            let id = match flow.passed.get(&value) {
                Some(&variable) => self.put(Spv::Load, self.func[value].ty, &[variable]),
                None => self.instruction(value)?,
            };
            self.ids[value.index()] = id;
            if let Some(&home) = self.homes.get(&value) {
                self.body.put(Spv::Store, &[home, id]);
            }
        }
        Ok(())
    }

    /// Opens a selection, whose `arms` are listed last first, and its first arm.
    fn select(&mut self, flow: &mut Flow, merge: Id, arms: Vec<Id>, op: Spv, operands: &[u32]) {
        self.body.put(Spv::SelectionMerge, &[merge, 0]);
        self.terminate(flow, op, operands);
        flow.constructs.push(Construct { merge, arms, looping: None, split: None });
        self.next_arm(flow);
    }

    /// Opens a selection with one arm.
    fn only_if<'f>(&mut self, flow: &'f mut Flow, condition: Id) -> &'f mut Construct {
        let (yes, merge) = (self.w.id(), self.w.id());
        self.select(flow, merge, vec![yes], Spv::BranchConditional, &[condition, yes, merge]);
        flow.constructs.last_mut().expect("it has just been opened")
    }

    fn next_arm(&mut self, flow: &mut Flow) {
        let construct = flow.constructs.last_mut().expect("an arm is in a selection");
        let (merge, arm) = (construct.merge, construct.arms.pop().expect("there is an arm for each edge"));
        self.move_on(flow, merge, arm);
    }

    /// Whether the recorded target is `among` these, or else whether it is none of them.
    fn test_target(&mut self, flow: &Flow, targets: &[Block], among: bool) -> Id {
        let (compare, combine) =
            if among { (Spv::IEqual, Spv::LogicalOr) } else { (Spv::INotEqual, Spv::LogicalAnd) };
        let recorded = self.put(Spv::Load, Ty::I32, &[flow.target]);
        let mut result = None;
        for target in targets {
            let target = self.w.u32(target.0);
            let test = self.put(compare, Ty::BOOL, &[recorded, target]);
            result = Some(result.map_or(test, |earlier| self.put(combine, Ty::BOOL, &[earlier, test])));
        }
        result.expect("a guard has a target")
    }

    fn switch(&mut self, flow: &mut Flow, block: Block) -> Result<()> {
        let data = &self.func[block];
        let Exit::Switch(selector, ref cases) = data.exit else {
            unreachable!("only a switch gets this step")
        };
        if cases.len() > MAX_CASES {
            refuse!("a switch has more than {MAX_CASES} cases");
        }
        let mut arms: Vec<Id> = data.edges.iter().map(|_| self.w.id()).collect();
        let mut operands = vec![self.operand(selector), arms[0]];
        for &(case, edge) in cases {
            operands.push(case as u32);
            operands.extend((self.func[selector].ty.bytes == 8).then_some((case >> 32) as u32));
            operands.push(arms[edge as usize]);
        }
        arms.reverse();
        let merge = self.w.id();
        self.select(flow, merge, arms, Spv::Switch, &operands);
        Ok(())
    }
}
