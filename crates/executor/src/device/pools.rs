//! Command pools, descriptor pools and query pools.

use ash::{prelude::VkResult, vk};

use super::{logical::LogicalDevice, pipeline::Compiled};
use crate::{error::Result, host::process};

/// A descriptor pool has this many of each type, and serves at most this many in all.
const POOL_DESCRIPTORS: u32 = 1024;

/// Whoever submits its command buffers keeps it until they have run.
pub(crate) struct CommandPool {
    device: &'static LogicalDevice,
    raw: vk::CommandPool,
}

impl CommandPool {
    /// A pool whose command buffers are each reset by being begun again.
    pub fn resettable(device: &'static LogicalDevice) -> VkResult<CommandPool> {
        CommandPool::new(device, vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER)
    }

    pub fn new(device: &'static LogicalDevice, flags: vk::CommandPoolCreateFlags) -> VkResult<CommandPool> {
        let info =
            vk::CommandPoolCreateInfo::default().flags(flags).queue_family_index(device.adapter.queue_family);
        // SAFETY: the device has this queue family.
        Ok(CommandPool { device, raw: unsafe { device.raw.create_command_pool(&info, None) }? })
    }

    pub fn device(&self) -> &'static LogicalDevice {
        self.device
    }

    /// A command buffer that lasts as long as the pool.
    pub fn allocate(&mut self, level: vk::CommandBufferLevel) -> VkResult<vk::CommandBuffer> {
        let info = vk::CommandBufferAllocateInfo::default()
            .command_pool(self.raw)
            .level(level)
            .command_buffer_count(1);
        // SAFETY: the pool is borrowed exclusively.
        Ok(self.device.retry_on_oom(|| unsafe { self.device.raw.allocate_command_buffers(&info) })?[0])
    }

    /// # Safety
    /// None of its command buffers is pending.
    pub unsafe fn reset(&mut self) -> VkResult<()> {
        // SAFETY: the caller's contract.
        unsafe { self.device.raw.reset_command_pool(self.raw, vk::CommandPoolResetFlags::empty()) }
    }
}

impl Drop for CommandPool {
    fn drop(&mut self) {
        if !process::must_leak() {
            // SAFETY: whoever submitted its command buffers kept it until they had run.
            unsafe { self.device.raw.destroy_command_pool(self.raw, None) };
        }
    }
}

/// The descriptor sets of one command buffer, which keeps this until it has run.
pub(crate) struct DescriptorPools {
    device: &'static LogicalDevice,
    pools: Vec<vk::DescriptorPool>,
    /// How many pools are in use, and how many descriptors the last of those has left.
    used: usize,
    left: u32,
}

impl DescriptorPools {
    pub fn new(device: &'static LogicalDevice) -> DescriptorPools {
        DescriptorPools { device, pools: Vec::new(), used: 0, left: 0 }
    }

    /// A set for a pipeline that has bindings. It lasts until the next reset.
    pub fn allocate(&mut self, pipeline: &Compiled) -> Result<vk::DescriptorSet> {
        let descriptors = pipeline.bindings.len() as u32;
        if descriptors > self.left {
            if self.used == self.pools.len() {
                self.pools.push(create_descriptor_pool(self.device)?);
            }
            self.used += 1;
            self.left = POOL_DESCRIPTORS;
        }
        self.left = self.left.saturating_sub(descriptors);
        let layouts = [pipeline.set_layout];
        let info = vk::DescriptorSetAllocateInfo::default()
            .descriptor_pool(self.pools[self.used - 1])
            .set_layouts(&layouts);
        // SAFETY: the pool is borrowed exclusively.
        Ok(self.device.retry_on_oom(|| unsafe { self.device.raw.allocate_descriptor_sets(&info) })?[0])
    }

    /// Frees every set.
    ///
    /// # Safety
    /// No pending command uses one.
    pub unsafe fn reset(&mut self) -> Result<()> {
        for &pool in &self.pools[..self.used] {
            // SAFETY: the caller's contract.
            unsafe { self.device.raw.reset_descriptor_pool(pool, vk::DescriptorPoolResetFlags::empty()) }?;
        }
        (self.used, self.left) = (0, 0);
        Ok(())
    }
}

impl Drop for DescriptorPools {
    fn drop(&mut self) {
        if process::must_leak() {
            return;
        }
        for &pool in &self.pools {
            // SAFETY: the command buffer that used the sets has run, or never will.
            unsafe { self.device.raw.destroy_descriptor_pool(pool, None) };
        }
    }
}

/// A pool of timestamp queries that have been reset.
pub(crate) fn timestamp_pool(device: &LogicalDevice, count: u32) -> Result<vk::QueryPool> {
    let info = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(count);
    // SAFETY: `hostQueryReset` is enabled, and nothing uses the new pool yet.
    unsafe {
        let queries = device.retry_on_oom(|| device.raw.create_query_pool(&info, None))?;
        device.raw.reset_query_pool(queries, 0, count);
        Ok(queries)
    }
}

fn create_descriptor_pool(device: &LogicalDevice) -> Result<vk::DescriptorPool> {
    let sizes = [
        vk::DescriptorType::SAMPLED_IMAGE,
        vk::DescriptorType::STORAGE_IMAGE,
        vk::DescriptorType::UNIFORM_TEXEL_BUFFER,
        vk::DescriptorType::STORAGE_TEXEL_BUFFER,
        vk::DescriptorType::STORAGE_BUFFER,
    ]
    .map(|ty| vk::DescriptorPoolSize { ty, descriptor_count: POOL_DESCRIPTORS });
    let info = vk::DescriptorPoolCreateInfo::default().max_sets(POOL_DESCRIPTORS).pool_sizes(&sizes);
    // SAFETY: no count is zero.
    Ok(device.retry_on_oom(|| unsafe { device.raw.create_descriptor_pool(&info, None) })?)
}
