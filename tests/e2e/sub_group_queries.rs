//! The sub-group counts and sizes of kernels, which belong to `clGetKernelSubGroupInfo`.

use std::ptr;

use clinker_examples::{Kernel, Session, assemble, queried, sys::*};

use crate::harness::session;

const COUNT: &str = "kernel void count(global uint *out) { *out = get_num_sub_groups(); }";

const TWO_SUB_GROUPS: &str = r#"
             OpCapability Addresses
             OpCapability Kernel
             OpCapability SubgroupDispatch
             OpMemoryModel Physical64 OpenCL
             OpEntryPoint Kernel %two "two"
             OpExecutionMode %two SubgroupsPerWorkgroup 2
     %void = OpTypeVoid
%signature = OpTypeFunction %void
      %two = OpFunction %void None %signature
    %entry = OpLabel
             OpReturn
             OpFunctionEnd"#;

fn ask(cl: &Session, kernel: &Kernel, name: cl_kernel_sub_group_info) -> usize {
    // SAFETY: the handles are live, and these queries take no input.
    unsafe {
        queried!(cl.library, clGetKernelSubGroupInfo(kernel.raw(), cl.device.raw(), name, 0, ptr::null()))
    }
    .unwrap()
    .value()
}

#[test]
fn the_maximum_is_what_the_largest_work_group_has() {
    let cl = session();
    let kernel = cl.context.build(COUNT, "-cl-std=CL3.0").unwrap().kernel("count").unwrap();
    // SAFETY: the handles are live.
    let largest = unsafe {
        queried!(
            cl.library,
            clGetKernelWorkGroupInfo(kernel.raw(), cl.device.raw(), CL_KERNEL_WORK_GROUP_SIZE)
        )
    };
    let size = [largest.unwrap().value::<usize>()];
    let out = cl.context.buffer(4).unwrap();
    kernel.set_arg(0, &out).unwrap();
    cl.queue.launch(&kernel, &size, &size).unwrap();

    let seen = cl.queue.read::<u32>(&out).unwrap()[0];
    assert_eq!(ask(&cl, &kernel, CL_KERNEL_MAX_NUM_SUB_GROUPS), seen as usize);
    assert!(seen <= cl.device.info(CL_DEVICE_MAX_NUM_SUB_GROUPS).unwrap().value());
    assert_eq!(ask(&cl, &kernel, CL_KERNEL_COMPILE_NUM_SUB_GROUPS), 0);
}

#[test]
fn the_compiled_count_is_the_one_in_the_module() {
    let cl = session();
    let program = cl.context.program_from_il(&assemble(TWO_SUB_GROUPS, "1.1").unwrap()).unwrap();
    program.build("").unwrap();
    assert_eq!(ask(&cl, &program.kernel("two").unwrap(), CL_KERNEL_COMPILE_NUM_SUB_GROUPS), 2);
}

#[test]
fn a_required_size_is_honoured_if_the_device_lists_it_and_otherwise_fails_the_build() {
    let cl = session();
    let listed = cl.device.info(CL_DEVICE_SUB_GROUP_SIZES_INTEL).unwrap().values::<usize>();
    assert!(!listed.is_empty());
    let free = cl.context.build(COUNT, "-cl-std=CL3.0").unwrap().kernel("count").unwrap();
    assert_eq!(ask(&cl, &free, CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL), 0);

    for size in listed.iter().copied().chain([3, 16, 32]) {
        let attribute = format!("intel_reqd_sub_group_size({size})");
        let source = format!(
            "__attribute__(({attribute})) kernel void k(global uint *out) {{
                out[get_global_id(0)] = sub_group_reduce_add(1);
            }}"
        );
        let program = cl.context.program_from_source(source.as_bytes()).unwrap();
        if !listed.contains(&size) {
            assert_eq!(program.build("-cl-std=CL3.0").unwrap_err().code, CL_BUILD_PROGRAM_FAILURE);
            assert!(program.log().unwrap().contains(&format!("sub-groups of {size} are required")));
            continue;
        }
        program.build("-cl-std=CL3.0").unwrap();
        let (kernel, out) = (program.kernel("k").unwrap(), cl.context.buffer(8 * size).unwrap());
        assert_eq!(ask(&cl, &kernel, CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL), size);
        assert_eq!(kernel.info(CL_KERNEL_ATTRIBUTES).unwrap().text(), attribute);
        kernel.set_arg(0, &out).unwrap();
        cl.queue.launch(&kernel, &[2 * size], &[2 * size]).unwrap();
        assert_eq!(cl.queue.read::<u32>(&out).unwrap(), vec![size as u32; 2 * size]);
    }
}

#[test]
fn the_general_kernel_query_refuses_both() {
    let cl = session();
    let kernel = cl.kernel("kernel void idle() {}", "idle").unwrap();
    for name in [CL_KERNEL_MAX_NUM_SUB_GROUPS, CL_KERNEL_COMPILE_NUM_SUB_GROUPS] {
        assert_eq!(kernel.info(name).unwrap_err().code, CL_INVALID_VALUE);
    }
}
