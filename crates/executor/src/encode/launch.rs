//! Encoding dispatches.

use std::slice;

use ash::vk;
use smallvec::SmallVec;

use super::{
    encoder::Encoder,
    load::Slice,
    shaders::Shader,
    tracker::{Tracker, Use},
    work::{Access, Dispatch, Launch},
};
use crate::{
    adapter::Adapter,
    device::Compiled,
    error::{Error, Result},
    memory::Pixels,
};

/// What one binding refers to.
enum Descriptor {
    Image(vk::DescriptorImageInfo),
    Texels(vk::BufferView),
    Buffer(vk::DescriptorBufferInfo),
}

const IN_GENERAL_LAYOUT: vk::DescriptorImageInfo = vk::DescriptorImageInfo {
    sampler: vk::Sampler::null(),
    image_view: vk::ImageView::null(),
    image_layout: vk::ImageLayout::GENERAL,
};

impl Descriptor {
    fn of_image(pixels: &Pixels, kind: vk::DescriptorType) -> Result<Descriptor> {
        let image = |view| {
            (view != vk::ImageView::null()).then(|| Descriptor::Image(IN_GENERAL_LAYOUT.image_view(view)))
        };
        let descriptor = match (pixels, kind) {
            (Pixels::Texture(texture), vk::DescriptorType::SAMPLED_IMAGE) => image(texture.sampled),
            (Pixels::Texture(texture), vk::DescriptorType::STORAGE_IMAGE) => image(texture.storage),
            (Pixels::Buffer(view), vk::DescriptorType::UNIFORM_TEXEL_BUFFER) => {
                Some(Descriptor::Texels(view.raw))
            }
            (Pixels::Buffer(view), vk::DescriptorType::STORAGE_TEXEL_BUFFER) => {
                view.support.storage.then_some(Descriptor::Texels(view.raw))
            }
            _ => None,
        };
        descriptor.ok_or(Error::Unsupported("this use of an image"))
    }
}

/// The resources of a launch, gathered before any lock is taken. It is too large to move, so it is filled in place.
#[derive(Default)]
pub(crate) struct LaunchResources<'a> {
    uses: SmallVec<[Use<'a>; 12]>,
    descriptors: SmallVec<[Descriptor; 4]>,
}

impl<'a> LaunchResources<'a> {
    pub fn uses(&self) -> &[Use<'a>] {
        &self.uses
    }

    /// Checks a launch that has dispatches, and notes what it names.
    #[inline]
    pub fn gather(&mut self, adapter: &Adapter, launch: &Launch<'a>) -> Result<()> {
        let bindings = &launch.dispatches[0].pipeline.0.bindings;
        let max_groups = adapter.properties.max_group_count;
        for dispatch in launch.dispatches {
            let pipeline = &dispatch.pipeline.0;
            if (0..3).any(|axis| dispatch.groups[axis] > max_groups[axis]) {
                return Err(Error::Invalid("a dispatch has too many work-groups"));
            }
            if dispatch.arguments.len() < pipeline.push_bytes
                || launch.images.len() != bindings.len()
                || pipeline.bindings != *bindings
            {
                return Err(Error::Invalid("a dispatch's arguments do not suit its pipeline"));
            }
        }
        for used in launch.buffers {
            let range = used.offset..used.offset.saturating_add(used.size);
            self.uses.push(Use::Block(used.buffer.block(), range, used.access));
        }
        for (used, &kind) in launch.images.iter().zip(bindings) {
            self.descriptors.push(Descriptor::of_image(&used.image.0, kind)?);
            self.uses.push(match &used.image.0 {
                Pixels::Texture(texture) => Use::Texture(texture, used.access),
                Pixels::Buffer(view) => {
                    Use::Block(view.buffer.block(), view.offset..view.offset + view.bytes, used.access)
                }
            });
        }
        Ok(())
    }

    /// # Safety
    /// The launch is the one that was gathered, perhaps with fewer dispatches or groups, and touches only what it
    /// declares.
    #[inline]
    pub unsafe fn encode(&self, encoder: &mut Encoder<'_, impl Tracker>, launch: &Launch<'_>) -> Result<()> {
        encoder.prepare(&self.uses, launch.other_memory);
        for used in launch.images {
            if let Pixels::Buffer(view) = &used.image.0 {
                encoder.hold(view.clone());
            }
        }
        // SAFETY: `gather` checked each dispatch, and the caller vouches for the shaders.
        launch.dispatches.iter().try_for_each(|each| unsafe { dispatch(encoder, each, &self.descriptors) })
    }

    /// Encodes some of a dispatch's groups.
    ///
    /// # Safety
    /// As for [`LaunchResources::encode`]. The dispatch is the launch's and is sliceable, and the slice is part of it.
    pub unsafe fn encode_slice(
        &self,
        encoder: &mut Encoder<'_, impl Tracker>,
        launch: &Launch<'_>,
        dispatch: &Dispatch<'_>,
        slice: Slice,
    ) -> Result<()> {
        // An empty dispatch binds and pushes everything, which spares whole ones a test for a base.
        let empty = Launch { dispatches: &[Dispatch { groups: [0; 3], ..*dispatch }], ..*launch };
        // SAFETY: the caller's contract.
        unsafe {
            self.encode(encoder, &empty)?;
            encoder.dispatch_slice(slice);
        }
        Ok(())
    }
}

