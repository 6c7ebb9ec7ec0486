//! Compiles OpenCL C and C++ for OpenCL to Kernel SPIR-V with clang and llvm-spirv.
//!
//! The compilers run in child processes, so their crashes cannot harm the application. Every input and
//! output is a pipe, a socket or an anonymous memory file: nothing is written to disk and no shell is involved.

mod advice;
mod arguments;
mod assembly;
mod attempts;
mod bitcode;
mod concessions;
#[cfg(test)]
mod fuzz;
mod includes;
mod options;
mod pipeline;
mod process;
mod spares;
mod symbols;
mod toolchain;

use std::{
    collections::BTreeMap,
    env, fmt,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
    time::{Duration, SystemTime},
};

pub use arguments::SOURCE_NAME;
pub use options::{InvalidOptions, Options, Stage, Standard};
use pipeline::Outcome;
use process::Exit;
use toolchain::Toolchain;

const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(600);

/// What a device offers to OpenCL C.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Dialect {
    /// The value of `__OPENCL_VERSION__`, such as 300.
    pub opencl_version: u32,
    /// The names in `CL_DEVICE_EXTENSIONS`.
    pub extensions: Vec<String>,
    /// The names in `CL_DEVICE_OPENCL_C_FEATURES`.
    pub features: Vec<String>,
    /// The size of every sub-group, among which a cooperative matrix is shared.
    pub subgroup_size: u32,
}

/// A header given to `clCompileProgram`.
#[derive(Clone, Copy, Debug, Hash)]
pub struct Header<'a> {
    /// The name by which it is included.
    pub name: &'a str,
    /// Its text, in the pieces that the application gave.
    pub source: &'a [Vec<u8>],
}

/// One translation unit. Its hash covers everything but the compiler and the included files.
#[derive(Clone, Copy, Debug, Hash)]
pub struct Request<'a> {
    /// The text, in the pieces that the application gave.
    pub source: &'a [Vec<u8>],
    /// Headers that are found before any file.
    pub headers: &'a [Header<'a>],
    /// The build options.
    pub options: &'a Options,
    /// The device's extensions and features.
    pub dialect: &'a Dialect,
    /// Whether the SPIR-V should say which line each instruction comes from, and name its variables.
    pub line_tables: bool,
}

impl<'a> Request<'a> {
    /// One with no headers or line tables.
    pub fn new(source: &'a [Vec<u8>], options: &'a Options, dialect: &'a Dialect) -> Self {
        Request { source, headers: &[], options, dialect, line_tables: false }
    }
}

/// Files with their contents, or `None` for one that does not exist.
pub type Inputs = BTreeMap<PathBuf, Option<Vec<u8>>>;

/// A compiled translation unit.
#[derive(Clone, Debug)]
pub struct Compiled {
    /// The Kernel SPIR-V.
    pub spirv: Vec<u8>,
    /// The compiler's warnings.
    pub log: String,
    /// The files whose contents, or absence, decided the result. `None` if it may not be reused.
    pub inputs: Option<Inputs>,
}

/// Why there is no SPIR-V. Each holds the text for the build log.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    /// No compiler is installed, or it could not be started.
    Unavailable(String),
    /// The source has errors, or the compiler crashed or ran out of time.
    Failed(String),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Error::Unavailable(log) | Error::Failed(log)) = self;
        f.write_str(log)
    }
}

impl std::error::Error for Error {}

/// A clang and an llvm-spirv of the same version. Its hash changes when either is replaced.
#[derive(Clone, Debug)]
pub struct Compiler {
    toolchain: Arc<Toolchain>,
    time_limit: Duration,
}

impl std::hash::Hash for Compiler {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.toolchain.hash(state);
    }
}

impl fmt::Display for Compiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Toolchain { clang, llvm_spirv, version, .. } = &*self.toolchain;
        write!(f, "{} and {} (LLVM {version})", clang.display(), llvm_spirv.display())
    }
}

