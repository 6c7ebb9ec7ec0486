//! Samplers. Shaders sample in software, so a sampler is only a word of flags.

use std::sync::Arc;

use opencl_sys::*;

use crate::{Context, Handle, Result, ensure, object};

/// A sampler.
pub struct Sampler {
    handle: Handle<Sampler>,
    context: Arc<Context>,
    /// `CL_SAMPLER_NORMALIZED_COORDS`.
    pub normalized: bool,
    /// `CL_SAMPLER_ADDRESSING_MODE`.
    pub addressing: cl_addressing_mode,
    /// `CL_SAMPLER_FILTER_MODE`.
    pub filter: cl_filter_mode,
    /// The property list as it was given.
    pub properties: Vec<cl_sampler_properties>,
}
object!(Sampler, CL_INVALID_SAMPLER, "sampler");

impl Sampler {
    /// Makes a sampler from the values that the application gave.
    pub fn new(
        context: Arc<Context>,
        [normalized, addressing, filter]: [u64; 3],
        properties: Vec<cl_sampler_properties>,
    ) -> Result<Arc<Sampler>> {
        let has_images = context.devices().iter().any(|device| device.properties().images.is_some());
        ensure!(has_images, CL_INVALID_OPERATION, "no device in the context has images");
        ensure!(normalized <= 1, CL_INVALID_VALUE, "normalized coordinates are on or off, not {normalized}");
        let modes = CL_ADDRESS_NONE.into()..=CL_ADDRESS_MIRRORED_REPEAT.into();
        ensure!(modes.contains(&addressing), CL_INVALID_VALUE, "unknown addressing mode {addressing:#x}");
        let filters = CL_FILTER_NEAREST.into()..=CL_FILTER_LINEAR.into();
        ensure!(filters.contains(&filter), CL_INVALID_VALUE, "unknown filter mode {filter:#x}");
        Ok(Arc::new(Sampler {
            handle: Handle::default(),
            context,
            normalized: normalized == 1,
            addressing: addressing as cl_addressing_mode,
            filter: filter as cl_filter_mode,
            properties,
        }))
    }

    /// The sampler's context.
    pub fn context(&self) -> &Arc<Context> {
        &self.context
    }

    /// The sampler as OpenCL C's `CLK_` bits, which list the modes in the same order as the API.
    pub fn bits(&self) -> u32 {
        let addressing = (self.addressing - CL_ADDRESS_NONE) << 1;
        let filter = 0x10 << (self.filter - CL_FILTER_NEAREST);
        u32::from(self.normalized) | addressing | filter
    }
}
