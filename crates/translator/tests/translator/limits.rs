//! Programs at and past the limits. Each runs on a small stack, as an application's threads may have.

use clinker_translator::{Diagnostic, Shader, Target, limits};

use crate::{compile, full_target, spirv_tool, translate, validate};

fn translate_on_small_stack(source: &str, target: &Target) -> Result<Vec<Shader>, Diagnostic> {
    translate_module_on_small_stack(&compile(source), target)
}

fn translate_module_on_small_stack(spirv: &[u8], target: &Target) -> Result<Vec<Shader>, Diagnostic> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(128 << 10);
        thread.spawn_scoped(scope, || translate(spirv, target)).unwrap().join().unwrap()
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
fn chains_do_not_nest_and_loops_past_the_drivers_limit_are_refused() {
    let kernel = |body: String| format!("kernel void k(volatile global int *a) {{ {body} end: ; }}");
    let target = Target { max_nesting: Some(40), ..full_target() };
    for body in [
        lines(300, |i| format!("if (a[{i}]) *a = {i}; else ")) + "*a = 0;",
        format!("*a = {} 1;", lines(300, |i| format!("a[{i}] && "))),
        format!("while (*a) {{ {} }}", lines(300, |i| format!("if (a[{i}]) continue;"))),
        lines(300, |i| format!("if (a[{i}]) goto l{i};")) + &lines(300, |i| format!("l{i}: *a = {i};")),
        lines(300, |i| format!("while (a[{i}]) if (*a) goto end;")),
        lines(300, |i| format!("if (a[{i}]) __builtin_unreachable();")),
        lines(300, |_| "while (atomic_xchg(a, 1)); a[1]++; atomic_xchg(a, 0);".into()),
        lines(100, |i| format!("switch (a[{i}]) {{ case 1: *a = 1; break; case 2: ; ")) + &"}".repeat(100),
    ] {
        validate(&translate_on_small_stack(&kernel(body), &target).unwrap()[0]).unwrap();
    }
    let loops = |count| kernel(lines(count, |i| format!("while (a[{i}]) {{ *a = 0;")) + &"}".repeat(count));
    validate(&translate_on_small_stack(&loops(40), &target).unwrap()[0]).unwrap();
    assert!(refusal(&loops(41), &target).contains("nest more than 40 deep"));
}

#[test]
fn collectives_have_a_slot_for_each_sub_group_of_the_largest_work_group() {
    let source = "kernel void k(global long *a) { *a = work_group_reduce_add(*a); }";
    let target = Target { max_group_items: 2048, subgroup_size: 4, ..full_target() };
    assert_eq!(translate_on_small_stack(source, &target).unwrap()[0].layout.local_bytes, 512 * 8);
}

/// A kernel in which each level calls the one below twice.
fn call_tree(depth: usize, leaf: &str) -> String {
    let levels = lines(depth, |i| format!("void f{i}(global int *a) {{ f{0}(a); f{0}(a + 1); }}\n", i - 1));
    format!("void f0(global int *a) {{ {leaf} }} {levels} kernel void k(global int *a) {{ f{depth}(a); }}")
}

#[test]
fn the_shader_of_a_call_tree_grows_with_its_source_and_nests_no_deeper() {
    let target = Target { max_nesting: Some(8), ..full_target() };
    let [short, long] = [40, 160].map(|depth| {
        let shader = translate_on_small_stack(&call_tree(depth, "*a += 1;"), &target).unwrap().remove(0);
        validate(&shader).unwrap();
        shader.spirv.len()
    });
    assert!(long < 6 * short, "{short} and {long} words");
}

