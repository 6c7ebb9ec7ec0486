//! Wrong calls whose error depends on several parameters, or on an object's state. `entry_points` has the rest.

use std::ptr::{null, null_mut};

use clinker_examples::{Context, call, created, sys::*};

use crate::{
    harness::session,
    raw::{self, data, enqueue, image_desc, noise, room},
};

/// Checks rows of `how call => code`. `how` is `plain`, or the macro that supplies the last arguments.
macro_rules! refused {
    ($cl:expr; $($how:ident $name:ident $args:tt => $code:expr;)*) => {$(
        // SAFETY: every pointer is null or valid; the rest is for the library to check.
        let code = unsafe { refused!(@$how $cl, $name $args) };
        assert_eq!(code, $code, "{}{}", stringify!($name), stringify!($args));
    )*};
    (@plain $cl:expr, $name:ident $args:tt) => { call!($cl.library, $name $args) };
    (@create $cl:expr, $name:ident $args:tt) => { created!($cl.library, $name $args).err().map_or(0, |e| e.code) };
    (@enqueue $cl:expr, $name:ident $args:tt) => { enqueue!($cl, $name $args).err().map_or(0, |e| e.code) };
    (@query $cl:expr, $name:ident ($($arg:expr),*)) => { call!($cl.library, $name($($arg,)* 0, null_mut(), &mut 0)) };
}

const RGBA8: (u32, u32) = (CL_RGBA, CL_UNORM_INT8);

#[test]
fn events_of_two_contexts_cannot_be_waited_for_together() {
    let cl = session();
    let events =
        [&cl.context, &Context::new(&[cl.device]).unwrap()].map(|context| context.user_event().unwrap());
    refused! { cl;
        plain clWaitForEvents(2, events.each_ref().map(|event| event.raw()).as_ptr()) => CL_INVALID_CONTEXT;
    }
}

#[test]
fn bad_values_for_contexts_queues_and_events_are_refused() {
    let cl = session();
    let (context, queue, device, platform) =
        (cl.context.raw(), cl.queue.raw(), cl.device.raw(), cl.device.platform());
    let (done, marker) = (cl.context.user_event().unwrap(), cl.queue.marker(&[]).unwrap());
    done.set_status(CL_COMPLETE).unwrap();
    let twice = [CL_CONTEXT_PLATFORM, platform as isize, CL_CONTEXT_PLATFORM, platform as isize, 0];
    let on_device =
        [CL_QUEUE_PROPERTIES.into(), CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0];
    refused! { cl;
        plain clGetPlatformIDs(0, &mut null_mut(), null_mut()) => CL_INVALID_VALUE;
        plain clGetDeviceIDs(platform, 1 << 20, 0, null_mut(), &mut 0) => CL_INVALID_DEVICE_TYPE;
        plain clGetDeviceIDs(platform, CL_DEVICE_TYPE_CUSTOM, 0, null_mut(), &mut 0) => CL_DEVICE_NOT_FOUND;
        plain clGetDeviceInfo(device, CL_DEVICE_TYPE, 4, room(&mut [0u32]), null_mut()) => CL_INVALID_VALUE;
        query clGetDeviceInfo(device, 0) => CL_INVALID_VALUE;
        create clCreateContext(null(), 0, null(), None, null_mut()) => CL_INVALID_VALUE;
        create clCreateContext(null(), 1, &device, None, device) => CL_INVALID_VALUE;
        create clCreateContext(twice.as_ptr(), 1, &device, None, null_mut()) => CL_INVALID_PROPERTY;
        create clCreateContext([CL_CONTEXT_PLATFORM, 0, 0].as_ptr(), 1, &device, None, null_mut()) => CL_INVALID_PLATFORM;
        create clCreateCommandQueue(context, device, 1 << 20) => CL_INVALID_VALUE;
        create clCreateCommandQueueWithProperties(context, device, on_device.as_ptr()) => CL_INVALID_QUEUE_PROPERTIES;
        query clGetCommandQueueInfo(queue, CL_QUEUE_SIZE) => CL_INVALID_COMMAND_QUEUE;
        plain clEnqueueMarkerWithWaitList(queue, 1, null(), null_mut()) => CL_INVALID_EVENT_WAIT_LIST;
        plain clEnqueueMarkerWithWaitList(queue, 0, &done.raw(), null_mut()) => CL_INVALID_EVENT_WAIT_LIST;
        plain clEnqueueMarker(queue, null_mut()) => CL_INVALID_VALUE;
        plain clWaitForEvents(0, null()) => CL_INVALID_VALUE;
        plain clSetUserEventStatus(done.raw(), CL_RUNNING) => CL_INVALID_VALUE;
        plain clSetUserEventStatus(done.raw(), CL_COMPLETE) => CL_INVALID_OPERATION;
        plain clSetUserEventStatus(marker.raw(), CL_COMPLETE) => CL_INVALID_EVENT;
        plain clSetEventCallback(done.raw(), CL_COMPLETE, None, null_mut()) => CL_INVALID_VALUE;
        query clGetEventProfilingInfo(done.raw(), CL_PROFILING_COMMAND_END) => CL_PROFILING_INFO_NOT_AVAILABLE;
        create clCreateSampler(context, CL_TRUE, CL_FILTER_LINEAR, CL_FILTER_LINEAR) => CL_INVALID_VALUE;
        create clCreatePipe(context, 0, 4, 4, null()) => CL_INVALID_OPERATION;
        plain clSetDefaultDeviceCommandQueue(context, device, queue) => CL_INVALID_OPERATION;
        plain clCreateSubDevices(device, [CL_DEVICE_PARTITION_EQUALLY, 1, 0].as_ptr(), 0, null_mut(), &mut 0) => CL_INVALID_VALUE;
    }
}

