//! The largest inputs that the translator accepts. Each is far above what real programs need, and
//! bounds the time and memory that a hostile module can cost.

/// The size of a module.
pub const MODULE_BYTES: usize = 256 << 20;
/// A module's id bound.
pub const IDS: u32 = 1 << 24;
/// How deeply types nest.
pub const NESTING: u32 = 64;
/// How deeply branches and loops nest, which is SPIR-V's own limit.
pub const CONTROL_NESTING: usize = 1000;
/// The size of a type.
pub const TYPE_BYTES: u64 = 1 << 40;
/// The width of an integer.
pub const INTEGER_BITS: u32 = 256;
/// The scalar members of one value. Objects in memory may have more.
pub const LANES: u64 = 1 << 16;
/// The instructions in a kernel, with every call inlined, past which it keeps one copy of its large functions.
pub const INLINED: usize = 1 << 20;
/// The same, for a driver with a [slow compiler](crate::Target::slow_compiler).
pub const INLINED_SLOWLY: usize = 1 << 17;
/// The instructions in a kernel, with the copies of its functions.
pub const INSTRUCTIONS: usize = 1 << 23;
/// The scalars in all the operands and results of one function.
pub const SCALAR_USES: usize = 1 << 25;
/// All program-scope variables together, and any one variable.
pub const DATA_BYTES: u64 = 1 << 30;
/// The private memory of one work-item.
pub const PRIVATE_BYTES: u64 = 512 << 10;
/// The size of one kernel argument.
pub const ARGUMENT_BYTES: u64 = 1 << 16;
