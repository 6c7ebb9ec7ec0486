//! What can be learnt of a function without changing what it does.

mod aliases;
mod alignment;
mod dependents;
mod loops;
mod magnitudes;
mod natural_loop;
mod polynomial;
mod provenance;
mod ranges;
mod sets;
mod uniformity;

pub(crate) use aliases::{Address, Aliases, Effect, Location, Region};
pub(crate) use alignment::{Alignments, Congruence};
pub(crate) use dependents::dependents;
pub(crate) use loops::{Forest, LoopId};
pub(crate) use magnitudes::Magnitudes;
pub(crate) use natural_loop::{Counter, NaturalLoop};
pub(crate) use provenance::{Class, Provenance, Spaces};
pub(crate) use ranges::Ranges;
pub(crate) use sets::Sets;
pub(crate) use uniformity::{Stride, Uniformity};

use crate::link::Linked;
use crate::{Facts, KernelInfo};

/// What is known of the world around a kernel's code.
#[derive(Clone, Copy)]
pub(crate) struct Environment<'a> {
    pub linked: &'a Linked,
    pub info: &'a KernelInfo,
    pub facts: &'a Facts,
}
