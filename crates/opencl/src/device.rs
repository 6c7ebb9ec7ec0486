//! Device queries and timers.

use clinker_executor::{DeviceKind, ImageLimits, now};
use clinker_runtime::{Capability, command_buffer::UPDATABLE_FIELDS, single_fp_config, version};

use crate::{
    command_buffer,
    platform::{self, names, versioned},
    prelude::*,
    queue::HOST_QUEUE_FLAGS,
    spirv_queries,
};

/// Constant memory is ordinary memory here. Programs size allocations by this, so it is kept modest.
const CONSTANT_BUFFER_BYTES: u64 = 128 << 20;

/// Arguments have no limit of their own beyond the size of the argument block.
const POINTER_ARGS: cl_uint = (Device::MAX_PARAMETER_BYTES / size_of::<u64>()) as cl_uint;

/// Drivers offer up to millions of images to a shader, but each takes room in the argument block.
const IMAGE_ARGS: cl_uint = 128;

const ATOMIC_ORDERS: cl_device_atomic_capabilities =
    CL_DEVICE_ATOMIC_ORDER_RELAXED | CL_DEVICE_ATOMIC_ORDER_ACQ_REL | CL_DEVICE_ATOMIC_ORDER_SEQ_CST;
const ATOMIC_SCOPES: cl_device_atomic_capabilities =
    CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP | CL_DEVICE_ATOMIC_SCOPE_DEVICE;

fn languages(name: &'static str, versions: &[(u32, u32)]) -> Vec<cl_name_version> {
    let list: Vec<_> = versions
        .iter()
        .map(|&(major, minor)| Capability { name, version: version(major, minor, 0) })
        .collect();
    versioned(&list)
}

