//! Gives every access a named address space.
//!
//! Where a generic pointer can only reach one space, that is all. Otherwise the access branches on the
//! pointer's tag.
//!
//! Needs: calls inlined.
//! Leaves: no generic access, and no [`Op::PointsInto`].
//! Refuses: a matrix access that may be to several spaces.

use smallvec::SmallVec;

use super::{Context, Kernel, Result, optimize};
use crate::analysis::{Provenance, Spaces};
use crate::ir::{
    self, BinOp, Builder, CmpOp, Inst, LOCAL_TAG, Mem, Op, PRIVATE_TAG, Rewrite, Space, Ty, Value, Values,
};

use crate::refuse;

fn is_unresolved(op: Op) -> bool {
    matches!(op, Op::PointsInto(_)) || op.mem().is_some_and(|mem| mem.space == Space::Generic)
}

pub(super) fn resolve(cx: Context, kernel: &mut Kernel) -> Result<()> {
    if !kernel.func.insts().any(|(_, inst)| is_unresolved(inst.op)) {
        return Ok(());
    }
    let provenance = Provenance::new(kernel.env, &kernel.func);
    let unresolved = kernel.func.insts().filter(|(_, inst)| is_unresolved(inst.op));
    let reach: rustc_hash::FxHashMap<Value, Spaces> =
        unresolved.map(|(value, inst)| (value, provenance.spaces(inst.args[0]))).collect();
    ir::rewrite(&mut kernel.func, |b, value| {
        let Some(&Spaces { global, local, private }) = reach.get(&value) else { return Ok(Rewrite::Keep) };
        let all = [
            (local, Space::Local),
            (private, Space::Private),
            (global || !(local || private), Space::Global),
        ];
        let spaces: SmallVec<[Space; 3]> =
            all.into_iter().filter_map(|(reached, space)| reached.then_some(space)).collect();
        let inst = b.func[value].clone();
        Ok(match inst.op {
            Op::PointsInto(space) if spaces.len() == 1 => Rewrite::Replace(b.bool(spaces[0] == space)),
            Op::PointsInto(space) => Rewrite::Replace(has_tag(b, inst.args[0], space)),
            op if op.is_matrix() && spaces.len() > 1 => {
                refuse!("a matrix's pointer may be to several address spaces")
            }
            _ => dispatch(b, &inst, &spaces)
                .first()
                .map_or(Rewrite::Remove, |&result| Rewrite::Replace(result)),
        })
    })?;
    optimize(cx, &mut kernel.func)
}

/// Tags order the spaces, so comparisons tell them apart and the pointer need not become an integer.
/// They are signed, since a global address may be in the upper half, as all of RADV's are.
fn has_tag(b: &mut Builder, pointer: Value, space: Space) -> Value {
    let [below_local, below_private] =
        [LOCAL_TAG, PRIVATE_TAG].map(|tag| b.cmp_imm(CmpOp::SLt, pointer, tag));
    match space {
        Space::Local => b.bin(BinOp::Xor, below_local, below_private),
        Space::Private => b.not(below_private),
        _ => below_local,
    }
}

fn dispatch(b: &mut Builder, inst: &Inst, spaces: &[Space]) -> Values {
    let [space, ref others @ ..] = *spaces else { unreachable!("a pointer has at least one space") };
    let access = |b: &mut Builder| {
        let mem = Mem { space, ..inst.op.mem().expect("only accesses are dispatched") };
        let result = b.emit(inst.op.with_mem(mem), inst.ty, &inst.args);
        (inst.ty != Ty::VOID).then_some(result).into_iter().collect()
    };
    if others.is_empty() {
        return access(b);
    }
    let inside = has_tag(b, inst.args[0], space);
    b.if_else(inside, access, |b| dispatch(b, inst, others))
}
