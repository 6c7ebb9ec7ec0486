//! Moving the pixels of every type of image, with no kernel.

use std::ptr::{null, null_mut};

use clinker_examples::{Memory, Session, checked, created, queried, sys::*};

use crate::{
    harness::{library, session},
    raw::{self, data, enqueue, image_desc, noise, room, with_settings},
};

const RGBA8: (u32, u32) = (CL_RGBA, CL_UNSIGNED_INT8);

const SHAPES: [(cl_mem_object_type, [usize; 3]); 6] = [
    (CL_MEM_OBJECT_IMAGE1D, [9, 1, 1]),
    (CL_MEM_OBJECT_IMAGE1D_BUFFER, [9, 1, 1]),
    (CL_MEM_OBJECT_IMAGE1D_ARRAY, [9, 5, 1]),
    (CL_MEM_OBJECT_IMAGE2D, [9, 5, 1]),
    (CL_MEM_OBJECT_IMAGE2D_ARRAY, [9, 5, 3]),
    (CL_MEM_OBJECT_IMAGE3D, [9, 5, 3]),
];

fn image_from(cl: &Session, kind: cl_mem_object_type, size: [usize; 3], pixels: &[u32]) -> Memory {
    let mut desc = image_desc(kind, size);
    let buffer = cl.context.buffer_from(pixels).unwrap();
    let (flags, host) = if kind == CL_MEM_OBJECT_IMAGE1D_BUFFER {
        desc.buffer = buffer.raw();
        // Not every driver lets kernels write such an image.
        (CL_MEM_READ_ONLY, null_mut())
    } else {
        (CL_MEM_COPY_HOST_PTR, data(pixels))
    };
    // SAFETY: `pixels` holds the image, and is only copied.
    unsafe { raw::image(&cl.context, flags, RGBA8, desc, host) }.unwrap()
}

fn pixels_of(cl: &Session, image: &Memory, size: [usize; 3]) -> Vec<u32> {
    let mut pixels = vec![0u32; size.iter().product()];
    let (queue, zero) = (cl.queue.raw(), [0; 3]);
    // SAFETY: `pixels` has room for the image, and the call blocks.
    unsafe {
        enqueue!(
            cl,
            clEnqueueReadImage(
                queue,
                image.raw(),
                CL_TRUE,
                zero.as_ptr(),
                size.as_ptr(),
                0,
                0,
                room(&mut pixels)
            )
        )
    }
    .unwrap();
    pixels
}

/// The index of each pixel of a region.
fn indices(size: [usize; 3], at: [usize; 3], [width, rows, slices]: [usize; 3]) -> Vec<usize> {
    let index =
        |i| at[0] + i % width + (at[1] + i / width % rows + (at[2] + i / width / rows) * size[1]) * size[0];
    (0..width * rows * slices).map(index).collect()
}

#[test]
fn regions_are_filled_copied_and_passed_through_buffers() {
    let cl = session();
    if !raw::has_images(&cl) {
        return;
    }
    for (kind, size) in SHAPES {
        let original: Vec<u32> = bytemuck::pod_collect_to_vec(&noise(4 * size.iter().product::<usize>()));
        let (one, other) = (image_from(&cl, kind, size, &original), image_from(&cl, kind, size, &original));
        let buffer = cl.context.buffer(1024).unwrap();
        let (zero, at, region) = ([0; 3], size.map(|n| n / 2), size.map(|n| n - n / 2));
        let (queue, [zero_p, at_p, region_p]) = (cl.queue.raw(), [&zero, &at, &region].map(|a| a.as_ptr()));
        // SAFETY: the handles are live, and the colour is copied.
        unsafe {
            enqueue!(cl, clEnqueueCopyImage(queue, one.raw(), other.raw(), at_p, zero_p, region_p)).unwrap();
            enqueue!(cl, clEnqueueCopyImageToBuffer(queue, one.raw(), buffer.raw(), zero_p, region_p, 3))
                .unwrap();
            enqueue!(cl, clEnqueueCopyBufferToImage(queue, buffer.raw(), one.raw(), 3, at_p, region_p))
                .unwrap();
            enqueue!(cl, clEnqueueFillImage(queue, one.raw(), data(&[1u32, 2, 3, 999]), zero_p, region_p))
                .unwrap();
        }
        let (mut expected_one, mut expected_other) = (original.clone(), original.clone());
        let (low, high) = (indices(size, zero, region), indices(size, at, region));
        for (&low, &high) in low.iter().zip(&high) {
            (expected_other[low], expected_one[high]) = (original[high], original[low]);
        }
        low.iter().for_each(|&index| expected_one[index] = 0xff03_0201);
        assert_eq!(pixels_of(&cl, &one, size), expected_one, "{kind:#x}");
        assert_eq!(pixels_of(&cl, &other, size), expected_other, "{kind:#x}");
    }
}

