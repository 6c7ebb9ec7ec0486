//! Runs the translator's probes on a device, when a program is first translated that needs one.
//!
//! Findings are kept for the process and on disk, under the identity of the device and its driver.

use std::collections::BTreeMap;

use clinker_executor::{Access, BufferUse, Command, Dispatch, Launch, Memory, PipelineDesc};
use clinker_translator::{
    Object, Shader, Target,
    probe::{Findings, Probe},
};
use opencl_sys::*;
use parking_lot::Mutex;

use super::{
    cache::{self, Key},
    workers,
};
use crate::{
    Device, Error, Result, settings, target,
    trace::{self, Kind},
};

/// Stands for all that probes can show of a device, so a cache key needs no probe to be run.
pub(super) fn identity(device: &Device) -> Key {
    let properties = device.properties();
    let model = (&properties.name, properties.vendor_id, properties.device_id);
    let driver = (&properties.driver, properties.pipeline_cache_uuid, properties.features.beyond_vulkan);
    // A driver for CPUs computes with this one's instructions, and machines may share a cache.
    #[cfg(target_arch = "x86_64")]
    let model = (model, is_x86_feature_detected!("fma"));
    Key::of(&(model, driver, device.target(), settings::assumed_fused()))
}

/// What to translate these modules for.
pub(super) fn target_for(device: &Device, objects: &[Object]) -> Result<Target> {
    let address_tag = device.address_tag()?;
    let probes = objects.iter().flat_map(|object| Probe::needed(&object.module, device.target()));
    Ok(Target { address_tag, ..probed(device, probes)? })
}

/// `CL_DEVICE_SINGLE_FP_CONFIG`. On a device that could keep subnormal floats, it takes a probe to tell whether they are kept.
pub fn single_fp_config(device: &Device) -> Result<cl_device_fp_config> {
    let ask = || workers::run(|| Ok(probed(device, [Probe::Float])?.has_subnormal_floats()));
    let keeps = device.target().keeps_subnormal_floats
        && ask().map_err(|error| Error::new(CL_OUT_OF_RESOURCES, error.to_string()))?;
    let denormals = if keeps { CL_FP_DENORM } else { 0 };
    Ok(CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST | CL_FP_FMA | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT | denormals)
}

fn probed(device: &Device, probes: impl IntoIterator<Item = Probe>) -> Result<Target> {
    let mut target = device.target().clone();
    if device.properties().features.beyond_vulkan {
        for probe in probes {
            target::improve(&mut target, device.properties(), probe, findings(device, probe)?);
        }
    }
    Ok(target)
}

fn findings(device: &Device, probe: Probe) -> Result<Findings> {
    static KNOWN: Mutex<BTreeMap<[u8; 32], Findings>> = Mutex::new(BTreeMap::new());
    let key = Key::of(&("probe", probe, identity(device)));
    let mut known = KNOWN.lock();
    if let Some(&findings) = known.get(&key.0) {
        return Ok(findings);
    }
    let assumed = || Findings { fused_fma: settings::assumed_fused()[probe as usize], ..Findings::default() };
    let findings = match cache::load(key) {
        Some(findings) => findings,
        None => run(device, probe)?.inspect(|findings| cache::store(key, findings)).unwrap_or_else(assumed),
    };
    known.insert(key.0, findings);
    Ok(findings)
}

/// `None` if the device executed nothing.
fn run(device: &Device, probe: Probe) -> Result<Option<Findings>> {
    let _span = trace::span(Kind::Build, "probe the driver's arithmetic");
    let executor = device.executor();
    let Shader { spirv, layout } = probe
        .shader(device.target())
        .map_err(|why| Error::new(CL_BUILD_PROGRAM_FAILURE, format!("error: in a probe: {why}")))?;
    let constants = &layout.specialize([1; 3], &[]).constants;
    let desc = PipelineDesc { spirv: &spirv, constants, push_bytes: layout.push_bytes, ..Default::default() };
    // SAFETY: the translator made the module for this device's features, and the layout describes it.
    let pipeline = &unsafe { executor.create_pipeline(&desc) }?;

    let mut words = probe.memory();
    let size = size_of_val(&words[..]) as u64;
    let buffer = &executor.create_buffer(size, Memory::Host)?;
    let memory = buffer.host_pointer().expect("host memory is mapped").as_ptr().cast::<u64>();
    // For a single work-item, every implicit input may be zero.
    let mut arguments = vec![0; layout.block_bytes as usize];
    let offset = layout.args[0].offset.expect("a probe reads its argument") as usize;
    arguments[offset..][..8].copy_from_slice(&buffer.address().to_ne_bytes());
    let launch = Launch {
        dispatches: &[Dispatch { pipeline, arguments: &arguments, groups: [1; 3] }],
        buffers: &[BufferUse { buffer, offset: 0, size, access: Access::READ_WRITE }],
        images: &[],
        other_memory: Access::NONE,
    };
    // SAFETY: the buffer has `size` bytes and is ours alone. The probe stays within it, and is waited for.
    unsafe {
        memory.copy_from(words.as_ptr(), words.len());
        executor.submit(&Command::Launch(launch), false)?.wait()?;
        memory.copy_to(words.as_mut_ptr(), words.len());
    }
    let findings = probe.findings(&words);
    log::debug!("the {probe:?} probe shows {findings:?}");
    Ok(findings)
}
