//! Compute pipelines and the driver's cache of them.

use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
};

use ash::vk;

use super::{logical::LogicalDevice, statistics::Statistics, throughput::Throughput};
use crate::{
    adapter::{Adapter, DeviceKind},
    error::{Error, Result},
    host::process,
};

/// The type of one descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binding {
    /// An image that is only read.
    SampledImage,
    /// An image that may be written.
    StorageImage,
    /// A [`Shape::D1Buffer`](crate::Shape::D1Buffer) that is only read.
    UniformTexelBuffer,
    /// A [`Shape::D1Buffer`](crate::Shape::D1Buffer) that may be written.
    StorageTexelBuffer,
}

/// A compute pipeline to make.
#[derive(Clone, Copy, Default)]
pub struct PipelineDesc<'a> {
    /// The module, whose entry point is called `main`.
    pub spirv: &'a [u32],
    /// The value of each specialization constant, by id from zero.
    pub constants: &'a [u32],
    /// How much of the argument block is pushed, a multiple of four.
    pub push_bytes: u32,
    /// The offset of the pushed `u64` that points to the rest of the block, if there is more.
    pub overflow_address_at: Option<u32>,
    /// The bindings of set zero, from zero.
    pub bindings: &'a [Binding],
    /// The size that sub-groups must have: one of [`Properties::subgroup_sizes`](crate::Properties::subgroup_sizes).
    /// Without it the driver chooses, so the shader must be unable to tell.
    pub subgroup_size: Option<u32>,
    /// Every sub-group must be whole. The work-group's width is a multiple of the sub-group size.
    pub full_subgroups: bool,
    /// The work-items in a work-group, which tell how many groups fill the device.
    pub group_items: u32,
    /// A dispatch may be cut into several, which run one after another with the same ids: the work-groups never wait
    /// for each other, and the shader does not read `NumWorkgroups`.
    pub is_sliceable: bool,
    /// The pipeline is to have [`Pipeline::statistics`], if the driver gives any.
    pub captures_statistics: bool,
    /// A cache to look in and add to.
    pub cache: Option<&'a PipelineCache>,
}

/// A compiled compute shader.
#[derive(Clone)]
pub struct Pipeline(pub(crate) Arc<Compiled>);

pub(crate) struct Compiled {
    device: &'static LogicalDevice,
    pub raw: vk::Pipeline,
    /// No other pipeline ever has the same.
    pub id: u64,
    pub layout: vk::PipelineLayout,
    /// Null if there are no bindings.
    pub set_layout: vk::DescriptorSetLayout,
    pub bindings: Vec<vk::DescriptorType>,
    pub push_bytes: usize,
    pub overflow_address_at: Option<usize>,
    /// The driver may have left the rest of compiling to the first dispatch, as lavapipe does.
    pub unfinished: AtomicBool,
    /// Its dispatches can be cut, and the device's time limit may call for that.
    pub is_sliceable: bool,
    pub throughput: Throughput,
    /// A dispatch of up to this many groups is expected to be brief, as the last ones were.
    pub brief_groups: AtomicU64,
    statistics: Option<Box<Statistics>>,
}

impl Binding {
    pub(crate) fn raw(self) -> vk::DescriptorType {
        match self {
            Binding::SampledImage => vk::DescriptorType::SAMPLED_IMAGE,
            Binding::StorageImage => vk::DescriptorType::STORAGE_IMAGE,
            Binding::UniformTexelBuffer => vk::DescriptorType::UNIFORM_TEXEL_BUFFER,
            Binding::StorageTexelBuffer => vk::DescriptorType::STORAGE_TEXEL_BUFFER,
        }
    }
}

impl Pipeline {
    /// What the driver's compiler says of it, if that was asked for and the driver tells.
    pub fn statistics(&self) -> Option<&Statistics> {
        self.0.statistics.as_deref()
    }

    /// Whether the driver will do more compiling before its first timed launch starts.
    pub fn is_unfinished(&self) -> bool {
        self.0.unfinished.load(std::sync::atomic::Ordering::Relaxed)
    }

