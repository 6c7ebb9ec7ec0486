//! The yardstick for AMD: what clang's own target makes of the benchmark's kernels.

use std::{env::consts::ARCH, process::Command};

use clinker_examples::Fallible;

use crate::{
    figures::{Figures, mean},
    matrix::Program,
    root,
};

/// The geometric mean of the ratios of our instructions to clang's, and a line for each kernel.
pub fn compare(chip: &str, programs: &[Program], ours: &Figures) -> Fallible<(f64, String)> {
    let (mut ratios, mut table) = (Vec::new(), String::new());
    for program in programs.iter().filter(|program| program.is_benchmark()) {
        for (kernel, theirs) in instructions(&assembly(chip, program)?) {
            let label = program.label(kernel);
            let Some(ours) = ours.instructions(&label) else { continue };
            ratios.push(ours as f64 / theirs as f64);
            table += &format!("    {label:28}{ours:8}{theirs:8}\n");
        }
    }
    if ratios.is_empty() {
        return Err("clang's assembly has none of the kernels".into());
    }
    Ok((mean(&ratios), table))
}

/// With ROCm's built-in functions, every call inlined, and sub-groups of 64 as RADV has them.
fn assembly(chip: &str, program: &Program) -> Fallible<String> {
    let output = Command::new("clang-15")
        .args(["-target", "amdgcn-amd-amdhsa", "-mwavefrontsize64", "-O3", "-S", "-o", "-"])
        .args(["-mllvm", "-amdgpu-function-calls=false", "-mllvm", "-amdgpu-early-inline-all"])
        .args([
            format!("-mcpu={chip}"),
            format!("--rocm-device-lib-path=/usr/lib/{ARCH}-linux-gnu/amdgcn/bitcode"),
        ])
        // clang leaves this to ROCm's runtime.
        .arg("-D__IMAGE_SUPPORT__")
        .args(program.options.split_whitespace())
        .arg(root().join(&program.path))
        .output()?;
    if !output.status.success() {
        return Err(
            format!("clang, with rocm-device-libs: {}", String::from_utf8_lossy(&output.stderr)).into()
        );
    }
    Ok(String::from_utf8(output.stdout)?)
}

/// Each function's name and length. Its lines are labels, directives, comments or indented instructions.
fn instructions(assembly: &str) -> Vec<(&str, usize)> {
    let functions = assembly.split("; -- Begin function ").skip(1).filter_map(|text| text.split_once('\n'));
    let is_instruction =
        |line: &&str| line.strip_prefix('\t').is_some_and(|rest| rest.starts_with(char::is_alphabetic));
    let count = |body: &str| {
        body.lines().take_while(|line| !line.starts_with(".Lfunc_end")).filter(is_instruction).count()
    };
    functions.map(|(name, body)| (name, count(body))).collect()
}
