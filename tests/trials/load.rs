//! Much work, from many threads or processes.

use std::{env, fs, path::PathBuf, ptr::null_mut, thread};

use clinker_examples::{Fallible, Program, Session, checked, created, sys::*};
use fastrand::Rng;

use crate::tour;

const COUNT_UP: &str = "kernel void k(global uint *count) { atomic_inc(count); }";

/// Runs the numbers below `count` in ten parts, and prints what the process holds after each. The first
/// fills the pools and caches. After it, descriptors must not grow, nor the heap by more than the slack.
fn in_tenths(cl: &Session, count: u32, slack_kib: usize, mut work: impl FnMut(u32) -> Fallible) -> Fallible {
    let mut first = None;
    for tenth in 0..10 {
        let end = count / 10 * (tenth + 1);
        (end - count / 10..end).try_for_each(&mut work)?;
        cl.queue.finish()?;
        // SAFETY: the call takes no arguments.
        unsafe { checked!(cl.library, clUnloadCompiler()) }?;

        // SAFETY: likewise.
        let heap = unsafe { libc::mallinfo2() }.uordblks >> 10;
        let status = fs::read_to_string("/proc/self/status")?;
        let resident = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap_or_default().trim();
        let descriptors = fs::read_dir("/proc/self/fd")?.count();
        println!("{end:>9}: {resident} resident, {heap} kB of heap, {descriptors} descriptors");
        let (first_heap, first_descriptors) = *first.get_or_insert((heap, descriptors));
        assert!(heap <= first_heap + slack_kib && descriptors <= first_descriptors, "the process grows");
    }
    Ok(())
}

/// Every sixteenth launch has an event, and every 256th a callback.
pub fn launches(cl: &Session, count: u32) -> Fallible {
    let (kernel, counter) = (cl.kernel(COUNT_UP, "k")?, cl.context.buffer_from(&[0u32])?);
    // The slack is for the 64 batches that may come to be in flight, with their command buffers.
    in_tenths(cl, count, 24 << 10, |number| {
        kernel.set_args(&[&counter])?;
        if number % 16 != 0 {
            return Ok(cl.queue.task(&kernel)?);
        }
        let event = cl.queue.launch_after(&kernel, &[], &[1], &[1], &[])?;
        if number % 256 == 0 {
            tour::on_completion(cl, &event)?;
        }
        Ok(())
    })?;
    assert_eq!(cl.queue.read::<u32>(&counter)?, [count / 10 * 10]);
    Ok(())
}

/// Holds launches behind a user event in an out-of-order queue, each followed by a command that waits for all
/// before it. The heap shows how many links the queue has made between them.
pub fn held_joins(cl: &Session, barriers: bool) -> Fallible {
    const PAIRS: usize = 3000;
    let (kernel, counter) = (cl.kernel(COUNT_UP, "k")?, cl.context.buffer_from(&[0u32])?);
    let queue = cl.context.queue(cl.device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)?;
    let gate = cl.context.user_event()?;
    let barrier = |count, events| {
        // SAFETY: the list has `count` events.
        unsafe { checked!(cl.library, clEnqueueBarrierWithWaitList(queue.raw(), count, events, null_mut())) }
    };
    // SAFETY: the call takes no arguments.
    let heap = || unsafe { libc::mallinfo2() }.uordblks;
    kernel.set_args(&[&counter])?;
    barrier(1, &gate.raw())?;
    queue.task(&kernel)?;

    let before = heap();
    for _ in 0..PAIRS {
        queue.task(&kernel)?;
        if barriers { barrier(0, std::ptr::null())? } else { drop(queue.marker(&[])?) }
    }
    let bytes_a_pair = heap().saturating_sub(before) / PAIRS;
    assert!(bytes_a_pair < 4096, "each pair takes {bytes_a_pair} bytes");

    let last = queue.marker(&[])?;
    assert_eq!((last.status()?, cl.queue.read::<u32>(&counter)?), (CL_QUEUED, vec![0]));
    gate.set_status(CL_COMPLETE)?;
    last.wait()?;
    assert_eq!(cl.queue.read::<u32>(&counter)?, [PAIRS as u32 + 1]);
    Ok(())
}

fn binary_of(cl: &Session, program: &Program) -> Fallible<Vec<u8>> {
    let mut binary = vec![0u8; program.info(CL_PROGRAM_BINARY_SIZES)?.value()];
    let mut to = binary.as_mut_ptr();
    let (size, list) = (size_of_val(&to), (&raw mut to).cast());
    // SAFETY: the list has the one device's pointer, with room for its binary.
    unsafe {
        checked!(cl.library, clGetProgramInfo(program.raw(), CL_PROGRAM_BINARIES, size, list, null_mut()))
    }?;
    Ok(binary)
}

fn from_binary(cl: &Session, binary: &[u8]) -> Fallible<Program> {
    let (context, device) = (cl.context.raw(), cl.device.raw());
    // SAFETY: each list has one entry.
    let program = unsafe {
        let raw = created!(
            cl.library,
            clCreateProgramWithBinary(context, 1, &device, &binary.len(), &mut binary.as_ptr(), null_mut())
        )?;
        Program::from_raw(cl.library, raw)
    };
    program.build("")?;
    Ok(program)
}

