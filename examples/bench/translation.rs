//! Measures the translator alone: the time and peak memory from Kernel SPIR-V to all its shaders.

use std::{
    alloc::{GlobalAlloc, Layout, System},
    fs,
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use clap::Parser;
use clinker_examples::Fallible;
use clinker_frontend::{Compiler, Request, Stage};
use clinker_runtime::{Device, Platform, specialize::build_facts};
use clinker_translator::{Module, Object, Program};

/// Measures the time and peak heap memory of translation, without clang or a driver.
///
/// With no files, it measures a small kernel and generated programs at two sizes.
#[derive(Parser)]
struct Options {
    /// OpenCL C, or Kernel SPIR-V if the name ends in .spv
    files: Vec<PathBuf>,
    /// Build options for the OpenCL C
    #[arg(short, long, default_value = "", allow_hyphen_values = true)]
    options: String,
}

/// Counts the bytes in use.
struct Counting;

static IN_USE: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn count_growth(bytes: usize) {
    PEAK.fetch_max(IN_USE.fetch_add(bytes, Relaxed) + bytes, Relaxed);
}

// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count_growth(layout.size());
        // SAFETY: the caller's promises pass through.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        IN_USE.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller's promises pass through.
        unsafe { System.dealloc(block, layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        IN_USE.fetch_sub(layout.size(), Relaxed);
        count_growth(size);
        // SAFETY: the caller's promises pass through.
        unsafe { System.realloc(block, layout, size) }
    }
}

/// The device to translate for: Clinker's first.
fn device() -> Fallible<&'static Device> {
    Ok(Platform::get().devices().next().ok_or("there is no device to translate for")?)
}

fn compile(source: Vec<u8>, options: &str) -> Fallible<Vec<u8>> {
    let dialect = device()?.dialect();
    let options = clinker_frontend::Options::parse(options.as_bytes(), Stage::Compile)?;
    let request =
        Request { source: &[source], headers: &[], options: &options, dialect: &dialect, line_tables: false };
    Ok(Compiler::system().and_then(|compiler| compiler.compile(&request))?.spirv)
}

/// Translates every kernel as a build does, and says how many there are and how many bytes they make.
fn translate(spirv: &[u8]) -> Fallible<(usize, usize)> {
    let object = Object { module: Arc::new(Module::parse(spirv)?), spec_values: Default::default() };
    let program = Program::link(&[object], device()?.target(), Default::default())?;
    let kernels = program.kernels().len();
    let sizes = (program.kernels().iter().enumerate())
        .map(|(kernel, info)| Ok(4 * program.translate(kernel, &build_facts(info))?.spirv.len()));
    Ok((kernels, sizes.sum::<Fallible<_>>()?))
}

/// Prints a row, and returns the median time.
fn measure(name: &str, spirv: &[u8]) -> Fallible<Duration> {
    let before = IN_USE.load(Relaxed);
    PEAK.store(before, Relaxed);
    let begun = Instant::now();
    let (kernels, output) = translate(spirv)?;
    let (first, peak) = (begun.elapsed(), PEAK.load(Relaxed) - before);

    let mut times = Vec::new();
    while times.len() < 3 || begun.elapsed() < Duration::from_millis(500) {
        let start = Instant::now();
        translate(spirv)?;
        times.push(start.elapsed());
    }
    times.sort();
    let median = times[times.len() / 2];
    let [first_ms, median_ms] = [first, median].map(|time| time.as_secs_f64() * 1e3);
    let (input, output, peak) = (spirv.len() >> 10, output >> 10, peak as f64 / f64::from(1 << 20));
    println!(
        "| {name:28} | {kernels:7} | {input:7} | {output:7} | {first_ms:9.2} | {median_ms:9.2} | {peak:8.1} |"
    );
    Ok(median)
}

/// Programs that grow in one way each: what goes before the kernel, and what goes in it.
fn generated(shape: &str, units: usize) -> String {
    let unit = |i: usize| match shape {
        "straight code" => (String::new(), format!("x = rotate(x, {}u) * {i}u + (y ^= x >> 3);", i % 31 + 1)),
        "branches and loops" => (
            String::new(),
            format!(
                "if (x & {i}u) y += data[x & 63]; else for (uint k = 0; k < y % 5; k++) {{ x ^= k; if (x == {i}) break; }}"
            ),
        ),
        "loads and stores" => (
            String::new(),
            format!("data[y + {i}] += in[x * {i}]; for (uint k = 0; k < y; k++) data[{i}] += in[k + {i}];"),
        ),
        "calls and arrays" => (
            format!(
                "void f{i}(uint *v, uint n) {{ uint t[4] = {{v[0], n, {i}, v[1]}}; v[n & 1] += t[v[2] & 3]; }}"
            ),
            format!("f{i}(v, x); x += v[1];"),
        ),
        _ => (
            String::new(),
            format!("l{i}: x = x * 3 + {i}; if (--y % 7 == x % 5) goto l{};", (i + 3).min(units - 1) / 2 * 2),
        ),
    };
    let (before, body): (Vec<_>, Vec<_>) = (0..units).map(unit).unzip();
    let (before, body) = (before.join("\n"), body.join("\n"));
    format!(
        "{before}\nkernel void k(global uint *data, global const uint *in) {{
            uint x = data[0], y = data[1], v[3] = {{x, y, data[2]}};\n{body}\ndata[0] = x + y + v[0];\n}}"
    )
}

fn main() -> Fallible {
    let Options { files, options } = Options::parse();
    println!("For {}\n", device()?.properties().name);
    println!("| {:28} | kernels |  KiB in | KiB out |  first ms | median ms | peak MiB |", "program");
    println!("| {:28} |     --: |     --: |     --: |       --: |       --: |      --: |", "---");
    for file in &files {
        let bytes = fs::read(file).map_err(|error| format!("{}: {error}", file.display()))?;
        let spirv = if file.extension().is_some_and(|kind| kind == "spv") {
            bytes
        } else {
            compile(bytes, &options)?
        };
        measure(&file.file_name().unwrap_or_default().to_string_lossy(), &spirv)?;
    }
    if !files.is_empty() {
        return Ok(());
    }
    measure("small kernel (Life)", &compile(include_bytes!("../kernels/life.cl").into(), &options)?)?;
    let mut growth = String::new();
    for shape in ["straight code", "branches and loops", "loads and stores", "calls and arrays", "gotos"] {
        let at = |scale: usize| {
            measure(&format!("{shape}, {scale}x"), &compile(generated(shape, 200 * scale).into(), &options)?)
        };
        let (once, tenfold) = (at(1)?, at(10)?);
        growth += &format!(
            "{shape}: ten times the input takes {:.1} times as long\n",
            tenfold.div_duration_f64(once)
        );
    }
    print!("\n{growth}");
    Ok(())
}
