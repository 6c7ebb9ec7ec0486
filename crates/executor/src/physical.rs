//! Reads what a Vulkan device offers, and decides what to enable.

use std::{ffi::CStr, ptr};

use ash::{amd, arm, ext, khr, nv, vk};

use crate::{
    DeviceKind, Driver, Features, FloatControls, ImageLimits, MIB, Mask, Properties, Result,
    SubgroupOperations, instance::Refusal, matrices,
};

/// The first release of lavapipe that is known to finish long loops.
pub(crate) const TRUSTED_LAVAPIPE: u32 = vk::make_api_version(0, 26, 2, 0);

/// Extensions that are enabled wherever they exist.
const OPTIONAL_EXTENSIONS: &[&CStr] = &[
    ext::calibrated_timestamps::NAME,
    ext::map_memory_placed::NAME,
    ext::shader_atomic_float::NAME,
    ext::subgroup_size_control::NAME,
    khr::cooperative_matrix::NAME,
    khr::format_feature_flags2::NAME,
    khr::maintenance4::NAME,
    khr::map_memory2::NAME,
    khr::shader_clock::NAME,
    khr::shader_integer_dot_product::NAME,
    khr::shader_maximal_reconvergence::NAME,
    khr::workgroup_memory_explicit_layout::NAME,
    ShaderFmaFeatures::EXTENSION,
];

/// `VkPhysicalDeviceShaderFmaFeaturesKHR`, which is newer than ash.
#[derive(Clone, Copy)]
#[repr(C)]
struct ShaderFmaFeatures {
    header: vk::BaseOutStructure<'static>,
    /// For 16-, 32- and 64-bit floats.
    widths: [vk::Bool32; 3],
}

impl ShaderFmaFeatures {
    const EXTENSION: &CStr = c"VK_KHR_shader_fma";

    fn new(widths: [vk::Bool32; 3]) -> ShaderFmaFeatures {
        let s_type = vk::StructureType::from_raw(1_000_579_000);
        ShaderFmaFeatures { header: vk::BaseOutStructure { s_type, ..Default::default() }, widths }
    }
}

impl Default for ShaderFmaFeatures {
    fn default() -> ShaderFmaFeatures {
        ShaderFmaFeatures::new([0; 3])
    }
}

// SAFETY: the structure has the layout of the extension's, which extends this one.
unsafe impl vk::ExtendsPhysicalDeviceFeatures2 for ShaderFmaFeatures {}
// SAFETY: likewise.
unsafe impl vk::ExtendsDeviceCreateInfo for ShaderFmaFeatures {}

/// A usable device, before a logical device is made from it.
pub(crate) struct Physical {
    pub entry: &'static ash::Entry,
    pub instance: &'static ash::Instance,
    pub raw: vk::PhysicalDevice,
    pub properties: Properties,
    pub driver_id: vk::DriverId,
    pub driver_version: u32,
    pub limits: vk::PhysicalDeviceLimits,
    pub memory: vk::PhysicalDeviceMemoryProperties,
    pub queue_family: u32,
    pub timestamp_bits: u32,
    /// Device buffers above this size are bound sparsely.
    pub max_allocation: u64,
    /// Large copies within the device's memory are left to our shaders: NVIDIA's copy engines are made
    /// for the bus, and are several times slower.
    pub copies_by_shader: bool,
    pub shared: Sharing,
    /// The memory type through which the host can reach all of the device's own memory.
    pub aperture: Option<usize>,
    /// Pipelines must ask for the sub-group size, because the driver has a choice.
    pub pin_subgroup_size: bool,
    pub enabled: Enabled,
}

/// How memory comes to have one address for both host and device.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sharing {
    None,
    /// Device addresses are host addresses.
    Natural,
    /// It is mapped at its device address, in multiples of this size.
    Placed(u64),
}

