//! Vulkan 1.0 and 1.1 devices, which have what we need of 1.2 as extensions.
//!
//! Their features, properties and functions are put under 1.2's names here, so nothing else has to know.

use std::{
    ffi::{CStr, CString, c_void},
    ptr,
};

use ash::{ext, khr, vk};

/// What the device extensions below need of the instance.
pub(super) const INSTANCE_EXTENSIONS: [&CStr; 4] = [
    khr::device_group_creation::NAME,
    khr::external_memory_capabilities::NAME,
    khr::external_semaphore_capabilities::NAME,
    khr::get_physical_device_properties2::NAME,
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Need {
    Required,
    Optional,
}

/// Each extension, with the minor version of Vulkan that took it in.
const EXTENSIONS: [(&CStr, u32, Need); 22] = [
    (khr::bind_memory2::NAME, 1, Need::Required),
    (khr::dedicated_allocation::NAME, 1, Need::Required),
    (khr::device_group::NAME, 1, Need::Required),
    (khr::external_memory::NAME, 1, Need::Required),
    (khr::external_semaphore::NAME, 1, Need::Required),
    (khr::get_memory_requirements2::NAME, 1, Need::Required),
    (khr::maintenance1::NAME, 1, Need::Required),
    (khr::maintenance2::NAME, 1, Need::Required),
    (khr::maintenance3::NAME, 1, Need::Required),
    (khr::relaxed_block_layout::NAME, 1, Need::Required),
    (khr::storage_buffer_storage_class::NAME, 1, Need::Required),
    (khr::_16bit_storage::NAME, 1, Need::Optional),
    (ext::host_query_reset::NAME, 2, Need::Required),
    (khr::buffer_device_address::NAME, 2, Need::Required),
    (khr::driver_properties::NAME, 2, Need::Required),
    (khr::shader_float_controls::NAME, 2, Need::Required),
    (khr::timeline_semaphore::NAME, 2, Need::Required),
    (khr::_8bit_storage::NAME, 2, Need::Optional),
    (khr::shader_atomic_int64::NAME, 2, Need::Optional),
    (khr::shader_float16_int8::NAME, 2, Need::Optional),
    (khr::shader_subgroup_extended_types::NAME, 2, Need::Optional),
    (khr::vulkan_memory_model::NAME, 2, Need::Optional),
];

/// The extensions that need more than Vulkan 1.0, for themselves or for their SPIR-V, with the minor version.
const DEPENDENT: [(&CStr, u32); 7] = [
    (ext::subgroup_size_control::NAME, 1),
    (khr::maintenance4::NAME, 1),
    (khr::shader_maximal_reconvergence::NAME, 1),
    (khr::shader_subgroup_extended_types::NAME, 1),
    (khr::vulkan_memory_model::NAME, 1),
    (khr::cooperative_matrix::NAME, 2),
    (khr::workgroup_memory_explicit_layout::NAME, 2),
];

/// The extensions that bring a device of this minor version up to 1.2.
pub(super) fn extensions(minor: u32) -> impl Iterator<Item = &'static CStr> {
    EXTENSIONS.iter().filter(move |&&(_, since, _)| minor < since).map(|&(name, ..)| name)
}

/// One of them that we need, and the device lacks.
pub(super) fn missing(minor: u32, offered: impl Fn(&CStr) -> bool) -> Option<&'static CStr> {
    let is_missing = |&&(name, since, need): &&_| need == Need::Required && minor < since && !offered(name);
    EXTENSIONS.iter().find(is_missing).map(|&(name, ..)| name)
}

/// Whether an extension is of use at this minor version.
pub(super) fn is_usable(name: &CStr, minor: u32) -> bool {
    DEPENDENT.iter().all(|&(dependent, least)| dependent != name || minor >= least)
}

/// A function under its extension's name, or else its own. Aliases have one signature.
pub(super) fn function(name: &CStr, find: impl Fn(&CStr) -> vk::PFN_vkVoidFunction) -> *const c_void {
    let alias = |suffix: &[u8]| find(&CString::new([name.to_bytes(), suffix].concat()).ok()?);
    [&b"KHR"[..], b"EXT", b""].into_iter().find_map(alias).map_or(ptr::null(), |function| function as _)
}

