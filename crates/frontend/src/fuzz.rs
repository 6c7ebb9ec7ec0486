//! Fuzz targets for what the front end reads: options, clang's list of included files, its bitcode, and
//! llvm-spirv's output.

use std::{
    ffi::OsStr,
    fs,
    os::unix::ffi::OsStrExt,
    process::Command,
    time::{Duration, SystemTime},
};

use clinker_fuzz::{Verdict, mutate};

use crate::{
    Compiler, Dialect, Options, Request, Stage,
    arguments::{self, Output},
    concessions::Concessions,
    includes,
    symbols::Symbols,
};

const SOURCE: &str = "__attribute__((overloadable)) int mix(int a) { return a; }
    __attribute__((aligned(4096))) int twice(int a) { return 2 * a; }
    int elsewhere(int);
    kernel void k(global int *a) { *a = mix(twice(elsewhere(*a))); }";

fn request<'a>(source: &'a [Vec<u8>], options: &'a Options, dialect: &'a Dialect) -> Request<'a> {
    Request { source, headers: &[], options, dialect, line_tables: false }
}

#[test]
fn fuzz_options() {
    let samples = [
        r#"-D A=1 -DB="x y" '-DTEXT="a\b"' -I "my dir" -Iother -U C -cl-std=CL3.0 -Wno-unused -w"#,
        "-create-library -enable-link-options -cl-fast-relaxed-math",
        "-cl-mad-enable\r\n-Werror\t-g",
        "",
    ];
    let words =
        [" ", "\"", "'", "\\", "\n", "#", "@", ",", " -D", " -I ", " -U", " -W", " -cl-std=", "\u{feff}"];
    let (toolchain, dialect) = (&Compiler::system().unwrap().toolchain, Dialect::default());

    clinker_fuzz::run(20_000, |random| {
        let sample = random.choice(samples).unwrap();
        let mut text = mutate(random, sample.as_bytes(), &words);
        text.retain(|&byte| byte != 0);
        let stage = if random.u8(..4) == 0 { Stage::Link } else { Stage::Compile };
        let Ok(options) = Options::parse(&text, stage) else { return Verdict::Refused };

        for argument in &options.clang {
            let is_allowed = match argument[..] {
                [b'-', b'D' | b'U' | b'I', _, ..] | [b'-', b'w'] => true,
                [b'-', b'W', _, ..] => !argument.contains(&b','),
                _ => argument.starts_with(b"-cl-"),
            };
            assert!(is_allowed, "clang would be given {}", argument.escape_ascii());
        }
        let file = arguments::response_file(
            toolchain,
            &request(&[], &options, &dialect),
            &Concessions::default(),
            Output::Bitcode,
        );
        assert!(shlex::bytes::split(&file).unwrap().ends_with(&options.clang), "the quoting lost a word");
        Verdict::Accepted
    });
}

#[test]
fn fuzz_included_files() {
    let dir = tempfile::tempdir().unwrap();
    fs::create_dir(dir.path().join("sub dir")).unwrap();
    let files = [("a.h", "int a;"), ("sub dir/a.h", ""), ("q\"\\\n.h", "int q;"), ("dated.h", "__DATE__")];
    files.iter().for_each(|(name, text)| fs::write(dir.path().join(name), text).unwrap());
    let samples = ["a.h", "a.h\nsub dir/a.h\n", "q\\\"\\\\\\n.h\na.h"];
    let words = ["\n", "\\", "\\n", "/", "./", "sub dir/", "a.h", "\na.h\n", "\ndated.h\n", "<headers>"];

    let option = format!("-I '{}/sub dir'", dir.path().display());
    let (options, dialect) = (Options::parse(option.as_bytes(), Stage::Compile).unwrap(), Dialect::default());
    let (toolchain, later) =
        (&Compiler::system().unwrap().toolchain, SystemTime::now() + Duration::from_secs(60));
    clinker_fuzz::run(5_000, |random| {
        let sample = random.choice(samples).unwrap();
        let mut names = mutate(random, sample.as_bytes(), &words);
        // Without `..`, even an escaped one, every path stays within the directory.
        names.dedup_by(|next, kept| *kept == b'.' && matches!(next, b'.' | b'\\'));
        let lines = names.split(|&byte| byte == b'\n').filter(|line| !line.is_empty());
        let line = |name| [dir.path().as_os_str().as_bytes(), b"/", name, b"\n"].concat();
        let listing: Vec<u8> = lines.clone().flat_map(line).collect();
        let Some(inputs) = includes::inputs(toolchain, &request(&[], &options, &dialect), &listing, later)
        else {
            return Verdict::Refused;
        };

        for (path, contents) in &inputs {
            assert_eq!(*contents, fs::read(path).ok(), "{}", path.display());
            assert_ne!(contents.as_deref(), Some(&b"__DATE__"[..]));
        }
        for name in lines.filter(|name| !name.contains(&b'\\') && !name.starts_with(b"/")) {
            assert!(inputs[&dir.path().join(OsStr::from_bytes(name))].is_some());
        }
        Verdict::Accepted
    });
}

fn bitcode() -> Vec<u8> {
    let source = tempfile::NamedTempFile::new().unwrap();
    fs::write(&source, SOURCE).unwrap();
    let mut clang = Command::new(&Compiler::system().unwrap().toolchain.clang);
    clang.args("-cc1 -triple spir64 -x cl -O0 -emit-llvm-bc -o - -".split(' '));
    clang.stdin(source.reopen().unwrap()).output().unwrap().stdout
}

#[test]
fn fuzz_bitcode() {
    let sample = bitcode();
    assert!(Symbols::disguise(&mut sample.clone()).unwrap().overloads.contains("mix"));

    clinker_fuzz::run(10_000, |random| {
        // Blocks state their lengths, so an edit that moves the rest seldom gets far.
        let (at, size) = (random.usize(..sample.len() - 16), random.usize(1..16));
        let mut file = sample.clone();
        if random.u8(..4) == 0 {
            file = mutate(random, &sample, &["_Z", "_ZL9", "99999999999999999999"]);
        } else {
            let damage = mutate(random, &sample[at..at + size], &["_Z", "9"]);
            file[at..].iter_mut().zip(damage).for_each(|(byte, new)| *byte = new);
        }
        let before = file.clone();
        let accepted = Symbols::disguise(&mut file).is_some();
        assert!(before.iter().zip(&file).all(|pair| pair.0 == pair.1 || pair == (&b'_', &b'?')));
        accepted.into()
    });
}

#[test]
fn fuzz_symbols() {
    let symbols = Symbols::disguise(&mut bitcode()).unwrap();
    let (source, options, dialect) = ([SOURCE.into()], Options::default(), Dialect::default());
    let mut sample =
        Compiler::system().unwrap().compile(&request(&source, &options, &dialect)).unwrap().spirv;
    // Undo the linkage that compiling has just restored, so that there is something to do.
    let name_end = sample.windows(12).rposition(|bytes| bytes == b"twice\0\0\0\x02\0\0\0").unwrap() + 8;
    sample[name_end] = 0;

    clinker_fuzz::run(10_000, |random| {
        let mut spirv = mutate(random, &sample, &["?Z3m", "\x47\0\x04\0", "\x05\0\x01\0", "\x11\0\x7f\x7f"]);
        let size = spirv.len();
        symbols.restore(&mut spirv);
        let extension_bytes = spirv.len() - size;
        assert!(matches!(extension_bytes, 0 | 28));
        (extension_bytes != 0).into()
    });
}
