//! How an ICD loader finds us: the dispatch table, and functions by name.

use std::{
    ffi::{CStr, c_char},
    panic,
    sync::Once,
};

use crate::{
    absent::*, buffer::*, command_buffer::*, commands::*, context::*, device::*, entry::Address, event::*,
    external::*, gl::*, image::*, image_transfer::*, kernel::*, kernel_info::*, memory::*,
    mutable_dispatch::*, platform::*, prelude::*, program::*, queue::*, rect::*, sampler::*, semaphore::*,
    svm::*, usm::*,
};

#[repr(transparent)]
struct Function(*const c_void);

// SAFETY: the pointer is null or to code.
unsafe impl Sync for Function {}

macro_rules! table {
    (@one _) => { ptr::null() };
    (@one $name:ident) => { $name as *const c_void };
    ($($name:tt)*) => { &[$(Function(table!(@one $name))),*] };
}

/// The functions in the order of `cl_icd_dispatch`. The gaps are for Direct3D.
static TABLE: &[Function] = table! {
    clGetPlatformIDs clGetPlatformInfo clGetDeviceIDs clGetDeviceInfo clCreateContext
    clCreateContextFromType clRetainContext clReleaseContext clGetContextInfo clCreateCommandQueue
    clRetainCommandQueue clReleaseCommandQueue clGetCommandQueueInfo clSetCommandQueueProperty
    clCreateBuffer clCreateImage2D clCreateImage3D clRetainMemObject clReleaseMemObject
    clGetSupportedImageFormats clGetMemObjectInfo clGetImageInfo clCreateSampler clRetainSampler
    clReleaseSampler clGetSamplerInfo clCreateProgramWithSource clCreateProgramWithBinary clRetainProgram
    clReleaseProgram clBuildProgram clUnloadCompiler clGetProgramInfo clGetProgramBuildInfo clCreateKernel
    clCreateKernelsInProgram clRetainKernel clReleaseKernel clSetKernelArg clGetKernelInfo
    clGetKernelWorkGroupInfo clWaitForEvents clGetEventInfo clRetainEvent clReleaseEvent
    clGetEventProfilingInfo clFlush clFinish clEnqueueReadBuffer clEnqueueWriteBuffer clEnqueueCopyBuffer
    clEnqueueReadImage clEnqueueWriteImage clEnqueueCopyImage clEnqueueCopyImageToBuffer
    clEnqueueCopyBufferToImage clEnqueueMapBuffer clEnqueueMapImage clEnqueueUnmapMemObject
    clEnqueueNDRangeKernel clEnqueueTask clEnqueueNativeKernel clEnqueueMarker clEnqueueWaitForEvents
    clEnqueueBarrier clGetExtensionFunctionAddress clCreateFromGLBuffer clCreateFromGLTexture2D
    clCreateFromGLTexture3D clCreateFromGLRenderbuffer clGetGLObjectInfo clGetGLTextureInfo
    clEnqueueAcquireGLObjects clEnqueueReleaseGLObjects clGetGLContextInfoKHR _ _ _ _ _ _ clSetEventCallback
    clCreateSubBuffer clSetMemObjectDestructorCallback clCreateUserEvent clSetUserEventStatus
    clEnqueueReadBufferRect clEnqueueWriteBufferRect clEnqueueCopyBufferRect clCreateSubDevicesEXT
    clRetainDeviceEXT clReleaseDeviceEXT clCreateEventFromGLsyncKHR clCreateSubDevices clRetainDevice
    clReleaseDevice clCreateImage clCreateProgramWithBuiltInKernels clCompileProgram clLinkProgram
    clUnloadPlatformCompiler clGetKernelArgInfo clEnqueueFillBuffer clEnqueueFillImage
    clEnqueueMigrateMemObjects clEnqueueMarkerWithWaitList clEnqueueBarrierWithWaitList
    clGetExtensionFunctionAddressForPlatform clCreateFromGLTexture _ _ _ _ _ _ _ _ _ _
    clCreateFromEGLImageKHR clEnqueueAcquireEGLObjectsKHR clEnqueueReleaseEGLObjectsKHR
    clCreateEventFromEGLSyncKHR clCreateCommandQueueWithProperties clCreatePipe clGetPipeInfo clSVMAlloc
    clSVMFree clEnqueueSVMFree clEnqueueSVMMemcpy clEnqueueSVMMemFill clEnqueueSVMMap clEnqueueSVMUnmap
    clCreateSamplerWithProperties clSetKernelArgSVMPointer clSetKernelExecInfo clGetKernelSubGroupInfo
    clCloneKernel clCreateProgramWithIL clEnqueueSVMMigrateMem clGetDeviceAndHostTimer clGetHostTimer
    clGetKernelSubGroupInfo clSetDefaultDeviceCommandQueue clSetProgramReleaseCallback
    clSetProgramSpecializationConstant clCreateBufferWithProperties clCreateImageWithProperties
    clSetContextDestructorCallback clGetKernelSuggestedLocalWorkSize
};

