//! `CL_MEM_USE_HOST_PTR`: with unified memory, an aligned buffer is the application's own memory.

use std::{ffi::c_void, ptr::null_mut, slice};

use clinker_examples::{CommandBuffer, Memory, Session, created, sys::*};

use crate::{
    harness::session,
    raw::{self, enqueue},
};

const WORDS: usize = 4096;

#[repr(align(4096))]
struct Words([u32; WORDS]);

/// Aligned host memory, which a test declares before its buffers so that it outlasts them.
struct Pages(*mut Words);

impl Pages {
    fn counting() -> Pages {
        Pages(Box::into_raw(Box::new(Words(std::array::from_fn(|index| index as u32)))))
    }

    fn at(&self, word: usize) -> *mut c_void {
        self.0.cast::<u32>().wrapping_add(word).cast()
    }

    fn buffer(&self, cl: &Session, start: usize, words: usize) -> Memory {
        assert!(start + words <= WORDS);
        // SAFETY: the words are within the pages.
        unsafe { raw::buffer(&cl.context, CL_MEM_USE_HOST_PTR, 4 * words, self.at(start)) }.unwrap()
    }

    fn read(&self) -> Vec<u32> {
        // SAFETY: tests look only while no command writes.
        unsafe { (*self.0).0.to_vec() }
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: `counting` made the box, and each test has finished its commands.
        drop(unsafe { Box::from_raw(self.0) });
    }
}

fn is_unified(cl: &Session) -> bool {
    cl.device.info(CL_DEVICE_HOST_UNIFIED_MEMORY).unwrap().value::<cl_bool>() != CL_FALSE
}

/// Any pointer that is taken for exclusive, and is not, changes its result.
const SUM: &str = "kernel void sum(global uint *to, global const uint *from, int n) {
    size_t i = get_global_id(0);
    for (int k = 0; k < n; k++) to[i] += from[i] + 1;
}";

/// The specification does not promise this, but programs for CPUs and integrated GPUs rely on it.
#[test]
fn host_and_kernels_see_each_other_without_a_map() {
    let cl = session();
    if !is_unified(&cl) {
        return;
    }
    let kernel = cl.kernel("kernel void k(global uint *a) { a[get_global_id(0)] += 1; }", "k").unwrap();
    for (start, words) in [(0, 1024), (0, 1), (64, 7), (960, 2000), (WORDS - 64, 64)] {
        let pages = Pages::counting();
        let (buffer, mut expected) = (pages.buffer(&cl, start, words), pages.read());
        // SAFETY: no command is using these words.
        unsafe { slice::from_raw_parts_mut(pages.at(start).cast::<u32>(), words) }.fill(20);
        kernel.set_args(&[&buffer]).unwrap();
        cl.queue.launch(&kernel, &[words], &[]).unwrap();
        cl.queue.finish().unwrap();
        expected[start..][..words].fill(21);
        assert!(pages.read() == expected, "{words} words at {start}");

        raw::keep_busy(&cl, &cl.queue);
        cl.queue.write(&buffer, 0, &[5u32]).unwrap();
        assert_eq!(pages.read()[start], 5);
    }
}

#[test]
fn buffers_that_overlap_share_their_bytes() {
    let cl = session();
    if !is_unified(&cl) {
        return;
    }
    let (pages, kernel) = (Pages::counting(), cl.kernel(SUM, "sum").unwrap());
    let mut model = pages.read();
    let [first, again, later, apart] = [0, 0, 960, 3072].map(|start| pages.buffer(&cl, start, 1024));
    let tail = first.sub_buffer(4 * 960, 4 * 64).unwrap();
    let cases = [
        ((&first, 0), (&apart, 3072)),
        ((&first, 0), (&again, 0)),
        ((&apart, 3072), (&again, 0)),
        ((&later, 960), (&tail, 960)),
        ((&tail, 960), (&later, 960)),
    ];
    for is_recorded in [false, true] {
        let commands = CommandBuffer::new(cl.device, &cl.queue, 0).unwrap();
        for ((to, to_start), (from, from_start)) in cases {
            kernel.set_args(&[to, from, &3]).unwrap();
            match is_recorded {
                true => drop(commands.launch(&kernel, &[64], &[]).unwrap()),
                false => cl.queue.launch(&kernel, &[64], &[]).unwrap(),
            }
            (0..3 * 64).map(|step| step % 64).for_each(|i| model[to_start + i] += model[from_start + i] + 1);
        }
        if is_recorded {
            commands.finalize().and_then(|()| commands.enqueue()).unwrap();
        }
        cl.queue.finish().unwrap();
        assert!(pages.read() == model, "recorded: {is_recorded}");
    }
}

