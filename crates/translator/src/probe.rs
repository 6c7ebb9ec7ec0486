//! Small kernels that show whether a driver computes better than Vulkan promises.
//!
//! The runtime runs each probe that a program needs, and puts what it shows in the program's [`Target`]. A
//! probe is translated like any kernel, for the target that we hope to have, so it meets the same instructions,
//! decorations and float modes. Its source is `shaders/probes.cl`.

use std::sync::Arc;

use rspirv::spirv::Op as Spv;
use serde::{Deserialize, Serialize};

use crate::ir::{Ty, float_bits, float_value};
use crate::{Diagnostic, Facts, Module, Object, Options, Program, Shader, Target};

static KERNELS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/probes.spv"));

/// The first word of a probe's memory once it has run.
const FINISHED: u64 = 1;
const CASES: usize = 256;

/// Three operands and then the results, each in the low bits of a word.
type Case = [u64; 8];

/// A trial of one float type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the names are OpenCL C's")]
pub enum Probe {
    Half,
    Float,
    Double,
}

/// What a probe has shown. The default is what Vulkan promises.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Findings {
    /// Every `Fma` rounded once.
    pub fused_fma: bool,
    /// Every `Exp2` of a float was within 2 ULP.
    pub accurate_exp2: bool,
    /// Every quotient of doubles was correctly rounded.
    pub exact_divide: bool,
    /// Every quotient and root of doubles was within 4 ULP.
    pub precise_divide_sqrt: bool,
    /// Subnormal doubles counted as operands and as results.
    pub keeps_subnormals: bool,
    /// Roots, `Floor` and `Ceil` of subnormal floats were right.
    pub takes_subnormal_floats: bool,
}

impl Probe {
    /// The probes whose findings can change how a module is translated for a target.
    pub fn needed(module: &Module, target: &Target) -> Vec<Probe> {
        let floats = || module.declarations().filter(|inst| inst.op == Spv::TypeFloat);
        let declares = |width| floats().any(|inst| inst.operands.first() == Some(&width));
        // Halves and doubles are partly computed in floats.
        let needs = [
            (Probe::Half, declares(16) && target.float16 && target.int16),
            (Probe::Float, floats().next().is_some()),
            (Probe::Double, declares(64) && target.float64),
        ];
        needs.into_iter().filter_map(|(probe, needed)| needed.then_some(probe)).collect()
    }

    /// Its shader, for one work-item. The only argument points to [`Probe::memory`].
    pub fn shader(self, target: &Target) -> Result<Shader, Diagnostic> {
        let hoped = Target {
            shader_fma: [false; 3],
            fused_fma: [true; 3],
            exact_f64_divide: true,
            precise_f64_divide_sqrt: true,
            accurate_exp2: true,
            flushes_doubles: false,
            takes_subnormal_floats: true,
            ..target.clone()
        };
        let object = Object { module: Arc::new(Module::parse(KERNELS)?), spec_values: Default::default() };
        let program = Program::link(&[object], &hoped, Options::default())?;
        let name = format!("probe_{self:?}").to_lowercase();
        let index = program.kernels().iter().position(|kernel| kernel.name == name);
        program.translate(index.expect("each probe has a kernel"), &Facts::default())
    }

    /// The first contents of its memory: the number of cases, and then each.
    pub fn memory(self) -> Vec<u64> {
        [CASES as u64].into_iter().chain(self.cases().flatten()).collect()
    }

    /// What its memory shows afterwards; `None` if the shader did not run.
    pub fn findings(self, memory: &[u64]) -> Option<Findings> {
        let ([FINISHED], cases) = memory.split_first_chunk()? else { return None };
        let cases: Vec<_> =
            cases.as_chunks().0.iter().map(|case: &Case| case.map(|bits| self.value(bits))).collect();
        let all = |holds: fn(&[f64; 8]) -> bool| cases.iter().all(holds);
        // The addend leaves a short remainder of the product, so that no type has to round it.
        let fused_fma = all(|&[a, b, c, sum, ..]| sum == a.mul_add(b, c));
        Some(match self {
            Probe::Half => Findings { fused_fma, ..Findings::default() },
            Probe::Float => Findings {
                fused_fma,
                accurate_exp2: all(|&[a, b, _, _, power, ..]| {
                    let exact = f64::from(a as f32 - b as f32).exp2();
                    is_within_two_ulp(power, exact)
                }),
                takes_subnormal_floats: all(|&[a, b, _, _, _, root, inverse_root, units]| {
                    let [tiny, least] =
                        [(a, -132), (b, -152)].map(|(x, power)| f64::from((x * 2f64.powi(power)) as f32));
                    is_within_two_ulp(root, tiny.sqrt())
                        && is_within_two_ulp(inverse_root, least.sqrt().recip())
                        && units == 2.0
                }),
                ..Findings::default()
            },
            Probe::Double => Findings {
                fused_fma,
                exact_divide: all(|&[a, b, _, _, quotient, ..]| quotient == a / b),
                precise_divide_sqrt: all(|&[a, b, _, _, quotient, _, _, length]| {
                    let is_near = |result: f64, exact: f64| result.to_bits().abs_diff(exact.to_bits()) <= 4;
                    is_near(quotient, a / b) && is_near(length, a.hypot(b))
                }),
                keeps_subnormals: all(|&[a, b, _, _, _, tiny, raised, _]| {
                    tiny == a * f64::MIN_POSITIVE / 64.0 && raised == (tiny + tiny) * b
                }),
                ..Findings::default()
            },
        })
    }

    /// Factors from 8 to 16, with their negated product, of which an unfused `Fma` leaves nothing. At that size
    /// a remainder is never subnormal, even in a half.
    fn cases(self) -> impl Iterator<Item = Case> {
        (1..=CASES as u32).map(move |index| {
            let spread = |step: f64| self.bits(8.0 + 8.0 * (f64::from(index) * step).fract());
            let (a, b) = (spread(std::f64::consts::SQRT_2), spread(std::f64::consts::E));
            [a, b, self.bits(-self.value(a) * self.value(b)), 0, 0, 0, 0, 0]
        })
    }

    fn ty(self) -> Ty {
        [Ty::F16, Ty::F32, Ty::F64][self as usize]
    }

    fn bits(self, value: f64) -> u64 {
        float_bits(self.ty(), value)
    }

    fn value(self, bits: u64) -> f64 {
        float_value(self.ty(), bits)
    }
}

fn is_within_two_ulp(float: f64, exact: f64) -> bool {
    (float - exact).abs() <= 2.0 * f64::from(f32::EPSILON) * exact.log2().floor().exp2()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_driver_that_flushes_none_of_them_takes_subnormal_floats() {
        let takes = |flushed: Option<usize>| {
            let mut memory = Probe::Float.memory();
            memory[0] = FINISHED;
            for case in memory[1..].as_chunks_mut::<8>().0 {
                let [a, b] = [case[0], case[1]].map(|bits| f32::from_bits(bits as u32) * f32::MIN_POSITIVE);
                let mut operands = [a / 64.0, b / (1 << 26) as f32, b / (1 << 26) as f32, -a / 64.0];
                flushed.into_iter().for_each(|index| operands[index] = 0.0);
                let results = [
                    operands[0].sqrt(),
                    operands[1].sqrt().recip(),
                    operands[2].ceil() - operands[3].floor(),
                ];
                case[5..].copy_from_slice(&results.map(|result| result.to_bits().into()));
            }
            Probe::Float.findings(&memory).unwrap().takes_subnormal_floats
        };
        assert!(takes(None));
        assert!(!(0..4).any(|index| takes(Some(index))));
    }
}
