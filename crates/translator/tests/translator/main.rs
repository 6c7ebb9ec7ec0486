//! Tests of the translator alone, for devices that no driver here provides.

mod damaged;
mod facts;
mod limits;

use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::Arc;

use clinker_frontend::{Compiler, Dialect, Options, Request, Stage};
use clinker_translator::{Diagnostic, FloatControls, Module, Object, Program, Shader, Target};

/// A device with every feature.
fn full_target() -> Target {
    let controls = FloatControls {
        special_values: true,
        denormals: true,
        round_to_even: true,
        ..FloatControls::default()
    };
    Target {
        push_constant_bytes: 256,
        explicit_local_layout: true,
        memory_model: true,
        maximal_reconvergence: true,
        fused_fma: [true; 3],
        unguarded_uniform_loads: false,
        needs_disguise: false,
        merges_nested_loops: false,
        ordered_subgroups: true,
        float_controls: [controls; 3],
        ..plain_target()
    }
}

/// A device with every type, no other optional feature, and every known driver fault.
fn plain_target() -> Target {
    Target {
        push_constant_bytes: 128,
        int8: true,
        int16: true,
        int64: true,
        float16: true,
        float64: true,
        int64_atomics: true,
        subgroup_size: 32,
        max_group_items: 1024,
        unguarded_uniform_loads: true,
        needs_disguise: true,
        merges_nested_loops: true,
        ..Target::default()
    }
}

/// Compiles OpenCL C 3.0 to Kernel SPIR-V.
fn compile(source: &str) -> Vec<u8> {
    let names = |list: &str| list.split(' ').map(String::from).collect();
    let dialect = Dialect {
        opencl_version: 300,
        subgroup_size: 32,
        extensions: names("cl_khr_fp16 cl_khr_fp64 cl_khr_subgroups cl_khr_subgroup_ballot"),
        features: names(
            "__opencl_c_int64 __opencl_c_fp64 __opencl_c_images __opencl_c_generic_address_space \
             __opencl_c_program_scope_global_variables __opencl_c_work_group_collective_functions \
             __opencl_c_subgroups __opencl_c_atomic_order_seq_cst __opencl_c_atomic_scope_device",
        ),
    };
    let options = Options::parse(b"-cl-std=CL3.0", Stage::Compile).unwrap();
    let source = [source.into()];
    let request = Request::new(&source, &options, &dialect);
    Compiler::system().unwrap().compile(&request).unwrap_or_else(|log| panic!("{log}")).spirv
}

fn translate(spirv: &[u8], target: &Target) -> Result<Vec<Shader>, Diagnostic> {
    let object = Object { module: Arc::new(Module::parse(spirv)?), spec_values: Default::default() };
    let program = Program::link(&[object], target, Default::default())?;
    (0..program.kernels().len()).map(|kernel| program.translate(kernel, &Default::default())).collect()
}

/// Pipes `input` through one of SPIRV-Tools, and gives its output or its complaint.
fn spirv_tool(tool: &str, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>, String> {
    let mut command = Command::new(tool);
    command.args(arguments).arg("-").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().expect("SPIRV-Tools are installed");
    child.stdin.take().unwrap().write_all(input).unwrap();
    let output = child.wait_with_output().unwrap();
    if output.status.success() {
        Ok(output.stdout)
    } else {
        Err(String::from_utf8_lossy(&output.stderr).into())
    }
}

fn validate(shader: &Shader) -> Result<(), String> {
    let bytes: Vec<u8> = shader.spirv.iter().flat_map(|word| word.to_le_bytes()).collect();
    spirv_tool("spirv-val", &["--target-env", "vulkan1.2"], &bytes).map(drop)
}

/// The valid shader of a source's only kernel.
fn shader(source: &str, target: &Target) -> Shader {
    let [shader] = translate(&compile(source), target).unwrap().try_into().unwrap();
    validate(&shader).unwrap();
    shader
}
