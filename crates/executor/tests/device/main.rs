//! The executor on the best Vulkan device, under the validation layer where that is installed.

mod images;
mod memory;
mod model;
mod process;
mod stream;
mod support;
