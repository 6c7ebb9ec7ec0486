//! Images: making them, and queries.

use clinker_runtime::memory::{self, ImageSource, PixelFormat};
use clinker_translator::{ImageProperty, ImageShape};

use crate::{
    external::{Wanted, close_after},
    memory::parent_handle,
    prelude::*,
};

const TYPES: [(cl_mem_object_type, ImageShape); 6] = [
    (CL_MEM_OBJECT_IMAGE1D, ImageShape::D1),
    (CL_MEM_OBJECT_IMAGE1D_ARRAY, ImageShape::D1Array),
    (CL_MEM_OBJECT_IMAGE1D_BUFFER, ImageShape::D1Buffer),
    (CL_MEM_OBJECT_IMAGE2D, ImageShape::D2),
    (CL_MEM_OBJECT_IMAGE2D_ARRAY, ImageShape::D2Array),
    (CL_MEM_OBJECT_IMAGE3D, ImageShape::D3),
];

pub(crate) fn type_of(shape: ImageShape) -> cl_mem_object_type {
    TYPES.iter().find(|(_, other)| *other == shape).expect("every shape is listed").0
}

fn shape_of(image_type: cl_mem_object_type, code: cl_int) -> Result<ImageShape> {
    let found = TYPES.iter().find(|(other, _)| *other == image_type);
    found
        .map(|(_, shape)| *shape)
        .ok_or_else(|| Error::new(code, format!("{image_type:#x} is not an image type")))
}

/// # Safety
/// The arguments are as `clCreateImageWithProperties` requires.
unsafe fn create_image(
    context: cl_context,
    properties: *const cl_mem_properties,
    flags: cl_mem_flags,
    format: *const cl_image_format,
    desc: *const cl_image_desc,
    host: *mut c_void,
) -> Result<cl_mem> {
    let context = Context::from_handle(context)?;
    // SAFETY: the caller's contract.
    let ((properties, external), format, desc) = unsafe {
        (
            Wanted::read(&context, properties)?,
            args::required(format, "the format"),
            args::required(desc, "the descriptor"),
        )
    };
    let properties = properties.finish()?;
    let format = format.map_err(|error| error.with_code(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR))?;
    let format = PixelFormat::new(format.image_channel_order, format.image_channel_data_type)?;
    let desc = desc.map_err(|error| error.with_code(CL_INVALID_IMAGE_DESCRIPTOR))?;
    let shape = shape_of(desc.image_type, CL_INVALID_IMAGE_DESCRIPTOR)?;
    ensure!(
        desc.num_mip_levels == 0 && desc.num_samples == 0,
        CL_INVALID_IMAGE_DESCRIPTOR,
        "images have neither mip levels nor samples"
    );
    let size = match shape {
        ImageShape::D1 | ImageShape::D1Buffer => [desc.image_width, 1, 1],
        ImageShape::D1Array => [desc.image_width, desc.image_array_size, 1],
        ImageShape::D2 => [desc.image_width, desc.image_height, 1],
        ImageShape::D2Array => [desc.image_width, desc.image_height, desc.image_array_size],
        ImageShape::D3 => [desc.image_width, desc.image_height, desc.image_depth],
    };
    let source = if shape == ImageShape::D1Buffer || shape == ImageShape::D2 && !desc.buffer.is_null() {
        let buffer =
            Memory::from_handle(desc.buffer).map_err(|error| error.with_code(CL_INVALID_IMAGE_DESCRIPTOR))?;
        let is_view = shape == ImageShape::D2 && buffer.layout().is_some();
        ensure!(!is_view, CL_INVALID_OPERATION, "an image cannot be made from another image");
        let is_own_buffer = buffer.layout().is_none() && Arc::ptr_eq(buffer.context(), &context);
        ensure!(
            is_own_buffer,
            CL_INVALID_IMAGE_DESCRIPTOR,
            "the descriptor does not name a buffer of this context"
        );
        ensure!(host.is_null(), CL_INVALID_HOST_PTR, "an image of a buffer takes no host_ptr");
        ImageSource::Buffer(buffer, if shape == ImageShape::D2 { desc.image_row_pitch } else { 0 })
    } else {
        ensure!(
            desc.buffer.is_null(),
            CL_INVALID_IMAGE_DESCRIPTOR,
            "only 1D buffer images and 2D images are made from buffers"
        );
        let is_layered = matches!(shape, ImageShape::D1Array | ImageShape::D2Array | ImageShape::D3);
        let pitch = [desc.image_row_pitch, if is_layered { desc.image_slice_pitch } else { 0 }];
        ensure!(
            !host.is_null() || external.is_some() || pitch == [0; 2],
            CL_INVALID_IMAGE_DESCRIPTOR,
            "pitches are given without host_ptr"
        );
        let is_whole = pitch[0].is_multiple_of(format.bytes());
        ensure!(is_whole, CL_INVALID_IMAGE_DESCRIPTOR, "the row pitch is not a whole number of pixels");
        ImageSource::Host(HostPointer::new(host), pitch)
    };
    // SAFETY: the caller's contract.
    let image = unsafe {
        match (external, source) {
            (None, source) => Memory::new_image(context, properties, flags, (shape, format, size), source),
            (Some(wanted @ Wanted { fd, .. }), ImageSource::Host(host, pitch)) => {
                let import = wanted.import(properties)?;
                close_after(
                    Memory::import_image(context, flags, (shape, format, size), (host, pitch), import),
                    fd,
                )
            }
            (Some(_), ImageSource::Buffer(..)) => {
                bail!(CL_INVALID_IMAGE_DESCRIPTOR, "import the buffer, and make the image from that")
            }
        }
    };
    Ok(image?.into_handle())
}

