//! `provider-slipway`: one managed-resource loop, and the kinds that it runs.

mod context;
mod dependencies;
mod error;
mod events;
mod fleet;
mod fleet_registration;
mod gitops_seed;
mod kind;
mod policy;
mod shared;
mod status;

pub use context::Context;
pub use error::{Error, Severity};
pub use fleet_registration::FleetRegistrations;
pub use gitops_seed::GitOpsSeeds;
pub use kind::{Kind, Observation, Readiness, State};
