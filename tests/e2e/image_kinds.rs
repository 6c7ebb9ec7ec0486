//! Depth images, and 2D images of buffers.

use std::ptr::null_mut;

use clinker_examples::{Memory, Result, Session, call, created, sys::*};

use crate::{
    harness::session,
    raw::{self, data, enqueue, has_images, image_desc, room, run_tests},
};

#[test]
fn depth_images_are_read_written_and_filled() {
    const SOURCE: &str = "
        kernel void k(read_only image2d_depth_t in, write_only image2d_array_depth_t out) {
            sampler_t linear = CLK_FILTER_LINEAR | CLK_ADDRESS_CLAMP;
            write_imagef(out, (int4)(0, 0, 1, 0), read_imagef(in, (int2)(1, 0)) * get_image_width(in) / 2);
            write_imagef(out, (int4)(1, 0, 1, 0), read_imagef(in, linear, (float2)(0, 0.5f)));
        }";
    let cl = session();
    if !has_images(&cl) {
        return;
    }
    let (queue, origin) = (cl.queue.raw(), [0usize; 3]);
    for (options, data_type, pixels) in [
        ("", CL_FLOAT, bytemuck::cast_slice::<f32, u8>(&[0.5, 1.0])),
        ("-cl-std=CL3.0", CL_UNORM_INT16, bytemuck::cast_slice::<u16, u8>(&[0x8000, 0xffff])),
    ] {
        let kernel = cl.context.build(SOURCE, options).unwrap().kernel("k").unwrap();
        let mut got = [0f32; 4];
        // SAFETY: the pixels, the depth and the result have the sizes that the calls state.
        unsafe {
            let desc = image_desc(CL_MEM_OBJECT_IMAGE2D, [2, 1, 1]);
            let input =
                raw::image(&cl.context, CL_MEM_COPY_HOST_PTR, (CL_DEPTH, data_type), desc, data(pixels));
            let layered = |kind| {
                raw::image(&cl.context, 0, (CL_DEPTH, CL_FLOAT), image_desc(kind, [2, 1, 2]), null_mut())
            };
            assert_eq!(layered(CL_MEM_OBJECT_IMAGE3D).err().unwrap().code, CL_IMAGE_FORMAT_NOT_SUPPORTED);
            let (input, output) = (input.unwrap(), layered(CL_MEM_OBJECT_IMAGE2D_ARRAY).unwrap());
            let (image, origin, region) = (output.raw(), origin.as_ptr(), [2usize, 1, 2]);
            enqueue!(cl, clEnqueueFillImage(queue, image, data(&[0.75f32]), origin, region.as_ptr()))
                .unwrap();
            kernel.set_args(&[&input, &output]).unwrap();
            cl.queue.task(&kernel).unwrap();
            enqueue!(
                cl,
                clEnqueueReadImage(queue, image, CL_TRUE, origin, region.as_ptr(), 0, 0, room(&mut got))
            )
            .unwrap();
        }
        assert!(got[..3] == [0.75, 0.75, 1.0] && (got[3] - 0.25).abs() < 1e-4, "{got:?}");
    }
}

/// An image of 3 by 2 words, with rows so many bytes apart.
fn image_of(cl: &Session, buffer: &Memory, image_row_pitch: usize) -> Result<Memory> {
    let desc = cl_image_desc {
        image_row_pitch,
        buffer: buffer.raw(),
        ..image_desc(CL_MEM_OBJECT_IMAGE2D, [3, 2, 1])
    };
    // SAFETY: no host memory is passed.
    unsafe { raw::image(&cl.context, 0, (CL_R, CL_UNSIGNED_INT32), desc, null_mut()) }
}

/// Two rows of four words in each kind of buffer.
fn buffers(cl: &Session) -> Vec<Memory> {
    // SAFETY: the allocation is as large as its buffer, and lasts as long as the context.
    let in_svm = unsafe {
        let pointer = call!(cl.library, clSVMAlloc(cl.context.raw(), 0, 32, 0));
        raw::buffer(&cl.context, CL_MEM_USE_HOST_PTR, 32, pointer)
    };
    let part = cl.context.buffer_with_flags(0, 256).unwrap().sub_buffer(128, 32);
    let own = [0, CL_MEM_ALLOC_HOST_PTR].map(|flags| cl.context.buffer_with_flags(flags, 32));
    let all: Vec<_> = own.into_iter().chain([part, in_svm]).map(Result::unwrap).collect();
    all.iter().for_each(|buffer| cl.queue.write(buffer, 0, &[1u32, 2, 3, 4, 5, 6, 7, 8]).unwrap());
    all
}

