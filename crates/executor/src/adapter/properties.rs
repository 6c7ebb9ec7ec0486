//! What a device is and what it can do.

use super::{external::ExternalSupport, matrices::MatrixProduct, quirks::Quirks};
use crate::error::{Error, Result};

/// The kinds of device, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DeviceKind {
    /// A GPU with memory of its own.
    DiscreteGpu,
    /// A GPU beside the CPU, or a virtual one.
    IntegratedGpu,
    /// A driver that runs on the CPU.
    Cpu,
}

/// A device's identity and limits, after the [`Mask`](crate::Mask).
#[derive(Clone, Debug)]
pub struct Properties {
    /// The name that the driver gives it.
    pub name: String,
    /// What it is.
    pub kind: DeviceKind,
    /// The minor version of Vulkan that it is used at: 0, 1 or 2.
    pub vulkan_minor: u32,
    /// Its PCI or Khronos vendor id.
    pub vendor_id: u32,
    /// The vendor's name, if it is known.
    pub vendor: Option<&'static str>,
    /// The vendor's model id.
    pub device_id: u32,
    /// The driver's name and version, in the driver's words.
    pub driver: String,
    /// Identifies the device across processes and APIs.
    pub device_uuid: [u8; 16],
    /// Identifies the driver across processes and APIs.
    pub driver_uuid: [u8; 16],
    /// Changes whenever pipeline cache data stops being usable.
    pub pipeline_cache_uuid: [u8; 16],
    /// PCI domain, bus, device and function.
    pub pci_address: Option<[u32; 4]>,
    /// Multiprocessors or cores; one if neither the driver nor the kernel says.
    pub compute_units: u32,
    /// Its highest clock, if the kernel says.
    pub megahertz: Option<u32>,
    /// The size of the heap behind [`Memory::Device`](crate::Memory::Device).
    pub memory_bytes: u64,
    /// The largest device buffer.
    pub max_buffer_bytes: u64,
    /// The largest host or shared buffer.
    pub max_host_buffer_bytes: u64,
    /// Kernels reach [`Memory::Host`](crate::Memory::Host) as fast as device memory.
    pub unified_memory: bool,
    /// How many batches can run side by side, each on a queue of its own. A device that is masked as discrete has
    /// several on one queue, so that they are tested.
    pub streams: usize,
    /// [`Memory::Shared`](crate::Memory::Shared) is available.
    pub shared_memory: bool,
    /// Workgroup memory for one work-group.
    pub local_memory_bytes: u32,
    /// Work-items in a work-group.
    pub max_group_invocations: u32,
    /// Work-items in each dimension of a work-group.
    pub max_group_size: [u32; 3],
    /// Work-groups in each dimension of a dispatch.
    pub max_group_count: [u32; 3],
    /// The sizes of sub-group that a pipeline may ask for, smallest first. [`Features::subgroup_size`] is one.
    pub subgroup_sizes: Vec<u32>,
    /// Sub-groups in a work-group, for a pipeline that asks for their size.
    pub max_group_subgroups: u32,
    /// The tick of the device's clock, rounded up.
    pub timer_resolution_ns: u64,
    /// Image limits; `None` if storage images cannot be written without a format.
    pub images: Option<ImageLimits>,
    /// What it can share with other APIs and processes.
    pub external: ExternalSupport,
    /// What shaders may use. All of it is enabled.
    pub features: Features,
    /// What `VK_KHR_cooperative_matrix` offers at sub-group scope.
    pub matrix_products: Vec<MatrixProduct>,
    /// Where the driver is known to do worse than Vulkan promises, or better.
    pub quirks: Quirks,
}

/// The largest images, and how many a pipeline may bind.
#[derive(Clone, Copy, Debug)]
pub struct ImageLimits {
    /// The width of a 1D image, and the width and height of a 2D one.
    pub max_2d: u32,
    /// Each dimension of a 3D image.
    pub max_3d: u32,
    /// The layers of an array.
    pub max_layers: u32,
    /// The pixels of a texel buffer.
    pub max_buffer_pixels: u32,
    /// Sampled images and uniform texel buffers in a pipeline.
    pub max_sampled: u32,
    /// Storage images and storage texel buffers in a pipeline.
    pub max_storage: u32,
    /// The alignment of a texel buffer's offset.
    pub buffer_alignment: u64,
    /// `shaderStorageImageReadWithoutFormat`, for the device or for its common formats.
    pub read_write: bool,
}