#[test]
fn a_map_shows_a_region_at_the_pitches_it_returns() {
    let cl = session();
    if !raw::has_images(&cl) {
        return;
    }
    for (kind, size) in SHAPES {
        let mut expected: Vec<u32> = (0..size.iter().product::<usize>() as u32).collect();
        let image = image_from(&cl, kind, size, &expected);
        let (at, region, mut row, mut slice) = (size.map(|n| n / 2), size.map(|n| n - n / 2), 0, 0);
        let (queue, memory, flags) = (cl.queue.raw(), image.raw(), CL_MAP_READ | CL_MAP_WRITE);
        // SAFETY: the map blocks, and only the mapped pixels are touched before the unmap.
        unsafe {
            let mapped = created!(
                cl.library,
                clEnqueueMapImage(
                    queue,
                    memory,
                    CL_TRUE,
                    flags,
                    at.as_ptr(),
                    region.as_ptr(),
                    &mut row,
                    &mut slice,
                    0,
                    null(),
                    null_mut()
                )
            )
            .unwrap();
            let row = if kind == CL_MEM_OBJECT_IMAGE1D_ARRAY { slice } else { row };
            for (i, index) in indices(size, at, region).into_iter().enumerate() {
                let (x, y, z) = (i % region[0], i / region[0] % region[1], i / region[0] / region[1]);
                let pixel = mapped.byte_add(4 * x + y * row + z * slice).cast::<u32>();
                assert_eq!(pixel.replace(!expected[index]), expected[index], "{kind:#x}");
                expected[index] = !expected[index];
            }
            enqueue!(cl, clEnqueueUnmapMemObject(queue, memory, mapped)).unwrap();
        }
        assert_eq!(pixels_of(&cl, &image, size), expected, "{kind:#x}");
    }
}

#[test]
fn a_1d_array_in_host_memory_keeps_both_its_pitches() {
    let cl = session();
    if !raw::has_images(&cl) {
        return;
    }
    let (mut pixels, size): (Vec<u32>, _) = ((0..60).collect(), [9, 3, 1]);
    for (given, expected) in [([40, 80], [40, 80]), ([0, 80], [36, 80]), ([40, 0], [40, 40])] {
        let mut desc = image_desc(CL_MEM_OBJECT_IMAGE1D_ARRAY, size);
        [desc.image_row_pitch, desc.image_slice_pitch] = given;
        let (queue, zero, [mut row, mut slice]) = (cl.queue.raw(), [0; 3], [0; 2]);
        // SAFETY: `pixels` holds the image at these pitches, and outlives it.
        unsafe {
            let image = raw::image(&cl.context, CL_MEM_USE_HOST_PTR, RGBA8, desc, room(&mut pixels)).unwrap();
            let pitch =
                |name| queried!(cl.library, clGetImageInfo(image.raw(), name)).unwrap().value::<usize>();
            assert_eq!([CL_IMAGE_ROW_PITCH, CL_IMAGE_SLICE_PITCH].map(pitch), expected);
            assert_eq!(pixels_of(&cl, &image, size)[9] as usize, expected[1] / 4);
            let mapped = created!(
                cl.library,
                clEnqueueMapImage(
                    queue,
                    image.raw(),
                    CL_TRUE,
                    CL_MAP_READ,
                    zero.as_ptr(),
                    size.as_ptr(),
                    &mut row,
                    &mut slice,
                    0,
                    null(),
                    null_mut()
                )
            )
            .unwrap();
            assert_eq!([row, slice], expected);
            enqueue!(cl, clEnqueueUnmapMemObject(queue, image.raw(), mapped)).unwrap().wait().unwrap();
        }
    }
}

#[test]
fn an_image_may_be_larger_than_one_allocation() {
    const SOURCE: &str = "kernel void k(read_only image2d_t image, int step, global uint *out) {
    int i = get_global_id(0);
    out[i] = read_imageui(image, (int2)(i * step, i * step)).x;
}";
    // The mask caps an allocation at 256 MiB, and the image takes 264.
    const SIDE: usize = 4160;
    if !with_settings(&[("CLINKER_MASK", "limits")]) {
        return;
    }
    let cl = session();
    if !raw::has_images(&cl) {
        return;
    }
    if cl.device.info(CL_DEVICE_MAX_MEM_ALLOC_SIZE).unwrap().value::<usize>() < SIDE * SIDE * 16 {
        return;
    }
    let image = cl.context.image_2d(CL_RGBA, CL_UNSIGNED_INT32, [SIDE; 2]).unwrap();
    let (step, expected): (usize, Vec<u32>) = ((SIDE - 1) / 15, (100..116).collect());
    for (index, &value) in expected.iter().enumerate() {
        let (at, row) = ([0, index * step, 0], [SIDE, 1, 1]);
        // SAFETY: the handles are live, and the colour is copied.
        unsafe {
            enqueue!(
                cl,
                clEnqueueFillImage(cl.queue.raw(), image.raw(), data(&[value; 4]), at.as_ptr(), row.as_ptr())
            )
        }
        .unwrap();
    }
    let (kernel, out) = (cl.kernel(SOURCE, "k").unwrap(), cl.context.buffer(64).unwrap());
    kernel.set_args(&[&image, &(step as i32), &out]).unwrap();
    cl.queue.launch(&kernel, &[16], &[]).unwrap();
    assert_eq!(cl.queue.read::<u32>(&out).unwrap(), expected);
}

#[test]
fn read_write_images_are_offered_only_with_formats_for_them() {
    let (cl, mut count) = (session(), 0);
    let (context, access, kind) = (cl.context.raw(), CL_MEM_KERNEL_READ_AND_WRITE, CL_MEM_OBJECT_IMAGE2D);
    // SAFETY: the context is live, and only the count is asked for.
    unsafe {
        checked!(library(), clGetSupportedImageFormats(context, access, kind, 0, null_mut(), &mut count))
    }
    .unwrap();
    assert_eq!(cl.device.has_c_feature("__opencl_c_read_write_images").unwrap(), count != 0);
}
