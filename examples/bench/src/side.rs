//! The libraries being compared, and the ways to reach one: directly, through the ICD loader, or in a child.

use std::{
    env,
    ffi::OsStr,
    fs,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    process::Command,
};

use clinker_examples::{
    Fallible, Library, Session,
    sys::{CL_DRIVER_VERSION, CL_PLATFORM_NAME},
};
use tempfile::TempDir;

use crate::Options;

const LOADER: &str = "libOpenCL.so.1";
const VENDORS: &str = "OCL_ICD_VENDORS";

/// What the report calls a library.
pub struct Identity {
    pub platform: String,
    /// With its device and version.
    pub description: String,
}

/// One of the libraries.
pub struct Side {
    pub cl: Session,
    pub identity: Identity,
    pub path: PathBuf,
    /// Shows a loader this library alone.
    vendors: TempDir,
}

impl Side {
    /// Opens the library to time, and the one to compare it with.
    pub fn open_all(options: &Options) -> Fallible<Vec<Side>> {
        let paths: Vec<_> = [options.library()?]
            .into_iter()
            .chain(options.against.clone().filter(|_| !options.apart))
            .collect();
        let both = vendor_directory(&paths)?;
        // SAFETY: the process has one thread until a library is loaded.
        unsafe { env::set_var(VENDORS, both.path()) };
        let open_one = |path: PathBuf| {
            let cl = open(&path, options.loader)?;
            let platform = cl.device.platform_info(CL_PLATFORM_NAME)?.text();
            let description =
                format!("{}, driver {}", cl.device.describe()?, cl.device.info(CL_DRIVER_VERSION)?.text());
            Ok(Side {
                cl,
                identity: Identity { platform, description },
                vendors: vendor_directory(&[&path])?,
                path,
            })
        };
        paths.into_iter().map(open_one).collect()
    }

    /// A program whose ICD loader finds this library.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env(VENDORS, self.vendors.path());
        command
    }

    /// This program again, as the child process of a row.
    pub fn child(&self, row: &str, options: &Options) -> Fallible<Command> {
        let mut command = self.command(env::current_exe()?);
        command.args(["--child", row, "--library"]).arg(&self.path);
        command.args(options.loader.then_some("--loader")).args(options.small.then_some("--small"));
        Ok(command)
    }
}

/// Starts on a library's first device.
pub fn open(path: &Path, through_loader: bool) -> Fallible<Session> {
    if !through_loader {
        return Ok(Session::open(path)?);
    }
    // The loader comes first, because a drop-in library answers to the same name once it is loaded.
    let devices = Library::open(LOADER)?.devices()?;
    let wanted = Library::open_icd(path)?.first_device()?;
    let device = devices.into_iter().find(|device| device.raw() == wanted.raw());
    Ok(Session::new(device.ok_or_else(|| format!("{LOADER} does not offer {}", path.display()))?)?)
}

fn vendor_directory(libraries: &[impl AsRef<Path>]) -> Fallible<TempDir> {
    let directory = tempfile::tempdir()?;
    for (index, library) in libraries.iter().enumerate() {
        fs::write(directory.path().join(format!("{index}.icd")), library.as_ref().as_os_str().as_bytes())?;
    }
    Ok(directory)
}
