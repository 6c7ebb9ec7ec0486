//! OpenGL's buffers, textures and renderbuffers in OpenCL, through EGL and GLX.

use std::{
    ffi::CString,
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
    ptr::{null, null_mut},
    thread,
};

use clinker_examples::{
    Context, Memory, Result, Session, checked, created, gl,
    life::Grid,
    life_gl::Game,
    opengl::{Api, Headless, names::*},
    queried,
    sys::*,
};
use clinker_tests::skips;

use crate::{
    harness::{library, library_path, session},
    raw::{data, enqueue, noise, room, run_tests, with_settings},
};

const GL_TEXTURE_1D: u32 = 0x0DE0;
const GL_TEXTURE_3D: u32 = 0x806F;
const GL_TEXTURE_1D_ARRAY: u32 = 0x8C18;
const GL_TEXTURE_2D_ARRAY: u32 = 0x8C1A;
const GL_TEXTURE_RECTANGLE: u32 = 0x84F5;
const GL_TEXTURE_CUBE_MAP: u32 = 0x8513;
const GL_TEXTURE_CUBE_MAP_NEGATIVE_Y: u32 = 0x8518;
const GL_TEXTURE_BUFFER: u32 = 0x8C2A;
const GL_ARRAY_BUFFER: u32 = 0x8892;
const GL_TEXTURE_MAX_LEVEL: u32 = 0x813D;
const GL_UNPACK_ALIGNMENT: u32 = 0x0CF5;
const GL_RGB8: u32 = 0x8051;
const GL_DEVICE_UUID_EXT: u32 = 0x9597;
const GL_DRIVER_UUID_EXT: u32 = 0x9598;

/// A texture's target, and its pixels in a row, rows and slices. OpenGL ES has the first four.
const TEXTURES: [(u32, [usize; 3]); 7] = [
    (GL_TEXTURE_2D, [9, 5, 1]),
    (GL_TEXTURE_CUBE_MAP_NEGATIVE_Y, [7, 7, 1]),
    (GL_TEXTURE_2D_ARRAY, [9, 5, 3]),
    (GL_TEXTURE_3D, [9, 5, 3]),
    (GL_TEXTURE_RECTANGLE, [9, 5, 1]),
    (GL_TEXTURE_1D_ARRAY, [9, 5, 1]),
    (GL_TEXTURE_1D, [9, 1, 1]),
];

/// An internal format, the `format` and `type` that move its pixels, and what it is in OpenCL.
type Format = ([u32; 3], [u32; 2]);
const RGBA8: Format = ([GL_RGBA8, GL_RGBA, GL_UNSIGNED_BYTE], [CL_RGBA, CL_UNORM_INT8]);

/// Makes a texture, leaves it bound, and gives one level its pixels.
fn texture(
    gl: &Headless,
    (target, size): (u32, [usize; 3]),
    level: i32,
    [internal, channels, kind]: [u32; 3],
    pixels: &[u8],
) -> u32 {
    let (name, [x, y, z], pixels) =
        (gl.generate("Textures"), size.map(|count| count as i32), pixels.as_ptr());
    // SAFETY: the callers pass enough pixels.
    unsafe {
        gl!(gl, glPixelStorei(GL_UNPACK_ALIGNMENT, 1));
        gl!(
            gl,
            glBindTexture(
                if target == GL_TEXTURE_CUBE_MAP_NEGATIVE_Y { GL_TEXTURE_CUBE_MAP } else { target },
                name
            )
        );
        for level in 0..=level {
            let [x, y] = [x, y].map(|count| count >> level);
            match target {
                GL_TEXTURE_1D => gl!(gl, glTexImage1D(target, level, internal, x, 0, channels, kind, pixels)),
                GL_TEXTURE_2D_ARRAY | GL_TEXTURE_3D => {
                    gl!(gl, glTexImage3D(target, level, internal, x, y, z, 0, channels, kind, pixels))
                }
                GL_TEXTURE_CUBE_MAP_NEGATIVE_Y => (0x8515..=0x851A).for_each(|face| {
                    gl!(gl, glTexImage2D(face, level, internal, x, y, 0, channels, kind, pixels))
                }),
                _ => gl!(gl, glTexImage2D(target, level, internal, x, y, 0, channels, kind, pixels)),
            }
        }
        if level > 0 {
            gl!(gl, glTexParameteri(target, GL_TEXTURE_MAX_LEVEL, level));
        }
    }
    gl.check().unwrap();
    name
}

