//! The library in its process: settings, several devices, the ICD route, the log and `fork`.

use std::{env, process::Command};

use clinker_examples::{Context, Library, Session, sys::*};

use crate::{
    harness::{library, library_path, session},
    raw::{noise, poll, run_tests, with_settings},
};

#[test]
fn memory_behaves_the_same_on_a_device_with_memory_of_its_own() {
    let tests = ["buffers::", "events::", "host_pointers::", "image_transfers::", "shared_memory::"];
    run_tests(&tests, &[("CLINKER_MASK", "unified")]);
}

/// The file tests' masked run also hides 64-bit atomics, and so skips this file.
#[test]
fn local_atomics_of_two_widths_need_no_explicit_layout() {
    let files =
        env::var("CLINKER_TEST_FILES").unwrap_or(concat!(env!("CARGO_MANIFEST_DIR"), "/kernels").into());
    let file = format!("{files}/builtins/local-atomics-of-two-widths.cl");
    run_tests(&["files::kernels"], &[("CLINKER_MASK", "layout"), ("CLINKER_TEST_FILES", &file)]);
}

#[test]
fn a_buffer_larger_than_one_allocation_can_be_mapped() {
    const SIZE: usize = 257 << 20;
    if !with_settings(&[("CLINKER_MASK", "limits")]) {
        return;
    }
    let cl = session();
    if cl.device.info(CL_DEVICE_MAX_MEM_ALLOC_SIZE).unwrap().value::<u64>() < SIZE as u64 {
        return;
    }
    let buffer = cl.context.buffer_with_flags(CL_MEM_ALLOC_HOST_PTR, SIZE).unwrap();
    cl.queue.write(&buffer, SIZE - 4, &[1u8, 2, 3, 4]).unwrap();
    let reverse_end = |bytes: &mut [u8]| {
        assert_eq!(bytes.as_ptr().addr() % 128, 3);
        bytes.last_chunk_mut::<4>().unwrap().reverse();
    };
    cl.queue.with_mapped(&buffer, CL_MAP_READ | CL_MAP_WRITE, 3..SIZE, reverse_end).unwrap();
    let end = cl.queue.with_mapped(&buffer, CL_MAP_READ, SIZE - 4..SIZE, |bytes| bytes.to_vec());
    assert_eq!(end.unwrap(), [4, 3, 2, 1]);
}

#[test]
fn contents_and_events_cross_between_the_devices_of_a_context() {
    if !with_settings(&[("CLINKER_DEVICES", "0,0")]) {
        return;
    }
    let _checked = session();
    let devices = library().devices().unwrap();
    assert_eq!(devices[1].info(CL_DEVICE_SVM_CAPABILITIES).unwrap().value::<u64>(), 0);
    let context = Context::new(&devices).unwrap();
    let [first, second] = [0, 1].map(|index| context.queue(devices[index], 0).unwrap());
    let whole = context.buffer_from(&noise(512)).unwrap();
    let (low, high) = (whole.sub_buffer(0, 128).unwrap(), whole.sub_buffer(384, 128).unwrap());

    let gate = context.user_event().unwrap();
    second.marker(&[&gate]).unwrap();
    second.fill(&low, 1u8, 0, 128).unwrap();
    first.marker(&[&second.marker(&[]).unwrap()]).unwrap();
    first.copy((&low, 0), (&high, 0), 128).unwrap();
    gate.set_status(CL_COMPLETE).unwrap();
    assert_eq!(poll(&first.marker(&[]).unwrap()), CL_COMPLETE);
    assert_eq!(second.read::<u8>(&whole).unwrap(), [&[1; 128], &noise(512)[128..384], &[1; 128]].concat());
}

#[test]
fn a_selection_that_matches_nothing_leaves_no_device() {
    if with_settings(&[("CLINKER_DEVICES", "no such device,99")]) {
        assert!(library().devices().unwrap().is_empty());
    }
}

