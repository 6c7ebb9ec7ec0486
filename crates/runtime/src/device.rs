//! An OpenCL device: a Vulkan device with OpenCL's view of its limits.

use std::sync::atomic::AtomicU64;

use clinker_executor::{self as executor, DeviceKind, Frontier, Properties};
use clinker_translator::Target;
use opencl_sys::*;
use parking_lot::Mutex;

use crate::{Capability, Handle, Object, Platform, Result, capabilities, ensure, object, settings, target};

/// A device. It lasts as long as the process, so it is passed as `&'static Device`.
pub struct Device {
    handle: Handle<Device>,
    executor: &'static executor::Device,
    target: Target,
    extensions: Vec<Capability>,
    c_features: Vec<Capability>,
    device_type: cl_device_type,
    vendor: String,
    has_svm: bool,
    early_writes: Mutex<Frontier>,
    /// The highest priority that a queue has had. Higher ones are smaller numbers.
    pub(crate) top_priority: AtomicU64,
}
object!(Device, CL_INVALID_DEVICE, "device");

impl PartialEq for Device {
    fn eq(&self, other: &Device) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Device {
    /// `CL_DEVICE_MAX_PARAMETER_SIZE`.
    pub const MAX_PARAMETER_BYTES: usize = 4096;
    /// `CL_DEVICE_PRINTF_BUFFER_SIZE`.
    pub const PRINTF_BUFFER_BYTES: usize = 4 << 20;
    /// `CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE`.
    pub const MAX_GLOBAL_VARIABLE_BYTES: usize = 1 << 20;
    /// The alignment of every buffer and sub-buffer: the size of a `long16`.
    pub const BASE_ALIGNMENT: usize = 128;
    /// The versions of SPIR-V that programs may be given in.
    pub const SPIRV_VERSIONS: [(u32, u32); 7] = [(1, 0), (1, 1), (1, 2), (1, 3), (1, 4), (1, 5), (1, 6)];

    pub(crate) fn new(executor: &'static executor::Device, has_svm: bool) -> Device {
        let properties = executor.properties();
        let target = target::describe(properties);
        let true_type =
            if properties.kind == DeviceKind::Cpu { CL_DEVICE_TYPE_CPU } else { CL_DEVICE_TYPE_GPU };
        Device {
            handle: Handle::default(),
            executor,
            extensions: capabilities::extensions(properties, &target, has_svm),
            c_features: capabilities::c_features(properties),
            target,
            device_type: settings::device_type().unwrap_or(true_type),
            vendor: settings::vendor().unwrap_or_else(|| vendor(properties)),
            has_svm,
            early_writes: Mutex::default(),
            top_priority: AtomicU64::new(u64::MAX),
        }
    }

    /// The device that a handle names. Any value may be passed.
    pub fn lookup(handle: cl_device_id) -> Result<&'static Device> {
        let device = Device::from_handle(handle)?;
        Ok(Platform::get()
            .devices()
            .find(|&other| *other == *device)
            .expect("the platform makes every device"))
    }

