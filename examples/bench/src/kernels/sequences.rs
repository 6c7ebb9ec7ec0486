//! FFT, scan, sort and histogram.

use super::*;
use crate::measure::expect_equal;

/// The elements that a work-group transforms or sorts.
const BLOCK: usize = 2 * GROUP;
const SCAN_BLOCK: usize = 4 * GROUP;

pub fn run(bench: &Bench) {
    let rows = Rows { bench, source: include_str!("../../kernels/sequences.cl"), options: "" };

    let points = bench.size(1 << 24, 1 << 16);
    rows.kernel::<f32>(
        "FFT",
        2 * points,
        |job, out| {
            let input = job.reals::<f32>(2 * points)?;
            job.launch("fft", &[&out, &input], &[points / 2], &[GROUP])
        },
        |got| expect_close(got, 1e-3, |i| fourier(i / 2)[i % 2]),
    );

    let count = bench.size(1 << 25, 1 << 18);
    rows.kernel::<u32>(
        "scan",
        count,
        |job, out| {
            let input = job.input(count, word)?;
            scan(job, out, input, count)
        },
        |got| {
            let running = |sum: &mut u32, i| {
                *sum = sum.wrapping_add(word(i));
                Some(*sum)
            };
            expect_equal(got, &(0..count).scan(0, running).collect::<Vec<_>>())
        },
    );

    let keys = bench.size(1 << 22, 1 << 14);
    rows.kernel::<u32>(
        "bitonic sort",
        keys,
        |job, out| {
            let input = job.input(keys, word)?;
            job.launch("sort_blocks", &[&out, &input, &2u32, &(BLOCK as u32)], &[keys / 2], &[GROUP])?;
            for level in BLOCK.ilog2()..keys.ilog2() {
                let run = 2u32 << level;
                for gap in (BLOCK.ilog2()..=level).rev() {
                    job.launch("sort_step", &[&out, &run, &(1u32 << gap)], &[keys / 2], &[GROUP])?;
                }
                job.launch("sort_blocks", &[&out, &out, &run, &run], &[keys / 2], &[GROUP])?;
            }
            Ok(())
        },
        |got| {
            let mut sorted: Vec<_> = (0..keys).map(word).collect();
            sorted.sort_unstable();
            expect_equal(got, &sorted)
        },
    );

    let groups = bench.size(1024, 16);
    rows.kernel::<u32>(
        "histogram",
        256,
        |job, out| {
            let input = job.input(count, word)?;
            job.launch("clear", &[&out], &[256], &[])?;
            job.launch("histogram", &[&out, &input, &(count as u32)], &[groups * GROUP], &[GROUP])
        },
        |got| {
            let mut bins = [0; 256];
            (0..count).flat_map(|i| word(i).to_le_bytes()).for_each(|byte| bins[usize::from(byte)] += 1);
            expect_equal(got, &bins)
        },
    );
}

/// One output point, by the definition.
fn fourier(point: usize) -> [f64; 2] {
    let (base, frequency) = (point / BLOCK * BLOCK, point % BLOCK);
    (0..BLOCK).fold([0.0; 2], |[x, y], k| {
        let (sine, cosine) = (-std::f64::consts::TAU * (k * frequency) as f64 / BLOCK as f64).sin_cos();
        let (a, b) = (real(2 * (base + k)), real(2 * (base + k) + 1));
        [x + a * cosine - b * sine, y + a * sine + b * cosine]
    })
}

/// Scans blocks, then their totals in the same way. Buffers are whole blocks long.
fn scan(job: &mut Setup, out: Handle, input: Handle, count: usize) -> Fallible {
    let blocks = count.div_ceil(SCAN_BLOCK);
    let padded = blocks.next_multiple_of(SCAN_BLOCK);
    let totals = job.input(padded, |_| 0u32)?;
    job.launch("scan_blocks", &[&out, &totals, &input], &[blocks * GROUP], &[GROUP])?;
    if blocks > 1 {
        let scanned = job.space::<u32>(padded)?;
        scan(job, scanned, totals, blocks)?;
        job.launch("add_earlier_blocks", &[&out, &scanned], &[blocks * GROUP], &[GROUP])?;
    }
    Ok(())
}
