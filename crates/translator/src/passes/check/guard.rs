//! Puts the checks around accesses.
//!
//! A branch at every access would keep drivers from scheduling, so a run of accesses whose addresses
//! are known at its start is tested at once. The run is written twice: as it was, for when all is well,
//! and with a check at each access.

use std::collections::BTreeMap;
use std::mem::take;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::smallvec;

use super::bounds::{Origin, Shadow, fits};
use super::record::{Finding, record_all};
use super::{Checker, input, is_checked, rebuild_block};
use crate::ir::{BinOp, Block, Builder, CmpOp, Function, Inst, Mem, Op, Space, Ty, Value, Values};
use crate::{CheckInput, Fault, SiteKind};

/// The addresses of a run are all computed before it, and each may take a register.
const MAX_RUN: usize = 32;

pub(super) struct Guards<'a, 'c> {
    checker: &'a mut Checker<'c>,
    /// The objects that a pointer of unknown origin may reach.
    escaped: Vec<(Value, Space)>,
}

/// An access that may stray.
struct Doubt {
    access: Value,
    /// The pointer that its address is a constant away from.
    base: Value,
    distance: i64,
    bytes: u32,
    shadow: Shadow,
    origin: Origin,
}

/// Accesses, and the arithmetic that depends on them, which are yet to be written.
#[derive(Default)]
struct Run {
    insts: Vec<Value>,
    members: FxHashSet<Value>,
    doubts: FxHashMap<Value, Doubt>,
}

impl<'a, 'c> Guards<'a, 'c> {
    pub fn new(checker: &'a mut Checker<'c>, escaped: Vec<(Value, Space)>) -> Guards<'a, 'c> {
        Guards { checker, escaped }
    }

    /// Guards a block's accesses. Its dominators must have been done.
    pub fn rewrite(&mut self, func: &mut Function, block: Block) {
        rebuild_block(func, block, |b, insts| self.write_runs(b, insts));
    }

    fn write_runs(&mut self, b: &mut Builder, insts: Vec<Value>) {
        let mut run = Run::default();
        for value in insts {
            let Inst { op, args, .. } = b.func[value].clone();
            let waits = args.iter().any(|arg| run.members.contains(arg));
            if is_checked(op) {
                if run.members.contains(&args[0]) || run.doubts.len() == MAX_RUN || op.is_matrix() {
                    self.flush(b, take(&mut run));
                }
                run.doubts.extend(self.doubt(b, value).map(|doubt| (value, doubt)));
            } else if !op.is_pure() && op.mem().is_none() {
                // Barriers and group operations must not be copied.
                self.flush(b, take(&mut run));
            }
            if run.doubts.is_empty() || op.is_pure() && !waits {
                b.func[b.block].insts.push(value);
            } else {
                run.insts.push(value);
                run.members.insert(value);
            }
            if op.is_matrix() {
                self.flush(b, take(&mut run));
            }
        }
        self.flush(b, run);
    }

    /// Describes an access, unless it is sure to be within bounds.
    fn doubt(&mut self, b: &mut Builder, access: Value) -> Option<Doubt> {
        let (base, distance) = b.func.base_and_offset(b.func[access].args[0]);
        let origin = self
            .checker
            .shadows
            .origin(b.func, self.checker.source, base)
            .expect("each pointer starts somewhere");
        let shadow = self.checker.shadows.of(b, self.checker.source, base);
        let op = b.func[access].op;
        let bytes = b.func.accessed(access).size()
            * matrix_lines(b.func, &b.func[access]).map_or(1, |[_, length]| length);
        let is_inside = |(offset, size): (u64, u64)| {
            offset.wrapping_add_signed(distance).saturating_add(bytes.into()) <= size
        };
        let is_safe = b.func.constant(shadow.offset).zip(b.func.constant(shadow.size)).is_some_and(is_inside);
        (!is_safe || op.is_matrix()).then_some(Doubt { access, base, distance, bytes, shadow, origin })
    }

