//! Buffers and images, and the memory behind them. A resource holds the device, never a stream.

mod address;
mod allocator;
mod block;
mod buffer;
mod count;
mod external;
mod heap;
mod image;
mod imported;
mod usage;

pub(crate) use self::{
    block::Block,
    buffer::Lease,
    external::Origin,
    heap::Heap,
    image::{ALL_LAYERS, Pixels, SHADER_COPY_BYTES, Texture},
    usage::{LastUse, Span, Usage, UsageCell},
};
pub use self::{
    block::{BUFFER_ALIGNMENT, Memory},
    buffer::Buffer,
    external::Export,
    image::{Image, ImageDesc},
};
