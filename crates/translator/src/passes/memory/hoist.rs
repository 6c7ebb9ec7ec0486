//! Loads an invariant location once before its loop, and keeps one that the loop changes in a variable.
//!
//! The load is made only if the first trip is sure to touch the location, under a copy of the test that the loop
//! starts with. The variable is stored on each way out, only if the loop has stored to it.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::{Aliases, Effect, Location, NaturalLoop};
use crate::ir::{
    self, BinOp, Block, Builder, CmpOp, Dominators, Exit, Function, Mem, Op, Rewrite, Space, Ty,
};
use crate::ir::{Value, Values};
use crate::passes::loops::{self, Nests};
use crate::passes::{Context, Kernel, Result, optimize};

/// Each round takes accesses out of one level of a nest, or one level of indirection.
const MAX_ROUNDS: usize = 4;
/// A loop with more accesses is left alone, as each is compared with every other.
const MAX_ACCESSES: usize = 256;
/// The most locations that one round keeps in registers across one loop.
const MAX_KEPT: usize = 32;

const VARIABLE: Mem = Mem::new(Space::Private, 8);

/// When a block is sure to run before the loop ends or repeats.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Runs {
    Always,
    /// If the header does not leave at once.
    IfEntered,
    Perhaps,
}

/// A location to keep in a variable.
struct Kept {
    /// An access with an invariant address.
    model: Value,
    accesses: Vec<Value>,
    /// When the loop is sure to touch it; `None` if it never loads it.
    load: Option<Runs>,
    /// When the loop is sure to store to it; `None` if it never does.
    store: Option<Runs>,
}

pub(in crate::passes) fn hoist_accesses(cx: Context, kernel: &mut Kernel) -> Result<()> {
    for _ in 0..MAX_ROUNDS {
        let Some(Nests { loops, forest, dominators }) = Nests::new(&mut kernel.func, MAX_ROUNDS - 1)? else {
            break;
        };
        let (aliases, func) = (Aliases::new(kernel.env, &kernel.func), &mut kernel.func);
        // Every choice is made before the function changes.
        let (mut plans, mut changed) = (Vec::new(), vec![false; forest.loops.len()]);
        for details in &loops {
            if changed[details.id] {
                continue;
            }
            let variants = details.variants(func);
            let kept = choose(func, &aliases, &dominators, details, &variants).unwrap_or_default();
            let mut id = details.id;
            while !kept.is_empty() && !std::mem::replace(&mut changed[id], true) {
                id = forest.loops[id].parent;
            }
            plans.extend((!kept.is_empty()).then_some((details, variants, kept)));
        }
        if plans.is_empty() {
            break;
        }
        for (details, variants, kept) in plans {
            loops::hoist_invariants(func, details, &variants);
            keep_in_variables(func, details, &kept)?;
        }
        ir::rewrite(func, |_, _| Ok(Rewrite::Keep))?;
        optimize(cx, func)?;
    }
    Ok(())
}

fn choose(
    func: &Function,
    aliases: &Aliases,
    dominators: &Dominators,
    details: &NaturalLoop,
    variants: &FxHashSet<Value>,
) -> Option<Vec<Kept>> {
    let header = &func[details.header];
    let can_test = details.exits.iter().all(|&(block, _)| block != details.header)
        || matches!(header.exit, Exit::Branch(_))
            && header
                .insts
                .iter()
                .all(|&value| func[value].op.is_pure() || matches!(func[value].op, Op::Load(_)));
    let runs = |block: Block| {
        let mut ends =
            details.exits.iter().filter(|&&(end, _)| end != details.header).chain(&details.latches);
        match block == details.header {
            true => Runs::Always,
            false if can_test && ends.all(|&(end, _)| dominators.dominates(block, end)) => Runs::IfEntered,
            false => Runs::Perhaps,
        }
    };
    let mut accesses: Vec<(Value, &Location, bool, Runs)> = Vec::new();
    for (block, value) in details.insts(func) {
        match aliases.effect(func, value) {
            Effect::None => {}
            Effect::Fence => return None,
            _ if accesses.len() == MAX_ACCESSES => return None,
            Effect::Read(location) => accesses.push((value, location, false, runs(block))),
            Effect::Write(location) => accesses.push((value, location, true, runs(block))),
        }
    }

    let (mut kept, mut taken) = (Vec::new(), FxHashSet::default());
    for &(model, location, _, model_runs) in &accesses {
        let is_invariant = location.address.is_some() && !variants.contains(&func[model].args[0]);
        if !is_invariant || func.accessed(model).lanes != 1 || taken.contains(&model) {
            continue;
        }
        // Only addresses that are used must lie in their object. One that is skipped may differ in its high bits.
        let stands_for = |other: Value, other_runs: Runs| {
            func[other].args[0] == func[model].args[0] || model_runs <= other_runs.min(Runs::IfEntered)
        };
        let (same, others): (Vec<_>, Vec<_>) = (accesses.iter().copied())
            .filter(|(_, other, ..)| other.may_alias(location))
            .partition(|&(value, other, _, runs)| other.must_alias(location) && stands_for(value, runs));
        taken.extend(same.iter().map(|&(value, ..)| value));
        let store = same.iter().filter(|access| access.2).map(|access| access.3).min();
        let load = same.iter().map(|access| access.3).min().filter(|_| same.iter().any(|access| !access.2));
        if load != Some(Runs::Perhaps) && others.iter().all(|&(_, _, writes, _)| !writes && store.is_none()) {
            kept.push(Kept { model, accesses: same.iter().map(|access| access.0).collect(), load, store });
        }
    }
    kept.truncate(MAX_KEPT);
    Some(kept)
}

