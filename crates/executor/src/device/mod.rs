//! The logical device, its fault state, and the objects that need no memory of ours.

mod clock;
mod logical;
mod pipeline;
mod pools;
mod semaphore;

pub(crate) use self::{
    clock::{Clock, Edge, Timing},
    logical::{LogicalDevice, Queue},
    pipeline::Compiled,
    pools::{CommandPool, DescriptorPools},
};
pub use self::{
    pipeline::{Binding, Pipeline, PipelineCache, PipelineDesc},
    semaphore::Semaphore,
};
