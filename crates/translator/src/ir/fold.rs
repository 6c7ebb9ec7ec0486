//! Constant folding and algebraic identities.
//!
//! Every rule looks a fixed distance into its operands and builds a few instructions, which are folded
//! in turn, to a fixed depth. So folding takes constant time and stack, whatever the input. Rules check
//! the types they rely on, as input is verified later.
//!
//! In a [variant](Function::is_variant), float operations are folded only where every device gives the same bits.

use rspirv::spirv;

use super::*;

/// What is left unfolded at this depth waits for the next round of simplification.
const MAX_DEPTH: u8 = 12;

fn is_regular<'a>(ty: Ty, constants: impl IntoIterator<Item = &'a u64>) -> bool {
    !constants.into_iter().any(|&bits| eval::is_irregular(ty, bits))
}

/// Arithmetic on two constants. A variant leaves out what devices approximate or flush.
fn evaluate(is_variant: bool, op: BinOp, ty: Ty, a: u64, b: u64) -> Option<u64> {
    eval::binary(op, ty, a, b)
        .filter(|bits| !is_variant || op != BinOp::FDiv && is_regular(ty, [&a, &b, bits]))
}

impl Builder<'_> {
    /// A simpler value equal to the instruction, if one is known.
    pub fn fold(&mut self, op: Op, ty: Ty, args: &[Value]) -> Option<Value> {
        if self.func.fold_depth == MAX_DEPTH || !op.is_pure() || !verify::types_fit(self.func, op, ty, args) {
            return None;
        }
        self.func.fold_depth += 1;
        let simpler = self.apply_rules(op, ty, args);
        self.func.fold_depth -= 1;
        simpler
    }

    fn apply_rules(&mut self, op: Op, ty: Ty, args: &[Value]) -> Option<Value> {
        match (op, args) {
            (Op::Bin(op), &[a, b]) => self.fold_binary(op, ty, a, b),
            (Op::Relaxed(op), &[a, b]) => {
                let bits = eval::binary(op, ty, self.known(a)?, self.known(b)?)?;
                Some(self.constant(ty, bits))
            }
            (Op::Core(op @ (spirv::Op::FMul | spirv::Op::FDiv)), &[a, b]) => {
                let op = if op == spirv::Op::FMul { BinOp::FMul } else { BinOp::FDiv };
                let bits = evaluate(self.func.is_variant, op, ty, self.known(a)?, self.known(b)?)?;
                Some(self.constant(ty, bits))
            }
            (Op::Cmp(op), &[a, b]) => self.fold_compare(op, a, b),
            (Op::Cast(op), &[a]) => self.fold_cast(op, ty, a),
            (Op::Slice(offset), &[a]) => self.fold_slice(offset.into(), ty, a),
            (Op::Join, parts) => self.fold_join(ty, parts),
            (Op::Select, &[condition, yes, no]) => self.fold_select(ty, condition, yes, no),
            (Op::PtrAdd, &[pointer, offset]) => self.fold_ptr_add(pointer, offset),
            (Op::Lane(lane), &[vector]) if self.func[vector].op == Op::Pack => {
                self.func[vector].args.get(lane as usize).copied()
            }
            (Op::Core(spirv::Op::FNegate), &[a]) => {
                let bits = self.known(a)? ^ (1 << (ty.bits() - 1));
                Some(self.constant(ty, bits))
            }
            (Op::ImageQuery(property), &[image]) => {
                let implicit = crate::Implicit::Image(self.known(image)? as u32, property);
                Some(self.func.floating(Op::Implicit(implicit), ty))
            }
            (Op::Glsl(op), _) => {
                let known: SmallVec<[u64; 3]> =
                    args.iter().map(|&arg| self.known(arg)).collect::<Option<_>>()?;
                let exact = eval::function(op, ty, &known);
                let bits = match self.func.is_variant {
                    true => exact.filter(|bits| is_regular(ty, known.iter().chain([bits]))),
                    false => exact.or_else(|| eval::approximation(op, ty, &known)),
                };
                Some(self.constant(ty, bits?))
            }
            _ => None,
        }
    }

    fn known(&self, value: Value) -> Option<u64> {
        self.func.constant(value)
    }

    fn is_undef(&self, value: Value) -> bool {
        self.func[value].op == Op::Undef
    }

    /// The first operand of `value`, if it is an `op`.
    fn source(&self, value: Value, op: Op) -> Option<Value> {
        (self.func[value].op == op).then(|| self.func[value].args[0])
    }

    /// The operands of `value`, if it is an `op` with a constant on the right.
    fn with_constant(&self, value: Value, op: BinOp) -> Option<(Value, u64)> {
        Some((self.source(value, Op::Bin(op))?, self.known(*self.func[value].args.get(1)?)?))
    }

    /// The operands of `value`, if it selects between two constants.
    fn choice(&self, value: Value) -> Option<(Value, u64, u64)> {
        match (self.func[value].op, &self.func[value].args[..]) {
            (Op::Select, &[condition, yes, no]) => Some((condition, self.known(yes)?, self.known(no)?)),
            _ => None,
        }
    }

    /// Applies `map` to a constant, or to both sides of a selection between constants.
    fn map_constants(&mut self, value: Value, ty: Ty, map: impl Fn(u64) -> Option<u64>) -> Option<Value> {
        if let Some(bits) = self.known(value) {
            return Some(self.constant(ty, map(bits)?));
        }
        let (condition, yes, no) = self.choice(value)?;
        let (yes, no) = (self.constant(ty, map(yes)?), self.constant(ty, map(no)?));
        Some(self.select(condition, yes, no))
    }

    fn fold_binary(&mut self, op: BinOp, ty: Ty, a: Value, b: Value) -> Option<Value> {
        use BinOp::*;
        let Some(right) = self.known(b) else {
            return match op {
                Add | SignedAdd | Mul | And | Or | Xor if self.known(a).is_some() => Some(self.bin(op, b, a)),
                And | Or if a == b => Some(a),
                Sub | Xor if a == b => Some(self.constant(ty, 0)),
                Shl | LShr | AShr if self.known(a) == Some(0) => Some(a),
                _ => None,
            };
        };
        let is_variant = self.func.is_variant;
        if let Some(value) = self.map_constants(a, ty, |left| evaluate(is_variant, op, ty, left, right)) {
            return Some(value);
        }
        let all = ty.mask();
        match op {
            Add | SignedAdd | Sub | Or | Xor | Shl | LShr | AShr if right == 0 => Some(a),
            Mul | UDiv | SDiv if right == 1 => Some(a),
            Mul | And if right == 0 => Some(b),
            And if right == all => Some(a),
            Or if right == all => Some(b),
            // The device's product may flush a subnormal factor, unless an earlier operation has.
            FMul if eval::float_value(ty, right) == 1.0 => {
                (!is_variant || ty == Ty::F64 || self.func[a].op.is_float_arithmetic()).then_some(a)
            }
            FDiv if let Some(reciprocal) = eval::exact_reciprocal(ty, right) => {
                Some(self.bin_imm(FMul, a, reciprocal))
            }
            FDiv if !is_variant && ty == Ty::F32 && f32::from_bits(right as u32).is_normal() => {
                Some(self.core(spirv::Op::FDiv, ty, &[a, b]))
            }
            Sub => Some(self.bin_imm(Add, a, right.wrapping_neg())),
            UDiv if right.is_power_of_two() => Some(self.bin_imm(LShr, a, right.ilog2().into())),
            URem if right.is_power_of_two() => Some(self.bin_imm(And, a, right - 1)),
            SignedAdd => {
                let (inner, left) = self.with_constant(a, op)?;
                let sum = ty
                    .signed(left)
                    .checked_add(ty.signed(right))
                    .filter(|&sum| ty.signed(sum as u64) == sum)?;
                Some(self.bin_imm(op, inner, sum as u64))
            }
            Add | Mul | And | Or | Xor => {
                let signed = || self.with_constant(a, SignedAdd).filter(|_| op == Add);
                let (inner, left) = self.with_constant(a, op).or_else(signed)?;
                Some(self.bin_imm(op, inner, eval::binary(op, ty, left, right)?))
            }
            _ => None,
        }
    }

    fn fold_compare(&mut self, op: CmpOp, a: Value, b: Value) -> Option<Value> {
        use CmpOp::*;
        let ty = self.ty(a);
        if a == b && !ty.is_float() {
            return Some(self.bool(matches!(op, Eq | ULe | SLe)));
        }
        if let ((base, left), (other, right)) = (self.func.base_and_offset(a), self.func.base_and_offset(b))
            && base == other
            && matches!(op, Eq | Ne)
            && ty == Ty::PTR
        {
            return Some(self.bool((left == right) == (op == Eq)));
        }
        let Some(right) = self.known(b) else {
            if matches!(op, Eq | Ne) && self.known(a).is_some() {
                return Some(self.cmp(op, b, a));
            }
            // Comparing the pointers themselves keeps their memory from escaping.
            let pointers = [self.pointer_behind(a)?, self.pointer_behind(b)?];
            return Some(self.emit(Op::Cmp(op), Ty::BOOL, &pointers));
        };
        let is_variant = self.func.is_variant;
        let compare = |left| {
            (!is_variant || is_regular(ty, [&left, &right]))
                .then(|| eval::compare(op, ty, left, right).into())
        };
        if let Some(value) = self.map_constants(a, Ty::BOOL, compare) {
            return Some(value);
        }
        if let Some(pointer) = self.pointer_behind(a) {
            return Some(self.cmp_imm(op, pointer, right));
        }
        match op {
            Eq | Ne if ty == Ty::BOOL => Some(self.bin_imm(BinOp::Xor, a, right ^ u64::from(op == Eq))),
            Eq | Ne if right == 0 && matches!(self.func[a].op, Op::Alloca { .. } | Op::Variable(_)) => {
                Some(self.bool(op == Ne))
            }
            _ => None,
        }
    }

    fn pointer_behind(&self, value: Value) -> Option<Value> {
        let source = self.source(value, Op::Cast(CastOp::Bitcast))?;
        (self.ty(source) == Ty::PTR && self.ty(value) == Ty::I64).then_some(source)
    }

    fn fold_cast(&mut self, op: CastOp, ty: Ty, a: Value) -> Option<Value> {
        let from = self.ty(a);
        if from == ty {
            return Some(a);
        }
        if op == CastOp::Bitcast && self.is_undef(a) {
            return Some(self.undef(ty));
        }
        let is_variant = self.func.is_variant;
        let cast = |bits| {
            (!is_variant || eval::cast_is_defined(op, from, ty, bits)).then(|| eval::cast(op, from, ty, bits))
        };
        if let Some(value) = self.map_constants(a, ty, cast) {
            return Some(value);
        }
        match (op, self.func[a].op) {
            (CastOp::Bitcast, Op::Cast(inner @ CastOp::Bitcast))
            | (CastOp::ZExt | CastOp::SExt, Op::Cast(inner @ CastOp::ZExt))
            | (CastOp::SExt, Op::Cast(inner @ CastOp::SExt)) => {
                Some(self.cast(inner, self.func[a].args[0], ty))
            }
            _ => None,
        }
    }

    fn fold_slice(&mut self, offset: u32, ty: Ty, a: Value) -> Option<Value> {
        if self.ty(a) == ty {
            return Some(a);
        }
        if let Some(value) = self.map_constants(a, ty, |bits| Some(bits >> (8 * offset))) {
            return Some(value);
        }
        let Inst { op, args, ty: from } = self.func[a].clone();
        if !verify::types_fit(self.func, op, from, &args) {
            return None;
        }
        match op {
            Op::Undef => Some(self.undef(ty)),
            Op::Slice(inner) => Some(self.slice(args[0], offset + u32::from(inner), ty)),
            Op::Join => Some(self.extract_bytes(&args, offset, ty)),
            Op::Cast(op @ (CastOp::ZExt | CastOp::SExt)) if offset == 0 => {
                Some(self.resize(args[0], ty, op == CastOp::SExt))
            }
            // Ids are sums of 64-bit inputs, and most kernels keep only the low half.
            Op::Bin(BinOp::Add) if offset == 0 && args.iter().all(|&arg| self.narrows_freely(arg)) => {
                let (a, b) = (self.slice(args[0], 0, ty), self.slice(args[1], 0, ty));
                Some(self.bin(BinOp::Add, a, b))
            }
            _ => None,
        }
    }

    fn narrows_freely(&self, value: Value) -> bool {
        let op = self.func[value].op;
        op.is_floating() || matches!(op, Op::Cast(CastOp::ZExt | CastOp::SExt))
    }

    fn fold_join(&mut self, ty: Ty, parts: &[Value]) -> Option<Value> {
        if let [only] = *parts {
            return Some(only);
        }
        if parts.iter().all(|&part| self.is_undef(part)) {
            return Some(self.undef(ty));
        }
        let bits = parts.iter().rev().try_fold(0u64, |high, &part| {
            let low = if self.is_undef(part) { 0 } else { self.known(part)? };
            Some(high << self.ty(part).bits() | low)
        });
        if let Some(bits) = bits {
            return Some(self.constant(ty, bits));
        }
        // Neighbouring slices of one value are a wider slice of it.
        let Op::Slice(start) = self.func[parts[0]].op else { return None };
        let whole = self.func[parts[0]].args[0];
        let mut next = start;
        for &part in parts {
            (self.source(part, Op::Slice(next))? == whole).then_some(())?;
            next += self.ty(part).bytes;
        }
        Some(self.slice(whole, start.into(), ty))
    }

    fn fold_select(&mut self, ty: Ty, condition: Value, yes: Value, no: Value) -> Option<Value> {
        match self.known(condition) {
            Some(0) => return Some(no),
            Some(_) => return Some(yes),
            None if yes == no || self.is_undef(no) => return Some(yes),
            None if self.is_undef(yes) => return Some(no),
            None => {}
        }
        if let Some((inverse, 1)) = self.with_constant(condition, BinOp::Xor) {
            return Some(self.select(inverse, no, yes));
        }
        match (ty, self.known(yes), self.known(no)) {
            (Ty::BOOL, Some(0), Some(1)) => Some(self.not(condition)),
            (Ty::BOOL, _, Some(0)) => Some(self.bin(BinOp::And, condition, yes)),
            (Ty::BOOL, Some(1), _) => Some(self.bin(BinOp::Or, condition, no)),
            _ => None,
        }
    }

    /// Moves constants outermost, where neighbouring accesses can be seen to share a base.
    fn fold_ptr_add(&mut self, pointer: Value, offset: Value) -> Option<Value> {
        let (base, first) = self.func.base_and_offset(pointer);
        match (self.known(pointer), self.known(offset)) {
            (_, Some(0)) => Some(pointer),
            (Some(address), Some(bytes)) => Some(self.constant(Ty::PTR, address.wrapping_add(bytes))),
            (_, Some(bytes)) => (first != 0).then(|| self.ptr_offset(base, bytes.wrapping_add(first as u64))),
            (_, None) => {
                let (index, stride) = self.with_constant(offset, BinOp::Mul).unwrap_or((offset, 1));
                let signed_sum = || {
                    let sum = self.source(index, Op::Cast(CastOp::SExt))?;
                    let (index, extra) = self.with_constant(sum, BinOp::SignedAdd)?;
                    Some((index, self.ty(sum).signed(extra) as u64))
                };
                let (index, extra) =
                    self.with_constant(index, BinOp::Add).or_else(signed_sum).unwrap_or((index, 0));
                (first != 0 || extra != 0).then(|| {
                    let moved = self.ptr_index(base, index, stride);
                    self.ptr_offset(moved, extra.wrapping_mul(stride).wrapping_add(first as u64))
                })
            }
        }
    }
}