#[test]
fn bad_buffer_calls_are_refused_and_change_nothing() {
    let cl = session();
    let buffer = cl.context.buffer_from(&noise(256)).unwrap();
    let sealed = cl.context.buffer_with_flags(CL_MEM_READ_ONLY | CL_MEM_HOST_NO_ACCESS, 256).unwrap();
    let part = buffer.sub_buffer(128, 128).unwrap();
    let (context, queue, memory, mut bytes) = (cl.context.raw(), cl.queue.raw(), buffer.raw(), [0u8; 256]);
    let (host, kind, huge) = (room(&mut bytes), CL_BUFFER_CREATE_TYPE_REGION, usize::MAX);
    let boxes = [[0; 3], [1, 0, 0], [4, 4, 1], [2, huge, huge]];
    let [zero, next, square, endless] = boxes.each_ref().map(|triple| triple.as_ptr());
    refused! { cl;
        create clCreateBuffer(context, 0, 0, null_mut()) => CL_INVALID_BUFFER_SIZE;
        create clCreateBuffer(context, 0, huge, null_mut()) => CL_INVALID_BUFFER_SIZE;
        create clCreateBuffer(context, 1 << 40, 4, null_mut()) => CL_INVALID_VALUE;
        create clCreateBuffer(context, CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, 4, null_mut()) => CL_INVALID_VALUE;
        create clCreateBuffer(context, CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR, 4, host) => CL_INVALID_VALUE;
        create clCreateBuffer(context, CL_MEM_USE_HOST_PTR, 4, null_mut()) => CL_INVALID_HOST_PTR;
        create clCreateBuffer(context, 0, 4, host) => CL_INVALID_HOST_PTR;
        create clCreateBufferWithProperties(context, [9, 9, 0].as_ptr(), 0, 4, null_mut()) => CL_INVALID_PROPERTY;
        create clCreateSubBuffer(memory, 0, kind, null()) => CL_INVALID_VALUE;
        create clCreateSubBuffer(memory, 0, kind, data(&[128, huge])) => CL_INVALID_VALUE;
        create clCreateSubBuffer(memory, 0, kind, data(&[0usize, 0])) => CL_INVALID_BUFFER_SIZE;
        create clCreateSubBuffer(memory, 0, kind, data(&[4usize, 4])) => CL_MISALIGNED_SUB_BUFFER_OFFSET;
        create clCreateSubBuffer(part.raw(), 0, kind, data(&[0usize, 4])) => CL_INVALID_MEM_OBJECT;
        create clCreateSubBuffer(sealed.raw(), CL_MEM_READ_WRITE, kind, data(&[0usize, 4])) => CL_INVALID_VALUE;
        query clGetMemObjectInfo(memory, CL_MEM_DEVICE_ADDRESS_EXT) => CL_INVALID_OPERATION;
        enqueue clEnqueueWriteBuffer(queue, memory, CL_TRUE, 1, 256, host) => CL_INVALID_VALUE;
        enqueue clEnqueueWriteBuffer(queue, memory, CL_TRUE, huge, 2, host) => CL_INVALID_VALUE;
        enqueue clEnqueueWriteBuffer(queue, memory, CL_TRUE, 0, 4, null()) => CL_INVALID_VALUE;
        enqueue clEnqueueWriteBuffer(queue, sealed.raw(), CL_TRUE, 0, 4, host) => CL_INVALID_OPERATION;
        enqueue clEnqueueReadBuffer(queue, sealed.raw(), CL_TRUE, 0, 4, host) => CL_INVALID_OPERATION;
        enqueue clEnqueueCopyBuffer(queue, memory, memory, 0, 3, 4) => CL_MEM_COPY_OVERLAP;
        enqueue clEnqueueCopyBuffer(queue, memory, part.raw(), 0, 1, 128) => CL_INVALID_VALUE;
        enqueue clEnqueueFillBuffer(queue, memory, host, 3, 0, 6) => CL_INVALID_VALUE;
        enqueue clEnqueueFillBuffer(queue, memory, host, 4, 2, 4) => CL_INVALID_VALUE;
        enqueue clEnqueueFillBuffer(queue, memory, host, 0, 0, 4) => CL_INVALID_VALUE;
        enqueue clEnqueueWriteBufferRect(queue, memory, CL_TRUE, zero, zero, zero, 0, 0, 0, 0, host) => CL_INVALID_VALUE;
        enqueue clEnqueueWriteBufferRect(queue, memory, CL_TRUE, zero, zero, endless, 0, 0, 0, 0, host) => CL_INVALID_VALUE;
        enqueue clEnqueueWriteBufferRect(queue, memory, CL_TRUE, endless, zero, square, 0, 0, 0, 0, host) => CL_INVALID_VALUE;
        enqueue clEnqueueWriteBufferRect(queue, memory, CL_TRUE, zero, zero, square, 3, 0, 0, 0, host) => CL_INVALID_VALUE;
        enqueue clEnqueueWriteBufferRect(queue, memory, CL_TRUE, zero, zero, square, 90, 0, 0, 0, host) => CL_INVALID_VALUE;
        enqueue clEnqueueCopyBufferRect(queue, memory, memory, zero, next, square, 8, 0, 8, 0) => CL_MEM_COPY_OVERLAP;
        create clEnqueueMapBuffer(queue, memory, CL_TRUE, CL_MAP_READ, 0, 0, 0, null(), null_mut()) => CL_INVALID_VALUE;
        create clEnqueueMapBuffer(queue, memory, CL_TRUE, 7, 0, 4, 0, null(), null_mut()) => CL_INVALID_VALUE;
        enqueue clEnqueueUnmapMemObject(queue, memory, host) => CL_INVALID_VALUE;
        enqueue clEnqueueMigrateMemObjects(queue, 1, &memory, 8) => CL_INVALID_VALUE;
    }
    assert_eq!(cl.queue.read::<u8>(&buffer).unwrap(), noise(256));
}

