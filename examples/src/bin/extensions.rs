//! Runs a kernel for each extension that adds built-in functions, and checks its result. Then asks
//! whether SPIR-V may carry hints, and for a work-group size. Usage: `extensions [LIBRARY]`. Needs `spirv-as`.

use clinker_examples::{
    Fallible, Session, assemble,
    extensions::{Demonstration, ROUNDS},
    start_sample,
};

fn main() -> Fallible {
    let cl = start_sample()?;
    for demonstration in Demonstration::ALL {
        let extension = demonstration.extension();
        if !cl.device.has_extension(extension)? {
            println!("{extension}: the device does not have it");
            continue;
        }
        let prepared = demonstration.prepare(&cl, 4096)?;
        prepared.run(&cl)?;
        match (demonstration, prepared.check(&cl)?) {
            (Demonstration::Latency, ticks) => {
                println!("{extension}: {ROUNDS} dependent loads took {ticks} ticks")
            }
            _ => println!("{extension}: right"),
        }
    }
    run_with_hints(&cl)
}

fn run_with_hints(cl: &Session) -> Fallible {
    for extension in ["cl_khr_spirv_queries", "cl_khr_expect_assume", "cl_khr_suggested_local_work_size"] {
        if !cl.device.has_extension(extension)? {
            println!("{extension}: the device does not have it");
            return Ok(());
        }
    }
    println!("cl_khr_spirv_queries: modules may use {:?}", cl.device.spirv_extensions()?);

    let program =
        cl.context.program_from_il(&assemble(include_str!("../../kernels/hints.spvasm"), "1.0")?)?;
    program.build("")?;
    let values: Vec<u32> = (0..1000).collect();
    let (kernel, buffer) = (program.kernel("limit")?, cl.context.buffer_from(&values)?);
    kernel.set_args(&[&buffer, &990u32])?;
    let size = cl.queue.suggested_size(cl.device, &kernel, &[values.len()])?;
    println!("cl_khr_suggested_local_work_size: work-groups of {size:?} for {} values", values.len());

    cl.queue.launch(&kernel, &[values.len()], &size)?;
    if !cl.queue.read::<u32>(&buffer)?.into_iter().eq(values.iter().map(|&value| value.min(990))) {
        return Err("the hints changed the result".into());
    }
    println!("cl_khr_expect_assume: right");
    Ok(())
}
