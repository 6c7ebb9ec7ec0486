//! Images and texel buffers.

use std::sync::Arc;

use ash::{khr, vk};
use gpu_allocator::vulkan::Allocation;

use crate::{
    Buffer, Channel, Error, Format, FormatSupport, Result, copy::SHADER_COPY_BYTES, device::Gpu,
    external::Origin, hazard::UsageCell, physical::Physical, process, sparse,
};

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
    gpu: &'static Gpu,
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
    allocations: Vec<Allocation>,
    /// Null unless the image is imported.
    imported: vk::DeviceMemory,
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

impl Shape {
    fn raw(self) -> (vk::ImageType, vk::ImageViewType) {
        match self {
            Shape::D1 | Shape::D1Buffer => (vk::ImageType::TYPE_1D, vk::ImageViewType::TYPE_1D),
            Shape::D1Array => (vk::ImageType::TYPE_1D, vk::ImageViewType::TYPE_1D_ARRAY),
            Shape::D2 => (vk::ImageType::TYPE_2D, vk::ImageViewType::TYPE_2D),
            Shape::D2Array => (vk::ImageType::TYPE_2D, vk::ImageViewType::TYPE_2D_ARRAY),
            Shape::D3 => (vk::ImageType::TYPE_3D, vk::ImageViewType::TYPE_3D),
        }
    }

    /// Takes the layer out of a position or size, leaving `blank` in its place.
    fn split_layer(self, [x, y, z]: [u32; 3], blank: u32) -> ([u32; 3], u32) {
        match self {
            Shape::D1Array => ([x, blank, blank], y),
            Shape::D2Array => ([x, y, blank], z),
            _ => ([x, y, z], blank),
        }
    }
}

