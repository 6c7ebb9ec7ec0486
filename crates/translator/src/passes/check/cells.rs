//! The cells in which work-items note their accesses, and the code that finds races with them.
//!
//! A cell stands for one granule of memory. It is a `u64` that describes one access: its [`Numbering`], its site, its
//! kind, and for a store a hash of the value. It only changes by compare-exchange, so of two accesses the second sees the
//! first, in whichever order they come, and none waits for another. Each report is of two accesses that were made, and
//! is judged from those two alone. When a cell passes between work-items that do not conflict, such as two readers,
//! the one that takes it moves the old contents to a second plane, for when it later writes.
//!
//! A [`Tier`] looks for races between the parts of one level, such as the work-items of a group. It counts the barriers
//! that the whole level has passed, and takes a cell with another count for empty.

use rspirv::spirv::{GlslStd450Op, Op as Spv, Scope};
use smallvec::smallvec;

use super::filters::Filters;
use super::input;
use super::ordering::Level;
use super::record::{self, Finding, record_if};
use crate::ir::{BinOp, Builder, CmpOp, Input, LoopHint, Mem, Space, Ty, Value, Values};
use crate::read::{dispatch_group_id, group_linear_id, local_linear_id};
use crate::{Access, CheckInput, Numbering, Region, SharedObject};

const WRITES: u64 = 1;
/// The access is not atomic. Two conflict if between them they have this and [`WRITES`].
const PLAIN: u64 = 2;
const KIND: u64 = WRITES | PLAIN;
/// The second plane has an access by someone else.
const SHARED: u64 = 4;
const READS: u64 = 8;
const HASH_SHIFT: u32 = 4;
const HASH: u64 = (1 << Numbering::SITE_SHIFT) - (1 << HASH_SHIFT);

/// Near 2³² divided by the golden ratio, so the top bits of its products are well mixed.
pub(super) const MIXER: u64 = 0x9e37_79b1;

const VARIABLE: Mem = Mem::new(Space::Private, 8);

/// One access to one granule.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    /// The access is within an object that has cells.
    pub is_noted: Value,
    pub cell: Value,
    /// The low half of the cell.
    pub description: Value,
    /// If not, it is noted only to tell which memory is untouched.
    pub may_race: bool,
}

/// The low half of a cell. `stored` is a plain store's bytes in the granule, in pieces of at most a word.
pub(super) fn describe(
    b: &mut Builder,
    site: usize,
    access: Access,
    is_plain: bool,
    stored: &[Value],
) -> Value {
    let flags = [(access.write, WRITES), (is_plain, PLAIN), (access.read, READS)];
    let known = flags.iter().map(|&(holds, bit)| u64::from(holds) * bit).sum::<u64>();
    let mixed = stored.iter().fold(b.u32(0), |so_far, &piece| {
        let word = b.resize(piece, Ty::I32, false);
        let (sum, high) = (b.bin(BinOp::Add, so_far, word), b.bin_imm(BinOp::LShr, word, 15));
        let stirred = b.bin(BinOp::Xor, sum, high);
        b.bin_imm(BinOp::Mul, stirred, MIXER)
    });
    let top = b.bin_imm(BinOp::LShr, mixed, (32 - Numbering::SITE_SHIFT).into());
    let hash = b.bin_imm(BinOp::And, top, HASH);
    b.bin_imm(BinOp::Or, hash, known | (site as u64 + 1) << Numbering::SITE_SHIFT)
}

/// A work-item's part of the cells that it writes.
pub(super) struct Signature {
    number: Value,
    /// By [`Level`], the bits that its work-items have in common.
    masks: [Value; 4],
    /// The bits that count barriers, and the lowest of them.
    count_mask: Value,
    count_unit: u64,
}

