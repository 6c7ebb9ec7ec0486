//! Finds reads of global memory that nothing wrote, from a mark that is kept for each of its bytes.
//!
//! Marks are accessed just as the bytes are, so whatever orders the program's accesses orders theirs too.

use rspirv::spirv::Scope;
use smallvec::smallvec;

use super::bounds::fits;
use super::record::{Finding, record_all};
use super::survey::{Survey, Use};
use super::{Checker, input, rebuild_block};
use crate::ir::{BinOp, Builder, CmpOp, Function, Mem, Preds, Space, Ty, Value, Values};
use crate::{CheckInput, Region, SiteKind};

/// The most reads whose findings wait in registers.
const MAX_FINDINGS: usize = 16;

pub(super) fn check(func: &mut Function, checker: &mut Checker, survey: &Survey) {
    checker.records.checks.has_unmarked_writes = survey.has_hidden_writes[Region::Global as usize];
    for block in Preds::new(func).order {
        rebuild_block(func, block, |b, insts| {
            let mut findings = Vec::new();
            for value in insts {
                if let Some(used) = survey.uses.get(&value).filter(|used| used.region == Region::Global) {
                    findings.extend(visit(b, checker, survey, value, used));
                }
                if findings.len() == MAX_FINDINGS {
                    record(b, &std::mem::take(&mut findings));
                }
                b.func[b.block].insts.push(value);
            }
            record(b, &findings);
        });
    }
}

/// Sets the marks of a store, or says whether those of a read are set.
fn visit(
    b: &mut Builder,
    checker: &mut Checker,
    survey: &Survey,
    access: Value,
    used: &Use,
) -> Option<Finding> {
    let (pointer, ty) = (b.func[access].args[0], b.func.accessed(access).as_int());
    let (shadow, null) = (checker.shadows.of(b, checker.source, pointer), b.constant(Ty::PTR, 0));
    let marks = survey.input_for(b, (used, shadow), CheckInput::Marks, null);
    let (is_inside, has_marks) = (fits(b, shadow, ty.size().into()), b.cmp(CmpOp::Ne, marks, null));
    let (is_marked, address) = (b.bin(BinOp::And, is_inside, has_marks), b.ptr_add(marks, shadow.offset));
    let mem =
        Mem { volatile: !used.is_plain, shadow: Some(Scope::Device), ..Mem::new(Space::Global, ty.size()) };
    let set = b.constant(ty.lane(), u64::MAX);
    if !used.access.read {
        b.when(is_marked, |b| {
            let lanes: Values = smallvec![set; ty.lanes.into()];
            let all_set = b.pack(&lanes);
            b.store(address, all_set, mem);
        });
        return None;
    }
    // A branch would keep the loads from overlapping, so one that is not needed reads spare memory.
    let spare = input(b, CheckInput::Spare, Ty::PTR);
    let address = b.select(is_marked, address, spare);
    let loaded = b.load(ty, address, mem);
    let common = b.unpack(loaded).into_iter().fold(set, |so_far, lane| b.bin(BinOp::And, so_far, lane));
    let lacks_mark = b.cmp(CmpOp::Ne, common, set);
    let record = checker.records.of_access(b.func, access, SiteKind::Unmarked, ty.size(), used.object);
    let is_fault = b.bin(BinOp::And, is_marked, lacks_mark);
    Some(Finding::of_pointer(b, is_fault, record, shadow))
}

fn record(b: &mut Builder, findings: &[Finding]) {
    match findings {
        [] | [_] => record_all(b, findings),
        _ => {
            let any = findings
                .iter()
                .fold(b.bool(false), |so_far, finding| b.bin(BinOp::Or, so_far, finding.is_fault));
            b.when(any, |b| record_all(b, findings));
        }
    }
}
