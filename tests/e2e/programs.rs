//! Building, compiling, linking and saving programs.

use std::{
    ffi::{CStr, CString},
    fs,
    ptr::{null, null_mut},
    thread,
    time::Duration,
};

use clinker_examples::{Program, Result, Session, call, checked, created, queried, sys::*};

use crate::harness::session;

const STORE: &str = "kernel void k(global int *out) { *out = VALUE; }";

/// What the program's kernel `k` stores.
fn result_of(cl: &Session, program: &Program) -> i32 {
    let (kernel, out) = (program.kernel("k").unwrap(), cl.context.buffer(4).unwrap());
    kernel.set_args(&[&out]).unwrap();
    cl.queue.task(&kernel).unwrap();
    cl.queue.read(&out).unwrap()[0]
}

fn compile(cl: &Session, source: &str, headers: &[(&str, &str)]) -> Program {
    compile_with(cl, source, c"", headers)
}

fn compile_with(cl: &Session, source: &str, options: &CStr, headers: &[(&str, &str)]) -> Program {
    let program = cl.context.program_from_source(source).unwrap();
    let names: Vec<_> = headers.iter().map(|(name, _)| CString::new(*name).unwrap()).collect();
    let texts: Vec<_> =
        headers.iter().map(|(_, text)| cl.context.program_from_source(text).unwrap()).collect();
    let mut names: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
    let texts: Vec<_> = texts.iter().map(Program::raw).collect();
    let (texts, names) =
        if headers.is_empty() { (null(), null_mut()) } else { (texts.as_ptr(), names.as_mut_ptr()) };
    let (raw, count) = (program.raw(), headers.len() as u32);
    // SAFETY: both lists are null or have `count` entries.
    unsafe {
        checked!(
            cl.library,
            clCompileProgram(raw, 0, null(), options.as_ptr(), count, texts, names, None, null_mut())
        )
    }
    .unwrap();
    program
}

/// The linked program, if there is one, and the status.
fn link(cl: &Session, options: &str, inputs: &[&Program]) -> (Option<Program>, cl_int) {
    let inputs: Vec<_> = inputs.iter().map(|input| input.raw()).collect();
    let (options, mut status) = (CString::new(options).unwrap(), 1);
    let (context, count) = (cl.context.raw(), inputs.len() as u32);
    // SAFETY: the list has `count` programs, and a program that is returned is ours.
    unsafe {
        let raw = call!(
            cl.library,
            clLinkProgram(
                context,
                0,
                null(),
                options.as_ptr(),
                count,
                inputs.as_ptr(),
                None,
                null_mut(),
                &mut status
            )
        );
        ((!raw.is_null()).then(|| Program::from_raw(cl.library, raw)), status)
    }
}

fn save(cl: &Session, program: &Program) -> Vec<u8> {
    let mut binary = vec![0u8; program.info(CL_PROGRAM_BINARY_SIZES).unwrap().value()];
    let mut pointer = binary.as_mut_ptr();
    let pointers = (&raw mut pointer).cast();
    // SAFETY: there is one device, and room for its binary.
    unsafe {
        checked!(cl.library, clGetProgramInfo(program.raw(), CL_PROGRAM_BINARIES, 8, pointers, null_mut()))
    }
    .unwrap();
    binary
}

fn load(cl: &Session, binary: &[u8]) -> Result<Program> {
    let (context, device, size, mut bytes) =
        (cl.context.raw(), cl.device.raw(), binary.len(), binary.as_ptr());
    // SAFETY: there is one device with one binary, and the new program is ours.
    unsafe {
        created!(cl.library, clCreateProgramWithBinary(context, 1, &device, &size, &mut bytes, null_mut()))
            .map(|raw| Program::from_raw(cl.library, raw))
    }
}

fn build_info(cl: &Session, program: &Program, name: cl_program_build_info) -> i32 {
    // SAFETY: the handles are live.
    unsafe { queried!(cl.library, clGetProgramBuildInfo(program.raw(), cl.device.raw(), name)) }
        .unwrap()
        .value()
}

