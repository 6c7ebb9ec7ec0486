//! The calls that the layer intercepts. A Vulkan call that the executor starts to use gets a row here.

use std::{ffi::c_void, mem, ptr, sync::OnceLock};

use ash::vk;

use crate::{control::CLINKER_LAYER_CONTROL as CONTROL, dma_buf, loader, memory, profile, shaders, watchdog};

/// A call's arguments. None takes more than eight, or a float, and the 64-bit C conventions pass integers,
/// handles and pointers alike and ignore what is left over. So one signature serves for all.
pub(crate) type Words = [usize; 8];
type Function =
    unsafe extern "system" fn(usize, usize, usize, usize, usize, usize, usize, usize) -> vk::Result;
/// Makes the real call.
pub(crate) type Next<'a> = &'a dyn Fn(Words) -> vk::Result;

/// The errors that may be injected into a call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fails {
    /// None.
    Never,
    /// Running out of host memory, while devices are listed.
    InListing,
    /// Running out of host or device memory.
    OutOfMemory,
    /// That, and losing the device.
    OrLost,
}

/// An intercepted call.
pub struct Call {
    /// Its name.
    pub name: &'static str,
    /// How it can fail.
    pub fails: Fails,
    /// The call whose object this one destroys.
    pub(crate) undoes: Option<&'static str>,
    body: unsafe fn(Words, Next<'_>) -> vk::Result,
}

const fn fails(name: &'static str, fails: Fails) -> Call {
    Call { name, fails, undoes: None, body: |words, next| next(words) }
}

const fn undoes(name: &'static str, creator: &'static str) -> Call {
    Call { undoes: Some(creator), ..fails(name, Never) }
}

const fn edits(name: &'static str, body: unsafe fn(Words, Next<'_>) -> vk::Result) -> Call {
    Call { body, ..fails(name, Never) }
}

use Fails::*;

/// Every intercepted call.
pub const CALLS: &[Call] = &[
    fails("vkCreateInstance", InListing),
    fails("vkEnumeratePhysicalDevices", InListing),
    Call { body: profile::extensions, ..fails("vkEnumerateDeviceExtensionProperties", InListing) },
    fails("vkCreateDevice", OrLost),
    fails("vkCreateSemaphore", OutOfMemory),
    undoes("vkDestroySemaphore", "vkCreateSemaphore"),
    fails("vkCreateCommandPool", OutOfMemory),
    undoes("vkDestroyCommandPool", "vkCreateCommandPool"),
    fails("vkGetSemaphoreFdKHR", OutOfMemory),
    fails("vkImportSemaphoreFdKHR", OutOfMemory),
    // Memory.
    Call { body: memory::allocate, ..fails("vkAllocateMemory", OutOfMemory) },
    Call { body: memory::free, ..undoes("vkFreeMemory", "vkAllocateMemory") },
    Call { body: memory::map, ..fails("vkMapMemory", OutOfMemory) },
    fails("vkGetMemoryHostPointerPropertiesEXT", OutOfMemory),
    fails("vkCreateBuffer", OutOfMemory),
    undoes("vkDestroyBuffer", "vkCreateBuffer"),
    fails("vkBindBufferMemory", OutOfMemory),
    fails("vkCreateBufferView", OutOfMemory),
    undoes("vkDestroyBufferView", "vkCreateBufferView"),
    fails("vkCreateImage", OutOfMemory),
    undoes("vkDestroyImage", "vkCreateImage"),
    fails("vkBindImageMemory", OutOfMemory),
    fails("vkCreateImageView", OutOfMemory),
    undoes("vkDestroyImageView", "vkCreateImageView"),
    fails("vkQueueBindSparse", OrLost),
    fails("vkCreateFence", OutOfMemory),
    undoes("vkDestroyFence", "vkCreateFence"),
    fails("vkWaitForFences", OrLost),
    // Pipelines.
    Call { body: shaders::create_module, ..fails("vkCreateShaderModule", OutOfMemory) },
    undoes("vkDestroyShaderModule", "vkCreateShaderModule"),
    fails("vkCreateDescriptorSetLayout", OutOfMemory),
    undoes("vkDestroyDescriptorSetLayout", "vkCreateDescriptorSetLayout"),
    fails("vkCreatePipelineLayout", OutOfMemory),
    undoes("vkDestroyPipelineLayout", "vkCreatePipelineLayout"),
    fails("vkCreatePipelineCache", OutOfMemory),
    undoes("vkDestroyPipelineCache", "vkCreatePipelineCache"),
    fails("vkGetPipelineCacheData", OutOfMemory),
    fails("vkCreateComputePipelines", OutOfMemory),
    undoes("vkDestroyPipeline", "vkCreateComputePipelines"),
    // Batches, which keep their command buffers and pools for good.
    fails("vkAllocateCommandBuffers", OutOfMemory),
    Call { body: watchdog::begin, ..fails("vkBeginCommandBuffer", OutOfMemory) },
    fails("vkEndCommandBuffer", OutOfMemory),
    fails("vkResetCommandPool", OutOfMemory),
    fails("vkCreateDescriptorPool", OutOfMemory),
    fails("vkAllocateDescriptorSets", OutOfMemory),
    fails("vkCreateQueryPool", OutOfMemory),
    Call { body: watchdog::results, ..fails("vkGetQueryPoolResults", OrLost) },
    fails("vkGetCalibratedTimestampsEXT", OutOfMemory),
    Call { body: watchdog::submit, ..fails("vkQueueSubmit", OrLost) },
    fails("vkGetSemaphoreCounterValue", OrLost),
    fails("vkWaitSemaphores", OrLost),
    // What the watchdog counts.
    edits("vkCmdDispatch", watchdog::dispatch::<1>),
    edits("vkCmdDispatchBase", watchdog::dispatch::<4>),
    edits("vkCmdCopyBuffer", watchdog::copy),
    edits("vkCmdWriteTimestamp", watchdog::timestamp),
    edits("vkCmdExecuteCommands", watchdog::execute),
    // What a profile changes.
    edits("vkGetPhysicalDeviceProperties", profile::properties::<false>),
    edits("vkGetPhysicalDeviceProperties2", profile::properties::<true>),
    edits("vkGetPhysicalDeviceFeatures", profile::features::<false>),
    edits("vkGetPhysicalDeviceFeatures2", profile::features::<true>),
    edits("vkGetPhysicalDeviceExternalBufferProperties", dma_buf::buffer_properties),
    edits("vkGetMemoryFdPropertiesKHR", dma_buf::memory_types),
    edits("vkGetPhysicalDeviceQueueFamilyProperties", profile::queue_families),
    edits("vkGetPhysicalDeviceMemoryProperties", memory::types::<false>),
    edits("vkGetPhysicalDeviceMemoryProperties2", memory::types::<true>),
    edits("vkGetBufferMemoryRequirements", memory::requirements::<false>),
    edits("vkGetBufferMemoryRequirements2", memory::requirements::<true>),
    edits("vkGetImageMemoryRequirements", memory::requirements::<false>),
    edits("vkGetImageMemoryRequirements2", memory::requirements::<true>),
];

