//! Every environment variable that the runtime reads. `docs/settings.md` says what they mean.
//!
//! Each function reads afresh, so a caller that is on a fast path keeps the answer.

use std::{env, io, path::PathBuf};

use clinker_executor::Mask;
use log::LevelFilter;
use opencl_sys::{CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU, cl_device_type};

/// Chooses the checks.
pub const CHECK: &str = "CLINKER_CHECK";
/// Limits their shadow memory.
pub const CHECK_MEMORY: &str = "CLINKER_CHECK_MEMORY";
/// Names an existing file that takes every process's [notices](crate::check::Notice), in place of standard error.
pub const CHECK_LOG: &str = "CLINKER_CHECK_LOG";
/// Names an existing directory, in which each process keeps a file of [records](crate::trace::Record).
pub const TRACE_DIR: &str = "CLINKER_TRACE_DIR";
/// Has a traced process compile its pipelines afresh, for the driver's statistics.
pub const PROFILE: &str = "CLINKER_PROFILE";

/// How far kernels are fitted to their launches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Specialize {
    /// Only the general variant runs, in the application's work-groups.
    Off,
    /// Exact variants are made in the background.
    On,
    /// Each launch waits for its exact variant.
    Eager,
}

/// Empty if the variable is not set.
fn text(name: &str) -> String {
    env::var_os(name).unwrap_or_default().to_string_lossy().into_owned()
}

fn path(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

pub(crate) fn log_level() -> LevelFilter {
    match text("CLINKER_LOG").as_str() {
        "" | "0" => LevelFilter::Off,
        name => name.parse().unwrap_or(LevelFilter::Info),
    }
}

/// The terms that choose devices, in lower case.
pub(crate) fn devices() -> String {
    text("CLINKER_DEVICES").to_lowercase()
}

pub(crate) fn mask() -> Mask {
    text("CLINKER_MASK").parse().unwrap_or_else(|error| {
        log::error!("CLINKER_MASK is ignored: {error}");
        Mask::default()
    })
}

pub(crate) fn device_type() -> Option<cl_device_type> {
    match text("CLINKER_DEVICE_TYPE").to_lowercase().as_str() {
        "" => None,
        "cpu" => Some(CL_DEVICE_TYPE_CPU),
        "gpu" => Some(CL_DEVICE_TYPE_GPU),
        other => {
            log::error!("CLINKER_DEVICE_TYPE is ignored: {other:?} is neither cpu nor gpu");
            None
        }
    }
}

pub(crate) fn vendor() -> Option<String> {
    env::var("CLINKER_VENDOR").ok()
}

pub(crate) fn specialize() -> Specialize {
    match text("CLINKER_SPECIALIZE").to_lowercase().as_str() {
        "off" | "0" => Specialize::Off,
        "" | "on" | "1" => Specialize::On,
        "eager" => Specialize::Eager,
        other => {
            log::error!("CLINKER_SPECIALIZE is ignored: {other:?} is not off, on or eager");
            Specialize::On
        }
    }
}

/// For halves, floats and doubles, whether `Fma` is taken as fused on a device that executes nothing.
pub(crate) fn assumed_fused() -> [bool; 3] {
    let list = text("CLINKER_ASSUME_FUSED");
    ["half", "float", "double"].map(|name| list.split(',').any(|term| term == name))
}

/// The list of checks, unless they are off.
pub(crate) fn check() -> Option<String> {
    match text(CHECK).as_str() {
        "" | "0" | "off" => None,
        "1" | "on" => Some("default".into()),
        list => Some(list.into()),
    }
}

pub(crate) fn check_mebibytes() -> Option<u64> {
    let size = Some(text(CHECK_MEMORY)).filter(|size| !size.is_empty())?;
    let refusal = |_: &_| log::error!("{CHECK_MEMORY} is ignored: {size:?} is not a number of mebibytes");
    size.parse().inspect_err(refusal).ok()
}

pub(crate) fn inline_limit() -> Option<usize> {
    let limit = Some(text("CLINKER_INLINE_LIMIT")).filter(|limit| !limit.is_empty())?;
    let ignore = |_: &_| log::error!("CLINKER_INLINE_LIMIT is ignored: {limit:?} is not a number");
    limit.parse().inspect_err(ignore).ok()
}

pub(crate) fn check_log() -> Option<PathBuf> {
    path(CHECK_LOG)
}

pub(crate) fn trace_dir() -> Option<PathBuf> {
    path(TRACE_DIR)
}

pub(crate) fn profile() -> bool {
    text(PROFILE) == "1"
}

pub(crate) fn dump_dir() -> Option<PathBuf> {
    path("CLINKER_DUMP")
}

pub(crate) fn cache_mebibytes() -> io::Result<Option<u64>> {
    let size = text("CLINKER_CACHE_SIZE");
    let refusal = |_| io::Error::other(format!("CLINKER_CACHE_SIZE={size:?} is not a number of mebibytes"));
    (!size.is_empty()).then(|| size.parse().map_err(refusal)).transpose()
}

pub(crate) fn cache_root() -> io::Result<PathBuf> {
    path("CLINKER_CACHE_DIR")
        .or_else(|| Some(path("XDG_CACHE_HOME")?.join("clinker")))
        .or_else(|| Some(env::home_dir()?.join(".cache/clinker")))
        .ok_or_else(|| io::Error::other("there is no home directory"))
}
