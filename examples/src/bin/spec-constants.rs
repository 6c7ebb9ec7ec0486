//! Builds one SPIR-V module three times with different specialization constants.
//! Usage: `spec-constants [LIBRARY]`. Needs `spirv-as`.

use clinker_examples::{Fallible, assemble, start_sample};

const SLOPE_ID: u32 = 1;
const SHIFT_ID: u32 = 2;

fn main() -> Fallible {
    let cl = start_sample()?;
    let program = cl.context.program_from_il(&assemble(include_str!("../../kernels/ramp.spvasm"), "1.0")?)?;
    let out = cl.context.buffer(4 * size_of::<f32>())?;

    for (slope, shift) in [(1.0f32, 0u32), (0.5, 4), (-2.0, 10)] {
        program.specialize(SLOPE_ID, slope)?;
        program.specialize(SHIFT_ID, shift)?;
        program.build("")?;
        // A program cannot be rebuilt while it has kernels, so this one ends with the iteration.
        let kernel = program.kernel("ramp")?;
        kernel.set_arg(0, &out)?;
        cl.queue.launch(&kernel, &[4], &[])?;

        let ramp = cl.queue.read::<f32>(&out)?;
        println!("slope {slope}, shift {shift}: {ramp:?}");
        if ramp != [0.0, 1.0, 2.0, 3.0].map(|x| x * slope + (1 << shift) as f32) {
            return Err("that is not the ramp that was asked for".into());
        }
    }
    Ok(())
}