/// The extensions and features of the logical device. No structure is chained to another.
#[derive(Clone, Default)]
pub(crate) struct Enabled {
    extensions: Vec<&'static CStr>,
    pub core: vk::PhysicalDeviceFeatures,
    v11: vk::PhysicalDeviceVulkan11Features<'static>,
    v12: vk::PhysicalDeviceVulkan12Features<'static>,
    layout: vk::PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR<'static>,
    reconvergence: vk::PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR<'static>,
    size_control: vk::PhysicalDeviceSubgroupSizeControlFeatures<'static>,
    placed: vk::PhysicalDeviceMapMemoryPlacedFeaturesEXT<'static>,
    maintenance4: vk::PhysicalDeviceMaintenance4Features<'static>,
    float_atomics: vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT<'static>,
    clock: vk::PhysicalDeviceShaderClockFeaturesKHR<'static>,
    dot_product: vk::PhysicalDeviceShaderIntegerDotProductFeatures<'static>,
    matrix: vk::PhysicalDeviceCooperativeMatrixFeaturesKHR<'static>,
    fma: ShaderFmaFeatures,
}

/// Chains the structures of an [`Enabled`] whose extensions it lists to the head of a Vulkan chain.
macro_rules! chain_features {
    ($head:expr, $enabled:ident) => {{
        let mut head = $head.push_next(&mut $enabled.v11).push_next(&mut $enabled.v12);
        chain_features!(head, $enabled, layout if khr::workgroup_memory_explicit_layout::NAME);
        chain_features!(head, $enabled, reconvergence if khr::shader_maximal_reconvergence::NAME);
        chain_features!(head, $enabled, size_control if ext::subgroup_size_control::NAME);
        chain_features!(head, $enabled, placed if ext::map_memory_placed::NAME);
        chain_features!(head, $enabled, maintenance4 if khr::maintenance4::NAME);
        chain_features!(head, $enabled, float_atomics if ext::shader_atomic_float::NAME);
        chain_features!(head, $enabled, clock if khr::shader_clock::NAME);
        chain_features!(head, $enabled, dot_product if khr::shader_integer_dot_product::NAME);
        chain_features!(head, $enabled, matrix if khr::cooperative_matrix::NAME);
        chain_features!(head, $enabled, fma if ShaderFmaFeatures::EXTENSION);
        head
    }};
    ($head:ident, $enabled:ident, $field:ident if $name:expr) => {
        if $enabled.extensions.contains(&$name) {
            $head = $head.push_next(&mut $enabled.$field);
        }
    };
}

impl Enabled {
    pub fn has(&self, extension: &CStr) -> bool {
        self.extensions.contains(&extension)
    }

