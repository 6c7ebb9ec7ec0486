//! The one library file works as a drop-in `libOpenCL.so.1` and as an ICD.

use std::{
    ffi::{CString, c_void},
    fs,
    os::unix::fs::symlink,
    path::Path,
    process::Command,
};

use clinker_examples::{Library, Session, life::Grid, sys::*};
use clinker_tests::{Seen, watching_environment};

use crate::harness::{library_path, session};

/// Some of the functions that each version added.
const VERSIONS: [(&str, &[&str]); 7] = [
    ("OPENCL_1.0", &["clGetPlatformIDs", "clEnqueueNDRangeKernel", "clEnqueueTask", "clCreateFromGLBuffer"]),
    ("OPENCL_1.1", &["clCreateSubBuffer", "clCreateUserEvent", "clEnqueueCopyBufferRect"]),
    ("OPENCL_1.2", &["clCompileProgram", "clEnqueueFillBuffer", "clGetExtensionFunctionAddressForPlatform"]),
    ("OPENCL_2.0", &["clCreateCommandQueueWithProperties", "clSVMAlloc", "clSetKernelExecInfo"]),
    ("OPENCL_2.1", &["clCloneKernel", "clCreateProgramWithIL", "clGetKernelSubGroupInfo"]),
    ("OPENCL_2.2", &["clSetProgramReleaseCallback", "clSetProgramSpecializationConstant"]),
    ("OPENCL_3.0", &["clCreateBufferWithProperties", "clSetContextDestructorCallback"]),
];

/// The library that the dynamic linker already has under a path or soname, or null.
fn loaded(name: &str) -> *mut c_void {
    // SAFETY: the name ends in NUL, and with `RTLD_NOLOAD` no code runs.
    unsafe { libc::dlopen(CString::new(name).unwrap().as_ptr(), libc::RTLD_NOW | libc::RTLD_NOLOAD) }
}

#[test]
fn has_the_soname_and_symbol_versions_that_programs_link_to() {
    let _loaded = session();
    let library = loaded(library_path().to_str().unwrap());
    assert!(!library.is_null());
    assert_eq!(loaded("libOpenCL.so.1"), library);
    for (version, _) in VERSIONS {
        for (own_version, name) in
            VERSIONS.iter().flat_map(|(own, names)| names.iter().map(move |name| (own, name)))
        {
            let [name_c, version_c] = [*name, version].map(|text| CString::new(text).unwrap());
            // SAFETY: the handle is open, and both strings end in NUL.
            let address = unsafe { libc::dlvsym(library, name_c.as_ptr(), version_c.as_ptr()) };
            assert_eq!(!address.is_null(), *own_version == version, "{name}@{version}");
        }
    }
}

#[test]
fn runs_a_kernel_through_the_dispatch_table() {
    let _checks = session();
    let cl = Session::new(Library::open_icd(library_path()).unwrap().first_device().unwrap()).unwrap();
    let extensions = cl.device.platform_info(CL_PLATFORM_EXTENSIONS).unwrap().text();
    assert!(extensions.split_whitespace().any(|name| name == "cl_khr_icd"));
    let start = Grid::random(17, 9, 1);
    assert_eq!(start.run_on_device(&cl, 3).unwrap(), start.run_on_host(3));

    let buffer = cl.context.buffer(4).unwrap();
    let program = cl.context.build("kernel void idle() {}", "").unwrap();
    let (kernel, event) = (program.kernel("idle").unwrap(), cl.queue.marker(&[]).unwrap());
    // SAFETY: `cl_khr_icd` puts the table's address at the start of every object.
    let table_of = |handle: *mut c_void| unsafe { *handle.cast::<usize>() };
    for handle in [
        cl.device.raw(),
        cl.context.raw(),
        cl.queue.raw(),
        buffer.raw(),
        program.raw(),
        kernel.raw(),
        event.raw(),
    ] {
        assert_eq!(table_of(handle), table_of(cl.device.platform()));
    }
}

/// Runs clinfo with only Clinker to find, and expects a full, quiet report.
fn check_clinfo(variable: &str, value: &Path, scratch: &Path) {
    let cl = session();
    let no_vendors = scratch.join("vendors");
    fs::create_dir(&no_vendors).unwrap();
    let output = Command::new("clinfo")
        .envs(watching_environment(scratch))
        .env_remove("CLINKER_LOG")
        // Cargo adds its output directory, where the drop-in would hide the system's loader.
        .env_remove("LD_LIBRARY_PATH")
        .env("OCL_ICD_VENDORS", no_vendors)
        .env(variable, value)
        .output()
        .expect("clinfo is installed");
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{}\n{report}", output.status);
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    assert!(report.contains(&cl.device.platform_info(CL_PLATFORM_NAME).unwrap().text()), "{report}");
    assert!(report.contains(&cl.device.info(CL_DEVICE_NAME).unwrap().text()), "{report}");
    // This is how clinfo shows a query that failed or had the wrong size.
    let failed: Vec<_> =
        report.lines().filter(|line| line.contains(": error ") || line.contains("mismatch")).collect();
    assert_eq!(failed, [""; 0]);
    assert_eq!(Seen::new().new_problems(scratch), "");
}

#[test]
fn clinfo_runs_on_the_drop_in() {
    let scratch = tempfile::tempdir().unwrap();
    symlink(library_path(), scratch.path().join("libOpenCL.so.1")).unwrap();
    check_clinfo("LD_LIBRARY_PATH", scratch.path(), scratch.path());
}

#[test]
fn clinfo_runs_on_the_icd() {
    check_clinfo("OCL_ICD_VENDORS", library_path(), tempfile::tempdir().unwrap().path());
}

#[test]
fn a_program_need_not_link_the_maths_library() {
    let dir = tempfile::tempdir().unwrap();
    let [source, program] = ["host.c", "host"].map(|name| dir.path().join(name));
    fs::write(&source, include_str!("../trials/without-libm.c")).unwrap();
    let compiled =
        Command::new("cc").arg("-std=gnu11").arg(source).args(["-ldl", "-o"]).arg(&program).status();
    assert!(compiled.unwrap().success());
    let ran = Command::new(program).arg(library_path()).env("CLINKER_CACHE_SIZE", "0").output().unwrap();
    assert!(ran.status.success() && ran.stdout.ends_with(b"42"), "{ran:?}");
}
