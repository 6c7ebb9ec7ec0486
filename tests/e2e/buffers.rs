//! Buffers: placement flags, maps, sub-buffers, rectangles and destruction.

use std::{ffi::c_void, ptr::null_mut, sync::mpsc};

use clinker_examples::{checked, created, sys::*};

use crate::{
    harness::session,
    raw::{self, data, enqueue, noise, room},
};

#[test]
fn maps_see_and_change_the_contents_under_every_flag() {
    let cl = session();
    for flags in [CL_MEM_COPY_HOST_PTR, CL_MEM_COPY_HOST_PTR | CL_MEM_ALLOC_HOST_PTR, CL_MEM_USE_HOST_PTR] {
        let mut storage = noise(1004);
        let host = &mut storage[3..];
        let mut expected = host.to_vec();
        // SAFETY: `host` has that many bytes, and outlives the buffer's commands.
        let buffer = unsafe { raw::buffer(&cl.context, flags, host.len(), room(host)) }.unwrap();
        let part = buffer.sub_buffer(256, 500).unwrap();

        cl.queue.fill(&buffer, 7u8, 300, 10).unwrap();
        expected[300..310].fill(7);
        let change = |bytes: &mut [u8]| {
            assert_eq!(bytes, &expected[257..357]);
            assert_eq!(part.info(CL_MEM_MAP_COUNT).unwrap().value::<u32>(), 1);
            bytes.reverse();
            bytes.as_ptr()
        };
        let address = cl.queue.with_mapped(&part, CL_MAP_READ | CL_MAP_WRITE, 1..101, change).unwrap();
        expected[257..357].reverse();
        assert_eq!(address == &raw const host[257], flags == CL_MEM_USE_HOST_PTR);

        cl.queue
            .with_mapped(&buffer, CL_MAP_WRITE_INVALIDATE_REGION, 990..1001, |bytes| bytes.fill(9))
            .unwrap();
        expected[990..].fill(9);
        assert_eq!(cl.queue.read::<u8>(&buffer).unwrap(), expected, "flags {flags:#x}");
        assert_eq!(part.info(CL_MEM_MAP_COUNT).unwrap().value::<u32>(), 0);
    }
}

#[test]
fn unmapping_a_cancelled_map_leaves_the_contents() {
    let cl = session();
    for flags in [CL_MEM_COPY_HOST_PTR, CL_MEM_COPY_HOST_PTR | CL_MEM_ALLOC_HOST_PTR, CL_MEM_USE_HOST_PTR] {
        let (mut host, gate) = (vec![0u8; 256], cl.context.user_event().unwrap());
        // SAFETY: `host` outlives the buffer's commands, and the mapped memory is never touched.
        let buffer = unsafe {
            let buffer = raw::buffer(&cl.context, flags, 256, room(&mut host)).unwrap();
            cl.queue.write(&buffer, 0, &noise(256)).unwrap();
            let (queue, memory, after) = (cl.queue.raw(), buffer.raw(), &gate.raw());
            let mapped = created!(
                cl.library,
                clEnqueueMapBuffer(queue, memory, CL_FALSE, CL_MAP_WRITE, 0, 256, 1, after, null_mut())
            )
            .unwrap();
            gate.set_status(-1).unwrap();
            enqueue!(cl, clEnqueueUnmapMemObject(queue, memory, mapped)).unwrap().wait().unwrap();
            buffer
        };
        assert_eq!(cl.queue.read::<u8>(&buffer).unwrap(), noise(256), "flags {flags:#x}");
    }
}

#[test]
fn a_mapped_staging_buffer_feeds_other_buffers() {
    let cl = session();
    let staging = cl.context.buffer_with_flags(CL_MEM_ALLOC_HOST_PTR, 100_000).unwrap();
    let target = cl.context.buffer(100_000).unwrap();
    let feed = |bytes: &mut [u8]| {
        bytes.copy_from_slice(&noise(100_000));
        cl.queue.write(&target, 0, bytes).unwrap();
        bytes.fill(0);
    };
    cl.queue.with_mapped(&staging, CL_MAP_WRITE, 0..100_000, feed).unwrap();
    assert_eq!(cl.queue.read::<u8>(&target).unwrap(), noise(100_000));
}

