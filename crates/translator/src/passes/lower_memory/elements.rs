//! Reads and writes bytes in arrays whose elements may be wider or narrower than the access.

use rspirv::spirv::Scope;
use smallvec::{SmallVec, smallvec};

use super::{Array, spill};
use crate::ir::{BinOp, Builder, Function, Input, Inst, Mem, Op, Rewrite, Space, Ty, Value, Values};
use crate::passes::atomics;

/// How many additions and multiplications of one address are taken apart.
const MAX_STEPS: usize = 32;

/// The element type for a private array: the type that its computed indices mostly access.
pub(super) fn choose(func: &Function, accesses: &[Value]) -> Ty {
    let mut votes = std::collections::BTreeMap::<Ty, usize>::new();
    for &access in accesses {
        let (base, _) = func.base_and_offset(func[access].args[0]);
        let weight = if matches!(func[base].op, Op::Alloca { .. }) { 1 } else { accesses.len() };
        let ty = func.accessed(access);
        *votes.entry(if ty.is_float() { ty } else { ty.as_int() }).or_default() += weight;
    }
    let Some((&favourite, _)) = votes.iter().max_by_key(|&(_, &count)| count) else { return Ty::I32 };
    // Words serve a mix of sizes best: a byte is a shift away, and a long is two loads.
    if favourite.size() < 4 && votes.len() > 1 {
        return Ty::I32;
    }
    // An integer may look like a NaN, whose bits Vulkan need not keep in a float.
    let holds_integers =
        accesses.iter().any(|&access| matches!(func[access].op, Op::Load(_)) && !func[access].ty.is_float());
    if holds_integers { favourite.as_int() } else { favourite }
}

/// The index of the `unit`-sized element at an address, counted from the offset `start`.
///
/// Drivers would not cancel a division of the whole sum against their own multiplication, so each term
/// that is a multiple of `unit` is divided here. Only the low 32 bits of an address are an offset.
fn index(b: &mut Builder, address: Value, start: u32, unit: u32) -> Value {
    let (mut terms, mut constant) = (SmallVec::<[(Value, i64); 4]>::new(), -i64::from(start));
    let mut pending: SmallVec<[(Value, i64); 4]> = smallvec![(address, 1)];
    let mut steps = 0..MAX_STEPS;
    while let Some((value, scale)) = pending.pop() {
        let Inst { op, args, .. } = &b.func[value];
        match (op, args.get(1).and_then(|&right| b.func.constant(right))) {
            (&Op::Const(bits), _) => constant = constant.wrapping_add(scale.wrapping_mul(bits as i64)),
            _ if steps.next().is_none() => terms.push((value, scale)),
            (Op::Bin(BinOp::Add), _) => pending.extend([(args[0], scale), (args[1], scale)]),
            (Op::Bin(BinOp::Sub), _) => pending.extend([(args[0], scale), (args[1], scale.wrapping_neg())]),
            (Op::Bin(BinOp::Mul), Some(factor)) => pending.push((args[0], scale.wrapping_mul(factor as i64))),
            (Op::Bin(BinOp::Shl), Some(shift @ ..64)) => pending.push((args[0], scale << shift)),
            _ => terms.push((value, scale)),
        }
    }
    // Older values first: they tend to be the ones that loops and neighbouring accesses share.
    terms.sort_unstable();
    // The quotients only add up if each is exact. A term that is not a multiple may be huge, and be
    // cancelled by another, so then all are summed as bytes, but for a constant too small to matter.
    let unit = i64::from(unit);
    let is_local_offset = |value: Value| matches!(b.func[value].args[..], [inner] if matches!(b.func[inner].op, Op::Input(Input::LocalOffset(_))));
    let in_bytes = terms.iter().any(|&(value, scale)| scale % unit != 0 && !is_local_offset(value));
    let low_half = i64::from(constant as i32);
    let outside = match in_bytes {
        false => constant.div_euclid(unit),
        true if low_half.abs() < 1 << 24 => low_half.div_euclid(unit),
        true => 0,
    };
    let (mut whole, mut remainder) = (b.u32(0), b.u32(constant.wrapping_sub(outside * unit) as u32));
    for (value, scale) in terms {
        let (sum, scale) =
            if !in_bytes && scale % unit == 0 { (&mut whole, scale / unit) } else { (&mut remainder, scale) };
        let narrow = b.resize(value, Ty::I32, false);
        let scaled = b.bin_imm(BinOp::Mul, narrow, scale as u64);
        *sum = b.bin(BinOp::Add, *sum, scaled);
    }
    let carried = b.bin_imm(BinOp::AShr, remainder, unit.ilog2().into());
    let sum = b.bin(BinOp::Add, carried, whole);
    b.bin_imm(BinOp::Add, sum, outside as u64)
}

pub(super) fn access_private(b: &mut Builder, access: Value, index: u32, array: Array) -> Rewrite {
    let space = if array.spilled.is_some() { Space::Global } else { Space::Array(index) };
    Elements { mem: Mem::new(space, array.element.size()), ty: array.element, array: Some(array) }
        .access(b, access)
}

