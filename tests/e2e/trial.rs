//! Runs the programs of `tests/trials`.

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::Duration,
};

use tempfile::TempDir;
use wait_timeout::ChildExt;

use crate::harness::library_path;

/// A directory with a cache, a place for temporary files, and the test layer's manifest.
pub struct Trials {
    dir: TempDir,
    layers: PathBuf,
}

impl Trials {
    pub fn new() -> Trials {
        let dir = tempfile::tempdir().unwrap();
        fs::create_dir(dir.path().join("tmp")).unwrap();
        Trials { layers: clinker_layer::install(dir.path()), dir }
    }

    pub fn cache(&self) -> PathBuf {
        self.dir.path().join("cache")
    }

    /// A trial, above the test layer and with no checker, so that it starts quickly.
    pub fn command(&self, trial: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_clinker-trials"));
        command.arg(library_path()).args(trial.split(' '));
        for name in ["CLINKER_DUMP", "CLINKER_LOG", "CLINKER_CACHE_SIZE"] {
            command.env_remove(name);
        }
        command.env("VK_ADD_LAYER_PATH", &self.layers).env("VK_INSTANCE_LAYERS", clinker_layer::NAME);
        command.env("CLINKER_CACHE_DIR", self.cache()).env("TMPDIR", self.dir.path().join("tmp"));
        command
    }

    /// Whether any temporary file is left, or any process that a trial started.
    pub fn have_left_something(&self) -> bool {
        let temporary = self.dir.path().join("tmp");
        !files_in(&temporary).is_empty() || processes_marked(temporary.to_str().unwrap()) != 0
    }
}

/// The standard output of a trial that ends in time, succeeds and has no complaint; else what went wrong.
pub fn outcome(command: &mut Command) -> Result<String, String> {
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let in_time = child.wait_timeout(Duration::from_secs(300)).unwrap().is_some();
    child.kill().unwrap();
    let output = child.wait_with_output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    if output.status.success() && stderr.is_empty() {
        return Ok(stdout);
    }
    let ending = if in_time { output.status.to_string() } else { "hung".into() };
    Err(format!("{:?}: {ending}\n{stdout}{stderr}", command.get_args().skip(1).collect::<Vec<_>>()))
}

/// The standard output of a trial that must succeed.
pub fn passes(command: &mut Command) -> String {
    outcome(command).unwrap_or_else(|why| panic!("{why}"))
}

pub fn files_in(dir: &Path) -> Vec<PathBuf> {
    fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path()).collect()
}

/// The processes whose environment has a marker.
pub fn processes_marked(marker: &str) -> usize {
    let environments =
        files_in(Path::new("/proc")).into_iter().filter_map(|dir| fs::read(dir.join("environ")).ok());
    environments.filter(|bytes| String::from_utf8_lossy(bytes).contains(marker)).count()
}
