//! The tour, while the test layer makes Vulkan calls fail.

use std::{
    env,
    ffi::c_void,
    fs::File,
    os::fd::AsRawFd,
    path::Path,
    sync::mpsc,
    thread,
    time::{Duration, Instant},
};

use clinker_examples::{
    Context, Error, Fallible, Library, Semaphore, Session, checked,
    sys::*,
    vulkan::{Peer, Shape, semaphore_types},
};
use clinker_layer::{CALLS, Control, Fails, Fault};

use crate::tour;

const OUT_OF_HOST_MEMORY: i32 = -1;
const OUT_OF_DEVICE_MEMORY: i32 = -2;
const DEVICE_LOST: i32 = -4;

/// While these fail, commands that have been accepted cannot be run or finished.
const VITAL: [&str; 4] =
    ["vkQueueSubmit", "vkGetSemaphoreCounterValue", "vkWaitSemaphores", "vkGetQueryPoolResults"];
/// If this fails even once, the commands in the buffer are gone. That stops the device if they were enqueued.
const FINAL: &str = "vkEndCommandBuffer";

/// What a device keeps for good after two tours: a timeline and a command pool for each of its two streams, two spare
/// pools, the pipelines of two of the executor's shaders, a buffer for `printf`, and a block of each type of memory.
const KEPT: [(&str, i64); 7] = [
    ("vkCreateSemaphore", 2),
    ("vkCreateCommandPool", 4),
    ("vkCreateComputePipelines", 2),
    ("vkCreatePipelineLayout", 2),
    ("vkCreateDescriptorSetLayout", 2),
    ("vkCreateBuffer", 1),
    ("vkAllocateMemory", 3),
];

fn fault(name: &str, after: u32, times: u32, error: i32) -> Option<Fault> {
    Some(Fault { call: CALLS.iter().position(|call| call.name == name)?, after, times, error })
}

/// Lists the calls that can fail, each with the number of times that a tour makes it.
pub fn census(library: &Path) -> Fallible {
    let (layer, cl) = (Control::load(), Session::open(library)?);
    tour::all(&cl)?;
    for (index, call) in
        CALLS.iter().enumerate().filter(|(_, call)| matches!(call.fails, Fails::OutOfMemory | Fails::OrLost))
    {
        println!("{} {}", call.name, layer.calls(index));
    }
    check_for_leaks(layer, cl)
}

/// `kind` is `once` or `lasting`, for a lack of memory, or `lost`. Prints whether the fault was reached.
pub fn inject(library: &Path, call: &str, after: u32, kind: &str) -> Fallible {
    let (layer, device) = (Control::load(), Library::open(library)?.first_device()?);
    let shortage = [OUT_OF_DEVICE_MEMORY, OUT_OF_HOST_MEMORY][(after as usize + kind.len()) % 2];
    let (times, error, may_stop) = match kind {
        "once" => (1, shortage, call == FINAL),
        "lasting" => (u32::MAX, shortage, call == FINAL || VITAL.contains(&call)),
        _ => (1, DEVICE_LOST, true),
    };
    layer.set_fault(fault(call, after, times, error));

    let session = Session::new(device);
    let errors: Vec<Error> = match &session {
        Ok(cl) => tour::STOPS.iter().filter_map(|stop| stop(cl).err()).collect(),
        Err(error) => vec![error.clone()],
    };
    layer.set_fault(None);
    let injected = layer.injected() != 0;
    println!("{}", if injected { "injected" } else { "not reached" });
    errors.iter().for_each(check_code);
    if !injected || kind == "once" && !may_stop && session.is_ok() {
        assert_eq!(errors, [], "a second try would have succeeded");
    }

    if let Err(error) = Context::new(&[device]) {
        assert!(may_stop && error.code == CL_DEVICE_NOT_AVAILABLE, "{error}");
        let Ok(cl) = session else { return Ok(()) };
        assert!(tour::STOPS.iter().all(|stop| stop(&cl).inspect_err(check_code).is_err()));
        return check_for_leaks(layer, cl);
    }
    let cl = session.or_else(|_| Session::new(device))?;
    tour::all(&cl)?;
    check_for_leaks(layer, cl)
}

/// While a call that lists devices has no memory there are none. Afterwards they are found.
pub fn list_without_memory(library: &Path) -> Fallible {
    let (layer, library) = (Control::load(), Library::open(library)?);
    for call in CALLS.iter().filter(|call| call.fails == Fails::InListing) {
        let before = layer.injected();
        layer.set_fault(fault(call.name, 0, u32::MAX, OUT_OF_HOST_MEMORY));
        assert!(library.first_device().is_err() && layer.injected() > before, "{}", call.name);
    }
    layer.set_fault(None);
    Ok(tour::all(&Session::new(library.first_device()?)?)?)
}

