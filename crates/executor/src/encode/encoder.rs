//! What every command needs on its way into a command buffer: barriers, resources that last, and scratch memory.

use std::sync::Arc;

use ash::vk;

use super::{
    command_buffer::{CommandBuffer, Target},
    command_list::CommandList,
    hazard::{Direction, Hazards},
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
    hazards: &'a mut Hazards,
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
    /// `hazards` are those of the commands which run just before these.
    ///
    /// # Safety
    /// The command buffer is the context's device's and is recording, and the caller has its pool while this lives.
    #[inline]
    pub unsafe fn new(
        context: &'static Context,
        commands: &'a mut CommandBuffer,
        hazards: &'a mut Hazards,
        tracker: T,
    ) -> Self {
        Encoder { context, commands, hazards, tracker }
    }

    pub fn device(&self) -> &'static LogicalDevice {
        self.context.device
    }

    pub fn tracker(&self) -> &T {
        &self.tracker
    }

    /// The Vulkan command buffer, which is recording, for a command that a list cannot hold. Later commands stay
    /// behind it. One that touches memory has [`Encoder::prepare_raw`].
    pub fn raw(&mut self) -> vk::CommandBuffer {
        // SAFETY: the contract of `new`.
        unsafe { self.commands.direct() }
    }

    /// The wave of the last command.
    pub fn wave(&self) -> u64 {
        self.hazards.current()
    }

    /// From now on, lets each command join the earliest wave that it can.
    pub fn interleave(&mut self) {
        self.commands.interleaves = true;
    }

    pub fn interleaves(&self) -> bool {
        self.commands.interleaves
    }

    /// Whether the command buffer has a dispatch, and a command would need no barrier.
    pub(super) fn can_overlap_a_dispatch(&mut self, uses: &[Use<'_>]) -> bool {
        self.commands.bound != vk::Pipeline::null() && self.conflict(uses) < self.hazards.latest()
    }

    #[inline]
    fn barrier(&mut self) {
        self.commands.target = Target::End;
        // SAFETY: the contract of `new`.
        unsafe { self.commands.append(|list| list.barrier(false)) };
        self.hazards.start_wave();
    }

    /// Keeps the next command from overlapping any earlier one.
    pub fn serialize(&mut self) {
        if self.hazards.unnamed_conflict(Access::WRITE) == self.hazards.latest() {
            self.barrier();
        }
    }

    /// The last wave that conflicts with some uses.
    #[inline]
    fn conflict(&mut self, uses: &[Use<'_>]) -> u64 {
        let conflict = |used: &Use<'_>| {
            let (_, range, access) = used.parts();
            self.tracker.with_usage(used, |usage| self.hazards.conflict(usage, &range, access))
        };
        uses.iter().map(conflict).fold(0, u64::max)
    }

    /// Comes before each command of a list, or group of independent ones: chooses a wave for it after what it
    /// conflicts with, and holds its resources.
    #[inline]
    pub(super) fn prepare(&mut self, uses: &[Use<'_>], unnamed: Access) {
        self.prepare_in_wave(uses, unnamed, None);
    }

    /// Likewise for a shader's copy across the bus.
    pub(super) fn prepare_crossing(&mut self, uses: &[Use<'_>], direction: Direction) {
        self.prepare_in_wave(uses, Access::NONE, Some(direction));
    }

    /// Likewise for a command that a list cannot hold. Returns [`Encoder::raw`].
    pub(super) fn prepare_raw(&mut self, uses: &[Use<'_>], unnamed: Access) -> vk::CommandBuffer {
        self.raw();
        self.prepare(uses, unnamed);
        self.raw()
    }

    #[inline]
    fn prepare_in_wave(&mut self, uses: &[Use<'_>], mut unnamed: Access, crossing: Option<Direction>) {
        self.commands.writes_host_memory |= unnamed.write;
        for used in uses {
            match used {
                Use::Block(block, _, access) if block.host_address.is_some() => {
                    self.commands.writes_host_memory |= access.write;
                    unnamed.add(used.aliased());
                }
                Use::Block(..) => {}
                // A change of layout may have to come first, which no list holds.
                Use::Texture(..) => _ = self.raw(),
            }
        }
        let on_bus = crossing.map_or(0, |direction| self.hazards.bus_conflict(direction));
        let conflict = self.conflict(uses).max(self.hazards.unnamed_conflict(unnamed)).max(on_bus);
        if conflict == self.hazards.latest() {
            self.barrier();
        }
        let latest = self.hazards.latest();
        let oldest = latest - self.commands.earlier_waves();
        let wave = if self.commands.interleaves { oldest.max(conflict + 1) } else { latest };
        self.commands.aim(latest - wave, crossing.is_some());

        crossing.into_iter().for_each(|direction| self.hazards.note_bus(direction, wave));
        self.hazards.note_unnamed(unnamed, wave);
        self.tracker.note_unnamed(unnamed);
        for used in uses {
            let (_, range, access) = used.parts();
            self.tracker.with_usage(used, |usage| self.hazards.note(usage, &range, access, wave, oldest));
            let is_first_use = self.tracker.hold(used, &mut self.commands.resources);
            if let (true, Use::Texture(texture, _)) = (is_first_use, used) {
                self.enter_general_layout(texture);
            }
        }
    }

    /// Adds a command that is not a plain launch's, to the wave that was prepared.
    ///
    /// # Safety
    /// The command is valid, and all that it touches has been prepared.
    pub(super) unsafe fn append(&mut self, command: impl FnOnce(&mut CommandList)) {
        self.commands.is_direct = true;
        // SAFETY: the contract of `new`, and the caller's.
        unsafe { self.commands.append(command) };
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
        let is_new = self.commands.bound != pipeline.raw;
        if is_new {
            self.commands.bound = pipeline.raw;
            self.commands.resources.push(pipeline.clone());
        }
        // Interleaved commands have other neighbours in the end.
        if is_new || self.commands.interleaves {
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
    use crate::{Device, Mask, device::CommandPool, encode::tracker::ReplayTracker};

    /// No result would show a missing barrier on a driver that runs one command at a time. So this gives the outline of
    /// the list that some work makes.
    fn outline(device: &'static Device, work: impl FnOnce(&mut Encoder<'_, &mut ReplayTracker>)) -> String {
        let context = device.streams().unwrap().context;
        let mut pool = CommandPool::resettable(context.device).unwrap();
        let mut commands = CommandBuffer::new(&mut pool, vk::CommandBufferLevel::PRIMARY).unwrap();
        let (mut hazards, mut tracker) = (Hazards::default(), ReplayTracker::default());
        // SAFETY: the command buffer is new, and the pool is this call's.
        work(&mut unsafe {
            commands.begin(&Default::default()).unwrap();
            Encoder::new(context, &mut commands, &mut hazards, &mut tracker)
        });
        commands.stop_interleaving();
        commands.list.outline()
    }

    /// Adds a command that stands in an outline as a number.
    fn add(
        encoder: &mut Encoder<'_, &mut ReplayTracker>,
        number: u32,
        used: Use<'_>,
        crossing: Option<Direction>,
    ) {
        encoder.prepare_in_wave(&[used], Access::NONE, crossing);
        // SAFETY: the list is never written.
        unsafe { encoder.commands.append(|list| list.fill(vk::Buffer::null(), 0, 4, number)) };
    }

    #[test]
    fn imports_of_the_same_memory_conflict() {
        let (device, mut bytes) = (crate::devices(Mask::default())[0], [0u8; 64]);
        if device.streams().unwrap().device().adapter.host_import_page.is_none() {
            return eprintln!("the device does not import host memory");
        }
        // SAFETY: the memory outlasts the buffers.
        let imports =
            [(); 2].map(|()| unsafe { device.import_host_memory(bytes.as_mut_ptr(), 64) }.unwrap().0);
        let separate = [(); 2].map(|()| device.create_buffer(64, Memory::Host).unwrap());
        for (buffers, accesses, expected) in [
            (&imports, [Access::WRITE, Access::READ], "0 | 1"),
            (&imports, [Access::READ, Access::WRITE], "0 | 1"),
            (&imports, [Access::READ, Access::READ], "0 1"),
            (&separate, [Access::WRITE, Access::READ], "0 1"),
        ] {
            let both = |encoder: &mut Encoder<'_, &mut ReplayTracker>| {
                for ((buffer, access), number) in buffers.iter().zip(accesses).zip(0..) {
                    add(encoder, number, Use::Block(buffer.block(), 0..buffer.size(), access), None);
                }
            };
            assert_eq!(outline(device, both), expected, "{accesses:?}");
        }
    }

    /// The outline of three chains of three commands, each on a part of one buffer. The tens number the chains.
    fn chains(interleaves: bool, crossings: [Option<Direction>; 3]) -> String {
        let device = crate::devices(Mask::default())[0];
        let buffer = device.create_buffer(64, Memory::Device).unwrap();
        outline(device, |encoder| {
            for chain in 1..=3 {
                let part = Use::Block(buffer.block(), 8 * chain..8 * chain + 8, Access::READ_WRITE);
                for (step, crossing) in (1..).zip(crossings) {
                    add(encoder, 10 * chain as u32 + step, part.clone(), crossing);
                }
                // A second chain is the first sign that there are several.
                if interleaves {
                    encoder.interleave();
                }
            }
        })
    }

    #[test]
    fn chains_share_their_waves_only_if_they_interleave() {
        assert_eq!(chains(false, [None; 3]), "11 | 12 | 13 21 | 22 | 23 31 | 32 | 33");
        assert_eq!(chains(true, [None; 3]), "11 21 31 | 12 22 32 | 13 23 33");
    }

    #[test]
    fn copies_across_the_bus_form_a_pipeline_and_start_before_kernels() {
        let pipeline = chains(true, [Some(Direction::Upload), None, Some(Direction::Download)]);
        assert_eq!(pipeline, "11 | 21 12 | 13 31 22 | 23 32 | 33");
    }
}
