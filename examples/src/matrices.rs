//! Multiplying matrices of halves on tensor cores, with `cl_clinker_cooperative_matrix`.

use half::f16;
use opencl_sys::*;

use crate::{Device, Fallible, Kernel, Memory, Session};

/// The device query that lists each [`Product`].
pub const CL_DEVICE_MATRIX_PRODUCTS_CLINKER: cl_device_info = 0x10c00;

const SOURCE: &str = include_str!("../kernels/matrix-product.cl");

/// A `cl_matrix_product_clinker`: `m`, `n` and `k`, then the channel types of `A`, `B` and `C`.
pub type Product = [[cl_uint; 3]; 2];

/// The products that a device computes; none without the extension.
pub fn products(device: Device) -> Fallible<Vec<Product>> {
    if !device.has_extension("cl_clinker_cooperative_matrix")? {
        return Ok(Vec::new());
    }
    Ok(device.info(CL_DEVICE_MATRIX_PRODUCTS_CLINKER)?.values())
}

/// The product of two square matrices, ready to be computed.
pub struct Multiplication {
    kernel: Kernel,
    range: [[usize; 2]; 2],
    size: usize,
    inputs: [Vec<f16>; 2],
    /// `C`, `A` and `B`.
    buffers: [Memory; 3],
}

impl Multiplication {
    /// Makes random matrices whose size is a multiple of 128. `None` if the device has no such product.
    pub fn new(cl: &Session, size: usize) -> Fallible<Option<Multiplication>> {
        let offered = products(cl.device)?
            .into_iter()
            .filter(|[_, types]| *types == [CL_HALF_FLOAT, CL_HALF_FLOAT, CL_FLOAT]);
        let Some([[m, n, k], _]) = offered.max() else { return Ok(None) };
        let sub_group: usize = cl.device.info(CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE)?.value();
        // Four sub-groups, each with four by four tiles.
        let (block_m, block_n, items) = (8 * m as usize, 8 * n as usize, 4 * sub_group);
        let options = format!(
            "-cl-std=CL3.0 -DTILE_M={m} -DTILE_N={n} -DTILE_K={k} -DSUB_GROUP={sub_group} \
             -DBLOCK_M={block_m} -DBLOCK_N={block_n} -DBLOCK_K={} -DPARTS_M=2 -DPARTS_N=2",
            4 * k
        );
        let kernel = cl.context.build(SOURCE, &options)?.kernel("multiply")?;
        let mut random = fastrand::Rng::with_seed(1);
        let inputs =
            [(); 2].map(|()| (0..size * size).map(|_| f16::from_f32(random.f32() - 0.5)).collect::<Vec<_>>());
        let buffers = [
            cl.context.buffer_from(&vec![f32::NAN; size * size])?,
            cl.context.buffer_from(&inputs[0])?,
            cl.context.buffer_from(&inputs[1])?,
        ];
        kernel.set_args(&[&buffers[0], &buffers[1], &buffers[2], &(size as u32), &(size as u32)])?;
        let range = [[size / block_n * items, size / block_m], [items, 1]];
        Ok(Some(Multiplication { kernel, range, size, inputs, buffers }))
    }

    /// Enqueues the product.
    pub fn enqueue(&self, cl: &Session) -> Fallible {
        Ok(cl.queue.launch(&self.kernel, &self.range[0], &self.range[1])?)
    }

    /// Checks every element, in double precision, and returns the largest error. As in Freivalds's method,
    /// `C x` is compared with `A (B x)` for a random `x`; then some whole rows are recomputed.
    pub fn check(&self, cl: &Session) -> Fallible<f64> {
        let (size, c) = (self.size, cl.queue.read::<f32>(&self.buffers[0])?);
        let c: Vec<f64> = c.into_iter().map(f64::from).collect();
        let [a, b] =
            self.inputs.each_ref().map(|halves| halves.iter().map(|half| half.to_f64()).collect::<Vec<_>>());
        let times = |matrix: &[f64], x: &[f64]| -> Vec<f64> {
            matrix.chunks(size).map(|row| row.iter().zip(x).map(|(a, b)| a * b).sum()).collect()
        };
        let distance = |got: &[f64], wanted: &[f64]| {
            got.iter().zip(wanted).map(|(a, b)| (a - b).abs()).max_by(f64::total_cmp).unwrap_or(0.0)
        };
        let mut random = fastrand::Rng::with_seed(2);
        let x: Vec<f64> = (0..size).map(|_| if random.bool() { 1.0 } else { -1.0 }).collect();
        // Errors of random sign add up to the root of their number.
        let mut errors = vec![distance(&times(&c, &x), &times(&a, &times(&b, &x))) / (size as f64).sqrt()];
        for row in (0..8).map(|_| random.usize(..size) * size) {
            let mut wanted = vec![0.0; size];
            for (factor, terms) in a[row..][..size].iter().zip(b.chunks(size)) {
                wanted.iter_mut().zip(terms).for_each(|(sum, term)| *sum += factor * term);
            }
            errors.push(distance(&c[row..][..size], &wanted));
        }
        // Each of the sums may lose a unit in the last place of a float near one.
        let bound = size as f64 * f64::from(f32::EPSILON);
        match errors.into_iter().max_by(f64::total_cmp) {
            Some(error) if error <= bound => Ok(error),
            error => Err(format!("the product is off by {error:?}, where {bound:e} is allowed").into()),
        }
    }
}
