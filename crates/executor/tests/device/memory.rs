//! Buffers, and transfers too large for the model.

use clinker_executor::*;

use crate::support::*;

const MIB: u64 = 1 << 20;

#[test]
fn buffers_are_aligned_and_distinct() {
    validated(|devices| {
        for memory in [Memory::Device, Memory::Host] {
            let sizes = [0, 1, 100, 257, 5000, 1, 70_000, 40 * MIB];
            let mut buffers = sizes.map(|size| devices.native.create_buffer(size, memory).unwrap());
            buffers.sort_by_key(Buffer::address);
            assert!(
                buffers.windows(2).all(|pair| pair[0].address() + pair[0].size().max(1) <= pair[1].address())
            );
            for buffer in &buffers {
                assert_eq!(buffer.address() % BUFFER_ALIGNMENT, 0);
                let misalignment =
                    buffer.host_pointer().map(|pointer| pointer.as_ptr() as u64 % BUFFER_ALIGNMENT);
                assert_eq!(misalignment, (memory == Memory::Host).then_some(0));
            }
        }
    });
}

#[test]
fn released_memory_is_reused() {
    validated(|devices| {
        let address = |size| devices.native.create_buffer(size, Memory::Device).unwrap().address();
        assert_eq!(address(MIB), address(MIB - 100));
    });
}

#[test]
fn too_large_a_buffer_is_refused_and_the_device_goes_on() {
    validated(|devices| {
        let device = devices.minimal;
        for size in [device.properties().max_buffer_bytes + 1, u64::MAX] {
            assert_eq!(device.create_buffer(size, Memory::Device).err(), Some(Error::OutOfDeviceMemory));
        }
        assert_eq!(read_word(device, &zeroed(device, 4, Memory::Device), 0), 0);
    });
}

#[test]
fn a_buffer_can_be_larger_than_an_allocation() {
    validated(|devices| {
        let (device, seam) = (devices.discrete, 256 * MIB);
        if device.properties().max_buffer_bytes <= seam {
            return eprintln!("the device has no sparse binding");
        }
        let buffer = device.create_buffer(seam + 10 * MIB, Memory::Device).unwrap();
        let source = zeroed(device, 16, Memory::Device);
        write(device, Place::buffer(&buffer, seam - 8), row(16), bytemuck::bytes_of(&[1u32, 2, 3, 4]));
        Mix::new(device).launch((&buffer, seam - 8), (&source, 0), 4, 1, How::default());
        assert_eq!(
            read(device, Place::buffer(&buffer, seam - 8), row(16)),
            bytemuck::bytes_of(&[4u32, 7, 10, 13])
        );
    });
}

#[test]
fn shared_memory_has_one_address() {
    validated(|devices| {
        assert!(devices.minimal.create_buffer(64, Memory::Shared).is_err());
        let device = devices.native;
        if !device.properties().shared_memory {
            return eprintln!("the device has no shared memory");
        }
        let mix = Mix::new(device);
        let buffers = [8, 5000, 3 * MIB].map(|size| device.create_buffer(size, Memory::Shared).unwrap());
        for buffer in &buffers {
            let words = buffer.host_pointer().unwrap().cast::<[u32; 2]>();
            assert_eq!(words.as_ptr() as u64 | device.address_tag().unwrap(), buffer.address());
            // SAFETY: no command is using the buffer.
            unsafe { words.write([5, 7]) };
            mix.launch((buffer, 0), (buffer, 4), 1, 100, How::default()).wait().unwrap();
            // SAFETY: the launch is complete.
            assert_eq!(unsafe { words.read() }, [122, 7]);
        }
    });
}

#[test]
fn transfers_larger_than_staging_memory_arrive_whole() {
    validated(|devices| {
        let bytes = Random(7).bytes(80 * MIB + 13);
        for device in [devices.native, devices.discrete] {
            let buffer = device.create_buffer(81 * MIB, Memory::Device).unwrap();
            write(device, Place::buffer(&buffer, 3), row(bytes.len()), &bytes);
            assert!(read(device, Place::buffer(&buffer, 3), row(bytes.len())) == bytes);
        }
    });
}

