//! One translation of a kernel, for the launches of which some facts hold, and its pipelines.

use std::{collections::HashMap, sync::Arc, time::Instant};

use clinker_executor::{Binding, Pipeline};
use clinker_translator::{Facts, Implicit, Layout, Shader};
use parking_lot::Mutex;

use super::{
    cache::Key,
    data::{self, Placed},
    dump,
    pipeline::{self, Recipe},
    source::{KernelSource, refusal},
    workers,
};
use crate::{
    Device, Result,
    check::{self, Notice},
    specialize,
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
            bindings: pipeline::bindings(info, &layout),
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
        let shader = (&self.spirv[..], &self.layout, &self.bindings[..]);
        let recipe = Recipe::new(self.device, &self.name, shader, group_size, local_arg_bytes)?;
        let mut pipelines = self.pipelines.lock();
        if let Some(pipeline) = pipelines.get(&recipe.constants) {
            return Ok(pipeline.clone());
        }
        if self.layout.checks.is_some() {
            check::tell(&Notice::Launched(Key::of(&(&self.name, &self.spirv)).0));
        }
        let _span = trace::span(Kind::Build, format_args!("make a pipeline for {}", self.name));
        let start = Instant::now();
        let pipeline = workers::run(|| match trace::wants_statistics() {
            true => recipe.pipeline_with_statistics(),
            false => recipe.pipeline(),
        })?;
        log::debug!(
            "launching kernel {} ({}) in groups of {group_size:?}; its pipeline took {:.1?}",
            self.name,
            self.label,
            start.elapsed()
        );
        if pipelines.len() >= MAX_PIPELINES {
            pipelines.clear();
        }
        pipelines.insert(recipe.constants, pipeline.clone());
        Ok(pipeline)
    }
}
