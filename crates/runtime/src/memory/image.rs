//! Images.

use std::sync::Arc;

use clinker_executor::{Buffer, Command, Image, ImageDesc, Place, Shape};
use clinker_translator::{ImageAccess, ImageProperty, ImageShape};
use opencl_sys::*;

use super::{HostPointer, Memory, Part, PixelFormat, Replicas, Storage, flags, transfer};
use crate::{Context, Device, Error, Result, Stream, bail, ensure};

/// An image's shape, size and format. Throughout, the layers of a 1D array count as rows and those of a
/// 2D array as slices, as they do in OpenCL's origins and regions.
#[derive(Clone, Copy, Debug)]
pub struct ImageLayout {
    /// The image's type.
    pub shape: ImageShape,
    /// Its pixels.
    pub format: PixelFormat,
    /// Pixels in a row, rows and slices.
    pub size: [usize; 3],
    /// The distance between rows and between slices in the application's memory.
    pub pitch: [usize; 2],
    /// The row pitch that the application gave, which for a 1D array may be less than its layers' distance.
    row_pitch: usize,
}

/// A new image's type, format, and pixels in a row, rows and slices.
pub type ImageDescription = (ImageShape, PixelFormat, [usize; 3]);

/// Where a new image's pixels come from.
pub enum ImageSource {
    /// The application's memory, which may be null, with OpenCL's row and slice pitch.
    Host(HostPointer, [usize; 2]),
    /// A buffer, which the image then shares, with OpenCL's row pitch.
    Buffer(Arc<Memory>, usize),
}

pub(super) fn vulkan_shape(shape: ImageShape) -> Shape {
    match shape {
        ImageShape::D1 => Shape::D1,
        ImageShape::D1Array => Shape::D1Array,
        ImageShape::D1Buffer => Shape::D1Buffer,
        ImageShape::D2 => Shape::D2,
        ImageShape::D2Array => Shape::D2Array,
        ImageShape::D3 => Shape::D3,
    }
}

impl ImageLayout {
    /// A region as bytes in a row, rows and slices.
    pub fn extent(&self, [width, rows, slices]: [usize; 3]) -> [u64; 3] {
        [width * self.format.bytes(), rows, slices].map(|count| count as u64)
    }

    /// How far a pixel is from the first, in linear memory.
    pub(super) fn offset_of(&self, [x, y, z]: [usize; 3]) -> usize {
        x * self.format.bytes() + y * self.pitch[0] + z * self.pitch[1]
    }

    /// Fails with `CL_INVALID_VALUE` unless a region is within the image and not empty.
    pub fn check_region(&self, origin: [usize; 3], region: [usize; 3]) -> Result<()> {
        let size = self.size;
        let fits = |axis: usize| region[axis] != 0 && origin[axis].saturating_add(region[axis]) <= size[axis];
        ensure!(
            (0..3).all(fits),
            CL_INVALID_VALUE,
            "region {region:?} at {origin:?} is not within an image of {size:?}"
        );
        Ok(())
    }

    /// The distance between rows and between slices of a region in host memory, from OpenCL's row and slice
    /// pitch, where zero means packed. Pitches that are too small or large are `CL_INVALID_VALUE`.
    pub fn host_pitch(&self, region: [usize; 3], given: [usize; 2]) -> Result<[usize; 2]> {
        let at_least = |given: usize, least: usize, name: &str| {
            ensure!(
                given == 0 || given >= least,
                CL_INVALID_VALUE,
                "a {name} pitch of {given} is under {least}"
            );
            Ok(given.max(least))
        };
        let row = at_least(given[0], region[0] * self.format.bytes(), "row")?;
        let pitch = match self.shape {
            ImageShape::D1Array => {
                at_least(given[1], row, "slice").map(|layer| [layer, layer.saturating_mul(region[1])])?
            }
            ImageShape::D2Array | ImageShape::D3 => {
                [row, at_least(given[1], row.saturating_mul(region[1]), "slice")?]
            }
            _ => [row, row.saturating_mul(region[1])],
        };
        let fits = pitch[1].saturating_mul(region[2]) <= isize::MAX as usize;
        ensure!(fits, CL_INVALID_VALUE, "pitches {given:?} overflow");
        Ok(pitch)
    }

    /// OpenCL's row and slice pitch for distances between rows and slices.
    pub fn reported_pitch(&self, [row, slice]: [usize; 2]) -> [usize; 2] {
        match self.shape {
            ImageShape::D1Array => [self.row_pitch.min(row), row],
            ImageShape::D2Array | ImageShape::D3 => [row, slice],
            _ => [row, 0],
        }
    }

