//! A launch of a kernel, and the memory that it should leave.

use serde::{Deserialize, Serialize};

use crate::number::{Class, Number, lane_bits};

#[derive(Clone, Serialize, Deserialize)]
pub struct Launch {
    pub offset: Vec<usize>,
    pub global: Vec<usize>,
    /// Empty if the library chooses.
    pub local: Vec<usize>,
    pub arguments: Vec<Argument>,
    pub allocations: Vec<Allocation>,
    /// The allocations are shared virtual memory, so pointers into them need little alignment.
    pub svm: bool,
}

impl Launch {
    /// Whether the arguments that point into an allocation are parts of it, and not all the whole.
    pub fn needs_sub_buffers(&self, which: usize) -> bool {
        self.arguments.iter().any(|&argument| match argument {
            Argument::Global { allocation, offset } => allocation == which && offset != 0,
            _ => false,
        })
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Argument {
    Scalar { ty: Number, bits: u64 },
    Global { allocation: usize, offset: usize },
    Local { bytes: usize },
}

/// Global memory, which is made as long as the kernel turns out to need.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Allocation {
    /// A scalar type.
    pub element: Number,
    /// What its random contents come from. Without one it starts as zeros.
    pub seed: Option<u64>,
    /// Memory that holds padding is not compared.
    pub compared: bool,
}

impl Allocation {
    /// The first bits of an element. Signed integers are small, so that sums of their products seldom
    /// overflow, and floats are near 1, with enough digits that a sum depends on its order.
    pub fn initial(&self, index: usize) -> u64 {
        let Some(seed) = self.seed else { return 0 };
        let mut random = fastrand::Rng::with_seed(seed ^ index as u64);
        match self.element.class {
            Class::Unsigned => random.u64(..),
            Class::Signed => random.i64(-9..10) as u64,
            Class::Float => {
                let one = 1i64 << (self.element.precision() - 2);
                self.element.float_to_bits(random.i64(-2 * one..2 * one) as f64 / one as f64)
            }
        }
    }
}

/// A launch with its memory, as a library is given it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Input {
    /// The range and the arguments.
    pub launch: Launch,
    /// The contents of each allocation.
    pub memory: Vec<Vec<u8>>,
    /// How many bytes the kernel needs behind each argument.
    pub extents: Vec<usize>,
}

/// The contents of each allocation after a launch.
pub type Output = Vec<Vec<u8>>;

/// A launch, and the only right result.
#[derive(Clone)]
pub struct Trial {
    pub(crate) input: Input,
    pub(crate) wanted: Output,
}

impl Trial {
    /// Describes the first wrong element. Any NaN matches any other.
    fn difference(&self, got: &Output) -> Option<String> {
        let allocations = self.input.launch.allocations.iter().zip(got.iter().zip(&self.wanted));
        allocations.enumerate().find_map(|(which, (allocation, (got, wanted)))| {
            if !allocation.compared || got == wanted {
                return None;
            }
            let ty = allocation.element;
            let is_nan = |bits| ty.is_float() && ty.float_from_bits(bits).is_nan();
            let pairs = got.chunks(ty.bytes).map(lane_bits).zip(wanted.chunks(ty.bytes).map(lane_bits));
            let (index, (got, wanted)) =
                pairs.enumerate().find(|&(_, (a, b))| a != b && !(is_nan(a) && is_nan(b)))?;
            Some(format!("{ty} {index} of allocation {which} is {got:#x}, not {wanted:#x}"))
        })
    }
}

/// What a device is given to run, for a kernel with these trials.
pub fn inputs(trials: &[Trial]) -> Vec<Input> {
    rounds(trials).map(|(_, trial)| trial.input.clone()).collect()
}

/// The number of the first trial for which the outputs of [`inputs`] are wrong, and how.
pub fn first_difference(trials: &[Trial], outputs: &[Output]) -> Option<(usize, String)> {
    rounds(trials)
        .zip(outputs)
        .find_map(|((launch, trial), output)| Some((launch, trial.difference(output)?)))
}

/// The launches in order and numbered, and then the first again, when the kernel has other variants to choose from.
fn rounds(trials: &[Trial]) -> impl Iterator<Item = (usize, &Trial)> {
    trials.iter().enumerate().cycle().take(trials.len() + usize::from(trials.len() > 1))
}
