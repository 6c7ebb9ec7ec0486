//! Making a shader's pipeline, through the disk cache or for the sake of the driver's statistics.

use clinker_executor::{Binding, Pipeline, PipelineDesc, Statistics};
use clinker_translator::{ArgKind, ImageAccess, ImageShape, Implicit, KernelInfo, Layout, Shader};
use opencl_sys::*;

use super::{
    cache::{self, Key},
    source::refusal,
    workers,
};
use crate::{Device, Result, ensure};

/// A shader with the sizes of a launch: all that a pipeline is made from.
pub(super) struct Recipe<'a> {
    device: &'static Device,
    spirv: &'a [u32],
    layout: &'a Layout,
    bindings: &'a [Binding],
    group_items: u32,
    /// The specialization constants, which tell a shader's pipelines apart.
    pub constants: Vec<u32>,
}

impl<'a> Recipe<'a> {
    /// For a work-group size that the device allows, and the sizes of the `local` arguments.
    pub fn new(
        device: &'static Device,
        name: &str,
        (spirv, layout, bindings): (&'a [u32], &'a Layout, &'a [Binding]),
        group_size: [u32; 3],
        local_arg_bytes: &[u64],
    ) -> Result<Recipe<'a>> {
        let specialization = layout.specialize(group_size, local_arg_bytes);
        let (local_bytes, limit) = (specialization.local_bytes, device.properties().local_memory_bytes);
        ensure!(
            local_bytes <= limit.into(),
            CL_OUT_OF_RESOURCES,
            "kernel {name} needs {local_bytes} bytes of local memory, and the device has {limit}"
        );
        let width = layout.subgroup_size.unwrap_or(1);
        ensure!(
            !layout.full_subgroups || group_size[0].is_multiple_of(width),
            CL_INVALID_WORK_GROUP_SIZE,
            "kernel {name} uses cooperative matrices, so its work-groups must be a multiple of {width} wide"
        );
        let group_items = group_size.iter().product();
        Ok(Recipe { device, spirv, layout, bindings, group_items, constants: specialization.constants })
    }

    fn desc(&self) -> PipelineDesc<'_> {
        let layout = self.layout;
        let overflow = layout.implicit.iter().find(|(implicit, _)| *implicit == Implicit::Overflow);
        PipelineDesc {
            spirv: self.spirv,
            constants: &self.constants,
            push_bytes: layout.push_bytes,
            overflow_address_at: overflow.map(|&(_, offset)| offset),
            bindings: self.bindings,
            subgroup_size: layout.subgroup_size,
            full_subgroups: layout.full_subgroups,
            group_items: self.group_items,
            // A work-item finds its spilled memory by its place in the dispatch.
            is_sliceable: !layout.synchronizes && layout.spilled_bytes == 0,
            captures_statistics: false,
            cache: None,
        }
    }

    fn compile(&self, desc: &PipelineDesc<'_>) -> Result<Pipeline> {
        // SAFETY: the translator made the module for this device's target, and the layout describes it.
        Ok(unsafe { self.device.executor().create_pipeline(desc) }?)
    }

    /// The pipeline, with the driver's code from the disk cache if it is there.
    pub fn pipeline(&self) -> Result<Pipeline> {
        /// Vulkan's header, which is all that some drivers put in a pipeline cache.
        const EMPTY_CACHE_BYTES: usize = 32;

        let properties = self.device.properties();
        let driver =
            (&properties.driver, properties.pipeline_cache_uuid, properties.vendor_id, properties.device_id);
        let key = Key::of(&("pipeline", self.spirv, &self.constants, self.layout.subgroup_size, driver));
        let saved: Vec<u8> = cache::load(key).unwrap_or_default();
        let pipeline_cache = self.device.executor().create_pipeline_cache(&saved)?;
        let pipeline = self.compile(&PipelineDesc { cache: Some(&pipeline_cache), ..self.desc() })?;
        if saved.is_empty()
            && let Ok(data) = pipeline_cache.data()
            && data.len() > EMPTY_CACHE_BYTES
        {
            cache::store(key, &data);
        }
        Ok(pipeline)
    }

    /// The pipeline, compiled afresh so that it has [`Pipeline::statistics`].
    pub fn pipeline_with_statistics(&self) -> Result<Pipeline> {
        self.compile(&PipelineDesc { captures_statistics: true, ..self.desc() })
    }
}

/// The descriptors of a shader's images.
pub(super) fn bindings(info: &KernelInfo, layout: &Layout) -> Vec<Binding> {
    let binding = |&arg: &u32| match info.args[arg as usize].kind {
        ArgKind::Image(ImageShape::D1Buffer, ImageAccess::Read) => Binding::UniformTexelBuffer,
        ArgKind::Image(ImageShape::D1Buffer, _) => Binding::StorageTexelBuffer,
        ArgKind::Image(_, ImageAccess::Read) => Binding::SampledImage,
        _ => Binding::StorageImage,
    };
    layout.images.iter().map(binding).collect()
}

/// Has the driver compile a kernel that was translated for the device, and gives its figures. Nothing runs.
pub fn statistics(
    device: &'static Device,
    info: &KernelInfo,
    Shader { spirv, layout }: &Shader,
    group_size: [u32; 3],
    local_arg_bytes: &[u64],
) -> Result<Statistics> {
    let properties = device.properties();
    properties.check_shader(spirv).map_err(|why| refusal(info, why))?;
    let (most, largest) = (properties.group_invocations_at(layout.subgroup_size), properties.max_group_size);
    ensure!(
        (0..3).all(|axis| (1..=largest[axis]).contains(&group_size[axis]))
            && group_size.into_iter().fold(1, u32::saturating_mul) <= most,
        CL_INVALID_WORK_GROUP_SIZE,
        "kernel {} takes work-groups of up to {most} work-items within {largest:?}, so not {group_size:?}",
        info.name
    );
    let bindings = bindings(info, layout);
    let recipe = Recipe::new(device, &info.name, (spirv, layout, &bindings), group_size, local_arg_bytes)?;
    Ok(workers::run(|| recipe.pipeline_with_statistics())?.statistics().cloned().unwrap_or_default())
}
