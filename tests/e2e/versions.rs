//! OpenCL 3.1, the devices that fall short of it, and the SPIR-V queries.

use std::ffi::CStr;

use clinker_examples::{Device, Local, sys::*};

use crate::{harness::session, raw::with_settings};

const VERSIONS: &str = "kernel void k(global int *out) {
    out[0] = __OPENCL_VERSION__; out[1] = __OPENCL_C_VERSION__; out[2] = CL_VERSION_3_1;
}";

/// Checks that every way of asking gives a device the same minor version.
fn expect_minor_version(minor: i32) {
    let cl = session();
    assert!(cl.device.platform_info(CL_PLATFORM_VERSION).unwrap().text().starts_with("OpenCL 3.1 "));
    assert!(cl.device.info(CL_DEVICE_VERSION).unwrap().text().starts_with(&format!("OpenCL 3.{minor} ")));
    let packed = 3 << 22 | minor << 12;
    assert_eq!(cl.device.info(CL_DEVICE_NUMERIC_VERSION).unwrap().value::<i32>(), packed);
    let languages = cl.device.info(CL_DEVICE_OPENCL_C_ALL_VERSIONS).unwrap().values::<[i32; 17]>();
    assert_eq!(languages.iter().map(|language| language[0]).max(), Some(packed));

    let out = cl.context.buffer(12).unwrap();
    for language in 0..=minor {
        let program = cl.context.build(VERSIONS, &format!("-cl-std=CL3.{language} -Werror")).unwrap();
        let kernel = program.kernel("k").unwrap();
        kernel.set_args(&[&out]).unwrap();
        cl.queue.task(&kernel).unwrap();
        assert_eq!(cl.queue.read::<i32>(&out).unwrap(), [300 + 10 * minor, 300 + 10 * language, 310]);
    }
    if minor == 0 {
        let refusal = cl.context.build(VERSIONS, "-cl-std=CL3.1").unwrap_err();
        assert!(refusal.detail.contains("does not have OpenCL C 3.1"), "{refusal}");
    }
}

#[test]
fn a_device_with_all_that_3_1_requires_has_it() {
    let required = ["subgroup_shuffle_relative", "integer_dot_product", "extended_bit_ops"];
    let has = |name: &&str| session().device.has_extension(&format!("cl_khr_{name}")).unwrap();
    expect_minor_version(required.iter().all(has).into());
}

#[test]
fn a_device_without_sub_groups_stays_at_3_0() {
    if with_settings(&[("CLINKER_MASK", "extras,fp64")]) {
        expect_minor_version(0);
        expect_spirv_to_follow_extensions(session().device);
    }
}

fn expect_spirv_to_follow_extensions(device: Device) {
    let set = device.info(CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS).unwrap().value::<usize>();
    // SAFETY: the query gives C strings that last as long as the device.
    assert_eq!(unsafe { CStr::from_ptr(set as *const _) }, c"OpenCL.std");
    let rotates = device.spirv_extensions().unwrap().contains(&c"SPV_KHR_subgroup_rotate");
    assert_eq!(rotates, device.has_extension("cl_khr_subgroup_rotate").unwrap());
    let capabilities = device.info(CL_DEVICE_SPIRV_CAPABILITIES).unwrap().values::<u32>();
    // SPIR-V 1.6 brings `UniformDecoration`.
    assert!(capabilities.contains(&71));
    let [shader, kernel, float64] = [1, 6, 10].map(|capability| capabilities.contains(&capability));
    assert_eq!([shader, kernel, float64], [false, true, device.has_extension("cl_khr_fp64").unwrap()]);
}

#[test]
fn the_spirv_queries_follow_the_extensions() {
    expect_spirv_to_follow_extensions(session().device);
}

#[test]
fn a_local_argument_may_be_empty() {
    let cl = session();
    let source = "kernel void k(global int *io, local int *scratch) {
        if (*io) { scratch[0] = *io; barrier(CLK_LOCAL_MEM_FENCE); *io = scratch[get_local_id(0)]; }
        *io += 4;
    }";
    let (kernel, io) = (cl.kernel(source, "k").unwrap(), cl.context.buffer_from(&[0]).unwrap());
    kernel.set_args(&[&io, &Local(0)]).unwrap();
    cl.queue.task(&kernel).unwrap();
    assert_eq!(cl.queue.read::<i32>(&io).unwrap(), [4]);
}
