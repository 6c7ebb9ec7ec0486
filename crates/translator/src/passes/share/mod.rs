//! Keeps one copy of large functions, in a kernel that inlining would make too large.
//!
//! Drivers inline every call, so a shared function becomes part of the kernel. The code that calls it, and all the
//! shared functions which that reaches, lie in one loop: a trampoline. Each runs behind a test of a number that says
//! where the work-item goes on. Callers come first, so a call goes forward within a trip, and a return takes the next.
//! There is no recursion, so the stack is a fixed set of [slots](frames).
//!
//! Work-items pass through a trampoline at their own pace, and meet again only after it. So a function with an
//! operation that [depends on who runs it](call_graph) is always inlined, and each [region](regions) between such
//! operations has a trampoline of its own.
//!
//! Leaves: no call. A kernel within the limit is only inlined.
//! Refuses: what inlining does.

mod call_graph;
mod frames;
mod regions;
mod trampoline;

use rustc_hash::FxHashSet;

use self::{call_graph::CallGraph, trampoline::Trampolines};
use super::{Context, Kernel, Result, optimize};
use crate::limits;

pub(super) fn inline_or_share(cx: Context, kernel: &mut Kernel) -> Result<()> {
    cx.inliner.prepare_callees(cx, &kernel.func)?;
    // Sizes cannot be added up beforehand, since constant arguments may leave little of a function.
    let (limit, mut func) = (cx.inline_limit(), kernel.func.clone());
    if cx.inliner.splice_callees(&mut func, limit, |_, _| true).is_ok() {
        kernel.func = func;
        return Ok(());
    }

    func = kernel.func.clone();
    let graph = CallGraph::new(cx.inliner, &mut func)?;
    cx.inliner.splice_callees(&mut func, limits::INSTRUCTIONS, |id, _| graph.is_convergent(id))?;
    let shared = graph.choose_shared(&func, limit);
    if shared.is_empty() {
        return cx.inliner.inline_calls(cx, &mut kernel.func);
    }
    let is_shared: FxHashSet<_> = shared.iter().copied().collect();
    let inline_others = |func: &mut _| {
        cx.inliner.splice_callees(func, limits::INSTRUCTIONS, |id, _| !is_shared.contains(&id))?;
        optimize(cx, func)
    };
    inline_others(&mut func)?;
    let mut bodies = Vec::new();
    for &id in &shared {
        let mut body = (*cx.inliner.ready(id)).clone();
        inline_others(&mut body)?;
        bodies.push((id, body));
    }
    let regions = regions::find(&mut func, |op| graph.is_convergent_op(op))?;
    Trampolines::build(&mut func, &regions, &mut bodies)?;
    kernel.func = func;
    Ok(())
}