impl Signature {
    pub fn new(b: &mut Builder, access_bits: u32, names_subgroups: bool) -> Signature {
        let [group_shift, item_shift] = [CheckInput::GroupShift, CheckInput::ItemShift].map(|shift| {
            let wide = input(b, shift, Ty::I64);
            b.resize(wide, Ty::I32, false)
        });
        let sum = b.bin(BinOp::Add, group_shift, item_shift);
        let subgroup_shift = b.bin_imm(BinOp::LShr, sum, 1);
        let subgroup = if names_subgroups { b.input(Input::SubgroupId) } else { b.u32(0) };
        let fields =
            [(group_linear_id(b), group_shift), (subgroup, subgroup_shift), (local_linear_id(b), item_shift)];
        let (none, all) = (b.u64(0), b.u64(u64::MAX));
        let number = fields.iter().fold(none, |so_far, &(id, shift)| {
            let wide = b.resize(id, Ty::I64, false);
            let placed = b.bin(BinOp::Shl, wide, shift);
            b.bin(BinOp::Or, so_far, placed)
        });
        let [group, subgroup, item] = fields.map(|(_, shift)| b.bin(BinOp::Shl, all, shift));
        let below = b.not(item);
        let count_mask = b.bin_imm(BinOp::And, below, u64::MAX << access_bits);
        Signature { number, masks: [none, group, subgroup, item], count_mask, count_unit: 1 << access_bits }
    }
}

/// Finds the races between the `parts` of each `whole`, in two planes of cells.
pub(super) struct Tier {
    pub region: Region,
    pub whole: Level,
    parts: Level,
    /// It is the region's first tier. In the others, work-items of different wholes take cells from each other.
    owns_cells: bool,
    plane: Value,
    /// A variable with the count of the whole's barriers, at its place in a cell.
    barriers: Value,
    /// The cells that this part is known to have written since the last of those, and some more.
    written: Filters,
}

/// What a visit to some cells reports.
#[derive(Clone, Copy)]
pub(super) struct Reports {
    pub races: bool,
    /// How far a site's record of reading untouched memory is from that of its races.
    pub untouched: Option<u32>,
}

/// How a cell's contents stand to an access.
struct Relation {
    difference: Value,
    /// No barrier lies between them.
    is_live: Value,
    /// Besides, they are by different parts.
    is_rival: Value,
    /// Besides, they conflict.
    clashes: Value,
}

fn has_none(b: &mut Builder, value: Value, mask: Value) -> Value {
    let masked = b.bin(BinOp::And, value, mask);
    b.cmp_imm(CmpOp::Eq, masked, 0)
}

/// Whether some bits of a cell's low half are as given.
fn has_bits(b: &mut Builder, value: Value, mask: u64, bits: u64) -> Value {
    let low = b.resize(value, Ty::I32, false);
    let masked = b.bin_imm(BinOp::And, low, mask);
    b.cmp_imm(CmpOp::Eq, masked, bits)
}

/// Whether all of `yes` hold, and none of `no`.
fn all(b: &mut Builder, yes: &[Value], no: &[Value]) -> Value {
    let negated: Values = no.iter().map(|&condition| b.not(condition)).collect();
    yes.iter().chain(&negated).fold(b.bool(true), |so_far, &condition| b.bin(BinOp::And, so_far, condition))
}

impl Tier {
    /// The tier at a position among its region's.
    pub fn new(
        b: &mut Builder,
        region: Region,
        position: usize,
        [whole, parts]: [Level; 2],
        objects: &[SharedObject],
    ) -> Tier {
        let (cells, size) =
            (input(b, CheckInput::Cells(region), Ty::PTR), input(b, CheckInput::PlaneBytes(region), Ty::I64));
        let mut plane = b.ptr_index(cells, size, 2 * position as u64);
        if region == Region::Local {
            let (slot, size) = (dispatch_group_id(b), input(b, CheckInput::GroupBytes, Ty::I64));
            let start = b.bin(BinOp::Mul, slot, size);
            plane = b.ptr_add(plane, start);
        }
        let (barriers, zero, written) = (b.alloca(8, 8), b.u64(0), Filters::new(b, region, objects));
        b.store(barriers, zero, VARIABLE);
        Tier { region, whole, parts, owns_cells: position == 0, plane, barriers, written }
    }

