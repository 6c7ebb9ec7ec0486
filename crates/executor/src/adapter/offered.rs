//! The properties that a driver reports.

use std::ffi::CStr;

use ash::{amd, arm, ext, khr, nv, vk};

use super::{
    features::Enabled,
    hardware::Hardware,
    instance::{PhysicalDevice, Refusal},
    mask::Mask,
    promoted,
    properties::{DeviceKind, Features, FloatControls, SubgroupOperations},
    quirks::unstated_subgroup_size,
};

/// The properties that a device reports. Those of an extension that it lacks are zero.
#[derive(Default)]
pub(super) struct Offered {
    extensions: Vec<vk::ExtensionProperties>,
    pub v11: vk::PhysicalDeviceVulkan11Properties<'static>,
    pub v12: vk::PhysicalDeviceVulkan12Properties<'static>,
    size_control: vk::PhysicalDeviceSubgroupSizeControlProperties<'static>,
    pub maintenance4: vk::PhysicalDeviceMaintenance4Properties<'static>,
    pub placed: vk::PhysicalDeviceMapMemoryPlacedPropertiesEXT<'static>,
    dot_product: vk::PhysicalDeviceShaderIntegerDotProductProperties<'static>,
    pub host_import: vk::PhysicalDeviceExternalMemoryHostPropertiesEXT<'static>,
    pub pci: vk::PhysicalDevicePCIBusInfoPropertiesEXT<'static>,
    drm: vk::PhysicalDeviceDrmPropertiesEXT<'static>,
    nvidia: vk::PhysicalDeviceShaderSMBuiltinsPropertiesNV<'static>,
    amd: vk::PhysicalDeviceShaderCoreProperties2AMD<'static>,
    arm: vk::PhysicalDeviceShaderCoreBuiltinsPropertiesARM<'static>,
}

impl Offered {
    pub fn has(&self, name: &CStr) -> bool {
        self.extensions.iter().any(|extension| extension.extension_name_as_c_str() == Ok(name))
    }

    /// `refuse` words the reason why the device cannot be used.
    pub fn read(physical: PhysicalDevice, refuse: impl Fn(&str) -> String) -> Result<Offered, Refusal> {
        let (instance, raw, minor) = (physical.instance(), physical.raw(), physical.minor());
        // SAFETY: `raw` came from `instance`.
        let extensions = unsafe { instance.enumerate_device_extension_properties(raw) }
            .map_err(|error| Refusal::after(error, refuse(&error.to_string())))?;
        let listed = Offered { extensions, ..Offered::default() };
        if let Some(name) = promoted::missing(minor, |name| listed.has(name)) {
            return Err(refuse(&format!("it has neither Vulkan 1.2 nor {}", name.to_string_lossy())).into());
        }
        let (mut all, mut older) = (Offered::default(), promoted::Properties::default());
        let head = vk::PhysicalDeviceProperties2::default();
        let mut head = match minor {
            2 => head.push_next(&mut all.v11).push_next(&mut all.v12),
            _ => older.known(minor).into_iter().fold(head, |head, one| head.push_next(one)),
        };
        let optional: [(_, &mut dyn vk::ExtendsPhysicalDeviceProperties2); _] = [
            (khr::shader_integer_dot_product::NAME, &mut all.dot_product),
            (ext::subgroup_size_control::NAME, &mut all.size_control),
            (khr::maintenance4::NAME, &mut all.maintenance4),
            (ext::map_memory_placed::NAME, &mut all.placed),
            (ext::external_memory_host::NAME, &mut all.host_import),
            (ext::pci_bus_info::NAME, &mut all.pci),
            (ext::physical_device_drm::NAME, &mut all.drm),
            (nv::shader_sm_builtins::NAME, &mut all.nvidia),
            (amd::shader_core_properties2::NAME, &mut all.amd),
            (arm::shader_core_builtins::NAME, &mut all.arm),
        ];
        for (name, structure) in optional {
            if listed.has(name) && promoted::is_usable(name, minor) {
                head = head.push_next(structure);
            }
        }
        // SAFETY: the device has the version or the extension of each chained structure.
        unsafe { instance.get_physical_device_properties2(raw, &mut head) };
        if minor < 2 {
            older.to_core(&mut all.v11, &mut all.v12);
        }
        if minor == 0 {
            all.v11.subgroup_size = unstated_subgroup_size(all.v12.driver_id);
        }
        Ok(Offered { extensions: listed.extensions, ..all })
    }

