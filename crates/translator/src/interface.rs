//! What the runtime must know to call a translated kernel: arguments, bindings and constants.

use serde::{Deserialize, Serialize};

/// What the Vulkan device can do. Translation uses nothing beyond this, Vulkan 1.2 and
/// `bufferDeviceAddress`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Target {
    /// Before 1.2, the device has the extensions that became part of it.
    pub vulkan: Vulkan,
    /// `maxPushConstantsSize`.
    pub push_constant_bytes: u32,
    /// `shaderInt8` with `storageBuffer8BitAccess`.
    pub int8: bool,
    /// `shaderInt16` with `storageBuffer16BitAccess`.
    pub int16: bool,
    /// `shaderInt64`.
    pub int64: bool,
    /// `shaderFloat16`.
    pub float16: bool,
    /// `shaderFloat64`.
    pub float64: bool,
    /// `shaderBufferInt64Atomics`.
    pub int64_atomics: bool,
    /// That comes without `shaderSharedInt64Atomics`, so those operations take a lock.
    pub locks_local_longs: bool,
    /// Atomic addition of floats, and of doubles, in global memory. Otherwise it is a loop around a compare-exchange.
    pub float_atomic_add: [bool; 2],
    /// The same in local memory.
    pub local_float_atomic_add: [bool; 2],
    /// `shaderSubgroupClock`.
    pub subgroup_clock: bool,
    /// `shaderDeviceClock`.
    pub device_clock: bool,
    /// `shaderIntegerDotProduct`.
    pub dot_product: bool,
    /// The cooperative matrix products. The work-items of a sub-group hold equal shares of each matrix.
    pub matrix_products: Vec<MatrixProduct>,
    /// `VK_KHR_workgroup_memory_explicit_layout`, with its 8- and 16-bit access.
    pub explicit_local_layout: bool,
    /// `vulkanMemoryModel` with `vulkanMemoryModelDeviceScope`.
    pub memory_model: bool,
    /// `VK_KHR_shader_maximal_reconvergence`.
    pub maximal_reconvergence: bool,
    /// `VK_KHR_shader_fma`, for 16-, 32- and 64-bit floats.
    pub shader_fma: [bool; 3],
    /// For each of those widths: the driver's GLSL `Fma` rounds once, so `a * b + c` is fused. With neither this
    /// nor the extension, `fma` is computed in software.
    pub fused_fma: [bool; 3],
    /// The driver takes `x * 0`, `0 / x` and `x - x` for zero, `x + 0` for `x`, and `x / 0` for any value. It
    /// rounds the product in an `Fma` whose factors it knows.
    pub folds_loosely: bool,
    /// The driver's `Trunc`, `Floor`, `Ceil` and `RoundEven` may leave a double above 2²⁴ as it is.
    pub partial_f64_rounding: bool,
    /// The driver's `NMin` and `NMax` compare subnormal numbers as zeros, but return them unchanged.
    pub unflushed_min_max: bool,
    /// The driver rounds twice as it converts an unsigned word to a float.
    pub rounds_unsigned_twice: bool,
    /// The driver may lose a value that is used after its loop, unless it stays in memory.
    pub loses_loop_values: bool,
    /// The driver's time to compile a loop doubles with each selection in it that has two arms.
    pub walks_every_path: bool,
    /// The driver rounds 64-bit division correctly. Otherwise it is corrected.
    pub exact_f64_divide: bool,
    /// Its 64-bit quotients and roots are within a few ULP. Otherwise they are as rough as floats, and are refined.
    pub precise_f64_divide_sqrt: bool,
    /// The driver's 32-bit `Exp2` is within 2 ULP everywhere. Otherwise a polynomial is used.
    pub accurate_exp2: bool,
    /// The driver may take subnormal doubles for zero, so they are computed in software.
    pub flushes_doubles: bool,
    /// The float controls keep subnormal floats, and that is worth asking for if floats are fused.
    pub keeps_subnormal_floats: bool,
    /// The driver's roots, `Floor` and `Ceil` are right for subnormal floats. Otherwise those are scaled or mended.
    pub takes_subnormal_floats: bool,
    /// The driver runs a load from a uniform address even in a branch that no work-item takes.
    pub unguarded_uniform_loads: bool,
    /// The driver has NVIDIA's miscompilations, which the `disguise` pass lists.
    pub needs_disguise: bool,
    /// The driver loses track of which work-items run together if a loop starts with another.
    pub merges_nested_loops: bool,
    /// Compiling is so slow, beside running, that loops should be unrolled sparingly.
    pub slow_compiler: bool,
    /// The device does not gain from thousands of instructions in a row, in place of a short loop.
    pub prefers_short_code: bool,
    /// How many invocations it takes to keep the device busy, when each has several loads in flight.
    pub busy_invocations: u32,
    /// The driver is wrong once loops, or selections, nest more deeply than this.
    pub max_nesting: Option<usize>,
    /// A sub-group always runs in lockstep, and the driver takes a barrier for it as one for the work-group.
    pub widens_subgroup_barriers: bool,
    /// Sub-groups hold consecutive local ids, and only the last is partial. Vulkan promises neither.
    pub ordered_subgroups: bool,
    /// The bits that are set in every address on the device, and that a pointer from the host may lack.
    pub address_tag: u64,
    /// The most work-items in a work-group.
    pub max_group_items: u32,
    /// The size of every sub-group.
    pub subgroup_size: u32,
    /// Float controls for 16-, 32- and 64-bit floats.
    pub float_controls: [FloatControls; 3],
}

