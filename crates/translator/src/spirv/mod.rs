//! Kernel SPIR-V as it arrives: words, instructions and types.

mod module;
mod types;

pub(crate) use module::Instruction;
pub use module::Module;
pub(crate) use types::{Shape, Types};
