//! What applications do to the process around the library.

use std::{
    any::Any,
    ffi::CString,
    fs,
    os::unix::ffi::OsStrExt,
    path::Path,
    process, ptr,
    sync::{
        Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
        mpsc,
    },
    thread,
    time::Duration,
};

use clinker_examples::{Fallible, Library, Memory, Session, call, sys::*};
use clinker_layer::{CALLS, Control};

use crate::tour;

const SLOW: &str = "kernel void k(global uint *io) {
    uint x = *io; for (uint i = 0; i < 200000; i++) x = x * x + i; *io = 1 + (x == 12345);
}";

/// Leaves launches running, with a callback behind them. They end by storing a 1.
fn start_work(cl: &Session) -> Fallible<Memory> {
    let (kernel, buffer) = (cl.kernel(SLOW, "k")?, cl.context.buffer_from(&[0u32])?);
    kernel.set_args(&[&buffer])?;
    (0..50).try_for_each(|_| cl.queue.task(&kernel))?;
    tour::on_completion(cl, &cl.queue.marker(&[])?)?;
    Ok(buffer)
}

/// A handler that is registered before the library is loaded runs after the library's and the driver's, as
/// the destructor of a program's static object does.
pub fn release_from_static_destructors(library: &Path) -> Fallible {
    static STATICS: Mutex<Option<(Session, Box<dyn Any + Send>)>> = Mutex::new(None);
    extern "C" fn destroy() {
        let (cl, objects) = STATICS.lock().unwrap().take().unwrap();
        cl.queue.finish().unwrap();
        drop(objects);
    }
    // SAFETY: a panic in the handler aborts.
    unsafe { libc::atexit(destroy) };

    let cl = Session::open(library)?;
    let (kernel, buffer) = (cl.kernel(SLOW, "k")?, start_work(&cl)?);
    kernel.set_args(&[&buffer])?;

    let image = cl.context.image_2d(CL_RGBA, CL_UNORM_INT8, [8, 8])?;
    let (other_queue, gate) = (cl.context.queue(cl.device, 0)?, cl.context.user_event()?);
    let held = other_queue.launch_after(&kernel, &[], &[1], &[], &[&gate])?;
    // The device is busy, so this is not submitted yet, and its kernel has never run.
    let done = cl.queue.launch_after(&kernel, &[], &[1], &[], &[])?;
    let objects = (kernel, buffer, done, image, other_queue, held, gate);
    *STATICS.lock().unwrap() = Some((cl, Box::new(objects)));
    Ok(())
}

/// Exits while the driver is compiling and running kernels, and while a command waits for ever.
pub fn exit_with_work_in_flight(cl: Session, on_main_thread: bool) -> Fallible {
    let work = move || -> Fallible {
        let (buffer, gate) = (start_work(&cl)?, cl.context.user_event()?);
        cl.queue.marker(&[&gate])?;
        cl.queue.fill(&buffer, 0u32, 0, 4)?;
        process::exit(0)
    };
    if on_main_thread { work() } else { thread::spawn(work).join().unwrap() }
}

/// Builds and runs new kernels until told to stop, and reports after each.
fn keep_building(library: Library, stop: &AtomicBool, report: mpsc::Sender<()>) -> Fallible {
    let cl = Session::new(library.first_device()?)?;
    let buffer = cl.context.buffer_from(&[0f32; 64])?;
    let kernel = cl.kernel("kernel void k(global float *p) { p[get_global_id(0)] = tan(*p); }", "k")?;
    kernel.set_args(&[&buffer])?;
    // Each size takes a new pipeline, and the second kernel a new program.
    for size in (1..=64).cycle().take_while(|_| !stop.load(Relaxed)) {
        cl.queue.launch(&kernel, &[size], &[size])?;
        let _ = report.send(());
        if size % 4 == 0 {
            cl.kernel(
                &format!("constant int c[] = {{{size}}}; kernel void k(global int *p) {{ *p = c[*p]; }}"),
                "k",
            )?;
        }
    }
    Ok(cl.queue.finish()?)
}

