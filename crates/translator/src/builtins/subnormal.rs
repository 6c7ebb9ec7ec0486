//! Quotients, roots and whole numbers, for a shader that keeps subnormal numbers.
//!
//! Vulkan's `DenormPreserve` binds sums, products and comparisons. These instructions may still flush, so they get only
//! normal operands and results, or their results are mended.

use rspirv::spirv::GlslStd450Op as Glsl;

use super::lowering::Lowering;
use crate::ir::{BinOp::*, CmpOp::FLt, Ty, Value};

/// Makes every subnormal float normal, and has an exact root.
const SCALE: f64 = (1u64 << 32) as f64;

impl Lowering<'_, '_> {
    /// A quotient of floats, within the device's own error.
    pub fn gradual_divide(&mut self, a: Value, b: Value) -> Value {
        if let Some(inverse) =
            self.func.float(b).map(f64::recip).filter(|&inverse| (inverse as f32).is_normal())
        {
            return self.bin_number(FMul, a, inverse);
        }
        // With these limits, the scaled quotient overflows or underflows only if the result is infinite or zero.
        let [small_a, small_b] = [(a, 16.0), (b, 2f64.powi(-56))].map(|(x, limit)| {
            let size = self.fabs(x);
            self.cmp_number(FLt, size, limit)
        });
        let (up, down) = (self.number(a, SCALE), self.number(a, 1.0 / SCALE));
        let (a_scale, b_scale) = (self.select(small_a, up, down), self.select(small_b, up, down));
        let (a, b) = (self.bin(FMul, a, a_scale), self.bin(FMul, b, b_scale));
        let (quotient, a_inverse) = (self.bin(FDiv, a, b), self.select(small_a, down, up));
        let inverse = self.bin(FMul, a_inverse, b_scale);
        self.bin(FMul, quotient, inverse)
    }

    /// Whether a root or a rounding might flush this number, which the shader keeps.
    fn may_lose_subnormal(&self, x: Value) -> bool {
        let ty = self.ty(x);
        self.target.preserves_denormals(ty) && !(ty == Ty::F32 && self.target.takes_subnormal_floats)
    }

    /// `Sqrt` or `InverseSqrt` of a float. The library takes roots of normal numbers only.
    pub fn float_root(&mut self, op: Glsl, x: Value) -> Value {
        if !self.may_lose_subnormal(x) || self.in_library {
            return self.device(op, &[x]);
        }
        let (tiny, one) = (self.cmp_number(FLt, x, f32::MIN_POSITIVE.into()), self.number(x, 1.0));
        let inverse = if op == Glsl::Sqrt { SCALE.sqrt().recip() } else { SCALE.sqrt() };
        let (scale, inverse) = (self.number_if(tiny, SCALE, one), self.number_if(tiny, inverse, one));
        let scaled = self.bin(FMul, x, scale);
        let root = self.device(op, &[scaled]);
        self.bin(FMul, root, inverse)
    }

    /// `Floor`, `Ceil`, `Trunc` or `RoundEven`. Only the first two can tell a subnormal number from zero.
    pub fn device_whole(&mut self, op: Glsl, x: Value) -> Value {
        let whole = self.device(op, &[x]);
        let (low, high, unit) = match op {
            _ if !self.may_lose_subnormal(x) => return whole,
            Glsl::Floor => (x, whole, -1.0),
            Glsl::Ceil => (whole, x, 1.0),
            _ => return whole,
        };
        let was_flushed = self.cmp(FLt, low, high);
        self.number_if(was_flushed, unit, whole)
    }
}
