//! Compiles the executor's own shaders to SPIR-V.

use std::{env, error::Error, fs, path::PathBuf};

use naga::{back::spv, front::wgsl, valid};

fn main() -> Result<(), Box<dyn Error>> {
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?);
    for name in ["copy_box", "fill", "long_loop"] {
        let path = format!("../../shaders/{name}.wgsl");
        println!("cargo::rerun-if-changed={path}");
        let source = fs::read_to_string(&path)?;
        let module = wgsl::parse_str(&source).map_err(|error| error.emit_to_string(&source))?;
        let info = valid::Validator::new(valid::ValidationFlags::all(), valid::Capabilities::IMMEDIATES)
            .validate(&module)?;
        let options = spv::Options {
            lang_version: (1, 3),
            flags: spv::WriterFlags::empty(),
            force_loop_bounding: false,
            ..spv::Options::default()
        };
        let words = spv::write_vec(&module, &info, &options, None)?;
        fs::write(out.join(format!("{name}.rs")), format!("&{words:?}"))?;
    }
    Ok(())
}
