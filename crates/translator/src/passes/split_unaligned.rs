//! Replaces each unaligned access with narrower pieces, as Vulkan needs every scalar aligned to its size.
//!
//! Needs: generic pointers resolved.
//! Leaves: every access aligned to its whole size.

use super::Result;
use crate::ir::{self, Function, Op, Rewrite, Ty, Values};

pub(super) fn split(func: &mut Function) -> Result<()> {
    ir::rewrite(func, |b, value| {
        let (Op::Load(mem) | Op::Store(mem)) = b.func[value].op else { return Ok(Rewrite::Keep) };
        let (ty, args) = (b.func.accessed(value), b.func[value].args.clone());
        if mem.align >= ty.size() {
            return Ok(Rewrite::Keep);
        }
        let (piece, mut loaded) = (Ty::int(mem.align), Values::new());
        for offset in (0..ty.size()).step_by(mem.align as usize) {
            let address = b.ptr_offset(args[0], offset.into());
            match args.get(1) {
                Some(&stored) => {
                    let part = b.extract_bytes(&[stored], offset, piece);
                    b.store(address, part, mem);
                }
                None => loaded.push(b.load(piece, address, mem)),
            }
        }
        Ok(if loaded.is_empty() {
            Rewrite::Remove
        } else {
            Rewrite::Replace(b.extract_bytes(&loaded, 0, ty))
        })
    })
}