impl Compiler {
    /// The pair that `CLINKER_CLANG` and `CLINKER_LLVM_SPIRV` name, or else the first one installed.
    pub fn system() -> Result<&'static Compiler, Error> {
        static SYSTEM: OnceLock<Result<Compiler, Error>> = OnceLock::new();
        let found = SYSTEM.get_or_init(|| {
            let setting = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
            let compiler = Compiler::find(
                setting("CLINKER_CLANG").as_deref(),
                setting("CLINKER_LLVM_SPIRV").as_deref(),
            )?;
            log::info!("compiling OpenCL C with {compiler}");
            Ok(compiler.with_time_limit(configured_time_limit()))
        });
        found.as_ref().map_err(Error::clone)
    }

    /// Finds a matching pair, using the programs that are named and searching for the others.
    pub fn find(clang: Option<&Path>, llvm_spirv: Option<&Path>) -> Result<Compiler, Error> {
        let toolchain = Toolchain::find(clang, llvm_spirv)
            .map_err(|why| Error::Unavailable(format!("error: {why}\n")))?;
        Ok(Compiler { toolchain: Arc::new(toolchain), time_limit: DEFAULT_TIME_LIMIT })
    }

    /// Sets how long one compilation may take before it is stopped.
    pub fn with_time_limit(self, time_limit: Duration) -> Compiler {
        Compiler { time_limit, ..self }
    }

    /// Starts the compiler processes in the background, so that the next compilation need not.
    pub fn prestart(&self) {
        spares::replenish(&self.toolchain);
    }

    /// Ends the processes that wait for a compilation.
    pub fn unload() {
        spares::retire();
    }

    /// Compiles one translation unit.
    pub fn compile(&self, request: &Request<'_>) -> Result<Compiled, Error> {
        let started = SystemTime::now();
        let outcome = self
            .run_until_resolved(request)
            .map_err(|error| Error::Unavailable(format!("error: cannot run {self}: {error}\n")))?;
        if !outcome.succeeded() {
            let notes = advice::notes(&outcome.clang_log, request, &self.toolchain);
            return Err(Error::Failed(with_source_names(&self.explain(&outcome)) + &notes));
        }
        let log = with_source_names(&outcome.clang_log);
        let inputs = includes::inputs(&self.toolchain, request, &outcome.included, started);
        Ok(Compiled { spirv: outcome.spirv, log, inputs })
    }

    /// The log of a compilation that failed.
    fn explain(&self, outcome: &Outcome) -> String {
        let (clang, llvm_spirv) = (self.toolchain.clang.display(), self.toolchain.llvm_spirv.display());
        let mut log = without_stack_dump(&outcome.clang_log).to_owned();
        let addition = match outcome.exits {
            None => {
                let seconds = self.time_limit.as_secs_f32();
                format!(
                    "error: {self} did not finish in {seconds} s and were stopped (see CLINKER_COMPILE_TIMEOUT)\n"
                )
            }
            _ if outcome.has_errors() && log.contains("inline assembly") => {
                "error: inline assembly cannot run on a Vulkan device\n".into()
            }
            _ if outcome.has_errors() => String::new(),
            Some([Exit::Code(0) | Exit::Unknown, exit]) => {
                let place = outcome
                    .place
                    .as_ref()
                    .map(|place| format!("{place}: error: this has no form in SPIR-V\n"));
                let cause = without_stack_dump(&outcome.spirv_log);
                format!(
                    "{}{cause}error: {llvm_spirv} {exit} without producing SPIR-V\n",
                    place.unwrap_or_default()
                )
            }
            Some([exit, _]) => format!("error: {clang} {exit}\n"),
        };
        log.push_str(&addition);
        log
    }
}

/// What one of LLVM's programs said before it crashed.
fn without_stack_dump(log: &str) -> &str {
    let is_before =
        |line: &&str| !line.starts_with("PLEASE submit a bug report") && !line.starts_with("Stack dump");
    &log[..log.split_inclusive('\n').take_while(is_before).map(str::len).sum()]
}

/// Replaces clang's names for the source and the embedded headers, in a message, with the application's.
pub fn with_source_names(message: &str) -> String {
    message.replace("<stdin>", arguments::SOURCE_NAME).replace(&format!("{}/", arguments::HEADER_DIR), "")
}

fn configured_time_limit() -> Duration {
    let Ok(text) = env::var("CLINKER_COMPILE_TIMEOUT") else { return DEFAULT_TIME_LIMIT };
    match text.parse::<u32>() {
        Ok(seconds @ 1..) => Duration::from_secs(seconds.into()),
        _ => {
            log::warn!("CLINKER_COMPILE_TIMEOUT={text:?} is not a positive number of seconds");
            DEFAULT_TIME_LIMIT
        }
    }
}
