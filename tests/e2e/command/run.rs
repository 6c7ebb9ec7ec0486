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
