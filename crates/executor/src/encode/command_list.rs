//! Commands that have yet to be written to a command buffer.
//!
//! A driver can take longer to record a launch than all the rest of the enqueue call. So a batch that has
//! nothing but launches keeps them in a list, which another thread can write, and which need not be written
//! at all if it repeats a recent one. A list can also take commands into its earlier waves.

use std::mem;

use ash::vk;
use smallvec::SmallVec;

use super::load::Slice;
use crate::{
    device::{Compiled, LogicalDevice},
    error::Result,
};

#[derive(Clone, Copy, PartialEq)]
enum Op {
    Barrier {
        host: bool,
    },
    /// The id tells a pipeline from an earlier one that had the same handle.
    Bind {
        pipeline: vk::Pipeline,
        id: u64,
    },
    Dispatch {
        layout: vk::PipelineLayout,
        push_bytes: u32,
        groups: [u32; 3],
    },
    /// With the constants of the dispatch before it.
    DispatchSlice(Slice),
    Timestamp {
        queries: vk::QueryPool,
        query: u32,
    },
    BindDescriptors {
        layout: vk::PipelineLayout,
        set: vk::DescriptorSet,
    },
    Fill {
        buffer: vk::Buffer,
        offset: u64,
        size: u64,
        word: u32,
    },
    Update {
        buffer: vk::Buffer,
        offset: u64,
        bytes: u32,
    },
    /// Its data is each row's source offset, destination offset and size.
    Copy {
        from: vk::Buffer,
        to: vk::Buffer,
        bytes: u32,
    },
}

type Row = [u64; 3];

/// Commands for a wave of another list. They have no barriers.
#[derive(Default)]
pub(super) struct Additions {
    pub front: CommandList,
    pub back: CommandList,
}

#[derive(Default, PartialEq)]
pub(crate) struct CommandList {
    ops: Vec<Op>,
    /// The data of each command in turn, such as a dispatch's push constants.
    data: Vec<u8>,
    barriers: usize,
}

impl CommandList {
    pub fn barrier(&mut self, host: bool) {
        self.ops.push(Op::Barrier { host });
        self.barriers += 1;
    }

    #[inline]
    pub(super) fn barriers(&self) -> usize {
        self.barriers
    }

    pub fn bind(&mut self, pipeline: &Compiled) {
        self.ops.push(Op::Bind { pipeline: pipeline.raw, id: pipeline.id });
    }

    #[inline]
    pub fn dispatch(&mut self, pipeline: &Compiled, pushed: &[u8], groups: [u32; 3]) {
        self.ops.push(Op::Dispatch { layout: pipeline.layout, push_bytes: pushed.len() as u32, groups });
        self.data.extend_from_slice(pushed);
    }

    pub fn dispatch_slice(&mut self, slice: Slice) {
        self.ops.push(Op::DispatchSlice(slice));
    }

    /// Writes the time at which all earlier commands are done, to a query that has been reset.
    pub fn timestamp(&mut self, queries: vk::QueryPool, query: u32) {
        self.ops.push(Op::Timestamp { queries, query });
    }

    pub(super) fn bind_descriptors(&mut self, pipeline: &Compiled, set: vk::DescriptorSet) {
        self.ops.push(Op::BindDescriptors { layout: pipeline.layout, set });
    }

    pub fn fill(&mut self, buffer: vk::Buffer, offset: u64, size: u64, word: u32) {
        self.ops.push(Op::Fill { buffer, offset, size, word });
    }

    pub(super) fn update(&mut self, buffer: vk::Buffer, offset: u64, bytes: &[u8]) {
        self.ops.push(Op::Update { buffer, offset, bytes: bytes.len() as u32 });
        self.data.extend_from_slice(bytes);
    }

    /// Copies rows, each given as its source offset, destination offset and size.
    pub(super) fn copy(&mut self, from: vk::Buffer, to: vk::Buffer, rows: impl Iterator<Item = Row>) {
        let start = self.data.len();
        rows.for_each(|row| self.data.extend_from_slice(bytemuck::bytes_of(&row)));
        self.ops.push(Op::Copy { from, to, bytes: (self.data.len() - start) as u32 });
    }

