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

/// Spills the largest arrays until the rest fit, and yields the bytes that a work-item needs for them.
pub(super) fn choose(arrays: &mut [Array]) -> u32 {
    let mut by_size: Vec<&mut Array> = arrays.iter_mut().collect();
    by_size.sort_by_key(|array| array.bytes);
    let (mut kept, mut spilled) = (0, 0);
    for array in by_size {
        kept += array.bytes;
        if kept > DRIVER_BYTES {
            array.spilled = Some(spilled);
            spilled += array.bytes.next_multiple_of(8);
        }
    }
    spilled
}

/// The global address of this work-item's element of an array that was spilled at `offset`.
pub(super) fn address(b: &mut Builder, array: Array, offset: u32, index: Value) -> Value {
    let size = array.element.size();
    // A stray index must not reach other work-items' memory, or other buffers.
    let last = b.u32(array.bytes / size - 1);
    let index = b.glsl(GlslStd450Op::UMin, Ty::I32, &[index, last]);
    let within = b.bin_imm(BinOp::Mul, index, size.into());
    let within = b.bin_imm(BinOp::Add, within, offset.into());

    let (mut item, mut items) = (b.input(Input::LocalIndex), group_items(b));
    for dimension in 0..3 {
        let (group, groups) = (b.input(Input::GroupId(dimension)), b.input(Input::GroupCount(dimension)));
        let before = b.bin(BinOp::Mul, group, items);
        (item, items) = (b.bin(BinOp::Add, item, before), b.bin(BinOp::Mul, items, groups));
    }
    // The runtime keeps a dispatch's spilled memory well under 4 GiB.
    let (row, column) = (b.bin(BinOp::Mul, within, items), b.bin_imm(BinOp::Mul, item, size.into()));
    let bytes = b.bin(BinOp::Add, row, column);
    let (base, bytes) =
        (b.emit(Op::Implicit(Implicit::Spill), Ty::I64, &[]), b.resize(bytes, Ty::I64, false));
    b.bin(BinOp::Add, base, bytes)
}
