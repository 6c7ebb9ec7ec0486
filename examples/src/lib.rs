//! What the samples, the benchmark and the tests share, with the client for any OpenCL library.

pub mod extensions;
pub mod life;
pub mod life_gl;
pub mod matrices;
pub mod opengl;
pub mod vulkan;

use std::{
    io::{self, Write},
    path::PathBuf,
    process::{Command, Stdio},
};

pub use clinker_client::*;

/// Clinker's library, which cargo builds into the same directory as these programs.
pub fn built_library() -> io::Result<PathBuf> {
    Ok(std::env::current_exe()?.with_file_name("libOpenCL.so"))
}

/// Starts a sample on the library named by its first argument, or else on Clinker, and names the device.
pub fn start_sample() -> Fallible<Session> {
    let session =
        Session::open(std::env::args_os().nth(1).map_or_else(built_library, |path| Ok(path.into()))?)?;
    println!("{}", session.device.describe()?);
    Ok(session)
}

/// Assembles SPIR-V of a version, such as `1.2`, with `spirv-as`.
pub fn assemble(text: &str, version: &str) -> Fallible<Vec<u8>> {
    let mut child = Command::new("spirv-as")
        .args(["--target-env", &format!("spv{version}"), "-o", "-", "-"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .map_err(|error| format!("cannot run spirv-as, from spirv-tools: {error}"))?;
    // It reads all its input before it writes anything.
    child.stdin.take().expect("piped above").write_all(text.as_bytes())?;
    let output = child.wait_with_output()?;
    if !output.status.success() {
        return Err(format!("spirv-as: {}", String::from_utf8_lossy(&output.stderr)).into());
    }
    Ok(output.stdout)
}