    /// Takes its bindings from `bindings`, since our own shaders also bind storage buffers.
    ///
    /// # Safety
    /// The SPIR-V must be valid for this device, and agree with the rest.
    pub(crate) unsafe fn new(
        device: &'static LogicalDevice,
        desc: &PipelineDesc<'_>,
        bindings: &[vk::DescriptorType],
    ) -> Result<Pipeline> {
        let properties = &device.adapter.properties;
        if desc.push_bytes > properties.features.push_constant_bytes
            || !desc.push_bytes.is_multiple_of(4)
            || desc.overflow_address_at.is_some_and(|at| at.saturating_add(8) > desc.push_bytes)
        {
            return Err(Error::Invalid("the push constants do not fit"));
        }
        if desc.subgroup_size.is_some_and(|size| !properties.subgroup_sizes.contains(&size)) {
            return Err(Error::Unsupported("sub-groups of that size"));
        }
        if desc.group_items > properties.group_invocations_at(desc.subgroup_size) {
            return Err(Error::Invalid("the work-group has too many sub-groups"));
        }
        check_bindings(device.adapter, bindings)?;
        let mut compiled = Compiled::with_layout(device, desc, bindings)?;

        // NVIDIA's own cache of shaders overlooks the flag for a base, but not a constant that the shader lacks.
        let values: Vec<_> =
            desc.constants.iter().copied().chain(compiled.is_sliceable.then_some(1)).collect();
        let entries: Vec<_> = (0..values.len() as u32)
            .map(|id| vk::SpecializationMapEntry { constant_id: id, offset: 4 * id, size: 4 })
            .collect();
        let constants =
            vk::SpecializationInfo::default().map_entries(&entries).data(bytemuck::cast_slice(&values));
        let code = vk::ShaderModuleCreateInfo::default().code(desc.spirv);
        // SAFETY: the caller vouches for the SPIR-V.
        let module = unsafe { device.raw.create_shader_module(&code, None) }?;
        let mut stage = vk::PipelineShaderStageCreateInfo::default()
            .stage(vk::ShaderStageFlags::COMPUTE)
            .module(module)
            .name(c"main")
            .specialization_info(&constants);
        if desc.full_subgroups {
            stage = stage.flags(vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS);
        }
        let mut subgroup = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default();
        // Left to itself, a driver might make more sub-groups of a large group than it can hold.
        let narrowest = properties.subgroup_sizes[0];
        let is_crowded =
            properties.quirks.most_subgroups.is_some_and(|most| desc.group_items > most * narrowest);
        match desc.subgroup_size.or(is_crowded.then_some(properties.features.subgroup_size)) {
            _ if properties.subgroup_sizes.len() == 1 => {}
            Some(size) => {
                subgroup.required_subgroup_size = size;
                stage = stage.push_next(&mut subgroup);
            }
            None => stage.flags |= vk::PipelineShaderStageCreateFlags::ALLOW_VARYING_SUBGROUP_SIZE,
        }
        let mut info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(compiled.layout);
        if compiled.is_sliceable {
            info = info.flags(vk::PipelineCreateFlags::DISPATCH_BASE);
        }
        let captures = desc.captures_statistics && device.adapter.enabled.has_statistics();
        if captures {
            info.flags |= vk::PipelineCreateFlags::CAPTURE_STATISTICS_KHR;
        }
        let cache = desc.cache.map_or(vk::PipelineCache::null(), |cache| cache.raw);
        let create = || {
            // SAFETY: the caller vouches that the layout suits the shader.
            let made = unsafe { device.raw.create_compute_pipelines(cache, &[info], None) };
            Ok(made.map_err(|(_, error)| error)?[0])
        };
        let made = if properties.quirks.runs_stale_code {
            // SAFETY: nothing has used the pipeline.
            device.between_submissions(create, |first| unsafe { device.raw.destroy_pipeline(first, None) })
        } else {
            create()
        };
        // SAFETY: a pipeline outlives its module.
        unsafe { device.raw.destroy_shader_module(module, None) };
        compiled.raw = made?;
        if captures {
            // SAFETY: the pipeline was just made to capture them.
            let statistics = unsafe { Statistics::read(device, compiled.raw) }?;
            log::debug!("the driver says of a pipeline: {:?}", statistics.all);
            compiled.statistics = Some(Box::new(statistics));
        }
        Ok(Pipeline(Arc::new(compiled)))
    }
}

/// Fails if a pipeline has more images than the device offers. Drivers need not check.
fn check_bindings(adapter: &Adapter, bindings: &[vk::DescriptorType]) -> Result<()> {
    let count = |kinds: [vk::DescriptorType; 2]| bindings.iter().filter(|kind| kinds.contains(kind)).count();
    let sampled = count([vk::DescriptorType::SAMPLED_IMAGE, vk::DescriptorType::UNIFORM_TEXEL_BUFFER]);
    let storage = count([vk::DescriptorType::STORAGE_IMAGE, vk::DescriptorType::STORAGE_TEXEL_BUFFER]);
    let fits = adapter.properties.images.is_none_or(|images| {
        sampled <= images.max_sampled as usize && storage <= images.max_storage as usize
    });
    if fits && bindings.len() <= adapter.limits.max_per_stage_resources as usize {
        Ok(())
    } else {
        Err(Error::Unsupported("so many images in one kernel"))
    }
}

