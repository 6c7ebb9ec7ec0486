//! Passes a buffer from Vulkan to a kernel and back, ordered by shared semaphores. See `../vulkan.rs`.
//! Usage: `with-vulkan [LIBRARY]`

use clinker_examples::{
    Fallible, start_sample,
    vulkan::{Exchange, Shape, semaphore_types},
};

const SOURCE: &str =
    "kernel void scale(global uint *values) { values[get_global_id(0)] *= get_global_id(0); }";
const LENGTH: usize = 1 << 16;

fn main() -> Fallible {
    let cl = start_sample()?;
    let handle_type =
        *semaphore_types(cl.device)?.first().ok_or("the device cannot share memory and semaphores")?;
    let exchange = Exchange::new(&cl, Shape::Buffer(LENGTH), handle_type)?;
    let kernel = cl.kernel(SOURCE, "scale")?;
    kernel.set_args(&[&exchange.memory])?;
    let values = exchange.round_trip(&cl, 3, || cl.queue.launch(&kernel, &[LENGTH], &[]))?;
    if !values.iter().zip(0..).all(|(&value, index)| value == 3 * index) {
        return Err("Vulkan read other values than the kernel wrote".into());
    }
    println!("Vulkan wrote 3s, OpenCL scaled them, and Vulkan read {:?}...", &values[..6]);
    Ok(())
}
