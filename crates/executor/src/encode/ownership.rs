//! Passing external memory between our queue family and its other users.

use std::slice;

use ash::vk;

use super::{
    encoder::Encoder,
    tracker::{Tracker, Use},
    work::{Access, Resource},
};
use crate::memory::{ALL_LAYERS, Image, Pixels};

pub(crate) struct OwnershipTransfer<'a> {
    used: Use<'a>,
    other_family: u32,
    is_acquire: bool,
}

impl<'a> OwnershipTransfer<'a> {
    /// `None` if the resource has no other users.
    pub fn new(resource: Resource<'a>, is_acquire: bool) -> Option<Self> {
        let (used, other_family) = match resource {
            Resource::Buffer(buffer) => (
                Use::Block(buffer.block(), 0..buffer.size(), Access::READ_WRITE),
                buffer.block().other_family?,
            ),
            Resource::Image(Image(Pixels::Texture(texture))) => {
                (Use::Texture(texture, Access::READ_WRITE), texture.other_family?)
            }
            Resource::Image(_) => return None,
        };
        Some(OwnershipTransfer { used, other_family, is_acquire })
    }

    /// The barrier covers all memory, because two imports may be of the same.
    pub fn encode(&self, encoder: &mut Encoder<'_, impl Tracker>) {
        let (own, other) = (encoder.device().adapter.queue_family, self.other_family);
        let (from, to) = if self.is_acquire { (other, own) } else { (own, other) };
        let commands = encoder.prepare_raw(slice::from_ref(&self.used), Access::NONE);
        let (before, after) =
            (vk::AccessFlags::MEMORY_WRITE, vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE);
        let memory = [vk::MemoryBarrier::default().src_access_mask(before).dst_access_mask(after)];
        let (mut buffer, mut image) = (None, None);
        match self.used {
            Use::Block(block, ..) => {
                buffer = Some(
                    vk::BufferMemoryBarrier::default()
                        .src_access_mask(before)
                        .dst_access_mask(after)
                        .src_queue_family_index(from)
                        .dst_queue_family_index(to)
                        .buffer(block.raw)
                        .size(vk::WHOLE_SIZE),
                )
            }
            Use::Texture(texture, _) => {
                image = Some(
                    vk::ImageMemoryBarrier::default()
                        .src_access_mask(before)
                        .dst_access_mask(after)
                        .src_queue_family_index(from)
                        .dst_queue_family_index(to)
                        .old_layout(vk::ImageLayout::GENERAL)
                        .new_layout(vk::ImageLayout::GENERAL)
                        .image(texture.raw)
                        .subresource_range(ALL_LAYERS),
                )
            }
        }
        let (all, flags) = (vk::PipelineStageFlags::ALL_COMMANDS, vk::DependencyFlags::empty());
        // SAFETY: the command buffer is recording and holds the resource, and one of the families is the queue's.
        unsafe {
            encoder.device().raw.cmd_pipeline_barrier(
                commands,
                all,
                all,
                flags,
                &memory,
                buffer.as_slice(),
                image.as_slice(),
            )
        };
    }
}