impl Target {
    /// How many longs of local memory work-group collectives share: one for each sub-group, and where
    /// values must be sorted by local id, enough to do that in few rounds.
    pub(crate) fn scratch_slots(&self) -> u32 {
        let subgroups = self.max_group_items.div_ceil(self.subgroup_size.max(1));
        subgroups.max(if self.ordered_subgroups { 1 } else { 128 })
    }
}

/// A version of Vulkan.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the names are the numbers")]
pub enum Vulkan {
    V1_0,
    V1_1,
    #[default]
    V1_2,
}

/// `A * B + C`, where `A` is `m` by `k`, `B` is `k` by `n`, and the result is like `C`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct MatrixProduct {
    /// `m`, `n` and `k`.
    pub size: [u32; 3],
    /// The elements of `A`, `B` and `C`.
    pub elements: [Element; 3],
}

/// The type of a matrix's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the names are OpenCL C's")]
pub enum Element {
    Half,
    Float,
    Char,
    Uchar,
    Int,
    Uint,
}

/// The execution modes that a device accepts for one float width.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FloatControls {
    /// `shaderSignedZeroInfNanPreserve`.
    pub special_values: bool,
    /// `shaderDenormPreserve`.
    pub denormals: bool,
    /// `shaderRoundingModeRTE`.
    pub round_to_even: bool,
    /// Its denormal mode must be that of the other widths of which this is true.
    pub denormals_tied: bool,
    /// Likewise its rounding mode.
    pub rounding_tied: bool,
}

/// The build options that change translation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Options {
    /// `-cl-fast-relaxed-math` or `-cl-unsafe-math-optimizations`.
    pub fast_math: bool,
    /// `-cl-fp32-correctly-rounded-divide-sqrt`.
    pub exact_divide_sqrt: bool,
    /// The faults to look for, as [`Layout::checks`] describes.
    pub check: crate::CheckSet,
    /// Takes the place of [`limits::INLINED`](crate::limits::INLINED).
    pub inline_limit: Option<usize>,
}

/// A specialization constant that a module declares.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SpecConstant {
    /// Its `SpecId`.
    pub id: u32,
    /// Its size in bytes; one for a bool.
    pub size: usize,
    /// It is a floating-point number.
    pub float: bool,
}

/// A kernel as the program declares it, on any device.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct KernelInfo {
    /// The name given to `clCreateKernel`.
    pub name: String,
    /// The arguments, in order.
    pub args: Vec<Arg>,
    /// `reqd_work_group_size`.
    pub required_group_size: Option<[u32; 3]>,
    /// `work_group_size_hint`.
    pub group_size_hint: Option<[u32; 3]>,
    /// `vec_type_hint`, as an OpenCL C type name.
    pub vec_type_hint: Option<String>,
    /// The `SubgroupsPerWorkgroup` execution mode.
    pub required_subgroups: Option<u32>,
    /// `intel_reqd_sub_group_size`, or the `SubgroupSize` execution mode.
    pub required_subgroup_size: Option<u32>,
    /// It constructs program-scope variables. One work-item must run it before any other kernel runs.
    pub is_initializer: bool,
}

impl KernelInfo {
    /// What a report calls the argument at an index.
    pub fn describe_arg(&self, index: u32) -> String {
        let name = self.args[index as usize].name.as_ref();
        format!("argument {index}{}", name.map_or_else(String::new, |name| format!(" (`{name}`)")))
    }
}

