//! Loading an OpenCL library, and finding its devices.

use std::{
    ffi::{CStr, c_void},
    path::Path,
    ptr,
};

use opencl_sys::{cl_function_types::clGetPlatformIDs_t, cl_icd::cl_icd_dispatch, *};

use crate::{Answer, Context, Error, Queue, Result, checked, queried};

/// Writes the two ways to fill a table with the listed entry points.
macro_rules! entry_points {
    ($($name:ident)*) => {
        /// Fills a table from a library's exported symbols.
        unsafe fn fill_from_symbols(table: &mut cl_icd_dispatch, library: &libloading::Library) {
            // SAFETY: the caller vouches that OpenCL's names have OpenCL's signatures.
            unsafe { $(table.$name = library.get(stringify!($name)).ok().map(|symbol| *symbol);)* }
        }

        /// Fills a table from a vendor's, entry by entry, because ours may be the longer.
        unsafe fn fill_from_vendor(table: &mut cl_icd_dispatch, vendor: *const cl_icd_dispatch) {
            // SAFETY: the caller vouches that `vendor` is an OpenCL 3.0 dispatch table.
            unsafe { $(table.$name = (*vendor).$name;)* }
        }
    };
}

entry_points! {
    clGetPlatformInfo clGetDeviceIDs clGetDeviceInfo clCreateContext clCreateContextFromType
    clRetainContext clReleaseContext clGetContextInfo clCreateCommandQueue clRetainCommandQueue
    clReleaseCommandQueue clGetCommandQueueInfo clSetCommandQueueProperty clCreateBuffer
    clCreateImage2D clCreateImage3D clRetainMemObject clReleaseMemObject clGetSupportedImageFormats
    clGetMemObjectInfo clGetImageInfo clCreateSampler clRetainSampler clReleaseSampler clGetSamplerInfo
    clCreateProgramWithSource clCreateProgramWithBinary clRetainProgram clReleaseProgram clBuildProgram
    clUnloadCompiler clGetProgramInfo clGetProgramBuildInfo clCreateKernel clCreateKernelsInProgram
    clRetainKernel clReleaseKernel clSetKernelArg clGetKernelInfo clGetKernelWorkGroupInfo
    clWaitForEvents clGetEventInfo clRetainEvent clReleaseEvent clGetEventProfilingInfo clFlush
    clFinish clEnqueueReadBuffer clEnqueueWriteBuffer clEnqueueCopyBuffer clEnqueueReadImage
    clEnqueueWriteImage clEnqueueCopyImage clEnqueueCopyImageToBuffer clEnqueueCopyBufferToImage
    clEnqueueMapBuffer clEnqueueMapImage clEnqueueUnmapMemObject clEnqueueNDRangeKernel clEnqueueTask
    clEnqueueNativeKernel clEnqueueMarker clEnqueueWaitForEvents clEnqueueBarrier
    clGetExtensionFunctionAddress clCreateFromGLBuffer clCreateFromGLTexture2D clCreateFromGLTexture3D
    clCreateFromGLRenderbuffer clGetGLObjectInfo clGetGLTextureInfo clEnqueueAcquireGLObjects
    clEnqueueReleaseGLObjects clGetGLContextInfoKHR clSetEventCallback clCreateSubBuffer
    clSetMemObjectDestructorCallback clCreateUserEvent clSetUserEventStatus clEnqueueReadBufferRect
    clEnqueueWriteBufferRect clEnqueueCopyBufferRect clCreateSubDevices clRetainDevice clReleaseDevice
    clCreateImage clCreateProgramWithBuiltInKernels clCompileProgram clLinkProgram
    clUnloadPlatformCompiler clGetKernelArgInfo clEnqueueFillBuffer clEnqueueFillImage
    clEnqueueMigrateMemObjects clEnqueueMarkerWithWaitList clEnqueueBarrierWithWaitList
    clGetExtensionFunctionAddressForPlatform clCreateFromGLTexture clCreateCommandQueueWithProperties
    clCreatePipe clGetPipeInfo clSVMAlloc clSVMFree clEnqueueSVMFree clEnqueueSVMMemcpy
    clEnqueueSVMMemFill clEnqueueSVMMap clEnqueueSVMUnmap clCreateSamplerWithProperties
    clSetKernelArgSVMPointer clSetKernelExecInfo clGetKernelSubGroupInfoKHR clCloneKernel
    clCreateProgramWithIL clEnqueueSVMMigrateMem clGetDeviceAndHostTimer clGetHostTimer
    clGetKernelSubGroupInfo clSetDefaultDeviceCommandQueue clSetProgramReleaseCallback
    clSetProgramSpecializationConstant clCreateBufferWithProperties clCreateImageWithProperties
    clSetContextDestructorCallback
}