#[test]
fn overlapping_sub_buffers_share_their_bytes() {
    let cl = session();
    let whole = cl.context.buffer_from(&[0u8; 512]).unwrap();
    let (low, high) = (whole.sub_buffer(0, 256).unwrap(), whole.sub_buffer(128, 384).unwrap());
    drop(whole);
    cl.queue.write(&low, 0, &noise(256)).unwrap();
    cl.queue.copy((&low, 0), (&high, 256), 128).unwrap();
    assert_eq!(cl.queue.read::<u8>(&high).unwrap(), [&noise(256)[128..], &[0; 128], &noise(128)].concat());
    assert_eq!(cl.queue.copy((&low, 100), (&high, 0), 29).unwrap_err().code, CL_MEM_COPY_OVERLAP);
}

#[test]
fn rectangles_move_only_their_own_bytes() {
    let cl = session();
    let (source, mut expected, mut back) = (noise(1000), vec![0u8; 2000], vec![0u8; 30]);
    let buffer = cl.context.buffer_from(&expected).unwrap();
    let (queue, memory) = (cl.queue.raw(), buffer.raw());
    let (host_at, first, second, zero, region) = ([1, 2, 1], [3, 1, 2], [9, 1, 2], [0; 3], [5, 3, 2]);
    let [host_at, first, second, zero, region] =
        [&host_at, &first, &second, &zero, &region].map(|a| a.as_ptr());
    // SAFETY: every box lies within its memory, which outlives the blocking read.
    unsafe {
        enqueue!(
            cl,
            clEnqueueWriteBufferRect(
                queue,
                memory,
                CL_FALSE,
                first,
                host_at,
                region,
                20,
                200,
                7,
                70,
                data(&source)
            )
        )
        .unwrap();
        // The two boxes interleave without touching.
        enqueue!(cl, clEnqueueCopyBufferRect(queue, memory, memory, first, second, region, 20, 200, 20, 200))
            .unwrap();
        enqueue!(
            cl,
            clEnqueueReadBufferRect(
                queue,
                memory,
                CL_TRUE,
                second,
                zero,
                region,
                20,
                200,
                0,
                0,
                room(&mut back)
            )
        )
        .unwrap();
    }
    for (index, &got) in back.iter().enumerate() {
        let (x, y, z) = (index % 5, index / 5 % 3, index / 15);
        assert_eq!(got, source[1 + x + (2 + y) * 7 + (1 + z) * 70]);
        for left in [3, 9] {
            expected[left + x + (1 + y) * 20 + (2 + z) * 200] = got;
        }
    }
    assert_eq!(cl.queue.read::<u8>(&buffer).unwrap(), expected);
}

#[test]
fn destructors_run_after_commands_children_first_and_last_added_first() {
    extern "C" fn tell(_: *mut c_void, message: *mut c_void) {
        // SAFETY: `message` below made this box, for this one call.
        let (sender, number) = *unsafe { Box::from_raw(message.cast::<(mpsc::Sender<u32>, u32)>()) };
        sender.send(number).unwrap();
    }
    let cl = session();
    let (sender, receiver) = mpsc::channel::<u32>();
    let message = |number: u32| Box::into_raw(Box::new((sender.clone(), number))).cast();
    let context = clinker_examples::Context::new(&[cl.device]).unwrap();
    let (queue, gate) = (context.queue(cl.device, 0).unwrap(), context.user_event().unwrap());
    let whole = context.buffer(512).unwrap();
    let part = whole.sub_buffer(128, 128).unwrap();
    // SAFETY: the handles are live, and `tell` matches the callbacks' type.
    unsafe {
        checked!(cl.library, clSetContextDestructorCallback(context.raw(), Some(tell), message(4))).unwrap();
        for (memory, number) in [(&whole, 3), (&whole, 2), (&part, 1)] {
            checked!(cl.library, clSetMemObjectDestructorCallback(memory.raw(), Some(tell), message(number)))
                .unwrap();
        }
        let (pattern, after) = (data(&[1u8]), &gate.raw());
        checked!(
            cl.library,
            clEnqueueFillBuffer(queue.raw(), part.raw(), pattern, 1, 0, 128, 1, after, null_mut())
        )
        .unwrap();
    }
    drop((whole, part, queue, context));
    assert!(receiver.try_recv().is_err());
    gate.set_status(CL_COMPLETE).unwrap();
    drop(gate);
    assert_eq!(receiver.iter().take(4).collect::<Vec<_>>(), [1, 2, 3, 4]);
}
