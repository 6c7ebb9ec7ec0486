//! Kernels as people first write them: sums in memory, loops that gather or search, dimensions the wrong way round.

use super::algebra::product;
use super::*;

pub fn run(bench: &Bench) {
    let rows = Rows { bench, source: include_str!("../../kernels/habits.cl"), options: "" };
    let row = |name| Row { name, work: Work::Items(1), goal: GOAL };
    let close = |got: &[f32], wanted: &dyn Fn(usize) -> f64| expect_close(got, f32::TOLERANCE, wanted);

    let n = bench.size(4096, 256);
    let of_matrix_and_vector = |job: &mut Setup, out, name, global: &[usize], local: &[usize]| {
        let (a, x) = (job.reals::<f32>(n * n)?, job.reals::<f32>(n)?);
        job.launch(name, &[&out, &a, &x, &(n as i32)], global, local)
    };
    rows.row(
        row("habit: sum in memory"),
        n,
        |job, out| of_matrix_and_vector(job, out, "row_sums", &[n], &[GROUP]),
        |got| close(got, &|row| (0..n).map(|k| real(row * n + k) * real(k)).sum()),
    );
    rows.row(
        row("habit: dimensions crosswise"),
        n * n,
        |job, out| of_matrix_and_vector(job, out, "crosswise", &[n, n], &[16, 16]),
        |got| close(got, &|i| real(i) - real(i / n) * real(i % n)),
    );
    let n = bench.size(1024, 128);
    product::<f32>(&rows, row("habit: plain SGEMM"), "plain_product", n, 1);
    product::<f32>(&rows, row("habit: SGEMM in 8x8 tiles"), "tiled_product", 2 * n, 8);

    let (atoms, count) = bench.size((1 << 16, 128), (1 << 10, 16));
    let neighbour = |entry: usize| (entry + word(entry) as usize % 4096) % atoms;
    rows.row(
        row("habit: gathered neighbours"),
        4 * atoms,
        |job, out| {
            let (position, list) =
                (job.reals::<f32>(4 * atoms)?, job.input(atoms * count, |i| neighbour(i) as i32)?);
            job.launch("neighbours", &[&out, &position, &list, &(count as i32)], &[atoms], &[128])
        },
        |got| {
            let pull = |me: usize, other: usize, axis: usize| {
                let to = [0, 1, 2].map(|axis| real(4 * other + axis) - real(4 * me + axis));
                let squared: f64 = to.iter().map(|part| part * part).sum();
                to.get(axis).map_or(0.0, |part| part * (0.5 - squared).max(0.0) / (squared + 1.0))
            };
            close(got, &|i| (0..count).map(|j| pull(i / 4, neighbour(j * atoms + i / 4), i % 4)).sum())
        },
    );

    let n = bench.size(1 << 14, 1 << 10);
    rows.row::<i32>(
        row("habit: linear search"),
        n,
        |job, out| {
            let (sorted, wanted) = (job.input(n, |k| k as f32 / n as f32)?, job.reals::<f32>(n)?);
            job.launch("first_at_least", &[&out, &sorted, &wanted, &(n as i32)], &[n], &[GROUP])
        },
        |got| expect_sample(got, |i| (real(i) * n as f64).ceil() as i32),
    );

    let count = bench.size(1 << 19, 1 << 10);
    rows.row::<f32>(
        row("habit: float16 sums"),
        count,
        |job, out| {
            let input = job.input(256 * count, |i| (i % 251) as f32)?;
            job.launch("wide_sums", &[&out, &input], &[count], &[GROUP])
        },
        |got| {
            expect_sample(got, |i| {
                (0..256).map(|k| (((k / 16 * count + i) * 16 + k % 16) % 251) as f32).sum()
            })
        },
    );
}
