//! Runs the installed compiler. `CLINKER_CLANG` and `CLINKER_LLVM_SPIRV` select another.

use std::{fs, os::unix::fs::PermissionsExt, path::Path, thread, time::Duration};

use clinker_frontend::{Compiled, Compiler, Dialect, Error, Header, Options, Request, Stage, Standard};

const EMPTY_KERNEL: &[u8] = b"kernel void k() {}";

fn dialect() -> Dialect {
    let names = |list: &str| list.split(' ').map(String::from).collect();
    Dialect {
        opencl_version: 300,
        subgroup_size: 32,
        extensions: names(
            "cl_khr_fp64 cl_khr_subgroups cl_khr_subgroup_shuffle cl_khr_subgroup_rotate cl_khr_icd",
        ),
        features: names(
            "__opencl_c_fp64 __opencl_c_int64 __opencl_c_subgroups __opencl_c_atomic_scope_device",
        ),
    }
}

fn compile_with(
    compiler: &Compiler,
    source: &[&[u8]],
    options: &str,
    headers: &[Header],
) -> Result<Compiled, Error> {
    let source: Vec<_> = source.iter().map(|piece| piece.to_vec()).collect();
    let options = Options::parse(options.as_bytes(), Stage::Compile).unwrap();
    compiler.compile(&Request {
        source: &source,
        headers,
        options: &options,
        dialect: &dialect(),
        line_tables: false,
    })
}

fn compile(source: &str, options: &str) -> Result<Compiled, Error> {
    compile_with(Compiler::system().unwrap(), &[source.as_bytes()], options, &[])
}

/// The operands of each instruction with an opcode.
fn instructions(compiled: &Compiled, opcode: u32) -> Vec<Vec<u32>> {
    let words: Vec<_> = compiled.spirv.as_chunks().0.iter().map(|word| u32::from_ne_bytes(*word)).collect();
    assert_eq!(words[0], 0x0723_0203);
    let mut found = Vec::new();
    let mut rest = &words[5..];
    while let Some(first) = rest.first() {
        let instruction;
        (instruction, rest) = rest.split_at((first >> 16) as usize);
        if first & 0xffff == opcode {
            found.push(instruction[1..].to_vec());
        }
    }
    found
}

fn mentions(compiled: &Compiled, text: &str) -> bool {
    String::from_utf8_lossy(&compiled.spirv).contains(text)
}

#[test]
fn options_are_checked_for_their_stage() {
    let parse = |text: &str, stage| Options::parse(text.as_bytes(), stage);
    let options =
        parse("-cl-std=CL3.0\r\n-cl-fast-relaxed-math -D A -I 'a b' -Wall", Stage::Compile).unwrap();
    assert!(options.standard == Standard::V3_0 && options.fast_math && !options.uniform_groups);
    for text in
        ["-D", "-I", "-cl-std=CL9.9", "-create-library", "-load x.so", "@file", "-Wp,-x", "'open", "x.cl"]
    {
        assert!(parse(text, Stage::Compile).is_err(), "{text}");
    }
    assert!(parse("-create-library -enable-link-options", Stage::Link).unwrap().create_library);
    for text in ["-DA", "-cl-std=CL1.2", "-enable-link-options"] {
        assert!(parse(text, Stage::Link).is_err(), "{text}");
    }
}

