//! A Vulkan layer that stands between the library under test and the driver. It makes calls fail, counts
//! live objects, kills long jobs, plants bugs in shaders, and makes the device look like the one that `CLINKER_TEST_PROFILE` names.
//!
//! It goes beneath the validation layer, which then holds the library to the lesser device's limits. It
//! serves one driver in a process.

mod bugs;
mod calls;
mod control;
mod dma_buf;
mod loader;
mod memory;
mod profile;
mod shaders;
mod spirv;
mod subnormals;
mod watchdog;

use std::{
    env, fs,
    path::{Path, PathBuf},
};

pub use calls::{CALLS, Call, Fails};
pub use control::{Control, Fault};
pub use profile::{PROFILES, Profile};
pub use watchdog::{Jobs, Kill, Watchdog};

/// The layer's name in `VK_INSTANCE_LAYERS`.
pub const NAME: &str = "VK_LAYER_CLINKER_test";

/// Cargo leaves the layer in `deps`, with the tests and one level below the programs.
fn library_path() -> PathBuf {
    let executable = env::current_exe().unwrap();
    let dir = executable.parent().unwrap();
    dir.join(if dir.ends_with("deps") { "" } else { "deps" }).join("libclinker_layer.so")
}

/// Writes the layer's manifest in a directory, and returns a `VK_ADD_LAYER_PATH` that ends with it.
pub fn install(dir: &Path) -> PathBuf {
    let manifest = format!(
        r#"{{"file_format_version": "1.0.0", "layer": {{
            "name": "{NAME}", "description": "Clinker's tests", "type": "GLOBAL", "library_path": {:?},
            "api_version": "1.4.0", "implementation_version": "1",
            "functions": {{
                "vkGetInstanceProcAddr": "clinker_layer_instance_function",
                "vkGetDeviceProcAddr": "clinker_layer_device_function"
            }}
        }}}}"#,
        library_path()
    );
    let dir = dir.join("layer");
    fs::create_dir_all(&dir).unwrap();
    fs::write(dir.join("manifest.json"), manifest).unwrap();
    let earlier = env::var_os("VK_ADD_LAYER_PATH");
    env::join_paths(earlier.iter().flat_map(env::split_paths).chain([dir])).unwrap().into()
}
