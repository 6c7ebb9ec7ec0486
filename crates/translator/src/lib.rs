//! Translates Kernel SPIR-V into Vulkan SPIR-V.
//!
//! Translation is a pure function of the modules' bytes, their specialization, the [`Target`] and the [`Facts`].
//! [`Module::parse`] only indexes a module, and [`Program::link`] only resolves its declarations.
//! Function bodies are decoded when [`Program::translate`] first needs them, so the cost of a kernel
//! does not grow with the code that it never calls.

#![forbid(unsafe_code)]

mod analysis;
mod builtins;
mod checks;
mod emit;
mod facts;
mod interface;
mod ir;
mod kernels;
pub mod limits;
mod link;
mod passes;
pub mod probe;
mod read;
mod spirv;

use std::{collections::BTreeMap, fmt, sync::Arc};

pub use checks::*;
pub use facts::{ArgFacts, Facts};
pub use interface::*;
pub use passes::pass_names;
pub use spirv::Module;

use crate::analysis::Environment;
use crate::ir::FuncId;
use crate::link::{LIBRARY, Linked};
use crate::passes::{Context, Inliner};

/// Why a module was refused, in words fit for a build log.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic(String);

impl Diagnostic {
    /// Says where the fault is.
    fn within(self, place: fmt::Arguments) -> Diagnostic {
        Diagnostic(format!("{place}: {}", self.0))
    }

    /// Adds the kernel's place in the source, if that is known and no function within it is blamed.
    fn or_at(self, place: &str) -> Diagnostic {
        if place.is_empty() || self.0.starts_with("function ") {
            return self;
        }
        Diagnostic(format!("{}, in the kernel{place}", self.0))
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Diagnostic {}

/// Returns a [`Diagnostic`] with a formatted reason.
macro_rules! refuse {
    ($($reason:tt)*) => {
        return Err($crate::Diagnostic(format!($($reason)*)))
    };
}
pub(crate) use refuse;

/// One input of [`Program::link`].
#[derive(Clone)]
pub struct Object {
    /// The module.
    pub module: Arc<Module>,
    /// Values for its specialization constants by `SpecId`, zero-extended.
    pub spec_values: BTreeMap<u32, u64>,
}

/// Linked modules. Kernels are translated on demand, from any thread.
pub struct Program {
    linked: Linked,
    target: Target,
    options: Options,
    kernels: Vec<KernelInfo>,
    /// The function that holds each kernel's code.
    sources: Vec<FuncId>,
    inliner: Inliner,
}

impl Program {
    /// Links modules for a device. Undefined functions and recursion are found by [`Program::translate`].
    pub fn link(objects: &[Object], target: &Target, options: Options) -> Result<Program, Diagnostic> {
        // Views of local memory are of every type or of none, and halves need their bits as shorts.
        let explicit_local_layout = target.explicit_local_layout && target.int8 && target.int16;
        let target = Target {
            explicit_local_layout,
            flushes_doubles: target.flushes_doubles && !options.fast_math,
            keeps_subnormal_floats: target.has_subnormal_floats() && !options.fast_math,
            float16: target.float16 && target.int16,
            ..target.clone()
        };
        let linked = Linked::new(objects, &target, false)?;
        let (mut kernels, mut sources) = (Vec::new(), Vec::new());
        let mut names = rustc_hash::FxHashSet::default();
        for unit in &linked.units {
            for (info, function) in kernels::find(unit)? {
                if !info.is_initializer && !names.insert(info.name.clone()) {
                    refuse!("kernel `{}` is defined twice", info.name.escape_debug());
                }
                kernels.push(info);
                sources.push(unit.function(function));
            }
        }
        Ok(Program { linked, target, options, kernels, sources, inliner: Inliner::default() })
    }

    /// The program's kernels, initializers included.
    pub fn kernels(&self) -> &[KernelInfo] {
        &self.kernels
    }

    /// The program-scope variables.
    pub fn data(&self) -> &Data {
        &self.linked.data
    }

    /// Translates the kernel at an index of [`Program::kernels`], for the launches of which `facts` hold.
    pub fn translate(&self, kernel: usize, facts: &Facts) -> Result<Shader, Diagnostic> {
        self.translate_observed(kernel, facts, &mut |_, _| {})
    }

    /// Translates a kernel, and shows `observe` each pass's name and the IR that it leaves.
    pub fn translate_observed(
        &self,
        kernel: usize,
        facts: &Facts,
        observe: &mut dyn FnMut(&str, &dyn fmt::Display),
    ) -> Result<Shader, Diagnostic> {
        let cx = Context {
            linked: &self.linked,
            target: &self.target,
            options: self.options,
            inliner: &self.inliner,
        };
        let env = Environment { linked: &self.linked, info: &self.kernels[kernel], facts };
        let source = self.sources[kernel];
        let locate = |error: Diagnostic| error.or_at(&self.linked.unit(source).module.place(source.id));
        let size = self.target.subgroup_size;
        if let Some(required) = env.info.required_subgroup_size.filter(|&required| required != size) {
            let reason =
                format!("sub-groups of {required} are required, and the device's have {size} work-items");
            return Err(locate(Diagnostic(reason)));
        }
        let mut lowered = passes::run(cx, env, source, observe).map_err(locate)?;
        let spirv = emit::emit(&mut lowered, &self.target).map_err(locate)?;
        Ok(Shader { spirv, layout: lowered.layout })
    }
}

/// The tables of the built-in functions: one read-only buffer for each device.
pub fn library_data() -> &'static Data {
    &LIBRARY.data
}
