//! Bounds the floats that are computed from integers, such as the angles of a Fourier transform.

use rspirv::spirv::{GlslStd450Op as Glsl, Op as Spv};
use rustc_hash::FxHashMap;

use super::Ranges;
use crate::ir::{BinOp, CastOp, CmpOp, Function, Inst, Op, Ty, Value};

/// More than any device's error in one operation, as a share of the result or, near zero, in all.
const SLACK: f64 = 1.0 / 256.0;

/// For some floats, a number that their magnitude is below. They are finite, and not NaN.
#[derive(Default)]
pub(crate) struct Magnitudes(FxHashMap<Value, f64>);

impl Magnitudes {
    /// Learns of an instruction, whose operands it has seen.
    pub fn note(&mut self, func: &Function, ranges: &Ranges, value: Value) {
        let greatest = match func[value].ty {
            Ty::F32 => f32::MAX.into(),
            Ty::F64 => f64::MAX,
            _ => return,
        };
        let bound = self.derive(func, ranges, &func[value]).map(|exact| exact * (1.0 + SLACK) + SLACK);
        self.0.extend(bound.filter(|&bound| bound < greatest).map(|bound| (value, bound)));
    }

    /// The result of comparing two floats, if one is a constant beyond the other's reach.
    pub fn compare(&self, func: &Function, op: CmpOp, [left, right]: [Value; 2]) -> Option<bool> {
        let beyond = |bounded: Value, constant: Value| {
            let bound = *self.0.get(&bounded)?;
            func.float(constant).filter(|constant| constant.abs() > bound)
        };
        let is_less =
            beyond(left, right).map(|c| c > 0.0).or_else(|| beyond(right, left).map(|c| c < 0.0))?;
        match op {
            CmpOp::FLt | CmpOp::FLe => Some(is_less),
            _ => Some(op == CmpOp::FNe),
        }
    }

    fn derive(&self, func: &Function, ranges: &Ranges, inst: &Inst) -> Option<f64> {
        let constant = |index: usize| {
            let arg = inst.args[index];
            func.float(arg).map(f64::abs).filter(|size| size.is_finite())
        };
        let of = |index: usize| self.0.get(&inst.args[index]).copied().or_else(|| constant(index));
        Some(match inst.op {
            Op::Cast(op @ (CastOp::SToF | CastOp::UToF)) => {
                let range = ranges.of(func, inst.args[0]);
                match op == CastOp::UToF && range.min < 0 {
                    true => func[inst.args[0]].ty.mask() as f64,
                    false => range.min.unsigned_abs().max(range.max.unsigned_abs()) as f64,
                }
            }
            Op::Cast(CastOp::FConvert) | Op::Glsl(Glsl::FAbs) | Op::Core(Spv::FNegate) => of(0)?,
            Op::Bin(op) | Op::Relaxed(op) if matches!(op, BinOp::FAdd | BinOp::FSub) => of(0)? + of(1)?,
            Op::Bin(BinOp::FMul) | Op::Relaxed(BinOp::FMul) => of(0)? * of(1)?,
            Op::Glsl(Glsl::Fma) => of(0)? * of(1)? + of(2)?,
            Op::Bin(BinOp::FDiv) | Op::Relaxed(BinOp::FDiv) | Op::Core(Spv::FDiv) => {
                of(0)? / constant(1).filter(|size| (SLACK..1e30).contains(size))?
            }
            Op::Select => of(1)?.max(of(2)?),
            _ => return None,
        })
    }
}
