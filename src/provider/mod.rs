//! `provider-slipway`: one managed-resource loop, and the kinds that it runs.

mod context;
mod dependencies;
mod error;
mod events;
mod kind;
mod policy;
mod shared;
mod status;

pub use context::Context;
pub use error::{Error, Severity};
pub use kind::{Kind, Observation, Readiness, State};
