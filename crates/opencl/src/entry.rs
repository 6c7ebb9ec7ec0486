//! Turns Rust functions into C entry points: no panic escapes, and every error is logged.

use std::{
    ffi::c_void,
    panic::{AssertUnwindSafe, catch_unwind},
    ptr,
};

use clinker_runtime::{
    Error, Result, process,
    trace::{self, Kind},
};
use opencl_sys::{CL_OUT_OF_RESOURCES, CL_SUCCESS, cl_int};

/// A pointer that is returned with its error code in `errcode_ret`.
pub(crate) type Mapped = *mut c_void;

/// A pointer that is returned with no error code: null stands for any failure.
pub(crate) type Address = *mut c_void;

/// A handle that is returned even though the call may have failed, as `clLinkProgram` does.
pub(crate) struct Partial(pub *mut c_void, pub Result<()>);

impl From<*mut c_void> for Partial {
    fn from(handle: *mut c_void) -> Partial {
        Partial(handle, Ok(()))
    }
}

/// Defines exported C functions, each under the symbol version that the Khronos loader gives it.
///
/// The type in `Result` picks the C signature. `()` and `Written` return a `cl_int`. [`Address`] returns
/// a bare pointer. Any other (a handle, [`Mapped`], [`Partial`]) returns a pointer and adds the last
/// parameter, `errcode_ret`. Pointer parameters carry the contract in the OpenCL specification.
macro_rules! entry {
    ($(
        #[version($version:literal)]
        fn $name:ident($($arg:ident: $type:ty),* $(,)?) -> Result<$result:tt> $body:block
    )*) => {$(
        $crate::entry::entry!(@define $name ($($arg: $type),*) $result $body);
        #[cfg(symbol_versions)]
        std::arch::global_asm!(
            concat!(".symver ", stringify!($name), ", ", stringify!($name), "@@@OPENCL_", $version)
        );
    )*};
    (@define $name:ident $args:tt () $body:block) => {
        $crate::entry::entry!(@plain $name $args (), status -> cl_int $body);
    };
    (@define $name:ident $args:tt Written $body:block) => {
        $crate::entry::entry!(@plain $name $args Written, status -> cl_int $body);
    };
    (@define $name:ident $args:tt Address $body:block) => {
        $crate::entry::entry!(@plain $name $args $crate::entry::Address, address -> *mut c_void $body);
    };
    (@define $name:ident ($($arg:ident: $type:ty),*) $result:ident $body:block) => {
        #[unsafe(no_mangle)]
        pub(crate) unsafe extern "C" fn $name($($arg: $type,)* errcode_ret: *mut cl_int) -> *mut c_void {
            let (handle, code) = $crate::entry::create(stringify!($name), || -> Result<$result> { $body });
            // SAFETY: `errcode_ret` is null or points to a `cl_int`.
            unsafe { $crate::args::store(errcode_ret, code) };
            handle
        }
    };
    (@plain $name:ident ($($arg:ident: $type:ty),*) $result:ty, $guard:ident -> $c_type:ty $body:block) => {
        #[unsafe(no_mangle)]
        pub(crate) unsafe extern "C" fn $name($($arg: $type),*) -> $c_type {
            $crate::entry::$guard(stringify!($name), || -> Result<$result> { $body })
        }
    };
}
pub(crate) use entry;

#[inline]
fn guard<T>(name: &str, call: impl FnOnce() -> Result<T>) -> Result<T, cl_int> {
    let result = catch_unwind(AssertUnwindSafe(|| {
        process::check_not_forked()?;
        let span = trace::span(Kind::Call, name);
        let result = call();
        if let (Some(mut span), Err(error)) = (span, &result) {
            span.fail(error.code());
        }
        result
    }));
    result
        .unwrap_or_else(|_| Err(Error::new(CL_OUT_OF_RESOURCES, "an internal error in Clinker")))
        .map_err(|error| report(name, &error))
}

#[cold]
fn report(name: &str, error: &Error) -> cl_int {
    process::start_logging();
    log::log!(error.level(), "{name}: {error}");
    error.code()
}

#[inline]
pub(crate) fn status<T>(name: &str, call: impl FnOnce() -> Result<T>) -> cl_int {
    guard(name, call).err().unwrap_or(CL_SUCCESS)
}

pub(crate) fn address(name: &str, call: impl FnOnce() -> Result<Address>) -> Address {
    guard(name, call).unwrap_or(ptr::null_mut())
}

pub(crate) fn create<T: Into<Partial>>(
    name: &str,
    call: impl FnOnce() -> Result<T>,
) -> (*mut c_void, cl_int) {
    match guard(name, call).map(T::into) {
        Ok(Partial(handle, Ok(()))) => (handle, CL_SUCCESS),
        Ok(Partial(handle, Err(error))) => (handle, report(name, &error)),
        Err(code) => (ptr::null_mut(), code),
    }
}
