//! `cl_intel_unified_shared_memory`.

use std::{
    ffi::c_void,
    ptr::{null, null_mut},
    sync::atomic::{AtomicBool, Ordering::SeqCst},
    thread,
};

use clinker_examples::{Event, Kernel, Session, checked, extension, sys::*};

use crate::{
    harness::session,
    raw::{self, data, keep_busy, noise, room},
};

const DEVICE: u32 = CL_MEM_TYPE_DEVICE_INTEL;

/// The kinds of allocation that the device has.
fn kinds(cl: &Session) -> Vec<u32> {
    let has = |&kind: &u32| {
        let name = CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL + kind - CL_MEM_TYPE_HOST_INTEL;
        cl.device.info(name).unwrap().value::<u64>() & CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL != 0
    };
    [DEVICE, CL_MEM_TYPE_HOST_INTEL, CL_MEM_TYPE_SHARED_INTEL].into_iter().filter(has).collect()
}

fn try_allocate(cl: &Session, kind: u32, flags: u64, size: usize) -> Result<*mut c_void, cl_int> {
    let (context, device, mut status) = (cl.context.raw(), cl.device.raw(), 0);
    let list = [CL_MEM_ALLOC_FLAGS_INTEL, flags, 0];
    let (list, status_ret) = (list.as_ptr(), &raw mut status);
    // SAFETY: the handles are live, and the list ends with a zero.
    let pointer = unsafe {
        match kind {
            DEVICE => {
                extension!(cl.device, clDeviceMemAllocINTEL_t)(context, device, list, size, 0, status_ret)
            }
            CL_MEM_TYPE_HOST_INTEL => {
                extension!(cl.device, clHostMemAllocINTEL_t)(context, list, size, 0, status_ret)
            }
            _ => extension!(cl.device, clSharedMemAllocINTEL_t)(context, device, list, size, 0, status_ret),
        }
    };
    if status == CL_SUCCESS { Ok(pointer) } else { Err(status) }
}

pub fn allocate_on_device(cl: &Session, size: usize) -> *mut c_void {
    try_allocate(cl, DEVICE, 0, size).unwrap()
}

fn free(cl: &Session, pointer: *mut c_void) -> cl_int {
    // SAFETY: the library checks the pointer.
    unsafe { extension!(cl.device, clMemFreeINTEL_t)(cl.context.raw(), pointer) }
}

/// Each end is an allocation or a slice, with room for `size` bytes.
fn copy(cl: &Session, to: *mut c_void, from: *mut c_void, size: usize) {
    // SAFETY: the copy blocks, and the callers' ranges are valid.
    let status = unsafe {
        extension!(cl.device, clEnqueueMemcpyINTEL_t)(
            cl.queue.raw(),
            CL_TRUE,
            to,
            from,
            size,
            0,
            null(),
            null_mut(),
        )
    };
    assert_eq!(status, CL_SUCCESS);
}

fn holding(cl: &Session, kind: u32, words: &[usize]) -> *mut c_void {
    let pointer = try_allocate(cl, kind, 0, size_of_val(words)).unwrap();
    copy(cl, pointer, data(words), size_of_val(words));
    pointer
}

fn words<const N: usize>(cl: &Session, from: *mut c_void) -> [usize; N] {
    let mut words = [0; N];
    copy(cl, room(&mut words), from, 8 * N);
    words
}

fn set_pointers(cl: &Session, kernel: &Kernel, pointers: &[*mut c_void]) {
    for (index, &pointer) in (0..).zip(pointers) {
        // SAFETY: any pointer may be given.
        let status =
            unsafe { extension!(cl.device, clSetKernelArgMemPointerINTEL_t)(kernel.raw(), index, pointer) };
        assert_eq!(status, CL_SUCCESS);
    }
}

fn allow_indirect_access(cl: &Session, kernel: &Kernel, kind: u32) {
    let name = CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL + kind - CL_MEM_TYPE_HOST_INTEL;
    // SAFETY: the value is one flag.
    unsafe { checked!(cl.library, clSetKernelExecInfo(kernel.raw(), name, 4, data(&[CL_TRUE]))) }.unwrap();
}

fn task_after(cl: &Session, kernel: &Kernel, gate: &Event) -> Event {
    // SAFETY: the handles are live.
    unsafe { raw::enqueue!(cl, clEnqueueTask(cl.queue.raw(), kernel.raw()), after gate) }.unwrap()
}

/// The type, base, size, device and flags of the allocation around a pointer.
fn describe(cl: &Session, pointer: *mut c_void) -> [usize; 5] {
    [0x419a, 0x419b, 0x419c, 0x419d, 0x4195].map(|name| {
        let mut answer = [0usize];
        // SAFETY: every answer fits in eight bytes.
        let status = unsafe {
            let query = extension!(cl.device, clGetMemAllocInfoINTEL_t);
            query(cl.context.raw(), pointer, name, 8, room(&mut answer), null_mut())
        };
        assert_eq!(status, CL_SUCCESS);
        answer[0]
    })
}

