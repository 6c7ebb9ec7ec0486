//! Splits each 64-bit integer into two words, for a device that has none. Addresses are such integers by now.
//!
//! Most high words turn out to be constant or unused, and simplification removes them. Where Vulkan needs the whole
//! value, as an address, in memory or as a double's bits, it is a vector of its words.
//!
//! Needs: memory lowered, narrow integers widened, and no 64-bit atomic operation.
//! Leaves: no 64-bit integer.

mod arithmetic;
mod convert;
mod subgroups;

use std::collections::BTreeSet;

use rspirv::spirv::{GlslStd450Op as Glsl, Op as Spv};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::smallvec;

use super::{Context, Kernel, Result, simplify};
use crate::ir::{
    self, BinOp, Block, Builder, CastOp, CmpOp, Exit, Function, Inst, Op, Rewrite, Ty, Value, Values, limbs,
};

/// The words of each long, or vector of longs, that has been split. The lowest is first.
#[derive(Default)]
struct Words(FxHashMap<Value, Values>);

fn is_long(ty: Ty) -> bool {
    ty.lane() == Ty::I64
}

/// The vector with the same bits as a long, or a vector of them.
fn in_words(ty: Ty) -> Ty {
    Ty::I32.with_lanes(2 * usize::from(ty.lanes))
}

fn constant(b: &mut Builder, bits: u64) -> Values {
    smallvec![b.u32(bits as u32), b.u32((bits >> 32) as u32)]
}

pub(super) fn split(cx: Context, kernel: &mut Kernel) -> Result<()> {
    if cx.target.int64 {
        return Ok(());
    }
    let func = &mut kernel.func;
    ir::rewrite(func, |b, value| Ok(subgroups::spell_out(b, value, cx.target.subgroup_size).into()))?;
    let mut words = Words::default();
    words.split_arguments(func);
    func.block_ids().for_each(|block| words.split_params(func, block));
    ir::rewrite(func, |b, value| Ok(words.split(b, value)))?;
    func.block_ids().for_each(|block| words.split_outputs(&mut Builder { func, block }));
    simplify::simplify(cx, func)
}

impl Words {
    /// The words of a long, and any other value as it is.
    fn of(&self, b: &mut Builder, value: Value) -> Values {
        let Inst { op, ty, .. } = b.func[value];
        match op {
            _ if !is_long(ty) => smallvec![value],
            Op::Const(bits) => constant(b, bits),
            Op::Undef => smallvec![b.undef(Ty::I32); 2 * usize::from(ty.lanes)],
            _ => self.0[&value].clone(),
        }
    }

    /// Splits the arguments once, at the start, so that equal addresses have the same words everywhere.
    fn split_arguments(&mut self, func: &mut Function) {
        let is_wanted = |&value: &Value| {
            is_long(func[value].ty) && matches!(func[value].op, Op::Argument { .. } | Op::Implicit(_))
        };
        let arguments: BTreeSet<Value> = func.uses().filter(is_wanted).collect();
        let body = std::mem::take(&mut func[Block::ENTRY].insts);
        let mut b = Builder::new(func);
        for argument in arguments {
            let vector = b.emit(b.func[argument].op, Ty::PAIR, &[]);
            self.0.insert(argument, b.unpack(vector));
        }
        func[Block::ENTRY].insts.extend(body);
    }

    fn split_params(&mut self, func: &mut Function, block: Block) {
        for param in std::mem::take(&mut func[block].params) {
            let ty = func[param].ty;
            if is_long(ty) {
                self.0
                    .insert(param, (0..in_words(ty).lanes).map(|_| func.add_param(block, Ty::I32)).collect());
            } else {
                func[block].params.push(param);
            }
        }
    }

    /// Splits what a block's edges pass, and narrows what it switches on.
    fn split_outputs(&self, b: &mut Builder) {
        let block = &mut b.func[b.block];
        let (mut exit, mut edges) = (std::mem::take(&mut block.exit), std::mem::take(&mut block.edges));
        for edge in &mut edges {
            edge.args = edge.args.iter().flat_map(|&arg| self.of(b, arg)).collect();
        }
        if let Exit::Switch(selector, cases) = &mut exit
            && is_long(b.ty(*selector))
        {
            let words = self.of(b, *selector);
            *selector = narrow_switch(b, &words, cases);
        }
        b.end(exit, edges);
    }

    fn split(&mut self, b: &mut Builder, value: Value) -> Rewrite {
        let Inst { op, ty, args } = b.func[value].clone();
        if op == Op::Core(Spv::FNegate) && ty == Ty::F64 {
            return Rewrite::Replace(negate_double(b, args[0]));
        }
        if !is_long(ty) && !args.iter().any(|&arg| is_long(b.ty(arg))) {
            return Rewrite::Keep;
        }
        let operands: Vec<Values> = args.iter().map(|&arg| self.of(b, arg)).collect();
        let result = compute(b, op, ty, &operands);
        if !is_long(ty) {
            return Rewrite::Replace(result[0]);
        }
        self.0.insert(value, result);
        Rewrite::Remove
    }
}

