//! Hides from NVIDIA's driver the uses of 8- and 16-bit values that it miscompiles.
//!
//! Each is hidden behind a zero that is only known at run time.
//!
//! Needs: memory lowered, and no later folding.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Context, Kernel, Result};
use crate::Implicit;
use crate::ir::{self, BinOp, Builder, CastOp, Function, Mem, Op, Rewrite, Space, Ty, Value, Values};

pub(super) fn disguise(cx: Context, kernel: &mut Kernel) -> Result<()> {
    if !(cx.target.miscompiles_narrow_values && cx.target.int16) {
        return Ok(());
    }
    hide_reloads(&mut kernel.func)?;
    hide_swaps(&mut kernel.func)
}

/// The driver can give a wrong value to a narrow load of bytes that a wider store has just written:
/// `0xffff` has come back sign-extended. It cannot pass the value on if the addresses may differ.
fn hide_reloads(func: &mut Function) -> Result<()> {
    let mut widest_store = FxHashMap::<Space, u32>::default();
    ir::rewrite(func, |b, value| {
        match b.func[value].op {
            Op::Store(Mem { space: space @ (Space::Global | Space::Local), .. }) => {
                let widest = widest_store.entry(space).or_default();
                *widest = b.func.accessed(value).size().max(*widest);
            }
            Op::Load(mem)
                if b.ty(value).size() < widest_store.get(&mem.space).map_or(0, |&size| size.min(4)) =>
            {
                let (address, zero) = (b.func[value].args[0], unknown_zero(b));
                let zero = b.resize(zero, b.ty(address), false);
                b.func[value].args[0] = b.bin(BinOp::Add, address, zero);
            }
            _ => {}
        }
        Ok(Rewrite::Keep)
    })
}

/// The driver recognises a swap of two bytes in any mix of shifts and masks, and turns it into zero.
fn hide_swaps(func: &mut Function) -> Result<()> {
    let mut shifts = FxHashSet::default();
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
    ir::rewrite(func, |b, value| {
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

/// A quarter of the number of dimensions.
fn unknown_zero(b: &mut Builder) -> Value {
    let dimensions = b.emit(Op::Implicit(Implicit::WorkDim), Ty::I64, &[]);
    let dimensions = b.resize(dimensions, Ty::I32, false);
    b.bin_imm(BinOp::LShr, dimensions, 2)
}

fn move_up(b: &mut Builder, value: Value) -> Value {
    let zero = unknown_zero(b);
    let eight = b.bin_imm(BinOp::Add, zero, 8);
    b.bin(BinOp::Shl, value, eight)
}
