//! Rows for the time until a first result: with a new program, a known one, and a new process.

use std::{
    io::{BufRead, BufReader},
    process::Stdio,
    time::{Duration, Instant},
};

use clinker_examples::{Fallible, Session};

use crate::{
    Options,
    measure::{Bench, Row, Work, expect_equal},
    side::{self, Side},
};

pub const START: &str = "start: process to first result";
const KNOWN_FACTOR: u32 = 2_654_435_761;
const READY: &str = "ready\n";

/// Builds a small kernel, runs it and checks it. The factor is in the source and survives into the
/// machine code, so a new one misses every cache on the way without any being switched off.
fn build_and_run(cl: &Session, factor: u32) -> Fallible<Duration> {
    let source = format!(
        "kernel void mix_bits(global uint *out, uint rounds) {{
            uint x = get_global_id(0);
            for (uint i = 0; i < rounds; i++)
                x = rotate(x * {factor}u, 13u) ^ i;
            out[get_global_id(0)] = x;
        }}"
    );
    let start = Instant::now();
    let kernel = cl.kernel(&source, "mix_bits")?;
    let out = cl.context.buffer(4 * 256)?;
    kernel.set_args(&[&out, &8u32])?;
    cl.queue.launch(&kernel, &[256], &[])?;
    let got = cl.queue.read::<u32>(&out)?;
    let elapsed = start.elapsed();

    let mixed = |id| (0..8).fold(id, |x: u32, i| x.wrapping_mul(factor).rotate_left(13) ^ i);
    expect_equal(&got, &(0..256).map(mixed).collect::<Vec<_>>())?;
    Ok(elapsed)
}

/// The whole life of the start-up row's child process.
pub fn first_result(options: &Options) -> Fallible {
    let cl = side::open(&options.library()?, options.loader)?;
    build_and_run(&cl, KNOWN_FACTOR)?;
    print!("{READY}");
    Ok(())
}

fn time_new_process(side: &Side, options: &Options) -> Fallible<Duration> {
    let mut command = side.child(START, options)?;
    command.stdout(Stdio::piped());
    let start = Instant::now();
    let mut child = command.spawn()?;
    let mut line = String::new();
    BufReader::new(child.stdout.take().expect("piped above")).read_line(&mut line)?;
    let elapsed = start.elapsed();
    let status = child.wait()?;
    if status.success() && line == READY {
        Ok(elapsed)
    } else {
        Err(format!("the child ended with {status}").into())
    }
}

pub fn run(bench: &Bench) {
    let row = |name, goal| Row { name, work: Work::Items(1), goal };
    bench.single_shot_row(row("build: uncached, to first result", 2.0), |side| {
        build_and_run(&side.cl, fastrand::u32(..))
    });
    bench.single_shot_row(row("build: cached, to first result", 1.0), |side| {
        build_and_run(&side.cl, KNOWN_FACTOR)
    });
    bench.single_shot_row(row(START, 1.3), |side| time_new_process(side, &bench.options));
}
