//! Works around lavapipe running loads that no work-item asked for.
//!
//! lavapipe runs the code of a branch that no lane took, with every lane masked, and does not mask a
//! load whose address is the same in all lanes. So `if (p) x = *p;` crashes when `p` is null. Adding a
//! zero that the driver must compute for each lane makes it a masked load.
//!
//! Needs: memory lowered.

use super::{Context, Kernel, Result};
use crate::ir::{self, BinOp, Block, CmpOp, Input, Mem, Op, Rewrite, Space};

pub(super) fn guard(cx: Context, kernel: &mut Kernel) -> Result<()> {
    if !cx.target.unguarded_uniform_loads {
        return Ok(());
    }
    ir::rewrite(&mut kernel.func, |b, value| {
        if let Op::Load(Mem { space: Space::Global | Space::Local, .. }) = b.func[value].op
            && let address = b.func[value].args[0]
            && b.block != Block::ENTRY
            && b.func.constant(address).is_none()
        {
            // A dispatch has fewer than 2³² work-items in a dimension.
            let id = b.input(Input::GlobalId(0));
            let never = b.cmp_imm(CmpOp::Eq, id, u32::MAX.into());
            let zero = b.bool_to_int(never, b.ty(address));
            b.func[value].args[0] = b.bin(BinOp::Add, address, zero);
        }
        Ok(Rewrite::Keep)
    })
}
