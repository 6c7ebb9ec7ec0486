//! Builds the shader's entry function, which reads the arguments and calls the kernel.
//!
//! Needs: an empty function.
//! Leaves: one call, with [`Op::Argument`] values of four or eight bytes that never overlap.

use super::{Context, Kernel, Result};
use crate::ArgKind;
use crate::ir::{Builder, CmpOp, Edges, Exit, Mem, Op, Space, Ty, Value, Values};
use crate::link::GENEROUS_ALIGN;
use crate::spirv::Shape;

pub(super) fn call_kernel(cx: Context, kernel: &mut Kernel) -> Result<()> {
    let unit = cx.linked.unit(kernel.source);
    let mut b = Builder::new(&mut kernel.func);
    let mut args = Values::new();
    for ((param, arg), index) in unit.module.params(kernel.source.id)?.zip(&kernel.env.info.args).zip(0..) {
        match (arg.kind, &unit.types.get(param.ty)?.shape) {
            (ArgKind::Image(..), _) => args.push(b.u32(index)),
            (ArgKind::Value { size }, &Shape::Pointer { pointee, .. }) => {
                args.push(private_copy(&mut b, index, size, unit.types.get(pointee)?.align));
            }
            (kind, shape) => {
                if let (ArgKind::Local, &Shape::Pointer { pointee, .. }) = (kind, shape) {
                    let align = unit.types.get(pointee)?.align;
                    kernel.layout.args[index as usize].local_align = align.max(GENEROUS_ALIGN);
                }
                let lanes = unit.types.lanes(param.ty)?;
                let in_words =
                    lanes.iter().any(|&(ty, offset)| ty.size() < 4 || offset % u64::from(ty.size()) != 0);
                args.extend(lanes.iter().map(|&(ty, offset)| match in_words {
                    true => read_from_words(&mut b, index, offset as u32, ty),
                    false => b.emit(Op::Argument { index, offset: offset as u32 }, ty, &[]),
                }));
            }
        }
    }
    b.emit(Op::Call(kernel.source), Ty::VOID, &args);
    b.end(Exit::Return(Values::new()), Edges::new());
    Ok(())
}

/// Reads a narrow or unaligned lane, as push constants need no 8- or 16-bit feature that way.
fn read_from_words(b: &mut Builder, index: u32, offset: u32, ty: Ty) -> Value {
    let offsets = (offset & !3..offset + ty.size()).step_by(4);
    let words: Values = offsets.map(|offset| b.emit(Op::Argument { index, offset }, Ty::I32, &[])).collect();
    if ty == Ty::BOOL {
        let byte = b.extract_bytes(&words, offset & 3, Ty::I8);
        return b.cmp_imm(CmpOp::Ne, byte, 0);
    }
    b.extract_bytes(&words, offset & 3, ty)
}

/// A struct argument, which the kernel takes by address and may change.
fn private_copy(b: &mut Builder, index: u32, size: u32, align: u32) -> Value {
    let unit = Ty::int(align.clamp(4, 8));
    let size = size.next_multiple_of(unit.size());
    let copy = b.alloca(size, align.max(4));
    for offset in (0..size).step_by(unit.size() as usize) {
        let (address, part) =
            (b.ptr_offset(copy, offset.into()), b.emit(Op::Argument { index, offset }, unit, &[]));
        b.store(address, part, Mem::new(Space::Private, unit.size()));
    }
    copy
}
