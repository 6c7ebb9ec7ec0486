//! `clinker compile`: builds a program as `clBuildProgram` would, for the first device.

mod show;
mod stats;
mod variant;

use std::{
    fs::{self, File},
    io::{self, Read, Write},
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::{Path, PathBuf},
    sync::Arc,
};

use clap::{ValueHint, builder::PossibleValuesParser};
use clinker_client::Fallible;
use clinker_runtime::{Binary, Context, Device, Platform, Program, process::printable};
use clinker_translator::{Module, SpecConstant, limits::MODULE_BYTES, pass_names};

#[derive(clap::Args)]
pub struct Options {
    /// OpenCL C, SPIR-V (named *.spv), or a program binary (named *.bin)
    #[arg(value_hint = ValueHint::FilePath)]
    file: PathBuf,
    /// Where to write the binary [default: FILE.bin, unless something is shown]
    #[arg(short, long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    output: Option<PathBuf>,
    /// Build options, as for clBuildProgram
    #[arg(long, default_value = "", hide_default_value = true, allow_hyphen_values = true)]
    options: String,
    /// Set a specialization constant of a SPIR-V module
    #[arg(short, long = "spec", value_name = "ID=VALUE")]
    spec_values: Vec<String>,
    /// Show how each kernel's arguments are passed
    #[arg(long)]
    layout: bool,
    /// Show each kernel's IR after a pass
    #[arg(long, value_name = "PASS", value_parser = PossibleValuesParser::new(pass_names()))]
    ir: Vec<String>,
    /// Show each kernel's Vulkan SPIR-V
    #[arg(long)]
    spirv: bool,
    /// Show each kernel's instructions, registers and spills, as the driver's compiler counts them
    #[arg(long)]
    stats: bool,
    /// Show only this kernel
    #[arg(short, long, value_name = "NAME")]
    kernel: Option<String>,
    #[command(flatten)]
    variant: variant::Options,
}

pub fn run(options: Options) -> Fallible {
    let bytes =
        read(&options.file).map_err(|error| format!("cannot read {}: {error}", options.file.display()))?;
    let shows = options.layout || options.spirv || options.stats || !options.ir.is_empty();
    if options.kernel.is_some() && !shows {
        return Err("--kernel needs --layout, --ir, --spirv or --stats; a binary has every kernel".into());
    }
    if options.variant != variant::Options::default() && !shows {
        return Err(
            "choosing a variant needs --layout, --ir, --spirv or --stats; a binary serves every launch"
                .into(),
        );
    }
    let output = options.output.clone().or_else(|| (!shows).then(|| options.file.with_extension("bin")));
    if let Some(output) = &output
        && identity(output) == identity(&options.file)
    {
        return Err(format!("{} is the input; name another output with -o", output.display()).into());
    }
    let device =
        Platform::get().devices().next().ok_or("there is no device to compile for; see `clinker doctor`")?;
    let binary = build(&options, device, bytes)?;
    if let Some(output) = output {
        fs::write(&output, binary.encode())
            .map_err(|error| format!("cannot write {}: {error}", output.display()))?;
    }
    if shows { show::kernels(device, &binary.link(device)?, &options) } else { Ok(()) }
}

fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if File::open(path)?.take(MODULE_BYTES as u64 + 1).read_to_end(&mut bytes)? > MODULE_BYTES {
        return Err(io::Error::other(format!(
            "it is larger than {}",
            crate::text::bytes(MODULE_BYTES as u64)
        )));
    }
    Ok(bytes)
}

fn identity(path: &Path) -> Option<(u64, u64)> {
    fs::metadata(path).ok().map(|status| (status.dev(), status.ino()))
}

