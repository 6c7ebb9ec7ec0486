//! The passes, and the order in which they run.

mod arguments;
mod atomics;
mod check;
mod copy;
mod dead_code;
mod disguise;
mod entry;
mod generic;
mod images;
mod inline;
mod lower_memory;
mod narrow;
mod printf;
mod promote;
mod provenance;
mod simplify;
mod subnormal;
mod tidy;
mod unroll;
mod widen;

pub(crate) use arguments::Places;
pub(crate) use check::site;
pub(crate) use inline::Inliner;
pub(crate) use lower_memory::Arrays;

use crate::ir::{self, FuncId, Function};
use crate::link::Linked;
use crate::{ArgLayout, Diagnostic, KernelInfo, Layout, Options, Target};

type Result<T> = std::result::Result<T, Diagnostic>;

/// What every pass may consult.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub linked: &'a Linked,
    pub target: &'a Target,
    pub options: Options,
    pub inliner: &'a Inliner,
}

/// A kernel on its way through the passes.
pub(crate) struct Kernel<'a> {
    pub info: &'a KernelInfo,
    /// The function that holds its code.
    pub source: FuncId,
    pub func: Function,
    pub layout: Layout,
    pub arrays: Arrays,
    pub places: Places,
}

type Pass = fn(Context, &mut Kernel) -> Result<()>;

const PASSES: &[(&str, Pass)] = &[
    ("entry", entry::call_kernel),
    ("inline", |cx, kernel| cx.inliner.inline_calls(cx, &mut kernel.func)),
    ("optimize", |cx, kernel| optimize(cx, &mut kernel.func)),
    ("unroll", unroll::unroll),
    ("images", images::resolve),
    ("printf", printf::lower),
    ("generic", generic::resolve),
    ("atomics", atomics::lower),
    ("subnormal", subnormal::keep),
    ("split", |_, kernel| widen::split_unaligned(&mut kernel.func)),
    ("widen", |cx, kernel| widen::merge_neighbours(&mut kernel.func, cx.target)),
    ("check", check::insert),
    ("memory", lower_memory::lower),
    ("simplify", |cx, kernel| simplify::simplify(cx, &mut kernel.func)),
    ("narrow", narrow::widen),
    ("disguise", disguise::disguise),
    ("arguments", arguments::place),
];

/// The names of the passes, in order.
pub fn pass_names() -> impl Iterator<Item = &'static str> {
    PASSES.iter().map(|&(name, _)| name)
}

/// Takes a kernel to the form that the emitter needs. `observe` sees it after each pass.
pub(crate) fn run<'a>(
    cx: Context,
    info: &'a KernelInfo,
    source: FuncId,
    observe: &mut dyn FnMut(&str, &dyn std::fmt::Display),
) -> Result<Kernel<'a>> {
    let layout = Layout { args: vec![ArgLayout::default(); info.args.len()], ..Layout::default() };
    let (arrays, places) = Default::default();
    let mut kernel = Kernel { info, source, func: Function::new(), layout, arrays, places };
    for (name, pass) in PASSES {
        pass(cx, &mut kernel)?;
        observe(name, &kernel.func);
        if cfg!(debug_assertions) {
            ir::verify(&mut kernel.func)
                .map_err(|error| error.within(format_args!("after pass `{name}`")))?;
        }
    }
    Ok(kernel)
}

/// Turns memory into values and simplifies, for as long as one makes room for the other.
fn optimize(cx: Context, func: &mut Function) -> Result<()> {
    promote::promote(func)?;
    loop {
        simplify::simplify(cx, func)?;
        if !promote::promote(func)? {
            return Ok(());
        }
    }
}