    /// Each command with its data.
    fn commands(&self) -> impl Iterator<Item = (Op, &[u8])> {
        let mut rest = &self.data[..];
        self.ops.iter().map(move |&op| {
            let bytes = match op {
                Op::Dispatch { push_bytes: bytes, .. }
                | Op::Update { bytes, .. }
                | Op::Copy { bytes, .. } => bytes,
                _ => 0,
            };
            (op, rest.split_off(..bytes as usize).expect("each command added its data"))
        })
    }

    /// Takes in the additions to each wave in turn. Every list binds a pipeline before its first dispatch.
    pub(super) fn merge(&mut self, additions: &[Additions]) {
        let own = mem::take(self);
        let (mut bound, mut wanted) = (None, None);
        let mut push = |(op, data): (Op, &[u8]), wanted: &mut Option<Op>| {
            match op {
                Op::Bind { .. } => return *wanted = Some(op),
                Op::Dispatch { .. } if bound != *wanted => {
                    bound = *wanted;
                    self.ops.extend(bound);
                }
                _ => {}
            }
            self.ops.push(op);
            self.data.extend_from_slice(data);
        };
        let mut commands = own.commands().peekable();
        // A batch's opening timestamp comes before all its work.
        while let Some(stamp) = commands.next_if(|(op, _)| matches!(op, Op::Timestamp { .. })) {
            push(stamp, &mut None);
        }
        for wave in 0..=own.barriers {
            let (added, mut wanted_by_added) = (additions.get(wave), None);
            for command in added.iter().flat_map(|added| added.front.commands()) {
                push(command, &mut wanted_by_added);
            }
            while let Some(command) = commands.next_if(|(op, _)| !matches!(op, Op::Barrier { .. })) {
                push(command, &mut wanted);
            }
            for command in added.iter().flat_map(|added| added.back.commands()).chain(commands.next()) {
                push(command, &mut wanted_by_added);
            }
        }
        self.barriers = own.barriers;
    }

    pub fn len(&self) -> usize {
        self.ops.len()
    }

    /// Becomes a copy of another, in the memory that it has.
    pub fn copy_from(&mut self, other: &CommandList) {
        self.ops.clone_from(&other.ops);
        self.data.clone_from(&other.data);
        self.barriers = other.barriers;
    }

    pub fn clear(&mut self) {
        self.ops.clear();
        self.data.clear();
        self.barriers = 0;
    }

    /// # Safety
    /// The command buffer is recording, the caller has its pool, and all that the list names is alive.
    pub unsafe fn write(&self, device: &LogicalDevice, commands: vk::CommandBuffer) {
        let (device, point) = (&device.raw, vk::PipelineBindPoint::COMPUTE);
        for (op, data) in self.commands() {
            match op {
                // SAFETY: the caller's contract.
                Op::Barrier { host } => unsafe { barrier(device, commands, host) },
                // SAFETY: the caller's contract.
                Op::Bind { pipeline, .. } => unsafe {
                    device.cmd_bind_pipeline(commands, point, pipeline);
                },
                Op::Dispatch { layout, groups: [x, y, z], .. } => {
                    // SAFETY: the constants fill the layout's range, the group counts are within the limits, and
                    // the submitter vouches for what the shader does.
                    unsafe {
                        if !data.is_empty() {
                            device.cmd_push_constants(
                                commands,
                                layout,
                                vk::ShaderStageFlags::COMPUTE,
                                0,
                                data,
                            );
                        }
                        device.cmd_dispatch(commands, x, y, z);
                    }
                }
                // SAFETY: the pipeline allows a base, and the slice is part of a grid that is within the limits.
                Op::DispatchSlice(Slice { first, groups: [x, y, z] }) => unsafe {
                    device.cmd_dispatch_base(commands, first[0], first[1], first[2], x, y, z);
                },
                // SAFETY: the caller's contract.
                Op::Timestamp { queries, query } => unsafe {
                    device.cmd_write_timestamp(
                        commands,
                        vk::PipelineStageFlags::BOTTOM_OF_PIPE,
                        queries,
                        query,
                    );
                },
                // SAFETY: the caller's contract.
                Op::BindDescriptors { layout, set } => unsafe {
                    device.cmd_bind_descriptor_sets(commands, point, layout, 0, &[set], &[]);
                },
                // SAFETY: the caller's contract.
                Op::Fill { buffer, offset, size, word } => unsafe {
                    device.cmd_fill_buffer(commands, buffer, offset, size, word);
                },
                // SAFETY: the caller's contract.
                Op::Update { buffer, offset, .. } => unsafe {
                    device.cmd_update_buffer(commands, buffer, offset, data);
                },
                Op::Copy { from, to, .. } => {
                    let rows = data.chunks_exact(size_of::<Row>()).map(bytemuck::pod_read_unaligned::<Row>);
                    let rows: SmallVec<[_; 4]> = rows
                        .map(|[src_offset, dst_offset, size]| vk::BufferCopy { src_offset, dst_offset, size })
                        .collect();
                    // SAFETY: the caller's contract.
                    unsafe { device.cmd_copy_buffer(commands, from, to, &rows) };
                }
            }
        }
    }

