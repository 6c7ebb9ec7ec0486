//! Calls that the client does not wrap, and running tests again under other settings.

use std::{env, ffi::c_void, process::Command, ptr::null, thread};

use clinker_examples::{Context, Event, Memory, Queue, Result, Session, created, sys::*};
pub use clinker_testkit::raw::{buffer, data, room};

use crate::harness::{library_path, output_of, session};

/// Calls a `clEnqueue*` entry point without its last three arguments, after some events, giving its event.
macro_rules! enqueue {
    ($cl:expr, $name:ident($($arg:expr),*) $(, after $($event:expr),+)?) => {{
        let after: &[cl_event] = &[$($($event.raw()),+)?];
        let list = if after.is_empty() { std::ptr::null() } else { after.as_ptr() };
        let mut raw = std::ptr::null_mut();
        clinker_examples::checked!($cl.library, $name($($arg,)* after.len() as u32, list, &mut raw))
            .map(|()| clinker_examples::Event::from_raw($cl.library, raw))
    }};
}
pub(crate) use enqueue;

/// Bytes with no short period.
pub fn noise(count: usize) -> Vec<u8> {
    (0..count as u32).map(|i| (i.wrapping_mul(0x9e37_79b9) >> 23) as u8).collect()
}

/// The descriptor of an image with so many pixels in a row, rows and slices, where layers are the last.
pub fn image_desc(image_type: cl_mem_object_type, [width, rows, slices]: [usize; 3]) -> cl_image_desc {
    cl_image_desc {
        image_type,
        image_width: width,
        image_height: rows,
        image_depth: slices,
        image_array_size: if image_type == CL_MEM_OBJECT_IMAGE1D_ARRAY { rows } else { slices },
        image_row_pitch: 0,
        image_slice_pitch: 0,
        num_mip_levels: 0,
        num_samples: 0,
        buffer: std::ptr::null_mut(),
    }
}

/// # Safety
/// `host` is as `flags` require.
pub unsafe fn image(
    context: &Context,
    flags: cl_mem_flags,
    (image_channel_order, image_channel_data_type): (cl_channel_order, cl_channel_type),
    desc: cl_image_desc,
    host: *mut c_void,
) -> Result<Memory> {
    let (library, format) =
        (context.library(), cl_image_format { image_channel_order, image_channel_data_type });
    // SAFETY: the caller's contract.
    unsafe {
        let raw = created!(
            library,
            clCreateImageWithProperties(context.raw(), null(), flags, &format, &desc, host)
        )?;
        Ok(Memory::from_raw(library, raw))
    }
}

pub fn has_images(cl: &Session) -> bool {
    cl.device.info(CL_DEVICE_IMAGE_SUPPORT).unwrap().value::<cl_bool>() != CL_FALSE
}

pub fn has_fine_svm(cl: &Session) -> bool {
    cl.device.info(CL_DEVICE_SVM_CAPABILITIES).unwrap().value::<u64>() & CL_DEVICE_SVM_FINE_GRAIN_BUFFER != 0
}

/// Polls an event until it is over, with no flush, and returns its status.
pub fn poll(event: &Event) -> cl_int {
    loop {
        match event.status().unwrap() {
            status @ ..=CL_COMPLETE => return status,
            _ => std::thread::yield_now(),
        }
    }
}

/// Runs the calling test again in a process with these settings, which are read only once. Returns whether
/// this already is that process.
pub fn with_settings(settings: &[(&str, &str)]) -> bool {
    // A process that runs many tests under other settings is a child too, but not this test's own.
    const ALONE: &str = "CLINKER_TEST_ALONE";
    let is_child = env::var_os(ALONE).is_some();
    if !is_child {
        run_tests(&[thread::current().name().unwrap(), "--exact"], &[settings, &[(ALONE, "1")]].concat());
    }
    is_child
}

/// Runs some of these tests in a process with other settings.
pub fn run_tests(filters: &[&str], settings: &[(&str, &str)]) {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(filters).envs(settings.iter().copied());
    let output =
        output_of(command.env("CLINKER_TEST_CHILD", "1").env("CLINKER_TEST_LIBRARY", library_path()));
    assert!(!String::from_utf8_lossy(&output).contains(" 0 passed"), "no test matches {filters:?}");
}

/// The profile that the test layer imitates. If there is none, this runs the current test again on each of `profiles`.
pub fn on_profiles<'a>(profiles: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let profile = env::var("CLINKER_TEST_PROFILE").ok();
    // The layer's memory types need a driver whose first suits everything.
    if profile.is_none() && session().device.info(CL_DEVICE_NAME).unwrap().text().contains("llvmpipe") {
        for name in profiles {
            run_tests(&[thread::current().name().unwrap()], &[("CLINKER_TEST_PROFILE", name)]);
        }
    }
    profile
}

/// Enqueues a kernel that outlasts many calls, and gives the buffer in which it leaves a 1.
pub fn keep_busy(cl: &Session, queue: &Queue) -> Memory {
    const SOURCE: &str = "kernel void k(global uint *io) {
        uint x = *io;
        for (uint i = 0; i < 5000000; i++) x = x * x + i;
        *io = 1 + (x == 12345);
    }";
    let (kernel, buffer) = (cl.kernel(SOURCE, "k").unwrap(), cl.context.buffer_from(&[0u32]).unwrap());
    kernel.set_args(&[&buffer]).unwrap();
    queue.task(&kernel).unwrap();
    buffer
}
