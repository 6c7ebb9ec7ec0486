//! Queues that have nothing to do with each other, and what they must still agree on.

use std::{env, process::Command, thread};

use clinker_examples::{Context, Library, Memory, Session, sys::*};

use crate::{
    harness::{library_path, session},
    raw::{keep_busy, poll, with_settings},
};

#[test]
fn a_map_or_read_does_not_wait_for_another_queues_kernel() {
    let cl = session();
    let (other, buffer) =
        (cl.context.queue(cl.device, 0).unwrap(), cl.context.buffer_from(&[7u32; 4]).unwrap());
    assert_eq!(other.read::<u32>(&buffer).unwrap(), [7; 4]);
    // The kernel may end by itself before the status is asked, but not every time.
    let overtakes = |_| {
        let busy = keep_busy(&cl, &cl.queue);
        let end = cl.queue.marker(&[]).unwrap();
        assert_eq!(other.with_mapped(&buffer, CL_MAP_READ, 0..1, |bytes| bytes[0]).unwrap(), 7);
        assert_eq!(other.read::<u32>(&buffer).unwrap(), [7; 4]);
        let is_running = end.status().unwrap() != CL_COMPLETE;
        assert_eq!(cl.queue.read::<u32>(&busy).unwrap(), [1]);
        is_running
    };
    assert!((0..20).any(overtakes));
}

/// The race is rare, so on a GPU give it thousands of turns with `CLINKER_TEST_TURNS`.
#[test]
fn threads_that_keep_building_each_run_their_own_code() {
    if !with_settings(&[("CLINKER_MASK", "units")]) {
        return;
    }
    let turns = env::var("CLINKER_TEST_TURNS").map_or(8, |count| count.parse().unwrap());
    let cl: &Session = &session();
    let work = |thread: u32| {
        let buffer = cl.context.buffer(4 * 170).unwrap();
        for turn in 0..turns {
            let value = 100 * (thread % 3) + turn % 4;
            let source = format!("kernel void k(global uint *out) {{ out[get_global_id(0)] = {value}; }}");
            let kernel = cl.kernel(&source, "k").unwrap();
            kernel.set_arg(0, &buffer).unwrap();
            cl.queue.launch(&kernel, &[170], &[2]).unwrap();
            assert_eq!(cl.queue.read::<u32>(&buffer).unwrap(), [value; 170]);
        }
    };
    thread::scope(|scope| (0..16).for_each(|thread| _ = scope.spawn(move || work(thread))));
}

#[test]
fn a_blocking_write_is_seen_from_any_queue() {
    let cl = session();
    let [writer, reader] = [(); 2].map(|()| cl.context.queue(cl.device, 0).unwrap());
    let buffer = keep_busy(&cl, &cl.queue);
    // The write may be left to the device, behind the kernel.
    writer.write(&buffer, 0, &[5u32]).unwrap();
    assert_eq!(
        reader.with_mapped(&buffer, CL_MAP_READ, 0..4, |bytes| bytes.to_vec()).unwrap(),
        5u32.to_ne_bytes()
    );
}

#[test]
fn a_marker_stands_for_every_chain_of_an_out_of_order_queue() {
    if !with_settings(&[("CLINKER_MASK", "unified")]) {
        return;
    }
    let cl = session();
    let queue = cl.context.queue(cl.device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE).unwrap();
    let kernel = cl.kernel("kernel void k(global uint *a) { a[get_global_id(0)] += 1; }", "k").unwrap();
    let buffers = [(); 6].map(|()| cl.context.buffer_from(&[0u32; 4096]).unwrap());
    for round in 1..=20 {
        let launch = |buffer: &Memory| {
            kernel.set_arg(0, buffer).unwrap();
            queue.launch_after(&kernel, &[], &[4096], &[], &[]).unwrap()
        };
        let events = buffers.each_ref().map(launch);
        assert_eq!(poll(&queue.marker(&[]).unwrap()), CL_COMPLETE);
        assert!(events.iter().all(|event| event.status().unwrap() == CL_COMPLETE));
        assert!(buffers.iter().all(|buffer| queue.read::<u32>(buffer).unwrap() == [round; 4096]));
    }
}

#[test]
fn a_program_gets_the_streams_that_it_used_before() {
    const QUEUES: &str = "CLINKER_TEST_QUEUES";
    if let Ok(count) = env::var(QUEUES) {
        let device = Library::open(library_path()).unwrap().first_device().unwrap();
        let context = Context::new(&[device]).unwrap();
        return (0..count.parse().unwrap()).for_each(|_| drop(context.queue(device, 0).unwrap()));
    }
    let cache = tempfile::tempdir().unwrap();
    let is_limited = |(argument, queues): (&str, u32)| {
        let mut command = Command::new(env::current_exe().unwrap());
        command.args([std::thread::current().name().unwrap(), "--exact", "--nocapture", argument]);
        command.env(QUEUES, queues.to_string()).env("CLINKER_TEST_LIBRARY", library_path());
        command
            .env("CLINKER_CACHE_DIR", cache.path())
            .envs([("CLINKER_MASK", "unified"), ("CLINKER_LOG", "info")]);
        let output = command.output().unwrap();
        assert!(output.status.success());
        String::from_utf8_lossy(&output.stderr).contains("gets one Vulkan queue")
    };
    // As filters, these arguments choose no test.
    for (argument, queues, expected) in [
        ("first", 1, false),
        ("first", 1, true),
        ("second", 2, false),
        ("second", 1, false),
        ("second", 2, false),
        ("first", 1, true),
        ("third", 1, false),
        ("third", 2, true),
        ("third", 2, false),
    ] {
        assert_eq!(is_limited((argument, queues)), expected, "{argument} with {queues}");
    }
}
