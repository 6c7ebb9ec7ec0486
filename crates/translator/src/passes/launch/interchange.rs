//! Exchanges the first two dimensions, when it is neighbours in the second that touch neighbouring memory.
//!
//! A device runs invocations that are neighbours in the first dimension together, and is fast only if they share
//! cache lines. The dispatch stays as it is: each invocation takes another work-item's ids.

use rustc_hash::FxHashMap;

use super::{free_range, image_accesses, weighted_accesses};
use crate::analysis::{Aliases, Stride, Uniformity};
use crate::ir::{BinOp, Block, Builder, Input};
use crate::passes::{Context, Kernel, Result, simplify};

/// How much more an access costs when each invocation has a cache line of its own.
const SCATTERED_COST: u32 = 8;
/// A shorter dimension does not fill a cache line.
const LEAST_SIZE: u32 = 16;

pub(in crate::passes) fn interchange(cx: Context, kernel: &mut Kernel) -> Result<()> {
    let Some([width, height, _]) = free_range(kernel) else { return Ok(()) };
    // How an image lies in memory is the driver's secret.
    if height < LEAST_SIZE || width.checked_mul(height).is_none() || image_accesses(&kernel.func) > 0 {
        return Ok(());
    }
    let accesses = weighted_accesses(&mut kernel.func)?;
    let (aliases, func) = (Aliases::new(kernel.env, &kernel.func), &mut kernel.func);
    let [cost, exchanged_cost] = [0, 1].map(|dimension| {
        let uniformity = Uniformity::new(func, dimension);
        let cost = |&(access, weight)| match uniformity.stride(func, &aliases, aliases.location(access)) {
            Stride::Scattered => u64::from(weight * SCATTERED_COST),
            _ => u64::from(weight),
        };
        accesses.iter().map(cost).sum::<u64>()
    });
    if cost <= 2 * exchanged_cost {
        return Ok(());
    }

    let body = std::mem::take(&mut func[Block::ENTRY].insts);
    let mut b = Builder::new(func);
    let [x, y] = [0, 1].map(|dimension| b.input(Input::GlobalId(dimension)));
    if width == height {
        b.func.substitute(&FxHashMap::from_iter([(x, y), (y, x)]));
    } else {
        // The new ids are computed from the old, so the body's uses first move to values that stand for them.
        let [new_x, new_y] = [x, y].map(|id| b.func.placeholder(b.ty(id)));
        b.func.substitute(&FxHashMap::from_iter([(x, new_x), (y, new_y)]));
        let row = b.bin_imm(BinOp::Mul, y, width.into());
        let position = b.bin(BinOp::Add, row, x);
        for (id, op) in [(new_x, BinOp::UDiv), (new_y, BinOp::URem)] {
            let value = b.bin_imm(op, position, height.into());
            b.func.replace(id, value);
        }
    }
    func[Block::ENTRY].insts.extend(body);
    simplify::simplify(cx, func)
}