impl Swizzle {
    fn raw(self) -> vk::ComponentSwizzle {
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

fn usage_flags(support: FormatSupport) -> vk::ImageUsageFlags {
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
fn image_limits(
    physical: &Physical,
    format: Format,
    shape: Shape,
    support: FormatSupport,
    flags: vk::ImageCreateFlags,
) -> Option<vk::ImageFormatProperties> {
    // SAFETY: the format is defined, and every argument is core Vulkan.
    let limits = unsafe {
        physical.instance.get_physical_device_image_format_properties(
            physical.raw,
            format.raw(),
            shape.raw().0,
            vk::ImageTiling::OPTIMAL,
            usage_flags(support),
            flags,
        )
    };
    limits.ok()
}

pub(crate) fn format_support(physical: &Physical, format: Format, shape: Shape) -> FormatSupport {
    use vk::FormatFeatureFlags2 as Can;
    if physical.properties.images.is_none() || format.raw() == vk::Format::UNDEFINED {
        return FormatSupport::default();
    }
    let detailed = physical.enabled.has(khr::format_feature_flags2::NAME);
    let mut details = vk::FormatProperties3::default();
    let mut head = vk::FormatProperties2::default();
    if detailed {
        head = head.push_next(&mut details);
    }
    // SAFETY: the format is defined, and the details are chained only with their extension.
    unsafe {
        physical.instance.get_physical_device_format_properties2(physical.raw, format.raw(), &mut head)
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
            if physical.enabled.core.shader_storage_image_read_without_format != 0 {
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
        _ => image_limits(physical, format, shape, support, vk::ImageCreateFlags::empty()).is_some(),
    };
    if exists { support } else { FormatSupport::default() }
}

impl Image {
    pub(crate) fn new(gpu: &'static Gpu, desc: &ImageDesc<'_>, origin: Option<Origin<'_>>) -> Result<Image> {
        let support = format_support(gpu.physical, desc.format, desc.shape);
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
            Pixels::Buffer(Arc::new(gpu.insist(|| TexelBuffer::new(gpu, desc, support))?))
        } else if let Some(origin) = origin {
            Pixels::Texture(Arc::new(gpu.insist(|| Texture::import(gpu, desc, support, origin))?))
        } else {
            Pixels::Texture(Arc::new(gpu.retry_with_more_memory(|| Texture::new(gpu, desc, support))?))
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
    fn new(gpu: &'static Gpu, desc: &ImageDesc<'_>, support: FormatSupport) -> Result<Texture> {
        let physical = gpu.physical;
        // Only the driver knows how much it pads an image.
        let (mut texture, needs) =
            match Texture::unbound(gpu, desc, support, vk::ImageCreateFlags::empty(), None) {
                Ok((texture, needs)) if needs.size <= physical.max_allocation => (texture, needs),
                Ok(_) | Err(Error::OutOfDeviceMemory) => return Texture::sparse(gpu, desc, support),
                Err(error) => return Err(error),
            };
        texture.allocations.push(gpu.heap.allocate(needs, false, false)?);
        let allocation = &texture.allocations[0];
        // SAFETY: the allocation meets the image's requirements, and is freed after the image.
        unsafe { gpu.raw.bind_image_memory(texture.raw, allocation.memory(), allocation.offset()) }?;
        texture.with_views(desc, support)
    }

    fn import(
        gpu: &'static Gpu,
        desc: &ImageDesc<'_>,
        support: FormatSupport,
        origin: Origin<'_>,
    ) -> Result<Texture> {
        let (mut texture, _) =
            Texture::unbound(gpu, desc, support, vk::ImageCreateFlags::empty(), Some(origin))?;
        texture.imported =
            origin.allocate(gpu, vk::MemoryDedicatedAllocateInfo::default().image(texture.raw))?.raw;
        gpu.heap.tally.add(texture.imported)?;
        // SAFETY: the memory meets the image's requirements, and is freed after the image.
        unsafe { gpu.raw.bind_image_memory(texture.raw, texture.imported, 0) }?;
        texture.with_views(desc, support)
    }

    /// An image over several allocations.
    fn sparse(gpu: &'static Gpu, desc: &ImageDesc<'_>, support: FormatSupport) -> Result<Texture> {
        let largest = gpu.physical.properties.max_buffer_bytes;
        if largest <= gpu.physical.max_allocation {
            return Err(Error::OutOfDeviceMemory);
        }
        let (mut texture, needs) =
            Texture::unbound(gpu, desc, support, vk::ImageCreateFlags::SPARSE_BINDING, None)?;
        if needs.size > largest {
            return Err(Error::OutOfDeviceMemory);
        }
        let binds = sparse::allocate(gpu, needs, false, &mut texture.allocations)?;
        let images = [vk::SparseImageOpaqueMemoryBindInfo::default().image(texture.raw).binds(&binds)];
        // SAFETY: the image is sparse, and is destroyed before its allocations are freed.
        unsafe { sparse::bind(gpu, vk::BindSparseInfo::default().image_opaque_binds(&images)) }?;
        texture.with_views(desc, support)
    }

    fn unbound(
        gpu: &'static Gpu,
        desc: &ImageDesc<'_>,
        support: FormatSupport,
        mut flags: vk::ImageCreateFlags,
        origin: Option<Origin<'_>>,
    ) -> Result<(Texture, vk::MemoryRequirements)> {
        let ([width, height, depth], layers) = desc.shape.split_layer(desc.size, 1);
        let limits = image_limits(gpu.physical, desc.format, desc.shape, support, flags).unwrap_or_default();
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
            && gpu.physical.copies_by_shader
            && bytes >= SHADER_COPY_BYTES
            && image_type != vk::ImageType::TYPE_1D
            && support.storage
            && gpu.physical.enabled.core.shader_storage_image_extended_formats != 0
            && format_support(gpu.physical, bits_format(pixel_bytes), desc.shape).storage;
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
            gpu,
            // SAFETY: the format, usage and size were checked against the device's limits.
            raw: unsafe { gpu.raw.create_image(&info, None) }?,
            shape: desc.shape,
            size: desc.size,
            pixel_bytes,
            sampled: vk::ImageView::null(),
            storage: vk::ImageView::null(),
            bits: vk::ImageView::null(),
            usage: UsageCell::default(),
            allocations: Vec::new(),
            imported: vk::DeviceMemory::null(),
            other_family: origin.map(|origin| origin.family(gpu)),
            has_bits,
        };
        // SAFETY: the image was just made.
        let needs = unsafe { gpu.raw.get_image_memory_requirements(texture.raw) };
        Ok((texture, needs))
    }

    /// Completes an image that has its memory.
    fn with_views(mut self, desc: &ImageDesc<'_>, support: FormatSupport) -> Result<Texture> {
        let (gpu, view_type) = (self.gpu, desc.shape.raw().1);
        let view = vk::ImageViewCreateInfo::default()
            .image(self.raw)
            .view_type(view_type)
            .format(desc.format.raw())
            .subresource_range(ALL_LAYERS);
        if support.sampled {
            let [r, g, b, a] = desc.swizzle.map(Swizzle::raw);
            let view = view.components(vk::ComponentMapping { r, g, b, a });
            // SAFETY: the image is bound, and the view has its format and shape.
            self.sampled = unsafe { gpu.raw.create_image_view(&view, None) }?;
        }
        if support.storage {
            // SAFETY: likewise.
            self.storage = unsafe { gpu.raw.create_image_view(&view, None) }?;
        }
        if self.has_bits {
            let view_type =
                if desc.shape == Shape::D3 { view_type } else { vk::ImageViewType::TYPE_2D_ARRAY };
            let view = view.format(bits_format(self.pixel_bytes).raw()).view_type(view_type);
            // SAFETY: the image's format is mutable, and this one has the same size and can be stored to.
            self.bits = unsafe { gpu.raw.create_image_view(&view, None) }?;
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
        self.gpu.heap.tally.remove(self.imported);
        // SAFETY: every batch that used the image held it until it was retired. Null views are ignored.
        unsafe {
            self.gpu.raw.destroy_image_view(self.sampled, None);
            self.gpu.raw.destroy_image_view(self.storage, None);
            self.gpu.raw.destroy_image_view(self.bits, None);
            self.gpu.raw.destroy_image(self.raw, None);
            self.gpu.raw.free_memory(self.imported, None);
        }
        for allocation in self.allocations.drain(..) {
            self.gpu.heap.free(allocation);
        }
    }
}

impl TexelBuffer {
    fn new(gpu: &'static Gpu, desc: &ImageDesc<'_>, support: FormatSupport) -> Result<TexelBuffer> {
        let (buffer, offset) = desc.buffer.ok_or(Error::Invalid("a buffer image needs a buffer"))?;
        let limits = &gpu.physical.limits;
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
        let raw = unsafe { gpu.raw.create_buffer_view(&info, None) }?;
        Ok(TexelBuffer { raw, support, buffer: buffer.clone(), offset, bytes, pixel_bytes })
    }
}

impl Drop for TexelBuffer {
    fn drop(&mut self) {
        if !process::must_leak() {
            // SAFETY: every batch that used the view held it until it was retired.
            unsafe { self.buffer.block().gpu.raw.destroy_buffer_view(self.raw, None) };
        }
    }
}
