//! Changes shaders on their way to the driver, in ways that Vulkan allows a driver to.

use std::slice;

use ash::vk;

use crate::{
    calls::{Next, Words},
    profile::PROFILE,
};

const HEADER_WORDS: usize = 5;
const ID_BOUND: usize = 3;

const OP_EXT_INST: u32 = 12;
const OP_TYPES: std::ops::RangeInclusive<u32> = 19..=39;
const OP_TYPE_INT: u32 = 21;
const OP_TYPE_FLOAT: u32 = 22;
const OP_CONSTANT: u32 = 43;
const OP_DECORATE: u32 = 71;
const OP_BITCAST: u32 = 124;
const OP_F_ADD: u32 = 129;
const OP_F_MUL: u32 = 133;
const OP_F_DIV: u32 = 136;
const OP_BITWISE_AND: u32 = 199;
const GLSL_SQRT: u32 = 31;
const GLSL_FMA: u32 = 50;
const NO_CONTRACTION: u32 = 42;

pub(crate) unsafe fn create_module(mut words: Words, next: Next<'_>) -> vk::Result {
    if !PROFILE.is_some_and(|profile| profile.has_rough_floats) {
        return next(words);
    }
    // SAFETY: this argument describes the module, whose size is in bytes.
    let (info, code) = unsafe {
        let info = *(words[1] as *const vk::ShaderModuleCreateInfo<'_>);
        (info, coarsen(slice::from_raw_parts(info.p_code, info.code_size / 4)))
    };
    let info = info.code(&code);
    words[1] = &raw const info as usize;
    next(words)
}

/// Turns each `Fma` into a product and a sum that cannot be fused again, and leaves quotients and roots of doubles
/// the digits of a float.
fn coarsen(module: &[u32]) -> Vec<u32> {
    let (header, mut rest) = module.split_at(HEADER_WORDS);
    // The head ends with the decorations.
    let (mut head, mut body) = (header.to_vec(), Vec::new());
    let (mut double, mut long, mut mask) = (0, 0, 0);
    let mut ids = header[ID_BOUND]..;
    let mut new_id = || ids.next().expect("the range has no end");
    let put = |words: &mut Vec<u32>, opcode: u32, operands: &[u32]| {
        words.push((operands.len() as u32 + 1) << 16 | opcode);
        words.extend(operands);
    };
    while let Some(first) = rest.first() {
        let inst = rest.split_off(..(first >> 16) as usize).expect("the module is whole");
        let opcode = first & 0xffff;
        match (opcode, &inst[1..]) {
            (OP_EXT_INST, &[ty, sum, _, GLSL_FMA, a, b, c]) => {
                let product = new_id();
                put(&mut head, OP_DECORATE, &[product, NO_CONTRACTION]);
                put(&mut body, OP_F_MUL, &[ty, product, a, b]);
                put(&mut body, OP_F_ADD, &[ty, sum, product, c]);
            }
            (OP_F_DIV, &[ty, result, _, _]) | (OP_EXT_INST, &[ty, result, _, GLSL_SQRT, _])
                if ty == double =>
            {
                let [precise, bits, kept] = [(); 3].map(|()| new_id());
                put(&mut body, opcode, &[&[ty, precise], &inst[3..]].concat());
                put(&mut body, OP_BITCAST, &[long, bits, precise]);
                put(&mut body, OP_BITWISE_AND, &[long, kept, bits, mask]);
                put(&mut body, OP_BITCAST, &[ty, result, kept]);
            }
            (OP_TYPE_FLOAT, &[id, 64]) => {
                double = id;
                body.extend(inst);
            }
            (OP_TYPE_INT, &[id, 64, _]) => {
                (long, mask) = (id, new_id());
                body.extend(inst);
                put(
                    &mut body,
                    OP_CONSTANT,
                    &[long, mask, !0 << (f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS), !0],
                );
            }
            _ if body.is_empty() && !OP_TYPES.contains(&opcode) => head.extend(inst),
            _ => body.extend(inst),
        }
    }
    head[ID_BOUND] = new_id();
    [head, body].concat()
}
