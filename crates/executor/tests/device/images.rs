//! Images in shaders, and the format query.

use clinker_executor::*;

use crate::support::*;

const FORMAT: Format = Format::Rgba(Channel::Uint8);

fn desc(shape: Shape, size: [u32; 3]) -> ImageDesc<'static> {
    ImageDesc { shape, format: FORMAT, size, swizzle: Swizzle::IDENTITY, buffer: None }
}

fn corner(image: &Image) -> Place<'_> {
    Place::Image { image, origin: [0; 3] }
}

#[test]
fn shaders_use_every_kind_of_binding() {
    validated(|devices| {
        for device in devices.all() {
            let buffer = zeroed(device, 512, Memory::Device);
            let swizzle = [Swizzle::B, Swizzle::Zero, Swizzle::R, Swizzle::One];
            let images = [
                ImageDesc { swizzle, ..desc(Shape::D2, [2, 1, 1]) },
                ImageDesc { buffer: Some((&buffer, 0)), ..desc(Shape::D1Buffer, [2, 1, 1]) },
                ImageDesc { swizzle, ..desc(Shape::D2, [2, 1, 1]) },
                ImageDesc { buffer: Some((&buffer, 256)), ..desc(Shape::D1Buffer, [2, 1, 1]) },
            ]
            .map(|desc| device.create_image(&desc).unwrap());
            write(device, corner(&images[0]), row(8), &[1, 2, 3, 4, 5, 6, 7, 8]);
            write(device, corner(&images[1]), row(8), &[10, 20, 30, 40, 50, 60, 70, 80]);

            use Binding::*;
            let bindings = &[SampledImage, UniformTexelBuffer, StorageImage, StorageTexelBuffer];
            let spirv = &assemble(include_str!("shaders/pixels.spvasm"));
            let pipeline = pipeline(device, PipelineDesc { spirv, bindings, ..Default::default() });
            let accesses = [Access::READ, Access::READ, Access::WRITE, Access::WRITE];
            let uses = [0, 1, 2, 3].map(|index| ImageUse { image: &images[index], access: accesses[index] });
            let dispatches = &[Dispatch { pipeline: &pipeline, arguments: &[], groups: [2, 1, 1] }];
            let launch = Launch { dispatches, buffers: &[], images: &uses, other_memory: Access::NONE };
            // Enough to fill more than one descriptor pool.
            (0..600).for_each(|_| drop(submit(device, Command::Launch(launch))));

            let expected = [13, 20, 31, 41, 57, 60, 75, 81];
            assert_eq!(read(device, corner(&images[2]), row(8)), expected);
            assert_eq!(read(device, Place::buffer(&buffer, 256), row(8)), expected);
        }
    });
}

#[test]
fn every_supported_format_holds_its_bytes() {
    use Channel::*;
    let channels = [
        Unorm8, Snorm8, Uint8, Sint8, Srgb8, Unorm16, Snorm16, Uint16, Sint16, Float16, Uint32, Sint32,
        Float32,
    ];
    let formats =
        [Format::R, Format::Rg, Format::Rgba, Format::Bgra].into_iter().flat_map(|order| channels.map(order));
    let formats = formats.chain([Format::Rgb565, Format::Argb1555, Format::Argb2101010]);
    let shapes = [
        (Shape::D1, [5, 1, 1]),
        (Shape::D1Buffer, [5, 1, 1]),
        (Shape::D1Array, [5, 3, 1]),
        (Shape::D2, [5, 3, 1]),
        (Shape::D2Array, [5, 3, 2]),
        (Shape::D3, [5, 3, 2]),
    ];
    validated(|devices| {
        let (device, mut random) = (devices.native, Random(1));
        assert!(device.format_support(FORMAT, Shape::D3).storage);
        let buffer = device.create_buffer(80, Memory::Device).unwrap();
        for (format, (shape, size)) in formats.flat_map(|format| shapes.map(|shape| (format, shape))) {
            let made =
                device.create_image(&ImageDesc { format, buffer: Some((&buffer, 0)), ..desc(shape, size) });
            assert_eq!(made.is_ok(), device.format_support(format, shape) != FormatSupport::default());
            if let Ok(image) = made {
                let extent = [size[0] * format.pixel_bytes(), size[1], size[2]].map(u64::from);
                let bytes = random.bytes(extent.iter().product());
                write(device, corner(&image), extent, &bytes);
                assert_eq!(read(device, corner(&image), extent), bytes, "{format:?} {shape:?}");
            }
        }
    });
}

#[test]
fn impossible_images_are_refused() {
    validated(|devices| {
        let buffer = devices.native.create_buffer(16, Memory::Device).unwrap();
        for desc in [
            desc(Shape::D2, [0, 1, 1]),
            desc(Shape::D2, [4, 4, 2]),
            desc(Shape::D3, [u32::MAX; 3]),
            desc(Shape::D1Buffer, [4, 1, 1]),
            ImageDesc { buffer: Some((&buffer, 0)), ..desc(Shape::D1Buffer, [5, 1, 1]) },
        ] {
            assert!(devices.native.create_image(&desc).is_err());
        }
    });
}

#[test]
fn large_images_of_every_pixel_size_are_filled_and_copied() {
    let formats = [
        Format::R(Channel::Snorm8),
        Format::R(Channel::Float16),
        Format::Rgba(Channel::Unorm8),
        Format::Rg(Channel::Float32),
        Format::Rgba(Channel::Sint32),
    ];
    let shapes = [(Shape::D2, [600, 1]), (Shape::D2Array, [200, 3]), (Shape::D3, [200, 3])];
    validated(|devices| {
        let mut random = Random(2);
        let row_bytes = 2048;
        for device in [devices.discrete, devices.minimal] {
            let buffer = device.create_buffer(2 << 20, Memory::Device).unwrap();
            for (format, (shape, [rows, slices])) in
                formats.into_iter().flat_map(|format| shapes.map(|shape| (format, shape)))
            {
                // The box leaves a margin of one pixel before each row and one row before each slice.
                let pixel = random.bytes(format.pixel_bytes().into());
                let size = [row_bytes / format.pixel_bytes() + 4, rows + 1, slices];
                let whole = [size[0] * format.pixel_bytes(), size[1], size[2]].map(u64::from);
                let extent = [row_bytes, rows, slices].map(u64::from);
                let [first, second] = [(); 2]
                    .map(|()| device.create_image(&ImageDesc { format, ..desc(shape, size) }).unwrap());
                let linear = Place::Buffer {
                    buffer: &buffer,
                    offset: 4,
                    pitch: [extent[0] + 4, (extent[0] + 4) * extent[1]],
                };
                let inside = Place::Image { image: &second, origin: [1, 1, 0] };
                let bytes = random.bytes(extent.iter().product());

                write(device, linear, extent, &bytes);
                submit(device, Command::Copy { from: linear, to: corner(&first), extent });
                submit(device, Command::Fill { to: corner(&second), extent: whole, pattern: &pixel });
                submit(device, Command::Copy { from: corner(&first), to: inside, extent });

                let blank = pixel.repeat(size[0] as usize);
                let mut expected = Vec::new();
                for slice in bytes.chunks((row_bytes * rows) as usize) {
                    expected.extend(&blank);
                    for row in slice.chunks(row_bytes as usize) {
                        expected.extend([&pixel, row, &pixel.repeat(3)].concat());
                    }
                }
                assert!(read(device, corner(&second), whole) == expected, "{format:?} {shape:?}");
            }
        }
    });
}
