//! Compiles each OpenCL C file in `shaders/builtins` into a module of the built-in library, and the probes.

use std::{
    env,
    error::Error,
    fs,
    path::{Path, PathBuf},
    process::ExitCode,
};

use clinker_frontend::{Compiler, Dialect, Options, Request, Stage};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const SOURCES: &str = "../../shaders/builtins";
const PROBES: &str = "../../shaders/probes.cl";

fn main() -> ExitCode {
    let built = build();
    Compiler::unload();
    match built {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("cannot build the library of built-in functions:\n{error}");
            ExitCode::FAILURE
        }
    }
}

/// Writes the modules to `OUT_DIR`, and an array of them to `modules.rs` there.
fn build() -> Result<()> {
    println!("cargo::rerun-if-changed={SOURCES}");
    println!("cargo::rerun-if-changed={PROBES}");
    for name in ["CLINKER_CLANG", "CLINKER_LLVM_SPIRV"] {
        println!("cargo::rerun-if-env-changed={name}");
    }
    let mut sources = fs::read_dir(SOURCES)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    sources.retain(|path| path.extension().is_some_and(|extension| extension == "cl"));
    sources.sort();
    let modules = sources.iter().map(|path| compile(path)).collect::<Result<Vec<_>>>()?;

    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?);
    fs::write(out.join("probes.spv"), compile(Path::new(PROBES))?)?;
    let mut list = String::new();
    for (index, module) in modules.iter().enumerate() {
        fs::write(out.join(format!("{index}.spv")), module)?;
        list += &format!("include_bytes!(\"{index}.spv\"),");
    }
    Ok(fs::write(out.join("modules.rs"), format!("&[{list}]"))?)
}

fn compile(path: &Path) -> Result<Vec<u8>> {
    // The error terms of the maths functions depend on which operations round.
    let source = format!("#pragma OPENCL FP_CONTRACT OFF\n#include \"{}\"\n", path.display());
    let dialect = Dialect {
        opencl_version: 120,
        extensions: vec!["cl_khr_fp16".into(), "cl_khr_fp64".into()],
        features: vec!["__opencl_c_images".into()],
        ..Dialect::default()
    };
    let options =
        Options::parse(b"-cl-std=CL1.2 -I.", Stage::Compile).map_err(|error| format!("{error:?}"))?;
    let source = [source.into()];
    let request = Request::new(&source, &options, &dialect);
    let compiled = Compiler::system()?.compile(&request)?;
    compiled.log.lines().for_each(|line| println!("cargo::warning={line}"));
    Ok(compiled.spirv)
}
