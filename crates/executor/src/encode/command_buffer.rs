//! A command buffer, with everything that must last until it has run.

use std::sync::Arc;

use ash::vk;

use super::command_list::{Additions, CommandList};
use crate::{
    device::{CommandPool, DescriptorPools, LogicalDevice},
    error::Result,
    memory::Lease,
};

/// How many waves back a command may go, which bounds what each resource must remember.
const MAX_EARLIER_WAVES: u64 = 63;

/// Where the next command goes. Waves are counted from the first in the list.
#[derive(Clone, Copy)]
pub(super) enum Target {
    End,
    FrontOf(usize),
    BackOf(usize),
}

/// What a command buffer keeps alive.
pub(crate) type Resources = Vec<Arc<dyn Send + Sync>>;

pub(crate) struct CommandBuffer {
    device: &'static LogicalDevice,
    raw: vk::CommandBuffer,
    /// The Vulkan command buffer is recording. It stays so if `list` is submitted in another.
    pub(super) is_begun: bool,
    /// It has more than plain launches, so it is submitted in its own Vulkan command buffer. Commands then go straight
    /// there, unless it interleaves.
    pub is_direct: bool,
    pub list: CommandList,
    /// Commands may join earlier waves of `list`.
    pub interleaves: bool,
    /// Those commands, by wave.
    additions: Vec<Additions>,
    pub(super) target: Target,
    pub(super) bound: vk::Pipeline,
    /// It must end with a barrier for the host, which takes microseconds.
    pub writes_host_memory: bool,
    pub(super) resources: Resources,
    pub(super) staging: Vec<Lease>,
    /// Host memory that small transfers and arguments share, with the bytes used so far.
    pub(super) scratch: Option<(Lease, u64)>,
    /// The size of the staging and scratch memory.
    pub staged_bytes: u64,
    pub(super) descriptors: DescriptorPools,
}

impl CommandBuffer {
    pub fn new(pool: &mut CommandPool, level: vk::CommandBufferLevel) -> Result<CommandBuffer> {
        Ok(CommandBuffer {
            device: pool.device(),
            raw: pool.allocate(level)?,
            is_begun: false,
            is_direct: false,
            list: CommandList::default(),
            interleaves: false,
            additions: Vec::new(),
            target: Target::End,
            bound: vk::Pipeline::null(),
            writes_host_memory: false,
            resources: Vec::new(),
            staging: Vec::new(),
            scratch: None,
            staged_bytes: 0,
            descriptors: DescriptorPools::new(pool.device()),
        })
    }

    /// Starts recording. The last use's descriptor sets are freed only now, when nobody is waiting for it.
    ///
    /// # Safety
    /// It is new or cleared, the caller has its pool, and `info` suits its level.
    pub unsafe fn begin(&mut self, info: &vk::CommandBufferBeginInfo<'_>) -> Result<()> {
        // SAFETY: the caller's contract.
        unsafe { self.descriptors.reset() }?;
        if !self.is_begun {
            // SAFETY: likewise.
            self.device.retry_on_oom(|| unsafe { self.device.raw.begin_command_buffer(self.raw, info) })?;
            self.is_begun = true;
        }
        self.bound = vk::Pipeline::null();
        Ok(())
    }

    /// How many waves before the latest can still take commands.
    #[inline]
    pub(super) fn earlier_waves(&self) -> u64 {
        MAX_EARLIER_WAVES.min(self.list.barriers() as u64)
    }

    /// Sends the next commands so many waves back, and perhaps to the front of that wave.
    #[inline]
    pub(super) fn aim(&mut self, back: u64, is_first: bool) {
        let wave = self.list.barriers() - back as usize;
        self.target = match (is_first, back) {
            (true, _) => Target::FrontOf(wave),
            (false, 0) => Target::End,
            (false, _) => Target::BackOf(wave),
        };
    }

    /// Puts every command so far in `list`, in its final order.
    #[inline]
    fn merge(&mut self) {
        if self.interleaves {
            self.list.merge(&self.additions);
            self.additions.clear();
            self.target = Target::End;
        }
    }

    /// Leaves `list` in its final order, with later commands going at its end.
    #[inline]
    pub fn stop_interleaving(&mut self) {
        self.merge();
        self.interleaves = false;
    }

    /// The Vulkan command buffer, with every command so far.
    ///
    /// # Safety
    /// It is recording, and the caller has its pool.
    pub(super) unsafe fn direct(&mut self) -> vk::CommandBuffer {
        self.merge();
        // SAFETY: the caller's contract, and `resources` holds all that the list names.
        unsafe { self.list.write(self.device, self.raw) };
        self.list.clear();
        self.is_direct = true;
        self.raw
    }

    /// Adds to the list, or through it to the Vulkan command buffer.
    ///
    /// # Safety
    /// As for [`CommandBuffer::direct`].
    #[inline]
    pub unsafe fn append(&mut self, commands: impl FnOnce(&mut CommandList)) {
        commands(match self.target {
            Target::End => &mut self.list,
            Target::FrontOf(wave) => &mut self.additions_to(wave).front,
            Target::BackOf(wave) => &mut self.additions_to(wave).back,
        });
        if self.is_direct && !self.interleaves {
            // SAFETY: the caller's contract.
            unsafe { self.direct() };
        }
    }

    fn additions_to(&mut self, wave: usize) -> &mut Additions {
        if self.additions.len() <= wave {
            self.additions.resize_with(wave + 1, Additions::default);
        }
        &mut self.additions[wave]
    }

    /// Ends recording, and gives what to submit.
    ///
    /// # Safety
    /// As for [`CommandBuffer::direct`].
    pub unsafe fn end(&mut self) -> Result<vk::CommandBuffer> {
        // SAFETY: the caller's contract.
        unsafe {
            let raw = self.direct();
            self.is_begun = false;
            self.device.raw.end_command_buffer(raw)?;
            Ok(raw)
        }
    }

    /// Lets go of what it was holding.
    ///
    /// # Safety
    /// It has run, or never will.
    pub unsafe fn clear(&mut self) {
        self.list.clear();
        self.additions.clear();
        (self.interleaves, self.target) = (false, Target::End);
        self.resources.clear();
        self.staging.clear();
        self.scratch = None;
        (self.writes_host_memory, self.is_direct, self.staged_bytes) = (false, false, 0);
    }
}
