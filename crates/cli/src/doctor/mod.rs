//! `clinker doctor`: says what works, and for what does not, why and how to mend it.

mod missing;

use std::{
    env, fs,
    io::{self, Write},
    path::Path,
    process::ExitCode,
};

use clinker_client::{Device, Fallible, Library, Session, sys::CL_DEVICE_NAME};
use clinker_frontend::Compiler;
use clinker_runtime::{Platform, cache_usage, loader_errors, process::printable, try_cache};

use crate::{cache, text};

const VENDORS_DIR: &str = "/etc/OpenCL/vendors";
const SQUARES: &str = "kernel void squares(global uint *out) { uint i = get_global_id(0); out[i] = i * i; }";

/// One line of the report.
enum Finding {
    Good(String),
    /// Something that does not keep programs from running, and what would change it.
    Note(String, String),
    /// A fault, and its fix.
    Problem(String, String),
}

type Examination = fn() -> Vec<Finding>;

pub fn run() -> Fallible<ExitCode> {
    let sections: [(_, Examination); 5] = [
        ("Library", library),
        ("Devices", devices),
        ("Compiler", compiler),
        ("Cache", disk_cache),
        ("A kernel", kernels),
    ];
    let (mut out, mut problems) = (io::stdout(), 0);
    for (title, examine) in sections {
        // Each title comes first, in case a driver hangs or crashes.
        writeln!(out, "{title}")?;
        for finding in examine() {
            problems += usize::from(matches!(finding, Finding::Problem(..)));
            let (mark, text) = match finding {
                Finding::Good(text) => ("ok", text),
                Finding::Note(text, fix) => ("note", format!("{text}\n{fix}")),
                Finding::Problem(text, fix) => ("PROBLEM", format!("{text}\n{fix}")),
            };
            writeln!(out, "  {mark:9}{}", printable(text.trim_end()).replace('\n', "\n           "))?;
        }
    }
    if problems == 0 {
        writeln!(out, "Clinker works. Run a program on it with: clinker run -- PROGRAM")?;
        return Ok(ExitCode::SUCCESS);
    }
    writeln!(out, "{} to fix.", text::count(problems, "problem", "problems"))?;
    Ok(ExitCode::FAILURE)
}

fn library() -> Vec<Finding> {
    let path = match crate::library() {
        Ok(path) => path,
        Err(error) => return vec![Finding::Problem(error.to_string(), "Install Clinker again.".into())],
    };
    let names_ours = |file: &Path| {
        fs::read_to_string(file)
            .is_ok_and(|text| fs::canonicalize(text.trim()).ok() == fs::canonicalize(&path).ok())
    };
    let mut files = fs::read_dir(VENDORS_DIR).into_iter().flatten().flatten().map(|entry| entry.path());
    let registration = match files.find(|file| names_ours(file)) {
        Some(file) => Finding::Good(format!("registered in {}", file.display())),
        None => Finding::Note(
            format!("not registered in {VENDORS_DIR}, so programs find it only under `clinker run`"),
            format!("To register it, write its path into {VENDORS_DIR}/clinker.icd."),
        ),
    };
    vec![Finding::Good(format!("Clinker {}: {}", env!("CARGO_PKG_VERSION"), path.display())), registration]
}

fn devices() -> Vec<Finding> {
    let devices: Vec<_> = Platform::get().devices().map(|device| device.properties()).collect();
    let mut findings = Vec::new();
    for (index, device) in devices.iter().enumerate() {
        let memory = text::bytes(device.memory_bytes);
        findings.push(Finding::Good(format!("{index}: {}, {memory}, {}", device.name, device.driver.trim())));
    }
    let mut absent: Vec<_> = Platform::get().refusals().into_iter().map(missing::explain_refusal).collect();
    match env::var("CLINKER_DEVICES").ok().filter(|terms| !terms.trim().is_empty()) {
        Some(terms) => absent.push((
            format!("CLINKER_DEVICES={terms} hides any other device"),
            "Unset it to see them all.".into(),
        )),
        None => {
            let usable: Vec<_> = devices.iter().map(|device| [device.vendor_id, device.device_id]).collect();
            let unused = missing::unused_gpus(Path::new("/"), &usable);
            // With no device at all, the refusals have these.
            if !unused.is_empty() && !devices.is_empty() {
                absent.extend(loader_errors().into_iter().map(missing::explain_refusal));
            }
            absent.extend(unused);
        }
    }
    findings.extend(absent.into_iter().map(|(why, fix)| Finding::Note(why, fix)));
    if devices.is_empty() {
        findings.push(Finding::Problem("there is no usable device".into(), missing::USE_THE_CPU.into()));
    }
    findings
}

fn compiler() -> Vec<Finding> {
    vec![match Compiler::system() {
        Ok(compiler) => Finding::Good(compiler.to_string()),
        Err(error) => Finding::Problem(
            error.to_string().trim_start_matches("error: ").trim_end().into(),
            "Until then, only programs given as SPIR-V or as binaries can run.".into(),
        ),
    }]
}

fn disk_cache() -> Vec<Finding> {
    vec![match try_cache().and_then(|()| cache_usage()) {
        Ok(usage) if usage.limit == 0 => Finding::Note(
            "every build is made afresh: CLINKER_CACHE_SIZE=0".into(),
            "Unset that variable.".into(),
        ),
        Ok(usage) => Finding::Good(cache::describe(&usage)),
        Err(error) => Finding::Note(
            format!("every build is made afresh, as the cache cannot be used: {error}"),
            "Mend that, or name another directory in CLINKER_CACHE_DIR.".into(),
        ),
    }]
}

/// Goes through the library, as a program would.
fn kernels() -> Vec<Finding> {
    let (Ok(path), Ok(_), Some(_)) = (crate::library(), Compiler::system(), Platform::get().devices().next())
    else {
        return vec![Finding::Note("not tried".into(), "It needs all of the above.".into())];
    };
    let failed = |why| Finding::Problem(why, "CLINKER_LOG=info clinker doctor says more.".into());
    let try_on = |(index, device)| match run_kernel(device) {
        Ok(name) => Finding::Good(format!("{index}: {name} gives the right results")),
        Err(error) => failed(format!("{index}: {error}")),
    };
    match Library::open(path).and_then(Library::devices) {
        Ok(devices) => devices.into_iter().enumerate().map(try_on).collect(),
        Err(error) => vec![failed(error.to_string())],
    }
}

/// Returns the device's name.
fn run_kernel(device: Device) -> Fallible<String> {
    let (cl, count) = (Session::new(device)?, 4096);
    // A source that mentions the time is never cached, so the compiler is put to the test.
    let kernel = cl.kernel(&format!("// __TIME__\n{SQUARES}"), "squares")?;
    let out = cl.context.buffer_from(&vec![u32::MAX; count])?;
    kernel.set_args(&[&out])?;
    cl.queue.launch(&kernel, &[count], &[])?;
    if !cl.queue.read::<u32>(&out)?.into_iter().eq((0..count as u32).map(|i| i * i)) {
        return Err("the results are wrong".into());
    }
    Ok(device.info(CL_DEVICE_NAME)?.text())
}
