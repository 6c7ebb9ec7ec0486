//! The order of commands: events, markers, barriers, failure, callbacks and profiling.

use std::{
    ffi::c_void,
    ptr::null_mut,
    sync::{
        atomic::{AtomicU32, Ordering::SeqCst},
        mpsc,
    },
    thread,
};

use clinker_examples::{Event, Session, call, checked, sys::*};

use crate::{
    harness::session,
    raw::{data, enqueue, keep_busy, poll, room, with_settings},
};

#[test]
fn an_in_order_queue_holds_a_long_chain_behind_a_user_event() {
    let cl = session();
    let (gate, buffer) = (cl.context.user_event().unwrap(), cl.context.buffer_from(&[0u32]).unwrap());
    cl.queue.marker(&[&gate]).unwrap();
    for _ in 0..20_000 {
        cl.queue.marker(&[]).unwrap();
    }
    cl.queue.fill(&buffer, 5u32, 0, 4).unwrap();
    let last = cl.queue.marker(&[]).unwrap();
    let other = cl.context.queue(cl.device, 0).unwrap();
    assert_eq!(other.read::<u32>(&buffer).unwrap(), [0]);
    assert_eq!(last.status().unwrap(), CL_QUEUED);

    let release = || gate.set_status(CL_COMPLETE).unwrap();
    thread::scope(|scope| {
        thread::Builder::new().stack_size(512 << 10).spawn_scoped(scope, release).unwrap();
        assert_eq!(cl.queue.read::<u32>(&buffer).unwrap(), [5]);
    });
    assert_eq!(last.status().unwrap(), CL_COMPLETE);
}

#[test]
fn out_of_order_a_blocked_command_stalls_only_what_follows_a_barrier() {
    let cl = session();
    let queue = cl.context.queue(cl.device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE).unwrap();
    let (gate, buffer) = (cl.context.user_event().unwrap(), cl.context.buffer_from(&[0u32]).unwrap());
    let (raw, memory, mut late) = (queue.raw(), buffer.raw(), [0u32]);
    // SAFETY: the pattern is copied, and `late` outlives the finish.
    unsafe {
        enqueue!(cl, clEnqueueFillBuffer(raw, memory, data(&[1u32]), 4, 0, 4), after gate).unwrap();
        let marker = queue.marker(&[]).unwrap();
        assert_eq!(queue.read::<u32>(&buffer).unwrap(), [0]);
        assert_eq!(marker.status().unwrap(), CL_QUEUED);

        enqueue!(cl, clEnqueueBarrierWithWaitList(raw)).unwrap();
        let read = enqueue!(cl, clEnqueueReadBuffer(raw, memory, CL_FALSE, 0, 4, room(&mut late))).unwrap();
        assert_eq!(read.status().unwrap(), CL_QUEUED);
    }
    gate.set_status(CL_COMPLETE).unwrap();
    queue.finish().unwrap();
    assert_eq!(late, [1]);
}

#[test]
fn a_held_write_reads_host_memory_when_its_turn_comes() {
    let cl = session();
    let (gate, buffer) = (cl.context.user_event().unwrap(), cl.context.buffer(4).unwrap());
    let mut value = [1u32];
    let host = room(&mut value);
    // SAFETY: `value` outlives the write, which cannot start before the gate opens.
    unsafe {
        enqueue!(cl, clEnqueueWriteBuffer(cl.queue.raw(), buffer.raw(), CL_FALSE, 0, 4, host), after gate)
            .unwrap();
        host.cast::<u32>().write(2);
    }
    gate.set_status(CL_COMPLETE).unwrap();
    assert_eq!(cl.queue.read::<u32>(&buffer).unwrap(), [2]);
}

#[test]
fn a_blocking_write_returns_after_the_commands_that_it_follows() {
    let cl = session();
    let (target, other) = (cl.context.buffer(4).unwrap(), cl.context.queue(cl.device, 0).unwrap());
    for reader in [&cl.queue, &other] {
        let (source, mut value) = (keep_busy(&cl, reader), [0u32]);
        // SAFETY: `value` outlives the finish, and the write is blocking.
        let seen = unsafe {
            let read = enqueue!(
                cl,
                clEnqueueReadBuffer(reader.raw(), source.raw(), CL_FALSE, 0, 4, room(&mut value))
            )
            .unwrap();
            let (queue, memory, waits) = (cl.queue.raw(), target.raw(), [read.raw()]);
            let (count, list) =
                if reader.raw() == queue { (0, null_mut()) } else { (1, data(&waits).cast()) };
            checked!(
                cl.library,
                clEnqueueWriteBuffer(queue, memory, CL_TRUE, 0, 4, data(&[7u32]), count, list, null_mut())
            )
            .unwrap();
            value.as_ptr().read_volatile()
        };
        reader.finish().unwrap();
        assert_eq!(seen, 1);
    }
}

