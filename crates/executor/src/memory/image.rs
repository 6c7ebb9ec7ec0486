//! Images and texel buffers.

use std::sync::Arc;

use ash::vk;

use super::{
    allocator::{Allocator, Backing},
    buffer::Buffer,
    external::Origin,
    heap::Heap,
    usage::UsageCell,
};
use crate::{
    adapter::{Channel, Format, FormatSupport, Shape, Swizzle, format_support, image_limits, usage_flags},
    device::LogicalDevice,
    error::{Error, Result},
    host::{MIB, process},
};

/// A smaller copy does not repay compiling a shader, so a smaller image needs no view for one.
pub(crate) const SHADER_COPY_BYTES: u64 = MIB;

/// An image to make.
#[derive(Clone, Copy)]
pub struct ImageDesc<'a> {
    /// Its kind.
    pub shape: Shape,
    /// Its pixels.
    pub format: Format,
    /// Pixels in a row, rows (or layers of a 1D array), and slices (or layers of a 2D array).
    pub size: [u32; 3],
    /// Applies to sampled bindings. Vulkan swizzles neither storage bindings nor texel buffers.
    pub swizzle: [Swizzle; 4],
    /// For [`Shape::D1Buffer`], the buffer and the offset of the first pixel.
    pub buffer: Option<(&'a Buffer, u64)>,
}

/// An image, usable in every way that its [`FormatSupport`] allows.
#[derive(Clone)]
pub struct Image(pub(crate) Pixels);

#[derive(Clone)]
pub(crate) enum Pixels {
    Texture(Arc<Texture>),
    Buffer(Arc<TexelBuffer>),
}

/// A Vulkan image. From its first use on, it is in the general layout.
pub(crate) struct Texture {
    pub raw: vk::Image,
    pub shape: Shape,
    pub size: [u32; 3],
    pub pixel_bytes: u64,
    /// Null if the format cannot be sampled.
    pub sampled: vk::ImageView,
    /// Null if the format cannot be stored to.
    pub storage: vk::ImageView,
    /// The pixels as unsigned integers, for our own shaders. Null if the driver does all the copying.
    pub bits: vk::ImageView,
    has_bits: bool,
    pub usage: UsageCell,
    backing: Backing,
    /// The queue family of an imported image's other users.
    pub other_family: Option<u32>,
}

/// A view of a buffer's bytes as pixels.
pub(crate) struct TexelBuffer {
    pub raw: vk::BufferView,
    pub support: FormatSupport,
    pub buffer: Buffer,
    pub offset: u64,
    pub bytes: u64,
    pub pixel_bytes: u64,
}

pub(crate) const ALL_LAYERS: vk::ImageSubresourceRange = vk::ImageSubresourceRange {
    aspect_mask: vk::ImageAspectFlags::COLOR,
    base_mip_level: 0,
    level_count: 1,
    base_array_layer: 0,
    layer_count: vk::REMAINING_ARRAY_LAYERS,
};

impl Image {
    pub(crate) fn new(
        heap: &'static Heap,
        desc: &ImageDesc<'_>,
        origin: Option<Origin<'_>>,
    ) -> Result<Image> {
        let (allocator, device) = (&heap.allocator, heap.allocator.device);
        let support = format_support(device.adapter, desc.format, desc.shape);
        if !support.sampled && !support.storage {
            return Err(Error::Unsupported("this image format"));
        }
        let dimensions = match desc.shape {
            Shape::D1 | Shape::D1Buffer => 1,
            Shape::D1Array | Shape::D2 => 2,
            Shape::D2Array | Shape::D3 => 3,
        };
        if desc.size.contains(&0) || desc.size[dimensions..].iter().any(|&size| size != 1) {
            return Err(Error::Invalid("an image's size does not fit its shape"));
        }
        Ok(Image(if desc.shape == Shape::D1Buffer {
            Pixels::Buffer(Arc::new(device.retry_on_oom(|| TexelBuffer::new(device, desc, support))?))
        } else if let Some(origin) = origin {
            Pixels::Texture(Arc::new(
                device.retry_on_oom(|| Texture::import(allocator, desc, support, origin))?,
            ))
        } else {
            Pixels::Texture(Arc::new(Texture::new(allocator, desc, support)?))
        }))
    }
}

/// The unsigned integer format with pixels of a size.
fn bits_format(pixel_bytes: u64) -> Format {
    match pixel_bytes {
        1 => Format::R(Channel::Uint8),
        2 => Format::R(Channel::Uint16),
        4 => Format::R(Channel::Uint32),
        8 => Format::Rg(Channel::Uint32),
        _ => Format::Rgba(Channel::Uint32),
    }
}

