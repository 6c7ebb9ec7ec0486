//! Memory bandwidth and arithmetic peaks.

use super::*;

const SOURCE: &str = include_str!("../../kernels/peaks.cl");
const STEPS_PER_ROUND: usize = 32;
const CHAINS: usize = 4;

pub fn run(bench: &Bench) {
    let count = bench.size(1 << 26, 1 << 20);
    Rows { bench, source: SOURCE, options: f32::OPTIONS }.row::<f32>(
        Row { name: "peak: bandwidth, triad", work: Work::Bytes(3 * 4 * count), goal: 0.98 },
        count,
        |job, out| {
            let (a, b) = (job.input(count, |i| (i % 1000) as f32)?, job.input(count, |i| (i % 77) as f32)?);
            job.launch("triad", &[&out, &a, &b, &3f32], &[count / 4], &[GROUP])
        },
        |got| expect_sample(got, |i| (i % 1000 + 3 * (i % 77)) as f32),
    );
    real_peak::<f32>(bench);
    real_peak::<f64>(bench);
    peak(bench, "integer", "-DT=uint -DINTEGER", [0, 12_345u32], |got, steps| {
        let chain =
            |start: usize| (0..steps).fold(start as u32, |x, _| x.wrapping_mul(x).wrapping_add(12_345));
        expect_sample(got, |i| (0..CHAINS).map(|c| chain(i % GROUP + c)).fold(0, u32::wrapping_add))
    });
}

fn real_peak<T: Real>(bench: &Bench) {
    let (a, b) = (1.0 - 1.0 / 4096.0, 0.25);
    peak(bench, T::LABEL, T::OPTIONS, [T::of(a), T::of(b)], |got, steps| {
        let chain = |start: usize| (0..steps).fold(start as f64, |x, _| x * a + b);
        expect_close(got, T::TOLERANCE, |i| (0..CHAINS).map(|c| chain(i % GROUP + c)).sum())
    });
}

fn peak<T: Pod>(
    bench: &Bench,
    label: &str,
    options: &str,
    [a, b]: [T; 2],
    check: impl Fn(&[T], usize) -> Fallible,
) {
    let (count, rounds) = bench.size((1 << 21, 64), (1 << 13, 16));
    let steps = rounds * STEPS_PER_ROUND;
    Rows { bench, source: SOURCE, options }.row(
        Row {
            name: &format!("peak: {label}"),
            work: Work::Operations(2 * CHAINS * steps * count),
            goal: 0.98,
        },
        count,
        |job, out| job.launch("peak", &[&out, &a, &b, &(rounds as i32)], &[count], &[GROUP]),
        |got| check(got, steps),
    );
}
