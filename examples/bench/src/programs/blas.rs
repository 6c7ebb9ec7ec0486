//! Programs that work through CLBlast.

use std::{
    mem,
    time::{Duration, Instant},
};

use clinker_examples::{Fallible, Memory};

use crate::{
    Options,
    clblast::{Blas, Tuning},
    kernels::{expect_close, real},
};

/// Every kernel that a large SGEMM runs: tiles of 128 by 128 in local memory, and plain copies around them.
#[rustfmt::skip]
const SAME_TUNING: [Tuning; 6] = [
    (c"Xgemm", &[
        (c"GEMMK", 0), (c"KREG", 1), (c"KWG", 16), (c"KWI", 2), (c"MDIMA", 16), (c"MDIMC", 16), (c"MWG", 128), (c"NDIMB", 16),
        (c"NDIMC", 16), (c"NWG", 128), (c"SA", 1), (c"SB", 1), (c"STRM", 1), (c"STRN", 1), (c"VWM", 4), (c"VWN", 4),
    ]),
    (c"GemmRoutine", &[(c"XGEMM_MIN_INDIRECT_SIZE", 1)]),
    (c"Copy", &[(c"COPY_DIMX", 32), (c"COPY_DIMY", 8), (c"COPY_VW", 4), (c"COPY_WPT", 1)]),
    (c"Pad", &[(c"PAD_DIMX", 32), (c"PAD_DIMY", 8), (c"PAD_WPTX", 1), (c"PAD_WPTY", 1)]),
    (c"Transpose", &[(c"TRA_DIM", 16), (c"TRA_PAD", 1), (c"TRA_SHUFFLE", 0), (c"TRA_WPT", 2)]),
    (c"Padtranspose", &[(c"PADTRA_PAD", 1), (c"PADTRA_TILE", 16), (c"PADTRA_WPT", 2)]),
];

fn reals(first: usize, count: usize) -> Vec<f32> {
    (first..first + count).map(|index| real(index) as f32).collect()
}

/// The times of the first product, and of each one after it.
fn gemm(options: &Options, n: usize, repeats: u32, tunings: &[Tuning]) -> Fallible<[Duration; 2]> {
    let blas = Blas::open(options)?;
    tunings.iter().try_for_each(|&tuning| blas.tune(tuning))?;
    let (context, queue, values) = (&blas.cl.context, &blas.cl.queue, reals(0, n * n + 1));
    let (a, b) = (context.buffer_from(&values[..n * n])?, context.buffer_from(&values[1..])?);
    let c = context.buffer(4 * n * n)?;
    queue.fill(&c, 0f32, 0, 4 * n * n)?;
    queue.finish()?;
    let time = |count: u32| -> Fallible<Duration> {
        let start = Instant::now();
        (0..count).try_for_each(|_| blas.gemm(n, &a, &b, &c))?;
        queue.finish()?;
        Ok(start.elapsed() / count)
    };
    let times = [time(1)?, time(repeats)?];
    let element = |at: usize| (0..n).map(|k| real(k * n + at % n) * real(at / n * n + k + 1)).sum();
    expect_close(&queue.read::<f32>(&c)?, 1e-4, element)?;
    Ok(times)
}

pub fn first_gemm(options: &Options) -> Fallible<Duration> {
    Ok(gemm(options, options.size(1024, 128), 1, &[])?[0])
}

pub fn default_gemm(options: &Options) -> Fallible<Duration> {
    Ok(gemm(options, options.size(4096, 256), options.size(10, 2), &[])?[1])
}

pub fn tuned_gemm(options: &Options) -> Fallible<Duration> {
    Ok(gemm(options, options.size(4096, 256), options.size(10, 2), &SAME_TUNING)?[1])
}

