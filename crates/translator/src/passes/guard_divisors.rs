//! Keeps the driver from dividing an integer by zero, or the least one by -1.
//!
//! In OpenCL C these give an unspecified value. In SPIR-V their behaviour is undefined, so a driver may take the
//! quotient of two bytes for a byte and drop its mask, though the device sets every bit.
//!
//! The guard depends on the divisor alone, so a driver can still compute a reciprocal outside a loop.
//!
//! Needs: narrow integers widened.
//! Leaves: no divisor of 0, and no signed one of -1.

use crate::Diagnostic;
use crate::ir::{self, BinOp, CmpOp, Function, Op, Rewrite, Value};

pub(super) fn guard(func: &mut Function) -> Result<(), Diagnostic> {
    use BinOp::{SDiv, SRem, UDiv, URem};
    ir::rewrite(func, |b, value| {
        let inst = &b.func[value];
        let (Op::Bin(op @ (UDiv | URem | SDiv | SRem)), &[dividend, divisor]) = (inst.op, &inst.args[..])
        else {
            return Ok(Rewrite::Keep);
        };
        if is_safe(b.func, divisor) {
            return Ok(Rewrite::Keep);
        }
        let ty = inst.ty;
        let (zero, one) = (b.constant(ty, 0), b.constant(ty, 1));
        let is_zero = b.cmp(CmpOp::Eq, divisor, zero);
        let negates = match op {
            SDiv | SRem => b.cmp_imm(CmpOp::Eq, divisor, ty.mask()),
            _ => b.bool(false),
        };
        let is_unsafe = b.bin(BinOp::Or, is_zero, negates);
        let divisor = b.select(is_unsafe, one, divisor);
        let mut result = b.bin(op, dividend, divisor);
        if op == SDiv {
            let negated = b.bin(BinOp::Sub, zero, dividend);
            result = b.select(negates, negated, result);
        }
        Ok(Rewrite::Replace(result))
    })
}

/// A guard on `1 << n` could keep a driver from turning the division into a shift. A count past the width is
/// already undefined in SPIR-V.
fn is_safe(func: &Function, divisor: Value) -> bool {
    let inst = &func[divisor];
    match func.constant(divisor) {
        Some(bits) => bits != 0 && bits != inst.ty.mask(),
        None => inst.op == Op::Bin(BinOp::Shl) && func.constant(inst.args[0]) == Some(1),
    }
}
