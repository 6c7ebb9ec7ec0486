//! What a layout says about a kernel. The runtime leaves out barriers on the strength of it.

use clinker_translator::{Access, Implicit, Layout, Shader, Target};

use crate::{full_target, plain_target, shader, spirv_tool, translate, validate};

fn disassemble(spirv: &[u32]) -> String {
    let bytes: Vec<u8> = spirv.iter().flat_map(|word| word.to_le_bytes()).collect();
    String::from_utf8(spirv_tool("spirv-dis", &[], &bytes).unwrap()).unwrap()
}

fn layout(source: &str) -> Layout {
    shader(source, &full_target()).layout
}

/// The access to each argument and then to other memory, as in "r w rw -".
fn accesses(source: &str) -> String {
    let layout = layout(source);
    let all = layout.args.iter().map(|arg| arg.access).chain([layout.other_memory]);
    let letters = |Access { read, write }| [["-", "w"], ["r", "rw"]][usize::from(read)][usize::from(write)];
    all.map(letters).collect::<Vec<_>>().join(" ")
}

#[test]
fn accesses_come_from_the_code_and_not_from_const() {
    let source = "kernel void k(global const int *a, global int *b, global int *c, global int *unused) {
        *(global int *)a = *b; atomic_inc(c); }";
    assert_eq!(accesses(source), "w r rw - -");
}

#[test]
fn a_chosen_pointer_may_reach_either_buffer() {
    let source = "kernel void k(global int *a, global int *b, global int *n) { *(*n ? a : b) = 1; }";
    assert_eq!(accesses(source), "w w r -");
}

#[test]
fn a_loaded_pointer_reaches_other_memory() {
    assert_eq!(accesses("kernel void k(global ulong *a) { *(global int *)*a = 1; }"), "r w");
}

#[test]
fn a_buffer_reached_by_a_pointer_difference_counts_as_written() {
    assert_eq!(accesses("kernel void k(global int *a, global int *b) { a[b - a] = 1; }"), "w w -");
}

#[test]
fn program_scope_variables_are_other_memory_unless_constant() {
    assert_eq!(accesses("global int g; kernel void k(global int *a) { g = *a; }"), "r w");
    assert_eq!(accesses("constant int t[2] = {1, 2}; kernel void k(global int *a) { *a = t[*a]; }"), "rw -");
}

#[test]
fn only_a_kernel_that_can_tell_fixes_its_sub_group_size() {
    let size = |body: &str| {
        layout(&format!(
            "kernel void k(global int *a) {{ local int s[9]; int i = get_local_id(0); {body}; }}"
        ))
        .subgroup_size
    };
    for body in ["*a = 1", "s[i] = *a; barrier(CLK_LOCAL_MEM_FENCE); *a = s[1]", "*a = atomic_inc(s)"] {
        assert_eq!(size(body), None, "{body}");
    }
    for body in [
        "*a = get_sub_group_local_id()",
        "*a = sub_group_reduce_add(a[i])",
        "*a = work_group_reduce_add(a[i])",
        "s[i] = *a; sub_group_barrier(CLK_LOCAL_MEM_FENCE); *a = s[1]",
        "volatile local int *v = s; v[i] = *a; *a = v[i ^ 1]",
    ] {
        assert_eq!(size(body), Some(32), "{body}");
    }
}

#[test]
fn a_kernel_that_may_rely_on_lockstep_keeps_its_sub_groups_together() {
    let is_together = |attribute: &str, qualifier: &str| {
        let source = format!(
            "{attribute} kernel void k(global int *a, {qualifier} local int *s) {{
                int i = get_local_id(0); if (a[i]) s[i] = 1; a[i] = s[i ^ 1]; }}"
        );
        let Shader { spirv, layout } = shader(&source, &full_target());
        let text = disassemble(&spirv);
        assert_eq!(text.contains("MaximallyReconverges"), layout.subgroup_size == Some(32));
        layout.subgroup_size.is_some()
    };
    assert!(!is_together("", ""));
    assert!(is_together("", "volatile"));
    assert!(is_together("__attribute__((intel_reqd_sub_group_size(32)))", ""));
}

