//! Adds instructions and control flow to a function, folding as it goes.

use std::mem::take;

use rspirv::spirv;
use smallvec::smallvec;

use super::*;
use crate::Diagnostic;

/// Appends to the end of one block.
pub(crate) struct Builder<'f> {
    pub func: &'f mut Function,
    pub block: Block,
}

impl<'f> Builder<'f> {
    pub fn new(func: &'f mut Function) -> Builder<'f> {
        Builder { func, block: Block::ENTRY }
    }

    pub fn ty(&self, value: Value) -> Ty {
        self.func[value].ty
    }

    /// Adds an instruction, or finds a simpler value that equals it.
    pub fn emit(&mut self, op: Op, ty: Ty, args: &[Value]) -> Value {
        if op.is_floating() {
            return self.func.floating(op, ty);
        }
        self.fold(op, ty, args).unwrap_or_else(|| {
            let value = self.func.add_value(Inst { op, ty, args: args.into() });
            self.func[self.block].insts.push(value);
            value
        })
    }

    /// A constant of any scalar type, from its bits.
    pub fn constant(&mut self, ty: Ty, bits: u64) -> Value {
        self.func.floating(Op::Const(bits & ty.mask()), ty)
    }

    /// A constant of the same type as `like`.
    pub fn like(&mut self, like: Value, bits: u64) -> Value {
        self.constant(self.ty(like), bits)
    }

    pub fn u32(&mut self, value: u32) -> Value {
        self.constant(Ty::I32, value.into())
    }

    pub fn u64(&mut self, value: u64) -> Value {
        self.constant(Ty::I64, value)
    }

    pub fn bool(&mut self, value: bool) -> Value {
        self.constant(Ty::BOOL, value.into())
    }

    /// The float of type `ty` nearest to `value`.
    pub fn float(&mut self, ty: Ty, value: f64) -> Value {
        self.constant(ty, eval::float_bits(ty, value))
    }

    pub fn undef(&mut self, ty: Ty) -> Value {
        self.func.floating(Op::Undef, ty)
    }

    pub fn input(&mut self, input: Input) -> Value {
        self.func.floating(Op::Input(input), Ty::I32)
    }

    pub fn bin(&mut self, op: BinOp, a: Value, b: Value) -> Value {
        self.emit(Op::Bin(op), self.ty(a), &[a, b])
    }

    /// Arithmetic with a constant on the right.
    pub fn bin_imm(&mut self, op: BinOp, a: Value, bits: u64) -> Value {
        let b = self.like(a, bits);
        self.bin(op, a, b)
    }

    /// Flips every bit of an integer or bool.
    pub fn not(&mut self, a: Value) -> Value {
        self.bin_imm(BinOp::Xor, a, u64::MAX)
    }

    pub fn cmp(&mut self, op: CmpOp, a: Value, b: Value) -> Value {
        self.emit(Op::Cmp(op), Ty::BOOL, &[a, b])
    }

    /// A comparison with a constant on the right.
    pub fn cmp_imm(&mut self, op: CmpOp, a: Value, bits: u64) -> Value {
        let b = self.like(a, bits);
        self.cmp(op, a, b)
    }

    pub fn select(&mut self, condition: Value, yes: Value, no: Value) -> Value {
        self.emit(Op::Select, self.ty(yes), &[condition, yes, no])
    }

    pub fn cast(&mut self, op: CastOp, value: Value, ty: Ty) -> Value {
        self.emit(Op::Cast(op), ty, &[value])
    }

    pub fn bitcast(&mut self, value: Value, ty: Ty) -> Value {
        self.cast(CastOp::Bitcast, value, ty)
    }

    /// The bits of a value as an integer.
    pub fn bits(&mut self, value: Value) -> Value {
        self.bitcast(value, self.ty(value).as_int())
    }

    /// Widens or truncates an integer.
    pub fn resize(&mut self, value: Value, ty: Ty, signed: bool) -> Value {
        match ty.bytes.cmp(&self.ty(value).bytes) {
            std::cmp::Ordering::Less => self.slice(value, 0, ty),
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Greater if signed => self.cast(CastOp::SExt, value, ty),
            std::cmp::Ordering::Greater => self.cast(CastOp::ZExt, value, ty),
        }
    }

    /// One for true and zero for false.
    pub fn bool_to_int(&mut self, condition: Value, ty: Ty) -> Value {
        let (one, zero) = (self.constant(ty, 1), self.constant(ty, 0));
        self.select(condition, one, zero)
    }

    /// The bytes of an integer from `offset` on, as the integer type `ty`.
    pub fn slice(&mut self, value: Value, offset: u32, ty: Ty) -> Value {
        self.emit(Op::Slice(offset as u8), ty, &[value])
    }

    /// Lays `values` end to end and reads a `ty` at a byte offset. The bytes must all be there.
    pub fn extract_bytes(&mut self, values: &[Value], offset: u32, ty: Ty) -> Value {
        let end = offset + ty.size();
        let (mut parts, mut start) = (Values::new(), 0);
        for &value in values {
            let size = self.ty(value).size();
            let (mut from, to) = (offset.max(start), end.min(start + size));
            if (start, size) == (offset, ty.size()) {
                return self.bitcast(value, ty);
            }
            while from < to {
                let bytes = 1 << (to - from).ilog2();
                let bits = self.bits(value);
                parts.push(self.slice(bits, from - start, Ty::int(bytes)));
                from += bytes;
            }
            start += size;
        }
        let joined = self.emit(Op::Join, ty.as_int(), &parts);
        self.bitcast(joined, ty)
    }

    /// A vector of the lanes, or the lane itself if there is one.
    pub fn pack(&mut self, lanes: &[Value]) -> Value {
        match *lanes {
            [only] => only,
            _ => self.emit(Op::Pack, self.ty(lanes[0]).with_lanes(lanes.len()), lanes),
        }
    }

    /// The lanes of a vector or scalar.
    pub fn unpack(&mut self, vector: Value) -> Values {
        match self.ty(vector) {
            Ty { lanes: 1, .. } => smallvec![vector],
            ty => (0..ty.lanes).map(|lane| self.emit(Op::Lane(lane.into()), ty.lane(), &[vector])).collect(),
        }
    }

    /// A Vulkan instruction without effects.
    pub fn core(&mut self, op: spirv::Op, ty: Ty, args: &[Value]) -> Value {
        self.emit(Op::Core(op), ty, args)
    }

    /// A `GLSL.std.450` instruction without effects.
    pub fn glsl(&mut self, op: spirv::GlslStd450Op, ty: Ty, args: &[Value]) -> Value {
        self.emit(Op::Glsl(op), ty, args)
    }

    /// `a * b + c`, with one rounding if `fused` and otherwise two. The driver is left no choice.
    pub fn float_mad(&mut self, fused: bool, [a, b, c]: [Value; 3]) -> Value {
        if fused {
            return self.glsl(spirv::GlslStd450Op::Fma, self.ty(a), &[a, b, c]);
        }
        let product = self.bin(BinOp::FMul, a, b);
        self.bin(BinOp::FAdd, product, c)
    }

    pub fn ptr_add(&mut self, pointer: Value, bytes: Value) -> Value {
        self.emit(Op::PtrAdd, Ty::PTR, &[pointer, bytes])
    }

    pub fn ptr_offset(&mut self, pointer: Value, bytes: u64) -> Value {
        let bytes = self.u64(bytes);
        self.ptr_add(pointer, bytes)
    }

    /// `pointer + index * stride`, for a signed index of any width.
    pub fn ptr_index(&mut self, pointer: Value, index: Value, stride: u64) -> Value {
        let index = self.resize(index, Ty::I64, true);
        let bytes = self.bin_imm(BinOp::Mul, index, stride);
        self.ptr_add(pointer, bytes)
    }

    /// Whether a generic pointer's memory is in `space`.
    pub fn points_into(&mut self, pointer: Value, space: Space) -> Value {
        self.emit(Op::PointsInto(space), Ty::BOOL, &[pointer])
    }

    pub fn alloca(&mut self, size: u32, align: u32) -> Value {
        self.emit(Op::Alloca { size, align, origin: 0, site: 0, pinned: false }, Ty::PTR, &[])
    }

    pub fn load(&mut self, ty: Ty, pointer: Value, mem: Mem) -> Value {
        self.emit(Op::Load(mem), ty, &[pointer])
    }

    pub fn store(&mut self, pointer: Value, value: Value, mem: Mem) {
        self.emit(Op::Store(mem), Ty::VOID, &[pointer, value]);
    }

    /// Ends the current block.
    pub fn end(&mut self, exit: Exit, edges: Edges) {
        let block = &mut self.func[self.block];
        (block.exit, block.edges) = (exit, edges);
    }

    pub fn jump(&mut self, to: Block, args: &[Value]) {
        self.end(Exit::Jump, smallvec![Edge { to, args: args.into() }]);
    }

    /// Goes on in a new block.
    pub fn start_block(&mut self) {
        let next = self.func.add_block();
        self.jump(next, &[]);
        self.block = next;
    }

    /// Builds an `if` and its `else`, which yield values of the same types, and continues after them.
    pub fn if_else(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Self) -> Values,
        otherwise: impl FnOnce(&mut Self) -> Values,
    ) -> Values {
        let [yes, no, merge] = [(); 3].map(|()| self.func.add_block());
        self.end(Exit::Branch(condition), smallvec![yes.into(), no.into()]);
        self.block = yes;
        let results = then(self);
        self.jump(merge, &results);
        self.block = no;
        let results = otherwise(self);
        self.jump(merge, &results);
        self.block = merge;
        results.iter().map(|&result| self.func.add_param(merge, self.ty(result))).collect()
    }

