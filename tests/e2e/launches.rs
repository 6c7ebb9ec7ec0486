//! The ranges and arguments of launches.

use clinker_examples::{Kernel, Local, created, sys::*};

use crate::harness::session;

#[test]
fn non_uniform_ranges_with_offsets_report_their_geometry() {
    let cl = session();
    let source = "kernel void k(global ulong *out) {
        for (uint d = 0; d < 3; d++) {
            ulong8 facts = (ulong8)(get_global_id(d), get_local_id(d), get_group_id(d), get_local_size(d),
                get_enqueued_local_size(d), get_num_groups(d), get_global_size(d), get_global_offset(d));
            vstore8(facts, get_global_linear_id() * 3 + d, out);
        }
    }";
    let kernel = cl.context.build(source, "-cl-std=CL3.0").unwrap().kernel("k").unwrap();
    let (offset, global, local) = ([5, 1 << 40, 0], [11, 5, 3], [4, 2, 2]);
    let out = cl.context.buffer(11 * 5 * 3 * 3 * 64).unwrap();
    kernel.set_args(&[&out]).unwrap();
    cl.queue.launch_after(&kernel, &offset, &global, &local, &[]).unwrap();
    for (index, facts) in cl.queue.read::<[usize; 8]>(&out).unwrap().into_iter().enumerate() {
        let (item, d) = (index / 3, index % 3);
        let id = [item % 11, item / 11 % 5, item / 55][d];
        let (offset, global, local) = (offset[d], global[d], local[d]);
        let size = local.min(global - id / local * local);
        assert_eq!(
            facts,
            [offset + id, id % local, id / local, size, local, global.div_ceil(local), global, offset]
        );
    }
}

#[test]
fn chosen_group_sizes_cover_awkward_ranges_exactly() {
    let cl = session();
    let source = "#define INDEX get_global_id(1) * get_global_size(0) + get_global_id(0)
        kernel void blind(global int *out) { out[INDEX] += 1; }
        kernel void seeing(global int *out) {
            out[INDEX] += get_local_size(0) * get_num_groups(0) == get_global_size(0);
        }";
    let program = cl.context.build(source, "").unwrap();
    for kernel in ["blind", "seeing"].map(|name| program.kernel(name).unwrap()) {
        for global in [[1, 1], [1000, 1], [100_003, 1], [307, 311]] {
            let count = global[0] * global[1];
            let out = cl.context.buffer_from(&vec![0; count + 256]).unwrap();
            kernel.set_args(&[&out]).unwrap();
            cl.queue.launch(&kernel, &global, &[]).unwrap();
            let visits = cl.queue.read::<i32>(&out).unwrap();
            assert!(
                visits.iter().enumerate().all(|(at, &visits)| visits == i32::from(at < count)),
                "{global:?}"
            );
        }
    }
}

#[test]
fn more_groups_than_one_dispatch_holds_are_all_run() {
    let cl = session();
    let kernel = cl
        .kernel("kernel void k(global int *out) { out[get_global_id(1)] = get_group_id(1); }", "k")
        .unwrap();
    let out = cl.context.buffer(4 * 200_000).unwrap();
    kernel.set_args(&[&out]).unwrap();
    cl.queue.launch(&kernel, &[1, 200_000], &[1, 1]).unwrap();
    assert!(cl.queue.read::<i32>(&out).unwrap().into_iter().eq(0..200_000));
}

