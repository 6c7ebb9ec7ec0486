//! The child process: builds and launches whatever it is sent, on one device that it keeps open.

use std::{
    path::Path,
    time::{Duration, Instant},
};

use clinker_examples::{Fallible, Session};
use clinker_generator::{Input, Output, run};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Request {
    pub source: String,
    pub options: String,
    /// Each kernel's name and launches.
    pub kernels: Vec<(String, Vec<Input>)>,
}

#[derive(Serialize, Deserialize)]
pub struct Reply {
    /// For each launch of each kernel.
    pub outputs: Vec<Vec<Output>>,
    pub building: Duration,
    pub launching: Duration,
}

/// Answers requests until there are no more, or a call fails.
pub fn serve(library: &Path) -> Fallible {
    let cl = Session::open(library)?;
    clinker_testkit::worker::serve(|Request { source, options, kernels }| {
        let start = Instant::now();
        let program = cl.context.build(source, &options)?;
        let building = start.elapsed();
        let outputs = kernels.into_iter().map(|(name, inputs)| run(&cl, &program.kernel(&name)?, inputs));
        let outputs = outputs.collect::<Fallible<_>>()?;
        Ok(Reply { outputs, building, launching: start.elapsed() - building })
    })
}
