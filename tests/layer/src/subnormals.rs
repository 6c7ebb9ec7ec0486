//! Gives `shaderDenormPreserveFloat32` to a driver that flushes, by computing in doubles.
//!
//! Only scalar arithmetic that Vulkan binds to the mode is changed. Division, roots, `Floor` and the rest still flush, as
//! they may. An `Fma` rounds twice, so it can miss a near tie.

use std::collections::HashMap;

use crate::spirv::*;

const OP_EXT_INST_IMPORT: u32 = 11;
const OP_EXECUTION_MODE: u32 = 16;
const OP_CAPABILITY: u32 = 17;
const OP_TYPE_BOOL: u32 = 20;
const OP_COPY: u32 = 83;
const OP_F_CONVERT: u32 = 115;
const OP_F_SUB: u32 = 131;
const OP_SELECT: u32 = 169;
const OP_U_LESS: u32 = 176;
const OP_F_EQUAL: u32 = 180;
const OP_F_LESS: u32 = 184;
const OP_LAST_F_COMPARISON: u32 = 191;
const OP_BITWISE_OR: u32 = 197;
const GLSL_ABS: u32 = 4;
const GLSL_MIN: u32 = 79;
const GLSL_CLAMP: u32 = 81;
const FLOAT64: u32 = 10;
const PRESERVE_CAPABILITY: u32 = 4464;
const PRESERVE_MODE: u32 = 4459;

/// The ids that the added instructions use.
#[derive(Clone, Copy, Default)]
struct Ids {
    glsl: u32,
    boolean: u32,
    word: u32,
    float: u32,
    double: u32,
    one: u32,
    sign: u32,
    magnitude: u32,
    fraction: u32,
    /// The bits of the least normal float.
    least: u32,
}

pub(crate) fn preserve(module: &[u32]) -> Vec<u32> {
    if !instructions(module).any(|inst| matches!(inst, (OP_EXECUTION_MODE, [_, PRESERVE_MODE, 32]))) {
        return module.to_vec();
    }
    let (mut ids, mut types) = (Ids::default(), HashMap::new());
    for (opcode, operands) in instructions(module) {
        match (opcode, operands) {
            (OP_EXT_INST_IMPORT, &[id, ..]) => ids.glsl = id,
            (OP_TYPE_BOOL, &[id]) => ids.boolean = id,
            (OP_TYPE_INT, &[id, 32, 0]) => ids.word = id,
            (OP_TYPE_FLOAT, &[id, 32]) => ids.float = id,
            (OP_TYPE_FLOAT, &[id, 64]) => ids.double = id,
            (_, &[ty, id, ..]) if ty != 0 && [ids.float, ids.double].contains(&ty) => {
                _ = types.insert(id, ty)
            }
            _ => {}
        }
    }
    rewrite(module, |out, opcode, operands| match (opcode, operands) {
        (OP_CAPABILITY, [PRESERVE_CAPABILITY]) => out.put(opcode, &[FLOAT64]),
        (OP_EXECUTION_MODE, [_, PRESERVE_MODE, _]) => {}
        (OP_TYPE_BOOL, _) | (OP_TYPE_INT, [_, 32, 0]) | (OP_TYPE_FLOAT, [_, 32 | 64]) => {
            if ids.one == 0 {
                ids.declare(out);
            }
        }
        (OP_F_ADD | OP_F_SUB | OP_F_MUL | OP_FMA, &[ty, result, ref args @ ..]) if ty == ids.float => {
            ids.compute(out, opcode, result, &[], args);
        }
        (OP_EXT_INST, &[ty, result, set, op @ (GLSL_FMA | GLSL_MIN..=GLSL_CLAMP), ref args @ ..])
            if ty == ids.float =>
        {
            ids.compute(out, opcode, result, &[set, op], args);
        }
        (OP_F_EQUAL..=OP_LAST_F_COMPARISON, &[ty, result, a, b]) if types.get(&a) == Some(&ids.float) => {
            let [a, b] = [a, b].map(|x| ids.widen(out, x));
            out.put(opcode, &[ty, result, a, b]);
        }
        (OP_F_CONVERT, &[ty, result, x]) if ty == ids.double && types.get(&x) == Some(&ids.float) => {
            let wide = ids.widen(out, x);
            out.put(OP_COPY, &[ty, result, wide]);
        }
        (OP_F_CONVERT, &[ty, result, x]) if ty == ids.float && types.get(&x) == Some(&ids.double) => {
            ids.narrow(out, result, x)
        }
        _ => out.put(opcode, operands),
    })
}

