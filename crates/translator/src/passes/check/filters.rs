//! Remembers which cells a part of a [`Tier`](super::cells::Tier) has stored to, so that it may read back a value which
//! others stored too.
//!
//! A cell has room for only two of those who stored equal values. So each work-item keeps Bloom filters of its own stores,
//! one for each object, so that filling an array says nothing of a flag beside it. A bit too many hides a race, and a bit
//! too few would report a correct program.

use rspirv::spirv::{GlslStd450Op, Op as Spv, Scope};

use super::cells::MIXER;
use super::{input, record};
use crate::ir::{BinOp, Builder, CmpOp, Mem, Space, Ty, Value, Values};
use crate::{CheckInput, Region, SharedObject};

/// Each takes a register. Further objects share the filter of a neighbour.
const MAX_FILTERS: usize = 8;
/// The words of [`CheckInput::Pools`] for each filter of each region.
const POOLS: u64 = CheckInput::POOL_BYTES / (4 * 2 * MAX_FILTERS as u64);

const VARIABLE: Mem = Mem::new(Space::Private, 4);

pub(super) struct Filters {
    region: Region,
    /// The first cell of each object that has a filter, in no order.
    starts: Values,
    variables: Values,
}

impl Filters {
    pub fn new(b: &mut Builder, region: Region, objects: &[SharedObject]) -> Filters {
        let written = objects.iter().filter(|object| object.region == region && object.is_written);
        let start = |object: &SharedObject| {
            let first = input(b, CheckInput::FirstCell(object.object), Ty::I64);
            b.resize(first, Ty::I32, false)
        };
        let starts: Values = written.take(MAX_FILTERS).map(start).collect();
        let variables = (0..starts.len().max(1)).map(|_| b.alloca(4, 4)).collect();
        let filters = Filters { region, starts, variables };
        filters.clear(b);
        filters
    }

    pub fn clear(&self, b: &mut Builder) {
        let none = b.u32(0);
        self.variables.iter().for_each(|&variable| b.store(variable, none, VARIABLE));
    }

    /// Whether a cell may have been stored to. It is from now on, if `is_store`.
    pub fn test_and_set(&self, b: &mut Builder, cell: Value, is_store: Value) -> Value {
        let (mixed, none, one) = (b.bin_imm(BinOp::Mul, cell, MIXER), b.u32(0), b.u32(1));
        let position = b.bin_imm(BinOp::LShr, mixed, 27);
        let bit = b.bin(BinOp::Shl, one, position);
        // The cell chooses the filter, and not the pointer, since two arguments may be one buffer.
        let later = self.starts.iter().fold(none, |so_far, &start| {
            let is_later = b.cmp(CmpOp::ULt, cell, start);
            let step = b.bool_to_int(is_later, Ty::I32);
            b.bin(BinOp::Add, so_far, step)
        });
        let last = b.u32(self.variables.len() as u32 - 1);
        let chosen = if self.variables.len() == 1 {
            last
        } else {
            b.glsl(GlslStd450Op::UMin, Ty::I32, &[later, last])
        };
        let found = self.variables.iter().zip(0..).fold(none, |so_far, (&variable, number)| {
            let is_chosen = b.cmp_imm(CmpOp::Eq, chosen, number);
            let (own_bit, filter) = (b.select(is_chosen, bit, none), b.load(Ty::I32, variable, VARIABLE));
            let added = b.select(is_store, own_bit, none);
            let (next, hit) = (b.bin(BinOp::Or, filter, added), b.bin(BinOp::And, filter, own_bit));
            b.store(variable, next, VARIABLE);
            b.bin(BinOp::Or, so_far, hit)
        });
        b.cmp_imm(CmpOp::Ne, found, 0)
    }

    /// Before a barrier, adds the filters to the pool of those who meet there, whom `key` names.
    pub fn publish(&self, b: &mut Builder, key: Value) {
        for (variable, pool) in self.pools(b, key) {
            let filter = b.load(Ty::I32, variable, VARIABLE);
            let has_bits = b.cmp_imm(CmpOp::Ne, filter, 0);
            b.when(has_bits, |b| {
                _ = record::atomic(b, Spv::AtomicOr, Ty::I32, Scope::Device, pool, &[filter])
            });
        }
    }

    /// After that barrier, takes the pool for the filters.
    pub fn collect(&self, b: &mut Builder, key: Value) {
        for (variable, pool) in self.pools(b, key) {
            let pooled = record::atomic(b, Spv::AtomicLoad, Ty::I32, Scope::Device, pool, &[]);
            b.store(variable, pooled, VARIABLE);
        }
    }

    /// Each filter with its pool's address. Keys are hashed, and those that collide only gain bits.
    fn pools(&self, b: &mut Builder, key: Value) -> Vec<(Value, Value)> {
        let high = b.bin_imm(BinOp::LShr, key, 32);
        let mixed = [key, high].into_iter().fold(b.u32(0), |so_far, half| {
            let word = b.resize(half, Ty::I32, false);
            let sum = b.bin(BinOp::Add, so_far, word);
            let top = b.bin_imm(BinOp::LShr, sum, 16);
            let stirred = b.bin(BinOp::Xor, sum, top);
            b.bin_imm(BinOp::Mul, stirred, MIXER)
        });
        let (slot, table) = (
            b.bin_imm(BinOp::LShr, mixed, (32 - POOLS.ilog2()).into()),
            input(b, CheckInput::Pools, Ty::PTR),
        );
        let first = b.ptr_index(table, slot, 4);
        let rows = self.variables.iter().zip(self.region as u64 * MAX_FILTERS as u64..);
        rows.map(|(&variable, row)| (variable, b.ptr_offset(first, 4 * POOLS * row))).collect()
    }
}