    /// The Vulkan device.
    pub fn executor(&self) -> &'static executor::Device {
        self.executor
    }

    /// The Vulkan device's identity and limits.
    pub fn properties(&self) -> &'static Properties {
        self.executor.properties()
    }

    /// What kernels are translated for, before any probe has shown more.
    pub fn target(&self) -> &Target {
        &self.target
    }

    /// `CL_DEVICE_EXTENSIONS_WITH_VERSION`.
    pub fn extensions(&self) -> &[Capability] {
        &self.extensions
    }

    /// `CL_DEVICE_OPENCL_C_FEATURES`.
    pub fn c_features(&self) -> &[Capability] {
        &self.c_features
    }

    /// Whether the device has an extension or an OpenCL C feature.
    pub fn has(&self, name: &str) -> bool {
        self.extensions.iter().chain(&self.c_features).any(|capability| capability.name == name)
    }

    /// `CL_DEVICE_TYPE`.
    pub fn device_type(&self) -> cl_device_type {
        self.device_type
    }

    /// `CL_DEVICE_VENDOR`.
    pub fn vendor(&self) -> &str {
        &self.vendor
    }

    /// `CL_DEVICE_GLOBAL_MEM_SIZE`. OpenCL wants a buffer to hold a quarter of it, or else a gibibyte.
    pub fn global_memory(&self) -> u64 {
        let (all, largest) = (self.properties().memory_bytes, self.max_allocation());
        if largest < 1 << 30 { all.min(4 * largest) } else { all }
    }

    /// `CL_DEVICE_MAX_MEM_ALLOC_SIZE`.
    pub fn max_allocation(&self) -> u64 {
        self.properties().max_buffer_bytes.min(self.properties().memory_bytes)
    }

    /// Makes a buffer for memory that is named by address. It has a spare byte unless it is of the largest size, so that
    /// a pointer to its end is not one to the start of the next.
    pub(crate) fn addressed_buffer(&self, size: u64, memory: executor::Memory) -> Result<executor::Buffer> {
        let largest = [self.properties().max_buffer_bytes, self.properties().max_host_buffer_bytes];
        Ok(self.executor.create_buffer(size + u64::from(!largest.contains(&size)), memory)?)
    }

    /// Notes a blocking write that returns before it is done.
    pub(crate) fn note_early_write(&self, write: Frontier) {
        self.early_writes.lock().add(write);
    }

    /// The blocking writes that have returned, but may be unfinished.
    pub(crate) fn early_writes(&self) -> Frontier {
        *self.early_writes.lock()
    }

    /// `CL_DEVICE_MAX_NUM_SUB_GROUPS`: zero without sub-groups.
    pub fn max_subgroups(&self) -> u32 {
        let count = self.properties().max_group_invocations.div_ceil(self.target.subgroup_size.max(1));
        if self.has("__opencl_c_subgroups") { count } else { 0 }
    }

    /// `CL_DEVICE_SVM_CAPABILITIES`.
    pub fn svm_capabilities(&self) -> cl_device_svm_capabilities {
        let fine = if self.properties().shared_memory { CL_DEVICE_SVM_FINE_GRAIN_BUFFER } else { 0 };
        if self.has_svm { CL_DEVICE_SVM_COARSE_GRAIN_BUFFER | fine } else { 0 }
    }

    /// What the device can do with host, device and shared USM.
    pub fn usm_capabilities(&self) -> [cl_device_unified_shared_memory_capabilities_intel; 3] {
        let own = CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL | CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL;
        let concurrent = own | CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ACCESS_INTEL;
        let shared = if self.properties().shared_memory { concurrent } else { 0 };
        if self.has_svm { [shared, own, shared] } else { [0; 3] }
    }

    /// [`Target::address_tag`]. This opens the device.
    pub(crate) fn address_tag(&self) -> Result<u64> {
        Ok(if self.has_svm { self.executor.address_tag()? } else { 0 })
    }

    /// Fails with `CL_INVALID_OPERATION` unless the device has shared virtual memory.
    #[inline]
    pub fn check_svm(&self) -> Result<()> {
        ensure!(self.has_svm, CL_INVALID_OPERATION, "the device has no shared virtual memory");
        Ok(())
    }

    /// `CL_DEVICE_HALF_FP_CONFIG`.
    pub fn half_fp_config(&self) -> cl_device_fp_config {
        let denormals = if self.target.float_controls[0].denormals { CL_FP_DENORM } else { 0 };
        if self.has("cl_khr_fp16") { CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST | denormals } else { 0 }
    }

    /// `CL_DEVICE_DOUBLE_FP_CONFIG`: what OpenCL requires of any device with doubles.
    pub fn double_fp_config(&self) -> cl_device_fp_config {
        let rounding = CL_FP_ROUND_TO_NEAREST | CL_FP_ROUND_TO_ZERO | CL_FP_ROUND_TO_INF;
        let required = CL_FP_INF_NAN | CL_FP_DENORM | CL_FP_FMA | rounding;
        if self.has("cl_khr_fp64") { required } else { 0 }
    }
}

/// Programs that see a name starting with the vendor's own assume the vendor's compiler, down to inline
/// assembly, so ours starts with "Vulkan".
fn vendor(properties: &Properties) -> String {
    properties.vendor.map_or("Vulkan".into(), |name| format!("Vulkan ({name})"))
}
