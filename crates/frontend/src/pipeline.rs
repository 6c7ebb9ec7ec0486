//! One run of clang and then llvm-spirv, which can be started before its job is known.
//!
//! Loading LLVM is most of a small compilation. clang's first response file is an empty pipe, the gate:
//! clang loads and then waits on it. Closing the gate sends clang on to its second response file, which
//! by then holds the job. If the application dies the gate closes too, and both processes end.

use std::{
    collections::HashSet,
    fs::{self, File},
    io::{self, PipeReader, PipeWriter, Read, Seek, Write},
    net::Shutdown,
    os::{
        fd::AsFd,
        unix::{
            fs::{FileExt, MetadataExt},
            net::UnixStream,
        },
    },
    sync::Arc,
    time::{Duration, Instant},
};

use crate::{
    assembly::CONSTRUCTORS,
    process::{self, Child, Exit, memory_file},
    symbols::{self, Symbols},
    toolchain::Toolchain,
};

// clang's descriptors, after the source, the bitcode and the log.
const GATE_FD: i32 = 3;
const ARGUMENTS_FD: i32 = 4;
pub(crate) const PRELUDE_FD: i32 = 5;
pub(crate) const OVERLAY_FD: i32 = 6;
pub(crate) const INCLUDED_FD: i32 = 7;
pub(crate) const FIRST_HEADER_FD: i32 = 8;

const LOG_LIMIT: usize = 4 << 20;

/// Version 1.3 has the sub-group extensions, and 1.4 has partial unrolling and wrap decorations. The
/// translator reads integers of any width, empty assembly and the intrinsics that llvm-spirv leaves.
const LLVM_SPIRV_ARGUMENTS: &[&str] = &[
    "--spirv-max-version=1.4",
    "--spirv-ext=+SPV_KHR_subgroup_rotate,+SPV_KHR_bit_instructions,+SPV_KHR_integer_dot_product,\
     +SPV_KHR_no_integer_wrap_decoration,+SPV_EXT_shader_atomic_float_add,+SPV_EXT_shader_atomic_float_min_max,\
     +SPV_INTEL_arbitrary_precision_integers,+SPV_INTEL_inline_assembly,+SPV_KHR_linkonce_odr",
    "--spirv-allow-unknown-intrinsics=llvm.",
    "--preserve-ocl-kernel-arg-type-metadata-through-string",
    "-o",
    "-",
    "-",
];

/// The contents of clang's input files.
#[derive(Default)]
pub(crate) struct Job {
    pub arguments: Vec<u8>,
    pub prelude: Vec<u8>,
    pub overlay: Vec<u8>,
    pub source: Vec<u8>,
}

/// What the two processes left.
#[derive(Default)]
pub(crate) struct Outcome {
    /// How clang and llvm-spirv ended; `None` if they ran out of time.
    pub exits: Option<[Exit; 2]>,
    pub clang_log: String,
    pub spirv_log: String,
    pub spirv: Vec<u8>,
    /// The included files, one on each line.
    pub included: Vec<u8>,
    /// The names that the program overloads.
    pub overloads: HashSet<String>,
    /// clang made a module, but llvm-spirv failed on it, or may have garbled it.
    pub needs_repair: bool,
    /// The file, line and column of what llvm-spirv failed on.
    pub place: Option<String>,
}

/// Exit statuses are lost when the application ignores `SIGCHLD`, so the output is the judge.
impl Outcome {
    pub(crate) fn succeeded(&self) -> bool {
        matches!(self.exits, Some([Exit::Code(0) | Exit::Unknown, Exit::Code(0) | Exit::Unknown]))
            && !self.spirv.is_empty()
    }

    /// Whether clang found errors in the source.
    pub(crate) fn has_errors(&self) -> bool {
        matches!(self.exits, Some([Exit::Code(1) | Exit::Unknown, _]))
            && !self.succeeded()
            && self.clang_log.contains("error: ")
    }
}

pub(crate) struct Pipeline {
    clang: Child,
    llvm_spirv: Child,
    toolchain: Arc<Toolchain>,
    /// The working directory that clang inherited.
    directory: Option<(u64, u64)>,
    gate: Option<PipeWriter>,
    arguments: File,
    prelude: File,
    overlay: File,
    source: File,
    included: File,
    bitcode: File,
    /// Unlike a pipe, a socket raises no `SIGPIPE`, and a forked copy cannot hold it open.
    to_llvm_spirv: UnixStream,
    spirv: File,
    clang_log: PipeReader,
    spirv_log: PipeReader,
}