fn device_info(device: &Device, name: cl_device_info, out: InfoOut<'_>) -> Result<Written> {
    let properties = device.properties();
    let image = |limit: fn(ImageLimits) -> u32| properties.images.map_or(0, limit);
    let (has_half, has_double) = (device.has("cl_khr_fp16"), device.has("cl_khr_fp64"));
    match name {
        // Identity.
        CL_DEVICE_TYPE => out.put::<cl_device_type>(device.device_type()),
        CL_DEVICE_NAME => out.put_str(&properties.name),
        CL_DEVICE_VENDOR => out.put_str(device.vendor()),
        CL_DEVICE_VENDOR_ID => out.put::<cl_uint>(properties.vendor_id),
        CL_DEVICE_PLATFORM => out.put::<cl_platform_id>(platform::platform().handle()),
        // Applications key their caches of binaries by this, and unchecked binaries have no line tables.
        CL_DRIVER_VERSION if clinker_runtime::check::is_on() => {
            out.put_str(concat!(env!("CARGO_PKG_VERSION"), "+check"))
        }
        CL_DRIVER_VERSION => out.put_str(env!("CARGO_PKG_VERSION")),
        CL_DEVICE_PROFILE => out.put_str(platform::PROFILE),
        CL_DEVICE_VERSION => out.put_str(platform::version_text(device.api_version())),
        CL_DEVICE_NUMERIC_VERSION => {
            let (major, minor) = device.api_version();
            out.put::<cl_version>(version(major, minor, 0))
        }
        // The required form, with a date that says none has been passed.
        CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED => out.put_str("v0000-01-01-00"),
        CL_DEVICE_UUID_KHR => out.put(properties.device_uuid),
        CL_DRIVER_UUID_KHR => out.put(properties.driver_uuid),
        CL_DEVICE_LUID_VALID_KHR => out.put_bool(false),
        CL_DEVICE_LUID_KHR => out.put([0u8; CL_LUID_SIZE_KHR]),
        CL_DEVICE_NODE_MASK_KHR => out.put::<cl_uint>(0),
        CL_DEVICE_PCI_BUS_INFO_KHR => match properties.pci_address {
            Some(address) => out.put::<[cl_uint; 4]>(address),
            None => out.unknown(name),
        },
        CL_DEVICE_AVAILABLE | CL_DEVICE_ENDIAN_LITTLE | CL_DEVICE_PREFERRED_INTEROP_USER_SYNC => {
            out.put_bool(true)
        }
        CL_DEVICE_REFERENCE_COUNT => out.put::<cl_uint>(1),

        // Languages.
        CL_DEVICE_COMPILER_AVAILABLE | CL_DEVICE_LINKER_AVAILABLE => out.put_bool(true),
        CL_DEVICE_EXTENSIONS => out.put_str(names(device.extensions())),
        CL_DEVICE_EXTENSIONS_WITH_VERSION => out.put_slice(&versioned(device.extensions())),
        CL_DEVICE_OPENCL_C_VERSION => out.put_str("OpenCL C 1.2 Clinker"),
        CL_DEVICE_OPENCL_C_NUMERIC_VERSION_KHR => out.put::<cl_version>(version(1, 2, 0)),
        CL_DEVICE_OPENCL_C_ALL_VERSIONS => out.put_slice(&languages("OpenCL C", device.c_versions())),
        CL_DEVICE_OPENCL_C_FEATURES => out.put_slice(&versioned(device.c_features())),
        CL_DEVICE_IL_VERSION => out.put_str(
            Device::SPIRV_VERSIONS.map(|(major, minor)| format!("SPIR-V_{major}.{minor}")).join(" "),
        ),
        CL_DEVICE_ILS_WITH_VERSION => out.put_slice(&languages("SPIR-V", &Device::SPIRV_VERSIONS)),
        CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS => out.put_slice(&spirv_queries::INSTRUCTION_SETS),
        CL_DEVICE_SPIRV_EXTENSIONS => out.put_slice(&spirv_queries::extensions(device)),
        CL_DEVICE_SPIRV_CAPABILITIES => out.put_slice::<cl_uint>(&spirv_queries::capabilities(device)),
        CL_DEVICE_BUILT_IN_KERNELS => out.put_str(""),
        CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION => out.put_slice::<cl_name_version>(&[]),
        CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT => {
            out.put_bool(device.has("__opencl_c_generic_address_space"))
        }
        CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT => {
            out.put_bool(device.has("__opencl_c_work_group_collective_functions"))
        }
        CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES => out.put(ATOMIC_ORDERS | ATOMIC_SCOPES),
        CL_DEVICE_ATOMIC_FENCE_CAPABILITIES => {
            out.put(ATOMIC_ORDERS | ATOMIC_SCOPES | CL_DEVICE_ATOMIC_SCOPE_WORK_ITEM)
        }

        // Execution.
        CL_DEVICE_MAX_COMPUTE_UNITS => out.put::<cl_uint>(properties.compute_units),
        // Programs multiply and divide by this, so an unknown clock is not zero.
        CL_DEVICE_MAX_CLOCK_FREQUENCY => out.put::<cl_uint>(properties.megahertz.unwrap_or(1000)),
        CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS => out.put::<cl_uint>(3),
        CL_DEVICE_MAX_WORK_GROUP_SIZE => out.put::<usize>(properties.max_group_invocations as usize),
        CL_DEVICE_MAX_WORK_ITEM_SIZES => {
            out.put::<[usize; 3]>(properties.max_group_size.map(|size| size as usize))
        }
        CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => {
            out.put::<usize>(device.target().subgroup_size as usize)
        }
        CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT => out.put_bool(true),
        CL_DEVICE_MAX_NUM_SUB_GROUPS => out.put::<cl_uint>(device.max_subgroups()),
        CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS => out.put_bool(device.has("cl_khr_subgroups")),
        CL_DEVICE_EXECUTION_CAPABILITIES => out.put::<cl_device_exec_capabilities>(CL_EXEC_KERNEL),
        CL_DEVICE_QUEUE_ON_HOST_PROPERTIES | CL_DEVICE_COMMAND_BUFFER_SUPPORTED_QUEUE_PROPERTIES_KHR => {
            out.put::<cl_command_queue_properties>(HOST_QUEUE_FLAGS)
        }
        CL_DEVICE_COMMAND_BUFFER_REQUIRED_QUEUE_PROPERTIES_KHR => out.put::<cl_command_queue_properties>(0),
        CL_DEVICE_COMMAND_BUFFER_CAPABILITIES_KHR => out.put::<cl_bitfield>(command_buffer::CAPABILITIES),
        CL_DEVICE_MUTABLE_DISPATCH_CAPABILITIES_KHR => out.put::<cl_bitfield>(UPDATABLE_FIELDS),
        CL_DEVICE_PROFILING_TIMER_RESOLUTION => out.put::<usize>(properties.timer_resolution_ns as usize),
        CL_DEVICE_MAX_PARAMETER_SIZE => out.put::<usize>(Device::MAX_PARAMETER_BYTES),
        CL_DEVICE_PRINTF_BUFFER_SIZE => out.put::<usize>(Device::PRINTF_BUFFER_BYTES),

        // Arithmetic. Work-items already fill the vector lanes.
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR..=CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT
        | CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR..=CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT => out.put::<cl_uint>(1),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE | CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE => {
            out.put::<cl_uint>(has_double.into())
        }
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF | CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF => {
            out.put::<cl_uint>(has_half.into())
        }
        CL_DEVICE_HALF_FP_CONFIG => out.put::<cl_device_fp_config>(device.half_fp_config()),
        CL_DEVICE_SINGLE_FP_CONFIG => out.put::<cl_device_fp_config>(single_fp_config(device)?),
        CL_DEVICE_DOUBLE_FP_CONFIG => out.put::<cl_device_fp_config>(device.double_fp_config()),

        // Memory.
        CL_DEVICE_ADDRESS_BITS => out.put::<cl_uint>(64),
        CL_DEVICE_GLOBAL_MEM_SIZE => out.put::<cl_ulong>(device.global_memory()),
        CL_DEVICE_MAX_MEM_ALLOC_SIZE => out.put::<cl_ulong>(device.max_allocation()),
        CL_DEVICE_MEM_BASE_ADDR_ALIGN => out.put::<cl_uint>(8 * Device::BASE_ALIGNMENT as cl_uint),
        CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE => out.put::<cl_uint>(Device::BASE_ALIGNMENT as cl_uint),
        // Vulkan tells nothing of caches or error correction.
        CL_DEVICE_GLOBAL_MEM_CACHE_TYPE => out.put::<cl_device_mem_cache_type>(CL_NONE),
        CL_DEVICE_GLOBAL_MEM_CACHE_SIZE => out.put::<cl_ulong>(0),
        CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE => out.put::<cl_uint>(Device::BASE_ALIGNMENT as cl_uint),
        CL_DEVICE_ERROR_CORRECTION_SUPPORT => out.put_bool(false),
        CL_DEVICE_HOST_UNIFIED_MEMORY => out.put_bool(properties.unified_memory),
        CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE => {
            out.put::<cl_ulong>(CONSTANT_BUFFER_BYTES.min(device.max_allocation()))
        }
        CL_DEVICE_MAX_CONSTANT_ARGS => out.put::<cl_uint>(POINTER_ARGS),
        CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE | CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE => {
            out.put::<usize>(Device::MAX_GLOBAL_VARIABLE_BYTES)
        }
        CL_DEVICE_LOCAL_MEM_TYPE => {
            out.put::<cl_device_local_mem_type>(if properties.kind == DeviceKind::Cpu {
                CL_GLOBAL
            } else {
                CL_LOCAL
            })
        }
        CL_DEVICE_LOCAL_MEM_SIZE => out.put::<cl_ulong>(properties.local_memory_bytes.into()),
        CL_DEVICE_SVM_CAPABILITIES => out.put::<cl_device_svm_capabilities>(device.svm_capabilities()),
        CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL..=CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL => {
            // Memory that is shared between devices, and the system's own, come last.
            let index = (name - CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL) as usize;
            out.put::<cl_bitfield>(device.usm_capabilities().get(index).copied().unwrap_or(0))
        }
        // Zero means the natural alignment.
        CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT
        | CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT
        | CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT => out.put::<cl_uint>(0),

        // Images.
        CL_DEVICE_IMAGE_SUPPORT => out.put_bool(properties.images.is_some()),
        CL_DEVICE_MAX_READ_IMAGE_ARGS => {
            out.put::<cl_uint>(image(|limits| limits.max_sampled.min(IMAGE_ARGS)))
        }
        CL_DEVICE_MAX_WRITE_IMAGE_ARGS => {
            out.put::<cl_uint>(image(|limits| limits.max_storage.min(IMAGE_ARGS)))
        }
        CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS => {
            out.put::<cl_uint>(image(
                |limits| if limits.read_write { limits.max_storage.min(IMAGE_ARGS) } else { 0 },
            ))
        }
        CL_DEVICE_MAX_SAMPLERS => out.put::<cl_uint>(image(|_| IMAGE_ARGS)),
        CL_DEVICE_IMAGE2D_MAX_WIDTH | CL_DEVICE_IMAGE2D_MAX_HEIGHT => {
            out.put::<usize>(image(|limits| limits.max_2d) as usize)
        }
        CL_DEVICE_IMAGE3D_MAX_WIDTH..=CL_DEVICE_IMAGE3D_MAX_DEPTH => {
            out.put::<usize>(image(|limits| limits.max_3d) as usize)
        }
        CL_DEVICE_IMAGE_MAX_ARRAY_SIZE => out.put::<usize>(image(|limits| limits.max_layers) as usize),
        CL_DEVICE_IMAGE_MAX_BUFFER_SIZE => {
            out.put::<usize>(image(|limits| limits.max_buffer_pixels) as usize)
        }
        CL_DEVICE_IMAGE_PITCH_ALIGNMENT | CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT => {
            out.put::<cl_uint>(image(|_| 1))
        }

        // What is absent: sub-devices, device queues and pipes.
        CL_DEVICE_PARTITION_MAX_SUB_DEVICES
        | CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE
        | CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE
        | CL_DEVICE_MAX_ON_DEVICE_QUEUES
        | CL_DEVICE_MAX_ON_DEVICE_EVENTS
        | CL_DEVICE_MAX_PIPE_ARGS
        | CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS
        | CL_DEVICE_PIPE_MAX_PACKET_SIZE => out.put::<cl_uint>(0),
        CL_DEVICE_PARTITION_AFFINITY_DOMAIN
        | CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES
        | CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES => out.put::<cl_bitfield>(0),
        CL_DEVICE_PARENT_DEVICE => out.put::<cl_device_id>(ptr::null_mut()),
        CL_DEVICE_PARTITION_PROPERTIES | CL_DEVICE_PARTITION_TYPE => {
            out.put::<cl_device_partition_property>(0)
        }
        CL_DEVICE_PIPE_SUPPORT => out.put_bool(false),

        _ if let Some(types) = crate::external::device_types(device, name) => {
            out.put_slice::<cl_uint>(&types)
        }
        _ => crate::language::extension_info(device, name, out),
    }
}

