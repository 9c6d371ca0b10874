//! The engine with the real kinds of cluster, on a simulated hub.

mod access;
mod build;
mod day_two;
mod field_coverage;
mod histories;
mod holding;
mod hostile;
mod messages;
mod ownership;
mod pipeline;
mod platform;
mod record_copy;
mod removal;
mod requests;
mod tenants;
