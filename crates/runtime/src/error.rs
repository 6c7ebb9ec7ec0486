//! The error that every OpenCL call can end in.

use std::{borrow::Cow, fmt};

use opencl_sys::cl_int;

/// An OpenCL error code, with the reason that `CLINKER_LOG` shows.
///
/// It is one pointer, so that most results come back in registers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    code: cl_int,
    reason: Cow<'static, str>,
    is_routine: bool,
}

/// The result of an OpenCL operation.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// An error with one of the specification's codes.
    #[cold]
    pub fn new(code: cl_int, reason: impl Into<Cow<'static, str>>) -> Error {
        Error(Box::new(Details { code, reason: reason.into(), is_routine: false }))
    }

    /// Marks the error as the answer that a correct program expects when it probes for something, if `is_routine`.
    pub fn routine_if(mut self, is_routine: bool) -> Error {
        self.0.is_routine = is_routine;
        self
    }

    /// The level at which it is logged.
    pub fn level(&self) -> log::Level {
        if self.0.is_routine { log::Level::Info } else { log::Level::Error }
    }

    /// The code that the application gets.
    pub fn code(&self) -> cl_int {
        self.0.code
    }

    /// What went wrong, without the code.
    pub fn reason(&self) -> &str {
        &self.0.reason
    }

    /// The same reason under another code, for calls that name a fault differently.
    pub fn with_code(mut self, code: cl_int) -> Error {
        self.0.code = code;
        self
    }
}

/// Returns an [`Error`] with a code and a formatted reason.
#[macro_export]
macro_rules! bail {
    ($code:expr, $($reason:tt)+) => {
        return Err($crate::Error::new($code, format!($($reason)+)))
    };
}

/// Returns an [`Error`] with a code and a formatted reason unless a condition holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $code:expr, $($reason:tt)+) => {
        if !$condition {
            $crate::bail!($code, $($reason)+);
        }
    };
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match code_name(self.code()) {
            Some(name) => write!(f, "{name}: {}", self.reason()),
            None => write!(f, "error {}: {}", self.code(), self.reason()),
        }
    }
}

impl std::error::Error for Error {}

fn code_name(code: cl_int) -> Option<&'static str> {
    macro_rules! names {
        ($($name:ident)*) => {
            match code {
                $(opencl_sys::$name => Some(stringify!($name)),)*
                _ => None,
            }
        };
    }
    names! {
        CL_DEVICE_NOT_FOUND CL_DEVICE_NOT_AVAILABLE CL_COMPILER_NOT_AVAILABLE
        CL_MEM_OBJECT_ALLOCATION_FAILURE CL_OUT_OF_RESOURCES CL_OUT_OF_HOST_MEMORY
        CL_PROFILING_INFO_NOT_AVAILABLE CL_MEM_COPY_OVERLAP CL_IMAGE_FORMAT_MISMATCH
        CL_IMAGE_FORMAT_NOT_SUPPORTED CL_BUILD_PROGRAM_FAILURE CL_MAP_FAILURE
        CL_MISALIGNED_SUB_BUFFER_OFFSET CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
        CL_COMPILE_PROGRAM_FAILURE CL_LINKER_NOT_AVAILABLE CL_LINK_PROGRAM_FAILURE
        CL_DEVICE_PARTITION_FAILED CL_KERNEL_ARG_INFO_NOT_AVAILABLE CL_INVALID_VALUE CL_INVALID_DEVICE_TYPE
        CL_INVALID_PLATFORM CL_INVALID_DEVICE CL_INVALID_CONTEXT CL_INVALID_QUEUE_PROPERTIES
        CL_INVALID_COMMAND_QUEUE CL_INVALID_HOST_PTR CL_INVALID_MEM_OBJECT
        CL_INVALID_IMAGE_FORMAT_DESCRIPTOR CL_INVALID_IMAGE_SIZE CL_INVALID_SAMPLER CL_INVALID_BINARY
        CL_INVALID_BUILD_OPTIONS CL_INVALID_PROGRAM CL_INVALID_PROGRAM_EXECUTABLE CL_INVALID_KERNEL_NAME
        CL_INVALID_KERNEL_DEFINITION CL_INVALID_KERNEL CL_INVALID_ARG_INDEX CL_INVALID_ARG_VALUE
        CL_INVALID_ARG_SIZE CL_INVALID_KERNEL_ARGS CL_INVALID_WORK_DIMENSION CL_INVALID_WORK_GROUP_SIZE
        CL_INVALID_WORK_ITEM_SIZE CL_INVALID_GLOBAL_OFFSET CL_INVALID_EVENT_WAIT_LIST CL_INVALID_EVENT
        CL_INVALID_OPERATION CL_INVALID_GL_OBJECT CL_INVALID_BUFFER_SIZE CL_INVALID_MIP_LEVEL
        CL_INVALID_GLOBAL_WORK_SIZE CL_INVALID_PROPERTY CL_INVALID_IMAGE_DESCRIPTOR
        CL_INVALID_COMPILER_OPTIONS CL_INVALID_LINKER_OPTIONS CL_INVALID_DEVICE_PARTITION_COUNT
        CL_INVALID_PIPE_SIZE CL_INVALID_DEVICE_QUEUE CL_INVALID_SPEC_ID CL_MAX_SIZE_RESTRICTION_EXCEEDED
        CL_PLATFORM_NOT_FOUND_KHR
        CL_INVALID_SEMAPHORE_KHR CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR
        CL_INVALID_COMMAND_BUFFER_KHR CL_INVALID_SYNC_POINT_WAIT_LIST_KHR CL_INVALID_MUTABLE_COMMAND_KHR
    }
}

impl From<clinker_executor::Error> for Error {
    #[cold]
    fn from(error: clinker_executor::Error) -> Error {
        let code = match error {
            clinker_executor::Error::OutOfDeviceMemory => opencl_sys::CL_MEM_OBJECT_ALLOCATION_FAILURE,
            clinker_executor::Error::OutOfHostMemory => opencl_sys::CL_OUT_OF_HOST_MEMORY,
            _ => opencl_sys::CL_OUT_OF_RESOURCES,
        };
        Error::new(code, error.to_string())
    }
}