/// The thread that exits has made no call. The last exit handler finds that nothing enters or leaves the driver.
pub fn exit_while_another_thread_builds(library: &Path, on_main_thread: bool) -> Fallible {
    extern "C" fn watch_the_driver() {
        let layer = Control::load();
        let activity = || ((0..CALLS.len()).map(|call| layer.calls(call)).sum::<u32>(), layer.live_objects());
        let before = activity();
        thread::sleep(Duration::from_millis(200));
        assert_eq!(activity(), before, "a thread uses the driver after its destructors have run");
    }
    // SAFETY: a panic in the handler aborts.
    unsafe { libc::atexit(watch_the_driver) };
    let (library, (report, reports)) = (Library::open(library)?, mpsc::channel());
    thread::spawn(move || keep_building(library, &AtomicBool::new(false), report).unwrap());
    reports.iter().take(fastrand::usize(1..6)).count();
    if !on_main_thread {
        thread::spawn(|| process::exit(0)).join().unwrap();
    }
    Ok(())
}

/// A static destructor stops a thread that is building and launching, and waits for it.
pub fn join_a_busy_thread_at_exit(library: &Path) -> Fallible {
    static STOP: AtomicBool = AtomicBool::new(false);
    static WORKER: Mutex<Option<thread::JoinHandle<()>>> = Mutex::new(None);
    extern "C" fn join() {
        STOP.store(true, Relaxed);
        WORKER.lock().unwrap().take().unwrap().join().unwrap();
    }
    let (library, (report, reports)) = (Library::open(library)?, mpsc::channel());
    *WORKER.lock().unwrap() = Some(thread::spawn(move || keep_building(library, &STOP, report).unwrap()));
    reports.iter().take(5).count();
    // SAFETY: a panic in the handler aborts.
    unsafe { libc::atexit(join) };
    Ok(())
}

/// Releases a program, forks and exits, some milliseconds into making exact variants of its kernels.
pub fn exit_while_specialising(cl: Session, on_main_thread: bool, milliseconds: u64) -> Fallible {
    let work = move || -> Fallible {
        let source = (0..6).map(|number| {
            format!(
                "kernel void k{number}(global float *io, int n) {{
                    size_t i = get_global_id(0);
                    for (int k = 0; k < n; k++) io[i] = tan(io[i]) + pow(io[i], {number}.5f);
                }}"
            )
        });
        let program = cl.context.build(source.collect::<String>(), "")?;
        let kernels =
            (0..6).map(|number| program.kernel(&format!("k{number}"))).collect::<Result<Vec<_>, _>>()?;
        // Its size makes the launches count as large.
        let buffer = cl.context.buffer(32 << 20)?;
        kernels.iter().try_for_each(|kernel| kernel.set_args(&[&buffer, &2]))?;
        for round in 0..8 + milliseconds {
            kernels.iter().try_for_each(|kernel| cl.queue.launch(kernel, &[256], &[]))?;
            if round == 0 {
                cl.queue.finish()?;
            }
            thread::sleep(Duration::from_millis((round >= 8).into()));
        }
        drop((kernels, program));
        let mut status = -1;
        // SAFETY: the child only calls the C library's `exit`.
        unsafe {
            match libc::fork() {
                0 => libc::exit(0),
                child => libc::waitpid(child, &mut status, 0),
            }
        };
        process::exit((status != 0).into())
    };
    if on_main_thread { work() } else { thread::spawn(work).join().unwrap() }
}