    /// Picks the features that we use from those that are offered.
    fn choose(instance: &ash::Instance, raw: vk::PhysicalDevice, offered: &Offered, mask: Mask) -> Enabled {
        let hidden = |name| match name == khr::workgroup_memory_explicit_layout::NAME {
            true => mask.layout,
            false => mask.extras,
        };
        let extensions = OPTIONAL_EXTENSIONS
            .iter()
            .copied()
            .chain(crate::external::EXTENSIONS)
            .filter(|&name| offered.has(name) && !hidden(name))
            .collect();
        let mut all = Enabled { extensions, ..Enabled::default() };
        let mut head = chain_features!(vk::PhysicalDeviceFeatures2::default(), all);
        // SAFETY: the device is Vulkan 1.2, and has the extension of each chained structure.
        unsafe { instance.get_physical_device_features2(raw, &mut head) };
        let (core, v11, v12) = (head.features, all.v11, all.v12);

        let extra = |feature: vk::Bool32| feature != 0 && !mask.extras;
        let int8 = v12.shader_int8 & v12.storage_buffer8_bit_access != 0 && !mask.narrow;
        let int16 = core.shader_int16 & v11.storage_buffer16_bit_access != 0 && !mask.narrow;
        let atomics = extra(v12.shader_buffer_int64_atomics & v12.shader_shared_int64_atomics);
        let memory_model = extra(v12.vulkan_memory_model & v12.vulkan_memory_model_device_scope);
        all.core = vk::PhysicalDeviceFeatures {
            shader_int64: core.shader_int64,
            shader_int16: int16.into(),
            shader_float64: (core.shader_float64 != 0 && !mask.fp64).into(),
            shader_storage_image_extended_formats: core.shader_storage_image_extended_formats,
            shader_storage_image_read_without_format: core.shader_storage_image_read_without_format,
            shader_storage_image_write_without_format: core.shader_storage_image_write_without_format,
            sparse_binding: extra(core.sparse_binding).into(),
            ..Default::default()
        };
        all.v11 = vk::PhysicalDeviceVulkan11Features::default().storage_buffer16_bit_access(int16);
        all.v12 = vk::PhysicalDeviceVulkan12Features::default()
            .buffer_device_address(v12.buffer_device_address != 0)
            .timeline_semaphore(v12.timeline_semaphore != 0)
            .host_query_reset(v12.host_query_reset != 0)
            .shader_int8(int8)
            .storage_buffer8_bit_access(int8)
            .shader_float16(v12.shader_float16 != 0 && !mask.narrow)
            .shader_buffer_int64_atomics(atomics)
            .shader_shared_int64_atomics(atomics)
            .vulkan_memory_model(memory_model)
            .vulkan_memory_model_device_scope(memory_model)
            .scalar_block_layout(extra(v12.scalar_block_layout))
            .shader_subgroup_extended_types(v12.shader_subgroup_extended_types != 0)
            .subgroup_broadcast_dynamic_id(v12.subgroup_broadcast_dynamic_id != 0);
        all.layout.p_next = ptr::null_mut();
        all.reconvergence.p_next = ptr::null_mut();
        all.size_control.p_next = ptr::null_mut();
        all.placed.p_next = ptr::null_mut();
        all.maintenance4.p_next = ptr::null_mut();
        all.clock.p_next = ptr::null_mut();
        all.dot_product.p_next = ptr::null_mut();
        all.fma = ShaderFmaFeatures::new(all.fma.widths);
        all.float_atomics = vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT {
            p_next: ptr::null_mut(),
            sparse_image_float32_atomics: 0,
            sparse_image_float32_atomic_add: 0,
            ..all.float_atomics
        };
        all.matrix = vk::PhysicalDeviceCooperativeMatrixFeaturesKHR::default().cooperative_matrix(
            all.matrix.cooperative_matrix & all.size_control.compute_full_subgroups != 0 && memory_model,
        );
        all
    }
}

/// The properties that a device reports. Those of an extension that it lacks are zero.
#[derive(Default)]
struct Offered {
    extensions: Vec<vk::ExtensionProperties>,
    v11: vk::PhysicalDeviceVulkan11Properties<'static>,
    v12: vk::PhysicalDeviceVulkan12Properties<'static>,
    size_control: vk::PhysicalDeviceSubgroupSizeControlProperties<'static>,
    maintenance4: vk::PhysicalDeviceMaintenance4Properties<'static>,
    placed: vk::PhysicalDeviceMapMemoryPlacedPropertiesEXT<'static>,
    dot_product: vk::PhysicalDeviceShaderIntegerDotProductProperties<'static>,
    pci: vk::PhysicalDevicePCIBusInfoPropertiesEXT<'static>,
    nvidia: vk::PhysicalDeviceShaderSMBuiltinsPropertiesNV<'static>,
    amd: vk::PhysicalDeviceShaderCoreProperties2AMD<'static>,
    arm: vk::PhysicalDeviceShaderCoreBuiltinsPropertiesARM<'static>,
}

impl Offered {
    fn has(&self, name: &CStr) -> bool {
        self.extensions.iter().any(|extension| extension.extension_name_as_c_str() == Ok(name))
    }