#[test]
fn only_what_is_used_takes_push_constants() {
    let layout = layout("kernel void k(long16 unused, global int *a) { a[get_global_id(1)] = 1; }");
    assert_eq!(layout.implicit, [(Implicit::FirstGlobalId(1), 0)]);
    assert_eq!(layout.args.iter().map(|arg| arg.offset).collect::<Vec<_>>(), [None, Some(8)]);
    assert_eq!((layout.block_bytes, layout.push_bytes, layout.uses_groups), (16, 16, false));
}

#[test]
fn small_arguments_are_pushed_when_large_ones_overflow() {
    let source = "kernel void k(long16 big, global long *a, int n) { *a = big.sf + n; }";
    let layout = shader(source, &plain_target()).layout;
    assert_eq!(layout.implicit, [(Implicit::Overflow, 0)]);
    assert_eq!(layout.args.iter().map(|arg| arg.offset.unwrap()).collect::<Vec<_>>(), [24, 16, 8]);
    assert_eq!((layout.block_bytes, layout.push_bytes), (152, 128));
}

#[test]
fn unions_casts_and_copies_need_no_private_memory() {
    let source = "typedef struct { union { float f[2]; uchar b[8]; } u; global int *p; } S;
        S twist(S s) { s.u.b[5] ^= 1; return s; }
        kernel void k(global int *a) { S s = {{{1, *a}}, a}, t = twist(s); *t.p = *(long *)&t >> 20; }";
    assert_eq!(layout(source).private_bytes, 0);
    assert_eq!(accesses(source), "rw -");
}

#[test]
fn local_arguments_follow_local_variables_at_their_alignment() {
    let source = "kernel void k(local char *a, local long16 *b, global int *out) {
        local char own[5]; own[*out] = *a; *out = own[1] + b->s0; }";
    let specialization = layout(source).specialize([8, 2, 1], &[3, 256]);
    assert_eq!(specialization.constants, [8, 2, 1, 384, 16, 128]);
    assert_eq!(specialization.local_bytes, 384);
}

#[test]
fn a_read_of_either_of_two_images_binds_both() {
    let source = "
        OpCapability Addresses
        OpCapability Kernel
        OpCapability ImageBasic
        OpMemoryModel Physical64 OpenCL
        OpEntryPoint Kernel %k \"k\"
        %void = OpTypeVoid
        %bool = OpTypeBool
        %int = OpTypeInt 32 0
        %int2 = OpTypeVector %int 2
        %int4 = OpTypeVector %int 4
        %pointer = OpTypePointer CrossWorkgroup %int4
        %plane = OpTypeImage %void 2D 0 0 0 0 Unknown ReadOnly
        %volume = OpTypeImage %void 3D 0 0 0 0 Unknown ReadOnly
        %origin = OpConstantNull %int2
        %signature = OpTypeFunction %void %plane %volume %plane %bool %pointer
        %k = OpFunction %void None %signature
        %a = OpFunctionParameter %plane
        %other = OpFunctionParameter %volume
        %b = OpFunctionParameter %plane
        %first = OpFunctionParameter %bool
        %out = OpFunctionParameter %pointer
        %entry = OpLabel
        %image = OpSelect %plane %first %a %b
        %texel = OpImageRead %int4 %image %origin
        OpStore %out %texel
        OpReturn
        OpFunctionEnd";
    let module = spirv_tool("spirv-as", &["--target-env", "spv1.2", "-o", "-"], source.as_bytes()).unwrap();
    let shaders = translate(&module, &full_target()).unwrap();
    validate(&shaders[0]).unwrap();
    assert_eq!(shaders[0].layout.images, [0, 2]);
}

