//! What a seed stands for: a kernel, its launches, and their right results.

use crate::{
    code::{Code, code},
    evaluate,
    features::Features,
    generate::{self, Draft},
    launch::Trial,
};

/// How many drafts are tried for one whose launches are defined.
const DRAFTS: usize = 50;

/// A kernel whose results are known.
#[derive(Clone)]
pub struct Case {
    /// The kernel's name is `k` and this number.
    pub seed: u64,
    /// The kernel, without the prelude.
    pub code: Code,
    /// Its launches.
    pub trials: Vec<Trial>,
}

impl Case {
    /// Fails, rarely, if no kernel that the seed gives is fully defined.
    pub fn new(seed: u64, features: &Features, most_launches: usize) -> Result<Case, String> {
        let mut reason = "";
        for Draft { code, launches } in generate::drafts(seed, features).take(DRAFTS) {
            let program = evaluate::compile(&whole(&code, features).to_string(), features)?;
            let mut results = launches.iter().take(most_launches).map(|forms| {
                forms.iter().find_map(|launch| program.run(launch).inspect_err(|why| reason = why).ok())
            });
            if let Some(Some(first)) = results.next() {
                let trials = [first].into_iter().chain(results.flatten()).collect();
                return Ok(Case { seed, code, trials });
            }
        }
        Err(format!("no draft is defined; the last has {reason}"))
    }

    /// Finds the results of the same launches for another whole program.
    pub fn trials_of(&self, source: &str, features: &Features) -> Result<Vec<Trial>, String> {
        let program = evaluate::compile(source, features)?;
        self.trials.iter().map(|trial| Ok(program.run(&trial.input.launch)?)).collect()
    }
}

/// A whole program, from one or more kernels.
pub fn whole(kernels: &Code, features: &Features) -> Code {
    code![generate::prelude(features), kernels.clone()]
}

#[cfg(test)]
mod tests {
    use clap::ValueEnum;

    use super::*;
    use crate::features::Feature;

    #[test]
    fn kernels_use_the_features_that_a_device_has_and_no_others() {
        let program = |features: Features| {
            let kernels = (0..60).map(|seed| Case::new(seed, &features, 1).unwrap().code);
            whole(&Code::Sequence(kernels.collect()), &features).to_string()
        };
        let [all, none] = [Feature::value_variants(), &[]].map(|features| program(Features(features.into())));
        for word in ["(double)", "(half)", "sub_group", "generic"] {
            assert!(all.contains(word) && !none.contains(word), "{word}");
        }
    }
}