#[test]
fn macro_values_reach_the_compiler_as_written() {
    let source =
        "constant char text[] = TEXT; kernel void NAME() { _Static_assert(sizeof text == 8 + SUM, \"\"); }";
    let compiled =
        compile(source, r#"-D NAME=renamed '-DTEXT="$(x) \\ @`y"' -D "SUM=1 + 2" -Werror"#).unwrap();
    assert!(mentions(&compiled, "renamed"));
}

#[test]
fn character_constants_keep_their_quotes() {
    let cases = [
        (r"-DX='a'", "X == 97"),
        (r"-D X=' ' -DY='\''+'\\'", "X == 32 && Y == 39 + 92"),
        (r#"-DX='\x41'-'\101'+'"' -D Y='\n'"#, "X == 34 && Y == 10"),
        (r"-DX(c)=((c)=='#')", "X(35)"),
        // The rest are the shell's quoting.
        (
            r#"-DX='1 + 2' -DY='12' '-DZ=7' "-DW='a'" -D'V'=4"#,
            "X == 3 && Y == 12 && Z == 7 && W == 97 && V == 4",
        ),
        (r#"-DX='"a"' -DY=\'b\'"#, "sizeof X == 2 && Y == 98"),
        ("# it's a comment\n-DX='a'", "X == 97"),
    ];
    for (options, condition) in cases {
        let compiled = compile(&format!("_Static_assert({condition}, \"\");"), options);
        assert!(compiled.is_ok(), "{options}: {compiled:?}");
    }
}

#[test]
fn every_admitted_built_in_is_tested() {
    let tests = fs::read_dir("../../tests/kernels/clang-built-ins").unwrap();
    let text: String = tests.map(|entry| fs::read_to_string(entry.unwrap().path()).unwrap()).collect();
    let words: Vec<_> =
        text.split(|character: char| !character.is_alphanumeric() && character != '_').collect();
    let lines = include_str!("../src/built_ins.txt").lines().filter(|line| !line.starts_with('#'));
    let untested: Vec<_> =
        lines.flat_map(str::split_whitespace).filter(|name| !words.contains(name)).collect();
    assert_eq!(untested, [""; 0]);
}

#[test]
fn what_llvm_spirv_fails_on_is_located() {
    let source = "int fine(int x) { return x ? x + 1 : 7; }
        kernel void k(global int *p) {
            for (int i = 0; i < 3; i++) p[i] = fine(i);
            int *scratch = __builtin_alloca(*p);
            switch (*p) { case 1: *p = *scratch; }
        }";
    let log = compile(source, "").unwrap_err().to_string();
    assert!(log.contains("<source>:4:") && !log.contains("Stack dump") && !log.contains("PLEASE"), "{log}");
}

#[test]
fn errors_that_outlast_a_concession_are_the_ones_reported() {
    let log =
        compile("int f() { static constant int a[] = { 1 };\nreturn missing; }", "").unwrap_err().to_string();
    assert!(log.starts_with("<source>:2:") && log.contains("1 error"), "{log}");
}

#[test]
fn errors_name_line_and_cause() {
    let Err(Error::Failed(log)) = compile("kernel void k() {\n  int a = missing;\n}", "") else { panic!() };
    assert!(log.starts_with("<source>:2:11: error: use of undeclared identifier 'missing'"), "{log}");
    assert!(!log.contains("llvm-spirv"), "{log}");
}

#[test]
fn warnings_follow_the_options() {
    let source = "#warning careful\nkernel void k() {}";
    assert!(compile(source, "").unwrap().log.contains("careful"));
    assert_eq!(compile(source, "-w").unwrap().log, "");
    assert!(compile(source, "-Werror").is_err());
}

#[test]
fn inline_assembly_is_explained() {
    for statement in [r#"asm("mov.u32 %r0, 0;")"#, r#"asm volatile("x")"#, r#"__asm__ volatile("x")"#] {
        let log = compile(&format!("kernel void k() {{ {statement}; }}"), "").unwrap_err().to_string();
        assert!(log.contains("<source>:1:") && log.contains("inline assembly cannot run"), "{log}");
    }
}

#[test]
fn macros_match_the_device() {
    let source = "
        #pragma OPENCL EXTENSION cl_khr_subgroup_shuffle : enable
        #if !cl_khr_fp64 || !cl_khr_subgroup_shuffle || __OPENCL_VERSION__ != 300
        #error missing
        #endif
        #if cl_khr_fp16 || cl_khr_subgroup_ballot || __opencl_c_pipes || __IMAGE_SUPPORT__ || cl_intel_subgroups
        #error claimed
        #endif
        #if __OPENCL_C_VERSION__ == 300 && (!__opencl_c_atomic_scope_device || __opencl_c_atomic_order_seq_cst)
        #error features
        #endif
        kernel void k(global double *p) { *p = sub_group_shuffle(*p, 1) + sub_group_rotate(*p, 1); }";
    for standard in ["CL1.1", "CL1.2", "CL2.0", "CL3.0"] {
        assert_eq!(compile(source, &format!("-Werror -cl-std={standard}")).unwrap().log, "");
    }
}

#[test]
fn barriers_and_fences_take_variable_flags() {
    let source = "kernel void k(uint flags, int order, int scope) {
        barrier(flags); work_group_barrier(flags, scope); sub_group_barrier(flags); sub_group_barrier(flags, scope);
        mem_fence(flags); read_mem_fence(flags); write_mem_fence(flags); atomic_work_item_fence(flags, order, scope);
    }";
    let compiled = compile(source, "-cl-std=CL3.0 -Werror").unwrap();
    let (control_barrier, memory_barrier) = (224, 225);
    assert_eq!(instructions(&compiled, control_barrier).len(), 4);
    assert_eq!(instructions(&compiled, memory_barrier).len(), 4);
}

#[test]
fn the_prelude_adds_only_what_is_used_and_exports_nothing() {
    for options in ["-cl-std=CL1.0", "-cl-std=CL3.0"] {
        let compiled = compile("kernel void k() { barrier(CLK_LOCAL_MEM_FENCE); }", options).unwrap();
        let (decorate, linkage) = (71, 41);
        assert_eq!(instructions(&compiled, decorate).iter().filter(|words| words[1] == linkage).count(), 1);
        assert!(!mentions(&compiled, "mem_fence"));
    }
}

#[test]
fn unroll_hints_and_argument_info_are_kept() {
    let source = "typedef float real; kernel void k(global const real *restrict samples, global float *out) {
        #pragma unroll 4
        for (int i = 0; i < 64; i++) out[i] = samples[i];
    }";
    let compiled = compile(source, "").unwrap();
    let (loop_merge, partial_count) = (246, 0x100);
    let hint = &instructions(&compiled, loop_merge)[0];
    assert_eq!((hint[2] & partial_count, hint[3]), (partial_count, 4));
    assert!(["samples", "real*", "restrict const"].iter().all(|text| mentions(&compiled, text)));
}

#[test]
fn source_as_people_save_it_compiles_the_same() {
    let plain = compile("#define A \\\n 1\nkernel void k(global int *p) { *p = A; }\n", "").unwrap();
    let pieces: [&[u8]; 2] = [
        b"\xef\xbb\xbf// caf\xe9\r\n#define A \\\r\n 1\r\n\0",
        b"\xef\xbb\xbfkernel void k(global int *p) { *p = A; }",
    ];
    let saved = compile_with(Compiler::system().unwrap(), &pieces, "-Werror", &[]).unwrap();
    assert_eq!(saved.spirv, plain.spirv);
}

#[test]
fn embedded_headers_come_before_files() {
    let dir = tempfile::tempdir().unwrap();
    // The working directory has a file of this name too.
    fs::write(dir.path().join("Cargo.toml"), "#error from disk").unwrap();
    let texts =
        ["#include \"../Cargo.toml\"", "#define NAME embedded", "#error second"].map(|text| [text.into()]);
    let names = ["caf\u{e9} dir/outer.h", "Cargo.toml", "Cargo.toml"];
    let headers: Vec<_> = names.iter().zip(&texts).map(|(name, source)| Header { name, source }).collect();
    let source = "#include <caf\u{e9} dir/outer.h>\n#include \"Cargo.toml\"\nkernel void NAME() {}";
    let options = format!("-I {}", dir.path().display());
    let compiled =
        compile_with(Compiler::system().unwrap(), &[source.as_bytes()], &options, &headers).unwrap();
    assert!(mentions(&compiled, "embedded"));
}

#[test]
fn inputs_cover_included_files_and_what_could_hide_them() {
    let root = tempfile::tempdir().unwrap();
    let (first, second) = (root.path().join("first"), root.path().join("with \"odd\" name"));
    fs::create_dir(&first).unwrap();
    fs::create_dir(&second).unwrap();
    fs::write(second.join("a.h"), "#include \"b.h\"").unwrap();
    fs::write(second.join("b.h"), "kernel void k() {}").unwrap();
    thread::sleep(Duration::from_millis(50));
    let options = format!("-I{} -I '{}'", first.display(), second.display());
    let inputs = compile("#include \"a.h\"", &options).unwrap().inputs.unwrap();
    assert_eq!(inputs[&second.join("b.h")].as_deref(), Some(EMPTY_KERNEL));
    assert!(inputs[&second.join("a.h")].is_some());
    assert!(inputs[&first.join("a.h")].is_none() && inputs[Path::new("./a.h")].is_none());
    assert_eq!(compile("kernel void k() {}", "").unwrap().inputs, Some([].into()));
    assert_eq!(compile("constant char when[] = __TIME__;", "").unwrap().inputs, None);
}

/// A pair of shell scripts laid out like an installation of LLVM 15.
fn mock_compiler(root: &Path, clang: &str, llvm_spirv: &str) -> Compiler {
    let include = root.join("lib/clang/15/include");
    fs::create_dir_all(&include).unwrap();
    fs::create_dir(root.join("bin")).unwrap();
    fs::write(include.join("opencl-c-base.h"), "").unwrap();
    let [clang, llvm_spirv] = [("clang-15", clang), ("llvm-spirv-15", llvm_spirv)].map(|(name, script)| {
        let path = root.join("bin").join(name);
        fs::write(&path, format!("#!/bin/sh\n{script}\n")).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o700)).unwrap();
        path
    });
    // Another test's child may hold the scripts open for writing until it has started.
    thread::sleep(Duration::from_millis(100));
    Compiler::find(Some(&clang), Some(&llvm_spirv)).unwrap()
}

