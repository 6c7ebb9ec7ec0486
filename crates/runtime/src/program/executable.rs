//! A program translated for one device: its kernels' shaders, their pipelines and the data they share.

use std::{collections::HashMap, sync::Arc, time::Instant};

use clinker_executor::{self as executor, BUFFER_ALIGNMENT, Binding, Buffer, Pipeline, PipelineDesc, Place};
use clinker_translator::{
    self as translator, ArgKind, Data, Diagnostic, ImageAccess, ImageShape, Implicit, KernelInfo, Layout,
    Module, Shader,
};
use opencl_sys::*;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::{
    Binary,
    cache::{self, Key},
    dump, probe, workers,
};
use crate::{
    Device, Error, Result,
    check::{self, Notice},
    ensure,
    kernel::fault_records,
    memory,
    trace::{self, Kind},
};

/// A kernel forgets its pipelines when it has this many. Some programs use a new size for every launch.
const MAX_PIPELINES: usize = 256;

/// The kernels of a built program.
pub struct Executable {
    pub(crate) kernels: Vec<Arc<Code>>,
    global_bytes: u64,
}

/// One kernel on one device.
pub(crate) struct Code {
    pub device: &'static Device,
    pub info: KernelInfo,
    pub layout: Layout,
    /// The program's variables and constants, if it has any.
    pub data: Option<Arc<Placed>>,
    /// The built-in functions' tables, if the kernel reads them.
    pub tables: Option<Arc<Placed>>,
    /// The records of its stray accesses, if it checks any.
    pub faults: Option<Buffer>,
    pub has_arg_info: bool,
    pub needs_uniform_groups: bool,
    /// The kernel can tell how its range is divided into work-groups.
    pub sees_groups: bool,
    spirv: Vec<u32>,
    pipelines: Mutex<HashMap<Vec<u32>, Pipeline>>,
}

/// [`Data`] in a device's memory.
pub(crate) struct Placed {
    pub buffer: Buffer,
    pub address: u64,
    /// The first contents, from which `printf` takes its strings.
    pub bytes: Vec<u8>,
    pub is_writable: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Translation {
    kernels: Vec<(KernelInfo, Shader)>,
    data: Data,
}

impl Executable {
    /// Translates every kernel now, so that any fault appears in the build log.
    pub(super) fn new(device: &'static Device, binary: &Binary) -> Result<Executable> {
        binary.units.iter().for_each(|unit| dump::input(&unit.spirv));
        let key =
            Key::of(&("translation", &binary.units, probe::identity(device), binary.translator_options()));
        let translation = match cache::load(key) {
            Some(translation) => {
                log::debug!("the cache has the Vulkan SPIR-V");
                translation
            }
            None => translate(device, binary).inspect(|translation| cache::store(key, translation))?,
        };
        for (info, shader) in &translation.kernels {
            let refused =
                |why| Error::new(CL_BUILD_PROGRAM_FAILURE, format!("error: in kernel {}: {why}", info.name));
            device.properties().check_shader(&shader.spirv).map_err(refused)?;
        }

        let global_bytes = translation.data.global_bytes;
        let has_data = !translation.data.bytes.is_empty();
        let data = has_data.then(|| Placed::new(device, translation.data)).transpose()?;
        let kernels = translation.kernels.into_iter().map(|(info, Shader { spirv, layout })| {
            dump::shader(&info.name, &spirv);
            let implicit = || layout.implicit.iter().map(|(implicit, _)| implicit);
            let reads_tables = implicit().any(|implicit| *implicit == Implicit::LibraryData);
            let sees_groups = layout.uses_groups
                || implicit().any(|implicit| {
                    use Implicit::*;
                    matches!(implicit, FirstGroupId(_) | GroupCount(_) | EnqueuedGroupSize(_))
                });
            Ok(Arc::new(Code {
                device,
                faults: fault_records(device, layout.checks.as_ref())?,
                info,
                layout,
                data: data.clone(),
                tables: reads_tables.then(|| tables(device)).transpose()?,
                has_arg_info: binary.has_arg_info(),
                needs_uniform_groups: binary.needs_uniform_groups(),
                sees_groups,
                spirv,
                pipelines: Mutex::default(),
            }))
        });
        Ok(Executable { kernels: kernels.collect::<Result<_>>()?, global_bytes })
    }

    /// The kernels' names.
    pub fn kernel_names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.kernels.iter().map(|code| code.info.name.as_str())
    }

    /// `CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE`.
    pub fn global_bytes(&self) -> u64 {
        self.global_bytes
    }
}

impl Binary {
    /// Links its modules for a device, ready to be translated.
    pub fn link(&self, device: &Device) -> Result<translator::Program> {
        let refused = |why: Diagnostic| Error::new(CL_BUILD_PROGRAM_FAILURE, format!("error: {why}"));
        let objects = workers::map(self.units.len(), |index| {
            let unit = &self.units[index];
            let module = Arc::new(Module::parse(&unit.spirv).map_err(refused)?);
            Ok(translator::Object { module, spec_values: unit.spec_values.clone() })
        })?;
        let target = probe::target_for(device, &objects)?;
        translator::Program::link(&objects, &target, self.translator_options()).map_err(refused)
    }
}

