//! One command buffer, with everything that must last until it has run.

use std::sync::Arc;

use ash::vk;

use crate::{
    Result,
    buffer::Lease,
    clock::{Edge, Timing},
    device::Gpu,
    host_copy::HostCopy,
    lock,
    script::Script,
};

/// A batch is submitted once it has this many steps.
pub(crate) const MAX_STEPS: u32 = 512;
/// A step has at most two timestamps.
const MAX_STAMPS: u32 = 2 * MAX_STEPS;
/// A descriptor pool has this many of each type, and serves at most this many in all.
const POOL_DESCRIPTORS: u32 = 1024;

/// Batches are reused, and never destroyed.
#[derive(Default)]
pub(crate) struct Batch {
    pub commands: vk::CommandBuffer,
    /// The command buffer is recording. It stays so if the batch runs without it.
    pub is_begun: bool,
    /// The batch's commands go straight to the command buffer. Until one needs that, they are in `script`.
    pub is_direct: bool,
    pub script: Script,
    /// The value that it gives the timeline.
    pub serial: u64,
    pub steps: u32,
    /// It must end with a barrier for the host, which takes microseconds.
    pub writes_host_memory: bool,
    pub resources: Vec<Arc<dyn Send + Sync>>,
    pub staging: Vec<Lease>,
    /// Host memory that small transfers and arguments share, with the bytes used so far.
    pub scratch: Option<(Lease, u64)>,
    pub staged_bytes: u64,
    /// Copies out of staging memory that complete the batch's reads.
    pub readbacks: Vec<HostCopy>,
    stamps: Vec<(Arc<Timing>, Edge)>,
    queries: vk::QueryPool,
    pub descriptor_pools: Vec<vk::DescriptorPool>,
    /// How many pools are in use, and how many descriptors the last of those has left.
    pools_used: usize,
    descriptors_left: u32,
}

impl Batch {
    pub fn new(commands: vk::CommandBuffer) -> Batch {
        Batch { commands, ..Batch::default() }
    }

    /// The command buffer, with all of the batch so far.
    pub fn direct(&mut self, gpu: &Gpu) -> vk::CommandBuffer {
        // SAFETY: the batch is open, so its command buffer is recording. It holds its pipelines.
        unsafe { self.script.write(gpu, self.commands) };
        self.script.clear();
        self.is_direct = true;
        self.commands
    }

    /// Adds to the script, or through it to the command buffer.
    #[inline]
    pub fn append(&mut self, gpu: &Gpu, lines: impl FnOnce(&mut Script)) {
        lines(&mut self.script);
        if self.is_direct {
            self.direct(gpu);
        }
    }

    /// Records the time at which all earlier commands are done.
    pub fn stamp(&mut self, gpu: &Gpu, timing: &Arc<Timing>, edge: Edge) -> Result<()> {
        if gpu.physical.timestamp_bits != 0 {
            if self.queries == vk::QueryPool::null() {
                let info = vk::QueryPoolCreateInfo::default()
                    .query_type(vk::QueryType::TIMESTAMP)
                    .query_count(MAX_STAMPS);
                // SAFETY: `hostQueryReset` is enabled, and nothing uses the new pool yet.
                unsafe {
                    self.queries = gpu.insist(|| gpu.raw.create_query_pool(&info, None))?;
                    gpu.raw.reset_query_pool(self.queries, 0, MAX_STAMPS);
                }
            }
            let (stage, query) = (vk::PipelineStageFlags::BOTTOM_OF_PIPE, self.stamps.len() as u32);
            // SAFETY: the batch is recording, and the query is in range and has been reset.
            unsafe { gpu.raw.cmd_write_timestamp(self.direct(gpu), stage, self.queries, query) };
        }
        self.stamps.push((timing.clone(), edge));
        Ok(())
    }

    /// A descriptor set that lasts as long as the batch.
    pub fn descriptor_set(
        &mut self,
        gpu: &Gpu,
        layout: vk::DescriptorSetLayout,
        descriptors: u32,
    ) -> Result<vk::DescriptorSet> {
        if descriptors > self.descriptors_left {
            if self.pools_used == self.descriptor_pools.len() {
                self.descriptor_pools.push(create_descriptor_pool(gpu)?);
            }
            self.pools_used += 1;
            self.descriptors_left = POOL_DESCRIPTORS;
        }
        self.descriptors_left = self.descriptors_left.saturating_sub(descriptors);
        let layouts = [layout];
        let info = vk::DescriptorSetAllocateInfo::default()
            .descriptor_pool(self.descriptor_pools[self.pools_used - 1])
            .set_layouts(&layouts);
        // SAFETY: only this batch uses the pool.
        Ok(gpu.insist(|| unsafe { gpu.raw.allocate_descriptor_sets(&info) })?[0])
    }

    /// Hands over the results of a batch that has run.
    pub fn deliver(&mut self, gpu: &Gpu) -> Result<()> {
        for readback in self.readbacks.drain(..) {
            // SAFETY: the batch holds the staging memory, and the submitter lends the destination until
            // the ticket completes, which is after this.
            unsafe { readback.run() };
        }
        if self.stamps.is_empty() {
            return Ok(());
        }
        let mut ticks = vec![0u64; self.stamps.len()];
        if self.queries != vk::QueryPool::null() {
            let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT;
            // SAFETY: the batch wrote these queries and has finished.
            unsafe {
                gpu.insist(|| gpu.raw.get_query_pool_results(self.queries, 0, &mut ticks, flags))?;
                gpu.raw.reset_query_pool(self.queries, 0, ticks.len() as u32);
            }
        }
        let mut clock = lock(&gpu.clock);
        clock.calibrate(ticks[ticks.len() - 1]);
        for ((timing, edge), ticks) in self.stamps.drain(..).zip(ticks) {
            clock.record(&timing, edge, ticks);
        }
        Ok(())
    }

    /// Lets go of what a batch that has run was holding.
    pub fn clear(&mut self) {
        self.script.clear();
        self.resources.clear();
        self.staging.clear();
        self.scratch = None;
        (self.writes_host_memory, self.is_direct) = (false, false);
        (self.steps, self.staged_bytes) = (0, 0);
    }

    /// Frees the descriptor sets of a batch that has run. This can wait until nobody is waiting for the batch.
    pub fn free_descriptors(&mut self, gpu: &Gpu) -> Result<()> {
        for &pool in &self.descriptor_pools[..self.pools_used] {
            // SAFETY: only this batch used the pool's sets, and it has finished.
            unsafe { gpu.raw.reset_descriptor_pool(pool, vk::DescriptorPoolResetFlags::empty()) }?;
        }
        (self.pools_used, self.descriptors_left) = (0, 0);
        Ok(())
    }
}

fn create_descriptor_pool(gpu: &Gpu) -> Result<vk::DescriptorPool> {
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
    Ok(gpu.insist(|| unsafe { gpu.raw.create_descriptor_pool(&info, None) })?)
}
