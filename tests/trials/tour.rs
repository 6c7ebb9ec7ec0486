//! A short visit to every route through the executor. A stop may return an error, but panics on a wrong
//! result.

use std::{
    ffi::c_void,
    ptr::{null, null_mut},
    sync::mpsc,
    thread,
};

use clinker_examples::{
    CommandBuffer, Event, Memory, Program, Result, Semaphore, Session, checked, created, sys::*,
    vulkan::semaphore_types,
};

const SOURCE: &str = r#"
    typedef struct { uint terms[80]; } Wide;
    kernel void add(global uint *io, Wide wide) { io[get_global_id(0)] += wide.terms[79]; }
    kernel void say(global uint *io) { printf("%s", ""); *io = 7; }
    #ifdef __IMAGE_SUPPORT__
    kernel void look(global uint *out, image2d_t plane, image1d_buffer_t row) {
        *out = read_imageui(plane, (int2)(1, 1)).x + read_imageui(row, 2).x;
    }
    #endif"#;

/// Each stop, which is independent of the others.
pub const STOPS: [fn(&Session) -> Result<()>; 9] = [
    timed_launch,
    transfers,
    host_memory,
    fills_and_boxes,
    images,
    held_commands,
    replay,
    semaphores,
    huge_buffer,
];

pub fn all(cl: &Session) -> Result<()> {
    STOPS.iter().try_for_each(|stop| stop(cl))
}

fn program(cl: &Session) -> Result<Program> {
    cl.context.build(SOURCE, "")
}

fn timed_launch(cl: &Session) -> Result<()> {
    let queue = cl.context.queue(cl.device, CL_QUEUE_PROFILING_ENABLE)?;
    let (kernel, buffer) = (program(cl)?.kernel("add")?, cl.context.buffer_from(&[1u32; 64])?);
    kernel.set_arg(0, &buffer)?;
    kernel.set_bytes(1, bytemuck::cast_slice(&[2u32; 80]))?;
    let event = queue.launch_after(&kernel, &[], &[64], &[], &[])?;
    event.wait()?;
    assert!(event.time(CL_PROFILING_COMMAND_START)? <= event.time(CL_PROFILING_COMMAND_END)?);
    assert_eq!(queue.read::<u32>(&buffer)?, [3; 64]);
    Ok(())
}

fn transfers(cl: &Session) -> Result<()> {
    let values: Vec<u32> = (0..600_000).collect();
    let buffer = cl.context.buffer_from(&values)?;
    cl.queue.with_mapped(&buffer, CL_MAP_WRITE, 0..8, |bytes| bytes[4] = 9)?;
    let read = cl.queue.read::<u32>(&buffer)?;
    assert!(read[..2] == [0, 9] && read[2..] == values[2..]);
    Ok(())
}

fn host_memory(cl: &Session) -> Result<()> {
    #[repr(align(128))]
    struct Aligned([u32; 64]);
    let mut words = Aligned([1; 64]);
    let (context, pointer) = (cl.context.raw(), words.0.as_mut_ptr().cast());
    // SAFETY: the words outlast the buffer, and are touched only by a call that blocks.
    let buffer = unsafe {
        Memory::from_raw(
            cl.library,
            created!(cl.library, clCreateBuffer(context, CL_MEM_USE_HOST_PTR, 256, pointer))?,
        )
    };
    assert_eq!(cl.queue.read::<u32>(&buffer)?, [1; 64]);
    Ok(())
}

fn fills_and_boxes(cl: &Session) -> Result<()> {
    const SIZE: usize = 128 << 10;
    let (from, to) = (cl.context.buffer(SIZE)?, cl.context.buffer_from(&[0u8; 64])?);
    cl.queue.fill(&from, [1u64, 2], 0, SIZE)?;
    let (queue, origin, region) = (cl.queue.raw(), [0; 3].as_ptr(), [1, 64, 1].as_ptr());
    // SAFETY: the origin and the region have three values each.
    unsafe {
        checked!(
            cl.library,
            clEnqueueCopyBufferRect(
                queue,
                from.raw(),
                to.raw(),
                origin,
                origin,
                region,
                8,
                0,
                0,
                0,
                0,
                null(),
                null_mut()
            )
        )
    }?;
    assert_eq!(cl.queue.read::<u8>(&to)?, [1, 2].repeat(32));
    Ok(())
}