/// Makes an image for the calls of OpenCL 1.0, which have no descriptor to blame.
///
/// # Safety
/// The arguments are as `clCreateImage3D` requires.
unsafe fn create_sized_image(
    context: cl_context,
    flags: cl_mem_flags,
    format: *const cl_image_format,
    image_type: cl_mem_object_type,
    [image_width, image_height, image_depth]: [usize; 3],
    [image_row_pitch, image_slice_pitch]: [usize; 2],
    host: *mut c_void,
) -> Result<cl_mem> {
    let desc = cl_image_desc {
        image_type,
        image_width,
        image_height,
        image_depth,
        image_array_size: 0,
        image_row_pitch,
        image_slice_pitch,
        num_mip_levels: 0,
        num_samples: 0,
        buffer: ptr::null_mut(),
    };
    // SAFETY: the caller's contract.
    unsafe { create_image(context, ptr::null(), flags, format, &desc, host) }.map_err(|error| {
        match error.code() {
            CL_INVALID_IMAGE_DESCRIPTOR => error.with_code(CL_INVALID_IMAGE_SIZE),
            _ => error,
        }
    })
}

fn c_format(format: PixelFormat) -> cl_image_format {
    cl_image_format { image_channel_order: format.order, image_channel_data_type: format.data_type }
}

entry!(
    #[version("1.2")]
    fn clCreateImage(
        context: cl_context,
        flags: cl_mem_flags,
        format: *const cl_image_format,
        desc: *const cl_image_desc,
        host: *mut c_void,
    ) -> Result<cl_mem> {
        // SAFETY: the application's pointers are as the specification requires.
        unsafe { create_image(context, ptr::null(), flags, format, desc, host) }
    }

    #[version("3.0")]
    fn clCreateImageWithProperties(
        context: cl_context,
        properties: *const cl_mem_properties,
        flags: cl_mem_flags,
        format: *const cl_image_format,
        desc: *const cl_image_desc,
        host: *mut c_void,
    ) -> Result<cl_mem> {
        // SAFETY: the application's pointers are as the specification requires.
        unsafe { create_image(context, properties, flags, format, desc, host) }
    }

    #[version("1.0")]
    fn clCreateImage2D(
        context: cl_context,
        flags: cl_mem_flags,
        format: *const cl_image_format,
        width: usize,
        height: usize,
        row_pitch: usize,
        host: *mut c_void,
    ) -> Result<cl_mem> {
        // SAFETY: the application's pointers are as the specification requires.
        unsafe {
            create_sized_image(
                context,
                flags,
                format,
                CL_MEM_OBJECT_IMAGE2D,
                [width, height, 1],
                [row_pitch, 0],
                host,
            )
        }
    }

    #[version("1.0")]
    fn clCreateImage3D(
        context: cl_context,
        flags: cl_mem_flags,
        format: *const cl_image_format,
        width: usize,
        height: usize,
        depth: usize,
        row_pitch: usize,
        slice_pitch: usize,
        host: *mut c_void,
    ) -> Result<cl_mem> {
        let (size, pitch) = ([width, height, depth], [row_pitch, slice_pitch]);
        // SAFETY: the application's pointers are as the specification requires.
        unsafe { create_sized_image(context, flags, format, CL_MEM_OBJECT_IMAGE3D, size, pitch, host) }
    }

    #[version("1.0")]
    fn clGetSupportedImageFormats(
        context: cl_context,
        flags: cl_mem_flags,
        image_type: cl_mem_object_type,
        room: cl_uint,
        formats: *mut cl_image_format,
        count_ret: *mut cl_uint,
    ) -> Result<()> {
        let context = Context::from_handle(context)?;
        memory::check_access_flags(flags)?;
        let shape = shape_of(image_type, CL_INVALID_VALUE)?;
        ensure!(room != 0 || formats.is_null(), CL_INVALID_VALUE, "the list has room for nothing");
        let supported: Vec<_> =
            memory::supported_formats(&context, shape, flags).into_iter().map(c_format).collect();
        // SAFETY: the application's pointers are null or have the room that it states.
        unsafe { args::store_list(&supported, room, formats, count_ret) };
        Ok(())
    }

    #[version("1.0")]
    fn clGetImageInfo(
        image: cl_mem,
        name: cl_image_info,
        size: usize,
        value: *mut c_void,
        size_ret: *mut usize,
    ) -> Result<Written> {
        let image = Memory::from_handle(image)?;
        let layout = image.image_layout()?;
        // SAFETY: the application's pointers are null or have the room that it states.
        let out = unsafe { InfoOut::new(size, value, size_ret) };
        let [row_pitch, slice_pitch] = layout.reported_pitch(layout.pitch);
        match name {
            CL_IMAGE_FORMAT => out.put::<cl_image_format>(c_format(layout.format)),
            CL_IMAGE_ELEMENT_SIZE => out.put::<usize>(layout.format.bytes()),
            CL_IMAGE_ROW_PITCH => out.put::<usize>(row_pitch),
            CL_IMAGE_SLICE_PITCH => out.put::<usize>(slice_pitch),
            CL_IMAGE_WIDTH => out.put::<usize>(layout.property(ImageProperty::Width) as usize),
            CL_IMAGE_HEIGHT => out.put::<usize>(layout.property(ImageProperty::Height) as usize),
            CL_IMAGE_DEPTH => out.put::<usize>(layout.property(ImageProperty::Depth) as usize),
            CL_IMAGE_ARRAY_SIZE => out.put::<usize>(layout.property(ImageProperty::Layers) as usize),
            CL_IMAGE_BUFFER => out.put::<cl_mem>(parent_handle(&image)),
            CL_IMAGE_NUM_MIP_LEVELS | CL_IMAGE_NUM_SAMPLES => out.put::<cl_uint>(0),
            _ => out.unknown(name),
        }
    }
);