    /// A property as `clGetImageInfo` and kernels see it; zero for a dimension that the shape lacks.
    pub fn property(&self, property: ImageProperty) -> u64 {
        use {ImageProperty::*, ImageShape::*};
        match (property, self.shape) {
            (Width, _) => self.size[0] as u64,
            (Height, D2 | D2Array | D3) | (Layers, D1Array) => self.size[1] as u64,
            (Depth, D3) | (Layers, D2Array) => self.size[2] as u64,
            (ChannelOrder, _) => self.format.order.into(),
            (ChannelType, _) => self.format.data_type.into(),
            _ => 0,
        }
    }

    /// Whether kernels on a device can use the image with this access qualifier.
    pub fn allows(&self, device: &Device, access: ImageAccess) -> bool {
        let support = self.format.support(device, vulkan_shape(self.shape));
        match access {
            ImageAccess::Read => support.sampled,
            ImageAccess::Write => support.storage,
            ImageAccess::ReadWrite => support.storage_read,
        }
    }

    fn fits(&self, device: &Device) -> bool {
        let Some(limits) = device.properties().images else { return false };
        let largest = match self.shape {
            ImageShape::D1 => [limits.max_2d, 1, 1],
            ImageShape::D1Array => [limits.max_2d, limits.max_layers, 1],
            ImageShape::D1Buffer => [limits.max_buffer_pixels, 1, 1],
            ImageShape::D2 => [limits.max_2d, limits.max_2d, 1],
            ImageShape::D2Array => [limits.max_2d, limits.max_2d, limits.max_layers],
            ImageShape::D3 => [limits.max_3d; 3],
        };
        self.size.iter().zip(largest).all(|(&size, largest)| (1..=largest as usize).contains(&size))
    }

    /// Fails unless a device can hold the image, which with several devices not all need.
    pub fn check_device(&self, device: &Device) -> Result<()> {
        ensure!(device.properties().images.is_some(), CL_INVALID_OPERATION, "the device has no images");
        ensure!(self.fits(device), CL_INVALID_IMAGE_SIZE, "the image is too large for the device");
        let support = self.format.support(device, vulkan_shape(self.shape));
        ensure!(
            support.sampled || support.storage,
            CL_IMAGE_FORMAT_NOT_SUPPORTED,
            "the device does not have the image's format"
        );
        Ok(())
    }

    pub(super) fn describe<'a>(
        &self,
        device: &Device,
        buffer: Option<(&'a Buffer, u64)>,
    ) -> Result<ImageDesc<'a>> {
        self.check_device(device)?;
        let (format, swizzle) = self.format.vulkan().expect("a supported format has a Vulkan one");
        Ok(ImageDesc {
            shape: vulkan_shape(self.shape),
            format,
            size: self.size.map(|count| count as u32),
            swizzle,
            buffer,
        })
    }

    pub(super) fn create(&self, device: &Device, buffer: Option<(&Buffer, u64)>) -> Result<Image> {
        Ok(device.executor().create_image(&self.describe(device, buffer)?)?)
    }
}

impl Memory {
    /// Makes an image. `properties` holds no unknown name.
    ///
    /// # Safety
    /// Host memory is null or holds the image, and with `CL_MEM_USE_HOST_PTR` outlasts it.
    pub unsafe fn new_image(
        context: Arc<Context>,
        properties: Vec<cl_mem_properties>,
        flags: cl_mem_flags,
        description: ImageDescription,
        source: ImageSource,
    ) -> Result<Arc<Memory>> {
        let flags = match &source {
            ImageSource::Host(host, _) => flags::for_new_object(flags, *host)?,
            ImageSource::Buffer(buffer, row_pitch) => {
                check_buffer(buffer, flags, description, *row_pitch)?;
                flags
            }
        };
        let contents = match source {
            ImageSource::Host(host, pitch) if !host.0.is_null() => Some((host, pitch)),
            _ => None,
        };
        let (mut memory, first) = Memory::blank_image(context, flags, description, source)?;
        memory.properties = properties;
        let memory = Arc::new(memory);
        if let Some((host, pitch)) = contents {
            let layout = memory.image_layout()?;
            let (from, to) =
                ((host, layout.host_pitch(layout.size, pitch)?), (&memory, Part::Pixels([0; 3])));
            // SAFETY: the caller's contract.
            unsafe { transfer::initialize(first, from, to, layout.extent(layout.size)) }?;
        } else if memory.context.devices().len() == 1 {
            memory.image(first, false)?;
        }
        Ok(memory)
    }

