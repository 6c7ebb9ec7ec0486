//! `cl_ext_immutable_memory_objects`.

use std::ptr::{null, null_mut};

use clinker_examples::{Memory, Result, created, sys::*};

use crate::{
    harness::session,
    raw::{self, data, enqueue, has_images, image_desc, noise},
};

const GIVEN: cl_mem_flags = CL_MEM_IMMUTABLE_EXT | CL_MEM_COPY_HOST_PTR;
const FORMAT: (cl_channel_order, cl_channel_type) = (CL_RGBA, CL_UNORM_INT8);

fn flags_of(made: Result<Memory>) -> std::result::Result<cl_mem_flags, cl_int> {
    made.map(|memory| memory.info(CL_MEM_FLAGS).unwrap().value()).map_err(|error| error.code)
}

#[test]
fn an_immutable_object_needs_contents_and_no_flag_for_writing() {
    let (cl, bytes) = (session(), noise(256));
    // SAFETY: the bytes are as many as the buffer has.
    let buffer = |flags| unsafe { raw::buffer(&cl.context, flags, 256, data(&bytes)) };
    assert_eq!(flags_of(cl.context.buffer_with_flags(CL_MEM_IMMUTABLE_EXT, 256)), Err(CL_INVALID_VALUE));
    let (parent, mutable) =
        (buffer(GIVEN).unwrap(), buffer(CL_MEM_COPY_HOST_PTR | CL_MEM_READ_WRITE).unwrap());
    // SAFETY: the region is an origin and a size.
    let part = |whole: &Memory, flags| unsafe {
        let (kind, region) = (CL_BUFFER_CREATE_TYPE_REGION, [128usize, 4]);
        let raw = created!(cl.library, clCreateSubBuffer(whole.raw(), flags, kind, data(&region)));
        flags_of(raw.map(|raw| Memory::from_raw(cl.library, raw)))
    };
    for flags in [0, CL_MEM_READ_ONLY, CL_MEM_HOST_READ_ONLY] {
        assert_eq!([flags_of(buffer(GIVEN | flags)), part(&parent, flags)], [Ok(GIVEN | flags); 2]);
    }
    for flags in [CL_MEM_READ_WRITE, CL_MEM_WRITE_ONLY, CL_MEM_HOST_WRITE_ONLY] {
        assert_eq!([flags_of(buffer(GIVEN | flags)), part(&parent, flags)], [Err(CL_INVALID_VALUE); 2]);
    }
    assert_eq!(part(&mutable, CL_MEM_IMMUTABLE_EXT), Ok(GIVEN));
    if has_images(&cl) {
        let desc = cl_image_desc { buffer: parent.raw(), ..image_desc(CL_MEM_OBJECT_IMAGE2D, [2, 2, 1]) };
        // SAFETY: no host memory is passed.
        let image = |flags| flags_of(unsafe { raw::image(&cl.context, flags, FORMAT, desc, null_mut()) });
        assert_eq!([image(CL_MEM_IMMUTABLE_EXT), image(0)], [Ok(GIVEN), Err(CL_INVALID_VALUE)]);
    }
}

#[test]
fn no_command_writes_one() {
    let (cl, bytes) = (session(), noise(16));
    if !has_images(&cl) {
        return;
    }
    let (queue, host, zero, one) = (cl.queue.raw(), data(&bytes), [0usize; 3], [1usize; 3]);
    let (at, size) = (zero.as_ptr(), one.as_ptr());
    // SAFETY: the bytes are as many as each object has, and every command that names them is refused.
    unsafe {
        let desc = image_desc(CL_MEM_OBJECT_IMAGE2D, [2, 2, 1]);
        let buffers =
            [GIVEN, CL_MEM_COPY_HOST_PTR].map(|flags| raw::buffer(&cl.context, flags, 16, host).unwrap());
        let images = [GIVEN, CL_MEM_COPY_HOST_PTR]
            .map(|flags| raw::image(&cl.context, flags, FORMAT, desc, host).unwrap());
        let [[buffer, other_buffer], [image, other_image]] =
            [&buffers, &images].map(|two| two.each_ref().map(Memory::raw));
        let refused = [
            enqueue!(cl, clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, 4, host)),
            enqueue!(cl, clEnqueueWriteBufferRect(queue, buffer, CL_TRUE, at, at, size, 0, 0, 0, 0, host)),
            enqueue!(cl, clEnqueueFillBuffer(queue, buffer, host, 4, 0, 4)),
            enqueue!(cl, clEnqueueCopyBuffer(queue, other_buffer, buffer, 0, 0, 4)),
            enqueue!(cl, clEnqueueCopyBufferRect(queue, other_buffer, buffer, at, at, size, 0, 0, 0, 0)),
            enqueue!(cl, clEnqueueCopyImageToBuffer(queue, other_image, buffer, at, size, 0)),
            enqueue!(cl, clEnqueueWriteImage(queue, image, CL_TRUE, at, size, 0, 0, host)),
            enqueue!(cl, clEnqueueFillImage(queue, image, host, at, size)),
            enqueue!(cl, clEnqueueCopyImage(queue, other_image, image, at, at, size)),
            enqueue!(cl, clEnqueueCopyBufferToImage(queue, other_buffer, image, 0, at, size)),
        ];
        assert_eq!(
            refused.map(|result| result.err().map(|error| error.code)),
            [Some(CL_INVALID_OPERATION); 10]
        );
        let map = created!(
            cl.library,
            clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_WRITE, 0, 4, 0, null(), null_mut())
        );
        assert_eq!(map.unwrap_err().code, CL_INVALID_OPERATION);
        let kernel =
            cl.kernel("kernel void k(read_only image2d_t in, write_only image2d_t out) {}", "k").unwrap();
        kernel.set_arg(0, &images[0]).unwrap();
        assert_eq!(kernel.set_arg(1, &images[0]).unwrap_err().code, CL_INVALID_ARG_VALUE);

        let kernel =
            cl.kernel("kernel void k(global int *in, global int *out) { *out = *in; }", "k").unwrap();
        kernel.set_arg(0, &buffers[0]).unwrap();
        assert_eq!(kernel.set_arg(1, &buffers[0]).unwrap_err().code, CL_INVALID_ARG_VALUE);

        cl.queue.fill(&buffers[1], 0u8, 0, 16).unwrap();
        enqueue!(cl, clEnqueueCopyImageToBuffer(queue, image, other_buffer, at, [2usize, 2, 1].as_ptr(), 0))
            .unwrap();
        buffers.iter().for_each(|buffer| assert_eq!(cl.queue.read::<u8>(buffer).unwrap(), bytes));
    }
}