/// An import that has no memory says so, and leaves the descriptor good for another try.
pub fn import_without_memory(library: &Path) -> Fallible {
    let (layer, cl) = (Control::load(), Session::open(library)?);
    let handle_types = semaphore_types(cl.device)?;
    if handle_types.is_empty() {
        return Ok(());
    }
    let (buffer, image) = (Shape::Buffer(256), Shape::Image([16, 16]));
    for (shape, call) in [
        (buffer, "vkCreateBuffer"),
        (buffer, "vkAllocateMemory"),
        (buffer, "vkBindBufferMemory"),
        (image, "vkCreateImage"),
        (image, "vkAllocateMemory"),
        (image, "vkBindImageMemory"),
        (image, "vkCreateImageView"),
    ] {
        let fd = Peer::new(cl.device, shape)?.export_memory()?;
        let import = |times, error| {
            layer.set_fault(fault(call, 0, times, error));
            let outcome = match shape {
                Shape::Buffer(length) => cl.context.import_buffer(fd, 4 * length),
                Shape::Image(size) => cl.context.import_image(fd, size),
            };
            layer.set_fault(None);
            outcome.err().map_or(CL_SUCCESS, |error| error.code)
        };
        let device_code =
            if call == "vkAllocateMemory" { CL_INVALID_VALUE } else { CL_MEM_OBJECT_ALLOCATION_FAILURE };
        assert_eq!(import(u32::MAX, OUT_OF_DEVICE_MEMORY), device_code, "{call}");
        assert_eq!(import(u32::MAX, OUT_OF_HOST_MEMORY), CL_OUT_OF_HOST_MEMORY, "{call}");
        assert_eq!(import(1, OUT_OF_HOST_MEMORY), CL_SUCCESS, "{call}");
    }

    // The driver never sees this file.
    let file = File::open("/dev/null")?;
    for handle_type in handle_types {
        for call in ["vkCreateSemaphore", "vkImportSemaphoreFdKHR"] {
            layer.set_fault(fault(call, 0, u32::MAX, OUT_OF_HOST_MEMORY));
            let outcome =
                Semaphore::new(&cl.context, cl.device, &[handle_type.into(), file.as_raw_fd() as u64]);
            assert_eq!(outcome.err().map(|error| error.code), Some(CL_OUT_OF_HOST_MEMORY), "{call}");
            file.metadata()?;
        }
    }
    check_for_leaks(layer, cl)
}

fn check_code(error: &Error) {
    let own = match error.call {
        "clCreateContext" => CL_DEVICE_NOT_AVAILABLE,
        "clBuildProgram" => CL_BUILD_PROGRAM_FAILURE,
        "clEnqueueMapBuffer" => CL_MAP_FAILURE,
        _ => CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
    };
    let codes = [CL_OUT_OF_RESOURCES, CL_OUT_OF_HOST_MEMORY, CL_MEM_OBJECT_ALLOCATION_FAILURE, own];
    assert!(codes.contains(&error.code), "{error}");
}

/// Checks that releasing the session destroys its context, and that no Vulkan object is left over.
fn check_for_leaks(layer: &Control, cl: Session) -> Fallible {
    extern "C" fn destroyed(_: cl_context, sender: *mut c_void) {
        // SAFETY: this is the box below, and the callback runs once.
        drop(unsafe { Box::from_raw(sender.cast::<mpsc::Sender<()>>()) });
    }
    let (sender, receiver) = mpsc::channel::<()>();
    let sender = Box::into_raw(Box::new(sender)).cast();
    // SAFETY: the callback expects this data.
    unsafe {
        checked!(cl.library, clSetContextDestructorCallback(cl.context.raw(), Some(destroyed), sender))
    }?;

    // With a time limit, each stream also keeps a buffer for its batches' receipts.
    let is_plain_cpu = cl.device.info(CL_DEVICE_NAME)?.text().contains("llvmpipe")
        && env::var_os("CLINKER_TEST_PROFILE").is_none();
    let receipts = |name| 2 * i64::from(name == "vkCreateBuffer" && !is_plain_cpu);

    // Other threads may still be letting go of things.
    let deadline = Instant::now() + Duration::from_secs(20);
    layer.set_fault(fault("vkCreateBuffer", 0, u32::MAX, OUT_OF_DEVICE_MEMORY));
    loop {
        // A failed allocation empties the cache of released memory.
        cl.context.buffer(12_345_678).unwrap_err();
        let kept = |name| KEPT.iter().find(|(other, _)| *other == name).map_or(0, |(_, count)| *count);
        let mut leaks = layer.live_objects();
        leaks.retain(|&(name, count)| !(0..=kept(name) + receipts(name)).contains(&count));
        if leaks.is_empty() {
            break;
        }
        assert!(Instant::now() < deadline, "these objects have leaked: {leaks:?}");
        thread::sleep(Duration::from_millis(5));
    }
    drop(cl);
    let outcome = receiver.recv_timeout(Duration::from_secs(20));
    assert_eq!(outcome, Err(mpsc::RecvTimeoutError::Disconnected), "the context has leaked");
    Ok(())
}

/// Allocates until the device is full, frees some of it, and goes on with the rest intact. It runs out either
/// of bytes, or of allocations, which the driver does not check.
pub fn fill_memory(library: &Path, of_bytes: bool) -> Fallible {
    const SIZE: usize = 48 << 20;
    const MOST_ALLOCATIONS: u32 = 84;
    let layer = Control::load();
    if of_bytes {
        layer.set_budget(1 << 30)
    } else {
        layer.set_most_allocations(MOST_ALLOCATIONS)
    }
    let cl = Session::open(library)?;
    let mut buffers = Vec::new();
    let error = loop {
        match cl.context.buffer(SIZE) {
            Ok(buffer) => buffers.push(buffer),
            Err(error) => break error,
        }
        cl.queue.write(&buffers[buffers.len() - 1], 0, &[buffers.len()])?;
        let is_within =
            |&(call, count): &(_, i64)| call == "vkAllocateMemory" && count <= MOST_ALLOCATIONS.into();
        assert!(layer.live_objects().iter().any(is_within));
    };
    assert_eq!((error.code, buffers.len() > 16), (CL_MEM_OBJECT_ALLOCATION_FAILURE, true));

    buffers.truncate(8);
    tour::all(&cl)?;
    for (index, buffer) in buffers.iter().enumerate() {
        let mut first = [0usize];
        cl.queue.read_into(buffer, 0, &mut first)?;
        assert_eq!(first, [index + 1]);
    }
    drop(buffers);
    check_for_leaks(layer, cl)
}
