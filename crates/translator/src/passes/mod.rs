//! The passes, and the order in which they run.

mod arguments;
mod atomics;
mod check;
mod copy;
mod dead_code;
mod disguise;
mod entry;
mod generic;
mod guard_divisors;
mod hide_floats;
mod hide_long_constants;
mod images;
mod inline;
mod launch;
mod locked_atomics;
mod loops;
mod lower_memory;
mod mem2reg;
mod memory;
mod printf;
mod share;
mod simplify;
mod simplify_cfg;
mod split_longs;
mod split_unaligned;
mod subgroups;
mod subnormal;
#[cfg(test)]
mod tests;
mod vectorize;
mod widen_integers;

pub(crate) use arguments::Places;
pub(crate) use inline::Inliner;
pub(crate) use lower_memory::Arrays;

use crate::analysis::Environment;
use crate::ir::{self, FuncId, Function};
use crate::link::Linked;
use crate::{ArgLayout, Diagnostic, Layout, Options, Target, limits};

type Result<T> = std::result::Result<T, Diagnostic>;

/// What every pass may consult.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub linked: &'a Linked,
    pub target: &'a Target,
    pub options: Options,
    pub inliner: &'a Inliner,
}

impl Context<'_> {
    /// The most values that a kernel may have with every call inlined, before its functions are shared.
    fn inline_limit(self) -> usize {
        let usual = if self.target.slow_compiler { limits::INLINED_SLOWLY } else { limits::INLINED };
        self.options.inline_limit.unwrap_or(usual).min(limits::INSTRUCTIONS)
    }
}

/// A kernel on its way through the passes.
pub(crate) struct Kernel<'a> {
    pub env: Environment<'a>,
    /// The function that holds its code.
    pub source: FuncId,
    pub func: Function,
    pub layout: Layout,
    pub arrays: Arrays,
    pub places: Places,
}

type Pass = fn(Context, &mut Kernel) -> Result<()>;

const PASSES: &[(&str, Pass)] = &[
    ("read_arguments", entry::call_kernel),
    ("inline", share::inline_or_share),
    ("optimize", |cx, kernel| optimize(cx, &mut kernel.func)),
    ("specialize", launch::specialize::specialize),
    ("unroll", loops::unroll::unroll),
    ("resolve_images", images::resolve),
    ("lower_printf", printf::lower),
    ("resolve_generic", generic::resolve),
    ("narrow_integers", |cx, kernel| unchecked(cx, kernel, launch::narrow::narrow_integers)),
    ("thread_exits", |cx, kernel| unchecked(cx, kernel, loops::thread_exits::thread_exits)),
    ("forward_loads", |cx, kernel| unchecked(cx, kernel, memory::forward::forward_loads)),
    ("hoist_accesses", |cx, kernel| unchecked(cx, kernel, memory::hoist::hoist_accesses)),
    ("interchange", |cx, kernel| unchecked(cx, kernel, launch::interchange::interchange)),
    ("coarsen", |cx, kernel| unchecked(cx, kernel, launch::coarsen::coarsen)),
    ("unroll_partly", |cx, kernel| unchecked(cx, kernel, loops::partial_unroll::unroll_partly)),
    ("forward_across_trips", |cx, kernel| unchecked(cx, kernel, memory::forward::forward_loads)),
    ("remove_dead_stores", |cx, kernel| unchecked(cx, kernel, memory::dead_stores::remove)),
    ("rebase_addresses", |cx, kernel| unchecked(cx, kernel, memory::rebase::rebase_addresses)),
    ("schedule_loads", |cx, kernel| unchecked(cx, kernel, memory::schedule::schedule_loads)),
    ("skip_zero_adds", |cx, kernel| unchecked(cx, kernel, memory::zero_adds::skip)),
    ("mark_read_only", |cx, kernel| unchecked(cx, kernel, memory::read_only::mark)),
    ("lower_atomics", atomics::lower),
    ("lock_atomics", locked_atomics::lock_longs),
    ("keep_subnormals", subnormal::keep),
    ("split_unaligned", |_, kernel| split_unaligned::split(&mut kernel.func)),
    ("vectorize", vectorize::merge_neighbours),
    ("check_bounds", check::insert),
    ("lower_memory", lower_memory::lower),
    ("simplify", |cx, kernel| simplify::simplify(cx, &mut kernel.func)),
    ("widen_integers", widen_integers::widen),
    ("disguise", disguise::disguise),
    ("guard_divisors", |_, kernel| guard_divisors::guard(&mut kernel.func)),
    ("hide_long_constants", hide_long_constants::hide),
    ("hide_floats", hide_floats::hide),
    ("split_longs", split_longs::split),
    ("place_arguments", arguments::place),
];

/// Runs a pass only without checks, which must see each access as the source has it.
fn unchecked(cx: Context, kernel: &mut Kernel, pass: Pass) -> Result<()> {
    if cx.options.check.any() { Ok(()) } else { pass(cx, kernel) }
}

/// The names of the passes, in order.
pub fn pass_names() -> impl Iterator<Item = &'static str> {
    PASSES.iter().map(|&(name, _)| name)
}

/// Takes a kernel to the form that the emitter needs. `observe` sees it after each pass.
pub(crate) fn run<'a>(
    cx: Context,
    env: Environment<'a>,
    source: FuncId,
    observe: &mut dyn FnMut(&str, &dyn std::fmt::Display),
) -> Result<Kernel<'a>> {
    let mut kernel = Kernel::new(cx, env, source);
    for &(name, pass) in PASSES {
        kernel.apply(cx, name, pass)?;
        observe(name, &kernel.func);
    }
    Ok(kernel)
}

impl<'a> Kernel<'a> {
    fn new(cx: Context, env: Environment<'a>, source: FuncId) -> Kernel<'a> {
        let layout = Layout {
            args: vec![ArgLayout::default(); env.info.args.len()],
            coarsening: [1; 3],
            ..Layout::default()
        };
        let (arrays, places) = Default::default();
        let mut func = Function::new();
        func.is_variant = !cx.options.fast_math;
        Kernel { env, source, func, layout, arrays, places }
    }

    fn apply(&mut self, cx: Context, name: &str, pass: Pass) -> Result<()> {
        pass(cx, self)?;
        if cfg!(debug_assertions) {
            ir::verify(&mut self.func).map_err(|error| error.within(format_args!("after pass `{name}`")))?;
        }
        Ok(())
    }
}

/// Turns memory into values and simplifies, for as long as one makes room for the other.
fn optimize(cx: Context, func: &mut Function) -> Result<()> {
    mem2reg::promote(func)?;
    loop {
        simplify::simplify(cx, func)?;
        if !mem2reg::promote(func)? {
            return Ok(());
        }
    }
}
