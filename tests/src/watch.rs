//! Watches what a process hands to Vulkan, with spirv-val and the validation layer.

use std::{
    collections::BTreeSet,
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

/// Whether `CLINKER_TEST_SKIP` leaves a check out.
pub fn skips(check: &str) -> bool {
    env::var("CLINKER_TEST_SKIP").is_ok_and(|checks| checks.split(',').any(|skipped| skipped == check))
}

/// The variables that make a process leave its modules and validation messages in a directory.
pub fn watching_environment(dir: &Path) -> Vec<(&'static str, PathBuf)> {
    fs::create_dir_all(dir.join("modules")).unwrap();
    let mut variables = vec![("CLINKER_DUMP", dir.join("modules")), ("CLINKER_CACHE_DIR", dir.join("cache"))];
    let mut layers = Vec::new();
    if !skips("validation-layer") {
        layers.push("VK_LAYER_KHRONOS_validation");
        variables.extend([
            ("VK_KHRONOS_VALIDATION_VALIDATE_SYNC", "true".into()),
            ("VK_KHRONOS_VALIDATION_REPORT_FLAGS", "error,warn".into()),
            // With NVIDIA's driver this comes at start-up, about a video function that Clinker never asks for.
            ("VK_KHRONOS_VALIDATION_MESSAGE_ID_FILTER", "WARNING-vkGetDeviceProcAddr-device".into()),
            ("VK_KHRONOS_VALIDATION_DEBUG_ACTION", "VK_DBG_LAYER_ACTION_LOG_MSG".into()),
            ("VK_KHRONOS_VALIDATION_LOG_FILENAME", dir.join("validation.log")),
        ]);
    }
    if env::var_os("CLINKER_TEST_PROFILE").is_some() {
        layers.push(clinker_layer::NAME);
        variables.push(("VK_ADD_LAYER_PATH", clinker_layer::install(dir)));
    }
    variables.push(("VK_INSTANCE_LAYERS", layers.join(":").into()));
    variables
}

/// Checks that this process, which has opened a device, has the validation layer. The Vulkan loader carries on in
/// silence when it cannot load a layer that the environment names.
pub fn assert_validated() {
    assert!(
        skips("validation-layer")
            || fs::read_to_string("/proc/self/maps").unwrap().contains("libVkLayer_khronos_validation"),
        "the Vulkan validation layer did not load: run `make test`, or set CLINKER_TEST_SKIP=validation-layer"
    );
}

/// How much of a watched directory has been checked.
#[derive(Default)]
pub struct Seen {
    modules: BTreeSet<PathBuf>,
    log_bytes: usize,
}

impl Seen {
    /// Nothing yet.
    pub const fn new() -> Seen {
        Seen { modules: BTreeSet::new(), log_bytes: 0 }
    }

    /// New validation messages, and spirv-val's complaints about new modules.
    pub fn new_problems(&mut self, dir: &Path) -> String {
        let log = fs::read(dir.join("validation.log")).unwrap_or_default();
        let mut problems = String::from_utf8_lossy(log.get(self.log_bytes..).unwrap_or(&log)).into_owned();
        self.log_bytes = log.len();
        if skips("spirv-val") {
            return problems;
        }
        for entry in fs::read_dir(dir.join("modules")).unwrap() {
            let path = entry.unwrap().path();
            if path.extension().is_some_and(|ext| ext == "spv") && self.modules.insert(path.clone()) {
                problems += &validate(&path);
            }
        }
        problems
    }
}

fn validate(module: &Path) -> String {
    let run = Command::new("spirv-val").args(["--target-env", "vulkan1.2"]).arg(module).output();
    match run {
        Ok(output) if output.status.success() => String::new(),
        Ok(output) => format!("{}: {}", module.display(), String::from_utf8_lossy(&output.stderr)),
        Err(error) => {
            format!("cannot run spirv-val ({error}): run `make test`, or set CLINKER_TEST_SKIP=spirv-val\n")
        }
    }
}
