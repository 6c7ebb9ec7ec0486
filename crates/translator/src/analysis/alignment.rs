//! Finds the low bits of integers and addresses, from which alignment follows.

use super::Environment;
use crate::ir::{BinOp, CastOp, Function, Input, Inst, Op, Preds, Ty, Value};
use crate::link::{GENEROUS_ALIGN, Storage, generous_align};
use crate::{ArgKind, Facts};

/// No more low bits than these are of use.
const MAX_BITS: u32 = Facts::ALIGNMENT.ilog2();
/// Each round carries what is known once around every loop.
const MAX_ROUNDS: usize = 16;

/// A value's remainder modulo a power of two.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Congruence {
    bits: u8,
    remainder: u8,
}

impl Congruence {
    fn new(remainder: u64, bits: u32) -> Congruence {
        let bits = bits.min(MAX_BITS);
        Congruence { bits: bits as u8, remainder: (remainder & ((1 << bits) - 1)) as u8 }
    }

    /// A value that is a multiple of `align` once `offset` is added.
    pub fn aligned_at(offset: i64, align: u32) -> Congruence {
        Congruence::new(offset.wrapping_neg() as u64, align.trailing_zeros())
    }

    pub fn modulus(self) -> u32 {
        1 << self.bits
    }

    /// How far past a multiple of `size`, which divides the modulus, the value is once `offset` is added.
    pub fn misalignment(self, offset: i64, size: u32) -> u32 {
        (offset as u32).wrapping_add(self.remainder.into()) % size
    }

    fn parts(self) -> (u64, u32) {
        (self.remainder.into(), self.bits.into())
    }

    fn trailing_zeros(self) -> u32 {
        self.remainder.trailing_zeros().min(self.bits.into())
    }

    fn times(self, other: Congruence) -> Congruence {
        let ((a, a_bits), (b, b_bits)) = (self.parts(), other.parts());
        Congruence::new(a * b, (a_bits + other.trailing_zeros()).min(b_bits + self.trailing_zeros()))
    }

    /// What holds of a value that is either.
    fn meet(self, other: Congruence) -> Congruence {
        let ((a, a_bits), (b, b_bits)) = (self.parts(), other.parts());
        Congruence::new(a, a_bits.min(b_bits).min((a ^ b).trailing_zeros()))
    }
}

/// `None` stands for a value that no path has reached yet.
pub(crate) struct Alignments(Vec<Option<Congruence>>);

impl Alignments {
    pub fn new(env: Environment, func: &Function, preds: &Preds) -> Alignments {
        Alignments::for_id_multiple(env, func, preds, 1)
    }

    /// What holds in the work-items whose first global id is a multiple of a power of two.
    pub fn for_id_multiple(env: Environment, func: &Function, preds: &Preds, multiple: u32) -> Alignments {
        let floating = |inst: &Inst| match inst.op {
            Op::Input(Input::GlobalId(0)) => Some(Congruence::aligned_at(0, multiple)),
            op => op.is_floating().then(|| of_floating(env, op, inst.ty)),
        };
        let mut this = Alignments(func.values.iter().map(floating).collect());
        for _ in 0..MAX_ROUNDS {
            let mut changed = false;
            for &block in &preds.order {
                for &value in &func[block].insts {
                    this.0[value.index()] = Some(this.derive(func, value));
                }
                for edge in &func[block].edges {
                    for (arg, param) in func.passed(edge) {
                        let (new, old) = (this.of(arg), this.0[param.index()]);
                        this.0[param.index()] = Some(old.map_or(new, |old| old.meet(new)));
                        changed |= old.is_some() && old != this.0[param.index()];
                    }
                }
            }
            if !changed {
                return this;
            }
        }
        Alignments(Vec::new())
    }

    pub fn of(&self, value: Value) -> Congruence {
        self.0.get(value.index()).copied().flatten().unwrap_or_default()
    }

    fn derive(&self, func: &Function, value: Value) -> Congruence {
        let inst = &func[value];
        let arg = |index: usize| self.of(inst.args[index]);
        let bitwise = |apply: fn(u64, u64) -> u64, zeros: u32| {
            let ((a, a_bits), (b, b_bits)) = (arg(0).parts(), arg(1).parts());
            Congruence::new(apply(a, b), a_bits.min(b_bits).max(zeros))
        };
        match inst.op {
            _ if inst.ty.lanes != 1 || !(inst.ty.is_int() || inst.ty == Ty::PTR) => Congruence::default(),
            Op::PtrAdd | Op::Bin(BinOp::Add | BinOp::SignedAdd) => bitwise(u64::wrapping_add, 0),
            Op::Bin(BinOp::Sub) => bitwise(u64::wrapping_sub, 0),
            Op::Bin(BinOp::Or) => bitwise(|a, b| a | b, 0),
            Op::Bin(BinOp::And) => {
                bitwise(|a, b| a & b, arg(0).trailing_zeros().max(arg(1).trailing_zeros()))
            }
            Op::Bin(BinOp::Mul) => arg(0).times(arg(1)),
            Op::Bin(BinOp::Shl) => match func.constant(inst.args[1]) {
                Some(count) if count < inst.ty.bits().into() => {
                    arg(0).times(Congruence::new(1 << count, MAX_BITS))
                }
                _ => Congruence::default(),
            },
            Op::Cast(CastOp::ZExt | CastOp::SExt) | Op::Slice(0) => arg(0),
            Op::Select => arg(1).meet(arg(2)),
            _ => Congruence::default(),
        }
    }
}

fn of_floating(env: Environment, op: Op, ty: Ty) -> Congruence {
    let align = match op {
        Op::Const(bits) => return Congruence::new(bits, MAX_BITS),
        Op::Argument { index, .. } if ty == Ty::PTR => match env.info.args[index as usize].kind {
            ArgKind::Local => GENEROUS_ALIGN,
            ArgKind::Global | ArgKind::Constant if env.facts.arg(index).aligned => Facts::ALIGNMENT as u32,
            _ => 1,
        },
        Op::Variable(id) => match env.linked.variable(id) {
            variable if variable.storage == Storage::Local => generous_align(variable.size),
            _ => 1,
        },
        _ => 1,
    };
    Congruence::aligned_at(0, align)
}