/// Whether the header goes on into the loop on its first trip.
fn is_entered(b: &mut Builder, details: &NaturalLoop, start: &[Value]) -> Value {
    let Some(&(_, exit)) = details.exits.iter().find(|&&(block, _)| block == details.header) else {
        return b.bool(true);
    };
    let header = b.func[details.header].clone();
    let mut copies: FxHashMap<Value, Value> = header.params.into_iter().zip(start.iter().copied()).collect();
    for value in header.insts {
        let inst = b.func[value].clone();
        let args: Values = inst.args.iter().map(|arg| *copies.get(arg).unwrap_or(arg)).collect();
        copies.insert(value, b.emit(inst.op, inst.ty, &args));
    }
    let condition = &header.exit.operands()[0];
    b.bin_imm(BinOp::Xor, *copies.get(condition).unwrap_or(condition), 1 - exit as u64)
}

fn keep_in_variables(func: &mut Function, details: &NaturalLoop, kept: &[Kept]) -> Result<()> {
    let start = func[details.entry.0].edges[0].args.clone();
    let mut b = Builder { func, block: details.entry.0 };
    // Each variable has a flag after it, which tells that it was stored to.
    let variables: Values = kept.iter().map(|_| b.alloca(16, VARIABLE.align)).collect();
    let set_flag = |b: &mut Builder, variable: Value, value: u32| {
        let (flag, value) = (b.ptr_offset(variable, 8), b.u32(value));
        b.store(flag, value, VARIABLE);
    };
    variables.iter().for_each(|&variable| set_flag(&mut b, variable, 0));
    let places: Vec<(Value, Ty, Mem)> = kept.iter().map(|kept| place(b.func, kept)).collect();
    let all = || {
        kept.iter().zip(&variables).zip(&places).map(|((kept, &variable), &place)| (kept, variable, place))
    };
    let load = |b: &mut Builder, when: Runs| {
        for (_, variable, (address, ty, mem)) in all().filter(|(kept, ..)| kept.load == Some(when)) {
            let value = b.load(ty, address, mem);
            b.store(variable, value, VARIABLE);
        }
    };
    load(&mut b, Runs::Always);
    let needs_test = kept.iter().any(|kept| [kept.load, kept.store].contains(&Some(Runs::IfEntered)));
    let entered = if needs_test { is_entered(&mut b, details, &start) } else { b.bool(false) };
    b.when(entered, |b| load(b, Runs::IfEntered));
    b.jump(details.header, &start);

    let variable_of: FxHashMap<Value, Value> = all()
        .flat_map(|(kept, variable, _)| kept.accesses.iter().map(move |&access| (access, variable)))
        .collect();
    for &block in &details.blocks {
        ir::rewrite_block(func, block, |b, access| {
            if let Some(&variable) = variable_of.get(&access) {
                let inst = &mut b.func[access];
                (inst.op, inst.args[0]) = (inst.op.with_mem(VARIABLE), variable);
                if inst.ty == Ty::VOID {
                    set_flag(b, variable, 1);
                }
            }
            Ok(Rewrite::Keep)
        })?;
    }

    let store = |b: &mut Builder, variable: Value, (address, ty, mem): (Value, Ty, Mem)| {
        let value = b.load(ty, variable, VARIABLE);
        b.store(address, value, mem);
    };
    let stored = |when: Runs| all().filter(move |(kept, ..)| kept.store == Some(when));
    for &exit in details.exits.iter().filter(|_| kept.iter().any(|kept| kept.store.is_some())) {
        let block = func.split_edge(exit);
        let onward = func[block].edges[0].clone();
        let mut b = Builder { func, block };
        stored(Runs::Always).for_each(|(_, variable, place)| store(&mut b, variable, place));
        b.when(entered, |b| {
            stored(Runs::IfEntered).for_each(|(_, variable, place)| store(b, variable, place))
        });
        for (_, variable, place) in stored(Runs::Perhaps) {
            let flag = b.ptr_offset(variable, 8);
            let flag = b.load(Ty::I32, flag, VARIABLE);
            let was_stored = b.cmp_imm(CmpOp::Ne, flag, 0);
            b.when(was_stored, |b| store(b, variable, place));
        }
        b.jump(onward.to, &onward.args);
    }
    Ok(())
}

/// How to access a location, with no more alignment than any of its accesses claims.
fn place(func: &Function, kept: &Kept) -> (Value, Ty, Mem) {
    let accesses = kept.accesses.iter().filter_map(|&access| func[access].op.mem());
    let mem = accesses.min_by_key(|mem| mem.align).expect("the model is among them");
    (func[kept.model].args[0], func.accessed(kept.model), mem)
}
