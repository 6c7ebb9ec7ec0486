//! `clinker run --trace`.

use std::fs;

use clinker_examples::{Event, Session};
use serde_json::Value;

use super::{Scratch, ended};
use crate::harness::session;

#[test]
#[ignore = "a child of another test"]
fn work_then_death() {
    let cl = session();
    let kernel = cl.kernel("kernel void add(global int *p) { p[get_global_id(0)] += 1; }", "add").unwrap();
    let buffer = cl.context.buffer_from(&[1; 1000]).unwrap();
    assert!(cl.queue.launch(&kernel, &[1000], &[]).is_err());
    kernel.set_args(&[&buffer]).unwrap();
    (0..5).for_each(|_| cl.queue.launch(&kernel, &[1000], &[]).unwrap());
    assert_eq!(cl.queue.read::<i32>(&buffer).unwrap(), [6; 1000]);

    let done = cl.queue.marker(&[]).unwrap();
    done.wait().unwrap();
    die_within_a_call(&cl, &done);
}

fn die_within_a_call(cl: &Session, complete: &Event) {
    extern "C" fn die(_: *mut std::ffi::c_void, _: i32, _: *mut std::ffi::c_void) {
        // SAFETY: no memory is passed.
        unsafe { libc::raise(libc::SIGKILL) };
    }
    // SAFETY: the callback takes no data. It runs within the call, since the event is complete.
    unsafe {
        clinker_examples::call!(
            cl.library,
            clSetEventCallback(complete.raw(), 0, Some(die), std::ptr::null_mut())
        )
    };
}

