//! Starting Vulkan.

use std::sync::Mutex;

use ash::vk;

use crate::{
    error::{Error, is_out_of_memory},
    host::{lock, process},
};

/// Why a device, or all of them, cannot be listed.
pub(crate) enum Refusal {
    /// Memory ran out, so a later try may succeed.
    OutOfMemory(Error),
    Lasting(String),
}

impl Refusal {
    /// For a call that failed. `reason` is used unless memory ran out.
    pub fn after(error: impl Into<Error> + Copy, reason: String) -> Refusal {
        if is_out_of_memory(error) { Refusal::OutOfMemory(error.into()) } else { Refusal::Lasting(reason) }
    }
}

impl From<String> for Refusal {
    fn from(reason: String) -> Refusal {
        Refusal::Lasting(reason)
    }
}

/// A physical device with the instance that listed it, which is never destroyed.
#[derive(Clone, Copy)]
pub(crate) struct PhysicalDevice {
    entry: &'static ash::Entry,
    instance: &'static ash::Instance,
    raw: vk::PhysicalDevice,
}

impl PhysicalDevice {
    pub fn entry(self) -> &'static ash::Entry {
        self.entry
    }

    pub fn instance(self) -> &'static ash::Instance {
        self.instance
    }

    pub fn raw(self) -> vk::PhysicalDevice {
        self.raw
    }
}

/// Every physical device. The first call that succeeds starts Vulkan.
pub(crate) fn physical_devices() -> Result<Vec<PhysicalDevice>, Refusal> {
    static VULKAN: Mutex<Option<&(ash::Entry, ash::Instance)>> = Mutex::new(None);
    let (entry, instance) = match &mut *lock(&VULKAN) {
        Some(started) => *started,
        empty => *empty.insert(Box::leak(Box::new(start()?))),
    };
    // SAFETY: the instance is never destroyed.
    let handles = unsafe { instance.enumerate_physical_devices() }
        .map_err(|error| Refusal::after(error, format!("vkEnumeratePhysicalDevices returned {error:?}")))?;
    Ok(handles.into_iter().map(|raw| PhysicalDevice { entry, instance, raw }).collect())
}

fn start() -> Result<(ash::Entry, ash::Instance), Refusal> {
    process::watch_for_fork();
    // SAFETY: this loads the system's Vulkan loader, which is never unloaded.
    let entry = unsafe { ash::Entry::load() }
        .map_err(|error| format!("the Vulkan loader is not installed ({error})"))?;
    let application = vk::ApplicationInfo::default().engine_name(c"Clinker").api_version(vk::API_VERSION_1_2);
    let info = vk::InstanceCreateInfo::default().application_info(&application);
    // SAFETY: `info` asks for no layer or extension.
    let instance = unsafe { entry.create_instance(&info, None) }.map_err(|error| match error {
        vk::Result::ERROR_INCOMPATIBLE_DRIVER => {
            "no Vulkan driver is installed, or none would load".to_owned().into()
        }
        other => Refusal::after(other, format!("vkCreateInstance returned {other:?}")),
    })?;
    Ok((entry, instance))
}
