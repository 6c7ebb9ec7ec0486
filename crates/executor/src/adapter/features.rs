//! Decides which extensions and features to enable.

use std::{ffi::CStr, ptr};

use ash::{ext, khr, vk};

use super::{instance::PhysicalDevice, mask::Mask, promoted};
use crate::error::Result;

/// Extensions that are enabled wherever they exist.
const OPTIONAL_EXTENSIONS: &[&CStr] = &[
    ext::calibrated_timestamps::NAME,
    ext::external_memory_dma_buf::NAME,
    ext::external_memory_host::NAME,
    ext::map_memory_placed::NAME,
    ext::queue_family_foreign::NAME,
    ext::shader_atomic_float::NAME,
    ext::subgroup_size_control::NAME,
    khr::cooperative_matrix::NAME,
    khr::external_memory_fd::NAME,
    khr::external_semaphore_fd::NAME,
    khr::format_feature_flags2::NAME,
    khr::maintenance4::NAME,
    khr::map_memory2::NAME,
    khr::pipeline_executable_properties::NAME,
    khr::shader_clock::NAME,
    khr::shader_integer_dot_product::NAME,
    khr::shader_maximal_reconvergence::NAME,
    khr::workgroup_memory_explicit_layout::NAME,
    ShaderFmaFeatures::EXTENSION,
];

/// `VkPhysicalDeviceShaderFmaFeaturesKHR`, which is newer than ash.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct ShaderFmaFeatures {
    header: vk::BaseOutStructure<'static>,
    /// For 16-, 32- and 64-bit floats.
    pub widths: [vk::Bool32; 3],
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

/// The extensions and features of the logical device. No structure is chained to another.
#[derive(Clone, Default)]
pub(crate) struct Enabled {
    extensions: Vec<&'static CStr>,
    pub core: vk::PhysicalDeviceFeatures,
    v11: vk::PhysicalDeviceVulkan11Features<'static>,
    pub(super) v12: vk::PhysicalDeviceVulkan12Features<'static>,
    pub(super) layout: vk::PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR<'static>,
    pub(super) reconvergence: vk::PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR<'static>,
    pub(super) size_control: vk::PhysicalDeviceSubgroupSizeControlFeatures<'static>,
    pub(super) placed: vk::PhysicalDeviceMapMemoryPlacedFeaturesEXT<'static>,
    maintenance4: vk::PhysicalDeviceMaintenance4Features<'static>,
    pub(super) float_atomics: vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT<'static>,
    pub(super) clock: vk::PhysicalDeviceShaderClockFeaturesKHR<'static>,
    pub(super) dot_product: vk::PhysicalDeviceShaderIntegerDotProductFeatures<'static>,
    pub(super) matrix: vk::PhysicalDeviceCooperativeMatrixFeaturesKHR<'static>,
    pub(super) fma: ShaderFmaFeatures,
    statistics: vk::PhysicalDevicePipelineExecutablePropertiesFeaturesKHR<'static>,
}

/// Chains the structures of an [`Enabled`] whose extensions it lists to the head of a Vulkan chain. Before Vulkan 1.2,
/// the [`promoted::Features`] stand in for that version's.
macro_rules! chain_features {
    ($head:expr, $enabled:ident, $older:ident, $minor:expr) => {{
        let mut head = match $minor {
            2 => $head.push_next(&mut $enabled.v11).push_next(&mut $enabled.v12),
            minor => $older.known(minor, &$enabled.extensions).into_iter().fold($head, |head, one| head.push_next(one)),
        };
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
        chain_features!(head, $enabled, statistics if khr::pipeline_executable_properties::NAME);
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

    /// Whether pipelines can capture their compiler's statistics.
    pub fn has_statistics(&self) -> bool {
        self.statistics.pipeline_executable_info != 0
    }

    /// Picks the features that we use from those that are offered.
    pub(super) fn choose(physical: PhysicalDevice, offered: impl Fn(&CStr) -> bool, mask: Mask) -> Enabled {
        let hidden = |name| match name == khr::workgroup_memory_explicit_layout::NAME {
            true => mask.layout,
            false => mask.extras,
        };
        let (minor, mut older) = (physical.minor(), promoted::Features::default());
        let wanted = OPTIONAL_EXTENSIONS.iter().copied().filter(|&name| !hidden(name));
        let wanted = wanted.chain(promoted::extensions(minor));
        let extensions = wanted.filter(|&name| offered(name) && promoted::is_usable(name, minor)).collect();
        let mut all = Enabled { extensions, ..Enabled::default() };
        let mut head = chain_features!(vk::PhysicalDeviceFeatures2::default(), all, older, minor);
        // SAFETY: the device has the version or the extension of each chained structure.
        unsafe { physical.instance().get_physical_device_features2(physical.raw(), &mut head) };
        let (core, mut v11, mut v12) = (head.features, all.v11, all.v12);
        if minor < 2 {
            older.to_core(&mut v11, &mut v12);
        }

        let extra = |feature: vk::Bool32| feature != 0 && !mask.extras;
        let int8 = v12.shader_int8 & v12.storage_buffer8_bit_access != 0 && !mask.narrow;
        let int16 = core.shader_int16 & v11.storage_buffer16_bit_access != 0 && !mask.narrow;
        let int64 = core.shader_int64 != 0 && !mask.int64;
        let atomics = int64 && extra(v12.shader_buffer_int64_atomics);
        let memory_model = extra(v12.vulkan_memory_model & v12.vulkan_memory_model_device_scope);
        all.core = vk::PhysicalDeviceFeatures {
            shader_int64: int64.into(),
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
            .shader_shared_int64_atomics(atomics && v12.shader_shared_int64_atomics != 0)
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
        all.statistics.p_next = ptr::null_mut();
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

    /// Makes a logical device with some queues of one family.
    pub(super) fn create_device(
        &self,
        physical: PhysicalDevice,
        family: u32,
        count: usize,
    ) -> Result<ash::Device> {
        let priorities = vec![1.0; count];
        let queues =
            [vk::DeviceQueueCreateInfo::default().queue_family_index(family).queue_priorities(&priorities)];
        let names: Vec<_> = self.extensions.iter().map(|name| name.as_ptr()).collect();
        let mut enabled = self.clone();
        let info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_extension_names(&names)
            .enabled_features(&self.core);
        let mut older = promoted::Features::from_core(&self.v11, &self.v12);
        let info = chain_features!(info, enabled, older, physical.minor());
        let instance = physical.instance();
        // SAFETY: the device offered each of these extensions and features, and the queues.
        let device = unsafe { instance.create_device(physical.raw(), &info, None) }?;
        if physical.minor() == 2 {
            return Ok(device);
        }
        // SAFETY: the device is live, and each function is found under its own name or an alias.
        Ok(unsafe {
            let find = |name: &CStr| instance.get_device_proc_addr(device.handle(), name.as_ptr());
            ash::Device::load_with(|name| promoted::function(name, find), device.handle())
        })
    }
}