static REAL: [OnceLock<Function>; CALLS.len()] = [const { OnceLock::new() }; CALLS.len()];

/// A call's place in [`CALLS`].
pub(crate) fn index_of(name: &str) -> usize {
    CALLS.iter().position(|call| call.name == name).expect("the layer intercepts this call")
}

/// The function to hand out in place of the next layer's.
pub(crate) fn stand_in_for(name: &[u8], real: vk::PFN_vkVoidFunction) -> *const c_void {
    macro_rules! numbered {
        ($($tens:literal)*) => { [$(numbered!($tens: 0 1 2 3 4 5 6 7 8 9)),*] };
        ($tens:literal: $($units:literal)*) => { [$(stand_in::<{ 10 * $tens + $units }>),*] };
    }
    const STAND_INS: [[Function; 10]; 8] = numbered!(0 1 2 3 4 5 6 7);

    let Some(real) = real else { return ptr::null() };
    // A device before Vulkan 1.2 is called through its extensions' aliases.
    let is_called = |call: &Call| matches!(name.strip_prefix(call.name.as_bytes()), Some(b"" | b"KHR"));
    let Some(index) = CALLS.iter().position(is_called) else { return real as _ };
    // SAFETY: see `Words`.
    REAL[index].get_or_init(|| unsafe { mem::transmute::<unsafe extern "system" fn(), Function>(real) });
    STAND_INS.as_flattened()[index] as _
}

unsafe extern "system" fn stand_in<const INDEX: usize>(
    a: usize,
    b: usize,
    c: usize,
    d: usize,
    e: usize,
    f: usize,
    g: usize,
    h: usize,
) -> vk::Result {
    // SAFETY: the caller passes what the call at this index takes.
    unsafe { intercept(INDEX, [a, b, c, d, e, f, g, h]) }
}

/// # Safety
/// The words are the arguments of the call at this index.
unsafe fn intercept(index: usize, words: Words) -> vk::Result {
    let call = &CALLS[index];
    if let Some(error) = CONTROL.fault_for(index) {
        return error;
    }
    // SAFETY: the caller's contract.
    let result = unsafe {
        if call.name == "vkCreateDevice" {
            loader::join_device(words[1] as _);
        }
        (call.body)(words, &|[a, b, c, d, e, f, g, h]| REAL[index].wait()(a, b, c, d, e, f, g, h))
    };
    match call.undoes {
        Some(creator) if words[1] != 0 => CONTROL.count_object(index_of(creator), -1),
        None if call.fails != Never && result == vk::Result::SUCCESS => CONTROL.count_object(index, 1),
        _ => {}
    }
    result
}
