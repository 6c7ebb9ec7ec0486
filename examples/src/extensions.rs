//! The kernels of `kernels/extensions.cl`, with what each must compute.

use crate::{Fallible, Kernel, Memory, Session};

const SOURCE: &str = include_str!("../kernels/extensions.cl");
/// The trips of each kernel's loop.
pub const ROUNDS: u32 = 256;

/// One of the kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Demonstration {
    /// Atomic sums of floats.
    Sums,
    /// Dot products of bytes.
    Dots,
    /// Bit reversals.
    Reversals,
    /// A clock around dependent loads. It has no form without its extension.
    Latency,
}

impl Demonstration {
    /// All of them.
    pub const ALL: [Demonstration; 4] = [Self::Sums, Self::Dots, Self::Reversals, Self::Latency];

    /// The extension that it uses.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Sums => "cl_ext_float_atomics",
            Self::Dots => "cl_khr_integer_dot_product",
            Self::Reversals => "cl_khr_extended_bit_ops",
            Self::Latency => "cl_khr_kernel_clock",
        }
    }

    /// Builds it, for a number of random values that is a multiple of 256.
    pub fn prepare(self, cl: &Session, count: usize) -> Fallible<Prepared> {
        let kernel =
            cl.context.build(SOURCE, "-cl-std=CL3.0")?.kernel(&format!("{self:?}").to_lowercase())?;
        let mut random = fastrand::Rng::with_seed(1);
        let values: Vec<u32> = (0..count).map(|_| random.u32(..)).collect();
        let buffers = [cl.context.buffer_from(&vec![0u32; count])?, cl.context.buffer_from(&values)?];
        kernel.set_args(&[&buffers[0], &buffers[1]])?;
        if self != Self::Sums {
            kernel.set_arg(2, &ROUNDS)?;
        }
        Ok(Prepared { which: self, kernel, values, buffers })
    }
}

/// A kernel with its arguments.
pub struct Prepared {
    which: Demonstration,
    kernel: Kernel,
    values: Vec<u32>,
    /// The output and the values.
    buffers: [Memory; 2],
}

impl Prepared {
    /// Runs the kernel to its end.
    pub fn run(&self, cl: &Session) -> Fallible {
        if self.which == Demonstration::Sums {
            cl.queue.fill(&self.buffers[0], 0f32, 0, 4 * 256)?;
        }
        cl.queue.launch(&self.kernel, &[self.values.len()], &[256])?;
        Ok(cl.queue.finish()?)
    }

    /// Checks the first 256 outputs, and returns the first.
    pub fn check(&self, cl: &Session) -> Fallible<u32> {
        let out = cl.queue.read::<u32>(&self.buffers[0])?;
        match (0..256).find(|&index| !self.is_right(index, out[index])) {
            Some(index) => Err(format!("{:?} gave {:#x} at {index}", self.which, out[index]).into()),
            None => Ok(out[0]),
        }
    }

    fn is_right(&self, index: usize, got: u32) -> bool {
        let value = self.values[index];
        let bytes = |word: u32| word.to_le_bytes().map(|byte| i32::from(byte.cast_signed()));
        match self.which {
            Demonstration::Sums => {
                let terms = self
                    .values
                    .iter()
                    .filter(|&&value| value as usize % 256 == index)
                    .map(|value| value >> 30);
                f32::from_bits(got) == terms.sum::<u32>() as f32
            }
            Demonstration::Dots => {
                let inputs =
                    (0..ROUNDS).map(|round| bytes(value.wrapping_add(round.wrapping_mul(0x0102_0305))));
                got.cast_signed()
                    == inputs
                        .flat_map(|inputs| inputs.into_iter().zip(bytes(value)))
                        .map(|(a, b)| a * b)
                        .sum()
            }
            Demonstration::Reversals => {
                got == (0..ROUNDS).fold(value, |x, round| x.reverse_bits().wrapping_add(round))
            }
            Demonstration::Latency => got != 0,
        }
    }
}
