//! Shared virtual memory, with no kernel.

use std::{ptr::null_mut, slice};

use clinker_examples::{call, sys::*};

use crate::{
    harness::session,
    raw::{self, data, enqueue, noise},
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