fn images(cl: &Session) -> Result<()> {
    if cl.device.info(CL_DEVICE_IMAGE_SUPPORT)?.value::<cl_bool>() == CL_FALSE {
        return Ok(());
    }
    let format = cl_image_format { image_channel_order: CL_R, image_channel_data_type: CL_UNSIGNED_INT32 };
    let (mut pixels, buffer) = ([1u32, 2, 3, 4], cl.context.buffer_from(&[10u32, 20, 30, 40])?);
    let context = cl.context.raw();
    // SAFETY: the pixels fill the plane, and a descriptor's unused fields are zero.
    let (plane, row) = unsafe {
        let host = pixels.as_mut_ptr().cast();
        let plane =
            created!(cl.library, clCreateImage2D(context, CL_MEM_COPY_HOST_PTR, &format, 2, 2, 0, host))?;
        let plane = Memory::from_raw(cl.library, plane);
        let (image_type, buffer) = (CL_MEM_OBJECT_IMAGE1D_BUFFER, buffer.raw());
        let desc = cl_image_desc { image_type, image_width: 4, buffer, ..std::mem::zeroed() };
        let row = created!(cl.library, clCreateImage(context, 0, &format, &desc, null_mut()))?;
        (plane, Memory::from_raw(cl.library, row))
    };
    let (kernel, out) = (program(cl)?.kernel("look")?, cl.context.buffer(4)?);
    kernel.set_args(&[&out, &plane, &row])?;
    cl.queue.task(&kernel)?;
    assert_eq!(cl.queue.read::<u32>(&out)?, [34]);
    Ok(())
}

/// Receives the status with which an event's callback is called.
pub fn on_completion(cl: &Session, event: &Event) -> Result<mpsc::Receiver<cl_int>> {
    extern "C" fn send(_: cl_event, status: cl_int, sender: *mut c_void) {
        // SAFETY: this is the box below, and the callback runs once.
        let _ = unsafe { Box::from_raw(sender.cast::<mpsc::Sender<cl_int>>()) }.send(status);
    }
    let (sender, receiver) = mpsc::channel::<cl_int>();
    let sender = Box::into_raw(Box::new(sender)).cast();
    // SAFETY: the callback expects this data.
    unsafe { checked!(cl.library, clSetEventCallback(event.raw(), CL_COMPLETE, Some(send), sender)) }?;
    Ok(receiver)
}

/// However a chain of held commands ends, a waiting thread, a callback and a query all learn the same.
fn held_commands(cl: &Session) -> Result<()> {
    let (kernel, buffer) = (program(cl)?.kernel("say")?, cl.context.buffer(4)?);
    kernel.set_args(&[&buffer])?;
    let (queue, gate) = (cl.context.queue(cl.device, 0)?, cl.context.user_event()?);
    queue.launch_after(&kernel, &[], &[1], &[], &[&gate])?;
    let last = queue.marker(&[])?;
    let callback = on_completion(cl, &last)?;
    let waited = thread::scope(|scope| {
        let waiter = scope.spawn(|| last.wait());
        gate.set_status(CL_COMPLETE).unwrap();
        waiter.join().unwrap()
    });
    let status = callback.recv().unwrap();
    assert!(status <= CL_COMPLETE);
    assert_eq!((last.status()?, waited.is_ok()), (status, status == CL_COMPLETE));
    waited?;
    assert_eq!(queue.read::<u32>(&buffer)?, [7]);
    Ok(())
}

fn replay(cl: &Session) -> Result<()> {
    let (kernel, buffer) = (program(cl)?.kernel("add")?, cl.context.buffer_from(&[1u32; 64])?);
    kernel.set_arg(0, &buffer)?;
    kernel.set_bytes(1, bytemuck::cast_slice(&[2u32; 80]))?;
    let commands = CommandBuffer::new(cl.device, &cl.queue, 0)?;
    commands.launch(&kernel, &[64], &[])?;
    commands.finalize()?;
    (0..2).try_for_each(|_| commands.enqueue())?;
    assert_eq!(cl.queue.read::<u32>(&buffer)?, [5; 64]);
    Ok(())
}

/// A signal leaves through a file descriptor, and comes back.
fn semaphores(cl: &Session) -> Result<()> {
    for handle_type in semaphore_types(cl.device)? {
        let exports = [CL_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR, handle_type.into(), 0];
        let outgoing = Semaphore::new(&cl.context, cl.device, &exports)?;
        outgoing.signal(&cl.queue, &[])?;
        let imports = [handle_type.into(), outgoing.export(handle_type)? as u64];
        Semaphore::new(&cl.context, cl.device, &imports)?.wait(&cl.queue)?.wait()?;
    }
    cl.queue.marker(&[])?.wait()
}

/// With `CLINKER_MASK=limits`, this is bound sparsely.
fn huge_buffer(cl: &Session) -> Result<()> {
    const SIZE: usize = 257 << 20;
    if cl.device.info(CL_DEVICE_MAX_MEM_ALLOC_SIZE)?.value::<usize>() < SIZE {
        return Ok(());
    }
    let (buffer, mut read) = (cl.context.buffer(SIZE)?, [0u32]);
    cl.queue.write(&buffer, SIZE - 4, &[5u32])?;
    cl.queue.read_into(&buffer, SIZE - 4, &mut read)?;
    assert_eq!(read, [5]);
    Ok(())
}
