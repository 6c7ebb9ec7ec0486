//! Starting Vulkan and choosing devices.

use std::sync::Mutex;

use ash::vk;

use crate::{
    Device, Error, Mask, lock,
    physical::{Physical, TRUSTED_LAVAPIPE},
    process,
    recovery::is_shortage,
    shaders,
};

/// Why a device, or all of them, cannot be listed.
pub(crate) enum Refusal {
    /// Memory ran out, so a later try may succeed.
    Shortage(Error),
    Lasting(String),
}

impl Refusal {
    /// For a call that failed. `reason` is used unless memory ran out.
    pub fn after(error: impl Into<Error> + Copy, reason: String) -> Refusal {
        if is_shortage(error) { Refusal::Shortage(error.into()) } else { Refusal::Lasting(reason) }
    }
}

impl From<String> for Refusal {
    fn from(reason: String) -> Refusal {
        Refusal::Lasting(reason)
    }
}

/// Starts Vulkan and lists the usable devices, best first. The log says why any other was left out.
/// Each call makes new devices, so keep the list. It fails only if memory runs out.
pub fn try_devices(mask: Mask) -> Result<Vec<&'static Device>, Error> {
    let listed = process::in_driver(|| Ok(list(mask))).unwrap_or_else(|error| Err(error.to_string().into()));
    listed.or_else(|refusal| match refusal {
        Refusal::Shortage(error) => Err(error),
        Refusal::Lasting(reason) => {
            log::warn!("no Vulkan devices: {reason}");
            Ok(Vec::new())
        }
    })
}

/// Like [`try_devices`], with no devices if memory runs out.
pub fn devices(mask: Mask) -> Vec<&'static Device> {
    try_devices(mask).unwrap_or_default()
}

fn list(mask: Mask) -> Result<Vec<&'static Device>, Refusal> {
    static VULKAN: Mutex<Option<&(ash::Entry, ash::Instance)>> = Mutex::new(None);
    let (entry, instance) = match &mut *lock(&VULKAN) {
        Some(started) => *started,
        empty => *empty.insert(Box::leak(Box::new(start()?))),
    };
    // SAFETY: the instance is never destroyed.
    let handles = unsafe { instance.enumerate_physical_devices() }
        .map_err(|error| Refusal::after(error, format!("vkEnumeratePhysicalDevices returned {error:?}")))?;
    let mut devices = Vec::new();
    for handle in handles {
        match Physical::probe(entry, instance, handle, mask).and_then(|physical| Ok(admit(physical)?)) {
            Ok(device) => devices.push(device),
            Err(Refusal::Lasting(reason)) => log::warn!("{reason}"),
            Err(shortage) => return Err(shortage),
        }
    }
    devices.sort_by_key(|device| device.properties().kind);
    Ok(devices)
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
            "no Vulkan driver is installed, or none would load (VK_LOADER_DEBUG=error says why)"
                .to_owned()
                .into()
        }
        other => Refusal::after(other, format!("vkCreateInstance returned {other:?}")),
    })?;
    Ok((entry, instance))
}

/// Some of lavapipe's shaders call functions such as `fminf`. It looks for them only among the process's global
/// symbols, which lack them unless the program links libm, and then calls a null pointer.
fn publish_libm() {
    // SAFETY: the name ends in NUL, and with `RTLD_NOLOAD` no code runs.
    unsafe { libc::dlopen(c"libm.so.6".as_ptr(), libc::RTLD_LAZY | libc::RTLD_GLOBAL | libc::RTLD_NOLOAD) };
}

/// Refuses a lavapipe that silently ends every loop after 65,535 iterations. Old releases are put to
/// the test.
fn admit(physical: Physical) -> Result<&'static Device, String> {
    let is_lavapipe = physical.driver_id == vk::DriverId::MESA_LLVMPIPE;
    if is_lavapipe {
        publish_libm();
    }
    let suspect = is_lavapipe && physical.driver_version < TRUSTED_LAVAPIPE;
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
