//! From OpenCL C to Kernel SPIR-V, through the cache.

use std::{ffi::OsString, fs, path::Path, sync::Arc};

use clinker_frontend::{Compiler, Dialect, Header, Options, Request};
use opencl_sys::CL_BUILD_PROGRAM_FAILURE;
use serde::{Deserialize, Serialize};

use super::cache::{self, Key};
use crate::{
    Capability, Device, Error, Result, check,
    trace::{self, Kind},
};

#[derive(Serialize, Deserialize)]
pub(super) struct Entry {
    /// Each file that mattered, with its digest or its absence.
    inputs: Vec<(OsString, Option<Key>)>,
    log: String,
    spirv: Vec<u8>,
}

/// Starts the compiler in the background, in the expectation of a build.
pub(crate) fn prestart_compiler() {
    if let Ok(compiler) = Compiler::system() {
        compiler.prestart();
    }
}

/// Compiles a source, and adds the compiler's warnings to `log`. An error's reason is its messages.
pub(super) fn compile(
    device: &Device,
    source: &[Vec<u8>],
    headers: &[Header<'_>],
    options: &Options,
    line_tables: bool,
    log: &mut String,
) -> Result<Arc<[u8]>> {
    let failed = |error: clinker_frontend::Error| Error::new(CL_BUILD_PROGRAM_FAILURE, error.to_string());
    let compiler = Compiler::system().map_err(failed)?;
    let line_tables = line_tables || check::is_on();
    let request = Request { source, headers, options, dialect: &device.dialect(), line_tables };
    let key = Key::of(&("source", compiler, request));
    let is_current = |entry: &Entry| entry.inputs.iter().all(|(path, then)| digest(path.as_ref()) == *then);
    let entry = match cache::load(key).filter(is_current) {
        Some(entry) => {
            log::debug!("the cache has the Kernel SPIR-V");
            entry
        }
        None => {
            let _span = trace::span(Kind::Build, "compile OpenCL C");
            let compiled = compiler.compile(&request).map_err(failed)?;
            let reusable = compiled.inputs.is_some();
            let inputs = compiled.inputs.into_iter().flatten();
            let inputs = inputs.map(|(path, text)| (path.into(), text.as_ref().map(Key::of))).collect();
            let entry = Entry { inputs, log: compiled.log, spirv: compiled.spirv };
            if reusable {
                cache::store(key, &entry);
            }
            entry
        }
    };
    log.push_str(&entry.log);
    Ok(entry.spirv.into())
}

fn digest(path: &Path) -> Option<Key> {
    fs::read(path).ok().as_ref().map(Key::of)
}

impl Device {
    /// What it offers to OpenCL C.
    pub fn dialect(&self) -> Dialect {
        let names = |list: &[Capability]| list.iter().map(|capability| capability.name.into()).collect();
        let (major, minor) = self.api_version();
        Dialect {
            opencl_version: 100 * major + 10 * minor,
            extensions: names(self.extensions()),
            features: names(self.c_features()),
            subgroup_size: self.target().subgroup_size,
        }
    }
}
