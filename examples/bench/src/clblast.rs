//! The few routines of CLBlast that the benchmark calls, in single precision on column-major matrices.

use std::{
    ffi::{CStr, c_char, c_int},
    ptr::null_mut,
};

use clinker_examples::{Fallible, Memory, Session, check, sys::*};

use crate::{Options, side};

const COLUMN_MAJOR: c_int = 102;
const NO_TRANSPOSE: c_int = 111;

const SINGLE: c_int = 32;

/// A kernel's name, and a value for each of its tuning parameters.
pub type Tuning<'a> = (&'a CStr, &'a [(&'a CStr, usize)]);

/// CLBlast on a session's queue. It checks each buffer's size against what the routine needs.
pub struct Blas {
    pub cl: Session,
    library: &'static libloading::Library,
}

/// Calls a function of the C interface, given each argument's type, and checks its status.
macro_rules! call {
    ($blas:ident, $name:ident($($value:expr => $type:ty),*)) => {{
        // SAFETY: these are the types in `clblast_c.h`, and every handle and array outlives the call.
        let status = unsafe {
            $blas.library.get::<unsafe extern "C" fn($($type),*) -> c_int>(stringify!($name))?($($value),*)
        };
        Ok(check(stringify!($name), status)?)
    }};
}

/// Like `call!`, for a routine, whose last arguments are the queue and an event.
macro_rules! enqueue {
    ($blas:ident, $name:ident($($arguments:tt)*)) => {
        call!($blas, $name($($arguments)*, &mut $blas.cl.queue.raw() => *mut cl_command_queue, null_mut() => *mut cl_event))
    };
}

impl Blas {
    /// CLBlast is linked against the ICD loader, so the session goes through that too.
    pub fn open(options: &Options) -> Fallible<Blas> {
        // SAFETY: CLBlast's initialisers only fill its own tables, and it is never unloaded.
        let library = Box::leak(Box::new(unsafe { libloading::Library::new("libclblast.so.1") }?));
        Ok(Blas { cl: side::open(&options.library()?, true)?, library })
    }

    /// Replaces the parameters that CLBlast would choose by the device's vendor and name.
    pub fn tune(&self, (kernel, parameters): Tuning) -> Fallible {
        let (names, values): (Vec<_>, Vec<_>) =
            parameters.iter().map(|(name, value)| (name.as_ptr(), *value)).unzip();
        call!(self, CLBlastOverrideParameters(
            self.cl.device.raw() => cl_device_id, kernel.as_ptr() => *const c_char, SINGLE => c_int,
            names.len() => usize, names.as_ptr() => *const *const c_char, values.as_ptr() => *const usize
        ))
    }

    /// `c = a b`, for square matrices.
    pub fn gemm(&self, n: usize, a: &Memory, b: &Memory, c: &Memory) -> Fallible {
        enqueue!(self, CLBlastSgemm(
            COLUMN_MAJOR => c_int, NO_TRANSPOSE => c_int, NO_TRANSPOSE => c_int, n => usize, n => usize, n => usize,
            1.0 => f32, a.raw() => cl_mem, 0 => usize, n => usize, b.raw() => cl_mem, 0 => usize, n => usize,
            0.0 => f32, c.raw() => cl_mem, 0 => usize, n => usize
        ))
    }

    /// `y = x`.
    pub fn copy(&self, n: usize, x: &Memory, y: &Memory) -> Fallible {
        enqueue!(self, CLBlastScopy(
            n => usize, x.raw() => cl_mem, 0 => usize, 1 => usize, y.raw() => cl_mem, 0 => usize, 1 => usize
        ))
    }

    /// `y += factor x`, for vectors that start so many elements into their buffers.
    pub fn axpy(&self, n: usize, factor: f32, x: (&Memory, usize), y: (&Memory, usize)) -> Fallible {
        enqueue!(self, CLBlastSaxpy(
            n => usize, factor => f32,
            x.0.raw() => cl_mem, x.1 => usize, 1 => usize, y.0.raw() => cl_mem, y.1 => usize, 1 => usize
        ))
    }

    /// `x *= factor`.
    pub fn scale(&self, n: usize, factor: f32, x: &Memory) -> Fallible {
        enqueue!(self, CLBlastSscal(n => usize, factor => f32, x.raw() => cl_mem, 0 => usize, 1 => usize))
    }

    /// `sum = x · y`.
    pub fn dot(&self, n: usize, sum: &Memory, x: &Memory, y: &Memory) -> Fallible {
        enqueue!(self, CLBlastSdot(
            n => usize, sum.raw() => cl_mem, 0 => usize,
            x.raw() => cl_mem, 0 => usize, 1 => usize, y.raw() => cl_mem, 0 => usize, 1 => usize
        ))
    }
}
