//! The layer's side of the Vulkan loader's interface.

use std::{
    ffi::{CStr, c_char, c_void},
    mem,
    sync::OnceLock,
};

use ash::vk;

use crate::{calls, control::CLINKER_LAYER_CONTROL as CONTROL};

static NEXT_INSTANCE_FUNCTION: OnceLock<vk::PFN_vkGetInstanceProcAddr> = OnceLock::new();
static NEXT_DEVICE_FUNCTION: OnceLock<vk::PFN_vkGetDeviceProcAddr> = OnceLock::new();

/// `VkLayerInstanceCreateInfo` and `VkLayerDeviceCreateInfo`, where they lead to the next layer.
#[repr(C)]
struct LayerInfo {
    kind: vk::StructureType,
    next: *mut LayerInfo,
    function: u32,
    link: *const Link,
}

const LINK_INFO: u32 = 0;

#[repr(C)]
struct Link {
    next: *const Link,
    instance_function: vk::PFN_vkGetInstanceProcAddr,
    /// Only a device's link has this function here.
    device_function: Option<vk::PFN_vkGetDeviceProcAddr>,
}

/// Takes this layer's link out of a chain of structures.
///
/// # Safety
/// The chain is one that the loader has passed, and so holds a structure of this kind.
unsafe fn take_link<'a>(chain: *const c_void, kind: vk::StructureType) -> &'a Link {
    let mut info = chain.cast::<LayerInfo>().cast_mut();
    // SAFETY: the caller's contract. Layers are expected to advance the link.
    unsafe {
        while (*info).kind != kind || (*info).function != LINK_INFO {
            info = (*info).next;
        }
        let link = &*(*info).link;
        (*info).link = link.next;
        link
    }
}

/// # Safety
/// `info` is the `VkDeviceCreateInfo` that the loader has passed.
pub(crate) unsafe fn join_device(info: *const vk::DeviceCreateInfo<'_>) {
    // SAFETY: the caller's contract.
    let link = unsafe { take_link((*info).p_next, vk::StructureType::LOADER_DEVICE_CREATE_INFO) };
    NEXT_DEVICE_FUNCTION.get_or_init(|| link.device_function.unwrap());
}

unsafe extern "system" fn create_instance(
    info: *const vk::InstanceCreateInfo<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    instance: *mut vk::Instance,
) -> vk::Result {
    if let Some(error) = CONTROL.fault_for(calls::index_of("vkCreateInstance")) {
        return error;
    }
    // SAFETY: the loader passes what `vkCreateInstance` takes, and the next layer has that function.
    unsafe {
        let link = take_link((*info).p_next, vk::StructureType::LOADER_INSTANCE_CREATE_INFO);
        let find = NEXT_INSTANCE_FUNCTION.get_or_init(|| link.instance_function);
        let create = find(vk::Instance::null(), c"vkCreateInstance".as_ptr());
        mem::transmute::<vk::PFN_vkVoidFunction, vk::PFN_vkCreateInstance>(create)(info, allocator, instance)
    }
}

#[unsafe(no_mangle)]
unsafe extern "system" fn clinker_layer_instance_function(
    instance: vk::Instance,
    name: *const c_char,
) -> *const c_void {
    // SAFETY: the arguments are those of `vkGetInstanceProcAddr`.
    unsafe {
        match CStr::from_ptr(name).to_bytes() {
            b"vkCreateInstance" => create_instance as _,
            b"vkGetInstanceProcAddr" => clinker_layer_instance_function as _,
            b"vkGetDeviceProcAddr" => clinker_layer_device_function as _,
            other => {
                calls::stand_in_for(other, NEXT_INSTANCE_FUNCTION.get().and_then(|find| find(instance, name)))
            }
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "system" fn clinker_layer_device_function(
    device: vk::Device,
    name: *const c_char,
) -> *const c_void {
    // SAFETY: the arguments are those of `vkGetDeviceProcAddr`.
    unsafe {
        match CStr::from_ptr(name).to_bytes() {
            b"vkGetDeviceProcAddr" => clinker_layer_device_function as _,
            other => calls::stand_in_for(other, NEXT_DEVICE_FUNCTION.wait()(device, name)),
        }
    }
}
