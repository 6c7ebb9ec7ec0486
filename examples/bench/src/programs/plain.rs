//! Programs that call OpenCL themselves.

use std::{
    mem,
    time::{Duration, Instant},
};

use clinker_examples::{Fallible, Session};

use crate::{
    Options,
    kernels::{expect_close, real, word},
    measure::expect_equal,
    side,
};

const GROUP: usize = 256;

fn open(options: &Options) -> Fallible<Session> {
    side::open(&options.library()?, options.loader)
}

/// Conway's Life on a small torus: a launch for each generation, and a snapshot after every thousand.
pub fn life(options: &Options) -> Fallible<Duration> {
    const GLIDER: [[usize; 2]; 5] = [[1, 0], [2, 1], [0, 2], [1, 2], [2, 2]];
    let (n, snapshots, interval) = options.size((256, 100, 1000), (32, 5, 200));
    // A random half of the tiles of eight by eight have a glider. All move one cell in four generations.
    let board_after = |generations: usize| -> Vec<u8> {
        let is_alive =
            |[x, y]: [usize; 2]| word(y / 8 * n + x / 8) % 2 == 1 && GLIDER.contains(&[x % 8, y % 8]);
        (0..n * n)
            .map(|at| is_alive([at % n, at / n].map(|axis| (axis + n - generations / 4 % n) % n)).into())
            .collect()
    };
    let first = board_after(0);

    let start = Instant::now();
    let cl = open(options)?;
    let kernel = cl.kernel(include_str!("../../programs/life.cl"), "generation")?;
    let (mut board, mut next) = (cl.context.buffer_from(&first)?, cl.context.buffer(n * n)?);
    let mut seen = Vec::new();
    for _ in 0..snapshots {
        for _ in 0..interval {
            kernel.set_args(&[&next, &board])?;
            cl.queue.launch(&kernel, &[n, n], &[])?;
            mem::swap(&mut board, &mut next);
        }
        seen.push(cl.queue.read::<u8>(&board)?);
    }
    let elapsed = start.elapsed();

    seen.iter().zip(1..).try_for_each(|(got, number)| expect_equal(got, &board_after(number * interval)))?;
    Ok(elapsed)
}

/// Counts each byte value in a long stream, which comes from ordinary memory a piece at a time.
pub fn byte_counts(options: &Options) -> Fallible<Duration> {
    let (piece_bytes, passes) = options.size((32 << 20, 24), (1 << 20, 4));
    let mut stream = vec![0u8; 4 * piece_bytes];
    fastrand::Rng::with_seed(1).fill(&mut stream);

    let start = Instant::now();
    let cl = open(options)?;
    let kernel = cl.kernel(include_str!("../../programs/byte_counts.cl"), "count_bytes")?;
    let (counts, piece) = (cl.context.buffer_from(&[0u32; 256])?, cl.context.buffer(piece_bytes)?);
    kernel.set_args(&[&counts, &piece, &(piece_bytes as u32 / 4)])?;
    for bytes in stream.chunks(piece_bytes).cycle().take(4 * passes) {
        cl.queue.write(&piece, 0, bytes)?;
        cl.queue.launch(&kernel, &[piece_bytes / 128], &[GROUP])?;
    }
    let got = cl.queue.read::<u32>(&counts)?;
    let elapsed = start.elapsed();

    let mut wanted = [0; 256];
    stream.iter().for_each(|&byte| wanted[usize::from(byte)] += passes as u32);
    expect_equal(&got, &wanted)?;
    Ok(elapsed)
}

/// Builds and tries each variant of a filter, as an auto-tuner does.
pub fn tuner(options: &Options) -> Fallible<Duration> {
    const TAPS: usize = 9;
    let (count, outputs_per_item): (usize, &[usize]) =
        options.size((1 << 18, &[1, 2, 4, 8][..]), (1 << 12, &[2]));
    let signal: Vec<_> = (0..count + TAPS).map(|index| real(index) as f32).collect();

    let start = Instant::now();
    let cl = open(options)?;
    let (output, input) = (cl.context.buffer(4 * count)?, cl.context.buffer_from(&signal)?);
    let mut results = Vec::new();
    for group in [64, 128, 256] {
        for each in outputs_per_item {
            let macros = format!("-DTAPS={TAPS} -DGROUP={group} -DEACH={each}");
            let kernel =
                cl.context.build(include_str!("../../programs/filter.cl"), &macros)?.kernel("smooth")?;
            kernel.set_args(&[&output, &input])?;
            cl.queue.fill(&output, f32::NAN, 0, 4 * count)?;
            cl.queue.launch(&kernel, &[count / each], &[group])?;
            results.push(cl.queue.read::<f32>(&output)?);
        }
    }
    let elapsed = start.elapsed();

    let filtered = |at: usize| (0..TAPS).map(|tap| real(at + tap) / (tap + 1) as f64).sum();
    results.iter().try_for_each(|got| expect_close(got, 1e-5, filtered))?;
    Ok(elapsed)
}

/// Prices call options by simulating paths of the share's price, which starts at one.
pub fn option_pricing(options: &Options) -> Fallible<Duration> {
    const VOLATILITY: f32 = 0.2;
    let (contracts, paths, steps) = options.size((100, 1 << 22, 256u32), (4, 1 << 14, 16));
    let strikes: Vec<_> = (0..contracts).map(|index| 0.8 + 0.4 * index as f32 / contracts as f32).collect();

    let start = Instant::now();
    let cl = open(options)?;
    let kernel = cl.kernel(include_str!("../../programs/option_pricing.cl"), "payoffs")?;
    let sums = cl.context.buffer(4 * paths / GROUP)?;
    let mut prices = Vec::new();
    for (strike, seed) in strikes.iter().zip(0u32..) {
        kernel.set_args(&[&sums, strike, &VOLATILITY, &steps, &seed])?;
        cl.queue.launch(&kernel, &[paths], &[GROUP])?;
        prices.push(cl.queue.read::<f32>(&sums)?.into_iter().map(f64::from).sum::<f64>() / paths as f64);
    }
    let elapsed = start.elapsed();

    // Black and Scholes, with no interest. A payoff's standard deviation is under the volatility.
    let (volatility, normal) = (f64::from(VOLATILITY), |x: f64| libm::erfc(-x / 2f64.sqrt()) / 2.0);
    expect_close(&prices, 5.0 * volatility / (paths as f64).sqrt(), |index| {
        let strike = f64::from(strikes[index]);
        let distance = volatility / 2.0 - strike.ln() / volatility;
        normal(distance) - strike * normal(distance - volatility)
    })?;
    Ok(elapsed)
}