#[test]
fn boxes_and_fills_can_outgrow_a_storage_binding() {
    validated(|devices| {
        let (device, size) = (devices.discrete, 200 * MIB);
        let buffer = device.create_buffer(size, Memory::Device).unwrap();
        let pattern = Random(3).bytes(32);
        submit(
            device,
            Command::Fill { to: Place::buffer(&buffer, 0), extent: [size, 1, 1], pattern: &pattern },
        );
        let strided = |offset| Place::Buffer { buffer: &buffer, offset, pitch: [MIB, 20 * MIB] };
        let bytes = Random(4).bytes(7 * 200);
        write(device, strided(33), [7, 20, 10], &bytes);
        let expected = bytes.chunks(7).flat_map(|row| [&pattern[..1], row, &pattern[8..]].concat());
        assert!(read(device, strided(32), [32, 20, 10]).into_iter().eq(expected));
    });
}

#[test]
fn regions_out_of_bounds_are_refused() {
    validated(|devices| {
        let buffer = devices.native.create_buffer(100, Memory::Device).unwrap();
        for (offset, pitch, extent) in [
            (97, [0, 0], [4, 1, 1]),
            (u64::MAX, [0, 0], [4, 1, 1]),
            (0, [50, 0], [4, 3, 1]),
            (0, [4, u64::MAX], [4, 1, 2]),
            (0, [0, 0], [4, u64::MAX, u64::MAX]),
        ] {
            let fill =
                Command::Fill { to: Place::Buffer { buffer: &buffer, offset, pitch }, extent, pattern: &[1] };
            // SAFETY: there is no host memory.
            assert!(matches!(unsafe { devices.native.submit(&fill, false) }, Err(Error::Invalid(_))));
        }
    });
}

#[test]
fn large_copies_work_at_any_alignment() {
    validated(|devices| {
        let device = devices.discrete;
        let bytes = Random(5).bytes(5 * MIB);
        let [source, dest] = [(); 2].map(|()| device.create_buffer(135 * MIB, Memory::Device).unwrap());
        for (from, to, size) in [(0, 0, 135 * MIB), (16, 48, 5 * MIB), (3, 6, 5 * MIB + 1)] {
            let tail = size - 5 * MIB;
            submit(
                device,
                Command::Fill { to: Place::buffer(&dest, tail), extent: row(bytes.len()), pattern: &[0] },
            );
            write(device, Place::buffer(&source, from + tail), row(bytes.len()), &bytes);
            submit(
                device,
                Command::Copy {
                    from: Place::buffer(&source, from),
                    to: Place::buffer(&dest, to),
                    extent: [size, 1, 1],
                },
            );
            assert!(read(device, Place::buffer(&dest, to + tail), row(bytes.len())) == bytes);
        }
    });
}

#[test]
fn mirrored_memory_has_other_bytes_at_its_address() {
    validated(|devices| {
        for device in [devices.discrete, devices.minimal] {
            let tag = device.address_tag().unwrap();
            let buffers =
                [8, 8, 5000, 40 * MIB].map(|size| device.create_buffer(size, Memory::Mirrored).unwrap());
            for buffer in &buffers {
                let (mirror, last) = (buffer.mirror().unwrap(), buffer.size() - 1);
                assert_eq!((mirror.as_ptr() as u64 | tag, buffer.host_pointer()), (buffer.address(), None));
                write(device, Place::buffer(buffer, last), row(1), &[3]);
                // SAFETY: the mirror is as large as the buffer.
                unsafe { mirror.add(last as usize).write(4) };
                assert_eq!(read(device, Place::buffer(buffer, last), row(1)), [3]);
            }
        }
    });
}