/// Binds exactly the bytes that are touched, which must start at an aligned offset, or an image's raw view.
fn describe(used: &Use<'_>) -> (vk::DescriptorType, Descriptor) {
    match used {
        Use::Block(block, range, _) => {
            let info = vk::DescriptorBufferInfo {
                buffer: block.raw,
                offset: range.start,
                range: range.end - range.start,
            };
            (vk::DescriptorType::STORAGE_BUFFER, Descriptor::Buffer(info))
        }
        Use::Texture(texture, _) => {
            (vk::DescriptorType::STORAGE_IMAGE, Descriptor::Image(IN_GENERAL_LAYOUT.image_view(texture.bits)))
        }
    }
}

/// Runs one of our shaders over `items` pieces of work. Each has one caller, which passes what it declares.
pub(crate) fn run_shader(
    encoder: &mut Encoder<'_, impl Tracker>,
    shader: Shader,
    bindings: &[Use<'_>],
    arguments: &[u8],
    items: u64,
) -> Result<()> {
    encoder.prepare(bindings, Access::NONE);
    dispatch_shader(encoder, shader, bindings, arguments, items)
}

/// Like [`run_shader`], once all that the shader touches within its bindings has been prepared.
pub(super) fn dispatch_shader(
    encoder: &mut Encoder<'_, impl Tracker>,
    shader: Shader,
    bindings: &[Use<'_>],
    arguments: &[u8],
    items: u64,
) -> Result<()> {
    let (types, descriptors): (SmallVec<[_; 3]>, SmallVec<[_; 3]>) = bindings.iter().map(describe).unzip();
    let device = encoder.device();
    // SAFETY: these are the shader's own arguments and bindings.
    let (pipeline, group_size) =
        unsafe { encoder.context.shaders.get(device, shader, arguments.len() as u32, &types) }?;
    let max_groups = device.adapter.properties.max_group_count[0];
    let groups = [max_groups.min(items.div_ceil(group_size.into()) as u32), 1, 1];
    // SAFETY: likewise, and the shader keeps within its bindings.
    unsafe { dispatch(encoder, &Dispatch { pipeline: &pipeline, arguments, groups }, &descriptors) }
}

/// # Safety
/// The descriptors and arguments suit the pipeline, the groups are within the limits, and all that the shader
/// touches has been prepared.
#[inline]
unsafe fn dispatch(
    encoder: &mut Encoder<'_, impl Tracker>,
    dispatch: &Dispatch<'_>,
    descriptors: &[Descriptor],
) -> Result<()> {
    let pipeline = &dispatch.pipeline.0;
    encoder.bind_pipeline(pipeline);
    if !descriptors.is_empty() {
        // SAFETY: the caller's contract.
        unsafe { bind_descriptors(encoder, pipeline, descriptors) }?;
    }
    let (mut pushed, overflow) = dispatch.arguments.split_at(pipeline.push_bytes);
    let mut patched;
    if let Some(at) = pipeline.overflow_address_at {
        let scratch = encoder.scratch_with(overflow)?;
        patched = SmallVec::<[u8; 256]>::from_slice(pushed);
        patched[at..at + 8].copy_from_slice(&(scratch.block.address + scratch.offset).to_ne_bytes());
        pushed = &patched;
    }
    // SAFETY: likewise.
    unsafe { encoder.dispatch(pipeline, pushed, dispatch.groups) };
    Ok(())
}

/// # Safety
/// Each descriptor suits its binding, and names a resource that the command buffer holds.
unsafe fn bind_descriptors(
    encoder: &mut Encoder<'_, impl Tracker>,
    pipeline: &Compiled,
    descriptors: &[Descriptor],
) -> Result<()> {
    let set = encoder.descriptor_set(pipeline)?;
    let writes: SmallVec<[_; 4]> = (0..)
        .zip(descriptors.iter().zip(&pipeline.bindings))
        .map(|(binding, (descriptor, &kind))| {
            let write =
                vk::WriteDescriptorSet::default().dst_set(set).dst_binding(binding).descriptor_type(kind);
            match descriptor {
                Descriptor::Image(info) => write.image_info(slice::from_ref(info)),
                Descriptor::Texels(view) => write.texel_buffer_view(slice::from_ref(view)),
                Descriptor::Buffer(info) => write.buffer_info(slice::from_ref(info)),
            }
        })
        .collect();
    // SAFETY: the set is new and has the pipeline's layout, and the caller vouches for the descriptors.
    unsafe {
        encoder.device().raw.update_descriptor_sets(&writes, &[]);
        encoder.append(|list| list.bind_descriptors(pipeline, set));
    }
    Ok(())
}
