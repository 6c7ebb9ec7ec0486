//! Recording dispatches.

use std::{slice, sync::atomic::Ordering::Relaxed};

use ash::vk;
use smallvec::SmallVec;

use crate::{
    Dispatch, Error, Launch, Pipeline, Result,
    image::Pixels,
    recorder::{Job, Recorder, Then, Touch},
};

/// What one binding refers to.
pub(crate) enum Descriptor {
    Image(vk::DescriptorImageInfo),
    Texels(vk::BufferView),
    Buffer(vk::DescriptorBufferInfo),
}

impl Descriptor {
    pub fn image(view: vk::ImageView) -> Descriptor {
        Descriptor::Image(
            vk::DescriptorImageInfo::default().image_view(view).image_layout(vk::ImageLayout::GENERAL),
        )
    }

    fn of_image(pixels: &Pixels, kind: vk::DescriptorType) -> Result<Descriptor> {
        let image = |view| (view != vk::ImageView::null()).then(|| Descriptor::image(view));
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

impl Job {
    pub fn launch(&mut self, launch: &Launch<'_>) -> Result<()> {
        let Some(first) = launch.dispatches.first() else { return Ok(()) };
        let bindings = &first.pipeline.0.bindings;
        let max_groups = self.gpu.physical.properties.max_group_count;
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
        let mut touches = SmallVec::<[Touch<'_>; 12]>::new();
        for used in launch.buffers {
            let range = used.offset..used.offset.saturating_add(used.size);
            touches.push(Touch::Block(used.buffer.block(), range, used.access));
        }
        let mut descriptors = SmallVec::<[Descriptor; 4]>::new();
        for (used, &kind) in launch.images.iter().zip(bindings) {
            descriptors.push(Descriptor::of_image(&used.image.0, kind)?);
            touches.push(match &used.image.0 {
                Pixels::Texture(texture) => Touch::Texture(texture, used.access),
                Pixels::Buffer(view) => {
                    Touch::Block(view.buffer.block(), view.offset..view.offset + view.bytes, used.access)
                }
            });
        }
        let record = |recorder: &mut Recorder<'_>, dispatches: &[Dispatch<'_>]| {
            recorder.prepare(&touches, launch.other_memory);
            for used in launch.images {
                if let Pixels::Buffer(view) = &used.image.0 {
                    recorder.batch().resources.push(view.clone());
                }
            }
            dispatches.iter().try_for_each(|dispatch| recorder.dispatch(dispatch, &descriptors))
        };
        // Programs tune themselves by a launch's time, so an empty dispatch does any compiling beforehand.
        if self.is_timed() {
            for dispatch in launch.dispatches {
                if dispatch.pipeline.0.unfinished.swap(false, Relaxed) {
                    let empty = [Dispatch { groups: [0; 3], ..*dispatch }];
                    Job::new(self.gpu, false).step(Then::DONE, |recorder| record(recorder, &empty))?;
                }
            }
        }
        self.step(Then::DONE, |recorder| record(recorder, launch.dispatches))
    }
}

impl Recorder<'_> {
    /// Records a dispatch whose resources have been prepared.
    pub fn dispatch(&mut self, dispatch: &Dispatch<'_>, descriptors: &[Descriptor]) -> Result<()> {
        let (gpu, pipeline) = (self.gpu, &dispatch.pipeline.0);
        if self.state.bound != pipeline.raw {
            self.state.bound = pipeline.raw;
            self.batch().resources.push(pipeline.clone());
            self.batch().append(gpu, |script| script.bind(pipeline));
        }
        if !descriptors.is_empty() {
            self.bind(dispatch.pipeline, descriptors)?;
        }
        let (mut pushed, overflow) = dispatch.arguments.split_at(pipeline.push_bytes);
        let mut patched;
        if let Some(at) = pipeline.overflow_address_at {
            let scratch = self.scratch_with(overflow)?;
            patched = SmallVec::<[u8; 256]>::from_slice(pushed);
            patched[at..at + 8].copy_from_slice(&(scratch.block.address + scratch.offset).to_ne_bytes());
            pushed = &patched;
        }
        self.batch().append(gpu, |script| script.dispatch(pipeline, pushed, dispatch.groups));
        Ok(())
    }

    fn bind(&mut self, pipeline: &Pipeline, descriptors: &[Descriptor]) -> Result<()> {
        let (gpu, commands, pipeline) = (self.gpu, self.commands(), &pipeline.0);
        let set = self.batch().descriptor_set(gpu, pipeline.set_layout, descriptors.len() as u32)?;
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
        let point = vk::PipelineBindPoint::COMPUTE;
        // SAFETY: the set is new and has the pipeline's layout, and each descriptor suits its binding.
        unsafe {
            gpu.raw.update_descriptor_sets(&writes, &[]);
            gpu.raw.cmd_bind_descriptor_sets(commands, point, pipeline.layout, 0, &[set], &[]);
        }
        Ok(())
    }
}
