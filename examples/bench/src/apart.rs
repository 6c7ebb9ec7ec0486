//! Times the second library in a process of its own, before the first.
//!
//! Two builds of LLVM can share some symbols and corrupt each other, as lavapipe's and PoCL's do.

use std::{
    collections::BTreeMap,
    env, fs,
    path::Path,
    process::{Command, Stdio},
};

use clinker_examples::Fallible;

use crate::{Options, side::Identity};

/// Each row's times in seconds, by its name.
pub type Samples = BTreeMap<String, Vec<f64>>;

/// Runs the benchmark on one library. A row that fails there says why, and has no samples.
pub fn record(library: &Path, options: &Options) -> Fallible<(Identity, Samples)> {
    let file = tempfile::NamedTempFile::new()?;
    let mut command = Command::new(env::current_exe()?);
    command
        .arg("--library")
        .arg(library)
        .arg("--record")
        .arg(file.path())
        .arg("--python")
        .arg(&options.python);
    command.args(options.loader.then_some("--loader")).args(options.small.then_some("--small"));
    command.args(["--time", &options.time.to_string(), "--"]).args(&options.filters);
    let status = command.stdout(Stdio::null()).status()?;
    let (platform, description, samples) = serde_json::from_slice(&fs::read(file.path())?)
        .map_err(|_| format!("the run on {} ended early, with {status}", library.display()))?;
    Ok((Identity { platform, description }, samples))
}

/// The other end of [`record`].
pub fn save(path: &Path, identity: &Identity, samples: &Samples) -> Fallible {
    Ok(fs::write(path, serde_json::to_vec(&(&identity.platform, &identity.description, samples))?)?)
}
