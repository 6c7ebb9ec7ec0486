//! `clinker compile`.

use std::fs;

use clinker_examples::assemble;

use super::Scratch;
use crate::harness::session;

#[test]
fn a_binary_keeps_its_specialization_constants() {
    let scratch = Scratch::new();
    let module = assemble(include_str!("../../../examples/kernels/ramp.spvasm"), "1.2").unwrap();
    fs::write(scratch.path("ramp.spv"), module).unwrap();
    scratch.run(&["compile", "ramp.spv", "--spec", "1=3", "--spec", "2=4"]).expect(0, &[]);

    let cl = session();
    let kernel = cl.context.program_from_binary(cl.device, &fs::read(scratch.path("ramp.bin")).unwrap());
    let (kernel, out) = (kernel.unwrap().kernel("ramp").unwrap(), cl.context.buffer(12).unwrap());
    kernel.set_args(&[&out]).unwrap();
    cl.queue.launch(&kernel, &[3], &[]).unwrap();
    assert_eq!(cl.queue.read::<f32>(&out).unwrap(), [16.0, 19.0, 22.0]);

    scratch.run(&["compile", "ramp.bin", "--ir", "optimize"]).expect(0, &["16.0.f32"]);
    scratch.run(&["compile", "ramp.bin"]).expect(1, &["is the input"]);
    scratch.run(&["compile", "ramp.spv", "--spec", "9=1"]).expect(1, &["ids are [1, 2]"]);
    scratch.run(&["compile", "ramp.spv", "--spec", "2=0.5"]).expect(1, &["32-bit integer"]);
}

#[test]
fn a_source_is_shown_and_its_errors_name_its_file() {
    let scratch = Scratch::new();
    fs::create_dir(scratch.path("my kernels")).unwrap();
    fs::write(scratch.path("my kernels/real.h"), "typedef float real;").unwrap();
    let source =
        "\u{feff}#include \"real.h\"\r\nkernel void scale(global real *data, int spare) { *data *= BY; }\r\n";
    let file = "my kernels/\"é\".cl";
    fs::write(scratch.path(file), source).unwrap();
    let wanted = [
        "data",
        "global real*",
        "read and written",
        "it is unused",
        "after inline",
        "OpEntryPoint GLCompute",
    ];
    scratch
        .run(&["compile", file, "--options", "-DBY=2", "--layout", "--ir", "inline", "--spirv"])
        .expect(0, &wanted);
    scratch.run(&["compile", file]).expect(1, &[&format!("{file}:2:"), "'BY'", "did not build"]);
    scratch
        .run(&["compile", file, "--options", "-DBY=2", "--layout", "-k", "x"])
        .expect(1, &["only [\"scale\"]"]);
    scratch.run(&["compile", file, "--options", "-DBY=2", "-k", "scale"]).expect(1, &["--kernel needs"]);
    assert_eq!(fs::read_dir(scratch.path("my kernels")).unwrap().count(), 2);
}

#[test]
fn statistics_are_for_a_work_group_that_can_be_launched() {
    let scratch = Scratch::new();
    let source =
        "kernel void open(global int *p, local int *q) { *q = *p; barrier(CLK_LOCAL_MEM_FENCE); *p = q[1]; }
        kernel __attribute__((reqd_work_group_size(8, 4, 1))) void fixed(global int *p) { *p = 1; }";
    fs::write(scratch.path("k.cl"), source).unwrap();
    let show = |more: &[&str]| scratch.run(&[&["compile", "k.cl", "--stats"], more].concat());
    show(&[]).expect(0, &["instructions  registers  spills", "open", " 1024\n", "fixed   8x4x1"]);
    show(&["-k", "open", "--group-size", "16,2"]).expect(0, &["open    16x2x1"]);
    show(&["-k", "open", "--group-size", "1024,1024"]).expect(1, &["takes work-groups of up to"]);

    let greedy = "kernel void greedy(global int *p) { volatile local int all[1 << 20]; *p = all[*p]; }";
    fs::write(scratch.path("k.cl"), format!("{greedy}{source}")).unwrap();
    show(&[]).expect(0, &["greedy needs 4194304 bytes of local memory", "fixed   8x4x1"]);
}

#[test]
fn the_variant_that_is_shown_can_be_chosen() {
    let scratch = Scratch::new();
    let source = "kernel void k(global float *p, int n, float by) { p[get_global_id(0) * n] *= by; }";
    fs::write(scratch.path("k.cl"), source).unwrap();
    let show = |more: &[&str]| {
        let mut command = scratch.clinker(&[&["compile", "k.cl", "--layout"], more].concat());
        super::ended(command.env_remove("CLINKER_SPECIALIZE"))
    };
    show(&[]).expect(0, &["variant likely"]);
    show(&["--general"]).expect(0, &["variant general", "FirstGlobalId(0)"]);
    show(&["--group-size", "32,2", "--global-size", "64,4", "--arg", "n=0x10"])
        .expect(0, &["variant exact: groups of 32x2x1, range 64x4x1, n = 16"]);
    show(&["--arg", "1=7"]).expect(0, &["variant exact: n = 7"]);
    for (wrong, why) in
        [("m=1", "no such argument"), ("by=2", "only integer"), ("p=0", "only integer"), ("n=x", "32-bit")]
    {
        show(&["--arg", wrong]).expect(1, &[why]);
    }
    show(&["--group-size", "3", "--global-size", "4"]).expect(1, &["must divide"]);
    show(&["--group-size", "0"]).expect(2, &["from 1 to"]);
    scratch.run(&["compile", "k.cl", "--general"]).expect(1, &["needs --layout"]);
}
