//! Physical devices: what each offers, what is enabled on it, and what is known of its driver.

mod external;
mod features;
mod format;
mod format_support;
mod hardware;
mod instance;
mod loader_errors;
mod mask;
mod matrices;
mod offered;
mod probe;
mod promoted;
mod properties;
mod quirks;

pub(crate) use self::{
    external::BUFFER_USAGE,
    format_support::{format_support, image_limits, usage_flags},
    instance::{Refusal, physical_devices},
    probe::{Adapter, HOST_MEMORY, MAX_STREAMS, Sharing, memory_type},
};
pub use self::{
    external::{ExternalSupport, MemoryHandle, SemaphoreHandle},
    format::{Channel, Format, FormatSupport, Shape, Swizzle},
    loader_errors::loader_errors,
    mask::Mask,
    matrices::MatrixProduct,
    properties::{DeviceKind, Features, FloatControls, ImageLimits, Properties, SubgroupOperations},
    quirks::Quirks,
};
