//! Choosing the devices to offer.

use crate::{
    adapter::{Adapter, Mask, Refusal, loader_errors, physical_devices},
    api::Device,
    encode::{Access, Shader, Use, run_shader},
    error::Error,
    host::process,
    memory::{Lease, Memory},
    stream::{Job, Options, Streams, Then},
};

/// What Vulkan has.
#[derive(Default)]
pub struct Listing {
    /// The usable devices, best first.
    pub devices: Vec<&'static Device>,
    /// Why each other device was left out. If none is usable, also why drivers did not load.
    pub refusals: Vec<String>,
}

/// Starts Vulkan and lists the devices. The log has the refusals too.
/// Each call makes new devices, so keep the list. It fails only if memory runs out.
pub fn try_devices(mask: Mask) -> Result<Listing, Error> {
    let listed = process::in_driver(|| Ok(list(mask))).unwrap_or_else(|error| Err(error.to_string().into()));
    let mut listing = listed.or_else(|refusal| match refusal {
        Refusal::OutOfMemory(error) => Err(error),
        Refusal::Lasting(reason) => Ok(Listing { devices: Vec::new(), refusals: vec![reason] }),
    })?;
    if listing.devices.is_empty() {
        listing.refusals.extend(process::in_driver(|| Ok(loader_errors())).unwrap_or_default());
    }
    listing.refusals.iter().for_each(|reason| log::warn!("{reason}"));
    Ok(listing)
}

/// The devices of [`try_devices`], or none if memory runs out.
pub fn devices(mask: Mask) -> Vec<&'static Device> {
    try_devices(mask).unwrap_or_default().devices
}

fn list(mask: Mask) -> Result<Listing, Refusal> {
    let mut listing = Listing::default();
    for physical in physical_devices()? {
        match Adapter::probe(physical, mask).and_then(|adapter| Ok(admit(adapter)?)) {
            Ok(device) => listing.devices.push(device),
            Err(Refusal::Lasting(reason)) => listing.refusals.push(reason),
            Err(shortage) => return Err(shortage),
        }
    }
    listing.devices.sort_by_key(|device| device.properties().kind);
    Ok(listing)
}

/// Refuses a device that silently ends long loops. Those that are suspected are put to the test.
fn admit(adapter: Adapter) -> Result<&'static Device, String> {
    if adapter.properties.quirks.needs_global_libm {
        process::publish_libm();
    }
    let device: &'static Device = Box::leak(Box::new(Device::new(adapter)));
    if !device.properties().quirks.may_cut_long_loops {
        return Ok(device);
    }
    let reason = match device.streams().and_then(finishes_long_loops) {
        Ok(true) => return Ok(device),
        Ok(false) => "it cuts long loops short, which gives wrong results; Mesa 26.2 does not".to_owned(),
        Err(error) => error.to_string(),
    };
    let properties = device.properties();
    Err(format!("{} ({}) is not used: {reason}", properties.name, properties.driver))
}

/// Whether a loop of 100,000 iterations runs to its end.
fn finishes_long_loops(streams: &'static Streams) -> Result<bool, Error> {
    const ITERATIONS: u32 = 100_000;
    let memory = Lease::new(&streams.context.heap, 4, Memory::Host)?;
    let word = memory.host_address() as *mut u32;
    // SAFETY: the memory is ours, aligned, and unused by the device.
    unsafe { word.write(ITERATIONS) };
    let window = Use::Block(memory.block(), 0..4, Access::READ_WRITE);
    Job::new(streams, Options::default())
        .step(Then::DONE, |step| run_shader(&mut step.encoder, Shader::LongLoop, &[window], &[], 1))?;
    streams.drain()?;
    let expected = (0..ITERATIONS).fold(0u32, |sum, index| sum.wrapping_add(index.wrapping_mul(index)));
    // SAFETY: the device has finished with the memory.
    Ok(unsafe { word.read() } == expected)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_sound_driver_passes_the_loop_test() {
        let device = super::devices(super::Mask::MINIMAL)[0];
        assert_eq!(device.streams().and_then(super::finishes_long_loops), Ok(true));
    }
}