#[test]
fn the_timeline_has_all_that_killed_children_did() {
    let scratch = Scratch::new();
    let args = ["run", "--trace", "a trace.json", "--", "sh", "-c", r#"cd /; "$@"; "$@"; exit 3"#, "sh"];
    let mut command = scratch.with_test(&args, "command::trace::work_then_death");
    ended(command.env("TMPDIR", scratch.path(""))).expect(3, &["Kernels, on the device", "compile OpenCL C"]);

    let trace: Value = serde_json::from_slice(&fs::read(scratch.path("a trace.json")).unwrap()).unwrap();
    let events = trace["traceEvents"].as_array().unwrap();
    let processes: Vec<_> = events.iter().filter(|event| event["name"] == "process_name").collect();
    assert_eq!(processes.len(), 2);
    for process in processes {
        let named = |name: &str| -> Vec<_> {
            events.iter().filter(|event| event["pid"] == process["pid"] && event["name"] == name).collect()
        };
        let start = |event: &Value| event["ts"].as_f64().unwrap();
        let end = |event: &Value| start(event) + event["dur"].as_f64().unwrap();
        let (calls, kernels) = (named("clEnqueueNDRangeKernel"), named("add"));
        assert_eq!((calls.len(), kernels.len()), (6, 5));
        assert_eq!(calls[0]["args"]["error"], clinker_examples::sys::CL_INVALID_KERNEL_ARGS);
        for (call, kernel) in calls[1..].iter().zip(&kernels) {
            assert!(start(call) <= start(kernel) && start(kernel) <= end(named("clEnqueueReadBuffer")[0]));
        }
        assert_eq!(named("read")[0]["args"]["bytes"], 4000);
        let (build, step) = (named("clBuildProgram")[0], named("compile OpenCL C")[0]);
        assert!(build["tid"] == step["tid"] && start(build) < start(step) && end(step) < end(build));
        assert_eq!(named("clSetEventCallback")[0]["args"]["unfinished"], true);
    }
}

#[test]
#[ignore = "a child of another test"]
fn queues_that_wait_for_each_other() {
    let cl = session();
    let source =
        "kernel void first(global int *p) { *p += 1; } kernel void second(global int *p) { *p *= 3; }";
    let (program, buffer) = (cl.context.build(source, "").unwrap(), cl.context.buffer_from(&[1]).unwrap());
    let [first, second] = ["first", "second"].map(|name| program.kernel(name).unwrap());
    [&first, &second].iter().for_each(|kernel| kernel.set_args(&[&buffer]).unwrap());
    // Each round's queue and events are released, so the next round's may take their addresses.
    for _ in 0..2 {
        let (other, gate) = (cl.context.queue(cl.device, 0).unwrap(), cl.context.user_event().unwrap());
        let added = cl.queue.launch_after(&first, &[], &[1], &[], &[&gate]).unwrap();
        let tripled = other.launch_after(&second, &[], &[1], &[], &[&added]).unwrap();
        gate.set_status(0).unwrap();
        cl.queue.marker(&[&tripled, &gate]).unwrap().wait().unwrap();
        other.finish().unwrap();
    }
    assert_eq!(cl.queue.read::<i32>(&buffer).unwrap(), [21]);
}

#[test]
fn each_queue_has_a_track_and_each_dependency_an_arrow() {
    let scratch = Scratch::new();
    let mut command =
        scratch.with_test(&["run", "--trace", "t.json"], "command::trace::queues_that_wait_for_each_other");
    let summary = ended(&mut command).expect(0, &["A kernel ran", "Something was built", "100%"]).stderr;
    let trace: Value = serde_json::from_slice(&fs::read(scratch.path("t.json")).unwrap()).unwrap();
    let events = trace["traceEvents"].as_array().unwrap();
    let with =
        |key: &'static str, value: &'static str| events.iter().filter(move |event| event[key] == value);
    let start = |event: &Value| event["ts"].as_f64().unwrap();
    let end = |event: &Value| start(event) + event["dur"].as_f64().unwrap();

    // The last slice to start on the track, and the first two words of the track's name.
    let place = |point: &Value| {
        let earlier =
            with("ph", "X").filter(|slice| slice["tid"] == point["tid"] && start(slice) <= start(point));
        let slice = earlier.max_by(|one, other| start(one).total_cmp(&start(other))).unwrap();
        let track = with("name", "thread_name").find(|name| name["tid"] == point["tid"]);
        let track = track.map_or("a thread", |name| &name["args"]["name"].as_str().unwrap()[..7]);
        format!("{} on {track}", slice["name"].as_str().unwrap())
    };
    let arrow = |from: &Value| {
        let to = with("ph", "f").find(|to| to["id"] == from["id"]).unwrap();
        assert!(start(from) <= start(to));
        format!("{} to {}", place(from), place(to))
    };
    let mut arrows: Vec<_> = with("ph", "s").map(arrow).collect();
    arrows.sort();
    assert_eq!(
        arrows,
        [
            "clSetUserEventStatus on a thread to first on queue 0",
            "clSetUserEventStatus on a thread to first on queue 0",
            "first on queue 0 to second on queue 1",
            "first on queue 0 to second on queue 2",
            "second on queue 1 to marker on queue 0",
            "second on queue 2 to marker on queue 0",
        ]
    );

    // lavapipe compiles when a pipeline first runs, which must not be a hole in the timeline.
    if session().device.describe().unwrap().contains("llvmpipe") {
        let (compiling, kernel) =
            (with("name", "the driver compiles second").next(), with("name", "second").next());
        let (compiling, kernel) = (compiling.expect(&summary), kernel.unwrap());
        assert!(compiling["tid"] == kernel["tid"] && (end(compiling) - start(kernel)).abs() < 0.01);
        assert!(start(compiling) >= end(with("name", "first").next().unwrap()) - 0.01);
    }
}

#[test]
fn a_bad_file_stops_the_run_before_it_starts() {
    let scratch = Scratch::new();
    fs::write(scratch.path("app"), "precious").unwrap();
    scratch.run(&["run", "--trace", "app", "touch", "ran"]).expect(1, &["not a trace"]);
    scratch.run(&["run", "--trace", "no/such/dir", "touch", "ran"]).expect(1, &["cannot write"]);
    assert_eq!(fs::read(scratch.path("app")).unwrap(), b"precious");
    assert!(!scratch.path("ran").exists());
}

#[test]
#[ignore = "a child of another test"]
fn death_with_commands_unfinished() {
    let cl = session();
    let source = "
        kernel void left(global uint *p) { for (uint steps = *p; steps; steps--) *p = *p * *p + steps; }
        kernel void awaited(global uint *p) { *p += 2; }";
    let program = cl.context.build(source, "").unwrap();
    let queue =
        cl.context.queue(cl.device, clinker_examples::sys::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE).unwrap();
    let buffers = [1u32, 1, 1 << 28].map(|steps| cl.context.buffer_from(&[steps]).unwrap());
    let launch = |name: &str, buffer| {
        let kernel = program.kernel(name).unwrap();
        kernel.set_args(&[buffer]).unwrap();
        queue.launch_after(&kernel, &[], &[1], &[], &[]).unwrap()
    };
    // The first may be on another stream, and stay unfinished behind the one that is awaited.
    launch("left", &buffers[0]);
    let done = launch("awaited", &buffers[1]);
    done.wait().unwrap();
    // These outlast the calls that enqueue them, even if this thread loses its core.
    (0..2).for_each(|_| drop(launch("left", &buffers[2])));
    die_within_a_call(&cl, &done);
}

#[test]
fn commands_that_never_finished_are_on_their_queue_s_track() {
    let scratch = Scratch::new();
    let mut command = scratch.with_test(
        &["run", "--trace", "t.json", "--", "sh", "-c", r#""$@"; exit 3"#, "sh"],
        "command::trace::death_with_commands_unfinished",
    );
    ended(command.env("CLINKER_MASK", "unified"))
        .expect(3, &["ended with commands unfinished: left (", "A call waited with commands unfinished"]);
    let trace: Value = serde_json::from_slice(&fs::read(scratch.path("t.json")).unwrap()).unwrap();
    let events = trace["traceEvents"].as_array().unwrap();
    let find = |name: &str, unfinished: Value| {
        events.iter().find(|event| event["name"] == name && event["args"]["unfinished"] == unfinished)
    };
    let left = find("left", true.into()).unwrap();
    assert!(find("awaited", Value::Null).is_some() && find("awaited", true.into()).is_none());
    let track = events.iter().find(|event| event["name"] == "thread_name" && event["tid"] == left["tid"]);
    assert!(track.unwrap()["args"]["name"].as_str().unwrap().starts_with("queue 1 "));
}
