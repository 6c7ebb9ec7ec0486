//! Memory that a Vulkan program exports.

use std::{
    fs::File,
    io::Write,
    os::{
        fd::{AsRawFd, FromRawFd, IntoRawFd, OwnedFd},
        unix::fs::FileExt,
    },
    ptr::null_mut,
};

use clinker_examples::{
    Context, KernelArg, Memory, created,
    sys::*,
    vulkan::{Exchange, Peer, Shape, semaphore_types},
};

use crate::{
    harness::{library, session},
    raw::{image_desc, with_settings},
};

const SOURCE: &str = "
    kernel void on_buffer(global uint *values) { values[get_global_id(0)] += get_global_id(0); }
    kernel void from_image(read_only image2d_t image, global uint *values) {
        values[get_global_linear_id()] = read_imageui(image, (int2)(get_global_id(0), get_global_id(1))).x;
    }
    kernel void to_image(write_only image2d_t image, global uint *values) {
        uint index = get_global_linear_id();
        write_imageui(image, (int2)(get_global_id(0), get_global_id(1)), values[index] + index);
    }";

fn counting(from: u32, length: u32) -> Vec<u32> {
    (from..from + length).collect()
}

#[test]
fn vulkan_and_kernels_take_turns_on_buffers_and_images() {
    // Alone, since each new Vulkan instance starts the validation log afresh.
    if !with_settings(&[]) {
        return;
    }
    let cl = session();
    let (program, size) = (cl.context.build(SOURCE, "-cl-std=CL3.0").unwrap(), [301, 77]);
    let [on_buffer, from_image, to_image] =
        ["on_buffer", "from_image", "to_image"].map(|name| program.kernel(name).unwrap());
    let between = cl.context.buffer(4 * 301 * 77).unwrap();
    for handle_type in semaphore_types(cl.device).unwrap() {
        let (buffer, image) = (
            Exchange::new(&cl, Shape::Buffer(1001), handle_type).unwrap(),
            Exchange::new(&cl, Shape::Image(size), handle_type).unwrap(),
        );
        on_buffer.set_args(&[&buffer.memory]).unwrap();
        for kernel in [&from_image, &to_image] {
            kernel.set_args(&[&image.memory, &between]).unwrap();
        }
        for value in [7, 70_000, 3] {
            assert!(
                buffer.round_trip(&cl, value, || cl.queue.launch(&on_buffer, &[1001], &[])).unwrap()
                    == counting(value, 1001)
            );
            let work = || {
                [&from_image, &to_image]
                    .into_iter()
                    .try_for_each(|kernel| cl.queue.launch(kernel, &size, &[]))
            };
            assert!(image.round_trip(&cl, value, work).unwrap() == counting(value, 301 * 77));
        }
    }
}

#[test]
fn two_imports_are_one_memory_on_any_device_of_the_context() {
    if !with_settings(&[("CLINKER_DEVICES", "0,0")]) {
        return;
    }
    let (_checked, devices) = (session(), library().devices().unwrap());
    if semaphore_types(devices[0]).unwrap().is_empty() {
        return;
    }
    let (context, peer) =
        (Context::new(&devices).unwrap(), Peer::new(devices[0], Shape::Buffer(256)).unwrap());
    let [one, other] = [(); 2].map(|()| context.import_buffer(peer.export_memory().unwrap(), 1024).unwrap());
    drop(peer);
    for (value, [writer, reader]) in
        (0u32..).zip([[0, 0], [1, 0], [0, 1], [1, 1]].map(|pair| pair.map(|index| devices[index])))
    {
        let (writing, reading) = (context.queue(writer, 0).unwrap(), context.queue(reader, 0).unwrap());
        writing.with_external(writer, &one, || writing.write(&one, 0, &counting(value, 256))).unwrap();
        writing.finish().unwrap();
        assert_eq!(
            reading.with_external(reader, &other, || reading.read::<u32>(&other)).unwrap(),
            counting(value, 256)
        );
        reading.finish().unwrap();
    }
}

