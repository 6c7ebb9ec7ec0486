//! Inlines every call.
//!
//! Pointers can only be traced, and images only bound, once a kernel is one function. Each callee is
//! read, inlined into and optimised once, bottom-up, and then copied into its callers.
//!
//! Leaves: no call.
//! Refuses: recursion, calls that do not suit their callee, and growth past the limit.

use std::sync::{Arc, Mutex, PoisonError};

use rustc_hash::{FxHashMap, FxHashSet};

use super::copy::Copier;
use super::{Context, Result, optimize};
use crate::ir::{self, Block, Builder, Edges, Exit, FuncId, Function, Op, Rewrite, Value, Values};
use crate::{limits, read, refuse};

/// The functions of one program that are ready to be copied.
#[derive(Default)]
pub(crate) struct Inliner {
    ready: Mutex<FxHashMap<FuncId, Arc<Function>>>,
}

fn callees(func: &Function) -> Vec<FuncId> {
    func.insts()
        .filter_map(|(_, inst)| if let Op::Call(callee) = inst.op { Some(callee) } else { None })
        .collect()
}

impl Inliner {
    fn get(&self, id: FuncId) -> Option<Arc<Function>> {
        self.ready.lock().unwrap_or_else(PoisonError::into_inner).get(&id).cloned()
    }

    pub fn inline_calls(&self, cx: Context, func: &mut Function) -> Result<()> {
        callees(func).into_iter().try_for_each(|callee| self.prepare(cx, callee))?;
        self.splice_callees(func)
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
                self.ready.lock().unwrap_or_else(PoisonError::into_inner).insert(id, Arc::new(func));
            }
        }
    }

    fn finish(&self, cx: Context, mut func: Function) -> Result<Function> {
        if !callees(&func).is_empty() {
            self.splice_callees(&mut func)?;
            optimize(cx, &mut func)?;
        }
        // A copy has none of the dead values, which would slow every later copy.
        let mut compact = Function::new();
        let params = &func[Block::ENTRY].params;
        let args: Values =
            params.iter().map(|&param| compact.add_param(Block::ENTRY, func[param].ty)).collect();
        let mut b = Builder::new(&mut compact);
        if let Some(results) = splice(&mut b, &func, &args) {
            b.end(Exit::Return(results), Edges::new());
        }
        Ok(compact)
    }

    fn splice_callees(&self, func: &mut Function) -> Result<()> {
        let mut results = FxHashMap::<Value, Option<Values>>::default();
        ir::rewrite(func, |b, value| match b.func[value].op {
            Op::Call(id) => {
                let (callee, args) =
                    (self.get(id).expect("callees are readied first"), b.func[value].args.clone());
                let params = callee[Block::ENTRY].params.iter().map(|&param| callee[param].ty);
                if !params.eq(args.iter().map(|&arg| b.ty(arg))) {
                    refuse!("a call's arguments do not suit the function called");
                }
                if b.func.values.len() + callee.values.len() > limits::INSTRUCTIONS {
                    refuse!("inlining gives more than {} instructions", limits::INSTRUCTIONS);
                }
                results.insert(value, splice(b, &callee, &args));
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
        })
    }
}

/// Copies the blocks of `callee` that can be reached with these arguments, and leaves the builder
/// after the copy. Yields the results, or `None` if the callee never returns.
fn splice(b: &mut Builder, callee: &Function, args: &[Value]) -> Option<Values> {
    let mut copier = Copier::new(callee);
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