    /// Comes before a barrier that orders the region's accesses within a level.
    pub fn enter_barrier(&self, b: &mut Builder, signature: &Signature, level: Level) {
        if level > self.whole {
            let key = self.key(b, signature, level);
            self.written.publish(b, key);
        }
    }

    /// Comes after it.
    pub fn leave_barrier(&self, b: &mut Builder, signature: &Signature, level: Level) {
        if level > self.whole {
            // A barrier within a part puts its other work-items' stores before this one's loads.
            let key = self.key(b, signature, level);
            return self.written.collect(b, key);
        }
        let count = b.load(Ty::I64, self.barriers, VARIABLE);
        let next = b.bin_imm(BinOp::Add, count, signature.count_unit);
        b.store(self.barriers, next, VARIABLE);
        self.written.clear(b);
    }

    /// What the work-items of a level have in common until the whole's next barrier.
    fn key(&self, b: &mut Builder, signature: &Signature, level: Level) -> Value {
        let (who, count) = (
            b.bin(BinOp::And, signature.number, signature.masks[level as usize]),
            b.load(Ty::I64, self.barriers, VARIABLE),
        );
        b.bin(BinOp::Or, who, count)
    }

    /// Whether the work-item has passed more barriers than a cell can count.
    pub fn is_exhausted(&self, b: &mut Builder, signature: &Signature) -> Value {
        let count = b.load(Ty::I64, self.barriers, VARIABLE);
        b.cmp(CmpOp::ULt, signature.count_mask, count)
    }

    /// Notes some accesses in order, and records what they meet. Atomic operations are the costliest part to compile,
    /// so there is one copy of them, in a loop.
    pub fn visit(&self, b: &mut Builder, signature: &Signature, entries: &[Entry], reports: Reports) {
        let count = b.load(Ty::I64, self.barriers, VARIABLE);
        let stamp = b.bin(BinOp::Or, signature.number, count);
        let (is_exhausted, none) = (self.is_exhausted(b, signature), b.u32(0));
        let pending = entries.iter().fold(none, |earlier, entry| {
            let is_needed = self.is_needed(b, signature, stamp, entry, entries.len());
            let (moved, bit) = (b.bin_imm(BinOp::Shl, earlier, 1), b.bool_to_int(is_needed, Ty::I32));
            b.bin(BinOp::Or, moved, bit)
        });
        let pending = b.select(is_exhausted, none, pending);
        let attempt = |b: &mut Builder, state: &[Value]| {
            b.func[b.block].hint = Some(LoopHint::Keep);
            let (position, last) =
                (b.glsl(GlslStd450Op::FindUMsb, Ty::I32, state), entries[entries.len() - 1]);
            let others = entries.iter().rev().zip(0..).skip(1);
            let [cell, description] = others.fold([last.cell, last.description], |so_far, (entry, at)| {
                let is_this = b.cmp_imm(CmpOp::Eq, position, at);
                [b.select(is_this, entry.cell, so_far[0]), b.select(is_this, entry.description, so_far[1])]
            });
            let description = b.resize(description, Ty::I64, false);
            let mine = b.bin(BinOp::Or, stamp, description);
            let is_done = self.attempt(b, signature, cell, mine, reports);
            let bit = b.bool_to_int(is_done, Ty::I32);
            let bit = b.bin(BinOp::Shl, bit, position);
            smallvec![b.bin(BinOp::Xor, state[0], bit)]
        };
        b.repeat(&[pending], |b, state| b.cmp_imm(CmpOp::Ne, state[0], 0), attempt);
    }