    /// Builds an `if` without an `else`, and continues after it.
    pub fn when(&mut self, condition: Value, then: impl FnOnce(&mut Self)) {
        let then = |b: &mut Self| {
            then(b);
            Values::new()
        };
        self.if_else(condition, then, |_| Values::new());
    }

    /// Builds a loop whose body maps a state to the next, and yields the last state. `test` says
    /// whether to take another trip.
    pub fn repeat(
        &mut self,
        state: &[Value],
        test: impl FnOnce(&mut Self, &[Value]) -> Value,
        body: impl FnOnce(&mut Self, &[Value]) -> Values,
    ) -> Values {
        let [header, inside, after] = [(); 3].map(|()| self.func.add_block());
        self.jump(header, state);
        self.block = header;
        let state: Values = state.iter().map(|&value| self.func.add_param(header, self.ty(value))).collect();
        let again = test(self, &state);
        self.end(Exit::Branch(again), smallvec![inside.into(), after.into()]);
        self.block = inside;
        let next = body(self, &state);
        self.jump(header, &next);
        self.block = after;
        state
    }

    /// Builds `for (i = start; i < end; i += step) body(i)`, unsigned.
    pub fn for_range(&mut self, [start, end, step]: [Value; 3], body: impl FnOnce(&mut Self, Value)) {
        let body = |b: &mut Self, state: &[Value]| {
            body(b, state[0]);
            smallvec![b.bin(BinOp::Add, state[0], step)]
        };
        self.repeat(&[start], |b, state| b.cmp(CmpOp::ULt, state[0], end), body);
    }
}