/// Checks that an image holds `expected`, and inverts every bit of it.
fn invert(cl: &Session, image: &Memory, size: [usize; 3], expected: &[u8]) -> Vec<u8> {
    let (queue, zero, mut seen) = (cl.queue.raw(), [0; 3], vec![0u8; expected.len()]);
    let inverted: Vec<u8> = expected.iter().map(|byte| !byte).collect();
    // SAFETY: both slices hold the image, and the calls block.
    let work = || unsafe {
        enqueue!(
            cl,
            clEnqueueReadImage(
                queue,
                image.raw(),
                CL_TRUE,
                zero.as_ptr(),
                size.as_ptr(),
                0,
                0,
                room(&mut seen)
            )
        )?;
        enqueue!(
            cl,
            clEnqueueWriteImage(
                queue,
                image.raw(),
                CL_TRUE,
                zero.as_ptr(),
                size.as_ptr(),
                0,
                0,
                data(&inverted)
            )
        )
    };
    cl.queue.with_gl(cl.device, &[image], work).unwrap();
    assert_eq!(seen, expected);
    inverted
}

/// Passes a texture through two images in turn, so that the second shows what the first gave back to OpenGL.
fn round_trip(
    gl: &Headless,
    cl: &Session,
    (target, size): (u32, [usize; 3]),
    level: i32,
    (format, cl_format): Format,
    pixels: &[u8],
) {
    let name = texture(gl, (target, size), level, format, pixels);
    let [one, other] =
        [(); 2].map(|()| cl.context.gl_texture(CL_MEM_READ_ONLY, target, level, name).unwrap());
    // SAFETY: the handle is live.
    let given = unsafe { queried!(cl.library, clGetImageInfo(one.raw(), CL_IMAGE_FORMAT)) };
    assert_eq!(given.unwrap().value::<[u32; 2]>(), cl_format);
    let size = [size[0] >> level, size[1] >> level, size[2]];
    let inverted = invert(cl, &one, size, &pixels[..one.size().unwrap()]);
    invert(cl, &other, size, &inverted);
}

fn gl_buffer(gl: &Headless, cl: &Session, flags: cl_mem_flags, values: &[u32]) -> (u32, Memory) {
    let name = gl.generate("Buffers");
    // SAFETY: the size is that of the values. The storage is immutable, and cannot be mapped.
    unsafe {
        gl!(gl, glBindBuffer(GL_ARRAY_BUFFER, name));
        gl!(gl, glBufferStorage(GL_ARRAY_BUFFER, size_of_val(values), values.as_ptr(), 0));
        (
            name,
            Memory::from_raw(
                cl.library,
                created!(cl.library, clCreateFromGLBuffer(cl.context.raw(), flags, name)).unwrap(),
            ),
        )
    }
}

/// The contents of the buffer that is bound.
fn bound_values(gl: &Headless, length: usize) -> Vec<u32> {
    let mut values = vec![0u32; length];
    // SAFETY: there is room for the size stated.
    unsafe { gl!(gl, glGetBufferSubData(GL_ARRAY_BUFFER, 0usize, 4 * length, values.as_mut_ptr())) };
    gl.check().unwrap();
    values
}

fn play_life(gl: Headless) {
    let (cl, start) = (session(), Grid::random(67, 41, 5));
    let mut game = Game::new(gl, cl.device, &start, 3).unwrap();
    for generation in 1..=6 {
        game.frame().unwrap();
        game.read_frame(&start.run_on_host(generation)).unwrap();
    }
}

fn desktop() -> Headless {
    // Vulkan first: conda-forge's lavapipe cannot load beside the older libxcb that Debian 12's Mesa brings.
    library().first_device().unwrap();
    Headless::egl(Api::Desktop).unwrap()
}

#[test]
fn egl_life_is_drawn_from_the_shared_texture() {
    play_life(desktop());
}

#[test]
fn egl_every_kind_of_texture_goes_there_and_back() {
    let checked = session();
    for (api, kinds) in [(Api::Desktop, &TEXTURES[..]), (Api::Embedded, &TEXTURES[..4])] {
        let gl = Headless::egl(api).unwrap();
        let cl = gl.session(checked.device).unwrap();
        kinds.iter().for_each(|&kind| round_trip(&gl, &cl, kind, 0, RGBA8, &noise(1024)));
        round_trip(&gl, &cl, (GL_TEXTURE_2D, [12, 8, 1]), 2, RGBA8, &noise(1024));
    }
}