/// An OpenCL implementation. It stays loaded until the process ends.
#[derive(Clone, Copy)]
pub struct Library {
    table: &'static cl_icd_dispatch,
}

// SAFETY: the table is never written once built, and holds only function addresses.
unsafe impl Send for Library {}
// SAFETY: as for `Send`.
unsafe impl Sync for Library {}

impl Library {
    /// Loads a library that exports the API, or else a vendor's ICD.
    pub fn open(path: impl AsRef<Path>) -> Result<Library> {
        let library = load(path.as_ref())?;
        let mut table = empty_table();
        // SAFETY: the user named this file as an OpenCL library.
        unsafe {
            table.clGetPlatformIDs = library.get("clGetPlatformIDs").ok().map(|symbol| *symbol);
            fill_from_symbols(&mut table, library);
        }
        if table.clGetPlatformIDs.is_none() || table.clCreateContext.is_none() {
            return Library::open_icd(path);
        }
        Ok(Library { table: Box::leak(Box::new(table)) })
    }

    /// Loads an ICD as a loader would: every call goes through its first platform's dispatch table.
    pub fn open_icd(path: impl AsRef<Path>) -> Result<Library> {
        type Lookup = unsafe extern "C" fn(*const std::ffi::c_char) -> *mut c_void;
        let path = path.as_ref();
        let library = load(path)?;
        let mut table = empty_table();
        // SAFETY: `cl_khr_icd` gives both functions these signatures.
        unsafe {
            let lookup = library.get::<Lookup>("clGetExtensionFunctionAddress");
            let address = lookup.map_err(|error| unusable(path, &error))?(c"clIcdGetPlatformIDsKHR".as_ptr());
            table.clGetPlatformIDs = std::mem::transmute::<*mut c_void, clGetPlatformIDs_t>(address);
        }
        let platforms = platforms(table.clGetPlatformIDs)?;
        let platform = platforms.first().ok_or_else(|| unusable(path, &"it has no platform"))?;
        // SAFETY: `cl_khr_icd` puts the table's address at the start of every object.
        unsafe { fill_from_vendor(&mut table, *platform.cast::<*const cl_icd_dispatch>()) };
        Ok(Library { table: Box::leak(Box::new(table)) })
    }

    /// Every entry point, for [`call!`](crate::call).
    pub fn table(self) -> &'static cl_icd_dispatch {
        self.table
    }

    /// The devices of all platforms, in the library's order.
    pub fn devices(self) -> Result<Vec<Device>> {
        let mut devices = Vec::new();
        for platform in platforms(self.table.clGetPlatformIDs)? {
            // SAFETY: the platform is the library's own, and `list` passes room for `count` handles.
            let handles = list(|count, handles, count_ret| unsafe {
                checked!(self, clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, handles, count_ret))
            });
            match handles {
                Err(error) if error.code == CL_DEVICE_NOT_FOUND => {}
                found => {
                    devices.extend(found?.into_iter().map(|raw| Device { library: self, platform, raw }))
                }
            }
        }
        Ok(devices)
    }

    /// The library's first device, which in Clinker is its best.
    pub fn first_device(self) -> Result<Device> {
        self.devices()?.first().copied().ok_or_else(|| Error {
            call: "clGetDeviceIDs",
            code: CL_DEVICE_NOT_FOUND,
            detail: "the library has no device; for Clinker, CLINKER_LOG=info says why".into(),
        })
    }
}

fn load(path: &Path) -> Result<&'static libloading::Library> {
    // SAFETY: the user chose to run this library's initialisers, and it is never unloaded.
    let library = unsafe { libloading::Library::new(path) }.map_err(|error| {
        unusable(path, &std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string))
    })?;
    Ok(Box::leak(Box::new(library)))
}

fn unusable(path: &Path, reason: &dyn std::fmt::Display) -> Error {
    Error {
        call: "loading OpenCL",
        code: CL_INVALID_PLATFORM,
        detail: format!("{}: {reason}", path.display()),
    }
}

fn empty_table() -> cl_icd_dispatch {
    // SAFETY: each field is an optional function or an integer, for which zero is valid.
    unsafe { std::mem::zeroed() }
}

