//! Memory that is named by address: shared virtual memory, and buffers with a fixed device address.

use std::{ffi::c_void, ptr::null_mut, slice};

use clinker_examples::{Memory, Session, call, checked, created, sys::*};

use crate::{
    harness::session,
    raw::{self, data, enqueue, has_fine_svm, keep_busy, noise, run_tests},
};

#[test]
fn commands_and_buffers_reach_the_memory_that_the_host_sees() {
    let cl = session();
    let queue = cl.queue.raw();
    // SAFETY: every range lies within the allocation, which the host touches only while commands are idle.
    unsafe {
        let base = call!(cl.library, clSVMAlloc(cl.context.raw(), CL_MEM_READ_WRITE, 1000, 4096));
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
    if !has_fine_svm(&cl) {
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

const PRIVATE_ADDRESS: [cl_mem_properties; 3] = [0x5000, CL_TRUE as u64, 0];

const WALK: &str = "
typedef struct node { global struct node *next; ulong value; } node;
kernel void walk(global node *at) {
    for (ulong sum = 0; at; at = at->next)
        at->value = sum += at->value;
}";

#[test]
fn a_kernel_follows_pointers_that_the_host_stored() {
    let cl = session();
    if !has_fine_svm(&cl) {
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

#[test]
fn the_device_address_of_a_buffer_in_it_is_its_pointer() {
    let cl = session();
    let base = coarse(&cl, &[0]);
    // SAFETY: the list ends with a zero, and the allocation holds the buffer and outlasts it.
    unsafe {
        let (context, flags) = (cl.context.raw(), CL_MEM_USE_HOST_PTR);
        let raw = created!(
            cl.library,
            clCreateBufferWithProperties(context, PRIVATE_ADDRESS.as_ptr(), flags, 8, base)
        );
        let address = Memory::from_raw(cl.library, raw.unwrap()).info(CL_MEM_DEVICE_ADDRESS_EXT).unwrap();
        assert_eq!(address.value::<usize>(), base.addr());
        call!(cl.library, clSVMFree(context, base));
    }
}

/// A coarse-grained allocation that holds some words.
fn coarse(cl: &Session, words: &[usize]) -> *mut c_void {
    // SAFETY: the allocation has room for the words.
    unsafe {
        let pointer = call!(cl.library, clSVMAlloc(cl.context.raw(), 0, size_of_val(words), 0));
        mapped(cl, CL_MAP_WRITE_INVALIDATE_REGION, pointer, words.len(), |room| room.copy_from_slice(words));
        pointer
    }
}

/// # Safety
/// So many words of an allocation follow the pointer.
unsafe fn mapped<T>(
    cl: &Session,
    flags: cl_map_flags,
    pointer: *mut c_void,
    count: usize,
    visit: impl FnOnce(&mut [usize]) -> T,
) -> T {
    // SAFETY: the caller's contract, and the words are mapped meanwhile.
    unsafe {
        enqueue!(cl, clEnqueueSVMMap(cl.queue.raw(), CL_TRUE, flags, pointer, 8 * count)).unwrap();
        let result = visit(slice::from_raw_parts_mut(pointer.cast(), count));
        enqueue!(cl, clEnqueueSVMUnmap(cl.queue.raw(), pointer)).unwrap();
        result
    }
}

/// Each body leaves two words in `out`. `a` holds its own address, `b`'s and 7, and `b` holds 10 and 20.
#[test]
fn a_kernel_sees_the_pointers_that_the_host_sees() {
    let cl = session();
    type Wanted = fn(usize, usize) -> [usize; 2];
    let cases: [(&str, Wanted); 9] = [
        ("out[0] = a[2]; out[1] = b[1];", |_, _| [7, 20]),
        ("out[0] = (ulong)a; out[1] = (ulong)(b + 1) + *b;", |a, b| [a, b + 18]),
        ("((P global *)out)[0] = b + 1; ((P global *)out)[1] = none;", |_, b| [b + 8, 0]),
        ("P p = ((P global *)a)[1]; out[0] = p[1]; out[1] = atomic_inc((global uint *)p);", |_, _| [20, 10]),
        ("P global *p = (P global *)a; out[0] = p[0] == a; out[1] = p[1] == b ? b[1] : 0;", |_, _| [1, 20]),
        ("P p = (P)a[1]; out[0] = p < b + 1; out[1] = p + 2 > b + 1;", |_, _| [1, 1]),
        ("out[0] = out[b - out]; out[1] = b[out - b];", |_, _| [10, 10]),
        ("out[0] = none == 0; out[1] = (a[2] & 1 ? b : out)[1] + (a < b);", |a, b| {
            [1, 20 + usize::from(a < b)]
        }),
        (
            "ulong own[2] = {1, 2}, *volatile p = a[2] ? (ulong *)b : own; out[0] = p[1]; p = own; out[1] = p[1];",
            |_, _| [20, 2],
        ),
    ];
    let kernel = |(index, (body, _)): (usize, &(&str, Wanted))| {
        format!("kernel void k{index}(P a, P b, P out, P none) {{ {body} }}\n")
    };
    let source: String = cases.iter().enumerate().map(kernel).collect();
    let program = cl.context.build(format!("typedef global ulong *P;\n{source}"), "-cl-std=CL3.0").unwrap();
    for (index, (body, wanted)) in cases.iter().enumerate() {
        for b_is_a_buffer in [false, true] {
            let (kernel, out) =
                (program.kernel(&format!("k{index}")).unwrap(), cl.context.buffer_from(&[0usize; 2]));
            let (a, b, out) = (coarse(&cl, &[0; 3]), coarse(&cl, &[10, 20]), out.unwrap());
            // SAFETY: the ranges are within the allocations, which outlast the buffer and the launch.
            unsafe {
                mapped(&cl, CL_MAP_WRITE, a, 3, |words| words.copy_from_slice(&[a.addr(), b.addr(), 7]));
                let over = raw::buffer(&cl.context, CL_MEM_USE_HOST_PTR, 16, b).unwrap();
                for (index, pointer) in [(0, a), (1, b), (3, null_mut())] {
                    checked!(cl.library, clSetKernelArgSVMPointer(kernel.raw(), index, pointer)).unwrap();
                }
                b_is_a_buffer.then(|| kernel.set_arg(1, &over).unwrap());
                kernel.set_arg(2, &out).unwrap();
                cl.queue.task(&kernel).unwrap();
                assert_eq!(cl.queue.read::<usize>(&out).unwrap(), wanted(a.addr(), b.addr()), "{body}");
                drop(over);
                [a, b]
                    .into_iter()
                    .for_each(|pointer| call!(cl.library, clSVMFree(cl.context.raw(), pointer)));
            }
        }
    }
}

#[test]
fn each_map_moves_only_its_own_range() {
    let cl = session();
    let (queue, base) = (cl.queue.raw(), coarse(&cl, &[1, 2, 3, 4]));
    // SAFETY: the ranges are within the allocation, and the host touches only what is mapped.
    unsafe {
        let buffer = raw::buffer(&cl.context, CL_MEM_USE_HOST_PTR, 32, base).unwrap();
        mapped(&cl, CL_MAP_READ | CL_MAP_WRITE, base.byte_add(8), 1, |second| {
            cl.queue.fill(&buffer, 30usize, 16, 8).unwrap();
            mapped(&cl, CL_MAP_WRITE, base.byte_add(24), 1, |fourth| fourth[0] *= 10);
            second[0] *= 10;
        });
        // A map that is cancelled has nothing to write back.
        let (gate, other) = (cl.context.user_event().unwrap(), cl.context.queue(cl.device, 0).unwrap());
        enqueue!(cl, clEnqueueSVMMap(other.raw(), CL_FALSE, CL_MAP_WRITE, base, 32), after gate).unwrap();
        gate.set_status(-1).unwrap();
        enqueue!(cl, clEnqueueSVMUnmap(queue, base)).unwrap();
        assert_eq!(mapped(&cl, CL_MAP_READ, base, 4, |words| words.to_vec()), [1, 20, 30, 40]);
        drop(buffer);
        call!(cl.library, clSVMFree(cl.context.raw(), base));
    }
}

#[test]
fn a_buffer_is_read_into_it_whether_it_is_mapped_or_not() {
    let cl = session();
    let (base, source) = (coarse(&cl, &[0; 2]), cl.context.buffer_from(&[5usize]).unwrap());
    // SAFETY: the ranges are within the allocation, and the host touches only what is mapped.
    unsafe {
        let read =
            |to| enqueue!(cl, clEnqueueReadBuffer(cl.queue.raw(), source.raw(), CL_TRUE, 0, 8, to)).unwrap();
        enqueue!(cl, clEnqueueSVMMap(cl.queue.raw(), CL_TRUE, CL_MAP_WRITE, base, 8)).unwrap();
        read(base);
        read(base.byte_add(8));
        *base.cast::<usize>() += 1;
        enqueue!(cl, clEnqueueSVMUnmap(cl.queue.raw(), base)).unwrap();
        assert_eq!(mapped(&cl, CL_MAP_READ, base, 2, |words| words.to_vec()), [6, 5]);
        call!(cl.library, clSVMFree(cl.context.raw(), base));
    }
}

#[test]
fn a_transfer_may_span_what_is_mapped_and_what_is_not() {
    let cl = session();
    let (base, buffer, queue) = (coarse(&cl, &[0; 2]), cl.context.buffer(16).unwrap(), cl.queue.raw());
    // SAFETY: the ranges are within the allocation, and the host touches only what is mapped.
    unsafe {
        enqueue!(cl, clEnqueueSVMMemcpy(queue, CL_TRUE, base, data(&[1usize, 2]), 16)).unwrap();
        enqueue!(cl, clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_WRITE, base, 8)).unwrap();
        *base.cast::<usize>() += 10;
        enqueue!(cl, clEnqueueWriteBuffer(queue, buffer.raw(), CL_TRUE, 0, 16, base)).unwrap();
        assert_eq!(cl.queue.read::<usize>(&buffer).unwrap(), [11, 2]);

        cl.queue.write(&buffer, 0, &[3usize, 4]).unwrap();
        enqueue!(cl, clEnqueueReadBuffer(queue, buffer.raw(), CL_TRUE, 0, 16, base)).unwrap();
        *base.cast::<usize>() += 10;
        enqueue!(cl, clEnqueueSVMUnmap(queue, base)).unwrap();
        assert_eq!(mapped(&cl, CL_MAP_READ, base, 2, |words| words.to_vec()), [13, 4]);
        call!(cl.library, clSVMFree(cl.context.raw(), base));
    }
}

#[test]
fn objects_take_their_contents_from_it_and_are_read_back_into_it() {
    let cl = session();
    let (base, queue) = (coarse(&cl, &[0]), cl.queue.raw());
    // SAFETY: each object is as large as the allocation, which the host touches only after a read or a map.
    unsafe {
        enqueue!(cl, clEnqueueSVMMemcpy(queue, CL_TRUE, base, data(&[7u32, 8]), 8)).unwrap();
        let copy = raw::buffer(&cl.context, CL_MEM_COPY_HOST_PTR, 8, base).unwrap();
        assert_eq!(cl.queue.read::<u32>(&copy).unwrap(), [7, 8]);

        if raw::has_images(&cl) {
            let desc = raw::image_desc(CL_MEM_OBJECT_IMAGE2D, [2, 1, 1]);
            let format = (CL_R, CL_UNSIGNED_INT32);
            let image = raw::image(&cl.context, CL_MEM_USE_HOST_PTR, format, desc, base).unwrap();
            let (origin, region, mut pitch) = ([0; 3].as_ptr(), [2, 1, 1].as_ptr(), 0);
            let pixels = created!(
                cl.library,
                clEnqueueMapImage(
                    queue,
                    image.raw(),
                    CL_TRUE,
                    CL_MAP_READ,
                    origin,
                    region,
                    &mut pitch,
                    null_mut(),
                    0,
                    null_mut(),
                    null_mut()
                )
            )
            .unwrap();
            assert_eq!(pixels.cast::<[u32; 2]>().read(), [7, 8]);
            enqueue!(cl, clEnqueueUnmapMemObject(queue, image.raw(), pixels)).unwrap();
        }

        let own = raw::buffer(&cl.context, CL_MEM_USE_HOST_PTR, 8, base).unwrap();
        cl.queue.fill(&own, 9u32, 0, 8).unwrap();
        enqueue!(cl, clEnqueueReadBuffer(queue, own.raw(), CL_TRUE, 0, 8, base)).unwrap();
        *base.cast::<u32>() += 1;
        enqueue!(cl, clEnqueueWriteBuffer(queue, own.raw(), CL_TRUE, 0, 8, base)).unwrap();
        assert_eq!(cl.queue.read::<u32>(&own).unwrap(), [10, 9]);
        drop(own);
        call!(cl.library, clSVMFree(cl.context.raw(), base));
    }
}

/// A launch would then be ordered by the wrong allocation.
#[test]
fn the_end_of_one_allocation_is_not_the_start_of_another() {
    let cl = session();
    let all = [(); 8].map(|()| coarse(&cl, &[0; 512]));
    assert!(all.iter().all(|base| !all.contains(&base.wrapping_byte_add(4096))), "{all:?}");
    // SAFETY: nothing uses the allocations.
    all.into_iter().for_each(|base| unsafe { call!(cl.library, clSVMFree(cl.context.raw(), base)) });
}

/// A program must not look, but nothing else shows where the memory is.
#[test]
fn coarse_memory_is_on_a_discrete_device() {
    let cl = session();
    let is_unified = cl.device.info(CL_DEVICE_HOST_UNIFIED_MEMORY).unwrap().value::<cl_bool>() != CL_FALSE;
    let base = coarse(&cl, &[1]);
    // SAFETY: the allocation has one word, and host memory at its address.
    unsafe {
        enqueue!(cl, clEnqueueSVMMemcpy(cl.queue.raw(), CL_TRUE, base, data(&[2usize]), 8)).unwrap();
        assert_eq!(base.cast::<usize>().read(), if is_unified && has_fine_svm(&cl) { 2 } else { 1 });
        call!(cl.library, clSVMFree(cl.context.raw(), base));
    }
}

/// lavapipe then keeps the memory apart from its mirror, and its addresses have a tag.
#[test]
fn it_all_holds_when_memory_is_not_unified() {
    let filters = ["shared_memory::", "unified_memory::", "--skip", "it_all_holds", "--skip", "command::"];
    run_tests(&filters, &[("CLINKER_MASK", "unified")]);
    run_tests(&filters, &[("CLINKER_MASK", "minimal")]);
}
