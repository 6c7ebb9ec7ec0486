//! Which images a device can make, and what shaders can do with them.

use ash::{khr, vk};

use super::{
    format::{Format, FormatSupport, Shape},
    probe::Adapter,
};

pub(crate) fn usage_flags(support: FormatSupport) -> vk::ImageUsageFlags {
    let mut usage = vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST;
    if support.sampled {
        usage |= vk::ImageUsageFlags::SAMPLED;
    }
    if support.storage {
        usage |= vk::ImageUsageFlags::STORAGE;
    }
    usage
}

/// The device's limits for such an image, if it can make one.
pub(crate) fn image_limits(
    adapter: &Adapter,
    format: Format,
    shape: Shape,
    support: FormatSupport,
    flags: vk::ImageCreateFlags,
) -> Option<vk::ImageFormatProperties> {
    // SAFETY: the format is defined, and every argument is core Vulkan.
    let limits = unsafe {
        adapter.physical.instance().get_physical_device_image_format_properties(
            adapter.physical.raw(),
            format.raw(),
            shape.raw().0,
            vk::ImageTiling::OPTIMAL,
            usage_flags(support),
            flags,
        )
    };
    limits.ok()
}

pub(crate) fn format_support(adapter: &Adapter, format: Format, shape: Shape) -> FormatSupport {
    use vk::FormatFeatureFlags2 as Can;
    if adapter.properties.images.is_none() || format.raw() == vk::Format::UNDEFINED {
        return FormatSupport::default();
    }
    let detailed = adapter.enabled.has(khr::format_feature_flags2::NAME);
    let mut details = vk::FormatProperties3::default();
    let mut head = vk::FormatProperties2::default();
    if detailed {
        head = head.push_next(&mut details);
    }
    // SAFETY: the format is defined, and the details are chained only with their extension.
    unsafe {
        adapter.physical.instance().get_physical_device_format_properties2(
            adapter.physical.raw(),
            format.raw(),
            &mut head,
        )
    };
    let basic = head.format_properties;
    let (basic, mut can, sampled, storage) = if shape == Shape::D1Buffer {
        (basic.buffer_features, details.buffer_features, Can::UNIFORM_TEXEL_BUFFER, Can::STORAGE_TEXEL_BUFFER)
    } else {
        let (basic, can) = (basic.optimal_tiling_features, details.optimal_tiling_features);
        (basic, can, Can::SAMPLED_IMAGE, Can::STORAGE_IMAGE)
    };
    if !detailed {
        can = Can::from_raw(basic.as_raw().into());
        // The device-wide features speak only for formats that SPIR-V can name.
        if !matches!(format, Format::Bgra(_) | Format::Rgb565 | Format::Argb1555 | Format::Argb2101010) {
            can |= Can::STORAGE_WRITE_WITHOUT_FORMAT;
            if adapter.enabled.core.shader_storage_image_read_without_format != 0 {
                can |= Can::STORAGE_READ_WITHOUT_FORMAT;
            }
        }
    }
    let storage = can.contains(storage | Can::STORAGE_WRITE_WITHOUT_FORMAT);
    let support = FormatSupport {
        sampled: can.contains(sampled),
        storage,
        storage_read: storage && can.contains(Can::STORAGE_READ_WITHOUT_FORMAT),
    };
    let exists = match shape {
        // Every buffer has both texel usages, and a view's format must support all that its buffer has.
        Shape::D1Buffer => can.contains(Can::UNIFORM_TEXEL_BUFFER | Can::STORAGE_TEXEL_BUFFER),
        _ => image_limits(adapter, format, shape, support, vk::ImageCreateFlags::empty()).is_some(),
    };
    if exists { support } else { FormatSupport::default() }
}