/// What shaders may use beyond Vulkan 1.2 and `bufferDeviceAddress`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Features {
    /// `maxPushConstantsSize`, at most 256.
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
    /// `shaderSharedInt64Atomics` as well.
    pub local_int64_atomics: bool,
    /// `VK_KHR_workgroup_memory_explicit_layout`, with its 8- and 16-bit access.
    pub explicit_local_layout: bool,
    /// `vulkanMemoryModel` with `vulkanMemoryModelDeviceScope`.
    pub memory_model: bool,
    /// `VK_KHR_shader_maximal_reconvergence`.
    pub maximal_reconvergence: bool,
    /// `scalarBlockLayout`.
    pub scalar_block_layout: bool,
    /// `VK_KHR_shader_fma`, for 16-, 32- and 64-bit floats.
    pub shader_fma: [bool; 3],
    /// What the driver is shown to do better than Vulkan promises may be relied on.
    pub beyond_vulkan: bool,
    /// Atomic addition of floats, and of doubles, in buffers.
    pub float_atomic_add: [bool; 2],
    /// The same in workgroup memory.
    pub local_float_atomic_add: [bool; 2],
    /// `shaderSubgroupClock`.
    pub subgroup_clock: bool,
    /// `shaderDeviceClock`.
    pub device_clock: bool,
    /// With `shaderIntegerDotProduct`: whether signed, unsigned and mixed bytes have an instruction.
    pub dot_product: Option<[bool; 3]>,
    /// The usual size of a sub-group.
    pub subgroup_size: u32,
    /// The sub-group operations beyond the basic ones.
    pub subgroup: SubgroupOperations,
    /// Float controls for 16-, 32- and 64-bit floats.
    pub float_controls: [FloatControls; 3],
}

/// The `GroupNonUniform` capabilities of compute shaders.
#[derive(Clone, Copy, Debug, Default)]
pub struct SubgroupOperations {
    /// `GroupNonUniformVote`.
    pub vote: bool,
    /// `GroupNonUniformArithmetic`.
    pub arithmetic: bool,
    /// `GroupNonUniformBallot`.
    pub ballot: bool,
    /// `GroupNonUniformShuffle`.
    pub shuffle: bool,
    /// `GroupNonUniformShuffleRelative`.
    pub shuffle_relative: bool,
    /// `GroupNonUniformClustered`.
    pub clustered: bool,
    /// `shaderSubgroupExtendedTypes`.
    pub extended_types: bool,
}

/// The execution modes that a device accepts for one float width.
#[derive(Clone, Copy, Debug, Default)]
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

const HEADER_WORDS: usize = 5;
/// The largest id bound that every consumer of SPIR-V must accept.
const MAX_ID_BOUND: u32 = (1 << 22) - 1;
/// The first word of an `OpCapability`.
const OP_CAPABILITY: u32 = 2 << 16 | 17;

impl Properties {
    /// Work-items in a work-group, for a pipeline that asks for sub-groups of this size, or leaves that open.
    pub fn group_invocations_at(&self, subgroup_size: Option<u32>) -> u32 {
        let most = subgroup_size.map_or(u32::MAX, |size| size.saturating_mul(self.max_group_subgroups));
        self.max_group_invocations.min(most)
    }

    /// Fails if a shader is too large, or declares an optional operation that the device lacks. SPIR-V
    /// programs can use what OpenCL C would not offer. Drivers need not check, and many crash.
    pub fn check_shader(&self, spirv: &[u32]) -> Result<()> {
        let Some(([.., id_bound, _], rest)) = spirv.split_first_chunk::<HEADER_WORDS>() else {
            return Err(Error::Invalid("a shader has no header"));
        };
        if *id_bound > MAX_ID_BOUND {
            return Err(Error::Unsupported("shaders with 2^22 or more ids"));
        }
        let subgroup = self.features.subgroup;
        for [_, capability] in rest.as_chunks().0.iter().take_while(|[first, _]| *first == OP_CAPABILITY) {
            let (present, what) = match capability {
                12 => (self.features.int64_atomics, "64-bit atomics"),
                55 => (self.images.is_some_and(|images| images.read_write), "read-write images"),
                56 => (self.images.is_some(), "images"),
                62 => (subgroup.vote, "sub-group votes"),
                63 => (subgroup.arithmetic, "sub-group arithmetic"),
                64 => (subgroup.ballot, "sub-group ballots"),
                65 => (subgroup.shuffle, "sub-group shuffles"),
                66 => (subgroup.shuffle_relative, "relative sub-group shuffles"),
                67 => (subgroup.clustered, "clustered sub-group operations"),
                _ => continue,
            };
            if !present {
                return Err(Error::Unsupported(what));
            }
        }
        Ok(())
    }
}