#[test]
fn fma_takes_the_extension_and_only_a_fused_driver_contracts() {
    let text = |body: &str, shader_fma, fused_fma| {
        let target = Target { shader_fma: [shader_fma; 3], fused_fma: [fused_fma; 3], ..full_target() };
        let shader = shader(&format!("kernel void k(global float *p) {{ *p = {body}; }}"), &target);
        let text = disassemble(&shader.spirv);
        ["OpFmaKHR", " Fma ", "OpFMul", "NoContraction"].map(|word| text.matches(word).count())
    };
    let (fma, sum) = ("fma(p[1], p[2], p[3])", "p[1] * p[2] + p[3]");
    assert_eq!([text(fma, true, false), text(sum, true, false)], [[1, 0, 0, 1], [0, 0, 1, 2]]);
    assert_eq!([text(fma, false, true), text(sum, false, true)], [[0, 1, 0, 1]; 2]);
    assert_eq!(text(fma, false, false)[..2], [0, 0]);
}

#[test]
fn float_modes_are_named_for_all_widths_that_share_them() {
    let modes = |body: &str, tied: [bool; 3]| {
        let mut target = full_target();
        for (controls, tied) in target.float_controls.iter_mut().zip(tied) {
            (controls.denormals_tied, controls.rounding_tied) = (tied, tied);
        }
        let shader =
            shader(&format!("kernel void k(global float *f, global double *d) {{ {body} }}"), &target);
        let text = disassemble(&shader.spirv);
        ["RoundingModeRTE ", "DenormPreserve "].map(|mode| {
            text.lines().filter_map(|line| Some(line.split_once(mode)?.1)).collect::<Vec<_>>().join(" ")
        })
    };
    let both = "*f += 1; *d += 1;";
    assert_eq!(modes(both, [false; 3]), ["64"; 2]);
    assert_eq!(modes(both, [true, false, true]), ["16 64"; 2]);
    assert_eq!(modes(both, [true; 3]), ["16 32 64"; 2]);
    assert_eq!(modes("*f += 1;", [true; 3]), [""; 2]);
}

#[test]
fn only_inner_loops_without_a_counter_follow_a_fence() {
    let is_fenced = |inner: &str| {
        let source = format!(
            "kernel void k(global int *a, global int *b, int n) {{
                int x = get_global_id(0); for (int i = 0; i < n; i++) {{ {inner} b[i] = x; }} }}"
        );
        let Shader { spirv, .. } = shader(&source, &Target { merges_nested_loops: true, ..full_target() });
        let text = disassemble(&spirv);
        assert!(!text.contains("MaximallyReconverges"));
        text.contains("OpMemoryBarrier")
    };
    assert!(is_fenced("while (atomic_inc(a + x) % 4);"));
    assert!(is_fenced("for (bool done = false; !done;) done = atomic_inc(a + x) % 4;"));
    assert!(is_fenced("do x += n; while (a[x]);"));
    assert!(is_fenced("uint y = x ^ 1; do y += n; while (a[y]); x = y ^ 1;"));
    assert!(is_fenced(
        "int old = 0, seen; do seen = old; while ((old = atomic_cmpxchg(a, seen, x)) != seen);"
    ));
    assert!(!is_fenced(""));
    assert!(!is_fenced("for (int j = 0; j < a[x]; j++) a[j] += i;"));
}

#[test]
fn an_arm_that_selectors_share_follows_its_switch_if_work_items_cooperate_in_it() {
    let follows = |arms: &str, marker: &str| {
        let source = format!(
            "#define MEET barrier(CLK_LOCAL_MEM_FENCE)
            kernel void k(global int *a, volatile local int *s, int n) {{
                switch (n) {{ case 7: a[1] = 1; break; case 9: a[2] = 2; break; {arms} }} }}"
        );
        let text = disassemble(&shader(&source, &full_target()).spirv);
        let (before, after) = text.split_once("OpSwitch").unwrap();
        let merge = before.split_whitespace().nth_back(1).unwrap();
        after.find(&format!(" {merge} = OpLabel")).unwrap() < after.find(marker).unwrap()
    };
    assert!(follows("default: if (a[0]) MEET;", "OpControlBarrier"));
    assert!(follows("case 1: case 4: do MEET; while (a[0]--);", "OpControlBarrier"));
    assert!(follows("default: s[get_local_id(0)] = n * n;", "OpIMul"));
    assert!(!follows("case 1: MEET;", "OpControlBarrier"));
    assert!(!follows("default: a[0] = n * n;", "OpIMul"));
}
