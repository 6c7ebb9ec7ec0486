//! Makes 64-bit atomic operations on local memory take a lock, on devices that have them only for global memory.
//!
//! Each work-group has one lock. It is taken and released within one trip of a loop, so work-items that run in
//! lockstep never wait for a holder that is waiting for them.
//!
//! Needs: generic pointers resolved, and float operations made exchanges.
//! Leaves: only 32-bit atomic operations on local memory, and a barrier at the start of a kernel that has the lock.

use rspirv::spirv::{MemorySemantics as Semantics, Op as Spv, Scope};
use smallvec::smallvec;

use super::{
    Context, Kernel, Result,
    atomics::{retry, updated},
};
use crate::ir::{self, BinOp, Block, Builder, CmpOp, Function, Mem, Op, Rewrite, Space, Ty, Value};

const LOCK: Mem = Mem::new(Space::Local, 4);

pub(super) fn lock_longs(cx: Context, kernel: &mut Kernel) -> Result<()> {
    let func = &mut kernel.func;
    if !cx.target.locks_local_longs || func.insts().all(|(value, _)| needing_lock(func, value).is_none()) {
        return Ok(());
    }
    ir::rewrite(func, |b, value| {
        let Some((op, mem)) = needing_lock(b.func, value) else { return Ok(Rewrite::Keep) };
        let old = locked(b, op, mem, &b.func[value].args.clone());
        Ok(if op == Spv::AtomicStore { Rewrite::Remove } else { Rewrite::Replace(old) })
    })?;

    // Local memory starts undefined.
    let rest = std::mem::take(&mut func[Block::ENTRY].insts);
    let mut b = Builder { func, block: Block::ENTRY };
    let (lock, scope, relaxed) = (b.emit(Op::Lock, Ty::PTR, &[]), b.u32(Scope::Workgroup as u32), b.u32(0));
    b.emit(Op::Atomic(Spv::AtomicStore, LOCK), Ty::VOID, &[lock, scope, relaxed, relaxed]);
    let orders_local = b.u32((Semantics::ACQUIRE_RELEASE | Semantics::WORKGROUP_MEMORY).bits());
    b.emit(Op::Barrier, Ty::VOID, &[scope, scope, orders_local]);
    func[Block::ENTRY].insts.extend(rest);
    Ok(())
}

fn needing_lock(func: &Function, value: Value) -> Option<(Spv, Mem)> {
    match func[value].op {
        Op::Atomic(op, mem) if mem.space == Space::Local && func.accessed(value).size() == 8 => {
            Some((op, mem))
        }
        _ => None,
    }
}

/// Performs an operation on the two words of a long, and yields what they held.
fn locked(b: &mut Builder, op: Spv, mem: Mem, args: &[Value]) -> Value {
    let (lock, [zero, one]) = (b.emit(Op::Lock, Ty::PTR, &[]), [0, 1].map(|word| b.u32(word)));
    let (scope, word) = (args[1], Mem { align: 4, ..mem });
    let [acquire, release] = [Semantics::ACQUIRE, Semantics::RELEASE]
        .map(|order| b.bin_imm(BinOp::Or, args[2], order.bits().into()));
    let halves = [args[0], b.ptr_offset(args[0], 4)];

    let critical_section = |b: &mut Builder| {
        let words =
            halves.map(|half| b.emit(Op::Atomic(Spv::AtomicLoad, word), Ty::I32, &[half, scope, zero]));
        let old = b.emit(Op::Join, Ty::I64, &words);
        if op != Spv::AtomicLoad {
            let new = updated(b, op, old, args);
            for (half, offset) in halves.into_iter().zip([0, 4]) {
                let part = b.slice(new, offset, Ty::I32);
                b.emit(Op::Atomic(Spv::AtomicStore, word), Ty::VOID, &[half, scope, zero, part]);
            }
        }
        b.emit(Op::Atomic(Spv::AtomicStore, LOCK), Ty::VOID, &[lock, scope, release, zero]);
        smallvec![old]
    };
    let nothing = b.u64(0);
    retry(b, nothing, |b, _| {
        let holder =
            b.emit(Op::Atomic(Spv::AtomicCompareExchange, LOCK), Ty::I32, &[lock, scope, acquire, one, zero]);
        let was_free = b.cmp(CmpOp::Eq, holder, zero);
        let old = b.if_else(was_free, critical_section, |_| smallvec![nothing])[0];
        [old, b.not(was_free)]
    })
}
