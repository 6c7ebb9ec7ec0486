//! Inlines calls.
//!
//! Pointers can only be traced, and images only bound, once a kernel is one function. Each function is
//! read and optimised once. Small ones are copied into their callers bottom-up. Large ones are copied
//! straight into the kernel, since copying them at every level would take quadratic time.
//!
//! Refuses: recursion, calls that do not suit their callee, and growth past the limit.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use rustc_hash::{FxHashMap, FxHashSet};

use super::copy::Copier;
use super::{Context, Result, optimize};
use crate::ir::{self, Block, Builder, Edges, Exit, FuncId, Function, Op, Preds, Rewrite, Value, Values};
use crate::{limits, read, refuse};

/// The most values in a function that is inlined bottom-up.
pub(super) const SMALL: usize = 256;

/// The functions of one program that are ready to be copied.
#[derive(Default)]
pub(crate) struct Inliner {
    ready: Mutex<FxHashMap<FuncId, Arc<Function>>>,
    /// How many variables have been given an origin.
    origins: AtomicU32,
}

/// The function of each call.
pub(super) fn callees(func: &Function) -> Vec<FuncId> {
    func.insts()
        .filter_map(|(_, inst)| if let Op::Call(callee) = inst.op { Some(callee) } else { None })
        .collect()
}

impl Inliner {
    fn get(&self, id: FuncId) -> Option<Arc<Function>> {
        self.ready.lock().unwrap_or_else(PoisonError::into_inner).get(&id).cloned()
    }

    /// A function that has been [readied](Inliner::prepare_callees).
    pub(super) fn ready(&self, id: FuncId) -> Arc<Function> {
        self.get(id).expect("callees are readied first")
    }

    /// Inlines every call.
    pub(super) fn inline_calls(&self, cx: Context, func: &mut Function) -> Result<()> {
        self.prepare_callees(cx, func)?;
        self.splice_callees(func, limits::INSTRUCTIONS, |_, _| true).map(drop)
    }

    /// Readies all that a function reaches.
    pub(super) fn prepare_callees(&self, cx: Context, func: &Function) -> Result<()> {
        callees(func).into_iter().try_for_each(|callee| self.prepare(cx, callee))
    }

    /// Readies a function and all that it calls.
    fn prepare(&self, cx: Context, root: FuncId) -> Result<()> {
        let describe = |id: FuncId| cx.linked.unit(id).module.describe(id.id);
        let mut callers: Vec<(FuncId, Function, Vec<FuncId>)> = Vec::new();
        let mut active = FxHashSet::default();
        let mut next = Some(root);
        loop {
            if let Some(id) = next.filter(|&id| self.get(id).is_none()) {
                if !active.insert(id) {
                    refuse!("function {} is recursive, which OpenCL does not allow", describe(id));
                }
                let mut func = read::function(cx.linked, id, cx.target, cx.options)?;
                optimize(cx, &mut func)?;
                let callees = callees(&func);
                callers.push((id, func, callees));
            }
            let Some((_, _, waiting)) = callers.last_mut() else { return Ok(()) };
            next = waiting.pop();
            if next.is_none()
                && let Some((id, func, _)) = callers.pop()
            {
                let func = self
                    .finish(cx, func)
                    .map_err(|error| error.within(format_args!("function {}", describe(id))))?;
                self.ready.lock().unwrap_or_else(PoisonError::into_inner).entry(id).or_insert(Arc::new(func));
            }
        }
    }

    fn finish(&self, cx: Context, mut func: Function) -> Result<Function> {
        for inst in &mut func.values {
            if let Op::Alloca { origin, .. } = &mut inst.op {
                *origin = self.origins.fetch_add(1, Ordering::Relaxed) + 1;
            }
        }
        let small = SMALL.min(cx.inline_limit());
        if self.splice_callees(&mut func, limits::INSTRUCTIONS, |_, callee| callee.values.len() <= small)? {
            optimize(cx, &mut func)?;
        }
        // A copy has none of the dead values, which would slow every later copy.
        let mut compact = Function::new();
        let params = &func[Block::ENTRY].params;
        let args: Values =
            params.iter().map(|&param| compact.add_param(Block::ENTRY, func[param].ty)).collect();
        let mut b = Builder::new(&mut compact);
        if let Some(results) = splice(&mut b, &mut Copier::new(&func), &args) {
            b.end(Exit::Return(results), Edges::new());
        }
        Ok(compact)
    }