    fn flush(&mut self, b: &mut Builder, run: Run) {
        let mut careful = |b: &mut Builder| {
            let mut findings = Vec::new();
            let results = copy(b, &run.insts, |b, original, inst| match run.doubts.get(&original) {
                Some(doubt) => self.guard(b, doubt, inst, &mut findings),
                None => plain(b, inst),
            });
            record_all(b, &findings);
            results
        };
        let results = if run.doubts.len() < 2 {
            careful(b)
        } else {
            let is_safe = all_fit(b, &run);
            b.if_else(is_safe, |b| copy(b, &run.insts, |b, _, inst| plain(b, inst)), careful)
        };
        let originals: Vec<Value> = run.insts.into_iter().filter(|&value| b.ty(value) != Ty::VOID).collect();
        originals.into_iter().zip(results).for_each(|(original, result)| b.func.replace(original, result));
    }

    /// Makes an access if it is within bounds, and otherwise yields zero. Adds its finding to the list.
    fn guard(&mut self, b: &mut Builder, doubt: &Doubt, inst: &Inst, findings: &mut Vec<Finding>) -> Values {
        let (mut shadow, mut allowed) =
            self.test(b, doubt, inst.op, inst.args[0], doubt.distance.cast_unsigned());
        if let Some([count, length]) = matrix_lines(b.func, inst) {
            // The lines between the first and the last are within bounds if those two are.
            let stride = b.resize(inst.args[1], Ty::I64, false);
            let step = b.bin_imm(BinOp::Mul, stride, ((count - 1) * (doubt.bytes / length)).into());
            let (pointer, offset) = (b.ptr_add(inst.args[0], step), b.bin(BinOp::Add, shadow.offset, step));
            let last = Doubt { shadow: Shadow { offset, ..shadow }, ..*doubt };
            let (_, ends_inside) = self.test(b, &last, inst.op, pointer, 0);
            shadow.offset = b.select(allowed, offset, shadow.offset);
            allowed = b.bin(BinOp::And, allowed, ends_inside);
        }
        let records = &mut self.checker.records;
        let record =
            records.of_access(b.func, doubt.access, SiteKind::Stray, doubt.bytes, doubt.origin.object());
        let is_stray = b.not(allowed);
        findings.push(Finding::of_pointer(b, is_stray, record, shadow));
        let perform =
            |b: &mut Builder| plain(b, inst).into_iter().flat_map(|result| b.unpack(result)).collect();
        let refuse = |b: &mut Builder| {
            let lanes = if inst.ty == Ty::VOID { 0 } else { inst.ty.lanes };
            (0..lanes).map(|_| b.constant(inst.ty.lane(), 0)).collect()
        };
        let lanes = b.if_else(allowed, perform, refuse);
        if lanes.is_empty() { lanes } else { smallvec![b.pack(&lanes)] }
    }

    /// The shadow of a pointer that is some distance from a doubt's, and whether the access fits there.
    fn test(&self, b: &mut Builder, doubt: &Doubt, op: Op, pointer: Value, distance: u64) -> (Shadow, Value) {
        let offset = b.bin_imm(BinOp::Add, doubt.shadow.offset, distance);
        let shadow = Shadow { offset, ..doubt.shadow };
        let inside = fits(b, shadow, doubt.bytes.into());
        if !doubt.origin.may_be_unknown {
            return (shadow, inside);
        }
        let is_unknown = b.cmp_imm(CmpOp::Eq, shadow.object, Fault::UNKNOWN_OBJECT.into());
        let search = |b: &mut Builder| match op.mem().expect("it is an access").space {
            Space::Global => smallvec![is_reachable(b, offset, doubt.bytes)],
            space => smallvec![self.is_in_escaped_object(b, space, pointer, doubt.bytes)],
        };
        (shadow, b.if_else(is_unknown, search, |_| smallvec![inside])[0])
    }

    /// Whether a local or private access lies within an object whose address was stored or made an integer.
    fn is_in_escaped_object(&self, b: &mut Builder, space: Space, pointer: Value, bytes: u32) -> Value {
        let mut found = b.bool(false);
        for &(object, _) in self.escaped.iter().filter(|(_, own)| *own == space) {
            let [_, size] = self.checker.source.extent(b, b.func[object].op);
            let room = b.bin_imm(BinOp::Sub, size, bytes.into());
            let last = b.ptr_add(object, room);
            let (after, before) = (b.cmp(CmpOp::ULe, object, pointer), b.cmp(CmpOp::ULe, pointer, last));
            let inside = b.bin(BinOp::And, after, before);
            found = b.bin(BinOp::Or, found, inside);
        }
        found
    }
}

