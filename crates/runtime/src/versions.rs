//! Which version of OpenCL a device has.

use crate::Device;

/// What OpenCL 3.1 requires of a device beyond 3.0, apart from SPIR-V 1.4, which every device takes.
const REQUIRED_BY_3_1: [&str; 10] = [
    "__opencl_c_subgroups",
    "cl_khr_device_uuid",
    "cl_khr_extended_bit_ops",
    "cl_khr_integer_dot_product",
    "cl_khr_spirv_queries",
    "cl_khr_subgroup_extended_types",
    "cl_khr_subgroup_rotate",
    "cl_khr_subgroup_shuffle",
    "cl_khr_subgroup_shuffle_relative",
    "cl_khr_suggested_local_work_size",
];

const C_VERSIONS: [(u32, u32); 5] = [(1, 0), (1, 1), (1, 2), (3, 0), (3, 1)];

impl Device {
    /// The major and minor version: 3.1 if the device has all that it requires, and else 3.0.
    pub fn api_version(&self) -> (u32, u32) {
        (3, REQUIRED_BY_3_1.iter().all(|name| self.has(name)).into())
    }

    /// `CL_DEVICE_OPENCL_C_ALL_VERSIONS`.
    pub fn c_versions(&self) -> &'static [(u32, u32)] {
        let latest = self.api_version();
        &C_VERSIONS[..C_VERSIONS.partition_point(|&version| version <= latest)]
    }
}