    /// What the driver tells of the hardware, or else the kernel.
    pub fn hardware(&self, kind: DeviceKind) -> Hardware {
        let counts =
            [self.nvidia.shader_sm_count, self.amd.active_compute_unit_count, self.arm.shader_core_count];
        let units = counts.into_iter().find(|&count| count != 0);
        let found = match (kind, self.drm.has_render) {
            (DeviceKind::Cpu, _) => return Hardware::of_cpu(),
            (_, vk::FALSE) => Hardware::default(),
            _ => Hardware::of_render_node(self.drm.render_minor, units.is_none()),
        };
        Hardware { compute_units: units.or(found.compute_units), ..found }
    }

    /// The sizes that a pipeline can have, and how many sub-groups a work-group may then hold.
    pub fn subgroup_sizes(&self, enabled: &Enabled) -> (Vec<u32>, u32) {
        let control = &self.size_control;
        let sizes = control.min_subgroup_size..=control.max_subgroup_size;
        let has_choice = enabled.size_control.subgroup_size_control != 0
            && control.required_subgroup_size_stages.contains(vk::ShaderStageFlags::COMPUTE)
            && sizes.start() != sizes.end();
        if !has_choice {
            return (vec![self.v11.subgroup_size], u32::MAX);
        }
        let powers = (0..u32::BITS).map(|power| 1 << power);
        (powers.filter(|size| sizes.contains(size)).collect(), control.max_compute_workgroup_subgroups)
    }

    fn float_controls(&self) -> [FloatControls; 3] {
        let v12 = &self.v12;
        let [denormals_tied, rounding_tied] =
            [v12.denorm_behavior_independence, v12.rounding_mode_independence].map(|independence| {
                match independence {
                    vk::ShaderFloatControlsIndependence::ALL => [false; 3],
                    vk::ShaderFloatControlsIndependence::TYPE_32_ONLY => [true, false, true],
                    _ => [true; 3],
                }
            });
        // A mode that cannot be set for one width alone is offered only if its partners have it too.
        let is_offered = |modes: [vk::Bool32; 3], tied: [bool; 3], width: usize| {
            (0..3)
                .filter(|&other| other == width || tied[width] && tied[other])
                .all(|other| modes[other] != 0)
        };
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
        [0, 1, 2].map(|width| FloatControls {
            special_values: special_values[width] != 0,
            denormals: is_offered(denormals, denormals_tied, width),
            round_to_even: is_offered(round_to_even, rounding_tied, width),
            denormals_tied: denormals_tied[width],
            rounding_tied: rounding_tied[width],
        })
    }

    pub fn features(&self, enabled: &Enabled, limits: &vk::PhysicalDeviceLimits, mask: Mask) -> Features {
        use vk::SubgroupFeatureFlags as Operations;
        let (v12, layout, atomics) = (&enabled.v12, &enabled.layout, &enabled.float_atomics);
        // OpenCL's operations take longs and halves too.
        let has_operations = v12.shader_subgroup_extended_types != 0 && !mask.extras;
        let can = |operation| self.v11.subgroup_supported_operations.contains(operation) && has_operations;
        Features {
            push_constant_bytes: limits.max_push_constants_size.min(256),
            int8: v12.shader_int8 != 0,
            int16: enabled.core.shader_int16 != 0,
            int64: enabled.core.shader_int64 != 0,
            float16: v12.shader_float16 != 0,
            float64: enabled.core.shader_float64 != 0,
            int64_atomics: v12.shader_buffer_int64_atomics != 0,
            local_int64_atomics: v12.shader_shared_int64_atomics != 0,
            explicit_local_layout: layout.workgroup_memory_explicit_layout != 0
                && layout.workgroup_memory_explicit_layout8_bit_access != 0
                && layout.workgroup_memory_explicit_layout16_bit_access != 0,
            memory_model: v12.vulkan_memory_model != 0,
            maximal_reconvergence: enabled.reconvergence.shader_maximal_reconvergence != 0,
            scalar_block_layout: v12.scalar_block_layout != 0,
            shader_fma: enabled.fma.widths.map(|feature| feature != 0),
            beyond_vulkan: !mask.extras,
            float_atomic_add: [
                atomics.shader_buffer_float32_atomic_add,
                atomics.shader_buffer_float64_atomic_add,
            ]
            .map(|feature| feature != 0),
            local_float_atomic_add: [
                atomics.shader_shared_float32_atomic_add,
                atomics.shader_shared_float64_atomic_add,
            ]
            .map(|feature| feature != 0),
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