fn platforms(get: clGetPlatformIDs_t) -> Result<Vec<cl_platform_id>> {
    let Some(get) = get else { return Ok(Vec::new()) };
    list(|count, handles, count_ret| {
        // SAFETY: `list` passes room for `count` handles.
        crate::check("clGetPlatformIDs", unsafe { get(count, handles, count_ret) })
    })
}

/// Runs a call that lists handles twice: to count them, then to fetch them.
fn list(body: impl Fn(u32, *mut *mut c_void, *mut u32) -> Result<()>) -> Result<Vec<*mut c_void>> {
    let mut count = 0;
    body(0, ptr::null_mut(), &mut count)?;
    let mut handles = vec![ptr::null_mut(); count as usize];
    if count != 0 {
        body(count, handles.as_mut_ptr(), ptr::null_mut())?;
    }
    Ok(handles)
}

/// A device and its platform.
#[derive(Clone, Copy)]
pub struct Device {
    library: Library,
    platform: cl_platform_id,
    raw: cl_device_id,
}

// SAFETY: platforms and root devices are immutable and live as long as their library.
unsafe impl Send for Device {}
// SAFETY: as for `Send`.
unsafe impl Sync for Device {}

impl Device {
    /// The library it belongs to.
    pub fn library(self) -> Library {
        self.library
    }

    /// Its platform's handle.
    pub fn platform(self) -> cl_platform_id {
        self.platform
    }

    /// Its handle.
    pub fn raw(self) -> cl_device_id {
        self.raw
    }

    /// Asks `clGetDeviceInfo`.
    pub fn info(self, name: cl_device_info) -> Result<Answer> {
        // SAFETY: the handle is live, and `query` passes a buffer of the size it states.
        unsafe { queried!(self.library, clGetDeviceInfo(self.raw, name)) }
    }

    /// Asks `clGetPlatformInfo`.
    pub fn platform_info(self, name: cl_platform_info) -> Result<Answer> {
        // SAFETY: the handle is live, and `query` passes a buffer of the size it states.
        unsafe { queried!(self.library, clGetPlatformInfo(self.platform, name)) }
    }

    /// Whether it advertises an extension.
    pub fn has_extension(self, name: &str) -> Result<bool> {
        Ok(self.info(CL_DEVICE_EXTENSIONS)?.text().split_whitespace().any(|listed| listed == name))
    }

    /// Whether it has an optional feature of OpenCL C 3.0.
    pub fn has_c_feature(self, name: &str) -> Result<bool> {
        let features = self.info(CL_DEVICE_OPENCL_C_FEATURES)?.0;
        let mut names =
            features.chunks(size_of::<cl_name_version>()).map(|entry| &entry[size_of::<cl_version>()..]);
        Ok(names.any(|listed| {
            CStr::from_bytes_until_nul(listed).is_ok_and(|listed| listed.to_bytes() == name.as_bytes())
        }))
    }

    /// The SPIR-V extensions that it takes, if it has `cl_khr_spirv_queries`.
    pub fn spirv_extensions(self) -> Result<Vec<&'static CStr>> {
        let names = self.info(CL_DEVICE_SPIRV_EXTENSIONS)?.values::<usize>();
        // SAFETY: the query gives C strings that last as long as the device.
        Ok(names.into_iter().map(|name| unsafe { CStr::from_ptr(name as *const _) }).collect())
    }

    /// Its platform's name and its own.
    pub fn describe(self) -> Result<String> {
        Ok(format!("{}: {}", self.platform_info(CL_PLATFORM_NAME)?.text(), self.info(CL_DEVICE_NAME)?.text()))
    }
}

/// What most programs need: one device, a context and an in-order queue.
pub struct Session {
    /// The implementation.
    pub library: Library,
    /// The device.
    pub device: Device,
    /// A queue on the device.
    pub queue: Queue,
    /// A context with only that device.
    pub context: Context,
}

impl Session {
    /// Starts on a device.
    pub fn new(device: Device) -> Result<Session> {
        let context = Context::new(&[device])?;
        let queue = context.queue(device, 0)?;
        Ok(Session { library: device.library, device, queue, context })
    }

    /// Starts on the first device of the library at a path.
    pub fn open(path: impl AsRef<Path>) -> Result<Session> {
        Session::new(Library::open(path)?.first_device()?)
    }

    /// Builds OpenCL C without options, and makes one of its kernels.
    pub fn kernel(&self, source: &str, name: &str) -> Result<crate::Kernel> {
        self.context.build(source, "")?.kernel(name)
    }
}