#[test]
fn failure_cancels_dependants_and_leaves_the_queue_usable() {
    let cl = session();
    let (gate, buffer) = (cl.context.user_event().unwrap(), cl.context.buffer_from(&[0u32]).unwrap());
    let first = cl.queue.marker(&[&gate]).unwrap();
    cl.queue.fill(&buffer, 1u32, 0, 4).unwrap();
    let elsewhere = cl.context.queue(cl.device, 0).unwrap().marker(&[&first]).unwrap();
    gate.set_status(-1234).unwrap();

    assert_eq!(gate.status().unwrap(), -1234);
    assert_eq!(elsewhere.wait().unwrap_err().code, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    assert!(poll(&cl.queue.marker(&[&gate]).unwrap()) < 0);
    assert_eq!(cl.queue.read::<u32>(&buffer).unwrap(), [0]);
}

#[test]
fn releasing_an_unset_user_event_fails_its_dependants() {
    let cl = session();
    let marker = cl.queue.marker(&[&cl.context.user_event().unwrap()]).unwrap();
    assert!(marker.wait().is_err());
}

fn on_status(cl: &Session, event: &Event, status: cl_int, call: impl FnOnce(cl_int) + Send + 'static) {
    type Call = Box<dyn FnOnce(cl_int)>;
    extern "C" fn run(_: cl_event, status: cl_int, call: *mut c_void) {
        // SAFETY: the box was made below, for this one call.
        let call = unsafe { Box::from_raw(call.cast::<Call>()) };
        call(status);
    }
    let call = Box::into_raw(Box::new(Box::new(call) as Call)).cast();
    // SAFETY: the event is live, and `run` matches the callback's type.
    unsafe { checked!(cl.library, clSetEventCallback(event.raw(), status, Some(run), call)) }.unwrap();
}

#[test]
fn a_running_callback_comes_while_its_kernel_runs() {
    // Each kernel runs until its callback raises a flag, or for some seconds, and reports which.
    const SOURCE: &str = "kernel void k(volatile global uint *flags, int own, uint patience) {
    for (uint i = 0; i < patience && !flags[own]; i++) {}
    flags[own] += 10;
}";
    // Such callbacks change how a process submits its commands. A checked launch has a second step.
    if !with_settings(&[]) {
        with_settings(&[("CLINKER_CHECK", "1")]);
        return;
    }
    let cl = session();
    let (kernel, gate) = (cl.kernel(SOURCE, "k").unwrap(), cl.context.user_event().unwrap());
    let (context, sharing) = (cl.context.raw(), CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER);
    // SAFETY: the allocation has room for the flags, and is never freed.
    let flags: &'static [AtomicU32; 3] = unsafe {
        let flags = call!(cl.library, clSVMAlloc(context, sharing, 12, 0));
        checked!(cl.library, clSetKernelArgSVMPointer(kernel.raw(), 0, flags)).unwrap();
        flags.write_bytes(0, 12);
        &*flags.cast()
    };
    // A GPU reads the flags across the bus.
    let is_cpu = cl.device.info(CL_DEVICE_TYPE).unwrap().value::<cl_device_type>() == CL_DEVICE_TYPE_CPU;
    kernel.set_arg(2, &if is_cpu { 4_000_000_000u32 } else { 2_000_000 }).unwrap();
    let (sender, receiver) = mpsc::channel();
    for own in 0..3 {
        kernel.set_arg(1, &(own as i32)).unwrap();
        let (launch, sender) =
            (cl.queue.launch_after(&kernel, &[], &[1], &[], &[&gate]).unwrap(), sender.clone());
        on_status(&cl, &launch, CL_RUNNING, move |_| {
            sender.send(flags.each_ref().map(|flag| flag.load(SeqCst))).unwrap();
            flags[own].store(1, SeqCst);
        });
    }
    gate.set_status(CL_COMPLETE).unwrap();
    assert_eq!(receiver.iter().take(3).collect::<Vec<_>>(), [[0, 0, 0], [11, 0, 0], [11, 11, 0]]);
}