impl Compiled {
    fn with_layout(
        device: &'static LogicalDevice,
        desc: &PipelineDesc<'_>,
        bindings: &[vk::DescriptorType],
    ) -> Result<Self> {
        static MADE: AtomicU64 = AtomicU64::new(0);
        let mut compiled = Compiled {
            device,
            raw: vk::Pipeline::null(),
            id: MADE.fetch_add(1, Relaxed),
            layout: vk::PipelineLayout::null(),
            set_layout: vk::DescriptorSetLayout::null(),
            bindings: bindings.to_vec(),
            push_bytes: desc.push_bytes as usize,
            overflow_address_at: desc.overflow_address_at.map(|at| at as usize),
            brief_groups: 0.into(),
            unfinished: AtomicBool::new(device.adapter.properties.kind == DeviceKind::Cpu),
            is_sliceable: desc.is_sliceable && device.adapter.properties.quirks.job_time_limit.is_some(),
            throughput: Throughput::untimed(desc.group_items, device.adapter.filling_items()),
            statistics: None,
        };
        let stage_flags = vk::ShaderStageFlags::COMPUTE;
        let push = [vk::PushConstantRange { stage_flags, offset: 0, size: desc.push_bytes }];
        let mut info = vk::PipelineLayoutCreateInfo::default();
        if desc.push_bytes != 0 {
            info = info.push_constant_ranges(&push);
        }
        if !bindings.is_empty() {
            let entries: Vec<_> = (0..)
                .zip(bindings)
                .map(|(index, &kind)| {
                    vk::DescriptorSetLayoutBinding::default()
                        .binding(index)
                        .descriptor_type(kind)
                        .descriptor_count(1)
                        .stage_flags(stage_flags)
                })
                .collect();
            let set = vk::DescriptorSetLayoutCreateInfo::default().bindings(&entries);
            // SAFETY: the bindings have distinct numbers.
            compiled.set_layout = unsafe { device.raw.create_descriptor_set_layout(&set, None) }?;
            info = info.set_layouts(std::slice::from_ref(&compiled.set_layout));
        }
        // SAFETY: the push range was checked against the device's limit.
        compiled.layout = unsafe { device.raw.create_pipeline_layout(&info, None) }?;
        Ok(compiled)
    }
}

impl Drop for Compiled {
    fn drop(&mut self) {
        if process::must_leak() {
            return;
        }
        // SAFETY: every batch that bound the pipeline held it until it was retired. Nulls are ignored.
        unsafe {
            self.device.raw.destroy_pipeline(self.raw, None);
            self.device.raw.destroy_pipeline_layout(self.layout, None);
            self.device.raw.destroy_descriptor_set_layout(self.set_layout, None);
        }
    }
}

/// The driver's compiled code for some pipelines, which can outlive the process.
pub struct PipelineCache {
    device: &'static LogicalDevice,
    raw: vk::PipelineCache,
}

impl PipelineCache {
    pub(crate) fn new(device: &'static LogicalDevice, data: &[u8]) -> Result<PipelineCache> {
        // Drivers should check the header themselves, but not all do.
        let properties = &device.adapter.properties;
        let ids = [properties.vendor_id.to_le_bytes(), properties.device_id.to_le_bytes()];
        let ours = data.get(8..16) == Some(ids.as_flattened())
            && data.get(16..32) == Some(&properties.pipeline_cache_uuid);
        let info = vk::PipelineCacheCreateInfo::default().initial_data(if ours { data } else { &[] });
        // SAFETY: the data is empty, or came from this driver and device.
        let raw = device.retry_on_oom(|| unsafe { device.raw.create_pipeline_cache(&info, None) })?;
        Ok(PipelineCache { device, raw })
    }

    /// The bytes to keep for [`Device::create_pipeline_cache`](crate::Device::create_pipeline_cache).
    pub fn data(&self) -> Result<Vec<u8>> {
        // SAFETY: the cache is alive, and the driver synchronises it.
        process::in_driver(|| Ok(unsafe { self.device.raw.get_pipeline_cache_data(self.raw) }?))
    }
}

impl Drop for PipelineCache {
    fn drop(&mut self) {
        if !process::must_leak() {
            // SAFETY: no pipeline is being made from it, since that borrows `self`.
            unsafe { self.device.raw.destroy_pipeline_cache(self.raw, None) };
        }
    }
}
