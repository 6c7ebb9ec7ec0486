//! Starting Vulkan.

use std::{
    ffi::{CStr, c_char},
    sync::Mutex,
};

use ash::vk;

use super::promoted;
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
    minor: u32,
}

struct Vulkan {
    entry: ash::Entry,
    instance: ash::Instance,
    /// The same instance with its extensions' functions, if it has those that devices before Vulkan 1.2 need.
    for_older: Option<ash::Instance>,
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

    /// The minor version of Vulkan that we use it at: 0, 1 or 2.
    pub fn minor(self) -> u32 {
        self.minor
    }
}

/// Every physical device. The first call that succeeds starts Vulkan.
pub(crate) fn physical_devices() -> Result<Vec<PhysicalDevice>, Refusal> {
    static VULKAN: Mutex<Option<&Vulkan>> = Mutex::new(None);
    let Vulkan { entry, instance, for_older } = match &mut *lock(&VULKAN) {
        Some(started) => *started,
        empty => *empty.insert(Box::leak(Box::new(start()?))),
    };
    // SAFETY: the instance is never destroyed.
    let handles = unsafe { instance.enumerate_physical_devices() }
        .map_err(|error| Refusal::after(error, format!("vkEnumeratePhysicalDevices returned {error:?}")))?;
    let describe = |raw| {
        // SAFETY: the handle came from this instance.
        let basic = unsafe { instance.get_physical_device_properties(raw) };
        let minor = vk::api_version_minor(basic.api_version.min(vk::API_VERSION_1_2));
        let instance = if minor == 2 { Some(instance) } else { for_older.as_ref() };
        if instance.is_none() {
            let name = basic.device_name_as_c_str().unwrap_or_default().to_string_lossy();
            log::warn!("{name} is not used: it lacks Vulkan 1.2, and the extensions that would do instead");
        }
        Some(PhysicalDevice { entry, instance: instance?, raw, minor })
    };
    Ok(handles.into_iter().filter_map(describe).collect())
}

fn start() -> Result<Vulkan, Refusal> {
    process::watch_for_fork();
    // SAFETY: this loads the system's Vulkan loader, which is never unloaded.
    let entry = unsafe { ash::Entry::load() }
        .map_err(|error| format!("the Vulkan loader is not installed ({error})"))?;
    let application = vk::ApplicationInfo::default().engine_name(c"Clinker").api_version(vk::API_VERSION_1_2);
    let create = |extensions: &[*const c_char]| {
        let info = vk::InstanceCreateInfo::default().application_info(&application);
        // SAFETY: the names are static, and an extension that is absent gives an error.
        unsafe { entry.create_instance(&info.enabled_extension_names(extensions), None) }
    };
    // Asking which extensions there are would load every driver once more.
    let extended = create(&promoted::INSTANCE_EXTENSIONS.map(CStr::as_ptr));
    let is_extended = !matches!(extended, Err(vk::Result::ERROR_EXTENSION_NOT_PRESENT));
    let instance = if is_extended { extended } else { create(&[]) }.map_err(|error| match error {
        vk::Result::ERROR_INCOMPATIBLE_DRIVER => {
            "no Vulkan driver is installed, or none would load".to_owned().into()
        }
        other => Refusal::after(other, format!("vkCreateInstance returned {other:?}")),
    })?;
    let handle = instance.handle();
    // SAFETY: the instance is live, and each function is found under its own name or an alias.
    let for_older = is_extended.then(|| unsafe {
        let find = |name: &CStr| entry.get_instance_proc_addr(handle, name.as_ptr());
        ash::Instance::load_with(|name| promoted::function(name, find), handle)
    });
    Ok(Vulkan { entry, instance, for_older })
}