#[test]
fn egl_formats_keep_their_bytes() {
    let (checked, gl) = (session(), desktop());
    let cl = gl.session(checked.device).unwrap();
    // Neither these bytes nor their inverses make a NaN, a subnormal number or the lowest signed one.
    let pixels: Vec<u8> = noise(1024).iter().map(|byte| 0x20 + byte % 0x40).collect();
    for format in [
        ([GL_RGBA, GL_RGBA, GL_UNSIGNED_BYTE], [CL_RGBA, CL_UNORM_INT8]),
        ([0x8C43, GL_RGBA, GL_UNSIGNED_BYTE], [CL_sRGBA, CL_UNORM_INT8]),
        ([0x8229, 0x1903, GL_UNSIGNED_BYTE], [CL_R, CL_UNORM_INT8]),
        ([0x8F99, 0x8227, 0x1402], [CL_RG, CL_SNORM_INT16]),
        ([0x822D, 0x1903, 0x140B], [CL_R, CL_HALF_FLOAT]),
        ([0x8814, GL_RGBA, 0x1406], [CL_RGBA, CL_FLOAT]),
        ([0x8237, 0x8228, 0x1400], [CL_RG, CL_SIGNED_INT8]),
        ([0x8236, 0x8D94, 0x1405], [CL_R, CL_UNSIGNED_INT32]),
    ] {
        round_trip(&gl, &cl, TEXTURES[0], 0, format, &pixels);
    }
}

#[test]
fn egl_a_renderbuffer_shows_what_was_drawn_and_takes_new_pixels() {
    let checked = session();
    for api in [Api::Desktop, Api::Embedded] {
        let gl = Headless::egl(api).unwrap();
        let (cl, name, mut seen) =
            (gl.session(checked.device).unwrap(), gl.generate("Renderbuffers"), vec![0u8; 4 * 45]);
        // SAFETY: the handles are live, and `seen` has room for the pixels.
        unsafe {
            gl!(gl, glBindRenderbuffer(GL_RENDERBUFFER, name));
            gl!(gl, glRenderbufferStorage(GL_RENDERBUFFER, GL_RGBA8, 9, 5));
            gl!(gl, glBindFramebuffer(GL_FRAMEBUFFER, gl.generate("Framebuffers")));
            gl!(gl, glFramebufferRenderbuffer(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, name));
            let image = Memory::from_raw(
                cl.library,
                created!(cl.library, clCreateFromGLRenderbuffer(cl.context.raw(), 0, name)).unwrap(),
            );
            // No `glFinish`: acquiring waits for this thread's context.
            gl!(gl, glClearColor(1.0f32, 0.2f32, 0.0f32, 1.0f32));
            gl!(gl, glClear(0x4000));
            let inverted = invert(&cl, &image, [9, 5, 1], &[255, 51, 0, 255].repeat(45));
            gl!(gl, glReadPixels(0, 0, 9, 5, GL_RGBA, GL_UNSIGNED_BYTE, seen.as_mut_ptr()));
            assert_eq!(seen, inverted, "{api:?}");
        }
    }
}

#[test]
fn egl_buffers_are_shared_whole_in_part_and_as_textures() {
    let (checked, gl) = (session(), desktop());
    let cl = gl.session(checked.device).unwrap();
    let mut expected: Vec<u32> = (0..256).collect();
    let (name, buffer) = gl_buffer(&gl, &cl, CL_MEM_READ_WRITE, &expected);
    let (part, kernel) = (
        buffer.sub_buffer(512, 16).unwrap(),
        cl.kernel("kernel void k(global uint *v) { v[get_global_id(0)] *= 3; }", "k").unwrap(),
    );
    kernel.set_args(&[&part]).unwrap();
    cl.queue.with_gl(cl.device, &[&buffer], || cl.queue.launch(&kernel, &[4], &[])).unwrap();
    expected[128..132].iter_mut().for_each(|value| *value *= 3);
    assert_eq!(bound_values(&gl, 256), expected);

    let texture = gl.generate("Textures");
    // SAFETY: no argument is a pointer.
    unsafe {
        gl!(gl, glBindTexture(GL_TEXTURE_BUFFER, texture));
        gl!(gl, glTexBufferRange(GL_TEXTURE_BUFFER, GL_RGBA8, name, 256usize, 40usize));
    }
    let image = cl.context.gl_texture(0, GL_TEXTURE_BUFFER, 0, texture).unwrap();
    invert(&cl, &image, [10, 1, 1], bytemuck::cast_slice(&expected[64..74]));
    expected[64..74].iter_mut().for_each(|value| *value = !*value);
    assert_eq!(bound_values(&gl, 256), expected);
}

