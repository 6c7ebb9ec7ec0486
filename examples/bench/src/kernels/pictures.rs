//! Image filters.

use clinker_examples::sys::{CL_RGBA, CL_UNORM_INT8};

use super::*;

/// A square of random bytes.
#[derive(Clone, Copy)]
struct Picture {
    side: usize,
    channels: usize,
}

impl Picture {
    fn bytes(self) -> usize {
        self.side * self.side * self.channels
    }

    /// The same channel of a pixel near the one that holds a byte.
    fn near(self, index: usize, dx: isize, dy: isize) -> u8 {
        let pixel = index / self.channels;
        let moved = |at: usize, by| at.saturating_add_signed(by).min(self.side - 1);
        let pixel = moved(pixel / self.side, dy) * self.side + moved(pixel % self.side, dx);
        byte(pixel * self.channels + index % self.channels)
    }

    /// A weighted sum around a byte, with weights along each axis.
    fn convolve(self, index: usize, across: &[i32], down: &[i32]) -> i32 {
        let first = -(across.len() as isize / 2);
        let row = |dy| {
            across.iter().zip(first..).map(|(w, dx)| w * i32::from(self.near(index, dx, dy))).sum::<i32>()
        };
        down.iter().zip(first..).map(|(weight, dy)| weight * row(dy)).sum()
    }

    fn filter(self, rows: &Rows, name: &str, kernel: &str, wanted: impl Fn(usize) -> u8) {
        rows.kernel(
            name,
            self.bytes(),
            |job, out| {
                let input = job.input(self.bytes() / 4, word)?;
                job.launch(kernel, &[&out, &input, &(self.side as i32)], &[self.side; 2], &[])
            },
            |got| expect_sample(got, &wanted),
        );
    }
}

pub fn run(bench: &Bench) {
    let rows = Rows { bench, source: include_str!("../../kernels/pictures.cl"), options: "" };
    let colour = Picture { side: bench.size(4096, 256), channels: 4 };
    let grey = Picture { side: bench.size(8192, 256), channels: 1 };

    let binomial = [1, 4, 6, 4, 1];
    colour.filter(&rows, "Gaussian blur", "blur", |i| {
        (f64::from(colour.convolve(i, &binomial, &binomial)) / 256.0).round_ties_even() as u8
    });
    let (slope, smooth) = ([-1, 0, 1], [1, 2, 1]);
    grey.filter(&rows, "Sobel edges", "sobel", |i| {
        ((grey.convolve(i, &slope, &smooth).abs() + grey.convolve(i, &smooth, &slope).abs()) / 2).min(255)
            as u8
    });
    grey.filter(&rows, "median filter", "median", |i| {
        let mut around: Vec<_> = (0..9).map(|k| grey.near(i, k % 3 - 1, k / 3 - 1)).collect();
        around.sort_unstable();
        around[4]
    });

    let (side, large) = (colour.side, 2 * colour.side);
    rows.kernel::<u8>(
        "bilinear image resize",
        4 * colour.bytes(),
        |job, out| {
            let input = job.input(colour.bytes() / 4, word)?;
            let image = job.keep(job.cl.context.image_2d(CL_RGBA, CL_UNORM_INT8, [side; 2])?);
            job.launch("to_image", &[&image, &input], &[side; 2], &[])?;
            job.launch("enlarge", &[&out, &image], &[large; 2], &[])
        },
        |got| {
            let wanted = |i: usize| {
                let (x, y) = (i / 4 % large, i / 4 / large);
                let weights = |at: usize| [[1, 3, 0], [0, 3, 1]][at % 2];
                f64::from(colour.convolve((y / 2 * side + x / 2) * 4 + i % 4, &weights(x), &weights(y)))
                    / 16.0
            };
            // Hardware filters in fixed point, so allow a level either way.
            match sample(got.len()).find(|&i| (f64::from(got[i]) - wanted(i)).abs() > 1.0) {
                Some(i) => Err(format!("byte {i} is {}, not {}", got[i], wanted(i)).into()),
                None => Ok(()),
            }
        },
    );
}
