//! Pixel formats and the shapes of images.

use ash::vk;

/// How a pixel is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    /// One channel.
    R(Channel),
    /// Two channels.
    Rg(Channel),
    /// Four channels.
    Rgba(Channel),
    /// Four channels, blue first in memory. Only the 8-bit types exist.
    Bgra(Channel),
    /// 16 bits: red in the top five, green in six, blue in the low five.
    Rgb565,
    /// 16 bits: one of alpha at the top, then five each of red, green and blue.
    Argb1555,
    /// 32 bits: two of alpha at the top, then ten each of red, green and blue.
    Argb2101010,
}

/// How one channel is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the names are Vulkan's")]
pub enum Channel {
    Unorm8,
    Snorm8,
    Uint8,
    Sint8,
    Srgb8,
    Unorm16,
    Snorm16,
    Uint16,
    Sint16,
    Float16,
    Uint32,
    Sint32,
    Float32,
}

/// What shaders can do with images of one format and shape. With neither `sampled` nor `storage`, such
/// an image cannot be made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FormatSupport {
    /// Read it through a sampled binding.
    pub sampled: bool,
    /// Write it through a storage binding.
    pub storage: bool,
    /// Also read it through a storage binding.
    pub storage_read: bool,
}

impl Channel {
    fn bytes(self) -> u32 {
        use Channel::*;
        match self {
            Unorm8 | Snorm8 | Uint8 | Sint8 | Srgb8 => 1,
            Unorm16 | Snorm16 | Uint16 | Sint16 | Float16 => 2,
            Uint32 | Sint32 | Float32 => 4,
        }
    }

    /// The Vulkan formats with one, two and four such channels, and with four in BGRA order.
    fn formats(self) -> [vk::Format; 4] {
        use vk::Format as F;
        match self {
            Channel::Unorm8 => [F::R8_UNORM, F::R8G8_UNORM, F::R8G8B8A8_UNORM, F::B8G8R8A8_UNORM],
            Channel::Snorm8 => [F::R8_SNORM, F::R8G8_SNORM, F::R8G8B8A8_SNORM, F::B8G8R8A8_SNORM],
            Channel::Uint8 => [F::R8_UINT, F::R8G8_UINT, F::R8G8B8A8_UINT, F::B8G8R8A8_UINT],
            Channel::Sint8 => [F::R8_SINT, F::R8G8_SINT, F::R8G8B8A8_SINT, F::B8G8R8A8_SINT],
            Channel::Srgb8 => [F::R8_SRGB, F::R8G8_SRGB, F::R8G8B8A8_SRGB, F::B8G8R8A8_SRGB],
            Channel::Unorm16 => [F::R16_UNORM, F::R16G16_UNORM, F::R16G16B16A16_UNORM, F::UNDEFINED],
            Channel::Snorm16 => [F::R16_SNORM, F::R16G16_SNORM, F::R16G16B16A16_SNORM, F::UNDEFINED],
            Channel::Uint16 => [F::R16_UINT, F::R16G16_UINT, F::R16G16B16A16_UINT, F::UNDEFINED],
            Channel::Sint16 => [F::R16_SINT, F::R16G16_SINT, F::R16G16B16A16_SINT, F::UNDEFINED],
            Channel::Float16 => [F::R16_SFLOAT, F::R16G16_SFLOAT, F::R16G16B16A16_SFLOAT, F::UNDEFINED],
            Channel::Uint32 => [F::R32_UINT, F::R32G32_UINT, F::R32G32B32A32_UINT, F::UNDEFINED],
            Channel::Sint32 => [F::R32_SINT, F::R32G32_SINT, F::R32G32B32A32_SINT, F::UNDEFINED],
            Channel::Float32 => [F::R32_SFLOAT, F::R32G32_SFLOAT, F::R32G32B32A32_SFLOAT, F::UNDEFINED],
        }
    }
}

impl Format {
    /// The size of a pixel.
    pub fn pixel_bytes(self) -> u32 {
        match self {
            Format::R(channel) => channel.bytes(),
            Format::Rg(channel) => 2 * channel.bytes(),
            Format::Rgba(channel) | Format::Bgra(channel) => 4 * channel.bytes(),
            Format::Rgb565 | Format::Argb1555 => 2,
            Format::Argb2101010 => 4,
        }
    }

    /// `UNDEFINED` if Vulkan has no such format.
    pub(crate) fn raw(self) -> vk::Format {
        match self {
            Format::R(channel) => channel.formats()[0],
            Format::Rg(channel) => channel.formats()[1],
            Format::Rgba(channel) => channel.formats()[2],
            Format::Bgra(channel) => channel.formats()[3],
            Format::Rgb565 => vk::Format::R5G6B5_UNORM_PACK16,
            Format::Argb1555 => vk::Format::A1R5G5B5_UNORM_PACK16,
            Format::Argb2101010 => vk::Format::A2R10G10B10_UNORM_PACK32,
        }
    }
}

/// The kinds of image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    /// A row.
    D1,
    /// Layers of rows.
    D1Array,
    /// A row that lives in a buffer: a texel buffer.
    D1Buffer,
    /// A plane.
    D2,
    /// Layers of planes.
    D2Array,
    /// A volume.
    D3,
}

/// Where one component of a sampled pixel comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the names are Vulkan's")]
pub enum Swizzle {
    R,
    G,
    B,
    A,
    Zero,
    One,
}

impl Swizzle {
    /// Leaves each component in its place.
    pub const IDENTITY: [Swizzle; 4] = [Swizzle::R, Swizzle::G, Swizzle::B, Swizzle::A];
}

impl Shape {
    pub(crate) fn raw(self) -> (vk::ImageType, vk::ImageViewType) {
        match self {
            Shape::D1 | Shape::D1Buffer => (vk::ImageType::TYPE_1D, vk::ImageViewType::TYPE_1D),
            Shape::D1Array => (vk::ImageType::TYPE_1D, vk::ImageViewType::TYPE_1D_ARRAY),
            Shape::D2 => (vk::ImageType::TYPE_2D, vk::ImageViewType::TYPE_2D),
            Shape::D2Array => (vk::ImageType::TYPE_2D, vk::ImageViewType::TYPE_2D_ARRAY),
            Shape::D3 => (vk::ImageType::TYPE_3D, vk::ImageViewType::TYPE_3D),
        }
    }

    /// Takes the layer out of a position or size, leaving `blank` in its place.
    pub(crate) fn split_layer(self, [x, y, z]: [u32; 3], blank: u32) -> ([u32; 3], u32) {
        match self {
            Shape::D1Array => ([x, blank, blank], y),
            Shape::D2Array => ([x, y, blank], z),
            _ => ([x, y, z], blank),
        }
    }
}

impl Swizzle {
    pub(crate) fn raw(self) -> vk::ComponentSwizzle {
        match self {
            Swizzle::R => vk::ComponentSwizzle::R,
            Swizzle::G => vk::ComponentSwizzle::G,
            Swizzle::B => vk::ComponentSwizzle::B,
            Swizzle::A => vk::ComponentSwizzle::A,
            Swizzle::Zero => vk::ComponentSwizzle::ZERO,
            Swizzle::One => vk::ComponentSwizzle::ONE,
        }
    }
}