/// `element` is the one type of local memory, if the device has no views of it.
pub(super) fn access_local(b: &mut Builder, access: Value, element: Option<Ty>) -> Rewrite {
    let (inst, ty) = (b.func[access].clone(), b.func.accessed(access));
    let view = if is_narrow_atomic(b.func, access) { Ty::I32 } else { ty };
    let elements =
        Elements { mem: inst.op.mem().expect("it is an access"), ty: element.unwrap_or(view), array: None };
    match inst.op {
        _ if elements.ty == ty => {
            b.func[access].args[0] = index(b, inst.args[0], 0, ty.size());
            Rewrite::Keep
        }
        Op::Atomic(..) => {
            let [whole, part] = [elements.ty, ty].map(|unit| index(b, inst.args[0], 0, unit.size()));
            let position = b.bin_imm(BinOp::And, part, (elements.ty.size() / ty.size() - 1).into());
            let shift = b.bin_imm(BinOp::Shl, position, ty.bits().ilog2().into());
            Rewrite::Replace(atomics::within(b, access, elements.ty, whole, shift))
        }
        _ => elements.access(b, access),
    }
}

/// Whether an access is atomic and narrower than Vulkan's atomic integers.
pub(super) fn is_narrow_atomic(func: &Function, access: Value) -> bool {
    matches!(func[access].op, Op::Atomic(..)) && func.accessed(access).size() < 4
}

/// Accesses global memory through the word around it, for a device without narrower accesses.
pub(super) fn access_global(b: &mut Builder, access: Value) -> Rewrite {
    let (Inst { op, args, .. }, ty) = (b.func[access].clone(), b.func.accessed(access));
    let (mem, word) =
        (Mem { align: 4, ..op.mem().expect("it is an access") }, b.bin_imm(BinOp::And, args[0], !3));
    if let Op::Atomic(..) = op {
        let low = b.resize(args[0], Ty::I32, false);
        let byte = b.bin_imm(BinOp::And, low, 3);
        let shift = b.bin_imm(BinOp::Shl, byte, 3);
        return Rewrite::Replace(atomics::within(b, access, Ty::I32, word, shift));
    }
    Elements { mem, ty: Ty::I32, array: None }.access_part(b, word, ty, &args)
}

struct Elements {
    mem: Mem,
    ty: Ty,
    /// `None` for memory that work-items share.
    array: Option<Array>,
}

impl Elements {
    fn start(&self) -> u32 {
        self.array.map_or(0, |array| array.start)
    }

    /// The address operand for the element at an index.
    fn locate(&self, b: &mut Builder, index: Value) -> Value {
        match self.array {
            Some(array @ Array { spilled: Some(spilled), .. }) => spill::address(b, array, spilled, index),
            _ => index,
        }
    }

    fn access(&self, b: &mut Builder, access: Value) -> Rewrite {
        let (ty, args) = (b.func.accessed(access), b.func[access].args.clone());
        let first = index(b, args[0], self.start(), self.ty.size());
        if ty.size() < self.ty.size() {
            let element = self.locate(b, first);
            return self.access_part(b, element, ty, &args);
        }
        let mut loaded = Values::new();
        for element in 0..ty.size() / self.ty.size() {
            let index = b.bin_imm(BinOp::Add, first, element.into());
            let index = self.locate(b, index);
            match args.get(1) {
                Some(&stored) => {
                    let part = b.extract_bytes(&[stored], element * self.ty.size(), self.ty);
                    b.store(index, part, self.mem);
                }
                None => loaded.push(b.load(self.ty, index, self.mem)),
            }
        }
        if loaded.is_empty() { Rewrite::Remove } else { Rewrite::Replace(b.extract_bytes(&loaded, 0, ty)) }
    }

    /// Accesses a `ty` within the element at `element`.
    fn access_part(&self, b: &mut Builder, element: Value, ty: Ty, args: &[Value]) -> Rewrite {
        let (word, byte) = (self.ty.as_int(), index(b, args[0], self.start(), 1));
        let byte = b.bin_imm(BinOp::And, byte, u64::from(word.size() - 1));
        let shift = b.bin_imm(BinOp::Shl, byte, 3);
        let load_word = |b: &mut Builder| {
            let old = b.load(self.ty, element, self.mem);
            b.bits(old)
        };
        let Some(&stored) = args.get(1) else {
            let old = load_word(b);
            let shifted = b.bin(BinOp::LShr, old, shift);
            return Rewrite::Replace(b.extract_bytes(&[shifted], 0, ty));
        };
        let (bits, field) = (b.bits(stored), b.constant(word, ty.mask()));
        let (bits, field) = (b.resize(bits, word, false), b.bin(BinOp::Shl, field, shift));
        let (bits, others) = (b.bin(BinOp::Shl, bits, shift), b.not(field));
        let insert = |b: &mut Builder, old: Value| {
            let kept = b.bin(BinOp::And, old, others);
            b.bin(BinOp::Or, kept, bits)
        };
        let old = load_word(b);
        if self.array.is_some() {
            let new = insert(b, old);
            let new = b.bitcast(new, self.ty);
            b.store(element, new, self.mem);
            return Rewrite::Remove;
        }
        // Other work-items may be storing the element's other bytes, or the same value to these.
        let [scope, relaxed] = [Scope::Device as u32, 0].map(|word| b.u32(word));
        atomics::exchange(b, self.mem, [element, scope, relaxed], old, insert);
        Rewrite::Remove
    }
}
