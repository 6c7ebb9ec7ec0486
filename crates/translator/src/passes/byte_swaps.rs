//! Works around NVIDIA's driver turning a swap of two bytes into zero.
//!
//! The driver recognises the swap in any mix of shifts and masks, then miscompiles it. It cannot when
//! the left shift's amount is only known at run time.
//!
//! Needs: no later folding.

use super::{Context, Kernel, Result};
use crate::Implicit;
use crate::ir::{self, BinOp, Builder, CastOp, Function, Op, Rewrite, Ty, Value, Values};

pub(super) fn disguise(cx: Context, kernel: &mut Kernel) -> Result<()> {
    if !cx.target.miscompiles_byte_swap {
        return Ok(());
    }
    let func = &kernel.func;
    let mut shifts = rustc_hash::FxHashSet::default();
    for (_, inst) in
        func.insts().filter(|(_, inst)| matches!(inst.op, Op::Bin(BinOp::Or | BinOp::Xor | BinOp::Add)))
    {
        let [a, b] = [0, 1].map(|side| unmasked(func, inst.args[side]));
        shifts.extend(
            [(a, b), (b, a)]
                .into_iter()
                .filter(|&(up, down)| {
                    moves_up(func, up) && (moves_down(func, down) || is_byte(func, func[up].args[0]))
                })
                .map(|(up, _)| up),
        );
    }
    ir::rewrite(&mut kernel.func, |b, value| {
        let inst = b.func[value].clone();
        if inst.op == Op::Join && inst.args[..2].iter().all(|&part| b.ty(part) == Ty::I8) {
            let [low, high] = [0, 1].map(|part| b.resize(inst.args[part], Ty::I32, false));
            let high = move_up(b, high);
            let both = b.bin(BinOp::Or, low, high);
            let pair = b.resize(both, Ty::I16, false);
            let parts: Values = [pair].into_iter().chain(inst.args[2..].iter().copied()).collect();
            return Ok(Rewrite::Replace(b.emit(Op::Join, inst.ty, &parts)));
        }
        Ok(shifts.contains(&value).then(|| move_up(b, inst.args[0])).into())
    })
}

/// What is left of a value without the masks and resizing around it.
fn unmasked(func: &Function, mut value: Value) -> Value {
    for _ in 0..4 {
        if let Op::Bin(BinOp::And) | Op::Cast(CastOp::ZExt | CastOp::SExt) | Op::Slice(0) = func[value].op {
            value = func[value].args[0];
        }
    }
    value
}

fn has_constant(func: &Function, value: Value, op: BinOp, constant: u64) -> bool {
    func[value].op == Op::Bin(op) && func.constant(func[value].args[1]) == Some(constant)
}

fn moves_up(func: &Function, value: Value) -> bool {
    has_constant(func, value, BinOp::Shl, 8) || has_constant(func, value, BinOp::Mul, 256)
}

fn moves_down(func: &Function, value: Value) -> bool {
    match func[value].op {
        Op::Slice(offset) => offset != 0,
        Op::Bin(BinOp::LShr | BinOp::AShr) => {
            func.constant(func[value].args[1]).is_some_and(|bits| bits % 8 == 0)
        }
        _ => has_constant(func, value, BinOp::SDiv, 256),
    }
}

fn is_byte(func: &Function, value: Value) -> bool {
    let is_widened = matches!(func[value].op, Op::Cast(_)) && func[func[value].args[0]].ty == Ty::I8;
    is_widened || has_constant(func, value, BinOp::And, 0xff)
}

/// Shifts left by eight plus a quarter of the number of dimensions, which is zero.
fn move_up(b: &mut Builder, value: Value) -> Value {
    let dimensions = b.emit(Op::Implicit(Implicit::WorkDim), Ty::I64, &[]);
    let dimensions = b.resize(dimensions, Ty::I32, false);
    let zero = b.bin_imm(BinOp::LShr, dimensions, 2);
    let eight = b.bin_imm(BinOp::Add, zero, 8);
    b.bin(BinOp::Shl, value, eight)
}
