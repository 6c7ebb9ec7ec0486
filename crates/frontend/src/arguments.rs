//! The texts that tell clang what to compile: its arguments, the prelude and the header overlay.

use std::{fmt::Write, os::unix::ffi::OsStrExt};

use crate::{
    Header, Request, Standard,
    concessions::Concessions,
    pipeline::{FIRST_HEADER_FD, INCLUDED_FD, OVERLAY_FD, PRELUDE_FD},
    toolchain::Toolchain,
};

/// The directory in which embedded headers appear to be.
pub(crate) const HEADER_DIR: &str = "/<headers>";

/// What logs call the program's own text.
pub const SOURCE_NAME: &str = "<source>";

const EXTENSIONS: &str = include_str!("extensions.h");

const BUILT_INS: &str = include_str!("built_ins.txt");

const FOR_SOURCES: &[&str] = &[
    // llvm-spirv mistranslates much optimised code; the translator optimises.
    "-O0",
    "-disable-O0-optnone",
    "-disable-free",
    "-fno-gnu-inline-asm",
    "-finclude-default-header",
    "-fdeclare-opencl-builtins",
    "-nostdsysteminc",
    // The cache must hear of every included file, even under `#pragma GCC system_header`.
    "-sys-header-deps",
    "-cl-kernel-arg-info",
    "-ffp-contract=on",
    "-ferror-limit",
    "50",
    // Vendors' compilers accept these, so programs rely on them.
    "-Wno-error=incompatible-pointer-types",
    "-Wno-error=int-conversion",
    "-Wno-error=implicit-int",
    // With this macro, clang's header would claim every extension that it knows.
    "-U__SPIR__",
];

const FOR_C: &[&str] = &["-x", "cl"];

/// Nothing could see a program-scope variable being destroyed, and llvm-spirv cannot take the destructor's address.
const FOR_CXX: &[&str] = &["-x", "clcpp", "-fno-c++-static-destructors"];

/// The form in which clang writes a module.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Output {
    Bitcode,
    Assembly,
}

/// Adds an argument to a response file.
fn quote(file: &mut Vec<u8>, argument: &[u8]) {
    file.push(b'"');
    for &byte in argument {
        if matches!(byte, b'"' | b'\\') {
            file.push(b'\\');
        }
        file.push(byte);
    }
    file.extend_from_slice(b"\"\n");
}

/// The start of every response file.
fn target(toolchain: &Toolchain, output: Output) -> Vec<u8> {
    let action = if output == Output::Bitcode { "-emit-llvm-bc" } else { "-emit-llvm" };
    let pointers = if toolchain.version == 15 { "-no-opaque-pointers" } else { "" };
    format!("-triple spir64-unknown-unknown {action} {pointers} -o -\n").into_bytes()
}

/// The response file that turns LLVM's assembly language into bitcode.
pub(crate) fn assembler(toolchain: &Toolchain) -> Vec<u8> {
    [&target(toolchain, Output::Bitcode)[..], b"-x ir -disable-llvm-passes -w -\n"].concat()
}

/// The response file that compiles a source.
pub(crate) fn response_file(
    toolchain: &Toolchain,
    request: &Request<'_>,
    concessions: &Concessions,
    output: Output,
) -> Vec<u8> {
    let mut file = target(toolchain, output);
    let mut add = |argument: &[u8]| quote(&mut file, argument);
    let language = if request.options.cxx { FOR_CXX } else { FOR_C };
    language.iter().chain(FOR_SOURCES).for_each(|argument| add(argument.as_bytes()));
    if request.line_tables {
        add(b"-debug-info-kind=line-tables-only");
        add(b"-fdebug-compilation-dir=.");
    } else {
        add(b"-discard-value-names");
    }
    add(b"-internal-isystem");
    add(toolchain.include_dir.as_os_str().as_bytes());
    // clang knows nothing after 3.0. The prelude makes up the difference.
    let standard =
        if borrows_variables(request, concessions) { Standard::V3_0 } else { request.options.standard };
    let name = request.options.cxx_name().unwrap_or(standard.min(Standard::V3_0).name());
    add(format!("-cl-std={name}").as_bytes());
    dialect(request, standard).iter().for_each(|argument| add(argument.as_bytes()));
    add(b"-include");
    add(format!("/dev/fd/{PRELUDE_FD}").as_bytes());
    add(b"-header-include-file");
    add(format!("/dev/fd/{INCLUDED_FD}").as_bytes());
    if request.headers.is_empty() {
        add(b"-");
    } else {
        // Standard input counts as being in the working directory, whose files would hide the headers.
        add(format!("{HEADER_DIR}/{SOURCE_NAME}").as_bytes());
        add(format!("-ivfsoverlay/dev/fd/{OVERLAY_FD}").as_bytes());
        add(format!("-iquote{HEADER_DIR}").as_bytes());
        add(b"-iquote.");
        add(format!("-I{HEADER_DIR}").as_bytes());
    }
    request.options.clang.iter().for_each(|argument| add(argument));
    file
}

