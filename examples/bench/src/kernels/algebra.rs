//! Dense and sparse linear algebra.

use clinker_examples::Local;

use super::*;

const SOURCE: &str = include_str!("../../kernels/algebra.cl");

pub fn run(bench: &Bench) {
    gemm::<f32>(bench);
    gemm::<f64>(bench);
    let rows = Rows { bench, source: SOURCE, options: f32::OPTIONS };
    let scratch = Local(4 * GROUP);

    let n = bench.size(8192, 512);
    rows.kernel::<f32>(
        "GEMV",
        n,
        |job, out| {
            let (a, x) = (job.reals::<f32>(n * n)?, job.reals::<f32>(n)?);
            job.launch("gemv", &[&out, &a, &x, &(n as i32), &scratch], &[n * GROUP], &[GROUP])
        },
        |got| expect_close(got, f32::TOLERANCE, |row| (0..n).map(|k| real(row * n + k) * real(k)).sum()),
    );
    rows.kernel::<f32>(
        "transpose",
        n * n,
        |job, out| {
            let a = job.reals::<f32>(n * n)?;
            job.launch("transpose", &[&out, &a, &(n as i32)], &[n, n / 4], &[32, 8])
        },
        |got| expect_sample(got, |i| real(i % n * n + i / n) as f32),
    );

    let (count, groups) = bench.size((1 << 26, 2048), (1 << 20, 16));
    rows.kernel::<f32>(
        "reduction",
        1,
        |job, out| {
            let (values, sums) = (job.reals::<f32>(count)?, job.space::<f32>(groups)?);
            job.launch("reduce", &[&sums, &values, &(count as u32), &scratch], &[groups * GROUP], &[GROUP])?;
            job.launch("reduce", &[&out, &sums, &(groups as u32), &scratch], &[GROUP], &[GROUP])
        },
        |got| {
            let total = (0..count).map(real).sum();
            expect_close(got, f32::TOLERANCE, |_| total)
        },
    );

    // Rows have 1 to 15 entries, eight on average, in columns near the diagonal.
    let n = bench.size(1 << 21, 1 << 15);
    let start = |row: usize| 8 * row + word(row) as usize % 8;
    let column = |entry: usize| (entry / 8 + word(entry) as usize % 2048) % n;
    rows.kernel::<f32>(
        "SpMV",
        n,
        |job, out| {
            let starts = job.input(n + 1, |row| start(row) as i32)?;
            let columns = job.input(start(n), |entry| column(entry) as i32)?;
            let (values, x) = (job.reals::<f32>(start(n))?, job.reals::<f32>(n)?);
            job.launch("spmv", &[&out, &starts, &columns, &values, &x], &[n], &[])
        },
        |got| {
            expect_close(got, f32::TOLERANCE, |row| {
                (start(row)..start(row + 1)).map(|i| real(i) * real(column(i))).sum()
            })
        },
    );
}

fn gemm<T: Real>(bench: &Bench) {
    let row = Row { name: &format!("{PREFIX}GEMM {}", T::LABEL), work: Work::Items(1), goal: GOAL };
    product::<T>(&Rows { bench, source: SOURCE, options: T::OPTIONS }, row, "gemm", bench.size(2048, 256), 4);
}

/// Times a kernel that multiplies two matrices of side `n`, in which a work-item computes a square of side `share`.
pub(super) fn product<T: Real>(rows: &Rows, row: Row, kernel: &str, n: usize, share: usize) {
    rows.row::<T>(
        row,
        n * n,
        |job, out| {
            let (a, b) = (job.reals::<T>(n * n)?, job.input(n * n, |i| T::of(real(i + 1)))?);
            job.launch(kernel, &[&out, &a, &b, &(n as i32)], &[n / share; 2], &[16, 16])
        },
        |got| {
            expect_close(got, T::TOLERANCE, |i| {
                (0..n).map(|k| real(i / n * n + k) * real(k * n + i % n + 1)).sum()
            })
        },
    );
}
