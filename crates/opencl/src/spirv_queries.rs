//! What SPIR-V a device takes, which follows from its OpenCL extensions and features.

use std::ffi::{CStr, c_char};

use spirv::Capability::{self, *};

use crate::prelude::*;

/// An OpenCL extension or feature, and the SPIR-V extensions and capabilities that come with it.
type Row = (&'static str, &'static [&'static CStr], &'static [Capability]);

const ALWAYS: [Capability; 8] =
    [Addresses, Float16Buffer, Int8, Int16, Kernel, Linkage, UniformDecoration, Vector16];

const FLOAT_ADD: &CStr = c"SPV_EXT_shader_atomic_float_add";
const FLOAT_MIN_MAX: &CStr = c"SPV_EXT_shader_atomic_float_min_max";

const OPTIONAL: &[Row] = &[
    ("__opencl_c_int64", &[], &[Int64]),
    ("cl_khr_fp16", &[], &[Float16]),
    ("cl_khr_fp64", &[], &[Float64]),
    ("cl_khr_int64_base_atomics", &[], &[Int64Atomics]),
    ("__opencl_c_generic_address_space", &[], &[GenericPointer]),
    ("__opencl_c_images", &[], &[ImageBasic, LiteralSampler, Sampled1D, Image1D, SampledBuffer, ImageBuffer]),
    ("__opencl_c_read_write_images", &[], &[ImageReadWrite]),
    ("__opencl_c_work_group_collective_functions", &[], &[Groups]),
    ("__opencl_c_subgroups", &[], &[Groups, SubgroupDispatch]),
    ("__opencl_c_subgroups", &[c"SPV_INTEL_subgroups"], &[SubgroupShuffleINTEL, SubgroupBufferBlockIOINTEL]),
    ("__opencl_c_subgroups", &[c"SPV_KHR_uniform_group_instructions"], &[GroupUniformArithmeticKHR]),
    ("cl_khr_subgroup_non_uniform_vote", &[], &[GroupNonUniform, GroupNonUniformVote]),
    ("cl_khr_subgroup_ballot", &[], &[GroupNonUniformBallot]),
    ("cl_khr_subgroup_non_uniform_arithmetic", &[], &[GroupNonUniformArithmetic]),
    ("cl_khr_subgroup_shuffle", &[], &[GroupNonUniformShuffle]),
    ("cl_khr_subgroup_shuffle_relative", &[], &[GroupNonUniformShuffleRelative]),
    ("cl_khr_subgroup_clustered_reduce", &[], &[GroupNonUniformClustered]),
    ("cl_khr_subgroup_rotate", &[c"SPV_KHR_subgroup_rotate"], &[GroupNonUniformRotateKHR]),
    ("cl_khr_expect_assume", &[c"SPV_KHR_expect_assume"], &[ExpectAssumeKHR]),
    ("cl_khr_spirv_linkonce_odr", &[c"SPV_KHR_linkonce_odr"], &[]),
    ("cl_khr_spirv_no_integer_wrap_decoration", &[c"SPV_KHR_no_integer_wrap_decoration"], &[]),
    ("cl_khr_extended_bit_ops", &[c"SPV_KHR_bit_instructions"], &[BitInstructions]),
    ("cl_clinker_cooperative_matrix", &[c"SPV_KHR_cooperative_matrix"], &[CooperativeMatrixKHR]),
    ("cl_khr_kernel_clock", &[c"SPV_KHR_shader_clock"], &[ShaderClockKHR]),
    (
        "cl_khr_integer_dot_product",
        &[c"SPV_KHR_integer_dot_product"],
        &[DotProduct, DotProductInput4x8BitPacked],
    ),
    ("__opencl_c_integer_dot_product_input_4x8bit", &[], &[DotProductInput4x8Bit]),
    (
        "__opencl_c_ext_fp16_global_atomic_add",
        &[FLOAT_ADD, c"SPV_EXT_shader_atomic_float16_add"],
        &[AtomicFloat16AddEXT],
    ),
    ("__opencl_c_ext_fp32_global_atomic_add", &[FLOAT_ADD], &[AtomicFloat32AddEXT]),
    ("__opencl_c_ext_fp64_global_atomic_add", &[FLOAT_ADD], &[AtomicFloat64AddEXT]),
    ("__opencl_c_ext_fp16_global_atomic_min_max", &[FLOAT_MIN_MAX], &[AtomicFloat16MinMaxEXT]),
    ("__opencl_c_ext_fp32_global_atomic_min_max", &[FLOAT_MIN_MAX], &[AtomicFloat32MinMaxEXT]),
    ("__opencl_c_ext_fp64_global_atomic_min_max", &[FLOAT_MIN_MAX], &[AtomicFloat64MinMaxEXT]),
];

fn rows(device: &Device) -> impl Iterator<Item = &'static Row> {
    OPTIONAL.iter().filter(|(name, ..)| device.has(name))
}

fn distinct<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    items.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
}

/// `CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS`.
pub(crate) const INSTRUCTION_SETS: [*const c_char; 1] = [c"OpenCL.std".as_ptr()];

/// `CL_DEVICE_SPIRV_EXTENSIONS`. The names last as long as the library.
pub(crate) fn extensions(device: &Device) -> Vec<*const c_char> {
    distinct(rows(device).flat_map(|(_, names, _)| *names)).into_iter().map(|name| name.as_ptr()).collect()
}

/// `CL_DEVICE_SPIRV_CAPABILITIES`.
pub(crate) fn capabilities(device: &Device) -> Vec<cl_uint> {
    let optional = rows(device).flat_map(|(_, _, capabilities)| *capabilities);
    distinct(ALWAYS.iter().chain(optional).map(|&capability| capability as cl_uint))
}
