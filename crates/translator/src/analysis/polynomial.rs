//! Writes the low 32 bits of an integer or an address as a polynomial of other values.
//!
//! Sums, products, extensions and truncations all commute with taking the low 32 bits, so this holds whatever
//! wraps, and for any mix of `int`, `uint` and `size_t`.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use crate::ir::{BinOp, CastOp, Function, Op, Value};

/// Beyond these a value is left whole, which bounds the work for each instruction.
const MAX_TERMS: usize = 12;
const MAX_DEGREE: usize = 3;

/// A product of values, in order, and its coefficient.
pub(crate) type Term = (SmallVec<[Value; MAX_DEGREE]>, u32);

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Polynomial {
    /// In order. No coefficient is zero.
    pub terms: Vec<Term>,
    pub constant: u32,
}

impl Polynomial {
    fn of_value(value: Value) -> Polynomial {
        Polynomial { terms: vec![(smallvec![value], 1)], constant: 0 }
    }

    fn new(mut terms: Vec<Term>, constant: u32) -> Polynomial {
        terms.sort_unstable();
        terms.dedup_by(|later, kept| {
            let alike = later.0 == kept.0;
            kept.1 = kept.1.wrapping_add(if alike { later.1 } else { 0 });
            alike
        });
        terms.retain(|&(_, coefficient)| coefficient != 0);
        Polynomial { terms, constant }
    }

    fn scaled_terms(&self, factor: u32) -> impl Iterator<Item = Term> {
        self.terms
            .iter()
            .map(move |(factors, coefficient)| (factors.clone(), coefficient.wrapping_mul(factor)))
    }

    /// `self + factor * other`.
    fn plus(&self, factor: u32, other: &Polynomial) -> Polynomial {
        let terms = self.scaled_terms(1).chain(other.scaled_terms(factor)).collect();
        Polynomial::new(terms, self.constant.wrapping_add(other.constant.wrapping_mul(factor)))
    }

    pub fn minus(&self, other: &Polynomial) -> Polynomial {
        self.plus(u32::MAX, other)
    }

    fn times(&self, other: &Polynomial) -> Polynomial {
        let mut terms: Vec<Term> =
            self.scaled_terms(other.constant).chain(other.scaled_terms(self.constant)).collect();
        for (left, factor) in &self.terms {
            for (mut factors, coefficient) in other.scaled_terms(*factor) {
                factors.extend_from_slice(left);
                factors.sort_unstable();
                terms.push((factors, coefficient));
            }
        }
        Polynomial::new(terms, self.constant.wrapping_mul(other.constant))
    }

    fn is_small(&self) -> bool {
        self.terms.len() <= MAX_TERMS && self.terms.iter().all(|(factors, _)| factors.len() <= MAX_DEGREE)
    }
}

/// The polynomials that have been asked for, and those of their parts.
#[derive(Default)]
pub(crate) struct Polynomials(FxHashMap<Value, Polynomial>);

impl Polynomials {
    /// The polynomial of a pointer, or of an integer of 32 bits or more.
    pub fn of(&mut self, func: &Function, root: Value) -> &Polynomial {
        let mut pending = vec![root];
        while let Some(&value) = pending.last() {
            if self.0.contains_key(&value) {
                pending.pop();
            } else if let Some(&part) = parts(func, value).iter().find(|part| !self.0.contains_key(part)) {
                pending.push(part);
            } else {
                let expanded = self.expand(func, value).filter(Polynomial::is_small);
                self.0.insert(value, expanded.unwrap_or_else(|| Polynomial::of_value(value)));
            }
        }
        &self.0[&root]
    }

    fn expand(&self, func: &Function, value: Value) -> Option<Polynomial> {
        let parts: SmallVec<[&Polynomial; 2]> = parts(func, value).iter().map(|part| &self.0[part]).collect();
        Some(match (func[value].op, &parts[..]) {
            (Op::Const(bits), _) => Polynomial { terms: Vec::new(), constant: bits as u32 },
            (Op::Bin(BinOp::Sub), [a, b]) => a.minus(b),
            (Op::Bin(BinOp::Mul), [a, b]) => a.times(b),
            (Op::Bin(BinOp::Shl), [a]) => {
                Polynomial::default().plus(1 << func.constant(func[value].args[1])?, a)
            }
            (_, [a, b]) => a.plus(1, b),
            (_, [a]) => (*a).clone(),
            _ => return None,
        })
    }
}

/// The operands of whose low 32 bits a value's are a polynomial.
fn parts(func: &Function, value: Value) -> &[Value] {
    let inst = &func[value];
    match inst.op {
        Op::PtrAdd | Op::Bin(BinOp::Add | BinOp::SignedAdd | BinOp::Sub | BinOp::Mul) | Op::Slice(0) => {
            &inst.args
        }
        Op::Bin(BinOp::Shl) if func.constant(inst.args[1]).is_some_and(|count| count < 32) => &inst.args[..1],
        Op::Cast(CastOp::ZExt | CastOp::SExt) if func[inst.args[0]].ty.size() >= 4 => &inst.args,
        _ => &[],
    }
}
