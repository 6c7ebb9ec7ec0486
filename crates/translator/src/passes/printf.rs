//! Turns each `printf` into a record in the buffer that [`PrintfCall`] describes.
//!
//! Needs: calls inlined, so that a kernel's calls can be numbered.
//! Leaves: no [`Op::Printf`].

use rspirv::spirv::{Op as Spv, Scope};
use smallvec::smallvec;

use super::{Context, Kernel, Result, simplify};
use crate::ir::{self, BinOp, Builder, CmpOp, Mem, Op, Rewrite, Space, Ty, Value};
use crate::{Implicit, PrintfArg, PrintfCall};

const HEADER_BYTES: u64 = 8;

pub(super) fn lower(cx: Context, kernel: &mut Kernel) -> Result<()> {
    if kernel.func.insts().all(|(_, inst)| inst.op != Op::Printf) {
        return Ok(());
    }
    let calls = &mut kernel.layout.printf;
    ir::rewrite(&mut kernel.func, |b, value| {
        if b.func[value].op != Op::Printf {
            return Ok(Rewrite::Keep);
        }
        let args = b.func[value].args.clone();
        let describe = |ty: Ty| PrintfArg { float: ty.is_float(), bytes: ty.bytes, lanes: ty.lanes };
        calls.push(PrintfCall { args: args.iter().map(|&arg| describe(b.ty(arg))).collect() });
        let mut record = vec![b.u64(calls.len() as u64)];
        for arg in args {
            for lane in b.unpack(arg) {
                let bits = b.bits(lane);
                record.push(b.resize(bits, Ty::I64, false));
            }
        }
        Ok(Rewrite::Replace(append(b, &record)))
    })?;
    simplify::simplify(cx, &mut kernel.func)
}

/// Reserves room for a record and writes it. Yields `printf`'s result: zero, or -1 without room.
fn append(b: &mut Builder, record: &[Value]) -> Value {
    let (word, bytes) = (Mem::new(Space::Global, 4), 8 * record.len() as u64);
    let buffer = b.emit(Op::Implicit(Implicit::Printf), Ty::PTR, &[]);
    let capacity = b.ptr_offset(buffer, 4);
    let capacity = b.load(Ty::I32, capacity, word);
    let [scope, relaxed, size] = [Scope::Device as u32, 0, bytes as u32].map(|word| b.u32(word));

    // A full buffer takes no more reservations, which could carry its counter around to zero.
    let reserved = b.emit(Op::Atomic(Spv::AtomicLoad, word), Ty::I32, &[buffer, scope, relaxed]);
    let has_room = b.cmp(CmpOp::ULe, reserved, capacity);
    let reserve = |b: &mut Builder| {
        smallvec![b.emit(Op::Atomic(Spv::AtomicIAdd, word), Ty::I32, &[buffer, scope, relaxed, size])]
    };
    let start = b.if_else(has_room, reserve, |_| smallvec![reserved])[0];
    let end = b.bin(BinOp::Add, start, size);
    let fits = b.cmp(CmpOp::ULe, end, capacity);
    b.when(fits, |b| {
        let base = b.ptr_index(buffer, start, 1);
        for (&field, offset) in record.iter().zip((HEADER_BYTES..).step_by(8)) {
            let address = b.ptr_offset(base, offset);
            b.store(address, field, Mem::new(Space::Global, 8));
        }
    });
    let (done, failed) = (b.u32(0), b.u32(u32::MAX));
    b.select(fits, done, failed)
}