#[test]
fn broken_compilers_are_named() {
    let cases = [
        ("kill -KILL $$", "cat", "clang-15 crashed with signal 9"),
        ("exit 0", "echo cannot >&2; exit 3", "cannot\nerror: "),
        ("exit 0", "echo partial; kill -KILL $$", "llvm-spirv-15 crashed with signal 9"),
        ("sleep 60", "cat", "did not finish in 2 s"),
    ];
    for (clang, llvm_spirv, cause) in cases {
        let root = tempfile::tempdir().unwrap();
        let compiler = mock_compiler(root.path(), clang, llvm_spirv).with_time_limit(Duration::from_secs(2));
        let Err(Error::Failed(log)) = compile_with(&compiler, &[EMPTY_KERNEL], "", &[]) else {
            panic!("{cause}")
        };
        assert!(log.contains(cause), "{log}");
    }
    let Err(Error::Unavailable(log)) = Compiler::find(Some(Path::new("/absent/clang")), None) else {
        panic!()
    };
    assert!(log.contains("/absent/clang does not exist"), "{log}");
}

#[test]
fn a_group_function_names_what_it_needs() {
    for (call, options, note) in [
        ("get_sub_group_id()", "", Some("'get_sub_group_id' is not part of OpenCL C 1.x; add -cl-std=CL3.0")),
        ("sub_group_reduce_add(1)", "-cl-std=CL1.1", Some("'sub_group_reduce_add' is not part of")),
        (
            "work_group_all(1)",
            "-cl-std=CL3.0",
            Some("__opencl_c_work_group_collective_functions, which the device lacks"),
        ),
        ("sub_group_reduce_add(1, 2)", "-cl-std=CL3.0", None),
        ("sub_group_of_my_own(1)", "", None),
    ] {
        let source = format!("kernel void k(global int *p) {{ *p = {call}; }}");
        let without_extension = Dialect { extensions: vec!["cl_khr_fp64".into()], ..dialect() };
        let request = Request {
            source: &[source.into_bytes()],
            headers: &[],
            options: &Options::parse(options.as_bytes(), Stage::Compile).unwrap(),
            dialect: &without_extension,
            line_tables: false,
        };
        let log = Compiler::system().unwrap().compile(&request).unwrap_err().to_string();
        let notes: Vec<_> = log.lines().filter(|line| line.starts_with("note: ")).collect();
        assert_eq!(notes.len(), usize::from(note.is_some()), "{log}");
        assert!(log.contains(note.unwrap_or_default()), "{log}");
    }
}

#[test]
fn a_struct_argument_with_a_pointer_builds_or_says_what_to_do() {
    let source = "typedef struct { global int *p; } S; kernel void k(S s) { *s.p = 1; }";
    let advises = |options| compile(source, options).map_err(|log| log.to_string().contains("as a ulong"));
    assert!(matches!(advises("-cl-std=CL3.0"), Ok(_) | Err(true)));
    assert!(matches!(advises("-cl-std=CL1.2"), Err(false)));
}