impl Texture {
    fn new(allocator: &'static Allocator, desc: &ImageDesc<'_>, support: FormatSupport) -> Result<Texture> {
        let (device, adapter) = (allocator.device, allocator.device.adapter);
        // Only the driver knows how much it pads an image.
        let (mut texture, needs) =
            match Texture::unbound(allocator, desc, support, vk::ImageCreateFlags::empty(), None) {
                Ok((texture, needs)) if needs.size <= adapter.max_allocation => (texture, needs),
                Ok(_) | Err(Error::OutOfDeviceMemory) => return Texture::sparse(allocator, desc, support),
                Err(error) => return Err(error),
            };
        let placement = texture.backing.allocate(needs, false, false)?;
        // SAFETY: the allocation meets the image's requirements, and is freed after the image.
        unsafe { device.raw.bind_image_memory(texture.raw, placement.memory, placement.offset) }?;
        texture.with_views(desc, support)
    }

    fn import(
        allocator: &'static Allocator,
        desc: &ImageDesc<'_>,
        support: FormatSupport,
        origin: Origin<'_>,
    ) -> Result<Texture> {
        let (mut texture, _) =
            Texture::unbound(allocator, desc, support, vk::ImageCreateFlags::empty(), Some(origin))?;
        let user = vk::MemoryDedicatedAllocateInfo::default().image(texture.raw);
        // SAFETY: the image is new, and was made for this origin.
        unsafe { origin.allocate(&mut texture.backing, user) }?;
        // SAFETY: the memory meets the image's requirements, and is freed after the image.
        unsafe { allocator.device.raw.bind_image_memory(texture.raw, texture.backing.own(), 0) }?;
        texture.with_views(desc, support)
    }

    /// An image over several allocations.
    fn sparse(
        allocator: &'static Allocator,
        desc: &ImageDesc<'_>,
        support: FormatSupport,
    ) -> Result<Texture> {
        let device = allocator.device;
        let largest = device.adapter.properties.max_buffer_bytes;
        if largest <= device.adapter.max_allocation {
            return Err(Error::OutOfDeviceMemory);
        }
        let (mut texture, needs) =
            Texture::unbound(allocator, desc, support, vk::ImageCreateFlags::SPARSE_BINDING, None)?;
        if needs.size > largest {
            return Err(Error::OutOfDeviceMemory);
        }
        let binds = texture.backing.allocate_sparse(needs, false)?;
        let images = [vk::SparseImageOpaqueMemoryBindInfo::default().image(texture.raw).binds(&binds)];
        // SAFETY: the image is sparse, and is destroyed before its allocations are freed.
        unsafe { device.queue().bind_sparse(vk::BindSparseInfo::default().image_opaque_binds(&images)) }?;
        texture.with_views(desc, support)
    }

    fn unbound(
        allocator: &'static Allocator,
        desc: &ImageDesc<'_>,
        support: FormatSupport,
        mut flags: vk::ImageCreateFlags,
        origin: Option<Origin<'_>>,
    ) -> Result<(Texture, vk::MemoryRequirements)> {
        let device = allocator.device;
        let ([width, height, depth], layers) = desc.shape.split_layer(desc.size, 1);
        let limits =
            image_limits(device.adapter, desc.format, desc.shape, support, flags).unwrap_or_default();
        let max = limits.max_extent;
        if width > max.width || height > max.height || depth > max.depth || layers > limits.max_array_layers {
            return Err(Error::Unsupported("so large an image"));
        }
        let pixel_bytes = u64::from(desc.format.pixel_bytes());
        let bytes = desc.size.iter().fold(pixel_bytes, |bytes, &size| bytes.saturating_mul(size.into()));
        if bytes > limits.max_resource_size {
            return Err(Error::OutOfDeviceMemory);
        }
        let image_type = desc.shape.raw().0;
        // An imported image is made as its exporter would have made it.
        let has_bits = origin.is_none()
            && device.adapter.copies_by_shader
            && bytes >= SHADER_COPY_BYTES
            && image_type != vk::ImageType::TYPE_1D
            && support.storage
            && device.adapter.enabled.core.shader_storage_image_extended_formats != 0
            && format_support(device.adapter, bits_format(pixel_bytes), desc.shape).storage;
        if has_bits {
            flags |= vk::ImageCreateFlags::MUTABLE_FORMAT;
        }
        let mut info = vk::ImageCreateInfo::default()
            .flags(flags)
            .image_type(image_type)
            .format(desc.format.raw())
            .extent(vk::Extent3D { width, height, depth })
            .mip_levels(1)
            .array_layers(layers)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(usage_flags(support));
        let mut external = origin
            .map(|origin| vk::ExternalMemoryImageCreateInfo::default().handle_types(origin.handle_type()));
        if let Some(external) = &mut external {
            info = info.push_next(external);
        }
        let texture = Texture {
            // SAFETY: the format, usage and size were checked against the device's limits.
            raw: unsafe { device.raw.create_image(&info, None) }?,
            shape: desc.shape,
            size: desc.size,
            pixel_bytes,
            sampled: vk::ImageView::null(),
            storage: vk::ImageView::null(),
            bits: vk::ImageView::null(),
            usage: UsageCell::default(),
            backing: Backing::new(allocator),
            other_family: origin.map(|origin| origin.family(device)),
            has_bits,
        };
        // SAFETY: the image was just made.
        let needs = unsafe { device.raw.get_image_memory_requirements(texture.raw) };
        Ok((texture, needs))
    }

