//! Checks the source's loads, stores and atomic operations against the bounds of their objects.
//!
//! Each pointer gets a shadow in plain integers: its object, that object's size, and its offset there.
//! A stray access is skipped, yields zero, and leaves a [`Fault`](crate::Fault). Only accesses with a
//! [`Mem::site`](crate::ir::Mem::site) are checked, and the reader gives none unless checks are on.
//!
//! Needs: generic pointers resolved and neighbours merged, so that one check serves a whole vector; no
//! stray access [promoted](strays).
//! Leaves: `layout.checks`.

mod bounds;
mod guard;
mod record;
mod source;

use std::mem::take;

use self::{bounds::Shadows, guard::Guards, source::Source};
use super::{Context, Kernel, Result, simplify};
use crate::Checks;
use crate::analysis::Provenance;
use crate::ir::{Block, Function, LoopHint, Op, Preds, Value};

pub(super) fn insert(cx: Context, kernel: &mut Kernel) -> Result<()> {
    if !cx.options.check {
        return Ok(());
    }
    let provenance = Provenance::new(kernel.env, &kernel.func);
    let mut escaped = provenance.objects.clone();
    escaped.retain(|&(object, _)| provenance.class(object) == provenance.wild());
    hoist_variables(&mut kernel.func);
    // Drivers would copy the checks.
    kernel
        .func
        .blocks
        .iter_mut()
        .for_each(|block| block.hint = block.hint.filter(|&hint| hint == LoopHint::Keep));

    let source = Source::new(cx.linked, kernel.env.info);
    let shadows = Shadows::new(&mut kernel.func, &source)?;
    let mut guards = Guards::new(&source, shadows, escaped);
    for block in Preds::new(&mut kernel.func).order {
        guards.rewrite(&mut kernel.func, block);
    }
    let (sites, objects) = guards.finish();
    kernel.layout.checks = Some(Checks { sites, objects });
    simplify::simplify(cx, &mut kernel.func)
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
