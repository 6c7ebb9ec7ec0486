//! The work of a device's Vulkan queues: batches, their pacing and submission, tickets, and the threads that keep them moving.

mod background;
mod batch;
mod exit;
mod job;
mod lifecycle;
mod list_cache;
mod notifier;
mod pacing;
mod schedule;
mod submitter;
mod ticket;
mod timeline;
mod watchdog;
mod watcher;

pub use self::{job::Options, ticket::Ticket};
pub(crate) use self::{
    job::{Job, Step, Then},
    lifecycle::{Stream, Streams},
    schedule::is_shown_to_host,
};
