//! What can be learnt of a function without changing what it does.

mod loops;
mod provenance;

pub(crate) use loops::{Forest, LoopId};
pub(crate) use provenance::{Class, Provenance, Spaces};

use crate::link::Linked;
use crate::{Facts, KernelInfo};

/// What is known of the world around a kernel's code.
#[derive(Clone, Copy)]
pub(crate) struct Environment<'a> {
    pub linked: &'a Linked,
    pub info: &'a KernelInfo,
    pub facts: &'a Facts,
}
