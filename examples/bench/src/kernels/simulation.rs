//! Stencils, n-body, k-means and the Mandelbrot set.

use clinker_examples::Local;

use super::*;

pub fn run(bench: &Bench) {
    let rows = Rows { bench, source: include_str!("../../kernels/simulation.cl"), options: "" };
    stencils(&rows);

    let bodies = bench.size(1 << 15, 1 << 10);
    rows.kernel::<f32>(
        "n-body",
        4 * bodies,
        |job, out| {
            let input = job.reals::<f32>(4 * bodies)?;
            job.launch("n_body", &[&out, &input, &Local(16 * GROUP)], &[bodies], &[GROUP])
        },
        |got| {
            // Pulls cancel, so the error is relative to their number and not to their sum.
            let per_body: Vec<_> = got.iter().map(|pull| pull / bodies as f32).collect();
            expect_close(&per_body, f32::TOLERANCE, |i| pull(i / 4, i % 4, bodies) / bodies as f64)
        },
    );

    // Small whole coordinates, so that distances are exact and ties fall the same way.
    let (points, centres) = (bench.size(1 << 22, 1 << 14), 128);
    let coordinate = |index: usize| word(index) % 64;
    rows.kernel::<i32>(
        "k-means assignment",
        points,
        |job, out| {
            let point_data = job.input(8 * points, |i| coordinate(8 * centres + i) as f32)?;
            let centre_data = job.input(8 * centres, |i| coordinate(i) as f32)?;
            job.launch(
                "nearest_centre",
                &[&out, &point_data, &centre_data, &(centres as i32)],
                &[points],
                &[],
            )
        },
        |got| {
            let distance = |a: usize, b: usize| -> u32 {
                (0..8).map(|axis| coordinate(8 * a + axis).abs_diff(coordinate(8 * b + axis)).pow(2)).sum()
            };
            expect_sample(got, |i| {
                (0..centres).min_by_key(|&c| distance(c, centres + i)).map_or(0, |c| c as i32)
            })
        },
    );

    let (n, limit) = (bench.size(4096, 128), 256);
    let step = 2.0 / n as f32;
    rows.kernel::<i32>(
        "Mandelbrot",
        n * n,
        |job, out| job.launch("mandelbrot", &[&out, &step, &limit], &[n, n], &[]),
        |got| expect_sample(got, |i| escape((i % n) as f32 * step - 1.5, (i / n) as f32 * step - 1.0, limit)),
    );
}

fn stencils(rows: &Rows) {
    let n = rows.bench.size(8192, 512);
    rows.kernel::<f32>(
        "stencil 2D",
        n * n,
        |job, out| {
            let input = job.reals::<f32>(n * n)?;
            job.launch("stencil_2d", &[&out, &input, &(n as i32)], &[n, n], &[])
        },
        |got| {
            expect_close(got, f32::TOLERANCE, |i| {
                match [i % n, i / n].iter().any(|&at| at == 0 || at == n - 1) {
                    true => real(i),
                    false => [i - 1, i + 1, i - n, i + n].map(real).iter().sum::<f64>() / 4.0,
                }
            })
        },
    );

    let n = rows.bench.size(256, 64);
    rows.kernel::<f32>(
        "stencil 3D",
        n * n * n,
        |job, out| {
            let input = job.reals::<f32>(n * n * n)?;
            job.launch("stencil_3d", &[&out, &input, &(n as i32)], &[n, n], &[32, 8])
        },
        |got| {
            expect_close(got, f32::TOLERANCE, |i| {
                let moved =
                    |stride: usize, by: usize| i - i / stride % n * stride + (i / stride + by) % n * stride;
                let around = [1, n, n * n].map(|stride| real(moved(stride, 1)) + real(moved(stride, n - 1)));
                around.iter().sum::<f64>() - 6.0 * real(i)
            })
        },
    );
}

fn pull(body: usize, axis: usize, bodies: usize) -> f64 {
    let here = [0, 1, 2].map(|k| real(4 * body + k));
    let from = |other: usize| {
        let to = [0, 1, 2].map(|k| real(4 * other + k) - here[k]);
        let squared = to.iter().map(|d| d * d).sum::<f64>() + 0.01;
        to.get(axis).unwrap_or(&0.0) * real(4 * other + 3) / (squared * squared.sqrt())
    };
    (0..bodies).map(from).sum()
}

fn escape(cx: f32, cy: f32, limit: i32) -> i32 {
    let (mut x, mut y, mut count) = (0f32, 0f32, 0);
    while count < limit && x.mul_add(x, y * y) <= 4.0 {
        (x, y) = (x.mul_add(x, (-y).mul_add(y, cx)), (x + x).mul_add(y, cy));
        count += 1;
    }
    count
}