#[test]
fn barriers_that_double_at_each_level_are_refused() {
    let source = call_tree(40, "barrier(CLK_GLOBAL_MEM_FENCE);");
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

/// A module with some declarations, and a kernel that has `%out`, a pointer to `%ulong`.
fn assemble(declarations: &str, body: &str) -> Vec<u8> {
    let text = format!(
        r#"OpCapability Addresses OpCapability Kernel OpCapability Int64 OpMemoryModel Physical64 OpenCL
        OpEntryPoint Kernel %k "k"
        %void = OpTypeVoid %bool = OpTypeBool %ulong = OpTypeInt 64 0 %one = OpConstant %ulong 1
        %pointer = OpTypePointer CrossWorkgroup %ulong %signature = OpTypeFunction %void %pointer
        {declarations}
        %k = OpFunction %void None %signature %out = OpFunctionParameter %pointer %entry = OpLabel
        {body} OpReturn OpFunctionEnd"#
    );
    spirv_tool("spirv-as", &["--target-env", "spv1.2", "-o", "-"], text.as_bytes()).unwrap()
}

#[test]
fn deep_constant_expressions_translate() {
    let variable = "%v = OpVariable %pointer CrossWorkgroup %c0 = OpSpecConstantOp %ulong ConvertPtrToU %v";
    let sums = lines(5000, |i| format!("%c{i} = OpSpecConstantOp %ulong IAdd %c{0} %c{0}\n", i - 1));
    let module = assemble(&format!("{variable} {sums}"), "OpStore %out %c5000");
    validate(&translate_module_on_small_stack(&module, &full_target()).unwrap()[0]).unwrap();
}

#[test]
fn modules_past_each_limit_are_refused() {
    let array =
        |length: u64| format!("%length = OpConstant %ulong {length} %array = OpTypeArray %ulong %length");
    let variable = "%to_array = OpTypePointer CrossWorkgroup %array %v = OpVariable %to_array CrossWorkgroup";
    let structs = |count, width| {
        let level = |i| format!("%t{i} = OpTypeStruct {}\n", format!("%t{} ", i - 1).repeat(width));
        format!("%t0 = OpTypeStruct %ulong {}", lines(count, level))
    };
    let copies = lines(1000, |i| format!("%copy{i} = OpCopyObject %array %big\n"));
    let cases = lines(16_384, |i| format!("{i} %case{} ", i % 2));
    let switch = format!(
        "%x = OpLoad %ulong %out OpSwitch %x %end {cases} %case0 = OpLabel OpStore %out %one OpBranch %end
         %case1 = OpLabel OpStore %out %x OpBranch %end %end = OpLabel"
    );
    let enter = |i| format!("OpBranch %loop{i} %loop{i} = OpLabel\n");
    let leave = |i| {
        format!(
            "%x{i} = OpLoad %ulong %out Volatile %more{i} = OpIEqual %bool %x{i} %one
        OpBranchConditional %more{i} %loop{} %after{i} %after{i} = OpLabel\n",
            1002 - i
        )
    };
    let mut high_bound = assemble("", "");
    high_bound[12..16].copy_from_slice(&(limits::IDS + 1).to_le_bytes());

    for (module, reason) in [
        (vec![0; limits::MODULE_BYTES + 4], "module is larger than"),
        (high_bound, "id bound"),
        (assemble(&structs(65, 1), ""), "too deeply nested"),
        (assemble(&structs(40, 2), ""), "too large"),
        (assemble("%c = OpSpecConstantOp %ulong IAdd %c %one", "OpStore %out %c"), "defined by itself"),
        (assemble(&array(limits::LANES + 1), "%big = OpUndef %array"), "scalar members"),
        (
            assemble(&array(limits::LANES), &format!("%big = OpUndef %array {copies}")),
            "uses scalars more than",
        ),
        (assemble(&format!("{} {variable}", array(limits::DATA_BYTES / 8 + 1)), ""), "too large"),
        (assemble("", &switch), "cases"),
        (assemble("", &(lines(1001, enter) + &lines(1001, leave))), "nest more than"),
    ] {
        let log =
            translate(&module, &full_target()).map_or_else(|why| why.to_string(), |_| "accepted".into());
        assert!(log.contains(reason), "{log}, and not {reason}");
    }
}