#[test]
fn an_image_with_a_pitch_is_linear() {
    if !with_settings(&[]) {
        return;
    }
    let cl = session();
    if semaphore_types(cl.device).unwrap().is_empty() {
        return;
    }
    let peer = Peer::new(cl.device, Shape::Buffer(32)).unwrap();
    let buffer = cl.context.import_buffer(peer.export_memory().unwrap(), 128).unwrap();
    let properties =
        [CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_FD_KHR.into(), peer.export_memory().unwrap() as u64, 0];
    let format = cl_image_format { image_channel_order: CL_R, image_channel_data_type: CL_UNSIGNED_INT32 };
    let desc = cl_image_desc { image_row_pitch: 32, ..image_desc(CL_MEM_OBJECT_IMAGE2D, [3, 4, 1]) };
    // SAFETY: the properties end with a zero, and no host memory is passed.
    let image = unsafe {
        let raw = created!(
            cl.library,
            clCreateImageWithProperties(cl.context.raw(), properties.as_ptr(), 0, &format, &desc, null_mut())
        );
        Memory::from_raw(cl.library, raw.unwrap())
    };
    let (program, between) =
        (cl.context.build(SOURCE, "-cl-std=CL3.0").unwrap(), cl.context.buffer(48).unwrap());
    let work = || {
        ["from_image", "to_image"].into_iter().try_for_each(|name| {
            let kernel = program.kernel(name)?;
            kernel.set_args(&[&image, &between])?;
            cl.queue.launch(&kernel, &[3, 4], &[])
        })
    };
    cl.queue.with_external(cl.device, &buffer, || cl.queue.write(&buffer, 0, &counting(100, 32))).unwrap();
    cl.queue.with_external(cl.device, &image, work).unwrap();
    let expected: Vec<u32> =
        (0..32).map(|at| 100 + at + if at % 8 < 3 { at / 8 * 3 + at % 8 } else { 0 }).collect();
    assert_eq!(
        cl.queue.with_external(cl.device, &buffer, || cl.queue.read::<u32>(&buffer)).unwrap(),
        expected
    );
}

#[test]
fn a_dma_buf_is_shared_as_a_buffer_and_as_an_image() {
    // The test layer lets a file stand for one, on top of lavapipe.
    let is_lavapipe = session().device.info(CL_DEVICE_NAME).unwrap().text().starts_with("llvmpipe");
    if !is_lavapipe || !with_settings(&[("CLINKER_TEST_PROFILE", "radv")]) {
        return;
    }
    let (cl, file) = (session(), tempfile::tempfile().unwrap());
    assert!(cl.device.has_extension("cl_khr_external_memory_dma_buf").unwrap());
    file.write_all_at(bytemuck::cast_slice(&counting(100, 1024)), 0).unwrap();
    let contents = || {
        let mut values = vec![0u32; 1024];
        file.read_exact_at(bytemuck::cast_slice_mut(&mut values), 0).unwrap();
        values
    };
    let properties =
        || [CL_EXTERNAL_MEMORY_HANDLE_DMA_BUF_KHR.into(), file.try_clone().unwrap().into_raw_fd() as u64, 0];
    let format = cl_image_format { image_channel_order: CL_R, image_channel_data_type: CL_UNSIGNED_INT32 };
    let (desc, context) = (image_desc(CL_MEM_OBJECT_IMAGE2D, [3, 4, 1]), cl.context.raw());
    // SAFETY: the properties end with a zero, and no host memory is passed.
    let [buffer, image] = unsafe {
        [
            created!(
                cl.library,
                clCreateBufferWithProperties(context, properties().as_ptr(), 0, 4096, null_mut())
            ),
            created!(
                cl.library,
                clCreateImageWithProperties(context, properties().as_ptr(), 0, &format, &desc, null_mut())
            ),
        ]
        .map(|raw| Memory::from_raw(cl.library, raw.unwrap()))
    };
    let (program, between) =
        (cl.context.build(SOURCE, "-cl-std=CL3.0").unwrap(), cl.context.buffer(48).unwrap());
    let launch = |name, args: &[&dyn KernelArg], range: &[usize]| {
        let kernel = program.kernel(name)?;
        kernel.set_args(args)?;
        cl.queue.launch(&kernel, range, &[])
    };

    cl.queue.with_external(cl.device, &buffer, || launch("on_buffer", &[&buffer], &[1024])).unwrap();
    cl.queue.finish().unwrap();
    assert_eq!(contents(), (0..1024).map(|at| 100 + 2 * at).collect::<Vec<_>>());

    let work = || {
        ["from_image", "to_image"].into_iter().try_for_each(|name| launch(name, &[&image, &between], &[3, 4]))
    };
    cl.queue.with_external(cl.device, &image, work).unwrap();
    cl.queue.finish().unwrap();
    assert_eq!(contents(), (0..1024).map(|at| 100 + at * if at < 12 { 3 } else { 2 }).collect::<Vec<_>>());
}

