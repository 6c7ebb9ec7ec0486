//! What building and `printf` do to the process around them. Each test runs itself again as a child.

use std::{env, fs, path::Path, process::Command, ptr, thread};

use clinker_examples::Session;

use clinker_tests::{Seen, watching_environment};

use crate::{
    harness::library_path,
    trial::{files_in, processes_marked},
};

const IN_CHILD: &str = "CLINKER_TEST_CHILD";

/// A session, if this is the child.
fn child_session() -> Option<Session> {
    env::var_os(IN_CHILD).map(|library| Session::open(library).unwrap())
}

/// Runs the current test as a child that keeps its cache in `dir`. Returns its output and its log.
fn run_child(dir: &Path, settings: &[(&str, &str)]) -> [String; 2] {
    let output = Command::new(env::current_exe().unwrap())
        .args(["--exact", thread::current().name().unwrap(), "--nocapture"])
        .envs(watching_environment(dir))
        .env(IN_CHILD, library_path())
        .env_remove("CLINKER_CACHE_SIZE")
        .envs(settings.iter().copied())
        .output()
        .unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success() && stdout.contains("1 passed"), "{stdout}{stderr}");
    assert_eq!(Seen::new().new_problems(dir), "");
    [stdout, stderr]
}

fn build_and_run(cl: &Session, value: i32) {
    let kernel = cl.kernel(&format!("kernel void k(global int *out) {{ *out = {value}; }}"), "k").unwrap();
    let out = cl.context.buffer(4).unwrap();
    kernel.set_args(&[&out]).unwrap();
    cl.queue.task(&kernel).unwrap();
    assert_eq!(cl.queue.read::<i32>(&out).unwrap(), [value]);
}

#[test]
fn the_cache_serves_later_processes_and_damage_costs_only_time() {
    if let Some(cl) = child_session() {
        return build_and_run(&cl, 5);
    }
    let dir = tempfile::tempdir().unwrap();
    let hits = |setting| {
        run_child(dir.path(), &[("CLINKER_LOG", "debug"), setting])[1].matches("the cache has").count()
    };
    let on = ("CLINKER_CACHE_SIZE", "8");
    assert_eq!([hits(on), hits(on), hits(("CLINKER_CACHE_SIZE", "0"))], [0, 2, 0]);
    for file in files_in(&files_in(&dir.path().join("cache"))[0]) {
        let bytes = fs::read(&file).unwrap();
        fs::write(file, &bytes[..bytes.len() / 2]).unwrap();
    }
    assert_eq!([hits(on), hits(on)], [0, 2]);
    let not_a_directory = dir.path().join("file");
    fs::write(&not_a_directory, "").unwrap();
    assert_eq!(hits(("CLINKER_CACHE_DIR", not_a_directory.to_str().unwrap())), 0);
}

#[test]
fn builds_leave_no_process_file_or_message_behind() {
    if let Some(cl) = child_session() {
        return (0..3).for_each(|value| build_and_run(&cl, value));
    }
    let (dir, temporary) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let marker = temporary.path().to_str().unwrap();
    let [_, log] = run_child(dir.path(), &[("TMPDIR", marker), ("CLINKER_LOG", "")]);
    assert_eq!((log.as_str(), files_in(temporary.path()).len(), processes_marked(marker)), ("", 0, 0));
}

#[test]
fn builds_work_with_sigchld_ignored_on_a_small_stack() {
    let Some(cl) = child_session() else {
        run_child(tempfile::tempdir().unwrap().path(), &[]);
        return;
    };
    // SAFETY: this process runs only this test.
    unsafe { libc::signal(libc::SIGCHLD, libc::SIG_IGN) };
    let work = move || {
        build_and_run(&cl, 1);
        assert!(cl.context.build("nonsense", "").unwrap_err().detail.contains("<source>:1:1: error"));
    };
    thread::Builder::new().stack_size(128 << 10).spawn(work).unwrap().join().unwrap();
}

#[test]
fn a_parent_that_forks_finds_only_its_own_children() {
    let Some(cl) = child_session() else {
        run_child(tempfile::tempdir().unwrap().path(), &[]);
        return;
    };
    build_and_run(&cl, 1);
    // SAFETY: the forked child only exits, and `wait` is given no pointer.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::_exit(0);
        }
        assert_eq!(
            [libc::wait(ptr::null_mut()), libc::waitpid(-1, ptr::null_mut(), libc::WNOHANG)],
            [child, -1]
        );
    }
    build_and_run(&cl, 2);
}

#[test]
fn relative_includes_follow_the_working_directory() {
    let Some(cl) = child_session() else {
        run_child(tempfile::tempdir().unwrap().path(), &[]);
        return;
    };
    for name in ["first", "second"] {
        let dir = tempfile::tempdir().unwrap();
        fs::write(dir.path().join("kernel.h"), format!("kernel void {name}() {{}}")).unwrap();
        env::set_current_dir(dir.path()).unwrap();
        cl.kernel("#include \"kernel.h\"", name).unwrap();
    }
}

#[test]
fn a_missing_compiler_is_named_in_the_build_log() {
    let Some(cl) = child_session() else {
        run_child(tempfile::tempdir().unwrap().path(), &[("CLINKER_CLANG", "/absent/clang")]);
        return;
    };
    assert!(cl.context.build("", "").unwrap_err().detail.contains("/absent/clang does not exist"));
}

#[test]
fn printf_output_is_out_when_the_queue_finishes_even_after_an_overflow() {
    let Some(cl) = child_session() else {
        let [output, _] = run_child(tempfile::tempdir().unwrap().path(), &[]);
        let lines = "0 text 1.50,-2.00 0xff%\n1 text 1.50,-2.00 0xff%\n";
        assert!(output.contains(&format!("..{lines}finished\n")), "{}", output.replace("..", ""));
        return;
    };
    let source = r#"kernel void flood() { printf("."); }
        kernel void k(int n) { printf("%d %s %.2v2hlf %#hhx%%\n", n, "text", (float2)(1.5f, -2), -1); }"#;
    let program = cl.context.build(source, "").unwrap();
    cl.queue.launch(&program.kernel("flood").unwrap(), &[1 << 20], &[]).unwrap();
    let kernel = program.kernel("k").unwrap();
    for n in 0..2 {
        kernel.set_args(&[&n]).unwrap();
        cl.queue.task(&kernel).unwrap();
    }
    cl.queue.finish().unwrap();
    println!("finished");
}