    /// Checks an image and makes its object, on no device yet. Also gives the first device that can hold it. The flags
    /// of an image with memory of its own have been checked.
    pub(super) fn blank_image(
        context: Arc<Context>,
        flags: cl_mem_flags,
        (shape, format, size): ImageDescription,
        source: ImageSource,
    ) -> Result<(Memory, &'static Device)> {
        let devices = context.devices();
        let has_images = devices.iter().any(|device| device.properties().images.is_some());
        ensure!(has_images, CL_INVALID_OPERATION, "no device in the context has images");
        let (flags, host, given_pitch) = match &source {
            ImageSource::Host(host, pitch) => (flags, *host, *pitch),
            ImageSource::Buffer(buffer, row_pitch) => {
                (flags::inherit(buffer.flags, flags)?, HostPointer(std::ptr::null_mut()), [*row_pitch, 0])
            }
        };
        let mut layout = ImageLayout { shape, format, size, pitch: [0; 2], row_pitch: 0 };
        let fits = devices.iter().any(|device| layout.fits(device));
        ensure!(fits, CL_INVALID_IMAGE_SIZE, "an image of {size:?} is outside every device's limits");
        let suitable =
            |device: &&Device| layout.fits(device) && format.suits(device, vulkan_shape(shape), flags);
        let Some(first) = devices.iter().copied().find(suitable) else {
            bail!(
                CL_IMAGE_FORMAT_NOT_SUPPORTED,
                "no device has {format:x?} for this image type and flags {flags:#x}"
            );
        };
        let pitch =
            layout.host_pitch(size, given_pitch).map_err(|e| e.with_code(CL_INVALID_IMAGE_DESCRIPTOR))?;
        let keeps_pitch = flags & CL_MEM_USE_HOST_PTR != 0 || matches!(source, ImageSource::Buffer(..));
        layout.pitch = if keeps_pitch { pitch } else { layout.host_pitch(size, [0; 2])? };
        layout.row_pitch = given_pitch[0].clamp(size[0] * format.bytes(), layout.pitch[0]);
        let bytes = layout.pitch[1] * size[2];

        let mut memory = match source {
            ImageSource::Buffer(buffer, _) => {
                buffer.check_range(0, bytes).map_err(|error| error.with_code(CL_INVALID_IMAGE_SIZE))?;
                buffer.alias(flags, 0, bytes)
            }
            ImageSource::Host(..) => {
                let fits = layout.extent(size).iter().product::<u64>() <= first.max_allocation();
                ensure!(fits, CL_MEM_OBJECT_ALLOCATION_FAILURE, "the image exceeds the largest allocation");
                let storage = Storage::Image(Replicas::new(&context));
                let mut memory = Memory::new(context.clone(), flags, bytes, storage);
                memory.host_pointer = keeps_pitch.then_some(host);
                memory
            }
        };
        memory.layout = Some(layout);
        Ok((memory, first))
    }

    /// An image's layout, or `CL_INVALID_MEM_OBJECT` for a buffer.
    pub fn image_layout(&self) -> Result<&ImageLayout> {
        self.layout().ok_or_else(|| Error::new(CL_INVALID_MEM_OBJECT, "the memory object is not an image"))
    }

    /// An image on a device. Call this from a command's [`Work`](crate::Work), like [`Memory::buffer`].
    pub fn image(&self, device: &'static Device, write: bool) -> Result<&Image> {
        let layout = self.image_layout()?;
        match &self.storage {
            Storage::Image(replicas) => replicas.claim(self, device, write, || layout.create(device, None)),
            Storage::Alias { views, .. } => {
                let pixels =
                    Some(self.buffer(device, write)?).filter(|_| layout.shape == ImageShape::D1Buffer);
                views.on(&self.context, device, || layout.create(device, pixels))
            }
            _ => unreachable!("an image is stored as one, or in a buffer that it aliases"),
        }
    }

    /// For a 2D image of a buffer, copies the pixels to the image that kernels use, or back. Vulkan cannot be told an
    /// image's pitch, so the two cannot be one memory.
    #[inline]
    pub(crate) fn exchange_pixels(&self, stream: &mut Stream, back: bool) -> Result<()> {
        let (device, layout) = (stream.device(), self.image_layout()?);
        if self.parent().is_none() || layout.shape != ImageShape::D2 {
            return Ok(());
        }
        let (buffer, offset) = self.buffer(device, back)?;
        let linear = Place::Buffer { buffer, offset, pitch: layout.pitch.map(|bytes| bytes as u64) };
        let image = Place::Image { image: self.image(device, back)?, origin: [0; 3] };
        let (from, to) = if back { (image, linear) } else { (linear, image) };
        // SAFETY: the copy uses no host memory.
        unsafe { stream.submit(&Command::Copy { from, to, extent: layout.extent(layout.size) }) }
    }
}

/// What only an image of a buffer must satisfy.
fn check_buffer(
    buffer: &Memory,
    flags: cl_mem_flags,
    (shape, format, _): ImageDescription,
    pitch: usize,
) -> Result<()> {
    let is_mutable = buffer.flags & !flags & CL_MEM_IMMUTABLE_EXT != 0;
    ensure!(!is_mutable, CL_INVALID_VALUE, "an image of an immutable buffer must be immutable");
    let start = buffer.host_pointer.map_or(0, |pointer| pointer.0.addr());
    ensure!(
        shape != ImageShape::D2
            || start.is_multiple_of(format.bytes()) && pitch.is_multiple_of(format.bytes()),
        CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
        "the buffer's host pointer and the row pitch must be multiples of a pixel's size"
    );
    Ok(())
}
