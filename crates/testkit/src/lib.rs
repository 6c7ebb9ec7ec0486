//! Tests with known answers that need only an OpenCL device. The end-to-end tests and `clinker verify` run them.

pub mod accuracy;
pub mod files;
pub mod model;
pub mod raw;
pub mod worker;

use serde::{Deserialize, Serialize};

/// How a test ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Outcome {
    /// With anything that it measured or left out.
    Passed(String),
    /// The device cannot run it, for this reason.
    Skipped(String),
    /// A result was wrong, or there was none.
    Failed {
        /// What was seen.
        symptom: String,
        /// What must be wrong with the device, if the test isolates that.
        cause: Option<String>,
    },
}

impl Outcome {
    /// A failure of unknown cause.
    pub fn failed(symptom: impl ToString) -> Outcome {
        Outcome::Failed { symptom: symptom.to_string(), cause: None }
    }
}
