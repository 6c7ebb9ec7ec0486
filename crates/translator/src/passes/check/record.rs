//! Lists a kernel's [`Site`]s, and writes their [`Fault`]s.

use rspirv::spirv::{Op as Spv, Scope};
use rustc_hash::FxHashMap;

use super::bounds::Shadow;
use super::survey::access_of;
use super::{Source, input};
use crate::ir::{Builder, CmpOp, Function, LoopHint, Mem, Op, Space, Ty, Value, Values};
use crate::read::global_id;
use crate::{Access, CheckInput, Checks, Fault, Site, SiteKind};

pub(super) struct Records<'a> {
    source: &'a Source<'a>,
    pub checks: Checks,
    /// Copies of an access share a record, unless they are known to be of different objects.
    indices: FxHashMap<(SiteKind, u32, bool, u32, Option<u32>), usize>,
}

impl<'a> Records<'a> {
    pub fn new(source: &'a Source<'a>) -> Records<'a> {
        Records { source, checks: Checks::default(), indices: FxHashMap::default() }
    }

    /// The index of the record for one kind of an access's faults.
    pub fn of_access(
        &mut self,
        func: &Function,
        access: Value,
        kind: SiteKind,
        bytes: u32,
        object: Option<u32>,
    ) -> usize {
        let site = func[access].op.mem().expect("it is an access").site;
        self.find(site, Site { kind, line: None, access: access_of(func, access), bytes, object })
    }

    /// The index of a record that is of no place in the source.
    pub fn of_kernel(&mut self, kind: SiteKind) -> usize {
        self.find(0, self.without_access(kind, 0))
    }

    /// Adds a record for a barrier. Each copy of one counts as a barrier of its own.
    pub fn add_barrier(&mut self, site: u32) {
        self.checks.sites.push(self.without_access(SiteKind::Barrier, site));
    }

    fn without_access(&self, kind: SiteKind, site: u32) -> Site {
        Site { kind, line: self.source.line(site), access: Access::default(), bytes: 0, object: None }
    }

    fn find(&mut self, position: u32, site: Site) -> usize {
        *self.indices.entry((site.kind, position, site.access.write, site.bytes, site.object)).or_insert_with(
            || {
                self.checks.sites.push(Site { line: self.source.line(position), ..site });
                self.checks.sites.len() - 1
            },
        )
    }
}

/// What one check found: whether there is a fault, and if so its record's index and contents.
#[derive(Clone, Copy)]
pub(super) struct Finding {
    pub is_fault: Value,
    fields: [Value; 4],
}

impl Finding {
    pub fn of_pointer(b: &mut Builder, is_fault: Value, record: usize, shadow: Shadow) -> Finding {
        Finding { is_fault, fields: [b.u32(record as u32), shadow.object, shadow.offset, shadow.size] }
    }

    pub fn without_object(
        b: &mut Builder,
        is_fault: Value,
        record: Value,
        position: Value,
        detail: Value,
    ) -> Finding {
        Finding { is_fault, fields: [record, b.u32(Fault::UNKNOWN_OBJECT), position, detail] }
    }
}

/// Stores are the costliest part of a check to compile, so several findings have one copy of them, in a loop.
pub(super) fn record_all(b: &mut Builder, findings: &[Finding]) {
    match *findings {
        [] => {}
        [only] => record_if(b, only),
        [first, ref others @ ..] => {
            let range = [0, findings.len() as u32, 1].map(|number| b.u32(number));
            b.for_range(range, |b, index| {
                b.func[b.block].hint = Some(LoopHint::Keep);
                let chosen = others.iter().zip(1..).fold(first, |so_far, (finding, position)| {
                    let is_this = b.cmp_imm(CmpOp::Eq, index, position);
                    Finding {
                        is_fault: b.select(is_this, finding.is_fault, so_far.is_fault),
                        fields: std::array::from_fn(|at| {
                            b.select(is_this, finding.fields[at], so_far.fields[at])
                        }),
                    }
                });
                record_if(b, chosen);
            });
        }
    }
}

/// Counts a fault, and describes it if it is its record's first.
pub(super) fn record_if(
    b: &mut Builder,
    Finding { is_fault, fields: [index, object, position, detail] }: Finding,
) {
    b.when(is_fault, |b| {
        let faults = input(b, CheckInput::Faults, Ty::PTR);
        let (record, one) = (b.ptr_index(faults, index, size_of::<[u64; Fault::WORDS]>() as u64), b.u32(1));
        let earlier = atomic(b, Spv::AtomicIAdd, Ty::I32, Scope::Device, record, &[one]);
        let is_first = b.cmp_imm(CmpOp::Eq, earlier, 0);
        b.when(is_first, |b| {
            let [x, y, z] = [0, 1, 2].map(|dimension| global_id(b, dimension));
            let mut offset = 4;
            for field in [object, position, detail, x, y, z] {
                let (pointer, bytes) = (b.ptr_offset(record, offset), b.ty(field).size());
                b.store(pointer, field, Mem::new(Space::Global, bytes));
                offset += u64::from(bytes);
            }
        });
    });
}

/// A relaxed atomic operation on a `ty` in the checks' own memory, which the work-items of a scope share.
pub(super) fn atomic(
    b: &mut Builder,
    op: Spv,
    ty: Ty,
    scope: Scope,
    address: Value,
    operands: &[Value],
) -> Value {
    let mem = Mem { shadow: Some(scope), ..Mem::new(Space::Global, ty.size()) };
    let args: Values = [address, b.u32(scope as u32), b.u32(0)].iter().chain(operands).copied().collect();
    b.emit(Op::Atomic(op, mem), if op == Spv::AtomicStore { Ty::VOID } else { ty }, &args)
}