fn build(options: &Options, device: &'static Device, bytes: Vec<u8>) -> Fallible<Arc<Binary>> {
    let (path, context) = (&options.file, Context::new(&[device], Vec::new(), None)?);
    let unfit = |error: clinker_runtime::Error| format!("{}: {}", path.display(), error.reason());
    let mut build_options = options.options.clone().into_bytes();
    let program = match path.extension().map(OsStrExt::as_bytes) {
        Some(b"spv") => Program::from_il(context, &bytes).map_err(unfit)?,
        Some(b"bin") => {
            Program::from_binaries(context, vec![(device, Binary::decode(&bytes).map_err(unfit)?)])
        }
        _ => {
            // Messages then name the file, and its includes are found beside it.
            let name: String =
                path.as_os_str().as_bytes().iter().map(|byte| format!("\\{byte:03o}")).collect();
            let dir = path.parent().unwrap_or(path).join(".");
            build_options.extend(b" -I");
            build_options.extend(shlex::bytes::try_quote(dir.as_os_str().as_bytes())?.iter());
            Program::from_source(context, vec![format!("#line 1 \"{name}\"\n").into(), bytes])
        }
    };
    for setting in &options.spec_values {
        specialize(&program, setting).map_err(|why| format!("--spec {setting}: {why}"))?;
    }
    let built = program.build(&[], &build_options);
    let build = program.build_for(device)?;
    io::stderr().write_all(printable(&build.log).as_bytes())?;
    built.map_err(|_| format!("{} did not build", path.display()))?;
    Ok(build.binary.expect("a successful build has a binary"))
}

fn specialize(program: &Program, setting: &str) -> Fallible {
    let module = Module::parse(program.il().ok_or("only SPIR-V has specialization constants")?)?;
    let (id, value) = setting.split_once('=').ok_or("this is not ID=VALUE")?;
    let declared = module.spec_constants();
    let Some(&constant) = declared.iter().find(|constant| id.parse() == Ok(constant.id)) else {
        let ids: Vec<_> = declared.iter().map(|constant| constant.id).collect();
        return Err(format!("the module's ids are {ids:?}").into());
    };
    let kind = if constant.float { "float" } else { "integer" };
    let bits = bits_of(constant, value)
        .ok_or_else(|| format!("the constant is a {}-bit {kind}", constant.size * 8))?;
    Ok(program.set_spec_constant(constant.id, constant.size, || Ok(bits.to_le_bytes().into()))?)
}

/// The bits of a value as the constant's type. SPIR-V's integers have no sign, so either range will do.
fn bits_of(constant: SpecConstant, text: &str) -> Option<u64> {
    match (constant.float, constant.size) {
        (true, size) => {
            let wide: f64 = text.parse().ok()?;
            let (half, single) = (half::f16::from_f64(wide), text.parse::<f32>().ok()?);
            let (bits, is_infinite) = match size {
                2 => (half.to_bits().into(), half.is_infinite()),
                4 => (single.to_bits().into(), single.is_infinite()),
                8 => (wide.to_bits(), wide.is_infinite()),
                _ => return None,
            };
            // Infinity may be asked for by name, but a number that overflows does not fit.
            (!is_infinite || !text.contains(|c: char| c.is_ascii_digit())).then_some(bits)
        }
        (false, size @ 1..=8) => {
            let number = match (text.parse::<bool>(), text.strip_prefix("0x")) {
                (Ok(truth), _) => truth.into(),
                (_, Some(digits)) => i128::from_str_radix(digits, 16).ok()?,
                _ => text.parse().ok()?,
            };
            let count = 1i128 << (8 * size);
            (-count / 2..count).contains(&number).then(|| number.rem_euclid(count) as u64)
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_take_the_type_of_their_constant() {
        let bits = |float, size, text| bits_of(SpecConstant { id: 0, size, float }, text);
        assert_eq!(bits(true, 4, "2"), Some(0x4000_0000));
        assert_eq!(bits(true, 2, "-1"), Some(0xbc00));
        assert_eq!(bits(true, 4, "-inf"), Some(0xff80_0000));
        assert_eq!([bits(true, 2, "70000"), bits(true, 4, "1e99"), bits(true, 8, "1e999")], [None; 3]);
        assert_eq!(bits(false, 2, "-1"), Some(0xffff));
        assert_eq!(bits(false, 8, "0xffffffffffffffff"), Some(u64::MAX));
        assert_eq!(bits(false, 1, "true"), Some(1));
        assert_eq!([bits(false, 1, "256"), bits(false, 1, "-129"), bits(false, 4, "2.5")], [None; 3]);
    }
}
