//! A program that has changed its floating-point mode.

use std::{hint::black_box, path::Path, ptr};

use clinker_examples::{Fallible, Session, checked, sys::*};

unsafe extern "C" {
    fn fesetround(mode: libc::c_int) -> libc::c_int;
}

const FE_UPWARD: libc::c_int = if cfg!(target_arch = "aarch64") { 0x40_0000 } else { 0x800 };

/// Rounds upward, and flushes to zero as a program that is linked with `-ffast-math` does.
fn change_mode() {
    // SAFETY: this program's only float arithmetic is there to see the mode.
    unsafe {
        assert_eq!(fesetround(FE_UPWARD), 0);
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!(
            "push rax",
            "stmxcsr [rsp]",
            "or dword ptr [rsp], 0x8040",
            "ldmxcsr [rsp]",
            "pop rax"
        );
    }
}

/// Results that tell this thread's mode.
#[inline(never)]
fn signs_of_mode() -> [u32; 2] {
    [black_box(1f32) + black_box(1e-10), black_box(f32::MIN_POSITIVE) * black_box(0.5)].map(f32::to_bits)
}

/// Sums by clang, by the translator, by the driver's compiler and by the device, and a subnormal that is folded.
const SOURCE: &str = "kernel void k(global float *p) {
    float one = 1, little = 1e-10f, least = FLT_MIN;
    p[0] = 1.0f + 1e-10f;
    p[1] = one + little;
    p[2] = get_local_size(0) + little;
    p[3] += p[4];
    p[4] = least * 0.5f;
}";

/// Changes the mode `early`, before devices are listed, or `late`, or `never`.
pub fn stays_apart(library: &Path, when: &str) -> Fallible {
    let default = signs_of_mode();
    (when == "early").then(change_mode);
    let cl = Session::open(library)?;
    (when == "late").then(change_mode);

    let (kernel, buffer) =
        (cl.kernel(SOURCE, "k")?, cl.context.buffer_from(&[0.0, 0.0, 0.0, 1.0, 1e-10f32])?);
    kernel.set_args(&[&buffer])?;
    cl.queue.launch(&kernel, &[1], &[1])?;
    let one = 1f32.to_bits();
    assert_eq!(cl.queue.read::<u32>(&buffer)?, [one, one, one, one, 0x40_0000]);
    assert_eq!(fill_colour(&cl)?, [2; 4]);

    let seen = signs_of_mode();
    assert_eq!(seen == default, when == "never");
    if when != "never" {
        change_mode();
        assert_eq!(seen, signs_of_mode());
    }
    Ok(())
}

/// The pixel for a colour whose product with 255 rounds down to a tie.
fn fill_colour(cl: &Session) -> Fallible<[u8; 4]> {
    let image = cl.context.image_2d(CL_RGBA, CL_UNORM_INT8, [1, 1])?;
    let (colour, mut pixel) = ([f32::from_bits(0x3c20_a0a1); 4], [0u8; 4]);
    let (queue, image, origin, region) = (cl.queue.raw(), image.raw(), [0; 3].as_ptr(), [1; 3].as_ptr());
    let (from, to, events, event) =
        (colour.as_ptr().cast(), pixel.as_mut_ptr().cast(), ptr::null(), ptr::null_mut());
    // SAFETY: the image has one pixel, which the blocking read has room for.
    unsafe {
        checked!(cl.library, clEnqueueFillImage(queue, image, from, origin, region, 0, events, event))?;
        checked!(
            cl.library,
            clEnqueueReadImage(queue, image, CL_TRUE, origin, region, 0, 0, to, 0, events, event)
        )?;
    }
    Ok(pixel)
}
