//! The reference: an interpreter for the OpenCL C that the generator writes.
//!
//! It shares no code with a compiler, and costs far less than one. It also refuses a launch whose
//! result OpenCL leaves open: one with a data race, a stray access, signed overflow, a
//! conversion out of range, a subnormal that may be flushed, or a product that contraction would change.
//!
//! One pass turns text into instructions on scalar registers. Every variable lives in memory, and
//! nothing recurses, so each function has fixed registers and addresses. Every work-item is a
//! sub-group of its own.

mod arithmetic;
mod builtins;
mod compiler;
mod expressions;
mod machine;
mod memory;
mod statements;
#[cfg(test)]
mod tests;
mod tokens;
mod types;

pub use self::statements::compile;

/// Why a launch has no single right result.
pub type Undefined = &'static str;