entry!(
    #[version("1.0")]
    fn clGetDeviceInfo(
        device: cl_device_id,
        name: cl_device_info,
        size: usize,
        value: *mut c_void,
        size_ret: *mut usize,
    ) -> Result<Written> {
        // SAFETY: the application's pointers are null or have the room that it states.
        device_info(Device::lookup(device)?, name, unsafe { InfoOut::new(size, value, size_ret) })
    }

    #[version("1.2")]
    fn clRetainDevice(device: cl_device_id) -> Result<()> {
        Device::lookup(device).map(drop)
    }

    #[version("1.2")]
    fn clReleaseDevice(device: cl_device_id) -> Result<()> {
        Device::lookup(device).map(drop)
    }

    #[version("2.1")]
    fn clGetDeviceAndHostTimer(
        device: cl_device_id,
        device_time: *mut cl_ulong,
        host_time: *mut cl_ulong,
    ) -> Result<()> {
        Device::lookup(device)?;
        ensure!(
            !device_time.is_null() && !host_time.is_null(),
            CL_INVALID_VALUE,
            "a timestamp pointer is null"
        );
        // Device timestamps are converted to the host's clock, so the two timers are one.
        let time = now();
        // SAFETY: the application's pointers are writable.
        unsafe {
            args::store(device_time, time);
            args::store(host_time, time);
        }
        Ok(())
    }

    #[version("2.1")]
    fn clGetHostTimer(device: cl_device_id, host_time: *mut cl_ulong) -> Result<()> {
        Device::lookup(device)?;
        ensure!(!host_time.is_null(), CL_INVALID_VALUE, "the timestamp pointer is null");
        // SAFETY: the application's pointer is writable.
        unsafe { args::store(host_time, now()) };
        Ok(())
    }
);
