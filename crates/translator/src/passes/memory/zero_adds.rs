//! Skips an atomic addition to global memory when it adds zero, orders nothing and has its result ignored.
//!
//! Merging a work-group's histogram is mostly such additions. Each is a trip to memory, and NVIDIA's driver first
//! compares the addresses of the whole sub-group, which takes longer the more of them differ.

use rspirv::spirv::Op as Spv;
use rustc_hash::FxHashSet;

use crate::ir::{self, CmpOp, Mem, Op, Rewrite, Space, Value};
use crate::passes::{Context, Kernel, Result};

pub(in crate::passes) fn skip(_: Context, kernel: &mut Kernel) -> Result<()> {
    let func = &mut kernel.func;
    let may_add_zero = |&value: &Value| {
        matches!(func[value].op, Op::Atomic(Spv::AtomicIAdd, Mem { space: Space::Global, .. }))
            && func.constant(func[value].args[3]).is_none()
            && !func.uses_ordering(value)
    };
    let mut additions: FxHashSet<Value> = func.insts().map(|(value, _)| value).filter(may_add_zero).collect();
    if additions.is_empty() {
        return Ok(());
    }
    func.uses().for_each(|used| _ = additions.remove(&used));
    ir::rewrite(func, |b, value| {
        if !additions.contains(&value) {
            return Ok(Rewrite::Keep);
        }
        let inst = b.func[value].clone();
        let adds_something = b.cmp_imm(CmpOp::Ne, inst.args[3], 0);
        b.when(adds_something, |b| _ = b.emit(inst.op, inst.ty, &inst.args));
        Ok(Rewrite::Remove)
    })
}
