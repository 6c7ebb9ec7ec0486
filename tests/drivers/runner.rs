//! Runs programs on a driver, through `scripts/on-driver`, and watches what they hand to Vulkan.

use std::{
    ffi::OsStr,
    fs::{self, File},
    path::Path,
    process::Command,
    time::Duration,
};

use clinker_tests::{run_with_output, watching_environment};

use crate::{
    matrix::{Driver, Program},
    root,
};

/// A compiler that takes this long has stalled. It leaves room for qemu, on a busy machine.
const STALL: Duration = Duration::from_secs(600);

/// What a program printed, or else what went wrong.
type Printed = Result<String, String>;

pub struct Runner<'a> {
    pub driver: &'a Driver,
    /// The directory with the library and the programs, built for the driver's architecture.
    pub build: &'a Path,
    /// Clinker's cache, through which drivers share clang's work.
    pub cache: &'a Path,
    /// The value of `CLINKER_SPECIALIZE`.
    pub specialize: &'static str,
}

impl Runner<'_> {
    /// How an error of [`Runner::install`] ends if Debian's packages could not be fetched or unpacked.
    pub const UNAVAILABLE: &'static str = "exit status: 75";

    /// Installs the driver if need be, and gives Mesa's version.
    pub fn install(&self) -> Printed {
        self.watched(&[]).map(|version| version.trim().to_owned())
    }

    /// Whether Vulkan lists a device on the driver, usable or not.
    pub fn starts(&self) -> bool {
        let (Ok(report) | Err(report)) =
            self.watched(&[self.build.join("clinker").as_ref(), "doctor".as_ref()]);
        report.contains("Mesa") || report.contains("is not used")
    }

    /// Runs [`crate::child`] with some file tests.
    pub fn child(&self, files: &[String]) -> Printed {
        let (program, library) = (self.build.join("clinker-drivers"), self.build.join("libOpenCL.so"));
        let mut words = vec![program.as_os_str(), "--child".as_ref(), library.as_os_str()];
        words.extend(files.iter().map(OsStr::new));
        self.watched(&words)
    }

    /// The table of `clinker compile --stats`.
    pub fn statistics(&self, program: &Program) -> Printed {
        let command = self.build.join("clinker");
        let words = ["compile", "--stats", &program.path, "--options", program.options].map(OsStr::new);
        self.watched(&[&[command.as_os_str()], &words[..]].concat())
    }

    fn watched(&self, words: &[&OsStr]) -> Printed {
        let attempt = || -> std::io::Result<Printed> {
            let dir = tempfile::tempdir()?;
            let mut command = Command::new(root().join("scripts/on-driver"));
            command.current_dir(root()).arg(self.driver.gpu).args(words);
            command.envs(watching_environment(dir.path())).env("CLINKER_CACHE_DIR", self.cache);
            command.env("CLINKER_SPECIALIZE", self.specialize);
            // The validation layer has spirv-val within it.
            command.env_remove("CLINKER_DUMP").env("CLINKER_LOG", "error").env("RUST_BACKTRACE", "0");
            let ending = run_with_output(&mut command, File::create(dir.path().join("out"))?.into(), STALL)?;
            let read =
                |name| String::from_utf8_lossy(&fs::read(dir.path().join(name)).unwrap_or_default()).into();
            let (messages, output): (String, String) = (read("validation.log"), read("out"));
            let lines =
                output.lines().filter(|line| !line.is_empty() && !line.starts_with("Validation Layer Info"));
            let output: String = lines.flat_map(|line| [line, "\n"]).collect();
            Ok(match ending {
                Ok(_) if messages.is_empty() => Ok(output),
                Ok(_) => Err(messages),
                Err(how) => Err(format!("{output}{messages}{how}")),
            })
        };
        attempt().unwrap_or_else(|error| Err(error.to_string()))
    }
}
