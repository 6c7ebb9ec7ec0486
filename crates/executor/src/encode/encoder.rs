//! What every command needs on its way into a command buffer: barriers, resources that last, and scratch memory.

use std::sync::Arc;

use ash::vk;

use super::{
    command_buffer::CommandBuffer,
    hazard::Epoch,
    load::Slice,
    shaders::ShaderCache,
    tracker::{Tracker, Use},
    work::Access,
};
use crate::{
    device::{Compiled, LogicalDevice},
    error::Result,
    host::KIB,
    memory::{ALL_LAYERS, Block, Heap, Lease, Memory, Texture},
};

/// The most that [`Encoder::scratch`] is meant for.
pub(crate) const SMALL_BYTES: u64 = 64 * KIB;
const SCRATCH_BYTES: u64 = 256 * KIB;

/// What all of a device's encoders share.
pub(crate) struct Context {
    pub device: &'static LogicalDevice,
    pub heap: Heap,
    pub(super) shaders: ShaderCache,
}

impl Context {
    pub fn new(device: &'static LogicalDevice) -> Result<Context> {
        Ok(Context { device, heap: Heap::new(device)?, shaders: ShaderCache::default() })
    }
}

/// The right to add to a command buffer.
pub(crate) struct Encoder<'a, T> {
    pub(super) context: &'static Context,
    commands: &'a mut CommandBuffer,
    epoch: &'a mut Epoch,
    tracker: T,
}

/// Host memory that lasts as long as a command buffer.
pub(crate) struct Scratch {
    pub block: Arc<Block>,
    pub offset: u64,
    pub host_address: u64,
}

/// Device memory that a copy or fill uses along the way.
pub(super) struct Temporary {
    pub block: Arc<Block>,
    _lease: Option<Lease>,
}

impl<'a, T: Tracker> Encoder<'a, T> {
    /// `epoch` is that of the commands which run just before these.
    ///
    /// # Safety
    /// The command buffer is the context's device's and is recording, and the caller has its pool while this lives.
    #[inline]
    pub unsafe fn new(
        context: &'static Context,
        commands: &'a mut CommandBuffer,
        epoch: &'a mut Epoch,
        tracker: T,
    ) -> Self {
        Encoder { context, commands, epoch, tracker }
    }

