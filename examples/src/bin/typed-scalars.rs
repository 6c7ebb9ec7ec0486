//! Passes a `double`, narrow integers and a struct by value, and shows that every bit arrives.
//! Usage: `typed-scalars [LIBRARY]`.

use bytemuck::{Pod, Zeroable};
use clinker_examples::{Fallible, start_sample};

const ECHO: &str = "
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef struct { double mass; int id; short charge; uchar kind, flags; } Particle;

kernel void echo(global long *out, char tiny, double precise, ushort small, Particle particle) {
    out[0] = tiny;
    out[1] = as_long(precise);
    out[2] = small;
    out[3] = as_long(particle.mass);
    out[4] = particle.charge;
}";

/// Laid out as in the kernel: `repr(C)`, each field at a multiple of its size.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Particle {
    mass: f64,
    id: i32,
    charge: i16,
    kind: u8,
    flags: u8,
}

fn main() -> Fallible {
    let cl = start_sample()?;
    // A float cannot tell this from one.
    let precise = 1.0 + f64::EPSILON;
    let particle = Particle { mass: 9.109_383_713_9e-31, id: 11, charge: -1, kind: 2, flags: 0 };
    let out = cl.context.buffer(5 * size_of::<i64>())?;

    let kernel = cl.kernel(ECHO, "echo")?;
    kernel.set_args(&[&out, &-100i8, &precise, &65_000u16, &particle])?;
    cl.queue.task(&kernel)?;
    // The launch took its own copy, so this does not affect it.
    kernel.set_arg(2, &0.0f64)?;

    let sent = [
        ("char", -100),
        ("double", precise.to_bits() as i64),
        ("ushort", 65_000),
        ("particle.mass", particle.mass.to_bits() as i64),
        ("particle.charge", particle.charge.into()),
    ];
    for ((name, sent), received) in sent.into_iter().zip(cl.queue.read::<i64>(&out)?) {
        println!("{name:16} sent {sent:016x}, received {received:016x}");
        if sent != received {
            return Err(format!("{name} changed on its way").into());
        }
    }
    Ok(())
}
