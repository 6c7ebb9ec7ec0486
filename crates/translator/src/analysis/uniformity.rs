//! Finds what differs between work-items that are neighbours in one dimension, given that they take the same path.

use super::{Aliases, Location, dependents};
use crate::ir::{Function, Input, Op, Value};

/// How an address changes from one work-item to the next.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stride {
    Zero,
    /// By the size of the access, or little more.
    Dense(u32),
    Scattered,
}

/// The largest step at which neighbours still share most of their cache lines.
const DENSE_BYTES: u32 = 16;

pub(crate) struct Uniformity {
    id: Op,
    varies: Vec<bool>,
}

impl Uniformity {
    /// Needs: no use of the group, and no access to private memory.
    pub fn new(func: &Function, dimension: u8) -> Uniformity {
        let id = Op::Input(Input::GlobalId(dimension));
        let reads = func.uses().filter(|&value| func[value].op == id).collect();
        Uniformity { id, varies: dependents(func, reads, |_| true) }
    }

    pub fn varies(&self, value: Value) -> bool {
        self.varies[value.index()]
    }

    pub fn stride(&self, func: &Function, aliases: &Aliases, location: &Location) -> Stride {
        let Some(address) = location.address else { return Stride::Scattered };
        let mut terms = aliases.polynomial(address).terms;
        terms.retain(|(factors, _)| factors.iter().any(|&factor| self.varies(factor)));
        match &terms[..] {
            [] => Stride::Zero,
            &[(ref factors, bytes @ ..=DENSE_BYTES)]
                if factors.len() == 1 && func[factors[0]].op == self.id =>
            {
                Stride::Dense(bytes)
            }
            _ => Stride::Scattered,
        }
    }
}