#[test]
fn egl_objects_pass_when_their_turn_comes_on_any_thread() {
    let (checked, gl) = (session(), desktop());
    let cl = gl.session(checked.device).unwrap();
    let ((_, buffer), gate) =
        (gl_buffer(&gl, &cl, CL_MEM_WRITE_ONLY, &[1, 2]), cl.context.user_event().unwrap());
    // SAFETY: the handles are live, and the list has the one.
    unsafe {
        enqueue!(cl, clEnqueueAcquireGLObjects(cl.queue.raw(), 1, &buffer.raw()), after gate).unwrap();
        cl.queue.fill(&buffer, 9u32, 4, 4).unwrap();
        enqueue!(cl, clEnqueueReleaseGLObjects(cl.queue.raw(), 1, &buffer.raw())).unwrap();
        gl!(gl, glClearBufferData(GL_ARRAY_BUFFER, 0x8236, 0x8D94, 0x1405, [5u32].as_ptr()));
        gl!(gl, glFinish());
    }
    thread::spawn(move || gate.set_status(CL_COMPLETE).unwrap());
    cl.queue.finish().unwrap();
    assert_eq!(bound_values(&gl, 2), [5, 9]);
}

#[test]
fn egl_mistakes_get_their_codes() {
    fn code<T>(outcome: Result<T>) -> cl_int {
        outcome.err().map_or(CL_SUCCESS, |error| error.code)
    }
    let (plain, gl) = (session(), desktop());
    let cl = gl.session(plain.device).unwrap();
    let name = texture(&gl, TEXTURES[0], 0, RGBA8.0, &noise(1024));
    let share = |flags, target, level, name| code(cl.context.gl_texture(flags, target, level, name));
    assert_eq!(code(plain.context.gl_texture(0, GL_TEXTURE_2D, 0, name)), CL_INVALID_CONTEXT);
    assert_eq!(share(CL_MEM_ALLOC_HOST_PTR, GL_TEXTURE_2D, 0, name), CL_INVALID_VALUE);
    assert_eq!(share(0, GL_TEXTURE_CUBE_MAP, 0, name), CL_INVALID_VALUE);
    assert_eq!(share(0, GL_TEXTURE_3D, 0, name), CL_INVALID_GL_OBJECT);
    assert_eq!(share(0, GL_TEXTURE_2D, 0, 12345), CL_INVALID_GL_OBJECT);
    assert_eq!(
        [-1, 1, 4].map(|level| share(0, GL_TEXTURE_2D, level, name)),
        [CL_INVALID_MIP_LEVEL, CL_INVALID_GL_OBJECT, CL_INVALID_MIP_LEVEL]
    );

    let (image, ordinary) =
        (cl.context.gl_texture(0, GL_TEXTURE_2D, 0, name).unwrap(), cl.context.buffer(4).unwrap());
    let acquire = |memory| code(cl.queue.with_gl(cl.device, &[memory], || Ok(())));
    assert_eq!([&image, &ordinary].map(acquire), [CL_SUCCESS, CL_INVALID_GL_OBJECT]);
    // SAFETY: the handles are live, and null stands for no pixels or no result.
    unsafe {
        assert_eq!(
            code(checked!(cl.library, clGetGLObjectInfo(ordinary.raw(), null_mut(), null_mut()))),
            CL_INVALID_GL_OBJECT
        );
        gl!(
            gl,
            glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, 900, 500, 0, GL_RGBA, GL_UNSIGNED_BYTE, null::<u8>())
        );
        assert_eq!(acquire(&image), CL_INVALID_GL_OBJECT);
        gl!(gl, glTexImage2D(GL_TEXTURE_2D, 0, GL_RGB8, 9, 5, 0, GL_RGBA, GL_UNSIGNED_BYTE, null::<u8>()));
        assert_eq!(share(0, GL_TEXTURE_2D, 0, name), CL_INVALID_IMAGE_FORMAT_DESCRIPTOR);

        let good = gl.properties(cl.device);
        let create = |properties: &[&[cl_context_properties]]| {
            code(Context::with_properties(&[cl.device], &properties.concat()))
        };
        assert_eq!(create(&[&good[..4]]), CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR);
        assert_eq!(create(&[&[CL_GL_CONTEXT_KHR, 64], &good[4..]]), CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR);
        assert_eq!(create(&[&good, &[CL_GLX_DISPLAY_KHR, 64]]), CL_INVALID_OPERATION);
        assert_eq!(create(&[&good, &[CL_CONTEXT_INTEROP_USER_SYNC, 1]]), CL_INVALID_PROPERTY);
    }
    gl.check().unwrap();
}