/// This holds of a copy too.
#[test]
fn transfers_through_a_mapped_pointer_keep_their_place_in_the_queue() {
    let cl = session();
    let (pages, kernel) = (Pages::counting(), cl.kernel(SUM, "sum").unwrap());
    let (buffer, queue) = (pages.buffer(&cl, 64, 64), cl.queue.raw());
    let (ones, other) = (cl.context.buffer_from(&[1u32; 64]).unwrap(), cl.context.buffer(256).unwrap());
    let desc = raw::image_desc(CL_MEM_OBJECT_IMAGE1D, [64, 1, 1]);
    // SAFETY: the image has no host memory.
    let image = unsafe { raw::image(&cl.context, 0, (CL_R, CL_UNSIGNED_INT32), desc, null_mut()) };
    let (origin, region) = ([0usize; 3], [64usize, 1, 1]);
    let (origin, region) = (origin.as_ptr(), region.as_ptr());
    let mut expected = pages.read()[64..128].to_vec();
    for image in [None].into_iter().chain(raw::has_images(&cl).then(|| Some(image.as_ref().unwrap().raw()))) {
        // Adds two to the buffer behind a slow kernel, and then maps it to move its bytes out or in.
        let add_then_move = |outward: bool| {
            raw::keep_busy(&cl, &cl.queue);
            kernel.set_args(&[&buffer, &ones, &1]).unwrap();
            cl.queue.launch(&kernel, &[64], &[]).unwrap();
            let (memory, other, flags) = (buffer.raw(), other.raw(), CL_MAP_READ | CL_MAP_WRITE);
            // SAFETY: everything has 256 bytes, and the pointer is used only between the map and the unmap.
            unsafe {
                let at = created!(
                    cl.library,
                    clEnqueueMapBuffer(queue, memory, CL_FALSE, flags, 0, 256, 0, null_mut(), null_mut())
                )
                .unwrap();
                match (image, outward) {
                    (None, true) => enqueue!(cl, clEnqueueWriteBuffer(queue, other, CL_FALSE, 0, 256, at)),
                    (None, false) => enqueue!(cl, clEnqueueReadBuffer(queue, other, CL_FALSE, 0, 256, at)),
                    (Some(image), true) => {
                        enqueue!(cl, clEnqueueWriteImage(queue, image, CL_FALSE, origin, region, 0, 0, at))
                    }
                    (Some(image), false) => {
                        enqueue!(cl, clEnqueueReadImage(queue, image, CL_FALSE, origin, region, 0, 0, at))
                    }
                }
                .unwrap();
                enqueue!(cl, clEnqueueUnmapMemObject(queue, memory, at)).unwrap();
            }
        };
        // The second addition is undone by the bytes that come back.
        [true, false].into_iter().for_each(add_then_move);
        cl.queue.launch(&kernel, &[64], &[]).unwrap();
        expected.iter_mut().for_each(|word| *word += 4);
        // SAFETY: a buffer may be read into its own host memory.
        unsafe { enqueue!(cl, clEnqueueReadBuffer(queue, buffer.raw(), CL_TRUE, 0, 256, pages.at(64))) }
            .unwrap();
        assert_eq!(pages.read()[64..128], expected, "through an image: {}", image.is_some());
    }
}

#[test]
fn another_buffers_mapping_may_be_the_host_memory() {
    let cl = session();
    let (pinned, kernel) =
        (cl.context.buffer_with_flags(CL_MEM_ALLOC_HOST_PTR, 4096).unwrap(), cl.kernel(SUM, "sum").unwrap());
    let use_mapping = |bytes: &mut [u8]| {
        bytes.fill(0);
        // SAFETY: the buffer is released, and its commands are over, before the unmap.
        let buffer = unsafe { raw::buffer(&cl.context, CL_MEM_USE_HOST_PTR, 256, raw::room(bytes)) }.unwrap();
        kernel.set_args(&[&buffer, &buffer, &3]).unwrap();
        cl.queue.launch(&kernel, &[64], &[]).unwrap();
        cl.queue.read::<u32>(&buffer).unwrap()
    };
    assert_eq!(cl.queue.with_mapped(&pinned, CL_MAP_WRITE, 0..4096, use_mapping).unwrap(), [7; 64]);
}