#[test]
fn a_descriptor_is_closed_only_if_it_is_imported() {
    // Alone, so that no other test reuses the number.
    if !with_settings(&[]) {
        return;
    }
    let cl = session();
    if semaphore_types(cl.device).unwrap().is_empty() {
        return;
    }
    // SAFETY: asking for the flags of any number is harmless.
    let is_open = |fd| unsafe { libc::fcntl(fd, libc::F_GETFD) } >= 0;
    let peer = Peer::new(cl.device, Shape::Buffer(256)).unwrap();
    // The driver's threads open files too, and would reuse a low number as soon as it is closed.
    // SAFETY: the exported descriptor is open, and is not used again.
    let fd = unsafe {
        let exported = OwnedFd::from_raw_fd(peer.export_memory().unwrap());
        libc::fcntl(exported.as_raw_fd(), libc::F_DUPFD_CLOEXEC, 256)
    };
    let create = |more: &[u64], flags, size| {
        let properties = [&[CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_FD_KHR.into(), fd as u64], more, &[0]].concat();
        // SAFETY: the properties end with a zero, and no host memory is passed.
        unsafe {
            created!(
                cl.library,
                clCreateBufferWithProperties(cl.context.raw(), properties.as_ptr(), flags, size, null_mut())
            )
        }
        .unwrap_err()
        .code
    };
    assert_eq!(create(&[], 0, 0), CL_INVALID_BUFFER_SIZE);
    assert_eq!(create(&[], CL_MEM_ALLOC_HOST_PTR, 1024), CL_INVALID_VALUE);
    assert_eq!(create(&[CL_MEM_DEVICE_HANDLE_LIST_KHR, 8, 0], 0, 1024), CL_INVALID_DEVICE);
    assert_eq!(
        create(&[CL_EXTERNAL_MEMORY_HANDLE_DMA_BUF_KHR.into(), fd as u64], 0, 1024),
        CL_INVALID_PROPERTY
    );
    assert!(is_open(fd));

    let mut file = tempfile::tempfile().unwrap();
    file.write_all(&[0; 4096]).unwrap();
    // Vulkan leaves it undefined what a driver makes of such files. lavapipe refuses them.
    let is_lavapipe = cl.device.info(CL_DEVICE_NAME).unwrap().text().starts_with("llvmpipe");
    for file in [file, File::open("/dev/null").unwrap()].into_iter().filter(|_| is_lavapipe) {
        assert_eq!(cl.context.import_buffer(file.as_raw_fd(), 1024).unwrap_err().code, CL_INVALID_VALUE);
        assert!(is_open(file.as_raw_fd()));
    }

    let imported = cl.context.import_buffer(fd, 1024).unwrap();
    assert!(!is_open(fd));
    assert_eq!(imported.info(CL_MEM_PROPERTIES).unwrap().values::<u64>().len(), 3);
    let ordinary = cl.context.buffer(4).unwrap();
    assert_eq!(
        cl.queue.with_external(cl.device, &ordinary, || Ok(())).unwrap_err().code,
        CL_INVALID_MEM_OBJECT
    );
}
