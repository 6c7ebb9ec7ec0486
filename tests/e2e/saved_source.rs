//! Source as editors save it, and as programs hand it over.

use std::{fs, ptr::null};

use clinker_examples::{Program, created};

use crate::harness::session;

#[test]
fn every_form_builds_the_same() {
    let cl = session();
    let root = tempfile::tempdir().unwrap();
    let dir = root.path().join("my headers (café)");
    fs::create_dir(&dir).unwrap();
    fs::write(dir.join("the terms.h"), b"\xef\xbb\xbf/* \xa9 */\r\n#define A \\\r\n 40 // no final newline")
        .unwrap();
    let options = format!("\u{feff}-I \"{}\"\r\n-DB=2\r\n-Werror\r\n", dir.display());

    // A word is split between the last two strings.
    let strings: [&[u8]; 3] = [
        b"\xef\xbb\xbf// caf\xe9\r\n#include \"the terms.h\"\r\n",
        b"kernel void k(glo",
        b"bal int *p) { *p = A + B; }",
    ];
    let terminated = strings.map(|string| [string, b"\0"].concat());
    let mixed = [terminated[0].clone(), [strings[1], b"not source"].concat(), terminated[2].clone()];
    for (strings, lengths) in [
        (&terminated, None),
        (&terminated, Some([0; 3])),
        (&terminated, Some(terminated.each_ref().map(Vec::len))),
        (&mixed, Some([0, strings[1].len(), 0])),
    ] {
        let mut pointers = strings.each_ref().map(|string| string.as_ptr().cast());
        let lengths_or_null = lengths.as_ref().map_or(null(), |lengths| lengths.as_ptr());
        // SAFETY: each string has its length, or else ends in NUL.
        let program = unsafe {
            let raw = created!(
                cl.library,
                clCreateProgramWithSource(cl.context.raw(), 3, pointers.as_mut_ptr(), lengths_or_null)
            );
            Program::from_raw(cl.library, raw.unwrap())
        };
        program.build(&options).unwrap();
        let (kernel, out) = (program.kernel("k").unwrap(), cl.context.buffer(4).unwrap());
        kernel.set_args(&[&out]).unwrap();
        cl.queue.task(&kernel).unwrap();
        assert_eq!(cl.queue.read::<i32>(&out).unwrap(), [42], "{lengths:?}");
    }
}