/// For a cooperative matrix's load or store: how many rows or columns lie a stride apart, and their length.
fn matrix_lines(func: &Function, inst: &Inst) -> Option<[u32; 2]> {
    let (Op::MatrixLoad(matrix, _) | Op::MatrixStore(matrix, _)) = inst.op else { return None };
    let is_row_major = func.constant(inst.args[2]) == Some(0);
    Some(
        if is_row_major { [matrix.rows, matrix.columns] } else { [matrix.columns, matrix.rows] }
            .map(u32::from),
    )
}

/// Writes instructions anew through `emit`, and yields the results of those that have one.
fn copy(
    b: &mut Builder,
    insts: &[Value],
    mut emit: impl FnMut(&mut Builder, Value, &Inst) -> Values,
) -> Values {
    let (mut copies, mut results) = (FxHashMap::<Value, Value>::default(), Values::new());
    for &original in insts {
        let mut inst = b.func[original].clone();
        inst.args.iter_mut().for_each(|arg| *arg = copies.get(arg).copied().unwrap_or(*arg));
        for result in emit(b, original, &inst) {
            copies.insert(original, result);
            results.push(result);
        }
    }
    results
}

fn plain(b: &mut Builder, inst: &Inst) -> Values {
    let result = b.emit(inst.op, inst.ty, &inst.args);
    (inst.ty != Ty::VOID).then_some(result).into_iter().collect()
}

/// Whether all of a run's accesses are within bounds, by one test for those that share a base.
fn all_fit(b: &mut Builder, run: &Run) -> Value {
    let mut spans = BTreeMap::<Value, (Shadow, i128, i128)>::new();
    for doubt in run.insts.iter().filter_map(|value| run.doubts.get(value)) {
        let start = i128::from(doubt.distance);
        let (_, low, high) = spans.entry(doubt.base).or_insert((doubt.shadow, start, start));
        (*low, *high) = (start.min(*low), (start + i128::from(doubt.bytes)).max(*high));
    }
    spans.into_values().fold(b.bool(true), |so_far, (shadow, low, high)| {
        let offset = b.bin_imm(BinOp::Add, shadow.offset, low as u64);
        let inside = fits(b, Shadow { offset, ..shadow }, (high - low).min(i64::MAX.into()) as u64);
        b.bin(BinOp::And, so_far, inside)
    })
}

/// A binary search of [`CheckInput::Reachable`] for the last range that starts at or before an address.
fn is_reachable(b: &mut Builder, address: Value, bytes: u32) -> Value {
    let table = input(b, CheckInput::Reachable, Ty::PTR);
    let field = |b: &mut Builder, range: Value, offset: u64| {
        let entry = b.ptr_index(table, range, 16);
        let pointer = b.ptr_offset(entry, offset);
        b.load(Ty::I64, pointer, Mem::new(Space::Global, 8))
    };
    let (first, count) = (b.u32(0), b.load(Ty::I32, table, Mem::new(Space::Global, 8)));
    let halve = |b: &mut Builder, state: &[Value]| {
        let half = b.bin_imm(BinOp::LShr, state[1], 1);
        let middle = b.bin(BinOp::Add, state[0], half);
        let start = field(b, middle, 8);
        let is_past = b.cmp(CmpOp::ULe, start, address);
        smallvec![b.select(is_past, middle, state[0]), b.bin(BinOp::Sub, state[1], half)]
    };
    let range = b.repeat(&[first, count], |b, state| b.cmp_imm(CmpOp::Ne, state[1], 1), halve)[0];
    let (start, size) = (field(b, range, 8), field(b, range, 16));
    let offset = b.bin(BinOp::Sub, address, start);
    fits(b, Shadow { offset, size, object: range }, bytes.into())
}
