//! Turns the sizes and scalars that the launch knows into constants.
//!
//! Needs: calls inlined.
//! Leaves: in `layout`, whether the kernel can observe its groups and which scalars are worth knowing, which the
//! constants would hide.

use rustc_hash::FxHashMap;

use crate::ir::{BinOp, Function, Input, Op, Preds, Value};
use crate::passes::{Context, Kernel, Result, arguments, optimize};
use crate::{ArgKind, Facts, Implicit};

pub(in crate::passes) fn specialize(cx: Context, kernel: &mut Kernel) -> Result<()> {
    let (env, func) = (kernel.env, &mut kernel.func);
    kernel.layout.uses_groups |= arguments::uses_groups(func);
    for index in steering_arguments(func) {
        kernel.layout.args[index].worth_knowing =
            matches!(env.info.args[index].kind, ArgKind::Value { size: ..=8 } | ArgKind::Sampler);
    }
    let groups = env.facts.groups().or(env.info.required_group_size.filter(|_| env.facts.plain_range));
    let known = |value: Value| Some((value, constant(env.facts, groups, func[value].op)?));
    let known: FxHashMap<Value, u64> = func.uses().filter_map(known).collect();
    if known.is_empty() {
        return Ok(());
    }
    let mut known = Vec::from_iter(known);
    known.sort_unstable();
    let constant = |(value, bits): (Value, u64)| {
        (value, func.floating(Op::Const(bits & func[value].ty.mask()), func[value].ty))
    };
    let constants = known.into_iter().map(constant).collect();
    func.substitute(&constants);
    optimize(cx, func)
}

fn constant(facts: &Facts, groups: Option<[u32; 3]>, op: Op) -> Option<u64> {
    let size =
        |sizes: Option<[u32; 3]>, dimension: u8| sizes.map(|sizes| u64::from(sizes[usize::from(dimension)]));
    let zero_if_single = |sizes, dimension| (size(sizes, dimension)? == 1).then_some(0);
    match op {
        Op::Argument { index, offset } => facts.arg(index).value?.checked_shr(8 * offset),
        Op::Implicit(Implicit::FirstGlobalId(_) | Implicit::FirstGroupId(_) | Implicit::GlobalOffset(_)) => {
            facts.plain_range.then_some(0)
        }
        Op::Input(Input::GroupSize(dimension)) | Op::Implicit(Implicit::EnqueuedGroupSize(dimension)) => {
            size(groups, dimension)
        }
        Op::Implicit(Implicit::GlobalSize(dimension)) => size(facts.range(), dimension),
        Op::Implicit(Implicit::GroupCount(dimension)) => size(facts.group_count(), dimension),
        Op::Input(Input::GlobalId(dimension)) => zero_if_single(facts.range(), dimension),
        Op::Input(Input::LocalId(dimension)) => zero_if_single(groups, dimension),
        Op::Input(Input::GroupId(dimension)) => zero_if_single(facts.group_count(), dimension),
        _ => None,
    }
}

/// The integer arguments that branches, addresses and divisors are computed from.
fn steering_arguments(func: &mut Function) -> Vec<usize> {
    let preds = Preds::new(func);
    let (mut pending, mut brought) = (Vec::<Value>::new(), FxHashMap::<Value, Vec<Value>>::default());
    for &block in &preds.order {
        pending.extend(func[block].exit.operands());
        for edge in &func[block].edges {
            func.passed(edge).for_each(|(arg, param)| brought.entry(param).or_default().push(arg));
        }
        for inst in func[block].insts.iter().map(|&value| &func[value]) {
            match inst.op {
                Op::Bin(BinOp::UDiv | BinOp::SDiv | BinOp::URem | BinOp::SRem) => pending.push(inst.args[1]),
                op if op.mem().is_some() => pending.push(inst.args[0]),
                _ => {}
            }
        }
    }
    let (mut seen, mut found) = (vec![false; func.values.len()], Vec::new());
    while let Some(value) = pending.pop() {
        match func[value].op {
            _ if func[value].ty.is_float() || std::mem::replace(&mut seen[value.index()], true) => {}
            Op::Argument { index, .. } if func[value].ty.is_int() => found.push(index as usize),
            Op::Param => pending.extend(brought.remove(&value).unwrap_or_default()),
            op if op.is_pure() => pending.extend(func[value].args.iter().copied()),
            _ => {}
        }
    }
    found
}
