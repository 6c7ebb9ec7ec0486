//! OpenCL's image formats, and the Vulkan formats behind them.

#![allow(non_upper_case_globals, reason = "the names are OpenCL's")]

use clinker_executor::{Channel, Format, FormatSupport, Shape, Swizzle};
use half::f16;
use opencl_sys::*;

use super::flags::KERNELS_ONLY_READ;
use crate::{Context, Device, Result, bail, ensure};

/// A channel order and type that go together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PixelFormat {
    /// The `cl_channel_order`.
    pub order: cl_channel_order,
    /// The `cl_channel_type`.
    pub data_type: cl_channel_type,
}

/// The components of a colour that an order stores, first in memory first. Padding counts as alpha.
fn components(order: cl_channel_order) -> &'static [usize] {
    match order {
        CL_R | CL_INTENSITY | CL_LUMINANCE | CL_DEPTH => &[0],
        CL_A => &[3],
        CL_RG => &[0, 1],
        CL_RA | CL_Rx => &[0, 3],
        CL_RGB | CL_sRGB => &[0, 1, 2],
        CL_RGx => &[0, 1, 3],
        CL_RGBA | CL_sRGBA | CL_RGBx | CL_sRGBx => &[0, 1, 2, 3],
        CL_BGRA | CL_sBGRA => &[2, 1, 0, 3],
        CL_ARGB => &[3, 0, 1, 2],
        CL_ABGR => &[3, 2, 1, 0],
        _ => &[],
    }
}

fn channel(data_type: cl_channel_type) -> Option<Channel> {
    Some(match data_type {
        CL_UNORM_INT8 => Channel::Unorm8,
        CL_SNORM_INT8 => Channel::Snorm8,
        CL_UNSIGNED_INT8 => Channel::Uint8,
        CL_SIGNED_INT8 => Channel::Sint8,
        CL_UNORM_INT16 => Channel::Unorm16,
        CL_SNORM_INT16 => Channel::Snorm16,
        CL_UNSIGNED_INT16 => Channel::Uint16,
        CL_SIGNED_INT16 => Channel::Sint16,
        CL_HALF_FLOAT => Channel::Float16,
        CL_UNSIGNED_INT32 => Channel::Uint32,
        CL_SIGNED_INT32 => Channel::Sint32,
        CL_FLOAT => Channel::Float32,
        _ => return None,
    })
}

impl PixelFormat {
    /// Fails with `CL_INVALID_IMAGE_FORMAT_DESCRIPTOR` unless OpenCL defines the pair.
    pub fn new(order: cl_channel_order, data_type: cl_channel_type) -> Result<PixelFormat> {
        let is_byte = matches!(data_type, CL_UNORM_INT8 | CL_SNORM_INT8 | CL_UNSIGNED_INT8 | CL_SIGNED_INT8);
        let is_integer = (CL_SIGNED_INT8..=CL_UNSIGNED_INT32).contains(&data_type);
        let is_defined = match order {
            CL_RGB | CL_RGBx => {
                matches!(data_type, CL_UNORM_SHORT_565 | CL_UNORM_SHORT_555 | CL_UNORM_INT_101010)
            }
            CL_RGBA if data_type == CL_UNORM_INT_101010_2 => true,
            CL_BGRA | CL_ARGB | CL_ABGR => is_byte,
            CL_sRGB | CL_sRGBx | CL_sRGBA | CL_sBGRA => data_type == CL_UNORM_INT8,
            CL_DEPTH => matches!(data_type, CL_UNORM_INT16 | CL_FLOAT),
            CL_INTENSITY | CL_LUMINANCE if is_integer => false,
            _ => !components(order).is_empty() && channel(data_type).is_some(),
        };
        ensure!(
            is_defined,
            CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
            "there is no format of order {order:#x} and type {data_type:#x}"
        );
        Ok(PixelFormat { order, data_type })
    }

    /// The size of a pixel.
    pub fn bytes(self) -> usize {
        match channel(self.data_type) {
            Some(channel) => Format::R(channel).pixel_bytes() as usize * components(self.order).len(),
            None if matches!(self.data_type, CL_UNORM_SHORT_565 | CL_UNORM_SHORT_555) => 2,
            None => 4,
        }
    }

