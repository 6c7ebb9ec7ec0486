//! A task kernel with one long serial loop, and the mistakes people make in setting its arguments.

use std::ptr;

use clinker_examples::{call, sys::*};

use crate::harness::session;

const DOUBLE_ALL: &str = "
kernel void double_all(__constant int *count, global int *values) {
    long n = *count;
    for (long i = 0; i < n; i++)
        values[i] *= 2;
}
kernel void scale(global int *values, int factor) { values[0] *= factor; }";

#[test]
fn doubles_a_million_elements_in_one_loop() {
    let cl = session();
    let count = 1_000_000;
    // One more than the count, to show that the loop also stops where it should.
    let input: Vec<i32> = (0..=count).map(|i| i - 500).collect();
    let (limit, values) =
        (cl.context.buffer_from(&[count]).unwrap(), cl.context.buffer_from(&input).unwrap());
    let kernel = cl.kernel(DOUBLE_ALL, "double_all").unwrap();
    kernel.set_args(&[&limit, &values]).unwrap();
    cl.queue.task(&kernel).unwrap();

    let output = cl.queue.read::<i32>(&values).unwrap();
    let (doubled, rest) = output.split_at(count as usize);
    assert_eq!(doubled.iter().zip(&input).position(|(got, was)| *got != was * 2), None);
    assert_eq!(rest, [count - 500]);
}

#[test]
fn a_wrong_argument_size_is_refused() {
    let cl = session();
    let kernel = cl.kernel(DOUBLE_ALL, "scale").unwrap();
    for size in [1, 4, 16] {
        assert_eq!(kernel.set_bytes(0, &[0; 16][..size]).unwrap_err().code, CL_INVALID_ARG_SIZE);
    }
    for size in [0, 1, 2, 8] {
        assert_eq!(kernel.set_bytes(1, &[0; 16][..size]).unwrap_err().code, CL_INVALID_ARG_SIZE);
    }
}

#[test]
fn junk_in_place_of_a_buffer_is_refused_and_changes_nothing() {
    let cl = session();
    let values = cl.context.buffer_from(&[21]).unwrap();
    let kernel = cl.kernel(DOUBLE_ALL, "scale").unwrap();
    kernel.set_args(&[&values, &2]).unwrap();

    // SAFETY: this is the mistake under test: the handle itself where its address belongs.
    let by_value =
        unsafe { call!(cl.library, clSetKernelArg(kernel.raw(), 0, size_of::<cl_mem>(), values.raw())) };
    assert_eq!(by_value, CL_INVALID_MEM_OBJECT);

    let host_array = [0u64; 16];
    let released = cl.context.buffer(4).unwrap().raw();
    let other_kinds = [cl.queue.raw(), cl.context.raw(), kernel.raw(), cl.device.raw()];
    let junk = [1, 0xdead_beef, usize::MAX, ptr::from_ref(&host_array).addr(), values.raw().addr() + 1];
    for handle in junk.into_iter().chain(other_kinds.map(|raw| raw.addr())) {
        assert_eq!(kernel.set_arg(0, &handle).unwrap_err().code, CL_INVALID_MEM_OBJECT, "{handle:#x}");
    }
    assert_eq!(kernel.set_arg(0, &released.addr()).unwrap_err().code, CL_INVALID_MEM_OBJECT);

    cl.queue.task(&kernel).unwrap();
    assert_eq!(cl.queue.read::<i32>(&values).unwrap(), [42]);
}
