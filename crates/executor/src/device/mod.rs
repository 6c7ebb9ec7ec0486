//! The logical device, its fault state, and the objects that need no memory of ours.

mod clock;
mod frontier;
mod logical;
mod pipeline;
mod pools;
mod semaphore;
mod statistics;
mod throughput;

pub(crate) use self::{
    clock::{Clock, Edge, Timing, elapsed_ns},
    logical::{LogicalDevice, Queue},
    pipeline::Compiled,
    pools::{CommandPool, DescriptorPools, timestamp_pool},
};
pub use self::{
    frontier::Frontier,
    pipeline::{Binding, Pipeline, PipelineCache, PipelineDesc},
    semaphore::Semaphore,
    statistics::Statistics,
};