#[test]
fn cxx_units_share_inline_definitions_and_each_runs_its_constructors() {
    let cl = session();
    let common = "inline int count = 0; template <class T> T twice(T x) { return x + x; }
        struct Numbered { int number; Numbered() : number(twice(++count)) {} };";
    let units = [
        "Numbered a; int other(); kernel void k(global int *out) { *out = 100 * count + 10 * a.number + other(); }",
        "Numbered b; int other() { return b.number; }",
    ];
    let [first, second] =
        units.map(|unit| compile_with(&cl, &format!("{common} {unit}"), c"-cl-std=CLC++2021", &[]));
    let linked = link(&cl, "", &[&first, &second]).0.unwrap();
    assert_eq!(linked.info(CL_PROGRAM_KERNEL_NAMES).unwrap().text(), "k");
    assert_eq!(linked.info(CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT).unwrap().value::<cl_bool>(), CL_TRUE);
    assert_eq!([result_of(&cl, &linked), result_of(&cl, &linked)], [224; 2]);

    let plain = cl.context.build(STORE, "-cl-std=CLC++ -DVALUE=1").unwrap();
    assert_eq!(plain.info(CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT).unwrap().value::<cl_bool>(), CL_FALSE);
}

#[test]
fn a_failed_build_explains_itself_and_can_be_repeated() {
    let cl = session();
    let program = cl.context.program_from_source(format!("\n\n{STORE}")).unwrap();
    let error = program.build("").unwrap_err();
    assert_eq!(error.code, CL_BUILD_PROGRAM_FAILURE);
    assert!(error.detail.contains("<source>:3:41: error: use of undeclared identifier 'VALUE'"), "{error}");
    assert_eq!(build_info(&cl, &program, CL_PROGRAM_BUILD_STATUS), CL_BUILD_ERROR);
    assert_eq!(program.kernel("k").unwrap_err().code, CL_INVALID_PROGRAM_EXECUTABLE);

    let error = program.build("-DVALUE=1 -cl-misspelt").unwrap_err();
    assert!(error.code == CL_INVALID_BUILD_OPTIONS && error.detail.contains("-cl-misspelt"), "{error}");

    program.build("-D 'VALUE=3 + 4'").unwrap();
    assert_eq!((result_of(&cl, &program), program.log().unwrap()), (7, String::new()));
    assert_eq!(program.kernel("other").unwrap_err().code, CL_INVALID_KERNEL_NAME);
}

#[test]
fn what_cannot_be_translated_fails_the_build() {
    let cl = session();
    let cases = [
        ("int f(int n) { return n ? f(n - 1) + f(n - 2) : 1; }", "recurs"),
        ("int absent(int); int f(int n) { return absent(n); }", "absent"),
    ];
    for (function, cause) in cases {
        let source = format!("{function} kernel void fine() {{}} {STORE}");
        let error = cl.context.build(source, "-DVALUE=f(*out)").unwrap_err();
        assert!(error.code == CL_BUILD_PROGRAM_FAILURE && error.detail.contains(cause), "{error}");
    }
}

#[test]
fn a_program_with_kernels_is_not_rebuilt() {
    let cl = session();
    let program = cl.context.build(STORE, "-DVALUE=1").unwrap();
    let kernel = program.kernel("k").unwrap();
    assert_eq!(program.build("-DVALUE=2").unwrap_err().code, CL_INVALID_OPERATION);
    assert_eq!(result_of(&cl, &program), 1);
    drop(kernel);
    program.build("-DVALUE=2").unwrap();
    assert_eq!(result_of(&cl, &program), 2);
}

#[test]
fn hundreds_of_kernels_keep_their_own_code() {
    let cl = session();
    let source: String =
        (0..300).map(|n| format!("kernel void k{n}(global int *out) {{ *out = {n}; }}\n")).collect();
    let (program, out) = (cl.context.build(source, "").unwrap(), cl.context.buffer(4).unwrap());
    assert_eq!(program.info(CL_PROGRAM_KERNEL_NAMES).unwrap().text().split(';').count(), 300);
    for n in [0, 150, 299] {
        let kernel = program.kernel(&format!("k{n}")).unwrap();
        kernel.set_args(&[&out]).unwrap();
        cl.queue.task(&kernel).unwrap();
        assert_eq!(cl.queue.read::<i32>(&out).unwrap(), [n]);
    }
}