    /// Makes the list all that a command buffer holds.
    ///
    /// # Safety
    /// The command buffer is not pending, the caller has its pool, and all that the list names is alive.
    pub unsafe fn write_whole(
        &self,
        device: &LogicalDevice,
        commands: vk::CommandBuffer,
        usage: vk::CommandBufferUsageFlags,
    ) -> Result<()> {
        let info = vk::CommandBufferBeginInfo::default().flags(usage);
        // SAFETY: the caller's contract.
        unsafe {
            device.retry_on_oom(|| device.raw.begin_command_buffer(commands, &info))?;
            self.write(device, commands);
            Ok(device.raw.end_command_buffer(commands)?)
        }
    }
}

/// Orders later commands after earlier ones, and with `host` shows the host what they wrote.
///
/// # Safety
/// The command buffer is recording, and the caller has its pool.
unsafe fn barrier(device: &ash::Device, commands: vk::CommandBuffer, host: bool) {
    use vk::{AccessFlags as Accesses, PipelineStageFlags as Stages};
    let stages = Stages::COMPUTE_SHADER | Stages::TRANSFER;
    let writes = Accesses::SHADER_WRITE | Accesses::TRANSFER_WRITE;
    let (mut later, mut accesses) = (stages, writes | Accesses::SHADER_READ | Accesses::TRANSFER_READ);
    if host {
        later |= Stages::HOST;
        accesses |= Accesses::HOST_READ | Accesses::HOST_WRITE;
    }
    let memory = [vk::MemoryBarrier::default().src_access_mask(writes).dst_access_mask(accesses)];
    let flags = vk::DependencyFlags::empty();
    // SAFETY: the caller's contract, and each access belongs to one of the stages.
    unsafe { device.cmd_pipeline_barrier(commands, stages, later, flags, &memory, &[], &[]) };
}

#[cfg(test)]
impl CommandList {
    /// The list in brief: a fill's word, a dispatch's first group count, `b` for a bind and `|` for a barrier.
    pub(super) fn outline(&self) -> String {
        let brief = |op: &Op| match *op {
            Op::Barrier { .. } => "|".to_owned(),
            Op::Bind { id, .. } => format!("b{id}"),
            Op::Dispatch { groups: [number, ..], .. } | Op::Fill { word: number, .. } => number.to_string(),
            _ => "?".to_owned(),
        };
        self.ops.iter().map(brief).collect::<Vec<_>>().join(" ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Reads an outline. Each dispatch pushes its own number.
    fn list(outline: &str) -> CommandList {
        let mut list = CommandList::default();
        for word in outline.split_whitespace() {
            match (word.strip_prefix('b'), word.parse::<u8>()) {
                (Some(id), _) => {
                    list.ops.push(Op::Bind { pipeline: vk::Pipeline::null(), id: id.parse().unwrap() })
                }
                (_, Ok(number)) => {
                    let layout = vk::PipelineLayout::null();
                    list.ops.push(Op::Dispatch { layout, push_bytes: 1, groups: [number.into(), 1, 1] });
                    list.data.push(number);
                }
                _ => list.barrier(false),
            }
        }
        list
    }

    #[test]
    fn merged_dispatches_keep_their_pipelines_and_arguments() {
        let mut merged = list("b1 1 | 2 | b1 3");
        let additions = [("", "b2 4 b2 5"), ("b3 6", "b1 7"), ("b3 8", "")];
        merged.merge(&additions.map(|(front, back)| Additions { front: list(front), back: list(back) }));
        let expected = list("b1 1 b2 4 5 | b3 6 b1 2 7 | b3 8 b1 3");
        assert!(merged == expected, "{}", merged.outline());
    }
}