fn translate(device: &Device, binary: &Binary) -> Result<Translation> {
    let _span = trace::span(Kind::Build, "translate to Vulkan SPIR-V");
    let program = binary.link(device)?;
    let kernels = workers::map(program.kernels().len(), |index| {
        let info = program.kernels()[index].clone();
        match program.translate(index, &translator::Facts::default()) {
            Ok(shader) => Ok((info, shader)),
            Err(why) => {
                Err(Error::new(CL_BUILD_PROGRAM_FAILURE, format!("error: in kernel {}: {why}", info.name)))
            }
        }
    })?;
    Ok(Translation { kernels, data: program.data().clone() })
}

fn tables(device: &'static Device) -> Result<Arc<Placed>> {
    static TABLES: Mutex<Vec<(&Device, Arc<Placed>)>> = Mutex::new(Vec::new());
    let mut tables = TABLES.lock();
    if let Some((_, placed)) = tables.iter().find(|(owner, _)| *owner == device) {
        return Ok(placed.clone());
    }
    Placed::new(device, translator::library_data().clone())
        .inspect(|placed| tables.push((device, placed.clone())))
}

impl Placed {
    fn new(device: &'static Device, data: Data) -> Result<Arc<Placed>> {
        let Data { mut bytes, align, relocations, global_bytes } = data;
        let (size, align) = (bytes.len() as u64, u64::from(align).max(1));
        // Shaders without narrow types read whole words.
        let room = size.next_multiple_of(8) + align.saturating_sub(BUFFER_ALIGNMENT);
        let buffer = device.executor().create_buffer(room, executor::Memory::Device)?;
        let address = buffer.address().next_multiple_of(align);
        for at in relocations {
            let pointer = bytes[at as usize..].first_chunk_mut().expect("a relocation lies within the data");
            *pointer = u64::from_le_bytes(*pointer).wrapping_add(address).to_le_bytes();
        }
        let to = Place::buffer(&buffer, address - buffer.address());
        // SAFETY: `bytes` has `size` bytes.
        unsafe { memory::upload(device, Place::host(bytes.as_ptr()), to, [size, 1, 1]) }?;
        Ok(Arc::new(Placed { buffer, address, bytes, is_writable: global_bytes != 0 }))
    }
}

impl Code {
    /// The pipeline for a work-group size that the device allows, and the sizes of the `local` arguments.
    pub fn pipeline(&self, group_size: [u32; 3], local_arg_bytes: &[u64]) -> Result<Pipeline> {
        let translator::Specialization { constants, local_bytes } =
            self.layout.specialize(group_size, local_arg_bytes);
        let limit = self.device.properties().local_memory_bytes;
        ensure!(
            local_bytes <= limit.into(),
            CL_OUT_OF_RESOURCES,
            "kernel {} needs {local_bytes} bytes of local memory, and the device has {limit}",
            self.info.name
        );
        let width = self.device.target().subgroup_size;
        ensure!(
            !self.layout.full_subgroups || group_size[0].is_multiple_of(width),
            CL_INVALID_WORK_GROUP_SIZE,
            "kernel {} uses cooperative matrices, so its work-groups must be a multiple of {width} wide",
            self.info.name
        );
        let mut pipelines = self.pipelines.lock();
        if let Some(pipeline) = pipelines.get(&constants) {
            return Ok(pipeline.clone());
        }
        if self.layout.checks.is_some() {
            check::tell(&Notice::Launched(Key::of(&(&self.info.name, &self.spirv)).0));
        }
        let _span = trace::span(Kind::Build, format_args!("make a pipeline for {}", self.info.name));
        let start = Instant::now();
        let pipeline = workers::run(|| self.create_pipeline(&constants))?;
        log::debug!(
            "launching kernel {} in groups of {group_size:?}; its pipeline took {:.1?}",
            self.info.name,
            start.elapsed()
        );
        if pipelines.len() >= MAX_PIPELINES {
            pipelines.clear();
        }
        pipelines.insert(constants, pipeline.clone());
        Ok(pipeline)
    }

    fn create_pipeline(&self, constants: &[u32]) -> Result<Pipeline> {
        /// Vulkan's header, which is all that some drivers put in a pipeline cache.
        const EMPTY_CACHE_BYTES: usize = 32;

        let (executor, properties) = (self.device.executor(), self.device.properties());
        let driver =
            (&properties.driver, properties.pipeline_cache_uuid, properties.vendor_id, properties.device_id);
        let key = Key::of(&("pipeline", &self.spirv, constants, driver));
        let saved: Vec<u8> = cache::load(key).unwrap_or_default();
        let pipeline_cache = executor.create_pipeline_cache(&saved)?;
        let bindings: Vec<_> =
            self.layout.images.iter().map(|&arg| binding(self.info.args[arg as usize].kind)).collect();
        let overflow = self.layout.implicit.iter().find(|(implicit, _)| *implicit == Implicit::Overflow);
        let desc = PipelineDesc {
            spirv: &self.spirv,
            constants,
            push_bytes: self.layout.push_bytes,
            overflow_address_at: overflow.map(|&(_, offset)| offset),
            bindings: &bindings,
            full_subgroups: self.layout.full_subgroups,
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
