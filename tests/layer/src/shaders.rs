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
const OP_DECORATE: u32 = 71;
const OP_F_ADD: u32 = 129;
const OP_F_MUL: u32 = 133;
const GLSL_FMA: u32 = 50;
const NO_CONTRACTION: u32 = 42;

pub(crate) unsafe fn create_module(mut words: Words, next: Next<'_>) -> vk::Result {
    if !PROFILE.is_some_and(|profile| profile.splits_fma) {
        return next(words);
    }
    // SAFETY: this argument describes the module, whose size is in bytes.
    let (info, code) = unsafe {
        let info = *(words[1] as *const vk::ShaderModuleCreateInfo<'_>);
        (info, split_fma(slice::from_raw_parts(info.p_code, info.code_size / 4)))
    };
    let info = info.code(&code);
    words[1] = &raw const info as usize;
    next(words)
}

/// Turns each `Fma` into a product and a sum that cannot be fused again.
fn split_fma(module: &[u32]) -> Vec<u32> {
    let (header, mut rest) = module.split_at(HEADER_WORDS);
    // The head ends with the decorations.
    let (mut head, mut body) = (header.to_vec(), Vec::new());
    while let Some(first) = rest.first() {
        let inst = rest.split_off(..(first >> 16) as usize).expect("the module is whole");
        match (first & 0xffff, &inst[1..]) {
            (OP_EXT_INST, &[ty, sum, _, GLSL_FMA, a, b, c]) => {
                let product = head[ID_BOUND];
                head[ID_BOUND] += 1;
                head.extend([3 << 16 | OP_DECORATE, product, NO_CONTRACTION]);
                body.extend([5 << 16 | OP_F_MUL, ty, product, a, b, 5 << 16 | OP_F_ADD, ty, sum, product, c]);
            }
            (opcode, _) if body.is_empty() && !OP_TYPES.contains(&opcode) => head.extend(inst),
            _ => body.extend(inst),
        }
    }
    [head, body].concat()
}