#[test]
fn an_allocation_is_described_from_any_of_its_bytes_until_it_is_freed() {
    let cl = session();
    assert!(cl.device.has_extension("cl_intel_unified_shared_memory").unwrap());
    let unknown = [CL_MEM_TYPE_UNKNOWN_INTEL as usize, 0, 0, 0, 0];
    for kind in kinds(&cl) {
        let base = try_allocate(&cl, kind, CL_MEM_ALLOC_WRITE_COMBINED_INTEL, 100).unwrap();
        assert!(base.addr().is_multiple_of(128));
        let device = if kind == CL_MEM_TYPE_HOST_INTEL { 0 } else { cl.device.raw().addr() };
        let own = [kind as usize, base.addr(), 100, device, 1];
        assert_eq!(
            [0, 99, 100].map(|offset| describe(&cl, base.wrapping_byte_add(offset))),
            [own, own, unknown]
        );
        assert_eq!([1, 0, 0].map(|offset| free(&cl, base.wrapping_byte_add(offset))), [-30, 0, -30]);
        assert_eq!(describe(&cl, base), unknown);

        let placements =
            [2, 4, 6].map(|flags| try_allocate(&cl, kind, flags, 1).map(|pointer| free(&cl, pointer)));
        let one = if kind == CL_MEM_TYPE_SHARED_INTEL { Ok(0) } else { Err(CL_INVALID_PROPERTY) };
        assert_eq!(placements, [one, one, Err(CL_INVALID_PROPERTY)]);
    }
    assert_eq!(describe(&cl, null_mut()), unknown);
}

#[test]
fn bytes_travel_between_all_kinds() {
    let cl = session();
    let kinds = kinds(&cl);
    for size in [12, 3 << 20] {
        for (&one, &other) in kinds.iter().flat_map(|one| kinds.iter().map(move |other| (one, other))) {
            let [first, second] = [one, other].map(|kind| try_allocate(&cl, kind, 0, size).unwrap());
            let (mut wanted, mut got) = (noise(size), vec![0u8; size]);
            copy(&cl, first, data(&wanted), size);
            // SAFETY: the ranges are within the allocation.
            let status = unsafe {
                let fill = extension!(cl.device, clEnqueueMemFillINTEL_t);
                let set = extension!(cl.device, clEnqueueMemsetINTEL_t);
                fill(cl.queue.raw(), first.byte_add(2), data(&[0x0909u16]), 2, 6, 0, null(), null_mut())
                    | set(cl.queue.raw(), first.byte_add(8), 0x107, 3, 0, null(), null_mut())
            };
            wanted[2..8].fill(9);
            wanted[8..11].fill(7);
            copy(&cl, second, first, size);
            copy(&cl, room(&mut got), second, size);
            assert!(status == CL_SUCCESS && got == wanted, "{size} bytes from {one:#x} to {other:#x}");
            if other != DEVICE {
                // SAFETY: the host may use this kind, and no command is.
                assert!(unsafe { std::slice::from_raw_parts(second.cast::<u8>(), size) } == wanted);
            }
            assert_eq!([first, second].map(|pointer| free(&cl, pointer)), [0; 2]);
        }
    }
}

#[test]
fn buffers_and_their_transfers_take_its_pointers() {
    let cl = session();
    for kind in kinds(&cl) {
        let (pointer, buffer) =
            (holding(&cl, kind, &[1, 2, 3]), cl.context.buffer_from(&[0usize; 2]).unwrap());
        let (queue, handle) = (cl.queue.raw(), buffer.raw());
        // SAFETY: the ranges are within the allocation, which outlasts its buffer.
        unsafe {
            raw::enqueue!(cl, clEnqueueWriteBuffer(queue, handle, CL_FALSE, 0, 16, pointer.byte_add(8)))
                .unwrap();
            raw::enqueue!(cl, clEnqueueReadBuffer(queue, handle, CL_FALSE, 8, 8, pointer)).unwrap();
            let over = raw::buffer(&cl.context, CL_MEM_USE_HOST_PTR, 24, pointer).unwrap();
            assert_eq!(over.info(CL_MEM_USES_SVM_POINTER).unwrap().value::<cl_bool>(), CL_FALSE);
            assert_eq!(cl.queue.read::<usize>(&over).unwrap(), [3, 2, 3]);
        }
        assert_eq!(free(&cl, pointer), CL_SUCCESS);
    }
}

#[test]
fn a_kernel_reaches_any_allocation_through_a_struct() {
    const SOURCE: &str = "typedef struct { ulong to, from; } ends;
        kernel void k(ends e) {
            global ulong *to = (global ulong *)e.to;
            to[0] += **(global ulong *global *)e.from;
            to[1] = (ulong)to;
        }";
    let cl = session();
    let kernel = cl.kernel(SOURCE, "k").unwrap();
    for kind in kinds(&cl) {
        let (to, value) = (holding(&cl, DEVICE, &[2, 0]), holding(&cl, kind, &[20]));
        let from = holding(&cl, kind, &[value.addr()]);
        [DEVICE, kind].into_iter().for_each(|kind| allow_indirect_access(&cl, &kernel, kind));
        kernel.set_bytes(0, bytemuck::cast_slice(&[to.addr(), from.addr()])).unwrap();
        (0..2).for_each(|_| cl.queue.task(&kernel).map(drop).unwrap());
        assert_eq!(words(&cl, to), [42, to.addr()]);
        assert_eq!([to, value, from].map(|pointer| free(&cl, pointer)), [0; 3]);
    }
}

