//! Rows bound by the cost of a launch, not by its work.

use clinker_examples::{Fallible, Kernel, Memory, Session};

use crate::measure::{Bench, Row, Work, expect_equal};

const SOURCE: &str =
    "kernel void add(global uint *values, uint amount) { values[get_global_id(0)] += amount; }";
const ITEMS: usize = 256;

struct Counters {
    kernel: Kernel,
    buffers: Vec<Memory>,
}

impl Counters {
    fn new(cl: &Session, buffers: usize) -> Fallible<Counters> {
        let buffers =
            (0..buffers).map(|_| cl.context.buffer_from(&[0u32; ITEMS])).collect::<Result<Vec<_>, _>>()?;
        let kernel = cl.kernel(SOURCE, "add")?;
        kernel.set_args(&[&buffers[0], &1u32])?;
        Ok(Counters { kernel, buffers })
    }

    fn expect(&self, cl: &Session, count: usize) -> Fallible {
        self.buffers
            .iter()
            .try_for_each(|buffer| expect_equal(&cl.queue.read(buffer)?, &[count as u32; ITEMS]))
    }
}

pub fn run(bench: &Bench) {
    let launches = bench.size(2000, 200);
    bench.row(
        Row { name: "launch: dependent", work: Work::Items(launches), goal: 2.0 },
        |cl| Counters::new(cl, 1),
        |cl, counters| {
            (0..launches).try_for_each(|_| cl.queue.launch(&counters.kernel, &[ITEMS], &[]))?;
            Ok(cl.queue.finish()?)
        },
        |cl, counters, runs| counters.expect(cl, runs * launches),
    );

    let buffers = 100;
    bench.row(
        Row { name: "launch: on separate buffers", work: Work::Items(launches), goal: 6.0 },
        |cl| Counters::new(cl, buffers),
        |cl, counters| {
            for buffer in counters.buffers.iter().cycle().take(launches) {
                counters.kernel.set_arg(0, buffer)?;
                cl.queue.launch(&counters.kernel, &[ITEMS], &[])?;
            }
            Ok(cl.queue.finish()?)
        },
        |cl, counters, runs| counters.expect(cl, runs * launches / buffers),
    );

    bench.row(
        Row { name: "launch: and finish", work: Work::Items(1), goal: 0.7 },
        |cl| Counters::new(cl, 1),
        |cl, counters| {
            cl.queue.launch(&counters.kernel, &[ITEMS], &[])?;
            Ok(cl.queue.finish()?)
        },
        |cl, counters, runs| counters.expect(cl, runs),
    );

    // An identical launch can reuse a command buffer, and this one cannot.
    bench.row(
        Row { name: "launch: and finish, new arguments", work: Work::Items(1), goal: 0.7 },
        |cl| Ok((Counters::new(cl, 1)?, 0u32)),
        |cl, (counters, amount)| {
            *amount += 1;
            counters.kernel.set_arg(1, amount)?;
            cl.queue.launch(&counters.kernel, &[ITEMS], &[])?;
            Ok(cl.queue.finish()?)
        },
        |cl, (counters, _), runs| counters.expect(cl, runs * (runs + 1) / 2),
    );

    bench.row(
        Row { name: "launch: write, launch, read 16 B", work: Work::Items(1), goal: 1.5 },
        |cl| Ok((Counters::new(cl, 1)?, [0u32, 1, 2, 3])),
        |cl, (counters, values)| {
            // The host changes the values too, so that neither transfer can be left out.
            cl.queue.write(&counters.buffers[0], 0, &values.map(|value| value + 10))?;
            cl.queue.launch(&counters.kernel, &[values.len()], &[])?;
            Ok(cl.queue.read_into(&counters.buffers[0], 0, values)?)
        },
        |_, (_, values), runs| expect_equal(values, &[0, 1, 2, 3].map(|start| start + 11 * runs as u32)),
    );

    let through_scratch = "
        kernel void through(global uint *total, global volatile uint *scratch) {
            size_t i = get_global_id(0);
            scratch[i * 1024] = total[i] + 1;
            total[i] = scratch[i * 1024];
        }";
    let cycles = bench.size(200, 20);
    bench.row(
        Row { name: "launch: create 1 MiB and release", work: Work::Items(cycles), goal: 3.0 },
        |cl| Ok(Counters { kernel: cl.kernel(through_scratch, "through")?, ..Counters::new(cl, 1)? }),
        |cl, counters| {
            for _ in 0..cycles {
                let scratch = cl.context.buffer(1 << 20)?;
                counters.kernel.set_args(&[&counters.buffers[0], &scratch])?;
                cl.queue.launch(&counters.kernel, &[ITEMS], &[])?;
            }
            Ok(cl.queue.finish()?)
        },
        |cl, counters, runs| counters.expect(cl, runs * cycles),
    );
}