/// Whether an OpenCL C 1.x program is compiled as 3.0, for that version's variables.
fn borrows_variables(request: &Request<'_>, concessions: &Concessions) -> bool {
    concessions.program_variables && request.options.standard < Standard::V2_0
}

/// The arguments that switch on exactly the device's extensions and features.
fn dialect(request: &Request<'_>, standard: Standard) -> Vec<String> {
    let dialect = request.dialect;
    // The features of the language itself came after OpenCL C 1.2. Those of these extensions need no version.
    let features = dialect.features.iter().filter(|name| {
        standard >= Standard::V2_0
            || ["__opencl_c_integer_dot_product", "__opencl_c_kernel_clock"]
                .iter()
                .any(|prefix| name.starts_with(prefix))
    });
    let mut switches = String::from("-cl-ext=-all,+cl_clang_storage_class_specifiers");
    let mut arguments = vec![
        format!("-D__OPENCL_VERSION__={}", dialect.opencl_version),
        format!("-D__CLINKER_SUB_GROUP_SIZE={}", dialect.subgroup_size),
    ];
    for name in dialect.extensions.iter().chain(features) {
        switches.extend([",+", name]);
        arguments.push(format!("-D{name}=1"));
    }
    if !dialect.features.iter().any(|name| name == "__opencl_c_images") {
        arguments.push("-U__IMAGE_SUPPORT__".into());
        // clang 15's declarations name the image types on any device. The prelude takes the macro away.
        switches.push_str(",+__opencl_c_images");
    }
    arguments.push(switches);
    arguments
}

/// The built-in functions and constants of extensions that are macros here.
pub(crate) fn extension_macros() -> impl Iterator<Item = &'static str> {
    let name = |line: &'static str| line.strip_prefix("#define ")?.split(['(', ' ']).next();
    EXTENSIONS.lines().filter_map(name).filter(|name| !name.starts_with("__"))
}

