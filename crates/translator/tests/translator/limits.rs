//! Programs at and past the limits. Each runs on a small stack, as an application's threads may have.

use clinker_translator::{Diagnostic, Shader, Target};

use crate::{compile, full_target, translate, validate};

fn translate_on_small_stack(source: &str, target: &Target) -> Result<Vec<Shader>, Diagnostic> {
    let spirv = compile(source);
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(128 << 10);
        thread.spawn_scoped(scope, || translate(&spirv, target)).unwrap().join().unwrap()
    })
}

fn refusal(source: &str, target: &Target) -> String {
    translate_on_small_stack(source, target).unwrap_err().to_string()
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (1..=count).map(line).collect()
}

#[test]
fn long_chains_of_calls_and_early_returns_translate() {
    let calls = lines(500, |i| format!("int f{i}(int x) {{ return f{}(x); }}\n", i - 1));
    let returns = lines(1500, |i| format!("if (a[{i}]) {{ a[0] = {i}; return; }}\n"));
    let source = format!(
        "int f0(int x) {{ return x; }} {calls} kernel void k(global int *a) {{ {returns} *a = f500(1); }}"
    );
    validate(&translate_on_small_stack(&source, &full_target()).unwrap()[0]).unwrap();
}

#[test]
fn inlining_that_doubles_at_each_level_is_refused() {
    let levels = lines(40, |i| format!("void f{i}(global int *a) {{ f{0}(a); f{0}(a); }}\n", i - 1));
    let source =
        format!("void f0(global int *a) {{ *a = 1; }} {levels} kernel void k(global int *a) {{ f40(a); }}");
    assert!(refusal(&source, &full_target()).contains("inlining gives more than"));
}

#[test]
fn too_much_private_memory_is_refused() {
    let source = "kernel void k(global int *a) { int big[1 << 20]; big[a[0]] = 1; a[0] = big[a[1]]; }";
    assert!(refusal(source, &full_target()).contains("bytes of private memory"));
}

#[test]
fn a_type_that_the_device_lacks_is_refused() {
    let target = Target { float64: false, ..full_target() };
    let reason = refusal("kernel void k(global double *a) { *a += 1; }", &target);
    assert_eq!(reason, "the device does not support double precision");
}
