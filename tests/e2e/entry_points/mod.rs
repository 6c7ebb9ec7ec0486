//! Calls every entry point with each of its parameters wrong, alone and in random combinations.
//!
//! A new entry point needs a row in [`table`], and perhaps a new kind of parameter in [`parameters`] or a new
//! object in [`objects`]. `misuse.rs` has the errors that depend on more than one parameter.

mod objects;
mod parameters;
mod table;

use std::{ffi::CString, mem, os::unix::ffi::OsStrExt, process::Command};

use clinker_examples::sys::*;
use clinker_fuzz::Rng;

use self::{
    objects::Objects,
    parameters::{Parameter, Parameters, Returns},
    table::TABLE,
};
use crate::{
    harness::{library, library_path, output_of, session},
    raw::with_settings,
};

/// A second device is foreign to every context. In a process of its own, no other test can reuse the slot of a
/// released handle.
const TWO_DEVICES: [(&str, &str); 1] = [("CLINKER_DEVICES", "0,0")];

/// An entry point, with a call that is right.
pub struct Row {
    name: &'static str,
    parameters: fn(&mut Parameters<'_>) -> Vec<Parameter>,
    /// What the right call gives: an error only if the feature is absent.
    outcome: cl_int,
}

/// What a function that has no status is taken to give when it fails.
const NO_ADDRESS: cl_int = cl_int::MIN;

/// Calls an entry point with these values for its parameters.
fn call(row: &Row, parameters: &[Parameter], values: &[&[usize]]) -> cl_int {
    type W = usize;
    // OpenCL has no floating-point parameter. The 64-bit C conventions pass all others as words, and ignore
    // words that are left over.
    type Function = unsafe extern "C" fn(W, W, W, W, W, W, W, W, W, W, W, W, W, W, W, W) -> W;

    let returns = parameters.iter().find_map(|parameter| parameter.returns);
    let mut status = cl_int::MAX;
    let mut words = values.concat();
    words.push(&raw mut status as usize);
    words.resize(16, 0);
    let [a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p] = words.try_into().unwrap();
    let (path, name) =
        (CString::new(library_path().as_os_str().as_bytes()).unwrap(), CString::new(row.name).unwrap());
    // SAFETY: each pointer is null or valid, and the rest is for the library to check.
    let result = unsafe {
        let address =
            libc::dlsym(libc::dlopen(path.as_ptr(), libc::RTLD_NOW | libc::RTLD_NOLOAD), name.as_ptr());
        let function = mem::transmute::<*mut libc::c_void, Option<Function>>(address).expect(row.name);
        function(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p)
    };
    match returns {
        None => result as cl_int,
        Some(Returns::Address) => {
            if result == 0 {
                NO_ADDRESS
            } else {
                CL_SUCCESS
            }
        }
        Some(Returns::Handle) => {
            assert_eq!(
                result != 0,
                status == CL_SUCCESS,
                "{} gave {result:#x} with status {status}",
                row.name
            );
            status
        }
    }
}

#[test]
fn the_table_has_every_exported_function() {
    let symbols = output_of(Command::new("nm").args(["--dynamic", "--defined-only"]).arg(library_path()));
    let symbols = String::from_utf8(symbols).unwrap();
    let names = symbols.split([' ', '@', '\n']).filter(|word| word.starts_with("cl"));
    let missing: Vec<_> = names.filter(|name| TABLE.iter().all(|row| row.name != *name)).collect();
    assert!(missing.is_empty(), "add these to tests/e2e/entry_points/table.rs: {missing:?}");
}

#[test]
fn the_right_calls_succeed() {
    if !with_settings(&TWO_DEVICES) {
        return;
    }
    let (_checks, devices) = (session(), library().devices().unwrap());
    let others = Objects::new(devices[0]);
    let mut failures = String::new();
    for row in TABLE {
        let (own, mut random) = (Objects::new(devices[0]), Rng::with_seed(0));
        let mut source = Parameters::new(&own, &others, others.handles(), devices[1], &mut random);
        let parameters = (row.parameters)(&mut source);
        let values: Vec<_> = parameters.iter().map(|parameter| &parameter.right[..]).collect();
        let code = call(row, &parameters, &values);
        if code != row.outcome {
            failures += &format!("{} gave {code}\n", row.name);
        }
        own.finish();
    }
    assert!(failures.is_empty(), "{failures}");
}

#[test]
fn fuzz_wrong_calls_get_their_errors_and_change_nothing() {
    if !with_settings(&TWO_DEVICES) {
        return;
    }
    let (_checks, devices) = (session(), library().devices().unwrap());
    let [own, foreign, released] = [(); 3].map(|()| Objects::new(devices[0]));
    let stale = released.handles();
    drop(released);

    let before = own.state();
    clinker_fuzz::for_each_seed(8, |random| {
        let mut failures = String::new();
        for row in TABLE {
            let mut source = Parameters::new(&own, &foreign, stale.clone(), devices[1], random);
            let parameters = (row.parameters)(&mut source);
            for choice in choices(source.random, &parameters) {
                failures += &check(row, &parameters, &choice).err().unwrap_or_default();
            }
        }
        assert!(failures.is_empty(), "{failures}");
        assert_eq!(own.state(), before);
    });
}

/// Which parameters are wrong, and with which of their wrong values.
type Choice = Vec<(usize, usize)>;

/// Each wrong value alone, then some together.
fn choices(random: &mut Rng, parameters: &[Parameter]) -> Vec<Choice> {
    let counts: Vec<_> = parameters.iter().map(|parameter| parameter.wrong.len()).enumerate().collect();
    let mut choices: Vec<Choice> =
        counts.iter().flat_map(|&(index, count)| (0..count).map(move |value| vec![(index, value)])).collect();
    for _ in 0..16 {
        let pick = |&(index, count): &(usize, usize)| {
            (count != 0 && random.bool()).then(|| (index, random.usize(..count)))
        };
        choices.push(counts.iter().filter_map(pick).collect());
    }
    choices.retain(|choice| !choice.is_empty());
    choices
}

/// The specification does not say which of several errors comes first.
fn check(row: &Row, parameters: &[Parameter], choice: &Choice) -> Result<(), String> {
    let mut values: Vec<_> = parameters.iter().map(|parameter| &parameter.right[..]).collect();
    let mut expected = Vec::new();
    for &(index, value) in choice {
        let (words, code) = &parameters[index].wrong[value];
        values[index] = words;
        expected.push(*code);
    }
    let code = call(row, parameters, &values);
    if expected.contains(&code) {
        return Ok(());
    }
    Err(format!("{} with wrong {choice:?}, {values:x?}, gave {code} and not {expected:?}\n", row.name))
}
