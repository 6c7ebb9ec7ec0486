//! Adds the checks that [`Options::check`](crate::Options::check) asks for.
//!
//! Each pointer gets a shadow in plain integers: its object, that object's size, and its offset there. From those,
//! [`guard`] skips stray accesses, [`races`] notes who last used each piece of shared memory, and [`marks`] notes what
//! has been written. [`barriers`] has a group vote on where it is. Each leaves a [`Fault`](crate::Fault) for what it
//! finds. Only accesses with a [`Mem::site`](crate::ir::Mem::site) are checked, and the reader gives none unless
//! checks are on.
//!
//! Needs: generic pointers resolved, accesses aligned, and neighbours merged, so that one check serves a whole vector;
//! no stray access [promoted](strays).
//! Leaves: `layout.checks`.

mod barriers;
mod bounds;
mod cells;
mod divergence;
mod filters;
mod guard;
mod intervals;
mod marks;
mod ordering;
mod races;
mod record;
mod source;
mod survey;
mod volatile;

use std::mem::take;

use self::{bounds::Shadows, guard::Guards, source::Source, survey::Survey};
use super::{Context, Kernel, Result, mem2reg, simplify};
use crate::analysis::Provenance;
use crate::ir::{Block, Builder, Function, LoopHint, Op, Preds, Ty, Value};
use crate::{Check, CheckInput, Implicit};

/// What the checks of one kernel share.
struct Checker<'a> {
    source: &'a Source<'a>,
    shadows: Shadows,
    records: record::Records<'a>,
}

pub(super) fn insert(cx: Context, kernel: &mut Kernel) -> Result<()> {
    let (chosen, func) = (cx.options.check, &mut kernel.func);
    if !chosen.any() {
        return Ok(());
    }
    let provenance = Provenance::new(kernel.env, func);
    let mut escaped = provenance.objects.clone();
    escaped.retain(|&(object, _)| provenance.class(object) == provenance.wild());
    // The checks' own branches would confuse this.
    let may_diverge = chosen.has(Check::Barriers) && divergence::reaches_barrier(func);
    hoist_variables(func);
    // Drivers would copy the checks.
    func.blocks.iter_mut().for_each(|block| {
        block.hint =
            block.hint.filter(|hint| matches!(hint, LoopHint::Keep | LoopHint::Retry | LoopHint::Trampoline))
    });

    let source = Source::new(cx.linked, kernel.env.info);
    let accesses = survey::accesses(func, &provenance);
    let shadows = Shadows::new(func, &source)?;
    let mut checker = Checker { source: &source, shadows, records: record::Records::new(&source) };
    let survey = Survey::new(func, &mut checker, &provenance, &accesses);
    races::check(cx, func, &mut checker, &survey);
    if chosen.has(Check::Uninitialized) {
        marks::check(func, &mut checker, &survey);
    }
    if chosen.has(Check::Bounds) {
        let mut guards = Guards::new(&mut checker, escaped);
        for block in Preds::new(func).order {
            guards.rewrite(func, block);
        }
    }
    hoist_variables(func);
    if may_diverge {
        barriers::check(func, &mut checker.records)?;
    }
    func.values.iter_mut().filter(|inst| inst.op == Op::Barrier).for_each(|inst| inst.args.truncate(3));

    let mut checks = checker.records.checks;
    (checks.objects, checks.shared) = (checker.shadows.objects, survey.objects);
    kernel.layout.checks = Some(Box::new(checks));
    simplify::simplify(cx, func)?;
    mem2reg::promote(func)?;
    simplify::simplify(cx, func)
}

/// Whether a checked access lies at a constant offset outside its private variable. Turning that
/// variable into values would hide it.
pub(super) fn strays(func: &Function, access: Value) -> bool {
    if !is_checked(func[access].op) {
        return false;
    }
    let (base, offset) = func.base_and_offset(func[access].args[0]);
    let Op::Alloca { size, .. } = func[base].op else { return false };
    !(0..=i64::from(size) - i64::from(func.accessed(access).size())).contains(&offset)
}

fn is_checked(op: Op) -> bool {
    op.mem().is_some_and(|mem| mem.site != 0)
}

/// Moves private variables to the entry block, where any check can name them.
fn hoist_variables(func: &mut Function) {
    let mut variables = Vec::new();
    for block in func.block_ids() {
        let mut insts = take(&mut func[block].insts);
        variables.extend(insts.extract_if(.., |value| matches!(func[*value].op, Op::Alloca { .. })));
        func[block].insts = insts;
    }
    func[Block::ENTRY].insts.splice(..0, variables);
}

fn input(b: &mut Builder, input: CheckInput, ty: Ty) -> Value {
    b.emit(Op::Implicit(Implicit::Check(input)), ty, &[])
}

/// Takes a block's instructions out for `rebuild` to put back, with any control flow that it adds.
fn rebuild_block(func: &mut Function, block: Block, rebuild: impl FnOnce(&mut Builder, Vec<Value>)) {
    let data = &mut func[block];
    let (insts, exit, edges) = (take(&mut data.insts), take(&mut data.exit), take(&mut data.edges));
    let mut b = Builder { func, block };
    rebuild(&mut b, insts);
    b.end(exit, edges);
}