/// One declared argument.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Arg {
    /// What `clSetKernelArg` takes for it.
    pub kind: ArgKind,
    /// Its name in the source, if the module kept it.
    pub name: Option<String>,
    /// Its type as `CL_KERNEL_ARG_TYPE_NAME` spells it, if the module kept it.
    pub type_name: Option<String>,
    /// It points to `const` data.
    pub is_const: bool,
    /// It is a `restrict` pointer.
    pub is_restrict: bool,
    /// It points to `volatile` data.
    pub is_volatile: bool,
}

/// The kinds of argument, and the bytes that each puts in the argument block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ArgKind {
    /// A scalar, vector or struct: its own bytes.
    Value {
        /// `sizeof` the type.
        size: u32,
    },
    /// A `global` pointer: a `u64` device address, zero for null.
    Global,
    /// A `constant` pointer: a `u64` device address, zero for null.
    Constant,
    /// A `local` pointer: no bytes. Its size goes to [`Layout::specialize`].
    Local,
    /// An image: no bytes. It is bound as [`Layout::images`] says.
    Image(ImageShape, ImageAccess),
    /// A sampler: a `u32` of OpenCL C's `CLK_` bits. Sampling is done in the shader.
    Sampler,
}

/// The six OpenCL image types.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ImageShape {
    /// `image1d_t`.
    D1,
    /// `image1d_array_t`.
    D1Array,
    /// `image1d_buffer_t`.
    D1Buffer,
    /// `image2d_t`.
    D2,
    /// `image2d_array_t`.
    D2Array,
    /// `image3d_t`.
    D3,
}

/// An image's access qualifier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ImageAccess {
    /// `read_only`: bound as a sampled image or a uniform texel buffer.
    Read,
    /// `write_only`: bound as a storage image or a storage texel buffer.
    Write,
    /// `read_write`: bound like `write_only`.
    ReadWrite,
}

/// A kernel translated for one [`Target`]. Its entry point is called `main`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shader {
    /// The Vulkan SPIR-V.
    pub spirv: Vec<u32>,
    /// How to call it.
    pub layout: Layout,
}

/// How a launch hands its inputs to a [`Shader`].
///
/// Inputs go in one block of `block_bytes`. Its first `push_bytes` are the push constants. When the
/// block is longer than that, the rest goes in a buffer whose address is [`Implicit::Overflow`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layout {
    /// The size of the whole block, a multiple of four.
    pub block_bytes: u32,
    /// The part of the block that is pushed, a multiple of four.
    pub push_bytes: u32,
    /// One entry for each declared argument.
    pub args: Vec<ArgLayout>,
    /// Values that the runtime supplies, each with the offset of its `u64` in the block.
    pub implicit: Vec<(Implicit, u32)>,
    /// The index of the argument at each binding of descriptor set zero.
    pub images: Vec<u32>,
    /// The size of the kernel's own `local` variables.
    pub local_bytes: u32,
    /// The private memory that could not be turned into plain values.
    pub private_bytes: u32,
    /// The part of that which is too large for drivers, and lives in [`Implicit::Spill`].
    pub spilled_bytes: u32,
    /// What the kernel may do to global memory that no argument accounts for.
    pub other_memory: Access,
    /// The kernel has a barrier, local memory or a group operation, or asks for a local id or size.
    pub uses_groups: bool,
    /// It has an atomic operation, a volatile access or a fence, so work-items may wait for each other.
    pub synchronizes: bool,
    /// The size that its sub-groups must have. `None` if it cannot tell, so that the driver may choose.
    pub subgroup_size: Option<u32>,
    /// It uses cooperative matrices, so its work-groups must be a whole number of sub-groups wide.
    pub full_subgroups: bool,
    /// In each dimension, how many work-items' work one invocation does. The dispatch has that many times fewer
    /// groups. It is above one only if the [`Facts`](crate::Facts) give both sizes, and it divides the group count.
    pub coarsening: [u32; 3],
    /// The `printf` calls, by the index that their records carry.
    pub printf: Vec<PrintfCall>,
    /// The checks, if [`Options::check`] asked for any.
    pub checks: Option<Box<crate::Checks>>,
}

/// Where one argument goes, and what the kernel does with it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ArgLayout {
    /// Its offset in the block; `None` if it has no bytes or the kernel never reads them.
    pub offset: Option<u32>,
    /// What the kernel may do to the buffer or image.
    pub access: Access,
    /// For a `local` pointer, the alignment that its memory needs.
    pub local_align: u32,
    /// It is an integer scalar that decides a branch, an address or a divisor, so knowing its value gives better code.
    pub worth_knowing: bool,
    /// The bits to set in a pointer that is not null: [`Target::address_tag`], unless the kernel can tell.
    pub address_tag: u64,
}

/// Whether memory may be read or written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Access {
    /// It may be read.
    pub read: bool,
    /// It may be written.
    pub write: bool,
}

