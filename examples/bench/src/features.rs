//! Rows for the extensions that add to the kernel language. A library without one runs plain OpenCL C.

use clinker_examples::{extensions::Demonstration, matrices::Multiplication};

use crate::measure::{Bench, Row, Work};

pub fn run(bench: &Bench) {
    let count = bench.size(1 << 22, 1 << 12);
    for (what, demonstration) in [
        ("float atomics", Demonstration::Sums),
        ("byte dot products", Demonstration::Dots),
        ("bit reversal", Demonstration::Reversals),
        ("clock around loads", Demonstration::Latency),
    ] {
        let row = Row { name: &format!("extension: {what}"), work: Work::Items(1), goal: 1.0 };
        let needs = (demonstration == Demonstration::Latency).then_some(demonstration.extension());
        bench.row_with(
            needs,
            row,
            |cl| demonstration.prepare(cl, count),
            |cl, prepared| prepared.run(cl),
            |cl, prepared, _| prepared.check(cl).map(drop),
        );
    }
    let (size, passes) = bench.size((4096usize, 8), (256, 1));
    bench.row_with(
        Some("cl_clinker_cooperative_matrix"),
        Row {
            name: "extension: fp16 GEMM, tensor cores",
            work: Work::Operations(2 * size.pow(3) * passes),
            goal: 1.0,
        },
        |cl| Multiplication::new(cl, size)?.ok_or("the device has no product of halves".into()),
        |cl, product| {
            (0..passes).try_for_each(|_| product.enqueue(cl))?;
            Ok(cl.queue.finish()?)
        },
        |cl, product, _| product.check(cl).map(drop),
    );
}
