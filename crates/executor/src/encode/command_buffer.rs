//! A command buffer, with everything that must last until it has run.

use std::sync::Arc;

use ash::vk;

use super::command_list::CommandList;
use crate::{
    device::{CommandPool, DescriptorPools, LogicalDevice},
    error::Result,
    memory::Lease,
};

/// What a command buffer keeps alive.
pub(crate) type Resources = Vec<Arc<dyn Send + Sync>>;

pub(crate) struct CommandBuffer {
    device: &'static LogicalDevice,
    raw: vk::CommandBuffer,
    /// The Vulkan command buffer is recording. It stays so if `list` is submitted in another.
    pub(super) is_begun: bool,
    /// Commands go straight to the Vulkan command buffer. Until one needs that, they are in `list`.
    pub is_direct: bool,
    pub list: CommandList,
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

    /// The Vulkan command buffer, with every command so far.
    ///
    /// # Safety
    /// It is recording, and the caller has its pool.
    pub(super) unsafe fn direct(&mut self) -> vk::CommandBuffer {
        // SAFETY: the caller's contract, and `resources` holds the pipelines.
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
        commands(&mut self.list);
        if self.is_direct {
            // SAFETY: the caller's contract.
            unsafe { self.direct() };
        }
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
        self.resources.clear();
        self.staging.clear();
        self.scratch = None;
        (self.writes_host_memory, self.is_direct, self.staged_bytes) = (false, false, 0);
    }
}
