//! File tests: a program whose header says how to run it and what to expect. `docs/testing.md` has the format.

mod header;
mod values;

use std::collections::{HashMap, hash_map::Entry};

use clinker_client::{Device, Fallible, Local, Memory, Program, Session, queried, sys::*};

use self::{
    header::{Header, Section},
    values::{Argument, Value},
};
use crate::Outcome;

/// The header of a file test.
pub struct FileTest {
    header: Header,
    checks_results: bool,
}

impl FileTest {
    /// Reads the header in a file's text.
    pub fn parse(text: &str) -> Fallible<FileTest> {
        Ok(FileTest { header: header::parse(text)?, checks_results: true })
    }

    /// The same test for a device that executes nothing: its launches need only be accepted.
    pub fn without_results(self) -> FileTest {
        FileTest { checks_results: false, ..self }
    }

    /// The version of SPIR-V that assembly is meant for.
    pub fn spirv_version(&self) -> &str {
        self.header.config.get("spirv_version").unwrap_or("1.2")
    }

    /// Builds the file's program and runs its tests, until one fails. `shader_contains` is left to the caller.
    pub fn run(&self, cl: &Session, program: &Program) -> Fallible<Outcome> {
        if let Some(name) = self.lacking(cl.device)? {
            return Ok(Outcome::Skipped(format!("the device has no {name}")));
        }
        self.build(program)?;
        let mut skipped = Vec::new();
        for test in &self.header.tests {
            let name = test.get("name").unwrap_or("test");
            match run_test(cl, program, test, self.checks_results).unwrap_or_else(Outcome::failed) {
                Outcome::Passed(_) => {}
                Outcome::Skipped(why) => skipped.push(format!("{name} is left out: {why}")),
                Outcome::Failed { symptom, cause } => {
                    return Ok(Outcome::Failed { symptom: format!("{name}: {symptom}"), cause });
                }
            }
        }
        let ran_none = !skipped.is_empty() && skipped.len() == self.header.tests.len();
        Ok(if ran_none { Outcome::Skipped(skipped.join("\n")) } else { Outcome::Passed(skipped.join("\n")) })
    }

    /// Checks that some text has every value of a key.
    pub fn expect_text(&self, key: &str, text: impl Fn() -> Fallible<String>) -> Fallible {
        for wanted in self.header.config.all(key) {
            let text = text()?;
            if !text.contains(wanted) {
                return Err(format!("{key}: {wanted:?} is not in:\n{text}").into());
            }
        }
        Ok(())
    }

    /// An extension or a feature of OpenCL C that the file needs, and the device has not.
    fn lacking(&self, device: Device) -> Fallible<Option<&str>> {
        for name in self.header.config.all("require_device_extensions").flat_map(str::split_whitespace) {
            let has =
                if name.starts_with("__opencl_c") { Device::has_c_feature } else { Device::has_extension };
            if !has(device, name)? {
                return Ok(Some(name));
            }
        }
        Ok(None)
    }

    fn build(&self, program: &Program) -> Fallible {
        let config = &self.header.config;
        for constant in config.all("spec_constant") {
            let Argument { index, value: Value::Plain(value), .. } = Argument::parse(constant)? else {
                return Err("a spec_constant is an id, a type and a value".into());
            };
            program.specialize_bytes(index, &value.bytes())?;
        }
        let mut options = config.get("build_options").unwrap_or_default().to_owned();
        if config.get("clc_version_min").unwrap_or("10").parse::<u32>()? >= 20
            && !options.contains("-cl-std=")
        {
            options += " -cl-std=CL3.0";
        }
        match (program.build(&options), config.get("expect_build_fail").unwrap_or("false").parse()?) {
            (Ok(()), true) => return Err("the build should have failed".into()),
            (Err(error), true) if error.code == CL_BUILD_PROGRAM_FAILURE => {}
            (built, _) => built?,
        }
        self.expect_text("build_log_contains", || Ok(program.log()?))
    }
}

fn run_test(cl: &Session, program: &Program, test: &Section, checks_results: bool) -> Fallible<Outcome> {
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
    let mut poisoned = Vec::new();
    for output in &outputs {
        if let Entry::Vacant(slot) = buffers.entry(output.index) {
            // The opposite of what is expected, so that a value the kernel never stores is wrong.
            let poison: Vec<u8> = output.buffer()?.bytes().iter().map(|byte| !byte).collect();
            slot.insert(cl.context.buffer_from(&poison)?);
            poisoned.push(output.index);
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
    // SAFETY: both handles are live, and `query` passes a buffer of the size that it states.
    let most: usize = unsafe {
        queried!(
            cl.library,
            clGetKernelWorkGroupInfo(kernel.raw(), cl.device.raw(), CL_KERNEL_WORK_GROUP_SIZE)
        )
    }?
    .value();
    if local.iter().product::<usize>() > most {
        return Ok(Outcome::Skipped(format!("work-groups have at most {most} work-items")));
    }
    cl.queue.launch_after(&kernel, &offset, &global, &local, &[])?.wait()?;

    for output in &outputs {
        let bytes = cl.queue.read(&buffers[&output.index])?;
        let (Err(wrong), true) = (output.check(&bytes), checks_results) else { continue };
        // A result that never arrived says nothing of how it was computed.
        if poisoned.contains(&output.index) && output.buffer()?.has_complement_in(&bytes) {
            return Ok(Outcome::failed(format!("some results were never stored; {wrong}")));
        }
        return Ok(Outcome::Failed {
            symptom: wrong.to_string(),
            cause: test.get("cause").map(str::to_owned),
        });
    }
    Ok(Outcome::Passed(String::new()))
}