/// What becomes of an instruction in a [`rewrite`].
pub(crate) enum Rewrite {
    Keep,
    /// It is dropped, and its uses take this value.
    Replace(Value),
    /// It is dropped; nothing uses it.
    Remove,
}

impl From<Option<Value>> for Rewrite {
    fn from(replacement: Option<Value>) -> Rewrite {
        replacement.map_or(Rewrite::Keep, Rewrite::Replace)
    }
}

/// Offers each reachable instruction, definitions before uses, to `visit`, with a builder placed just
/// before it. `visit` may add instructions and control flow, which it is not offered again.
/// Unreachable blocks are emptied.
pub(crate) fn rewrite(
    func: &mut Function,
    mut visit: impl FnMut(&mut Builder, Value) -> Result<Rewrite, Diagnostic>,
) -> Result<(), Diagnostic> {
    cfg::prune_unreachable(func).into_iter().try_for_each(|block| rewrite_block(func, block, &mut visit))
}

/// One block's part of a [`rewrite`].
pub(crate) fn rewrite_block(
    func: &mut Function,
    block: Block,
    mut visit: impl FnMut(&mut Builder, Value) -> Result<Rewrite, Diagnostic>,
) -> Result<(), Diagnostic> {
    let data = &mut func[block];
    let (insts, exit, edges) = (take(&mut data.insts), take(&mut data.exit), take(&mut data.edges));
    data.insts.reserve(insts.len());
    let mut b = Builder { func, block };
    for value in insts {
        b.func.resolve_args(value);
        match visit(&mut b, value)? {
            Rewrite::Keep => b.func[b.block].insts.push(value),
            Rewrite::Replace(new) => b.func.replace(value, new),
            Rewrite::Remove => {}
        }
    }
    b.end(exit, edges);
    b.func.resolve_outputs(b.block);
    Ok(())
}
