//! Records 100 steps of heat flow once, and replays them while changing the heater's power between
//! replays. Usage: `replay [LIBRARY]`.

use clinker_examples::{CommandBuffer, Fallible, start_sample, sys::CL_COMMAND_BUFFER_MUTABLE_KHR};

const SOURCE: &str = "
kernel void heat(global uint *ring, uint power) { ring[0] += power; }

kernel void spread(global const uint *from, global uint *to) {
    size_t i = get_global_id(0), count = get_global_size(0);
    to[i] = (from[(i + count - 1) % count] + 2 * from[i] + from[(i + 1) % count]) / 4;
}";

const CELLS: usize = 256;
/// Even, so that a replay leaves its result where the next one starts.
const STEPS: usize = 100;

fn spread(from: &[u32]) -> Vec<u32> {
    (0..CELLS).map(|i| (from[(i + CELLS - 1) % CELLS] + 2 * from[i] + from[(i + 1) % CELLS]) / 4).collect()
}

fn main() -> Fallible {
    let cl = start_sample()?;
    if !cl.device.has_extension("cl_khr_command_buffer_mutable_dispatch")? {
        return Err("the device lacks cl_khr_command_buffer_mutable_dispatch".into());
    }
    let program = cl.context.build(SOURCE, "")?;
    let (heat, step) = (program.kernel("heat")?, program.kernel("spread")?);
    let rings = [cl.context.buffer_from(&[0u32; CELLS])?, cl.context.buffer(4 * CELLS)?];

    let commands = CommandBuffer::new(cl.device, &cl.queue, CL_COMMAND_BUFFER_MUTABLE_KHR)?;
    heat.set_args(&[&rings[0], &0u32])?;
    let heater = commands.launch(&heat, &[1], &[])?;
    for turn in 0..STEPS {
        step.set_args(&[&rings[turn % 2], &rings[1 - turn % 2]])?;
        commands.launch(&step, &[CELLS], &[])?;
    }
    commands.finalize()?;

    let mut expected = vec![0; CELLS];
    for power in [1_000_000u32, 250_000, 0] {
        // Replays that are still pending keep the earlier power.
        commands.set_arg(heater, 1, power)?;
        for _ in 0..4 {
            commands.enqueue()?;
            expected[0] += power;
            expected = (0..STEPS).fold(expected, |ring, _| spread(&ring));
        }
    }
    if cl.queue.read::<u32>(&rings[0])? != expected {
        return Err("the temperatures differ from the host's".into());
    }
    println!("12 replays of {STEPS} steps give {:?}...; all {CELLS} cells match the host's", &expected[..4]);
    Ok(())
}
