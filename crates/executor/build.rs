//! Compiles the executor's own shaders to SPIR-V, as Rust expressions.

use std::{env, error::Error, fs, path::PathBuf};

use naga::{back::spv, front::wgsl, valid};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?);
    for name in ["copy_box", "copy_vectors", "fill", "long_loop"] {
        fs::write(out.join(format!("{name}.rs")), compile(&read(name)?)?)?;
    }
    let template = read("copy_pixels")?;
    let mut variants = Vec::new();
    for (bytes, format) in
        [(1, "r8uint"), (2, "r16uint"), (4, "r32uint"), (8, "rg32uint"), (16, "rgba32uint")]
    {
        for (kind, position) in [("2d_array", "at.xy, at.z"), ("3d", "at")] {
            variants.push(compile(&format!(
                "{template}
                const PIXEL_BYTES = {bytes}u;
                alias Image = texture_storage_{kind}<{format}, read_write>;
                fn load_pixel(at: vec3<u32>) -> vec4<u32> {{ return textureLoad(image, {position}); }}
                fn store_pixel(at: vec3<u32>, value: vec4<u32>) {{ textureStore(image, {position}, value); }}"
            ))?);
        }
    }
    Ok(fs::write(out.join("copy_pixels.rs"), format!("[{}]", variants.join(",")))?)
}

fn read(name: &str) -> Result<String> {
    let path = format!("../../shaders/{name}.wgsl");
    println!("cargo::rerun-if-changed={path}");
    Ok(fs::read_to_string(path)?)
}

/// The shader for work-groups of 128, which is all that Vulkan promises, and for those of 256.
fn compile(source: &str) -> Result<String> {
    let [least, usual] = [128, 256].map(|size| words(&format!("{source} const GROUP_SIZE = {size}u;")));
    Ok(format!("[{}, {}]", least?, usual?))
}

fn words(source: &str) -> Result<String> {
    let module = wgsl::parse_str(source).map_err(|error| error.emit_to_string(source))?;
    let info = valid::Validator::new(valid::ValidationFlags::all(), valid::Capabilities::IMMEDIATES)
        .validate(&module)?;
    let options = spv::Options {
        lang_version: (1, 0),
        flags: spv::WriterFlags::empty(),
        force_loop_bounding: false,
        ..spv::Options::default()
    };
    Ok(format!("&{:?}", spv::write_vec(&module, &info, &options, None)?))
}