/// Solves a small tridiagonal system for many right-hand sides. Each iteration calls ten routines, and
/// waits for two dot products.
pub fn conjugate_gradients(options: &Options) -> Fallible<Duration> {
    const DIAGONAL: f32 = 2.1;
    const ITERATIONS: usize = 40;
    let (n, systems) = options.size((2048, 50), (256, 2));
    let sides = reals(0, n * systems);

    let start = Instant::now();
    let blas = Blas::open(options)?;
    let (context, queue) = (&blas.cl.context, &blas.cl.queue);
    let sum = context.buffer_from(&[0f32])?;
    let dot = |x: &Memory, y: &Memory| -> Fallible<f32> {
        let mut value = [0.0];
        blas.dot(n, &sum, x, y)?;
        queue.read_into(&sum, 0, &mut value)?;
        Ok(value[0])
    };
    let mut solutions = Vec::new();
    for side in sides.chunks(n) {
        let (residual, direction) = (context.buffer_from(side)?, context.buffer_from(side)?);
        let (solution, image) = (context.buffer_from(&vec![0f32; n])?, context.buffer_from(&vec![0f32; n])?);
        let mut norm = dot(&residual, &residual)?;
        for _ in 0..ITERATIONS {
            // CLBlast's banded product walks the whole matrix, and would take longer than all the launches.
            blas.copy(n, &direction, &image)?;
            blas.scale(n, DIAGONAL, &image)?;
            blas.axpy(n - 1, -1.0, (&direction, 1), (&image, 0))?;
            blas.axpy(n - 1, -1.0, (&direction, 0), (&image, 1))?;
            let step = norm / dot(&direction, &image)?;
            blas.axpy(n, step, (&direction, 0), (&solution, 0))?;
            blas.axpy(n, -step, (&image, 0), (&residual, 0))?;
            let earlier = mem::replace(&mut norm, dot(&residual, &residual)?);
            blas.scale(n, norm / earlier, &direction)?;
            blas.axpy(n, 1.0, (&residual, 0), (&direction, 0))?;
        }
        solutions.push(queue.read::<f32>(&solution)?);
    }
    let elapsed = start.elapsed();

    for (side, x) in sides.chunks(n).zip(solutions) {
        let at = |index: usize| x.get(index).copied().unwrap_or(0.0);
        expect_close(side, 1e-3, |row| (DIAGONAL * x[row] - at(row.wrapping_sub(1)) - at(row + 1)).into())?;
    }
    Ok(elapsed)
}

/// Passes a batch of vectors through one dense layer many times. The weights are a rotation plus a matrix
/// of rank one, so that the host can follow a vector cheaply.
pub fn layers(options: &Options) -> Fallible<Duration> {
    let (n, depth) = options.size((4096, 60), (256, 4));
    let (u, v) = (|row| real(row) - 0.5, |column| (real(n + column) - 0.5) / n as f64);
    let weight = |row, column| u(row) * v(column) + f64::from((row + 1) % n == column);
    let weights: Vec<_> =
        (0..n).flat_map(|column| (0..n).map(move |row| weight(row, column) as f32)).collect();
    let mut batch = reals(2 * n, n * n);

    let start = Instant::now();
    let blas = Blas::open(options)?;
    let (context, queue) = (&blas.cl.context, &blas.cl.queue);
    let weights = context.buffer_from(&weights)?;
    let (mut input, mut output) = (context.buffer_from(&batch)?, context.buffer(4 * n * n)?);
    queue.fill(&output, 0f32, 0, 4 * n * n)?;
    for _ in 0..depth {
        blas.gemm(n, &weights, &input, &output)?;
        mem::swap(&mut input, &mut output);
    }
    queue.read_into(&input, 0, &mut batch)?;
    let elapsed = start.elapsed();

    for column in [0, n / 3, n - 1] {
        let mut vector: Vec<_> = (0..n).map(|row| real((2 + column) * n + row)).collect();
        for _ in 0..depth {
            let along: f64 = vector.iter().enumerate().map(|(index, value)| v(index) * value).sum();
            vector = (0..n).map(|row| u(row) * along + vector[(row + 1) % n]).collect();
        }
        expect_close(&batch[column * n..][..n], 1e-3, |row| vector[row])?;
    }
    Ok(elapsed)
}
