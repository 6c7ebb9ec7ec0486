//! Float results must not depend on what a compiler knows of the operands.

use std::process::Command;

use clinker_examples::{Session, sys::*};

use crate::harness::{library_path, output_of, session};

const PRAGMA: &str = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n";

/// Each float type, with the integer type of its bits and a subnormal number.
fn float_types(cl: &Session) -> Vec<[&'static str; 3]> {
    let has = |extension| cl.device.has_extension(extension).unwrap();
    let types = [
        (true, ["float", "uint", "0x1.8p-130f"]),
        (has("cl_khr_fp16"), ["half", "ushort", "0x1.8p-17f"]),
        (has("cl_khr_fp64"), ["double", "ulong", "0x1.8p-1030"]),
    ];
    types.into_iter().filter_map(|(present, names)| present.then_some(names)).collect()
}

/// Runs a kernel that leaves pairs of words, and names each pair that differs.
fn assert_pairs_agree(cl: &Session, source: &str, labels: &[String]) {
    let kernel = cl.kernel(&format!("{PRAGMA}{source}"), "k").unwrap();
    let pairs = cl.context.buffer_from(&vec![[1u64, 2]; labels.len()]).unwrap();
    kernel.set_args(&[&pairs, &0u32]).unwrap();
    cl.queue.launch(&kernel, &[1], &[1]).unwrap();
    let pairs = cl.queue.read::<[u64; 2]>(&pairs).unwrap();
    let wrong = labels.iter().zip(pairs).filter(|(_, [known, unknown])| known != unknown);
    let wrong: Vec<_> = wrong.map(|(label, bits)| format!("{label}: {bits:x?}")).collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn constant_zeros_infinities_and_nans_act_as_loaded_ones() {
    const CONSTANTS: [&str; 5] = ["0.0f", "-0.0f", "INFINITY", "-INFINITY", "NAN"];
    const OTHERS: [&str; 5] = ["0.0f", "-0.0f", "-3.0f", "INFINITY", "NAN"];
    const EXPRESSIONS: [&str; 11] = [
        "x + c",
        "x - c",
        "c - x",
        "x * c",
        "x / c",
        "c / x",
        "fma(x, c, x)",
        "fma(x, x, c)",
        "mad(c, x, c)",
        "fdim(x, c)",
        "(x + c) - (x + c)",
    ];
    let cl = session();
    for [real, word, _] in float_types(&cl) {
        let (mut body, mut labels) = (String::new(), Vec::new());
        for expression in EXPRESSIONS {
            for constant in CONSTANTS {
                body += &format!(
                    "for (uint i = zero; i < {count}; i++, out += 2) {{
                        {real} x = others[i], c = {constant}, result = {expression};
                        out[0] = isnan(result) ? -1 : as_{word}(result);
                        c = as_{real}(({word})(as_{word}(c) ^ zero));
                        result = {expression};
                        out[1] = isnan(result) ? -1 : as_{word}(result);
                    }}\n",
                    count = OTHERS.len()
                );
                labels.extend(OTHERS.map(|x| format!("{real} {expression}, x = {x}, c = {constant}")));
            }
        }
        let others = OTHERS.join(", ");
        let source = format!(
            "constant {real} others[] = {{{others}}};
            kernel void k(global ulong *out, uint zero) {{ {body} }}"
        );
        assert_pairs_agree(&cl, &source, &labels);
    }
}

/// An operand that is the index of an unrolled loop, or the size of a work-group, becomes constant late: in
/// only some variants of a kernel, or within the driver.
#[test]
fn operands_that_become_constant_give_the_same_bits() {
    const STEPS: usize = 3;
    const EXPRESSIONS: [&str; 16] = [
        "1 / x",
        "y / x",
        "x / 7",
        "sqrt(x)",
        "rsqrt(x)",
        "exp(x)",
        "log(x)",
        "x * x + y",
        "x * x - y * y",
        "native_sin((float)x)",
        "native_exp2((float)x) + native_log2((float)x)",
        "(x * TINY) * 1024",
        "tiny * n",
        "-y * (n - 1)",
        "(n - 1) / (n - 1)",
        "(int)(x * 1e10f)",
    ];
    let cl = session();
    for [real, word, tiny] in float_types(&cl) {
        let (mut body, mut labels) = (String::new(), Vec::new());
        for expression in EXPRESSIONS {
            let store = |side, index: &str| {
                format!(
                    "{{ {real} n = (int)({index}), x = n * ({real})1.37f + ({real})0.21f;
                    out[{side}] = as_{word}(({real})({expression})); }}"
                )
            };
            let pair = |index: &str| store(0, index) + &store(1, &format!("{index} + zero")) + "out += 2;";
            body += &format!("\n#pragma unroll\nfor (int i = 1; i <= {STEPS}; i++) {{ {} }}", pair("i"));
            body += &pair("get_local_size(0)");
            labels.extend((1..=STEPS).chain([1]).map(|n| format!("{real} {expression}, n = {n}")));
        }
        let source = format!(
            "#define TINY ({real}){tiny}
            kernel void k(global ulong *out, uint zero) {{
                {real} y = ({real})1.7f + zero, tiny = as_{real}(({word})(as_{word}(TINY) + zero));
                {body}
            }}"
        );
        assert_pairs_agree(&cl, &source, &labels);
    }
}

/// The final IR of a kernel's body, for the first device.
fn final_ir(real: &str, body: &str) -> String {
    let file = tempfile::Builder::new().suffix(".cl").tempfile().unwrap();
    std::fs::write(&file, format!("{PRAGMA}kernel void k(global {real} *p, global half *h) {{ {body}; }}"))
        .unwrap();
    let mut command = Command::new(library_path().with_file_name("clinker"));
    command.args(["compile", "--ir", "hide_floats"]).arg(file.path());
    String::from_utf8(output_of(command.env_remove("CLINKER_MASK").env_remove("CLINKER_TEST_PROFILE")))
        .unwrap()
}

#[test]
fn probes_leave_known_drivers_their_own_instructions() {
    let cl = session();
    let nvidia = cl.device.info(CL_DEVICE_VENDOR_ID).unwrap().value::<u32>() == 0x10de;
    let lavapipe = cl.device.info(CL_DEVICE_NAME).unwrap().text().contains("llvmpipe");
    let mut cases = Vec::new();
    if nvidia || lavapipe {
        cases.extend([("float", "*p = fma(p[1], p[2], p[3])", "Fma"), ("float", "*p += p[1] * p[2]", "Fma")]);
    }
    if nvidia {
        assert_eq!(final_ir("double", "*p = log(p[1])").matches("FDiv").count(), 1);
        cases.extend([
            ("half", "*p += p[1] * p[2]", "Fma"),
            ("double", "*p += p[1] * p[2]", "Fma"),
            ("double", "*p = p[1] / p[2]", "FDiv"),
            ("float", "*p = exp2(p[1])", "Exp2"),
        ]);
    }
    for (real, body, operation) in cases {
        let ir = final_ir(real, body);
        let is_alone = ir.matches(operation).count() == 1
            && !["FAdd", "FMul", "WorkDim"].iter().any(|op| ir.contains(op));
        assert!(is_alone, "{ir}");
    }
}

#[test]
fn a_narrowing_is_hidden_only_if_a_widening_can_follow() {
    if session().device.has_extension("cl_khr_fp16").unwrap() {
        assert!(!final_ir("float", "h[0] = (float)h[1] * *p").contains("WorkDim"));
        assert!(final_ir("float", "h[0] = *p; *p = h[get_global_id(0)]").contains("WorkDim"));
    }
}
