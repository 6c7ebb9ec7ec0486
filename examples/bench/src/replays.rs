//! Rows that replay a command buffer. A library without the extension enqueues the same kernels.

use std::time::Instant;

use clinker_examples::{
    CommandBuffer, Fallible, Kernel, Memory, RecordedLaunch, Session,
    sys::{CL_COMMAND_BUFFER_MUTABLE_KHR, CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR},
};

use crate::measure::{Bench, Row, Work, expect_equal};

const SOURCE: &str =
    "kernel void add(global uint *values, uint amount) { values[get_global_id(0)] += amount; }";
const ITEMS: usize = 256;
const KERNELS: usize = 100;

/// Launches that each add one, to the buffers in turn.
struct Sequence {
    kernel: Kernel,
    buffers: Vec<Memory>,
    /// With its first launch.
    recorded: Option<(CommandBuffer, RecordedLaunch)>,
    /// What updates have added beyond that.
    extra: u32,
}

impl Sequence {
    fn new(cl: &Session, buffers: usize) -> Fallible<Sequence> {
        let buffers =
            (0..buffers).map(|_| cl.context.buffer_from(&[0u32; ITEMS])).collect::<Result<Vec<_>, _>>()?;
        let kernel = cl.kernel(SOURCE, "add")?;
        kernel.set_args(&[&buffers[0], &1u32])?;
        let mut sequence = Sequence { kernel, buffers, recorded: None, extra: 0 };
        if cl.device.has_extension("cl_khr_command_buffer_mutable_dispatch")? {
            let flags = CL_COMMAND_BUFFER_MUTABLE_KHR | CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR;
            let commands = CommandBuffer::new(cl.device, &cl.queue, flags)?;
            let mut launches = Vec::new();
            sequence.for_each(|kernel| {
                commands.launch(kernel, &[ITEMS], &[]).map(|launch| launches.push(launch))
            })?;
            commands.finalize()?;
            sequence.recorded = Some((commands, launches[0]));
        }
        Ok(sequence)
    }

    fn for_each(&self, mut launch: impl FnMut(&Kernel) -> clinker_examples::Result<()>) -> Fallible {
        for buffer in self.buffers.iter().cycle().take(KERNELS) {
            if self.buffers.len() > 1 {
                self.kernel.set_arg(0, buffer)?;
            }
            launch(&self.kernel)?;
        }
        Ok(())
    }

    fn enqueue(&self, cl: &Session) -> Fallible {
        match &self.recorded {
            Some((commands, _)) => Ok(commands.enqueue()?),
            None => self.for_each(|kernel| cl.queue.launch(kernel, &[ITEMS], &[])),
        }
    }

    /// Makes the next replay add more: in its first launch or, without the extension, in all.
    fn update(&mut self, more: u32) -> Fallible {
        self.extra += more * if self.recorded.is_some() { 1 } else { KERNELS as u32 };
        Ok(match &self.recorded {
            Some((commands, first)) => commands.set_arg(*first, 1, 1 + more),
            None => self.kernel.set_arg(1, &(1 + more)),
        }?)
    }

    fn expect(&self, cl: &Session, runs: usize) -> Fallible {
        let count = (runs * KERNELS / self.buffers.len()) as u32 + self.extra;
        self.buffers.iter().try_for_each(|buffer| expect_equal(&cl.queue.read(buffer)?, &[count; ITEMS]))
    }
}

pub fn run(bench: &Bench) {
    let in_a_row = bench.size(20, 2);
    for (name, buffers, replays, updates, goal) in [
        ("replay: 100 dependent, and finish", 1, 1, false, 2.0),
        ("replay: 100 dependent, repeated", 1, in_a_row, false, 2.0),
        ("replay: 100 separate, repeated", KERNELS, in_a_row, false, 6.0),
        ("replay: update 1 of 100, repeated", 1, in_a_row, true, 1.5),
    ] {
        bench.row(
            Row { name, work: Work::Items(replays * KERNELS), goal },
            |cl| Sequence::new(cl, buffers),
            |cl, sequence| {
                for replay in 0..replays {
                    if updates {
                        sequence.update(replay as u32)?;
                    }
                    sequence.enqueue(cl)?;
                }
                Ok(cl.queue.finish()?)
            },
            |cl, sequence, runs| sequence.expect(cl, runs * replays),
        );
    }
    bench.single_shot_row(
        Row { name: "replay: host time for 100", work: Work::Items(1), goal: 10.0 },
        |side| {
            let (cl, mut times) = (&side.cl, Vec::new());
            let sequence = Sequence::new(cl, 1)?;
            for _ in 0..in_a_row {
                let start = Instant::now();
                sequence.enqueue(cl)?;
                cl.queue.flush()?;
                times.push(start.elapsed());
                cl.queue.finish()?;
            }
            sequence.expect(cl, in_a_row)?;
            times.sort();
            Ok(times[times.len() / 2])
        },
    );
}
