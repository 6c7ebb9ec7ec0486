//! Memory that is named by address: shared virtual memory, and buffers with a fixed device address.

use std::{ptr::null_mut, slice};

use clinker_examples::{Memory, call, checked, created, sys::*};

use crate::{
    harness::session,
    raw::{self, data, enqueue, keep_busy, noise},
};

#[test]
fn commands_and_buffers_reach_the_memory_that_the_host_sees() {
    let cl = session();
    let queue = cl.queue.raw();
    // SAFETY: every range lies within the allocation, which the host touches only while commands are idle.
    unsafe {
        let base = call!(cl.library, clSVMAlloc(cl.context.raw(), CL_MEM_READ_WRITE, 1000, 4096));
        if cl.device.info(CL_DEVICE_SVM_CAPABILITIES).unwrap().value::<u64>() == 0 {
            return assert!(base.is_null());
        }
        assert!(!base.is_null() && base.addr().is_multiple_of(4096));
        enqueue!(cl, clEnqueueSVMMemFill(queue, base, data(&[0x0707u16]), 2, 1000)).unwrap();
        enqueue!(cl, clEnqueueSVMMemcpy(queue, CL_TRUE, base.byte_add(1), data(&noise(99)), 99)).unwrap();
        let buffer = raw::buffer(&cl.context, CL_MEM_USE_HOST_PTR, 1000, base).unwrap();
        assert_eq!(buffer.info(CL_MEM_USES_SVM_POINTER).unwrap().value::<cl_bool>(), CL_TRUE);
        cl.queue.fill(&buffer, 8u8, 900, 100).unwrap();

        enqueue!(cl, clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ, base, 1000)).unwrap();
        let expected = [&[7], &noise(99)[..], &[7; 800], &[8; 100]].concat();
        assert_eq!(slice::from_raw_parts(base.cast::<u8>(), 1000), expected);
        enqueue!(cl, clEnqueueSVMUnmap(queue, base)).unwrap();

        drop(buffer);
        enqueue!(cl, clEnqueueSVMFree(queue, 1, [base].as_mut_ptr(), None, null_mut())).unwrap();
        cl.queue.finish().unwrap();
        assert_eq!(enqueue!(cl, clEnqueueSVMUnmap(queue, base)).unwrap_err().code, CL_INVALID_VALUE);
    }
}

#[test]
fn a_blocking_write_to_fine_grained_memory_is_there_on_return() {
    let cl = session();
    if cl.device.info(CL_DEVICE_SVM_CAPABILITIES).unwrap().value::<u64>() == 0 {
        return;
    }
    // SAFETY: the allocation holds one word, which the host touches only while no command does.
    unsafe {
        let word = call!(cl.library, clSVMAlloc(cl.context.raw(), CL_MEM_SVM_FINE_GRAIN_BUFFER, 4, 0));
        word.cast::<u32>().write(0);
        let buffer = raw::buffer(&cl.context, CL_MEM_USE_HOST_PTR, 4, word).unwrap();
        keep_busy(&cl, &cl.context.queue(cl.device, 0).unwrap());
        cl.queue.write(&buffer, 0, &[7u32]).unwrap();
        assert_eq!(word.cast::<u32>().read(), 7);
        drop(buffer);
        call!(cl.library, clSVMFree(cl.context.raw(), word));
    }
}

const WALK: &str = "
typedef struct node { global struct node *next; ulong value; } node;
kernel void walk(global node *at) {
    for (ulong sum = 0; at; at = at->next)
        at->value = sum += at->value;
}";

#[test]
fn a_kernel_follows_pointers_that_the_host_stored() {
    let cl = session();
    if cl.device.info(CL_DEVICE_SVM_CAPABILITIES).unwrap().value::<u64>() == 0 {
        return;
    }
    let kernel = cl.kernel(WALK, "walk").unwrap();
    // SAFETY: each allocation holds one node, which the host touches only while the kernel is idle.
    unsafe {
        let nodes = [(); 3]
            .map(|()| call!(cl.library, clSVMAlloc(cl.context.raw(), CL_MEM_SVM_FINE_GRAIN_BUFFER, 16, 0)));
        for (index, node) in nodes.iter().enumerate() {
            node.cast::<[usize; 2]>().write([nodes.get(index + 1).map_or(0, |next| next.addr()), 10 + index]);
        }
        checked!(cl.library, clSetKernelArgSVMPointer(kernel.raw(), 0, nodes[0])).unwrap();
        checked!(
            cl.library,
            clSetKernelExecInfo(kernel.raw(), CL_KERNEL_EXEC_INFO_SVM_PTRS, 16, data(&nodes[1..]))
        )
        .unwrap();
        cl.queue.task(&kernel).unwrap();
        cl.queue.finish().unwrap();
        assert_eq!(nodes.map(|node| node.cast::<[usize; 2]>().read()[1]), [10, 21, 33]);
        nodes.into_iter().for_each(|node| call!(cl.library, clSVMFree(cl.context.raw(), node)));
    }
}

#[test]
fn a_kernel_follows_the_device_address_of_a_sub_buffer() {
    const PRIVATE_ADDRESS: [cl_mem_properties; 3] = [0x5000, CL_TRUE as u64, 0];
    const DEVICE_PTRS: cl_kernel_exec_info = 0x5002;
    let cl = session();
    let kernel = cl.kernel(WALK, "walk").unwrap();
    // SAFETY: the list ends with a zero, and no host memory is passed.
    let whole = unsafe {
        let raw = created!(
            cl.library,
            clCreateBufferWithProperties(cl.context.raw(), PRIVATE_ADDRESS.as_ptr(), 0, 256, null_mut())
        );
        Memory::from_raw(cl.library, raw.unwrap())
    };
    let tail = whole.sub_buffer(128, 16).unwrap();
    let address = tail.info(CL_MEM_DEVICE_ADDRESS_EXT).unwrap().value::<u64>();
    cl.queue.write(&tail, 0, &[0u64, 2]).unwrap();
    let head = cl.context.buffer_from(&[address, 40]).unwrap();
    kernel.set_args(&[&head]).unwrap();
    // SAFETY: the list holds one address.
    unsafe { checked!(cl.library, clSetKernelExecInfo(kernel.raw(), DEVICE_PTRS, 8, data(&[address]))) }
        .unwrap();
    cl.queue.task(&kernel).unwrap();
    assert_eq!(cl.queue.read::<u64>(&tail).unwrap(), [0, 42]);
}