    /// Most reads of local memory need do nothing: they find that two others have read it or, if they cannot race, that
    /// it has been touched. Asking that of all the entries before the loop lets the loads overlap.
    fn is_needed(
        &self,
        b: &mut Builder,
        signature: &Signature,
        stamp: Value,
        entry: &Entry,
        among: usize,
    ) -> Value {
        let is_read = b.func.constant(entry.description).is_some_and(|bits| bits & KIND == PLAIN);
        if !entry.may_race && !self.owns_cells {
            return b.bool(false);
        }
        if !is_read || self.region != Region::Local || among == 1 && entry.may_race {
            return entry.is_noted;
        }
        let first = b.u32(0);
        let cell = b.select(entry.is_noted, entry.cell, first);
        let address = self.address(b, cell);
        let (old, read) =
            (self.atomic(b, Spv::AtomicLoad, address, &[]), b.bin_imm(BinOp::Or, stamp, PLAIN | SHARED));
        let difference = b.bin(BinOp::Xor, old, read);
        let is_covered = if entry.may_race {
            let mask = self.live_mask(b, signature);
            let mask = b.bin_imm(BinOp::Or, mask, KIND | SHARED);
            has_none(b, difference, mask)
        } else {
            self.is_touched(b, signature, old, difference)
        };
        all(b, &[entry.is_noted], &[is_covered])
    }

    /// One attempt to note an access. It fails only because another has succeeded.
    fn attempt(
        &self,
        b: &mut Builder,
        signature: &Signature,
        cell: Value,
        mine: Value,
        reports: Reports,
    ) -> Value {
        let address = self.address(b, cell);
        let plane_bytes = input(b, CheckInput::PlaneBytes(self.region), Ty::I64);
        let second_address = b.ptr_add(address, plane_bytes);
        let old = self.atomic(b, Spv::AtomicLoad, address, &[]);
        let Relation { difference, is_live, is_rival, clashes } = self.relate(b, signature, old, mine);
        let is_shared = has_bits(b, old, SHARED, SHARED);
        let is_shared = all(b, &[is_live, is_shared], &[]);
        let is_store = has_bits(b, mine, KIND, KIND);
        let is_excused = self.reads_own_value(b, cell, mine, is_store, is_shared);
        let clashes = all(b, &[clashes], &[is_excused]);

        // The cell keeps the stronger access, and of equal ones by two parts, both.
        let is_alike = has_bits(b, difference, KIND | HASH, 0);
        let gained = b.bin(BinOp::And, difference, mine);
        let gains_nothing = has_bits(b, gained, KIND, 0);
        let is_new_value = all(b, &[is_store], &[is_alike]);
        let is_covered = all(b, &[is_live, gains_nothing], &[is_new_value]);
        let is_second = all(b, &[is_rival, is_alike], &[is_shared]);
        let is_known = all(b, &[is_covered], &[is_second]);
        // Where another whole has taken the cell since the store, the read would stand there without it, and clash
        // with the next equal store.
        let stays_out = b.bin_imm(BinOp::And, is_excused, (!self.owns_cells).into());
        let takes = all(b, &[], &[clashes, is_known, stays_out]);

        // Only one that brings something new can conflict with the second plane and not with the first.
        let asks_second = all(b, &[is_shared], &[is_covered, clashes]);
        let second = |b: &mut Builder| {
            let second = self.atomic(b, Spv::AtomicLoad, second_address, &[]);
            smallvec![second, self.relate(b, signature, second, mine).clashes]
        };
        let found = b.if_else(asks_second, second, |_| smallvec![old, clashes]);
        let (other, races) = (found[0], found[1]);
        let takes = all(b, &[takes], &[races]);

        let exchange = |b: &mut Builder| {
            let (shares, flagged) =
                (b.bin(BinOp::Or, is_shared, is_rival), b.bin_imm(BinOp::Or, mine, SHARED));
            let new = b.select(shares, flagged, mine);
            let seen = self.atomic(b, Spv::AtomicCompareExchange, address, &[new, old]);
            let has_won = b.cmp(CmpOp::Eq, seen, old);
            let displaces = all(b, &[has_won, is_rival], &[]);
            b.when(displaces, |b| _ = self.atomic(b, Spv::AtomicStore, second_address, &[old]));
            // Struggling with other wholes for a cell that they may take anyway would only waste time.
            let matters =
                if self.owns_cells { b.bool(true) } else { self.relate(b, signature, seen, mine).is_live };
            let retries = all(b, &[matters], &[has_won]);
            smallvec![b.not(retries)]
        };
        let is_done = b.if_else(takes, exchange, |b| smallvec![b.bool(true)])[0];

        let low = b.resize(mine, Ty::I32, false);
        let site = b.bin_imm(BinOp::And, low, signature.count_unit - 1);
        let site = b.bin_imm(BinOp::LShr, site, Numbering::SITE_SHIFT.into());
        let mut record = b.bin_imm(BinOp::Sub, site, 1);
        let mut is_fault = b.bin_imm(BinOp::And, races, reports.races.into());
        if let Some(distance) = reports.untouched.filter(|_| self.owns_cells) {
            let (is_touched, reads) =
                (self.is_touched(b, signature, old, difference), has_bits(b, mine, READS, READS));
            let (is_untouched, own_record) =
                (all(b, &[reads, is_done], &[is_touched]), b.bin_imm(BinOp::Add, record, distance.into()));
            (record, is_fault) =
                (b.select(is_untouched, own_record, record), b.bin(BinOp::Or, is_fault, is_untouched));
        }
        let position = b.resize(cell, Ty::I64, false);
        let finding = Finding::without_object(b, is_fault, record, position, other);
        record_if(b, finding);
        is_done
    }

