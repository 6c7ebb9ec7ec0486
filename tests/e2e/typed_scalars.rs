//! Arguments passed by value reach the kernel bit for bit: every type, in any order, at any length.

use clinker_examples::{Session, sys::*};
use fastrand::Rng;

use crate::harness::session;

const STRUCTS: &str = "
typedef struct { char c[3]; } Odd;
typedef struct { long l; int i; short s; char c, d; } Mixed;
typedef struct __attribute__((packed)) { char c; long l; short s; } Packed;
typedef struct { int4 v; Mixed inner[2]; } Nested;
typedef union { float f[3]; uchar b[12]; } Either;
typedef struct { uint words[1000]; } Large;
";

/// An argument's type. Only three-lane vectors have bytes that do not count.
#[derive(Clone)]
struct Type {
    name: String,
    size: usize,
    significant: usize,
}

fn plain(name: &str, size: usize) -> Type {
    Type { name: name.into(), size, significant: size }
}

fn all_types(cl: &Session) -> Vec<Type> {
    let mut scalars = vec![("char", 1), ("uchar", 1), ("short", 2), ("ushort", 2), ("int", 4), ("uint", 4)];
    scalars.extend([("long", 8), ("ulong", 8), ("float", 4)]);
    scalars.extend(cl.device.has_extension("cl_khr_fp16").unwrap().then_some(("half", 2)));
    scalars.extend(cl.device.has_extension("cl_khr_fp64").unwrap().then_some(("double", 8)));
    let structs = [("Odd", 3), ("Mixed", 16), ("Packed", 11), ("Nested", 48), ("Either", 12)];
    let mut types: Vec<_> = scalars.iter().chain(&structs).map(|&(name, size)| plain(name, size)).collect();
    for (name, size) in scalars {
        types.extend([2usize, 3, 4, 8, 16].map(|lanes| Type {
            name: format!("{name}{lanes}"),
            size: size * lanes.next_power_of_two(),
            significant: size * lanes,
        }));
    }
    types
}

/// Passes random bytes, NaNs and denormals among them, to a kernel that stores its arguments.
/// Launches are enqueued back to back, so each must have captured its own values.
fn echo(cl: &Session, types: &[Type], random: &mut Rng) {
    let (mut parameters, mut body, mut places, mut end) = (String::new(), String::new(), Vec::new(), 0);
    for (index, Type { name, size, .. }) in types.iter().enumerate() {
        parameters += &format!(", {name} a{index}");
        body += &format!("    *(global {name} *)(out + {end}) = a{index};\n");
        places.push(end);
        end += size.next_multiple_of(128);
    }
    let pragmas = "#ifdef cl_khr_fp16\n#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n#endif";
    let source = format!("{pragmas}{STRUCTS}kernel void echo(global uchar *out{parameters}) {{\n{body}}}");
    let kernel = cl.kernel(&source, "echo").unwrap();

    let launches = [(); 3].map(|()| {
        let out = cl.context.buffer(end).unwrap();
        kernel.set_arg(0, &out).unwrap();
        let values: Vec<Vec<u8>> =
            types.iter().map(|ty| (0..ty.size).map(|_| random_byte(random)).collect()).collect();
        for (value, index) in values.iter().zip(1..) {
            kernel.set_bytes(index, value).unwrap();
        }
        cl.queue.task(&kernel).unwrap();
        (out, values)
    });
    for (out, values) in launches {
        let out = cl.queue.read::<u8>(&out).unwrap();
        for (index, ty) in types.iter().enumerate() {
            let received = &out[places[index]..][..ty.significant];
            assert_eq!(received, &values[index][..ty.significant], "a{index} of\n{source}");
        }
    }
}

/// Often all ones or all zeros, which is what makes an exponent special.
fn random_byte(random: &mut Rng) -> u8 {
    [0, 0xff, random.u8(..), random.u8(..)][random.usize(..4)]
}

#[test]
fn a_double_keeps_every_bit() {
    let cl = session();
    if !cl.device.has_extension("cl_khr_fp64").unwrap() {
        return eprintln!("skipped: the device has no cl_khr_fp64");
    }
    let source = "kernel void keep(global double *out, int at, double value) { out[at] = value; }";
    let kernel = cl.kernel(source, "keep").unwrap();
    let numbers = [0.1, 1.0 + f64::EPSILON, -0.0, f64::MAX, f64::NEG_INFINITY].map(f64::to_bits);
    let (denormal, signalling_nan, quiet_nan) = (1, 0x7ff0_0000_0000_0001, 0xfff8_dead_beef_0001);
    let values = [&numbers[..], &[denormal, signalling_nan, quiet_nan]].concat();
    let out = cl.context.buffer(size_of_val(&values[..])).unwrap();
    for (value, at) in values.iter().zip(0i32..) {
        kernel.set_args(&[&out, &at, value]).unwrap();
        cl.queue.task(&kernel).unwrap();
    }
    assert_eq!(cl.queue.read::<u64>(&out).unwrap(), values);
}

#[test]
fn every_type_arrives_among_a_few_others() {
    let (cl, mut random) = (session(), Rng::with_seed(1));
    let mut types = all_types(&cl);
    random.shuffle(&mut types);
    types.chunks(4).for_each(|few| echo(&cl, few, &mut random));
}

#[test]
fn all_types_arrive_together_in_any_order() {
    let (cl, mut random) = (session(), Rng::with_seed(2));
    let mut types = all_types(&cl);
    for _ in 0..3 {
        random.shuffle(&mut types);
        echo(&cl, &types, &mut random);
    }
}

#[test]
fn arguments_that_straddle_the_push_constant_limit_arrive() {
    let (cl, mut random) = (session(), Rng::with_seed(3));
    // Devices have 128 or 256 bytes; the vector starts at each multiple of 16 up to and past both.
    for before in 5..17 {
        let mut types = vec![plain("uint4", 16); before];
        types.extend([plain("Packed", 11), plain("ulong4", 32), plain("char", 1), plain("Nested", 48)]);
        echo(&cl, &types, &mut random);
    }
}

#[test]
fn four_kibibytes_arrive() {
    let (cl, mut random) = (session(), Rng::with_seed(4));
    assert!(cl.device.info(CL_DEVICE_MAX_PARAMETER_SIZE).unwrap().value::<usize>() >= 4096);
    // With the buffer's eight bytes, each list is 4096 bytes long.
    echo(&cl, &vec![plain("ulong", 8); 511], &mut random);
    echo(
        &cl,
        &[plain("ulong", 8), plain("Nested", 48), plain("int8", 32), plain("Large", 4000)],
        &mut random,
    );
}

#[test]
fn values_are_captured_when_a_blocked_launch_is_enqueued() {
    let cl = session();
    let source = format!(
        "{STRUCTS}kernel void sum(global uint *out, uint at, Large large, uint last) {{
            out[at] = large.words[at] + large.words[999] + last;
        }}"
    );
    let kernel = cl.kernel(&source, "sum").unwrap();
    let out = cl.context.buffer(4 * 500).unwrap();
    let gate = cl.context.user_event().unwrap();
    for at in 0..500u32 {
        kernel.set_args(&[&out, &at, &[at; 1000], &(at * 10)]).unwrap();
        cl.queue.launch_after(&kernel, &[], &[1], &[], &[&gate]).unwrap();
    }
    kernel.set_args(&[&out, &0u32, &[7u32; 1000], &7u32]).unwrap();
    gate.set_status(CL_COMPLETE).unwrap();
    assert_eq!(cl.queue.read::<u32>(&out).unwrap(), (0..500).map(|at| at * 12).collect::<Vec<_>>());
}