impl Pipeline {
    /// Starts both processes. Embedded headers must be known now, since each needs a descriptor.
    /// `extension` is one more argument for llvm-spirv.
    pub(crate) fn start(
        toolchain: &Arc<Toolchain>,
        headers: &[Vec<u8>],
        extension: Option<&str>,
    ) -> io::Result<Pipeline> {
        let (gate_out, gate) = io::pipe()?;
        let (llvm_spirv_input, to_llvm_spirv) = UnixStream::pair()?;
        let bitcode = memory_file()?;
        let (clang_log, clang_log_in) = io::pipe()?;
        let (spirv_log, spirv_log_in) = io::pipe()?;
        let (arguments, prelude, overlay) = (memory_file()?, memory_file()?, memory_file()?);
        let (source, included, spirv) = (memory_file()?, memory_file()?, memory_file()?);
        let header_file =
            |text: &Vec<u8>| memory_file().and_then(|file| file.write_all_at(text, 0).map(|()| file));
        let headers = headers.iter().map(header_file).collect::<io::Result<Vec<_>>>()?;

        let mut files = vec![source.as_fd(), bitcode.as_fd(), clang_log_in.as_fd(), gate_out.as_fd()];
        files
            .extend([&arguments, &prelude, &overlay, &included].into_iter().chain(&headers).map(File::as_fd));
        let [gate_file, arguments_file] = [GATE_FD, ARGUMENTS_FD].map(|fd| format!("@/dev/fd/{fd}"));
        let directory = working_directory();
        let clang = Child::spawn(&toolchain.clang, &["-cc1", &gate_file, &arguments_file], &files)?;
        let files = [llvm_spirv_input.as_fd(), spirv.as_fd(), spirv_log_in.as_fd()];
        let options: Vec<_> = extension.into_iter().chain(LLVM_SPIRV_ARGUMENTS.iter().copied()).collect();
        let llvm_spirv = Child::spawn(&toolchain.llvm_spirv, &options, &files)?;
        Ok(Pipeline {
            clang,
            llvm_spirv,
            toolchain: toolchain.clone(),
            directory,
            gate: Some(gate),
            arguments,
            prelude,
            overlay,
            source,
            included,
            bitcode,
            to_llvm_spirv,
            spirv,
            clang_log,
            spirv_log,
        })
    }

    /// Whether it would behave like a pipeline started now.
    pub(crate) fn is_fit_for(&mut self, toolchain: &Toolchain) -> bool {
        *self.toolchain == *toolchain
            && self.directory == working_directory()
            && self.clang.is_running()
            && self.llvm_spirv.is_running()
    }

    /// Writes the job and opens the gate.
    pub(crate) fn submit(&mut self, job: &Job, time_limit: Duration) -> io::Result<()> {
        // Positioned writes leave at zero the offset that clang shares.
        self.source.write_all_at(&job.source, 0)?;
        self.prelude.write_all_at(&job.prelude, 0)?;
        self.overlay.write_all_at(&job.overlay, 0)?;
        self.arguments.write_all_at(&job.arguments, 0)?;
        self.clang.limit_cpu_time(time_limit);
        self.llvm_spirv.limit_cpu_time(time_limit);
        self.gate = None;
        Ok(())
    }

    /// Waits for clang alone. Yields what it wrote, unless it failed.
    pub(crate) fn clang_output(mut self, time_limit: Duration) -> io::Result<Option<Vec<u8>>> {
        let succeeded = read_log(&self.clang_log, &mut String::new(), time_limit)?
            && matches!(self.clang.wait(), Exit::Code(0) | Exit::Unknown);
        succeeded.then(|| contents(&self.bitcode)).transpose()
    }

    /// Waits for clang, hands its bitcode to llvm-spirv, and waits for that.
    pub(crate) fn finish(mut self, time_limit: Duration) -> io::Result<Outcome> {
        let started = Instant::now();
        let time_left = || time_limit.saturating_sub(started.elapsed());
        let mut outcome = Outcome::default();
        if !read_log(&self.clang_log, &mut outcome.clang_log, time_left())? {
            return Ok(outcome);
        }
        let mut bitcode = contents(&self.bitcode)?;
        let has_constructors =
            bitcode.windows(CONSTRUCTORS.len()).any(|name| name == CONSTRUCTORS.as_bytes());
        let symbols = Symbols::disguise(&mut bitcode);
        if symbols.is_some() {
            self.to_llvm_spirv.set_write_timeout(Some(time_left().max(Duration::from_millis(1))))?;
            // This fails if llvm-spirv has ended or hangs, which the wait below finds out.
            let _ = self.to_llvm_spirv.write_all(&bitcode);
        } else if !bitcode.is_empty() {
            outcome.spirv_log.push_str("error: clang's output is not LLVM bitcode\n");
        }
        self.to_llvm_spirv.shutdown(Shutdown::Write)?;
        if read_log(&self.spirv_log, &mut outcome.spirv_log, time_left())? {
            outcome.exits = Some([self.clang.wait(), self.llvm_spirv.wait()]);
            outcome.included = contents(&self.included)?;
            outcome.spirv = contents(&self.spirv)?;
            outcome.needs_repair = symbols.is_some()
                && (!outcome.succeeded()
                    || has_constructors
                    || symbols::may_have_wide_switch(&mut outcome.spirv));
            let symbols = symbols.unwrap_or_default();
            symbols.restore(&mut outcome.spirv);
            outcome.overloads = symbols.overloads;
        }
        Ok(outcome)
    }
}

/// Adds a process's messages to `log`, until it ends. Returns false if the time ran out first.
fn read_log(pipe: &PipeReader, log: &mut String, time: Duration) -> io::Result<bool> {
    let mut bytes = Vec::new();
    let ended = process::drain(pipe, &mut bytes, LOG_LIMIT, time)?;
    log.push_str(&String::from_utf8_lossy(&bytes));
    Ok(ended)
}

fn working_directory() -> Option<(u64, u64)> {
    fs::metadata(".").ok().map(|status| (status.dev(), status.ino()))
}

fn contents(mut file: &File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}
