//! The maths library, in both precisions.

use super::*;

const ROUNDS: u32 = 8;

pub fn run(bench: &Bench) {
    rows::<f32>(bench);
    rows::<f64>(bench);
}

fn rows<T: Real>(bench: &Bench) {
    let rows = Rows { bench, source: include_str!("../../kernels/maths.cl"), options: T::OPTIONS };
    let count = bench.size(1 << 22, 1 << 13);
    let row = |name: &str, kernel: &str, function: fn(f64) -> f64| {
        rows.kernel::<T>(
            &format!("{name} {}", T::LABEL),
            count,
            |job, out| {
                let input = job.reals::<T>(count)?;
                job.launch(kernel, &[&out, &input], &[count], &[])
            },
            |got| {
                let sum = |i| (0..ROUNDS).map(|round| function(real(i) + f64::from(round) / 2.0)).sum();
                expect_close(got, T::TOLERANCE, sum)
            },
        );
    };
    row("sin, cos, atan", "trigonometry", |x| x.sin() + (3.0 * x).cos() + x.atan());
    row("exp, log, pow", "exponentials", |x| (-x).exp() + x.ln_1p() + (x + 1.0).powf(x / 4.0));
    row("sqrt, divide", "roots", |x| x.sqrt() + 3.0 / (x + 1.0) + (x + 2.0).sqrt().recip());
    row("Black-Scholes", "black_scholes", |x| call_price(x + 1.0, x / 2.0 + 1.0));
}

fn call_price(spot: f64, years: f64) -> f64 {
    let normal_cdf = |x: f64| libm::erfc(-x / std::f64::consts::SQRT_2) / 2.0;
    let spread = years.sqrt() / 4.0;
    let d = ((spot / 3.0).ln() + years / 16.0) / spread + spread / 2.0;
    spot * normal_cdf(d) - 3.0 * (-years / 16.0).exp() * normal_cdf(d - spread)
}
