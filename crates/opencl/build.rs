//! Links the library so that it can stand in for the system's `libOpenCL.so.1`.

use std::{
    env,
    ffi::OsStr,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    process::Command,
};

fn main() {
    println!("cargo::rerun-if-changed=versions.map");
    println!("cargo::rustc-check-cfg=cfg(symbol_versions)");
    println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libOpenCL.so.1");
    link_soname();
    // As an ICD, our dispatch table must reach our functions and not the loader's of the same names.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-Bsymbolic-functions");
    // The disk cache tells builds of Clinker apart by this.
    println!("cargo::rustc-link-arg-cdylib=-Wl,--build-id");
    // Our threads outlive `dlclose`.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
    // Only lld accepts a second version script beside rustc's.
    let Some(lld_dir) = find_lld() else {
        return println!(
            "cargo::warning=without ld.lld the library has no symbol versions, so programs will warn of that"
        );
    };
    println!("cargo::rustc-cfg=symbol_versions");
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/versions.map");
    // A cross-compiler looks for a linker of that plain name only where `-B` says.
    for argument in [
        &format!("-B{}", lld_dir.display()),
        "-fuse-ld=lld",
        "-Xlinker",
        &format!("--version-script={script}"),
    ] {
        println!("cargo::rustc-link-arg-cdylib={argument}");
    }
}

/// The directory of the `ld.lld` that comes with Rust, or else of the system's.
fn find_lld() -> Option<PathBuf> {
    let host_libraries =
        Command::new(env::var_os("RUSTC")?).args(["--print", "target-libdir"]).output().ok()?;
    let own =
        Path::new(OsStr::from_bytes(host_libraries.stdout.trim_ascii_end())).with_file_name("bin/gcc-ld");
    let path = env::var_os("PATH").unwrap_or_default();
    [own].into_iter().chain(env::split_paths(&path)).find(|dir| dir.join("ld.lld").exists())
}

/// Programs ask for the soname, so `LD_LIBRARY_PATH` only finds the library if it has that name too.
fn link_soname() {
    let out_dir = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it"));
    let profile_dir = out_dir.ancestors().nth(3).expect("it is PROFILE/build/PACKAGE/out");
    match std::os::unix::fs::symlink("libOpenCL.so", profile_dir.join("libOpenCL.so.1")) {
        Err(error) if error.kind() != std::io::ErrorKind::AlreadyExists => {
            println!("cargo::warning=cannot make the link libOpenCL.so.1: {error}");
        }
        _ => {}
    }
}