/// The text that clang reads before the source.
pub(crate) fn prelude(request: &Request<'_>, concessions: &Concessions) -> Vec<u8> {
    let Concessions { declare_all, ref own_names, ref renamed, .. } = *concessions;
    let mut text = String::new();
    // clang's header defines these for OpenCL C 2.0, whatever the device has.
    for name in ["__opencl_c_pipes", "__opencl_c_device_enqueue", "__opencl_c_images"] {
        if !request.dialect.features.iter().any(|feature| feature == name) {
            writeln!(text, "#undef {name}").expect("strings grow");
        }
    }
    if declare_all {
        text.push_str(include_str!("declarations.h"));
    }
    let is_in_options = |name: &str| {
        let mut definitions = request.options.clang.iter().filter_map(|option| option.strip_prefix(b"-D"));
        definitions.any(|text| text.split(|byte| b"(=".contains(byte)).next() == Some(name.as_bytes()))
    };
    let for_own_names = |pragma: &str| -> String {
        let names = extension_macros().filter(|name| own_names.contains(name) || is_in_options(name));
        names.map(|name| format!("#pragma {pragma}(\"{name}\")\n")).collect()
    };
    text.extend([&for_own_names("push_macro"), EXTENSIONS, &for_own_names("pop_macro")]);
    if concessions.casts_at_file_scope {
        text.push_str("#define __CLINKER_CASTS_AT_FILE_SCOPE\n");
    }
    if request.line_tables {
        text.push_str("#define __CLINKER_LINE_TABLES\n");
    }
    text.push_str(include_str!("prelude.h"));
    text.extend(renamed.iter().map(|name| format!("#define {name} __clinker_own_{name}\n")));
    if concessions.asm_keyword {
        text.push_str("#define asm __asm__\n");
    }
    if may_ask_for_built_ins(request) {
        text.push_str(&has_builtin());
    }
    if borrows_variables(request, concessions) {
        let version = request.options.standard.name().replace(['C', 'L', '.'], "");
        writeln!(text, "#undef __OPENCL_C_VERSION__\n#define __OPENCL_C_VERSION__ {version}0")
            .expect("strings grow");
    }
    text.push_str("#undef CL_VERSION_3_1\n#define CL_VERSION_3_1 310\n");
    // This comes after clang's headers, which test for exactly 300.
    match (request.options.standard, request.dialect.opencl_version) {
        (Standard::V3_1, 310..) => {
            text.push_str("#undef __OPENCL_C_VERSION__\n#define __OPENCL_C_VERSION__ 310\n")
        }
        (Standard::V3_1, _) => text.push_str("#error the device does not have OpenCL C 3.1\n"),
        _ => {}
    }
    // This makes `#pragma OPENCL EXTENSION` accept the extensions that clang has not heard of.
    for name in &request.dialect.extensions {
        writeln!(text, "#pragma OPENCL EXTENSION {name} : begin").expect("strings grow");
    }
    text.into_bytes()
}

/// Whether `__has_builtin` is in the program, or could be in a file that it includes.
fn may_ask_for_built_ins(request: &Request<'_>) -> bool {
    [join(request.source), request.options.clang.concat()].iter().any(|text| {
        let text = String::from_utf8_lossy(text);
        text.contains("__has_builtin") || text.contains("include")
    })
}

/// Redefines `__has_builtin`, which would admit `malloc` and `longjmp`, to admit only what works.
fn has_builtin() -> String {
    let names = BUILT_INS.lines().filter(|line| !line.starts_with('#')).flat_map(str::split_whitespace);
    let admit = |name| format!("#if __has_builtin({name})\n#define __CLINKER_HAS_{name} , 1\n#endif\n");
    names.map(admit).collect::<String>() + include_str!("has_builtin.h")
}

/// A virtual file system that puts each embedded header at its name. The first of a name wins.
pub(crate) fn overlay(headers: &[Header<'_>]) -> Vec<u8> {
    let file = |(name, fd): (&str, i32)| {
        let path = std::path::Path::new(HEADER_DIR).join(name);
        let mut name = String::new();
        for character in path.to_string_lossy().chars() {
            write!(name, "\\U{:08x}", u32::from(character)).expect("strings grow");
        }
        format!(r#"{{"type": "file", "name": "{name}", "external-contents": "/dev/fd/{fd}"}}"#)
    };
    let named = headers.iter().map(|header| header.name).zip(FIRST_HEADER_FD..);
    let roots: Vec<_> = [(SOURCE_NAME, 0)].into_iter().chain(named).map(file).collect();
    format!(r#"{{"version": 0, "use-external-names": false, "roots": [{}]}}"#, roots.join(",\n")).into_bytes()
}

/// Joins the pieces of a source. Each may be a file with a byte order mark, or have its terminator
/// counted in its length.
pub(crate) fn join(pieces: &[Vec<u8>]) -> Vec<u8> {
    let mut text = Vec::with_capacity(pieces.iter().map(Vec::len).sum());
    for piece in pieces {
        let piece = piece.strip_prefix("\u{feff}".as_bytes()).unwrap_or(piece);
        let end = piece.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
        text.extend_from_slice(&piece[..end]);
    }
    text
}
