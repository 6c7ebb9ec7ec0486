//! File tests: each `.cl` or `.spvasm` file under `tests/kernels` says how to run it and what to expect.
//! `docs/testing.md` has the format. `CLINKER_TEST_FILES` names another directory, or one file.

mod header;
mod values;

use std::{
    collections::{HashMap, hash_map::Entry},
    env, fs,
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use clinker_examples::{Fallible, Local, Memory, Program, Session, assemble, sys::*};
use clinker_tests::{map_in_parallel, run_with_limit};
use walkdir::WalkDir;

use self::{
    header::{Header, Section},
    values::{Argument, Value},
};
use crate::harness::{disassembled_modules, library_path, session};

/// Long enough that only a hang reaches it.
const HANG: Duration = Duration::from_secs(300);

#[test]
fn kernels() {
    let default = Path::new(env!("CARGO_MANIFEST_DIR")).join("kernels");
    let path = env::var_os("CLINKER_TEST_FILES").map_or(default, PathBuf::from);
    if path.is_dir() {
        run_directory(&path);
    } else if let Err(error) = run_file(&session(), &path) {
        panic!("{}: {error}", path.display());
    }
}

/// Runs this test again for each file, so that a crash or a validation message is that file's alone.
fn run_directory(dir: &Path) {
    let mut files: Vec<_> =
        WalkDir::new(dir).sort_by_file_name().into_iter().map(|file| file.unwrap().into_path()).collect();
    files.retain(|file| file.extension().is_some_and(|kind| kind == "cl" || kind == "spvasm"));
    assert!(!files.is_empty(), "{} has no tests", dir.display());
    let results = map_in_parallel(&files, None, |file| {
        let mut command = Command::new(env::current_exe().unwrap());
        command.args(["--exact", "files::kernels", "--nocapture"]).env("RUST_BACKTRACE", "0");
        command.env("CLINKER_TEST_FILES", file).env("CLINKER_TEST_LIBRARY", library_path());
        run_with_limit(&mut command, HANG)
            .unwrap()
            .map_err(|output| format!("---- {}\n{output}\n", file.display()))
    });
    results.iter().flatten().for_each(|remarks| eprint!("{remarks}"));
    let failures: Vec<_> = results.into_iter().filter_map(Result::err).collect();
    assert!(failures.is_empty(), "{}{} of {} files failed", failures.concat(), failures.len(), files.len());
    println!("{} files passed", files.len());
}

fn run_file(cl: &Session, path: &Path) -> Fallible {
    let bytes = fs::read(path)?;
    let text = String::from_utf8_lossy(&bytes);
    let Header { config, tests } = header::parse(&text)?;
    for extension in config.all("require_device_extensions").flat_map(str::split_whitespace) {
        if !cl.device.has_extension(extension)? {
            eprintln!("{}: skipped, the device has no {extension}", path.display());
            return Ok(());
        }
    }

    let program = match path.extension().is_some_and(|kind| kind == "spvasm") {
        true => {
            cl.context.program_from_il(&assemble(&text, config.get("spirv_version").unwrap_or("1.2"))?)?
        }
        false => cl.context.program_from_source(&bytes)?,
    };
    for constant in config.all("spec_constant") {
        let Argument { index, value: Value::Plain(value), .. } = Argument::parse(constant)? else {
            return Err("a spec_constant is an id, a type and a value".into());
        };
        program.specialize_bytes(index, &value.bytes())?;
    }
    let mut options = config.get("build_options").unwrap_or_default().to_owned();
    if config.get("clc_version_min").unwrap_or("10").parse::<u32>()? >= 20 && !options.contains("-cl-std=") {
        options += " -cl-std=CL3.0";
    }
    match (program.build(&options), config.get("expect_build_fail").unwrap_or("false").parse()?) {
        (Ok(()), true) => return Err("the build should have failed".into()),
        (Err(error), true) if error.code == CL_BUILD_PROGRAM_FAILURE => {}
        (built, _) => built?,
    }
    expect_text(&config, "build_log_contains", || Ok(program.log()?))?;

    for test in &tests {
        run_test(cl, &program, test)
            .map_err(|error| format!("{}: {error}", test.get("name").unwrap_or("test")))?;
    }
    expect_text(&config, "shader_contains", || Ok(disassembled_modules()))
}

fn expect_text(config: &Section, key: &str, text: impl Fn() -> Fallible<String>) -> Fallible {
    for wanted in config.all(key) {
        let text = text()?;
        if !text.contains(wanted) {
            return Err(format!("{key}: {wanted:?} is not in:\n{text}").into());
        }
    }
    Ok(())
}

fn run_test(cl: &Session, program: &Program, test: &Section) -> Fallible {
    let kernel = program.kernel(test.get("kernel_name").ok_or("no kernel_name")?)?;
    let arguments = |key| test.all(key).map(Argument::parse).collect::<Fallible<Vec<_>>>();
    let (inputs, outputs) = (arguments("arg_in")?, arguments("arg_out")?);
    if outputs.is_empty() {
        return Err("no arg_out, so nothing would be checked".into());
    }

    let mut buffers = HashMap::<u32, Memory>::new();
    for Argument { index, value, .. } in &inputs {
        match value {
            Value::Plain(lanes) => kernel.set_bytes(*index, &lanes.bytes())?,
            Value::Local(size) => kernel.set_arg(*index, &Local(*size))?,
            Value::NullBuffer => kernel.set_arg(*index, &0usize)?,
            Value::Buffer(lanes) => drop(buffers.insert(*index, cl.context.buffer_from(&lanes.bytes())?)),
        }
    }
    for output in &outputs {
        if let Entry::Vacant(slot) = buffers.entry(output.index) {
            // The opposite of what is expected, so that a value the kernel never stores is wrong.
            let poison: Vec<u8> = output.buffer()?.bytes().iter().map(|byte| !byte).collect();
            slot.insert(cl.context.buffer_from(&poison)?);
        }
    }
    buffers.iter().try_for_each(|(index, buffer)| kernel.set_arg(*index, buffer))?;
    let mut parts = Vec::new();
    for words in test.all("arg_within") {
        let numbers = words.split_whitespace().map(str::parse).collect::<Result<Vec<u32>, _>>()?;
        let [index, owner, offset] = numbers[..] else {
            return Err("arg_within takes two arguments' indices and an offset".into());
        };
        let whole = buffers.get(&owner).ok_or(format!("argument {owner} is not a buffer"))?;
        let part = whole.sub_buffer(offset as usize, whole.size()?.saturating_sub(offset as usize))?;
        kernel.set_arg(index, &part)?;
        parts.push(part);
    }

    let dimensions: usize = test.get("dimensions").unwrap_or("1").parse()?;
    let sizes = |key, default| -> Fallible<Vec<usize>> {
        let words = test.get(key).unwrap_or(default).split_whitespace().take(dimensions);
        Ok(words.map(str::parse).collect::<Result<_, _>>()?)
    };
    let (offset, global, local) =
        (sizes("global_offset", "")?, sizes("global_size", "1 1 1")?, sizes("local_size", "")?);
    cl.queue.launch_after(&kernel, &offset, &global, &local, &[])?.wait()?;
    outputs.iter().try_for_each(|output| output.check(&cl.queue.read(&buffers[&output.index])?))
}
