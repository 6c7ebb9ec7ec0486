//! Arithmetic on longs that are held as two words.

use rspirv::spirv::Op as Spv;
use smallvec::smallvec;

use crate::ir::{BinOp, BinOp::*, Builder, Ty, Value, Values, limbs};

/// The amount of a shift may be one word.
pub(super) fn binary(b: &mut Builder, op: BinOp, x: &[Value], y: &[Value]) -> Values {
    match op {
        Add | SignedAdd => limbs::add(b, x, y),
        Sub => limbs::subtract(b, x, y),
        Mul => multiply(b, x, y),
        UDiv | SDiv | URem | SRem => limbs::divide(b, op, x, y),
        And | Or | Xor => limbs::combine(b, op, x, y),
        Shl | LShr | AShr => limbs::shift(b, op, x, y[0]),
        FAdd | FSub | FMul | FDiv => unreachable!("a long is no float"),
    }
}

fn multiply(b: &mut Builder, x: &[Value], y: &[Value]) -> Values {
    let carried = match [x[0], y[0]].map(|low| b.func.constant(low)) {
        [Some(0 | 1), _] | [_, Some(0 | 1)] => b.u32(0),
        // Most products are an index and the size of an element.
        [_, Some(size)] if size.is_power_of_two() => b.bin_imm(LShr, x[0], (32 - size.ilog2()).into()),
        _ => b.core(Spv::UMulExtended, Ty::I32, &[x[0], y[0]]),
    };
    let high = [(x[0], y[1]), (x[1], y[0])].into_iter().fold(carried, |sum, (left, right)| {
        let product = b.bin(Mul, left, right);
        b.bin(Add, sum, product)
    });
    smallvec![b.bin(Mul, x[0], y[0]), high]
}
