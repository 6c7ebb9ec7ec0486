//! The optional abilities that generated kernels and launches may use.

use clap::ValueEnum;
use clinker_client::{Device, Fallible, sys::*};
use serde::{Deserialize, Serialize};

/// An optional ability of a device.
#[derive(Clone, Copy, PartialEq, ValueEnum, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the names say it")]
pub enum Feature {
    Double,
    Half,
    SubnormalHalf,
    /// Correctly rounded division and square root of floats
    ExactDivision,
    /// OpenCL C 3.0 with the generic address space
    Generic,
    /// Sub-groups with the extended types, shuffles, votes, ballots and non-uniform arithmetic
    SubGroups,
    Svm,
}

/// A seed gives the same kernel and launches wherever these are the same.
#[derive(Clone, Serialize, Deserialize)]
pub struct Features(pub Vec<Feature>);

impl Features {
    /// All that a device has.
    pub fn of(device: Device) -> Fallible<Features> {
        // A device answers only the queries of its own version and extensions.
        let has_bits = |name, bits: u64| device.info(name).is_ok_and(|all| all.value::<u64>() & bits == bits);
        let generic = device
            .info(CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT)
            .is_ok_and(|answer| answer.value::<u32>() != 0);
        let half = device.has_extension("cl_khr_fp16")?
            && has_bits(CL_DEVICE_HALF_FP_CONFIG, CL_FP_ROUND_TO_NEAREST | CL_FP_INF_NAN);
        let mut sub_groups = generic;
        for part in ["extended_types", "shuffle", "non_uniform_vote", "ballot", "non_uniform_arithmetic"] {
            sub_groups &= device.has_extension(&format!("cl_khr_subgroup_{part}"))?;
        }
        let all = [
            (Feature::Double, device.has_extension("cl_khr_fp64")?),
            (Feature::Half, half),
            (Feature::SubnormalHalf, half && has_bits(CL_DEVICE_HALF_FP_CONFIG, CL_FP_DENORM)),
            (
                Feature::ExactDivision,
                has_bits(CL_DEVICE_SINGLE_FP_CONFIG, CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT),
            ),
            (Feature::Generic, generic),
            (Feature::SubGroups, sub_groups),
            (Feature::Svm, has_bits(CL_DEVICE_SVM_CAPABILITIES, CL_DEVICE_SVM_COARSE_GRAIN_BUFFER)),
        ];
        Ok(Features(all.into_iter().filter_map(|(feature, present)| present.then_some(feature)).collect()))
    }

    pub(crate) fn has(&self, feature: Feature) -> bool {
        self.0.contains(&feature)
    }

    /// The command-line option that chooses them.
    pub fn option(&self) -> String {
        let values = self.0.iter().filter_map(Feature::to_possible_value);
        let names: Vec<_> = values.map(|value| value.get_name().to_owned()).collect();
        format!("--features {}", names.join(","))
    }
}
