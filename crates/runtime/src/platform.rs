//! The one platform, and the choice of its devices.

use std::sync::{Arc, OnceLock};

use clinker_executor::{self as executor, DeviceKind, Listing};
use opencl_sys::CL_INVALID_PLATFORM;
use parking_lot::Mutex;

use crate::{Capability, Device, Handle, Object, capabilities, object, process, settings};

/// The Clinker platform. It starts Vulkan when first asked for devices, and is never torn down.
#[derive(Default)]
pub struct Platform {
    handle: Handle<Platform>,
    devices: OnceLock<Vec<Arc<Device>>>,
    /// Why devices are missing. It is held while they are listed.
    refusals: Mutex<Vec<String>>,
}
object!(Platform, CL_INVALID_PLATFORM, "platform");

impl Platform {
    /// The platform.
    pub fn get() -> &'static Platform {
        static PLATFORM: OnceLock<Arc<Platform>> = OnceLock::new();
        PLATFORM.get_or_init(|| {
            process::start_logging();
            published(Platform::default())
        })
    }

    /// The devices, best first unless `CLINKER_DEVICES` orders them. While there is no memory to list them,
    /// there are none.
    pub fn devices(&'static self) -> impl Iterator<Item = &'static Device> {
        self.devices.get().or_else(|| self.list()).into_iter().flatten().map(|device| &**device)
    }

    #[cold]
    fn list(&self) -> Option<&Vec<Arc<Device>>> {
        let mut refusals = self.refusals.lock();
        if let Some(devices) = self.devices.get() {
            return Some(devices);
        }
        let listing = chosen_devices().inspect_err(|error| {
            *refusals = vec![format!("cannot list the devices: {error}")];
            log::error!("{}", refusals[0]);
        });
        let devices;
        Listing { devices, refusals: *refusals } = listing.ok()?;
        // An allocation cannot be given the same address on two devices, yet all those in a context that
        // advertise SVM must share it. So only the first does.
        let publish = |(index, device)| published(Device::new(device, index == 0));
        Some(self.devices.get_or_init(|| devices.into_iter().enumerate().map(publish).collect()))
    }

    /// Why each device that Vulkan has, or might have had, is not among [`Platform::devices`].
    pub fn refusals(&self) -> Vec<String> {
        self.refusals.lock().clone()
    }

    /// The extensions that every device has.
    pub fn extensions(&'static self) -> Vec<Capability> {
        let Some(first) = self.devices().next() else { return vec![capabilities::ICD] };
        let is_common = |extension: &Capability| self.devices().all(|device| device.has(extension.name));
        first.extensions().iter().copied().filter(is_common).collect()
    }
}

/// Gives an object a handle that lasts as long as the process.
fn published<T: Object>(object: T) -> Arc<T> {
    let object = Arc::new(object);
    object.clone().into_handle();
    object
}

fn chosen_devices() -> executor::Result<Listing> {
    let mask = settings::mask();
    let Listing { devices: all, mut refusals } = executor::try_devices(mask)?;
    let setting = settings::devices();
    if setting.trim().is_empty() {
        return Ok(Listing { devices: all, refusals });
    }
    let mut chosen: Vec<&executor::Device> = Vec::new();
    for term in setting.split(',').map(str::trim).filter(|term| !term.is_empty()) {
        let number = term.parse::<usize>().ok().filter(|&number| number < all.len());
        let mut found = false;
        for (index, &device) in all.iter().enumerate() {
            if !number.map_or_else(|| describes(term, device), |number| number == index) {
                continue;
            }
            found = true;
            if !chosen.iter().any(|&other| std::ptr::eq(other, device)) {
                chosen.push(device);
            } else if number.is_some() {
                // A repeated number opens the device again, with memory and a stream of its own.
                chosen.extend(executor::try_devices(mask)?.devices.get(index));
            }
        }
        if !found {
            let names: Vec<_> = all.iter().map(|device| &device.properties().name).collect();
            let reason = format!("CLINKER_DEVICES: {term:?} matches none of {names:?}");
            log::error!("{reason}");
            refusals.push(reason);
        }
    }
    Ok(Listing { devices: chosen, refusals })
}

fn describes(term: &str, device: &executor::Device) -> bool {
    let properties = device.properties();
    match term {
        "cpu" => properties.kind == DeviceKind::Cpu,
        "gpu" => properties.kind != DeviceKind::Cpu,
        // A short number is an index that is out of range, not part of a model's name.
        _ if term.len() < 3 && term.parse::<u8>().is_ok() => false,
        _ => properties.name.to_lowercase().contains(term),
    }
}