    /// Inlines the callees that are `wanted`, and theirs, unless that gives more than `limit` values.
    /// Returns whether there were any.
    pub(super) fn splice_callees(
        &self,
        func: &mut Function,
        limit: usize,
        wanted: impl Fn(FuncId, &Function) -> bool,
    ) -> Result<bool> {
        let inlined = |id| Some(self.ready(id)).filter(|callee| wanted(id, callee));
        if !callees(func).into_iter().any(|id| inlined(id).is_some()) {
            return Ok(false);
        }
        let mut results = FxHashMap::<Value, Option<Values>>::default();
        let mut pending: VecDeque<Block> = Preds::new(func).order.into();
        while let Some(block) = pending.pop_front() {
            ir::rewrite_block(func, block, |b, value| match b.func[value].op {
                Op::Call(id) if let Some(callee) = inlined(id) => {
                    let args = b.func[value].args.clone();
                    check_arguments(b.func, &args, &callee)?;
                    check_size(b.func.values.len() + callee.values.len(), limit)?;
                    let mut copier = Copier::new(&callee);
                    if callees(&callee).into_iter().any(|id| inlined(id).is_some()) {
                        // The copy gets blocks of its own, to be visited in turn.
                        b.start_block();
                        results.insert(value, splice(b, &mut copier, &args));
                        b.start_block();
                        pending.extend(copier.copied.iter().map(|&(_, new)| new));
                    } else {
                        results.insert(value, splice(b, &mut copier, &args));
                    }
                    Ok(Rewrite::Remove)
                }
                Op::Lane(lane) if let Some(results) = results.get(&b.func[value].args[0]) => {
                    let ty = b.ty(value);
                    match results.as_ref().map(|results| results.get(lane as usize)) {
                        None => Ok(Rewrite::Replace(b.undef(ty))),
                        Some(Some(&result)) if b.ty(result) == ty => Ok(Rewrite::Replace(result)),
                        Some(_) => refuse!("a call's result does not suit the function called"),
                    }
                }
                _ => Ok(Rewrite::Keep),
            })?;
        }
        // Results may be used in blocks that were visited before their call.
        ir::rewrite(func, |_, _| Ok(Rewrite::Keep))?;
        Ok(true)
    }
}

pub(super) fn check_arguments(caller: &Function, args: &[Value], callee: &Function) -> Result<()> {
    let params = callee[Block::ENTRY].params.iter().map(|&param| callee[param].ty);
    if !params.eq(args.iter().map(|&arg| caller[arg].ty)) {
        refuse!("a call's arguments do not suit the function called");
    }
    Ok(())
}

pub(super) fn check_size(values: usize, limit: usize) -> Result<()> {
    if values > limit {
        refuse!(
            "inlining gives more than {limit} instructions; functions that reach barriers, sub-group operations or locks are always inlined"
        );
    }
    Ok(())
}

/// Copies the blocks of a callee that can be reached with these arguments, and leaves the builder
/// after the copy. Yields the results, or `None` if the callee never returns.
fn splice(b: &mut Builder, copier: &mut Copier, args: &[Value]) -> Option<Values> {
    copier.copy(b, Block::ENTRY, args, |_| true);
    let returning = |&(_, block): &(Block, Block)| match &b.func[block].exit {
        Exit::Return(results) => Some((block, results.clone())),
        _ => None,
    };
    let mut returns: Vec<_> = copier.copied.iter().filter_map(returning).collect();
    if returns.len() == 1 {
        let (block, results) = returns.pop()?;
        b.block = block;
        return Some(results);
    }
    let after = b.func.add_block();
    for (block, results) in &returns {
        b.block = *block;
        b.jump(after, results);
    }
    b.block = after;
    Some(returns.first()?.1.iter().map(|&result| b.func.add_param(after, b.func[result].ty)).collect())
}
