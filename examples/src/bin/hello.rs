//! Runs a kernel on the best device and checks its result. Usage: `hello [LIBRARY]`.

use clinker_examples::{Fallible, start_sample};

const SAXPY: &str = "
kernel void saxpy(float a, global const float *x, global float *y) {
    size_t i = get_global_id(0);
    y[i] += a * x[i];
}";

fn main() -> Fallible {
    let cl = start_sample()?;
    let count = 1 << 20;
    // Small whole numbers, so that the result is exact however the device rounds.
    let x: Vec<f32> = (0..count).map(|i| i as f32).collect();
    let y: Vec<f32> = (0..count).map(|i| (i % 7) as f32).collect();
    let (x_buffer, y_buffer) = (cl.context.buffer_from(&x)?, cl.context.buffer_from(&y)?);

    let kernel = cl.kernel(SAXPY, "saxpy")?;
    kernel.set_args(&[&3.0f32, &x_buffer, &y_buffer])?;
    cl.queue.launch(&kernel, &[count], &[])?;
    let result = cl.queue.read::<f32>(&y_buffer)?;

    let wrong = (0..count).filter(|&i| result[i] != 3.0 * x[i] + y[i]).count();
    if wrong != 0 {
        return Err(format!("{wrong} of {count} results are wrong").into());
    }
    println!("y += 3x gives {:?}...; all {count} results match the host's", &result[..4]);
    Ok(())
}
