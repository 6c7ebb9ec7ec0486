//! Choosing the devices to offer.

use crate::{
    adapter::{Adapter, Mask, Refusal, physical_devices},
    api::Device,
    encode::{Access, Shader, Use, run_shader},
    error::Error,
    host::process,
    memory::{Lease, Memory},
    stream::{Job, Stream, Then},
};

/// Starts Vulkan and lists the usable devices, best first. The log says why any other was left out.
/// Each call makes new devices, so keep the list. It fails only if memory runs out.
pub fn try_devices(mask: Mask) -> Result<Vec<&'static Device>, Error> {
    let listed = process::in_driver(|| Ok(list(mask))).unwrap_or_else(|error| Err(error.to_string().into()));
    listed.or_else(|refusal| match refusal {
        Refusal::OutOfMemory(error) => Err(error),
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
    let mut devices = Vec::new();
    for physical in physical_devices()? {
        match Adapter::probe(physical, mask).and_then(|adapter| Ok(admit(adapter)?)) {
            Ok(device) => devices.push(device),
            Err(Refusal::Lasting(reason)) => log::warn!("{reason}"),
            Err(shortage) => return Err(shortage),
        }
    }
    devices.sort_by_key(|device| device.properties().kind);
    Ok(devices)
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
    let reason = match device.stream().and_then(finishes_long_loops) {
        Ok(true) => return Ok(device),
        Ok(false) => "it cuts long loops short, which gives wrong results; Mesa 26.2 does not".to_owned(),
        Err(error) => error.to_string(),
    };
    let properties = device.properties();
    Err(format!("{} ({}) is not used: {reason}", properties.name, properties.driver))
}

/// Whether a loop of 100,000 iterations runs to its end.
fn finishes_long_loops(stream: &'static Stream) -> Result<bool, Error> {
    const ITERATIONS: u32 = 100_000;
    let memory = Lease::new(&stream.context.heap, 4, Memory::Host)?;
    let word = memory.host_address() as *mut u32;
    // SAFETY: the memory is ours, aligned, and unused by the device.
    unsafe { word.write(ITERATIONS) };
    let window = Use::Block(memory.block(), 0..4, Access::READ_WRITE);
    Job::new(stream, false)
        .step(Then::DONE, |step| run_shader(&mut step.encoder, Shader::LongLoop, &[window], &[], 1))?;
    stream.drain()?;
    let expected = (0..ITERATIONS).fold(0u32, |sum, index| sum.wrapping_add(index.wrapping_mul(index)));
    // SAFETY: the device has finished with the memory.
    Ok(unsafe { word.read() } == expected)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_sound_driver_passes_the_loop_test() {
        let device = super::devices(super::Mask::MINIMAL)[0];
        assert_eq!(device.stream().and_then(super::finishes_long_loops), Ok(true));
    }
}
