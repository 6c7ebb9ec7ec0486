//! Describes a physical device, or says why it cannot be used.

use std::ffi::CStr;

use ash::{ext, khr, vk};

use super::{
    external::{ExternalSupport, host_import_page},
    features::Enabled,
    instance::{PhysicalDevice, Refusal},
    mask::Mask,
    matrices,
    offered::Offered,
    properties::{DeviceKind, ImageLimits, Properties},
    quirks::{Quirks, vendor_name},
};
use crate::{error::Result, host::MIB};

/// A second stream keeps short work clear of long work. Narrow chains need no more, as they share a stream's waves.
pub(crate) const MAX_STREAMS: usize = 2;

/// A usable device, before a logical device is made from it.
pub(crate) struct Adapter {
    pub physical: PhysicalDevice,
    pub properties: Properties,
    pub limits: vk::PhysicalDeviceLimits,
    pub memory: vk::PhysicalDeviceMemoryProperties,
    pub queue_family: u32,
    /// How many of the family's queues there is a use for.
    pub queues: usize,
    pub timestamp_bits: u32,
    /// Device buffers above this size are bound sparsely.
    pub max_allocation: u64,
    /// Large copies within the device's memory are left to our shaders.
    pub copies_by_shader: bool,
    pub shared: Sharing,
    /// The size of the pages in which the application's memory is imported, if it can be.
    pub host_import_page: Option<u64>,
    /// The memory type through which the host can reach all of the device's own memory.
    pub aperture: Option<usize>,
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

/// Some drivers promise this only for each format. Others have the extension that would tell, and no such format.
fn reads_storage_images(physical: PhysicalDevice, enabled: &Enabled) -> bool {
    let in_detail = || {
        let mut details = vk::FormatProperties3::default();
        let mut head = vk::FormatProperties2::default().push_next(&mut details);
        let (instance, format) = (physical.instance(), vk::Format::R32_UINT);
        // SAFETY: the format is core Vulkan's, and the device has the extension of the details.
        unsafe { instance.get_physical_device_format_properties2(physical.raw(), format, &mut head) };
        details.optimal_tiling_features.contains(vk::FormatFeatureFlags2::STORAGE_READ_WITHOUT_FORMAT)
    };
    enabled.core.shader_storage_image_read_without_format != 0
        || enabled.has(khr::format_feature_flags2::NAME) && in_detail()
}

fn image_limits(
    physical: PhysicalDevice,
    enabled: &Enabled,
    limits: &vk::PhysicalDeviceLimits,
) -> Option<ImageLimits> {
    (enabled.core.shader_storage_image_write_without_format != 0).then(|| ImageLimits {
        max_2d: limits.max_image_dimension2_d.min(limits.max_image_dimension1_d),
        max_3d: limits.max_image_dimension3_d,
        max_layers: limits.max_image_array_layers,
        max_buffer_pixels: limits.max_texel_buffer_elements,
        max_sampled: limits.max_per_stage_descriptor_sampled_images.min(256),
        max_storage: limits.max_per_stage_descriptor_storage_images.min(64),
        buffer_alignment: limits.min_texel_buffer_offset_alignment,
        read_write: reads_storage_images(physical, enabled),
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

impl Adapter {
    /// Describes a device, or says why it cannot be used.
    pub fn probe(physical: PhysicalDevice, mask: Mask) -> std::result::Result<Adapter, Refusal> {
        let (instance, raw) = (physical.instance(), physical.raw());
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
        let offered = Offered::read(physical, refuse)?;
        let kind = match basic.device_type {
            vk::PhysicalDeviceType::DISCRETE_GPU => DeviceKind::DiscreteGpu,
            vk::PhysicalDeviceType::CPU => DeviceKind::Cpu,
            _ => DeviceKind::IntegratedGpu,
        };
        let cached = memory_type(&memory, !0, HOST_MEMORY).is_some();
        let unified_memory = kind != DeviceKind::DiscreteGpu && cached && !mask.unified;
        // Across a bus, a copy of the application's memory is faster than the memory itself.
        let is_useful = |name: &CStr| unified_memory || name != ext::external_memory_host::NAME;
        let enabled = Enabled::choose(physical, |name| offered.has(name) && is_useful(name), mask);
        let is_cpu = kind == DeviceKind::Cpu;
        let quirks = Quirks::of(offered.v12.driver_id, basic.driver_version, basic.vendor_id, is_cpu, mask);
        for (feature, present) in [
            ("bufferDeviceAddress", enabled.v12.buffer_device_address),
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

        let queues = MAX_STREAMS.min(family.queue_count as usize);

        let mut limits = basic.limits;
        let max_buffer = match offered.maintenance4.max_buffer_size {
            0 => offered.v11.max_memory_allocation_size,
            size => size,
        };
        // A buffer may need more memory than its size: V3DV adds 256 bytes.
        let mut max_allocation = (offered.v11.max_memory_allocation_size - 1).min(max_buffer);
        if mask.limits {
            lower_limits(&mut limits);
            max_allocation = max_allocation.min(256 * MIB);
        }
        // Sizes are rounded up by as much as this, and RADV's limits are four bytes short of 4 GiB.
        max_allocation -= max_allocation % (2 * MIB);
        let sparse =
            enabled.core.sparse_binding != 0 && family.queue_flags.contains(vk::QueueFlags::SPARSE_BINDING);
        let mut max_sparse = if sparse { max_buffer.min(limits.sparse_address_space_size) } else { 0 };
        max_sparse -= max_sparse % (2 * MIB);
        let heap_bytes = |flags| {
            memory_type(&memory, !0, flags)
                .map_or(0, |index| memory.memory_heaps[memory.memory_types[index].heap_index as usize].size)
        };
        let memory_bytes = heap_bytes(vk::MemoryPropertyFlags::DEVICE_LOCAL);
        let host_bytes =
            heap_bytes(vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT);
        let shared = if quirks.device_addresses_are_host_addresses && !mask.extras {
            Sharing::Natural
        } else if enabled.placed.memory_map_placed != 0 && cached {
            Sharing::Placed(offered.placed.min_placed_memory_map_alignment)
        } else {
            Sharing::None
        };

        let mapped = vk::MemoryPropertyFlags::DEVICE_LOCAL
            | vk::MemoryPropertyFlags::HOST_VISIBLE
            | vk::MemoryPropertyFlags::HOST_COHERENT;
        let aperture = memory_type(&memory, !0, mapped)
            .filter(|_| quirks.fast_aperture && heap_bytes(mapped) == memory_bytes && !unified_memory);

        let (subgroup_sizes, max_group_subgroups) = offered.subgroup_sizes(&enabled);
        let max_group_subgroups = max_group_subgroups.min(quirks.most_subgroups.unwrap_or(u32::MAX));
        let invocations = limits
            .max_compute_work_group_invocations
            .min(max_group_subgroups.saturating_mul(offered.v11.subgroup_size));
        let (v12, pci, hardware) = (&offered.v12, &offered.pci, offered.hardware(kind));
        let properties = Properties {
            name: name.clone(),
            kind,
            vulkan_minor: physical.minor(),
            vendor_id: basic.vendor_id,
            vendor: vendor_name(basic.vendor_id, v12.driver_id),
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
            compute_units: hardware.compute_units.filter(|_| !mask.units).unwrap_or(1),
            megahertz: hardware.megahertz,
            memory_bytes,
            max_buffer_bytes: max_allocation.max(max_sparse).min(memory_bytes),
            max_host_buffer_bytes: max_allocation.min(host_bytes),
            streams: if mask.unified { MAX_STREAMS } else { queues },
            unified_memory,
            shared_memory: shared != Sharing::None,
            local_memory_bytes: limits.max_compute_shared_memory_size,
            max_group_invocations: invocations,
            max_group_size: limits.max_compute_work_group_size.map(|size| size.min(invocations)),
            max_group_count: limits.max_compute_work_group_count,
            subgroup_sizes,
            max_group_subgroups,
            timer_resolution_ns: (limits.timestamp_period.ceil() as u64).max(1),
            images: image_limits(physical, &enabled, &limits),
            external: ExternalSupport::probe(physical, &enabled),
            features: offered.features(&enabled, &limits, mask),
            matrix_products: matrices::products(physical, &enabled),
            quirks,
        };
        Ok(Adapter {
            physical,
            properties,
            limits,
            memory,
            queue_family,
            queues,
            timestamp_bits: family.timestamp_valid_bits,
            max_allocation,
            copies_by_shader: !unified_memory && quirks.slow_copy_engine,
            shared,
            host_import_page: host_import_page(
                physical,
                &enabled,
                offered.host_import.min_imported_host_pointer_alignment,
            ),
            aperture,
            enabled,
        })
    }

    /// About how many work-items the device runs at once. Many drivers do not tell their compute units.
    pub fn filling_items(&self) -> u64 {
        const PER_UNIT: u64 = 2048;
        let fewest_units = if self.properties.kind == DeviceKind::DiscreteGpu { 32 } else { 8 };
        PER_UNIT * u64::from(self.properties.compute_units.max(fewest_units))
    }

    /// Makes a logical device with some of its queues.
    pub fn create_device(&self, queues: usize) -> Result<ash::Device> {
        self.enabled.create_device(self.physical, self.queue_family, queues)
    }
}