#[test]
fn edited_and_newly_hidden_headers_are_noticed() {
    let cl = session();
    let (first, second) =
        (tempfile::tempdir().unwrap(), tempfile::Builder::new().prefix("a b").tempdir().unwrap());
    let options = format!("-I \"{}\" -I \"{}\"", first.path().display(), second.path().display());
    for (dir, value) in [(&second, 1), (&second, 2), (&first, 3)] {
        fs::write(dir.path().join("value.h"), format!("#define VALUE {value}")).unwrap();
        // A file that has only just changed is kept out of the cache.
        thread::sleep(Duration::from_millis(50));
        let program = cl.context.build(format!("#include <value.h>\n{STORE}"), &options).unwrap();
        assert_eq!(result_of(&cl, &program), value);
    }
}

#[test]
fn edits_beneath_a_system_header_are_noticed() {
    let cl = session();
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("outer.h"), "#pragma GCC system_header\n#include \"value.h\"").unwrap();
    let options = format!("-I \"{}\"", dir.path().display());
    for value in [1, 2] {
        fs::write(dir.path().join("value.h"), format!("#define VALUE {value}")).unwrap();
        thread::sleep(Duration::from_millis(50));
        let program = cl.context.build(format!("#include <outer.h>\n{STORE}"), &options).unwrap();
        assert_eq!(result_of(&cl, &program), value);
    }
}

#[test]
fn an_empty_include_directory_does_not_swallow_the_next_option() {
    let cl = session();
    assert_eq!(result_of(&cl, &cl.context.build(STORE, "-I \"\" -DVALUE=4 ''").unwrap()), 4);
}

#[test]
fn objects_libraries_and_executables_link_and_survive_saving() {
    let cl = session();
    let header = [("lib/api.h", "int scale(int); extern constant int base;")];
    let main = compile(&cl, &format!("#include \"lib/api.h\"\n#define VALUE scale(base)\n{STORE}"), &header);
    let scale = compile(&cl, "static int own() { return 6; } int scale(int n) { return n * own(); }", &[]);
    let base = compile(
        &cl,
        "static int own() { return 0; } constant int base = 7; int zero() { return own(); }",
        &[],
    );
    let reload = |program: &Program, kind: cl_program_binary_type| {
        let loaded = load(&cl, &save(&cl, program)).unwrap();
        assert_eq!(build_info(&cl, &loaded, CL_PROGRAM_BINARY_TYPE), kind as i32);
        loaded
    };
    let scale = reload(&scale, CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT);
    let library =
        reload(&link(&cl, "-create-library", &[&scale, &base]).0.unwrap(), CL_PROGRAM_BINARY_TYPE_LIBRARY);
    let whole = link(&cl, "", &[&main, &library]).0.unwrap();
    assert_eq!(result_of(&cl, &whole), 42);
    let loaded = reload(&whole, CL_PROGRAM_BINARY_TYPE_EXECUTABLE);
    assert_eq!(result_of(&cl, &loaded), 42);
    loaded.build("").unwrap();
    assert_eq!(result_of(&cl, &loaded), 42);

    let (incomplete, status) = link(&cl, "", &[&main, &scale]);
    assert_eq!(status, CL_LINK_PROGRAM_FAILURE);
    assert!(incomplete.unwrap().log().unwrap().contains("base"));
    assert_eq!(link(&cl, "-DX", &[&main]).1, CL_INVALID_LINKER_OPTIONS);
    assert_eq!(link(&cl, "", &[&main, &whole]).1, CL_INVALID_OPERATION);
}

#[test]
fn a_damaged_binary_is_refused() {
    let cl = session();
    let mut binary = save(&cl, &cl.context.build(STORE, "-DVALUE=1").unwrap());
    assert_eq!(load(&cl, &binary[..binary.len() - 1]).unwrap_err().code, CL_INVALID_BINARY);
    binary[100] ^= 1;
    assert_eq!(load(&cl, &binary).unwrap_err().code, CL_INVALID_BINARY);
}

