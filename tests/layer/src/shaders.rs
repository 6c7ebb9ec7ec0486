//! Changes shaders on their way to the driver, in ways that Vulkan allows a driver to, or else to plant a bug.

use std::slice;

use ash::vk;

use crate::{
    bugs::BUG,
    calls::{Next, Words},
    profile::PROFILE,
    spirv::*,
    subnormals,
};

const OP_F_DIV: u32 = 136;
const GLSL_SQRT: u32 = 31;

pub(crate) unsafe fn create_module(mut words: Words, next: Next<'_>) -> vk::Result {
    let Some(change) = BUG.or(PROFILE.is_some_and(|profile| profile.has_rough_doubles).then_some(coarsen))
    else {
        return next(words);
    };
    // SAFETY: this argument describes the module, whose size is in bytes.
    let (info, code) = unsafe {
        let info = *(words[1] as *const vk::ShaderModuleCreateInfo<'_>);
        (info, change(slice::from_raw_parts(info.p_code, info.code_size / 4)))
    };
    let code = subnormals::preserve(&code);
    let info = info.code(&code);
    words[1] = &raw const info as usize;
    next(words)
}

/// Leaves quotients and roots of doubles the digits of a float, and may turn each `Fma` into a product and a sum that
/// cannot be fused again.
fn coarsen(module: &[u32]) -> Vec<u32> {
    let splits_fma = PROFILE.is_some_and(|profile| profile.splits_fma);
    let (mut double, mut long, mut mask) = (0, 0, 0);
    rewrite(module, |out, opcode, operands| match (opcode, operands) {
        (OP_EXT_INST, &[ty, sum, _, GLSL_FMA, a, b, c]) if splits_fma => {
            out.put_split_fma(ty, sum, [a, b, c])
        }
        (OP_F_DIV, &[ty, result, _, _]) | (OP_EXT_INST, &[ty, result, _, GLSL_SQRT, _]) if ty == double => {
            let precise = out.value(opcode, ty, &operands[2..]);
            let bits = out.value(OP_BITCAST, long, &[precise]);
            let kept = out.value(OP_BITWISE_AND, long, &[bits, mask]);
            out.put(OP_BITCAST, &[ty, result, kept]);
        }
        (OP_TYPE_FLOAT, &[id, 64]) => {
            double = id;
            out.put(opcode, operands);
        }
        (OP_TYPE_INT, &[id, 64, _]) => {
            (long, mask) = (id, out.new_id());
            out.put(opcode, operands);
            out.put(OP_CONSTANT, &[long, mask, !0 << (f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS), !0]);
        }
        _ => out.put(opcode, operands),
    })
}