    pub fn device(&self) -> &'static LogicalDevice {
        self.context.device
    }

    /// The Vulkan command buffer, which is recording, for a command that a list cannot hold.
    pub fn raw(&mut self) -> vk::CommandBuffer {
        // SAFETY: the contract of `new`.
        unsafe { self.commands.direct() }
    }

    #[inline]
    fn barrier(&mut self) {
        // SAFETY: the contract of `new`.
        unsafe { self.commands.append(|list| list.barrier(false)) };
        self.epoch.advance();
    }

    /// Keeps the next command from overlapping any earlier one.
    pub fn serialize(&mut self) {
        if self.epoch.conflicts_unnamed(Access::WRITE) {
            self.barrier();
        }
    }

    /// Comes before each Vulkan command, or group of independent ones: orders it after what it conflicts
    /// with, and holds its resources.
    pub(super) fn prepare(&mut self, uses: &[Use<'_>], mut unnamed: Access) {
        let mut writes_host_memory = unnamed.write;
        for used in uses {
            if let Use::Block(block, _, access) = used
                && block.host_address.is_some()
            {
                writes_host_memory |= access.write;
                // Other imports may have the same bytes under another name.
                if block.is_host_import() {
                    unnamed.add(*access);
                }
            }
        }
        self.commands.writes_host_memory |= writes_host_memory;
        let conflicts = |used: &Use<'_>| {
            let (_, range, access) = used.parts();
            self.tracker.with_usage(used, |usage| self.epoch.conflicts(usage, &range, access))
        };
        if self.epoch.conflicts_unnamed(unnamed) || uses.iter().any(conflicts) {
            self.barrier();
        }
        self.epoch.note_unnamed(unnamed);
        self.tracker.note_unnamed(unnamed);
        for used in uses {
            let (_, range, access) = used.parts();
            self.tracker.with_usage(used, |usage| self.epoch.note(usage, &range, access));
            let is_first_use = self.tracker.hold(used, &mut self.commands.resources);
            if let (true, Use::Texture(texture, _)) = (is_first_use, used) {
                self.enter_general_layout(texture);
            }
        }
    }

    fn enter_general_layout(&mut self, texture: &Texture) {
        // An imported image arrives in that layout, and this would discard its contents.
        if texture.other_family.is_some() {
            return;
        }
        let images = [vk::ImageMemoryBarrier::default()
            .dst_access_mask(vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE)
            .new_layout(vk::ImageLayout::GENERAL)
            .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
            .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
            .image(texture.raw)
            .subresource_range(ALL_LAYERS)];
        let earlier = vk::PipelineStageFlags::TOP_OF_PIPE;
        let later = vk::PipelineStageFlags::COMPUTE_SHADER | vk::PipelineStageFlags::TRANSFER;
        let (commands, flags) = (self.raw(), vk::DependencyFlags::empty());
        // SAFETY: the command buffer is recording, and no command has used the image.
        unsafe { self.device().raw.cmd_pipeline_barrier(commands, earlier, later, flags, &[], &[], &images) };
    }

    #[inline]
    pub(super) fn bind_pipeline(&mut self, pipeline: &Arc<Compiled>) {
        if self.commands.bound != pipeline.raw {
            self.commands.bound = pipeline.raw;
            self.commands.resources.push(pipeline.clone());
            // SAFETY: the contract of `new`.
            unsafe { self.commands.append(|list| list.bind(pipeline)) };
        }
    }

    /// Follows a secondary command buffer, which leaves nothing bound.
    pub(super) fn forget_pipeline(&mut self) {
        self.commands.bound = vk::Pipeline::null();
    }

    /// A descriptor set that lasts as long as the command buffer.
    pub(super) fn descriptor_set(&mut self, pipeline: &Compiled) -> Result<vk::DescriptorSet> {
        self.commands.descriptors.allocate(pipeline)
    }

    /// # Safety
    /// The pipeline and its descriptors are bound, `pushed` fills its range, the counts are within the limits, and
    /// all that the shader touches has been prepared.
    #[inline]
    pub(super) unsafe fn dispatch(&mut self, pipeline: &Compiled, pushed: &[u8], groups: [u32; 3]) {
        // SAFETY: the contract of `new`.
        unsafe { self.commands.append(|list| list.dispatch(pipeline, pushed, groups)) };
    }

    /// # Safety
    /// It follows a dispatch of a sliceable pipeline, whose bindings and constants it takes. The slice is within the
    /// limits.
    pub(super) unsafe fn dispatch_slice(&mut self, slice: Slice) {
        // SAFETY: the contract of `new`.
        unsafe { self.commands.append(|list| list.dispatch_slice(slice)) };
    }

    /// Keeps something alive until the command buffer has run.
    pub fn hold(&mut self, resource: Arc<dyn Send + Sync>) {
        self.commands.resources.push(resource);
    }

    /// Likewise for staging memory, which is counted.
    pub fn hold_staging(&mut self, staging: Lease) {
        self.commands.staged_bytes += staging.block().capacity;
        self.commands.staging.push(staging);
    }

    /// Device memory for the command being encoded.
    pub(super) fn temporary(&mut self, size: u64) -> Result<Temporary> {
        let lease = Lease::new(&self.context.heap, size, Memory::Device)?;
        Ok(Temporary { block: lease.block().clone(), _lease: self.tracker.keep_temporary(lease) })
    }

    /// Fresh host memory that lasts as long as the command buffer, aligned for any argument or pixel.
    pub fn scratch(&mut self, size: u64) -> Result<Scratch> {
        let fits = |(lease, used): &(Lease, u64)| used + size <= lease.block().capacity;
        if !self.commands.scratch.as_ref().is_some_and(fits) {
            let lease = Lease::new(&self.context.heap, SCRATCH_BYTES.max(size), Memory::Host)?;
            self.commands.staged_bytes += lease.block().capacity;
            self.commands.staging.extend(self.commands.scratch.replace((lease, 0)).map(|(full, _)| full));
        }
        let (lease, used) = self.commands.scratch.as_mut().expect("it was just made");
        let offset = *used;
        *used += size.next_multiple_of(128);
        Ok(Scratch { block: lease.block().clone(), offset, host_address: lease.host_address() + offset })
    }

    /// Scratch memory with these contents.
    pub fn scratch_with(&mut self, bytes: &[u8]) -> Result<Scratch> {
        let scratch = self.scratch(bytes.len() as u64)?;
        // SAFETY: the scratch memory is this long, and nothing else refers to it.
        unsafe { (scratch.host_address as *mut u8).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        Ok(scratch)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{device::CommandPool, encode::tracker::ReplayTracker};

    /// No result would show a missing barrier on a driver that runs one command at a time.
    #[test]
    fn imports_of_the_same_memory_conflict() {
        let (device, mut bytes) = (crate::devices(crate::Mask::default())[0], [0u8; 64]);
        let context = device.stream().unwrap().context;
        if context.device.adapter.host_import_page.is_none() {
            return eprintln!("the device does not import host memory");
        }
        // SAFETY: the memory outlasts the buffers.
        let imports =
            [(); 2].map(|()| unsafe { device.import_host_memory(bytes.as_mut_ptr(), 64) }.unwrap().0);
        let separate = [(); 2].map(|()| device.create_buffer(64, Memory::Host).unwrap());
        let mut pool = CommandPool::resettable(context.device).unwrap();
        for (buffers, accesses, barriers) in [
            (&imports, [Access::WRITE, Access::READ], 1),
            (&imports, [Access::READ, Access::WRITE], 1),
            (&imports, [Access::READ, Access::READ], 0),
            (&separate, [Access::WRITE, Access::READ], 0),
        ] {
            let mut commands = CommandBuffer::new(&mut pool, vk::CommandBufferLevel::PRIMARY).unwrap();
            let (mut epoch, mut tracker) = (Epoch::default(), ReplayTracker::default());
            // SAFETY: the command buffer is new, and the pool is this test's.
            let mut encoder = unsafe {
                commands.begin(&Default::default()).unwrap();
                Encoder::new(context, &mut commands, &mut epoch, &mut tracker)
            };
            for (buffer, access) in buffers.iter().zip(accesses) {
                encoder.prepare(&[Use::Block(buffer.block(), 0..buffer.size(), access)], Access::NONE);
            }
            assert_eq!(commands.list.len(), barriers, "{accesses:?}");
        }
    }
}
