//! What a device is and what it can do.

use std::str::FromStr;

use crate::{Error, MatrixProduct};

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

/// A device's identity and limits, after the [`Mask`].
#[derive(Clone, Debug)]
pub struct Properties {
    /// The name that the driver gives it.
    pub name: String,
    /// What it is.
    pub kind: DeviceKind,
    /// Its PCI or Khronos vendor id.
    pub vendor_id: u32,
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
    /// Multiprocessors or cores; one if the driver does not say.
    pub compute_units: u32,
    /// The size of the heap behind [`Memory::Device`](crate::Memory::Device).
    pub memory_bytes: u64,
    /// The largest device buffer.
    pub max_buffer_bytes: u64,
    /// The largest host or shared buffer.
    pub max_host_buffer_bytes: u64,
    /// Kernels reach [`Memory::Host`](crate::Memory::Host) as fast as device memory.
    pub unified_memory: bool,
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
    /// The tick of the device's clock, rounded up.
    pub timer_resolution_ns: u64,
    /// Image limits; `None` if storage images cannot be written without a format.
    pub images: Option<ImageLimits>,
    /// What it can share with other APIs and processes.
    pub external: crate::ExternalSupport,
    /// What shaders may use. All of it is enabled.
    pub features: Features,
    /// What `VK_KHR_cooperative_matrix` offers at sub-group scope.
    pub matrix_products: Vec<MatrixProduct>,
}

/// The drivers whose faults and strengths are known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Driver {
    /// NVIDIA's proprietary driver.
    Nvidia,
    /// Mesa's driver for CPUs.
    Lavapipe,
    /// Any other.
    #[default]
    Other,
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

/// What shaders may use beyond Vulkan 1.2, `bufferDeviceAddress` and `shaderInt64`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Features {
    /// `maxPushConstantsSize`, at most 256.
    pub push_constant_bytes: u32,
    /// `shaderInt8` with `storageBuffer8BitAccess`.
    pub int8: bool,
    /// `shaderInt16` with `storageBuffer16BitAccess`.
    pub int16: bool,
    /// `shaderFloat16`.
    pub float16: bool,
    /// `shaderFloat64`.
    pub float64: bool,
    /// `shaderBufferInt64Atomics` with `shaderSharedInt64Atomics`.
    pub int64_atomics: bool,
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
    /// Whose compiler it is.
    pub driver: Driver,
    /// What the driver is shown to do better than Vulkan promises may be relied on.
    pub beyond_vulkan: bool,
    /// Atomic addition of floats, and of doubles, in both buffers and workgroup memory.
    pub float_atomic_add: [bool; 2],
    /// `shaderSubgroupClock`.
    pub subgroup_clock: bool,
    /// `shaderDeviceClock`.
    pub device_clock: bool,
    /// With `shaderIntegerDotProduct`: whether signed, unsigned and mixed bytes have an instruction.
    pub dot_product: Option<[bool; 3]>,
    /// The size of every sub-group.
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
}

/// Abilities to hide, so that one device can stand in for lesser ones. The default hides nothing.
///
/// It parses from a comma-separated list of its fields' names, in which `minimal` means all of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mask {
    /// Hide `shaderFloat64`.
    pub fp64: bool,
    /// Hide 8- and 16-bit types.
    pub narrow: bool,
    /// Hide explicit layout of workgroup memory.
    pub layout: bool,
    /// Hide every other optional feature and extension.
    pub extras: bool,
    /// Lower limits: 128 bytes of push constants, 65,535 groups of 256, 16 KiB of local memory, and
    /// 256 MiB in one allocation.
    pub limits: bool,
    /// Treat device memory as out of the host's reach, as on a discrete GPU.
    pub unified: bool,
    /// Report one compute unit, so that a small range is enough to fill the device.
    pub units: bool,
}

impl Mask {
    /// A device that has only what is required.
    pub const MINIMAL: Mask = Mask {
        fp64: true,
        narrow: true,
        layout: true,
        extras: true,
        limits: true,
        unified: true,
        units: false,
    };
}

impl FromStr for Mask {
    type Err = Error;

    fn from_str(list: &str) -> Result<Mask, Error> {
        let mut mask = Mask::default();
        for name in list.split(',').map(str::trim).filter(|name| !name.is_empty()) {
            match name {
                "minimal" => mask = Mask { units: mask.units, ..Mask::MINIMAL },
                "fp64" => mask.fp64 = true,
                "narrow" => mask.narrow = true,
                "layout" => mask.layout = true,
                "extras" => mask.extras = true,
                "limits" => mask.limits = true,
                "unified" => mask.unified = true,
                "units" => mask.units = true,
                _ => {
                    return Err(Error::Invalid(
                        "a mask is a list of minimal, fp64, narrow, layout, extras, limits, unified and units",
                    ));
                }
            }
        }
        Ok(mask)
    }
}
