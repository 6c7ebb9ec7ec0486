//! Strength reduction: computes an address from that of an earlier access, where the two differ by a constant or by
//! a multiple of a kernel argument.
//!
//! Both addresses lie in one small object, so their low 32 bits give the distance, whatever wraps on the way.
//!
//! Leaves: accesses at a constant distance sharing a base, which lets them be merged.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use crate::analysis::{Address, Aliases};
use crate::ir::{self, BinOp, Block, Builder, Dominators, Op, Preds, Rewrite, Space, Ty, Value};
use crate::passes::{Context, Kernel, Result, simplify};

/// How many of an object's latest accesses are tried as the start of a stride.
const RECENT: usize = 4;

pub(in crate::passes) fn rebase_addresses(cx: Context, kernel: &mut Kernel) -> Result<()> {
    let preds = Preds::new(&mut kernel.func);
    let (aliases, func) = (Aliases::new(kernel.env, &kernel.func), &mut kernel.func);
    let dominators = Dominators::new(func, &preds);
    let mut first_of_stem = FxHashMap::<_, (Value, Block)>::default();
    let mut recent = FxHashMap::<Value, VecDeque<(Value, Block, Address)>>::default();
    let mut changed = false;
    for &block in &dominators.preorder {
        ir::rewrite_block(func, block, |b, access| {
            let (Op::Load(mem) | Op::Store(mem)) = b.func[access].op else { return Ok(Rewrite::Keep) };
            let location = aliases.location(access);
            let Some(address) =
                location.address.filter(|address| address.small && mem.space != Space::Private)
            else {
                return Ok(Rewrite::Keep);
            };
            let first =
                first_of_stem.get(&address.stem).filter(|(_, home)| dominators.dominates(*home, block));
            let recent = recent.entry(address.origin).or_default();
            let pointer = if let Some(&(first, _)) = first {
                let (start, own) = (b.func[first].args[0], b.func[access].args[0]);
                let shares_base = b.func.base_and_offset(start).0 == b.func.base_and_offset(own).0;
                let distance = aliases.location(first).distance_to(location).filter(|_| !shares_base);
                distance.map(|distance| b.ptr_offset(start, distance as u64))
            } else {
                first_of_stem.insert(address.stem, (access, block));
                let mut earlier = recent.iter().filter(|(_, home, _)| dominators.dominates(*home, block));
                earlier.find_map(|&(other, _, from)| step_from(b, &aliases, other, from, address))
            };
            if mem.space == Space::Global {
                recent.truncate(RECENT - 1);
                recent.push_front((access, block, address));
            }
            if let Some(pointer) = pointer {
                (b.func[access].args[0], changed) = (pointer, true);
            }
            Ok(Rewrite::Keep)
        })?;
    }
    if changed { simplify::simplify(cx, func) } else { Ok(()) }
}

/// The pointer for `to`, if it is a multiple of one argument past `from`, the address of `earlier`.
fn step_from(
    b: &mut Builder,
    aliases: &Aliases,
    earlier: Value,
    from: Address,
    to: Address,
) -> Option<Value> {
    let difference = aliases.polynomial(to).minus(&aliases.polynomial(from));
    let ([(factors, coefficient)], 0) = (&difference.terms[..], difference.constant) else { return None };
    let [stride] = factors[..] else { return None };
    if !matches!(b.func[stride].op, Op::Argument { .. } | Op::Implicit(_)) || !b.ty(stride).is_int() {
        return None;
    }
    let stride = b.resize(stride, Ty::I32, false);
    let bytes = b.bin_imm(BinOp::Mul, stride, (*coefficient).into());
    Some(b.ptr_index(b.func[earlier].args[0], bytes, 1))
}
