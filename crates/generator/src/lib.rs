//! Makes a fully defined kernel and its launches from a seed, and works out their results with an interpreter.
//! The differential tester and `clinker verify` compare a device with those.

mod case;
mod code;
mod evaluate;
mod features;
mod file_test;
mod generate;
mod launch;
mod number;
mod run;
mod shrink;
mod variants;

pub use case::{Case, whole};
pub use code::Code;
pub use features::{Feature, Features};
pub use file_test::file_test;
pub use generate::{FIRST_SMALL_SEED, build_options};
pub use launch::{Input, Output, Trial, first_difference, inputs};
pub use run::run;
pub use shrink::shrink;
pub use variants::{specialize, specialize_environment};