    fn read(instance: &ash::Instance, raw: vk::PhysicalDevice) -> Result<Offered> {
        // SAFETY: `raw` came from `instance`.
        let extensions = unsafe { instance.enumerate_device_extension_properties(raw) }?;
        let listed = Offered { extensions, ..Offered::default() };
        let mut all = Offered::default();
        let mut head =
            vk::PhysicalDeviceProperties2::default().push_next(&mut all.v11).push_next(&mut all.v12);
        let optional: [(_, &mut dyn vk::ExtendsPhysicalDeviceProperties2); _] = [
            (khr::shader_integer_dot_product::NAME, &mut all.dot_product),
            (ext::subgroup_size_control::NAME, &mut all.size_control),
            (khr::maintenance4::NAME, &mut all.maintenance4),
            (ext::map_memory_placed::NAME, &mut all.placed),
            (ext::pci_bus_info::NAME, &mut all.pci),
            (nv::shader_sm_builtins::NAME, &mut all.nvidia),
            (amd::shader_core_properties2::NAME, &mut all.amd),
            (arm::shader_core_builtins::NAME, &mut all.arm),
        ];
        for (name, structure) in optional {
            if listed.has(name) {
                head = head.push_next(structure);
            }
        }
        // SAFETY: the device is Vulkan 1.2, and has the extension of each chained structure.
        unsafe { instance.get_physical_device_properties2(raw, &mut head) };
        Ok(Offered { extensions: listed.extensions, ..all })
    }

    fn compute_units(&self, kind: DeviceKind) -> u32 {
        if kind == DeviceKind::Cpu {
            return std::thread::available_parallelism().map_or(1, |cores| cores.get() as u32);
        }
        self.nvidia
            .shader_sm_count
            .max(self.amd.active_compute_unit_count)
            .max(self.arm.shader_core_count)
            .max(1)
    }

    fn float_controls(&self) -> [FloatControls; 3] {
        // A mode that cannot be set for one width alone is offered only if its partners have it too.
        let tie = |[half, single, double]: [vk::Bool32; 3], independence| match independence {
            vk::ShaderFloatControlsIndependence::ALL => [half, single, double],
            vk::ShaderFloatControlsIndependence::TYPE_32_ONLY => [half & double, single, half & double],
            _ => [half & single & double; 3],
        };
        let v12 = &self.v12;
        let special_values = [
            v12.shader_signed_zero_inf_nan_preserve_float16,
            v12.shader_signed_zero_inf_nan_preserve_float32,
            v12.shader_signed_zero_inf_nan_preserve_float64,
        ];
        let denormals = [
            v12.shader_denorm_preserve_float16,
            v12.shader_denorm_preserve_float32,
            v12.shader_denorm_preserve_float64,
        ];
        let round_to_even = [
            v12.shader_rounding_mode_rte_float16,
            v12.shader_rounding_mode_rte_float32,
            v12.shader_rounding_mode_rte_float64,
        ];
        let denormals = tie(denormals, v12.denorm_behavior_independence);
        let round_to_even = tie(round_to_even, v12.rounding_mode_independence);
        [0, 1, 2].map(|width| FloatControls {
            special_values: special_values[width] != 0,
            denormals: denormals[width] != 0,
            round_to_even: round_to_even[width] != 0,
        })
    }

