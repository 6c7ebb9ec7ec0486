//! Copies and fills that involve the host: which way they travel, and staging.

mod aperture;
mod routes;
mod staging;

pub(crate) use self::routes::{copy, fill};