#[test]
fn settings_change_what_a_device_claims_to_be() {
    if with_settings(&[
        ("CLINKER_VENDOR", "Some Vendor"),
        ("CLINKER_DEVICE_TYPE", "gpu"),
        ("CLINKER_MASK", "fp64"),
    ]) {
        let device = library().first_device().unwrap();
        assert_eq!(device.info(CL_DEVICE_VENDOR).unwrap().text(), "Some Vendor");
        assert_eq!(device.info(CL_DEVICE_TYPE).unwrap().value::<u64>(), CL_DEVICE_TYPE_GPU);
        assert!(!device.has_extension("cl_khr_fp64").unwrap());
        assert_eq!(device.info(CL_DEVICE_DOUBLE_FP_CONFIG).unwrap().value::<u64>(), 0);
    }
}

#[test]
fn the_dispatch_table_holds_the_exported_functions() {
    let exported = library().table();
    let icd = Library::open_icd(library_path()).unwrap();
    macro_rules! same {
        ($($name:ident)*) => {$(
            assert_eq!(icd.table().$name.map(|f| f as usize), Some(exported.$name.unwrap() as usize));
        )*};
    }
    // The first and last of each run of entries, so that any shift shows.
    same!(clGetPlatformInfo clGetGLContextInfoKHR clSetEventCallback clCreateFromGLTexture);
    same!(clCreateCommandQueueWithProperties clSetContextDestructorCallback);
    let cl = Session::new(icd.first_device().unwrap()).unwrap();
    assert_eq!(cl.queue.read::<u8>(&cl.context.buffer_from(&noise(9)).unwrap()).unwrap(), noise(9));
}

#[test]
fn errors_are_explained_only_when_asked() {
    let stderr = |level: &str| {
        let mut command = Command::new(env::current_exe().unwrap());
        command.args(["--exact", "buffers::overlapping_sub_buffers_share_their_bytes"]);
        let output = command.env("CLINKER_LOG", level).env("CLINKER_TEST_LIBRARY", library_path()).output();
        String::from_utf8(output.unwrap().stderr).unwrap()
    };
    assert_eq!(stderr(""), "");
    let reason = "clEnqueueCopyBuffer: CL_MEM_COPY_OVERLAP: the source and the destination overlap";
    assert_eq!(stderr("error"), format!("clinker error: {reason}\n"));
}

#[test]
fn a_forked_child_gets_an_error_and_the_parent_goes_on() {
    if !with_settings(&[]) {
        return;
    }
    let cl = session();
    let buffer = cl.context.buffer_from(&[3u32]).unwrap();
    let mut status = 0;
    // SAFETY: no other test runs in this process, and the child makes one call and exits.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::_exit(cl.queue.read::<u32>(&buffer).map_or_else(|error| -error.code, |_| 0));
        }
        assert_eq!(libc::waitpid(child, &mut status, 0), child);
    }
    assert_eq!(libc::WEXITSTATUS(status), -CL_OUT_OF_RESOURCES);
    assert_eq!(cl.queue.read::<u32>(&buffer).unwrap(), [3]);
}

#[test]
fn a_queue_takes_one_of_three_priorities() {
    use clinker_examples::{call, created, queried};
    // A queue of high priority changes where the whole process's other commands go.
    if !with_settings(&[]) {
        return;
    }
    let cl = crate::harness::session();
    for priority in 0..6 {
        let list = [CL_QUEUE_PRIORITY_KHR, priority, 0];
        // SAFETY: the list ends with a zero, and the queue is live until it is released.
        let given = unsafe {
            created!(
                cl.library,
                clCreateCommandQueueWithProperties(cl.context.raw(), cl.device.raw(), list.as_ptr())
            )
            .map(|queue| {
                let answer = queried!(cl.library, clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES_ARRAY));
                call!(cl.library, clReleaseCommandQueue(queue));
                answer.unwrap().value::<[u64; 3]>()
            })
        };
        let wanted = if priority.is_power_of_two() { Ok(list) } else { Err(CL_INVALID_VALUE) };
        assert_eq!(given.map_err(|error| error.code), wanted);
    }
}
