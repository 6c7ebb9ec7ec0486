//! Keeps large private arrays in a buffer.
//!
//! NVIDIA's driver fails to compile a shader with 16,000 bytes of private arrays, and OpenCL programs
//! expect far more. In the buffer, the work-items' copies of one element lie side by side.

use rspirv::spirv::GlslStd450Op;

use super::Array;
use crate::Implicit;
use crate::ir::{BinOp, Builder, Input, Op, Ty, Value};
use crate::read::group_items;

/// The most private memory that is left to the driver.
const DRIVER_BYTES: u32 = 12 << 10;

/// Where this work-item's copy of a spilled array is. The runtime keeps a dispatch's spilled memory well
/// under 4 GiB.
#[derive(Clone, Copy)]
pub(super) struct Spilled {
    /// The address of its first element.
    first: Value,
    /// The bytes from one of its elements to the next.
    stride: Value,
}

/// Spills the largest arrays until the rest fit, and yields the bytes that a work-item needs for them.
/// Their addresses are computed at the builder's place, which must dominate every access.
pub(super) fn choose(b: &mut Builder, arrays: &mut [Array]) -> u32 {
    let mut by_size: Vec<&mut Array> = arrays.iter_mut().collect();
    by_size.sort_by_key(|array| array.bytes);
    let (mut kept, mut spilled, mut position) = (0, 0, None);
    for array in by_size {
        kept += array.bytes;
        if kept > DRIVER_BYTES {
            let (item, items) = *position.get_or_insert_with(|| position_in_dispatch(b));
            let size = array.element.size().into();
            let (row, column) =
                (b.bin_imm(BinOp::Mul, items, spilled.into()), b.bin_imm(BinOp::Mul, item, size));
            let (base, bytes) =
                (b.emit(Op::Implicit(Implicit::Spill), Ty::I64, &[]), b.bin(BinOp::Add, row, column));
            array.spilled =
                Some(Spilled { first: advance(b, base, bytes), stride: b.bin_imm(BinOp::Mul, items, size) });
            spilled += array.bytes.next_multiple_of(8);
        }
    }
    spilled
}

/// This work-item's number, and how many the dispatch has.
fn position_in_dispatch(b: &mut Builder) -> (Value, Value) {
    let (mut item, mut items) = (b.input(Input::LocalIndex), group_items(b));
    for dimension in 0..3 {
        let (group, groups) = (b.input(Input::GroupId(dimension)), b.input(Input::GroupCount(dimension)));
        let before = b.bin(BinOp::Mul, group, items);
        (item, items) = (b.bin(BinOp::Add, item, before), b.bin(BinOp::Mul, items, groups));
    }
    (item, items)
}

fn advance(b: &mut Builder, address: Value, bytes: Value) -> Value {
    let bytes = b.resize(bytes, Ty::I64, false);
    b.bin(BinOp::Add, address, bytes)
}

/// The global address of this work-item's element of an array.
pub(super) fn address(
    b: &mut Builder,
    array: Array,
    Spilled { first, stride }: Spilled,
    index: Value,
) -> Value {
    // A stray index must not reach other work-items' memory, or other buffers.
    let last = b.u32(array.bytes / array.element.size() - 1);
    let index = b.glsl(GlslStd450Op::UMin, Ty::I32, &[index, last]);
    let bytes = b.bin(BinOp::Mul, stride, index);
    advance(b, first, bytes)
}
