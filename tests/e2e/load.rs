//! Short runs of the loads in `tests/trials/load.rs`, and programs that outpace the device or their callbacks.

use std::{
    collections::VecDeque,
    ffi::c_void,
    fs,
    io::{BufRead, BufReader},
    process::Stdio,
    sync::{
        Mutex,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    thread,
    time::Duration,
};

use clinker_examples::{Event, Queue, Session, checked, sys::*};

use crate::{
    harness::session,
    raw::{keep_busy, with_settings},
    trial::{Trials, files_in, passes},
};

/// The validation layer would take most of the time.
const UNCHECKED: [(&str, &str); 2] = [("CLINKER_TEST_SKIP", "validation-layer"), ("VK_INSTANCE_LAYERS", "")];

#[test]
fn thirty_two_threads_share_objects() {
    for mask in ["", "unified"] {
        passes(Trials::new().command("threads 20").env("CLINKER_MASK", mask));
    }
}

#[test]
fn launches_and_builds_keep_nothing() {
    let trials = Trials::new();
    for trial in ["launches 30000", "builds source 1000", "builds binary 1000"] {
        passes(&mut trials.command(trial));
    }
}

#[test]
fn eight_processes_share_a_small_cache_while_others_are_killed() {
    let trials = Trials::new();
    let command = |seed: u64, count: u32| {
        let mut command = trials.command(&format!("share-cache {seed} {count}"));
        command.env("CLINKER_CACHE_SIZE", "1");
        command
    };
    let take_a_place = |seed| {
        let mut victim = command(seed, u32::MAX).stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(victim.stdout.take().unwrap()).lines();
        let first = lines.next();
        thread::sleep(Duration::from_micros(fastrand::Rng::with_seed(seed).u64(..200_000)));
        let was_running = victim.try_wait().unwrap().is_none();
        victim.kill().and_then(|()| victim.wait()).unwrap();
        assert!(first.is_some() && was_running);
        passes(&mut command(seed + 8, 2));
    };
    thread::scope(|scope| (0..8).for_each(|seed| drop(scope.spawn(move || take_a_place(seed)))));

    let files = files_in(&files_in(&trials.cache())[0]);
    let bytes: u64 = files.iter().map(|file| fs::metadata(file).unwrap().len()).sum();
    assert!((100_000..=1 << 20).contains(&bytes), "the cache has {bytes} bytes");
    // The compilers of a killed process end by themselves.
    assert!((0..600).any(|_| !trials.have_left_something() || {
        thread::sleep(Duration::from_millis(100));
        false
    }));
}

/// Checks that the program never gets more than `lead` commands ahead.
fn stays_within(lead: usize, count: usize, mut enqueue: impl FnMut() -> Event) {
    let mut events = VecDeque::new();
    for number in 0..count {
        events.push_back(enqueue());
        if events.len() > lead {
            assert_eq!(events.pop_front().unwrap().status().unwrap(), CL_COMPLETE, "at command {number}");
        }
    }
}

fn launcher<'a>(cl: &Session, queue: &'a Queue, body: &str) -> impl FnMut() -> Event + use<'a> {
    let kernel = cl.kernel(&format!("kernel void k() {{ {body} }}"), "k").unwrap();
    move || queue.launch_after(&kernel, &[], &[1], &[], &[]).unwrap()
}

#[test]
fn a_program_that_outpaces_the_device_is_slowed() {
    if !with_settings(&UNCHECKED) {
        return;
    }
    let cl = session();
    let launch = launcher(&cl, &cl.queue, "");
    let _busy = keep_busy(&cl, &cl.queue);
    stays_within(65 * 512, 40_000, launch);

    // Each of these is held until the one before has printed.
    stays_within(2048, 4000, launcher(&cl, &cl.queue, r#"printf("%s", "");"#));
    let unordered = cl.context.queue(cl.device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE).unwrap();
    stays_within(32, 200, launcher(&cl, &unordered, r#"printf("%s", "");"#));
}

#[test]
fn commands_behind_an_unset_user_event_are_taken_up_to_a_limit() {
    if !with_settings(&UNCHECKED) {
        return;
    }
    let cl = session();
    let gate = cl.context.user_event().unwrap();
    cl.queue.marker(&[&gate]).unwrap();
    // SAFETY: the queue is live.
    let barrier = || unsafe { checked!(cl.library, clEnqueueBarrier(cl.queue.raw())) };
    (1..1 << 20).for_each(|_| barrier().unwrap());
    assert_eq!(barrier().unwrap_err().code, CL_OUT_OF_RESOURCES);
    gate.set_status(CL_COMPLETE).unwrap();
    cl.queue.marker(&[]).unwrap().wait().unwrap();
}

#[test]
fn a_program_that_outpaces_its_callbacks_is_slowed_unless_they_wait_for_it() {
    static CALLED: AtomicUsize = AtomicUsize::new(0);
    static TURN: Mutex<()> = Mutex::new(());
    extern "C" fn slow(_: cl_event, _: cl_int, _: *mut c_void) {
        drop(TURN.lock().unwrap());
        thread::sleep(Duration::from_micros(20));
        CALLED.fetch_add(1, SeqCst);
    }
    if !with_settings(&UNCHECKED) {
        return;
    }
    let cl = session();
    let set_one = || {
        let gate = cl.context.user_event().unwrap();
        let marker = cl.queue.marker(&[&gate]).unwrap();
        // SAFETY: the callback takes no data.
        unsafe {
            checked!(
                cl.library,
                clSetEventCallback(marker.raw(), CL_SUBMITTED, Some(slow), std::ptr::null_mut())
            )
        }
        .unwrap();
        gate.set_status(CL_COMPLETE).unwrap();
    };
    for number in 0..7000 {
        set_one();
        assert!(number <= CALLED.load(SeqCst) + 4096);
    }

    let turn = TURN.lock().unwrap();
    (0..5000).for_each(|_| set_one());
    drop(turn);
    while CALLED.load(SeqCst) < 12_000 {
        thread::sleep(Duration::from_millis(10));
    }
}

#[test]
fn held_barriers_and_markers_take_constant_room_each() {
    let trials = Trials::new();
    for trial in ["held-joins barriers", "held-joins markers"] {
        passes(&mut trials.command(trial));
    }
}
