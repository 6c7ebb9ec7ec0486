//! Multiplies two matrices of halves on tensor cores, and checks the result in double precision.

use std::time::Instant;

use clinker_examples::{Fallible, matrices::Multiplication, start_sample, sys::*};

fn main() -> Fallible {
    let cl = start_sample()?;
    let is_cpu = cl.device.info(CL_DEVICE_TYPE)?.value::<cl_device_type>() == CL_DEVICE_TYPE_CPU;
    let (size, passes) = if is_cpu { (256, 1) } else { (4096, 100) };
    let Some(product) = Multiplication::new(&cl, size)? else {
        println!("This device has no cooperative matrices of halves.");
        return Ok(());
    };
    product.enqueue(&cl)?;
    let error = product.check(&cl)?;

    let start = Instant::now();
    (0..passes).try_for_each(|_| product.enqueue(&cl))?;
    cl.queue.finish()?;
    let rate = (2 * size.pow(3) * passes) as f64 / start.elapsed().as_secs_f64();
    println!("{size} x {size}: {:.4} TFLOP/s, and the largest error found is {error:.1e}", rate / 1e12);
    Ok(())
}