    fn features(&self, enabled: &Enabled, limits: &vk::PhysicalDeviceLimits, mask: Mask) -> Features {
        use vk::{DriverId, SubgroupFeatureFlags as Operations};
        let (v12, layout, atomics) = (&enabled.v12, &enabled.layout, &enabled.float_atomics);
        let can = |operation| self.v11.subgroup_supported_operations.contains(operation) && !mask.extras;
        Features {
            push_constant_bytes: limits.max_push_constants_size.min(256),
            int8: v12.shader_int8 != 0,
            int16: enabled.core.shader_int16 != 0,
            float16: v12.shader_float16 != 0,
            float64: enabled.core.shader_float64 != 0,
            int64_atomics: v12.shader_buffer_int64_atomics != 0,
            explicit_local_layout: layout.workgroup_memory_explicit_layout != 0
                && layout.workgroup_memory_explicit_layout8_bit_access != 0
                && layout.workgroup_memory_explicit_layout16_bit_access != 0,
            memory_model: v12.vulkan_memory_model != 0,
            maximal_reconvergence: enabled.reconvergence.shader_maximal_reconvergence != 0,
            scalar_block_layout: v12.scalar_block_layout != 0,
            shader_fma: enabled.fma.widths.map(|feature| feature != 0),
            driver: match self.v12.driver_id {
                DriverId::NVIDIA_PROPRIETARY => Driver::Nvidia,
                DriverId::MESA_LLVMPIPE => Driver::Lavapipe,
                _ => Driver::Other,
            },
            beyond_vulkan: !mask.extras,
            float_atomic_add: [
                atomics.shader_buffer_float32_atomic_add & atomics.shader_shared_float32_atomic_add != 0,
                atomics.shader_buffer_float64_atomic_add & atomics.shader_shared_float64_atomic_add != 0,
            ],
            subgroup_clock: enabled.clock.shader_subgroup_clock != 0,
            device_clock: enabled.clock.shader_device_clock != 0,
            dot_product: (enabled.dot_product.shader_integer_dot_product != 0).then_some([
                self.dot_product.integer_dot_product4x8_bit_packed_signed_accelerated != 0,
                self.dot_product.integer_dot_product4x8_bit_packed_unsigned_accelerated != 0,
                self.dot_product.integer_dot_product4x8_bit_packed_mixed_signedness_accelerated != 0,
            ]),
            subgroup_size: self.v11.subgroup_size,
            subgroup: SubgroupOperations {
                vote: can(Operations::VOTE),
                arithmetic: can(Operations::ARITHMETIC),
                ballot: can(Operations::BALLOT),
                shuffle: can(Operations::SHUFFLE),
                shuffle_relative: can(Operations::SHUFFLE_RELATIVE),
                clustered: can(Operations::CLUSTERED),
                extended_types: v12.shader_subgroup_extended_types != 0,
            },
            float_controls: self.float_controls(),
        }
    }
}

fn text(field: std::result::Result<&CStr, std::ffi::FromBytesUntilNulError>) -> String {
    field.unwrap_or_default().to_string_lossy().into_owned()
}

fn lower_limits(limits: &mut vk::PhysicalDeviceLimits) {
    limits.max_push_constants_size = 128;
    limits.max_compute_shared_memory_size = 16 << 10;
    limits.max_compute_work_group_count = [65_535; 3];
    limits.max_compute_work_group_invocations = limits.max_compute_work_group_invocations.min(256);
    limits.max_storage_buffer_range = 1 << 27;
}

fn image_limits(enabled: &Enabled, limits: &vk::PhysicalDeviceLimits) -> Option<ImageLimits> {
    (enabled.core.shader_storage_image_write_without_format != 0).then(|| ImageLimits {
        max_2d: limits.max_image_dimension2_d.min(limits.max_image_dimension1_d),
        max_3d: limits.max_image_dimension3_d,
        max_layers: limits.max_image_array_layers,
        max_buffer_pixels: limits.max_texel_buffer_elements,
        max_sampled: limits.max_per_stage_descriptor_sampled_images.min(256),
        max_storage: limits.max_per_stage_descriptor_storage_images.min(64),
        buffer_alignment: limits.min_texel_buffer_offset_alignment,
        read_write: enabled.core.shader_storage_image_read_without_format != 0
            || enabled.has(khr::format_feature_flags2::NAME),
    })
}

/// The first memory type with these properties among those allowed.
pub(crate) fn memory_type(
    memory: &vk::PhysicalDeviceMemoryProperties,
    allowed: u32,
    flags: vk::MemoryPropertyFlags,
) -> Option<usize> {
    let mut types = memory.memory_types_as_slice().iter().enumerate();
    types.position(|(index, kind)| allowed >> index & 1 != 0 && kind.property_flags.contains(flags))
}

/// Host memory that needs no flushes and is fast to read.
pub(crate) const HOST_MEMORY: vk::MemoryPropertyFlags = vk::MemoryPropertyFlags::from_raw(
    vk::MemoryPropertyFlags::HOST_VISIBLE.as_raw()
        | vk::MemoryPropertyFlags::HOST_COHERENT.as_raw()
        | vk::MemoryPropertyFlags::HOST_CACHED.as_raw(),
);

