//! Spreads the seeds over Clinker's kinds of variant.

use std::env;

/// The value of `CLINKER_SPECIALIZE` for a seed. `off` runs the general variant, `on` those that know
/// about buffers and offsets, and `eager` those that also know sizes and scalars.
pub fn specialize(seed: u64) -> &'static str {
    ["eager", "on", "off", "eager", "on"][(seed / 4 % 5) as usize]
}

/// The variables for a process that runs seeds with this value.
pub fn specialize_environment(setting: &str) -> Vec<(&'static str, String)> {
    let mut variables = vec![("CLINKER_SPECIALIZE", setting.to_owned())];
    if setting == "eager" {
        // Some optimisations wait for a range that fills the device, which would take too long to evaluate.
        variables.push(("CLINKER_MASK", env::var("CLINKER_MASK").unwrap_or_default() + ",units"));
    }
    variables
}