#[test]
fn program_variables_are_shared_by_kernels_but_not_by_programs() {
    let cl = session();
    let source = format!("int counter = 10; global int *global pointer = &counter; {STORE}");
    let [one, two] = [(); 2].map(|()| cl.context.build(&source, "-cl-std=CL3.0 -DVALUE=++*pointer").unwrap());
    assert_eq!([&one, &one, &two, &one].map(|program| result_of(&cl, program)), [11, 12, 11, 13]);
}

#[test]
fn declarations_can_be_queried() {
    let cl = session();
    let source = "typedef struct { int a; } pair;
        __attribute__((reqd_work_group_size(2, 3, 1), vec_type_hint(uint4)))
        kernel void k(global const float4 *restrict in, local volatile uint *scratch, pair value) {}";
    let kernel = cl.context.build(source, "-cl-kernel-arg-info").unwrap().kernel("k").unwrap();
    assert_eq!(
        kernel.info(CL_KERNEL_ATTRIBUTES).unwrap().text(),
        "reqd_work_group_size(2,3,1) vec_type_hint(uint4)"
    );
    // SAFETY: the kernel is live.
    let ask = |index, name| unsafe { queried!(cl.library, clGetKernelArgInfo(kernel.raw(), index, name)) };
    let texts = |name| [0, 1, 2].map(|index| ask(index, name).unwrap().text());
    assert_eq!(texts(CL_KERNEL_ARG_NAME), ["in", "scratch", "value"]);
    assert_eq!(texts(CL_KERNEL_ARG_TYPE_NAME), ["float4*", "uint*", "pair"]);
    assert_eq!(
        [0, 1, 2].map(|index| ask(index, CL_KERNEL_ARG_TYPE_QUALIFIER).unwrap().value::<u64>()),
        [CL_KERNEL_ARG_TYPE_CONST | CL_KERNEL_ARG_TYPE_RESTRICT, CL_KERNEL_ARG_TYPE_VOLATILE, 0]
            .map(u64::from)
    );
    assert_eq!(ask(3, CL_KERNEL_ARG_NAME).unwrap_err().code, CL_INVALID_ARG_INDEX);
}

#[test]
fn overloads_named_like_built_ins_link() {
    let cl = session();
    let convert = "__attribute__((overloadable)) int convert_rgb(int a)";
    let mix = "__attribute__((overloadable)) int mix(int a, int b, int c)";
    let kernel = "__attribute__((overloadable)) uint abs(int);
        kernel void k(global int *out) { *out = mix(convert_rgb(1), (int)abs(-20), 3); }";
    let main = compile(&cl, &format!("{convert}; {mix}; {kernel}"), &[]);
    let rest = compile(&cl, &format!("{convert} {{ return a + 100; }} {mix} {{ return a + b + c; }}"), &[]);
    assert_eq!(result_of(&cl, &link(&cl, "", &[&main, &rest]).0.unwrap()), 124);
}

#[test]
fn units_share_an_inline_function() {
    let cl = session();
    let header = [("next.h", "inline int next(int x) { return x + 1; }")];
    let [main, user, external] = [
        "int next(int); int twice(int); kernel void k(global int *out) { *out = next(twice(1)); }",
        "#include \"next.h\"\nint twice(int x) { return next(next(x)); }",
        "#include \"next.h\"\nextern int next(int);",
    ]
    .map(|source| compile(&cl, source, &header));
    let ordinary = compile(&cl, "int next(int x) { return x + 10; }", &[]);
    let run = |units: &[&Program]| result_of(&cl, &link(&cl, "", units).0.unwrap());
    assert_eq!([run(&[&main, &user]), run(&[&main, &user, &external])], [4, 4]);
    assert_eq!([run(&[&main, &user, &ordinary]), run(&[&ordinary, &user, &main])], [13, 13]);
    assert_eq!(link(&cl, "", &[&main, &user, &ordinary, &ordinary]).1, CL_LINK_PROGRAM_FAILURE);
}