impl Ids {
    /// Declares the types, in place of the module's own declarations, and then the constants.
    fn declare(&mut self, out: &mut Writer) {
        for (id, opcode, rest) in [
            (&mut self.boolean, OP_TYPE_BOOL, &[][..]),
            (&mut self.word, OP_TYPE_INT, &[32, 0]),
            (&mut self.float, OP_TYPE_FLOAT, &[32]),
            (&mut self.double, OP_TYPE_FLOAT, &[64]),
        ] {
            *id = if *id == 0 { out.new_id() } else { *id };
            out.put(opcode, &[&[*id], rest].concat());
        }
        let least = f32::MIN_POSITIVE.to_bits();
        [self.one, self.sign, self.magnitude, self.fraction, self.least] =
            [1, 1 << 31, !0 >> 1, least - 1, least].map(|bits| out.value(OP_CONSTANT, self.word, &[bits]));
    }

    fn compute(self, out: &mut Writer, opcode: u32, result: u32, literals: &[u32], args: &[u32]) {
        let args: Vec<_> = args.iter().map(|&x| self.widen(out, x)).collect();
        let wide = out.value(opcode, self.double, &[literals, &args].concat());
        self.narrow(out, result, wide);
    }

    /// The float with these bits and the least normal one's, as a double.
    fn with_least(self, out: &mut Writer, bits: u32) -> u32 {
        let bits = out.value(OP_BITWISE_OR, self.word, &[bits, self.least]);
        let float = out.value(OP_BITCAST, self.float, &[bits]);
        out.value(OP_F_CONVERT, self.double, &[float])
    }

    /// A subnormal number is the difference of two normal ones with the least exponent.
    fn widen(self, out: &mut Writer, x: u32) -> u32 {
        let bits = out.value(OP_BITCAST, self.word, &[x]);
        let [sign, magnitude] =
            [self.sign, self.magnitude].map(|mask| out.value(OP_BITWISE_AND, self.word, &[bits, mask]));
        let terms = [bits, sign].map(|bits| self.with_least(out, bits));
        let choices = [out.value(OP_F_SUB, self.double, &terms), out.value(OP_F_CONVERT, self.double, &[x])];
        let below = out.value(OP_I_SUB, self.word, &[magnitude, self.one]);
        let is_subnormal = out.value(OP_U_LESS, self.boolean, &[below, self.fraction]);
        out.value(OP_SELECT, self.double, &[is_subnormal, choices[0], choices[1]])
    }

    /// Added to the least normal float, a tiny number rounds to the same fraction as it should alone.
    fn narrow(self, out: &mut Writer, result: u32, wide: u32) {
        let flushed = out.value(OP_F_CONVERT, self.float, &[wide]);
        let bits = out.value(OP_BITCAST, self.word, &[flushed]);
        let sign = out.value(OP_BITWISE_AND, self.word, &[bits, self.sign]);
        let least = self.with_least(out, sign);
        let sum = out.value(OP_F_ADD, self.double, &[wide, least]);
        let rounded = out.value(OP_F_CONVERT, self.float, &[sum]);
        let raised = out.value(OP_BITCAST, self.word, &[rounded]);
        let lowered = out.value(OP_I_SUB, self.word, &[raised, self.least]);
        let sizes = [wide, least].map(|x| out.value(OP_EXT_INST, self.double, &[self.glsl, GLSL_ABS, x]));
        let is_tiny = out.value(OP_F_LESS, self.boolean, &sizes);
        let chosen = out.value(OP_SELECT, self.word, &[is_tiny, lowered, bits]);
        out.put(OP_BITCAST, &[self.float, result, chosen]);
    }
}
