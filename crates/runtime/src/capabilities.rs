//! The one list of each device's extensions and OpenCL C features. Queries and compiler macros both
//! come from it.

use clinker_executor::Properties;
use clinker_translator::Target;
use opencl_sys::cl_version;

/// An extension, feature or language, with its version.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Capability {
    /// Its name, which is also its macro.
    pub name: &'static str,
    /// Its version, packed by [`version`].
    pub version: cl_version,
}

/// Packs a version as `CL_MAKE_VERSION` does.
pub const fn version(major: u32, minor: u32, patch: u32) -> cl_version {
    major << 22 | minor << 12 | patch
}

pub(crate) const ICD: Capability = Capability { name: "cl_khr_icd", version: version(1, 0, 0) };

fn has_subgroups(device: &Properties) -> bool {
    let operations = device.features.subgroup;
    operations.vote && operations.arithmetic && operations.ballot && operations.shuffle
}

fn those_present(list: &[(&'static str, bool)], version: cl_version) -> Vec<Capability> {
    list.iter().filter(|(_, present)| *present).map(|&(name, _)| Capability { name, version }).collect()
}

pub(crate) fn extensions(device: &Properties, target: &Target, has_svm: bool) -> Vec<Capability> {
    let features = &device.features;
    let subgroups = has_subgroups(device);
    // Every extension of the family takes 8- and 16-bit operands.
    let family = subgroups && features.subgroup.extended_types && features.int8 && features.int16;
    let list = [
        (ICD.name, true),
        ("cl_khr_byte_addressable_store", true),
        ("cl_khr_global_int32_base_atomics", true),
        ("cl_khr_global_int32_extended_atomics", true),
        ("cl_khr_local_int32_base_atomics", true),
        ("cl_khr_local_int32_extended_atomics", true),
        ("cl_khr_int64_base_atomics", features.int64_atomics),
        ("cl_khr_int64_extended_atomics", features.int64_atomics),
        ("cl_khr_fp16", features.float16 && features.int16),
        ("cl_khr_fp64", features.float64),
        ("cl_khr_3d_image_writes", device.images.is_some()),
        ("cl_khr_depth_images", device.images.is_some()),
        ("cl_khr_image2d_from_buffer", device.images.is_some()),
        ("cl_ext_immutable_memory_objects", true),
        ("cl_khr_create_command_queue", true),
        ("cl_khr_priority_hints", true),
        ("cl_khr_device_uuid", true),
        ("cl_khr_pci_bus_info", device.pci_address.is_some()),
        ("cl_khr_extended_versioning", true),
        ("cl_khr_il_program", true),
        ("cl_khr_suggested_local_work_size", true),
        ("cl_khr_expect_assume", true),
        ("cl_khr_extended_bit_ops", true),
        ("cl_ext_cxx_for_opencl", true),
        ("cl_ext_float_atomics", true),
        ("cl_khr_kernel_clock", features.subgroup_clock || features.device_clock),
        ("cl_clinker_cooperative_matrix", !target.matrix_products.is_empty()),
        ("cl_khr_spirv_linkonce_odr", true),
        ("cl_khr_spirv_no_integer_wrap_decoration", true),
        ("cl_khr_spirv_queries", true),
        // This promises that sub-groups progress independently, which Vulkan does not.
        ("cl_khr_subgroups", subgroups && device.quirks.independent_subgroups),
        ("cl_khr_subgroup_extended_types", family),
        ("cl_khr_subgroup_non_uniform_vote", family),
        ("cl_khr_subgroup_ballot", family),
        ("cl_khr_subgroup_non_uniform_arithmetic", family),
        ("cl_khr_subgroup_shuffle", family),
        ("cl_khr_subgroup_shuffle_relative", family && features.subgroup.shuffle_relative),
        ("cl_khr_subgroup_clustered_reduce", family && features.subgroup.clustered),
        ("cl_khr_subgroup_rotate", family),
        ("cl_intel_required_subgroup_size", subgroups),
    ];
    let mut extensions = those_present(&list, version(1, 0, 0));
    extensions.push(Capability { name: "cl_ext_buffer_device_address", version: version(1, 0, 2) });
    extensions.push(Capability { name: "cl_khr_command_buffer", version: version(0, 9, 8) });
    extensions.push(Capability { name: "cl_khr_command_buffer_mutable_dispatch", version: version(0, 9, 5) });
    extensions.push(Capability { name: "cl_khr_integer_dot_product", version: version(2, 0, 0) });
    extensions.extend(
        has_svm.then_some(Capability { name: "cl_intel_unified_shared_memory", version: version(1, 2, 0) }),
    );
    extensions.extend(crate::sharing::extensions(device));
    extensions
}

pub(crate) fn c_features(device: &Properties) -> Vec<Capability> {
    let features = &device.features;
    let half_atomics = features.float16 && features.int16;
    let double_atomics = features.float64 && features.int64_atomics;
    let list = [
        ("__opencl_c_int64", true),
        ("__opencl_c_fp64", device.features.float64),
        ("__opencl_c_images", device.images.is_some()),
        ("__opencl_c_3d_image_writes", device.images.is_some()),
        ("__opencl_c_read_write_images", device.images.is_some_and(|images| images.read_write)),
        ("__opencl_c_atomic_order_acq_rel", true),
        ("__opencl_c_atomic_order_seq_cst", true),
        ("__opencl_c_atomic_scope_device", true),
        ("__opencl_c_generic_address_space", true),
        ("__opencl_c_program_scope_global_variables", true),
        ("__opencl_c_subgroups", has_subgroups(device)),
        ("__opencl_c_work_group_collective_functions", has_subgroups(device)),
        ("__opencl_c_ext_fp16_global_atomic_load_store", half_atomics),
        ("__opencl_c_ext_fp16_global_atomic_add", half_atomics),
        ("__opencl_c_ext_fp16_global_atomic_min_max", half_atomics),
        ("__opencl_c_ext_fp16_local_atomic_load_store", half_atomics),
        ("__opencl_c_ext_fp16_local_atomic_add", half_atomics),
        ("__opencl_c_ext_fp16_local_atomic_min_max", half_atomics),
        ("__opencl_c_ext_fp32_global_atomic_add", true),
        ("__opencl_c_ext_fp32_global_atomic_min_max", true),
        ("__opencl_c_ext_fp32_local_atomic_add", true),
        ("__opencl_c_ext_fp32_local_atomic_min_max", true),
        ("__opencl_c_ext_fp64_global_atomic_add", double_atomics),
        ("__opencl_c_ext_fp64_global_atomic_min_max", double_atomics),
        ("__opencl_c_ext_fp64_local_atomic_add", double_atomics),
        ("__opencl_c_ext_fp64_local_atomic_min_max", double_atomics),
        ("__opencl_c_integer_dot_product_input_4x8bit", true),
        ("__opencl_c_integer_dot_product_input_4x8bit_packed", true),
        ("__opencl_c_kernel_clock_scope_device", features.device_clock),
        ("__opencl_c_kernel_clock_scope_work_group", features.device_clock),
        ("__opencl_c_kernel_clock_scope_sub_group", features.subgroup_clock),
    ];
    those_present(&list, version(3, 0, 0))
}