    /// Completes an image that has its memory.
    fn with_views(mut self, desc: &ImageDesc<'_>, support: FormatSupport) -> Result<Texture> {
        let (device, view_type) = (self.backing.device(), desc.shape.raw().1);
        let view = vk::ImageViewCreateInfo::default()
            .image(self.raw)
            .view_type(view_type)
            .format(desc.format.raw())
            .subresource_range(ALL_LAYERS);
        if support.sampled {
            let [r, g, b, a] = desc.swizzle.map(Swizzle::raw);
            let view = view.components(vk::ComponentMapping { r, g, b, a });
            // SAFETY: the image is bound, and the view has its format and shape.
            self.sampled = unsafe { device.raw.create_image_view(&view, None) }?;
        }
        if support.storage {
            // SAFETY: likewise.
            self.storage = unsafe { device.raw.create_image_view(&view, None) }?;
        }
        if self.has_bits {
            let view_type =
                if desc.shape == Shape::D3 { view_type } else { vk::ImageViewType::TYPE_2D_ARRAY };
            let view = view.format(bits_format(self.pixel_bytes).raw()).view_type(view_type);
            // SAFETY: the image's format is mutable, and this one has the same size and can be stored to.
            self.bits = unsafe { device.raw.create_image_view(&view, None) }?;
        }
        Ok(self)
    }

    pub fn has_bits(&self) -> bool {
        self.has_bits
    }

    /// A box of the image in Vulkan's terms. `extent` counts bytes in a row.
    pub fn locate(
        &self,
        origin: [u32; 3],
        extent: [u64; 3],
    ) -> (vk::ImageSubresourceLayers, vk::Offset3D, vk::Extent3D) {
        let pixels = [extent[0] / self.pixel_bytes, extent[1], extent[2]].map(|count| count as u32);
        let ([x, y, z], base_array_layer) = self.shape.split_layer(origin, 0);
        let ([width, height, depth], layer_count) = self.shape.split_layer(pixels, 1);
        let aspect_mask = vk::ImageAspectFlags::COLOR;
        (
            vk::ImageSubresourceLayers { aspect_mask, mip_level: 0, base_array_layer, layer_count },
            vk::Offset3D { x: x as i32, y: y as i32, z: z as i32 },
            vk::Extent3D { width, height, depth },
        )
    }
}

impl Drop for Texture {
    fn drop(&mut self) {
        if process::must_leak() {
            return;
        }
        let device = self.backing.device();
        // SAFETY: every batch that used the image held it until it was retired. Null views are ignored.
        unsafe {
            device.raw.destroy_image_view(self.sampled, None);
            device.raw.destroy_image_view(self.storage, None);
            device.raw.destroy_image_view(self.bits, None);
            device.raw.destroy_image(self.raw, None);
        }
    }
}

impl TexelBuffer {
    fn new(device: &LogicalDevice, desc: &ImageDesc<'_>, support: FormatSupport) -> Result<TexelBuffer> {
        let (buffer, offset) = desc.buffer.ok_or(Error::Invalid("a buffer image needs a buffer"))?;
        let limits = &device.adapter.limits;
        let pixel_bytes = u64::from(desc.format.pixel_bytes());
        let bytes = u64::from(desc.size[0]) * pixel_bytes;
        if desc.size[0] > limits.max_texel_buffer_elements {
            return Err(Error::Unsupported("so large an image"));
        }
        if !offset.is_multiple_of(limits.min_texel_buffer_offset_alignment) {
            return Err(Error::Invalid("a buffer image is misaligned"));
        }
        if offset.saturating_add(bytes) > buffer.size() {
            return Err(Error::Invalid("a buffer image is larger than its buffer"));
        }
        let info = vk::BufferViewCreateInfo::default()
            .buffer(buffer.block().raw)
            .format(desc.format.raw())
            .offset(offset)
            .range(bytes);
        // SAFETY: the format suits the usage, and the range is aligned and within the buffer.
        let raw = unsafe { device.raw.create_buffer_view(&info, None) }?;
        Ok(TexelBuffer { raw, support, buffer: buffer.clone(), offset, bytes, pixel_bytes })
    }
}

impl Drop for TexelBuffer {
    fn drop(&mut self) {
        if !process::must_leak() {
            // SAFETY: every batch that used the view held it until it was retired.
            unsafe { self.buffer.block().device().raw.destroy_buffer_view(self.raw, None) };
        }
    }
}
