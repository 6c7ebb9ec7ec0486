//! OpenGL's internal formats, and OpenCL's with the same bytes.

use opencl_sys::*;

use super::api::*;
use crate::{Result, bail, memory::PixelFormat};

/// A format in both APIs' terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    pub pixel: PixelFormat,
    /// The sized internal format.
    pub internal: u32,
    /// The `format` with which pixels are moved unchanged.
    pub channels: u32,
    /// The `type` that goes with it.
    pub kind: u32,
}

const ORDERS: [cl_channel_order; 3] = [CL_R, CL_RG, CL_RGBA];
const PLAIN: [u32; 3] = [RED, RG, RGBA];
const INTEGER: [u32; 3] = [RED_INTEGER, RG_INTEGER, RGBA_INTEGER];

/// For each channel type, the `GL_R*`, `GL_RG*` and `GL_RGBA*` internal formats, and how they are moved.
const FORMATS: [(cl_channel_type, [u32; 3], [u32; 3], u32); 12] = [
    (CL_UNORM_INT8, [0x8229, 0x822B, 0x8058], PLAIN, UNSIGNED_BYTE),
    (CL_UNORM_INT16, [0x822A, 0x822C, 0x805B], PLAIN, UNSIGNED_SHORT),
    (CL_SNORM_INT8, [0x8F94, 0x8F95, 0x8F97], PLAIN, BYTE),
    (CL_SNORM_INT16, [0x8F98, 0x8F99, 0x8F9B], PLAIN, SHORT),
    (CL_HALF_FLOAT, [0x822D, 0x822F, 0x881A], PLAIN, HALF_FLOAT),
    (CL_FLOAT, [0x822E, 0x8230, 0x8814], PLAIN, FLOAT),
    (CL_SIGNED_INT8, [0x8231, 0x8237, 0x8D8E], INTEGER, BYTE),
    (CL_UNSIGNED_INT8, [0x8232, 0x8238, 0x8D7C], INTEGER, UNSIGNED_BYTE),
    (CL_SIGNED_INT16, [0x8233, 0x8239, 0x8D88], INTEGER, SHORT),
    (CL_UNSIGNED_INT16, [0x8234, 0x823A, 0x8D76], INTEGER, UNSIGNED_SHORT),
    (CL_SIGNED_INT32, [0x8235, 0x823B, 0x8D82], INTEGER, INT),
    (CL_UNSIGNED_INT32, [0x8236, 0x823C, 0x8D70], INTEGER, UNSIGNED_INT),
];

impl Format {
    /// `red_bits` tells what the driver chose for an unsized format, such as `GL_RGBA`.
    pub fn of(internal: u32, red_bits: i32) -> Result<Format> {
        if internal == SRGB8_ALPHA8 {
            let pixel = PixelFormat { order: CL_sRGBA, data_type: CL_UNORM_INT8 };
            return Ok(Format { pixel, internal, channels: RGBA, kind: UNSIGNED_BYTE });
        }
        let unsized_bytes = PLAIN.iter().position(|&plain| plain == internal && red_bits == 8);
        for (data_type, internals, channels, kind) in FORMATS {
            if let Some(index) = unsized_bytes.or(internals.iter().position(|&sized| sized == internal)) {
                let pixel = PixelFormat { order: ORDERS[index], data_type };
                return Ok(Format { pixel, internal: internals[index], channels: channels[index], kind });
            }
        }
        bail!(
            CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
            "OpenCL has nothing like OpenGL's internal format {internal:#x}"
        )
    }
}