/// Exits from the middle of writing a list of launches, the first of which makes a command pool.
pub fn exit_while_recording(library: &Path) -> Fallible {
    // With one core there is no submitting thread.
    if thread::available_parallelism()?.get() == 1 {
        return Ok(());
    }
    let (layer, cl) = (Control::load(), Session::open(library)?);
    let (kernel, buffer) = (cl.kernel(SLOW, "k")?, cl.context.buffer_from(&[0u32])?);
    kernel.set_args(&[&buffer])?;
    layer.exit_in("vkCreateCommandPool");
    (0..500).try_for_each(|_| cl.queue.task(&kernel))?;
    thread::sleep(Duration::from_secs(60));
    // Returning would run the exit handlers again, and might hang too.
    process::abort()
}

pub fn close_and_reopen(library: &Path) -> Fallible {
    let path = CString::new(library.as_os_str().as_bytes())?;
    // SAFETY: with `RTLD_NOLOAD` no code runs.
    let is_loaded = || unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_NOW | libc::RTLD_NOLOAD) };
    for _ in 0..2 {
        let cl = Session::open(library)?;
        let buffer = start_work(&cl)?;
        let handle = is_loaded();
        // SAFETY: one reference was taken just now, and the other is the session's, which is never closed.
        assert_eq!(unsafe { [libc::dlclose(handle), libc::dlclose(handle)] }, [0, 0]);
        assert_eq!(cl.queue.read::<u32>(&buffer)?, [1]);
    }
    Ok(())
}

/// Forks while another thread builds and launches. Each child gets errors, and leaves through `exit`.
pub fn fork_while_busy(cl: &Session) -> Fallible {
    let (buffer, stop) = (start_work(cl)?, AtomicBool::new(false));
    let pending = cl.queue.marker(&[])?;
    thread::scope(|scope| {
        let busy = scope.spawn(|| {
            while !stop.load(Relaxed) {
                tour::STOPS[0](cl).unwrap();
            }
        });
        for _ in 0..8 {
            let mut status = -1;
            // SAFETY: the child calls the library, which must cope, and the C library's `exit`.
            unsafe {
                let child = libc::fork();
                if child == 0 {
                    let codes = [
                        call!(cl.library, clWaitForEvents(1, &pending.raw())),
                        call!(cl.library, clFinish(cl.queue.raw())),
                        call!(cl.library, clReleaseMemObject(buffer.raw())),
                        call!(cl.library, clGetPlatformIDs(0, ptr::null_mut(), &mut 0)),
                    ];
                    libc::exit((codes != [CL_OUT_OF_RESOURCES; 4]).into());
                }
                libc::waitpid(child, &mut status, 0);
            }
            stop.fetch_or(status != 0, Relaxed);
            assert_eq!(status, 0);
        }
        stop.store(true, Relaxed);
        busy.join().unwrap();
    });
    assert_eq!(cl.queue.read::<u32>(&buffer)?, [1]);
    Ok(())
}

/// Everything from listing the devices on.
pub fn on_a_small_stack(library: &Path) -> Fallible {
    let library = Library::open(library)?;
    let work = move || tour::all(&Session::new(library.first_device()?)?);
    Ok(thread::Builder::new().stack_size(128 << 10).spawn(work)?.join().unwrap()?)
}

/// A program that blocks a signal in its own threads, to take it with `sigwait`, dies if it reaches ours.
pub fn keep_signals(cl: &Session) -> Fallible {
    tour::all(cl)?;
    let mut seen = 0;
    for task in fs::read_dir("/proc/self/task")? {
        let status = fs::read_to_string(task?.path().join("status")).unwrap_or_default();
        let field = |name| status.lines().find_map(|line| line.strip_prefix(name)).unwrap_or_default().trim();
        // The program's own threads have its name, which also starts with "clinker".
        if field("Name:").starts_with("clinker") && field("Name:") != "clinker-trials" {
            let blocked = u64::from_str_radix(field("SigBlk:"), 16)?;
            assert!(blocked >> (libc::SIGTERM - 1) & 1 != 0, "{} takes signals", field("Name:"));
            seen += 1;
        }
    }
    assert!(seen >= 3, "the library's threads have other names");
    Ok(())
}
