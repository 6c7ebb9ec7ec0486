//! Runs a kernel's launches on a device.

use std::{
    ffi::c_void,
    ptr::{null, null_mut},
};

use clinker_client::{Fallible, Kernel, Local, Memory, Session, call, checked, sys::*};

use crate::launch::{Argument, Input, Output};

/// What enqueued commands use.
#[derive(Default)]
struct InFlight {
    buffers: Vec<Memory>,
    svm: Vec<*mut c_void>,
}

/// Gives what each launch leaves. Waits only once, since a wait is slow on a device that many processes share.
pub fn run(cl: &Session, kernel: &Kernel, mut inputs: Vec<Input>) -> Fallible<Vec<Output>> {
    let mut held = InFlight::default();
    // SAFETY: `inputs` and `held` are left alone until the queue has finished.
    let enqueued = inputs.iter_mut().try_for_each(|input| unsafe { enqueue(cl, kernel, input, &mut held) });
    cl.queue.finish()?;
    for pointer in held.svm {
        // SAFETY: it came from `clSVMAlloc`, and no command uses it any more.
        unsafe { call!(cl.library, clSVMFree(cl.context.raw(), pointer)) };
    }
    enqueued.map(|()| inputs.into_iter().map(|input| input.memory).collect())
}

/// Enqueues a launch, and reads that put its results in the place of its input.
///
/// # Safety
/// `input.memory` and `held` must stay as they are until the queue has finished.
unsafe fn enqueue(cl: &Session, kernel: &Kernel, input: &mut Input, held: &mut InFlight) -> Fallible {
    let (Input { launch, memory, extents }, queue) = (input, cl.queue.raw());
    let (first_buffer, first_pointer) = (held.buffers.len(), held.svm.len());
    let copy = |to: *mut c_void, from: *mut c_void, size| {
        // SAFETY: both are `size` bytes long, and the caller keeps them.
        unsafe {
            checked!(cl.library, clEnqueueSVMMemcpy(queue, CL_FALSE, to, from, size, 0, null(), null_mut()))
        }
    };
    for bytes in memory.iter_mut() {
        if launch.svm {
            // SAFETY: the context is live.
            let pointer =
                unsafe { call!(cl.library, clSVMAlloc(cl.context.raw(), CL_MEM_READ_WRITE, bytes.len(), 0)) };
            if pointer.is_null() {
                return Err("clSVMAlloc failed".into());
            }
            held.svm.push(pointer);
            copy(pointer, bytes.as_mut_ptr().cast(), bytes.len())?;
        } else {
            held.buffers.push(cl.context.buffer_from(bytes)?);
        }
    }

    for ((index, argument), &extent) in (0..).zip(&launch.arguments).zip(&*extents) {
        match *argument {
            Argument::Scalar { ty, bits } => kernel.set_bytes(index, &bits.to_le_bytes()[..ty.bytes])?,
            Argument::Local { bytes } => kernel.set_arg(index, &Local(bytes))?,
            Argument::Global { allocation, offset } if launch.svm => {
                let pointer = held.svm[first_pointer + allocation].wrapping_byte_add(offset);
                // SAFETY: the pointer lies within an allocation of this context.
                unsafe { checked!(cl.library, clSetKernelArgSVMPointer(kernel.raw(), index, pointer)) }?;
            }
            Argument::Global { allocation, .. } if !launch.needs_sub_buffers(allocation) => {
                kernel.set_arg(index, &held.buffers[first_buffer + allocation])?;
            }
            Argument::Global { allocation, offset } => {
                let part = held.buffers[first_buffer + allocation].sub_buffer(offset, extent)?;
                kernel.set_arg(index, &part)?;
                held.buffers.push(part);
            }
        }
    }
    cl.queue.launch_after(kernel, &launch.offset, &launch.global, &launch.local, &[])?;

    for (index, bytes) in
        memory.iter_mut().enumerate().filter(|&(index, _)| launch.allocations[index].compared)
    {
        let (host, size) = (bytes.as_mut_ptr().cast(), bytes.len());
        if launch.svm {
            copy(host, held.svm[first_pointer + index], size)?;
        } else {
            let buffer = held.buffers[first_buffer + index].raw();
            // SAFETY: `host` is `size` bytes long, and the caller keeps it.
            unsafe {
                checked!(
                    cl.library,
                    clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, size, host, 0, null(), null_mut())
                )
            }?;
        }
    }
    Ok(())
}