impl Physical {
    /// Describes a device, or says why it cannot be used.
    pub fn probe(
        entry: &'static ash::Entry,
        instance: &'static ash::Instance,
        raw: vk::PhysicalDevice,
        mask: Mask,
    ) -> std::result::Result<Physical, Refusal> {
        // SAFETY: `raw` came from `instance`, and these are Vulkan 1.0 queries.
        let (basic, memory, families) = unsafe {
            (
                instance.get_physical_device_properties(raw),
                instance.get_physical_device_memory_properties(raw),
                instance.get_physical_device_queue_family_properties(raw),
            )
        };
        let name = text(basic.device_name_as_c_str());
        let refuse = |reason: &str| format!("{name} is not used: {reason}");
        if basic.api_version < vk::API_VERSION_1_2 {
            return Err(refuse("it lacks Vulkan 1.2").into());
        }
        let offered = Offered::read(instance, raw)
            .map_err(|error| Refusal::after(error, refuse(&error.to_string())))?;
        let enabled = Enabled::choose(instance, raw, &offered, mask);
        for (feature, present) in [
            ("bufferDeviceAddress", enabled.v12.buffer_device_address),
            ("shaderInt64", enabled.core.shader_int64),
            ("timelineSemaphore", enabled.v12.timeline_semaphore),
            ("hostQueryReset", enabled.v12.host_query_reset),
        ] {
            if present == 0 {
                return Err(refuse(&format!("it lacks {feature}")).into());
            }
        }
        // A queue without graphics answers sooner, and does not hold up the desktop.
        let (family, queue_family) = families
            .iter()
            .zip(0..)
            .filter(|(family, _)| family.queue_flags.contains(vk::QueueFlags::COMPUTE))
            .min_by_key(|(family, _)| {
                (family.timestamp_valid_bits == 0, family.queue_flags.contains(vk::QueueFlags::GRAPHICS))
            })
            .ok_or_else(|| refuse("it has no compute queue"))?;

        let kind = match basic.device_type {
            vk::PhysicalDeviceType::DISCRETE_GPU => DeviceKind::DiscreteGpu,
            vk::PhysicalDeviceType::CPU => DeviceKind::Cpu,
            _ => DeviceKind::IntegratedGpu,
        };
        let mut limits = basic.limits;
        let max_buffer = match offered.maintenance4.max_buffer_size {
            0 => offered.v11.max_memory_allocation_size,
            size => size,
        };
        let mut max_allocation = offered.v11.max_memory_allocation_size.min(max_buffer);
        if mask.limits {
            lower_limits(&mut limits);
            max_allocation = max_allocation.min(256 * MIB);
        }
        max_allocation -= max_allocation % (2 * MIB);
        let sparse =
            enabled.core.sparse_binding != 0 && family.queue_flags.contains(vk::QueueFlags::SPARSE_BINDING);
        let max_sparse = if sparse { max_buffer.min(limits.sparse_address_space_size) } else { 0 };
        let heap_bytes = |flags| {
            memory_type(&memory, !0, flags)
                .map_or(0, |index| memory.memory_heaps[memory.memory_types[index].heap_index as usize].size)
        };
        let memory_bytes = heap_bytes(vk::MemoryPropertyFlags::DEVICE_LOCAL);
        let host_bytes =
            heap_bytes(vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT);
        let cached = memory_type(&memory, !0, HOST_MEMORY).is_some();
        let shared = if offered.v12.driver_id == vk::DriverId::MESA_LLVMPIPE && !mask.extras {
            Sharing::Natural
        } else if enabled.placed.memory_map_placed != 0 && cached {
            Sharing::Placed(offered.placed.min_placed_memory_map_alignment)
        } else {
            Sharing::None
        };

        // Masked lavapipe takes the routes that are meant for NVIDIA, so that they are tested.
        let like_nvidia =
            matches!(offered.v12.driver_id, vk::DriverId::NVIDIA_PROPRIETARY | vk::DriverId::MESA_LLVMPIPE)
                && !mask.extras;
        let mapped = vk::MemoryPropertyFlags::DEVICE_LOCAL
            | vk::MemoryPropertyFlags::HOST_VISIBLE
            | vk::MemoryPropertyFlags::HOST_COHERENT;
        let unified_memory = kind != DeviceKind::DiscreteGpu && cached && !mask.unified;
        // NVIDIA's aperture shows what a finished batch wrote with no barrier for the host. Vulkan does not
        // promise that, and the barrier would cost most of the gain.
        let aperture = memory_type(&memory, !0, mapped)
            .filter(|_| like_nvidia && heap_bytes(mapped) == memory_bytes && !unified_memory);

        let control = &offered.size_control;
        let pin_subgroup_size = enabled.size_control.subgroup_size_control != 0
            && control.required_subgroup_size_stages.contains(vk::ShaderStageFlags::COMPUTE)
            && control.min_subgroup_size != control.max_subgroup_size;
        let mut invocations = limits.max_compute_work_group_invocations;
        if pin_subgroup_size {
            let most = control.max_compute_workgroup_subgroups.saturating_mul(offered.v11.subgroup_size);
            invocations = invocations.min(most);
        }
        let (v12, pci) = (&offered.v12, &offered.pci);
        let properties = Properties {
            name: name.clone(),
            kind,
            vendor_id: basic.vendor_id,
            device_id: basic.device_id,
            driver: format!("{} {}", text(v12.driver_name_as_c_str()), text(v12.driver_info_as_c_str())),
            device_uuid: offered.v11.device_uuid,
            driver_uuid: offered.v11.driver_uuid,
            pipeline_cache_uuid: basic.pipeline_cache_uuid,
            pci_address: offered.has(ext::pci_bus_info::NAME).then_some([
                pci.pci_domain,
                pci.pci_bus,
                pci.pci_device,
                pci.pci_function,
            ]),
            compute_units: if mask.units { 1 } else { offered.compute_units(kind) },
            memory_bytes,
            max_buffer_bytes: max_allocation.max(max_sparse).min(memory_bytes),
            max_host_buffer_bytes: max_allocation.min(host_bytes),
            unified_memory,
            shared_memory: shared != Sharing::None,
            local_memory_bytes: limits.max_compute_shared_memory_size,
            max_group_invocations: invocations,
            max_group_size: limits.max_compute_work_group_size.map(|size| size.min(invocations)),
            max_group_count: limits.max_compute_work_group_count,
            timer_resolution_ns: (limits.timestamp_period.ceil() as u64).max(1),
            images: image_limits(&enabled, &limits),
            external: crate::ExternalSupport::probe(instance, raw, &enabled),
            features: offered.features(&enabled, &limits, mask),
            matrix_products: match enabled.matrix.cooperative_matrix {
                0 => Vec::new(),
                _ => matrices::products(entry, instance, raw),
            },
        };
        Ok(Physical {
            entry,
            instance,
            raw,
            properties,
            driver_id: v12.driver_id,
            driver_version: basic.driver_version,
            limits,
            memory,
            queue_family,
            timestamp_bits: family.timestamp_valid_bits,
            max_allocation,
            copies_by_shader: !unified_memory && like_nvidia,
            shared,
            aperture,
            pin_subgroup_size,
            enabled,
        })
    }

    /// Makes a logical device with one queue.
    pub fn create_device(&self) -> Result<ash::Device> {
        let queues = [vk::DeviceQueueCreateInfo::default()
            .queue_family_index(self.queue_family)
            .queue_priorities(&[1.0])];
        let names: Vec<_> = self.enabled.extensions.iter().map(|name| name.as_ptr()).collect();
        let mut enabled = self.enabled.clone();
        let info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_extension_names(&names)
            .enabled_features(&self.enabled.core);
        let info = chain_features!(info, enabled);
        // SAFETY: the device offered each of these extensions and features, and the queue family.
        Ok(unsafe { self.instance.create_device(self.raw, &info, None) }?)
    }
}
