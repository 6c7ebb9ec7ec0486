//! Translates Kernel SPIR-V into Vulkan SPIR-V.

#![forbid(unsafe_code)]
#![allow(dead_code)]

mod interface;

use std::{collections::BTreeMap, fmt, sync::Arc};

pub use interface::*;

/// Why a module was refused, in words fit for a build log.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic(String);

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Diagnostic {}

fn unwritten<T>() -> Result<T, Diagnostic> {
    Err(Diagnostic("the translator is not written yet".into()))
}

/// A Kernel SPIR-V module whose framing has been checked.
pub struct Module {
    spec_constants: Vec<SpecConstant>,
}

impl Module {
    /// Reads a module in either byte order.
    pub fn parse(_bytes: &[u8]) -> Result<Module, Diagnostic> {
        unwritten()
    }

    /// The specialization constants that the module declares.
    pub fn spec_constants(&self) -> &[SpecConstant] {
        &self.spec_constants
    }
}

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
    kernels: Vec<KernelInfo>,
    data: Data,
}

impl Program {
    /// Links modules for a device. Refuses undefined symbols and recursion.
    pub fn link(_objects: &[Object], _target: &Target, _options: Options) -> Result<Program, Diagnostic> {
        unwritten()
    }

    /// The program's kernels.
    pub fn kernels(&self) -> &[KernelInfo] {
        &self.kernels
    }

    /// The program-scope variables.
    pub fn data(&self) -> &Data {
        &self.data
    }

    /// Translates the kernel at an index of [`Program::kernels`].
    pub fn translate(&self, _kernel: usize) -> Result<Shader, Diagnostic> {
        unwritten()
    }
}

/// The tables of the built-in functions: one read-only buffer for each device.
pub fn library_data() -> &'static Data {
    static DATA: Data = Data { bytes: Vec::new(), align: 1, relocations: Vec::new(), global_bytes: 0 };
    &DATA
}
