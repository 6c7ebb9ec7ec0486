//! One translation of a kernel, for the launches of which some facts hold, and its pipelines.

use std::{collections::HashMap, sync::Arc, time::Instant};

use clinker_executor::{Binding, Pipeline, PipelineDesc};
use clinker_translator::{
    self as translator, ArgKind, Facts, ImageAccess, ImageShape, Implicit, Layout, Shader,
};
use opencl_sys::*;
use parking_lot::Mutex;

use super::{
    cache::{self, Key},
    data::{self, Placed},
    dump,
    source::{KernelSource, refusal},
    workers,
};
use crate::{
    Device, Result,
    check::{self, Notice},
    ensure, specialize,
    trace::{self, Kind},
};

/// A variant forgets its pipelines when it has this many. Some programs use a new size for every launch.
const MAX_PIPELINES: usize = 256;

/// A kernel's shader for one device.
pub(crate) struct Variant {
    pub device: &'static Device,
    /// The kernel's name.
    pub name: String,
    /// What every launch of it must satisfy.
    pub facts: Facts,
    /// The facts, in words.
    pub label: String,
    pub layout: Layout,
    /// The built-in functions' tables, if it reads them.
    pub tables: Option<Arc<Placed>>,
    spirv: Vec<u32>,
    bindings: Vec<Binding>,
    pipelines: Mutex<HashMap<Vec<u32>, Pipeline>>,
}

impl Variant {
    pub(super) fn new(source: &KernelSource, facts: Facts, shader: Shader) -> Result<Arc<Variant>> {
        let (KernelSource { device, info, .. }, Shader { spirv, layout }) = (source, shader);
        device.properties().check_shader(&spirv).map_err(|why| refusal(info, why))?;
        dump::shader(&info.name, &spirv);
        let reads_tables = layout.implicit.iter().any(|&(implicit, _)| implicit == Implicit::LibraryData);
        Ok(Arc::new(Variant {
            device,
            name: info.name.clone(),
            label: specialize::describe(info, &facts),
            facts,
            tables: reads_tables.then(|| data::tables(device)).transpose()?,
            bindings: layout.images.iter().map(|&arg| binding(info.args[arg as usize].kind)).collect(),
            layout,
            spirv,
            pipelines: Mutex::default(),
        }))
    }

    /// The length of its SPIR-V.
    pub(super) fn words(&self) -> usize {
        self.spirv.len()
    }

    /// Whether [`Variant::pipeline`] would have nothing to compile.
    pub(super) fn has_pipeline(&self, group_size: [u32; 3], local_arg_bytes: &[u64]) -> bool {
        self.pipelines.lock().contains_key(&self.layout.specialize(group_size, local_arg_bytes).constants)
    }

    /// The pipeline for a work-group size that the device allows, and the sizes of the `local` arguments.
    pub fn pipeline(&self, group_size: [u32; 3], local_arg_bytes: &[u64]) -> Result<Pipeline> {
        let translator::Specialization { constants, local_bytes } =
            self.layout.specialize(group_size, local_arg_bytes);
        let limit = self.device.properties().local_memory_bytes;
        ensure!(
            local_bytes <= limit.into(),
            CL_OUT_OF_RESOURCES,
            "kernel {} needs {local_bytes} bytes of local memory, and the device has {limit}",
            self.name
        );
        let width = self.device.target().subgroup_size;
        ensure!(
            !self.layout.full_subgroups || group_size[0].is_multiple_of(width),
            CL_INVALID_WORK_GROUP_SIZE,
            "kernel {} uses cooperative matrices, so its work-groups must be a multiple of {width} wide",
            self.name
        );
        let mut pipelines = self.pipelines.lock();
        if let Some(pipeline) = pipelines.get(&constants) {
            return Ok(pipeline.clone());
        }
        if self.layout.checks.is_some() {
            check::tell(&Notice::Launched(Key::of(&(&self.name, &self.spirv)).0));
        }
        let _span = trace::span(Kind::Build, format_args!("make a pipeline for {}", self.name));
        let start = Instant::now();
        let pipeline = workers::run(|| self.create_pipeline(&constants, group_size))?;
        log::debug!(
            "launching kernel {} ({}) in groups of {group_size:?}; its pipeline took {:.1?}",
            self.name,
            self.label,
            start.elapsed()
        );
        if pipelines.len() >= MAX_PIPELINES {
            pipelines.clear();
        }
        pipelines.insert(constants, pipeline.clone());
        Ok(pipeline)
    }

    fn create_pipeline(&self, constants: &[u32], group_size: [u32; 3]) -> Result<Pipeline> {
        /// Vulkan's header, which is all that some drivers put in a pipeline cache.
        const EMPTY_CACHE_BYTES: usize = 32;

        let (executor, properties) = (self.device.executor(), self.device.properties());
        let driver =
            (&properties.driver, properties.pipeline_cache_uuid, properties.vendor_id, properties.device_id);
        let key = Key::of(&("pipeline", &self.spirv, constants, driver));
        let saved: Vec<u8> = cache::load(key).unwrap_or_default();
        let pipeline_cache = executor.create_pipeline_cache(&saved)?;
        let overflow = self.layout.implicit.iter().find(|(implicit, _)| *implicit == Implicit::Overflow);
        let desc = PipelineDesc {
            spirv: &self.spirv,
            constants,
            push_bytes: self.layout.push_bytes,
            overflow_address_at: overflow.map(|&(_, offset)| offset),
            bindings: &self.bindings,
            full_subgroups: self.layout.full_subgroups,
            group_items: group_size.iter().product(),
            // A work-item finds its spilled memory by its place in the dispatch.
            is_sliceable: !self.layout.synchronizes && self.layout.spilled_bytes == 0,
            cache: Some(&pipeline_cache),
        };
        // SAFETY: the translator made the module for this device's target, and the layout describes it.
        let pipeline = unsafe { executor.create_pipeline(&desc) }?;
        if saved.is_empty()
            && let Ok(data) = pipeline_cache.data()
            && data.len() > EMPTY_CACHE_BYTES
        {
            cache::store(key, &data);
        }
        Ok(pipeline)
    }
}

fn binding(image: ArgKind) -> Binding {
    match image {
        ArgKind::Image(ImageShape::D1Buffer, ImageAccess::Read) => Binding::UniformTexelBuffer,
        ArgKind::Image(ImageShape::D1Buffer, _) => Binding::StorageTexelBuffer,
        ArgKind::Image(_, ImageAccess::Read) => Binding::SampledImage,
        _ => Binding::StorageImage,
    }
}
