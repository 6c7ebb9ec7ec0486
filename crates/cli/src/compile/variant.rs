//! Which variant of a kernel is shown.

use clinker_client::Fallible;
use clinker_runtime::specialize;
use clinker_translator::{ArgKind, Facts, KernelInfo, SpecConstant};

/// What the variant assumes. With none of these it is the one that a build makes.
#[derive(clap::Args, Default, PartialEq)]
#[group(skip)]
pub struct Options {
    /// Show the variant that assumes nothing of its launches
    #[arg(long, conflicts_with_all = ["group_size", "global_size", "args"])]
    general: bool,
    /// Show the variant for this work-group size
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = size)]
    group_size: Option<[u32; 3]>,
    /// Show the variant for this global size
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = size)]
    global_size: Option<[u32; 3]>,
    /// Show the variant for this value of an integer argument, given by name or index
    #[arg(long = "arg", value_name = "NAME=VALUE")]
    args: Vec<String>,
}

fn size(text: &str) -> Result<[u32; 3], &'static str> {
    let (mut size, mut parts) = ([1; 3], text.split(','));
    for (extent, part) in size.iter_mut().zip(&mut parts) {
        let number = part.trim().parse().ok().filter(|number| (1..1 << 31).contains(number));
        *extent = number.ok_or("each dimension is a number from 1 to 2147483647")?;
    }
    parts.next().map_or(Ok(size), |_| Err("there are at most three dimensions"))
}

impl Options {
    /// The facts to translate a kernel for.
    pub fn facts(&self, info: &KernelInfo) -> Fallible<Facts> {
        if self.general {
            return Ok(Facts::default());
        }
        if *self == Options::default() {
            return Ok(specialize::build_facts(info));
        }
        let Options { group_size, global_size, .. } = *self;
        if let (Some(group), Some(global)) = (group_size, global_size)
            && (0..3).any(|axis| global[axis] % group[axis] != 0)
        {
            return Err("--group-size must divide --global-size".into());
        }
        if let Some(required) =
            info.required_group_size.filter(|&size| group_size.is_some_and(|ours| ours != size))
        {
            return Err(format!("kernel {} requires a work-group size of {required:?}", info.name).into());
        }
        let mut facts = Facts { group_size, global_size, ..specialize::likely_facts(info) };
        for setting in &self.args {
            let (index, bits) = scalar(info, setting).map_err(|why| format!("--arg {setting}: {why}"))?;
            facts.args[index].value = Some(bits);
        }
        Ok(facts)
    }
}

/// The index of the argument that a setting names, and the bits of its value.
fn scalar(info: &KernelInfo, setting: &str) -> Fallible<(usize, u64)> {
    let (name, value) = setting.split_once('=').ok_or("this is not NAME=VALUE")?;
    let named = info.args.iter().position(|arg| arg.name.as_deref() == Some(name));
    let Some(index) = named.or(name.parse().ok()).filter(|&index| index < info.args.len()) else {
        return Err(format!("kernel {} has no such argument; --kernel chooses one kernel", info.name).into());
    };
    let arg = &info.args[index];
    let is_float = matches!(arg.type_name.as_deref(), Some("half" | "float" | "double"));
    let (ArgKind::Value { size: size @ (1 | 2 | 4 | 8) }, false) = (arg.kind, is_float) else {
        return Err("only integer scalars are specialised".into());
    };
    let bits = super::bits_of(SpecConstant { id: 0, size: size as usize, float: false }, value);
    Ok((index, bits.ok_or_else(|| format!("the argument is a {}-bit integer", 8 * size))?))
}
