//! Long work, while the test layer imitates a kernel driver that kills a job after half a second.

use std::path::Path;

use clinker_examples::{CommandBuffer, Context, Fallible, Kernel, Memory, Session, sys::*};
use clinker_layer::{Control, Kill, Watchdog};

const MS: u64 = 1_000_000;
const WATCHDOG: Watchdog = Watchdog { group_ns: 0, kib_ns: 0, limit_ns: 500 * MS, kill: Kill::Silently };

/// Each work-item adds what it knows of its place to its own word, so one that runs twice, or is misled, shows.
const MARK: &str = "kernel void mark(global uint *words) {
    size_t at = 0, sum = 1;
    for (int axis = 2; axis >= 0; axis--) {
        at = at * get_global_size(axis) + get_global_id(axis) - get_global_offset(axis);
        sum = sum * 31 + get_group_id(axis) * 7 + get_num_groups(axis);
    }
    words[at] += sum;
}";

/// Its groups could be waiting for one another, for all that the library can tell.
const COUNT: &str = "kernel void count(global uint *word) { atomic_inc(word); }";

/// A kernel that has never been timed, and its words.
fn marker(cl: &Session, items: usize) -> Fallible<(Kernel, Memory)> {
    let kernel = cl.context.build(MARK, "-cl-std=CL3.0")?.kernel("mark")?;
    let words = cl.context.buffer_from(&vec![0u32; items])?;
    kernel.set_args(&[&words])?;
    Ok((kernel, words))
}

fn check_marks(cl: &Session, words: &Memory, global: [usize; 3], local: [usize; 3], runs: u32) -> Fallible {
    for (at, word) in cl.queue.read::<u32>(words)?.into_iter().enumerate() {
        let id = [at % global[0], at / global[0] % global[1], at / global[0] / global[1]];
        let sum = (0..3)
            .rev()
            .fold(1, |sum, axis| sum * 31 + id[axis] / local[axis] * 7 + global[axis].div_ceil(local[axis]));
        assert_eq!(word, (sum as u32).wrapping_mul(runs), "at {id:?} of {global:?}");
    }
    Ok(())
}

/// Every kind of work here would be killed as one job.
pub fn outlast(library: &Path) -> Fallible {
    let layer = Control::load();
    let set_times = |group_ns, kib_ns| layer.set_watchdog(Watchdog { group_ns, kib_ns, ..WATCHDOG });
    set_times(MS / 50, 0);
    let cl = Session::open(library)?;

    // Single launches of over 600 ms: flat, in rows, in planes, and with an offset and partial groups.
    for (offset, global, local) in [
        ([0; 3], [1 << 21, 1, 1], [64, 1, 1]),
        ([0; 3], [2048, 1024, 1], [8, 8, 1]),
        ([0; 3], [128, 128, 128], [4, 4, 4]),
        ([5, 6, 7], [1501, 703, 2], [16, 4, 1]),
    ] {
        let (kernel, words) = marker(&cl, global.iter().product())?;
        for _ in 0..2 {
            cl.queue.launch_after(&kernel, &offset, &global, &local, &[])?;
        }
        check_marks(&cl, &words, global, local, 2)?;
    }

    // Launches of 40 ms, enqueued and then recorded, of kernels that have not been timed.
    let (global, local) = ([640, 1, 1], [64, 1, 1]);
    set_times(4 * MS, 0);
    let (kernel, words) = marker(&cl, global[0])?;
    (0..300).try_for_each(|_| cl.queue.launch(&kernel, &global, &local))?;
    check_marks(&cl, &words, global, local, 300)?;
    let replay = |launches: u32, replays: u32| -> Fallible {
        let (kernel, words) = marker(&cl, global[0])?;
        let commands = CommandBuffer::new(cl.device, &cl.queue, CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR)?;
        (0..launches).try_for_each(|_| commands.launch(&kernel, &global, &local).map(drop))?;
        commands.finalize()?;
        (0..replays).try_for_each(|_| commands.enqueue())?;
        check_marks(&cl, &words, global, local, launches * replays)
    };
    replay(30, 3)?;
    assert_eq!(layer.jobs().replays, 0);

    // A recording of 20 ms is replayed as it is once it has been timed, but not many times in one job.
    set_times(MS / 2, 0);
    replay(4, 300)?;
    assert_ne!(layer.jobs().replays, 0);

    // Copies of 16 ms each.
    set_times(0, 250);
    let [from, to] = [cl.context.buffer(64 << 20)?, cl.context.buffer(64 << 20)?];
    (0..40).try_for_each(|_| cl.queue.copy((&from, 0), (&to, 0), 64 << 20))?;
    cl.queue.finish()?;

    // Quick launches go back to sharing jobs.
    set_times(10, 0);
    let before = layer.jobs().submitted;
    replay(200, 20)?;
    let jobs = layer.jobs();
    assert!(jobs.killed == 0 && jobs.submitted - before < 1000, "{jobs:?} after {before}");
    Ok(())
}

/// A launch that must stay whole is killed, and nothing that depends on it succeeds.
pub fn be_killed(library: &Path, softly: bool) -> Fallible {
    let layer = Control::load();
    let kill = if softly { Kill::Softly } else { Kill::Silently };
    layer.set_watchdog(Watchdog { group_ns: MS / 50, kill, ..WATCHDOG });
    let cl = Session::open(library)?;
    let (kernel, word) = (cl.kernel(COUNT, "count")?, cl.context.buffer_from(&[0u32])?);
    kernel.set_args(&[&word])?;
    // These leave receipts behind, which must not be taken for a later job's.
    for launches in 1..=4 {
        cl.queue.launch(&kernel, &[64], &[64])?;
        assert_eq!(cl.queue.read::<u32>(&word)?, [64 * launches]);
    }

    // The loss may be seen before the call returns.
    if let Ok(event) = cl.queue.launch_after(&kernel, &[], &[1 << 21], &[64], &[]) {
        if !softly {
            let _ = cl.queue.launch(&kernel, &[64], &[64]);
        }
        assert!(event.wait().is_err() && event.status()? < 0);
    }
    assert_eq!(layer.jobs().killed, 1);
    assert!(cl.queue.read::<u32>(&word).is_err());
    assert_eq!(Context::new(&[cl.device]).err().map(|error| error.code), Some(CL_DEVICE_NOT_AVAILABLE));
    Ok(())
}
