//! Builds and loads the library under test, and watches everything it hands to Vulkan.
//!
//! | Variable | Meaning |
//! |---|---|
//! | `CLINKER_TEST_LIBRARY` | The library to test as it is. Unset, cargo builds this checkout's. |
//! | `CLINKER_TEST_SKIP` | Checks to leave out: `spirv-val`, `validation-layer`, `glx`, comma-separated. |

use std::{
    env, fs,
    ops::Deref,
    path::{Path, PathBuf},
    process::Command,
    sync::{LazyLock, Mutex, PoisonError},
};

use clinker_examples::{Device, Library, Session};
use clinker_tests::{Seen, assert_validated, watching_environment};

/// A session on the first device. Dropping it checks what the library gave to Vulkan.
pub struct Checked(Session);

impl Deref for Checked {
    type Target = Session;

    fn deref(&self) -> &Session {
        &self.0
    }
}

impl Drop for Checked {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprint!("{}", problems());
            return;
        }
        self.queue.finish().unwrap();
        let problems = problems();
        assert!(problems.is_empty(), "in this test or one running beside it:\n{problems}");
    }
}

/// Starts a test.
pub fn session() -> Checked {
    static DEVICE: LazyLock<Device> = LazyLock::new(|| library().first_device().unwrap());
    let session = Session::new(*DEVICE).unwrap();
    assert_validated();
    Checked(session)
}

/// The library under test, loaded as a drop-in.
pub fn library() -> Library {
    static LIBRARY: LazyLock<Library> = LazyLock::new(|| {
        let path = library_path();
        for (name, value) in watching_environment(&SCRATCH) {
            // SAFETY: the only foreign code that could be reading the environment is loaded below.
            unsafe { env::set_var(name, value) };
        }
        Library::open(path).unwrap()
    });
    *LIBRARY
}

/// The file of the library under test.
pub fn library_path() -> &'static Path {
    static PATH: LazyLock<PathBuf> = LazyLock::new(|| match env::var_os("CLINKER_TEST_LIBRARY") {
        Some(path) => fs::canonicalize(path).expect("CLINKER_TEST_LIBRARY names a file"),
        None => build_library(),
    });
    &PATH
}

/// Cargo does not build a `cdylib` for a test, so ask it to, in this test's own profile.
fn build_library() -> PathBuf {
    let executable = env::current_exe().unwrap();
    let output_dir = executable.ancestors().nth(2).expect("tests are built in TARGET/PROFILE/deps");
    let profile = output_dir.file_name().unwrap();
    output_of(
        Command::new(env!("CARGO"))
            .current_dir(env!("CARGO_MANIFEST_DIR"))
            .args(["build", "--package", "clinker-opencl", "--package", "clinker-cli", "--profile"])
            .arg(if profile == "debug" { "dev".as_ref() } else { profile })
            .arg("--target-dir")
            .arg(output_dir.parent().unwrap()),
    );
    output_dir.join("libOpenCL.so")
}

/// Runs a program that must succeed, and returns what it printed.
pub fn output_of(command: &mut Command) -> Vec<u8> {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success(), "{command:?} ended with {}:\n{stdout}{stderr}", output.status);
    output.stdout
}

/// This process's dumped modules, validation log and build cache. It is removed at exit.
static SCRATCH: LazyLock<PathBuf> = LazyLock::new(|| {
    extern "C" fn remove() {
        let _ = fs::remove_dir_all(&*SCRATCH);
    }
    let dir = tempfile::Builder::new().prefix("clinker-test-").tempdir().unwrap().keep();
    // SAFETY: `remove` is part of this executable, and does not unwind.
    unsafe { libc::atexit(remove) };
    dir
});

/// What has gone wrong in this process since the last call.
fn problems() -> String {
    static SEEN: Mutex<Seen> = Mutex::new(Seen::new());
    SEEN.lock().unwrap_or_else(PoisonError::into_inner).new_problems(&SCRATCH)
}

/// The text of every module that this process has emitted.
pub fn disassembled_modules() -> String {
    let modules = fs::read_dir(SCRATCH.join("modules")).unwrap().map(|entry| entry.unwrap().path());
    let modules = modules.filter(|path| path.extension().is_some_and(|ext| ext == "spv"));
    modules.map(|path| String::from_utf8(output_of(Command::new("spirv-dis").arg(path))).unwrap()).collect()
}