#[test]
fn bad_image_calls_are_refused() {
    let cl = session();
    let (buffer, mut bytes) = (cl.context.buffer(60).unwrap(), [0u8; 256]);
    let (host, plane) = (room(&mut bytes), image_desc(CL_MEM_OBJECT_IMAGE2D, [4, 4, 1]));
    let of_buffer =
        cl_image_desc { buffer: buffer.raw(), ..image_desc(CL_MEM_OBJECT_IMAGE1D_BUFFER, [16, 1, 1]) };
    let cases = [
        ((CL_RGB, CL_FLOAT), plane, CL_INVALID_IMAGE_FORMAT_DESCRIPTOR),
        ((CL_RGx, CL_FLOAT), plane, CL_IMAGE_FORMAT_NOT_SUPPORTED),
        (RGBA8, cl_image_desc { image_type: CL_MEM_OBJECT_BUFFER, ..plane }, CL_INVALID_IMAGE_DESCRIPTOR),
        (RGBA8, cl_image_desc { image_row_pitch: 16, ..plane }, CL_INVALID_IMAGE_DESCRIPTOR),
        (RGBA8, cl_image_desc { num_mip_levels: 2, ..plane }, CL_INVALID_IMAGE_DESCRIPTOR),
        (RGBA8, cl_image_desc { image_width: 0, ..plane }, CL_INVALID_IMAGE_SIZE),
        (RGBA8, cl_image_desc { image_height: usize::MAX, ..plane }, CL_INVALID_IMAGE_SIZE),
        (RGBA8, of_buffer, CL_INVALID_IMAGE_SIZE),
    ];
    for (format, desc, code) in cases {
        // SAFETY: no host memory is passed.
        let result = unsafe { raw::image(&cl.context, 0, format, desc, null_mut()) };
        assert_eq!(result.unwrap_err().code, code, "{format:x?} {desc:?}");
    }

    let [image, other] =
        [CL_UNORM_INT8, CL_SIGNED_INT8].map(|kind| cl.context.image_2d(CL_RGBA, kind, [4, 4]).unwrap());
    let (queue, image, other, buffer) = (cl.queue.raw(), image.raw(), other.raw(), buffer.raw());
    let boxes = [[0; 3], [1, 1, 0], [2, 2, 1], [4, 4, 1], [4, 4, 2]];
    let [zero, inside, small, whole, deep] = boxes.each_ref().map(|triple| triple.as_ptr());
    refused! { cl;
        enqueue clEnqueueReadImage(queue, buffer, CL_TRUE, zero, whole, 0, 0, host) => CL_INVALID_MEM_OBJECT;
        enqueue clEnqueueReadBuffer(queue, image, CL_TRUE, 0, 4, host) => CL_INVALID_MEM_OBJECT;
        enqueue clEnqueueReadImage(queue, image, CL_TRUE, inside, whole, 0, 0, host) => CL_INVALID_VALUE;
        enqueue clEnqueueReadImage(queue, image, CL_TRUE, zero, deep, 0, 0, host) => CL_INVALID_VALUE;
        enqueue clEnqueueReadImage(queue, image, CL_TRUE, null(), whole, 0, 0, host) => CL_INVALID_VALUE;
        enqueue clEnqueueReadImage(queue, image, CL_TRUE, zero, whole, 15, 0, host) => CL_INVALID_VALUE;
        enqueue clEnqueueReadImage(queue, image, CL_TRUE, zero, whole, usize::MAX, 0, host) => CL_INVALID_VALUE;
        enqueue clEnqueueFillImage(queue, image, null(), zero, whole) => CL_INVALID_VALUE;
        enqueue clEnqueueCopyImage(queue, image, other, zero, zero, whole) => CL_IMAGE_FORMAT_MISMATCH;
        enqueue clEnqueueCopyImage(queue, image, image, zero, inside, small) => CL_MEM_COPY_OVERLAP;
        enqueue clEnqueueCopyImageToBuffer(queue, image, buffer, zero, whole, 0) => CL_INVALID_VALUE;
    }
}
