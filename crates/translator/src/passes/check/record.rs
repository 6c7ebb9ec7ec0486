//! Writes the [`Fault`]s of a run of accesses.
//!
//! Stores are the costliest part of a check to compile, so a run has one copy of them, in a loop.

use rspirv::spirv::{Op as Spv, Scope};

use super::bounds::Shadow;
use crate::ir::{Builder, CmpOp, LoopHint, Mem, Op, Space, Ty, Value};
use crate::read::global_id;
use crate::{Fault, Implicit};

/// What the check of one access found.
pub(super) struct Verdict {
    pub allowed: Value,
    pub shadow: Shadow,
    /// The index of its record.
    pub record: usize,
}

pub(super) fn record_strays(b: &mut Builder, verdicts: &[Verdict]) {
    let fields = |&Verdict { allowed, shadow, record }: &Verdict| {
        [allowed, b.u32(record as u32), shadow.object, shadow.offset, shadow.size]
    };
    let all: Vec<[Value; 5]> = verdicts.iter().map(fields).collect();
    match all[..] {
        [] => {}
        [only] => record_if_stray(b, only),
        [first, ref others @ ..] => {
            let range = [0, all.len() as u32, 1].map(|number| b.u32(number));
            b.for_range(range, |b, index| {
                b.func[b.block].hint = Some(LoopHint::Keep);
                let chosen = others.iter().zip(1..).fold(first, |so_far, (fields, position)| {
                    let is_this = b.cmp_imm(CmpOp::Eq, index, position);
                    std::array::from_fn(|field| b.select(is_this, fields[field], so_far[field]))
                });
                record_if_stray(b, chosen);
            });
        }
    }
}

/// Counts a stray access, and describes it if it is its record's first.
fn record_if_stray(b: &mut Builder, [allowed, index, object, offset, size]: [Value; 5]) {
    let is_stray = b.not(allowed);
    b.when(is_stray, |b| {
        let faults = b.emit(Op::Implicit(Implicit::Faults), Ty::PTR, &[]);
        let record = b.ptr_index(faults, index, size_of::<[u64; Fault::WORDS]>() as u64);
        let [scope, relaxed, one] = [Scope::Device as u32, 0, 1].map(|word| b.u32(word));
        let count = Op::Atomic(Spv::AtomicIAdd, Mem::new(Space::Global, 4));
        let earlier = b.emit(count, Ty::I32, &[record, scope, relaxed, one]);
        let is_first = b.cmp_imm(CmpOp::Eq, earlier, 0);
        b.when(is_first, |b| {
            let [x, y, z] = [0, 1, 2].map(|dimension| global_id(b, dimension));
            let mut position = 4;
            for field in [object, offset, size, x, y, z] {
                let (pointer, bytes) = (b.ptr_offset(record, position), b.ty(field).size());
                b.store(pointer, field, Mem::new(Space::Global, bytes));
                position += u64::from(bytes);
            }
        });
    });
}
