//! What can go wrong.

use std::fmt;

use ash::vk;

/// Why a call or a command failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// The device is out of memory. Freeing some may help.
    OutOfDeviceMemory,
    /// The host is out of memory or threads.
    OutOfHostMemory,
    /// The device is gone, or accepted work could not be run. Every later command fails too.
    DeviceLost,
    /// This process is a fork of the one that started Vulkan.
    Forked,
    /// The process is exiting, and the driver's compiler may be gone.
    Exiting,
    /// The device cannot do this.
    Unsupported(&'static str),
    /// The arguments are out of range.
    Invalid(&'static str),
    /// The driver failed in another way, with this `VkResult`.
    Driver(i32),
}

/// The result of a call to the executor.
pub type Result<T> = std::result::Result<T, Error>;

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::OutOfDeviceMemory => f.write_str("out of device memory"),
            Error::OutOfHostMemory => f.write_str("out of host memory"),
            Error::DeviceLost => f.write_str("the device was lost"),
            Error::Forked => f.write_str("a device cannot be used after fork"),
            Error::Exiting => f.write_str("the process is exiting"),
            Error::Unsupported(what) => write!(f, "the device does not support {what}"),
            Error::Invalid(why) => f.write_str(why),
            Error::Driver(code) => write!(f, "the Vulkan driver returned {:?}", vk::Result::from_raw(*code)),
        }
    }
}

impl std::error::Error for Error {}

impl From<vk::Result> for Error {
    fn from(result: vk::Result) -> Error {
        match result {
            vk::Result::ERROR_OUT_OF_DEVICE_MEMORY | vk::Result::ERROR_TOO_MANY_OBJECTS => {
                Error::OutOfDeviceMemory
            }
            vk::Result::ERROR_OUT_OF_HOST_MEMORY => Error::OutOfHostMemory,
            vk::Result::ERROR_DEVICE_LOST => Error::DeviceLost,
            other => Error::Driver(other.as_raw()),
        }
    }
}

pub(crate) fn is_out_of_memory(error: impl Into<Error>) -> bool {
    matches!(error.into(), Error::OutOfDeviceMemory | Error::OutOfHostMemory)
}
