//! What the end-to-end tests and the differential tester share.

mod children;
mod watch;

pub use children::*;
pub use watch::*;
