//! Removes unused instructions, and block parameters that are unused or always the same.
//!
//! Leaves: no unreachable block, and no use of a replaced value.

use crate::ir::{Block, Function, Op, Preds, Value};

/// Replaces each parameter of `block` that the `incoming` edges agree on. Returns whether any was.
pub(super) fn replace_trivial_params(func: &mut Function, block: Block, incoming: &[(Block, u32)]) -> bool {
    let mut changed = false;
    'params: for index in 0..func[block].params.len() {
        let param = func[block].params[index];
        if func[param].op != Op::Param {
            continue;
        }
        let (mut only, mut undefined) = (None, None);
        for &(source, edge) in incoming {
            let value = func.resolve(func[source].edges[edge as usize].args[index]);
            if func[value].op == Op::Undef {
                undefined = Some(value);
            } else if value != param && only.replace(value).is_some_and(|other| other != value) {
                continue 'params;
            }
        }
        // A value that only some edges bring may not dominate the block, unless it floats.
        if let Some(value) =
            only.or(undefined).filter(|&value| undefined.is_none() || func[value].op.is_floating())
        {
            func.replace(param, value);
            changed = true;
        }
    }
    changed
}

/// Returns whether a parameter was found to be trivial, after which more may fold.
pub(super) fn remove(func: &mut Function) -> bool {
    let preds = Preds::new(func);
    let mut changed = false;
    // Inner loops come later in the order, and outer loops' parameters depend on theirs.
    for &block in preds.order[1..].iter().rev().chain(&preds.order[1..]) {
        changed |= replace_trivial_params(func, block, preds.of(block));
    }

    let mut position = vec![(Block::ENTRY, 0); func.values.len()];
    let mut pending: Vec<Value> = Vec::new();
    for &block in &preds.order {
        func.resolve_outputs(block);
        let data = &func[block];
        data.params.iter().zip(0u32..).for_each(|(param, index)| position[param.index()] = (block, index));
        pending.extend(data.insts.iter().filter(|&&value| func[value].op.has_effect()));
        pending.extend(data.exit.operands());
    }
    pending.extend(&func[Block::ENTRY].params);
    let mut live = vec![false; func.values.len()];
    while let Some(value) = pending.pop() {
        if std::mem::replace(&mut live[value.index()], true) {
            continue;
        }
        func.resolve_args(value);
        pending.extend(func[value].args.iter().copied());
        if func[value].op == Op::Param {
            let (block, index) = position[value.index()];
            let passed =
                |&(source, edge): &(Block, u32)| func[source].edges[edge as usize].args[index as usize];
            pending.extend(preds.of(block).iter().map(passed));
        }
    }

    for &block in &preds.order {
        func[block].insts.retain(|value| live[value.index()]);
        let mut params = std::mem::take(&mut func[block].params);
        for &(source, edge) in preds.of(block) {
            let mut kept = params.iter().map(|param| live[param.index()]);
            func[source].edges[edge as usize].args.retain(|_| kept.next() == Some(true));
        }
        params.retain(|param| live[param.index()]);
        func[block].params = params;
    }
    changed
}