/// Does what must come before the first handle is given out.
pub(crate) fn install() {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        clinker_runtime::set_dispatch_table(TABLE.as_ptr().cast());
        // The library has a standard library of its own, so this hook sees only our panics.
        panic::set_hook(Box::new(|panic| log::error!("{panic}")));
    });
}

/// # Safety
/// `name` is null or a C string.
unsafe fn extension_function(name: *const c_char) -> Result<Address> {
    ensure!(!name.is_null(), CL_INVALID_VALUE, "the name is null");
    // SAFETY: the caller's contract.
    let name = unsafe { CStr::from_ptr(name) };
    Ok(match name.to_bytes() {
        b"clIcdGetPlatformIDsKHR" => clGetPlatformIDs as Address,
        // Loaders ask for this one too, before they have a dispatch table.
        b"clGetPlatformInfo" => clGetPlatformInfo as Address,
        b"clCreateCommandQueueWithPropertiesKHR" => clCreateCommandQueueWithProperties as Address,
        b"clCreateCommandBufferKHR" => clCreateCommandBufferKHR as Address,
        b"clRetainCommandBufferKHR" => clRetainCommandBufferKHR as Address,
        b"clReleaseCommandBufferKHR" => clReleaseCommandBufferKHR as Address,
        b"clFinalizeCommandBufferKHR" => clFinalizeCommandBufferKHR as Address,
        b"clEnqueueCommandBufferKHR" => clEnqueueCommandBufferKHR as Address,
        b"clGetCommandBufferInfoKHR" => clGetCommandBufferInfoKHR as Address,
        b"clCommandBarrierWithWaitListKHR" => clCommandBarrierWithWaitListKHR as Address,
        b"clCommandCopyBufferKHR" => clCommandCopyBufferKHR as Address,
        b"clCommandCopyBufferRectKHR" => clCommandCopyBufferRectKHR as Address,
        b"clCommandCopyBufferToImageKHR" => clCommandCopyBufferToImageKHR as Address,
        b"clCommandCopyImageKHR" => clCommandCopyImageKHR as Address,
        b"clCommandCopyImageToBufferKHR" => clCommandCopyImageToBufferKHR as Address,
        b"clCommandFillBufferKHR" => clCommandFillBufferKHR as Address,
        b"clCommandFillImageKHR" => clCommandFillImageKHR as Address,
        b"clCommandSVMMemcpyKHR" => clCommandSVMMemcpyKHR as Address,
        b"clCommandSVMMemFillKHR" => clCommandSVMMemFillKHR as Address,
        b"clCommandNDRangeKernelKHR" => clCommandNDRangeKernelKHR as Address,
        b"clUpdateMutableCommandsKHR" => clUpdateMutableCommandsKHR as Address,
        b"clGetMutableCommandInfoKHR" => clGetMutableCommandInfoKHR as Address,
        b"clEnqueueAcquireExternalMemObjectsKHR" => clEnqueueAcquireExternalMemObjectsKHR as Address,
        b"clEnqueueReleaseExternalMemObjectsKHR" => clEnqueueReleaseExternalMemObjectsKHR as Address,
        b"clCreateSemaphoreWithPropertiesKHR" => clCreateSemaphoreWithPropertiesKHR as Address,
        b"clRetainSemaphoreKHR" => clRetainSemaphoreKHR as Address,
        b"clReleaseSemaphoreKHR" => clReleaseSemaphoreKHR as Address,
        b"clEnqueueSignalSemaphoresKHR" => clEnqueueSignalSemaphoresKHR as Address,
        b"clEnqueueWaitSemaphoresKHR" => clEnqueueWaitSemaphoresKHR as Address,
        b"clGetSemaphoreInfoKHR" => clGetSemaphoreInfoKHR as Address,
        b"clGetSemaphoreHandleForTypeKHR" => clGetSemaphoreHandleForTypeKHR as Address,
        b"clReImportSemaphoreSyncFdKHR" => clReImportSemaphoreSyncFdKHR as Address,
        b"clGetGLContextInfoKHR" => clGetGLContextInfoKHR as Address,
        b"clCreateFromGLBuffer" => clCreateFromGLBuffer as Address,
        b"clCreateFromGLRenderbuffer" => clCreateFromGLRenderbuffer as Address,
        b"clCreateFromGLTexture" => clCreateFromGLTexture as Address,
        b"clCreateFromGLTexture2D" => clCreateFromGLTexture2D as Address,
        b"clCreateFromGLTexture3D" => clCreateFromGLTexture3D as Address,
        b"clGetGLObjectInfo" => clGetGLObjectInfo as Address,
        b"clGetGLTextureInfo" => clGetGLTextureInfo as Address,
        b"clEnqueueAcquireGLObjects" => clEnqueueAcquireGLObjects as Address,
        b"clEnqueueReleaseGLObjects" => clEnqueueReleaseGLObjects as Address,
        b"clCreateProgramWithILKHR" => clCreateProgramWithIL as Address,
        b"clGetKernelSubGroupInfoKHR" => clGetKernelSubGroupInfo as Address,
        b"clGetKernelSuggestedLocalWorkSizeKHR" => clGetKernelSuggestedLocalWorkSize as Address,
        b"clSetKernelArgDevicePointerEXT" => clSetKernelArgDevicePointerEXT as Address,
        b"clHostMemAllocINTEL" => clHostMemAllocINTEL as Address,
        b"clDeviceMemAllocINTEL" => clDeviceMemAllocINTEL as Address,
        b"clSharedMemAllocINTEL" => clSharedMemAllocINTEL as Address,
        b"clMemFreeINTEL" => clMemFreeINTEL as Address,
        b"clMemBlockingFreeINTEL" => clMemBlockingFreeINTEL as Address,
        b"clGetMemAllocInfoINTEL" => clGetMemAllocInfoINTEL as Address,
        b"clSetKernelArgMemPointerINTEL" => clSetKernelArgMemPointerINTEL as Address,
        b"clEnqueueMemFillINTEL" => clEnqueueMemFillINTEL as Address,
        b"clEnqueueMemsetINTEL" => clEnqueueMemsetINTEL as Address,
        b"clEnqueueMemcpyINTEL" => clEnqueueMemcpyINTEL as Address,
        b"clEnqueueMigrateMemINTEL" => clEnqueueMigrateMemINTEL as Address,
        b"clEnqueueMemAdviseINTEL" => clEnqueueMemAdviseINTEL as Address,
        _ => {
            log::debug!("there is no extension function {name:?}");
            ptr::null_mut()
        }
    })
}

entry!(
    #[version("1.0")]
    fn clGetExtensionFunctionAddress(name: *const c_char) -> Result<Address> {
        // SAFETY: the application passes null or a C string.
        unsafe { extension_function(name) }
    }

    #[version("1.2")]
    fn clGetExtensionFunctionAddressForPlatform(
        platform: cl_platform_id,
        name: *const c_char,
    ) -> Result<Address> {
        clinker_runtime::Platform::from_handle(platform)?;
        // SAFETY: the application passes null or a C string.
        unsafe { extension_function(name) }
    }
);
