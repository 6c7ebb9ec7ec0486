//! Follows values forwards, to all that is computed from them.

use crate::ir::{Function, Op, Value};

/// For each value, whether it is one of `pending` or depends on one. Dependence passes to block parameters, and through
/// the instructions that `passes` accepts.
pub(crate) fn dependents(func: &Function, mut pending: Vec<Value>, passes: impl Fn(Op) -> bool) -> Vec<bool> {
    let mut users = vec![Vec::new(); func.values.len()];
    for (value, inst) in func.insts().filter(|(_, inst)| passes(inst.op)) {
        inst.args.iter().for_each(|arg| users[arg.index()].push(value));
    }
    for edge in func.blocks.iter().flat_map(|block| &block.edges) {
        func.passed(edge).for_each(|(arg, param)| users[arg.index()].push(param));
    }
    let mut depends = vec![false; func.values.len()];
    while let Some(value) = pending.pop() {
        depends[value.index()] = true;
        pending.append(&mut users[value.index()]);
    }
    depends
}