    /// The Vulkan format with the same bytes, and the swizzle that makes its pixels read right.
    pub(super) fn vulkan(self) -> Option<(Format, [Swizzle; 4])> {
        use Swizzle::*;
        let same = Swizzle::IDENTITY;
        Some(match (self.order, channel(self.data_type)) {
            (CL_R | CL_DEPTH, Some(channel)) => (Format::R(channel), same),
            (CL_A, Some(channel)) => (Format::R(channel), [Zero, Zero, Zero, R]),
            (CL_INTENSITY, Some(channel)) => (Format::R(channel), [R, R, R, R]),
            (CL_LUMINANCE, Some(channel)) => (Format::R(channel), [R, R, R, One]),
            (CL_RG, Some(channel)) => (Format::Rg(channel), same),
            (CL_RA, Some(channel)) => (Format::Rg(channel), [R, Zero, Zero, G]),
            (CL_RGBA, Some(channel)) => (Format::Rgba(channel), same),
            (CL_BGRA, Some(channel)) => (Format::Bgra(channel), same),
            (CL_ARGB, Some(channel)) => (Format::Rgba(channel), [G, B, A, R]),
            (CL_ABGR, Some(channel)) => (Format::Rgba(channel), [A, B, G, R]),
            (CL_sRGBA, _) => (Format::Rgba(Channel::Srgb8), same),
            (CL_sBGRA, _) => (Format::Bgra(Channel::Srgb8), same),
            (CL_RGB, _) if self.data_type == CL_UNORM_SHORT_565 => (Format::Rgb565, same),
            (CL_RGB, _) if self.data_type == CL_UNORM_SHORT_555 => (Format::Argb1555, [R, G, B, One]),
            (CL_RGB, _) => (Format::Argb2101010, [R, G, B, One]),
            _ => return None,
        })
    }

    /// What kernels can do with such an image on a device.
    pub(super) fn support(self, device: &Device, shape: Shape) -> FormatSupport {
        let (Some((format, swizzle)), Some(limits)) = (self.vulkan(), device.properties().images) else {
            return FormatSupport::default();
        };
        if self.order == CL_DEPTH && !matches!(shape, Shape::D2 | Shape::D2Array) {
            return FormatSupport::default();
        }
        if device.properties().quirks.inexact_packed_channels
            && matches!(format, Format::Rgb565 | Format::Argb1555)
        {
            return FormatSupport::default();
        }
        let support = device.executor().format_support(format, shape);
        // Vulkan swizzles only sampled images, and writing sRGB is an extension of OpenCL.
        let is_plain = swizzle == Swizzle::IDENTITY && !self.is_srgb();
        FormatSupport {
            sampled: support.sampled && (is_plain || shape != Shape::D1Buffer),
            storage: support.storage && is_plain,
            storage_read: support.storage_read && is_plain && limits.read_write,
        }
    }

    /// Whether an image with these memory flags can be made on a device.
    pub(super) fn suits(self, device: &Device, shape: Shape, flags: cl_mem_flags) -> bool {
        let support = self.support(device, shape);
        (support.sampled || flags & CL_MEM_WRITE_ONLY != 0)
            && (support.storage || flags & KERNELS_ONLY_READ != 0)
            && (support.storage_read || flags & CL_MEM_KERNEL_READ_AND_WRITE == 0)
    }

    fn is_srgb(self) -> bool {
        matches!(self.order, CL_sRGB | CL_sRGBx | CL_sRGBA | CL_sBGRA)
    }

    /// The bytes of a pixel of one colour, given as the bits of four floats or integers to suit the type.
    pub fn pack(self, colour: [u32; 4]) -> Result<Vec<u8>> {
        clinker_executor::in_default_float_mode(|| self.round_and_pack(colour))
    }

