//! Links the library so that it can stand in for the system's `libOpenCL.so.1`.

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
    // Only lld accepts a second version script beside rustc's, and it is the default on this target alone.
    if std::env::var("TARGET").is_ok_and(|target| target == "x86_64-unknown-linux-gnu") {
        println!("cargo::rustc-cfg=symbol_versions");
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/versions.map");
        println!("cargo::rustc-link-arg-cdylib=-Xlinker");
        println!("cargo::rustc-link-arg-cdylib=--version-script={script}");
    }
}

/// Programs ask for the soname, so `LD_LIBRARY_PATH` only finds the library if it has that name too.
fn link_soname() {
    let out_dir = std::path::PathBuf::from(std::env::var_os("OUT_DIR").expect("cargo sets it"));
    let profile_dir = out_dir.ancestors().nth(3).expect("it is PROFILE/build/PACKAGE/out");
    match std::os::unix::fs::symlink("libOpenCL.so", profile_dir.join("libOpenCL.so.1")) {
        Err(error) if error.kind() != std::io::ErrorKind::AlreadyExists => {
            println!("cargo::warning=cannot make the link libOpenCL.so.1: {error}");
        }
        _ => {}
    }
}