/// A `u64` that the runtime supplies with each dispatch.
///
/// A launch may take several dispatches: for partial work-groups at its edges, to respect
/// `maxComputeWorkGroupCount`, and to keep each dispatch under 2³² work-items in a dimension.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Implicit {
    /// The device address of the part of the block that is not pushed, 16-byte aligned.
    Overflow,
    /// The global id of this dispatch's first work-item in a dimension, global offset included.
    FirstGlobalId(u8),
    /// The id of this dispatch's first work-group in a dimension.
    FirstGroupId(u8),
    /// The launch's global offset; zero in an unused dimension.
    GlobalOffset(u8),
    /// The launch's global size; one in an unused dimension.
    GlobalSize(u8),
    /// The launch's number of work-groups, partial ones included.
    GroupCount(u8),
    /// The size of the launch's full work-groups.
    EnqueuedGroupSize(u8),
    /// The launch's number of dimensions.
    WorkDim,
    /// The device address of the program's [`Data`].
    ProgramData,
    /// The device address of [`library_data`](crate::library_data).
    LibraryData,
    /// The device address of the buffer that [`PrintfCall`] describes.
    Printf,
    /// The device address of [`Layout::spilled_bytes`] for each work-item of this dispatch, for its use alone.
    Spill,
    /// A property of the image at an argument index.
    Image(u32, ImageProperty),
    /// Something that the checks need.
    Check(crate::CheckInput),
}

/// What a kernel can ask about an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum ImageProperty {
    /// The width in pixels.
    Width,
    /// The height in pixels.
    Height,
    /// The depth in pixels.
    Depth,
    /// The number of images in an array.
    Layers,
    /// The `cl_channel_order`.
    ChannelOrder,
    /// The `cl_channel_type`.
    ChannelType,
}

/// The arguments of one `printf` call, the format first.
///
/// The buffer starts with two `u32`: the bytes of records reserved so far (initially zero) and the
/// bytes available for records. Records follow from offset eight. Each is the `u64` index of its call
/// plus one, then a `u64` for every lane of every argument, zero-extended. A record that does not fit
/// is reserved but not written, so a zeroed buffer ends at the first zero index. The format and `%s`
/// arguments are addresses within the program's [`Data`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PrintfCall {
    /// The type of each argument.
    pub args: Vec<PrintfArg>,
}

/// The type of one `printf` argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PrintfArg {
    /// The lanes hold floating-point numbers, not integers or addresses.
    pub float: bool,
    /// The size of one lane.
    pub bytes: u8,
    /// The number of lanes; one for a scalar.
    pub lanes: u8,
}

/// The initial contents of program-scope variables: one buffer for each program and device.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Data {
    /// The bytes, to be placed at a multiple of `align`.
    pub bytes: Vec<u8>,
    /// The alignment that the buffer's device address needs.
    pub align: u32,
    /// Offsets of `u64` values to which the buffer's device address must be added.
    pub relocations: Vec<u32>,
    /// The total size of the writable (`global`) variables.
    pub global_bytes: u64,
}

/// The values of a pipeline's specialization constants.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Specialization {
    /// The `u32` value of each constant, by id from zero.
    pub constants: Vec<u32>,
    /// The local memory that a work-group needs in all.
    pub local_bytes: u64,
}

/// The specialization constant with the size of local memory. Ids below it are the work-group size;
/// ids above it are the offsets of `local` arguments.
pub(crate) const LOCAL_BYTES_ID: u32 = 3;

/// Local memory is sized in whole units of its widest view.
pub(crate) const LOCAL_GRANULE: u32 = 16;

impl Layout {
    /// The specialization for a work-group size and the sizes of the `local` arguments, in order.
    /// Check `local_bytes` against the device's limit before making a pipeline from it.
    pub fn specialize(&self, group_size: [u32; 3], local_arg_bytes: &[u64]) -> Specialization {
        let mut constants = group_size.to_vec();
        constants.push(0);
        let mut end = u64::from(self.local_bytes);
        let locals = self.args.iter().filter(|arg| arg.local_align != 0);
        for (arg, &size) in locals.zip(local_arg_bytes) {
            let start = end.checked_next_multiple_of(arg.local_align.into()).unwrap_or(u64::MAX);
            constants.push(start as u32);
            end = start.saturating_add(size);
        }
        let rounded = end.clamp(1, 1 << 31).next_multiple_of(LOCAL_GRANULE.into());
        constants[LOCAL_BYTES_ID as usize] = rounded as u32;
        Specialization { constants, local_bytes: end }
    }
}