#[test]
fn callbacks_come_in_order_of_status_and_may_call_the_api() {
    let cl = session();
    let gate = cl.context.user_event().unwrap();
    let marker = cl.queue.marker(&[&gate]).unwrap();
    let (sender, receiver) = mpsc::channel();
    for status in [CL_COMPLETE, CL_SUBMITTED, CL_RUNNING] {
        let (sender, queue) = (sender.clone(), cl.context.queue(cl.device, 0).unwrap());
        on_status(&cl, &marker, status, move |status| {
            queue.marker(&[]).unwrap().wait().unwrap();
            sender.send(status).unwrap();
        });
    }
    drop(marker);
    assert!(receiver.try_recv().is_err());
    gate.set_status(CL_COMPLETE).unwrap();
    assert_eq!(receiver.iter().take(3).collect::<Vec<_>>(), [CL_SUBMITTED, CL_RUNNING, CL_COMPLETE]);
}

#[test]
fn profiling_times_are_ordered_and_on_the_host_timer() {
    let cl = session();
    let queue = cl.context.queue(cl.device, CL_QUEUE_PROFILING_ENABLE).unwrap();
    let buffer = cl.context.buffer(1 << 20).unwrap();
    let host_time = || {
        let mut time = 0;
        // SAFETY: the device is live and `time` is writable.
        unsafe { checked!(cl.library, clGetHostTimer(cl.device.raw(), &mut time)) }.unwrap();
        time
    };
    let before = host_time();
    // SAFETY: the pattern is copied.
    let fill =
        unsafe { enqueue!(cl, clEnqueueFillBuffer(queue.raw(), buffer.raw(), data(&[1u8]), 1, 0, 1 << 20)) }
            .unwrap();
    assert_eq!(poll(&fill), CL_COMPLETE);
    let times =
        (CL_PROFILING_COMMAND_QUEUED..=CL_PROFILING_COMMAND_COMPLETE).map(|name| fill.time(name).unwrap());
    let times: Vec<_> = [before].into_iter().chain(times).chain([host_time()]).collect();
    assert!(times.is_sorted(), "{times:?}");

    let unprofiled = cl.queue.marker(&[]).unwrap();
    unprofiled.wait().unwrap();
    assert_eq!(unprofiled.time(CL_PROFILING_COMMAND_END).unwrap_err().code, CL_PROFILING_INFO_NOT_AVAILABLE);
}

#[test]
fn threads_share_a_queue() {
    let cl = session();
    let (context, queue) = (&cl.context, &cl.queue);
    thread::scope(|scope| {
        for thread in 0..8u32 {
            scope.spawn(move || {
                for round in 0..50 {
                    let (gate, buffer) = (context.user_event().unwrap(), context.buffer(4).unwrap());
                    queue.marker(&[&gate]).unwrap();
                    queue.fill(&buffer, thread << 16 | round, 0, 4).unwrap();
                    gate.set_status(CL_COMPLETE).unwrap();
                    assert_eq!(queue.read::<u32>(&buffer).unwrap(), [thread << 16 | round]);
                }
            });
        }
    });
}

#[test]
fn out_of_order_each_marker_waits_for_all_before_it() {
    let cl = session();
    let queue = cl.context.queue(cl.device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE).unwrap();
    for order in [[0, 1, 2], [2, 1, 0], [1, 0, 2], [0, 2, 1]] {
        let gates = [(); 3].map(|()| cl.context.user_event().unwrap());
        let joins =
            gates.each_ref().map(|gate| queue.marker(&[gate]).and_then(|_| queue.marker(&[])).unwrap());
        for opened in 1..=order.len() {
            gates[order[opened - 1]].set_status(CL_COMPLETE).unwrap();
            for (index, join) in joins.iter().enumerate() {
                let is_free = (0..=index).all(|gate| order[..opened].contains(&gate));
                assert_eq!(
                    join.status().unwrap() != CL_QUEUED,
                    is_free,
                    "marker {index} after {:?}",
                    &order[..opened]
                );
            }
        }
    }
}
