//! Samplers.

use clinker_runtime::Sampler;

use crate::prelude::*;

entry!(
    #[version("1.0")]
    fn clCreateSampler(
        context: cl_context,
        normalized: cl_bool,
        addressing: cl_addressing_mode,
        filter: cl_filter_mode,
    ) -> Result<cl_sampler> {
        let modes = [normalized, addressing, filter].map(u64::from);
        Ok(Sampler::new(Context::from_handle(context)?, modes, Vec::new())?.into_handle())
    }

    #[version("2.0")]
    fn clCreateSamplerWithProperties(
        context: cl_context,
        properties: *const cl_sampler_properties,
    ) -> Result<cl_sampler> {
        let context = Context::from_handle(context)?;
        // SAFETY: the application's list is null or ends with a zero.
        let properties = unsafe { args::properties(properties) };
        let [mut normalized, mut addressing, mut filter] =
            [CL_TRUE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST].map(u64::from);
        for &[name, value] in args::pairs(&properties, CL_INVALID_VALUE)? {
            match name.try_into() {
                Ok(CL_SAMPLER_NORMALIZED_COORDS) => normalized = value,
                Ok(CL_SAMPLER_ADDRESSING_MODE) => addressing = value,
                Ok(CL_SAMPLER_FILTER_MODE) => filter = value,
                _ => bail!(CL_INVALID_VALUE, "unsupported sampler property {name:#x}"),
            }
        }
        Ok(Sampler::new(context, [normalized, addressing, filter], properties)?.into_handle())
    }

    #[version("1.0")]
    fn clRetainSampler(sampler: cl_sampler) -> Result<()> {
        Sampler::retain(sampler)
    }

    #[version("1.0")]
    fn clReleaseSampler(sampler: cl_sampler) -> Result<()> {
        Sampler::release(sampler)
    }

    #[version("1.0")]
    fn clGetSamplerInfo(
        sampler: cl_sampler,
        name: cl_sampler_info,
        size: usize,
        value: *mut c_void,
        size_ret: *mut usize,
    ) -> Result<Written> {
        let sampler = Sampler::from_handle(sampler)?;
        // SAFETY: the application's pointers are null or have the room that it states.
        let out = unsafe { InfoOut::new(size, value, size_ret) };
        match name {
            CL_SAMPLER_REFERENCE_COUNT => out.put::<cl_uint>(sampler.reference_count()),
            CL_SAMPLER_CONTEXT => out.put::<cl_context>(sampler.context().handle()),
            CL_SAMPLER_NORMALIZED_COORDS => out.put_bool(sampler.normalized),
            CL_SAMPLER_ADDRESSING_MODE => out.put::<cl_addressing_mode>(sampler.addressing),
            CL_SAMPLER_FILTER_MODE => out.put::<cl_filter_mode>(sampler.filter),
            CL_SAMPLER_PROPERTIES => out.put_slice::<cl_sampler_properties>(&sampler.properties),
            _ => out.unknown(name),
        }
    }
);
