//! Commands into a command buffer, with the barriers between them. Live and recorded work differ only in their
//! tracker.

mod builder;
mod command;
mod command_buffer;
mod command_list;
pub(crate) mod copy;
mod crossing;
mod encoder;
pub(crate) mod fill;
mod hazard;
mod launch;
mod load;
mod ownership;
mod recording;
mod region;
mod shaders;
mod tracker;
mod work;

pub use self::{
    builder::RecordingBuilder,
    command::{Command, External},
    recording::Recording,
    work::{Access, BufferUse, Dispatch, ImageUse, Launch, Place, Resource},
};
pub(crate) use self::{
    command_buffer::CommandBuffer,
    command_list::CommandList,
    crossing::Crossing,
    encoder::{Context, Encoder, SMALL_BYTES},
    hazard::{Direction, Hazards, conflicting, note_use},
    launch::{LaunchResources, run_shader},
    load::{Load, Slicer, dispatch_budgets, needs_slicing, transfer_budgets},
    ownership::OwnershipTransfer,
    recording::SecondaryPool,
    region::{Region, Side},
    shaders::Shader,
    tracker::{LiveTracker, Use},
};
