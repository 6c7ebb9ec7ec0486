//! Packs the file tests that `clinker verify` runs.

use std::{env, fs, path::Path};

use walkdir::WalkDir;

/// What has no place on a user's machine.
const LEFT_OUT: [&str; 7] = [
    // These never reach the device.
    "build-errors",
    // OpenCL does not promise that they end, and the GPU may be driving a display.
    "control/spin-lock-starts-a-loop.cl",
    "control/spin-locks.cl",
    "control/spin-locks-made-of-loops.cl",
    // Nor does it promise lockstep.
    "calls/work-queue-and-lockstep-around-shared-calls.cl",
    "groups/volatile-load-sees-whose-store-won.cl",
    // It takes half a gibibyte.
    "memory/large-private-arrays-in-turns.cl",
];

fn main() {
    let root = Path::new(&env::var_os("CARGO_MANIFEST_DIR").unwrap()).join("../../tests/kernels");
    println!("cargo::rerun-if-changed=../../tests/kernels");
    for name in LEFT_OUT {
        assert!(root.join(name).exists(), "there is no file test {name} to leave out");
    }
    let mut list = String::new();
    for entry in WalkDir::new(&root).sort_by_file_name() {
        let path = entry.unwrap().into_path();
        let name = path.strip_prefix(&root).unwrap();
        // SPIR-V assembly would need an assembler.
        if path.extension().is_some_and(|kind| kind == "cl")
            && !LEFT_OUT.iter().any(|out| name.starts_with(out))
        {
            list += &format!("({:?}, include_bytes!({path:?})),\n", name.with_extension(""));
        }
    }
    fs::write(Path::new(&env::var_os("OUT_DIR").unwrap()).join("files.rs"), format!("&[\n{list}]")).unwrap();
}