/// The result of an instruction, as [`Words::of`] would give it, from its operands in that form.
fn compute(b: &mut Builder, op: Op, ty: Ty, operands: &[Values]) -> Values {
    match (op, operands) {
        // Only the amount of this shift is long.
        (Op::Bin(op), [x, amount]) if !is_long(ty) => smallvec![b.bin(op, x[0], amount[0])],
        (Op::Bin(op), [x, y]) => arithmetic::binary(b, op, x, y),
        (Op::Cmp(op), [x, y]) => smallvec![limbs::compare(b, op, x, y)],
        (Op::Select, [condition, yes, no]) => limbs::select(b, condition[0], yes, no),
        (Op::Glsl(op @ (Glsl::UMin | Glsl::UMax | Glsl::SMin | Glsl::SMax)), [x, y]) => {
            let order = if matches!(op, Glsl::UMin | Glsl::UMax) { CmpOp::ULt } else { CmpOp::SLt };
            let is_less = limbs::compare(b, order, x, y);
            let (yes, no) = if matches!(op, Glsl::UMin | Glsl::SMin) { (x, y) } else { (y, x) };
            limbs::select(b, is_less, yes, no)
        }
        (Op::Cast(CastOp::ZExt | CastOp::SExt | CastOp::Bitcast) | Op::Slice(_) | Op::Join, [x])
            if is_long(ty) && x.len() == usize::from(in_words(ty).lanes) =>
        {
            x.clone()
        }
        (Op::Cast(op @ (CastOp::ZExt | CastOp::SExt)), [x]) => {
            let low = b.resize(x[0], Ty::I32, op == CastOp::SExt);
            smallvec![low, if op == CastOp::SExt { b.bin_imm(BinOp::AShr, low, 31) } else { b.u32(0) }]
        }
        (Op::Cast(op @ (CastOp::FToU | CastOp::FToS)), [x]) => {
            convert::from_float(b, x[0], op == CastOp::FToS)
        }
        (Op::Cast(op @ (CastOp::UToF | CastOp::SToF)), [x]) => {
            smallvec![convert::to_float(b, x, op == CastOp::SToF, ty)]
        }
        (Op::Slice(offset), [x]) => {
            let amount = b.u32(8 * u32::from(offset));
            let shifted = limbs::shift(b, BinOp::LShr, x, amount);
            smallvec![b.resize(shifted[0], ty, false)]
        }
        (Op::Join, parts) => {
            let parts: Values = parts.iter().flatten().copied().collect();
            [0, 4].into_iter().map(|offset| b.extract_bytes(&parts, offset, Ty::I32)).collect()
        }
        (Op::Pack, lanes) => lanes.iter().flatten().copied().collect(),
        (Op::Lane(lane), [vector]) => vector[2 * lane as usize..][..2].into(),
        // What is left only moves bits, and takes a vector as well.
        _ => {
            let args: Values = operands.iter().map(|words| b.pack(words)).collect();
            if !is_long(ty) {
                return smallvec![b.emit(op, ty, &args)];
            }
            let vector = b.emit(op, in_words(ty), &args);
            b.unpack(vector)
        }
    }
}

/// The emitter would flip the sign in a long.
fn negate_double(b: &mut Builder, x: Value) -> Value {
    let bits = b.bitcast(x, Ty::PAIR);
    let mut words = b.unpack(bits);
    words[1] = b.bin_imm(BinOp::Xor, words[1], 1 << 31);
    let bits = b.pack(&words);
    b.bitcast(bits, Ty::F64)
}

/// Gives a switch on a long a word to switch on. A case that is a `uint` keeps its number, and each other takes one
/// that is free.
fn narrow_switch(b: &mut Builder, long: &[Value], cases: &mut [(u64, u32)]) -> Value {
    let taken: FxHashSet<u64> = cases.iter().map(|&(case, _)| case).collect();
    let mut free = (0..).filter(|&number| !taken.contains(&u64::from(number)));
    let mut next_free = || free.next().expect("a switch has few cases");
    // A free number must lead to the default, unless it stands for the case that took it.
    let (no_case, others) = (next_free(), cases.partition_point(|&(case, _)| case <= u32::MAX.into()));
    let numbers: Vec<u32> = cases[others..].iter().map(|_| next_free()).collect();
    let mut selector = long[0];
    let no_case = b.u32(no_case);
    for &number in &numbers {
        let clashes = b.cmp_imm(CmpOp::Eq, long[0], number.into());
        selector = b.select(clashes, no_case, selector);
    }
    let is_uint = b.cmp_imm(CmpOp::Eq, long[1], 0);
    selector = b.select(is_uint, selector, no_case);
    for ((case, _), number) in cases[others..].iter_mut().zip(numbers) {
        let words = constant(b, *case);
        let (matches, renumbered) = (limbs::compare(b, CmpOp::Eq, long, &words), b.u32(number));
        (selector, *case) = (b.select(matches, renumbered, selector), number.into());
    }
    cases.sort_unstable();
    selector
}