    fn round_and_pack(self, colour: [u32; 4]) -> Result<Vec<u8>> {
        let unorm = |index: usize, bits: u32| {
            let value = f64::from(f32::from_bits(colour[index])).clamp(0.0, 1.0);
            let value = if self.is_srgb() && index < 3 { to_srgb(value) } else { value };
            // The product is rounded to a float first, as it is by `write_imagef`.
            ((value * f64::from((1 << bits) - 1)) as f32).round_ties_even() as u32
        };
        let packed = |[red, green, blue]: [u32; 3]| {
            let word = unorm(0, red) << (green + blue) | unorm(1, green) << blue | unorm(2, blue);
            Ok(word.to_le_bytes()[..self.bytes()].to_vec())
        };
        let channel = match (channel(self.data_type), self.data_type) {
            (Some(channel), _) => channel,
            (None, CL_UNORM_SHORT_565) => return packed([5, 6, 5]),
            (None, CL_UNORM_SHORT_555) => return packed([5, 5, 5]),
            (None, CL_UNORM_INT_101010) => return packed([10, 10, 10]),
            (None, other) => bail!(CL_IMAGE_FORMAT_NOT_SUPPORTED, "channel type {other:#x} is not supported"),
        };
        let bytes = Format::R(channel).pixel_bytes() as usize;
        let bits = 8 * bytes as u32;
        let signed_max = i32::MAX >> (32 - bits);
        let convert = |index: usize| {
            let (word, float) = (colour[index], f32::from_bits(colour[index]));
            match channel {
                Channel::Unorm8 | Channel::Unorm16 | Channel::Srgb8 => unorm(index, bits),
                Channel::Snorm8 | Channel::Snorm16 => ((float * signed_max as f32).round_ties_even() as i32)
                    .clamp(-signed_max - 1, signed_max)
                    as u32,
                Channel::Uint8 | Channel::Uint16 | Channel::Uint32 => word.min(u32::MAX >> (32 - bits)),
                Channel::Sint8 | Channel::Sint16 | Channel::Sint32 => {
                    (word as i32).clamp(-signed_max - 1, signed_max) as u32
                }
                Channel::Float16 => f16::from_f32(float).to_bits().into(),
                Channel::Float32 => word,
            }
        };
        Ok(components(self.order)
            .iter()
            .flat_map(|&index| convert(index).to_le_bytes().into_iter().take(bytes))
            .collect())
    }
}

fn to_srgb(linear: f64) -> f64 {
    if linear < 0.003_130_8 { 12.92 * linear } else { 1.055 * linear.powf(1.0 / 2.4) - 0.055 }
}

/// The formats that some device of a context has for images of one shape with these memory flags.
pub fn supported_formats(
    context: &Context,
    shape: clinker_translator::ImageShape,
    flags: cl_mem_flags,
) -> Vec<PixelFormat> {
    let shape = super::image::vulkan_shape(shape);
    (CL_R..=CL_ABGR)
        .flat_map(|order| {
            (CL_SNORM_INT8..=CL_FLOAT).filter_map(move |data_type| PixelFormat::new(order, data_type).ok())
        })
        .filter(|format| context.devices().iter().any(|device| format.suits(device, shape, flags)))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colours_are_packed_in_memory_order_with_saturation() {
        let floats = [1.0f32, 0.5, -2.0, f32::NAN].map(f32::to_bits);
        let integers = [300, -300i32 as u32, 5, 0];
        let cases: [(_, _, _, &[u8]); 8] = [
            (CL_RGBA, CL_UNORM_INT8, floats, &[255, 128, 0, 0]),
            (CL_BGRA, CL_UNORM_INT8, floats, &[0, 128, 255, 0]),
            (CL_sRGBA, CL_UNORM_INT8, floats, &[255, 188, 0, 0]),
            (CL_RGBA, CL_SNORM_INT8, floats, &[127, 64, 0x80, 0]),
            (CL_RG, CL_HALF_FLOAT, floats, &[0, 0x3c, 0, 0x38]),
            (CL_RGB, CL_UNORM_SHORT_565, floats, &[0, 0xfc]),
            (CL_ARGB, CL_SIGNED_INT8, integers, &[0, 127, 0x80, 5]),
            (CL_RG, CL_UNSIGNED_INT16, integers, &[44, 1, 255, 255]),
        ];
        for (order, data_type, colour, expected) in cases {
            assert_eq!(PixelFormat::new(order, data_type).unwrap().pack(colour).unwrap(), expected);
        }
    }
}
