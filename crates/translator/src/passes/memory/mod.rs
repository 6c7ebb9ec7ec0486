//! Removes and moves loads and stores.
//!
//! No access moves across a barrier, fence, atomic or volatile access. No path gains a store that it lacked, or a
//! load that could fault. Each pass needs generic pointers resolved.

pub(super) mod dead_stores;
pub(super) mod forward;
pub(super) mod hoist;
pub(super) mod read_only;
pub(super) mod rebase;
pub(super) mod schedule;
pub(super) mod zero_adds;