#[test]
fn an_argument_may_point_outside_every_allocation() {
    const SOURCE: &str = "kernel void k(global ulong *out, global ulong *far, global ulong *junk) {
        out[0] = 5;
        far[1L << 40] += 1;
        out[1] = out[0];
        out[2] = (ulong)junk;
    }";
    let cl = session();
    let (kernel, out) = (cl.kernel(SOURCE, "k").unwrap(), holding(&cl, DEVICE, &[0; 3]));
    // Far enough to miss every allocation, in whichever direction there is room.
    let Some(far) = out.addr().checked_sub(8 << 40) else { return assert_eq!(free(&cl, out), CL_SUCCESS) };
    set_pointers(&cl, &kernel, &[out, far as _, 0x1234 as _]);
    cl.queue.task(&kernel).unwrap();
    assert_eq!(words(&cl, out), [6, 6, 0x1234]);
    assert_eq!(free(&cl, out), CL_SUCCESS);
}

const FOLLOW: &str = "kernel void k(global ulong *list) { list[1] = *(global ulong *)list[0]; }";

#[test]
fn freed_memory_lasts_until_earlier_launches_have_reached_it() {
    let cl = session();
    let (kernel, other_queue) = (cl.kernel(FOLLOW, "k").unwrap(), cl.context.queue(cl.device, 0).unwrap());
    for (kind, is_held) in kinds(&cl).into_iter().flat_map(|kind| [(kind, false), (kind, true)]) {
        let value = holding(&cl, kind, &[7]);
        let (list, gate) = (holding(&cl, DEVICE, &[value.addr(), 0]), cl.context.user_event().unwrap());
        set_pointers(&cl, &kernel, &[list]);
        allow_indirect_access(&cl, &kernel, kind);
        if !is_held {
            gate.set_status(CL_COMPLETE).unwrap();
            keep_busy(&cl, &cl.queue);
        }
        let done = task_after(&cl, &kernel, &gate);
        assert_eq!(free(&cl, value), CL_SUCCESS);

        let successor = try_allocate(&cl, kind, 0, 8).unwrap();
        assert!(successor != value || done.status().unwrap() == CL_COMPLETE);
        if is_held {
            other_queue.finish().unwrap();
            gate.set_status(CL_COMPLETE).unwrap();
        }
        assert_eq!(words(&cl, list), [value.addr(), 7]);
        assert_eq!([list, successor].map(|pointer| free(&cl, pointer)), [0; 2]);
    }
}

#[test]
fn a_blocking_free_waits_for_the_commands_that_may_use_the_memory() {
    let cl = session();
    // SAFETY: the platform has the function.
    let blocking_free = unsafe { extension!(cl.device, clMemBlockingFreeINTEL_t) };
    // SAFETY: the library checks the pointer.
    let blocking_free = |pointer| assert_eq!(unsafe { blocking_free(cl.context.raw(), pointer) }, CL_SUCCESS);
    for user in ["argument", "indirect", "copy"] {
        let (kernel, gate) = (cl.kernel(FOLLOW, "k").unwrap(), cl.context.user_event().unwrap());
        let [value, unused] = [(); 2].map(|()| holding(&cl, DEVICE, &[7]));
        let list = holding(&cl, DEVICE, &[value.addr(), 0]);
        set_pointers(&cl, &kernel, &[list]);
        let done = match user {
            // SAFETY: both allocations have eight bytes.
            "copy" => unsafe {
                let (copy, mut event) = (extension!(cl.device, clEnqueueMemcpyINTEL_t), null_mut());
                assert_eq!(
                    copy(cl.queue.raw(), CL_FALSE, list, value, 8, 1, &gate.raw(), &mut event),
                    CL_SUCCESS
                );
                Event::from_raw(cl.library, event)
            },
            "indirect" => {
                allow_indirect_access(&cl, &kernel, DEVICE);
                task_after(&cl, &kernel, &gate)
            }
            _ => task_after(&cl, &kernel, &gate),
        };
        let (used, rest) = if user == "argument" { (list, value) } else { (value, list) };
        // It would never return if it waited for the gate.
        if user != "indirect" {
            blocking_free(unused);
        }
        let is_open = AtomicBool::new(false);
        thread::scope(|scope| {
            scope.spawn(|| {
                thread::sleep(std::time::Duration::from_millis(50));
                is_open.store(true, SeqCst);
                gate.set_status(CL_COMPLETE).unwrap();
            });
            blocking_free(used);
            assert!(is_open.load(SeqCst), "{user}");
        });
        done.wait().unwrap();

        keep_busy(&cl, &cl.queue);
        let last = cl.queue.marker(&[]).unwrap();
        blocking_free(rest);
        assert_eq!(last.status().unwrap(), CL_COMPLETE);
    }
}
