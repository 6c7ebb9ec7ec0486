//! The process on the driver. It makes the calls that a program would, and ignores what they compute.

use std::{
    fs,
    path::{Path, PathBuf},
};

use clinker_examples::{Fallible, Session, assemble, queried, sys::*};
use clinker_testkit::{Outcome, files::FileTest};

/// The description has this if the device has doubles.
pub const DOUBLES: &str = "cl_khr_fp64";
/// The line that is printed for a file test of which the device can run nothing.
pub const SKIPPED: &str = "skipped";

/// Launches the kernels of some file tests. With no files, it describes the device and tries its limits.
pub fn run(library: &Path, files: &[PathBuf]) -> Fallible {
    let cl = Session::open(library)?;
    clinker_tests::assert_validated();
    if files.is_empty() {
        describe(&cl)?;
        largest_groups(&cl)?;
        largest_buffer(&cl)?;
    }
    files.iter().try_for_each(|path| launch(&cl, path))?;
    Ok(cl.queue.finish()?)
}

fn launch(cl: &Session, path: &Path) -> Fallible {
    let bytes = fs::read(path)?;
    let text = String::from_utf8_lossy(&bytes);
    let test = FileTest::parse(&text)?.without_results();
    let program = match path.extension().is_some_and(|kind| kind == "spvasm") {
        true => cl.context.program_from_il(&assemble(&text, test.spirv_version())?)?,
        false => cl.context.program_from_source(&bytes)?,
    };
    match test.run(cl, &program)? {
        Outcome::Failed { symptom, .. } => return Err(symptom.into()),
        Outcome::Skipped(_) => println!("{SKIPPED}"),
        Outcome::Passed(_) => {}
    }
    Ok(())
}

fn describe(cl: &Session) -> Fallible {
    let ask = |name| cl.device.info(name);
    let mut line = format!(
        "{} of {}: {} units at {} MHz, groups of {}, buffers of {} MiB",
        ask(CL_DEVICE_NAME)?.text().trim(),
        ask(CL_DEVICE_VENDOR)?.text(),
        ask(CL_DEVICE_MAX_COMPUTE_UNITS)?.value::<u32>(),
        ask(CL_DEVICE_MAX_CLOCK_FREQUENCY)?.value::<u32>(),
        ask(CL_DEVICE_MAX_WORK_GROUP_SIZE)?.value::<usize>(),
        ask(CL_DEVICE_MAX_MEM_ALLOC_SIZE)?.value::<u64>() >> 20,
    );
    for extension in ["cl_khr_fp16", DOUBLES, "cl_khr_int64_base_atomics", "cl_khr_subgroup_ballot"] {
        if cl.device.has_extension(extension)? {
            line += &format!(", {extension}");
        }
    }
    println!("{line}");
    Ok(())
}

/// Only its end is touched, so it takes no real memory. Mesa's shims have 4 GiB in all, so they may refuse it, but only
/// after the validation layer has seen its size.
fn largest_buffer(cl: &Session) -> Fallible {
    let size = cl.device.info(CL_DEVICE_MAX_MEM_ALLOC_SIZE)?.value::<u64>() as usize;
    let small = cl.context.buffer(1 << 20)?;
    cl.queue.fill(&small, [1u64, 2], 0, 1 << 20)?;
    let large = match cl.context.buffer(size) {
        Err(error) if [CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY].contains(&error.code) => {
            cl.context.buffer(2 << 20)
        }
        made => made,
    }?;
    let size = large.size()?;
    cl.queue.fill(&large, [1u64, 2], (size - (1 << 19)) & !15, 1 << 18)?;
    cl.queue.copy((&large, size - (1 << 20)), (&small, 1), (1 << 20) - 1)?;
    Ok(cl.queue.finish()?)
}

/// Each kernel is launched in the largest groups that it reports. A barrier makes a driver hold the whole group at
/// once, whatever registers and stack of branches the kernel needs.
fn largest_groups(cl: &Session) -> Fallible {
    let program = cl.context.build(include_str!("kernels/demanding.cl"), "-cl-std=CL3.0")?;
    let (buffer, widest) = (cl.context.buffer(1 << 20)?, cl.device.info(CL_DEVICE_MAX_WORK_ITEM_SIZES)?);
    for name in program.info(CL_PROGRAM_KERNEL_NAMES)?.text().split(';') {
        let kernel = program.kernel(name)?;
        kernel.set_arg(0, &buffer)?;
        // SAFETY: both handles are live, and `query` passes a buffer of the size that it states.
        let most: usize = unsafe {
            queried!(
                cl.library,
                clGetKernelWorkGroupInfo(kernel.raw(), cl.device.raw(), CL_KERNEL_WORK_GROUP_SIZE)
            )
        }?
        .value();
        let width = most.min(widest.values::<usize>()[0]);
        let size = [width, most / width];
        cl.queue
            .launch(&kernel, &size, &size)
            .map_err(|error| format!("{name} in groups of {size:?}: {error}"))?;
    }
    Ok(())
}
