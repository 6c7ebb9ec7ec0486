//! `clinker run` by itself, `doctor`, `cache` and `completion`.

use std::{
    fs,
    io::{BufRead, BufReader},
    process::Stdio,
};

use super::{Scratch, ended};

#[test]
fn programs_find_clinker_alone_with_or_without_a_loader() {
    let scratch = Scratch::new();
    for command in
        [&["run", "clinfo", "-l"][..], &["run", "--", "env", "-u", "LD_LIBRARY_PATH", "clinfo", "-l"]]
    {
        let run = scratch.run(command).expect(0, &["Platform #0: Clinker", "Device #0"]);
        assert_eq!(run.stdout.matches("Platform #").count(), 1);
    }
}

#[test]
fn arguments_and_status_pass_through() {
    let scratch = Scratch::new();
    for start in [&["run"][..], &["run", "--check"]] {
        let run = |rest: &[&str]| scratch.run(&[start, rest].concat());
        assert_eq!(
            run(&["printf", "%s|", "a b", "--help", "$HOME"]).expect(0, &[]).stdout,
            "a b|--help|$HOME|"
        );
        run(&["sh", "-c", "exit 7"]).expect(7, &[]);
        run(&["no-such-program"]).expect(127, &["cannot run no-such-program"]);
    }
}

#[test]
fn a_program_that_is_killed_does_not_pass_in_silence() {
    let scratch = Scratch::new();
    let run = |script| scratch.run(&["run", "--check", "sh", "-c", script]);
    run("kill -KILL $$").expect(128 + libc::SIGKILL, &["the program was killed by", "SIGKILL"]);
    assert!(!run("exit 137").expect(137, &[]).stderr.contains("killed"));
}

#[test]
fn a_signal_ends_the_program_and_the_trace_is_still_written() {
    let scratch = Scratch::new();
    let mut command =
        scratch.clinker(&["run", "--trace", "t.json", "sh", "-c", "echo started; exec sleep 100"]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    // SAFETY: no memory is passed, and the child has not been reaped.
    unsafe { libc::kill(child.id() as i32, libc::SIGTERM) };
    assert_eq!(child.wait().unwrap().code(), Some(128 + libc::SIGTERM));
    assert!(fs::read_to_string(scratch.path("t.json")).unwrap().ends_with("]}\n"));
}

#[test]
fn doctor_runs_a_kernel_or_says_what_to_fix() {
    let scratch = Scratch::new();
    scratch.run(&["doctor"]).expect(0, &["gives the right results", "Clinker works"]);
    for (name, value, wanted) in [
        (
            "VK_DRIVER_FILES",
            "/no/such/driver.json",
            ["no Vulkan driver", "must name that driver", "lavapipe"],
        ),
        ("CLINKER_DEVICES", "no such", ["matches none", "Correct or unset", "no usable device"]),
        (
            "CLINKER_CLANG",
            "/no/such/clang",
            ["/no/such/clang", "does not exist", "only programs given as SPIR-V"],
        ),
    ] {
        ended(scratch.clinker(&["doctor"]).env(name, value)).expect(1, &wanted);
    }
}

#[test]
fn a_driver_that_does_not_load_is_named_with_the_reason() {
    let scratch = Scratch::new();
    fs::write(scratch.path("junk.so"), "not a library").unwrap();
    for (library, reason) in
        [("absent.so", "absent.so: cannot open shared object"), ("junk.so", "junk.so: file too short")]
    {
        let manifest = serde_json::json!({
            "file_format_version": "1.0.0",
            "ICD": {"library_path": scratch.path(library), "api_version": "1.3.0"},
        });
        fs::write(scratch.path("driver.json"), manifest.to_string()).unwrap();
        let run = |args: &[&str]| {
            ended(
                scratch
                    .clinker(args)
                    .env("VK_DRIVER_FILES", scratch.path("driver.json"))
                    .env("CLINKER_LOG", "error"),
            )
        };
        run(&["run", "clinfo", "-l"]).expect(0, &["there is no usable Vulkan device", reason]);
        assert!(run(&["doctor"]).expect(1, &[]).stdout.contains(reason));
    }
}

#[test]
fn probes_for_what_other_vendors_have_are_not_logged_as_errors() {
    let scratch = Scratch::new();
    let log = |level| {
        let mut command = scratch.clinker(&["run", "clinfo", "--all-props"]);
        ended(command.env("CLINKER_LOG", level).env("CLINKER_DEVICE_TYPE", "gpu")).expect(0, &[]).stderr
    };
    let errors = log("error");
    // clinfo asks for a context of every type.
    assert_eq!(errors.matches("clinker error").count(), 1, "{errors}");
    assert!(errors.contains("no device is of type 0x2") && errors.contains("is a GPU"), "{errors}");
    assert!(log("info").contains("clinker info: clGetDeviceInfo: CL_INVALID_VALUE: unknown query 0x4000"));
}

#[test]
fn doctor_calls_only_a_working_cache_ok() {
    let scratch = Scratch::new();
    let verdict = |name, value: &str| {
        let text = ended(scratch.clinker(&["doctor"]).env(name, value)).expect(0, &[]).stdout;
        text.split_once("\nCache\n").unwrap().1.split_whitespace().next().unwrap().to_owned()
    };
    assert_eq!(verdict("CLINKER_CACHE_DIR", "cache"), "ok");
    assert_eq!(verdict("CLINKER_CACHE_SIZE", "0"), "note");
    // A directory that cannot be made, and then one whose entries cannot be written, even by root.
    std::os::unix::fs::symlink("nowhere", scratch.path("link")).unwrap();
    assert_eq!(verdict("CLINKER_CACHE_DIR", "link"), "note");
    let ledger = fs::read_dir(scratch.path("cache")).unwrap().next().unwrap().unwrap().path().join("ledger");
    fs::remove_file(&ledger).and_then(|()| fs::create_dir(&ledger)).unwrap();
    assert_eq!(verdict("CLINKER_CACHE_DIR", "cache"), "note");
}

#[test]
fn the_cache_is_shown_and_cleared() {
    let scratch = Scratch::new();
    scratch.run(&["cache"]).expect(0, &["0 entries, 0 B of 1.0 GiB"]);
    fs::write(scratch.path("k.cl"), "kernel void k() {}").unwrap();
    scratch.run(&["compile", "k.cl"]).expect(0, &[]);
    let shown = scratch.run(&["cache", "show"]).expect(0, &["2 entries"]);
    let other = format!("{}/notes.txt", shown.stdout.split_once(": ").unwrap().0);
    fs::write(&other, "not an entry").unwrap();
    scratch.run(&["cache", "clear"]).expect(0, &["removed 2 entries"]);
    scratch.run(&["cache"]).expect(0, &["0 entries"]);
    assert!(fs::exists(other).unwrap());
}

#[test]
fn bash_completes_the_passes() {
    let scratch = Scratch::new();
    let script = scratch.run(&["completion", "bash"]).expect(0, &[]).stdout;
    let ask =
        "COMP_WORDS=(clinker compile --ir unr); COMP_CWORD=3; _clinker clinker unr --ir; echo $COMPREPLY";
    assert_eq!(scratch.run(&["run", "bash", "-c", &format!("{script}\n{ask}")]).stdout, "unroll\n");
}