/// Declares the extensions' structures of features, each with those of its members that we use. They have the same
/// names in Vulkan 1.1's structure or 1.2's.
macro_rules! features {
    ($v11:ident, $v12:ident; $($field:ident: $type:ident if $name:expr, in $whole:ident { $($member:ident),* })*) => {
        #[derive(Default)]
        pub(super) struct Features {
            $($field: vk::$type<'static>,)*
        }

        impl Features {
            pub fn from_core(
                $v11: &vk::PhysicalDeviceVulkan11Features<'_>,
                $v12: &vk::PhysicalDeviceVulkan12Features<'_>,
            ) -> Features {
                let mut features = Features::default();
                $($(features.$field.$member = $whole.$member;)*)*
                features
            }

            pub fn to_core(
                &self,
                $v11: &mut vk::PhysicalDeviceVulkan11Features<'_>,
                $v12: &mut vk::PhysicalDeviceVulkan12Features<'_>,
            ) {
                $($($whole.$member = self.$field.$member;)*)*
            }

            /// The structures that a device knows, given its minor version and the extensions that are enabled.
            pub fn known(&mut self, minor: u32, enabled: &[&CStr]) -> Vec<&mut dyn Structure> {
                let is_known = |name| enabled.contains(&name) || extensions(minor).all(|other| other != name);
                let mut known = Vec::<&mut dyn Structure>::new();
                $(if is_known($name) { known.push(&mut self.$field); })*
                known
            }
        }
    };
}

/// A structure of features, which is both asked for and passed back.
pub(super) trait Structure: vk::ExtendsPhysicalDeviceFeatures2 + vk::ExtendsDeviceCreateInfo {}
impl<T: vk::ExtendsPhysicalDeviceFeatures2 + vk::ExtendsDeviceCreateInfo> Structure for T {}

features! {
    v11, v12;
    shorts: PhysicalDevice16BitStorageFeatures if khr::_16bit_storage::NAME, in v11 { storage_buffer16_bit_access }
    bytes: PhysicalDevice8BitStorageFeatures if khr::_8bit_storage::NAME, in v12 { storage_buffer8_bit_access }
    narrow: PhysicalDeviceShaderFloat16Int8Features if khr::shader_float16_int8::NAME,
        in v12 { shader_float16, shader_int8 }
    addresses: PhysicalDeviceBufferDeviceAddressFeatures if khr::buffer_device_address::NAME,
        in v12 { buffer_device_address }
    timelines: PhysicalDeviceTimelineSemaphoreFeatures if khr::timeline_semaphore::NAME, in v12 { timeline_semaphore }
    reset: PhysicalDeviceHostQueryResetFeatures if ext::host_query_reset::NAME, in v12 { host_query_reset }
    atomics: PhysicalDeviceShaderAtomicInt64Features if khr::shader_atomic_int64::NAME,
        in v12 { shader_buffer_int64_atomics, shader_shared_int64_atomics }
    model: PhysicalDeviceVulkanMemoryModelFeatures if khr::vulkan_memory_model::NAME,
        in v12 { vulkan_memory_model, vulkan_memory_model_device_scope }
    types: PhysicalDeviceShaderSubgroupExtendedTypesFeatures if khr::shader_subgroup_extended_types::NAME,
        in v12 { shader_subgroup_extended_types }
}

/// The extensions' structures of properties.
#[derive(Default)]
pub(super) struct Properties {
    id: vk::PhysicalDeviceIDProperties<'static>,
    maintenance3: vk::PhysicalDeviceMaintenance3Properties<'static>,
    driver: vk::PhysicalDeviceDriverProperties<'static>,
    floats: vk::PhysicalDeviceFloatControlsProperties<'static>,
    subgroup: vk::PhysicalDeviceSubgroupProperties<'static>,
}

impl Properties {
    /// The structures that a device knows, if nothing is [`missing`].
    pub fn known(&mut self, minor: u32) -> Vec<&mut dyn vk::ExtendsPhysicalDeviceProperties2> {
        let mut known: Vec<&mut dyn vk::ExtendsPhysicalDeviceProperties2> =
            vec![&mut self.id, &mut self.maintenance3, &mut self.driver, &mut self.floats];
        if minor >= 1 {
            known.push(&mut self.subgroup);
        }
        known
    }

    pub fn to_core(
        &self,
        v11: &mut vk::PhysicalDeviceVulkan11Properties<'_>,
        v12: &mut vk::PhysicalDeviceVulkan12Properties<'_>,
    ) {
        macro_rules! copy {
            ($from:ident to $whole:ident: $($member:ident),*) => { $($whole.$member = self.$from.$member;)* };
        }
        copy!(id to v11: device_uuid, driver_uuid);
        copy!(maintenance3 to v11: max_memory_allocation_size);
        copy!(subgroup to v11: subgroup_size);
        v11.subgroup_supported_operations = self.subgroup.supported_operations;
        copy!(driver to v12: driver_id, driver_name, driver_info);
        copy!(floats to v12: denorm_behavior_independence, rounding_mode_independence,
            shader_signed_zero_inf_nan_preserve_float16, shader_signed_zero_inf_nan_preserve_float32,
            shader_signed_zero_inf_nan_preserve_float64, shader_denorm_preserve_float16, shader_denorm_preserve_float32,
            shader_denorm_preserve_float64, shader_rounding_mode_rte_float16, shader_rounding_mode_rte_float32,
            shader_rounding_mode_rte_float64);
    }
}
