//! Makes a random kernel, and launches for it, from a seed.
//!
//! There are two families: [`objects`] for the breadth of the language, and [`nests`] for the loops
//! and memory accesses that optimisers work on. Both aim at fully defined results, and leave it to the
//! evaluator to refuse the exceptions.

mod nests;
mod objects;

use fastrand::Rng;

use crate::{
    code::Code,
    features::{Feature, Features},
    launch::Launch,
};

/// Seeds from this one on give smaller kernels, which compile several times faster.
pub const FIRST_SMALL_SEED: u64 = 1_000_000;

/// A kernel `k<seed>` and what it uses. Names include the seed, so that kernels can share a program.
pub struct Draft {
    pub code: Code,
    /// For each launch, ever safer forms of it. The first that is defined is used.
    pub launches: Vec<Vec<Launch>>,
}

/// What a seed's build options allow.
#[derive(Clone, Copy)]
struct Dialect {
    /// OpenCL C 3.0, for generic pointers and sub-groups.
    modern: bool,
    exact_division: bool,
}

impl Dialect {
    fn of(seed: u64, features: &Features) -> Dialect {
        Dialect {
            modern: seed % 2 == 1 && features.has(Feature::Generic),
            exact_division: seed % 6 == 5 && features.has(Feature::ExactDivision),
        }
    }
}

/// What a seed's kernel is built with.
pub fn build_options(seed: u64, features: &Features) -> String {
    let Dialect { modern, exact_division } = Dialect::of(seed, features);
    let division = if exact_division { " -cl-fp32-correctly-rounded-divide-sqrt" } else { "" };
    format!("-w -cl-std=CL{}{division}", if modern { "3.0" } else { "1.2" })
}

/// What a program needs once, before any number of kernels.
pub fn prelude(features: &Features) -> Code {
    objects::prelude(features)
}

/// An endless supply, of one family.
pub fn drafts(seed: u64, features: &Features) -> impl Iterator<Item = Draft> {
    let mut random = Rng::with_seed(seed);
    let generate = if seed % 4 < 2 { objects::generate } else { nests::generate };
    std::iter::repeat_with(move || generate(random.fork(), seed, features))
}

trait Chooser {
    fn random(&mut self) -> &mut Rng;

    fn chance(&mut self, percent: u32) -> bool {
        self.random().u32(..100) < percent
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random().usize(..choices.len())].clone()
    }
}

impl Chooser for Rng {
    fn random(&mut self) -> &mut Rng {
        self
    }
}