    /// Whether an access is a read by one of several parts that stored the same value. Keeps the filter up to date.
    fn reads_own_value(
        &self,
        b: &mut Builder,
        cell: Value,
        mine: Value,
        is_store: Value,
        is_shared: Value,
    ) -> Value {
        let (has_stored, reads) =
            (self.written.test_and_set(b, cell, is_store), has_bits(b, mine, WRITES, 0));
        // A cell that another whole has had in between no longer says that it was shared.
        let may_be_shared = b.bin_imm(BinOp::Or, is_shared, (!self.owns_cells).into());
        all(b, &[reads, may_be_shared, has_stored], &[])
    }

    fn relate(&self, b: &mut Builder, signature: &Signature, old: Value, mine: Value) -> Relation {
        let (difference, mask) = (b.bin(BinOp::Xor, old, mine), self.live_mask(b, signature));
        let (is_current, is_empty) = (has_none(b, difference, mask), b.cmp_imm(CmpOp::Eq, old, 0));
        let is_live = all(b, &[is_current], &[is_empty]);
        let is_own = has_none(b, difference, signature.masks[self.parts as usize]);
        let is_rival = all(b, &[is_live], &[is_own]);
        let either = b.bin(BinOp::Or, old, mine);
        let (conflicts, is_alike) =
            (has_bits(b, either, KIND, KIND), has_bits(b, difference, KIND | HASH, 0));
        Relation { difference, is_live, is_rival, clashes: all(b, &[is_rival, conflicts], &[is_alike]) }
    }

    /// Whether a cell has an access by this whole, given its difference from one.
    fn is_touched(&self, b: &mut Builder, signature: &Signature, old: Value, difference: Value) -> Value {
        let (is_ours, is_empty) =
            (has_none(b, difference, signature.masks[self.whole as usize]), b.cmp_imm(CmpOp::Eq, old, 0));
        all(b, &[is_ours], &[is_empty])
    }

    fn live_mask(&self, b: &mut Builder, signature: &Signature) -> Value {
        b.bin(BinOp::Or, signature.masks[self.whole as usize], signature.count_mask)
    }

    fn address(&self, b: &mut Builder, cell: Value) -> Value {
        let index = b.resize(cell, Ty::I64, false);
        b.ptr_index(self.plane, index, 8)
    }

    fn atomic(&self, b: &mut Builder, op: Spv, address: Value, operands: &[Value]) -> Value {
        let scope = if self.region == Region::Local { Scope::Workgroup } else { Scope::Device };
        record::atomic(b, op, Ty::I64, scope, address, operands)
    }
}
