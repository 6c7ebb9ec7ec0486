//! Starting Vulkan and choosing devices.

use std::sync::OnceLock;

use ash::vk;

use crate::{
    Device, Mask,
    physical::{Physical, TRUSTED_LAVAPIPE},
    process, shaders,
};

/// Starts Vulkan and lists the usable devices, best first. The log says why any other was left out.
/// Each call makes new devices, so keep the list.
pub fn devices(mask: Mask) -> Vec<&'static Device> {
    list(mask).unwrap_or_else(|reason| {
        log::warn!("no Vulkan devices: {reason}");
        Vec::new()
    })
}

fn list(mask: Mask) -> Result<Vec<&'static Device>, String> {
    static VULKAN: OnceLock<Result<(ash::Entry, ash::Instance), String>> = OnceLock::new();
    process::check_not_forked().map_err(|error| error.to_string())?;
    let (entry, instance) = VULKAN.get_or_init(start).as_ref()?;
    // SAFETY: the instance is never destroyed.
    let handles = unsafe { instance.enumerate_physical_devices() }
        .map_err(|error| format!("vkEnumeratePhysicalDevices returned {error:?}"))?;
    let mut devices: Vec<_> = handles
        .into_iter()
        .filter_map(|handle| {
            Physical::probe(entry, instance, handle, mask)
                .and_then(admit)
                .inspect_err(|reason| log::warn!("{reason}"))
                .ok()
        })
        .collect();
    devices.sort_by_key(|device| device.properties().kind);
    Ok(devices)
}

fn start() -> Result<(ash::Entry, ash::Instance), String> {
    process::watch_for_fork();
    // SAFETY: this loads the system's Vulkan loader, which is never unloaded.
    let entry = unsafe { ash::Entry::load() }
        .map_err(|error| format!("the Vulkan loader is not installed ({error})"))?;
    let application = vk::ApplicationInfo::default().engine_name(c"Clinker").api_version(vk::API_VERSION_1_2);
    let info = vk::InstanceCreateInfo::default().application_info(&application);
    // SAFETY: `info` asks for no layer or extension.
    let instance = unsafe { entry.create_instance(&info, None) }.map_err(|error| match error {
        vk::Result::ERROR_INCOMPATIBLE_DRIVER => {
            "no Vulkan driver is installed, or none would load (VK_LOADER_DEBUG=error says why)".to_owned()
        }
        other => format!("vkCreateInstance returned {other:?}"),
    })?;
    Ok((entry, instance))
}

/// Refuses a lavapipe that silently ends every loop after 65,535 iterations. Old releases are put to
/// the test.
fn admit(physical: Physical) -> Result<&'static Device, String> {
    let suspect =
        physical.driver_id == vk::DriverId::MESA_LLVMPIPE && physical.driver_version < TRUSTED_LAVAPIPE;
    let device: &'static Device = Box::leak(Box::new(Device::new(physical)));
    if !suspect {
        return Ok(device);
    }
    let reason = match device.gpu().and_then(shaders::finishes_long_loops) {
        Ok(true) => return Ok(device),
        Ok(false) => "it cuts long loops short, which gives wrong results; Mesa 26.2 does not".to_owned(),
        Err(error) => error.to_string(),
    };
    let properties = device.properties();
    Err(format!("{} ({}) is not used: {reason}", properties.name, properties.driver))
}
