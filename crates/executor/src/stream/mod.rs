//! The work of one Vulkan queue: batches, their pacing and submission, tickets, and the threads that keep them moving.

mod background;
mod batch;
mod exit;
mod job;
mod lifecycle;
mod list_cache;
mod notifier;
mod pacing;
mod submitter;
mod ticket;
mod timeline;
mod watchdog;
mod watcher;

pub use self::ticket::Ticket;
pub(crate) use self::{
    job::{Job, Step, Then},
    lifecycle::Stream,
};
