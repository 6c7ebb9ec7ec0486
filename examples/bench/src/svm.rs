//! A row on coarse-grained shared virtual memory, which should be as fast as buffers.

use std::{
    ffi::c_void,
    ptr::{null, null_mut},
};

use clinker_examples::{Fallible, Kernel, Library, Session, call, checked, sys::*};

use crate::measure::{Bench, Row, Work, expect_equal};

const SOURCE: &str = "
    kernel void triad(global float4 *a, global const float4 *b, global const float4 *c) {
        size_t i = get_global_id(0);
        a[i] = b[i] + 3 * c[i];
    }";

/// An allocation, which does not outlive its session.
struct Array {
    library: Library,
    context: cl_context,
    address: *mut c_void,
}

impl Array {
    /// Makes an array of one value, as an argument of a kernel.
    fn new(cl: &Session, kernel: &Kernel, index: u32, bytes: usize, value: f32) -> Fallible<Array> {
        let (library, context, queue) = (cl.library, cl.context.raw(), cl.queue.raw());
        // SAFETY: the handles are live, and the fill is within the allocation. A null address is refused.
        unsafe {
            let address = call!(library, clSVMAlloc(context, CL_MEM_READ_WRITE, bytes, 0));
            let (array, pattern) = (Array { library, context, address }, (&raw const value).cast());
            checked!(library, clEnqueueSVMMemFill(queue, address, pattern, 4, bytes, 0, null(), null_mut()))?;
            cl.queue.finish()?;
            checked!(library, clSetKernelArgSVMPointer(kernel.raw(), index, address))?;
            Ok(array)
        }
    }
}

impl Drop for Array {
    fn drop(&mut self) {
        // SAFETY: each run waits for its commands.
        unsafe { call!(self.library, clSVMFree(self.context, self.address)) };
    }
}

pub fn run(bench: &Bench) {
    if !bench
        .all(|device| device.info(CL_DEVICE_SVM_CAPABILITIES).is_ok_and(|flags| flags.value::<u64>() != 0))
    {
        return;
    }
    let bytes = bench.size(256 << 20, 1 << 20);
    bench.row(
        Row { name: "share: triad on coarse-grained SVM", work: Work::Bytes(3 * bytes), goal: 0.95 },
        |cl| {
            let kernel = cl.kernel(SOURCE, "triad")?;
            let arrays = (0..3).map(|index| Array::new(cl, &kernel, index, bytes, index as f32));
            Ok((arrays.collect::<Fallible<Vec<_>>>()?, kernel))
        },
        |cl, (_, kernel)| Ok(cl.queue.launch(kernel, &[bytes / 16], &[]).and(cl.queue.finish())?),
        |cl, (arrays, _), _| {
            let mut sums = vec![0f32; bytes / 4];
            let (queue, to, from) = (cl.queue.raw(), sums.as_mut_ptr().cast(), arrays[0].address);
            // SAFETY: both have this many bytes, and the call blocks.
            unsafe {
                checked!(
                    cl.library,
                    clEnqueueSVMMemcpy(queue, CL_TRUE, to, from, bytes, 0, null(), null_mut())
                )
            }?;
            expect_equal(&sums, &vec![7.0; bytes / 4])
        },
    );
}
