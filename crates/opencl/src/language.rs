//! The device queries of the extensions that add to the kernel language.

use clinker_translator::{Element, MatrixProduct};

use crate::prelude::*;

const CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT: cl_device_info = 0x4231;
const CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT: cl_device_info = 0x4232;
const CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT: cl_device_info = 0x4233;
/// In the range that Khronos keeps free of registered names.
const CL_DEVICE_MATRIX_PRODUCTS_CLINKER: cl_device_info = 0x10c00;

/// Addition, minimum and maximum, in global and in local memory.
const FLOAT_ATOMICS: cl_bitfield = 0b110 | 0b110 << 16;
/// Loads, stores and exchanges, in both. Only halves need these from the extension.
const HALF_LOAD_STORE: cl_bitfield = 1 | 1 << 16;

pub(crate) fn extension_info(device: &Device, name: cl_device_info, out: InfoOut<'_>) -> Result<Written> {
    let if_present = |feature, bits: cl_bitfield| if device.has(feature) { bits } else { 0 };
    match name {
        // It is the version that `-cl-std=CLC++` gives. The number of C++ for OpenCL 2021 does not fit.
        CL_DEVICE_CXX_FOR_OPENCL_NUMERIC_VERSION_EXT => out.put(clinker_runtime::version(1, 0, 0)),
        CL_DEVICE_SUB_GROUP_SIZES_INTEL if device.has("cl_intel_required_subgroup_size") => {
            out.put::<[usize; 1]>([device.target().subgroup_size as usize])
        }
        CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT => out.put(FLOAT_ATOMICS),
        CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT => {
            out.put(if_present("__opencl_c_ext_fp64_global_atomic_add", FLOAT_ATOMICS))
        }
        CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT => {
            out.put(if_present("__opencl_c_ext_fp16_global_atomic_add", FLOAT_ATOMICS | HALF_LOAD_STORE))
        }
        CL_DEVICE_KERNEL_CLOCK_CAPABILITIES_KHR if device.has("cl_khr_kernel_clock") => out.put(
            if_present("__opencl_c_kernel_clock_scope_device", CL_DEVICE_KERNEL_CLOCK_SCOPE_DEVICE_KHR)
                | if_present(
                    "__opencl_c_kernel_clock_scope_work_group",
                    CL_DEVICE_KERNEL_CLOCK_SCOPE_WORK_GROUP_KHR,
                )
                | if_present(
                    "__opencl_c_kernel_clock_scope_sub_group",
                    CL_DEVICE_KERNEL_CLOCK_SCOPE_SUB_GROUP_KHR,
                ),
        ),
        CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES_KHR => out.put::<cl_bitfield>(
            CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_KHR
                | CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_PACKED_KHR,
        ),
        CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT_KHR
        | CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED_KHR => {
            // A saturating accumulation is a second step.
            let [signed, unsigned, mixed] = device.properties().features.dot_product.unwrap_or_default();
            out.put([signed, unsigned, mixed, false, false, false].map(cl_bool::from))
        }
        CL_DEVICE_MATRIX_PRODUCTS_CLINKER if device.has("cl_clinker_cooperative_matrix") => {
            out.put_slice(&device.target().matrix_products.iter().map(matrix_product).collect::<Vec<_>>())
        }
        _ => out.unknown(name),
    }
}

/// A `cl_matrix_product_clinker`.
fn matrix_product(&MatrixProduct { size: [m, n, k], elements }: &MatrixProduct) -> [cl_uint; 6] {
    let [a, b, c] = elements.map(|element| match element {
        Element::Half => CL_HALF_FLOAT,
        Element::Float => CL_FLOAT,
        Element::Char => CL_SIGNED_INT8,
        Element::Uchar => CL_UNSIGNED_INT8,
        Element::Int => CL_SIGNED_INT32,
        Element::Uint => CL_UNSIGNED_INT32,
    });
    [m, n, k, a, b, c]
}
