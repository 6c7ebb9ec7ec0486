//! What is in the matrix: drivers, file tests, and the programs whose figures are recorded.

use std::fs;

use clinker_examples::Fallible;
use walkdir::WalkDir;

use crate::root;

/// A driver with one model of GPU.
#[derive(Clone, Copy)]
pub struct Driver {
    pub name: &'static str,
    /// Its name for `scripts/on-driver`.
    pub gpu: &'static str,
    /// It is in the short form.
    pub is_quick: bool,
    /// The same chip for clang's own AMD target, and the most instructions that we may have for each of clang's.
    pub clang: Option<(&'static str, f64)>,
}

const fn driver(name: &'static str, gpu: &'static str) -> Driver {
    Driver { name, gpu, is_quick: false, clang: None }
}

const fn quick(driver: Driver) -> Driver {
    Driver { is_quick: true, ..driver }
}

const fn amd(name: &'static str, gpu: &'static str, chip: &'static str, most: f64) -> Driver {
    Driver { clang: Some((chip, most)), ..driver(name, gpu) }
}

pub const DRIVERS: [Driver; 16] = [
    amd("radv-polaris", "radv:polaris10", "gfx803", 1.25),
    amd("radv-vega", "radv:vega10", "gfx900", 1.2),
    quick(amd("radv-rdna2", "radv:navi21", "gfx1030", 1.2)),
    driver("anv-gen9", "anv:5917"),
    quick(driver("anv-xe", "anv:9a49")),
    driver("anv-arc", "anv:56a0"),
    driver("anv-xe2", "anv:64a0"),
    quick(driver("turnip-610", "turnip:610")),
    driver("turnip-630", "turnip:630"),
    quick(driver("turnip-750", "turnip:750")),
    quick(driver("honeykrisp-m1", "honeykrisp:m1")),
    quick(driver("nvk-turing", "nvk:162")),
    driver("panvk-g52", "panvk:7402"),
    driver("panvk-g610", "panvk:a867"),
    driver("v3dv-pi4", "v3dv:42"),
    driver("v3dv-pi5", "v3dv:71"),
];

impl Driver {
    /// Debian builds it only for arm64, so it runs under qemu.
    pub fn is_aarch64(&self) -> bool {
        ["panvk:", "v3dv:"].iter().any(|name| self.gpu.starts_with(name))
    }
}

/// A file that is compiled for its figures.
pub struct Program {
    pub path: String,
    pub options: &'static str,
    /// Tells its kernels from those of the same file with other options.
    pub suffix: &'static str,
}

impl Program {
    /// What a kernel of it is called among all the figures.
    pub fn label(&self, kernel: &str) -> String {
        format!("{kernel}{}", self.suffix)
    }

    pub fn is_benchmark(&self) -> bool {
        self.path.starts_with("examples/")
    }
}

/// The benchmark's kernels, with the options that it gives them, and some that show one thing each.
pub fn programs(is_quick: bool, has_doubles: bool) -> Vec<Program> {
    const DOUBLE: &str = "-DT=double";
    let single =
        Program { path: "tests/drivers/kernels/single-operations.cl".into(), options: "", suffix: "" };
    let benchmarks = [
        ("kernels/algebra", "-DT=float", ""),
        ("kernels/algebra", DOUBLE, "/double"),
        ("kernels/habits", "", ""),
        ("kernels/hashes", "", ""),
        ("kernels/maths", "-DT=float", ""),
        ("kernels/maths", DOUBLE, "/double"),
        ("kernels/peaks", "-DT=float", ""),
        ("kernels/peaks", DOUBLE, "/double"),
        ("kernels/pictures", "", ""),
        ("kernels/sequences", "", ""),
        ("kernels/simulation", "", ""),
        ("programs/byte_counts", "", ""),
        ("programs/filter", "-DTAPS=9 -DGROUP=128 -DEACH=4", ""),
        ("programs/life", "", ""),
        ("programs/option_pricing", "", ""),
    ];
    let chosen = benchmarks.into_iter().filter(|&(_, options, _)| has_doubles || options != DOUBLE);
    let chosen = chosen.take(if is_quick { 1 } else { usize::MAX });
    let program =
        |(name, options, suffix)| Program { path: format!("examples/bench/{name}.cl"), options, suffix };
    chosen.map(program).chain([single]).collect()
}

/// The file tests. The short form has those of one operation each.
pub fn test_files(is_quick: bool) -> Fallible<Vec<String>> {
    let dir = root().join(if is_quick { "tests/kernels/basics" } else { "tests/kernels" });
    let mut files = Vec::new();
    for entry in WalkDir::new(dir).sort_by_file_name() {
        let path = entry?.into_path();
        if path.extension().is_some_and(|kind| kind == "cl" || kind == "spvasm") {
            files.push(path.strip_prefix(root())?.to_string_lossy().into_owned());
        }
    }
    Ok(files)
}

/// The file tests that are known to stall or crash a driver's own compiler.
pub fn known_faults(driver: &Driver) -> Fallible<Vec<String>> {
    let text = fs::read_to_string(root().join("tests/drivers/expected/faults.txt"))?;
    let rows = text.lines().filter(|line| !line.starts_with('#')).map(str::split_whitespace);
    let ours = rows
        .filter_map(|mut words| words.next().filter(|name| driver.name.starts_with(name)).and(words.next()));
    Ok(ours.map(|file| format!("tests/kernels/{file}")).collect())
}