fn check_result(cl: &Session, program: &Program, expected: u32) -> Fallible {
    let (kernel, out) = (program.kernel("k")?, cl.context.buffer_from(&[0u32])?);
    kernel.set_args(&[&out])?;
    cl.queue.task(&kernel)?;
    assert_eq!(cl.queue.read::<u32>(&out)?, [expected]);
    Ok(())
}

/// Each cycle makes, builds and releases a program and a kernel. Every 500th has a new source and a launch.
pub fn builds(cl: &Session, from_source: bool, count: u32) -> Fallible {
    let (mut source, mut binary) = (String::new(), Vec::new());
    in_tenths(cl, count, 1 << 10, |number| {
        if number % 500 == 0 {
            source = format!("kernel void k(global uint *out) {{ *out = {number}; }}");
            let program = cl.context.build(&source, "")?;
            binary = binary_of(cl, &program)?;
            return check_result(cl, &program, number);
        }
        let program = if from_source { cl.context.build(&source, "")? } else { from_binary(cl, &binary)? };
        program.kernel("k")?;
        Ok(())
    })
}

/// Threads share a context, a program, two queues, a counter and the parent of their own buffers.
pub fn threads(cl: &Session, rounds: u32) -> Fallible {
    const THREADS: usize = 32;
    const PART: usize = 128;
    let program = cl.context.build(COUNT_UP, "")?;
    let (counter, whole) = (cl.context.buffer_from(&[0u32])?, cl.context.buffer(THREADS * PART)?);
    let unordered = cl.context.queue(cl.device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)?;

    let work = |thread: usize| -> Fallible {
        let mut random = Rng::with_seed(thread as u64);
        for round in 0..rounds {
            let own = (random.u8(..16) == 0).then(|| cl.context.build(COUNT_UP, "")).transpose()?;
            let kernel = own.as_ref().unwrap_or(&program).kernel("k")?;
            kernel.set_args(&[&counter])?;
            let (queue, gate) =
                (if random.bool() { &cl.queue } else { &unordered }, cl.context.user_event()?);
            let waits = if random.bool() { &[&gate][..] } else { &[] };
            let launch = queue.launch_after(&kernel, &[], &[1], &[], waits)?;
            let callback = tour::on_completion(cl, &launch)?;
            drop(kernel);
            gate.set_status(CL_COMPLETE)?;

            let part = whole.sub_buffer(thread * PART, PART)?;
            match random.u8(..3) {
                0 => cl.queue.fill(&part, round, 0, PART)?,
                1 => cl.queue.copy((&cl.context.buffer_from(&[round; PART / 4])?, 0), (&part, 0), PART)?,
                _ => cl.queue.with_mapped(&part, CL_MAP_WRITE, 0..PART, |bytes| {
                    bytes.copy_from_slice(bytemuck::cast_slice(&[round; PART / 4]))
                })?,
            }
            assert_eq!(cl.queue.read::<u32>(&part)?, [round; PART / 4]);
            assert_eq!(callback.recv()?, CL_COMPLETE);
        }
        Ok(())
    };
    thread::scope(|scope| {
        let threads: Vec<_> = (0..THREADS).map(|thread| scope.spawn(move || work(thread))).collect();
        threads.into_iter().try_for_each(|thread| thread.join().unwrap())
    })?;
    assert_eq!(cl.queue.read::<u32>(&counter)?, [rounds * THREADS as u32]);
    Ok(())
}

/// Builds programs whose entries together are larger than a cache of 1 MiB. Prints a line after each.
pub fn share_cache(cl: &Session, seed: u64, count: u32) -> Fallible {
    let mut random = Rng::with_seed(seed);
    for _ in 0..count {
        let number = random.u32(..6);
        let source = format!(
            "constant uint table[60000] = {{{number}}}; kernel void k(global uint *io) {{ *io = table[*io]; }}"
        );
        check_result(cl, &cl.context.build(source, "")?, number)?;
        println!("built");
    }
    Ok(())
}

/// Builds while no file may grow past a few bytes, as on a full disk, and again once there is room.
pub fn build_without_room(cl: &Session) -> Fallible {
    let source = |number| format!("kernel void k(global uint *out) {{ *out = {number}; }}");
    let program = cl.context.build(source(5), "")?;
    // lavapipe keeps its memory in a file, which must grow before the limit is set.
    check_result(cl, &program, 5)?;
    let binary = binary_of(cl, &program)?;
    let root = PathBuf::from(env::var_os("CLINKER_CACHE_DIR").ok_or("no cache is named")?);
    let dir = fs::read_dir(&root)?.next().ok_or("the cache is empty")??.path();
    fs::remove_dir_all(&dir)?;
    let limit_files = |bytes| {
        let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: `limit` is valid for both calls.
        let result = unsafe {
            libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit);
            limit.rlim_cur = limit.rlim_max.min(bytes);
            libc::setrlimit(libc::RLIMIT_FSIZE, &limit)
        };
        assert_eq!(result, 0);
    };

    limit_files(40);
    check_result(cl, &from_binary(cl, &binary)?, 5)?;
    assert_eq!(fs::read_dir(&dir)?.count(), 1, "only the ledger fits");
    // The compiler's files are in memory, but the limit holds for them too.
    let log = cl.context.build(source(6), "").err().ok_or("the source fitted")?.detail;
    assert!(log.contains("File too large"), "{log}");

    limit_files(libc::RLIM_INFINITY);
    check_result(cl, &from_binary(cl, &binary)?, 5)?;
    assert!(fs::read_dir(&dir)?.count() > 1);
    Ok(())
}