#[test]
fn kernels_share_a_2d_images_pixels_with_its_buffer() {
    const SOURCE: &str = "kernel void k(read_only image2d_t in, write_only image2d_t out) {
        write_imageui(out, (int2)(2, 1), read_imageui(in, (int2)(0, 1)) * 10);
    }";
    let cl = session();
    if !has_images(&cl) {
        return;
    }
    let kernel = cl.kernel(SOURCE, "k").unwrap();
    for (from, to) in buffers(&cl).iter().zip(buffers(&cl).iter().rev()) {
        let (input, output) = (image_of(&cl, from, 0).unwrap(), image_of(&cl, to, 16).unwrap());
        assert_eq!(output.info(CL_MEM_SIZE).unwrap().value::<usize>(), 32);
        kernel.set_args(&[&input, &output]).unwrap();
        cl.queue.task(&kernel).unwrap();
        assert_eq!(cl.queue.read::<u32>(to).unwrap(), [1, 2, 3, 4, 5, 6, 40, 8]);
        [from, to].into_iter().for_each(|buffer| cl.queue.write(buffer, 8, &[9u32, 9]).unwrap());
        cl.queue.task(&kernel).unwrap();
        assert_eq!(cl.queue.read::<u32>(to).unwrap(), [1, 2, 9, 9, 5, 6, 90, 8]);
    }
}

#[test]
fn transfers_of_such_an_image_follow_its_pitch() {
    let cl = session();
    if !has_images(&cl) {
        return;
    }
    let at = |x: &'static [usize; 3]| x.as_ptr();
    for buffer in buffers(&cl) {
        let codes = [8, 14, 20].map(|pitch| image_of(&cl, &buffer, pitch).err().unwrap().code);
        assert_eq!(
            codes,
            [CL_INVALID_IMAGE_DESCRIPTOR, CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, CL_INVALID_IMAGE_SIZE]
        );
        let owner = image_of(&cl, &buffer, 16).unwrap();
        let (queue, image, column) = (cl.queue.raw(), owner.raw(), at(&[1, 2, 1]));
        // SAFETY: each region is two words, and the host writes only those that are mapped.
        unsafe {
            enqueue!(cl, clEnqueueFillImage(queue, image, data(&[9u32; 4]), at(&[0; 3]), column)).unwrap();
            let (flags, mut pitch, mut got) = (CL_MAP_WRITE_INVALIDATE_REGION, 0, [0u32; 2]);
            let (origin, none) = (at(&[2, 0, 0]), std::ptr::null());
            let mapped = created!(
                cl.library,
                clEnqueueMapImage(
                    queue,
                    image,
                    CL_TRUE,
                    flags,
                    origin,
                    column,
                    &mut pitch,
                    null_mut(),
                    0,
                    none,
                    null_mut()
                )
            )
            .unwrap();
            mapped.cast::<u32>().write(30);
            mapped.byte_add(pitch).cast::<u32>().write(70);
            enqueue!(cl, clEnqueueUnmapMemObject(queue, image, mapped)).unwrap();
            enqueue!(
                cl,
                clEnqueueReadImage(queue, image, CL_TRUE, at(&[1, 0, 0]), column, 0, 0, room(&mut got))
            )
            .unwrap();
            assert_eq!(
                (got, &cl.queue.read::<u32>(&buffer).unwrap()[..]),
                ([2, 6], &[9, 2, 30, 4, 9, 6, 70, 8][..])
            );

            let to_buffer =
                |to| enqueue!(cl, clEnqueueCopyImageToBuffer(queue, image, buffer.raw(), origin, column, to));
            assert_eq!(to_buffer(20).unwrap_err().code, CL_MEM_COPY_OVERLAP);
            to_buffer(12).unwrap();
        }
        assert_eq!(cl.queue.read::<u32>(&buffer).unwrap(), [9, 2, 30, 30, 70, 6, 70, 8]);
    }
}

#[test]
fn these_hold_when_memory_is_not_unified() {
    run_tests(&["image_kinds::", "--skip", "these_hold"], &[("CLINKER_MASK", "unified")]);
}
