//! Links the library so that it can stand in for the system's `libOpenCL.so.1`.

fn main() {
    println!("cargo::rerun-if-changed=versions.map");
    println!("cargo::rustc-check-cfg=cfg(symbol_versions)");
    println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libOpenCL.so.1");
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