#[test]
fn bad_ranges_and_arguments_get_their_codes() {
    let cl = session();
    let source = "kernel void k(global int *out, local int *scratch) { *scratch = 1; *out = *scratch; }
        __attribute__((reqd_work_group_size(4, 1, 1))) kernel void four() {}";
    let program = cl.context.build(source, "").unwrap();
    let (kernel, four) = (program.kernel("k").unwrap(), program.kernel("four").unwrap());
    let code = |kernel: &Kernel, offset: &[usize], global: &[usize], local: &[usize]| {
        cl.queue
            .launch_after(kernel, offset, global, local, &[])
            .map_or_else(|error| error.code, |_| CL_SUCCESS)
    };
    assert_eq!(code(&kernel, &[], &[1], &[]), CL_INVALID_KERNEL_ARGS);
    let out = cl.context.buffer_from(&[0]).unwrap();
    assert_eq!(kernel.set_arg(1, &0).unwrap_err().code, CL_INVALID_ARG_VALUE);
    assert_eq!(kernel.set_arg(2, &0).unwrap_err().code, CL_INVALID_ARG_INDEX);
    kernel.set_args(&[&out, &Local(usize::MAX)]).unwrap();
    assert_eq!(code(&kernel, &[], &[1], &[]), CL_OUT_OF_RESOURCES);

    kernel.set_arg(1, &Local(4)).unwrap();
    assert_eq!(code(&kernel, &[], &[1; 4], &[]), CL_INVALID_WORK_DIMENSION);
    assert_eq!(code(&kernel, &[usize::MAX], &[2], &[]), CL_INVALID_GLOBAL_OFFSET);
    for local in [0, 3, 1 << 32, usize::MAX] {
        assert_eq!(code(&kernel, &[], &[1 << 32], &[local]), CL_INVALID_WORK_GROUP_SIZE);
    }
    assert_eq!(code(&kernel, &[], &[usize::MAX; 3], &[]), CL_OUT_OF_RESOURCES);
    assert_eq!(code(&four, &[], &[8], &[2]), CL_INVALID_WORK_GROUP_SIZE);
    assert_eq!(code(&four, &[], &[8], &[]), CL_SUCCESS);
    assert_eq!(code(&kernel, &[], &[4, 0], &[]), CL_SUCCESS);
    assert_eq!(cl.queue.read::<i32>(&out).unwrap(), [0]);

    drop(out);
    assert_eq!(code(&kernel, &[], &[1], &[]), CL_INVALID_KERNEL_ARGS);
}

#[test]
fn local_arguments_can_change_size_between_launches() {
    let cl = session();
    let source = "kernel void k(global int *out, local int *a, local int *b, int n) {
        for (int i = 0; i < n; i++) { a[i] = 1; b[i] = 100; }
        *out = 0;
        for (int i = 0; i < n; i++) *out += a[i] + b[i];
    }";
    let (kernel, out) = (cl.kernel(source, "k").unwrap(), cl.context.buffer(4).unwrap());
    for n in [1, 500, 3] {
        kernel.set_args(&[&out, &Local(4 * n as usize), &Local(4 * n as usize), &n]).unwrap();
        cl.queue.task(&kernel).unwrap();
        assert_eq!(cl.queue.read::<i32>(&out).unwrap(), [101 * n]);
    }
}

#[test]
fn a_held_launch_and_a_clone_keep_the_arguments_that_they_were_given() {
    let cl = session();
    let kernel = cl.kernel("kernel void k(global int *out, int n) { *out = *out * 10 + n; }", "k").unwrap();
    let (out, gate) = (cl.context.buffer_from(&[0]).unwrap(), cl.context.user_event().unwrap());
    kernel.set_args(&[&out, &1]).unwrap();
    cl.queue.launch_after(&kernel, &[], &[1], &[], &[&gate]).unwrap();
    kernel.set_arg(1, &2).unwrap();
    // SAFETY: the kernel is live, and the clone is ours.
    let clone =
        unsafe { Kernel::from_raw(cl.library, created!(cl.library, clCloneKernel(kernel.raw())).unwrap()) };
    kernel.set_arg(1, &3).unwrap();
    cl.queue.task(&clone).unwrap();
    cl.queue.task(&kernel).unwrap();
    drop((kernel, clone));
    gate.set_status(CL_COMPLETE).unwrap();
    assert_eq!(cl.queue.read::<i32>(&out).unwrap(), [123]);
}

#[test]
fn a_suggested_size_is_the_one_chosen_and_can_be_given_back() {
    let cl = session();
    let source = "kernel void blind(global uint *out) { if (get_global_id(0) == 0) out[0] = 1; }
        kernel void seeing(global uint *out) { for (uint d = 0; d < 3; d++) out[d] = get_local_size(d); }";
    let (program, out) = (cl.context.build(source, "").unwrap(), cl.context.buffer(12).unwrap());
    let [blind, seeing] = ["blind", "seeing"].map(|name| program.kernel(name).unwrap());
    for kernel in [&blind, &seeing] {
        kernel.set_args(&[&out]).unwrap();
    }
    for global in [&[4096][..], &[3003], &[67, 71], &[6, 10, 14]] {
        // Without a size, this one would get partial work-groups, which OpenCL C 1.2 cannot ask for.
        let size = cl.queue.suggested_size(cl.device, &blind, global).unwrap();
        cl.queue.launch(&blind, global, &size).unwrap();

        cl.queue.launch(&seeing, global, &[]).unwrap();
        let seen: Vec<_> =
            cl.queue.read::<u32>(&out).unwrap().into_iter().map(|size| size as usize).collect();
        assert_eq!(cl.queue.suggested_size(cl.device, &seeing, global).unwrap(), seen[..global.len()]);
    }
}
