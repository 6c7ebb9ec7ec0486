//! A small OpenCL client that loads its implementation by path, so one process can hold several.
//!
//! The wrappers own their handles and check every status. Whatever they leave out is reached with
//! [`call!`](crate::call), [`check`], [`create`] and [`query`]. Kernels are trusted: one that strays
//! outside its buffers can still harm the process.

mod command_buffer;
mod error;
mod library;
mod memory;
mod program;
mod queue;
mod sharing;

pub use command_buffer::*;
pub use error::*;
pub use library::*;
pub use memory::*;
pub use program::*;
pub use queue::*;
pub use sharing::*;

/// OpenCL's types and constants.
pub use opencl_sys as sys;

/// The result of work that may fail in any way.
pub type Fallible<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Calls an entry point: `unsafe { call!(library, clFlush(queue.raw())) }`.
///
/// Panics if the library lacks it.
#[macro_export]
macro_rules! call {
    ($library:expr, $name:ident($($arg:expr),* $(,)?)) => {
        ($library.table().$name.expect(concat!("the library has no ", stringify!($name))))($($arg),*)
    };
}

/// Calls an entry point that returns a status, and makes a [`Result`] of it.
#[macro_export]
macro_rules! checked {
    ($library:expr, $name:ident($($arg:expr),* $(,)?)) => {
        $crate::check(stringify!($name), $crate::call!($library, $name($($arg),*)))
    };
}

/// Calls an entry point that ends in `errcode_ret`, which is left out, and makes a [`Result`] of it.
#[macro_export]
macro_rules! created {
    ($library:expr, $name:ident($($arg:expr),* $(,)?)) => {
        $crate::create(stringify!($name), |status| $crate::call!($library, $name($($arg,)* status)))
    };
}

/// Calls a `clGet*Info` entry point without its last three arguments, giving an [`Answer`].
#[macro_export]
macro_rules! queried {
    ($library:expr, $name:ident($($arg:expr),* $(,)?)) => {
        $crate::query(stringify!($name), |size, value, size_ret| {
            $crate::call!($library, $name($($arg,)* size, value, size_ret))
        })
    };
}

/// Defines a type that owns one reference to a handle.
macro_rules! owned_handle {
    ($(#[$doc:meta])* $name:ident($raw:ty), $release:ident, $info:ident) => {
        $(#[$doc])*
        pub struct $name {
            library: $crate::Library,
            raw: $raw,
        }

        impl $name {
            /// Takes over one reference to a handle.
            ///
            /// # Safety
            /// `raw` is a live handle of this kind from `library`, and the caller owns the reference.
            pub unsafe fn from_raw(library: $crate::Library, raw: $raw) -> Self {
                Self { library, raw }
            }

            /// The handle, which lives as long as this value.
            pub fn raw(&self) -> $raw {
                self.raw
            }

            #[doc = concat!("Asks `", stringify!($info), "`.")]
            pub fn info(&self, name: u32) -> $crate::Result<$crate::Answer> {
                // SAFETY: the handle is live, and `query` passes a buffer of the size it states.
                unsafe { $crate::queried!(self.library, $info(self.raw, name)) }
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, "{}({:p})", stringify!($name), self.raw)
            }
        }

        impl Drop for $name {
            fn drop(&mut self) {
                // SAFETY: this value owns one reference, and gives it up only here.
                unsafe { $crate::call!(self.library, $release(self.raw)) };
            }
        }

        // SAFETY: OpenCL handles belong to no thread.
        unsafe impl Send for $name {}
    };
}
use owned_handle;
