//! Types and their rules. No clients.

pub mod provider;