#[test]
fn the_route_through_the_host_works_on_any_device() {
    run_tests(&["gl_sharing::egl_"], &[("CLINKER_MASK", "extras,unified")]);
}

#[test]
fn copies_stay_in_the_device_if_opengl_has_the_same_driver() {
    let (cl, gl, [mut device, mut driver]) = (session(), desktop(), [[0u8; 16]; 2]);
    // SAFETY: a UUID has 16 bytes. Without the extension, OpenGL stores none.
    unsafe {
        gl!(gl, glGetUnsignedBytei_vEXT(GL_DEVICE_UUID_EXT, 0, device.as_mut_ptr()));
        gl!(gl, glGetUnsignedBytevEXT(GL_DRIVER_UUID_EXT, driver.as_mut_ptr()));
    }
    let is_same = [device, driver]
        == [CL_DEVICE_UUID_KHR, CL_DRIVER_UUID_KHR]
            .map(|name| cl.device.info(name).unwrap().value::<[u8; 16]>());
    let mut child = Command::new(std::env::current_exe().unwrap());
    let child = child
        .arg("gl_sharing::egl_life")
        .env("CLINKER_LOG", "debug")
        .env("CLINKER_TEST_LIBRARY", library_path());
    let log = String::from_utf8(child.output().unwrap().stderr).unwrap();
    assert!(
        log.contains(if is_same { "is copied within the device" } else { "is copied through the host" }),
        "{log}"
    );
}

#[test]
fn opengl_is_not_loaded_unless_the_program_loads_it() {
    if with_settings(&[]) {
        let cl = session();
        let is_loaded = || std::fs::read_to_string("/proc/self/maps").unwrap().contains("libEGL.so");
        // A Vulkan driver may load it for itself.
        let before = is_loaded();
        // SAFETY: EGL checks its handles.
        let refused = unsafe {
            Context::with_properties(&[cl.device], &[CL_GL_CONTEXT_KHR, 64, CL_EGL_DISPLAY_KHR, 64])
        };
        assert_eq!(
            (refused.unwrap_err().code, is_loaded()),
            (CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR, before)
        );
    }
}

/// An X server of the test's own.
struct Xvfb(Child);

impl Drop for Xvfb {
    fn drop(&mut self) {
        // SAFETY: the child has not been waited for, so the id is still its own. Unlike `kill`, this lets it remove its socket.
        unsafe { libc::kill(self.0.id() as i32, libc::SIGTERM) };
        let _ = self.0.wait();
    }
}

#[test]
fn glx_draws_life_and_may_close_its_display_first() {
    if skips("glx") || !with_settings(&[]) {
        return;
    }
    let checked = session();
    let mut command = Command::new("Xvfb");
    command
        .args(["-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0", "64x64x24"])
        .stdout(Stdio::piped());
    let mut server =
        Xvfb(command.spawn().expect("Xvfb is missing: run `make test`, or set CLINKER_TEST_SKIP=glx"));
    let number = BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let display = CString::new(format!(":{number}")).unwrap();
    play_life(Headless::glx(&display).unwrap());

    let gl = Headless::glx(&display).unwrap();
    let mut junk = gl.properties(checked.device);
    junk[3] = 64;
    // SAFETY: the display is open, and GLX checks contexts.
    let refused = unsafe { Context::with_properties(&[checked.device], &junk) };
    assert_eq!(refused.unwrap_err().code, CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR);
    let cl = gl.session(checked.device).unwrap();
    let (_, buffer) = gl_buffer(&gl, &cl, 0, &[1]);
    drop(gl);
    assert_eq!(cl.queue.with_gl(cl.device, &[&buffer], || Ok(())).unwrap_err().code, CL_OUT_OF_RESOURCES);
}
