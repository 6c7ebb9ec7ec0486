//! Every entry point, with the kind of each of its parameters.
//!
//! A kind is a method of [`Parameters`](super::Parameters). `=> CODE` after one replaces the error that its
//! wrong values get, and `-> CODE` after a row is what even the right call gives.

use clinker_examples::sys::*;

use super::{NO_ADDRESS, Row};

const GL_TEXTURE_2D: usize = 0x0de1;
const GL_TEXTURE_3D: usize = 0x806f;

macro_rules! table {
    ($($name:ident($($kind:ident $(($($argument:expr),*))? $(=> $code:ident)?),*) $(-> $outcome:ident)?;)*) => {
        &[$(Row {
            name: stringify!($name),
            parameters: |_source| vec![$(_source.$kind($($($argument),*)?) $(.with_code($code))?),*],
            outcome: [$($outcome,)? CL_SUCCESS][0],
        }),*]
    };
}

pub const TABLE: &[Row] = table! {
    // Platforms and devices.
    clGetPlatformIDs(room);
    clGetPlatformInfo(optional("platform"), query(CL_PLATFORM_NAME));
    clGetDeviceIDs(optional("platform"), flags(CL_DEVICE_TYPE_DEFAULT) => CL_INVALID_DEVICE_TYPE, room);
    clGetDeviceInfo(handle("device"), query(CL_DEVICE_NAME));
    clRetainDevice(handle("device"));
    clReleaseDevice(handle("device"));
    clGetHostTimer(handle("device"), data);
    clGetDeviceAndHostTimer(handle("device"), data, data);
    clUnloadCompiler();
    clUnloadPlatformCompiler(handle("platform"));
    clGetExtensionFunctionAddress(name("clCreateProgramWithILKHR", 0) => NO_ADDRESS, address);
    clGetExtensionFunctionAddressForPlatform(
        handle("platform") => NO_ADDRESS, name("clCreateProgramWithILKHR", 0) => NO_ADDRESS, address
    );

    // Contexts and queues.
    clCreateContext(properties, list("device"), no_callback, errcode);
    clCreateContextFromType(
        properties, flags(CL_DEVICE_TYPE_DEFAULT) => CL_INVALID_DEVICE_TYPE, no_callback, errcode
    );
    clRetainContext(context);
    clReleaseContext(context);
    clGetContextInfo(context, query(CL_CONTEXT_DEVICES));
    clSetContextDestructorCallback(context, callback);
    clCreateCommandQueue(context, local("device"), flags(0), errcode);
    clCreateCommandQueueWithProperties(context, local("device"), properties => CL_INVALID_VALUE, errcode);
    clRetainCommandQueue(queue);
    clReleaseCommandQueue(queue);
    clGetCommandQueueInfo(queue, query(CL_QUEUE_DEVICE));
    clSetCommandQueueProperty(queue, flags(CL_QUEUE_PROFILING_ENABLE), any(&[1]), out);
    clFlush(queue);
    clFinish(queue);

    // Events.
    clCreateUserEvent(context, errcode);
    clSetUserEventStatus(handle("user_event"), one_of(0));
    clSetEventCallback(handle("event"), one_of(0), callback);
    clRetainEvent(handle("event"));
    clReleaseEvent(handle("event"));
    clGetEventInfo(handle("event"), query(CL_EVENT_CONTEXT));
    clGetEventProfilingInfo(handle("event"), query(CL_PROFILING_COMMAND_END));
    clWaitForEvents(list("event"));
    clEnqueueWaitForEvents(queue, local_list("event"));
    clEnqueueMarker(queue, data);
    clEnqueueBarrier(queue);
    clEnqueueMarkerWithWaitList(queue, events);
    clEnqueueBarrierWithWaitList(queue, events);

    // Buffers.
    clCreateBuffer(context, flags(0), new_size, no_host, errcode);
    clCreateBufferWithProperties(context, properties, flags(0), new_size, no_host, errcode);
    clCreateSubBuffer(handle("buffer"), flags(0), one_of(CL_BUFFER_CREATE_TYPE_REGION), sub_region, errcode);
    clRetainMemObject(handle("buffer"));
    clReleaseMemObject(handle("other_buffer"));
    clGetMemObjectInfo(handle("buffer"), query(CL_MEM_SIZE));
    clSetMemObjectDestructorCallback(handle("buffer"), callback);
    clEnqueueReadBuffer(queue, memory("buffer"), blocking, offset, size, data, events);
    clEnqueueWriteBuffer(queue, memory("buffer"), blocking, offset, size, data, events);
    clEnqueueCopyBuffer(queue, memory("buffer"), memory("other_buffer"), offset, offset, size, events);
    clEnqueueFillBuffer(queue, memory("buffer"), pattern, offset, size, events);
    clEnqueueReadBufferRect(
        queue, memory("buffer"), blocking, origin, host_origin, region, row_pitch, pitch, row_pitch, pitch,
        data, events
    );
    clEnqueueWriteBufferRect(
        queue, memory("buffer"), blocking, origin, host_origin, region, row_pitch, pitch, row_pitch, pitch,
        data, events
    );
    clEnqueueCopyBufferRect(
        queue, memory("buffer"), memory("other_buffer"), origin, origin, region, row_pitch, pitch, row_pitch,
        pitch, events
    );
    clEnqueueMapBuffer(queue, memory("buffer"), blocking, flags(CL_MAP_READ), offset, size, events, errcode);
    clEnqueueUnmapMemObject(queue, local("buffer"), mapped, events);
    clEnqueueMigrateMemObjects(queue, local_list("buffer"), flags(0), events);

    // Images and samplers.
    clCreateImage(context, flags(0), format, descriptor, no_host, errcode);
    clCreateImageWithProperties(context, properties, flags(0), format, descriptor, no_host, errcode);
    clCreateImage2D(
        context, flags(0), format, new_size => CL_INVALID_IMAGE_SIZE, new_size => CL_INVALID_IMAGE_SIZE,
        row_pitch => CL_INVALID_IMAGE_SIZE, no_host, errcode
    );
    clCreateImage3D(
        context, flags(0), format, new_size => CL_INVALID_IMAGE_SIZE, new_size => CL_INVALID_IMAGE_SIZE,
        new_size => CL_INVALID_IMAGE_SIZE, row_pitch => CL_INVALID_IMAGE_SIZE, pitch => CL_INVALID_IMAGE_SIZE,
        no_host, errcode
    );
    clGetSupportedImageFormats(context, flags(0), one_of(CL_MEM_OBJECT_IMAGE2D), room);
    clGetImageInfo(handle("image"), query(CL_IMAGE_WIDTH));
    clEnqueueReadImage(queue, memory("image"), blocking, origin, region, row_pitch, any(&[0]), data, events);
    clEnqueueWriteImage(queue, memory("image"), blocking, origin, region, row_pitch, any(&[0]), data, events);
    clEnqueueFillImage(queue, memory("image"), data, origin, region, events);
    clEnqueueCopyImage(queue, memory("image"), memory("other_image"), origin, origin, region, events);
    clEnqueueCopyImageToBuffer(queue, memory("image"), memory("buffer"), origin, region, offset, events);
    clEnqueueCopyBufferToImage(queue, memory("buffer"), memory("image"), offset, origin, region, events);
    clEnqueueMapImage(
        queue, memory("image"), blocking, flags(CL_MAP_READ), origin, region, data, out, events, errcode
    );
    clCreateSampler(context, any(&[0]), one_of(CL_ADDRESS_CLAMP), one_of(CL_FILTER_NEAREST), errcode);
    clCreateSamplerWithProperties(context, properties => CL_INVALID_VALUE, errcode);
    clRetainSampler(handle("sampler"));
    clReleaseSampler(handle("sampler"));
    clGetSamplerInfo(handle("sampler"), query(CL_SAMPLER_CONTEXT));

    // Shared virtual memory. `clSVMFree` returns nothing in C, and Clinker's returns the status that it logs.
    clSVMAlloc(
        context => NO_ADDRESS, flags(0) => NO_ADDRESS, new_size => NO_ADDRESS, alignment => NO_ADDRESS,
        address
    );
    clSVMFree(context, shared_or_null);
    clEnqueueSVMFree(queue, pointers_to_free, any(&[0, 0]), events);
    clEnqueueSVMMemcpy(queue, blocking, data, shared_data, size, events);
    clEnqueueSVMMemFill(queue, shared_data, pattern, size, events);
    clEnqueueSVMMap(queue, blocking, flags(CL_MAP_READ), shared, size, events);
    clEnqueueSVMUnmap(queue, shared, events);
    clEnqueueSVMMigrateMem(queue, shared_list, sizes, flags(0), events);

    // Unified shared memory.
    clHostMemAllocINTEL(context, properties, new_size, small_alignment, errcode);
    clDeviceMemAllocINTEL(context, local("device"), properties, new_size, small_alignment, errcode);
    clSharedMemAllocINTEL(context, kernel_device, properties, new_size, small_alignment, errcode);
    clMemFreeINTEL(context, unified_or_null);
    clMemBlockingFreeINTEL(context, unified_or_null);
    clGetMemAllocInfoINTEL(context, any(&[8]), query(CL_MEM_ALLOC_TYPE_INTEL));
    clSetKernelArgMemPointerINTEL(handle("kernel"), one_of(0) => CL_INVALID_ARG_INDEX, any(&[8]));
    clEnqueueMemFillINTEL(queue, shared_data, pattern, size, events);
    clEnqueueMemsetINTEL(queue, shared_data, any(&[7]), size, events);
    clEnqueueMemcpyINTEL(queue, blocking, data, shared_data, size, events);
    clEnqueueMigrateMemINTEL(queue, shared_data, any(&[8]), flags(0), events);
    clEnqueueMemAdviseINTEL(queue, shared_data, any(&[8]), one_of(0), events);

    // Programs.
    clCreateProgramWithSource(context, sources, errcode);
    clCreateProgramWithIL(context, spirv, errcode);
    clCreateProgramWithBinary(context, local_list("device"), binaries, out, errcode);
    clRetainProgram(handle("program"));
    clReleaseProgram(handle("program"));
    clSetProgramSpecializationConstant(handle("spirv_program"), one_of(1) => CL_INVALID_SPEC_ID, four, data);
    clBuildProgram(
        handle("unbuilt"), build_devices, string("-w", "-bad", CL_INVALID_BUILD_OPTIONS), no_callback
    );
    clCompileProgram(
        handle("unbuilt"), build_devices, string("-w", "-D", CL_INVALID_COMPILER_OPTIONS), headers,
        no_callback
    );
    clLinkProgram(
        context, build_devices, string("", "-w", CL_INVALID_LINKER_OPTIONS), list("compiled"), no_callback,
        errcode
    );
    clGetProgramInfo(handle("program"), query(CL_PROGRAM_DEVICES));
    clGetProgramBuildInfo(handle("program"), local("device"), query(CL_PROGRAM_BUILD_STATUS));

    // Kernels.
    clCreateKernel(handle("program"), name("k", CL_INVALID_KERNEL_NAME), errcode);
    clCreateKernelsInProgram(handle("program"), room);
    clCloneKernel(handle("kernel"), errcode);
    clRetainKernel(handle("kernel"));
    clReleaseKernel(handle("kernel"));
    clSetKernelArg(handle("kernel"), one_of(0) => CL_INVALID_ARG_INDEX, buffer_argument);
    clSetKernelArgSVMPointer(
        handle("kernel"), one_of(0) => CL_INVALID_ARG_INDEX, shared_or_null => CL_INVALID_ARG_VALUE
    );
    clSetKernelArgDevicePointerEXT(handle("kernel"), one_of(0) => CL_INVALID_ARG_INDEX, any(&[0]));
    clSetKernelExecInfo(handle("kernel"), one_of(CL_KERNEL_EXEC_INFO_SVM_PTRS), reachable);
    clGetKernelInfo(handle("kernel"), query(CL_KERNEL_NUM_ARGS));
    clGetKernelArgInfo(handle("kernel"), one_of(0) => CL_INVALID_ARG_INDEX, query(CL_KERNEL_ARG_NAME));
    clGetKernelWorkGroupInfo(handle("kernel"), kernel_device, query(CL_KERNEL_WORK_GROUP_SIZE));
    clGetKernelSubGroupInfo(
        handle("kernel"), kernel_device, one_of(CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE), range_size, data, answer
    );
    clGetKernelSuggestedLocalWorkSize(queue, local("kernel"), range, data);
    clEnqueueNDRangeKernel(queue, local("kernel"), range, group_size, events);
    clEnqueueTask(queue, local("kernel"), events);

    // Command buffers.
    clCreateCommandBufferKHR(list("queue"), properties => CL_INVALID_VALUE, errcode);
    clRetainCommandBufferKHR(handle("recording"));
    clReleaseCommandBufferKHR(handle("recording"));
    clFinalizeCommandBufferKHR(handle("recording"));
    clEnqueueCommandBufferKHR(replay_queues, handle("finalized"), events);
    clGetCommandBufferInfoKHR(handle("recording"), query(CL_COMMAND_BUFFER_STATE_KHR));
    clCommandBarrierWithWaitListKHR(command, points);
    clCommandCopyBufferKHR(command, memory("buffer"), memory("other_buffer"), offset, offset, size, points);
    clCommandCopyBufferRectKHR(
        command, memory("buffer"), memory("other_buffer"), origin, origin, region, row_pitch, pitch,
        row_pitch, pitch, points
    );
    clCommandCopyBufferToImageKHR(command, memory("buffer"), memory("image"), offset, origin, region, points);
    clCommandCopyImageKHR(command, memory("image"), memory("other_image"), origin, origin, region, points);
    clCommandCopyImageToBufferKHR(command, memory("image"), memory("buffer"), origin, region, offset, points);
    clCommandFillBufferKHR(command, memory("buffer"), pattern, offset, size, points);
    clCommandFillImageKHR(command, memory("image"), data, origin, region, points);
    clCommandSVMMemcpyKHR(command, data, shared_data, size, points);
    clCommandSVMMemFillKHR(command, shared_data, pattern, size, points);
    clCommandNDRangeKernelKHR(command, local("kernel"), range, group_size, points);
    clUpdateMutableCommandsKHR(handle("finalized"), updates);
    clGetMutableCommandInfoKHR(handle("recorded_launch"), query(CL_MUTABLE_DISPATCH_KERNEL_KHR));

    // Features that are absent. Parameters after those that decide the error are left out.
    clCreateSubDevices(handle("device")) -> CL_INVALID_VALUE;
    clCreateSubDevicesEXT(handle("device")) -> CL_INVALID_VALUE;
    clRetainDeviceEXT(handle("device"));
    clReleaseDeviceEXT(handle("device"));
    clCreatePipe(context, any(&[0, 4, 4, 0]), errcode) -> CL_INVALID_OPERATION;
    clGetPipeInfo(handle("buffer")) -> CL_INVALID_MEM_OBJECT;
    clSetDefaultDeviceCommandQueue(context, local("device")) -> CL_INVALID_OPERATION;
    clEnqueueNativeKernel(queue) -> CL_INVALID_OPERATION;
    clCreateProgramWithBuiltInKernels(context, local_list("device"), any(&[0]), errcode) -> CL_INVALID_VALUE;
    clSetProgramReleaseCallback(handle("program")) -> CL_INVALID_OPERATION;
    clCreateFromEGLImageKHR(any(&[0; 5]), errcode) -> CL_INVALID_OPERATION;
    clCreateEventFromEGLSyncKHR(any(&[0; 3]), errcode) -> CL_INVALID_OPERATION;
    clEnqueueAcquireEGLObjectsKHR(queue) -> CL_INVALID_CONTEXT;
    clEnqueueReleaseEGLObjectsKHR(queue) -> CL_INVALID_CONTEXT;

    // External memory, and a semaphore that is neither imported nor exported.
    clEnqueueAcquireExternalMemObjectsKHR(queue, no_external_memory, events);
    clEnqueueReleaseExternalMemObjectsKHR(queue, no_external_memory, events);
    clCreateSemaphoreWithPropertiesKHR(context, semaphore_properties, errcode);
    clRetainSemaphoreKHR(handle("semaphore"));
    clReleaseSemaphoreKHR(handle("semaphore"));
    clEnqueueSignalSemaphoresKHR(queue, local_list("semaphore"), any(&[0]), events);
    clEnqueueWaitSemaphoresKHR(queue, local_list("semaphore"), any(&[0]), events);
    clGetSemaphoreInfoKHR(handle("semaphore"), query(CL_SEMAPHORE_TYPE_KHR));
    clGetSemaphoreHandleForTypeKHR(handle("semaphore"), local("device"), one_of(CL_SEMAPHORE_HANDLE_SYNC_FD_KHR), answer) -> CL_INVALID_VALUE;
    clReImportSemaphoreSyncFdKHR(handle("semaphore"), properties, any(&[usize::MAX])) -> CL_INVALID_SEMAPHORE_KHR;

    // OpenGL sharing, in a context that was not made for it.
    clCreateFromGLBuffer(context, any(&[1, 1]), errcode) -> CL_INVALID_CONTEXT;
    clCreateFromGLRenderbuffer(context, any(&[1, 1]), errcode) -> CL_INVALID_CONTEXT;
    clCreateFromGLTexture(context, any(&[1, GL_TEXTURE_2D, 0, 1]), errcode) -> CL_INVALID_CONTEXT;
    clCreateFromGLTexture2D(context, any(&[1, GL_TEXTURE_2D, 0, 1]), errcode) -> CL_INVALID_CONTEXT;
    clCreateFromGLTexture3D(context, any(&[1, GL_TEXTURE_3D, 0, 1]), errcode) -> CL_INVALID_CONTEXT;
    clCreateEventFromGLsyncKHR(context, any(&[0]), errcode) -> CL_INVALID_CONTEXT;
    clGetGLContextInfoKHR(properties => CL_INVALID_VALUE, any(&[0; 4])) -> CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR;
    clGetGLObjectInfo(handle("buffer"), out, out) -> CL_INVALID_GL_OBJECT;
    clGetGLTextureInfo(handle("image"), any(&[CL_GL_MIPMAP_LEVEL as usize, 4]), out, out) -> CL_INVALID_GL_OBJECT;
    clEnqueueAcquireGLObjects(queue, any(&[0; 5])) -> CL_INVALID_CONTEXT;
    clEnqueueReleaseGLObjects(queue, any(&[0; 5])) -> CL_INVALID_CONTEXT;
};
